//! What one task does: the loops around the micro-kernel.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Plan;
use super::blocking::{Blocking, MAX_BAND, MAX_COLUMNS, MAX_DEPTH, MAX_ROWS, Task};
use super::kernel::{self, Strip};
use super::pack::{Strided, panel_stride};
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
    rhs_columns: Table<MAX_COLUMNS>,
    result_rows: Table<MAX_ROWS>,
    result_columns: Table<MAX_COLUMNS>,
    staged_rows: Table<MAX_ROWS>,
    depth: DepthTables,
}

/// The offsets that change with each block of the depth.
struct DepthTables {
    lhs_depth: Table<MAX_DEPTH>,
    packed_rows: Table<MAX_BAND>,
    packed_depth: Table<MAX_DEPTH>,
    rhs_depth: Table<MAX_DEPTH>,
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
        let rhs = after(lhs, panel_stride(blocking.depth, blocking.band.next_multiple_of(V::LANES)));
        let sums = after(rhs, panel_stride(blocking.depth, blocking.columns));
        let staged_rows = if blocking.direct || blocking.depth_parts > 1 { 0 } else { problem.rows.min(MAX_ROWS) };
        Self { lhs, rhs, sums, bytes: after(sums, staged_rows * staged_stride::<V>(blocking.columns)) }
    }
}

/// The distance between staged rows. It is an odd number of vectors, so that they spread over the cache's sets.
fn staged_stride<V: Vector>(columns: usize) -> usize {
    (columns.div_ceil(V::LANES) | 1) * V::LANES
}

/// Where the sums of `task`'s block of matrix `batch` start in the workspace, and the distance between their rows.
pub(super) fn part_sums<V: Vector>(
    plan: &Plan,
    task: &Task,
    batch: usize,
    memory: Memory<'_>,
) -> (*mut V::Scalar, usize) {
    let stride = plan.problem.columns.next_multiple_of(V::LANES);
    let part = memory.workspace.wrapping_add(task.depth_part * plan.part_bytes).cast::<V::Scalar>();
    (part.wrapping_add((batch * plan.problem.rows + task.rows.start) * stride + task.columns.start), stride)
}

/// Computes a task's block: into the result, or into the workspace if it covers only a part of the depth.
///
/// # Safety
/// The machine has `V`, `memory` is as the plan needs it, and no other thread touches the block.
pub(super) unsafe fn multiply<V: Vector>(plan: &Plan, task: &Task, memory: Memory<'_>) {
    let Plan { problem: Problem { lhs, rhs, result, .. }, blocking, .. } = plan;
    // SAFETY: the tables name only elements of the task's blocks, and the scratch has room for their dense forms.
    unsafe {
        V::Target::enter(
            #[inline(always)]
            move || {
                let tables = &mut *memory.scratch.cast::<Tables>();
                let (rows, columns) = (task.rows.len(), task.columns.len());
                // The kernel reads whole vectors, so a ragged last panel is packed even when the others are not.
                let first_packed = match (blocking.pack_rhs, columns.is_multiple_of(V::LANES)) {
                    (true, _) => task.columns.start,
                    (false, true) => task.columns.end,
                    (false, false) => task.columns.end - columns % blocking.panel,
                };
                let lhs_rows = tables.lhs_rows.of(&lhs.rows, &task.rows);
                let packed_columns = tables.rhs_columns.of(&rhs.columns, &(first_packed..task.columns.end));
                let result_rows = tables.result_rows.of(&result.rows, &task.rows);

                for batch in task.batch.clone() {
                    let result_matrix = result.matrix(memory.buffers, batch);
                    let (staged, stride) = if blocking.depth_parts > 1 {
                        part_sums::<V>(plan, task, batch, memory)
                    } else {
                        (memory.scratch.add(plan.scratch.sums).cast(), staged_stride::<V>(columns))
                    };
                    let (sums, sum_rows) = if blocking.direct {
                        (result_matrix.cast(), result_rows)
                    } else {
                        (staged, tables.staged_rows.computed(rows, |row| row * stride))
                    };
                    let (lhs, rhs) = (lhs.matrix(memory.buffers, batch), rhs.matrix(memory.buffers, batch));
                    let block = Block::<V> { plan, task, lhs, lhs_rows, rhs, packed_columns, sums, sum_rows };
                    for depth in blocks(task.depth.clone(), blocking.depth) {
                        block.sum(depth, &mut tables.depth, memory.scratch);
                    }
                    if !blocking.direct && blocking.depth_parts == 1 {
                        let lanes = tables.result_columns.of(&result.columns, &task.columns);
                        let to = Strided { base: result_matrix, lines: result_rows, lanes };
                        (plan.copies.unpack)(staged.cast(), stride, &to);
                    }
                }
            },
        );
    }
}

/// A task's block of one matrix of the batch.
struct Block<'a, V: Vector> {
    plan: &'a Plan,
    task: &'a Task,
    lhs: *mut u8,
    lhs_rows: &'a [isize],
    rhs: *mut u8,
    /// The task's last columns, which are packed. Any others are read in place.
    packed_columns: &'a [isize],
    /// The result's matrix if the plan is direct, and the block's staged sums if not.
    sums: *mut V::Scalar,
    sum_rows: &'a [isize],
}

impl<V: Vector> Block<'_, V> {
    /// Adds the terms of `depth` to the sums.
    #[inline(always)]
    unsafe fn sum(&self, depth: Range<usize>, tables: &mut DepthTables, scratch: *mut u8) {
        let Plan { problem: Problem { lhs, rhs, result, .. }, blocking, copies, .. } = self.plan;
        let (task, width) = (self.task, V::Target::TILE_VECTORS * V::LANES);
        let first_packed = task.columns.end - self.packed_columns.len();
        // SAFETY: as in `multiply`.
        unsafe {
            let (packed_lhs, packed_rhs) = (scratch.add(self.plan.scratch.lhs), scratch.add(self.plan.scratch.rhs));
            if !self.packed_columns.is_empty() {
                let lines = tables.rhs_depth.of(&rhs.rows, &depth);
                (copies.pack_rhs)(&Strided { base: self.rhs, lines, lanes: self.packed_columns }, packed_rhs);
            }
            let rhs_in_place = self.rhs.cast::<V::Scalar>().wrapping_offset(rhs.rows.offset(depth.start));
            let lhs_depth = tables.lhs_depth.of(&lhs.columns, &depth);
            let packed_tables = blocking.pack_lhs.then(|| {
                let row = |row: usize| row / V::LANES * panel_stride(depth.len(), V::LANES) + row % V::LANES;
                let rows = tables.packed_rows.computed(blocking.band.min(task.rows.len()), row);
                (rows, tables.packed_depth.computed(depth.len(), |depth| depth * V::LANES))
            });

            for band in blocks(0..task.rows.len(), blocking.band) {
                let rows = &self.lhs_rows[band.clone()];
                let (lhs, lhs_rows, lhs_depth) = if let Some((packed_rows, packed_depth)) = packed_tables {
                    (copies.pack_lhs)(&Strided { base: self.lhs, lines: lhs_depth, lanes: rows }, packed_lhs);
                    (packed_lhs, &packed_rows[..rows.len()], packed_depth)
                } else {
                    (self.lhs, rows, lhs_depth)
                };
                for panel in blocks(task.columns.clone(), width) {
                    let (rhs, rhs_stride) = if let Some(column) = panel.start.checked_sub(first_packed) {
                        (packed_rhs.cast::<V::Scalar>().add(panel_stride(depth.len(), column)), width as isize)
                    } else {
                        (rhs_in_place.offset(rhs.columns.offset(panel.start)), rhs.rows.stride())
                    };
                    let (sums, columns) = if blocking.direct {
                        (self.sums.offset(result.columns.offset(panel.start)), panel.len())
                    } else {
                        (self.sums.add(panel.start - task.columns.start), panel.len().next_multiple_of(V::LANES))
                    };
                    kernel::multiply::<V>(&Strip {
                        lhs: lhs.cast_const().cast(),
                        lhs_rows,
                        lhs_depth,
                        rhs,
                        rhs_stride,
                        sums,
                        sum_rows: &self.sum_rows[band.clone()],
                        columns,
                        accumulate: depth.start != task.depth.start,
                    });
                }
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
                    (plan.copies.unpack)(
                        sums.cast(),
                        stride,
                        &Strided { base: result.matrix(memory.buffers, batch), lines, lanes },
                    );
                }
            },
        );
    }
}
