"""Trains a small convolutional network with Flax and Optax to tell which way the stripes of a noisy image run."""

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

SIZE, DIRECTIONS = 12, 4


class Classifier(nn.Module):
    @nn.compact
    def __call__(self, images, training):
        x = nn.relu(nn.LayerNorm()(nn.Conv(8, (3, 3))(images)))
        x = nn.avg_pool(x, (2, 2), strides=(2, 2)).reshape(len(images), -1)
        x = nn.Dropout(0.1, deterministic=not training)(nn.gelu(nn.Dense(32)(x)))
        return nn.Dense(DIRECTIONS)(x)


def stripes(key, count):
    label_key, phase_key, noise_key = jax.random.split(key, 3)
    labels = jax.random.randint(label_key, (count,), 0, DIRECTIONS)
    angles = labels[:, None, None] * jnp.pi / DIRECTIONS
    rows, columns = jnp.indices((SIZE, SIZE))
    phases = jax.random.uniform(phase_key, (count, 1, 1), maxval=2 * jnp.pi)
    images = jnp.sin(rows * jnp.cos(angles) + columns * jnp.sin(angles) + phases)
    return (images + 0.5 * jax.random.normal(noise_key, images.shape))[..., None], labels


model = Classifier()
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(optax.cosine_decay_schedule(1e-2, 60)))


@jax.jit
def initialize(key):
    weights = model.init(key, jnp.zeros((1, SIZE, SIZE, 1)), training=False)
    return weights, optimizer.init(weights)


@jax.jit(donate_argnums=(0, 1))
def step(weights, state, number):
    data_key, dropout_key = jax.random.split(jax.random.key(number))
    images, labels = stripes(data_key, 32)

    def loss(weights):
        logits = model.apply(weights, images, training=True, rngs={"dropout": dropout_key})
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    value, gradients = jax.value_and_grad(loss)(weights)
    updates, state = optimizer.update(gradients, state, weights)
    return optax.apply_updates(weights, updates), state, value


def main():
    weights, state = initialize(jax.random.key(0))
    losses = []
    for number in range(1, 61):
        weights, state, loss = step(weights, state, number)
        losses.append(float(loss))
    return losses


if __name__ == "__main__":
    print("loss every 10 steps:", *(f"{loss:.4f}" for loss in main()[::10]))
