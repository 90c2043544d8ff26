//! Integers of every width, and `pred`s, computed in `i128`.

use crate::ElementType;
use crate::op::{BinaryOp, UnaryOp};

pub(super) fn value(ty: ElementType, bits: u64) -> i128 {
    if ty.is_signed() { sign_extended(ty, bits).into() } else { bits.into() }
}

fn sign_extended(ty: ElementType, bits: u64) -> i64 {
    let spare = 64 - ty.bits();
    (bits << spare) as i64 >> spare
}

fn wrap(ty: ElementType, x: i128) -> u64 {
    (x as u128 & ty.value_mask()) as u64
}

pub(super) fn unary(op: UnaryOp, ty: ElementType, bits: u64) -> u64 {
    let x = value(ty, bits);
    let result = match op {
        UnaryOp::Abs => x.abs(),
        UnaryOp::Negate => -x,
        UnaryOp::Sign => x.signum(),
        UnaryOp::Not => !x,
        UnaryOp::PopulationCount => bits.count_ones().into(),
        UnaryOp::CountLeadingZeros => i128::from(bits.leading_zeros()) - (64 - ty.bits() as i128),
        _ => unreachable!("{} takes floats", op.name()),
    };
    wrap(ty, result)
}

pub(super) fn binary(op: BinaryOp, ty: ElementType, a: u64, b: u64) -> u64 {
    let (x, y) = (value(ty, a), value(ty, b));
    let shift = b.min(64);
    let result = match op {
        BinaryOp::Add if ty == ElementType::Pred => x | y,
        BinaryOp::Add => x + y,
        BinaryOp::Subtract => x - y,
        BinaryOp::Multiply => x.wrapping_mul(y),
        BinaryOp::Divide => x.checked_div(y).unwrap_or(-1),
        BinaryOp::Remainder => x.checked_rem(y).unwrap_or(x),
        BinaryOp::Maximum => x.max(y),
        BinaryOp::Minimum => x.min(y),
        BinaryOp::Power if y < 0 && x.abs() != 1 => 0,
        BinaryOp::Power => wrapping_power(x, y.unsigned_abs()),
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::ShiftLeft => x << shift,
        BinaryOp::ShiftRightArithmetic => i128::from(sign_extended(ty, a)) >> shift,
        BinaryOp::ShiftRightLogical => i128::from(a) >> shift,
        BinaryOp::Atan2 => unreachable!("atan2 takes floats"),
    };
    wrap(ty, result)
}

fn wrapping_power(base: i128, exponent: u128) -> i128 {
    let digits = (0..u128::BITS - exponent.leading_zeros()).rev().map(|digit| exponent >> digit & 1);
    digits.fold(1i128, |power, digit| power.wrapping_mul(power).wrapping_mul(if digit == 1 { base } else { 1 }))
}
