"""Runs the scripts of examples/jax, which use JAX's best-known libraries, on xlift and on XLA:CPU."""

import runpy
import subprocess

import jax
import numpy as np
from conftest import ROOT


def load(name):
    return runpy.run_path(ROOT / f"examples/jax/{name}.py")


def test_flax_and_optax_follow_the_loss_curve(on_xla):
    main = load("train_classifier")["main"]
    losses = main()
    assert losses[-1] < losses[0] / 10
    np.testing.assert_allclose(losses, on_xla(main), rtol=1e-3)


def test_diffrax_solves_a_stiff_equation_and_its_adjoint(on_xla):
    main = load("stiff_ode")["main"]
    np.testing.assert_allclose(np.hstack(main()), np.hstack(on_xla(main)), rtol=1e-7)


def test_equinox_raises_its_error_and_goes_on(on_xla):
    main = load("runtime_error")["main"]
    expected = ["1.5000 bits", "equinox.EquinoxRuntimeError: every probability must be positive", "1.0613 bits"]
    assert main() == on_xla(main) == expected


def test_gaussian_process_gradient(on_xla):
    main = load("gaussian_process")["main"]
    np.testing.assert_allclose(np.hstack(main()), np.hstack(on_xla(main)), rtol=1e-4)


def test_gaussian_process_runs_through_the_command_from_an_export_for_cpu(on_xla, tmp_path):
    example = load("gaussian_process")
    exported = jax.export.export(example["value_and_gradient"], platforms=["cpu"])(*example["arguments"]())
    assert "lapack_spotrf_ffi" in exported.mlir_module()
    (tmp_path / "program").write_bytes(exported.serialize())
    np.savez(tmp_path / "in.npz", *example["arguments"]())
    command = [ROOT / "target/debug/xlift", "run", "program", "--input", "in.npz", "--output", "out.npz"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=600)
    with np.load(tmp_path / "out.npz") as results:
        np.testing.assert_allclose(np.hstack(list(results.values())), np.hstack(on_xla(example["main"])), rtol=1e-4)
