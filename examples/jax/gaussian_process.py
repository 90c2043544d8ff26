"""The marginal likelihood of a Gaussian process, and its gradient by the kernel's hyperparameters."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_factor, cho_solve


def negative_log_likelihood(log_parameters, x, y):
    length, signal, noise = jnp.exp(log_parameters)
    covariance = signal**2 * jnp.exp(-0.5 * ((x[:, None] - x) / length) ** 2) + noise**2 * jnp.eye(len(x))
    factor = cho_factor(covariance, lower=True)
    return 0.5 * y @ cho_solve(factor, y) + jnp.log(jnp.diag(factor[0])).sum() + 0.5 * len(x) * jnp.log(2 * jnp.pi)


value_and_gradient = jax.jit(jax.value_and_grad(negative_log_likelihood))


def arguments():
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, 100)
    y = np.sin(x) + 0.2 * rng.standard_normal(len(x))
    return [np.float32(array) for array in (np.log([0.7, 1.5, 0.4]), x, y)]


def main():
    return jax.device_get(value_and_gradient(*arguments()))


if __name__ == "__main__":
    print("negative log likelihood: {}\nits gradient: {}".format(*main()))
