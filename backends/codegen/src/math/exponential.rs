//! The exponential, and the functions made from it.

use std::f64::consts::{LN_2, LOG2_E};

use super::expr::Expr;
use super::polynomial::{odd_polynomial, polynomial};
use super::tables::{EXP, EXP2, EXPM1, LN_2_PARTS, TANH};
use crate::elementwise::Primitive;

/// Splits `x` into `n log(2) + r`. Returns `r`, and an integer whose low bits hold `n + offset`.
pub fn reduce(x: Expr, offset: u64) -> (Expr, Expr) {
    let (n, biased) = x.round_product(LOG2_E, offset);
    (rest(x, n), biased)
}

/// `x - n log(2)`
fn rest<'g>(x: Expr<'g>, n: Expr<'g>) -> Expr<'g> {
    LN_2_PARTS.row(x).iter().fold(x, |r, part| n.mul_add(-part, r))
}

/// A magnitude beyond which `e^x` is infinite or zero. It is far past the subnormals, which processors are slow to make.
pub fn saturation(x: Expr) -> f64 {
    x.by_width(120.0, 800.0)
}

/// `2^n` times what `near_one` makes of `n`, which is the whole number nearest to `x * factor`. It may be subnormal.
fn scaled<'g>(x: Expr<'g>, factor: f64, near_one: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Expr<'g> {
    let (n, biased) = x.round_product(factor, 2 * x.bias());
    near_one(n).primitive(Primitive::Scale, &[n, biased], x.ty())
}

fn saturate(x: Expr) -> Expr {
    x.at_least(-saturation(x)).at_most(saturation(x))
}

/// `e^r - 1`, for a reduced `r`.
fn expm1_reduced(r: Expr) -> Expr {
    (r * r).mul_add(polynomial(r, &EXPM1), r)
}

pub fn exp(x: Expr) -> Expr {
    let x = saturate(x);
    scaled(x, LOG2_E, |n| polynomial(rest(x, n), &EXP).mul_add(rest(x, n), 1.0))
}

pub fn exp2(x: Expr) -> Expr {
    let x = x.at_least(-saturation(x) * LOG2_E).at_most(saturation(x) * LOG2_E);
    scaled(x, 1.0, |n| polynomial(x - n, &EXP2).mul_add(x - n, 1.0))
}

/// `e^x`, where that is known to be normal.
pub fn exp_normal(x: Expr) -> Expr {
    let (r, biased) = reduce(x, x.bias());
    let scale = biased.power_of_two();
    polynomial(r, &EXP).mul_add(r * scale, scale)
}

/// `e^(x + tail)` for a tiny `tail`, to about one ULP.
pub fn exp_of_sum<'g>(x: Expr<'g>, tail: Expr<'g>) -> Expr<'g> {
    let x = saturate(x);
    scaled(x, LOG2_E, |n| expm1_reduced(rest(x, n) + tail) + 1.0)
}

/// `factor * e^(x + offset + tail)`, for an `offset` below 1 and a tiny `tail`. `x` is within the saturation.
pub fn scaled_exp<'g>(factor: Expr<'g>, [x, offset, tail]: [Expr<'g>; 3]) -> Expr<'g> {
    let parts = LN_2_PARTS.row(x);
    scaled(x + offset, LOG2_E, |n| {
        expm1_reduced(n.mul_add(-parts[0], x) + offset + n.mul_add(-parts[1], tail)).mul_add(factor, factor)
    })
}

pub fn expm1(x: Expr) -> Expr {
    // Half of the result is computed, as 2^n overflows a little before the result does.
    let (r, biased) = reduce(x.at_least(-40.0).at_most(x.by_width(89.0, 710.0)), x.bias() - 1);
    let scale = biased.power_of_two();
    let half = expm1_reduced(r).mul_add(scale, scale - 0.5);
    // Halving would round a subnormal, and the sum loses the sign of zero.
    x.abs().less(1e-20).select(x, half + half)
}

/// `e^x / (1 + e^x)`, from `e^-|x|`, which cannot overflow.
pub fn logistic(x: Expr) -> Expr {
    let negative = (x.bits() | x.sign_mask()).as_float().at_least(-saturation(x));
    let power = scaled(negative, LOG2_E, |n| expm1_reduced(rest(negative, n)) + 1.0);
    x.exceeds(0.0).select(1.0, power) / (power + 1.0)
}

/// Splits `|x|` into `n log(2) / 2 + r`, and applies the rule for the tanh of a sum. That of the first term is
/// `(2^n - 1) / (2^n + 1)`.
pub fn tanh(x: Expr) -> Expr {
    let magnitude = x.flip(x.sign()).at_most(20.0);
    let (n, biased) = magnitude.round_product(2.0 * LOG2_E, x.bias());
    // One part of log(2) is enough: the function flattens faster than the error grows.
    let rest = odd_polynomial(n.mul_add(-LN_2 / 2.0, magnitude), &TANH);
    let power = biased.power_of_two();
    let (less, more) = (power - 1.0, power + 1.0);
    (more.mul_add(rest, less) / less.mul_add(rest, more)).flip(x.sign())
}
