//! What each elementwise op does to one element.

use super::float;
use crate::op::{BinaryOp, Comparison, Direction, UnaryOp};
use crate::{ElementType, Op};

/// Whether [`apply`] takes this op.
pub(super) fn is_elementwise(op: &Op) -> bool {
    matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Clamp | Op::Convert(_))
}

/// Applies an elementwise op whose first operand has type `ty`. `operand` gives each by its number.
#[inline]
pub(super) fn apply(op: &Op, ty: ElementType, operand: impl Fn(usize) -> u64) -> u64 {
    match *op {
        Op::Unary(op) if ty.is_float() => float_unary(op, ty, operand(0)),
        Op::Unary(op) => integer_unary(op, ty, operand(0)),
        Op::Binary(op) => binary(op, ty, operand(0), operand(1)),
        Op::Compare(comparison) => compare(comparison, ty, operand(0), operand(1)).into(),
        Op::Select => operand(if operand(0) == 1 { 1 } else { 2 }),
        Op::Clamp => binary(BinaryOp::Minimum, ty, binary(BinaryOp::Maximum, ty, operand(1), operand(0)), operand(2)),
        Op::Convert(to) => convert(ty, to, operand(0)),
        _ => unreachable!("{} is not elementwise", op.name()),
    }
}

#[inline]
pub(super) fn binary(op: BinaryOp, ty: ElementType, a: u64, b: u64) -> u64 {
    if ty.is_float() { float_binary(op, ty, a, b) } else { integer_binary(op, ty, a, b) }
}

pub(super) fn convert(from: ElementType, to: ElementType, bits: u64) -> u64 {
    if from == to {
        return bits;
    }
    if !from.is_float() {
        return from_integer(to, integer(from, bits));
    }
    let x = float::decode(from, bits);
    if to.is_float() {
        float::round(to, x)
    } else if to == ElementType::Pred {
        (x != 0.0).into()
    } else {
        let least = if to.is_signed() { -i128::from(top_bit(to)) } else { 0 };
        from_integer(to, (x as i128).clamp(least, least + i128::from(mask(to))))
    }
}

/// An integer as an element of any type.
pub(super) fn from_integer(ty: ElementType, x: i128) -> u64 {
    match ty {
        ElementType::Pred => (x != 0).into(),
        _ if ty.is_float() => float::round_integer(ty, x),
        _ => x as u64 & mask(ty),
    }
}

/// A number that sorts as the element does, with floats in total order.
pub(super) fn rank(ty: ElementType, bits: u64) -> i128 {
    if ty.is_float() && bits & top_bit(ty) != 0 { !i128::from(bits ^ top_bit(ty)) } else { integer(ty, bits) }
}

/// All the bits of an element.
pub(super) fn mask(ty: ElementType) -> u64 {
    if ty == ElementType::Pred { 1 } else { u64::MAX >> (64 - ty.bits()) }
}

fn top_bit(ty: ElementType) -> u64 {
    1 << (ty.bits() - 1)
}

fn sign_extended(ty: ElementType, bits: u64) -> i64 {
    let spare = 64 - ty.bits();
    (bits << spare) as i64 >> spare
}

fn integer(ty: ElementType, bits: u64) -> i128 {
    if ty.is_signed() { sign_extended(ty, bits).into() } else { bits.into() }
}

fn compare(Comparison { direction, total_order }: Comparison, ty: ElementType, a: u64, b: u64) -> bool {
    let order = if ty.is_float() && !total_order {
        float::decode(ty, a).partial_cmp(&float::decode(ty, b))
    } else {
        Some(rank(ty, a).cmp(&rank(ty, b)))
    };
    let Some(order) = order else { return direction == Direction::Ne };
    match direction {
        Direction::Eq => order.is_eq(),
        Direction::Ne => order.is_ne(),
        Direction::Lt => order.is_lt(),
        Direction::Le => order.is_le(),
        Direction::Gt => order.is_gt(),
        Direction::Ge => order.is_ge(),
    }
}

fn integer_unary(op: UnaryOp, ty: ElementType, bits: u64) -> u64 {
    let x = integer(ty, bits);
    let result = match op {
        UnaryOp::Abs => x.abs(),
        UnaryOp::Negate => -x,
        UnaryOp::Sign => x.signum(),
        UnaryOp::Not => !x,
        UnaryOp::PopulationCount => bits.count_ones().into(),
        UnaryOp::CountLeadingZeros => i128::from(bits.leading_zeros()) - (64 - ty.bits() as i128),
        _ => unreachable!("{} takes floats", op.name()),
    };
    result as u64 & mask(ty)
}

fn float_unary(op: UnaryOp, ty: ElementType, bits: u64) -> u64 {
    let x = float::decode(ty, bits);
    let result = match op {
        UnaryOp::Abs => return bits & !top_bit(ty),
        UnaryOp::Negate => return bits ^ top_bit(ty),
        UnaryOp::IsFinite => return x.is_finite().into(),
        UnaryOp::Sign if x == 0.0 || x.is_nan() => return bits,
        UnaryOp::Sign => x.signum(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Ceil => x.ceil(),
        UnaryOp::RoundNearestEven => x.round_ties_even(),
        UnaryOp::RoundNearestAway => x.round(),
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::Rsqrt => 1.0 / x.sqrt(),
        UnaryOp::Cbrt => libm::cbrt(x),
        UnaryOp::Exp => libm::exp(x),
        UnaryOp::Expm1 => libm::expm1(x),
        UnaryOp::Log => libm::log(x),
        UnaryOp::Log1p => libm::log1p(x),
        UnaryOp::Logistic => float::logistic(x),
        UnaryOp::Tanh => libm::tanh(x),
        UnaryOp::Sin => libm::sin(x),
        UnaryOp::Cos => libm::cos(x),
        UnaryOp::Tan => libm::tan(x),
        UnaryOp::Erf => libm::erf(x),
        UnaryOp::ErfInv => float::erf_inv(x),
        UnaryOp::Real
        | UnaryOp::Imag
        | UnaryOp::Exp2
        | UnaryOp::Log2
        | UnaryOp::Asin
        | UnaryOp::Acos
        | UnaryOp::Sinh
        | UnaryOp::Cosh
        | UnaryOp::Asinh
        | UnaryOp::Acosh
        | UnaryOp::Atanh
        | UnaryOp::Erfc => unimplemented!("PENDING eval"),
        UnaryOp::Not | UnaryOp::PopulationCount | UnaryOp::CountLeadingZeros => {
            unreachable!("{} takes integers", op.name())
        }
    };
    float::round(ty, result)
}

fn integer_binary(op: BinaryOp, ty: ElementType, a: u64, b: u64) -> u64 {
    let (x, y) = (integer(ty, a), integer(ty, b));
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
    result as u64 & mask(ty)
}

fn wrapping_power(base: i128, exponent: u128) -> i128 {
    let digits = (0..u128::BITS - exponent.leading_zeros()).rev().map(|digit| exponent >> digit & 1);
    digits.fold(1i128, |power, digit| power.wrapping_mul(power).wrapping_mul(if digit == 1 { base } else { 1 }))
}

#[inline]
fn float_binary(op: BinaryOp, ty: ElementType, a: u64, b: u64) -> u64 {
    let (x, y) = (float::decode(ty, a), float::decode(ty, b));
    let result = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Subtract => x - y,
        BinaryOp::Multiply => x * y,
        BinaryOp::Divide => x / y,
        BinaryOp::Remainder => libm::fmod(x, y),
        BinaryOp::Maximum | BinaryOp::Minimum if x.is_nan() => return a,
        BinaryOp::Maximum | BinaryOp::Minimum if y.is_nan() => return b,
        BinaryOp::Maximum => return if x.total_cmp(&y).is_ge() { a } else { b },
        BinaryOp::Minimum => return if x.total_cmp(&y).is_le() { a } else { b },
        // The `libm` crate's `pow` is off by over 100 ULPs for some exponents beyond 2^31.
        BinaryOp::Power => x.powf(y),
        BinaryOp::Atan2 => libm::atan2(x, y),
        _ => unreachable!("{} takes integers", op.name()),
    };
    float::round(ty, result)
}
