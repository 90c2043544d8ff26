"""Dots and convolutions of common sizes, types and layouts. Run them with `compare.py --suite products.py`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from case import Builder, Case, Inputs
from jax import lax

GROUPS: dict[str, list[Builder]] = {}


def add(group: str, name: str, build: Callable[..., Case], *args: Any, **settings: Any) -> None:
    """Makes a workload of `build` with these arguments."""

    def workload(i: Inputs) -> Case:
        return build(i, *args, **settings)

    workload.__name__ = name
    GROUPS.setdefault(group, []).append(workload)


def numbers(i: Inputs, dtype: Any, *shape: int) -> np.ndarray:
    if jnp.issubdtype(dtype, jnp.integer):
        limits = jnp.iinfo(dtype)
        return i.rng.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)
    if jnp.issubdtype(dtype, jnp.complexfloating):
        return (i.normal(*shape) + 1j * i.normal(*shape)).astype(dtype)
    return i.normal(*shape).astype(dtype)


def einsum(i: Inputs, spec: str, lhs: Any = np.float32, rhs: Any = None, result: Any = None, **sizes: int) -> Case:
    """A product in the type `lhs`, to which weights stored as `rhs` are converted. The first size is stretched."""
    jax.config.update("jax_enable_x64", lhs in (np.float64, np.complex128))
    first = next(iter(sizes))
    sizes[first] = i.size(sizes[first])
    shapes = [[sizes[letter] for letter in side] for side in spec.split("->")[0].split(",")]
    args = numbers(i, lhs, *shapes[0]), numbers(i, rhs or lhs, *shapes[1])
    tolerance = 2e-2 if lhs in (jnp.bfloat16, np.float16) else 1e-4
    return Case(
        lambda x, w: jnp.einsum(spec, x, w.astype(lhs), preferred_element_type=result), args, tolerance=tolerance
    )


def recurrence(i: Inputs, spec: str, rows: int, width: int) -> Case:
    def run(h: jax.Array, w: jax.Array) -> jax.Array:
        return lax.fori_loop(0, 50, lambda _, h: jnp.tanh(jnp.einsum(spec, h, w)), h)

    return Case(run, (i.normal(i.size(rows), width), i.weights(width, width)), tolerance=1e-3)


def convolution(
    i: Inputs,
    layout: str,
    batch: int,
    sides: tuple[int, ...],
    channels: tuple[int, int],
    window: int,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    transposed: bool = False,
    gradients: bool = False,
) -> Case:
    """A layer with the channels `first` or `last`, or its two gradients."""
    jax.config.update("jax_enable_x64", False)
    rank, (inputs, outputs) = len(sides), channels
    space, windows, sides = "DHW"[-rank:], (window,) * rank, (i.size(sides[0]), *sides[1:])
    if layout == "last":
        names = f"N{space}C", f"{space}IO", f"N{space}C"
        x, w = i.normal(batch, *sides, inputs), i.normal(*windows, inputs // groups, outputs)
    else:
        names = f"NC{space}", f"OI{space}", f"NC{space}"
        x, w = i.normal(batch, inputs, *sides), i.normal(outputs, inputs // groups, *windows)
    layer: Callable[..., jax.Array]
    if transposed:
        layer = partial(lax.conv_transpose, strides=(stride,) * rank, padding="SAME", dimension_numbers=names)
    else:
        layer = partial(
            lax.conv_general_dilated,
            window_strides=(stride,) * rank,
            padding="SAME",
            rhs_dilation=(dilation,) * rank,
            dimension_numbers=names,
            feature_group_count=groups,
        )
    if not gradients:
        return Case(layer, (x, w))
    return Case(lambda x, w, dy: jax.vjp(layer, x, w)[1](dy), (x, w, i.normal(*jax.eval_shape(layer, x, w).shape)))


for rows in 1, 4, 16, 128, 512:
    add("linear", f"up_{rows}", einsum, "mk,kn->mn", m=rows, k=768, n=3072)
    add("linear", f"up_transposed_{rows}", einsum, "mk,nk->mn", m=rows, k=768, n=3072)
add("linear", "down_128", einsum, "mk,kn->mn", m=128, k=3072, n=768)
add("linear", "weight_gradient_128", einsum, "km,kn->mn", k=128, m=768, n=3072)
add("linear", "weight_gradient_512", einsum, "km,kn->mn", k=512, m=768, n=768)
add("linear", "classifier", einsum, "mk,kn->mn", m=2048, k=768, n=10)
add("linear", "shallow", einsum, "mk,kn->mn", m=2048, k=8, n=256)
add("linear", "gram", einsum, "km,kn->mn", k=50_000, m=20, n=20)

add("batched", "scores", einsum, "mhk,nhk->hmn", m=128, h=12, n=128, k=64)
add("batched", "mixture", einsum, "hmk,khn->mhn", m=128, h=12, k=128, n=64)
for order in 4, 8, 16, 32:
    add("batched", f"order_{order}", einsum, "bmk,bkn->bmn", b=2**17 // order**2, m=order, k=order, n=order)

add("types", "float64", einsum, "mk,kn->mn", np.float64, m=512, k=512, n=512)
add("types", "complex64", einsum, "mk,kn->mn", np.complex64, m=256, k=256, n=256)
add("types", "complex128", einsum, "mk,kn->mn", np.complex128, m=256, k=256, n=256)
add("types", "complex64_vector", einsum, "mk,k->m", np.complex64, m=1024, k=1024)
add("types", "bfloat16", einsum, "mk,kn->mn", jnp.bfloat16, m=256, k=768, n=768)
add("types", "float16", einsum, "mk,kn->mn", np.float16, m=256, k=768, n=768)
add("types", "int16", einsum, "mk,kn->mn", np.int16, result=np.int32, m=128, k=512, n=512)
add("types", "int32", einsum, "mk,kn->mn", np.int32, m=128, k=512, n=512)
for rows in 1, 16, 256:
    add("types", f"int8_{rows}", einsum, "mk,kn->mn", np.int8, result=np.int32, m=rows, k=768, n=3072)
add("types", "int8_transposed_16", einsum, "mk,nk->mn", np.int8, result=np.int32, m=16, k=768, n=3072)
for name, stored in ("bfloat16", jnp.bfloat16), ("int8", np.int8), ("int4", jnp.int4):
    add("types", f"{name}_weights", einsum, "mk,kn->mn", rhs=stored, m=16, k=768, n=3072)

add("loops", "recurrence_1", recurrence, "mk,kn->mn", 1, 256)
add("loops", "recurrence_16", recurrence, "mk,kn->mn", 16, 512)
add("loops", "recurrence_transposed_4", recurrence, "mk,nk->mn", 4, 256)
add("loops", "recurrence_transposed_32", recurrence, "mk,nk->mn", 32, 512)

RESNET = {
    "stem": ((224, 224), (3, 64), 7, 2),
    "56": ((56, 56), (64, 64), 3, 1),
    "down": ((56, 56), (64, 128), 3, 2),
    "skip": ((56, 56), (64, 128), 1, 2),
    "14": ((14, 14), (256, 256), 3, 1),
    "7": ((7, 7), (512, 512), 3, 1),
}
for name, layer in RESNET.items():
    add("resnet", f"nhwc_{name}_1", convolution, "last", 1, *layer)
    add("resnet", f"nchw_{name}_1", convolution, "first", 1, *layer)
    add("resnet", f"nhwc_{name}_8", convolution, "last", 8, *layer)
    add("resnet_gradients", f"nhwc_{name}_grad", convolution, "last", 8, *layer, gradients=True)
    add("resnet_gradients", f"nchw_{name}_grad", convolution, "first", 8, *layer, gradients=True)

LAYERS: dict[str, tuple[tuple[Any, ...], dict[str, Any]]] = {
    "audio": (("last", 4, (2000,), (64, 64), 5), {}),
    "audio_first": (("first", 4, (2000,), (64, 64), 3), {"dilation": 8}),
    "volume": (("last", 1, (16, 32, 32), (16, 32), 3), {}),
    "dilated": (("last", 2, (48, 48), (64, 64), 3), {"dilation": 2}),
    "grouped": (("last", 4, (28, 28), (128, 128), 3), {"groups": 32}),
    "depthwise": (("last", 4, (56, 56), (96, 96), 3), {"groups": 96}),
    "depthwise_first": (("first", 4, (56, 56), (96, 96), 3), {"groups": 96}),
    "depthwise_7": (("last", 4, (28, 28), (192, 192), 7), {"groups": 192}),
    "depthwise_down": (("last", 4, (56, 56), (96, 96), 3), {"groups": 96, "stride": 2}),
    "upsample": (("last", 4, (16, 16), (128, 64), 4), {"stride": 2, "transposed": True}),
    "upsample_first": (("first", 4, (16, 16), (128, 64), 4), {"stride": 2, "transposed": True}),
    "from_grey": (("last", 64, (28, 28), (1, 32), 3), {}),
    "to_colour": (("last", 2, (128, 128), (32, 3), 3), {}),
    "blur": (("first", 1, (512, 512), (1, 1), 7), {}),
}
for name, (shape, settings) in LAYERS.items():
    add("layers", name, convolution, *shape, **settings)
    add("layer_gradients", f"{name}_grad", convolution, *shape, **settings, gradients=True)
