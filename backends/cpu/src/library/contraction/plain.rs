//! Products of plain strided matrices by the `gemm` crate, for the targets that have no vectors of ours.
//!
//! The order of its sums depends on the sizes of a block, so these blocks must not depend on the number of threads.

use gemm::{Parallelism, gemm};

use super::Plan;
use super::blocking::{Blocking, MAX_COLUMNS};
use super::partition::{Partition, Task};
use super::problem::{Matrices, ORDERED_DEPTH, Problem};
use super::task::{Memory, part_sums};

/// Whether `gemm` can compute `problem` in scalars of this size, and repays the cost of a call.
pub(super) fn suits(problem: &Problem, scalar_bytes: usize) -> bool {
    const LEAST_WORK: usize = 16 * 16 * 16;
    let is_plain = |side: &Matrices| side.bits == 8 * scalar_bytes && side.rows.is_linear() && side.columns.is_linear();
    [&problem.lhs, &problem.rhs, &problem.result].into_iter().all(is_plain)
        && problem.depth > ORDERED_DEPTH
        && (problem.rows * problem.columns).saturating_mul(problem.depth) >= LEAST_WORK
}

/// The tasks for any number of threads. `gemm` fits each to the caches by itself.
pub(super) fn partition(problem: &Problem, blocking: &Blocking, cycles: usize) -> Partition {
    const TASK_CYCLES: usize = 100_000;
    const MOST_TASKS: usize = 32;
    let blocking = Blocking { columns: MAX_COLUMNS, ..*blocking };
    Partition::new(problem, &blocking, blocking.depth_parts, (cycles / TASK_CYCLES).clamp(1, MOST_TASKS), 1)
}

/// Does what [`super::task::multiply`] does.
///
/// # Safety
/// `memory` is as the plan needs it, and no other thread touches the block.
pub(super) unsafe fn multiply<T: From<u8> + 'static>(plan: &Plan, task: &Task, memory: Memory<'_>) {
    let Problem { lhs, rhs, result, .. } = &plan.problem;
    for batch in task.batch.clone() {
        // The first element of a block, and the strides between its columns and between its rows.
        let block = |side: &Matrices, row: usize, column: usize| {
            let first = side.address(memory.buffers, batch).cast::<T>();
            (
                first.wrapping_offset(side.rows.offset(row) + side.columns.offset(column)),
                side.columns.stride(),
                side.rows.stride(),
            )
        };
        let (a, b) = (block(lhs, task.rows.start, task.depth.start), block(rhs, task.depth.start, task.columns.start));
        let c = if plan.blocking.depth_parts > 1 {
            let (sums, stride) = part_sums(plan, task, batch, memory);
            (sums.cast(), 1, stride as isize)
        } else {
            block(result, task.rows.start, task.columns.start)
        };
        let (m, n, k, [zero, one]) = (task.rows.len(), task.columns.len(), task.depth.len(), [0, 1].map(T::from));
        // SAFETY: the three blocks lie within their arrays.
        unsafe {
            gemm(
                m,
                n,
                k,
                c.0,
                c.1,
                c.2,
                false,
                a.0,
                a.1,
                a.2,
                b.0,
                b.1,
                b.2,
                zero,
                one,
                false,
                false,
                false,
                Parallelism::None,
            );
        }
    }
}
