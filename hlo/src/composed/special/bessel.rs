//! Bessel functions.

use super::polynomial::polynomial;
use super::tables::{BESSEL_I1, BESSEL_I1_FAR};
use crate::composed::Term;
use crate::op::UnaryOp;

/// `I1(x) e^-|x|`. The series near zero has only positive terms, so nothing cancels.
pub fn i1e(x: Term) -> Term {
    let magnitude = x.abs();
    let near = x * (polynomial(x * x, &BESSEL_I1) * (-magnitude).exp());
    let far = polynomial(1.0 / magnitude, &BESSEL_I1_FAR) / magnitude.sqrt();
    magnitude.le(8.0).select(near, far * x.unary(UnaryOp::Sign))
}
