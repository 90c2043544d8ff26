//! Logarithms, and the inverse circular and hyperbolic functions. On a branch cut, the sign of zero picks the side.
//! `x` and `y` are the parts of the argument.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use super::arithmetic::{divide, sqrt};
use super::parts::Parts;
use super::range::{Margin, Unit, plus_norm};
use crate::composed::Term;
use crate::op::UnaryOp;

/// Beyond this, 1 is nothing beside a square in `f64`, and each function is the first term of its series at infinity.
const FAR: f64 = 1e10;

pub(super) fn log(z: Parts<'_>) -> Parts<'_> {
    log_with(z, norm_less_one(z))
}

pub(super) fn log1p(z: Parts<'_>) -> Parts<'_> {
    log_with(Parts::new(z.re + 1.0, z.im), plus_norm(z.re + z.re, z.swapped())).unless(z.is_zero(), z)
}

fn norm_less_one(z: Parts<'_>) -> Term<'_> {
    let (x, y) = (z.re.abs(), z.im.abs());
    plus_norm(x.like(-1.0), Parts::new(x.max(y), x.min(y)))
}

/// `excess` is `|z|^2 - 1`, which keeps the digits that matter near the unit circle.
fn log_with<'f>(z: Parts<'f>, excess: Term<'f>) -> Parts<'f> {
    let margin = Margin::of(z);
    let far = margin.applied().modulus().log() - margin.of_exponent(|exponent| exponent * LN_2);
    let is_near = excess.gt(-0.875) & excess.is_finite();
    Parts::new(is_near.select(excess.log1p() * 0.5, far), z.argument())
}

/// What `asin z` and `acos z` share: the side that makes their real parts with `x`, and the imaginary part of `asin`.
///
/// These follow Kahan, from `sqrt(1 - z)` and `sqrt(1 + z)`. No part of the roots is negative, so no sum cancels.
fn side_and_height(z @ Parts { re: x, im: y }: Parts<'_>) -> [Term<'_>; 2] {
    let [minus, plus] = [1.0 - x, 1.0 + x].map(|re| sqrt(Parts::new(re, y.abs())));
    let is_far = z.exceeds(FAR);
    let side = is_far.select(y.abs(), minus.re.fma(plus.re, minus.im * plus.im));
    let sinh = is_far.select(z.map(|part| part * 0.5).modulus(), minus.re.fma(plus.im, minus.im * plus.re));
    [side, (sinh.unary(UnaryOp::Asinh) + is_far.select(x.like(LN_2), 0.0)).copy_sign(y)]
}

pub(super) fn asin(z: Parts<'_>) -> Parts<'_> {
    let [side, height] = side_and_height(z);
    Parts::new(z.re.eq(0.0).select(z.re, z.re.atan2(side)), height)
}

pub(super) fn acos(z: Parts<'_>) -> Parts<'_> {
    let [side, height] = side_and_height(z);
    Parts::new(z.re.eq(0.0).select(side.like(FRAC_PI_2), side.atan2(z.re)), -height)
}

pub(super) fn acosh(z: Parts<'_>) -> Parts<'_> {
    let Parts { re: angle, im: height } = acos(z);
    Parts::new(height.abs(), angle.copy_sign(z.im))
}

/// `log1p(4x / |1 - z|^2) / 4 + i atan2(2y, 1 - |z|^2) / 2`, in the right half plane.
pub(super) fn atanh(z @ Parts { re: x, im: y }: Parts<'_>) -> Parts<'_> {
    let right = Parts::new(x.abs(), y);
    // Beside the pole `y^2` may underflow, and the logarithm is that of `(2 / y)^2`.
    let is_at_pole = right.re.eq(1.0) & y.abs().lt(1.0 / FAR);
    let at_pole = (LN_2 - y.abs().log()) * 0.5;
    let general = (4.0 * right.re / Parts::new(1.0 - right.re, y).norm()).log1p() * 0.25;
    let near = Parts::new(is_at_pole.select(at_pole, general), (y + y).atan2(0.0 - norm_less_one(z)) * 0.5);

    // Far out it is `1 / z` and a quarter turn.
    let inverse = Unit::of(z).inverse;
    let (scaled, zero) = (right * inverse, x.like(0.0));
    let small = scaled.map(|part| z.is_infinite().select(zero, part / scaled.norm() * inverse));
    let far = Parts::new(small.re, y.is_nan().select(y, x.like(FRAC_PI_2).copy_sign(y) - small.im));
    let Parts { re, im } = near.unless(z.exceeds(FAR), far);
    Parts::new(x.eq(0.0).select(x, re.copy_sign(x)), im)
}

/// `-i log((x + iy) / sqrt(x^2 + y^2))` of complex `x` and `y`. That loses a small result to cancellation, so it only
/// says whether `atan(y / x)` is half a turn out.
pub(super) fn atan2<'f>(y: Parts<'f>, x: Parts<'f>) -> Parts<'f> {
    let inverse = Unit::of(Parts::new(Unit::of(x).value, Unit::of(y).value)).inverse;
    let (u, v) = (x * inverse, y * inverse);
    let radius = sqrt((u * u).zip(v * v, |a, b| a + b));
    let rough = (Parts::new(u.re - v.im, u.im + v.re) * radius.conjugate()).argument();

    let Parts { re, im } = atanh(divide(y, x).swapped()).swapped();
    let half_turn = re.like(PI).copy_sign(re.eq(0.0).select(rough, -re));
    let angle = Parts::new((rough - re).cos().lt(0.0).select(re + half_turn, re), im);
    let zero = re.like(0.0);
    angle
        .unless(x.is_zero(), Parts::new(rough, zero))
        .unless(x.im.eq(0.0) & y.im.eq(0.0), Parts::new(y.re.atan2(x.re), zero))
}
