//! Products whose right operand is packed once for many of them: before a loop, or as the program is compiled.

use std::ptr;
use std::sync::Arc;

use xlift_hlo::Result;
use xlift_transfer::HostBlock;

use super::blocking::{Right, Steady};
use super::partition::Partition;
use super::problem::Problem;
use super::{Plan, packed_bytes, task};
use crate::library::{self, Routine, Run, task_count};
use crate::threads::Team;

/// The most bytes that are packed before a loop. A larger operand comes from memory anyway, and is read faster as it is.
const LOOP_BYTES: usize = 6 << 20;
/// A packed constant may be larger than it was by one part in this many, and by the gaps of a few panels.
const GROWTH: usize = 8;
const GAP_BYTES: usize = 8 << 10;

/// The most bytes that the right operand may take when it is packed beforehand.
pub(super) fn room(Problem { rhs, .. }: &Problem, steady: Steady) -> usize {
    match steady {
        Steady::No => 0,
        Steady::InLoop => LOOP_BYTES,
        Steady::Constant => rhs.bytes(rhs.end) + rhs.bytes(rhs.end) / GROWTH + GAP_BYTES,
    }
}

impl Plan {
    /// The operand that is worth packing beforehand, and the size of its packed form, which is aligned as scratch is.
    ///
    /// That form may be given to the product as a fourth buffer. The result is the same without it.
    pub fn packed(&self) -> Option<(usize, usize)> {
        (self.blocking.rhs == Right::Beforehand && self.plain.is_none())
            .then(|| (self.problem.rhs.buffer, packed_bytes(&self.problem, &self.blocking, &self.routines)))
    }

    /// A routine that packs `[operand, packed]`, and one that computes `[lhs, rhs, result]`, perhaps with `packed`.
    pub fn routines(self: Arc<Self>) -> [Routine; 2] {
        [routine(Packing(self.clone())), routine(Product { plan: self, constant: None })]
    }

    /// A routine that keeps the packed form of `operand`, and never reads that operand's buffer. `None` if no operand is
    /// [worth packing](Self::packed).
    ///
    /// # Safety
    /// The machine has the plan's instructions, and `operand` holds that operand, aligned to its elements.
    pub unsafe fn with_constant(self: &Arc<Self>, operand: &[u8], team: &Team) -> Result<Option<Routine>> {
        let Some((_, bytes)) = self.packed() else { return Ok(None) };
        let packed = HostBlock::new(bytes, || "a packed constant".to_owned())?;
        let buffers = [operand.as_ptr().cast_mut(), packed.as_ptr()];
        // SAFETY: packing only reads the operand, needs no workspace, and has the new block to itself.
        unsafe { Packing(self.clone()).run(&buffers, ptr::null_mut(), team) }?;
        Ok(Some(routine(Product { plan: self.clone(), constant: Some(packed) })))
    }
}

fn routine(step: impl Run + 'static) -> Routine {
    Routine(library::Plan::Other(Box::new(step)))
}

struct Product {
    plan: Arc<Plan>,
    constant: Option<HostBlock>,
}

impl Run for Product {
    fn shared_bytes(&self) -> usize {
        self.plan.shared_bytes()
    }

    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        let own = self.constant.as_ref().map(|packed| [buffers[0], buffers[1], buffers[2], packed.as_ptr()]);
        // SAFETY: the caller's promise. The constant was packed by this plan, and is only read.
        unsafe { self.plan.run(own.as_ref().map_or(buffers, |own| own), workspace, team) }
    }
}

struct Packing(Arc<Plan>);

impl Run for Packing {
    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        let Problem { batch, depth, columns, .. } = self.0.problem;
        let partition =
            Partition::of_rhs(&self.0.problem, &self.0.blocking, task_count(batch * depth * columns / 2, team));
        // SAFETY: the caller's promise.
        unsafe { self.0.fork((partition, task::pack), buffers, workspace, team) }
    }
}
