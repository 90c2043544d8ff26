//! The passes that make a module ready for a backend.
//!
//! [`optimize`] puts a module in this canonical form, which backends rely on, and then fuses it:
//!
//! - There is no `call`, barrier, token or `after-all`, and no dead instruction. Effects happen in the order listed.
//! - Every parameter is an array. A `tuple` is only ever a flat root, and the root of the entry, of a loop body and of
//!   a branch is one. Other tuple-shaped results are read only by `get-tuple-element`, at most once for each index.
//! - Every array is in device memory, and there is no `copy-to-host` or `copy-to-device`.
//! - No array is bounded. A bounded parameter or result is its [carrier](crate::bounds::carrier), of the same size.
//! - An exchange takes and gives arrays alone, and has no combiner.
//! - Only parameters, constants, roots, host calls and exchanges hold or read an empty array.
//! - There is no `select-and-scatter`, `reduce-precision`, `rng-bit-generator`, `complex`, `real` or `imag`. An `fft`,
//!   `cholesky` or `triangular-solve` is one that the target [claims](Target::claims).
//! - Only the entry's parameters and root, host calls, exchanges, claimed ops and empty constants have complex types. A
//!   `bitcast-convert` between `c64[...]` and `f32[...,2]`, or `c128` and `f64`, joins them to the rest, and only
//!   renames memory. There is no other `bitcast-convert` between widths.
//! - A convolution has no padding, base dilation or reversal. The operands of a dot or convolution have the type of its
//!   result, or are `f16` or `bf16` with an `f32` result. Neither is a float of under 16 bits.
//! - `sort` and `topk` see no packed type, and `topk` no float that lacks infinities. A sort that orders by keys has
//!   the form that [`sort_key_count`] knows.
//! - A `broadcast` keeps the order of its operand's dimensions, none of which has size 1.

mod budget;
mod canonical;
mod cheap;
mod choice;
mod dimensions;
mod expand;
mod flatten;
mod fusion;
mod liveness;
mod pad;
mod placement;
mod prune;
mod reduction;
mod rewrite;
mod simplify;
mod sort_order;
#[cfg(test)]
mod tests;
mod tile;

use std::ops::Range;
use std::sync::Arc;

pub use choice::{Choice, Outcome, Trail, pass_names};
pub use placement::{PLACEMENT_CALL, mark_host_copies, placement_call};
pub use reduction::{Reduction, Scan, UNROLLED_TERMS};
pub(crate) use simplify::is_foldable;
pub use simplify::right_identity;
pub use sort_order::sort_key_count;

use crate::{ArrayShape, Computation, ElementType, Error, Module, Op, Result, verify};

/// What the passes need to know about a backend.
#[derive(Clone, Debug)]
pub struct Target {
    /// A matrix product with fewer multiply-adds than this is fused as a reduction.
    pub fused_product_limit: usize,
    /// The same for a dot of at most [`UNROLLED_TERMS`] terms, which the library must round as the evaluator does.
    pub short_product_limit: usize,
    /// Whether the library's products in the second type read operands of the first, converting as they go. Given one
    /// type twice, whether it has such products at all.
    pub product_reads: fn(ElementType, ElementType) -> bool,
    /// The sizes of a matrix, in elements, that the library multiplies by a vector if a loop never changes it.
    pub steady_matrices: Range<usize>,
    /// Loops over at most this many points gain nothing from threads.
    pub serial_work: usize,
    /// The fewest independent rows that fusion may leave larger loops with.
    pub parallel_rows: usize,
    /// The most that the stages of a kernel may hold for one row.
    pub cache_bytes: usize,
    /// The size of a tile that stays in one core's cache, if threads can each run whole tiles of products and loops.
    pub tile_bytes: Option<usize>,
    /// Whether memory is scarce enough to compute again what a program asks for behind a [barrier](Op::Barrier).
    pub recomputes: bool,
    /// Whether the backend's library runs this `fft`, `cholesky` or `triangular-solve` of operands of these shapes,
    /// none of which is empty. The others are expanded.
    pub claims: fn(&Op, &[&ArrayShape]) -> bool,
}

type Pass = fn(&Arc<Computation>, &Target) -> Result<Arc<Computation>>;

const PASSES: &[(&str, Pass)] = &[
    ("flatten", |entry, _| flatten::flatten(&*placement::erase(entry)?)),
    ("pad", |entry, _| pad::pad(entry)),
    ("expand", expand::expand),
    // Dead code would keep a loop from being unrolled.
    ("early-prune", |entry, target| prune::prune_keeping(entry, target.recomputes)),
    ("simplify", |entry, _| simplify::simplify(entry)),
    ("prune", |entry, _| prune::prune(entry)),
    ("tile", tile::tile),
    ("fuse", |entry, target| fusion::fuse(entry, target, false)),
];

/// An equivalent module in canonical form, with the same aliases, and the same flattened parameters and results but for
/// their memory spaces.
pub fn optimize(module: &Module, target: &Target) -> Result<Module> {
    run(PASSES, module, target)
}

/// What [`optimize`] has just before fusion, and what it returns.
pub fn optimize_in_halves(module: &Module, target: &Target) -> Result<[Module; 2]> {
    let (first, last) = PASSES.split_at(PASSES.len() - 1);
    let unfused = run(first, module, target)?;
    let fused = run(last, &unfused, target)?;
    Ok([unfused, fused])
}

/// Fuses a module from just before fusion that has gained placement calls, and drops what those replace.
pub fn fuse_again(module: &Module, target: &Target) -> Result<Module> {
    let passes: [(_, Pass); _] =
        [("prune", |entry, _| prune::prune(entry)), ("fuse", |entry, target| fusion::fuse(entry, target, true))];
    run(&passes, module, target)
}

fn run(passes: &[(&str, Pass)], module: &Module, target: &Target) -> Result<Module> {
    let mut module = module.clone();
    for (name, pass) in passes {
        module.entry = pass(&module.entry, target)?;
        if cfg!(debug_assertions) {
            verify(&module).map_err(|error| Error::Internal(format!("after the `{name}` pass: {error}")))?;
        }
    }
    Ok(module)
}
