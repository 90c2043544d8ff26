"""Rewrites the export that calls.rs runs: the loss of a Gaussian process, and its gradient."""

from pathlib import Path

import jax
import jax.numpy as jnp


def loss(scale: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    kernel = jnp.exp(-(((x[:, None] - x) / scale) ** 2)) + 0.1 * jnp.eye(len(x))
    whitened = jax.scipy.linalg.solve_triangular(jnp.linalg.cholesky(kernel), y, lower=True)
    return (whitened @ whitened + jnp.linalg.slogdet(kernel)[1]) / 2


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_traceback_in_locations_limit", 0)
    points = jnp.zeros(12)
    exported = jax.export.export(jax.jit(jax.value_and_grad(loss)), platforms=["cpu"])(jnp.ones(()), points, points)
    Path(__file__).with_name("gaussian_process.exported").write_bytes(exported.serialize())
