"""Compares random programs with the evaluator on every backend, for a long time. See docs/contributing.md.

It runs one batch of fresh seeds at a time, gives each job its share of processor time, and goes on after a failure.
A second run with the same folder goes on where the first stopped. The test binary may be replaced while it runs.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

BATCH_SECONDS = 8
HANG_SECONDS = 900
SMALL, MEDIUM, LARGE = (f"random::{size}_programs" for size in ("small", "medium", "large"))
CPUS = ("avx512", "avx2", "Cranelift alone")
GPUS = ("CUDA", "a small GPU, in order", "a bare GPU")
# Each job is a backend, a test, its guard pages, and its share of the time.
JOBS = [
    *((cpu, test, guard, 1.0) for cpu in CPUS for test in (SMALL, MEDIUM, LARGE) for guard in ("", "start", "end")),
    *((gpu, test, "", 1.5) for gpu in GPUS for test in (SMALL, MEDIUM, LARGE)),
    ("the poorest GPU", "random::programs_on_a_gpu_that_emulates_all_floats", "", 1.0),
    ("a GPU that is just large enough", "random::programs_run_in_the_least_memory_that_a_gpu_grants", "", 1.0),
    ("CUDA", "memory::limits::random_programs_agree_with_the_evaluator_in_any_memory_that_they_are_granted", "", 1.0),
    *(("OpenCL", test, "", 3.0) for test in (SMALL, MEDIUM, LARGE)),
]


@dataclass
class Tally:
    programs: int = 0
    failures: int = 0
    wall: float = 0
    processor: float = 0

    def add(self, other: "Tally") -> None:
        for name, value in asdict(other).items():
            setattr(self, name, getattr(self, name) + value)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_batch(binary: Path, folder: Path, backend: str, test: str, guard: str, seeds: range) -> Tally:
    """Runs the seeds until one crashes or hangs, and keeps the output of a failure."""
    settings = {
        "XLIFT_SEEDS": f"{seeds.start}..{seeds.stop}",
        "XLIFT_TEST_BACKEND": backend,
        "XLIFT_TEST_OPENCL": str(int(backend == "OpenCL")),
        "XLIFT_GUARD_PAGES": guard,
    }
    log, wall, processor = folder / "batch.log", time.monotonic(), processor_seconds()
    with log.open("w") as output:
        print(settings, test, file=output, flush=True)
        command = ["timeout", "--foreground", str(HANG_SECONDS), str(binary), "--exact", "--nocapture", test]
        # PoCL would keep every kernel on disk.
        environment = os.environ | settings | {"POCL_KERNEL_CACHE": "0"}
        status = subprocess.run(command, env=environment, stdout=output, stderr=output, check=False).returncode
    programs = len(re.findall(r"seed \d+$", log.read_text(errors="replace"), re.MULTILINE))
    if programs == 0:
        sys.exit(f"{test} ran nothing on {backend}: see {log}, or pass --skip '{backend}'")
    if status != 0:
        print(f"{test} fails on {backend}: see {log.rename(folder / f'failure-{seeds.start}.log')}", flush=True)
    return Tally(programs, int(status != 0), time.monotonic() - wall, processor_seconds() - processor)


def report(tallies: dict[str, Tally]) -> None:
    backends: dict[str, Tally] = {}
    for job, tally in tallies.items():
        backends.setdefault(job.split("/")[0], Tally()).add(tally)
    print(f"{'Backend':32} Programs  Failed batches  Wall minutes  Processor minutes")
    for name, it in backends.items():
        print(f"{name:32} {it.programs:8} {it.failures:15} {it.wall / 60:13.1f} {it.processor / 60:18.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the `end_to_end` test, beside libxlift_cuda_standin.so")
    parser.add_argument("folder", type=Path, help="where the tallies and the output of failures go")
    parser.add_argument("--minutes", type=float, default=60, help="how long to run; 0 only prints the tallies")
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    parser.add_argument("--skip", action="append", default=[], metavar="BACKEND", help="one that this machine lacks")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    saved = options.folder / "tallies.json"
    tallies = {job: Tally(**it) for job, it in json.loads(saved.read_text()).items()} if saved.exists() else {}

    end = time.monotonic() + 60 * options.minutes
    while time.monotonic() < end:
        jobs = [(tallies.setdefault("/".join(job[:3]), Tally()), job) for job in JOBS if job[0] not in options.skip]
        tally, (backend, test, guard, _) = min(jobs, key=lambda pair: pair[0].processor / pair[1][3])
        first = options.first_seed + sum(it.programs for it in tallies.values())
        count = max(int(BATCH_SECONDS * tally.programs / tally.processor), 1) if tally.programs else 4
        seeds = range(first, first + count)
        tally.add(run_batch(options.binary.absolute(), options.folder, backend, test, guard, seeds))
        saved.write_text(json.dumps({job: asdict(it) for job, it in tallies.items()}, indent=1))
    report(tallies)
    sys.exit(any(tally.failures for tally in tallies.values()))


if __name__ == "__main__":
    main()
