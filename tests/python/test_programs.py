"""Compiling and running, and what can be asked of a compiled program."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reported_faults
from jax import lax
from jax.experimental import serialize_executable, sparse
from numpy.testing import assert_allclose, assert_array_equal

DATA = np.linspace(-2, 2, 24, dtype=np.float32).reshape(4, 6)


def recurrent(weights):
    step = jax.checkpoint(lambda state, row: (jnp.tanh(state * row + 0.5), None))
    return lax.scan(step, jnp.ones(6), weights)[0].sum()


def experts(x):
    weights = jnp.sin(jnp.arange(54.0)).reshape(3, 6, 3) + x[0, 0]
    return jnp.square(lax.ragged_dot(x, weights, jnp.array([1, 0, 2]))).sum()


PROGRAMS = {
    "grad_ragged_dot": jax.jit(jax.grad(experts)),
    "eager": lambda x: (jnp.exp(x) @ x.T).max(axis=0),
    "grad_scan_checkpoint": jax.jit(jax.grad(recurrent)),
    "vmap_while": jax.vmap(lambda x: lax.while_loop(lambda y: y.sum() < 20, lambda y: y + 1, x)),
    "cumulative": lambda x: jnp.cumsum(x, axis=1) + lax.cummax(x, reverse=True),
    "approx_max_k": lambda x: lax.approx_max_k(jnp.sin(5 * x), 3)[1],
    "special": jax.jit(lambda x: jnp.exp2(x) + lax.lgamma(x + 3) + lax.erf_inv(x / 3)),
    "sparse": lambda x: sparse.BCSR.fromdense(np.maximum(x, 0)) @ x.T,
    "normal": lambda x: jax.random.normal(jax.random.key(7), x.shape),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_agree_with_xla(on_xla, name):
    result = PROGRAMS[name](DATA)
    assert result.device.platform == "xlift"
    assert_allclose(result, on_xla(PROGRAMS[name], DATA), rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", reported_faults.CASES)
def test_faults_reported_against_other_compilers(name):
    assert reported_faults.is_right(*reported_faults.CASES[name])


@pytest.mark.parametrize("generator", ["threefry2x32", "rbg"])
def test_random_streams_are_those_of_xla(on_xla, generator):
    @jax.jit
    def draw(seed):
        first, second, third = jax.random.split(jax.random.key(seed, impl=generator), 3)
        return jax.random.bits(first, (1001,)), jax.random.uniform(second, (33, 5)), jax.random.permutation(third, 50)

    for ours, theirs in zip(draw(42), on_xla(draw, 42), strict=True):
        assert_array_equal(ours, theirs, strict=True)


def test_x64_keeps_every_bit():
    with jax.enable_x64():
        assert (jnp.int64(2**53) + 1).item() == 2**53 + 1
        assert (jnp.float64(1) + 2.0**-52).item() == 1 + 2.0**-52


def test_threads_compile_and_run_at_once():
    shared = jax.jit(lambda x, y: x + y, donate_argnums=0)

    def work(number):
        total, step = jnp.zeros(100_000, jnp.int32), jax.jit(lambda: jnp.full(100_000, number))()
        for _ in range(100):
            total = shared(total, step)
        return np.unique(total).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[100 * number] for number in range(8)]


def test_a_compiled_program_describes_itself():
    compiled = jax.jit(lambda x, y: jnp.tanh(x) + y, donate_argnums=0).lower(DATA, DATA[0]).compile()
    use = compiled.memory_analysis()
    assert "tanh" in compiled.as_text()
    assert (use.argument_size_in_bytes, use.output_size_in_bytes, use.alias_size_in_bytes) == (120, 96, 96)
    assert compiled.cost_analysis()["kernels"] == 1
    assert compiled.output_formats.layout.major_to_minor == (0, 1)


def test_a_compiled_program_can_be_saved():
    saved = serialize_executable.serialize(jax.jit(jnp.negative).lower(DATA).compile())
    assert_array_equal(serialize_executable.deserialize_and_load(*saved)(DATA), -DATA)


def test_compile_leaves_nothing_for_the_first_call(script, tmp_path):
    code = """
        import os
        def dumped(): return sorted(os.listdir(os.environ["XLIFT_DUMP_TO"]))
        compiled = jax.jit(jnp.sin).lower(np.float32(0)).compile()
        before = dumped()
        print(compiled(np.float32(0)), any(name.endswith("jit_sin") for name in before), dumped() == before)
    """
    assert script(code, XLIFT_DUMP_TO=str(tmp_path)) == ["0.0 True True"]


def test_tokens_are_arguments_and_results():
    token, doubled = jax.jit(lambda token, x: (lax.after_all(token), x * 2))(lax.create_token(), DATA)
    assert_array_equal(jax.jit(lambda token, x: (token, x + 1))(token, doubled)[1], DATA * 2 + 1)


def test_a_mesh_of_one_device_runs():
    mesh, rows = jax.sharding.Mesh(jax.devices(), "rows"), jax.P("rows")
    total = jax.jit(jax.shard_map(lambda x: lax.psum(x, "rows"), mesh=mesh, in_specs=rows, out_specs=jax.P()))
    assert_array_equal(total(jax.device_put(DATA, jax.NamedSharding(mesh, rows))), DATA)


def test_a_sink_keeps_an_unused_value():
    def negate(x, keep):
        lax.dce_sink(jnp.cumsum(jnp.sin(x)), prevent_mlir_dce=keep)
        return -x

    without, kept = (jax.jit(negate, static_argnums=1).lower(DATA, keep).compile() for keep in (False, True))
    assert kept.memory_analysis().temp_size_in_bytes >= without.memory_analysis().temp_size_in_bytes + DATA.nbytes
    assert_array_equal(kept(DATA), -DATA)


def test_a_foreign_custom_call_is_refused_by_name():
    with pytest.raises(jax.errors.JaxRuntimeError, match="UNIMPLEMENTED.*custom call `my_kernel`.*test_programs.py"):
        jax.ffi.ffi_call("my_kernel", jax.ShapeDtypeStruct((), np.float32))(DATA)


@pytest.mark.parametrize("count", ["num_replicas", "num_partitions"])
def test_a_program_for_several_devices_is_refused(count):
    from jaxlib import xla_client

    options, (device,) = xla_client.CompileOptions(), jax.devices()
    setattr(options, count, 2)
    with pytest.raises(jax.errors.JaxRuntimeError, match="several devices"):
        device.client.compile_and_load(jax.jit(jnp.sin).lower(DATA).as_text(), [device], options)


def test_an_exported_erf_inv_runs_on_any_platform():
    text = jax.export.export(jax.jit(lax.erf_inv))(DATA / 3).mlir_module()
    assert 'composite "chlo.erf_inv"' in text
    assert "custom_call" not in text


def test_folded_constants_keep_subnormals():
    tiny = np.float32(2e-38)
    assert_array_equal(jax.jit(lambda: jnp.full(1, tiny) * 0.25)(), [tiny / 4])


def test_a_complex_scatter_updates_a_donated_array_in_place():
    x, row = np.ones((1000, 300), np.complex64), np.arange(300, dtype=np.complex64) * 1j
    update = jax.jit(lambda x, at: x.at[at].add(row), donate_argnums=0).lower(x, np.int32([7, 7])).compile()
    assert update.memory_analysis().temp_size_in_bytes < x.nbytes / 10
    expected = x.copy()
    expected[7] += 2 * row
    assert_array_equal(update(jnp.array(x), np.int32([7, 7])), expected)
