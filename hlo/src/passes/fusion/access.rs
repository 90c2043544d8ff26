//! How an instruction reads each of its operands.

use super::role::Reduction;
use crate::passes::dimensions::origin;
use crate::{Computation, Dims, Id, Instruction, Op};

impl Instruction {
    /// Whether each element of the result depends only on the operands' elements at the same row-major position.
    pub fn is_pointwise(&self) -> bool {
        use Op::*;
        matches!(
            self.op,
            Unary(_)
                | Binary(_)
                | Compare(_)
                | Select
                | Clamp
                | Fma
                | Convert(_)
                | Bitcast(_)
                | Reshape(_)
                | GetTupleElement(_)
        )
    }

    /// The dimensions of the result, which all the arrays of a fusible instruction share.
    pub fn dims(&self) -> &Dims {
        &self.shape.parts()[0].as_array().expect("the result is made of arrays").dims
    }

    /// The number of elements in [`dims`](Self::dims).
    pub fn elements(&self) -> usize {
        self.dims().iter().product()
    }
}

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
