//! Ops on the sizes of dimensions, and the bounds of other ops' results.

use super::Checked;
use super::rules::{all_arrays, check_dimension, check_scalar, check_shape, check_static};
use crate::bounds::{axes, passes_through};
use crate::{ArrayShape, ElementType, Op, Shape};

pub(super) fn get_dimension_size(x: &ArrayShape, dimension: usize) -> Checked<ArrayShape> {
    check_dimension(dimension, x)?;
    require!(i32::try_from(x.dims[dimension]).is_ok(), "the size of dimension {dimension} does not fit in s32");
    Ok(ArrayShape::scalar(ElementType::S32))
}

pub(super) fn set_dimension_size([x, size]: [&ArrayShape; 2], dimension: usize) -> Checked<ArrayShape> {
    check_dimension(dimension, x)?;
    check_scalar("size", size, ElementType::S32)?;
    Ok(ArrayShape { bounded: 1 << dimension, ..ArrayShape::new(x.element, &x.dims) })
}

/// `result`, which is what the op gives for operands as large as their bounds, with the bounds that it takes from them.
pub(super) fn with_bounds(op: &Op, operands: &[&Shape], result: Shape) -> Checked<Shape> {
    if passes_through(op) {
        return Ok(result);
    }
    if !matches!(op, Op::SetDimensionSize(_)) {
        check_static(&result)?;
    }
    let Err(refusal) = operands.iter().try_for_each(|operand| check_static(operand)) else { return Ok(result) };
    let arrays = all_arrays(operands).map_err(|_| refusal)?;
    let bounded = axes(op, &arrays)?.iter().filter_map(|axis| axis.result).fold(0, |dims, dim| dims | 1 << dim);
    let bound = |array: &ArrayShape| Shape::from(ArrayShape { bounded: array.bounded | bounded, ..array.clone() });
    let result = match &result {
        Shape::Array(array) => bound(array),
        _ => Shape::tuple(result.arrays().into_iter().map(bound)),
    };
    check_shape(&result).map(|()| result)
}
