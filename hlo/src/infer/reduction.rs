//! Ops that fold or order elements.

use super::Checked;
use super::rules::*;
use super::window::window_counts;
use crate::op::WindowDimension;
use crate::{ArrayShape, Computation, Dims, ElementType, Shape};

pub(super) fn reduce(operands: &[&ArrayShape], dimensions: &[usize], combiner: &Computation) -> Checked<Shape> {
    let inputs = folded_inputs(operands, combiner)?;
    let x = inputs[0];
    check_ascending("reduced dimensions", dimensions)?;
    check_distinct("reduced dimensions", &[dimensions], x)?;
    Ok(one_for_each(inputs, &x.sizes_of(&x.dimensions_except(&[dimensions]))))
}

pub(super) fn reduce_window(
    operands: &[&ArrayShape],
    window: &[WindowDimension],
    combiner: &Computation,
) -> Checked<Shape> {
    let inputs = folded_inputs(operands, combiner)?;
    Ok(one_for_each(inputs, &windows(inputs[0], window)?))
}

pub(super) fn select_and_scatter(
    [x, source, init]: [&ArrayShape; 3],
    window: &[WindowDimension],
    select: &Computation,
    scatter: &Computation,
) -> Checked<ArrayShape> {
    check_same_element(x, source)?;
    check_scalar("initial value", init, x.element)?;
    let is_dense = window.iter().all(|dim| dim.dilation == 1 && dim.padding.interior == 0);
    require!(is_dense, "neither its window nor its operand can be dilated");
    let counts = windows(x, window)?;
    require!(source.dims == counts, "the source {source} needs an element for each of {counts:?} windows");
    check_comparator("select function", select, &[x])?;
    check_combiner("scatter function", scatter, &[x])?;
    Ok(ArrayShape::new(x.element, &x.dims))
}

pub(super) fn sort(inputs: &[&ArrayShape], dimension: usize, comparator: &Computation) -> Checked<Shape> {
    let x = same_dims(inputs)?;
    check_dimension(dimension, x)?;
    check_comparator("comparator", comparator, inputs)?;
    Ok(one_for_each(inputs, &x.dims))
}

pub(super) fn top_k(x: &ArrayShape, k: usize) -> Checked<Shape> {
    require!(!x.element.is_complex(), "it needs a total order, which {} lacks", x.element);
    let mut dims = x.dims.clone();
    let length = dims.pop().ok_or("the operand needs at least one dimension")?;
    require!(k <= length, "it cannot take {k} values from a row of {length}");
    require!(i32::try_from(length).is_ok(), "the positions in a row of {length} do not fit in s32");
    dims.push(k);
    Ok(Shape::tuple([Shape::array(x.element, &dims), Shape::array(ElementType::S32, &dims)]))
}

/// The arrays among `[x..., init...]`, of which there is at least one.
fn folded_inputs<'a>(operands: &'a [&'a ArrayShape], combiner: &Computation) -> Checked<&'a [&'a ArrayShape]> {
    let count = operands.len();
    require!(count.is_multiple_of(2), "it takes arrays and an initial value for each, not {count} operands");
    let (inputs, inits) = operands.split_at(count / 2);
    same_dims(inputs)?;
    inputs.iter().zip(inits).try_for_each(|(input, init)| check_scalar("initial value", init, input.element))?;
    check_combiner("combiner", combiner, inputs)?;
    Ok(inputs)
}

fn windows(x: &ArrayShape, window: &[WindowDimension]) -> Checked<Dims> {
    require!(window.iter().all(|dim| !dim.reversed), "only a convolution's window can be reversed");
    window_counts(x, &x.dimensions_except(&[]), window)
}
