//! Batch normalisation, random distributions and other ops on whole arrays.

mod batch_norm;
mod distribution;
mod map;
mod ragged_dot;
mod scan;
#[cfg(test)]
mod tests;

pub use batch_norm::{BatchNorm, batch_norm};
pub use distribution::{Distribution, SEED_CALL, rng};
pub use map::map;
pub use ragged_dot::{RaggedDot, ragged_dot};
pub use scan::scan;
