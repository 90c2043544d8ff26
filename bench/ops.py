"""The single ops that `sweep.py` times, by family."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import linalg, special
from op import ONE_ARRAY, TYPES, Arrays, Dims, Op, Operands, arrays, indices, noise

FLOATS = "f32 f64 bf16 f32 f16"
INEXACT = "f32 f64 c64 bf16 c128"
INTEGERS = "s32 u8 s64 s16 u32 s8"
ORDERED = "f32 s32 f64 bf16 s64 u8 f16"
NUMBERS = "f32 s32 c64 f64 bf16 s8 s64"
WIDTHS = "f32 u8 f64 bf16 c64 pred"
PRECISE = "f32 f64 s32 c64 s64"
FACTORED = "f32 f64 f32 c64 f64 f32 c128"

VECTORS = [(10,), (10_007,), (1_000_003,)]
LONG = [(30_011,), (501, 1999)]
MATRICES = [(37, 129), (1000, 1003), (200_000, 3), (3, 200_000), (20_000, 17), (1024, 2048)]
CUBES = [(61, 67, 71), (20_000, 4, 5), (8, 512, 256)]
IMAGES = [(8, 56, 56, 32), (4, 225, 225, 3), (1, 600, 600, 1)]
ROWS = [(10,), (1000,), (300_007,), (50_000, 4), (10_000, 19), (1000, 100), (64, 2000)]
SQUARES = [(4, 4), (2000, 3, 3), (1000, 6, 6), (200, 12, 12), (30, 32, 32), (100, 100), (500, 500)]
FEW_SQUARES = [(1000, 4, 4), (100, 16, 16), (200, 200)]
OBLONGS = [(4000, 50), (40, 700), (300, 20, 5)]
SIGNALS = [(64,), (4096,), (1 << 20,), (100_003,), (20_000, 8), (500, 400), (128, 1024), (300, 257)]


def positive(element: str, dims: Dims) -> Arrays:
    x = noise(element, dims)
    return [x if x.dtype.kind == "c" else (np.abs(x) + 0.1).astype(x.dtype)]


def within_one(element: str, dims: Dims) -> Arrays:
    return [(0.9 * np.tanh(noise("f32", dims))).astype(TYPES[element][0])]


def near_one(element: str, dims: Dims) -> Arrays:
    return [(1 + noise(element, dims) / 1000).astype(TYPES[element][0])]


def with_indices(axis: int, updates: bool = False) -> Operands:
    """An array, as many indices into `axis` as it is long, and perhaps an update for each."""
    return lambda element, dims: (
        [noise(element, dims), indices(dims[axis], dims[axis])] + updates * [noise(element, dims, 1)]
    )


def with_each_index(axis: int) -> Operands:
    return lambda element, dims: [noise(element, dims), indices(dims[axis], *dims)]


def with_start(element: str, dims: Dims) -> Arrays:
    return [noise(element, dims), np.array(1, np.int32)]


def few_values(element: str, dims: Dims) -> Arrays:
    return [indices(100, *dims).astype(TYPES[element][0])]


def regular(element: str, dims: Dims) -> Arrays:
    """Well-conditioned matrices, with determinants near 1, whose rows must be swapped."""
    x = noise(element, dims) / (4 * dims[-1] ** 0.5)
    return [(x + np.eye(*dims[-2:]))[..., ::-1, :].astype(x.dtype)]


def definite(element: str, dims: Dims) -> Arrays:
    x = noise(element, dims) / (8 * dims[-1] ** 0.5)
    return [(x + x.conj().swapaxes(-1, -2) + np.eye(dims[-1])).astype(x.dtype)]


def with_sides(matrices: Operands, count: int | None) -> Operands:
    """Matrices with `count` right-hand sides, or as many as they have columns."""
    return lambda element, dims: [*matrices(element, dims), noise(element, (*dims[:-1], count or dims[-1]), 1)]


def experts(element: str, dims: Dims) -> Arrays:
    groups, rows, width = dims
    sizes = np.bincount(indices(groups, groups * rows), minlength=groups).astype(np.int32)
    return [noise(element, (groups * rows, width)), noise(element, (groups, width, width), 1), sizes]


def pool(x: jax.Array, kind: str, size: int, stride: int) -> jax.Array:
    start, combine = (-np.inf, lax.max) if kind == "max" else (0.0, lax.add)
    return lax.reduce_window(x, start, combine, (1, size, size, 1), (1, stride, stride, 1), "SAME")


def pool_gradient(x: jax.Array, kind: str, size: int, stride: int) -> jax.Array:
    return jax.grad(lambda x: jnp.square(pool(x, kind, size, stride)).sum())(x)


def key(x: jax.Array) -> jax.Array:
    return jax.random.key(x.ravel()[0].real.astype(jnp.int32))


def spectrum(results: Arrays) -> Arrays:
    """The sorted magnitudes of the result of lowest rank: the values, without their vectors."""
    return [np.sort(np.abs(min(results, key=np.ndim)))]


def named(module: object, names: str, types: str, shapes: list[Dims], operands: Operands = ONE_ARRAY) -> list[Op]:
    return [Op(name, getattr(module, name), types, shapes, operands) for name in names.split()]


def along(names: str, types: str, operands: Operands = ONE_ARRAY, shapes: list[Dims] = MATRICES) -> list[Op]:
    """Functions of `jnp` along the first axis, and the second."""
    return [
        Op(f"{name}_{axis}", partial(getattr(jnp, name), axis=axis), types, shapes, operands)
        for name in names.split()
        for axis in (0, 1)
    ]


ELEMENTWISE = [
    Op("add", jnp.add, NUMBERS, [*VECTORS, (10_000_019,)], arrays(2)),
    Op("negative", jnp.negative, "f32", [(100_000_000,)]),
    *named(jnp, "multiply divide", NUMBERS, VECTORS, arrays(2)),
    *named(jnp, "maximum less remainder floor_divide", ORDERED, LONG, arrays(2)),
    *named(jnp, "bitwise_xor right_shift gcd", INTEGERS, LONG, arrays(2)),
    *named(lax, "div rem", INTEGERS, LONG, arrays(2)),
    *named(lax, "population_count clz", INTEGERS, LONG),
    *named(jnp, "abs sign", NUMBERS, LONG),
    *named(jnp, "exp tanh sin", INEXACT, VECTORS),
    *named(jnp, "cos tan expm1 sinh arctan arcsinh", INEXACT, LONG),
    *named(jnp, "log log1p sqrt", INEXACT, LONG, positive),
    *named(jnp, "floor round cbrt isfinite", FLOATS, LONG),
    *named(jnp, "arctan2 logaddexp hypot nextafter", FLOATS, LONG, arrays(2)),
    *named(jnp, "arcsin arctanh", FLOATS, LONG, within_one),
    *named(jax.nn, "sigmoid gelu softplus", FLOATS, LONG),
    *named(special, "erf erfc i0e", "f32 f64", LONG),
    *named(special, "gammaln digamma", "f32 f64", LONG, positive),
    Op("erfinv", special.erfinv, "f32 f64", LONG, within_one),
    Op("rsqrt", lax.rsqrt, FLOATS, LONG, positive),
    Op("power", lambda x: x ** x[::-1], INEXACT, LONG, positive),
    Op("divide_by_7", lambda x: x // 7, INTEGERS, VECTORS),
    Op("where", lambda x, y: jnp.where(x > y, x, 2 * y), ORDERED, VECTORS, arrays(2)),
    Op("add_row", lambda x: x + x[:1], NUMBERS, MATRICES),
    Op("add_column", lambda x: x + x[:, :1], NUMBERS, MATRICES),
]
CONVERSIONS = [
    Op(
        f"to_{target}",
        partial(lax.convert_element_type, new_dtype=TYPES[target][0]),
        sources,
        [(501, 999)] * len(sources.split()),
        few_values,
    )
    for target, sources in {
        "f32": "u8 s32 s64 u32 bf16 f16 f64 pred",
        "f64": "f32 s64 u32 bf16",
        "bf16": "f32 f64 s32",
        "f16": "f32 f64 u8",
        "s32": "f32 f64 s64 u8",
        "u32": "f32 f64",
        "s64": "f32 f64 s32",
        "u8": "f32 s32 s64",
        "pred": "f32 s64",
        "c64": "f32 c128",
    }.items()
] + [Op("to_f8", lambda x: x.astype(jnp.float8_e4m3fn), "f32 bf16", LONG)]
REDUCTIONS = [
    Op("sum", jnp.sum, NUMBERS, [*VECTORS, (10_000_019,)], few_values),
    Op("max", jnp.max, "f32", [(100_000_000,)]),
    *named(jnp, "min argmax", ORDERED, VECTORS),
    *along("sum", NUMBERS, few_values),
    *along("max argmax", ORDERED),
    *along("prod", "f32 f64 c64", near_one, MATRICES[1:4]),
    *along("any", "pred", shapes=MATRICES[1:4]),
    *along("var", "f32 f64", shapes=MATRICES[1:4]),
    Op("sum_middle", partial(jnp.sum, axis=1), PRECISE, CUBES),
    Op("sum_outer", partial(jnp.sum, axis=(0, 2)), PRECISE, CUBES),
    Op("argmin_middle", partial(jnp.argmin, axis=1), ORDERED, CUBES),
    Op("softmax_0", partial(jax.nn.softmax, axis=0), "f32 f64", MATRICES[1:4]),
    Op("softmax_1", jax.nn.softmax, FLOATS, MATRICES),
]
SCANS = [
    Op("cumsum", jnp.cumsum, PRECISE, VECTORS),
    *along("cumsum", PRECISE, shapes=MATRICES[1:5]),
    Op("cumprod", jnp.cumprod, "f32 f64", VECTORS[:2], near_one),
    Op("cummax", partial(lax.cummax, axis=1, reverse=True), ORDERED, MATRICES[1:4]),
    Op("cumlogsumexp", partial(lax.cumlogsumexp, axis=0), "f32 f64", LONG),
    Op("associative_scan", partial(lax.associative_scan, jnp.add), PRECISE, [(1001,), (300, 1000)]),
]
MOVEMENT = [
    Op("transpose", jnp.transpose, WIDTHS, [*MATRICES, *CUBES, (4096, 4096)]),
    Op("swap_outer", lambda x: x.swapaxes(0, 1), WIDTHS, CUBES),
    Op("swap_inner", lambda x: x.swapaxes(1, 2), WIDTHS, CUBES),
    Op("channels_first", lambda x: x.transpose(0, 3, 1, 2), WIDTHS, IMAGES[:2]),
    Op("shuffle_axes", lambda x: x.transpose(4, 0, 5, 2, 1, 3), WIDTHS, [(7, 8, 9, 10, 11, 12), (4096, 2, 2, 2, 2, 2)]),
    *along("flip", WIDTHS, shapes=MATRICES[1:5]),
    Op("roll", partial(jnp.roll, shift=(1, 1), axis=(0, 1)), WIDTHS, MATRICES[1:4]),
    Op("pad", partial(jnp.pad, pad_width=1), WIDTHS, [*MATRICES[:4], *CUBES[:2]]),
    Op("pad_reflect", partial(jnp.pad, pad_width=2, mode="reflect"), WIDTHS, MATRICES[1:3]),
    Op("pad_interior", lambda x: lax.pad(x, x[0, 0], [(0, 0, 1)] * 2), WIDTHS, MATRICES[1:4]),
    Op("concatenate_0", lambda *x: jnp.concatenate(x, 0), WIDTHS, MATRICES[:3], arrays(3)),
    Op("concatenate_1", lambda *x: jnp.concatenate(x, 1), WIDTHS, MATRICES[:5], arrays(3)),
    Op("stack_last", lambda *x: jnp.stack(x, -1), WIDTHS, LONG, arrays(3)),
    Op("stack_many", lambda *x: jnp.stack(x), WIDTHS, [(10,), (10_007,)], arrays(100)),
    Op("tile", lambda x: jnp.broadcast_to(x, (9, *x.shape)), WIDTHS, VECTORS),
    Op("repeat", lambda x: jnp.repeat(x, 3, -1), WIDTHS, LONG),
    Op("slice", lambda x: x[1:, 1:], WIDTHS, MATRICES[:5]),
    Op("slice_strided", lambda x: x[::2, ::3], WIDTHS, MATRICES[1:5]),
    Op(
        "dynamic_slice",
        lambda x, at: lax.dynamic_slice_in_dim(x, at, x.shape[1] - 1, 1),
        WIDTHS,
        MATRICES[1:4],
        with_start,
    ),
    Op("dynamic_update", lambda x, at: x.at[:, at].set(x[:, 0]), WIDTHS, MATRICES[:4], with_start),
    Op("reshape", jnp.ravel, WIDTHS, MATRICES[:2]),
    *named(jnp, "tril diagonal zeros_like", WIDTHS, MATRICES[:2]),
]
INDEXING = [
    Op("take_0", lambda x, at: x[at], WIDTHS, [*VECTORS, *MATRICES[1:5]], with_indices(0)),
    Op("take_1", lambda x, at: x[:, at], WIDTHS, MATRICES[1:5], with_indices(1)),
    Op("take_along_0", partial(jnp.take_along_axis, axis=0), WIDTHS, MATRICES[1:4], with_each_index(0)),
    Op("take_along_1", partial(jnp.take_along_axis, axis=1), WIDTHS, MATRICES[1:4], with_each_index(1)),
    Op("scatter_add_0", lambda x, at, y: x.at[at].add(y), PRECISE, [*VECTORS, *MATRICES[1:5]], with_indices(0, True)),
    Op("scatter_add_1", lambda x, at, y: x.at[:, at].add(y), PRECISE, MATRICES[1:5], with_indices(1, True)),
    Op("scatter_set", lambda x, at: x.at[at].set(x[0]), WIDTHS, [*VECTORS, *MATRICES[1:3]], with_indices(0)),
    Op("scatter_max", lambda x, at, y: x.at[at].max(y), ORDERED, LONG, with_indices(0, True)),
    Op("bincount", partial(jnp.bincount, length=100), "s32 u8", VECTORS[1:], few_values),
    Op("nonzero", lambda x: jnp.nonzero(x, size=x.size), "pred", LONG),
    Op("one_hot", partial(jax.nn.one_hot, num_classes=100), "s32", VECTORS[:2], few_values),
]
POOLING = [
    Op(
        f"{kind}_{function.__name__}_{size}_{stride}",
        partial(function, kind=kind, size=size, stride=stride),
        "f32 f64 f32",
        IMAGES,
    )
    for function in (pool, pool_gradient)
    for kind, size, stride in [("max", 2, 2), ("max", 3, 2), ("sum", 3, 1)]
] + [Op("moving_sum", lambda x: lax.reduce_window(x, 0.0, lax.add, (100,), (1,), "VALID"), "f32 f64", [(100_003,)])]
SORTING = [
    *named(jnp, "sort argsort", ORDERED, ROWS),
    Op("sort_0", partial(jnp.sort, axis=0), ORDERED, [(5, 40_000), (500, 500)]),
    Op("sort_ties", jnp.argsort, ORDERED, ROWS[1:3], few_values),
    Op("sort_complex", jnp.sort, "c64 c128", [(30_011,), (1000, 30)]),
    Op("sort_5_operands", lambda *x: lax.sort(x), ORDERED, ROWS[2:5], arrays(5)),
    Op("lexsort", lambda x: jnp.lexsort((x[::-1], x // 10, x % 10)), "s32 f32 s64", ROWS[1:3], few_values),
    Op("top_2", lambda x: lax.top_k(x, 2), ORDERED, ROWS),
    Op("top_50", lambda x: lax.top_k(x, 50), "f32 f32 bf16 s32", [(1000, 100), (16, 50_257), (1_000_003,)]),
    Op("top_half", lambda x: lax.top_k(x, x.shape[-1] // 2), "f32", [(5000, 16), (100_003,)]),
    Op("approx_max_k", lambda x: lax.approx_max_k(x, 10, recall_target=1.0)[0], "f32", [(64, 2000)]),
    Op("searchsorted", lambda x: jnp.searchsorted(jnp.linspace(-3, 3, 1000, dtype=x.dtype), x), "f32 f64", VECTORS),
    Op("unique", lambda x: jnp.unique(x, size=100), "s32 f32", ROWS[1:3], few_values),
    Op("median", partial(jnp.median, axis=-1), "f32 f64", ROWS[2:6]),
]
RANDOM = [
    Op("bits", lambda x: jax.random.bits(key(x), x.shape, x.dtype), "u32 u8", VECTORS),
    Op("uniform", lambda x: jax.random.uniform(key(x), x.shape, x.dtype), FLOATS, LONG),
    Op("normal", lambda x: jax.random.normal(key(x), x.shape, x.dtype), "f32 f64", VECTORS),
    Op("randint", lambda x: jax.random.randint(key(x), x.shape, 0, 1000, x.dtype), "s32 s64", LONG),
    Op("categorical", lambda x: jax.random.categorical(key(x), x), "f32", [(16, 50_257)]),
    Op("permutation", lambda x: jax.random.permutation(key(x), x), "f32", [(50_000,)]),
]
FOURIER = [
    *named(jnp.fft, "fft irfft", "c64 c128 c64", SIGNALS),
    Op("rfft", jnp.fft.rfft, "f32 f64 f32", SIGNALS),
    Op("fft_0", partial(jnp.fft.fft, axis=0), "c64", [(512, 512)]),
    *named(jnp.fft, "ifftn irfftn", "c64 c128", [(512, 512), (300, 251), (64, 64, 64)]),
    Op("rfft2", jnp.fft.rfft2, "f32 f64", [(1024, 1024), (500, 28, 28)]),
]
LINALG = [
    Op("cholesky", jnp.linalg.cholesky, FACTORED, [*SQUARES, (1500, 1500)], definite),
    Op("triangular_solve", partial(linalg.solve_triangular, lower=True), FACTORED, SQUARES, with_sides(definite, None)),
    Op("triangular_solve_1", linalg.solve_triangular, FACTORED, [*FEW_SQUARES, (1500, 1500)], with_sides(definite, 1)),
    Op("lu", lax.linalg.lu, FACTORED, [*SQUARES, (1500, 1500)], regular),
    Op("solve", jnp.linalg.solve, FACTORED, SQUARES, with_sides(regular, 1)),
    *named(jnp.linalg, "inv slogdet", FACTORED, FEW_SQUARES, regular),
    Op("qr", jnp.linalg.qr, FACTORED, [*SQUARES, *OBLONGS, (1000, 1000)], regular),
    Op("eigh", jnp.linalg.eigh, FACTORED, SQUARES, definite, checked=spectrum),
    Op("svd", partial(jnp.linalg.svd, full_matrices=False), FACTORED, [*SQUARES, *OBLONGS], checked=spectrum),
    Op("eig", jnp.linalg.eig, FACTORED, [*FEW_SQUARES, (60, 60)], checked=spectrum),
    *[
        Op(f.__name__, f, FACTORED, FEW_SQUARES, definite, checked=spectrum)
        for f in (jnp.linalg.eigvalsh, jnp.linalg.svdvals, jnp.linalg.eigvals)
    ],
    Op("schur", lambda x: jnp.linalg.norm(linalg.schur(x)[0]), FACTORED, FEW_SQUARES[1:]),
    Op("pinv", jnp.linalg.pinv, FACTORED, OBLONGS, regular),
    Op("lstsq", lambda a, b: jnp.linalg.lstsq(a, b)[0], FACTORED, OBLONGS[:1], with_sides(regular, 1)),
    Op("expm", linalg.expm, FACTORED, [(8, 8), (100, 100)], regular),
    Op(
        "tridiagonal_solve",
        lambda x, b: lax.linalg.tridiagonal_solve(x, x + 20, x, b[..., None]),
        "f32 f64",
        [(10_007,), (300, 100)],
        arrays(2),
    ),
]
PRODUCTS = [
    Op("matmul", lambda x, y: x @ y.mT, NUMBERS, [(8, 8), (257, 300), (500, 9, 9)], arrays(2)),
    Op("outer", jnp.outer, NUMBERS, [(1001,)], arrays(2)),
    Op("convolve", lambda x: jnp.convolve(x, x[:31]), "f32 f64", [(100_003,)]),
    Op("ragged_dot", lax.ragged_dot, "f32", [(8, 128, 256), (64, 16, 64)], experts),
]
EAGER = [
    Op(f"eager_{name}", function, "f32 s32 f64", VECTORS, mode="eager")
    for name, function in {
        "add": lambda x: x + x,
        "scale": lambda x: x * 2,
        "sum": jnp.sum,
        "index": lambda x: x[3],
        "update": lambda x: x.at[3].set(1),
        "zeros": jnp.zeros_like,
        "item": lambda x: x.max().item(),
    }.items()
] + [Op("many_arguments", lambda *x: [-each for each in x], "f32", VECTORS[:2], arrays(200))]
TRANSFERS = [
    Op(name, function, "f32 u8 f64", [(3, 5), (300, 301), (2048, 2048)], mode="transfer")
    for name, function in {
        "upload": jax.device_put,
        "upload_transposed": lambda x: jax.device_put(x.T),
        "upload_strided": lambda x: jax.device_put(x[:, ::2]),
        "round_trip": lambda x: np.asarray(jnp.negative(x)),
    }.items()
] + [Op("download", lambda x: np.asarray(-x), "f32", VECTORS, mode="eager")]

FAMILIES = {
    "elementwise": ELEMENTWISE,
    "conversions": CONVERSIONS,
    "reductions": REDUCTIONS,
    "scans": SCANS,
    "movement": MOVEMENT,
    "indexing": INDEXING,
    "pooling": POOLING,
    "sorting": SORTING,
    "random": RANDOM,
    "fourier": FOURIER,
    "linalg": LINALG,
    "products": PRODUCTS,
    "eager": EAGER,
    "transfers": TRANSFERS,
}
OPS = {op.name: op for ops in FAMILIES.values() for op in ops}
