//! Order, division and roots.

use super::parts::Parts;
use super::range::{Margin, Unit, absorbing_product, sum_of_products};
use crate::composed::Term;
use crate::op::{Direction, UnaryOp};
use crate::{ElementType, Op};

/// An angle this small is its own sine and tangent in `f64`.
const FLAT_ANGLE: f64 = 1e-100;

/// The real parts decide, unless they are equal.
pub(super) fn compare<'f>(direction: Direction, a: Parts<'f>, b: Parts<'f>) -> Term<'f> {
    let last = a.im.apply(Op::Compare(direction.into()), &[b.im]);
    match direction {
        Direction::Eq => a.re.eq(b.re) & last,
        Direction::Ne => a.re.ne(b.re) | last,
        Direction::Lt | Direction::Le => a.re.lt(b.re) | (a.re.eq(b.re) & last),
        Direction::Gt | Direction::Ge => a.re.gt(b.re) | (a.re.eq(b.re) & last),
    }
}

/// The special values are those of C, where an infinite number has a direction.
pub(super) fn divide<'f>(a: Parts<'f>, b: Parts<'f>) -> Parts<'f> {
    let (one, infinity) = (a.re.like(1.0), a.re.like(f64::INFINITY));
    let quotient = if one.element() == ElementType::F32 { widened_quotient(a, b) } else { quotient(a, b) };
    // Halved, so that a sum of its parts is finite.
    let direction =
        (a * one.like(0.5)).unless(a.is_infinite(), direction(a)) * b.unless(b.is_infinite(), direction(b)).conjugate();
    let extreme = direction * (a.is_infinite().select(infinity, one) * b.is_infinite().select(one.like(0.0), one));
    quotient.unless(a.is_infinite() | b.is_infinite(), extreme).unless(b.is_zero(), a * infinity.copy_sign(b.re))
}

/// Where an infinite number points.
fn direction(z: Parts<'_>) -> Parts<'_> {
    z.map(|part| part.is_infinite().select(part.like(1.0), 0.0).copy_sign(part))
}

/// In `f64`, products of `f32`s are exact and far from its limits.
fn widened_quotient<'f>(a: Parts<'f>, b: Parts<'f>) -> Parts<'f> {
    let (a, b) = (a.convert(ElementType::F64), b.convert(ElementType::F64));
    (a * b.conjugate() * (1.0 / b.norm())).convert(ElementType::F32)
}

fn quotient<'f>(a: Parts<'f>, b: Parts<'f>) -> Parts<'f> {
    let (margin, unit) = (Margin::of(a), Unit::of(b));
    let (a, b) = (margin.applied(), b * unit.inverse);
    let top = Parts::new(sum_of_products(a.re, b.re, a.im, b.im), sum_of_products(a.im, b.re, -a.re, b.im));
    let norm = sum_of_products(b.re, b.re, b.im, b.im);
    top.map(|part| part / norm) * unit.inverse * margin.of_exponent(|exponent| (-exponent).exp2())
}

pub(super) fn sign(z: Parts<'_>) -> Parts<'_> {
    let scaled = z * Unit::of(z).inverse;
    let modulus = scaled.norm().sqrt();
    scaled.map(|part| part / modulus).unless(z.is_zero(), z.map(|part| part.like(0.0)))
}

/// The larger part of the root is a sum that cannot cancel, and the smaller follows from it.
pub(super) fn sqrt(z: Parts<'_>) -> Parts<'_> {
    let margin = Margin::of(z);
    let (scaled, height) = (margin.applied(), z.im.abs());
    let larger = ((scaled.re.abs() + scaled.modulus()) * 0.5).sqrt();
    let larger = larger * margin.of_exponent(|exponent| (-exponent / 2.0).exp2());
    let root = Parts::new(larger, height / (larger + larger));
    let root = root.unless(z.is_zero() | z.im.is_infinite(), Parts::new(height, height));
    let root = root.unless(z.re.lt(0.0), root.swapped());
    Parts::new(root.re, root.im.copy_sign(z.im))
}

pub(super) fn cbrt(z: Parts<'_>) -> Parts<'_> {
    let margin = Margin::of(z);
    let modulus = margin.applied().modulus().unary(UnaryOp::Cbrt);
    let modulus = modulus * margin.of_exponent(|exponent| (-exponent / 3.0).exp2());
    let angle = z.argument();
    let root = Parts::on_circle(angle / 3.0).map(|part| absorbing_product(part, modulus));
    // The angle may underflow where the imaginary part of the root does not.
    let is_flat = angle.abs().lt(FLAT_ANGLE) & z.im.ne(0.0);
    Parts::new(root.re, is_flat.select(z.im / (3.0 * modulus * modulus), root.im))
}
