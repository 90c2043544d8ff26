//! How an instruction reads each of its operands.

use crate::passes::Reduction;
use crate::passes::dimensions::origin;
use crate::{Computation, Dims, Id, Op};

/// How many elements of an operand are computed, if it is not kept, for the whole of `id`. What a loop over a
/// window does not change is computed once.
pub(super) fn reads(computation: &Computation, id: Id, operand: usize) -> f64 {
    let instruction = &computation[id];
    let whole = computation[instruction.operands[operand]].elements() as f64;
    let each = instruction.elements() as f64;
    match (&instruction.op, operand) {
        (Op::Broadcast { .. } | Op::Slice(_), _) | (Op::DynamicSlice(_) | Op::Gather { .. }, 0) => each,
        (Op::ReduceWindow { .. } | Op::Dot(_) | Op::Convolution(_), _) => {
            each * Reduction::of(computation, id).map_or(1, Reduction::cost) as f64
        }
        _ => whole,
    }
}

/// The most equal runs that the result of `id` and an operand can be cut into, so that each run of the result reads
/// only the same run of the operand. Any divisor of that number serves too.
pub(super) fn shared_rows(computation: &Computation, id: Id, operand: usize) -> usize {
    let instruction = &computation[id];
    if instruction.is_pointwise() {
        return instruction.elements();
    }
    let (result, source) = (instruction.dims(), computation[instruction.operands[operand]].dims());
    let moving = |dims: &Dims| -> Dims { (0..dims.len()).filter(|&dim| dims[dim] > 1).collect() };
    let pairs = moving(result).into_iter().zip(moving(source));
    pairs
        .take_while(|&(to, from)| origin(computation, id, operand, to) == Some(from))
        .map(|(to, _)| result[to])
        .product()
}
