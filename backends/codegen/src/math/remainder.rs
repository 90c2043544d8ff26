//! The exact remainder of floats.

use super::expr::{Expr, repeat};
use crate::kernel::Unary;

/// C's `fmod`. A long quotient is divided out a significand at a time.
pub fn fmod<'g>(x: Expr<'g>, y: Expr<'g>) -> Expr<'g> {
    let (dividend, divisor) = (x.abs(), y.abs());
    let [_, rest, _] = repeat([is_long(dividend, divisor), dividend, divisor], |[_, rest, divisor]| {
        let significand = (divisor.normalized_bits() & rest.fraction_mask()) | rest.ty().rounded(1.0);
        let multiple = significand.as_float() * (rest.binade() * (2.0 / longest_quotient(rest)));
        let rest = short_remainder(rest, multiple.at_least(divisor));
        [is_long(rest, divisor), rest, divisor]
    });
    // The formula has no answer for an infinite divisor.
    rest.less(divisor).select(rest, short_remainder(rest, divisor)).flip(x.sign())
}

fn longest_quotient(x: Expr) -> f64 {
    2f64.powi(x.fraction_bits() as i32)
}

fn is_long<'g>(dividend: Expr<'g>, divisor: Expr<'g>) -> Expr<'g> {
    dividend.exceeds(divisor * longest_quotient(divisor))
}

/// The remainder of magnitudes whose quotient is not long. Rounding makes that quotient one too large at worst.
fn short_remainder<'g>(dividend: Expr<'g>, divisor: Expr<'g>) -> Expr<'g> {
    let rest = (dividend / divisor).unary(Unary::Trunc).mul_add(-divisor, dividend);
    rest.less(0.0).select(rest + divisor, rest)
}
