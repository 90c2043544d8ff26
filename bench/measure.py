"""How the benchmarks time a call, and judge its results."""

import statistics
import time
from collections.abc import Callable

import numpy as np


def median_seconds(call: Callable[[], object], round_seconds: float) -> float:
    """The median time of a call, over one short round."""
    seconds: list[float] = []
    deadline = time.perf_counter() + round_seconds
    # The first call finds cold caches and sleeping threads, which only a long one can ignore.
    while time.perf_counter() < deadline or (len(seconds) < 3 and sum(seconds) < 5 * round_seconds):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median_low(seconds)


def agree(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> bool:
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    if ours.dtype.kind in "biu":
        return bool(np.array_equal(ours, theirs))
    wide, reference = ours.astype(np.complex128), theirs.astype(np.complex128)
    finite = np.isfinite(reference)
    error, size = np.abs(wide[finite] - reference[finite]), np.abs(reference[finite])
    return bool(
        np.array_equal(wide[~finite], reference[~finite], equal_nan=True)
        and np.linalg.norm(error) <= tolerance * np.linalg.norm(size)
        and error.max(initial=0) <= 10 * tolerance * size.max(initial=0)
    )
