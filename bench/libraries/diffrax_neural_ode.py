"""Fits a neural ODE to a nonlinear oscillator with Diffrax, through an adaptive solver and its checkpointed adjoint."""

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

TRAJECTORIES, BATCH, STEPS = 256, 32, 300


def solve(field, times, start, first_step, controller):
    term, saveat = diffrax.ODETerm(lambda _time, y, _args: field(y)), diffrax.SaveAt(ts=times)
    return diffrax.diffeqsolve(
        term, diffrax.Tsit5(), times[0], times[-1], first_step, start, stepsize_controller=controller, saveat=saveat
    ).ys


def oscillator(y):
    x = y / (1 + y)
    return jnp.stack([x[1], -x[0]])


def loss(field, times, paths):
    controller = diffrax.PIDController(rtol=1e-3, atol=1e-6)
    predicted = jax.vmap(lambda start: solve(field, times, start, 0.1, controller))(paths[:, 0])
    return jnp.mean((predicted - paths) ** 2)


optimizer = optax.adabelief(3e-3)


@eqx.filter_jit
def step(field, state, times, paths):
    value, gradient = eqx.filter_value_and_grad(loss)(field, times, paths)
    updates, state = optimizer.update(gradient, state)
    return eqx.apply_updates(field, updates), state, value


def main():
    data_key, model_key = jax.random.split(jax.random.key(0))
    times, rng = jnp.linspace(0, 4, 40), np.random.default_rng(0)
    starts = jax.random.uniform(data_key, (TRAJECTORIES, 2), minval=-0.6, maxval=1)
    paths = jax.vmap(lambda start: solve(oscillator, times, start, 0.01, diffrax.ConstantStepSize()))(starts)
    field = eqx.nn.MLP(2, 2, 64, 2, jax.nn.softplus, key=model_key)
    state = optimizer.init(eqx.filter(field, eqx.is_array))
    losses = []
    for _ in range(STEPS):
        field, state, value = step(field, state, times, paths[rng.choice(TRAJECTORIES, BATCH, replace=False)])
        losses.append(value.item())
    return {"paths": paths, "losses": losses}


if __name__ == "__main__":
    print("loss: from {:.3f} to {:.4f}".format(*main()["losses"][:: STEPS - 1]))
