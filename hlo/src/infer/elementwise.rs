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
    let is_inexact = element.real().is_float();
    let (is_legal, expected) = match op {
        Abs | Sign => (element.is_signed() || is_inexact, "signed integers, floats or complex numbers"),
        Negate => (element != ElementType::Pred, "numbers"),
        Not => (!is_inexact, "preds or integers"),
        PopulationCount | CountLeadingZeros => (element.is_integer(), "integers"),
        Floor | Ceil | RoundNearestEven | RoundNearestAway | IsFinite | Erf | Erfc | ErfInv => {
            (element.is_float(), "floats")
        }
        Real | Imag | Sqrt | Rsqrt | Cbrt | Exp | Expm1 | Exp2 | Log | Log1p | Log2 | Logistic | Sin | Cos | Tan
        | Asin | Acos | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => (is_inexact, "floats or complex numbers"),
    };
    require!(is_legal, "it takes {expected}, not {element}");
    let result = match op {
        IsFinite => ElementType::Pred,
        Abs | Real | Imag => element.real(),
        _ => element,
    };
    Ok(ArrayShape::new(result, &x.dims))
}

/// The one shape of operands that must hold real floats.
pub(super) fn floats(operands: &[&ArrayShape]) -> Checked<ArrayShape> {
    let shape = common(operands)?;
    require!(shape.element.is_float(), "it takes floats, not {}", shape.element);
    Ok(shape)
}

pub(super) fn complex(parts: [&ArrayShape; 2]) -> Checked<ArrayShape> {
    let shape = common(&parts)?;
    let element = shape.element.complex().ok_or_else(|| format!("it takes f32 or f64, not {}", shape.element))?;
    Ok(ArrayShape { element, ..shape })
}

pub(super) fn reduce_precision(x: &ArrayShape, exponent_bits: u32) -> Checked<ArrayShape> {
    require!(exponent_bits > 0, "it needs at least one exponent bit");
    floats(&[x])
}

pub(super) fn binary(op: BinaryOp, operands: [&ArrayShape; 2]) -> Checked<ArrayShape> {
    use BinaryOp::*;
    let shape = common(&operands)?;
    let element = shape.element;
    let (is_legal, expected) = match op {
        Add | Multiply | Maximum | Minimum => return Ok(shape),
        Subtract | Divide | Power => (element != ElementType::Pred, "numbers"),
        Remainder => (element.is_integer() || element.is_float(), "integers or floats"),
        Atan2 => (element.real().is_float(), "floats or complex numbers"),
        And | Or | Xor => (!element.real().is_float(), "preds or integers"),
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
    let spare_bits = |element: ElementType| element.bits() - element.value_bits();
    require!(spare_bits(from) == spare_bits(to), "the bits of {from} cannot be read as {to}");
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
