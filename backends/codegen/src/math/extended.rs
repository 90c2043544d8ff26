//! Arithmetic that keeps its rounding error in a second float.

use super::expr::{Expr, Operand};

/// The rounded product, and what the rounding lost.
pub fn exact_product<'g>(a: Expr<'g>, b: impl Operand<'g>) -> (Expr<'g>, Expr<'g>) {
    (a * b, a.mul_add(b, -(a * b)))
}

/// The rounded sum, and what the rounding lost. `large` is zero, or no smaller than `small`.
pub fn exact_sum<'g>(large: Expr<'g>, small: Expr<'g>) -> (Expr<'g>, Expr<'g>) {
    let sum = large + small;
    (sum, large - sum + small)
}

/// The product with a constant in two parts, itself in two parts.
pub fn times_parts<'g>(x: Expr<'g>, parts: &[f64]) -> (Expr<'g>, Expr<'g>) {
    let (product, tail) = exact_product(x, parts[0]);
    (product, x.mul_add(parts[1], tail))
}

/// Of the two floats around an inexact sum, the one whose last bit is set. That bit stands for all that was lost, so
/// rounding this to a much shorter float gives what rounding the exact sum would.
pub fn odd_sum<'g>(a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    let sum = a + b;
    let lost = (a - (sum - (sum - a))) + (b - (sum - a));
    let truncated = sum.bits() + (sum.bits() ^ lost.bits()).sar(sum.ty().bits() - 1);
    lost.abs().exceeds(0.0).select((truncated | 1).as_float(), sum)
}
