//! What one task does: the loops around the micro-kernel.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Plan;
use super::blocking::{Blocking, MAX_BAND, MAX_COLUMNS, MAX_DEPTH, MAX_ROWS, Task};
use super::kernel::{self, Strip, TILE_VECTORS};
use super::pack::Strided;
use super::problem::Problem;
use super::walk::Walk;
use crate::library::blocks;
use crate::library::vector::{Stored, Target, Vector};
use crate::threads::SCRATCH_ALIGNMENT;

/// The memory that a task works on.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    pub buffers: &'a [*mut u8],
    pub workspace: *mut u8,
    pub scratch: *mut u8,
}

/// The element offsets of a task's indices. It lies at the start of the scratch.
struct Tables {
    lhs_rows: Table<MAX_ROWS>,
    lhs_depth: Table<MAX_DEPTH>,
    packed_rows: Table<MAX_BAND>,
    packed_depth: Table<MAX_DEPTH>,
    rhs_depth: Table<MAX_DEPTH>,
    rhs_columns: Table<MAX_COLUMNS>,
    result_rows: Table<MAX_ROWS>,
    result_columns: Table<MAX_COLUMNS>,
    staged_rows: Table<MAX_ROWS>,
}

struct Table<const N: usize>([MaybeUninit<isize>; N]);

impl<const N: usize> Table<N> {
    /// The offsets of `indices` in `walk`.
    #[inline(always)]
    fn of(&mut self, walk: &Walk, indices: &Range<usize>) -> &[isize] {
        let table = &mut self.0[..indices.len()];
        walk.fill(indices.start, table);
        // SAFETY: just filled.
        unsafe { table.assume_init_ref() }
    }

    #[inline(always)]
    fn computed(&mut self, len: usize, offset: impl Fn(usize) -> usize) -> &[isize] {
        let table = &mut self.0[..len];
        for (index, entry) in table.iter_mut().enumerate() {
            entry.write(offset(index) as isize);
        }
        // SAFETY: just filled.
        unsafe { table.assume_init_ref() }
    }
}

/// Where the dense blocks lie in a task's scratch, in bytes.
pub(super) struct ScratchLayout {
    lhs: usize,
    rhs: usize,
    sums: usize,
    pub bytes: usize,
}

impl ScratchLayout {
    pub fn new<V: Vector>(problem: &Problem, blocking: &Blocking) -> Self {
        let after = |start: usize, scalars: usize| {
            (start + scalars * size_of::<V::Scalar>()).next_multiple_of(SCRATCH_ALIGNMENT)
        };
        let lhs = after(size_of::<Tables>(), 0);
        let rhs = after(lhs, blocking.band.next_multiple_of(V::LANES) * blocking.depth);
        let sums = after(rhs, blocking.depth * blocking.columns);
        let staged_rows = if blocking.direct || blocking.depth_parts > 1 { 0 } else { problem.rows.min(MAX_ROWS) };
        Self { lhs, rhs, sums, bytes: after(sums, staged_rows * staged_stride::<V>(blocking.columns)) }
    }
}

/// The distance between staged rows. It is an odd number of vectors, so that they spread over the cache's sets.
fn staged_stride<V: Vector>(columns: usize) -> usize {
    (columns.div_ceil(V::LANES) | 1) * V::LANES
}

/// Where the sums of `task`'s block of matrix `batch` start in the workspace, and the distance between their rows.
fn part_sums<V: Vector>(plan: &Plan, task: &Task, batch: usize, memory: Memory<'_>) -> (*mut V::Scalar, usize) {
    let stride = plan.problem.columns.next_multiple_of(V::LANES);
    let part = memory.workspace.wrapping_add(task.depth_part * plan.part_bytes).cast::<V::Scalar>();
    (part.wrapping_add((batch * plan.problem.rows + task.rows.start) * stride + task.columns.start), stride)
}

/// Computes a task's block: into the result, or into the workspace if it covers only a part of the depth.
///
/// # Safety
/// The machine has `V`, `memory` is as the plan needs it, and no other thread touches the block.
pub(super) unsafe fn multiply<V: Vector>(plan: &Plan, task: &Task, memory: Memory<'_>) {
    // SAFETY: the caller's promise.
    unsafe {
        V::Target::enter(
            #[inline(always)]
            move || multiply_inline::<V>(plan, task, memory),
        );
    }
}

#[inline(always)]
unsafe fn multiply_inline<V: Vector>(plan: &Plan, task: &Task, memory: Memory<'_>) {
    let Plan { problem: Problem { lhs, rhs, result, .. }, blocking, .. } = plan;
    // SAFETY: the tables name only elements of the task's blocks, and the scratch has room for their dense forms.
    unsafe {
        let tables = &mut *memory.scratch.cast::<Tables>();
        let packed_lhs = memory.scratch.add(plan.scratch.lhs);
        let packed_rhs = memory.scratch.add(plan.scratch.rhs);
        let (rows, columns) = (task.rows.len(), task.columns.len());

        // Panels that are not packed must be whole vectors, or the kernel would read past them.
        let in_place = match (blocking.pack_rhs, columns.is_multiple_of(V::LANES)) {
            (true, _) => 0,
            (false, true) => columns,
            (false, false) => columns - columns % blocking.panel,
        };
        let lhs_rows = tables.lhs_rows.of(&lhs.rows, &task.rows);
        let rhs_columns = tables.rhs_columns.of(&rhs.columns, &(task.columns.start + in_place..task.columns.end));
        let result_rows = tables.result_rows.of(&result.rows, &task.rows);
        let (packed_band, packed_depth) = if blocking.pack_lhs { (blocking.band, blocking.depth) } else { (0, 0) };
        let packed_depth = tables.packed_depth.computed(packed_depth, |depth| depth * V::LANES);

        for batch in task.batch.clone() {
            let lhs_matrix = lhs.matrix(memory.buffers, batch);
            let rhs_matrix = rhs.matrix(memory.buffers, batch);
            let result_matrix = result.matrix(memory.buffers, batch);
            let (sums, stride) = if blocking.depth_parts > 1 {
                part_sums::<V>(plan, task, batch, memory)
            } else {
                (memory.scratch.add(plan.scratch.sums).cast(), staged_stride::<V>(columns))
            };
            let sum_rows =
                if blocking.direct { result_rows } else { tables.staged_rows.computed(rows, |row| row * stride) };

            for depth in blocks(task.depth.clone(), blocking.depth) {
                let lhs_depth = tables.lhs_depth.of(&lhs.columns, &depth);
                if in_place < columns {
                    let lines = tables.rhs_depth.of(&rhs.rows, &depth);
                    (plan.pack)(&Strided { base: rhs_matrix, lines, lanes: rhs_columns }, packed_rhs, TILE_VECTORS);
                }
                let packed_rows = tables
                    .packed_rows
                    .computed(packed_band, |row| row / V::LANES * V::LANES * depth.len() + row % V::LANES);
                for band in blocks(0..rows, blocking.band) {
                    let mut strip = Strip {
                        lhs: lhs_matrix.cast_const().cast(),
                        lhs_rows: &lhs_rows[band.clone()],
                        lhs_depth,
                        rhs: packed_rhs.cast_const().cast(),
                        rhs_stride: 0,
                        sums,
                        sum_rows: &sum_rows[band.clone()],
                        columns: 0,
                        accumulate: depth.start != task.depth.start,
                    };
                    if blocking.pack_lhs {
                        (plan.pack)(
                            &Strided { base: lhs_matrix, lines: lhs_depth, lanes: strip.lhs_rows },
                            packed_lhs,
                            1,
                        );
                        strip.lhs = packed_lhs.cast_const().cast();
                        strip.lhs_rows = &packed_rows[..band.len()];
                        strip.lhs_depth = &packed_depth[..depth.len()];
                    }
                    for panel in blocks(0..columns, blocking.panel) {
                        let column = task.columns.start + panel.start;
                        (strip.rhs, strip.rhs_stride) = if panel.start < in_place {
                            let offset = rhs.rows.offset(depth.start) + rhs.columns.offset(column);
                            (rhs_matrix.cast::<V::Scalar>().offset(offset).cast_const(), rhs.rows.stride().unwrap_or(0))
                        } else {
                            (
                                packed_rhs.cast::<V::Scalar>().add((panel.start - in_place) * depth.len()).cast_const(),
                                blocking.panel as isize,
                            )
                        };
                        strip.sums = if blocking.direct {
                            result_matrix.cast::<V::Scalar>().offset(result.columns.offset(column))
                        } else {
                            sums.add(panel.start)
                        };
                        strip.columns =
                            if blocking.direct { panel.len() } else { panel.len().next_multiple_of(V::LANES) };
                        kernel::multiply::<V>(&strip);
                    }
                }
            }
            if !blocking.direct && blocking.depth_parts == 1 {
                let lanes = tables.result_columns.of(&result.columns, &task.columns);
                (plan.unpack)(sums.cast(), stride, &Strided { base: result_matrix, lines: result_rows, lanes });
            }
        }
    }
}

/// Adds up the depth parts of a task's block, in order, and writes it to the result.
///
/// # Safety
/// As for [`multiply`], which has filled the workspace.
pub(super) unsafe fn add_parts<V: Vector>(plan: &Plan, task: &Task, memory: Memory<'_>) {
    let result = &plan.problem.result;
    // SAFETY: every part holds the block, in rows that are padded to whole vectors.
    unsafe {
        V::Target::enter(
            #[inline(always)]
            move || {
                let tables = &mut *memory.scratch.cast::<Tables>();
                let lines = tables.result_rows.of(&result.rows, &task.rows);
                let lanes = tables.result_columns.of(&result.columns, &task.columns);
                for batch in task.batch.clone() {
                    let (sums, stride) = part_sums::<V>(plan, task, batch, memory);
                    for part in 1..plan.blocking.depth_parts {
                        for row in 0..lines.len() {
                            for column in (0..lanes.len()).step_by(V::LANES) {
                                let to = sums.add(row * stride + column);
                                let sum: V = Stored::load(to);
                                Stored::store(to, sum.add(Stored::load(to.byte_add(part * plan.part_bytes))));
                            }
                        }
                    }
                    (plan.unpack)(
                        sums.cast(),
                        stride,
                        &Strided { base: result.matrix(memory.buffers, batch), lines, lanes },
                    );
                }
            },
        );
    }
}
