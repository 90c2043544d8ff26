//! How a product is cut into blocks that suit the caches, and into tasks that suit the threads.

use std::ops::Range;

use super::kernel::TILE_ROWS;
use super::problem::Problem;
use crate::library::part;
use crate::library::vector::{Target, Vector};

/// The most rows of a task. It bounds the tables, and the sums that are staged in scratch.
pub(super) const MAX_ROWS: usize = 1032;
/// The most columns of a task.
pub(super) const MAX_COLUMNS: usize = 1024;
/// The longest block of the depth.
pub(super) const MAX_DEPTH: usize = 512;
/// The most rows of a band.
pub(super) const MAX_BAND: usize = 96;
/// Lines up to this many bytes apart cache and prefetch nearly as well as adjacent ones.
const NEAR: usize = 256;
/// Up to this many rows, packing the right operand is a large part of the work.
const FEW_ROWS: usize = 32;
/// The block of the depth when each step along it touches a new cache line of an operand in place.
const SHORT_DEPTH: usize = 128;
/// The block of the depth when each step is a stream from memory, of which the hardware tracks only so many.
const STREAMED_DEPTH: usize = 16;

/// The choices that follow from the shape alone. Only `depth` and `depth_parts` affect the rounding of a sum.
#[derive(Debug)]
pub(super) struct Blocking {
    /// The columns of a panel: one tile's worth.
    pub panel: usize,
    /// The depth that the kernel sums at a time.
    pub depth: usize,
    /// The most columns of a task. Their panels stay in the second-level cache.
    pub columns: usize,
    /// The rows that are multiplied by one panel before the next, while that panel is still cached.
    pub band: usize,
    /// The number of parts of the depth that are summed apart, to give a small result enough tasks.
    pub depth_parts: usize,
    pub pack_lhs: bool,
    pub pack_rhs: bool,
    /// Whether the kernel's sums go straight to the result.
    pub direct: bool,
}

impl Blocking {
    pub fn new<V: Vector>(problem: &Problem) -> Self {
        let (lanes, scalar_bytes, cache) = (V::LANES, size_of::<V::Scalar>(), V::Target::L2_SHARE);
        let Problem { lhs, rhs, result, rows, columns, .. } = problem;
        let panel = V::Target::TILE_VECTORS * lanes;
        let widened = lhs.element_bytes != scalar_bytes;
        let (lhs_step, rhs_step) = (lhs.columns.step() * lhs.element_bytes, rhs.rows.step() * rhs.element_bytes);

        // Far-apart lines compete for a few cache sets, so they are packed if they are read more than a few times.
        let pack_lhs = widened || lhs_step > NEAR && *columns > 4 * panel;
        let rhs_is_cached = match *rows {
            ..=FEW_ROWS => rhs_step * problem.depth.min(SHORT_DEPTH) <= cache / 2,
            _ => rhs_step <= NEAR && *rows <= MAX_BAND,
        };
        let rhs_is_readable = !widened && rhs.columns.is_contiguous_by(panel) && rhs.rows.is_linear();
        let pack_rhs = !(rhs_is_readable && (rhs_is_cached || *rows <= TILE_ROWS));

        // With few rows, reading the right operand is most of the work: short blocks make its lines long streams.
        let streams_rhs = *rows <= FEW_ROWS && rhs.columns.step() == 1 && rhs_step > NEAR;
        let longest = match () {
            _ if streams_rhs && !pack_rhs && !rhs_is_cached => STREAMED_DEPTH,
            _ if streams_rhs => SHORT_DEPTH,
            _ if lhs.columns.step() == 1 => MAX_DEPTH,
            _ if pack_lhs => MAX_DEPTH / 2,
            _ => SHORT_DEPTH,
        };
        let depth_parts = depth_parts(problem);
        let part_depth = problem.depth.div_ceil(depth_parts);
        let depth = part_depth.div_ceil(part_depth.div_ceil(longest)).next_multiple_of(lanes);
        let most_columns = (cache / (depth * scalar_bytes)).min(MAX_COLUMNS) / panel * panel;
        Self {
            panel,
            depth,
            columns: most_columns.min(columns.next_multiple_of(panel)),
            band: if pack_lhs { MAX_BAND } else { MAX_BAND / 2 },
            depth_parts,
            pack_lhs,
            pack_rhs,
            direct: depth_parts == 1 && result.element_bytes == scalar_bytes && result.columns.is_contiguous_by(panel),
        }
    }
}

fn depth_parts(problem: &Problem) -> usize {
    /// The tasks that a product should be able to offer.
    const TASKS: usize = 32;
    /// The smallest block of the result that makes an efficient task.
    const BLOCK: [usize; 2] = [96, 64];
    /// The shortest part. Adding up the parts then costs about a hundredth of computing them.
    const PART: usize = 512;

    let blocks = problem.batch * problem.rows.div_ceil(BLOCK[0]) * problem.columns.div_ceil(BLOCK[1]);
    1 << (TASKS / blocks).min(problem.depth / PART).max(1).ilog2()
}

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
            rows: problem.rows.div_ceil(MAX_ROWS),
            columns: problem.columns.div_ceil(blocking.columns),
            threaded: tasks > 1,
        };
        if tasks == 1 {
            return parts;
        }
        let threads = threads.min(tasks);
        let balanced = |count: usize| count >= tasks && (count.is_multiple_of(threads) || count >= 8 * threads);
        while !balanced(parts.tasks()) {
            // Cutting the rows packs the right operand again, and cutting the columns reads the left one again.
            let more_rows = parts.rows < problem.rows.div_ceil(TILE_ROWS);
            let more_columns = parts.columns < problem.columns.div_ceil(blocking.panel);
            if more_rows && (!more_columns || problem.rows / parts.rows > 2 * problem.columns / parts.columns) {
                parts.rows += 1;
            } else if more_columns {
                parts.columns += 1;
            } else {
                break;
            }
        }
        parts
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
