"""Compares xlift with XLA:CPU on the harnesses that ship with JAX. `XLIFT_HARNESSES=all` runs them all, not a sample."""

import copy
import os
import random
import zlib

import factorizations
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.internal_test_util.test_harnesses import StaticArg, all_harnesses
from jax._src.public_test_util import tolerance

# These add many terms in an order of their own choosing, so only the worst errors of two results can be compared.
SUMMING = {
    "conv_general_dilated", "cumlogsumexp", "cumprod", "cumsum", "custom_linear_solve", "dot_general", "fft",
    "reduce_prod", "reduce_sum", "reduce_window_add", "reduce_window_mul", "triangular_solve",
}  # fmt: skip


def chosen_harnesses():
    """All of them, or two of each group."""
    # JAX lists them in an order that changes from run to run.
    harnesses = sorted(all_harnesses, key=str)
    if os.environ.get("XLIFT_HARNESSES") == "all":
        return harnesses
    groups = {}
    for harness in harnesses:
        groups.setdefault(harness.group_name, []).append(harness)
    rng = random.Random(0)
    return [harness for group in groups.values() for harness in rng.sample(group, min(2, len(group)))]


def is_inexact(array):
    return jnp.issubdtype(jnp.result_type(array), jnp.inexact)


def widen(array):
    return np.asarray(array).astype(complex if np.iscomplexobj(array) else float) if is_inexact(array) else array


def to_numpy(array):
    return np.asarray(jax.random.key_data(array) if jnp.issubdtype(array.dtype, jax.dtypes.prng_key) else array)


def run(platform, function, arguments):
    with jax.default_device(jax.devices(platform)[0]):
        results = jax.tree.leaves(jax.jit(function)(*arguments))
        assert all(result.device.platform == platform for result in results)
        return [to_numpy(result) for result in results]


def widen_setting(setting):
    """Initial values and the types of accumulators must be as wide as the operands."""
    if isinstance(setting, type) and jnp.issubdtype(setting, jnp.inexact):
        return widen(np.zeros((), setting)).dtype
    return widen(setting) if isinstance(setting, np.ndarray) else setting


def run_in_f64(harness, arguments):
    wide = copy.copy(harness)
    wide.arg_descriptors = [
        StaticArg(widen_setting(argument.value)) if isinstance(argument, StaticArg) else argument
        for argument in harness.arg_descriptors
    ]
    with jax.enable_x64():
        return run("cpu", wide.dyn_fun, jax.tree.map(widen, arguments))


def distance(result, reference):
    """Zero between equal infinities and between NaNs, and infinite between either and anything else."""
    result, reference = widen(result), widen(reference)
    same = (result == reference) | (np.isnan(result) & np.isnan(reference))
    return np.where(same, 0, np.nan_to_num(abs(result - reference), nan=np.inf, posinf=np.inf))


def is_close(result, reference):
    limit = tolerance(result.dtype)
    return distance(result, reference) <= limit + limit * np.nan_to_num(abs(widen(reference)), posinf=0)


def check_floats(harness, arguments, position, ours, theirs):
    far = ~is_close(ours, theirs)
    if not far.any():
        return
    exact = run_in_f64(harness, arguments)[position]
    our_error, their_error = distance(ours, exact), distance(theirs, exact)
    allowed = their_error.max() if harness.group_name in SUMMING else their_error
    worse = far & (our_error > allowed)
    assert not worse.any(), (
        f"{worse.sum()} of {ours.size} elements are further from the f64 result. The worst errors are "
        f"{our_error.max():.3g} and XLA's {their_error.max():.3g}.\n"
        f"xlift {ours[worse][:4]}\nXLA   {theirs[worse][:4]}\nf64   {exact[worse][:4]}"
    )


def check_recall(harness, operand, values, indices):
    np.testing.assert_array_equal(widen(values), widen(np.take_along_axis(operand, indices, -1)))
    assert (np.diff(np.sort(indices)) > 0).all()
    sign = -1 if harness.params["is_max"] else 1
    last_wanted = np.sort(sign * widen(operand))[..., values.shape[-1] - 1, None]
    assert np.mean(sign * widen(values) <= last_wanted) >= 0.95


def check_unstable_sort(harness, results, expected):
    """Rows with equal keys may come in any order."""
    keys = harness.params["num_keys"]
    np.testing.assert_array_equal(results[:keys], expected[:keys])
    assert sorted(zip(*results, strict=True)) == sorted(zip(*expected, strict=True))


@pytest.mark.parametrize("harness", chosen_harnesses(), ids=str)
@np.errstate(all="ignore")
def test_harness(harness):
    arguments = harness.dyn_args_maker(np.random.RandomState(zlib.crc32(harness.fullname.encode())))
    try:
        expected = run("cpu", harness.dyn_fun, arguments)
    except (jax.errors.JaxRuntimeError, NotImplementedError, TypeError, ValueError) as error:
        pytest.skip(f"XLA:CPU does not run it: {str(error).splitlines()[0]}")
    results = run("xlift", harness.dyn_fun, arguments)
    assert [(result.dtype, result.shape) for result in results] == [(array.dtype, array.shape) for array in expected]

    if harness.group_name == "approx_top_k":
        check_recall(harness, *arguments, *results)
    elif harness.group_name == "sort" and len(results) > 1 and not harness.params["is_stable"]:
        check_unstable_sort(harness, results, expected)
    elif check := factorizations.CHECKS.get(harness.group_name):
        check({**harness.params, "dtype": arguments[0].dtype}, widen(arguments[0]), *map(widen, results))
    else:
        for position, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
            if is_inexact(ours):
                check_floats(harness, arguments, position, ours, theirs)
            else:
                np.testing.assert_array_equal(ours, theirs)
