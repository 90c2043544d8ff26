//! Loop IR, and how kernels become it.

mod ir;

pub use ir::*;
