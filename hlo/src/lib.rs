//! The HLO of xlift: shapes, ops, formats, the reference evaluator and passes.
//!
//! A [`Module`] holds one entry [`Computation`]: an immutable list of [`Instruction`]s, each after its operands. Ops
//! that call other computations hold them by `Arc`. A [`Builder`] is the only way to make a computation, so every
//! instruction has the shape that inference gives it. This crate knows no backend.

#![forbid(unsafe_code)]

pub mod bounds;
mod builder;
pub mod composed;
mod computation;
mod element;
mod error;
mod evaluate;
mod float_format;
mod infer;
mod literal;
mod location;
mod module;
pub mod op;
mod outside;
pub mod passes;
mod shape;
mod signature;
pub mod stablehlo;
#[cfg(test)]
mod testing;
pub mod text;
mod verify;
mod view;

pub use builder::Builder;
pub use computation::{Computation, Id, Instruction};
pub use element::{ElementKind, ElementType, NativeType};
pub use error::{Error, Result, StateFault};
pub use evaluate::{evaluate, evaluate_op};
pub use float_format::{FloatFormat, NonFinite};
pub use literal::Literal;
pub use location::{Location, Position};
pub use module::{Alias, Module};
pub use num_complex::Complex;
pub use op::Op;
pub use outside::{HostError, Outside};
pub use shape::{ArrayShape, Dims, MemorySpace, Shape, gcd};
pub use signature::{Port, Signature, Size};
pub use verify::verify;
pub use view::View;
