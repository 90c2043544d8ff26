"""Every use of JAX's private names. JAX has no public way to add a backend with callbacks and donation."""

import functools
import importlib
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any

import jax


def private(path: str) -> Any:
    """What `module:name` stands for under `jax._src`."""
    module, _, name = path.partition(":")
    try:
        return getattr(importlib.import_module(f"jax._src.{module}"), name)
    except (ImportError, AttributeError) as error:
        raise ImportError(
            f"xlift needs jax._src.{module}.{name}, which JAX {jax.__version__} lacks. It works with JAX 0.10.2 to 0.12.2."
        ) from error


def _replace(path: str, wrap: Callable[[Any], Any]) -> Any:
    module, _, name = path.partition(":")
    replacement = wrap(private(path))
    setattr(importlib.import_module(f"jax._src.{module}"), name, replacement)
    return replacement


class _Overlay:
    """An object with some of its attributes replaced."""

    def __init__(self, base: Any, **replaced: Any) -> None:
        vars(self).update(replaced, _base=base)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._base, name)


def register_backend(platform: str, create: Callable[[], Any]) -> None:
    """Adds a backend that ranks below `cpu`, and whose failure only those who ask for it hear of."""
    private("xla_bridge:register_backend_factory")(platform, create, priority=-100, fail_quietly=True)


def create_client(platform: str, library: Path, options: Mapping[str, str]) -> Any:
    client = private("lib:xla_client")
    if not client.pjrt_plugin_loaded(platform):
        client.load_pjrt_plugin_dynamically(platform, str(library))
    return private("xla_bridge:make_pjrt_c_api_client")(platform, options)


def allow_donation(platform: str) -> None:
    private("interpreters.mlir:_platforms_with_donation").append(platform)


def share_cpu_rule(primitive: Any, platform: str) -> None:
    """Makes `platform` lower a primitive as `cpu` does."""
    rules = private("interpreters.mlir:_platform_specific_lowerings")
    rules[platform][primitive] = rules["cpu"][primitive]


def allow_offloading(platform: str) -> None:
    """Makes a `device_put` inside `jit` say which memory it is for. The generic rule drops it."""
    rules, primitive = private("interpreters.mlir:_platform_specific_lowerings"), private("dispatch:device_put_p")
    rules[platform][primitive] = rules["tpu"][primitive]


def callback_primitives() -> list[Any]:
    """The primitives that call Python and have no generic rule."""
    return [private(path) for path in ("debugging:debug_callback_p", "debugging:debug_print_p", "checkify:check_p")]


def allow_callbacks(platforms: Container[str]) -> None:
    """Lowers the callbacks of these platforms to host transfers."""
    emit = _replace("callback:emit_python_callback", lambda emit: _with_host_transfers(emit, platforms))
    vars(importlib.import_module("jax.interpreters.mlir"))["emit_python_callback"] = emit


def stand_in_for_cpu(platforms: Container[str]) -> None:
    """JAX puts the arguments of a callback on `cpu`, and the NumPy arrays that a `scan` only passes on.

    Where one of these platforms is the default, they stay with it, so that no `cpu` backend is needed.
    """
    for path in ("callback:xb", "debugging:xla_bridge", "lax.control_flow.loops:xb"):
        _replace(path, lambda bridge: _Overlay(bridge, local_devices=_or_default(bridge.local_devices, platforms)))


def _with_host_transfers(emit: Callable[..., Any], platforms: Container[str]) -> Callable[..., Any]:
    @functools.wraps(emit)
    def wrapper(ctx: Any, *args: Any, **options: Any) -> Any:
        module = ctx.module_context
        if len(module.platforms) == 1 and module.platforms[0] in platforms:
            # Only for a TPU does JAX use PJRT's own callbacks. Ours have returned when the send does, so the program
            # need not wait for a reply that carries nothing.
            ctx = ctx.replace(module_context=_Overlay(module, platforms=("tpu",)))
            options.update(returns_token=False, partitioned=False, sharding=None)
        return emit(ctx, *args, **options)

    return wrapper


def _or_default(local_devices: Callable[..., Any], platforms: Container[str]) -> Callable[..., Any]:
    def wrapper(*args: Any, backend: str | None = None, **options: Any) -> Any:
        stays = backend == "cpu" and jax.default_backend() in platforms
        return local_devices(*args, backend=None if stays else backend, **options)

    return wrapper
