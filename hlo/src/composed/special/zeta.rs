//! Hurwitz's zeta function, and the polygamma functions that are made from it.

use super::gamma::{digamma, is_pole, is_whole, lgamma};
use super::polynomial::row;
use super::tables::BERNOULLI;
use crate::ElementType;
use crate::composed::Term;
use crate::op::BinaryOp::Power;
use crate::op::UnaryOp::{Ceil, Floor, RoundNearestEven};

/// `(-1)^n`
fn parity(n: Term) -> Term {
    is_whole(n * 0.5).select(n.like(1.0), -1.0)
}

/// The sum of `(q + k)^-s` over `k = 0, 1, ...`. The largest terms are those on each side of zero: a few are added one
/// by one, and the rest by [`tail`].
pub fn zeta<'f>(s: Term<'f>, q: Term<'f>) -> Term<'f> {
    let terms = if q.element() == ElementType::F64 { 7 } else { 3 };
    // How many bases are negative, and how near to zero they come on each side.
    let (negatives, sign) = (-q.unary(Floor), parity(s));
    let (right, left) = (q.lt(0.0).select(q + negatives, q), q.unary(Ceil) - q);

    let skipped = f64::from(terms);
    let right_tail = tail(s, right, skipped);
    let both_tails = sign.fma(tail(s, left, skipped), right_tail) - sign * tail(s, -q, 1.0);
    let tails = negatives.gt(skipped).select(both_tails, right_tail);
    let sum = (0..terms).rev().map(f64::from).fold(tails, |sum, k| {
        let [right, left] = [right, left].map(|nearest| power_of_sum(nearest, k, -s));
        sum + sign.fma(negatives.gt(k).select(left, 0.0), right)
    });

    let (nan, infinity) = (q.like(f64::NAN), q.like(f64::INFINITY));
    let sum = (s.lt(1.0) | (q.le(0.0) & !is_whole(s))).select(nan, sum);
    // The two sides of a pole agree only for an even power.
    let sum = is_pole(q).select(sign.gt(0.0).select(infinity, nan), sum);
    s.eq(1.0).select(infinity, sum)
}

/// `(q + k)^exponent` for a whole `k`. It makes up for the rounding of the base, which the exponent magnifies.
fn power_of_sum<'f>(q: Term<'f>, k: f64, exponent: Term<'f>) -> Term<'f> {
    if k == 0.0 {
        return q.binary(Power, exponent);
    }
    let base = q + k;
    let (power, lost) = (base.binary(Power, exponent), q - (base - k));
    power.eq(0.0).select(power, power.fma(exponent * lost / base, power))
}

/// The sum from a base `q + k` that is far from zero, by Euler and Maclaurin's formula.
fn tail<'f>(s: Term<'f>, q: Term<'f>, k: f64) -> Term<'f> {
    let reciprocal = 1.0 / (q + k);
    let (&last, earlier) = row(&BERNOULLI, s).split_last().expect("the formula has terms");
    let series = earlier.iter().enumerate().rfold(s.like(last), |sum, (index, &coefficient)| {
        let order = 2.0 * index as f64;
        sum.fma((s + (order + 1.0)) * (s + (order + 2.0)) * (reciprocal * reciprocal), s.like(coefficient))
    });
    let factor = reciprocal.fma((s * reciprocal).fma(series, s.like(0.5)), 1.0 / (s - 1.0));
    // The series overflows only after the power has vanished.
    let power = power_of_sum(q, k, 1.0 - s);
    power.eq(0.0).select(power, power * factor)
}

/// Derivative number `n` of the digamma function, which is `(-1)^(n + 1) n! zeta(n + 1, x)`.
pub fn polygamma<'f>(n: Term<'f>, x: Term<'f>) -> Term<'f> {
    let s = n + 1.0;
    let factorial = lgamma(s).exp().unary(RoundNearestEven);
    let derivative = n.eq(0.0).select(digamma(x), parity(s) * factorial * zeta(s, x));
    (n.ge(0.0) & is_whole(n)).select(derivative, f64::NAN)
}
