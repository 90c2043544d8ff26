//! Logarithms.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::expr::{Expr, Operand};
use super::polynomial::polynomial;
use super::tables::{LOG, LOG2};
use crate::kernel::Binary;

/// What to add to the bits of a positive float to scale it by a power of two to between `sqrt(1/2)` and `sqrt(2)`.
pub fn centering(bits: Expr) -> Expr {
    let lowest = bits.as_float().ty().rounded(FRAC_1_SQRT_2);
    ((lowest + bits.fraction_mask()).like(bits) - bits) & !bits.fraction_mask()
}

/// The exponent that `centering` takes away.
pub fn exponent(centering: Expr) -> Expr {
    centering.to(centering.as_float().ty()) * -(0.5f64.powi(centering.fraction_bits() as i32))
}

/// Takes from a logarithm that of the scale that `centering` applied.
fn uncentered<'g>(log: Expr<'g>, centering: Expr<'g>) -> Expr<'g> {
    centering.to(log.ty()).mul_add(-LN_2 / 2f64.powi(log.fraction_bits() as i32), log)
}

/// `log(1 + f)`, less the logarithm of the scale that `centering` applied. It keeps the sign of a zero `f`.
fn log_centered<'g>(f: Expr<'g>, centering: Expr<'g>) -> Expr<'g> {
    uncentered((f * f).mul_add(polynomial(f, &LOG), f), centering)
}

/// The logarithm of the positive, finite float with these normalized bits.
pub fn log_of_bits(bits: Expr) -> Expr {
    let centering = centering(bits);
    log_centered((bits + centering).as_float() - 1.0, centering)
}

/// Corrects a logarithm that grows with `x` where `x` is infinite or NaN.
pub fn unless_infinite<'g>(log: Expr<'g>, x: Expr<'g>) -> Expr<'g> {
    // The difference is below the logarithm of any finite `x`.
    log.binary(Binary::Greater, x - x.by_width(f32::MAX.into(), f64::MAX))
}

/// Corrects the logarithm of `x` where `x` is zero, infinite or NaN.
pub fn with_limits<'g>(log: Expr<'g>, x: Expr<'g>) -> Expr<'g> {
    x.equals(0.0).select(f64::NEG_INFINITY, unless_infinite(log, x))
}

pub fn log(x: Expr) -> Expr {
    x.less(0.0).select(f64::NAN, with_limits(log_of_bits(x.normalized_bits()), x))
}

pub fn log2(x: Expr) -> Expr {
    let bits = x.normalized_bits();
    let centering = centering(bits);
    let f = (bits + centering).as_float() - 1.0;
    x.less(0.0).select(f64::NAN, with_limits(f.mul_add(polynomial(f, &LOG2), exponent(centering)), x))
}

/// `1 + x` times the scale of `centering`, less 1. The two terms are scaled apart, 1 as 4, which stays normal.
fn centered_increment<'g>(x: Expr<'g>, centering: Expr<'g>) -> Expr<'g> {
    let four = (centering + x.ty().rounded(4.0)).as_float();
    (x.bits() + centering).as_float() - four.mul_add(-0.25, 1.0)
}

pub fn log1p(x: Expr) -> Expr {
    // The rounded sum only chooses the scale.
    let sum = x + 1.0;
    let centering = centering(sum.bits());
    let f = centered_increment(x, centering);
    sum.less(0.0).select(f64::NAN, with_limits(log_centered(f, centering), sum))
}

/// `log(1 + large + small)`, whose sum is not rounded and may overflow. Both are finite and not negative, and `small`
/// is about half the square of `large` or, further from zero, nearly as large.
pub fn log1p_of_sum<'g>(large: Expr<'g>, small: Expr<'g>) -> Expr<'g> {
    let half = large.mul_add(0.5, small.mul_add(0.5, 0.5));
    let centering = centering(half.bits() + (1u64 << half.fraction_bits()));
    let (head, tail) = (centered_increment(large, centering), (small.bits() + centering).as_float());
    let f = head + tail;
    uncentered(head + (f * f).mul_add(polynomial(f, &LOG), tail), centering)
}
