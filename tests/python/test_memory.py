"""Pinned host memory and memory limits, on a GPU: the stand-in for CUDA, or OpenCL if `XLIFT_TEST_OPENCL` is 1."""

import os
import textwrap

import pytest
from conftest import LIBRARY

NETWORK = """
    from jax.ad_checkpoint import checkpoint_name

    def layer(x, w):
        return jnp.tanh(checkpoint_name(x, "input") @ w), None

    def gradient(layer):
        return jax.jit(jax.grad(lambda w, x: jax.lax.scan(layer, x, w)[0].sum()))

    random = np.random.default_rng(0)
    w, x = (random.normal(0, 0.4, shape).astype(np.float32) for shape in [(24, 8, 8), (128, 8)])
    stack = len(w) * x.nbytes
    with jax.default_device(jax.devices("cpu")[0]):
        expected = gradient(layer)(w, x)

    def report(step):
        compiled = step.lower(w, x).compile()
        use = compiled.memory_analysis()
        np.testing.assert_allclose(compiled(w, x), expected, rtol=1e-4, atol=1e-4)
        print(use.temp_size_in_bytes < stack, use.host_temp_size_in_bytes // stack)
"""


@pytest.fixture
def on_gpu(script, tmp_path):
    if os.environ.get("XLIFT_TEST_OPENCL") == "1":
        platform = {"JAX_PLATFORMS": "xlift_opencl,cpu"}
    else:
        (tmp_path / "libcuda.so").symlink_to(LIBRARY.with_stem("libxlift_cuda_standin"))
        platform = {"JAX_PLATFORMS": "xlift_cuda,cpu", "LD_LIBRARY_PATH": str(tmp_path), "XLIFT_VENDOR_PRODUCTS": "0"}
    return lambda *parts, **settings: script("".join(map(textwrap.dedent, parts)), **platform, **settings)


def test_pinned_arrays_take_no_device_memory(on_gpu):
    code = """
        device = jnp.zeros(()).sharding
        host = device.with_memory_kind("pinned_host")
        rows = np.arange(64 * 1024, dtype=np.int32).reshape(64, 1024)
        try: jax.device_put(rows, device)
        except jax.errors.JaxRuntimeError as error: print(str(error).split(":")[0])

        def running_sums(rows):
            def step(total, row):
                total += jax.device_put(row, jax.memory.Space.Device)
                return total, jax.device_put(total, jax.memory.Space.Host)
            return jax.lax.scan(step, jnp.zeros(1024, jnp.int32), rows)

        stream = jax.jit(running_sums, in_shardings=host, out_shardings=(device, host))
        total, sums = stream(jax.device_put(rows, host))
        away = jax.device_put(total, host)
        back = jax.device_put(away, device)
        print(*(array.sharding.memory_kind for array in (total, sums, away, back)))
        print(np.array_equal(sums, rows.cumsum(0)), np.array_equal(away, rows.sum(0)), np.array_equal(back, away))

        double = jax.jit(lambda x: 2 * jax.device_put(x, device), out_shardings=host, donate_argnums=0)
        print(np.array_equal(double(away), 2 * rows.sum(0)), away.is_deleted())
        use = stream.lower(sums).compile().memory_analysis()
        print(use.argument_size_in_bytes, use.host_argument_size_in_bytes, use.host_output_size_in_bytes)
    """
    assert on_gpu(code, XLIFT_MEMORY_LIMIT="64KiB") == [
        "RESOURCE_EXHAUSTED",
        "device pinned_host pinned_host device",
        "True True True",
        "True True",
        "0 262144 262144",
    ]


def test_a_checkpoint_policy_offloads_residuals(on_gpu):
    code = """
        policies = jax.checkpoint_policies
        named = policies.save_and_offload_only_these_names(
            names_which_can_be_saved=[], names_which_can_be_offloaded=["input"],
            offload_src="device", offload_dst="pinned_host")
        report(gradient(layer))
        report(gradient(jax.checkpoint(layer, policy=named, prevent_cse=False)))
    """
    assert on_gpu(NETWORK, code) == ["False 0", "True 1"]


def test_a_checkpoint_recomputes_in_place_of_keeping(on_gpu):
    code = """
        def block(x, w):
            for layer in w: x = jnp.tanh(x @ layer)
            return x

        def compiled(block):
            loss = lambda w, x: functools.reduce(block, w, x).sum()
            return jax.jit(jax.grad(loss)).lower(w, x).compile()

        import functools
        random = np.random.default_rng(0)
        w, x = (random.normal(0, 0.2, shape).astype(np.float32) for shape in [(5, 5, 32, 32), (512, 32)])
        plain, saving = compiled(block), compiled(jax.checkpoint(block))
        np.testing.assert_allclose(saving(w, x), plain(w, x), rtol=1e-4, atol=1e-4)
        print(*(step.memory_analysis().temp_size_in_bytes for step in (plain, saving)))
    """
    plain, saving = map(int, on_gpu(code)[0].split())
    assert saving < 0.6 * plain


def test_a_limit_swaps_residuals_or_refuses(on_gpu):
    code = """
        report(gradient(layer))
        try: jax.jit(lambda n: jnp.sort(jnp.arange(50_000) * n)[0])(3)
        except jax.errors.JaxRuntimeError as error: print(error)
    """
    fits, refusal, largest, *_ = on_gpu(NETWORK, code, XLIFT_MEMORY_LIMIT="96KiB")
    assert fits.startswith("True") and refusal.startswith("RESOURCE_EXHAUSTED") and "limit is 98304 bytes" in refusal
    assert largest.startswith("  200000 bytes: ") and "from <string>:" in largest
