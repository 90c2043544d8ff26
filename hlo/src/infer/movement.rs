//! Ops that place elements by their coordinates alone.

use super::Checked;
use super::rules::*;
use super::window::padded;
use crate::op::{Padding, SliceRange};
use crate::{ArrayShape, ElementType};

pub(super) fn iota(shape: &ArrayShape, dimension: usize) -> Checked<ArrayShape> {
    require!(shape.element != ElementType::Pred, "it makes integers or floats, not pred");
    check_dimension(dimension, shape)?;
    Ok(shape.clone())
}

pub(super) fn broadcast(x: &ArrayShape, sizes: &[usize], dimensions: &[usize]) -> Checked<ArrayShape> {
    let result = ArrayShape::new(x.element, sizes);
    check_array(&result)?;
    check_one_per_dimension("broadcast dimensions", dimensions.len(), x)?;
    check_distinct("broadcast dimensions", &[dimensions], &result)?;
    for (dim, (&size, &target)) in x.dims.iter().zip(dimensions).enumerate() {
        require!(size == 1 || size == sizes[target], "dimension {dim} of {x} cannot be dimension {target} of {result}");
    }
    Ok(result)
}

pub(super) fn reshape(x: &ArrayShape, sizes: &[usize]) -> Checked<ArrayShape> {
    let result = ArrayShape::new(x.element, sizes);
    check_array(&result)?;
    let (before, after) = (x.elements(), result.elements());
    require!(before == after, "{x} has {before} elements, but {result} has {after}");
    Ok(result)
}

pub(super) fn transpose(x: &ArrayShape, permutation: &[usize]) -> Checked<ArrayShape> {
    check_one_per_dimension("permuted dimensions", permutation.len(), x)?;
    check_distinct("permuted dimensions", &[permutation], x)?;
    Ok(ArrayShape::new(x.element, &x.sizes_of(permutation)))
}

pub(super) fn reverse(x: &ArrayShape, dimensions: &[usize]) -> Checked<ArrayShape> {
    check_distinct("reversed dimensions", &[dimensions], x)?;
    Ok(ArrayShape::new(x.element, &x.dims))
}

pub(super) fn slice(x: &ArrayShape, ranges: &[SliceRange]) -> Checked<ArrayShape> {
    check_one_per_dimension("ranges", ranges.len(), x)?;
    let mut result = ArrayShape::scalar(x.element);
    for (dim, (&size, &SliceRange { start, limit, stride })) in x.dims.iter().zip(ranges).enumerate() {
        require!(start <= limit && limit <= size, "{start}:{limit} is not a range in dimension {dim}, of size {size}");
        require!(stride > 0, "the stride in dimension {dim} must be positive");
        check_distance("stride", stride, x, dim)?;
        result.dims.push((limit - start).div_ceil(stride));
    }
    Ok(result)
}

pub(super) fn concatenate(pieces: &[&ArrayShape], dimension: usize) -> Checked<ArrayShape> {
    let (first, rest) = pieces.split_first().ok_or("it needs at least one operand")?;
    check_dimension(dimension, first)?;
    let mut result = ArrayShape::new(first.element, &first.dims);
    for piece in rest {
        check_same_element(first, piece)?;
        let agrees = |dim| dim == dimension || piece.dims[dim] == first.dims[dim];
        let fits = piece.rank() == first.rank() && (0..first.rank()).all(agrees);
        require!(fits, "{first} and {piece} may differ only in dimension {dimension}");
        result.dims[dimension] = result.dims[dimension].saturating_add(piece.dims[dimension]);
    }
    Ok(result)
}

pub(super) fn pad([x, value]: [&ArrayShape; 2], padding: &[Padding]) -> Checked<ArrayShape> {
    check_scalar("padding value", value, x.element)?;
    check_one_per_dimension("paddings", padding.len(), x)?;
    padded(x, padding.iter().copied().enumerate())
}
