//! Ops on bounded arrays. A value has its true sizes, so each op is applied in the form that it has for those.

use super::value::Value;
use super::{apply, movement};
use crate::bounds::{Axis, axes, passes_through, size_error};
use crate::infer::infer_arrays;
use crate::op::{Padding, SliceRange};
use crate::{ArrayShape, Computation, Error, Instruction, Literal, Op, Outside, Result, Shape};

/// Whether the instruction's shapes may differ from those of its values.
pub(super) fn is_bounded(computation: &Computation, instruction: &Instruction) -> bool {
    let is_bounded = |shape: &Shape| shape.as_array().is_some_and(|array| array.bounded != 0);
    (is_bounded(&instruction.shape) || instruction.operands.iter().any(|&id| is_bounded(&computation[id].shape)))
        && !passes_through(&instruction.op)
}

pub(super) fn apply_bounded(
    computation: &Computation,
    instruction: &Instruction,
    operands: Vec<Value>,
    outside: &dyn Outside,
) -> Result<Value> {
    let (mut op, location, mut operands) = (instruction.op.clone(), &instruction.location, Value::flatten(operands));
    let declared: Vec<_> = instruction.operands.iter().map(|&id| computation[id].array()).collect();
    if let Op::SetDimensionSize(dim) = op {
        let (size, bound) = (operands[1].integer(0), declared[0].dims[dim] as i128);
        if !(0..=bound).contains(&size) {
            return Err(size_error(op.name(), [size, bound], location));
        }
        return resized(&operands[0], dim, size as usize).map(Value::Array);
    }
    for axis in axes(&op, &declared).map_err(Error::Internal)? {
        let bounded = axis.members.iter().filter(|&&(operand, dim)| declared[operand].is_bounded(dim));
        let mut sizes = bounded.map(|&(operand, dim)| operands[operand].shape().dims[dim]);
        let size = sizes.next().expect("an axis has a bounded member");
        if let Some(other) = sizes.find(|&other| other != size) {
            return Err(size_error(op.name(), [size as i128, other as i128], location));
        }
        for &(operand, dim) in &axis.members {
            operands[operand] = resized(&operands[operand], dim, size)?;
        }
        set_size(&mut op, &axis, size);
    }
    let shape = infer_arrays(&op, operands.iter().map(|operand| operand.shape().clone())).map_err(Error::Internal)?;
    apply(&op, &shape, location, operands.into_iter().map(Value::Array).collect(), outside)
}

/// Puts the true size of an axis where the op's settings hold its bound.
fn set_size(op: &mut Op, axis: &Axis, size: usize) {
    match (op, axis.members[0], axis.result) {
        (Op::Broadcast { sizes, .. } | Op::Reshape(sizes) | Op::DynamicSlice(sizes), _, Some(dim)) => {
            sizes[dim] = size * axis.scale;
        }
        (Op::Slice(ranges), (_, dim), _) => ranges[dim].limit = size,
        (Op::Gather { slice_sizes, .. }, (0, dim), _) => slice_sizes[dim] = slice_sizes[dim].min(size),
        _ => {}
    }
}

/// `x`, cut or extended with zeros along one dimension.
fn resized(x: &Literal, dim: usize, size: usize) -> Result<Literal> {
    let (mut shape, had) = (ArrayShape::new(x.shape().element, &x.shape().dims), x.shape().dims[dim]);
    shape.dims[dim] = size;
    if size == had {
        Ok(x.clone())
    } else if size < had {
        movement::slice(&shape, x, &shape.dims.iter().map(|&size| SliceRange::from(0..size)).collect::<Vec<_>>())
    } else {
        let mut padding = vec![Padding::default(); shape.rank()];
        padding[dim].high = (size - had) as i64;
        movement::pad(x, 0, &padding)
    }
}
