//! The logarithm of the gamma function, and its derivative.
//!
//! Each steps a small argument to a polynomial that has the function's zero as a factor, takes an asymptotic form for
//! a large one, and reflects a negative one.

use std::f64::consts::{PI, TAU};

use super::polynomial::{polynomial, row};
use super::tables::{DIGAMMA, DIGAMMA_FAR, DIGAMMA_ROOT_PARTS, LGAMMA, LGAMMA_FAR};
use crate::composed::Term;
use crate::op::UnaryOp::{Floor, RoundNearestEven, Tan};

pub fn is_whole(x: Term) -> Term {
    x.unary(Floor).eq(x)
}

pub fn is_pole(x: Term) -> Term {
    x.le(0.0) & is_whole(x)
}

/// `pi x`, less the nearest multiple of `pi`.
fn angle(x: Term) -> Term {
    (x - x.unary(RoundNearestEven)) * PI
}

pub fn lgamma(x: Term) -> Term {
    let is_reflected = x.lt(-0.5);
    let direct = lgamma_from_minus_half(is_reflected.select(-x, x));
    let reflected = (PI / (x * angle(x).sin()).abs()).log() - direct;
    is_pole(x).select(x.like(f64::INFINITY), is_reflected.select(reflected, direct))
}

fn lgamma_from_minus_half(x: Term) -> Term {
    let nearest = x.unary(RoundNearestEven);
    let t = x - nearest;
    // What lies between gamma(x) and gamma(2 + t). Stirling's formula shares the logarithm.
    let factors = [(0.0, x.fma(x, x).abs()), (2.0, x.like(1.0)), (3.0, x - 1.0)];
    let log = factors.into_iter().fold(x, |other, (whole, factor)| nearest.eq(whole).select(factor, other)).log();
    let near = t.fma(polynomial(t, &LGAMMA), nearest.lt(2.0).select(-log, log));

    let reciprocal = 1.0 / x;
    let series = polynomial(reciprocal * reciprocal, &LGAMMA_FAR);
    let far = (x - 0.5).fma(log - 1.0, reciprocal.fma(series, x.like((TAU.ln() - 1.0) / 2.0)));
    x.lt(3.5).select(near, far)
}

pub fn digamma(x: Term) -> Term {
    let is_reflected = x.lt(0.0);
    let direct = digamma_of_positive(is_reflected.select(1.0 - x, x));
    let reflected = direct - PI / angle(x).unary(Tan);
    is_pole(x).select(x.like(f64::NAN), is_reflected.select(reflected, direct))
}

fn digamma_of_positive(x: Term) -> Term {
    let (is_near, t) = (x.lt(3.0), x - x.unary(Floor) - 0.5);
    let reciprocal = 1.0 / (is_near & x.ge(2.0)).select(x - 1.0, x);
    // What lies between digamma(x) and digamma(1.5 + t).
    let step = x.lt(1.0).select(-reciprocal, x.ge(2.0).select(reciprocal, 0.0));
    let from_root = row(&DIGAMMA_ROOT_PARTS, x).iter().fold(t, |distance, &part| distance - part);
    let near = from_root.fma(polynomial(t, &DIGAMMA), step);

    let series = reciprocal.fma(polynomial(reciprocal * reciprocal, &DIGAMMA_FAR), x.like(-0.5));
    is_near.select(near, reciprocal.fma(series, x.log()))
}
