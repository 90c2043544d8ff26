//! What each elementwise op does to one element.

use super::{Bits, complex, float, integer};
use crate::op::{BinaryOp, Comparison, Direction};
use crate::{Complex, ElementKind, ElementType, NonFinite, Op};

/// Whether [`apply`] takes this op.
pub(super) fn is_elementwise(op: &Op) -> bool {
    use Op::*;
    matches!(
        op,
        Unary(_) | Binary(_) | Compare(_) | Select | Clamp | Fma | Complex | ReducePrecision { .. } | Convert(_)
    )
}

/// Applies an elementwise op whose first operand has type `ty`. `operand` gives each by its number.
#[inline]
pub(super) fn apply(op: &Op, ty: ElementType, operand: impl Fn(usize) -> Bits) -> Bits {
    let real = |number| operand(number) as u64;
    match *op {
        Op::Unary(op) => match ty.kind() {
            ElementKind::Complex => complex::unary(op, ty, operand(0)),
            ElementKind::Float => float::unary(op, ty, real(0)).into(),
            _ => integer::unary(op, ty, real(0)).into(),
        },
        Op::Binary(op) => binary(op, ty, operand(0), operand(1)),
        Op::Compare(comparison) => compare(comparison, ty, operand(0), operand(1)).into(),
        Op::Select => operand(if operand(0) == 1 { 1 } else { 2 }),
        Op::Clamp => binary(BinaryOp::Minimum, ty, binary(BinaryOp::Maximum, ty, operand(1), operand(0)), operand(2)),
        Op::Fma => float::fma(ty, [0, 1, 2].map(real)).into(),
        Op::Complex => complex::join(ty, [0, 1].map(real)),
        Op::ReducePrecision { exponent_bits, mantissa_bits } => {
            float::reduce_precision(ty, real(0), exponent_bits, mantissa_bits).into()
        }
        Op::Convert(to) => convert(ty, to, operand(0)),
        _ => unreachable!("{} is not elementwise", op.name()),
    }
}

#[inline]
pub(super) fn binary(op: BinaryOp, ty: ElementType, a: Bits, b: Bits) -> Bits {
    match ty.kind() {
        ElementKind::Complex => complex::binary(op, ty, a, b),
        ElementKind::Float => float::binary(op, ty, a as u64, b as u64).into(),
        _ => integer::binary(op, ty, a as u64, b as u64).into(),
    }
}

#[inline]
pub(super) fn convert(from: ElementType, to: ElementType, bits: Bits) -> Bits {
    match from.kind() {
        _ if from == to => bits,
        ElementKind::Complex => from_complex(to, complex::decode(from, bits)),
        ElementKind::Float => from_complex(to, from.decode(bits as u64).into()),
        _ => from_integer(to, integer::value(from, bits as u64)),
    }
}

/// A complex number as an element of any type. A real type takes the real part.
#[inline]
pub(super) fn from_complex(ty: ElementType, z: Complex<f64>) -> Bits {
    match ty.kind() {
        ElementKind::Complex => complex::encode(ty, z),
        ElementKind::Float => ty.encode(z.re).into(),
        ElementKind::Pred => (z.re != 0.0).into(),
        ElementKind::Signed | ElementKind::Unsigned => {
            let least = if ty.is_signed() { -1 << (ty.bits() - 1) } else { 0 };
            from_integer(ty, (z.re as i128).clamp(least, least + ty.value_mask() as i128))
        }
    }
}

/// An integer as an element of any type.
pub(super) fn from_integer(ty: ElementType, x: i128) -> Bits {
    match ty.kind() {
        ElementKind::Pred => (x != 0).into(),
        ElementKind::Signed | ElementKind::Unsigned => x as Bits & ty.value_mask(),
        // An imaginary part of +0 has no bits set.
        ElementKind::Float | ElementKind::Complex => float::round_integer(ty.real(), x).into(),
    }
}

/// A number that sorts as a real element does, with floats in total order.
pub(super) fn rank(ty: ElementType, bits: u64) -> i128 {
    match ty.float_format() {
        Some(format) if format.non_finite == NonFinite::NanAtNegativeZero && bits == format.sign_bit() => i128::MIN,
        Some(format) if bits & format.sign_bit() != 0 => !i128::from(bits ^ format.sign_bit()),
        _ => integer::value(ty, bits),
    }
}

fn compare(Comparison { direction, total_order }: Comparison, ty: ElementType, a: Bits, b: Bits) -> bool {
    let order = match ty.kind() {
        ElementKind::Complex => complex::order(complex::decode(ty, a), complex::decode(ty, b)),
        ElementKind::Float if !total_order => ty.decode(a as u64).partial_cmp(&ty.decode(b as u64)),
        _ => Some(rank(ty, a as u64).cmp(&rank(ty, b as u64))),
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
