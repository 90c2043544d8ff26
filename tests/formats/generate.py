"""Writes the binary files of these tests, apart from those that JAX sent to a plugin. Needs JAX 0.12.2."""

import io
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import export
from jax._src import effects
from jax._src.interpreters import mlir
from jax.extend.core import Primitive
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

FILES = Path(__file__).with_name("files")
VERSIONS = ["1.0.0", "1.13.0", "1.27.4"]

# jaxlib lacks the `quant` dialect, so this is quantized.mlir in VHLO.
QUANTIZED = """
!float = !vhlo.tensor_v1<2x!vhlo.f32_v1>
!whole = !vhlo.tensor_v1<2x!vhlo.quant_v1<!vhlo.i8_v1:!vhlo.f32_v1, 0.25:130, 1:250, 0>>
!each = !vhlo.tensor_v1<2x!vhlo.quant_per_axis_v1<!vhlo.i8_v1:!vhlo.f32_v1, 0, [0.5, 2.0], [-3, 4], -127:127, 1>>
vhlo.func_v1 @main(%x: !float) -> (!float) {
  %0 = "vhlo.uniform_quantize_v1"(%x) : (!float) -> !whole
  %1 = "vhlo.uniform_quantize_v1"(%0) : (!whole) -> !each
  %2 = "vhlo.uniform_dequantize_v1"(%1) : (!each) -> !float
  "vhlo.return_v1"(%2) : (!float) -> ()
} {arg_attrs = #vhlo.array_v1<[]>, res_attrs = #vhlo.array_v1<[]>, sym_visibility = #vhlo.string_v1<"">}
"""


def plain_bytecode(text: str) -> bytes:
    output = io.BytesIO()
    ir.Module.parse(text).operation.write_bytecode(output)
    return output.getvalue()


def portable(text: str, version: str) -> bytes:
    """Leaves out the functions that the version cannot express."""

    def serialize(functions: str) -> bytes:
        return stablehlo.serialize_portable_artifact(ir.Module.parse(functions), version, allow_other_dialects=True)

    def fits(function: str) -> bool:
        try:
            return bool(serialize(function))
        except ValueError:
            return False

    return serialize("\n".join(filter(fits, text.split("\n\n"))))


def write_bytecode() -> None:
    with mlir.make_ir_context(), ir.Location.unknown():
        for version in VERSIONS:
            (FILES / f"ops.{version}.mlirbc").write_bytes(portable((FILES / "ops.mlir").read_text(), version))
        (FILES / "quantized.mlirbc").write_bytes(plain_bytecode(QUANTIZED))
        (FILES / "not_portable.mlirbc").write_bytes(plain_bytecode("func.func @main() { return }"))


class Ordered(effects.Effect):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ordered)

    def __hash__(self) -> int:
        return 0


def ordered_identity() -> Primitive:
    effects.lowerable_effects.add_type(Ordered)
    effects.ordered_effects.add_type(Ordered)

    def lower(context, x):
        context.set_tokens_out(context.tokens_in)
        return [x]

    identity = Primitive("ordered_identity")
    identity.def_effectful_abstract_eval(lambda x: (x, {Ordered()}))
    mlir.register_lowering(identity, lower)
    return identity


def write_exports() -> None:
    def write(name, function, *arguments, **options):
        (FILES / f"{name}.exported").write_bytes(export.export(function, **options)(*arguments).serialize())

    def subtract(x, y):
        return x - y

    def dropped(unused, x, key, y):
        return subtract(x, y)

    def by_platform(unused, x):
        on_device = jax.ffi.ffi_call("only_on_device", x)
        return jax.lax.platform_dependent(identity.bind(x), cpu=jnp.negative, default=on_device)

    def polymorphic(x, y):
        return jnp.concatenate([x.sum(1), y]) / x.shape[0]

    identity, pair = ordered_identity(), jnp.zeros(2)
    unused = jnp.zeros((3, 1), jnp.bfloat16)
    write("dropped", jax.jit(dropped, donate_argnums=3), unused, pair, jax.random.key(0), pair)

    unchecked = [export.DisabledSafetyCheck.custom_call("only_on_device")]
    write("platforms", jax.jit(by_platform), 0, pair, platforms=["tpu", "cpu", "cuda"], disabled_checks=unchecked)

    shapes = export.symbolic_args_specs((jnp.zeros((1, 2)), jnp.zeros(1)), ("n, 2", "n"))
    write("polymorphic", jax.jit(polymorphic), *shapes)

    def layer(params, x, *, scale):
        return {"y": (x @ params["dense"]["kernel"] + params["biases"][1]) * scale}

    params = {"dense": {"kernel": jnp.zeros((2, 2))}, "biases": [pair, pair]}
    batches = jax.ShapeDtypeStruct(export.symbolic_shape("2*batch, 2"), jnp.float32)
    for name, x in [("layer", jnp.zeros((2, 2))), ("polymorphic_layer", batches)]:
        (FILES / f"{name}.exported").write_bytes(export.export(jax.jit(layer))(params, x, scale=1.0).serialize())

    halves = jax.NamedSharding(jax.sharding.AbstractMesh((2,), ("x",)), jax.P("x"))
    write("two_devices", jax.jit(jnp.negative), jax.ShapeDtypeStruct((2,), jnp.float32, sharding=halves))


if __name__ == "__main__":
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    write_bytecode()
    write_exports()
