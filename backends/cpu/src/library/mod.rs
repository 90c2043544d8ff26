//! The hand-written routines behind [`LibraryCall`]s.
//!
//! A routine's result never depends on the number of threads that run it.

mod contraction;
mod sort;
#[cfg(test)]
mod testing;
mod top_k;
mod vector;

use std::ops::Range;

use xlift_codegen::library::LibraryCall;
use xlift_hlo::{ArrayShape, Op, Result};

use crate::isa::Isa;
use crate::threads::{SCRATCH_ALIGNMENT, Team};

/// Says whether the element at the first flat position of a sort's operands is before the one at the second.
pub type Comparator<'a> = dyn Fn(usize, usize) -> bool + Sync + 'a;

/// Whether a routine runs this op on operands of these shapes, so that it need not be expanded.
pub(crate) fn claims(_: &Op, _: &[&ArrayShape]) -> bool {
    false
}

/// A [`LibraryCall`], planned for one instruction set.
pub struct Routine(Plan);

enum Plan {
    Contraction(Box<contraction::Plan>),
    Sort(sort::Plan),
    TopK(top_k::Plan),
}

impl Routine {
    /// Plans `call`.
    pub fn new(call: &LibraryCall, isa: Isa) -> Self {
        Self(match call {
            LibraryCall::Contraction(call) => Plan::Contraction(Box::new(contraction::Plan::new(call, isa))),
            LibraryCall::Sort(call) => Plan::Sort(sort::Plan::new(call)),
            LibraryCall::TopK(call) => Plan::TopK(top_k::Plan::new(call, isa)),
        })
    }

    /// The size of the workspace that [`Self::run`] needs. It may have any alignment and any contents.
    pub fn shared_bytes(&self) -> usize {
        let bytes = match &self.0 {
            Plan::Contraction(plan) => plan.shared_bytes(),
            Plan::Sort(plan) => plan.shared_bytes(),
            Plan::TopK(plan) => plan.shared_bytes(),
        };
        if bytes == 0 { 0 } else { bytes.saturating_add(SCRATCH_ALIGNMENT) }
    }

    /// Runs the routine. Only a sort by comparator calls `comparator`.
    ///
    /// # Safety
    /// The machine has the routine's instruction set. `buffers` are those that the call describes, each aligned to its
    /// elements, and `workspace` holds [`Self::shared_bytes`]. Until this returns, nothing else writes to the operands
    /// or touches the results or the workspace.
    pub unsafe fn run(
        &self,
        buffers: &[*mut u8],
        workspace: *mut u8,
        comparator: Option<&Comparator<'_>>,
        team: &Team,
    ) -> Result<()> {
        let workspace = workspace.map_addr(|address| address.next_multiple_of(SCRATCH_ALIGNMENT));
        // SAFETY: the caller's promises are those of each plan, and `shared_bytes` has room for the alignment.
        unsafe {
            match &self.0 {
                Plan::Contraction(plan) => plan.run(buffers, workspace, team),
                Plan::Sort(plan) => plan.run(buffers, workspace, comparator, team),
                Plan::TopK(plan) => plan.run(buffers, workspace, team),
            }
        }
    }
}

/// Raw pointers that the tasks of one fork share. No task touches what another writes.
#[derive(Clone, Copy)]
struct Shared<T>(T);

// SAFETY: the wrapper only carries addresses; each dereference is justified where it happens.
unsafe impl<T> Sync for Shared<T> {}

impl<T: Copy> Shared<T> {
    /// A method, so that closures capture the wrapper and not its field.
    fn get(&self) -> T {
        self.0
    }
}

/// Part `index` of `0..total`, cut into `parts` nearly equal parts at multiples of `unit`.
fn part(total: usize, unit: usize, parts: usize, index: usize) -> Range<usize> {
    if parts == 1 {
        return 0..total;
    }
    let units = total.div_ceil(unit);
    let bound = |index: usize| total.min((index * (units / parts) + index.min(units % parts)) * unit);
    bound(index)..bound(index + 1)
}

/// `range` in consecutive blocks of `size`, of which the last may be short.
fn blocks(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let block = start..range.end.min(start + size);
        start = block.end;
        (!block.is_empty()).then_some(block)
    })
}

/// How many tasks suit work that takes one thread about `cycles`.
fn task_count(cycles: usize, team: &Team) -> usize {
    /// About 10 microseconds. A shorter task costs more to hand over than it saves.
    const SHORTEST_TASK: usize = 32_000;
    /// From this length on, further tasks are worth their cost: they even out late and slow threads.
    const LONG_TASK: usize = 400_000;
    const MOST_TASKS_PER_THREAD: usize = 4;

    let threads = team.threads().min(cycles / SHORTEST_TASK);
    if threads <= 1 { 1 } else { threads * (cycles / threads / LONG_TASK).clamp(1, MOST_TASKS_PER_THREAD) }
}
