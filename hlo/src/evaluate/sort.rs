//! Ops that order elements.

use std::cmp::Reverse;

use super::draft::{Draft, try_collect};
use super::function::ScalarFunction;
use super::view::View;
use super::{Bits, scalar};
use crate::{ArrayShape, Literal, Result};

pub(super) fn sort(
    shapes: &[&ArrayShape],
    inputs: &[Literal],
    dimension: usize,
    mut comparator: ScalarFunction,
) -> Result<Vec<Literal>> {
    let mut results = shapes.iter().map(|shape| Draft::zeroed(shape)).collect::<Result<Vec<_>>>()?;
    let whole = View::whole(shapes[0]);
    let line = whole.select(&[dimension]).table()?;
    let (mut order, mut scratch) = (try_collect(line.iter().copied())?, try_collect(line.iter().copied())?);
    for start in whole.select(&shapes[0].dimensions_except(&[&[dimension]])).positions() {
        order.copy_from_slice(&line);
        merge_sort(&mut order, &mut scratch, |a, b| {
            comparator.holds(inputs.iter().flat_map(|input| [input.wide_bits(start + a), input.wide_bits(start + b)]))
        })?;
        for (result, input) in results.iter_mut().zip(inputs) {
            line.iter().zip(&order).for_each(|(to, from)| result.set(start + to, input.wide_bits(start + from)));
        }
    }
    Ok(results.into_iter().map(Draft::finish).collect())
}

pub(super) fn top_k(shapes: &[&ArrayShape], x: &Literal, k: usize) -> Result<Vec<Literal>> {
    let (mut values, mut positions) = (Draft::zeroed(shapes[0])?, Draft::zeroed(shapes[1])?);
    let (ty, length) = (x.shape().element, x.shape().dims[x.shape().rank() - 1]);
    let mut order = try_collect(0..length)?;
    for row in 0..x.shape().elements() / length {
        let element = |position| x.wide_bits(row * length + position);
        order.sort_unstable_by_key(|&position| (Reverse(scalar::rank(ty, element(position) as u64)), position));
        for (place, &position) in order[..k].iter().enumerate() {
            values.set(row * k + place, element(position));
            positions.set(row * k + place, position as Bits);
        }
    }
    Ok(vec![values.finish(), positions.finish()])
}

/// A stable sort. Unlike the standard library's, it bears a comparator that fails or is not a consistent order.
fn merge_sort(
    items: &mut Vec<usize>,
    scratch: &mut Vec<usize>,
    mut is_before: impl FnMut(usize, usize) -> Result<bool>,
) -> Result<()> {
    let mut run = 1;
    while run < items.len() {
        scratch.clear();
        for pair in items.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let ([a, ..], [b, ..]) = (left, right) {
                let side = if is_before(*b, *a)? { &mut right } else { &mut left };
                scratch.extend(side.split_off_first());
            }
            scratch.extend(left.iter().chain(right));
        }
        std::mem::swap(items, scratch);
        run *= 2;
    }
    Ok(())
}
