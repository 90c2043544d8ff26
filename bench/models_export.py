#!/usr/bin/env python3
"""Exports MiniLM and ResNet-18 with their weights from the Hugging Face hub, for any batch size and length.

NAME.exported              takes the weights as parameters, named as in the checkpoint
NAME.safetensors           that checkpoint
NAME.constants.exported    holds the weights as constants
"""

import argparse
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
from huggingface_hub import hf_hub_download
from models import Weights, minilm, resnet18
from safetensors.numpy import load_file


@dataclass
class Model:
    """A network, where its checkpoint is, and its inputs."""

    function: Callable[..., jax.Array]
    repository: str
    inputs: list[jax.ShapeDtypeStruct]

    def checkpoint(self) -> str:
        return str(hf_hub_download(self.repository, "model.safetensors"))

    def weights(self) -> Weights:
        arrays = load_file(self.checkpoint())
        return {name: jnp.asarray(array) for name, array in arrays.items() if array.dtype.kind == "f"}


# MiniLM has an embedding for each of 512 positions.
TOKENS = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, length", constraints=["length <= 512"]), jnp.int32)
IMAGES = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 3, 224, 224"), jnp.float32)
MODELS = {
    "minilm": Model(minilm, "sentence-transformers/all-MiniLM-L6-v2", [TOKENS, TOKENS]),
    "resnet18": Model(resnet18, "timm/resnet18.a1_in1k", [IMAGES]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    jax.config.update("jax_platforms", "cpu")
    for name, model in MODELS.items():
        weights = model.weights()
        shutil.copyfile(model.checkpoint(), folder / f"{name}.safetensors")
        with_parameters = jax.export.export(jax.jit(model.function))(weights, *model.inputs)
        (folder / f"{name}.exported").write_bytes(with_parameters.serialize())
        with_constants = jax.export.export(jax.jit(partial(model.function, weights)))(*model.inputs)
        (folder / f"{name}.constants.exported").write_bytes(with_constants.serialize())


if __name__ == "__main__":
    main()
