//! What the kernels fetch while they work on a block: the parts of the arrays that the task will touch next.

use std::ops::Range;

use super::ahead::{Ahead, Bursts, Runs};
use super::block::Block;
use super::blocking::Fetch;
use super::kernel::{TILE_ROWS, UNROLL};
use super::{Plan, inner};

impl Block<'_> {
    /// The right operand's next block of the depth, spread over the outer kernel's work on this one.
    pub(super) fn ahead_of_block(&self) -> Ahead {
        let Self { plan, task, .. } = self;
        let runs = Runs::of(&plan.problem.rhs, self.rhs, self.next_depth(), task.columns.clone());
        Ahead::new(runs, self.turns(task.rows.len()) * task.columns.len().div_ceil(plan.blocking.panel))
    }

    /// The right operand from the second panel on, spread over the inner kernel's work.
    pub(super) fn ahead_of_inner(&self) -> Ahead {
        let (Self { task, depth, .. }, Plan { problem, blocking, routines, .. }) = (self, self.plan);
        let later = task.columns.start + blocking.panel..problem.columns.min(task.columns.end + blocking.panel);
        let tiles = task.rows.len().div_ceil(inner::tile_rows(routines.tile_vectors))
            * later.len().div_ceil(inner::TILE_COLUMNS);
        let runs = Runs::of(&problem.rhs, self.rhs, depth.range.clone(), later);
        Ahead::new(runs, tiles * (depth.range.len() / routines.lanes))
    }

    /// What is spread over the outer kernel's work on one band and one panel.
    pub(super) fn ahead_of_strip(&self, band: &Range<usize>, panel: &Range<usize>) -> (Ahead, Bursts) {
        let (Self { task, .. }, Plan { problem, blocking, .. }) = (self, self.plan);
        let lhs = || self.next_band(band).part(panel, task.columns.len());
        let weights = match blocking.fetch {
            Fetch::Panels => self.next_panel(band, panel),
            Fetch::Bands => lhs(),
            Fetch::Nothing | Fetch::Blocks => Runs::NONE,
        };
        let image = if blocking.fetches_image { lhs() } else { Runs::NONE };
        let result = self.unpacked_to.map_or(Runs::NONE, |matrix| {
            Runs::of(&problem.result, matrix, shifted(band, &task.rows), shifted(panel, &task.columns))
        });
        (Ahead::new(weights, self.turns(band.len())), Bursts::new(image, result, band.len().div_ceil(TILE_ROWS)))
    }

    /// Asks for all of a task's first band at once, where the kernel would wait for one line after another.
    pub(super) fn fetch_first_band(&self) {
        let Self { plan, task, depth, .. } = self;
        let rows = task.rows.start..task.rows.end.min(task.rows.start + plan.blocking.band);
        Bursts::new(Runs::of(&plan.problem.lhs, self.lhs, rows, depth.range.clone()), Runs::NONE, 1).burst();
    }

    /// The part of the left operand that is read after this band. A thread's next task is usually the one below.
    fn next_band(&self, band: &Range<usize>) -> Runs {
        let Self { plan, task, depth, .. } = self;
        let (row, depth) = match self.next_depth() {
            _ if band.end < task.rows.len() => (task.rows.start + band.end, depth.range.clone()),
            next if !next.is_empty() => (task.rows.start, next),
            _ if task.columns.end == plan.problem.columns => (task.rows.end, self.depth_from(task.depth.start)),
            _ => return Runs::NONE,
        };
        Runs::of(&plan.problem.lhs, self.lhs, row..plan.problem.rows.min(row + plan.blocking.band), depth)
    }

    /// This strip's share of the panel that is next read for the first time, perhaps by the next task.
    fn next_panel(&self, band: &Range<usize>, panel: &Range<usize>) -> Runs {
        let Self { plan, task, depth, .. } = self;
        let rows = task.rows.len();
        match self.next_depth() {
            _ if panel.end < task.columns.len() && band.start > 0 => Runs::NONE,
            _ if panel.end < task.columns.len() => self.panel(depth.range.clone(), task.columns.start + panel.end),
            next if !next.is_empty() => self.panel(next, task.columns.start).part(band, rows),
            _ if task.columns.end == plan.problem.columns => Runs::NONE,
            _ => self.panel(self.depth_from(task.depth.start), task.columns.end).part(band, rows),
        }
    }

    /// Where the panel from `column` on comes from.
    fn panel(&self, depth: Range<usize>, column: usize) -> Runs {
        let Plan { problem, blocking, routines, .. } = self.plan;
        let Some(packed) = self.beforehand else {
            return Runs::of(&problem.rhs, self.rhs, depth, column..problem.columns.min(column + blocking.panel));
        };
        let bytes = depth.len() / routines.group * blocking.panel * routines.scalar_bytes;
        Runs::adjacent(self.plan.panels(packed, self.batch, depth.start, column).start, bytes)
    }

    fn next_depth(&self) -> Range<usize> {
        self.depth_from(self.depth.range.end)
    }

    fn depth_from(&self, start: usize) -> Range<usize> {
        start..self.task.depth.end.min(start + self.plan.blocking.depth)
    }

    /// The turns that the outer kernel gives in one panel of so many rows.
    fn turns(&self, rows: usize) -> usize {
        rows.div_ceil(TILE_ROWS) * (self.depth.range.len() / self.plan.routines.group / UNROLL)
    }
}

/// `part` of a task's `whole` range, counted from the start of the matrix.
fn shifted(part: &Range<usize>, whole: &Range<usize>) -> Range<usize> {
    whole.start + part.start..whole.start + part.end
}
