"""Solves Robertson's stiff chemical kinetics with Diffrax, and differentiates the result by its rate constants."""

import diffrax
import jax
import jax.numpy as jnp


def kinetics(_time, amounts, rates):
    a, b, c = amounts
    decay, pairing, recovery = rates * jnp.array([a, b * b, b * c])
    return jnp.array([recovery - decay, decay - pairing - recovery, pairing])


def final_product(log_rates):
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(kinetics),
        diffrax.Kvaerno3(),
        t0=0.0,
        t1=40.0,
        dt0=1e-4,
        y0=jnp.array([1.0, 0.0, 0.0]),
        args=jnp.exp(log_rates),
        stepsize_controller=diffrax.PIDController(rtol=1e-7, atol=1e-10),
        adjoint=diffrax.RecursiveCheckpointAdjoint(),
    )
    return solution.ys[-1, 2]


def main():
    with jax.enable_x64():
        return jax.device_get(jax.jit(jax.value_and_grad(final_product))(jnp.log(jnp.array([0.04, 3e7, 1e4]))))


if __name__ == "__main__":
    print("product at t = 40: {}\nits gradient by the logarithms of the rates: {}".format(*main()))
