"""JAX's linear algebra against SciPy's, lowered for xlift and as it is exported for `cpu`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np
import pytest

sl = pytest.importorskip("scipy.linalg")

Function = Callable[..., Any]


def exported_for_cpu(function: Function) -> Function:
    def run(*arguments: Any) -> Any:
        disable = jax.export.DisabledSafetyCheck
        checks = [disable.platform(), *(disable.custom_call(f"lapack_{letter}geqp3_ffi") for letter in "dz")]
        exported = jax.export.export(jax.jit(function), platforms=["cpu"], disabled_checks=checks)(*arguments)
        return exported.call(*arguments)

    return run


def random(dtype: Any, *shape: int) -> np.ndarray:
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imaginary if np.issubdtype(dtype, np.complexfloating) else real).astype(dtype)


def tridiagonal_solve(a: Any) -> Any:
    return jax.lax.linalg.tridiagonal_solve(a[0].at[0].set(0), a[1], a[2].at[-1].set(0), a)


def reconstructed_schur(a: Any) -> Any:
    form, vectors = jsl.schur(a, output="real")
    return vectors @ form @ vectors.conj().T


def eig_residual(a: Any) -> Any:
    values, vectors = jnp.linalg.eig(a)
    return a @ vectors - vectors * values


# Each function of a square matrix, and what it should give.
CASES: dict[str, tuple[Function, Function]] = {
    "lu": (jsl.lu, sl.lu),
    "inv": (jnp.linalg.inv, sl.inv),
    "qr": (jsl.qr, sl.qr),
    "pivoted_qr": (lambda a: jsl.qr(a, pivoting=True), lambda a: sl.qr(a, pivoting=True)),
    "hessenberg": (lambda a: jsl.hessenberg(a, calc_q=True), lambda a: sl.hessenberg(a, calc_q=True)),
    "eigvalsh": (lambda a: jnp.linalg.eigvalsh(a + a.conj().T), lambda a: sl.eigvalsh(a + a.conj().T)),
    "svdvals": (jnp.linalg.svdvals, sl.svdvals),
    "pinv": (lambda a: jnp.linalg.pinv(a[:2]), lambda a: sl.pinv(a[:2])),
    "eig": (eig_residual, np.zeros_like),
    "rsf2csf": (lambda a: jsl.rsf2csf(a, a), lambda a: sl.rsf2csf(a, a)),
    "schur": (reconstructed_schur, lambda a: a),
    "tridiagonal_solve": (
        tridiagonal_solve,
        lambda a: sl.solve(np.diag(a[0, 1:], -1) + np.diag(a[1]) + np.diag(a[2, :-1], 1), a),
    ),
}


@pytest.mark.parametrize("prepare", [jax.jit, exported_for_cpu])
@pytest.mark.parametrize(("dtype", "order"), [(np.float64, 4), (np.complex128, 3), (np.complex128, 10)])
@pytest.mark.parametrize("name", CASES)
def test_a_batch_agrees_with_scipy(name: str, dtype: Any, order: int, prepare: Function) -> None:
    function, reference = CASES[name]
    batch = random(dtype, 2, order, order)
    with jax.enable_x64():
        results = jax.tree.leaves(prepare(jax.vmap(function))(batch))
    for index, a in enumerate(batch):
        for result, expected in zip(results, jax.tree.leaves(reference(a)), strict=True):
            np.testing.assert_allclose(np.asarray(result)[index], expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("order", [4, 20])
def test_a_singular_matrix_has_determinant_zero(order: int) -> None:
    assert jnp.linalg.det(np.ones((order, order), np.float32)) == 0


def test_a_singular_tridiagonal_system_gives_nan_unless_it_is_perturbed() -> None:
    system = np.float32([0, 1]), np.float32([1, 1]), np.float32([1, 0]), np.float32([[1], [2]])
    assert np.isnan(jax.lax.linalg.tridiagonal_solve(*system)).all()
    assert np.isfinite(jax.lax.linalg.tridiagonal_solve(*system, perturb_singular=True)).all()


def test_spsolve_gets_its_rule_when_it_is_imported() -> None:
    jax.devices()
    from jax.experimental.sparse.linalg import spsolve

    x = spsolve(np.float32([2, 4, 1]), np.int32([1, 0, 1]), np.int32([0, 1, 3]), np.float32([4, 6]))
    np.testing.assert_array_equal(x, [1, 2])
