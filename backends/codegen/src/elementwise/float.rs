//! Arithmetic on floats.

use xlift_hlo::ElementType;
use xlift_hlo::op::{BinaryOp, UnaryOp};

use super::narrow_float::round;
use crate::kernel::Unary;
use crate::math::{self, Expr, Operand};

pub fn unary(op: UnaryOp, element: ElementType, x: Expr) -> Expr {
    use UnaryOp::*;
    let rounded = |result| round(element, result);
    match op {
        Abs => x.abs(),
        Negate => -x,
        Sign => x.abs().exceeds(0.0).select(1.0.like(x).flip(x.sign()), x),
        Floor => x.unary(Unary::Floor),
        Ceil => x.unary(Unary::Ceil),
        RoundNearestEven => x.unary(Unary::Nearest),
        RoundNearestAway => {
            // Adding a whole half would carry the float just below it up to one.
            let almost_half = x.constant(x.ty(), x.ty().rounded(0.5) - 1);
            (x + almost_half.flip(x.sign())).unary(Unary::Trunc)
        }
        IsFinite => x.abs().less(f64::INFINITY),
        Sqrt => rounded(x.unary(Unary::Sqrt)),
        Rsqrt => rounded(math::rsqrt(x)),
        Cbrt => rounded(math::cbrt(x)),
        Exp => rounded(math::exp(x)),
        Expm1 => rounded(math::expm1(x)),
        Log => rounded(math::log(x)),
        Log1p => rounded(math::log1p(x)),
        Logistic => rounded(math::logistic(x)),
        Tanh => rounded(math::tanh(x)),
        Sin => rounded(math::sin(x)),
        Cos => rounded(math::cos(x)),
        Tan => rounded(math::tan(x)),
        Erf => rounded(math::erf(x)),
        ErfInv => rounded(math::erf_inv(x)),
        Real | Imag | Exp2 | Log2 | Asin | Acos | Sinh | Cosh | Asinh | Acosh | Atanh | Erfc => {
            unimplemented!("PENDING math")
        }
        Not | PopulationCount | CountLeadingZeros => unreachable!("{} takes no {element}", op.name()),
    }
}

/// An `f32` has over twice the digits of a narrow float, so rounding twice does no harm to the basic operations.
pub fn binary<'g>(op: BinaryOp, element: ElementType, a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    use BinaryOp::*;
    let rounded = |result| round(element, result);
    match op {
        Add => rounded(a + b),
        Subtract => rounded(a - b),
        Multiply => rounded(a * b),
        Divide => rounded(a / b),
        Remainder => math::fmod(a, b),
        Maximum | Minimum if a.known().is_some() && b.known().is_none() => binary(op, element, b, a),
        Maximum => maximum(a, b),
        Minimum => minimum(a, b),
        Power => rounded(math::pow(a, b)),
        Atan2 => rounded(math::atan2(a, b)),
        And | Or | Xor | ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => {
            unreachable!("{} takes no {element}", op.name())
        }
    }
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
