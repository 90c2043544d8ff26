"""Runs JAX's own tests on one platform, and records each outcome as a line of JSON.

The tests of all files are shuffled together with a fixed seed, so a run that is cut short is a uniform sample.
A second run with the same log goes on where the first stopped. See docs/jax-conformance.md.
"""

import argparse
import collections
import faulthandler
import gc
import importlib
import json
import multiprocessing
import os
import random
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FILES = (
    "lax", "lax_numpy", "lax_numpy_operators", "lax_control_flow", "linalg", "random_lax", "lax_numpy_reducers",
    "lax_autodiff", "nn", "lax_numpy_indexing", "lax_vmap", "random", "fft",
)  # fmt: skip
OUTCOMES = ("passed", "skipped", "failed", "crashed")
FAILURES = ("failed", "crashed")
# JAX keeps every program that it has lowered, which comes to megabytes for each test.
TESTS_BETWEEN_CLEARINGS = 1000


def read_outcomes(log: Path) -> dict[str, str]:
    """The last outcome of each test."""
    records = map(json.loads, log.read_text().splitlines() if log.exists() else [])
    return {record["test"]: record["outcome"] for record in records}


def cases(suite: Any) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from cases(member) if isinstance(member, unittest.TestSuite) else [member]


def name_of(test: unittest.TestCase) -> str:
    # A parameterized test's own id shows its arguments, with addresses that change from run to run.
    return unittest.TestCase.id(test)


def collect(checkout: Path, files: list[str]) -> list[unittest.TestCase]:
    sys.path.insert(0, str(checkout / "tests"))
    modules = [importlib.import_module(f"{file}_test") for file in files]
    tests = [test for module in modules for test in cases(unittest.defaultTestLoader.loadTestsFromModule(module))]
    print("collected", dict(collections.Counter(type(test).__module__ for test in tests)), flush=True)
    random.Random(0).shuffle(tests)
    # Or every full collection would walk through all these.
    gc.freeze()
    return tests


def run_one(test: unittest.TestCase) -> tuple[str, str]:
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    if not result.wasSuccessful():
        return "failed", "\n".join(trace for _, trace in result.errors + result.failures)
    return ("skipped", result.skipped[0][1]) if result.skipped else ("passed", "")


def run_remaining(options: argparse.Namespace, only: set[str] | None) -> None:
    import jax

    sys.argv[1:] = [f"--jax_test_dut={options.judge_as}"]
    done = read_outcomes(options.log)
    files = [file for file in FILES if only is None or any(name.startswith(f"{file}_test.") for name in only)]
    with options.log.open("a", buffering=1) as log:
        for number, test in enumerate(collect(options.checkout, files)):
            name = name_of(test)
            if name in done or (only is not None and name not in only):
                continue
            if number % TESTS_BETWEEN_CLEARINGS == 0:
                jax.clear_caches()
            # This line stands unless the test comes back.
            print(json.dumps({"test": name, "outcome": "crashed"}), file=log)
            faulthandler.dump_traceback_later(options.timeout, exit=True)
            outcome, detail = run_one(test)
            print(json.dumps({"test": name, "outcome": outcome, "detail": detail}), file=log)
    faulthandler.cancel_dump_traceback_later()


def print_table(outcomes: dict[str, str]) -> None:
    counts = collections.Counter((name.partition(".")[0], outcome) for name, outcome in outcomes.items())
    for file in FILES:
        print(f"{file:20}", *(f"{counts[f'{file}_test', outcome]:6} {outcome}" for outcome in OUTCOMES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="JAX's repository, at the tag of the installed version")
    parser.add_argument("log", type=Path)
    parser.add_argument("--platforms", default="xlift,cpu", help="the first is the one under test")
    parser.add_argument("--judge-as", default="cpu", help="the platform whose skips and tolerances the tests apply")
    parser.add_argument("--failed-in", type=Path, metavar="LOG", help="run only what failed in another log")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each test")
    options = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = options.platforms
    only = None
    if options.failed_in:
        only = {name for name, outcome in read_outcomes(options.failed_in).items() if outcome in FAILURES}

    while True:
        before = len(read_outcomes(options.log))
        worker = multiprocessing.Process(target=run_remaining, args=(options, only))
        worker.start()
        worker.join()
        outcomes = read_outcomes(options.log)
        if worker.exitcode == 0:
            print_table(outcomes)
            sys.exit(any(outcome in FAILURES for outcome in outcomes.values()))
        if len(outcomes) == before:
            sys.exit("no test could be started")


if __name__ == "__main__":
    main()
