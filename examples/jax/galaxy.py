"""Moves stars under their own gravity, and keeps every frame. It is slow on purpose: docs/debugging.md finds out why."""

import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def step(film, stars, frame):
    offsets = stars[None, :] - stars[:, None]
    squares = jnp.sum(offsets * offsets, axis=-1)
    pull = (squares + 0.01) ** -1.5
    stars = stars + 1e-5 * jnp.sum(offsets * pull[..., None], axis=1)
    film = film.at[frame].set(stars)
    return film, stars


stars = np.random.default_rng(0).normal(size=(2000, 3)).astype(np.float32)
film = np.zeros((100, *stars.shape), np.float32)
for frame in range(100):
    film, stars = step(film, stars, frame)
print(f"radius {np.linalg.norm(stars, axis=1).mean():.3f}")
