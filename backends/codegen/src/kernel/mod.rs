//! Kernel IR: loop nests over scalar expressions, with no vector width and no target.

mod analysis;
mod graph;
mod index;
mod nest;
mod ops;
mod print;
mod simplify;

pub use analysis::{Analysis, Axes, Motion, counter_type};
pub use graph::{Function, Graph, Node, Value};
pub use index::{Atom, Index};
pub use nest::{Action, Axis, AxisKind, Buffer, Fold, Kernel, Nest, Regrouping, Scatter, Store, Update};
pub use ops::{Binary, Conversion, Relation, Type, Unary, fused_multiply_add};
