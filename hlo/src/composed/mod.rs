//! The ops that HLO has no instruction for, each written once in those that it has. Both readers use them.
//!
//! Each function checks its operands, and refuses wrong ones with [`Error::InvalidOp`](crate::Error::InvalidOp).

mod check;
mod floats;
mod formula;
mod layers;
mod linalg;
mod matrices;
mod promotion;
mod special;
mod term;

pub(crate) use formula::{Formula, compose};
pub use layers::{BatchNorm, Distribution, RaggedDot, SEED_CALL, batch_norm, map, ragged_dot, rng, scan};
pub use linalg::Factorization;
pub(crate) use linalg::{inline_factorization, is_library_call, is_tiny_factorization, library_call};
pub(crate) use promotion::common_type;
pub use special::{Special, special};
pub(crate) use term::Term;
