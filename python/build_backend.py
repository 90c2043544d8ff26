"""maturin's build backend, with one more step: it builds one crate, and the package needs the plugin as well."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

Settings = Mapping[str, Any] | None


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    plugin = _add_plugin(config_settings)
    try:
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    finally:
        plugin.unlink()


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _add_plugin(config_settings)
    return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def _add_plugin(settings: Settings) -> Path:
    """Builds the plugin, in the profile that maturin is given, and copies it into the package."""
    arguments = maturin.get_maturin_pep517_args(settings)
    profile = arguments[arguments.index("--profile") + 1] if "--profile" in arguments else "release"
    # With the command too, the dependencies get the features that maturin will ask for, and are built once.
    command = ["cargo", "build", "--locked", "--package=xlift-pjrt", "--package=xlift-cli", f"--profile={profile}"]
    report = subprocess.check_output([*command, "--message-format=json-render-diagnostics"])
    built = (Path(name) for line in report.splitlines() for name in json.loads(line).get("filenames", []))
    library = next(path for path in built if path.stem == "libxlift_pjrt")
    return Path(shutil.copy(library, Path(__file__).with_name("xlift")))
