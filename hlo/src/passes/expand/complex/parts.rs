//! Complex numbers as two real arrays.

use std::ops;

use crate::ElementType;
use crate::composed::Term;

#[derive(Clone, Copy)]
pub(super) struct Parts<'f> {
    pub re: Term<'f>,
    pub im: Term<'f>,
}

impl<'f> Parts<'f> {
    pub fn new(re: Term<'f>, im: Term<'f>) -> Self {
        Self { re, im }
    }

    /// The point of the unit circle at `angle`.
    pub fn on_circle(angle: Term<'f>) -> Self {
        Self::new(angle.cos(), angle.sin())
    }

    pub fn map(self, mut function: impl FnMut(Term<'f>) -> Term<'f>) -> Self {
        Self::new(function(self.re), function(self.im))
    }

    pub fn zip(self, other: Self, function: impl Fn(Term<'f>, Term<'f>) -> Term<'f>) -> Self {
        Self::new(function(self.re, other.re), function(self.im, other.im))
    }

    /// The complex product that a product of real numbers gives rise to.
    pub fn product(a: Self, b: Self, times: impl Fn(Term<'f>, Term<'f>) -> Term<'f>) -> Self {
        Self::new(times(a.re, b.re) - times(a.im, b.im), times(a.re, b.im) + times(a.im, b.re))
    }

    /// `other` where `condition` holds.
    pub fn unless(self, condition: Term<'f>, other: Self) -> Self {
        other.zip(self, |other, own| condition.select(other, own))
    }

    pub fn convert(self, part: ElementType) -> Self {
        self.map(|x| x.convert(part))
    }

    pub fn conjugate(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// The mirror image in the diagonal. On both sides of an odd hyperbolic function, it makes the circular one.
    pub fn swapped(self) -> Self {
        Self::new(self.im, self.re)
    }

    pub fn argument(self) -> Term<'f> {
        self.im.atan2(self.re)
    }

    /// The square of the modulus, with no guard against overflow.
    pub fn norm(self) -> Term<'f> {
        self.re * self.re + self.im * self.im
    }

    pub fn is_zero(self) -> Term<'f> {
        self.re.eq(0.0) & self.im.eq(0.0)
    }

    /// One infinite part is enough, even if the other is NaN.
    pub fn is_infinite(self) -> Term<'f> {
        self.re.is_infinite() | self.im.is_infinite()
    }

    /// Whether either part is further from zero than `limit`.
    pub fn exceeds(self, limit: f64) -> Term<'f> {
        self.re.abs().gt(limit) | self.im.abs().gt(limit)
    }
}

impl ops::Mul for Parts<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::product(self, other, |a, b| a * b)
    }
}

impl<'f> ops::Mul<Term<'f>> for Parts<'f> {
    type Output = Self;

    fn mul(self, factor: Term<'f>) -> Self {
        self.map(|part| part * factor)
    }
}
