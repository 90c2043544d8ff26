#!/usr/bin/env python3
"""Times whole scripts that use JAX's libraries on two platforms in turn, and checks that their results agree.

    run.py                        xlift beside XLA:CPU
    run.py --only numpyro_nuts    one script

Each script has a new process, which is timed from its start to its end. JAX's
own events divide that time. `tracing` includes lowering to StableHLO, and
`run` is all else that the script's `main` does, in Python too. `start-up` is
the rest: imports, starting the backend, and exiting.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Results = dict[str, np.ndarray]
# By how much each result differs, and the most that it may.
Differences = dict[str, tuple[float, float]]
COMPILE_EVENT = "/jax/core/compile/backend_compile_duration"
PHASES = ("start-up", "tracing", "compile", "run", "whole")


def distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def training(ours: Results, theirs: Results) -> Differences:
    return {"losses": (distance(ours["losses"], theirs["losses"]), 1e-4)}


def solving(ours: Results, theirs: Results) -> Differences:
    """Rounding errors move an adaptive solver's steps, and so its own error, which the losses then show."""
    return {
        "solutions with fixed steps": (distance(ours["paths"], theirs["paths"]), 1e-5),
        "losses": (distance(ours["losses"], theirs["losses"]), 1e-3),
    }


def sampling(ours: Results, theirs: Results) -> Differences:
    """Chains part at the first rounding error, so their means can agree only within their Monte Carlo errors."""
    scores = (ours["means"] - theirs["means"]) / np.hypot(ours["errors"], theirs["errors"])
    return {
        "log density": (distance(ours["energy"], theirs["energy"]), 1e-5),
        "gradient": (distance(ours["gradient"], theirs["gradient"]), 1e-5),
        "furthest mean, in standard errors": (float(np.abs(scores).max()), 4.5),
    }


CHECKS: dict[str, Callable[[Results, Results], Differences]] = {
    "equinox_transformer": training,
    "diffrax_neural_ode": solving,
    "numpyro_nuts": sampling,
}


def covered(spans: list[tuple[float, float]]) -> float:
    """The length of the union of spans, which nest as traces do."""
    total, reached = 0.0, 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def observe(name: str) -> None:
    """Runs a script in this process, and prints its times and its results."""
    import jax

    script = runpy.run_path(str(Path(__file__).with_name(f"{name}.py")))
    jax.devices()
    events: list[tuple[str, float, float]] = []
    jax.monitoring.register_event_time_span_listener(lambda event, start, end, **_: events.append((event, start, end)))
    start = time.time()
    results = {key: np.asarray(value).tolist() for key, value in script["main"]().items()}
    elapsed = time.time() - start
    compiling = covered([(start, end) for event, start, end in events if event == COMPILE_EVENT])
    preparing = covered([(start, end) for _, start, end in events])
    json.dump([[preparing - compiling, compiling, elapsed - preparing], results], sys.stdout)


@dataclass
class Outcome:
    """The seconds of each of `PHASES`, and what the script gave."""

    seconds: list[float]
    results: Results


def measure(name: str, platform: str) -> Outcome:
    command, start = [sys.executable, __file__, "--observe", name], time.perf_counter()
    printed = subprocess.check_output(command, env={**os.environ, "JAX_PLATFORMS": platform})
    whole = time.perf_counter() - start
    seconds, results = json.loads(printed)
    return Outcome([whole - sum(seconds), *seconds, whole], {key: np.array(value) for key, value in results.items()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--platform", default="xlift")
    parser.add_argument("--peer", default="cpu")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS), metavar="SCRIPT")
    parser.add_argument("--observe", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.observe:
        observe(options.observe)
        return 0

    agree = True
    for name in options.only:
        print(f"{name:22}" + "".join(f"{phase:>10}" for phase in PHASES))
        ours, theirs = measure(name, options.platform), measure(name, options.peer)
        for platform, outcome in ((options.platform, ours), (options.peer, theirs)):
            print(f"  {platform:20}" + "".join(f"{seconds:8.2f} s" for seconds in outcome.seconds))
        print(f"  {'speed-up':20}" + "".join(f"{ratio:9.2f}x" for ratio in np.divide(theirs.seconds, ours.seconds)))
        for what, (difference, limit) in CHECKS[name](ours.results, theirs.results).items():
            print(f"  {what}: {difference:.2g}, {'within' if difference <= limit else 'NOT WITHIN'} {limit:g}")
            agree &= difference <= limit
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
