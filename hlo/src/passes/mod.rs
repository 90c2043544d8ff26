//! The passes that make a module ready for a backend.
//!
//! [`optimize`] leaves a module in this canonical form, which backends rely on:
//!
//! - There is no `call`, token or `after-all`, and no dead instruction. Effects happen in the order listed.
//! - Every parameter is an array. A `tuple` is only ever a flat root, and the root of the entry, of a loop body and of
//!   a branch is one. Other tuple-shaped results are read only by `get-tuple-element`, at most once for each index.
//! - Only parameters, constants, roots and host calls hold or read an empty array.
//! - There is no `select-and-scatter`, and no `bitcast-convert` between widths.
//! - A convolution has no padding, base dilation or reversal. The operands of a dot or convolution have the type of its
//!   result, or are `f16` or `bf16` with an `f32` result.
//! - `sort` and `topk` see no packed type, and a sort that orders by keys has the form that `sort_key_count` knows.
//! - A `broadcast` keeps the order of its operand's dimensions, none of which has size 1.

mod flatten;
mod liveness;
mod prune;
mod rewrite;

use std::sync::Arc;

use crate::{Computation, Module, Result};

/// What the passes need to know about a backend.
#[derive(Clone, Debug)]
pub struct Target {
    /// A dot with fewer multiply-adds than this is fused as a reduction.
    pub fused_product_limit: usize,
}

type Pass = fn(&Arc<Computation>, &Target) -> Result<Arc<Computation>>;

const PASSES: &[(&str, Pass)] =
    &[("flatten", |entry, _| flatten::flatten(entry)), ("prune", |entry, _| prune::prune(entry))];

/// An equivalent module in canonical form, with the same flattened parameters, results and aliases.
pub fn optimize(module: &Module, target: &Target) -> Result<Module> {
    let mut module = module.clone();
    for (_, pass) in PASSES {
        module.entry = pass(&module.entry, target)?;
    }
    Ok(module)
}
