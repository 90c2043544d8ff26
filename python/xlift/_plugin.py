"""Tells JAX about xlift's platforms. Nothing is loaded or changed until JAX starts one of them."""

import ctypes
import functools
import signal
import threading
from typing import Any

import jax

from xlift import _jax, library_path

# Each platform of JAX, with the backend of xlift behind it.
BACKENDS = {"xlift": "cpu", "xlift_cuda": "cuda", "xlift_opencl": "opencl"}


def initialize() -> None:
    # Unless it is told which, JAX starts every backend that it knows, and a GPU's takes time and device memory.
    asked = (jax.config.values["jax_platforms"] or "").split(",")
    for platform, backend in BACKENDS.items():
        if backend == "cpu" or platform in asked:
            _jax.register_backend(platform, functools.partial(_create_client, platform))


def _create_client(platform: str) -> Any:
    _prepare_process()
    _prepare_platform(platform)
    return _jax.create_client(platform, library_path(), {"backend": BACKENDS[platform]})


@functools.cache
def _prepare_process() -> None:
    library = ctypes.CDLL(str(library_path()))
    library.XliftCancelOnInterrupt(ctypes.c_size_t(threading.main_thread().ident or 0), _is_stopped_by_signal)
    _jax.allow_callbacks(BACKENDS)
    _jax.stand_in_for_cpu(BACKENDS)


@functools.cache
def _prepare_platform(platform: str) -> None:
    from xlift import _linalg, _ragged, _special

    _jax.allow_donation(platform)
    for primitive in _jax.callback_primitives():
        _jax.share_cpu_rule(primitive, platform)
    _linalg.register(platform)
    _ragged.register(platform)
    _special.register(platform)
    if BACKENDS[platform] != "cpu":
        _jax.allow_offloading(platform)


@ctypes.CFUNCTYPE(ctypes.c_bool)
def _is_stopped_by_signal() -> bool:
    """Whether Ctrl-C raises `KeyboardInterrupt`. A program with a handler of its own still needs its results."""
    return signal.getsignal(signal.SIGINT) is signal.default_int_handler
