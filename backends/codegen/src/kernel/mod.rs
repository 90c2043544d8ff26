//! Kernel IR: loop nests over scalar expressions, with no vector width and no target.

mod graph;
mod index;
mod ops;
mod simplify;

pub use graph::{Function, Graph, Node, Value};
pub use index::{Atom, Index};
pub use ops::{Binary, Conversion, Relation, Type, Unary, fused_multiply_add};
