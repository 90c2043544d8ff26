//! Which dimension of an operand each dimension of a result runs along.

use crate::op::{IndexingDimensions, Padding, WindowDimension};
use crate::{Computation, Id, Op};

/// The dimension of an operand whose size and coordinate are always those of the result's `dim`. A reshape has none.
pub(super) fn origin(computation: &Computation, id: Id, operand: usize, dim: usize) -> Option<usize> {
    let instruction = &computation[id];
    let source = computation[instruction.operands[operand]].dims();
    let nth_other = |dim: usize, skipped: &[&[usize]]| {
        (0..source.len()).filter(|other| !skipped.iter().any(|list| list.contains(other))).nth(dim)
    };
    let from = match &instruction.op {
        Op::Reshape(_) => None,
        Op::Broadcast { dimensions, .. } => dimensions.iter().position(|&to| to == dim),
        Op::Transpose(permutation) => Some(permutation[dim]),
        Op::Reverse(dimensions) => (!dimensions.contains(&dim)).then_some(dim),
        Op::Slice(_) | Op::Concatenate(_) | Op::DynamicSlice(_) | Op::DynamicUpdateSlice => Some(dim),
        Op::Pad(padding) => (padding[dim] == Padding::default()).then_some(dim),
        Op::ReduceWindow { window, .. } => (window[dim] == WindowDimension::of_size(1)).then_some(dim),
        Op::Reduce { dimensions, .. } => nth_other(dim, &[dimensions]),
        Op::Sort { dimension, .. } => (dim != *dimension).then_some(dim),
        Op::TopK(_) => (dim + 1 < source.len()).then_some(dim),
        Op::Cholesky { .. } | Op::TriangularSolve(_) => (dim + 2 < source.len()).then_some(dim),
        Op::Dot(dot) => dot.batch[operand].get(dim).copied().or_else(|| {
            let left = computation[instruction.operands[0]].dims().len() - dot.contracting[0].len();
            let first = if operand == 0 { dot.batch[0].len() } else { left };
            nth_other(dim.checked_sub(first)?, &[&dot.batch[operand], &dot.contracting[operand]])
        }),
        Op::Convolution(convolution) => {
            (operand == 0 && dim == convolution.output.batch).then_some(convolution.input.batch)
        }
        Op::Gather { dimensions, .. } => match dimensions.window.iter().position(|&along| along == dim) {
            Some(_) if operand == 1 => None,
            Some(number) => {
                Some(dimensions.operand_window(source.len())[number]).filter(|dim| !dimensions.indexed.contains(dim))
            }
            None if operand == 1 => Some(of_indices(dimensions, dim)),
            None => {
                let batch = dimensions.indices_batch.iter().position(|&batch| batch == of_indices(dimensions, dim));
                batch.map(|batch| dimensions.operand_batch[batch])
            }
        },
        Op::Scatter { dimensions, .. } => {
            let batch = dimensions.operand_batch.iter().position(|&batch| batch == dim);
            match (operand.checked_sub(instruction.operands.len() / 2), batch.map(|it| dimensions.indices_batch[it])) {
                (None, _) => Some(dim).filter(|dim| !dimensions.indexed.contains(dim)),
                (Some(0), batch) => batch,
                (_, Some(batch)) => {
                    nth_other(batch - usize::from(batch > dimensions.index_vector), &[&dimensions.window])
                }
                (_, None) => {
                    let number = dimensions.operand_window(instruction.dims().len()).iter().position(|&it| it == dim);
                    number.map(|number| dimensions.window[number])
                }
            }
        }
        _ => instruction.is_pointwise().then_some(dim),
    };
    from.filter(|&from| source.get(from) == Some(&instruction.dims()[dim]))
}

/// The dimension of the indices for one of a gather's result that is not within a window.
fn of_indices(dimensions: &IndexingDimensions, dim: usize) -> usize {
    let number = (0..dim).filter(|earlier| !dimensions.window.contains(earlier)).count();
    number + usize::from(number >= dimensions.index_vector)
}
