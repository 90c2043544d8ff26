"""Checks factors, which are not unique, by multiplying them together."""

import numpy as np


def adjoint(matrix):
    return matrix.conj().swapaxes(-1, -2)


def assert_near(params, product, matrix):
    """A backward stable method is off by a small multiple of the rounding unit, the order and the largest entry."""
    order = max(params["shape"][-2:])
    limit = 8 * np.finfo(params["dtype"]).eps * order * np.abs(matrix).max(initial=0)
    np.testing.assert_allclose(product, np.broadcast_to(matrix, product.shape), rtol=0, atol=limit)


def assert_orthonormal(params, columns):
    assert_near(params, adjoint(columns) @ columns, np.eye(columns.shape[-1]))


def check_cholesky(params, matrix, factor):
    # The other triangle is unspecified: XLA leaves the input there, and xlift zeros.
    lower = np.tril(factor)
    assert_near(params, lower @ adjoint(lower), matrix)


def check_qr(params, matrix, q, r):
    assert_orthonormal(params, q)
    np.testing.assert_array_equal(r, np.triu(r))
    assert_near(params, q @ r, matrix)


def check_lu(params, matrix, packed, pivots, permutation):
    rows, rank = matrix.shape[-2], min(matrix.shape[-2:])
    lower, upper = np.tril(packed, -1)[..., :rank] + np.eye(rows, rank), np.triu(packed)[..., :rank, :]
    assert_near(params, lower @ upper, np.take_along_axis(matrix, permutation[..., None], -2))
    for batch in np.ndindex(matrix.shape[:-2]):
        order = np.arange(rows)
        for row, pivot in enumerate(pivots[batch]):
            order[[row, pivot]] = order[[pivot, row]]
        np.testing.assert_array_equal(permutation[batch], order)


def check_svd(params, matrix, values, *vectors):
    assert_near(params, values, np.linalg.svd(matrix, compute_uv=False))
    if vectors:
        (u, vh), rank = vectors, values.shape[-1]
        assert_orthonormal(params, u)
        assert_orthonormal(params, adjoint(vh))
        assert_near(params, u[..., :rank] * values[..., None, :] @ vh[..., :rank, :], matrix)


def check_eigh(params, matrix, vectors, values):
    assert (np.diff(values) >= 0).all()
    assert_orthonormal(params, vectors)
    assert_near(params, vectors * values[..., None, :] @ adjoint(vectors), matrix)


def check_eig(params, matrix, values, *vectors):
    exact = np.linalg.eigvals(matrix)
    if values.size:
        nearest = abs(values[..., None, :] - exact[..., None]).argmin(-1)
        assert_near(params, np.take_along_axis(values, nearest, -1), exact)
    sides = [(adjoint(matrix), values.conj())] * params["compute_left_eigenvectors"]
    sides += [(matrix, values)] * params["compute_right_eigenvectors"]
    for (operator, scales), columns in zip(sides, vectors, strict=True):
        assert_near(params, np.linalg.norm(columns, axis=-2), 1)
        assert_near(params, operator @ columns, columns * scales[..., None, :])


CHECKS = {
    "cholesky": check_cholesky,
    "eig": check_eig,
    "eigh": check_eigh,
    "lu": check_lu,
    "qr": check_qr,
    "svd": check_svd,
}
