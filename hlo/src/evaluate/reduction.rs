//! Ops that fold groups of elements.

use std::iter::repeat_n;

use super::draft::Draft;
use super::function::ScalarFunction;
use super::movement::pad;
use super::view::View;
use super::{Bits, scalar};
use crate::op::{BinaryOp, WindowDimension};
use crate::{ArrayShape, ElementType, Literal, Result};

/// A window of at most this many narrow floats is summed in their own type, as StableHLO's tests expect.
const SHORT_WINDOW: usize = 16;

pub(super) fn reduce(
    shapes: &[&ArrayShape],
    operands: &[Literal],
    dimensions: &[usize],
    combiner: ScalarFunction,
) -> Result<Vec<Literal>> {
    let (inputs, inits) = operands.split_at(shapes.len());
    let x = inputs[0].shape();
    let starts = View::whole(x).select(&x.dimensions_except(&[dimensions]));
    fold(shapes, inputs, inits, &starts, &View::whole(x).select(dimensions), combiner, true)
}

pub(super) fn reduce_window(
    shapes: &[&ArrayShape],
    operands: &[Literal],
    window: &[WindowDimension],
    combiner: ScalarFunction,
) -> Result<Vec<Literal>> {
    let (inputs, inits) = operands.split_at(shapes.len());
    let padding: Vec<_> = window.iter().map(|dim| dim.padding).collect();
    let padded = inputs.iter().zip(inits).map(|(input, init)| pad(input, init.wide_bits(0), &padding));
    let padded = padded.collect::<Result<Vec<_>>>()?;
    let (starts, members) = windows(View::whole(padded[0].shape()), window, &shapes[0].dims);
    fold(shapes, &padded, inits, &starts, &members, combiner, members.positions().len() > SHORT_WINDOW)
}

pub(super) fn select_and_scatter(
    shape: &ArrayShape,
    operands: &[Literal],
    window: &[WindowDimension],
    mut select: ScalarFunction,
    mut scatter: ScalarFunction,
) -> Result<Literal> {
    const PADDING: Bits = u64::MAX as Bits;
    let (x, source, init) = (&operands[0], &operands[1], &operands[2]);
    let mut result = Draft::from_elements(shape, repeat_n(init.wide_bits(0), shape.elements()))?;
    if source.shape().elements() == 0 {
        return Ok(result.finish());
    }
    // The windows slide over the positions of `x`, among which padding can be told apart.
    let positions = Draft::from_elements(&shape.with_element(ElementType::U64), 0..shape.elements() as Bits)?.finish();
    let positions = pad(&positions, PADDING, &window.iter().map(|dim| dim.padding).collect::<Vec<_>>())?;
    let (starts, members) = windows(View::whole(positions.shape()), window, &source.shape().dims);
    let members = members.table()?;

    for (number, start) in starts.positions().enumerate() {
        let candidates = members.iter().map(|member| positions.wide_bits(start + member));
        let mut candidates = candidates.filter(|&position| position != PADDING).map(|position| position as usize);
        let Some(mut chosen) = candidates.next() else { continue };
        for candidate in candidates {
            if !select.holds([x.wide_bits(chosen), x.wide_bits(candidate)])? {
                chosen = candidate;
            }
        }
        result.set(chosen, scatter.call([result.get(chosen), source.wide_bits(number)])?[0]);
    }
    Ok(result.finish())
}

/// Where each of `counts` windows starts in a view of a padded array, and the offsets of its members from there.
pub(super) fn windows(padded: View, window: &[WindowDimension], counts: &[usize]) -> (View, View) {
    let (mut starts, mut members) = (padded.clone(), padded);
    for (axis, (dim, &count)) in window.iter().zip(counts).enumerate() {
        starts.narrow(axis, 0, count, dim.stride);
        members.narrow(axis, 0, dim.size, dim.dilation);
        if dim.reversed {
            members.reverse(axis);
        }
    }
    (starts, members)
}

/// For each start, folds the initial values and then the members, in order. If it `widens`, narrow floats are summed in
/// `f32`.
fn fold(
    shapes: &[&ArrayShape],
    inputs: &[Literal],
    inits: &[Literal],
    starts: &View,
    members: &View,
    mut combiner: ScalarFunction,
    widens: bool,
) -> Result<Vec<Literal>> {
    let members = members.table()?;
    if let Some(op) = combiner.as_binary_op() {
        let (x, ty) = (&inputs[0], shapes[0].element);
        let is_narrow_sum = widens && op == BinaryOp::Add && ty.is_float() && ty.bits() < 32;
        let wide = if is_narrow_sum { ElementType::F32 } else { ty };
        let widen = |bits| scalar::convert(ty, wide, bits);
        let totals = starts.positions().map(|start| {
            let elements = members.iter().map(|member| widen(x.wide_bits(start + member)));
            scalar::convert(
                wide,
                ty,
                elements.fold(widen(inits[0].wide_bits(0)), |a, b| scalar::binary(op, wide, a, b)),
            )
        });
        return Ok(vec![Draft::from_elements(shapes[0], totals)?.finish()]);
    }

    let mut results = shapes.iter().map(|shape| Draft::zeroed(shape)).collect::<Result<Vec<_>>>()?;
    let mut totals = vec![0; inits.len()];
    for (position, start) in starts.positions().enumerate() {
        totals.iter_mut().zip(inits).for_each(|(total, init)| *total = init.wide_bits(0));
        for member in &members {
            let elements = inputs.iter().map(|input| input.wide_bits(start + member));
            let combined = combiner.call(totals.iter().copied().chain(elements))?;
            totals.copy_from_slice(combined);
        }
        results.iter_mut().zip(&totals).for_each(|(result, &total)| result.set(position, total));
    }
    Ok(results.into_iter().map(Draft::finish).collect())
}
