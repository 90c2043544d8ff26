"""Moving arrays to and from the device, and what becomes of their memory."""

import gc
import weakref

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

NARROW = "int2 uint2 int4 uint4 bfloat16 float4_e2m1fn float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz"
NARROW += " float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"
DTYPES = [
    np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
]
DTYPES += [np.dtype(getattr(ml_dtypes, name)) for name in NARROW.split()]

increment = jax.jit(lambda x: x + 1, donate_argnums=0)


def floats_at(offset, count=4096):
    """Numbers that start this many bytes into a cache line."""
    room = np.empty(4 * count + 128, np.uint8)
    array = room[-room.ctypes.data % 64 + offset :][: 4 * count].view(np.float32)
    array[:] = np.arange(count)
    return array


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_goes_there_and_back(dtype):
    host = np.array([[1, 2, -1], [4, 0.5, 0]]).astype(np.int8).astype(dtype)
    with jax.enable_x64():
        result = np.asarray(jax.jit(lambda x: x.T)(host))
    assert (result.dtype, result.tobytes()) == (dtype, host.T.tobytes())


def test_any_strides_are_read():
    host = np.arange(60, dtype=np.int32).reshape(3, 4, 5)
    for view in (host.T, host[::-1, 1::2, ::-2], np.broadcast_to(host[0, 0], (7, 5)), host[:0], host[1, 2, 3]):
        assert_array_equal(jax.device_put(view), view, strict=True)


def test_aligned_memory_is_shared_and_never_written():
    host = floats_at(0)
    array = jax.device_put(host)
    assert array.unsafe_buffer_pointer() == host.ctypes.data
    assert_array_equal(increment(array), np.arange(4096) + 1)
    assert_array_equal(host, np.arange(4096))


def test_shared_memory_is_held_as_long_as_the_array():
    host = floats_at(0)
    array, owner = jax.device_put(host), weakref.ref(host.base)
    del host
    gc.collect()
    assert owner() is not None
    del array
    gc.collect()
    assert owner() is None


def test_other_memory_may_change_afterwards():
    host = floats_at(16)
    array = jax.device_put(host)
    host[:] = 0
    assert_array_equal(array, np.arange(4096))


def test_readback_is_in_place_and_outlasts_donation():
    array = jnp.arange(1000.0)
    view = np.asarray(array)
    assert view.ctypes.data == array.unsafe_buffer_pointer()
    assert_array_equal(increment(array), np.arange(1000) + 1)
    assert_array_equal(view, np.arange(1000))


def test_donation_reuses_the_buffer():
    array = jnp.arange(1000.0)
    address = array.unsafe_buffer_pointer()
    result = increment(increment(array))
    assert result.unsafe_buffer_pointer() == address
    assert_array_equal(result, np.arange(1000) + 2)
    with pytest.raises(RuntimeError, match="deleted"):
        np.asarray(array)


def test_a_buffer_may_be_both_donated_and_read():
    array = jnp.arange(1000.0)
    assert_array_equal(jax.jit(lambda x, y: x + y[::-1], donate_argnums=0)(array, array), np.full(1000, 999))


def test_a_copy_has_memory_of_its_own():
    array = jnp.arange(1000.0)
    copy = jax.device_put(array, may_alias=False)
    assert copy.unsafe_buffer_pointer() != array.unsafe_buffer_pointer()
    assert_array_equal(copy, array)


def test_arrays_move_to_cpu_and_back():
    there = jax.device_put(jnp.arange(5), jax.devices("cpu")[0])
    back = jax.device_put(there + 1, jax.devices("xlift")[0])
    assert (there.device.platform, back.device.platform, back.tolist()) == ("cpu", "xlift", [1, 2, 3, 4, 5])


@pytest.mark.parametrize("kind", ["pinned_host", "unpinned_host"])
def test_memory_kinds_are_kept(kind):
    array = jnp.arange(4.0)
    host = array.sharding.with_memory_kind(kind)
    stored, other = jax.jit(lambda x: (x + 1, x), out_shardings=(host, array.sharding))(array)
    fetched = jax.jit(lambda x: jax.device_put(x, jax.memory.Space.Device) * 2)(stored)
    kinds = [x.sharding.memory_kind for x in (jax.device_put(array, host), stored, other, fetched)]
    assert (kinds, fetched.tolist()) == ([kind, kind, "device", "device"], [2, 4, 6, 8])
