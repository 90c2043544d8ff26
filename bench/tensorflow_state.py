#!/usr/bin/env python3
"""Times TensorFlow's CPU kernels on the cases of `cargo bench --bench state`.

Each op runs many times within one graph, so that the figure is its cost there, without Python's.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
rng = np.random.default_rng(0)


def held(array: np.ndarray) -> Any:
    """A variable, which no pass can fold."""
    return v1.Variable(array, use_resource=False)


def scatter_add(rows: int, width: int, count: int) -> Callable[[], Any]:
    table, updates = v1.Variable(tf.ones((rows, width)), use_resource=False), held(np.ones((count, width), np.float32))
    indices = held(rng.integers(0, rows, count, np.int32))
    return lambda: tf.raw_ops.ScatterAdd(ref=table, indices=indices, updates=updates, use_locking=True)


def scatter_nd_add(side: int, count: int) -> Callable[[], Any]:
    table, updates = v1.Variable(tf.ones((side, side)), use_resource=False), held(np.ones(count, np.float32))
    indices = held(rng.integers(0, side, (count, 2), np.int32))
    return lambda: tf.raw_ops.ScatterNdAdd(ref=table, indices=indices, updates=updates, use_locking=True)


def split_v(rows: int, width: int, pieces: int) -> Callable[[], Any]:
    x = held(np.ones((rows, width * pieces), np.float32))
    sizes, axis = tf.constant([width // 2 + piece % 2 * width for piece in range(pieces)]), tf.constant(1)
    return lambda: tf.raw_ops.SplitV(value=x, size_splits=sizes, axis=axis, num_split=pieces)[0]


def microseconds(build: Callable[..., Callable[[], Any]], sizes: tuple[int, ...]) -> float:
    with tf.Graph().as_default():
        op, last, copies = build(*sizes), [], 20
        for _ in range(copies):
            with tf.control_dependencies(last):
                last = [op().op]
        config = v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
        with v1.Session(config=config) as session:
            session.run(v1.global_variables_initializer())
            call, seconds = session.make_callable(last[0]), []
            for _ in range(12):
                start = time.perf_counter()
                call()
                seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) / copies * 1e6


CASES: list[tuple[str, Callable[..., Callable[[], Any]], list[tuple[int, ...]]]] = [
    ("ScatterAdd", scatter_add, [(1000, 8, 16), (100_000, 64, 1000), (1_000_000, 64, 100_000)]),
    ("ScatterNdAdd", scatter_nd_add, [(32, 16), (1000, 10_000), (3000, 1_000_000)]),
    ("SplitV", split_v, [(8, 16, 2), (256, 8, 1000), (4096, 512, 4)]),
]

if __name__ == "__main__":
    for name, build, cases in CASES:
        for sizes in cases:
            print(f"{name} {' '.join(map(str, sizes))}: {microseconds(build, sizes):.1f} us", flush=True)
