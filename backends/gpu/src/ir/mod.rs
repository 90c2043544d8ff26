//! Thread IR: structured code for one thread of a grid. A backend only prints it.

mod array;
mod builder;
mod control;
mod emulate;
mod print;
mod prune;
mod tree;
mod value;

pub use array::Array;
pub use builder::Builder;
pub use control::Variable;
pub use tree::{Address, Atomic, Cell, Expr, Kernel, Memory, Operand, Reg, Stmt};
pub use value::{IntoVal, Val};
pub use xlift_codegen::kernel::{Binary, Conversion, Relation, Type, Unary};
