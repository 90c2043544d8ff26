//! Arithmetic on integers and `pred`s.

use xlift_hlo::ElementType;
use xlift_hlo::op::{BinaryOp, UnaryOp};

use super::compare::fills_unsigned;
use super::division::{quotient, remainder};
use crate::kernel::{Binary, Node, Type};
use crate::math::{Expr, Operand, repeat};

/// The bits of the register that an element leaves over.
fn spare_bits(element: ElementType, x: Expr) -> u32 {
    x.ty().bits().saturating_sub(element.bits() as u32)
}

fn zero_extend(element: ElementType, x: Expr) -> Expr {
    x & (x.ty().all_ones() >> spare_bits(element, x))
}

fn sign_extend(element: ElementType, x: Expr) -> Expr {
    let spare = spare_bits(element, x);
    (x << spare).sar(spare)
}

/// The element that has the low bits of `x`.
pub fn wrap(element: ElementType, x: Expr) -> Expr {
    if element.is_signed() { sign_extend(element, x) } else { zero_extend(element, x) }
}

/// Any value with the low bits of an element, for ops whose low bits depend on no others.
pub fn unwrapped(element: ElementType, x: Expr) -> Expr {
    let spare = spare_bits(element, x);
    let operand = |x: Expr, op, constant: u64| match x.node() {
        Node::Binary(own, a, b) if own == op && x.beside(b).known() == Some(constant) => Some(a),
        _ => None,
    };
    let raised = || operand(x.beside(operand(x, Binary::Sar, spare.into())?), Binary::Shl, spare.into());
    operand(x, Binary::And, x.ty().all_ones() >> spare).or_else(raised).map_or(x, |whole| x.beside(whole))
}

/// The bits of an element, read without a sign.
fn unsigned(element: ElementType, x: Expr) -> Expr {
    if element.is_signed() { zero_extend(element, x) } else { x }
}

pub fn unary(op: UnaryOp, element: ElementType, x: Expr) -> Expr {
    match op {
        UnaryOp::Abs => wrap(element, x.at_least(-x)),
        UnaryOp::Negate => wrap(element, -x),
        UnaryOp::Sign => x.at_least(-1).at_most(1),
        UnaryOp::Not => x ^ wrap(element, (-1).like(x)),
        UnaryOp::PopulationCount => wrap_count(element, count_ones(unsigned(element, x))),
        UnaryOp::CountLeadingZeros if x.ty() == Type::I32 => {
            // The exponent of a float counts them, once a zero below the first one keeps it from rounding up.
            let (x, width) = (unsigned(element, x), element.bits() as u32);
            let x = if width == 32 { x & !(x >> 8) } else { x };
            let count = (x.bias() + u64::from(width) - 1).like(x) - (x.to(Type::F32).bits() >> x.fraction_bits());
            wrap_count(element, count.at_least(0).at_most(width))
        }
        UnaryOp::CountLeadingZeros => {
            let smeared = (0..6).fold(x, |x, doubling| x | (x >> (1 << doubling)));
            64.like(x) - count_ones(smeared)
        }
        _ => unreachable!("{} takes no {element}", op.name()),
    }
}

/// Only an `s2` cannot hold a count of its own bits.
fn wrap_count(element: ElementType, count: Expr) -> Expr {
    if element == ElementType::S2 { wrap(element, count) } else { count }
}

/// Sums the bits in pairs, nibbles and bytes. A product then sums the bytes.
fn count_ones(x: Expr) -> Expr {
    let every_byte = |byte: u64| byte * (u64::MAX / 0xff);
    let pairs = x - ((x >> 1) & every_byte(0x55));
    let nibbles = (pairs & every_byte(0x33)) + ((pairs >> 2) & every_byte(0x33));
    let bytes = (nibbles + (nibbles >> 4)) & every_byte(0x0f);
    (bytes * every_byte(1)) >> (x.ty().bits() - 8)
}

pub fn binary<'g>(op: BinaryOp, element: ElementType, a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    use BinaryOp::*;
    let low = |x| unwrapped(element, x);
    match op {
        Add | Maximum if element == ElementType::Pred => a | b,
        Multiply | Minimum if element == ElementType::Pred => a & b,
        Add => wrap(element, low(a) + low(b)),
        Subtract => wrap(element, low(a) - low(b)),
        Multiply => wrap(element, low(a) * low(b)),
        Divide => wrap(element, quotient(element, a, b)),
        Remainder => remainder(element, a, b),
        Maximum if fills_unsigned(element) => a.below(b).select(b, a),
        Minimum if fills_unsigned(element) => a.below(b).select(a, b),
        Maximum => a.at_least(b),
        Minimum => a.at_most(b),
        Power => wrap(element, power(element, a, b)),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        // An amount that its sign extends was already past the width.
        ShiftLeft => wrap(element, low(a) << b),
        ShiftRightArithmetic if element.is_signed() => a.sar(b),
        ShiftRightArithmetic => wrap(element, sign_extend(element, a).sar(b)),
        ShiftRightLogical if element.is_signed() => wrap(element, unsigned(element, a) >> b),
        ShiftRightLogical => a >> b,
        Atan2 => unreachable!("{} takes no {element}", op.name()),
    }
}

/// Squares and multiplies. A negative power is zero, unless the base is 1 or -1.
fn power<'g>(element: ElementType, base: Expr<'g>, exponent: Expr<'g>) -> Expr<'g> {
    let is_negative = exponent.less(0);
    let count = if element.is_signed() { is_negative.select(exponent & 1, exponent) } else { exponent };
    let mut state = [count.differs(0), count, base, 1.like(base)];
    while state[0].known() == Some(1) {
        state = power_step(state);
    }
    let [.., product] = repeat(state, power_step);
    if element.is_signed() { (is_negative & base.differs(1) & base.differs(-1)).select(0, product) } else { product }
}

fn power_step([_, count, square, product]: [Expr; 4]) -> [Expr; 4] {
    let product = (count & 1).equals(0).select(product, product * square);
    [(count >> 1).differs(0), count >> 1, square * square, product]
}
