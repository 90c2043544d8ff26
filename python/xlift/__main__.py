"""The `xlift` command, which the package's library holds beside the plugin."""

import ctypes
import os
import signal
import sys
from pathlib import Path


def main() -> int:
    # Python's handler would not run until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Not `library_path`, which may name a build of the plugin alone.
    library = next(Path(__file__).parent.glob("libxlift_pjrt.*"))
    command = ctypes.CDLL(str(library)).XliftCommand
    command.restype = ctypes.c_uint8
    words = [b"xlift", *map(os.fsencode, sys.argv[1:])]
    return command(ctypes.c_size_t(len(words)), (ctypes.c_char_p * len(words))(*words))


if __name__ == "__main__":
    sys.exit(main())
