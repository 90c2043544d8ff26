"""Calling the `xlift` command on what models_export.py saved."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="where models_export.py saved the models")
    parser.add_argument("--xlift", default="xlift", help="the command")
    return parser


def xlift(options: argparse.Namespace, words: list[str], name: str, constants: bool, inputs: list[np.ndarray]) -> str:
    """Runs `xlift WORDS...` on one form of a model, and returns what it prints."""
    stem = options.folder / name
    # The checkpoints also hold counters and positions, which the programs do not take.
    parameters = [f"{stem}.exported", "--weights", f"{stem}.safetensors", "--ignore-unused"]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, *inputs)
        program = [f"{stem}.constants.exported"] if constants else parameters
        return subprocess.check_output([options.xlift, *words, *program, "--input", file.name], text=True)
