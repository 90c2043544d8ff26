#!/usr/bin/env python3
"""Checks the exported models, run by the `xlift` command, against the originals in PyTorch."""

import sys
from collections.abc import Iterator

import numpy as np
import timm
import torch
from models_export import MODELS
from models_run import parser, xlift
from transformers import AutoModel, AutoTokenizer

# The largest error that passes, as a part of the largest output.
TOLERANCE = 1e-5
SENTENCES = [
    "A compiler turns a program into machine code.",
    "The cat sleeps.",
    "Rain is expected in the north on Tuesday, with clearer skies and a light wind by the weekend.",
]

# A model's name, its inputs, and the original's output.
Sample = tuple[str, list[np.ndarray], torch.Tensor]


def sentences() -> Iterator[Sample]:
    """Batches of several sizes and lengths, with padding, up to the longest that the model takes."""
    repository = MODELS["minilm"].repository
    tokenizer, model = AutoTokenizer.from_pretrained(repository), AutoModel.from_pretrained(repository).eval()
    batches = [SENTENCES[1:2], SENTENCES, [" ".join(SENTENCES * 3)], SENTENCES * 11, [SENTENCES[0] * 99, SENTENCES[1]]]
    for texts in batches:
        batch = tokenizer(texts, padding=True, truncation=True, max_length=512, return_tensors="pt")
        total = (model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
        inputs = [array.int().numpy() for array in (batch.input_ids, batch.attention_mask)]
        yield "minilm", inputs, torch.nn.functional.normalize(total)


def images() -> Iterator[Sample]:
    """Seeded noise, with patches of colour."""
    model = timm.create_model(f"hf-hub:{MODELS['resnet18'].repository}", pretrained=True).eval()
    torch.manual_seed(0)
    for count in (1, 3, 8):
        batch = torch.nn.functional.interpolate(torch.randn(count, 3, 7, 7), 224) + torch.randn(count, 3, 224, 224) / 4
        yield "resnet18", [batch.numpy()], model(batch)


def main() -> int:
    options = parser(__doc__).parse_args()
    torch.set_grad_enabled(False)
    output, failed = options.folder / "output.npy", False
    print(f"{'':32}{'parameters':>12}{'constants':>12}")
    for name, inputs, original in (*sentences(), *images()):
        errors = []
        for constants in (False, True):
            xlift(options, ["run", "--output", str(output)], name, constants, inputs)
            errors.append(np.abs(np.load(output) - original.numpy()).max() / float(original.abs().max()))
        print(f"{name:10}{inputs[0].shape!s:22}" + "".join(f"{error:12.1e}" for error in errors))
        failed |= not all(error <= TOLERANCE for error in errors)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
