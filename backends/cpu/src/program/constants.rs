//! Storing a constant in the form in which a product reads it, so that no run has to pack it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use xlift_codegen::library::{Contraction, LibraryCall};
use xlift_codegen::plan::{BufferId, Home, Plan, Step};
use xlift_hlo::Result;

use crate::compile::Machine;
use crate::library::Routine;
use crate::library::contraction::{self, Steady};

/// A constant that only equal products read.
pub(super) struct PackedConstant {
    /// Computes those products from its own copy, and does not touch the constant's buffer.
    pub routine: Arc<Routine>,
    /// The scratch that each thread needs.
    pub task_bytes: usize,
    /// Whether the host reads the buffer too. That does not stop the packing, or a check would change a run's sums.
    pub is_shown: bool,
}

/// Who reads a constant.
#[derive(Default)]
struct Readers<'a> {
    /// The first product, and the side on which it does.
    product: Option<(&'a Contraction, usize)>,
    others: bool,
    host: bool,
}

/// Packs the constants of `plan` that would otherwise be packed in each run, where that takes hardly more memory.
pub(super) fn pack_constants(plan: &Plan, machine: &Machine) -> Result<FxHashMap<BufferId, PackedConstant>> {
    let (mut planned, mut packed) = (FxHashMap::default(), FxHashMap::default());
    for (buffer, Readers { product, others, host }) in readers(plan) {
        let (Some((call, side)), Home::Constant(literal)) = (product, &plan.buffers[buffer.index()].home) else {
            continue;
        };
        if others || literal.shape().element.is_packed() {
            continue;
        }
        let mut steady = [Steady::No; 2];
        steady[side] = Steady::Constant;
        let product = planned
            .entry((call, side))
            .or_insert_with(|| Arc::new(contraction::Plan::for_isa(call, machine.isa, steady)));
        // SAFETY: the machine compiles for itself. Elements of a byte or more lie in a literal as in its buffer.
        if let Some(routine) = unsafe { product.with_constant(literal.bytes(), machine.team) }? {
            let (routine, task_bytes) = (Arc::new(routine), product.task_bytes());
            packed.insert(buffer, PackedConstant { routine, task_bytes, is_shown: host });
        }
    }
    Ok(packed)
}

fn readers(plan: &Plan) -> FxHashMap<BufferId, Readers<'_>> {
    let is_constant = |buffer: &BufferId| matches!(plan.buffers[buffer.index()].home, Home::Constant(_));
    let mut constants = FxHashMap::<BufferId, Readers>::default();
    plan.for_each_step(|step| {
        // What these read themselves is a scalar or their state, which is no matrix that is constant.
        if matches!(step, Step::Loop(_) | Step::Branch(..)) {
            return;
        }
        let buffers = step.buffers();
        for (side, &buffer) in buffers.iter().enumerate().filter(|(_, buffer)| is_constant(buffer)) {
            let readers = constants.entry(buffer).or_default();
            match step {
                // A product packs only one operand.
                Step::Library(LibraryCall::Contraction(call), ..) if side == 1 || !is_constant(&buffers[1]) => {
                    readers.others |= *readers.product.get_or_insert((call, side)) != (call, side);
                }
                Step::HostCall(_) => readers.host = true,
                _ => readers.others = true,
            }
        }
    });
    constants
}
