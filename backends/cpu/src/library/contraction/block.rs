//! The loops around the kernels, over one block of the depth of one matrix.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body accesses only what the block's tables name")]

use std::cell::RefCell;
use std::ops::Range;

use super::ahead::Ahead;
use super::blocking::{Fetch, Kernel, Left, Right};
use super::kernel;
use super::pack::Dense;
use super::partition::Task;
use super::source::Matrix;
use super::unpack::Strided;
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
    pub batch: usize,
    pub depth: &'a Depth<'a>,
    pub lhs: Matrix,
    pub rhs: Matrix,
    /// The whole right operand in panels, if it is packed already.
    pub beforehand: Option<*mut u8>,
    pub scratch: *mut u8,
    pub lhs_rows: &'a [isize],
    pub rhs_columns: &'a [isize],
    /// As in [`Tables`](super::scratch::Tables).
    pub packed_rows: &'a [isize],
    pub packed: &'a [isize],
    /// The result's matrix if the plan is direct, and the block's staged sums if not.
    pub sums: *mut u8,
    pub sum_rows: &'a [isize],
    /// The scalars between staged rows.
    pub sum_stride: usize,
    /// The result's matrix, if this block completes staged sums.
    pub unpacked_to: Option<Matrix>,
    pub result_rows: &'a [isize],
    pub result_columns: &'a [isize],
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
        let (packed_lhs, mut panels) = (layout.lhs(self.scratch), layout.rhs(self.scratch));
        if let Some(packed) = self.beforehand {
            panels = plan.panels(packed, self.batch, depth.range.start, task.columns.start);
        }
        // A panel that was fetched during the last one is packed just before it is used, not with its span.
        let packs_late = blocking.fetch == Fetch::Panels;
        let mut ahead = if blocking.fetch == Fetch::Blocks { self.ahead_of_block() } else { Ahead::NOTHING };
        if blocking.fetches_image && depth.range.start == task.depth.start {
            self.fetch_first_band();
        }
        for band in blocks(0..task.rows.len(), blocking.band) {
            // Staged sums that are done in one go can all use the same rows, which stay in the nearest cache.
            let is_passing = self.unpacked_to.is_some() && depth.range == task.depth;
            let sum_rows = &self.sum_rows[if is_passing { 0..band.len() } else { band.clone() }];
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
            let mut span_end = 0;
            for panel in blocks(0..task.columns.len(), blocking.panel) {
                let starts_span = panel.start == span_end && self.beforehand.is_none();
                if starts_span {
                    (next_packed, span_end) = (panels.start, task.columns.len().min(panel.start + blocking.span));
                }
                // Only a single span is kept for further bands.
                let packs = band.start == 0 && blocking.rhs != Right::InPlace && self.beforehand.is_none();
                if packs && (starts_span || packs_late) {
                    let columns = &self.rhs_columns[panel.start..if packs_late { panel.end } else { span_end }];
                    plan.pack_panels(self.rhs, depth.rhs, columns, Dense { start: next_packed, ..panels });
                }
                let bursts = blocking.fetches_by_strips.then(|| {
                    let bursts;
                    (ahead, bursts) = self.ahead_of_strip(&band, &panel);
                    RefCell::new(bursts)
                });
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
                    bursts: bursts.as_ref(),
                    interleaves: blocking.interleaves,
                    sums: self.sums_from(panel.start),
                    sum_rows,
                    columns: if blocking.direct { panel.len() } else { panel.len().next_multiple_of(routines.lanes) },
                    accumulate: depth.range.start != task.depth.start,
                };
                (routines.multiply)(&strip, &mut ahead);
            }
            self.unpack(band, sum_rows);
        }
    }

    unsafe fn sum_inner(&self) {
        let (Self { task, depth, .. }, Plan { problem, blocking, routines, layout, .. }) = (self, self.plan);
        let multiply = routines.multiply_inner.expect("the plan chose a kernel that it has");
        let (lhs, packed_rhs) = (layout.lhs(self.scratch), layout.rhs(self.scratch));
        routines.pack[0](self.lhs, self.lhs_rows, depth.lhs, lhs);
        let mut ahead = if blocking.fetch == Fetch::Nothing { Ahead::NOTHING } else { self.ahead_of_inner() };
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
        self.unpack(0..task.rows.len(), self.sum_rows);
    }

    /// Moves the staged sums of these rows to the result, if they are complete.
    #[inline]
    unsafe fn unpack(&self, rows: Range<usize>, sum_rows: &[isize]) {
        let (Some(result), Plan { problem, routines, .. }) = (self.unpacked_to, self.plan) else { return };
        let base = result.address(0, problem.result.bits).cast_mut();
        let to = Strided { base, lines: &self.result_rows[rows], lanes: self.result_columns };
        (routines.unpack)(self.sums.offset(sum_rows[0] * routines.scalar_bytes as isize), self.sum_stride, &to);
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
}
