"""Lowers JAX's linear algebra to xlift's built-in calls, which take and give what the primitives do."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import jax
from jax.interpreters import mlir

from xlift import _jax

# Each primitive's call, and the parameter that gives each setting. Other parameters only choose among algorithms.
_CALLS: dict[str, tuple[str, dict[str, str]]] = {
    "lu_p": ("lu", {}),
    "geqrf_p": ("qr", {}),
    "geqp3_p": ("pivoted_qr", {}),
    "householder_product_p": ("form_q", {}),
    "ormqr_p": ("apply_q", {"left": "left", "adjoint": "transpose"}),
    "hessenberg_p": ("hessenberg", {}),
    "tridiagonal_p": ("tridiagonal", {"lower": "lower"}),
    "eigh_p": ("eigh", {"lower": "lower"}),
    "svd_p": ("svd", {"vectors": "compute_uv", "full": "full_matrices"}),
    "eig_p": ("eig", {"left": "compute_left_eigenvectors", "right": "compute_right_eigenvectors"}),
    "schur_p": ("schur", {"vectors": "compute_schur_vectors"}),
    "tridiagonal_solve_p": ("tridiagonal_solve", {"perturb": "perturb_singular"}),
}


def register(platform: str) -> None:
    """Gives `platform` its rules for the primitives of `jax.lax.linalg`, and for `spsolve`."""
    for name, (call, settings) in _CALLS.items():
        mlir.register_lowering(_jax.private(f"lax.linalg:{name}"), _rule(call, settings), platform=platform)
    # That module imports SciPy, which is slow and may be absent.
    _once_imported(
        "jax.experimental.sparse.linalg",
        lambda module: mlir.register_lowering(module.spsolve_p, _rule("sparse_solve", {}), platform=platform),
    )


def _rule(call: str, settings: dict[str, str]) -> Callable[..., Any]:
    def lower(ctx: Any, *operands: Any, **parameters: Any) -> Any:
        dtype = ctx.avals_in[0].dtype
        if dtype.name not in ("float32", "float64", "complex64", "complex128"):
            raise NotImplementedError(f"Unsupported dtype {dtype} for xlift.{call}: convert it to float32")
        subset = parameters.get("subset_by_index")
        if subset is not None and subset != (0, min(ctx.avals_in[0].shape[-2:])):
            raise NotImplementedError("xlift does not support subset_by_index")
        if parameters.get("sort_eig_vals"):
            raise NotImplementedError("xlift does not sort the eigenvalues of a Schur form")
        values = {setting: bool(parameters[name]) for setting, name in settings.items()}
        return jax.ffi.ffi_lowering(f"xlift.{call}")(ctx, *operands, **values)

    return lower


def _once_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, action))


class _ImportWatcher:
    """Lets the other finders find a module, and acts on it once it has run."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action, self._is_finding = name, action, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                self._action(module)

            vars(spec.loader)["exec_module"] = execute_and_act
        return spec
