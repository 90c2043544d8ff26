//! Ops that work on each element alone.

use std::cmp::Ordering;

use super::Checked;
use super::rules::{check_same_element, same_dims};
use crate::op::{BinaryOp, Comparison, UnaryOp};
use crate::{ArrayShape, ElementType};

/// The one shape that all the operands have.
pub(super) fn common(operands: &[&ArrayShape]) -> Checked<ArrayShape> {
    let first = same_dims(operands)?;
    operands.iter().try_for_each(|other| check_same_element(first, other))?;
    Ok(ArrayShape::new(first.element, &first.dims))
}

pub(super) fn unary(op: UnaryOp, x: &ArrayShape) -> Checked<ArrayShape> {
    use UnaryOp::*;
    let element = x.element;
    let (is_legal, expected) = match op {
        Abs | Sign => (element.is_signed() || element.is_float(), "signed integers or floats"),
        Negate => (element != ElementType::Pred, "integers or floats"),
        Not => (!element.is_float(), "preds or integers"),
        PopulationCount | CountLeadingZeros => (element.is_integer(), "integers"),
        Floor | Ceil | RoundNearestEven | RoundNearestAway | IsFinite | Sqrt | Rsqrt | Cbrt | Exp | Expm1 | Log
        | Log1p | Logistic | Tanh | Sin | Cos | Tan | Erf | ErfInv => (element.is_float(), "floats"),
    };
    require!(is_legal, "it takes {expected}, not {element}");
    Ok(ArrayShape::new(if op == IsFinite { ElementType::Pred } else { element }, &x.dims))
}

pub(super) fn binary(op: BinaryOp, operands: [&ArrayShape; 2]) -> Checked<ArrayShape> {
    use BinaryOp::*;
    let shape = common(&operands)?;
    let element = shape.element;
    let (is_legal, expected) = match op {
        Add | Multiply | Maximum | Minimum => return Ok(shape),
        Subtract | Divide | Remainder | Power => (element != ElementType::Pred, "integers or floats"),
        Atan2 => (element.is_float(), "floats"),
        And | Or | Xor => (!element.is_float(), "preds or integers"),
        ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => (element.is_integer(), "integers"),
    };
    require!(is_legal, "it takes {expected}, not {element}");
    Ok(shape)
}

pub(super) fn compare(comparison: Comparison, operands: [&ArrayShape; 2]) -> Checked<ArrayShape> {
    let shape = common(&operands)?;
    require!(!comparison.total_order || shape.element.is_float(), "total order is for floats, not {}", shape.element);
    Ok(ArrayShape { element: ElementType::Pred, ..shape })
}

pub(super) fn select([condition, on_true, on_false]: [&ArrayShape; 3]) -> Checked<ArrayShape> {
    require!(condition.element == ElementType::Pred, "the condition must hold preds, not {}", condition.element);
    same_dims(&[condition, on_true])?;
    common(&[on_true, on_false])
}

pub(super) fn bitcast(x: &ArrayShape, to: ElementType) -> Checked<ArrayShape> {
    let from = x.element;
    require!((from == ElementType::Pred) == (to == ElementType::Pred), "the bits of {from} cannot be read as {to}");
    let mut result = ArrayShape::new(to, &x.dims);
    match from.bits().cmp(&to.bits()) {
        Ordering::Equal => {}
        Ordering::Greater => result.dims.push(from.bits() / to.bits()),
        Ordering::Less => {
            let ratio = to.bits() / from.bits();
            require!(result.dims.pop() == Some(ratio), "{x} needs a last dimension of size {ratio} to become {to}");
        }
    }
    Ok(result)
}
