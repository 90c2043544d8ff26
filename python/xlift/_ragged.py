"""Lowers `ragged_dot` to xlift's own call. JAX's rule, and jaxlib's for `chlo`, multiply each row by every group."""

from typing import Any

import jax
from jax.interpreters import mlir

from xlift import _jax


def register(platform: str) -> None:
    mlir.register_lowering(_jax.private("lax.lax:ragged_dot_general_p"), _lower, platform=platform)


def _lower(ctx: Any, *operands: Any, **parameters: Any) -> Any:
    has_algorithm = isinstance(parameters["precision"], jax.lax.DotAlgorithm | jax.lax.DotAlgorithmPreset)
    if has_algorithm or parameters.get("group_offset") is not None or parameters.get("out_sharding") is not None:
        dense = mlir.lower_fun(_jax.private("lax.lax:_ragged_dot_general_impl"), multiple_results=False)
        return dense(ctx, *operands, **parameters)
    numbers = parameters["ragged_dot_dimension_numbers"]
    contracting, batch = numbers.dot_dimension_numbers
    fields = {
        "lhs_batching": batch[0],
        "rhs_batching": batch[1],
        "lhs_contracting": contracting[0],
        "rhs_contracting": contracting[1],
        "lhs_ragged": numbers.lhs_ragged_dimensions,
        "rhs_group": numbers.rhs_group_dimensions,
    }
    fields = {f"{name}_dimensions": [int(dim) for dim in dims] for name, dims in fields.items()}
    return jax.ffi.ffi_lowering("xlift.ragged_dot")(ctx, *operands, ragged_dot_dimension_numbers=fields)
