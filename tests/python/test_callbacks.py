"""Programs that call back into Python."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback
from numpy.testing import assert_array_equal


def test_every_kind_works_with_no_other_backend(script):
    code = """
        from jax.experimental import checkify, io_callback

        @jax.jit
        def f(x):
            jax.debug.print("print {}", x, ordered=True)
            jax.debug.callback(lambda x: print("callback", x), x, ordered=True)
            io_callback(lambda: print("io"), None, ordered=True)
            checkify.check(x > 5, "small {}", x)
            return jax.pure_callback(lambda x: jax.jit(jnp.square)(x) + 1, x, x)

        error, result = checkify.checkify(f)(3)
        print(result, error.get())
    """
    assert script(code) == ["print 3", "callback 3", "io", "10 small 3 (`check` failed)"]


def test_cpu_keeps_its_own_callbacks(on_xla):
    result = on_xla(jax.jit(lambda x: jax.pure_callback(np.negative, x, x)), 2)
    assert (result.device.platform, result.item()) == ("cpu", -2)


@pytest.mark.parametrize("dtype", [bool, jnp.int8, jnp.bfloat16, jnp.complex64])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)], ids=str)
def test_arrays_go_to_the_callback_and_back(dtype, shape):
    x = (np.arange(1, np.prod(shape) + 1) % 3).reshape(shape).astype(dtype)
    swap = jax.jit(lambda x, y: jax.pure_callback(lambda x, y: (y, np.asarray(x).T), (y, x.T), x, y))
    seven, transposed = swap(x, 7)
    assert seven == 7
    assert_array_equal(transposed, x.T, strict=True)


def test_ordered_effects_stay_in_order_across_loops_and_calls():
    seen = []

    @jax.jit
    def count(start):
        lax.fori_loop(
            start, start + 3, lambda i, _: io_callback(lambda i: seen.append(int(i)), None, i, ordered=True), None
        )

    count(0)
    count(3)
    jax.effects_barrier()
    assert seen == list(range(6))


def test_a_branch_not_taken_calls_nothing():
    seen = []
    guarded = jax.jit(lambda x: lax.cond(x > 0, lambda: jax.debug.callback(seen.append, x), lambda: None))
    for x in (-1, 2, -3):
        guarded(x)
    assert seen == [2]


def test_an_exception_stops_the_run_and_leaves_the_client_usable():
    seen = []

    def record(i):
        if i == 2:
            raise ValueError("no twos: 100% {ünïcode}")
        seen.append(int(i))

    count = jax.jit(lambda n: lax.fori_loop(0, n, lambda i, _: io_callback(record, None, i, ordered=True), None))
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"ValueError: no twos: 100% \{ünïcode\}"):
        count(5)
    count(1)
    jax.effects_barrier()
    assert seen == [0, 1, 0]


def test_a_wrong_result_is_refused():
    with pytest.raises(jax.errors.JaxRuntimeError, match="Incorrect output shape"):
        jax.pure_callback(lambda x: x[1:], jnp.ones(3), jnp.ones(3))
