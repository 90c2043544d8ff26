//! Elementwise ops on whole arrays.

use super::draft::Draft;
use super::scalar;
use crate::{ArrayShape, Literal, Op, Result};

pub(super) fn map(op: &Op, shape: &ArrayShape, operands: &[Literal]) -> Result<Literal> {
    let ty = operands[0].shape().element;
    let elements =
        (0..shape.elements()).map(|position| scalar::apply(op, ty, |number| operands[number].wide_bits(position)));
    Ok(Draft::from_elements(shape, elements)?.finish())
}

pub(super) fn bitcast(shape: &ArrayShape, x: &Literal) -> Result<Literal> {
    let (from, to) = (x.shape().element.bits(), shape.element.bits());
    let element = |position: usize| {
        if from >= to {
            let parts = from / to;
            x.wide_bits(position / parts) >> (position % parts * to) & shape.element.value_mask()
        } else {
            let parts = to / from;
            (0..parts).map(|part| x.wide_bits(position * parts + part) << (part * from)).sum()
        }
    };
    Ok(Draft::from_elements(shape, (0..shape.elements()).map(element))?.finish())
}
