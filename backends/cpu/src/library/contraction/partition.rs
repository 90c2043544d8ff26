//! How a product is cut into tasks that suit the threads. No cut affects the rounding of a sum.

use std::ops::Range;

use super::blocking::{Blocking, Fetch, Kernel, Right};
use super::kernel::TILE_ROWS;
use super::problem::Problem;
use crate::library::part;

/// The fewest rows that repay a thread's reading all of a packed right operand.
const OWN_ROWS: usize = 48;
/// A task's rows for each of its columns, past which the rows are cut. There are more if the right operand is far away.
const TALLEST: usize = 2;
const TALLEST_FETCHED: usize = 12;

/// The work of one task.
pub(super) struct Task {
    pub batch: Range<usize>,
    pub depth_part: usize,
    pub depth: Range<usize>,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// The number of parts that each dimension is cut into.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    batch: usize,
    depth: usize,
    rows: usize,
    columns: usize,
    threaded: bool,
}

impl Partition {
    /// Cuts `problem` into about `tasks`, or more where the blocks would be too large.
    pub fn new(problem: &Problem, blocking: &Blocking, depth_parts: usize, tasks: usize, threads: usize) -> Self {
        let mut parts = Self {
            // A few matrices do not divide evenly, so each is a part.
            batch: if tasks > 1 && problem.batch < 8 * tasks { problem.batch } else { tasks },
            depth: depth_parts,
            rows: problem.rows.div_ceil(blocking.rows),
            columns: problem.columns.div_ceil(blocking.columns),
            threaded: tasks > 1,
        };
        if tasks == 1 {
            return parts;
        }
        let threads = threads.min(tasks);
        let balanced = |count: usize| count >= tasks && (count.is_multiple_of(threads) || count >= 8 * threads);
        // With nothing to pack again, each thread keeps the rows that it has in the kernels before and after.
        let is_whole = blocking.rhs == Right::Beforehand && blocking.direct && parts.batch * parts.depth == 1;
        if is_whole && problem.rows >= OWN_ROWS * threads {
            parts.rows = parts.rows.next_multiple_of(threads);
        }
        let tallest = if blocking.fetch == Fetch::Panels { TALLEST_FETCHED } else { TALLEST };
        while !balanced(parts.tasks()) {
            // Cutting the rows packs the right operand again, and cutting the columns reads the left one again.
            let more_rows = blocking.kernel == Kernel::Outer && parts.rows < problem.rows.div_ceil(TILE_ROWS);
            let more_columns = parts.columns < problem.columns.div_ceil(blocking.panel);
            if more_rows && (!more_columns || problem.rows / parts.rows > tallest * problem.columns / parts.columns) {
                parts.rows += 1;
            } else if more_columns {
                parts.columns += 1;
            } else {
                break;
            }
        }
        parts
    }

    /// Cuts the right operand alone into about `tasks`.
    pub fn of_rhs(problem: &Problem, blocking: &Blocking, tasks: usize) -> Self {
        let batch = tasks.min(problem.batch);
        let columns = (tasks / batch).min(problem.columns.div_ceil(blocking.panel));
        let columns = columns.max(problem.columns.div_ceil(blocking.columns));
        Self { batch, depth: 1, rows: 1, columns, threaded: tasks > 1 }
    }

    /// Whether the work is enough to share.
    pub fn is_threaded(&self) -> bool {
        self.threaded
    }

    pub fn tasks(&self) -> usize {
        self.batch * self.depth * self.rows * self.columns
    }

    pub fn task(&self, problem: &Problem, blocking: &Blocking, index: usize) -> Task {
        let (index, column_part) = (index / self.columns, index % self.columns);
        let (index, row_part) = (index / self.rows, index % self.rows);
        let (batch_part, depth_part) = (index / self.depth, index % self.depth);
        Task {
            batch: part(problem.batch, 1, self.batch, batch_part),
            depth_part,
            depth: part(problem.depth, blocking.depth, self.depth, depth_part),
            rows: part(problem.rows, TILE_ROWS, self.rows, row_part),
            columns: part(problem.columns, blocking.panel, self.columns, column_part),
        }
    }
}
