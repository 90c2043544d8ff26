//! Loop IR, and how kernels become it.

pub(crate) mod bytes;
mod ir;
mod print;
mod query;

pub use ir::*;
