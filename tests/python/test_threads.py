"""Programs large enough to be tiled or shared among threads, at sizes that leave remainders."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def causal_attention(q, k, v):
    return jax.nn.dot_product_attention(q, k, v, is_causal=True)


def pooled_convolution(x, w):
    y = jax.nn.relu(lax.conv(x, w, (1, 1), "SAME"))
    return lax.reduce_window(y, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")


def recurrent(h, xs, w):
    def step(state, x):
        h = jnp.tanh(state[0] @ w / 8 + x)
        return (h, state[1] + 1), (h, h.sum(1) + jnp.arange(len(h)))

    return lax.scan(step, (h, 0), xs, reverse=True)


def collatz(n):
    return lax.while_loop(
        lambda s: s[0] > 1, lambda s: (jnp.where(s[0] % 2, 3 * s[0] + 1, s[0] // 2), s[1] + 1), (n, 0)
    )


def coupled(x):
    return lax.fori_loop(0, 12, lambda _, x: jnp.sin(x) + x.mean(0), x)


def all_until_any(x):
    return lax.while_loop(lambda x: (x < 5).any(), lambda x: x + 1 + jnp.sin(x) / 4, x)


def walks(keys):
    def step(state, _):
        key, use = jax.random.split(state[0])
        position = state[1].at[jax.random.randint(use, (), 0, 5)].add(1)
        return (key, position), position.argmax()

    return jax.vmap(lambda key: lax.scan(step, (key, jnp.zeros(5, jnp.int32)), length=11))(keys)


def attention_twice(q, k, v):
    for _ in range(2):
        q = jax.nn.relu(jax.nn.softmax(q @ k.T / 4) @ v)
    return q


def counted_rows(x):
    def step(state):
        return state[0] + 1, lax.dynamic_update_index_in_dim(state[1], jnp.sin(x[state[0]]), state[0], 0)

    count, rows = lax.while_loop(lambda state: state[0] < len(x), step, (0, jnp.zeros_like(x)))
    return count.astype(jnp.float32), rows


def timed_history(x):
    def step(state, time):
        y = jnp.sin(state[0] + time)
        return (y, state[1].at[time % 3].add(y)), (time * 2, y)

    return lax.scan(step, (x, jnp.zeros((3, *x.shape))), jnp.arange(10))


PROGRAMS = {
    "shared_and_scattered_outputs": (timed_history, [normal(20_011)]),
    "attention_twice": (attention_twice, [normal(1024, 32) for _ in range(3)]),
    "counter_becomes_a_float": (counted_rows, [normal(100, 4000)]),
    "attention_by_heads": (causal_attention, [normal(3, 131, 11, 24) for _ in range(3)]),
    "attention_by_rows": (causal_attention, [normal(1, 727, 2, 20) for _ in range(3)]),
    "attention_gradient": (
        jax.grad(lambda *qkv: (causal_attention(*qkv) ** 2).sum(), (0, 1, 2)),
        [normal(2, 257, 5, 18) for _ in range(3)],
    ),
    "layers": (lambda x, a, b: (jnp.tanh(x @ a / 5) @ b).argmax(1), [normal(9001, 20), normal(20, 70), normal(70, 3)]),
    "convolution": (pooled_convolution, [normal(23, 3, 32, 32), normal(24, 3, 3, 3)]),
    "recurrent_even": (recurrent, [normal(16, 64), normal(20, 16, 64), normal(64, 64)]),
    "recurrent_odd": (recurrent, [normal(67, 64), normal(20, 67, 64), normal(64, 64)]),
    "until_each_is_done": (jax.vmap(collatz), [np.arange(1, 30_012, dtype=np.int32)]),
    "until_all_are_done": (all_until_any, [normal(30_011)]),
    "coupled_rows": (coupled, [normal(1001, 67)]),
    "random_walks": (walks, [RNG.integers(0, 2**32, (1003, 2), np.uint32)]),
    "map": (lambda x, y: lax.map(lambda row: jnp.sort(jnp.sin(row * y))[3:9], x), [normal(301, 1), normal(999)]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_tiled_programs_agree_with_xla(on_xla, name):
    function, arguments = PROGRAMS[name]
    ours, theirs = jax.jit(function)(*arguments), on_xla(jax.jit(function), *arguments)
    for found, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert_allclose(found, expected, rtol=1e-4, atol=1e-4, strict=True)


def test_attention_never_stores_all_its_scores():
    q = jax.ShapeDtypeStruct((1, 4096, 8, 64), np.float32)
    temporary = jax.jit(causal_attention).lower(q, q, q).compile().memory_analysis().temp_size_in_bytes
    assert temporary < 8 * 4096 * 4096 * 4 / 4


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.bool_])
@pytest.mark.parametrize("window", [(), (3,), (37,)])
@pytest.mark.parametrize("places", [(50_003,), (1201, 41)])
def test_scatters_apply_updates_in_index_order(dtype, window, places):
    target, updates = (normal(*shape, *window).astype(dtype) for shape in ((4099,), places))
    indices = RNG.integers(0, 4200, places, np.int32)
    kept = indices < len(target)
    added, overwritten, gathered = target.copy(), target.copy(), target.copy()
    combine, name = (np.maximum, "max") if dtype == np.bool_ else (np.add, "add")
    combine.at(added, indices[kept], updates[kept])
    combine.at(gathered, indices[kept], target[indices[kept] // 2])
    overwritten[indices[kept]] = updates[kept]
    assert_array_equal(getattr(jnp.asarray(target).at[indices], name)(updates), added)
    assert_array_equal(jnp.asarray(target).at[indices].set(updates), overwritten)
    assert_array_equal(jax.jit(lambda x, at: getattr(x.at[at], name)(x[at // 2]))(target, indices), gathered)


@pytest.mark.parametrize("shape", [(3, 1001), (37, 1001), (5, 9, 101, 3), (5, 101, 40)])
def test_scatters_along_a_later_axis_apply_updates_in_index_order(shape):
    target, axis = normal(*shape), int(np.argmax(shape))
    at = (slice(None),) * axis + (RNG.integers(0, shape[axis], 9001),)
    updates, expected = normal(*target[at].shape), target.copy()
    np.add.at(expected, at, updates)
    assert_array_equal(jnp.asarray(target).at[at].add(updates), expected)


@pytest.mark.parametrize("rows", [3, 131])
def test_batched_scatters_keep_to_their_own_rows(rows):
    indices = RNG.integers(0, 60, (rows, 500_000 // rows), np.int32)
    expected = np.stack([np.bincount(row)[:50] for row in indices])
    assert_array_equal(jax.vmap(lambda row: jnp.bincount(row, length=50))(indices), expected)
