"""Trains a small transformer, with Equinox and Optax, to copy the first half of a sequence."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

VOCABULARY, LENGTH, WIDTH, HEADS, BATCH, STEPS = 16, 32, 64, 4, 32, 200


class Block(eqx.Module):
    attention: eqx.nn.MultiheadAttention
    mlp: eqx.nn.MLP
    first_norm: eqx.nn.LayerNorm
    second_norm: eqx.nn.LayerNorm
    dropout: eqx.nn.Dropout

    def __init__(self, key):
        attention_key, mlp_key = jax.random.split(key)
        self.attention = eqx.nn.MultiheadAttention(HEADS, WIDTH, key=attention_key)
        self.mlp = eqx.nn.MLP(WIDTH, WIDTH, 4 * WIDTH, 1, jax.nn.gelu, key=mlp_key)
        self.first_norm, self.second_norm = eqx.nn.LayerNorm(WIDTH), eqx.nn.LayerNorm(WIDTH)
        self.dropout = eqx.nn.Dropout(0.1)

    def __call__(self, x, key):
        normed = jax.vmap(self.first_norm)(x)
        x += self.attention(normed, normed, normed, mask=jnp.tri(len(x), dtype=bool))
        return x + self.dropout(jax.vmap(self.mlp)(jax.vmap(self.second_norm)(x)), key=key)


class Transformer(eqx.Module):
    tokens: eqx.nn.Embedding
    positions: eqx.nn.Embedding
    blocks: list[Block]
    head: eqx.nn.Linear

    def __init__(self, key):
        keys = jax.random.split(key, 5)
        self.tokens = eqx.nn.Embedding(VOCABULARY, WIDTH, key=keys[0])
        self.positions = eqx.nn.Embedding(LENGTH, WIDTH, key=keys[1])
        self.blocks = [Block(keys[2]), Block(keys[3])]
        self.head = eqx.nn.Linear(WIDTH, VOCABULARY, key=keys[4])

    def __call__(self, tokens, key):
        x = jax.vmap(self.tokens)(tokens) + jax.vmap(self.positions)(jnp.arange(len(tokens)))
        for block, block_key in zip(self.blocks, jax.random.split(key, len(self.blocks)), strict=True):
            x = block(x, block_key)
        return jax.vmap(self.head)(x)


def loss(model, tokens, key):
    logits = jax.vmap(model)(tokens, jax.random.split(key, len(tokens)))
    half = LENGTH // 2
    return optax.softmax_cross_entropy_with_integer_labels(logits[:, half - 1 : -1], tokens[:, half:]).mean()


optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(3e-3))


@eqx.filter_jit
def step(model, state, tokens, key):
    value, gradient = eqx.filter_value_and_grad(loss)(model, tokens, key)
    updates, state = optimizer.update(gradient, state, eqx.filter(model, eqx.is_array))
    return eqx.apply_updates(model, updates), state, value


def main():
    key, model_key = jax.random.split(jax.random.key(0))
    model, rng = Transformer(model_key), np.random.default_rng(0)
    state = optimizer.init(eqx.filter(model, eqx.is_array))
    losses = []
    for _ in range(STEPS):
        key, step_key = jax.random.split(key)
        tokens = np.tile(rng.integers(0, VOCABULARY, (BATCH, LENGTH // 2)), 2)
        model, state, value = step(model, state, tokens, step_key)
        losses.append(value.item())
    return {"losses": losses}


if __name__ == "__main__":
    print("loss: from {:.3f} to {:.4f}".format(*main()["losses"][:: STEPS - 1]))
