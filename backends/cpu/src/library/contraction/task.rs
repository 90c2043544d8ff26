//! What one task does: its tables, the loops over its matrices and blocks of the depth, and where its sums go.

use std::ops::Range;

use super::Plan;
use super::block::{Block, Depth};
use super::blocking::{Kernel, Left, Right};
use super::partition::Task;
use super::problem::Problem;
use super::scratch::{DepthTables, Tables, spread};
use super::unpack::Strided;
use crate::library::blocks;

/// The memory that a task works on.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    /// The operands, the result, and perhaps the packed right operand.
    pub buffers: &'a [*mut u8],
    pub workspace: *mut u8,
    pub scratch: *mut u8,
}

/// Where the sums of `task`'s block of matrix `batch` start in the workspace, and the scalars between their rows.
pub(super) fn part_sums(plan: &Plan, task: &Task, batch: usize, memory: Memory<'_>) -> (*mut u8, usize) {
    let stride = plan.problem.columns.next_multiple_of(plan.routines.lanes);
    let first = (batch * plan.problem.rows + task.rows.start) * stride + task.columns.start;
    (memory.workspace.wrapping_add(task.depth_part * plan.part_bytes + first * plan.routines.scalar_bytes), stride)
}

/// Computes a task's block: into the result, or into the workspace if it covers only a part of the depth.
///
/// # Safety
/// The machine has the plan's routines, `memory` is as the plan needs it, and no other thread touches the block.
pub(super) unsafe fn multiply(plan: &Plan, task: &Task, memory: Memory<'_>) {
    let Plan { problem: Problem { lhs, rhs, result, .. }, blocking, routines, layout, .. } = plan;
    // SAFETY: the scratch starts with room for the tables, which need no initial values.
    let tables = unsafe { &mut *memory.scratch.cast::<Tables>() };
    let (rows, lanes) = (task.rows.len(), routines.lanes);
    let (packed_lhs, packed_rhs) = (layout.lhs(memory.scratch), layout.rhs(memory.scratch));
    let (band, steps) = (blocking.band.min(rows), blocking.depth / routines.group);
    let (packed_rows, packed) = match (blocking.kernel, blocking.lhs) {
        (Kernel::Inner, _) => (&[][..], tables.packed.multiples(lanes, packed_rhs.line)),
        (_, Left::InPlace) => (&[][..], &[][..]),
        (_, Left::Rows) => (tables.packed_rows.multiples(band, packed_lhs.line), tables.packed.multiples(steps, 1)),
        (_, Left::Columns) => {
            let offsets = (0..).flat_map(|panel| (0..lanes).map(move |lane| panel * packed_lhs.panel + lane));
            let offsets = offsets.take(band).map(|offset| offset as isize);
            (tables.packed_rows.collect(offsets), tables.packed.multiples(steps, lanes))
        }
    };
    let beforehand = memory.buffers.get(3).copied();
    let reads_rhs = beforehand.is_none() && (blocking.rhs != Right::InPlace || blocking.kernel == Kernel::Inner);
    let lhs_rows = tables.lhs_rows.of(&lhs.rows, &task.rows);
    let rhs_columns = if reads_rhs { tables.rhs_columns.of(&rhs.columns, &task.columns) } else { &[] };
    let result_rows = tables.result_rows.of(&result.rows, &task.rows);
    let is_staged = !blocking.direct && blocking.depth_parts == 1;
    let stride = if is_staged { spread(task.columns.len(), lanes) } else { part_sums(plan, task, 0, memory).1 };
    let sum_rows = if blocking.direct { result_rows } else { tables.staged_rows.multiples(rows, stride) };
    let result_columns = if is_staged { tables.result_columns.of(&result.columns, &task.columns) } else { &[] };

    let sum = |batch: usize, depth: &Depth<'_>| {
        let sums = match () {
            _ if blocking.direct => result.address(memory.buffers, batch),
            _ if is_staged => memory.scratch.wrapping_add(layout.sums),
            _ => part_sums(plan, task, batch, memory).0,
        };
        let block = Block {
            plan,
            task,
            batch,
            depth,
            lhs: lhs.matrix(memory.buffers[lhs.buffer], batch),
            rhs: rhs.matrix(memory.buffers[rhs.buffer], batch),
            beforehand,
            scratch: memory.scratch,
            lhs_rows,
            rhs_columns,
            packed_rows,
            packed,
            sums,
            sum_rows,
            sum_stride: stride,
            unpacked_to: (is_staged && depth.range.end == task.depth.end)
                .then(|| result.matrix(memory.buffers[result.buffer], batch)),
            result_rows,
            result_columns,
        };
        // SAFETY: the tables name only elements of the task's blocks, and the scratch has room for their dense forms.
        unsafe { block.sum() }
    };
    if task.depth.len() <= blocking.depth {
        let depth = depth_block(plan, task.depth.clone(), reads_rhs, &mut tables.depth);
        return task.batch.clone().for_each(|batch| sum(batch, &depth));
    }
    for batch in task.batch.clone() {
        for range in blocks(task.depth.clone(), blocking.depth) {
            sum(batch, &depth_block(plan, range, reads_rhs, &mut tables.depth));
        }
    }
}

fn depth_block<'a>(plan: &'a Plan, range: Range<usize>, reads_rhs: bool, tables: &'a mut DepthTables) -> Depth<'a> {
    let Plan { problem: Problem { lhs, rhs, .. }, blocking, .. } = plan;
    let is_one_run = rhs.rows.run() == rhs.rows.len() && blocking.rhs == Right::InPlace;
    let rhs = if reads_rhs && !is_one_run { tables.rhs.of(&rhs.rows, &range) } else { &[] };
    let runs = match (blocking.kernel, blocking.rhs) {
        (Kernel::Outer, _) => &[],
        _ if is_one_run => tables.runs.collect([(range.start as isize, range.len())].into_iter()),
        (_, Right::InPlace) => tables.runs.collect(rhs.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len()))),
        _ => tables.runs.collect([(0, range.len())].into_iter()),
    };
    Depth { lhs: tables.lhs.of(&lhs.columns, &range), rhs, runs, range }
}

/// Packs a task's columns and depth of the right operand, which is the first buffer, into the second.
///
/// # Safety
/// As for [`multiply`].
pub(super) unsafe fn pack(plan: &Plan, task: &Task, memory: Memory<'_>) {
    let rhs = &plan.problem.rhs;
    // SAFETY: the scratch starts with room for the tables, which need no initial values.
    let tables = unsafe { &mut *memory.scratch.cast::<Tables>() };
    let columns = tables.rhs_columns.of(&rhs.columns, &task.columns);
    for depth in blocks(task.depth.clone(), plan.blocking.depth) {
        let lines = tables.depth.rhs.of(&rhs.rows, &depth);
        for batch in task.batch.clone() {
            let to = plan.panels(memory.buffers[1], batch, depth.start, task.columns.start);
            // SAFETY: the tables name elements of the operand, and the packed form has room for each panel.
            unsafe { plan.pack_panels(rhs.matrix(memory.buffers[0], batch), lines, columns, to) };
        }
    }
}

/// Adds up the depth parts of a task's block, in order, and writes it to the result.
///
/// # Safety
/// As for [`multiply`], which has filled the workspace.
pub(super) unsafe fn add_parts(plan: &Plan, task: &Task, memory: Memory<'_>) {
    let (result, routines) = (&plan.problem.result, &plan.routines);
    // SAFETY: the scratch starts with room for the tables, which need no initial values.
    let tables = unsafe { &mut *memory.scratch.cast::<Tables>() };
    let lines = tables.result_rows.of(&result.rows, &task.rows);
    let lanes = tables.result_columns.of(&result.columns, &task.columns);
    for batch in task.batch.clone() {
        let (sums, stride) = part_sums(plan, task, batch, memory);
        // Whole rows follow each other.
        let (rows, length) =
            if lanes.len() == plan.problem.columns { (1, lines.len() * stride) } else { (lines.len(), lanes.len()) };
        // SAFETY: every part holds the block, in rows that are padded to whole vectors.
        unsafe {
            for part in 1..plan.blocking.depth_parts {
                for row in (0..rows).map(|row| sums.add(row * stride * routines.scalar_bytes)) {
                    (routines.add)(row.add(part * plan.part_bytes), length, row);
                }
            }
            (routines.unpack)(sums, stride, &Strided { base: result.address(memory.buffers, batch), lines, lanes });
        }
    }
}
