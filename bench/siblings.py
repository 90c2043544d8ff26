"""Other programs of the four groups of the main workloads. Run them with `compare.py --suite siblings.py`."""

import jax
import jax.numpy as jnp
import numpy as np
from case import Case, Inputs
from jax import Array, lax
from workloads import cross_entropy, layer_norm, sgd_step

Pair = tuple[Array, Array]

# scatter


def sparse_matvec(i: Inputs) -> Case:
    def multiply(row: Array, column: Array, value: Array, x: Array) -> Array:
        return jnp.zeros_like(x).at[row].add(value * x[column])

    size, entries = i.size(100_000), i.size(1_000_000)
    return Case(
        multiply, (np.sort(i.indices(size, entries)), i.indices(size, entries), i.normal(entries), i.normal(size))
    )


def embedding_gradient(i: Inputs) -> Case:
    def loss(table: Array, ids: Array, target: Array) -> Array:
        return ((table[ids].mean(1) - target) ** 2).sum()

    batch = i.size(2048)
    return Case(jax.grad(loss), (i.normal(20_000, 96), i.indices(20_000, batch, 20), i.normal(batch, 96)))


def expert_routing(i: Inputs) -> Case:
    def route(x: Array, scores: Array, gain: Array) -> Array:
        expert, room = scores.argmax(1), len(x) // 4
        slot = (
            jnp.take_along_axis(jnp.cumsum(jax.nn.one_hot(expert, 8, dtype=jnp.int32), 0), expert[:, None], 1)[:, 0] - 1
        )
        sent = jnp.zeros((8, room, x.shape[1])).at[expert, slot].set(x)
        return jnp.tanh(sent * gain)[expert, slot] * jax.nn.softmax(scores).max(1, keepdims=True)

    tokens = i.size(4096)
    return Case(route, (i.normal(tokens, 256), i.normal(tokens, 8), i.normal(8, 1, 256)))


def voxel_pooling(i: Inputs) -> Case:
    def pool(points: Array, features: Array) -> Pair:
        x, y, z = jnp.clip(points * 6 + 16, 0, 31).astype(jnp.int32).T
        most = jnp.full((32, 32, 32, 8), -jnp.inf).at[x, y, z].max(features)
        return most, jnp.zeros((32, 32, 32), jnp.int32).at[x, y, z].add(1)

    count = i.size(300_000)
    return Case(pool, (i.normal(count, 3), i.normal(count, 8)))


def confusion_matrix(i: Inputs) -> Case:
    def count(logits: Array, labels: Array) -> Array:
        return jnp.zeros((21, 21), jnp.int32).at[labels, logits.argmax(-1)].add(1)

    pixels = i.size(200_000)
    return Case(count, (i.normal(pixels, 21), i.indices(21, pixels)))


def mesh_normals(i: Inputs) -> Case:
    def normals(vertices: Array, faces: Array) -> Array:
        a, b, c = (vertices[faces[:, k]] for k in range(3))
        total = jnp.zeros_like(vertices).at[faces].add(jnp.cross(b - a, c - a)[:, None])
        return total / (jnp.linalg.norm(total, axis=1, keepdims=True) + 1)

    count = i.size(50_000)
    return Case(normals, (i.normal(count, 3), i.indices(count, 2 * count, 3)))


def split_swiglu(i: Inputs) -> Case:
    def gate(x: Array, modulation: Array) -> Array:
        a, b = jnp.split(x, 2, -1)
        shift, scale, weight = jnp.split(modulation[:, None], 3, -1)
        return weight * (jax.nn.silu(a) * b * (1 + scale) + shift)

    return Case(gate, (i.normal(8, i.size(128), 2048), i.normal(8, 3072)))


# fusion


def residual_rms_norm(i: Inputs) -> Case:
    def norm(x: Array, residual: Array, gain: Array) -> Pair:
        x = x + residual
        return x, x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain

    rows = i.size(1024)
    return Case(norm, (i.normal(rows, 1280), i.normal(rows, 1280), i.normal(1280)))


def batch_norm_grad(i: Inputs) -> Case:
    def loss(x: Array, gain: Array, upstream: Array) -> Array:
        y = (x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-5) * gain
        return (jax.nn.relu(y) * upstream).sum()

    shape = i.size(32), 28, 28, 48
    return Case(jax.grad(loss, (0, 1)), (i.normal(*shape), i.normal(48), i.normal(*shape)), tolerance=1e-2)


def masked_softmax(i: Inputs) -> Case:
    def attend(scores: Array, lengths: Array, seed: Array) -> Array:
        weights = jax.nn.softmax(jnp.where(jnp.arange(200) <= lengths[:, None, None, None], scores, -1e9))
        return jnp.where(jax.random.bernoulli(jax.random.key(seed), 0.9, scores.shape), weights / 0.9, 0)

    batch = i.size(8)
    return Case(attend, (i.normal(batch, 6, 200, 200), i.indices(200, batch), i.indices(1000)))


def nearest_neighbours(i: Inputs) -> Case:
    def search(queries: Array, points: Array) -> Array:
        return lax.top_k(-jnp.abs(queries[:, None] - points).sum(-1), 8)[0]

    return Case(search, (i.normal(i.size(256), 12), i.normal(6000, 12)))


def box_overlaps(i: Inputs) -> Case:
    def overlap(a: Array, b: Array) -> Array:
        low, high = jnp.maximum(a[:, None, :2], b[:, :2]), jnp.minimum(a[:, None, 2:], b[:, 2:])
        both = jnp.clip(high - low, 0).prod(-1)
        return both / ((a[:, 2:] - a[:, :2]).prod(-1)[:, None] + (b[:, 2:] - b[:, :2]).prod(-1) - both)

    a, b = (np.cumsum(np.abs(i.normal(count, 2, 2)) + 0.1, 1).reshape(-1, 4) for count in (i.size(1500), 1000))
    return Case(overlap, (a, b))


def clipped_update(i: Inputs) -> Case:
    def step(params: list[Array], grads: list[Array]) -> list[Array]:
        scale = jnp.minimum(1, 100 * lax.rsqrt(sum((g * g).sum() for g in grads)))
        return [p - scale * g for p, g in zip(params, grads, strict=True)]

    shapes = [(i.size(384), 384), (384,), (96, 130)] * 8
    return Case(step, tuple([i.normal(*s) for s in shapes] for _ in range(2)), stateful=True, tolerance=1e-3)


def volume_rendering(i: Inputs) -> Case:
    def render(density: Array, colour: Array) -> Array:
        alpha = 1 - jnp.exp(-0.05 * jax.nn.softplus(density))
        return ((alpha * jnp.cumprod(1 - alpha, 1))[..., None] * jax.nn.sigmoid(colour)).sum(1)

    rays = i.size(4096)
    return Case(render, (i.normal(rays, 96), i.normal(rays, 96, 3)))


# loops


def lorenz_ensemble(i: Inputs) -> Case:
    def run(start: Array) -> Array:
        def step(_: Array, s: Array) -> Array:
            x, y, z = s
            return s + 0.001 * jnp.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

        return lax.fori_loop(0, 500, step, start)

    return Case(jax.vmap(run), (i.normal(i.size(1000), 3),), tolerance=1e-3)


def conjugate_gradient(i: Inputs) -> Case:
    def solve(a: Array, b: Array) -> Array:
        return jax.scipy.sparse.linalg.cg(lambda x: a @ x, b, tol=0, maxiter=30)[0]

    root = i.weights(i.size(300), i.size(300))
    return Case(solve, (root @ root.T + 0.1 * np.eye(len(root), dtype=np.float32), i.normal(len(root))), tolerance=1e-2)


def kepler_newton(i: Inputs) -> Case:
    def solve(mean: Array, eccentricity: Array) -> Array:
        def error(e: Array) -> Array:
            return e - eccentricity * jnp.sin(e) - mean

        return lax.while_loop(lambda e: abs(error(e)) > 1e-5, lambda e: e - error(e) / jax.grad(error)(e), mean)

    count = i.size(100_000)
    return Case(jax.vmap(solve), (i.normal(count), i.rng.random(count, np.float32) * 0.7))


def edit_distance(i: Inputs) -> Case:
    def distance(a: Array, b: Array) -> Array:
        def row(above: Array, letter: Array) -> tuple[Array, None]:
            def cell(left: Array, x: tuple[Array, ...]) -> Pair:
                best = jnp.minimum(jnp.minimum(left, x[0]) + 1, x[1] + (x[2] != letter))
                return best, best

            rest = lax.scan(cell, above[0] + 1, (above[1:], above[:-1], b))[1]
            return jnp.concatenate([above[:1] + 1, rest]), None

        return lax.scan(row, jnp.arange(len(b) + 1), a)[0][-1]

    return Case(distance, (i.indices(4, i.size(400)), i.indices(4, 400)))


def metropolis_chain(i: Inputs) -> Case:
    def sample(x: Array, seed: Array) -> Array:
        def step(x: Array, key: Array) -> Pair:
            move, test = jax.random.split(key)
            y = x + 0.3 * jax.random.normal(move, x.shape)
            x = jnp.where(2 * jnp.log(jax.random.uniform(test)) < x @ x - y @ y, y, x)
            return x, x

        return lax.scan(step, x, jax.random.split(jax.random.key(seed), steps))[1]

    steps = i.size(2000)
    return Case(sample, (i.normal(10), i.indices(1000)))


def logistic_descent(i: Inputs) -> Case:
    def fit(w: Array, x: Array, y: Array) -> Array:
        def step(w: Array, batch: Pair) -> tuple[Array, None]:
            return w - 0.1 * jax.grad(lambda w: cross_entropy(batch[0] @ w, batch[1]))(w), None

        return lax.scan(step, w, (x, y))[0]

    steps = i.size(300)
    return Case(fit, (i.weights(50, 10), i.normal(steps, 32, 50), i.indices(10, steps, 32)), tolerance=1e-3)


def mapped_kernels(i: Inputs) -> Case:
    def estimate(queries: Array, data: Array) -> Array:
        return lax.map(lambda q: jax.nn.logsumexp(-((data - q) ** 2).sum(-1)), queries)

    return Case(estimate, (i.normal(i.size(1000), 2), i.normal(700, 2)))


# models


def encoder_layer(i: Inputs) -> Case:
    def layer(x: Array, qkv: Array, out: Array, up: Array, down: Array) -> Array:
        q, k, v = (t.reshape(*x.shape[:2], 8, 32) for t in jnp.split(x @ qkv, 3, -1))
        weights = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", q, k) / 32**0.5)
        x = layer_norm(x + jnp.einsum("bhqk,bkhd->bqhd", weights, v).reshape(x.shape) @ out)
        return layer_norm(x + jax.nn.gelu(x @ up, approximate=False) @ down)

    weights = i.weights(256, 768), i.weights(256, 256), i.weights(256, 1024), i.weights(1024, 256)
    return Case(layer, (i.normal(4, i.size(200), 256), *weights))


def lstm_train(i: Inputs) -> Case:
    def loss(w: Array, xs: Array) -> Array:
        def step(state: Pair, x: Array) -> tuple[Pair, Array]:
            keep, write, value, show = jnp.split(jnp.concatenate([x, state[0]], 1) @ w, 4, 1)
            c = jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(write) * jnp.tanh(value)
            h = jax.nn.sigmoid(show) * jnp.tanh(c)
            return (h, c), h

        return (lax.scan(step, (jnp.zeros((32, 96)),) * 2, xs)[1] ** 2).sum()

    return Case(sgd_step(loss), (i.weights(128, 384), i.normal(i.size(50), 32, 32)), stateful=True, tolerance=1e-2)


def radiance_field(i: Inputs) -> Case:
    def field(points: Array, layers: list[Array]) -> Array:
        angles = (points[..., None] * 2.0 ** jnp.arange(6)).reshape(len(points), -1)
        x = jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], 1)
        for w in layers[:-1]:
            x = jax.nn.relu(x @ w)
        return jax.nn.sigmoid(x @ layers[-1])

    layers = [i.weights(36, 64), i.weights(64, 64), i.weights(64, 64), i.weights(64, 4)]
    return Case(field, (i.normal(i.size(50_000), 3), layers))


def autoencoder_train(i: Inputs) -> Case:
    def loss(params: list[Array], x: Array, noise: Array) -> Array:
        mean, log_variance = jnp.split(jnp.tanh(x @ params[0]) @ params[1], 2, 1)
        logits = jnp.tanh((mean + noise * jnp.exp(log_variance / 2)) @ params[2]) @ params[3]
        divergence = (mean**2 + jnp.exp(log_variance) - log_variance).sum() / 2
        return ((jax.nn.softplus(logits) - logits * x).sum() + divergence) / len(x)

    batch, params = i.size(256), [i.weights(784, 200), i.weights(200, 40), i.weights(20, 200), i.weights(200, 784)]
    args = params, i.rng.random((batch, 784), np.float32), i.normal(batch, 20)
    return Case(sgd_step(loss), args, stateful=True, tolerance=1e-2)


def physics_informed(i: Inputs) -> Case:
    def loss(params: list[Array], points: Array) -> Array:
        def u(x: Array) -> Array:
            for w in params[:-1]:
                x = jnp.tanh(x @ w)
            return x @ params[-1]

        return ((jax.vmap(lambda x: jnp.trace(jax.hessian(u)(x)))(points) - 1) ** 2).mean()

    params = [i.weights(2, 32), i.weights(32, 32), i.weights(32, 32), i.weights(32, 1)[:, 0]]
    return Case(sgd_step(loss), (params, i.normal(i.size(2000), 2)), stateful=True, tolerance=1e-2)


def decoder_step(i: Inputs) -> Case:
    def step(x: Array, layers: list[tuple[Array, ...]], vocabulary: Array) -> Array:
        for gate, up, down in layers:
            h = layer_norm(x)
            x = x + (jax.nn.silu(h @ gate) * (h @ up)) @ down
        return jax.nn.log_softmax(layer_norm(x) @ vocabulary.T)

    layers = [(i.weights(384, 1024), i.weights(384, 1024), i.weights(1024, 384)) for _ in range(4)]
    return Case(step, (i.normal(i.size(2), 384), layers, i.normal(8000, 384, std=0.05)))


def graph_convolution(i: Inputs) -> Case:
    def loss(params: list[Array], x: Array, source: Array, target: Array, labels: Array) -> Array:
        for w in params:
            x = jax.ops.segment_sum((jnp.tanh(x) @ w)[source], target, len(x)) / 8
        return cross_entropy(x, labels)

    nodes, edges = i.size(8000), i.size(60_000)
    graph = i.normal(nodes, 64), i.indices(nodes, edges), i.indices(nodes, edges), i.indices(16, nodes)
    return Case(jax.grad(loss), ([i.weights(64, 64), i.weights(64, 16)], *graph), tolerance=1e-3)


GROUPS = {
    "scatter": [
        sparse_matvec, embedding_gradient, expert_routing, voxel_pooling, confusion_matrix, mesh_normals, split_swiglu,
    ],
    "fusion": [
        residual_rms_norm, batch_norm_grad, masked_softmax, nearest_neighbours, box_overlaps, clipped_update,
        volume_rendering,
    ],
    "loops": [
        lorenz_ensemble, conjugate_gradient, kepler_newton, edit_distance, metropolis_chain, logistic_descent,
        mapped_kernels,
    ],
    "models": [
        encoder_layer, lstm_train, radiance_field, autoencoder_train, physics_informed, decoder_step, graph_convolution,
    ],
}  # fmt: skip
