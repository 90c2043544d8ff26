"""Choosing the backend, and the rules that it is given."""

import importlib

import jax
import pytest
from xlift import _jax

PLATFORM_OF_A_RESULT = "print(jax.jit(jnp.sin)(1.0).device.platform)"


@pytest.mark.parametrize(
    ("platforms", "default"), [("", "cpu"), ("cpu", "cpu"), ("cpu,xlift", "cpu"), ("xlift", "xlift")]
)
def test_it_is_the_default_only_when_asked(script, platforms, default):
    assert script(PLATFORM_OF_A_RESULT, JAX_PLATFORMS=platforms) == [default]


def test_it_is_there_beside_the_default(script):
    code = f"with jax.default_device(jax.devices('xlift')[0]): {PLATFORM_OF_A_RESULT}"
    assert script(code, JAX_PLATFORMS="") == ["xlift"]


def test_the_call_that_starts_the_backend_is_traced_once(script):
    code = """
        f = jax.jit(lambda x: print("traced") or x + 1)
        f(np.ones(3)), f(np.ones(3))
    """
    assert script(code) == ["traced"]


def test_a_scan_passes_a_numpy_array_on_with_no_other_backend(script):
    code = """
        _, rows = jax.lax.scan(lambda total, row: (total + row, row), 0, np.arange(3))
        print(rows, rows.device.platform)
    """
    assert script(code) == ["[0 1 2] xlift"]


def test_a_broken_install_troubles_only_those_who_ask_for_it(script):
    code = f"""
        {PLATFORM_OF_A_RESULT}
        try: jax.devices("xlift")
        except RuntimeError as error: print("missing.so" in str(error))
    """
    assert script(code, JAX_PLATFORMS="", XLIFT_PJRT_LIBRARY="missing.so") == ["cpu", "True"]


@pytest.mark.parametrize(
    ("platforms", "reason"), [("", "Unknown backend"), ("xlift_cuda", "the cuda backend is unavailable")]
)
def test_a_gpu_is_started_only_when_asked_for(script, platforms, reason):
    code = """
        try: jax.devices("xlift_cuda")
        except RuntimeError as error: print(error)
    """
    assert reason in script(code, JAX_PLATFORMS=platforms, CUDA_VISIBLE_DEVICES="")[0]


def test_a_missing_private_name_is_named():
    with pytest.raises(ImportError, match=rf"needs jax\._src\.callback\.gone, which JAX {jax.__version__} lacks"):
        _jax.private("callback:gone")


def test_every_primitive_with_a_rule_for_cpu_has_one_for_xlift():
    for module in ("checkify", "sparse"):
        importlib.import_module(f"jax.experimental.{module}")
    jax.devices()
    rules = _jax.private("interpreters.mlir:_platform_specific_lowerings")
    generic = _jax.private("interpreters.mlir:_lowerings")
    missing = {str(primitive) for primitive in rules["cpu"].keys() - rules["xlift"].keys() - generic.keys()}
    # Only the `cpu` rule of a sparse product makes these two, and xlift uses the generic one.
    assert missing == {"csr_spmm", "csr_spmv"}
