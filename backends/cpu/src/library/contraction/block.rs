//! The loops around the kernels, over one block of the depth of one matrix.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body accesses only what the block's tables name")]

use std::ops::Range;

use super::ahead::Ahead;
use super::blocking::{Kernel, Left, Right};
use super::kernel::{self, TILE_ROWS, UNROLL};
use super::pack::Dense;
use super::partition::Task;
use super::source::Matrix;
use super::{Plan, inner};
use crate::library::blocks;

/// A block of the depth, with its offsets in each operand.
pub(super) struct Depth<'a> {
    pub range: Range<usize>,
    pub lhs: &'a [isize],
    pub rhs: &'a [isize],
    /// The runs that the inner kernel reads in each column.
    pub runs: &'a [(isize, usize)],
}

/// A task's part of one matrix of the batch, along one block of the depth.
pub(super) struct Block<'a> {
    pub plan: &'a Plan,
    pub task: &'a Task,
    pub depth: &'a Depth<'a>,
    pub lhs: Matrix,
    pub rhs: Matrix,
    /// The panels of the right operand, if they are packed already.
    pub beforehand: Option<Dense>,
    pub scratch: *mut u8,
    pub lhs_rows: &'a [isize],
    pub rhs_columns: &'a [isize],
    /// As in [`Tables`](super::scratch::Tables).
    pub packed_rows: &'a [isize],
    pub packed: &'a [isize],
    /// The result's matrix if the plan is direct, and the block's staged sums if not.
    pub sums: *mut u8,
    pub sum_rows: &'a [isize],
}

impl Block<'_> {
    /// Adds the block's terms to the sums.
    ///
    /// # Safety
    /// The machine has the plan's routines, the tables name elements of the arrays, and the scratch is as planned.
    #[inline]
    pub unsafe fn sum(&self) {
        match self.plan.blocking.kernel {
            Kernel::Outer => self.sum_outer(),
            Kernel::Inner => self.sum_inner(),
        }
    }

    #[inline]
    unsafe fn sum_outer(&self) {
        let (Self { plan, task, depth, .. }, Plan { problem, blocking, routines, layout, .. }) = (self, self.plan);
        let (packed_lhs, panels) = (layout.lhs(self.scratch), self.beforehand.unwrap_or(layout.rhs(self.scratch)));
        let mut ahead = if blocking.fetches_ahead { self.next_depth() } else { Ahead::NOTHING };
        for band in blocks(0..task.rows.len(), blocking.band) {
            let rows = &self.lhs_rows[band.clone()];
            let (lhs, lhs_rows, lhs_depth) = if blocking.lhs == Left::InPlace {
                (self.lhs.address(0, problem.lhs.bits), rows, depth.lhs)
            } else {
                let (lines, lanes) = if blocking.lhs == Left::Rows { (rows, depth.lhs) } else { (depth.lhs, rows) };
                routines.pack[0](self.lhs, lines, lanes, packed_lhs);
                let steps = depth.range.len().div_ceil(routines.group);
                (packed_lhs.start.cast_const(), &self.packed_rows[..rows.len()], &self.packed[..steps])
            };
            let mut next_packed = panels.start;
            let mut packed_until = 0;
            for panel in blocks(0..task.columns.len(), blocking.panel) {
                if panel.start == packed_until && blocking.rhs != Right::InPlace {
                    (next_packed, packed_until) = (panels.start, task.columns.len().min(panel.start + blocking.span));
                    // Only a single span is kept for further bands.
                    if band.start == 0 && self.beforehand.is_none() {
                        plan.pack_panels(self.rhs, depth.rhs, &self.rhs_columns[panel.start..packed_until], panels);
                    }
                }
                let (rhs, rhs_stride, spare) = if blocking.rhs == Right::InPlace {
                    let spare = panel.len().wrapping_neg() & (routines.lanes - 1);
                    (self.rhs_address(depth.range.start, panel.start), problem.rhs.rows.stride(), spare)
                } else {
                    (next_packed.cast_const(), panels.line as isize, 0)
                };
                next_packed = next_packed.wrapping_add(panels.panel * routines.scalar_bytes);
                let strip = kernel::Strip {
                    lhs,
                    lhs_rows,
                    lhs_depth,
                    rhs,
                    rhs_stride,
                    spare,
                    interleaves: blocking.interleaves,
                    sums: self.sums_from(panel.start),
                    sum_rows: &self.sum_rows[band.clone()],
                    columns: if blocking.direct { panel.len() } else { panel.len().next_multiple_of(routines.lanes) },
                    accumulate: depth.range.start != task.depth.start,
                };
                (routines.multiply)(&strip, &mut ahead);
            }
        }
    }

    unsafe fn sum_inner(&self) {
        let (Self { task, depth, .. }, Plan { problem, blocking, routines, layout, .. }) = (self, self.plan);
        let multiply = routines.multiply_inner.expect("the plan chose a kernel that it has");
        let (lhs, packed_rhs) = (layout.lhs(self.scratch), layout.rhs(self.scratch));
        routines.pack[0](self.lhs, self.lhs_rows, depth.lhs, lhs);
        let mut ahead = if blocking.fetches_ahead { self.next_columns() } else { Ahead::NOTHING };
        for panel in blocks(0..task.columns.len(), blocking.panel) {
            let columns = &self.rhs_columns[panel.clone()];
            let (rhs, rhs_columns) = if blocking.rhs == Right::InPlace {
                (self.rhs.address(0, problem.rhs.bits), columns)
            } else {
                routines.pack[1](self.rhs, columns, depth.rhs, packed_rhs);
                (packed_rhs.start.cast_const(), &self.packed[..columns.len()])
            };
            let strip = inner::Strip {
                lhs: lhs.start,
                lhs_stride: lhs.line,
                rhs,
                rhs_columns,
                runs: depth.runs,
                partial: self.scratch.add(layout.partial),
                sums: self.sums_from(panel.start),
                sum_rows: self.sum_rows,
                accumulate: depth.range.start != task.depth.start,
            };
            multiply(&strip, &mut ahead);
        }
    }

    /// The right operand's element at `depth`, in this one of the task's columns.
    #[inline]
    fn rhs_address(&self, depth: usize, column: usize) -> *const u8 {
        let rhs = &self.plan.problem.rhs;
        self.rhs.address(rhs.rows.offset(depth) + rhs.columns.offset(self.task.columns.start + column), rhs.bits)
    }

    /// Where the sums of this one of the task's columns start.
    #[inline]
    fn sums_from(&self, column: usize) -> *mut u8 {
        let Plan { problem, blocking, routines, .. } = self.plan;
        let offset = if blocking.direct {
            problem.result.columns.offset(self.task.columns.start + column)
        } else {
            column as isize
        };
        self.sums.wrapping_offset(offset * routines.scalar_bytes as isize)
    }

    /// The right operand's next block of the depth, spread over the outer kernel's work on this one.
    fn next_depth(&self) -> Ahead {
        let (Self { task, depth, .. }, Plan { problem, blocking, routines, .. }) = (self, self.plan);
        let (rhs, lines) = (&problem.rhs, blocking.depth.min(task.depth.end - depth.range.end));
        let (run_bytes, stride) = (rhs.bytes(task.columns.len()), rhs.rows.stride() * rhs.bits as isize / 8);
        let tiles = task.rows.len().div_ceil(TILE_ROWS) * task.columns.len().div_ceil(blocking.panel);
        let turns = tiles * (depth.range.len() / routines.group / UNROLL);
        Ahead::new(self.rhs_address(depth.range.end, 0), lines, run_bytes, stride, turns)
    }

    /// The right operand from the second panel on, spread over the inner kernel's work.
    fn next_columns(&self) -> Ahead {
        let (Self { task, depth, .. }, Plan { problem: super::Problem { rhs, .. }, blocking, routines, .. }) =
            (self, self.plan);
        let tiles = task.rows.len().div_ceil(inner::tile_rows(routines.tile_vectors));
        let (run_bytes, stride) = (rhs.bytes(depth.range.len()), rhs.columns.stride() * rhs.bits as isize / 8);
        let first = self.rhs_address(depth.range.start, blocking.panel);
        Ahead::new(first, inner::TILE_COLUMNS, run_bytes, stride, tiles * (depth.range.len() / routines.lanes))
    }
}
