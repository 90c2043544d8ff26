//! Arithmetic on floats.

use std::ops;

use xlift_hlo::ElementType;
use xlift_hlo::op::{BinaryOp, UnaryOp};

use super::narrow_float::{self, as_number, is_symmetric, round};
use crate::kernel::{Type, Unary};
use crate::math::{self, Expr, Operand};

/// An operand in the type that ops compute in. `f8e8m0fnu` has no zero, so nothing on the way to it may underflow.
fn widened(element: ElementType, x: Expr) -> Expr {
    if element == ElementType::F8E8M0FNU { x.to(Type::F64) } else { x }
}

pub fn unary(op: UnaryOp, element: ElementType, x: Expr) -> Expr {
    use UnaryOp::*;
    let x = if matches!(op, Abs | Negate) { x } else { as_number(element, x) };
    let signed = |result| if is_symmetric(element) { result } else { round(element, result) };
    // The largest value of a tiny type may have a fraction.
    let whole = |result| if element.bits() < 16 { round(element, result) } else { result };
    match op {
        Abs => signed(x.abs()),
        Negate => signed(-x),
        Sign => x.abs().exceeds(0.0).select(1.0.like(x).flip(x.sign()), x),
        Floor => whole(x.unary(Unary::Floor)),
        Ceil => whole(x.unary(Unary::Ceil)),
        RoundNearestEven => whole(x.unary(Unary::Nearest)),
        RoundNearestAway => {
            // Adding a whole half would carry the float just below it up to one.
            let almost_half = x.constant(x.ty(), x.ty().rounded(0.5) - 1);
            whole((x + almost_half.flip(x.sign())).unary(Unary::Trunc))
        }
        IsFinite => x.abs().less(f64::INFINITY),
        Sqrt => round(element, x.unary(Unary::Sqrt)),
        _ => round(element, math_function(op)(widened(element, x))),
    }
}

fn math_function(op: UnaryOp) -> fn(Expr) -> Expr {
    use UnaryOp::*;
    match op {
        Rsqrt => math::rsqrt,
        Cbrt => math::cbrt,
        Exp => math::exp,
        Expm1 => math::expm1,
        Exp2 => math::exp2,
        Log => math::log,
        Log1p => math::log1p,
        Log2 => math::log2,
        Logistic => math::logistic,
        Sin => math::sin,
        Cos => math::cos,
        Tan => math::tan,
        Asin => math::asin,
        Acos => math::acos,
        Sinh => math::sinh,
        Cosh => math::cosh,
        Tanh => math::tanh,
        Asinh => math::asinh,
        Acosh => math::acosh,
        Atanh => math::atanh,
        Erf => math::erf,
        Erfc => math::erfc,
        ErfInv => math::erf_inv,
        _ => unreachable!("kernels have no {} of floats", op.name()),
    }
}

/// An `f32` has over twice the digits of a narrow float, so rounding twice does no harm to the basic operations.
pub fn binary<'g>(op: BinaryOp, element: ElementType, a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    use BinaryOp::*;
    let [a, b] = [a, b].map(|x| as_number(element, x));
    let rounded = |function: fn(_, _) -> _| round(element, function(widened(element, a), widened(element, b)));
    match op {
        Add => rounded(ops::Add::add),
        Subtract => rounded(ops::Sub::sub),
        Multiply => rounded(ops::Mul::mul),
        Divide => rounded(ops::Div::div),
        // A type with no NaN must replace that of a zero divisor.
        Remainder if element.bits() < 16 => rounded(math::fmod),
        Remainder => math::fmod(a, b),
        Maximum | Minimum if a.known().is_some() && b.known().is_none() => binary(op, element, b, a),
        Maximum => maximum(a, b),
        Minimum => minimum(a, b),
        Power => rounded(math::pow),
        Atan2 => rounded(math::atan2),
        And | Or | Xor | ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => {
            unreachable!("{} takes no {element}", op.name())
        }
    }
}

/// `a * b + c`, rounded once.
pub fn multiply_add<'g>(element: ElementType, operands: [Expr<'g>; 3]) -> Expr<'g> {
    let [a, b, c] = operands.map(|x| as_number(element, x));
    if element.bits() < 32 { round(element, narrow_float::multiply_add(element, [a, b, c])) } else { a.mul_add(b, c) }
}

/// Whether `x` is a constant that is neither NaN nor this zero.
fn is_plain_bound(x: Expr, zero: f64) -> bool {
    x.known().is_some_and(|bits| !x.ty().number(bits).is_nan() && bits != x.ty().rounded(zero))
}

fn maximum<'g>(a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    // This gives `a` on a tie or a NaN, which is wrong only where `b` is NaN, or +0 against -0.
    let greater = a.at_least(b);
    // Adding NaN where `b` is NaN, and otherwise a zero with its sign, corrects both.
    if is_plain_bound(b, 0.0) { greater } else { greater + b.at_least(-0.0).at_most(0.0) }
}

fn minimum<'g>(a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    // The two orders differ only on zeros and NaNs, and the union of their bits is then -0 or a NaN.
    if is_plain_bound(b, -0.0) { a.at_most(b) } else { (a.at_most(b).bits() | b.at_most(a).bits()).as_float() }
}
