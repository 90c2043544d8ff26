//! The elementwise functions of `chlo` that are not instructions.

use crate::{Builder, Id, Result};

/// An elementwise function, named as in `chlo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of the specification")]
pub enum Special {
    Atan,
    BesselI1e,
    Conj,
    Digamma,
    IsInf,
    IsNegInf,
    IsPosInf,
    Lgamma,
    MulHi,
    NextAfter,
    Polygamma,
    Square,
    Zeta,
}

/// Applies a function to operands of one shape.
pub fn special(_: &mut Builder, _: Special, _: &[Id]) -> Result<Id> {
    unimplemented!("PENDING math")
}
