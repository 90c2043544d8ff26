"""JAX on the platform `xlift_opencl`. With no OpenCL device its test is skipped, unless `XLIFT_TEST_OPENCL` is 1."""

import os

import pytest

UNAVAILABLE = "the opencl backend is unavailable"


def test_a_training_step_agrees_with_xla(script):
    code = """
        try: device, = jax.devices()
        except RuntimeError as error: print(error); raise SystemExit

        def step(w, x):
            loss, grad = jax.value_and_grad(lambda w: jnp.cumsum(jax.nn.softmax(x @ w), axis=1).sum())(w)
            return w - 0.1 * grad, loss

        w, x = np.random.default_rng(0).normal(size=(2, 12, 12)).astype(np.float32)
        donated = jnp.array(w)
        ours = jax.jit(step, donate_argnums=0)(donated, x)
        with jax.default_device(jax.devices("cpu")[0]):
            theirs = jax.jit(step)(w, x)
        print(ours[0].device.platform, donated.is_deleted())
        print(all(np.allclose(a, b, rtol=1e-4, atol=1e-5) for a, b in zip(ours, theirs)))
        jax.jit(lambda y: jax.debug.print("{}", y + 1))(2)
        jax.effects_barrier()
    """
    lines = script(code, JAX_PLATFORMS="xlift_opencl,cpu")
    if UNAVAILABLE in lines[0] and os.environ.get("XLIFT_TEST_OPENCL") != "1":
        pytest.skip(lines[0])
    assert lines == ["xlift_opencl True", "True", "3"]


@pytest.mark.parametrize("missing", ["OCL_ICD_VENDORS", "XLIFT_DEVICE"])
def test_a_missing_device_is_named_and_the_cpu_still_works(script, tmp_path, missing):
    code = """
        try: jax.devices("xlift_opencl")
        except RuntimeError as error: print(error)
        jax.config.update("jax_platforms", "xlift")
        print(jnp.arange(4).sum())
    """
    setting = {"OCL_ICD_VENDORS": str(tmp_path), "XLIFT_DEVICE": "99"}[missing]
    lines = script(code, JAX_PLATFORMS="xlift_opencl", **{missing: setting})
    assert UNAVAILABLE in lines[0] or (missing == "XLIFT_DEVICE" and "has no device 99" in lines[0])
    assert lines[-1] == "6"
