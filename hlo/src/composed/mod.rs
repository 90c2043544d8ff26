//! The ops that HLO has no instruction for, each written once in those that it has. Both readers use them.
//!
//! Each function checks its operands, and refuses wrong ones with [`Error::InvalidOp`](crate::Error::InvalidOp).

mod floats;
mod formula;
mod layers;
mod linalg;
mod promotion;
mod special;

pub(crate) use formula::{Formula, Term, compose};
pub use layers::*;
pub use linalg::Factorization;
pub(crate) use linalg::{inline_factorization, is_library_call, is_tiny_factorization, library_call};
pub(crate) use promotion::common_type;
pub use special::*;
