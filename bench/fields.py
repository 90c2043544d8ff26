"""Programs from fields that the main workloads leave out. Run them with `compare.py --suite fields.py`."""

import jax
import jax.numpy as jnp
import numpy as np
from case import Case, Inputs
from jax import lax

# simulation


def lattice_boltzmann(i: Inputs) -> Case:
    moves = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
    weights = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4, np.float32)

    def step(_: jax.Array, f: jax.Array) -> jax.Array:
        density = f.sum(-1, keepdims=True)
        velocity = f @ moves.astype(np.float32) / density
        along = velocity @ moves.T.astype(np.float32)
        rest = weights * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (velocity**2).sum(-1, keepdims=True))
        f = f + 0.8 * (rest - f)
        return jnp.stack([jnp.roll(f[..., k], tuple(move), (0, 1)) for k, move in enumerate(moves)], -1)

    return Case(lambda f: lax.fori_loop(0, 10, step, f), (weights * (1 + i.normal(i.size(200), 150, 9, std=0.01)),))


def gray_scott(i: Inputs) -> Case:
    def laplacian(x: jax.Array) -> jax.Array:
        return jnp.roll(x, 1, 0) + jnp.roll(x, -1, 0) + jnp.roll(x, 1, 1) + jnp.roll(x, -1, 1) - 4 * x

    def step(_: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        u, v = state
        reaction = u * v * v
        return u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u), v + 0.08 * laplacian(v) + reaction - 0.1 * v

    u, v = i.rng.random((2, i.size(300), 300), np.float32) * 0.5
    return Case(lambda u, v: lax.fori_loop(0, 20, step, (u, v)), (u, v))


def lennard_jones(i: Inputs) -> Case:
    def energy(position: jax.Array, neighbours: jax.Array) -> jax.Array:
        delta = position[:, None] - position[neighbours]
        delta = delta - 10 * jnp.round(delta / 10)
        inverse = 1 / ((delta**2).sum(-1) + 0.5) ** 3
        return (inverse * (inverse - 1)).sum()

    atoms = i.size(5000)
    return Case(jax.grad(energy), (i.normal(atoms, 3, std=3), i.indices(atoms, atoms, 40)))


def wave_3d(i: Inputs) -> Case:
    def step(before: jax.Array, now: jax.Array, speed: jax.Array) -> jax.Array:
        p = jnp.pad(now, 1)
        around = p[2:, 1:-1, 1:-1] + p[:-2, 1:-1, 1:-1] + p[1:-1, 2:, 1:-1] + p[1:-1, :-2, 1:-1]
        return 2 * now - before + speed * (around + p[1:-1, 1:-1, 2:] + p[1:-1, 1:-1, :-2] - 6 * now)

    return Case(step, tuple(i.normal(i.size(100), 100, 100) for _ in range(3)))


def mandelbrot(i: Inputs) -> Case:
    def escape(x: jax.Array, y: jax.Array) -> jax.Array:
        def step(s: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            return s[0] * s[0] - s[1] * s[1] + x, 2 * s[0] * s[1] + y, s[2] + 1

        return lax.while_loop(lambda s: (s[0] ** 2 + s[1] ** 2 < 4) & (s[2] < 12), step, (x, y, 0))[2]

    points = i.size(200_000)
    return Case(lambda x, y: jax.vmap(escape)(x, y).mean(), (i.normal(points), i.normal(points)), tolerance=1e-3)


# graphs


def page_rank(i: Inputs) -> Case:
    nodes, edges = i.size(30_000), i.size(300_000)

    def rank(source: jax.Array, target: jax.Array) -> jax.Array:
        degree = jnp.maximum(jnp.bincount(source, length=nodes), 1)

        def step(_: jax.Array, r: jax.Array) -> jax.Array:
            return 0.15 / nodes + 0.85 * jax.ops.segment_sum((r / degree)[source], target, nodes)

        return lax.fori_loop(0, 10, step, jnp.full(nodes, 1 / nodes))

    return Case(rank, (i.indices(nodes, edges), i.indices(nodes, edges)))


def floyd_warshall(i: Inputs) -> Case:
    def shortest(d: jax.Array) -> jax.Array:
        return lax.fori_loop(0, len(d), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), d)

    return Case(shortest, (np.abs(i.normal(i.size(200), i.size(200))),))


def graph_attention(i: Inputs) -> Case:
    def attend(h: jax.Array, a: jax.Array, source: jax.Array, target: jax.Array) -> jax.Array:
        score = jnp.exp(jax.nn.leaky_relu((h * a[0]).sum(-1)[source] + (h * a[1]).sum(-1)[target]))
        share = score / jax.ops.segment_sum(score, target, len(h))[target]
        return jax.ops.segment_sum(share[..., None] * h[source], target, len(h))

    nodes, edges = i.size(10_000), i.size(80_000)
    args = i.normal(nodes, 4, 16), i.normal(2, 4, 16, std=0.2), i.indices(nodes, edges), i.indices(nodes, edges)
    return Case(attend, args)


def components(i: Inputs) -> Case:
    nodes = i.size(50_000)

    def label(a: jax.Array, b: jax.Array) -> jax.Array:
        def step(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            old = state[0]
            new = old.at[a].min(old[b]).at[b].min(old[a])
            return new[new], (new != old).any()

        return lax.while_loop(lambda state: state[1], step, (jnp.arange(nodes), jnp.bool_(True)))[0]

    return Case(label, (i.indices(nodes, 2 * nodes), i.indices(nodes, 2 * nodes)))


# statistics


def k_means(i: Inputs) -> Case:
    def step(points: jax.Array, centres: jax.Array) -> jax.Array:
        nearest = ((points[:, None] - centres) ** 2).sum(-1).argmin(1)
        counts = jnp.bincount(nearest, length=len(centres))
        return jax.ops.segment_sum(points, nearest, len(centres)) / jnp.maximum(counts, 1)[:, None]

    return Case(step, (i.normal(i.size(20_000), 24), i.normal(50, 24)), tolerance=1e-2)


def gaussian_mixture(i: Inputs) -> Case:
    def step(x: jax.Array, mean: jax.Array, log_scale: jax.Array) -> tuple[jax.Array, jax.Array]:
        share = jax.nn.softmax(-(0.5 * ((x[:, None] - mean) * jnp.exp(-log_scale)) ** 2 + log_scale).sum(-1))
        total = share.sum(0)[:, None]
        return share.T @ x / total, share.T @ x**2 / total

    return Case(step, (i.normal(i.size(50_000), 5), i.normal(12, 5), i.normal(12, 5, std=0.1)))


def histogram(i: Inputs) -> Case:
    return Case(lambda x: jnp.histogram(x, 128, (-4, 4))[0], (i.normal(i.size(500_000)),), tolerance=1e-3)


def column_quantiles(i: Inputs) -> Case:
    def describe(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.quantile(x, jnp.array([0.1, 0.5, 0.9]), 0), x.std(0)

    return Case(describe, (i.normal(i.size(2000), 100),))


def kalman_filter(i: Inputs) -> Case:
    def run(move: jax.Array, observed: jax.Array) -> jax.Array:
        def step(state: tuple[jax.Array, jax.Array], z: jax.Array) -> tuple[tuple[jax.Array, jax.Array], jax.Array]:
            x, p = move @ state[0], move @ state[1] @ move.T + 0.1 * jnp.eye(4)
            gain = p[:, 0] / (p[0, 0] + 1)
            x = x + gain * (z - x[0])
            return (x, p - jnp.outer(gain, p[0])), x

        return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), observed)[1]

    return Case(run, (i.normal(4, 4, std=0.3), i.normal(i.size(5000))))


def option_price(i: Inputs) -> Case:
    paths = i.size(10_000)

    def price(seed: jax.Array) -> jax.Array:
        steps = 0.02 * jax.random.normal(jax.random.key(seed), (paths, 64))
        return jnp.maximum(jnp.exp(jnp.cumsum(steps, 1)).mean(1) - 1, 0).mean()

    return Case(price, (i.indices(1000),))


def gaussian_process(i: Inputs) -> Case:
    def loss(scale: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
        kernel = jnp.exp(-(((x[:, None] - x) / scale) ** 2).sum(-1)) + 0.1 * jnp.eye(len(x))
        factor = jnp.linalg.cholesky(kernel)
        return (
            0.5 * (jax.scipy.linalg.solve_triangular(factor, y, lower=True) ** 2).sum()
            + jnp.log(factor.diagonal()).sum()
        )

    points = i.size(400)
    return Case(jax.grad(loss), (np.ones(3, np.float32), i.normal(points, 3), i.normal(points)), tolerance=1e-2)


# signal and image processing


def spectrogram(i: Inputs) -> Case:
    def analyse(signal: jax.Array, bands: jax.Array) -> jax.Array:
        starts = jnp.arange(0, len(signal) - 512, 128)
        frames = signal[starts[:, None] + jnp.arange(512)] * jnp.hanning(512)
        return jnp.log(jnp.abs(jnp.fft.rfft(frames)) ** 2 @ bands + 1e-3)

    return Case(analyse, (i.normal(i.size(160_000)), np.abs(i.normal(257, 40))))


def fir_filter(i: Inputs) -> Case:
    return Case(lambda x, taps: jnp.convolve(x, taps, "same"), (i.normal(i.size(500_000)), i.normal(63)))


def edge_detect(i: Inputs) -> Case:
    def edges(image: jax.Array) -> jax.Array:
        grey = image.astype(jnp.float32) @ jnp.array([0.3, 0.59, 0.11])
        sobel = jnp.outer(jnp.array([1.0, 2, 1]), jnp.array([1.0, 0, -1]))
        return jnp.hypot(*(jax.scipy.signal.convolve2d(grey, k, "same") for k in (sobel, sobel.T)))

    return Case(edges, (i.indices(256, i.size(720), 1280, 3).astype(np.uint8),))


def image_warp(i: Inputs) -> Case:
    def warp(image: jax.Array, flow: jax.Array) -> jax.Array:
        return jax.scipy.ndimage.map_coordinates(image, list(jnp.indices(image.shape) + flow), 1, "nearest")

    rows = i.size(480)
    return Case(warp, (i.normal(rows, 640), i.normal(2, rows, 640)))


def to_channels_first(i: Inputs) -> Case:
    def prepare(images: jax.Array, mean: jax.Array) -> jax.Array:
        return (images[:, :, ::-1] / 255 - mean).transpose(0, 3, 1, 2)

    return Case(prepare, (i.indices(256, i.size(16), 224, 224, 3).astype(np.uint8), i.normal(3)))


# reinforcement learning


def cart_pole(i: Inputs) -> Case:
    def rollout(state: jax.Array, w: jax.Array, v: jax.Array) -> jax.Array:
        def step(s: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
            x, speed, angle, turn = s
            push = 10 * jnp.tanh(jnp.tanh(s @ w) @ v) + 0.05 * turn**2 * jnp.sin(angle)
            twist = (9.8 * jnp.sin(angle) - jnp.cos(angle) * push) / (0.67 - 0.05 * jnp.cos(angle) ** 2)
            return s + 0.002 * jnp.stack([speed, push - 0.05 * twist * jnp.cos(angle), turn, twist]), x**2 + angle**2

        return lax.scan(step, state, length=100)[1].sum()

    args = i.normal(i.size(512), 4, std=0.05), i.weights(4, 32), i.weights(32, 1)[:, 0]
    return Case(jax.vmap(rollout, (0, None, None)), args, tolerance=1e-3)


def advantages(i: Inputs) -> Case:
    def estimate(reward: jax.Array, value: jax.Array, done: jax.Array) -> jax.Array:
        delta = reward + 0.99 * value[1:] * ~done - value[:-1]
        a = lax.scan(lambda a, x: (x[0] + 0.94 * a * ~x[1],) * 2, jnp.zeros(128), (delta, done), reverse=True)[1]
        return (a - a.mean()) / a.std()

    steps = i.size(2048)
    return Case(estimate, (i.normal(steps, 128), i.normal(steps + 1, 128), i.normal(steps, 128) > 2))


def value_iteration(i: Inputs) -> Case:
    def solve(successor: jax.Array, chance: jax.Array, reward: jax.Array) -> jax.Array:
        def step(_: jax.Array, v: jax.Array) -> jax.Array:
            return (reward + 0.9 * (chance * v[successor]).sum(-1)).max(-1)

        return lax.fori_loop(0, 20, step, jnp.zeros(len(reward)))

    states = i.size(10_000)
    chance = i.rng.dirichlet(np.ones(3), (states, 4)).astype(np.float32)
    return Case(solve, (i.indices(states, states, 4, 3), chance, i.normal(states, 4)))


# inference


def sample_tokens(i: Inputs) -> Case:
    def sample(logits: jax.Array, seed: jax.Array) -> tuple[jax.Array, jax.Array]:
        return logits.argmax(-1), jax.random.categorical(jax.random.key(seed), logits / 0.8)

    return Case(sample, (i.normal(i.size(16), 32_000), i.indices(1000)))


def mobile_block(i: Inputs) -> Case:
    def block(x: jax.Array, up: jax.Array, depthwise: jax.Array, down: jax.Array) -> jax.Array:
        y = jax.nn.relu6(x @ up)
        layout = "NHWC", "HWIO", "NHWC"
        y = lax.conv_general_dilated(y, depthwise, (1, 1), "SAME", dimension_numbers=layout, feature_group_count=144)
        return x + jax.nn.relu6(y) @ down

    return Case(
        block, (i.normal(i.size(4), 56, 56, 24), i.weights(24, 144), i.weights(3, 3, 1, 144), i.weights(144, 24))
    )


def residual_block(i: Inputs) -> Case:
    def block(x: jax.Array, first: jax.Array, second: jax.Array, scale: jax.Array) -> jax.Array:
        y = jax.nn.relu(lax.conv(x, first, (1, 1), "SAME") * scale)
        return jax.nn.relu(x + lax.conv(y, second, (1, 1), "SAME") * scale)

    first, second = (i.normal(64, 64, 3, 3, std=0.04) for _ in range(2))
    return Case(block, (i.normal(i.size(4), 64, 28, 28), first, second, i.normal(64, 1, 1)))


def prefill_attention(i: Inputs) -> Case:
    shape = 1, i.size(1024), 8, 64
    return Case(jax.nn.dot_product_attention, (i.normal(*shape), i.normal(*shape), i.normal(*shape)))


def int8_linear(i: Inputs) -> Case:
    def linear(x: jax.Array, w: jax.Array, scale: jax.Array) -> jax.Array:
        return lax.dot(x, w, preferred_element_type=jnp.int32) * scale

    x, w = ((i.indices(256, *shape) - 128).astype(np.int8) for shape in ((i.size(64), 1024), (1024, 1024)))
    return Case(linear, (x, w, i.normal(1024)))


def selective_scan(i: Inputs) -> Case:
    def run(decay: jax.Array, x: jax.Array) -> jax.Array:
        return lax.associative_scan(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (jax.nn.sigmoid(decay), x))[1]

    steps = i.size(2048)
    return Case(run, (i.normal(steps, 256), i.normal(steps, 256)))


GROUPS = {
    "simulation": [lattice_boltzmann, gray_scott, lennard_jones, wave_3d, mandelbrot],
    "graphs": [page_rank, floyd_warshall, graph_attention, components],
    "statistics": [
        k_means, gaussian_mixture, histogram, column_quantiles, kalman_filter, option_price, gaussian_process,
    ],
    "signals": [spectrogram, fir_filter, edge_detect, image_warp, to_channels_first],
    "reinforcement": [cart_pole, advantages, value_iteration],
    "inference": [sample_tokens, mobile_block, residual_block, prefill_attention, int8_linear, selective_scan],
}  # fmt: skip
