//! Integer division, which never fails.

use xlift_hlo::ElementType;

use super::compare::fills_unsigned;
use crate::kernel::Binary;
use crate::math::{Expr, Operand};

/// The quotient, not yet wrapped to a narrow type.
pub fn quotient<'g>(element: ElementType, a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    match b.known() {
        Some(0) => (-1).like(a),
        Some(divisor) if element.is_signed() => signed_by_constant(element, a, a.ty().signed(divisor)),
        Some(divisor) => magnitude_by_constant(a, element.bits() as u32, divisor),
        None => {
            let is_zero = b.equals(0);
            let is_invalid = match element {
                // Dividing the minimum by 1 instead gives the wrapped result.
                ElementType::S32 | ElementType::S64 => is_zero | (a.equals(a.sign_mask()) & b.equals(-1)),
                _ => is_zero,
            };
            let op = if fills_unsigned(element) { Binary::DivUnsigned } else { Binary::Div };
            is_zero.select(-1, a.binary(op, is_invalid.select(1, b)))
        }
    }
}

pub fn remainder<'g>(element: ElementType, a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    match b.known() {
        Some(divisor) if divisor.is_power_of_two() && !element.is_signed() => a & (divisor - 1),
        Some(divisor) if divisor.is_power_of_two() => a - (quotient(element, a, b) << divisor.ilog2()),
        _ => a - quotient(element, a, b) * b,
    }
}

fn signed_by_constant(element: ElementType, a: Expr, divisor: i64) -> Expr {
    let magnitude = divisor.unsigned_abs();
    let sign = a.sar(a.ty().bits() - 1);
    let quotient = if magnitude.is_power_of_two() {
        // A shift rounds down, so a negative dividend is first moved up.
        (a + (sign & (magnitude - 1))).sar(magnitude.ilog2())
    } else {
        (magnitude_by_constant((a ^ sign) - sign, element.bits() as u32 - 1, magnitude) ^ sign) - sign
    };
    if divisor < 0 { -quotient } else { quotient }
}

/// Divides an unsigned `a` that is at most `2^digits`, by Granlund and Montgomery's method: multiplies by a scaled
/// reciprocal, rounded up by too little to reach the next quotient.
fn magnitude_by_constant(a: Expr, digits: u32, divisor: u64) -> Expr {
    let (width, log) = (a.ty().bits(), divisor.ilog2());
    if divisor.is_power_of_two() {
        return a >> log;
    }
    let reciprocal = |scale: u32| (u128::MAX >> (128 - scale)) / u128::from(divisor) + 1;
    if 2 * digits < width {
        let scale = digits + log + 1;
        return (a * reciprocal(scale) as u64) >> scale;
    }
    let scale = width + log;
    let excess = reciprocal(scale) * u128::from(divisor) - (1 << scale);
    if excess << digits < 1 << scale {
        return a.mul_high(reciprocal(scale) as u64) >> log;
    }
    // The reciprocal needs one more bit than the register has. That bit adds `a`, in halves so as not to overflow.
    let high = a.mul_high(reciprocal(scale + 1) as u64);
    (((a - high) >> 1) + high) >> log
}
