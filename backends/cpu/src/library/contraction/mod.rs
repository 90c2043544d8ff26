//! Matrix products and convolutions.
//!
//! A task owns a block of the result, and packs what it needs by itself, so threads never wait for each other. Each
//! sum is a chain of FMAs within a block of the depth, and the blocks are added in order.

mod ahead;
mod beforehand;
mod block;
mod blocking;
mod cost;
mod foresight;
#[cfg(target_arch = "x86_64")]
mod halves;
mod inner;
mod kernel;
mod multiplier;
mod pack;
mod partition;
mod plain;
mod problem;
mod routines;
mod scratch;
mod source;
mod task;
#[cfg(test)]
mod tests;
mod unpack;
mod walk;

use xlift_codegen::library::Contraction;
use xlift_hlo::{ElementType, Result};

use super::vector::Registers;
use super::{Run, Shared, task_count};
use crate::isa::Isa;
use crate::threads::Team;
use beforehand::room;
pub use blocking::Steady;
use blocking::{Blocking, Kernel};
use pack::Dense;
use partition::{Partition, Task};
use problem::{ORDERED_DEPTH, Problem};
use routines::Routines;
pub use routines::reads;
use scratch::Layout;
use source::Matrix;
use task::Memory;

/// Threads share little in a product, so one that is shorter than this is shared as if it were that many times longer.
const SHORT_CYCLES: usize = 100_000;
const SHORT_GAIN: usize = 3;

/// What a task does.
type Work = unsafe fn(&Plan, &Task, Memory<'_>);

/// A contraction, ready to run.
pub struct Plan {
    problem: Problem,
    routines: Routines,
    blocking: Blocking,
    layout: Layout,
    /// About how long one thread takes.
    cycles: usize,
    /// The bytes of one depth part's sums in the workspace.
    part_bytes: usize,
    /// The tasks of a product that goes to [`plain`].
    plain: Option<(Partition, Work)>,
}

impl Plan {
    pub(super) fn new(call: &Contraction, registers: Registers) -> Self {
        Self::with_registers(call, registers, [Steady::No; 2])
    }

    /// Plans `call`, with one of its `steady` operands packed beforehand if that pays.
    pub fn for_isa(call: &Contraction, isa: Isa, steady: [Steady; 2]) -> Self {
        Self::with_registers(call, Registers::widest(isa), steady)
    }

    fn with_registers(call: &Contraction, registers: Registers, steady: [Steady; 2]) -> Self {
        let oriented = |swap: bool| {
            let problem = Problem::new(call, swap);
            let plain =
                Routines::new(call, [&problem.lhs, &problem.rhs].map(|side| call.stored[side.buffer]), registers);
            let has_pairs = problem.depth > ORDERED_DEPTH && problem.depth.is_multiple_of(2);
            let routines = plain.in_pairs(call, registers).filter(|_| has_pairs).unwrap_or(plain);
            let steady = steady[problem.rhs.buffer];
            let beforehand = (steady != Steady::No).then(|| Blocking::outer(&problem, &routines, steady));
            let fits = |blocking: &Blocking| packed_bytes(&problem, blocking, &routines) <= room(&problem, steady);
            let outer = beforehand.filter(fits).unwrap_or_else(|| Blocking::outer(&problem, &routines, Steady::No));
            let costed = |blocking, routines| (cost::cycles(&problem, &blocking, &routines), blocking, routines);
            let (outer, inner) =
                (costed(outer, routines), Blocking::inner(&problem, &plain).map(|it| costed(it, plain)));
            (inner.filter(|inner| inner.0 < outer.0).unwrap_or(outer), problem)
        };
        let [straight, swapped] = [false, true].map(oriented);
        let ((cycles, blocking, routines), mut problem) = if swapped.0.0 < straight.0.0 { swapped } else { straight };
        problem.tabulate();
        let layout = Layout::new(&problem, &blocking, &routines);
        let part_scalars = problem.batch * problem.rows * problem.columns.next_multiple_of(routines.lanes);
        let part_bytes = part_scalars.saturating_mul(routines.scalar_bytes);
        let mut plan = Self { problem, routines, blocking, layout, cycles, part_bytes, plain: None };
        if registers == Registers::Portable
            && call.operands.is_float()
            && plain::suits(&plan.problem, plan.routines.scalar_bytes)
        {
            let work = if call.operands == ElementType::F64 { plain::multiply::<f64> } else { plain::multiply::<f32> };
            plan.plain = Some((plain::partition(&plan.problem, &plan.blocking, plan.cycles), work));
        }
        plan
    }

    /// The scratch that each thread of a team needs.
    pub fn task_bytes(&self) -> usize {
        self.layout.bytes
    }

    unsafe fn fork(
        &self,
        (partition, work): (Partition, Work),
        buffers: &[*mut u8],
        workspace: *mut u8,
        team: &Team,
    ) -> Result<()> {
        let shared = Shared((buffers, workspace));
        let tasks = if partition.is_threaded() { partition.tasks() } else { 1 };
        team.for_each(tasks, self.layout.bytes, &|index, scratch| {
            let (buffers, workspace) = shared.get();
            let memory = Memory { buffers, workspace, scratch };
            // SAFETY: tasks write disjoint blocks of the result, the workspace or the packed operand.
            let run = |index| unsafe { work(self, &partition.task(&self.problem, &self.blocking, index), memory) };
            if tasks == 1 { (0..partition.tasks()).for_each(run) } else { run(index) }
        })
    }

    /// The panels from `column` on, for a block of the depth, in a right operand that is packed beforehand.
    fn panels(&self, packed: *mut u8, batch: usize, depth: usize, column: usize) -> Dense {
        let Self { problem, blocking, layout, .. } = self;
        let (blocks, panels) = (problem.depth.div_ceil(blocking.depth), problem.columns.div_ceil(blocking.panel));
        let index = (batch * blocks + depth / blocking.depth) * panels + column / blocking.panel;
        let start = packed.wrapping_add(index * layout.panel_scalars() * self.routines.scalar_bytes);
        Dense { start, ..layout.rhs(packed) }
    }

    /// Packs these lines and columns of the right operand for the outer kernel.
    ///
    /// # Safety
    /// As for [`pack::pack`].
    #[inline]
    unsafe fn pack_panels(&self, from: Matrix, lines: &[isize], columns: &[isize], to: Dense) {
        let Routines { pack: [_, pack], group, scalar_bytes, bias, cancel_bias, .. } = self.routines;
        debug_assert_eq!(self.blocking.kernel, Kernel::Outer);
        // SAFETY: as the caller promises.
        unsafe {
            pack(from, lines, columns, to);
            if let Some(cancel_bias) = cancel_bias {
                for panel in 0..columns.len().div_ceil(to.width) {
                    cancel_bias(
                        to.start.add(panel * to.panel * scalar_bytes),
                        lines.len().div_ceil(group),
                        to.width,
                        bias,
                    );
                }
            }
        }
    }
}

/// The size of the whole right operand in panels.
fn packed_bytes(problem: &Problem, blocking: &Blocking, routines: &Routines) -> usize {
    let panels = problem.batch * problem.depth.div_ceil(blocking.depth) * problem.columns.div_ceil(blocking.panel);
    panels.saturating_mul(Layout::new(problem, blocking, routines).panel_scalars() * routines.scalar_bytes)
}

impl Run for Plan {
    fn shared_bytes(&self) -> usize {
        if self.blocking.depth_parts > 1 { self.blocking.depth_parts * self.part_bytes } else { 0 }
    }

    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        let Self { problem, blocking, .. } = self;
        let cut = |parts, cycles| Partition::new(problem, blocking, parts, task_count(cycles, team), team.threads());
        let cycles = if self.cycles < SHORT_CYCLES { self.cycles * SHORT_GAIN } else { self.cycles };
        let products = self.plain.unwrap_or_else(|| (cut(blocking.depth_parts, cycles), task::multiply));
        // The parts come from other cores' caches, at about four bytes a cycle.
        let sums = (blocking.depth_parts > 1).then(|| (cut(1, self.shared_bytes() / 4), task::add_parts as Work));
        // SAFETY: the caller's promise.
        [products].into_iter().chain(sums).try_for_each(|phase| unsafe { self.fork(phase, buffers, workspace, team) })
    }
}
