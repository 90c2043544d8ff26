//! How an instruction reads each of its operands.

use super::role::Reduction;
use crate::op::{Padding, WindowDimension};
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
    let nth_other = |dim: usize, skipped: &[&[usize]], rank: usize| {
        (0..rank).filter(|other| !skipped.iter().any(|list| list.contains(other))).nth(dim)
    };
    // The operand's dimension whose coordinate is always that of the result's `dim`, if they are the same size.
    let origin = |dim: usize| match &instruction.op {
        Op::Broadcast { dimensions, .. } => dimensions.iter().position(|&to| to == dim),
        Op::Transpose(permutation) => Some(permutation[dim]),
        Op::Reverse(dimensions) => (!dimensions.contains(&dim)).then_some(dim),
        Op::Slice(_) | Op::Concatenate(_) | Op::DynamicSlice(_) | Op::DynamicUpdateSlice => Some(dim),
        Op::Pad(padding) => (padding[dim] == Padding::default()).then_some(dim),
        Op::ReduceWindow { window, .. } => (window[dim] == WindowDimension::of_size(1)).then_some(dim),
        Op::Reduce { dimensions, .. } => nth_other(dim, &[dimensions], source.len()),
        Op::Dot(dot) => dot.batch[operand].get(dim).copied().or_else(|| {
            let left = computation[instruction.operands[0]].dims().len() - dot.contracting[0].len();
            let first = if operand == 0 { dot.batch[0].len() } else { left };
            nth_other(dim.checked_sub(first)?, &[&dot.batch[operand], &dot.contracting[operand]], source.len())
        }),
        Op::Convolution(convolution) => {
            (operand == 0 && dim == convolution.output.batch).then_some(convolution.input.batch)
        }
        Op::Gather { dimensions, .. } if !dimensions.window.contains(&dim) => {
            let number = (0..dim).filter(|earlier| !dimensions.window.contains(earlier)).count();
            let of_indices = number + usize::from(number >= dimensions.index_vector);
            let batch = dimensions.indices_batch.iter().position(|&batch| batch == of_indices);
            if operand == 1 { Some(of_indices) } else { batch.map(|batch| dimensions.operand_batch[batch]) }
        }
        _ => None,
    };
    let moving = |dims: &Dims| -> Dims { (0..dims.len()).filter(|&dim| dims[dim] > 1).collect() };
    let pairs = moving(result).into_iter().zip(moving(source));
    pairs
        .take_while(|&(to, from)| result[to] == source[from] && origin(to) == Some(from))
        .map(|(to, _)| result[to])
        .product()
}
