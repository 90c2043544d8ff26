//! The scalars that rules look for and make.

use crate::op::BinaryOp;
use crate::{ElementKind, ElementType, Literal};

/// `value` as a scalar of a real type. A float rounds, and a negative integer wraps.
pub(super) fn number(element: ElementType, value: f64) -> Literal {
    Literal::scalar_from_bits(element, number_bits(element, value))
}

fn number_bits(element: ElementType, value: f64) -> u64 {
    if element.is_float() { element.encode(value) } else { value as i128 as u64 & all_ones(element) }
}

fn all_ones(element: ElementType) -> u64 {
    element.value_mask() as u64
}

/// The bits of the `y` for which `op(x, y)` is always `x`.
pub fn right_identity(op: BinaryOp, element: ElementType) -> Option<u64> {
    use BinaryOp::*;
    let ones = all_ones(element);
    if let (Some(format), Add | Subtract | Maximum | Minimum) = (element.float_format(), op) {
        let greatest = format.largest() + u64::from(!element.lacks_infinities());
        match op {
            Minimum => return Some(greatest),
            Maximum => return Some(if format.is_signed { greatest | format.sign_bit() } else { 0 }),
            // The one type with no sign has no zero either.
            _ if !format.is_signed => return None,
            _ => {}
        }
    }
    Some(match (op, element.kind()) {
        // Adding +0 would turn -0 into +0.
        (Add, _) => number_bits(element, -0.0),
        (Subtract | Or | Xor | ShiftLeft | ShiftRightArithmetic | ShiftRightLogical, _) => 0,
        (Multiply | Divide | Power, _) => number_bits(element, 1.0),
        (Maximum, ElementKind::Signed) => ones ^ (ones >> 1),
        (Minimum, ElementKind::Signed) => ones >> 1,
        (Maximum, _) => 0,
        (Minimum | And, _) => ones,
        (Remainder | Atan2, _) => return None,
    })
}

/// The bits of the `y` for which `op(x, y)` is always `y`. Floats have none, because of NaN.
pub(super) fn right_absorber(op: BinaryOp, element: ElementType) -> Option<u64> {
    match op {
        BinaryOp::Multiply | BinaryOp::And if !element.is_float() => Some(0),
        BinaryOp::Or => Some(all_ones(element)),
        _ => None,
    }
}

/// One over a float scalar, when multiplying by it is exactly dividing by the scalar.
pub(super) fn exact_reciprocal(divisor: &Literal) -> Option<Literal> {
    const FRACTION: u64 = (1 << 52) - 1;
    let value = divisor.number(0);
    let is_power_of_two = value.is_normal() && value.to_bits() & FRACTION == 0;
    let reciprocal = is_power_of_two.then(|| number(divisor.shape().element, value.recip()))?;
    (reciprocal.number(0) * value == 1.0).then_some(reciprocal)
}

/// A signed type that can count to `size`.
pub(in crate::passes) fn index_type(size: usize) -> ElementType {
    if i32::try_from(size).is_ok() { ElementType::S32 } else { ElementType::S64 }
}
