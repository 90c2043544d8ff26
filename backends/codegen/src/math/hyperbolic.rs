//! `sinh`, `cosh`, and the inverse hyperbolic functions.

use std::f64::consts::LN_2;

use super::exponential::reduce;
use super::expr::{Expr, Operand};
use super::logarithm::{log1p_of_sum, unless_infinite};
use super::polynomial::{odd_polynomial, polynomial};
use super::tables::{ATANH, COSH, SINH};
use crate::kernel::{Binary, Unary};

/// Splits a magnitude into `n log(2) + r`. Returns `r`, and the sinh and cosh of the first term, halved so that they
/// overflow later than the result.
fn split(magnitude: Expr) -> [Expr; 3] {
    let (r, biased) = reduce(magnitude.at_most(magnitude.by_width(89.5, 710.6)), magnitude.bias() - 2);
    let growing = biased.power_of_two();
    // An exponent that runs out borrows from the sign.
    let fading = ((1.0 / 16.0).like(r).bits() + 1.0.like(r).bits() - growing.bits()).as_float().at_least(0.0);
    [r, growing - fading, growing + fading]
}

/// `2 (even cosh(r) + odd sinh(r))`
fn combine<'g>(r: Expr<'g>, even: Expr<'g>, odd: Expr<'g>) -> Expr<'g> {
    let (square, linear) = (r * r, odd * (r + r));
    let higher = even.mul_add(polynomial(square, &COSH), linear * polynomial(square, &SINH));
    even.mul_add(2.0, square.mul_add(higher, linear))
}

pub fn sinh(x: Expr) -> Expr {
    let [r, sinh, cosh] = split(x.flip(x.sign()));
    combine(r, sinh, cosh).flip(x.sign())
}

pub fn cosh(x: Expr) -> Expr {
    let [r, sinh, cosh] = split(x.abs());
    combine(r, cosh, sinh)
}

/// `log(1 + |x| + (sqrt(x^2 + 1) - 1))`
pub fn asinh(x: Expr) -> Expr {
    let magnitude = x.flip(x.sign());
    let excess = x * x / (x.mul_add(x, 1.0).unary(Unary::Sqrt) + 1.0);
    // Where the square overflows, the root is the magnitude.
    let log = log1p_of_sum(magnitude, excess.binary(Binary::Lesser, magnitude));
    unless_infinite(log, magnitude).flip(x.sign())
}

/// `log(1 + sqrt(x^2 - 1) + (x - 1))`
pub fn acosh(x: Expr) -> Expr {
    let root = x.mul_add(x, -1.0).unary(Unary::Sqrt).at_most(x);
    x.less(1.0).select(f64::NAN, unless_infinite(log1p_of_sum(root, x - 1.0), x))
}

/// `n log(2) / 2 + atanh(rest)`, where `2^n` is a little below `(1 + |x|) / (1 - |x|)`. Nothing cancels inexactly.
pub fn atanh(x: Expr) -> Expr {
    let magnitude = x.flip(x.sign());
    // Staying below 2 keeps `n` so small that `1 - 2^n` is exact.
    let (above, below) = (magnitude.mul_add(0.99, 1.0), 1.0.like(x) - magnitude);
    let exponent = (above.bits() - below.bits()) & !x.fraction_mask();
    let power = (exponent + 1.0.like(x).bits()).as_float();
    let shifted = magnitude.mul_add(power, 1.0.like(x) - power);
    let rest = (magnitude + shifted) / (magnitude - shifted + 2.0);
    let step = LN_2 / 2f64.powi(x.fraction_bits() as i32 + 1);
    let finite = exponent.to(x.ty()).mul_add(step, odd_polynomial(rest, &ATANH));
    let limit = magnitude.equals(1.0).select(f64::INFINITY, f64::NAN.like(x));
    magnitude.less(1.0).select(finite, limit).flip(x.sign())
}
