//! How a product is cut into blocks that suit the caches, and which of them are packed.

use super::cost;
use super::kernel::{FEW_SUMS, TILE_ROWS};
use super::problem::{Matrices, ORDERED_DEPTH, Problem};
use super::routines::Routines;

/// The most rows and columns of a task, and the longest block of the depth. They bound the tables.
pub(super) const MAX_ROWS: usize = 1032;
pub(super) const MAX_COLUMNS: usize = 1024;
pub(super) const MAX_DEPTH: usize = 1024;
/// The most bytes of sums that a task stages in its scratch.
const STAGED_BYTES: usize = 1 << 20;
/// The bytes of panels that stay in the first-level cache.
const SPAN_BYTES: usize = 16 << 10;
/// The rows of a band that is packed. One that is read in place has half as many.
const BAND: usize = 96;
/// Lines up to this many bytes apart cache and prefetch nearly as well as adjacent ones.
const NEAR: usize = 256;
/// Up to this many rows, reading the right operand is much of the work. With the fewest, packing it is too.
const FEW_ROWS: usize = 160;
const FEWEST_ROWS: usize = 3 * TILE_ROWS;
/// The largest stride of a convolution whose input is fetched ahead.
const MOST_IMAGE_STRIDE: usize = 4;
/// The most rows for [`Kernel::Inner`].
const INNER_ROWS: usize = 24;
/// The steps in a block of the depth.
const LONG_DEPTH: usize = 512;
/// The same when each step touches a new cache line of an operand in place.
const SHORT_DEPTH: usize = 128;
/// The same when a step takes little from each of the right operand's lines, and the hardware tracks only so many.
const STREAMED_DEPTH: usize = 16;

/// Which way the vectors of terms run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// Along the columns, in [`super::kernel`].
    Outer,
    /// Along the depth, in [`super::inner`].
    Inner,
}

/// The form in which the kernel reads the left operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Left {
    InPlace,
    /// Packed with each row adjacent.
    Rows,
    /// Packed in panels of one vector of rows.
    Columns,
}

/// The form in which the kernel reads the right operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Right {
    InPlace,
    /// A [span](Blocking::span) at a time.
    Packed,
    /// All at once, for many products. A product that is not given that form packs as it goes.
    Beforehand,
}

/// What the kernel fetches at an even pace as it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fetch {
    Nothing,
    /// The next block of the right operand.
    Blocks,
    /// The next panel of the right operand.
    Panels,
    /// The next band of the left operand.
    Bands,
}

/// Whether an operand is the same in many products, so that it may be packed once for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Steady {
    No,
    /// Within a loop, where it stays in the caches.
    InLoop,
    /// In every run. It comes from memory each time.
    Constant,
}

/// The choices that follow from the shape alone. No cut into tasks changes how they round a sum.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blocking {
    pub kernel: Kernel,
    /// The columns that the kernel takes at a time.
    pub panel: usize,
    /// The depth that the kernel sums at a time.
    pub depth: usize,
    /// The most rows of a task.
    pub rows: usize,
    /// The most columns of a task. Their panels stay in the second-level cache.
    pub columns: usize,
    /// The columns that are packed at a time. If they are not all of a task's, there is one band, which uses them up
    /// while they are in the first-level cache.
    pub span: usize,
    /// The rows that are multiplied by one panel before the next, while that panel is still cached.
    pub band: usize,
    /// The number of parts of the depth that are summed apart, to give a small result enough tasks.
    pub depth_parts: usize,
    pub lhs: Left,
    pub rhs: Right,
    /// See [`super::kernel::Strip::interleaves`]. With so few rows, each sum is in the same tile however tasks are cut.
    pub interleaves: bool,
    pub fetch: Fetch,
    /// Whether it also fetches the next band of the left operand, in whose windows the hardware sees no stream.
    pub fetches_image: bool,
    /// Whether each strip has its own things to fetch. They include the place of staged sums in the result.
    pub fetches_by_strips: bool,
    /// Whether the kernel's sums go straight to the result.
    pub direct: bool,
}

impl Blocking {
    /// For [`Kernel::Outer`], with the right operand packed beforehand if it is `steady`.
    pub fn outer(problem: &Problem, routines: &Routines, steady: Steady) -> Self {
        let beforehand = steady != Steady::No;
        let (&Problem { ref lhs, ref rhs, rows, columns, .. }, cache) = (problem, routines.cache_bytes);
        let panel = routines.tile_columns().min(columns.next_multiple_of(routines.lanes));
        let (lhs_step, rhs_step) = (lhs.bytes(lhs.columns.step()), rhs.bytes(rhs.rows.step()));

        let [by_rows, by_columns] =
            [(&lhs.columns, &lhs.rows), (&lhs.rows, &lhs.columns)].map(|(a, b)| cost::copy(a, b, routines.lanes));
        // Far-apart lines compete for a few cache sets, so they are packed if they are read more than a few times.
        let is_far = lhs_step > NEAR && columns > 4 * panel;
        let left = match () {
            _ if routines.is_scalar(lhs.bits) && !is_far => Left::InPlace,
            _ if by_rows < by_columns => Left::Rows,
            _ => Left::Columns,
        };
        // Short blocks make the lines of the right operand long streams.
        let streams = !beforehand && rows <= FEW_ROWS && rhs.columns.step() == 1 && rhs_step > NEAR;
        let is_readable = routines.is_scalar(rhs.bits)
            && rhs.columns.is_contiguous_by(panel)
            && rhs.rows.is_linear()
            && (rhs.rows.stride() > 0 || columns.is_multiple_of(routines.lanes));
        // A panel that is several cache lines wide keeps enough loads in flight by itself.
        let is_wide = panel * routines.scalar_bytes >= NEAR;
        let most_rows = if rhs_step <= NEAR {
            BAND
        } else if is_wide {
            FEWEST_ROWS
        } else {
            TILE_ROWS
        };
        let right = match () {
            _ if beforehand => Right::Beforehand,
            _ if is_readable && rows <= most_rows => Right::InPlace,
            _ => Right::Packed,
        };
        let steps = match left {
            _ if streams && right == Right::InPlace && !is_wide => STREAMED_DEPTH,
            _ if streams && rows <= FEWEST_ROWS => SHORT_DEPTH / 2,
            _ if streams => SHORT_DEPTH,
            Left::Rows => LONG_DEPTH,
            Left::InPlace if lhs.columns.step() == 1 => LONG_DEPTH,
            Left::InPlace => SHORT_DEPTH,
            Left::Columns => LONG_DEPTH / 2,
        };
        let (depth, depth_parts) = cut_depth(problem, routines, MAX_DEPTH.min(steps * routines.group));
        let is_large = |side: &Matrices| side.bytes(side.rows.len().saturating_mul(side.columns.len())) >= cache;
        let fetch = match () {
            _ if streams && (rows > TILE_ROWS || !is_wide) && is_even_over(rhs, problem, 4 * cache) => Fetch::Blocks,
            _ if streams || rows <= TILE_ROWS || steady == Steady::InLoop => Fetch::Nothing,
            _ if is_large(rhs) && (beforehand || rhs.rows.stride() == 1) => Fetch::Panels,
            _ if left == Left::InPlace && lhs.columns.stride() == 1 && columns <= FEW_ROWS => {
                if is_even_over(lhs, problem, cache) { Fetch::Bands } else { Fetch::Nothing }
            }
            _ => Fetch::Nothing,
        };
        // Narrow strips are too short to repay working out what to fetch.
        let has_long_strips = !streams && rows > TILE_ROWS && panel == routines.tile_columns();
        // With the channels outermost, both the rows and the depth run along the lines of an image.
        let is_image = !lhs.columns.is_linear() && lhs.columns.stride() == 1 && lhs.rows.step() <= MOST_IMAGE_STRIDE;
        let fetches_image = has_long_strips && is_image && is_large(lhs) && left == Left::InPlace;
        let fetches_result = has_long_strips && problem.result.rows.stride() == 1 && is_large(&problem.result);
        let fetches_by_strips = matches!(fetch, Fetch::Panels | Fetch::Bands) || fetches_image || fetches_result;
        let is_fetched_whole = fetch == Fetch::Panels && left == Left::InPlace;
        let column_bytes = if streams { 2 * rhs.bytes(depth) } else { depth / routines.group * routines.scalar_bytes };
        let most_columns = (cache / column_bytes).min(MAX_COLUMNS) / panel * panel;
        let columns = most_columns.min(columns.next_multiple_of(panel));
        let (band, span) = match left {
            _ if streams || (right == Right::Packed && rows <= BAND / 2) || (is_fetched_whole && rows <= FEW_ROWS) => {
                let panel_bytes = depth / routines.group * panel * routines.scalar_bytes;
                (rows, columns.min((SPAN_BYTES / panel_bytes).max(1) * panel))
            }
            Left::InPlace => (BAND / 2, columns),
            _ => (BAND, columns),
        };
        let blocking = Self {
            kernel: Kernel::Outer,
            panel,
            depth,
            rows,
            columns,
            span,
            band,
            depth_parts,
            lhs: left,
            rhs: right,
            interleaves: rows <= FEW_SUMS && problem.depth > ORDERED_DEPTH,
            fetch,
            fetches_image,
            fetches_by_strips,
            direct: false,
        };
        blocking.staged(problem, routines)
    }

    /// For [`Kernel::Inner`], if it can compute the problem.
    pub fn inner(problem: &Problem, routines: &Routines) -> Option<Self> {
        let Problem { rhs, rows, .. } = problem;
        routines.multiply_inner?;
        if *rows > INNER_ROWS || rhs.rows.run() == 1 {
            return None;
        }
        let (depth, depth_parts) = cut_depth(problem, routines, MAX_DEPTH);
        let fetches = *rows > TILE_ROWS && is_even_over(rhs, problem, routines.cache_bytes);
        let blocking = Self {
            kernel: Kernel::Inner,
            panel: routines.lanes,
            depth,
            rows: *rows,
            columns: MAX_COLUMNS.min(problem.columns.next_multiple_of(routines.lanes)),
            span: routines.lanes,
            band: *rows,
            interleaves: false,
            depth_parts,
            lhs: Left::Rows,
            rhs: if routines.is_scalar(rhs.bits) { Right::InPlace } else { Right::Packed },
            fetch: if fetches { Fetch::Blocks } else { Fetch::Nothing },
            fetches_image: false,
            fetches_by_strips: false,
            direct: false,
        };
        Some(blocking.staged(problem, routines))
    }

    /// Decides where the sums go, and so how many rows a task may have.
    fn staged(self, Problem { result, .. }: &Problem, routines: &Routines) -> Self {
        let is_writable = routines.is_scalar(result.bits) && result.columns.is_contiguous_by(self.panel);
        let staged_rows = STAGED_BYTES / (self.columns * routines.scalar_bytes) / TILE_ROWS * TILE_ROWS;
        let rows = self.rows.next_multiple_of(TILE_ROWS).min(MAX_ROWS);
        let rows = if is_writable { rows } else { rows.min(staged_rows) };
        Self { rows, direct: is_writable && self.depth_parts == 1, ..self }
    }
}

/// Whether an operand has over this many bytes, and lies so evenly that it can be fetched ahead.
fn is_even_over(side: &Matrices, problem: &Problem, bytes: usize) -> bool {
    let elements = (problem.batch * side.rows.len()).saturating_mul(side.columns.len());
    side.bytes(elements) > bytes && side.rows.is_linear() && side.columns.is_linear()
}

/// Even blocks of the depth, of at most `longest`, and the number of its parts.
fn cut_depth(problem: &Problem, routines: &Routines, longest: usize) -> (usize, usize) {
    let parts = depth_parts(problem);
    let part = problem.depth.div_ceil(parts);
    let block = part.div_ceil(part.div_ceil(longest)).next_multiple_of(routines.lanes);
    (block, parts.min(problem.depth.div_ceil(block)))
}

fn depth_parts(problem: &Problem) -> usize {
    /// The tasks that a product should be able to offer.
    const TASKS: usize = 16;
    /// The smallest block of the result that makes an efficient task.
    const BLOCK: [usize; 2] = [96, 64];
    /// The shortest part. Adding up the parts costs a few hundredths of computing them, so it is longer if the result
    /// has some blocks already.
    const PART: usize = 512;

    let blocks = problem.batch * problem.rows.div_ceil(BLOCK[0]) * problem.columns.div_ceil(BLOCK[1]);
    1 << (TASKS / blocks).min(problem.depth / (PART * blocks.min(4))).max(1).ilog2()
}
