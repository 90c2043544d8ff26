//! The exponential, and the functions that are made of it. `x` and `y` are the parts of the argument.

use std::f64::consts::LN_2;

use super::inverse::log;
use super::parts::Parts;
use super::range::{absorbing_product, format};
use crate::composed::Term;
use crate::op::UnaryOp;

/// What the nearest `f64` to `ln 2` lacks.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
/// Beyond this, `tanh x` rounds to 1 in `f64`.
const TANH_SATURATES: f64 = 22.0;

/// The largest whole number of which `function`, `exp` or `exp2`, is finite in the type of `x`, and its value there.
fn finite_limit(function: UnaryOp, x: Term) -> (f64, f64) {
    let bias = f64::from(format(x).bias);
    let limit = ((bias + 1.0) * LN_2).floor();
    if function == UnaryOp::Exp2 { (bias, bias.exp2()) } else { (limit, libm::exp(limit)) }
}

/// `weight * function(x) * factor` for `exp` or `exp2`, which overflows only if the whole product does.
fn grown<'f>(function: UnaryOp, x: Term<'f>, factor: Term<'f>, weight: f64) -> Term<'f> {
    let (limit, growth) = finite_limit(function, x);
    let (is_large, is_huge) = (x.gt(limit), x.gt(2.0 * limit));
    let either = |condition: Term<'f>, on_true: f64, on_false: f64| condition.select(x.like(on_true), on_false);
    let rest = x - (either(is_large, limit, 0.0) + either(is_huge, limit, 0.0));
    let product = factor * either(is_large, growth * weight, weight) * either(is_huge, growth, 1.0);
    factor.eq(0.0).select(factor, product * rest.unary(function))
}

pub(super) fn exp(z: Parts<'_>) -> Parts<'_> {
    Parts::on_circle(z.im).map(|part| grown(UnaryOp::Exp, z.re, part, 1.0))
}

pub(super) fn exp2(z: Parts<'_>) -> Parts<'_> {
    // The angle is in two pieces, since its rounding would move the zeros of its sine and cosine.
    let angle = z.im * LN_2;
    let rest = z.im.fma(z.im.like(LN_2), -angle) + z.im * LN_2_REST;
    let turn = Parts::on_circle(angle) * Parts::on_circle(rest);
    Parts::new(turn.re, z.im.eq(0.0).select(z.im, turn.im)).map(|part| grown(UnaryOp::Exp2, z.re, part, 1.0))
}

pub(super) fn expm1(z: Parts<'_>) -> Parts<'_> {
    let (whole, half_sine) = (exp(z), (z.im * 0.5).sin());
    let near_zero = z.re.unary(UnaryOp::Expm1) * z.im.cos() - 2.0 * half_sine * half_sine;
    Parts::new(z.re.abs().gt(1.0).select(whole.re - 1.0, near_zero), whole.im)
}

/// `exp(w log z)`, with `z^0 = 1`, `1^w = 1`, and zero whatever its angle.
pub(super) fn power<'f>(z: Parts<'f>, w: Parts<'f>) -> Parts<'f> {
    let Parts { re, im } = Parts::product(w, log(z), absorbing_product);
    exp(Parts::new(re, re.eq(f64::NEG_INFINITY).select(im.like(0.0), im)))
}

/// With `r = exp(-|x|)` and `c = 1 + cos y`, the denominator `|1 + r e^iy|^2` is `(1 - r)^2 + 2 r c`.
pub(super) fn logistic(z: Parts<'_>) -> Parts<'_> {
    let (decay, half_cosine, turn) = (-z.re.abs(), (z.im * 0.5).cos(), Parts::on_circle(z.im));
    let (r, gap, c) = (decay.exp(), -decay.unary(UnaryOp::Expm1), 2.0 * half_cosine * half_cosine);
    let left = r * r.gt(0.5).select(c - gap, r + turn.re);
    let top = Parts::new(z.re.lt(0.0).select(left, gap + r * c), r * turn.im);
    top.map(|part| part / (gap * gap + 2.0 * r * c))
}

pub(super) fn sinh(z: Parts<'_>) -> Parts<'_> {
    hyperbolic(z, [UnaryOp::Sinh, UnaryOp::Cosh])
}

pub(super) fn cosh(z: Parts<'_>) -> Parts<'_> {
    hyperbolic(z, [UnaryOp::Cosh, UnaryOp::Sinh])
}

/// `first(x) cos y + i second(x) sin y`
fn hyperbolic<'f>(Parts { re: x, im: y }: Parts<'f>, [first, second]: [UnaryOp; 2]) -> Parts<'f> {
    let times = |function: UnaryOp, factor: Term<'f>| {
        let signed = if function == UnaryOp::Sinh { x.lt(0.0).select(-factor, factor) } else { factor };
        let is_large = x.abs().gt(finite_limit(UnaryOp::Exp, x).0);
        is_large.select(grown(UnaryOp::Exp, x.abs(), signed, 0.5), absorbing_product(x.unary(function), factor))
    };
    // An infinity stays one when its angle is unknown.
    let cosine = (x.is_infinite() & !y.is_finite()).select(x.like(1.0), y.cos());
    Parts::new(times(first, cosine), times(second, y.sin()))
}

/// `(sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y)`
pub(super) fn tanh(Parts { re: x, im: y }: Parts<'_>) -> Parts<'_> {
    let y = (x.is_infinite() & !y.is_finite()).select(y.like(0.0).copy_sign(y), y);
    let (sinh, turn) = (x.unary(UnaryOp::Sinh), Parts::on_circle(y));
    let (wave, bottom) = (turn.re * turn.im, sinh.fma(sinh, turn.re * turn.re));
    let near = Parts::new(sinh * x.unary(UnaryOp::Cosh) / bottom, wave / bottom);
    let one = wave.is_nan().select(wave, x.like(1.0).copy_sign(x));
    let far = Parts::new(one, 4.0 * wave * (-2.0 * x.abs()).exp());
    near.unless(x.abs().gt(TANH_SATURATES), far).zip(Parts::new(x, y), |result, part| part.eq(0.0).select(part, result))
}
