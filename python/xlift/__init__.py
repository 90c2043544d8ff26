"""xlift, an XLA-style tensor compiler, as a backend for JAX. Set `JAX_PLATFORMS=xlift`: nothing needs importing."""

import os
import sys
from pathlib import Path

__all__ = ["library_path"]


def library_path() -> Path:
    """The PJRT plugin, which any PJRT client can load. `XLIFT_PJRT_LIBRARY` names another build of it."""
    suffix = "dylib" if sys.platform == "darwin" else "so"
    return Path(os.environ.get("XLIFT_PJRT_LIBRARY") or Path(__file__).with_name(f"libxlift_pjrt.{suffix}"))
