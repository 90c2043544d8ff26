//! Logarithms.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::expr::{Expr, Operand};
use super::polynomial::polynomial;
use super::tables::LOG;
use crate::kernel::Binary;

/// What to add to the bits of a positive float to scale it by a power of two to between `sqrt(1/2)` and `sqrt(2)`.
pub fn centering(bits: Expr) -> Expr {
    let lowest = bits.as_float().ty().rounded(FRAC_1_SQRT_2);
    ((lowest + bits.fraction_mask()).like(bits) - bits) & !bits.fraction_mask()
}

/// `log(1 + f)`, less the logarithm of the scale that `centering` applied. It keeps the sign of a zero `f`.
fn log_centered<'g>(f: Expr<'g>, centering: Expr<'g>) -> Expr<'g> {
    let near_one = (f * f).mul_add(polynomial(f, &LOG), f);
    centering.to(f.ty()).mul_add(-LN_2 / 2f64.powi(f.fraction_bits() as i32), near_one)
}

/// The logarithm of the positive, finite float with these normalized bits.
pub fn log_of_bits(bits: Expr) -> Expr {
    let centering = centering(bits);
    log_centered((bits + centering).as_float() - 1.0, centering)
}

/// Corrects the logarithm of `x` where `x` is zero, infinite or NaN.
pub fn with_limits<'g>(log: Expr<'g>, x: Expr<'g>) -> Expr<'g> {
    // The difference is below the logarithm of any finite `x`.
    let log = log.binary(Binary::Greater, x - x.by_width(f32::MAX.into(), f64::MAX));
    x.equals(0.0).select(f64::NEG_INFINITY, log)
}

pub fn log(x: Expr) -> Expr {
    x.less(0.0).select(f64::NAN, with_limits(log_of_bits(x.normalized_bits()), x))
}

pub fn log1p(x: Expr) -> Expr {
    // The rounded sum only chooses the scale. `x` and 1 are scaled apart, the latter as 4, which stays normal.
    let sum = x + 1.0;
    let centering = centering(sum.bits());
    let four = (centering + x.ty().rounded(4.0)).as_float();
    let f = (x.bits() + centering).as_float() - four.mul_add(-0.25, 1.0);
    sum.less(0.0).select(f64::NAN, with_limits(log_centered(f, centering), sum))
}
