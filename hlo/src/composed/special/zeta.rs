//! Hurwitz's zeta function, and the polygamma functions that are made from it.

use super::gamma::{digamma, is_pole, is_whole, lgamma};
use super::polynomial::{fma, row};
use super::tables::BERNOULLI;
use crate::ElementType;
use crate::composed::Term;
use crate::op::BinaryOp::Power;
use crate::op::UnaryOp::{Ceil, Exp, Floor, RoundNearestEven};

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
    let right_tail = tail(s, right + skipped);
    let both_tails = fma(sign, tail(s, left + skipped), right_tail) - sign * tail(s, 1.0 - q);
    let tails = negatives.gt(skipped).select(both_tails, right_tail);
    let sum = (0..terms).rev().map(f64::from).fold(tails, |sum, k| {
        let [right, left] = [right, left].map(|nearest| (nearest + k).binary(Power, -s));
        sum + fma(sign, negatives.gt(k).select(left, 0.0), right)
    });

    let (nan, infinity) = (q.like(f64::NAN), q.like(f64::INFINITY));
    let sum = (s.lt(1.0) | (q.le(0.0) & !is_whole(s))).select(nan, sum);
    // The two sides of a pole agree only for an even power.
    let sum = is_pole(q).select(sign.gt(0.0).select(infinity, nan), sum);
    s.eq(1.0).select(infinity, sum)
}

/// The sum from a base that is far from zero, by Euler and Maclaurin's formula.
fn tail<'f>(s: Term<'f>, base: Term<'f>) -> Term<'f> {
    let reciprocal = 1.0 / base;
    let (&last, earlier) = row(&BERNOULLI, s).split_last().expect("the formula has terms");
    let series = earlier.iter().enumerate().rfold(s.like(last), |sum, (index, &coefficient)| {
        let order = 2.0 * index as f64;
        fma(sum, (s + (order + 1.0)) * (s + (order + 2.0)) * (reciprocal * reciprocal), s.like(coefficient))
    });
    let factor = fma(reciprocal, fma(s * reciprocal, series, s.like(0.5)), 1.0 / (s - 1.0));
    // The series overflows only after the power has vanished.
    let power = base.binary(Power, 1.0 - s);
    power.eq(0.0).select(power, power * factor)
}

/// Derivative number `n` of the digamma function, which is `(-1)^(n + 1) n! zeta(n + 1, x)`.
pub fn polygamma<'f>(n: Term<'f>, x: Term<'f>) -> Term<'f> {
    let s = n + 1.0;
    let factorial = lgamma(s).unary(Exp).unary(RoundNearestEven);
    let derivative = n.eq(0.0).select(digamma(x), parity(s) * factorial * zeta(s, x));
    (n.ge(0.0) & is_whole(n)).select(derivative, f64::NAN)
}
