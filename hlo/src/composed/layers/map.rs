//! A function of scalars, applied to arrays.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::scan;
use crate::composed::check::checked_static;
use crate::infer::infer_arrays;
use crate::{ArrayShape, Builder, Computation, Id, Op, Result, Shape};

/// A function of scalars, applied to each element of the operands. It returns a scalar, or a tuple of one.
pub fn map(builder: &mut Builder, function: &Arc<Computation>, operands: &[Id]) -> Result<Id> {
    let first = checked_static(builder, "map", operands, |operands| {
        let first = *operands.first().ok_or("it needs at least one operand")?;
        if let Some(other) = operands.iter().find(|other| other.dims != first.dims) {
            return Err(format!("{first} and {other} must have the same dimensions"));
        }
        let result = infer_arrays(&Op::Call(function.clone()), operands.iter().map(|x| ArrayShape::scalar(x.element)))?;
        match result.parts() {
            [Shape::Array(scalar)] if scalar.rank() == 0 => Ok(first.clone()),
            _ => Err(format!("the function must return a scalar, not {result}")),
        }
    })?;
    if let Some(widened) = widen(function, &first.dims, &mut FxHashMap::default()) {
        let result = builder.add(Op::Call(widened), operands)?;
        let is_tuple = matches!(function.result_shape(), Shape::Tuple(_));
        return if is_tuple { builder.add(Op::GetTupleElement(0), &[result]) } else { Ok(result) };
    }
    let flatten = |&operand: &Id| builder.add(Op::Reshape([first.elements()][..].into()), &[operand]);
    let inputs = operands.iter().map(flatten).collect::<Result<Vec<_>>>()?;
    let outputs = scan(builder, function, &inputs, &[], 0, None, false)?;
    builder.add(Op::Reshape(first.dims), &outputs)
}

/// `function` with an array of `dims` for each scalar, if it does nothing but arithmetic on scalars.
fn widen(
    function: &Arc<Computation>,
    dims: &[usize],
    known: &mut FxHashMap<*const Computation, Arc<Computation>>,
) -> Option<Arc<Computation>> {
    if let Some(widened) = known.get(&Arc::as_ptr(function)) {
        return Some(widened.clone());
    }
    let mut builder = Builder::new(function.name());
    let mut names: Vec<Id> = Vec::with_capacity(function.instructions().len());
    for instruction in function.instructions() {
        if instruction.shape.arrays().iter().any(|array| array.rank() > 0) {
            return None;
        }
        builder.location = instruction.location.clone();
        let mut operands: Vec<_> = instruction.operands.iter().map(|operand| names[operand.index()]).collect();
        let op = match &instruction.op {
            &Op::Parameter { number, shape: Shape::Array(ref scalar) } => {
                Op::Parameter { number, shape: Shape::array(scalar.element, dims) }
            }
            Op::Constant(scalar) => {
                operands.push(builder.constant(scalar.clone()).ok()?);
                Op::Broadcast { sizes: dims.into(), dimensions: Default::default() }
            }
            Op::Broadcast { .. } | Op::Reshape(_) | Op::Barrier => Op::Reshape(dims.into()),
            Op::Call(callee) => Op::Call(widen(callee, dims, known)?),
            op @ (Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Clamp | Op::Fma) => op.clone(),
            op @ (Op::Complex | Op::ReducePrecision { .. } | Op::Convert(_) | Op::Bitcast(_)) => op.clone(),
            op @ (Op::Tuple | Op::GetTupleElement(_)) => op.clone(),
            _ => return None,
        };
        names.push(builder.add(op, &operands).ok()?);
    }
    let widened = builder.finish(names[function.root().index()]).ok()?;
    known.insert(Arc::as_ptr(function), widened.clone());
    Some(widened)
}
