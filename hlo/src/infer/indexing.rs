//! Ops whose positions come from an operand.

use super::Checked;
use super::rules::*;
use crate::op::IndexingDimensions;
use crate::{ArrayShape, Computation, Dims, Shape};

pub(super) fn dynamic_slice(operands: &[&ArrayShape], sizes: &[usize]) -> Checked<ArrayShape> {
    let (x, starts) = operands.split_first().ok_or("it needs an array to slice")?;
    check_starts(x, starts)?;
    check_fits("slice", sizes, x)?;
    Ok(ArrayShape::new(x.element, sizes))
}

pub(super) fn dynamic_update_slice(operands: &[&ArrayShape]) -> Checked<ArrayShape> {
    let ([x, update], starts) = operands.split_first_chunk().ok_or("it needs an array and an update")?;
    check_same_element(x, update)?;
    check_starts(x, starts)?;
    check_fits("update", &update.dims, x)?;
    Ok(ArrayShape::new(x.element, &x.dims))
}

pub(super) fn gather(
    [x, indices]: [&ArrayShape; 2],
    dimensions: &IndexingDimensions,
    slice_sizes: &[usize],
) -> Checked<ArrayShape> {
    let mut result = ArrayShape::new(x.element, &index_space(x, indices, dimensions)?);
    check_fits("slice", slice_sizes, x)?;
    for (&at, dim) in dimensions.window.iter().zip(dimensions.operand_window(x.rank())) {
        result.dims.insert(at, slice_sizes[dim]);
    }
    for &dim in dimensions.collapsed.iter().chain(&dimensions.operand_batch) {
        let size = slice_sizes[dim];
        // An empty slice has no element to give, which only an empty result can bear.
        let is_legal = size == 1 || (size == 0 && result.dims.contains(&0));
        require!(is_legal, "the slice must have size 1, not {size}, in collapsed or batch dimension {dim}");
    }
    Ok(result)
}

pub(super) fn scatter(
    operands: &[&ArrayShape],
    dimensions: &IndexingDimensions,
    combiner: &Computation,
) -> Checked<Shape> {
    let count = operands.len();
    require!(
        count >= 3 && count % 2 == 1,
        "it takes arrays, indices and an update for each array, not {count} operands"
    );
    let (inputs, indices, updates) = (&operands[..count / 2], operands[count / 2], &operands[count / 2 + 1..]);
    let (x, update) = (same_dims(inputs)?, same_dims(updates)?);
    inputs.iter().zip(updates).try_for_each(|(input, update)| check_same_element(input, update))?;

    let space = index_space(x, indices, dimensions)?;
    let rank = space.len() + dimensions.window.len();
    require!(update.rank() == rank, "the update {update} must have {rank} dimensions");
    let outer = update.sizes_of(&update.dimensions_except(&[&dimensions.window]));
    require!(outer == space, "the update {update} has {outer:?} windows, but there are {space:?} index vectors");
    for (&at, dim) in dimensions.window.iter().zip(dimensions.operand_window(x.rank())) {
        require!(
            update.dims[at] <= x.dims[dim],
            "dimension {at} of the update {update} exceeds dimension {dim} of {x}"
        );
    }
    check_combiner("combiner", combiner, inputs)?;
    Ok(one_for_each(inputs, &x.dims))
}

/// Checks the dimension numbers of a gather or scatter, and returns the sizes of its array of index vectors.
fn index_space(x: &ArrayShape, indices: &ArrayShape, dimensions: &IndexingDimensions) -> Checked<Dims> {
    let IndexingDimensions { window, collapsed, indexed, operand_batch, indices_batch, index_vector, .. } = dimensions;
    require!(indices.element.is_integer(), "the indices must be integers, not {}", indices.element);
    require!(*index_vector <= indices.rank(), "the indices {indices} cannot hold vectors in dimension {index_vector}");
    let length = indices.dims.get(*index_vector).copied().unwrap_or(1);
    require!(length == indexed.len(), "an index vector has {length} parts, for {} indexed dimensions", indexed.len());

    check_ascending("window dimensions", window)?;
    check_ascending("collapsed dimensions", collapsed)?;
    check_ascending("batch dimensions", operand_batch)?;
    check_distinct("collapsed and batch dimensions", &[collapsed, operand_batch], x)?;
    check_distinct("indexed and batch dimensions", &[indexed, operand_batch], x)?;
    check_distinct("batch dimensions of the indices", &[indices_batch], indices)?;
    let roles = window.len() + collapsed.len() + operand_batch.len();
    check_one_per_dimension("window, collapsed and batch dimensions", roles, x)?;

    require!(!indices_batch.contains(index_vector), "dimension {index_vector} holds index vectors, and is no batch");
    let (batch, other) = (x.sizes_of(operand_batch), indices.sizes_of(indices_batch));
    require!(batch == other, "the batch has sizes {batch:?} in {x}, but {other:?} in the indices {indices}");

    let space = indices.sizes_of(&indices.dimensions_except(&[&[*index_vector]]));
    let rank = space.len() + window.len();
    require!(window.iter().all(|&dim| dim < rank), "the window dimensions {window:?} must be less than {rank}");
    Ok(space)
}

fn check_starts(x: &ArrayShape, starts: &[&ArrayShape]) -> Checked {
    check_one_per_dimension("start indices", starts.len(), x)?;
    for start in starts {
        require!(start.rank() == 0 && start.element.is_integer(), "a start index must be one integer, not {start}");
        check_same_element(starts[0], start)?;
    }
    Ok(())
}

fn check_fits(what: &str, sizes: &[usize], x: &ArrayShape) -> Checked {
    let fits = sizes.len() == x.rank() && sizes.iter().zip(&x.dims).all(|(size, dim)| size <= dim);
    require!(fits, "the {what}, of sizes {sizes:?}, does not fit in {x}");
    Ok(())
}
