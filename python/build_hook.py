"""Builds the native library for a wheel. It holds both the plugin and the command: two files would double its size."""

import json
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CARGO = [
    "cargo",
    "rustc",
    "--locked",
    "--release",
    "--package=xlift-python",
    "--message-format=json-render-diagnostics",
]


class NativeLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("cargo"):
            raise RuntimeError("building xlift needs Rust, and `cargo` is not on the PATH: see https://rustup.rs")
        report = subprocess.check_output([*CARGO, "--", "-Cstrip=symbols"], cwd=self.root)
        built = (Path(name) for line in report.splitlines() for name in json.loads(line).get("filenames", []))
        library = next(path for path in built if path.stem == "libxlift_python")
        name = f"xlift/libxlift_pjrt{library.suffix}"
        if version == "editable":
            shutil.copy(library, Path(self.root, "python", name))
        else:
            build_data["force_include"][str(library)] = name
        # The library does not use Python's C API, so one wheel serves every version.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
