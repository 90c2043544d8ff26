"""Follows docs/debugging.md, and gives what `xlift dump` prints to XLA's parser."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from jaxlib import xla_client

XLIFT = ROOT / "target/debug/xlift"


def shape_of(line):
    """A pattern for a line of output, in which any measured figure may differ, and `...` is anything."""
    measured = r"-?\d+\.\d+(?:e-?\d+)?"
    parts = [
        ".*" if word == "..." else re.sub(r"\0", r"[-+.\\de]+", re.escape(re.sub(measured, "\0", word)))
        for word in line.split()
    ]
    return r"^\s*" + r"\s*".join(parts) + r"\s*$"


def test_the_walk_through_prints_what_it_shows(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([str(XLIFT.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs/debugging.md").read_text(), re.MULTILINE | re.DOTALL)
    runs = [
        (code, shown if kind == "text" else "")
        for (language, code), (kind, shown) in zip(blocks, [*blocks[1:], ("", "")], strict=True)
        if language == "sh"
    ]
    assert len(runs) >= 7
    for code, shown in runs:
        command, environment = ["bash", "-e", "-c", code], {**os.environ, "PATH": path}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600, check=False
        )
        output = done.stdout + done.stderr
        assert done.returncode == int(shown.startswith("error:")), f"{code}\n{output}"
        for line in filter(str.strip, shown.splitlines()):
            assert re.search(shape_of(line), output, re.MULTILINE), f"{code}\ndoes not print\n{line}\nbut\n{output}"


PROGRAMS = [
    *(ROOT / "snapshots/programs").iterdir(),
    ROOT / "hlo/src/text/tests/every_op.hlo",
    ROOT / "examples/spirals.mlir",
]
PROGRAMS += [ROOT / f"tests/formats/files/{name}.mlir" for name in ["scan_cond", "quantized", "random_key_sdy"]]


@pytest.mark.parametrize("program", sorted(PROGRAMS), ids=lambda path: path.stem)
def test_xla_parses_the_hlo_stage(program):
    text = subprocess.check_output([XLIFT, "dump", program, "--stage", "hlo"], text=True, timeout=600)
    module = xla_client.hlo.hlo_module_from_text(text)
    assert len(module.computations()) == len(re.findall(r"^\S.* \{$", text, re.MULTILINE))
