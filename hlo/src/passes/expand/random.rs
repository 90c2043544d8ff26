//! Generators of random bits.

use crate::ArrayShape;
use crate::composed::Term;
use crate::op::RandomAlgorithm;

/// The next state, and an array of `shape`, which may be empty.
pub(super) fn bits<'f>(_state: Term<'f>, _algorithm: RandomAlgorithm, _shape: &ArrayShape) -> [Term<'f>; 2] {
    unimplemented!("PENDING numerical")
}
