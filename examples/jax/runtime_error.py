"""Raises a Python exception from compiled code with `equinox.error_if`, and carries on afterwards."""

import equinox as eqx
import jax.numpy as jnp


@eqx.filter_jit
def entropy(probabilities):
    probabilities = eqx.error_if(probabilities, probabilities <= 0, "every probability must be positive")
    return -jnp.sum(probabilities * jnp.log2(probabilities))


def main():
    outcomes = []
    for probabilities in ([0.5, 0.25, 0.25], [1.5, -0.25, -0.25], [0.75, 0.125, 0.125]):
        try:
            outcomes.append(f"{entropy(jnp.array(probabilities)):.4f} bits")
        except eqx.EquinoxRuntimeError as error:
            outcomes.append(next(line for line in str(error).splitlines() if line.startswith("equinox.Equinox")))
    return outcomes


if __name__ == "__main__":
    print(*main(), sep="\n")
