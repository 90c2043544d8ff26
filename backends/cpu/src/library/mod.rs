//! The routines behind [`LibraryCall`]s.
//!
//! A routine's result never depends on the number of threads that run it.

pub(crate) mod contraction;
mod fft;
mod sort;
#[cfg(test)]
mod testing;
mod top_k;
mod triangular;
mod vector;

use std::ops::Range;

use xlift_codegen::library::LibraryCall;
use xlift_codegen::plan::Step;
use xlift_hlo::{ArrayShape, ElementType, Error, Op, Result};

use crate::isa::Isa;
use crate::threads::{SCRATCH_ALIGNMENT, Team};
use vector::Registers;

/// Says whether the element at the first flat position of a sort's operands is before the one at the second.
pub type Comparator<'a> = dyn Fn(usize, usize) -> bool + Sync + 'a;

/// Whether a routine runs this op on operands of these shapes, so that it need not be expanded.
pub(crate) fn claims(op: &Op, operands: &[&ArrayShape]) -> bool {
    /// Up to this order, an expansion is straight-line code that fuses, and is vectorised along the batch.
    const TINY_ORDER: usize = 8;
    /// A plan holds tables as long as its transform, and an expansion does not.
    const LONGEST_FFT: usize = 1 << 26;

    match op {
        Op::Fft { lengths, .. } => lengths.iter().all(|&length| length <= LONGEST_FFT),
        Op::Cholesky { .. } | Op::TriangularSolve(_) => {
            let a = operands[0];
            matches!(a.element.real(), ElementType::F32 | ElementType::F64) && a.dims[a.rank() - 1] > TINY_ORDER
        }
        _ => false,
    }
}

/// Refuses a step that no routine can run.
pub(crate) fn check(step: &Step) -> Result<()> {
    match step {
        Step::Library(LibraryCall::Sort(call), .., origin) if u32::try_from(call.sizes[1]).is_err() => {
            let what = format!("sort along a dimension of {} elements", call.sizes[1]);
            Err(Error::Unsupported { what, location: origin.location.clone() })
        }
        _ => Ok(()),
    }
}

/// A [`LibraryCall`], planned for one instruction set.
pub struct Routine(Plan);

enum Plan {
    Sort(sort::Plan),
    Other(Box<dyn Run>),
}

/// A plan that calls no compiled code.
trait Run: Send + Sync {
    /// The size of its workspace.
    fn shared_bytes(&self) -> usize {
        0
    }

    /// The most scratch that one of its tasks takes.
    fn task_bytes(&self) -> usize {
        0
    }

    /// # Safety
    /// As for [`Routine::run`], and `workspace` is aligned as scratch is.
    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()>;
}

impl Routine {
    /// Plans `call`, for the widest registers that this machine has within `isa`.
    pub fn new(call: &LibraryCall, isa: Isa) -> Self {
        Self::with_registers(call, Registers::widest(isa))
    }

    fn with_registers(call: &LibraryCall, registers: Registers) -> Self {
        Self(match call {
            LibraryCall::Contraction(call) => Plan::Other(Box::new(contraction::Plan::new(call, registers))),
            LibraryCall::Sort(call) => Plan::Sort(sort::Plan::new(call)),
            LibraryCall::TopK(call) => Plan::Other(Box::new(top_k::Plan::new(call, registers))),
            LibraryCall::Fft(call) => Plan::Other(fft::plan(call, registers)),
            LibraryCall::Cholesky(call) => Plan::Other(triangular::plan_cholesky(*call)),
            LibraryCall::Solve(call) => Plan::Other(triangular::plan_solve(*call)),
        })
    }

    /// The size of the workspace that [`Self::run`] needs. It may have any alignment and any contents.
    pub fn shared_bytes(&self) -> usize {
        let bytes = match &self.0 {
            Plan::Sort(plan) => plan.shared_bytes(),
            Plan::Other(plan) => plan.shared_bytes(),
        };
        if bytes == 0 { 0 } else { bytes.saturating_add(SCRATCH_ALIGNMENT - 1) }
    }

    /// The scratch that each thread needs for it. That of a product is [`contraction::Plan::task_bytes`].
    pub fn task_bytes(&self) -> usize {
        match &self.0 {
            Plan::Sort(plan) => plan.task_bytes(),
            Plan::Other(plan) => plan.task_bytes(),
        }
    }

    /// Runs the routine. Only a sort by comparator calls `comparator`.
    ///
    /// # Safety
    /// The machine has the routine's instruction set, and its call passed [`check`]. `buffers` are those that the call
    /// describes, each aligned to its elements, and `workspace` holds [`Self::shared_bytes`]. Until this returns,
    /// nothing else writes to the operands or touches the results or the workspace.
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
                Plan::Sort(plan) => plan.run(buffers, workspace, comparator, team),
                Plan::Other(plan) => plan.run(buffers, workspace, team),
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

/// Calls `work` for each of `0..items`, which take about `cycles` each, on as many threads as pay.
fn share(
    items: usize,
    cycles: usize,
    scratch_bytes: usize,
    team: &Team,
    work: &(impl Fn(usize, *mut u8) + Sync),
) -> Result<()> {
    let tasks = task_count(items.saturating_mul(cycles), team).min(items);
    team.for_each(tasks, scratch_bytes, &|task, scratch| {
        part(items, 1, tasks, task).for_each(|item| work(item, scratch))
    })
}
