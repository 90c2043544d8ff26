#!/usr/bin/env python3
"""Times the exported models in the `xlift` command, beside XLA:CPU and ONNX Runtime, each on all cores."""

import json
import os
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from measure import median_seconds
from models_export import MODELS
from models_run import parser, xlift

SHAPES = {"minilm": [(1, 16), (1, 128), (8, 128), (32, 64)], "resnet18": [(1, 3, 224, 224), (8, 3, 224, 224)]}
COLUMNS = ["xlift", "constants", "XLA:CPU", "constants", "ONNX RT"]
# As long as `xlift bench` runs, and long enough for idle threads to stop spinning.
ROUND_SECONDS = 0.5
PAUSE_SECONDS = 0.1


def onnx_files(name: str, folder: Path) -> list[str]:
    """The original model. MiniLM also goes through ONNX Runtime's optimiser for transformers, which fuses attention."""
    made = folder / f"{name}.onnx"
    if name == "minilm":
        plain = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        if not made.exists():
            from onnxruntime.transformers.optimizer import optimize_model

            optimize_model(plain, "bert", num_heads=12, hidden_size=384).save_model_to_file(str(made))
        return [plain, str(made)]
    if not made.exists():
        import timm
        import torch

        model = timm.create_model(f"hf-hub:{MODELS[name].repository}", pretrained=True).eval()
        images = torch.zeros(SHAPES[name][0])
        torch.onnx.export(model, (images,), made, input_names=["x"], dynamic_axes={"x": {0: "batch"}}, dynamo=False)
    return [str(made)]


def onnx_session(path: str) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = os.cpu_count()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    return onnxruntime.InferenceSession(path, settings)


def time_round(call: Callable[[], object]) -> float:
    """Times calls as `xlift bench` does. The first, which may compile, does not count."""
    call()
    seconds = median_seconds(call, ROUND_SECONDS)
    time.sleep(PAUSE_SECONDS)
    return seconds


def timers(options: Namespace, name: str, shape: tuple[int, ...]) -> list[Callable[[], float]]:
    """What times one round, for each of the columns."""
    model, rng = MODELS[name], np.random.default_rng(0)
    sessions = [onnx_session(path) for path in onnx_files(name, options.folder)]
    inputs: list[np.ndarray]
    if name == "minilm":
        tokens, mask = rng.integers(1000, 30000, shape), np.ones(shape, np.int64)
        feeds = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * mask}
        inputs = [tokens.astype(np.int32), mask.astype(np.int32)]
    else:
        inputs = [rng.standard_normal(shape, np.float32)]
        feeds = {"x": inputs[0]}
    weights, on_device = model.weights(), jax.device_put(inputs)
    with_parameters, with_constants = jax.jit(model.function), jax.jit(partial(model.function, weights))

    def command(constants: bool) -> float:
        return float(json.loads(xlift(options, ["bench", "--json"], name, constants, inputs))["run_seconds"])

    return [
        lambda: command(constants=False),
        lambda: command(constants=True),
        lambda: time_round(lambda: with_parameters(weights, *on_device).block_until_ready()),
        lambda: time_round(lambda: with_constants(*on_device).block_until_ready()),
        lambda: min(time_round(partial(session.run, None, feeds)) for session in sessions),
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", metavar="CASE", help="such as minilm-8x128 or resnet18-1x3x224x224")
    arguments.add_argument("--rounds", type=int, default=3)
    options = arguments.parse_args()
    jax.config.update("jax_platforms", "cpu")
    print(f"{'median ms':24}" + "".join(f"{column:>11}" for column in COLUMNS))
    for name, shape in ((name, shape) for name, shapes in SHAPES.items() for shape in shapes):
        case = f"{name}-{'x'.join(map(str, shape))}"
        if options.only and case not in options.only:
            continue
        # They take turns, so that a change in the machine's load falls on all alike.
        columns = timers(options, name, shape)
        rounds = [[timer() for timer in columns] for _ in range(options.rounds)]
        print(f"{case:24}" + "".join(f"{seconds * 1e3:11.2f}" for seconds in np.median(rounds, axis=0)), flush=True)


if __name__ == "__main__":
    main()
