"""What an op of the sweep is, and the sample of types and shapes that it is timed on."""

import functools
import itertools
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import ml_dtypes
import numpy as np

Dims = tuple[int, ...]
Arrays = list[np.ndarray]
Operands = Callable[[str, Dims], Arrays]

# Each type, with the relative error by which two results of that type may differ.
TYPES: dict[str, tuple[Any, float]] = {
    "pred": (np.bool_, 1e-4),
    "u8": (np.uint8, 1e-4),
    "s8": (np.int8, 1e-4),
    "s16": (np.int16, 1e-4),
    "s32": (np.int32, 1e-4),
    "u32": (np.uint32, 1e-4),
    "s64": (np.int64, 1e-4),
    "bf16": (ml_dtypes.bfloat16, 3e-2),
    "f16": (np.float16, 5e-3),
    "f32": (np.float32, 3e-4),
    "f64": (np.float64, 1e-9),
    "c64": (np.complex64, 3e-4),
    "c128": (np.complex128, 1e-9),
}
# Larger arrays repeat these values, which is faster than drawing more. It is prime, so that rows differ.
DRAWN = 2_000_003


@functools.cache
def _drawn(element: str) -> np.ndarray:
    rng, dtype = np.random.default_rng(0), np.dtype(TYPES[element][0])
    if dtype.kind in "iu":
        # The least signed value has no magnitude, and `gcd` never ends on it.
        return rng.integers(-np.iinfo(dtype).max * (dtype.kind == "i"), np.iinfo(dtype).max, DRAWN, dtype)
    values = rng.standard_normal(DRAWN)
    if dtype.kind == "c":
        return (values + 1j * rng.standard_normal(DRAWN)).astype(dtype)
    return values > 0 if dtype.kind == "b" else values.astype(dtype)


def noise(element: str, dims: Dims, number: int = 0) -> np.ndarray:
    """Normal floats, or integers from their whole range. Each `number` gives others."""
    return np.resize(_drawn(element)[1009 * number :], dims)


def indices(bound: int, *dims: int) -> np.ndarray:
    return (noise("u32", dims) % np.uint32(bound)).astype(np.int32)


def arrays(count: int) -> Operands:
    return lambda element, dims: [noise(element, dims, number) for number in range(count)]


ONE_ARRAY = arrays(1)


@dataclass(frozen=True)
class Op:
    """A JAX function, with the types and shapes that suit it."""

    name: str
    fn: Callable[..., Any]
    types: str
    shapes: Sequence[Dims]
    operands: Operands = ONE_ARRAY
    # A `transfer` is eager too, and its operands stay on the host.
    mode: Literal["jit", "eager", "transfer"] = "jit"
    # The part of the results that has one right value.
    checked: Callable[[Arrays], Arrays] = list

    def sample(self, seed: int) -> list[tuple[str, Dims]]:
        """Each shape once, with the types in turn. The name and the seed say which type is first."""
        types = self.types.split()
        first = zlib.crc32(self.name.encode()) + seed
        return [(types[(first + index) % len(types)], dims) for index, dims in enumerate(self.shapes)]

    def every_pair(self) -> list[tuple[str, Dims]]:
        return list(itertools.product(self.types.split(), self.shapes))


@dataclass(frozen=True)
class Case:
    """An op on one type and shape."""

    family: str
    op: str
    element: str
    dims: Dims

    @property
    def size(self) -> int:
        return math.prod(self.dims)

    def __str__(self) -> str:
        return f"{self.op} {self.element}[{','.join(map(str, self.dims))}]"
