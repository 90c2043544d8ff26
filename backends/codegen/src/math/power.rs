//! Powers and roots.

use super::exponential::{exp_of_sum, saturation};
use super::expr::{Expr, Operand};
use super::extended::{exact_product, exact_sum, times_parts};
use super::logarithm::{centering, exponent, with_limits};
use super::polynomial::polynomial;
use super::tables::{LN_2_PARTS, LOG_RATIO, TWELFTH_PARTS};
use crate::kernel::Unary;

pub fn rsqrt(x: Expr) -> Expr {
    1.0.like(x) / x.unary(Unary::Sqrt)
}

/// Newton's method, from a guess within 3.3% that takes a third of the bits.
pub fn cbrt(x: Expr) -> Expr {
    let magnitude = x.abs();
    let offset = (x.bias() as f64 * 2.0 / 3.0 - 0.0337) * 2f64.powi(x.fraction_bits() as i32);
    let bits = magnitude.normalized_bits();
    let mut root = bits.to(x.ty()).mul_add(1.0 / 3.0, offset).to(bits.ty()).as_float().flip(x.sign());
    for _ in 0..x.by_width(3, 4) {
        root = (x / (root * root) - root).mul_add(1.0 / 3.0, root);
    }
    // Zeros and infinities are their own doubles, and their own roots.
    (x + x).equals(x).select(x, root)
}

/// The logarithm of a positive, finite `x` as a sum of two floats, with about 11 more bits than one has.
fn extended_log(x: Expr) -> (Expr, Expr) {
    let bits = x.normalized_bits();
    let centering = centering(bits);
    let centered = (bits + centering).as_float();
    let (whole, whole_tail) = times_parts(exponent(centering), &LN_2_PARTS.row(x));

    // log(1 + f) = s + s^3 / 12 + ..., where s = f / (1 + f / 2).
    let f = centered - 1.0;
    let divisor = f.mul_add(0.5, 1.0);
    let s = f / divisor;
    let division_tail = s.mul_add(f * -0.5, f - s) * divisor / centered;
    let (square, square_tail) = exact_product(s, s);
    let (cube, cube_tail) = exact_product(square, s);
    let (second, second_tail) = times_parts(cube, &TWELFTH_PARTS.row(x));
    let second_tail = square_tail.mul_add(s, cube_tail).mul_add(1.0 / 12.0, second_tail);

    let (sum, first_loss) = exact_sum(whole, s);
    let (sum, second_loss) = exact_sum(sum, second);
    let tails = (whole_tail + division_tail) + (second_tail + (first_loss + second_loss));
    exact_sum(sum, (cube * square).mul_add(polynomial(square, &LOG_RATIO), tails))
}

/// `e^(y log |x|)`, with the special cases of C's `pow`.
pub fn pow<'g>(x: Expr<'g>, y: Expr<'g>) -> Expr<'g> {
    let base = x.abs();
    let (log, log_tail) = extended_log(base);
    let (exponent, tail) = exact_product(y, with_limits(log, base));
    let tail = exponent.abs().less(saturation(x)).select(y.mul_add(log_tail, tail), 0.0.like(x));
    let magnitude = exp_of_sum((y.equals(0.0) | base.equals(1.0)).select(0.0, exponent), tail);

    let has_fraction = |y: Expr<'g>| y.unary(Unary::Trunc).differs(y);
    let is_odd = has_fraction(y * 0.5) & !has_fraction(y);
    let is_complex = has_fraction(y) & x.less(0.0) & x.exceeds(f64::NEG_INFINITY);
    is_complex.select(f64::NAN, is_odd.select(magnitude.flip(x.sign()), magnitude))
}
