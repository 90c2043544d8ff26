"""Points JAX, here and in child processes, at the package in this tree and the plugin's debug build."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LIBRARY = ROOT / "target/debug" / ("libxlift_pjrt.dylib" if sys.platform == "darwin" else "libxlift_pjrt.so")

sys.path.insert(0, str(ROOT / "python"))
os.environ["PYTHONPATH"] = str(ROOT / "python")
os.environ.setdefault("XLIFT_PJRT_LIBRARY", str(LIBRARY))
os.environ["JAX_PLATFORMS"] = "xlift,cpu"


def pytest_terminal_summary(terminalreporter):
    """Adds the reason for each skip to the list that `./test` ends with."""
    if path := os.environ.get("XLIFT_SKIPPED"):
        with open(path, "a") as file:
            for report in terminalreporter.stats.get("skipped", []):
                module, _, reason = report.longrepr
                print(f"in {Path(module).name}: {reason.removeprefix('Skipped: ')}", file=file)


@pytest.fixture
def script():
    """Runs code in a new process, by default with no backend but xlift. It must succeed and keep standard error clear."""

    def run(code, quiet=True, **environment):
        code = "import jax, jax.numpy as jnp, numpy as np\n" + textwrap.dedent(code)
        environment = {**os.environ, "JAX_PLATFORMS": "xlift", **environment}
        done = subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=600, check=False
        )
        assert done.returncode == 0, done.stderr
        assert not (quiet and done.stderr), done.stderr
        return done.stdout.splitlines()

    return run


@pytest.fixture
def on_xla():
    """Calls a function on XLA:CPU."""
    import jax

    def call(function, *args):
        with jax.default_device(jax.devices("cpu")[0]):
            return function(*args)

    return call
