"""Keeps `erf_inv` whole. jaxlib would expand it into a formula that takes twice as long as xlift's own."""

import jax
from jax.interpreters import mlir
from jaxlib.mlir.dialects import chlo

from xlift import _jax

# What any other compiler runs for the composite, as for an exported program. Importing `jax.extend` for the class would
# add settings to the key of JAX's caches in the middle of the first call, which would then be compiled twice.
_decomposition = _jax.private("core:Primitive")("erf_inv_decomposition")
_decomposition.def_abstract_eval(lambda x: x)
mlir.register_lowering(_decomposition, lambda _, x: [chlo.erf_inv(x)])


def register(platform: str) -> None:
    composite = jax.lax.composite(lambda x: _decomposition.bind(x), name="chlo.erf_inv")
    rule = mlir.lower_fun(composite, multiple_results=False)
    mlir.register_lowering(_jax.private("lax.special:erf_inv_p"), rule, platform=platform)
