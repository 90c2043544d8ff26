//! Loop IR: what the vectoriser writes, and both emitters read.

mod builder;
pub(crate) mod bytes;
mod ir;
mod print;
mod query;

pub use builder::{Builder, Runs, Sum};
pub use ir::*;
