"""MiniLM and ResNet-18 in plain JAX, on the weights as their checkpoints name and lay them out."""

import jax
import jax.numpy as jnp
from jax import lax

Weights = dict[str, jax.Array]


def linear(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def layer_norm(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    normal = (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-12)
    return normal * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attention(weights: Weights, name: str, x: jax.Array, mask: jax.Array) -> jax.Array:
    query, key, value = (
        linear(weights, f"{name}.{part}", x).reshape(*mask.shape, 12, 32) for part in ("query", "key", "value")
    )
    scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) * 32**-0.5
    scores = jnp.where(mask[:, None, None, :] != 0, scores, jnp.finfo(scores.dtype).min)
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), value).reshape(x.shape)


def minilm(weights: Weights, tokens: jax.Array, mask: jax.Array) -> jax.Array:
    """The unit vector of each sentence. `tokens` and `mask` are `[batch, length]`, and the mask is 0 on padding."""
    x = weights["embeddings.word_embeddings.weight"][tokens] + weights["embeddings.token_type_embeddings.weight"][0]
    x += weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
    x = layer_norm(weights, "embeddings.LayerNorm", x)
    for layer in (f"encoder.layer.{number}" for number in range(6)):
        attended = attention(weights, f"{layer}.attention.self", x, mask)
        x += linear(weights, f"{layer}.attention.output.dense", attended)
        x = layer_norm(weights, f"{layer}.attention.output.LayerNorm", x)
        hidden = jax.nn.gelu(linear(weights, f"{layer}.intermediate.dense", x), approximate=False)
        x = layer_norm(weights, f"{layer}.output.LayerNorm", x + linear(weights, f"{layer}.output.dense", hidden))
    mean = (x * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)
    return mean / jnp.linalg.norm(mean, axis=1, keepdims=True)


def convolve(weights: Weights, name: str, x: jax.Array, stride: int) -> jax.Array:
    kernel = weights[f"{name}.weight"]
    return lax.conv_general_dilated(x, kernel, (stride, stride), [(kernel.shape[-1] // 2,) * 2] * 2)


def batch_norm(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    mean, variance, scale, shift = (
        weights[f"{name}.{part}"][:, None, None] for part in ("running_mean", "running_var", "weight", "bias")
    )
    return (x - mean) * lax.rsqrt(variance + 1e-5) * scale + shift


def residual_block(weights: Weights, name: str, x: jax.Array, stride: int) -> jax.Array:
    y = jax.nn.relu(batch_norm(weights, f"{name}.bn1", convolve(weights, f"{name}.conv1", x, stride)))
    y = batch_norm(weights, f"{name}.bn2", convolve(weights, f"{name}.conv2", y, 1))
    if stride > 1:
        x = batch_norm(weights, f"{name}.downsample.1", convolve(weights, f"{name}.downsample.0", x, stride))
    return jax.nn.relu(x + y)


def resnet18(weights: Weights, images: jax.Array) -> jax.Array:
    """The logits of ImageNet's 1,000 classes, for normalised images of `[batch, 3, 224, 224]`."""
    x = jax.nn.relu(batch_norm(weights, "bn1", convolve(weights, "conv1", images, 2)))
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), ((0, 0), (0, 0), (1, 1), (1, 1)))
    for layer, stride in enumerate((1, 2, 2, 2), 1):
        x = residual_block(weights, f"layer{layer}.0", x, stride)
        x = residual_block(weights, f"layer{layer}.1", x, 1)
    return linear(weights, "fc", x.mean((2, 3)))
