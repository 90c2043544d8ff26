//! Ops that place elements by their coordinates alone.

use std::iter::repeat_n;

use super::draft::Draft;
use super::view::View;
use super::{Bits, scalar};
use crate::op::{Padding, SliceRange};
use crate::{ArrayShape, Literal, Result};

/// The elements of `x` that a view visits.
pub(super) fn read(shape: &ArrayShape, x: &Literal, view: &View) -> Result<Literal> {
    Ok(Draft::from_elements(shape, view.positions().map(|position| x.wide_bits(position)))?.finish())
}

pub(super) fn iota(shape: &ArrayShape, dimension: usize) -> Result<Literal> {
    let mut coordinates = View::repeat(&shape.dims);
    coordinates.axes[dimension].stride = 1;
    let elements = coordinates.positions().map(|coordinate| scalar::from_integer(shape.element, coordinate as i128));
    Ok(Draft::from_elements(shape, elements)?.finish())
}

pub(super) fn broadcast(shape: &ArrayShape, x: &Literal, dimensions: &[usize]) -> Result<Literal> {
    let mut view = View::repeat(&shape.dims);
    for (axis, &dim) in View::whole(x.shape()).axes.into_iter().zip(dimensions) {
        if axis.size != 1 {
            view.axes[dim] = axis;
        }
    }
    read(shape, x, &view)
}

pub(super) fn transpose(shape: &ArrayShape, x: &Literal, permutation: &[usize]) -> Result<Literal> {
    read(shape, x, &View::whole(x.shape()).select(permutation))
}

pub(super) fn reverse(shape: &ArrayShape, x: &Literal, dimensions: &[usize]) -> Result<Literal> {
    let mut view = View::whole(shape);
    dimensions.iter().for_each(|&dim| view.reverse(dim));
    read(shape, x, &view)
}

pub(super) fn slice(shape: &ArrayShape, x: &Literal, ranges: &[SliceRange]) -> Result<Literal> {
    let mut view = View::whole(x.shape());
    for (dim, range) in ranges.iter().enumerate() {
        view.narrow(dim, range.start, shape.dims[dim], range.stride);
    }
    read(shape, x, &view)
}

pub(super) fn concatenate(shape: &ArrayShape, pieces: &[Literal], dimension: usize) -> Result<Literal> {
    let mut result = Draft::zeroed(shape)?;
    let mut start = 0;
    for piece in pieces {
        let (mut to, size) = (View::whole(shape), piece.shape().dims[dimension]);
        to.narrow(dimension, start, size, 1);
        result.copy(&to, piece, &View::whole(piece.shape()));
        start += size;
    }
    Ok(result.finish())
}

pub(super) fn pad(x: &Literal, value: Bits, padding: &[Padding]) -> Result<Literal> {
    let mut shape = ArrayShape::new(x.shape().element, &x.shape().dims);
    for (size, &Padding { low, high, interior }) in shape.dims.iter_mut().zip(padding) {
        *size = ((*size + size.saturating_sub(1) * interior) as i64 + low + high) as usize;
    }
    let mut result = Draft::from_elements(&shape, repeat_n(value, shape.elements()))?;

    let (mut from, mut to) = (View::whole(x.shape()), View::whole(&shape));
    for (dim, &Padding { low, high, interior }) in padding.iter().enumerate() {
        let step = interior + 1;
        let cut_by = |edge: i64| (edge.min(0).unsigned_abs() as usize).div_ceil(step);
        let kept = x.shape().dims[dim].saturating_sub(cut_by(low) + cut_by(high));
        if kept == 0 {
            return Ok(result.finish());
        }
        from.narrow(dim, cut_by(low), kept, 1);
        // A lone element takes no step, however large the interior padding is.
        to.narrow(dim, (low + (cut_by(low) * step) as i64) as usize, kept, if kept == 1 { 1 } else { step });
    }
    result.copy(&to, x, &from);
    Ok(result.finish())
}
