//! Keeping the steps of a formula from overflowing, underflowing or cancelling.

use super::parts::Parts;
use crate::FloatFormat;
use crate::composed::Term;

pub(super) fn format(x: Term) -> FloatFormat {
    x.element().float_format().expect("parts are floats")
}

/// A power of two near the larger part of a number. It and its inverse are normal.
pub(super) struct Unit<'f> {
    pub value: Term<'f>,
    pub inverse: Term<'f>,
}

impl<'f> Unit<'f> {
    pub fn of(z: Parts<'f>) -> Self {
        let (element, FloatFormat { bias, mantissa_bits, .. }) = (z.re.element(), format(z.re));
        let field = |exponent: i32| f64::from(exponent) * f64::from(mantissa_bits).exp2();
        let Parts { re, im } = z.map(|part| part.bits() & field(2 * bias + 1));
        let bits = re.max(im).max(field(1)).min(field(2 * bias - 1));
        Self { value: bits.bitcast(element), inverse: (field(2 * bias) - bits).bitcast(element) }
    }
}

/// A factor that moves a number away from either end of its type's range, and is 1 for all others.
pub(super) struct Margin<'f> {
    z: Parts<'f>,
    is_large: Term<'f>,
    is_small: Term<'f>,
}

impl<'f> Margin<'f> {
    /// The exponents of the two factors. Their square and cube roots are exact.
    const DOWN: f64 = -6.0;
    const UP: f64 = 60.0;

    pub fn of(z: Parts<'f>) -> Self {
        let format = format(z.re);
        let is_large = z.exceeds((f64::from(format.bias) + Self::DOWN).exp2());
        Self { z, is_large, is_small: !z.exceeds((f64::from(format.least_exponent()) + Self::UP).exp2()) }
    }

    /// The number times the factor.
    pub fn applied(&self) -> Parts<'f> {
        self.z * self.of_exponent(f64::exp2)
    }

    /// A function of the factor's exponent.
    pub fn of_exponent(&self, function: impl Fn(f64) -> f64) -> Term<'f> {
        let [down, up, none] = [Self::DOWN, Self::UP, 0.0].map(|exponent| self.z.re.like(function(exponent)));
        self.is_large.select(down, self.is_small.select(up, none))
    }
}

impl<'f> Parts<'f> {
    pub fn modulus(self) -> Term<'f> {
        let unit = Unit::of(self);
        self.is_infinite().select(self.re.like(f64::INFINITY), (self * unit.inverse).norm().sqrt() * unit.value)
    }
}

/// `a * b`, except that zero times anything is zero.
pub(super) fn absorbing_product<'f>(a: Term<'f>, b: Term<'f>) -> Term<'f> {
    let beside = |x: Term<'f>, other: Term<'f>| other.eq(0.0).select(x.like(0.0).copy_sign(x), x);
    beside(a, b) * beside(b, a)
}

/// `a * b + c * d`, with a small relative error even if it cancels.
pub(super) fn sum_of_products<'f>(a: Term<'f>, b: Term<'f>, c: Term<'f>, d: Term<'f>) -> Term<'f> {
    let rounded = c * d;
    a.fma(b, rounded) - (-c).fma(d, rounded)
}

/// `start + |z|^2`, as if in twice the precision. It is best when `start` cancels the real part's square.
pub(super) fn plus_norm<'f>(start: Term<'f>, z: Parts<'f>) -> Term<'f> {
    let squares = z.map(|x| x * x);
    let errors = z.zip(squares, |x, square| x.fma(x, -square));
    let (mut sum, mut lost) = (start, start.like(0.0));
    for term in [squares.re, squares.im, errors.re, errors.im] {
        let next = sum + term;
        let taken = next - sum;
        (sum, lost) = (next, lost + ((sum - (next - taken)) + (term - taken)));
    }
    sum + lost
}
