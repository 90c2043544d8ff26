#!/usr/bin/env python3
"""Times single ops beside XLA:CPU, checks that the results agree, and lists the losses.

    sweep.py                                          each op and shape, with the types in turn
    sweep.py --only sorting 'cum*' --types f64 s64    some families and ops, on each pair of these types and a shape
    sweep.py --rust times.txt                         what `cargo bench --bench ops` printed, beside XLA through JAX

The ops are in ops.py. Each platform has its own process. A batch of cases is
compiled and checked first, and then timed on one platform after the other.
"""

import argparse
import contextlib
import json
import multiprocessing
import re
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from measure import agree, median_seconds
from op import TYPES, Arrays, Case
from ops import FAMILIES, OPS

ROUNDS = 2
ROUND_SECONDS = 0.008
# A batch's operands stay on both devices until it has been timed.
BATCH_ELEMENTS = 60_000_000
BATCH_CASES = 100
# About this many elements of each result are compared.
COMPARED = 50_000


@dataclass(frozen=True)
class Timing:
    """The seconds that one call takes on each platform."""

    case: Case
    ours: float
    peer: float

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    def __str__(self) -> str:
        return f"{self.case!s:52}{self.ours * 1e6:12.1f}{self.peer * 1e6:12.1f}{self.ratio:8.2f}x"


loaded: dict[Case, Callable[[], Any]] = {}


def start_worker(platform: str) -> None:
    jax.config.update("jax_platforms", platform)


def with_its_types(case: Case) -> contextlib.AbstractContextManager[Any]:
    """Only the cases that need 64 bits get them, since that also widens JAX's indices."""
    return jax.enable_x64(any(element in str(case) for element in ("s64", "f64", "c128")))


def load(case: Case) -> Arrays:
    """Readies a case for timing, and returns a sample of its results."""
    op = OPS[case.op]
    with with_its_types(case):
        operands = op.operands(case.element, case.dims)
        if op.mode != "transfer":
            operands = [jax.device_put(operand) for operand in operands]
        call = partial(jax.jit(op.fn) if op.mode == "jit" else op.fn, *operands)
        results = op.checked([np.asarray(leaf) for leaf in jax.tree.leaves(call())])
    loaded[case] = call
    return [result.ravel()[:: result.size // COMPARED | 1].copy() for result in results]


def time_round(case: Case) -> float:
    call = loaded[case]
    with with_its_types(case):
        return median_seconds(lambda: jax.block_until_ready(call()), ROUND_SECONDS)


def unload() -> None:
    loaded.clear()


def save(case: Case, folder: Path) -> None:
    """Writes the files that `xlift bench` takes."""
    op, stem = OPS[case.op], folder / re.sub(r"\W+", "_", str(case)).strip("_")
    if op.mode == "jit":
        operands = op.operands(case.element, case.dims)
        with with_its_types(case):
            stem.with_suffix(".mlir").write_text(jax.jit(op.fn, keep_unused=True).lower(*operands).as_text())
        np.savez(stem.with_suffix(".inputs.npz"), *operands)


def is_right(case: Case, sides: list[ProcessPoolExecutor]) -> bool:
    try:
        *ours, theirs = [loading.result() for loading in [side.submit(load, case) for side in sides]]
        for results in ours:
            if not all(agree(a, b, TYPES[case.element][1]) for a, b in zip(results, theirs, strict=True)):
                raise ValueError("the results differ from the peer's")
    except Exception as error:  # noqa: BLE001 - one broken case must not hide the others.
        print(f"{case!s:52}FAILED: {error!r:.200}", flush=True)
        return False
    return True


@contextlib.contextmanager
def holding(lock: str | None) -> Iterator[None]:
    """Keeps `lock cat` running, from the moment that `cat` answers."""
    if lock is None:
        yield
        return
    with subprocess.Popen([*shlex.split(lock), "cat"], 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdin and holder.stdout
        holder.stdin.write(b"\n")
        holder.stdout.readline()
        yield


def time_batch(cases: list[Case], sides: list[ProcessPoolExecutor], lock: str | None) -> list[list[float]]:
    """For each side, the seconds of each case in its best round."""
    with holding(lock):
        rounds = [[list(side.map(time_round, cases, chunksize=BATCH_CASES)) for side in sides] for _ in range(ROUNDS)]
    for side in sides:
        side.submit(unload)
    return np.min(rounds, axis=0).tolist()


def batches(cases: list[Case]) -> Iterator[list[Case]]:
    batch: list[Case] = []
    for case in cases:
        if len(batch) == BATCH_CASES or sum(each.size for each in batch) > BATCH_ELEMENTS:
            yield batch
            batch = []
        batch.append(case)
    yield batch


def read_rust_times(path: Path) -> dict[Case, float]:
    family_of = {op.name: family for family, ops in FAMILIES.items() for op in ops}
    return {
        Case(family_of[name], name, element, tuple(map(int, dims.split(",")))): float(microseconds) / 1e6
        for name, element, dims, microseconds in re.findall(r"(\w+) (\w+)\[([\d,]+)\] +([\d.]+) us", path.read_text())
    }


def is_chosen(case: Case, options: argparse.Namespace) -> bool:
    return (
        any(fnmatch(name, pattern) for name in (case.family, case.op) for pattern in options.only)
        and case.element in (options.types or TYPES)
        and options.sizes[0] <= case.size <= options.sizes[1]
    )


def summarise(timings: list[Timing], loss: float) -> None:
    print(f"\nbelow {loss}x:")
    for timing in sorted(timings, key=lambda timing: timing.ratio):
        if timing.ratio < loss:
            print(timing)
    print(f"\n{'':14}{'cases':>6}{'losses':>8}{'worst':>8}{'geometric mean':>16}")
    for family in [*FAMILIES, "all"]:
        if ratios := [timing.ratio for timing in timings if family in (timing.case.family, "all")]:
            losses, mean = sum(ratio < loss for ratio in ratios), statistics.geometric_mean(ratios)
            print(f"{family:14}{len(ratios):6}{losses:8}{min(ratios):7.2f}x{mean:15.2f}x")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--platform", default="xlift")
    parser.add_argument("--peer", default="cpu")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="families or ops")
    parser.add_argument("--types", nargs="+", choices=TYPES, metavar="TYPE", help="every shape on each of these")
    parser.add_argument("--sizes", nargs=2, type=float, default=[0, np.inf], metavar=("LEAST", "MOST"))
    parser.add_argument("--seed", type=int, default=0, help="pairs the shapes with other types")
    parser.add_argument("--rust", type=Path, metavar="FILE", help="take the cases and our times from this file")
    parser.add_argument("--loss", type=float, default=0.7, help="list the cases below this ratio, and fail if any is")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every timing here")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write each loss here, for `xlift bench`")
    parser.add_argument("--lock", metavar="COMMAND", help="held while timing, on a shared machine: 'flock FILE'")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    rust_times = read_rust_times(options.rust) if options.rust else {}
    if options.rust and not rust_times:
        sys.exit(f"{options.rust} holds no timings")
    every_case = rust_times or [
        Case(family, op.name, *pair)
        for family, ops in FAMILIES.items()
        for op in ops
        for pair in (op.every_pair() if options.types else op.sample(options.seed))
    ]
    cases = [case for case in dict.fromkeys(every_case) if is_chosen(case, options)]
    platforms = [options.peer] if options.rust else [options.platform, options.peer]
    sides = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_worker, (name,)) for name in platforms]

    timings: list[Timing] = []
    print(f"{f'{len(cases)} cases':52}{'us':>12}{'peer':>12}", flush=True)
    for batch in batches(cases):
        right = [case for case in batch if is_right(case, sides)]
        seconds = time_batch(right, sides, options.lock)
        for timing in map(Timing, right, map(rust_times.get, right) if options.rust else seconds[0], seconds[-1]):
            timings.append(timing)
            print(timing, flush=True)
            if options.save and timing.ratio < options.loss:
                options.save.mkdir(parents=True, exist_ok=True)
                sides[0].submit(save, timing.case, options.save).result()
    summarise(timings, options.loss)
    if options.json:
        rows = [{**vars(timing.case), "seconds": timing.ours, "peer_seconds": timing.peer} for timing in timings]
        options.json.write_text(json.dumps(rows))
    print(f"{len(timings)} ran, {len(cases) - len(timings)} failed")
    return int(len(timings) < len(cases) or any(timing.ratio < options.loss for timing in timings))


if __name__ == "__main__":
    sys.exit(main())
