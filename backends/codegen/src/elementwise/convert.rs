//! Changes of element type.

use xlift_hlo::{ElementKind, ElementType};

use super::compare::fills_unsigned;
use super::integer::wrap;
use super::narrow_float::{self, as_number, fills_exponent, round};
use super::register_type;
use crate::kernel::{Binary, Conversion, Relation, Type};
use crate::math::{Expr, Operand};

/// The element whose bits are the low ones of `bits`.
pub fn from_bits(element: ElementType, bits: Expr) -> Expr {
    match element {
        ElementType::Pred => bits.differs(0),
        ElementType::F32 | ElementType::F64 => bits.as_float(),
        _ if element.is_float() => narrow_float::decode(element, bits),
        _ => wrap(element, bits),
    }
}

/// An integer whose low bits are those of an element.
pub fn to_bits(element: ElementType, x: Expr) -> Expr {
    match element {
        ElementType::Pred => x.select(1, x.constant(Type::I32, 0)),
        _ if element.is_float() && element.bits() < 32 => narrow_float::encode(element, x),
        _ => x.bits(),
    }
}

pub fn convert(from: ElementType, to: ElementType, x: Expr) -> Expr {
    use ElementKind::*;
    if from == to {
        return x;
    }
    let (ty, x) = (register_type(to), as_number(from, x));
    let zero = || x.constant(ty, 0);
    match (from.kind(), to.kind()) {
        (_, Pred) => x.differs(x.constant(x.ty(), 0)),
        (Pred, Float) => x.select(1.0, round(to, zero())),
        (Pred, _) => x.select(1, zero()),
        (Float, Float) if to.holds_every(from) => x.to(ty),
        (Float, Float) => round(to, x),
        (Float, _) => float_to_integer(to, x),
        (_, Float) => integer_to_float(from, to, x),
        _ if digits(from) <= digits(to) && (to.is_signed() || !from.is_signed()) => resize(from, x, ty),
        _ => wrap(to, resize(from, x, ty)),
    }
}

/// The bits in the magnitude of an integer type's greatest value.
fn digits(element: ElementType) -> u32 {
    element.bits() as u32 - u32::from(element.is_signed())
}

/// Moves an integer to a register of another width.
fn resize(from: ElementType, x: Expr, ty: Type) -> Expr {
    if from == ElementType::U32 && ty == Type::I64 { x.convert(Conversion::ZeroExtend, ty) } else { x.to(ty) }
}

fn float_to_integer(to: ElementType, x: Expr) -> Expr {
    let ty = register_type(to);
    let (greatest, limit) = (u64::MAX >> (64 - digits(to)), 2f64.powi(digits(to) as i32));
    // Either way, NaN becomes zero.
    let x = if to.is_signed() { x.differs(x).select(0.0, x.at_least(-limit)) } else { x.binary(Binary::Greater, 0.0) };
    let truncate = |x| truncate(to, x, ty);
    if digits(to) <= x.fraction_bits() {
        return truncate(x.at_most(limit - 1.0));
    }
    limit.like(x).compare(Relation::Le, x).select(greatest, truncate(x))
}

/// Rounds towards zero a float that is within the range of `to`.
fn truncate(to: ElementType, x: Expr, ty: Type) -> Expr {
    if !fills_unsigned(to) {
        return x.to(ty);
    }
    let top_bit = 1u64 << (ty.bits() - 1);
    x.less(top_bit as f64).select(x.to(ty), (x - top_bit as f64).to(ty) | top_bit)
}

fn integer_to_float(from: ElementType, to: ElementType, x: Expr) -> Expr {
    match to {
        _ if from.bits() <= 8 && to.bits() >= 16 => x.to(register_type(to)),
        _ if to.bits() < 32 && fills_exponent(to) => {
            round(to, nearest_float(from, round_to_odd(from, x), x.as_float().ty()))
        }
        // An integer that an `f32` rounds is too large for the other narrow floats, so that is not rounded twice.
        _ => round(to, nearest_float(from, x, register_type(to))),
    }
}

fn nearest_float(from: ElementType, x: Expr, ty: Type) -> Expr {
    match (from, ty) {
        (ElementType::U32, Type::F32) => (x >> 16).to(ty).mul_add(65536.0, (x & 0xffff).to(ty)),
        (ElementType::U32, _) => resize(from, x, Type::I64).to(ty),
        (ElementType::U64, _) => {
            // The lowest bit stays, to break ties.
            let has_top_bit = x.less(0);
            let float = has_top_bit.select((x >> 1) | (x & 1), x).to(ty);
            has_top_bit.select(float + float, float)
        }
        _ => x.to(ty),
    }
}

/// Shortens an integer until a float of its width holds it. The last bit kept records whether any was lost, so that
/// rounding it to a much shorter float gives what rounding the integer would.
fn round_to_odd(from: ElementType, x: Expr) -> Expr {
    if from.bits() < 32 {
        return x;
    }
    let limit = 1u64 << x.fraction_bits();
    let is_short = if from.is_signed() { (x + limit).below(2 * limit) } else { x.below(limit) };
    let lost = (1u64 << (x.ty().bits() - x.fraction_bits() - 1)) - 1;
    is_short.select(x, (x | ((x & lost) + lost)) & !lost)
}
