#!/usr/bin/env python3
"""Checks the tokens of examples/gpt2 against those of `transformers`, and times it beside PyTorch and llama.cpp.

Needs `pip install torch transformers`, and for llama.cpp, `pip install gguf` and its commands on the PATH.
The contenders take turns, and each figure is the median of the rounds.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

PROMPTS = [
    "The best way to learn a new programming language is",
    "In 1969, the crew of Apollo 11",
    "def fibonacci(n):",
    "Café owners in Zürich say that 🙂",
]
MANIFEST = Path(__file__).parent.parent / "examples/gpt2/Cargo.toml"


def xlift(options: argparse.Namespace, prompt: str, *flags: str) -> Any:
    command = [options.binary] if options.binary else ["cargo", "run", "-q", "-r", "--manifest-path", MANIFEST, "--"]
    command += ["--json", "--model", options.model, "--tokens", str(options.tokens), *flags, prompt]
    return json.loads(subprocess.check_output(command))


def torch_rate(model: Any, prompt: torch.Tensor, tokens: int) -> float:
    """A bare loop, which is quicker than `generate`."""
    step = model(prompt)
    start = time.perf_counter()
    for _ in range(tokens - 1):
        step = model(step.logits[:, -1:].argmax(-1), cache=step.cache)
    return (tokens - 1) / (time.perf_counter() - start)


def bandwidth_rate(model: Any) -> float:
    """How often a second all threads can read as many bytes as the matrices have."""
    elements = sum(
        weight.numel() for name, weight in model.named_parameters() if weight.ndim == 2 and "wpe" not in name
    )
    block, reads = torch.ones(elements), 50
    start = time.perf_counter()
    for _ in range(reads):
        block.sum()
    return reads / (time.perf_counter() - start)


def write_gguf(model: Any, path: Path) -> None:
    import gguf

    config, writer = model.config, gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config.n_layer)
    for name, weight in model.named_parameters():
        array = (weight.T if ".h." in name and weight.ndim == 2 else weight).contiguous().numpy()
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_rate(path: Path, tokens: int) -> float:
    command = f"llama-bench -p 0 -n {tokens} -r 1 -t {torch.get_num_threads()} -o json -m".split()
    return json.loads(subprocess.check_output([*command, path], stderr=subprocess.DEVNULL))[0]["avg_ts"]


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--binary", help="the example, if it is already built")
    options = parser.parse_args()
    model = transformers.GPT2LMHeadModel.from_pretrained(options.model).eval().requires_grad_(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)

    prompts = {text: tokenizer(text, return_tensors="pt").input_ids for text in PROMPTS}
    for text, prompt in prompts.items():
        expected = model.generate(prompt, max_new_tokens=options.tokens, do_sample=False)[0, prompt.shape[1] :]
        if xlift(options, text)["tokens"] != expected.tolist():
            raise SystemExit(f"the tokens after {text!r} differ")
        print(f"{len(expected)} equal tokens after {text!r}")

    contenders: dict[str, Callable[[], float]] = {
        "PyTorch f32": partial(torch_rate, model, prompts[PROMPTS[0]], options.tokens),
        "memory bandwidth": partial(bandwidth_rate, model),
        "xlift f32": lambda: xlift(options, PROMPTS[0])["tokens_per_second"],
        "xlift int4": lambda: xlift(options, PROMPTS[0], "--int4")["tokens_per_second"],
    }
    if shutil.which("llama-bench"):
        whole, packed = folder / "f32.gguf", folder / "q4.gguf"
        write_gguf(model, whole)
        subprocess.run(["llama-quantize", "--pure", whole, packed, "Q4_0"], check=True, capture_output=True)
        contenders["llama.cpp f32"] = partial(llama_rate, whole, options.tokens)
        contenders["llama.cpp Q4_0"] = partial(llama_rate, packed, options.tokens)
    else:
        print("llama-bench is not on the PATH, so llama.cpp is left out")
    rounds = [[rate() for rate in contenders.values()] for _ in range(options.rounds)]
    rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for name, rate in zip(contenders, rates, strict=True):
        print(f"{name:18} {rate:6.0f} tokens/s  {rate / rates[0]:5.2f}x PyTorch  {rate / rates[1]:5.2f}x the bandwidth")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        main(Path(scratch))
