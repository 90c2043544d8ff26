//! How a product is shared among blocks and threads, chosen by an estimate of its time.

use super::problem::Problem;
use crate::Capabilities;

/// The widest access. Each line in shared memory is longer by this much, which spreads a column over all banks.
pub(super) const VECTOR_BYTES: usize = 16;
/// The most loads that a thread has in flight, each with registers for its data and its address.
const MOST_LOADS: usize = 16;
/// The most blocks that share one sum.
const MOST_SPLITS: usize = 64;

// Rough figures for one multiprocessor. Only their proportions matter.
const PROCESSOR_THREADS: usize = 2048;
const LOAD_CYCLES: usize = 400;
const LAUNCH_CYCLES: usize = 4000;

/// All sizes but `splits` are powers of two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// The rows and columns of a block.
    pub tile: [usize; 2],
    /// How many of them a thread reads.
    pub lines: [usize; 2],
    /// The depth that a block holds at once.
    pub step: usize,
    /// How many groups of threads share that depth.
    pub slices: usize,
    pub threads: usize,
    /// How many blocks share the whole depth.
    pub splits: usize,
    /// The rows of sums that shared memory holds at once, on their way out.
    pub band: usize,
}

impl Tiling {
    /// The best that the device has room for.
    pub fn choose(problem: &Problem, capabilities: &Capabilities) -> Option<Self> {
        let register_tiles: &[[usize; 2]] = match (problem.mma, problem.sum.host_bytes()) {
            (true, _) => &[[2, 2], [2, 4], [4, 4], [8, 4]],
            (false, 4) if !problem.is_emulated => &[[4, 4], [8, 4], [8, 8]],
            (false, _) => &[[4, 4]],
        };
        let sides = [8, 16, 32, 64, 128];
        let tiles = sides.into_iter().flat_map(|rows| sides.map(|columns| [rows, columns]));
        tiles
            .flat_map(|tile| {
                register_tiles.iter().filter_map(move |&lines| Self::new(problem, tile, lines, capabilities))
            })
            .flat_map(|tiling| {
                let steps = problem.depth().div_ceil(tiling.step);
                let splits =
                    (0..=steps.min(MOST_SPLITS).ilog2()).map(move |log| steps.div_ceil(steps.div_ceil(1 << log)));
                splits.map(move |splits| Self { splits, ..tiling })
            })
            .min_by_key(|tiling| tiling.cycles(problem, capabilities))
    }

    /// The tiling of these sizes with the longest step that fits.
    fn new(problem: &Problem, tile: [usize; 2], lines: [usize; 2], capabilities: &Capabilities) -> Option<Self> {
        let lanes = [0, 1].map(|side| tile[side] / lines[side]);
        // A subgroup of 32 reads 8 lanes of each operand for the matrix instruction.
        let (least_lanes, least_depth, slice_threads) =
            if problem.mma { (8, 16, lanes[0] * lanes[1] / 2) } else { (2, 4, lanes[0] * lanes[1]) };
        if lanes[0].min(lanes[1]) < least_lanes || slice_threads > capabilities.full_block() {
            return None;
        }
        let longest = problem.depth().next_power_of_two().clamp(least_depth, 256);
        (least_depth.ilog2()..=longest.ilog2()).rev().find_map(|log| {
            let step = 1 << log;
            let slices = (capabilities.full_block() / slice_threads).min(step / least_depth);
            let mut tiling =
                Self { tile, lines, step, slices, threads: slices * slice_threads, splits: 1, band: tile[0] };
            if tiling.band_bytes(problem) > capabilities.shared_bytes && lines[0] == 8 {
                tiling.band /= 2;
            }
            let fits = tiling.shared_bytes(problem) <= capabilities.shared_bytes;
            (fits && tiling.loads(problem, 0) + tiling.loads(problem, 1) <= MOST_LOADS).then_some(tiling)
        })
    }

    /// Into how many sets of [`lines`](Self::lines) a side of the tile falls.
    pub fn lanes(&self, side: usize) -> usize {
        self.tile[side] / self.lines[side]
    }

    /// The tiles along each side of the result.
    pub fn tiles(&self, problem: &Problem) -> [usize; 2] {
        [0, 1].map(|side| problem.sizes()[side].div_ceil(self.tile[side]))
    }

    pub fn blocks(&self, problem: &Problem) -> usize {
        self.splits * problem.result.batch.len() * self.tiles(problem).iter().product::<usize>()
    }

    /// The steps of one block.
    pub fn steps(&self, problem: &Problem) -> usize {
        problem.depth().div_ceil(self.step * self.splits)
    }

    /// An operand's part of a step, which lies in shared memory as it does in its array.
    pub fn panel(&self, problem: &Problem, side: usize) -> Panel {
        let (matrices, widest) = (&problem.operands[side], VECTOR_BYTES / problem.staged().host_bytes());
        let (sizes, dense) = ([self.tile[side], self.step], matrices.dense_side());
        let (count, length) = (sizes[1 - dense], sizes[dense]);
        Panel { dense, count, length, pitch: length + widest, vector: matrices.vector(dense, widest) }
    }

    /// How many loads each thread makes for a panel.
    pub fn loads(&self, problem: &Problem, side: usize) -> usize {
        self.panel(problem, side).vectors().div_ceil(self.threads)
    }

    /// The elements of both panels.
    pub fn stage(&self, problem: &Problem) -> usize {
        self.panel(problem, 0).elements() + self.panel(problem, 1).elements()
    }

    /// The distance between rows of sums in shared memory.
    pub fn band_pitch(&self, problem: &Problem) -> usize {
        self.tile[1] + VECTOR_BYTES / problem.sum.host_bytes()
    }

    fn band_bytes(&self, problem: &Problem) -> usize {
        self.slices * self.band * self.band_pitch(problem) * problem.sum.host_bytes()
    }

    /// Two stages take turns, and then the sums take their place.
    pub fn shared_bytes(&self, problem: &Problem) -> usize {
        let stages = if self.step < problem.depth() { 2 } else { 1 };
        self.band_bytes(problem).max(stages * self.stage(problem) * problem.staged().host_bytes())
    }

    fn cycles(&self, problem: &Problem, capabilities: &Capabilities) -> usize {
        let processors = capabilities.resident_threads.div_ceil(PROCESSOR_THREADS);
        let ([rows, columns], bytes) = (self.tile, problem.staged().host_bytes());
        let products = rows * columns * self.step;
        let arithmetic = products / if problem.mma { 2048 } else { 512 / bytes };
        let reads =
            (products / self.lines[0] + products / self.lines[1]) * bytes / if problem.mma { 1024 } else { 512 };
        let loads = (rows + columns) * self.step * bytes / 48;
        // Fewer than four subgroups leave part of the processor idle.
        let step = (arithmetic + reads) * 128 / self.threads.min(128) + loads;
        let (blocks, steps) = (self.blocks(problem).div_ceil(processors), self.steps(problem));
        let busy = blocks * (steps * step + rows * columns * (self.slices + 2) / 16);
        let waiting = blocks.div_ceil(2) * (steps + 2) * LOAD_CYCLES / 2;
        let joining =
            if self.splits == 1 { 0 } else { LAUNCH_CYCLES + self.splits * problem.outputs() / (4 * processors) };
        busy + waiting + joining
    }
}

/// `count` runs of `length` elements.
#[derive(Clone, Copy)]
pub(super) struct Panel {
    /// 0 if the runs go across lines, and 1 if they go along the depth.
    pub dense: usize,
    pub count: usize,
    pub length: usize,
    /// The distance between runs in shared memory.
    pub pitch: usize,
    /// The elements of one load from the array.
    pub vector: usize,
}

impl Panel {
    pub fn elements(&self) -> usize {
        self.count * self.pitch
    }

    pub fn vectors(&self) -> usize {
        self.count * self.length / self.vector
    }
}
