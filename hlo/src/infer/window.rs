//! The sizes of padded arrays, and the windows that fit in them.

use super::Checked;
use super::rules::check_distance;
use crate::op::{Padding, WindowDimension};
use crate::{ArrayShape, Dims};

/// `x` with these dimensions padded. It must be within the limits even before negative edges shrink it.
pub(super) fn padded(x: &ArrayShape, padding: impl Iterator<Item = (usize, Padding)>) -> Checked<ArrayShape> {
    let mut result = ArrayShape::new(x.element, &x.dims);
    let mut widest = result.clone();
    for (dim, Padding { low, high, interior }) in padding {
        for amount in [low.unsigned_abs() as usize, high.unsigned_abs() as usize, interior] {
            check_distance("padding", amount, x, dim)?;
        }
        let dilated = x.dims[dim].saturating_sub(1).saturating_mul(interior).saturating_add(x.dims[dim]);
        widest.dims[dim] = dilated.saturating_add((low.max(0) + high.max(0)) as usize);
        let limit = ArrayShape::MAX_ELEMENTS;
        require!(widest.is_within_limits(), "once padded, {x} has more than {limit} elements");
        let size = dilated as i64 + low + high;
        require!(size >= 0, "padding dimension {dim} of {x} by {low} and {high} gives it a size of {size}");
        result.dims[dim] = size as usize;
    }
    Ok(result)
}

/// How many windows fit along each of the distinct dimensions `dims` of `x`.
pub(super) fn window_counts(x: &ArrayShape, dims: &[usize], window: &[WindowDimension]) -> Checked<Dims> {
    require!(window.len() == dims.len(), "the window needs {} dimensions, not {}", dims.len(), window.len());
    let padded = padded(x, dims.iter().zip(window).map(|(&dim, window)| (dim, window.padding)))?;
    let mut volume = 1usize;
    let mut counts = Dims::new();
    for (&dim, &WindowDimension { size, stride, dilation, .. }) in dims.iter().zip(window) {
        for (what, amount) in [("window size", size), ("window stride", stride), ("window dilation", dilation)] {
            require!(amount > 0, "the {what} in dimension {dim} must be positive");
            check_distance(what, amount, &padded, dim)?;
        }
        let span = (size - 1).saturating_mul(dilation).saturating_add(1);
        check_distance("dilated window size", span, &padded, dim)?;
        volume = volume.saturating_mul(size);
        counts.push(padded.dims[dim].checked_sub(span).map_or(0, |room| room / stride + 1));
    }
    require!(volume <= ArrayShape::MAX_ELEMENTS, "the window has more than {} elements", ArrayShape::MAX_ELEMENTS);
    Ok(counts)
}
