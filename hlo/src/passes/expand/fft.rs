//! Fourier transforms, for the backends that have none.

use crate::composed::Term;
use crate::op::FftKind;

/// The transform of `x`, which is not empty.
pub(super) fn expand<'f>(_x: Term<'f>, _kind: FftKind, _lengths: &[usize]) -> Term<'f> {
    unimplemented!("PENDING numerical")
}
