//! Cholesky factors and triangular solves, for the backends that have none.

use crate::composed::Term;
use crate::op::TriangularSolve;

/// The factor of each matrix of `a`, which is not empty.
pub(super) fn cholesky(_a: Term<'_>, _lower: bool) -> Term<'_> {
    unimplemented!("PENDING numerical")
}

/// The solution for each matrix of `a` and `b`, which are not empty.
pub(super) fn solve<'f>(_a: Term<'f>, _b: Term<'f>, _solve: TriangularSolve) -> Term<'f> {
    unimplemented!("PENDING numerical")
}
