//! Which formula stands for each elementwise op on complex numbers.
//!
//! The common functions of `c64` are computed in `f32`. The others take more steps than `f32` can bear, and are widened.

use std::f64::consts::LN_2;

use super::parts::Parts;
use super::value::Value;
use super::{arithmetic, exponential, inverse};
use crate::op::{BinaryOp, Direction, UnaryOp};
use crate::{ElementType, Op};

/// The result, unless `op` only has to be applied to each part.
pub(super) fn split<'f>(op: &Op, operands: &[Value<'f>]) -> Option<Value<'f>> {
    let z = |number: usize| operands[number].parts();
    Some(match *op {
        Op::Complex => Value::Parts(Parts::new(operands[0].whole(), operands[1].whole())),
        Op::Convert(to) => operands[0].convert(to),
        Op::Compare(comparison) => Value::Whole(arithmetic::compare(comparison.direction, z(0), z(1))),
        Op::Clamp => Value::Parts(extreme(Direction::Lt, extreme(Direction::Gt, z(1), z(0)), z(2))),
        Op::Unary(UnaryOp::Real) => Value::Whole(z(0).re),
        Op::Unary(UnaryOp::Imag) => Value::Whole(z(0).im),
        Op::Unary(UnaryOp::Abs) => Value::Whole(z(0).modulus()),
        Op::Unary(op) => Value::Parts(unary(op, z(0))),
        Op::Binary(op) => Value::Parts(binary(op, z(0), z(1))),
        _ => return None,
    })
}

fn unary(op: UnaryOp, z: Parts<'_>) -> Parts<'_> {
    use UnaryOp::*;
    let element = z.re.element();
    let wide = z.convert(ElementType::F64);
    let result = match op {
        Negate => z.map(|part| -part),
        Sign => arithmetic::sign(z),
        Sqrt => arithmetic::sqrt(z),
        Exp => exponential::exp(z),
        Sinh => exponential::sinh(z),
        Cosh => exponential::cosh(z),
        Sin => exponential::sinh(z.swapped()).swapped(),
        Cos => exponential::cosh(z.swapped()).conjugate(),
        Log => inverse::log(z),
        Log1p => inverse::log1p(z),

        Rsqrt => arithmetic::divide(Parts::new(wide.re.like(1.0), wide.re.like(0.0)), arithmetic::sqrt(wide)),
        Cbrt => arithmetic::cbrt(wide),
        Exp2 => exponential::exp2(wide),
        Expm1 => exponential::expm1(wide),
        Logistic => exponential::logistic(wide),
        Tanh => exponential::tanh(wide),
        Tan => exponential::tanh(wide.swapped()).swapped(),
        Log2 => inverse::log(wide).map(|part| part / LN_2),
        Asin => inverse::asin(wide),
        Acos => inverse::acos(wide),
        Asinh => inverse::asin(wide.swapped()).swapped(),
        Acosh => inverse::acosh(wide),
        Atanh => inverse::atanh(wide),
        _ => unreachable!("{} does not give a complex number", op.name()),
    };
    result.convert(element)
}

fn binary<'f>(op: BinaryOp, a: Parts<'f>, b: Parts<'f>) -> Parts<'f> {
    let widened = |function: fn(Parts<'f>, Parts<'f>) -> Parts<'f>| {
        function(a.convert(ElementType::F64), b.convert(ElementType::F64)).convert(a.re.element())
    };
    match op {
        BinaryOp::Add | BinaryOp::Subtract => a.zip(b, |a, b| a.binary(op, b)),
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => arithmetic::divide(a, b),
        BinaryOp::Maximum => extreme(Direction::Gt, a, b),
        BinaryOp::Minimum => extreme(Direction::Lt, a, b),
        BinaryOp::Power => widened(exponential::power),
        BinaryOp::Atan2 => widened(inverse::atan2),
        _ => unreachable!("{} does not take complex numbers", op.name()),
    }
}

fn extreme<'f>(direction: Direction, a: Parts<'f>, b: Parts<'f>) -> Parts<'f> {
    b.unless(arithmetic::compare(direction, a, b), a)
}
