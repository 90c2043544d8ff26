//! Cutting a kernel into tiles, which fit in cache and which threads share out.
//!
//! Tiles follow from the kernel's shapes alone, so results are the same for every number of threads.

use xlift_codegen::kernel::{Action, Analysis, Atom, AxisKind, Buffer, Index, Kernel, Nest, Scatter};
use xlift_hlo::gcd;
use xlift_transfer::Partition;

use super::memory::Array;
use super::nest::{NestWriter, Share};
use super::owned::{Owner, list_bytes};
use super::strategy::Strategy;
use super::stream::bypasses_caches;
use crate::loops::{Address, Builder, Condition, IndexOp, Operand, Reg, Runs, Sum};

/// A kernel of fewer instructions than this, about 10 µs, stays on one thread.
const PARALLEL_COST: f64 = 60_000.0;
/// The instructions in a task: enough to repay claiming it, and few enough to share out evenly.
const TASK_COST: f64 = 20_000.0;
const MAX_TASKS: usize = 256;
/// An outer axis of this many steps shares out evenly enough, so no inner one is divided.
const EVEN_STEPS: usize = 32;
/// The locals of one tile should fit in the first-level cache, beside the rows that pass through it.
const TILE_BYTES: usize = 16 << 10;
/// A byte to or from memory costs about this many instructions.
const BYTE_COST: f64 = 0.15;
/// The threads of a scatter own multiples of this many bytes, so that they share no cache line.
const OWNED_BYTES: usize = 64;
/// Each thread tests every index, in vectors along a row of them. That pays if a row has this many updates.
const LISTED_ELEMENTS: usize = 16;
const LISTING_BYTES: usize = 32;
/// With fewer rows than this that write apart, threads own ranges of the target all the same.
const SEPARATE_ROWS: usize = 8;
/// Windows this large are shared out themselves.
const SHARED_WINDOW: usize = 4096;
/// The most ops in a kernel that is written where it is called.
const TRIVIAL_OPS: usize = 24;

/// How many tasks suit work of this many instructions.
pub fn task_count(cost: f64) -> usize {
    if cost < PARALLEL_COST { 1 } else { ((cost / TASK_COST) as usize).min(MAX_TASKS) }
}

/// The tiles that one call of a kernel's code runs.
#[derive(Clone, Copy)]
pub enum Tiles {
    /// All of them.
    All,
    /// From the first number up to the second.
    Between(Reg, Reg),
}

/// How a kernel is run.
pub struct Tiling<'a> {
    kernel: &'a Kernel,
    nests: Vec<(Analysis<'a>, Strategy)>,
    /// The instructions that it executes, roughly.
    pub cost: f64,
    /// The number of tiles.
    pub tiles: usize,
    /// How many parts they are handed to threads in. With one, the caller runs them all.
    pub tasks: usize,
    /// The rows in a tile, for a kernel that has rows.
    tile_rows: usize,
    /// Whether a tile is a run of a scatter's target, so that there should be one task for each thread.
    pub is_by_target: bool,
}

impl<'a> Tiling<'a> {
    pub fn new(kernel: &'a Kernel, vector_bytes: usize) -> Self {
        let analyses: Vec<_> = kernel.nests.iter().map(Analysis::new).collect();
        let free: Vec<_> = analyses.iter().map(|analysis| Strategy::choose(analysis, vector_bytes, 0)).collect();
        let cost = analyses
            .iter()
            .zip(&free)
            .map(|(analysis, strategy)| strategy.cost + traffic(kernel, analysis.nest))
            .sum::<f64>();
        let tasks = if may_share_bytes(kernel, &free) { 1 } else { task_count(cost) };
        let nests = analyses.into_iter().zip(free).collect();
        let mut this = Self { kernel, nests, cost, tiles: tasks, tasks, tile_rows: 1, is_by_target: false };

        if let Some(rows) = kernel.rows {
            let row_bytes = this.locals().sum::<usize>().max(1);
            // Whole vectors of rows are worth spilling into the next cache.
            let lanes = (vector_bytes / 4).max(8);
            let fitting = (TILE_BYTES / row_bytes).max(if row_bytes <= TILE_BYTES / 2 { 8 } else { 1 });
            let most = fitting.min(rows.div_ceil(tasks).max(if rows >= 64 { (rows / 8).min(lanes) } else { 1 }));
            this.tile_rows = if most >= rows { rows } else { 1 << most.ilog2() };
            this.tiles = rows.div_ceil(this.tile_rows);
            for (analysis, strategy) in this.nests.iter_mut().filter(|_| this.tiles > 1) {
                let length = analysis.nest.axes[0].extent / rows * this.tile_rows;
                if !length.is_multiple_of(strategy.step(0)) {
                    *strategy = Strategy::choose(analysis, vector_bytes, length);
                }
            }
        } else if let [Nest { action: Action::Scatter(scatter), axes, .. }] = kernel.nests.as_slice() {
            let window: usize =
                axes.iter().filter(|axis| axis.kind == AxisKind::Parallel).map(|axis| axis.extent).product();
            // Windows may overlap unless each fills its run, or there is only one.
            let is_disjoint =
                window == scatter.run || (axes[0].kind == AxisKind::Parallel && scatter.updates.len() == 1);
            if let Some(rows) = separate_rows(&kernel.nests[0]) {
                this.tiles = tasks.min(rows.div_ceil(this.nests[0].1.step(0)));
            } else if window < SHARED_WINDOW || !is_disjoint {
                let ranges = kernel.buffers[scatter.targets[0]].elements.div_ceil(owned_elements(kernel, scatter));
                let row = axes.iter().rfind(|axis| axis.kind == AxisKind::Ordered).map(|axis| axis.extent);
                // Narrow vectors test indices more slowly than single elements are applied.
                let row = row.map(|row| if vector_bytes < LISTING_BYTES { 1 } else { row });
                this.is_by_target = tasks.min(ranges) > 1 && row.is_some_and(|row| row * window >= LISTED_ELEMENTS);
                this.tiles = if this.is_by_target { ranges } else { 1 };
            }
        }
        this.tasks = this.tasks.min(this.tiles);
        this
    }

    /// Whether it is so little code that a call would cost as much as the work.
    pub fn is_trivial(&self) -> bool {
        matches!(&self.nests[..], [(analysis, _)] if analysis.nest.axes.is_empty() && analysis.values.len() <= TRIVIAL_OPS)
    }

    /// The number of inputs and outputs.
    pub fn buffers(&self) -> usize {
        self.kernel.inputs + self.kernel.outputs
    }

    /// The bytes in one row of each local.
    fn locals(&self) -> impl Iterator<Item = usize> {
        let locals = self.kernel.buffers.iter().skip(self.buffers());
        locals.map(|local| local.elements * local.element.host_bytes() / self.kernel.rows.unwrap_or(1))
    }

    /// The scatter whose target its tiles divide.
    fn owned(&self) -> Option<&'a Scatter> {
        let Action::Scatter(scatter) = &self.kernel.nests.first()?.action else { return None };
        self.is_by_target.then_some(scatter)
    }

    /// The memory that each thread needs, with the offset of its list or of each local.
    pub fn scratch(&self) -> (Partition, Vec<usize>) {
        let mut memory = Partition::default();
        let offsets = match self.owned() {
            Some(scatter) => vec![memory.add(list_bytes(&self.nests[0].0, scatter))],
            None => self.locals().map(|bytes| memory.add(bytes * self.tile_rows)).collect(),
        };
        (memory, offsets)
    }

    /// Writes the kernel, given the addresses of its inputs and outputs and of its scratch memory.
    pub fn write(&self, builder: &mut Builder, buffers: &[Address], scratch: Address, tiles: Tiles) {
        let (_, offsets) = self.scratch();
        let bounds = match tiles {
            Tiles::All => [0, self.tiles as i64].map(Operand::Constant),
            Tiles::Between(first, end) => [first, end].map(Operand::Reg),
        };
        if let (Tiles::Between(first, end), Some(scatter)) = (tiles, self.owned()) {
            let size = owned_elements(self.kernel, scatter) as i64;
            let count = builder.sum(Sum { terms: [(end, size), (first, -size)].into_iter().collect(), offset: 0 });
            let list = Address { offset: scratch.offset + offsets[0] as i32, ..scratch };
            let owner = Owner { first: builder.sum(Sum::of(first, size, 0)), count, list };
            let ((analysis, strategy), arrays) = (&self.nests[0], &self.arrays(buffers.iter().copied()));
            return NestWriter { builder, analysis, strategy, arrays, share: Share::Whole }
                .scatter_owned(scatter, owner);
        }
        let tile = (self.tiles > 1).then(|| builder.open_for());
        let local = |(bytes, &offset): (usize, &usize)| {
            // A local is indexed as a whole array, so its start moves back as the tiles advance.
            let (size, offset) = ((bytes * self.tile_rows) as i64, offset as i64);
            let start = Sum { terms: tile.map(|tile| (tile, -size)).into_iter().collect(), offset };
            builder.address(scratch, &start, 1)
        };
        let arrays = self.arrays(buffers.iter().copied().chain(self.locals().zip(&offsets).map(local)));
        for (analysis, strategy) in &self.nests {
            let write = |builder: &mut Builder, share| {
                NestWriter { builder, analysis, strategy, arrays: &arrays, share }.write()
            };
            match (tile, self.share(analysis.nest, strategy)) {
                (None, _) => write(builder, Share::Whole),
                (Some(tile), Some((axis, length))) => {
                    let start = builder.index(IndexOp::Mul, tile, Operand::Constant(length as i64));
                    write(builder, Share::Iterations { axis, start, length });
                }
                (Some(tile), None) => {
                    builder.open(Runs::Apart);
                    write(builder, Share::Whole);
                    builder.close_if(Condition::Below(tile, Operand::Constant(1)));
                }
            }
        }
        if let Some(tile) = tile {
            builder.close_for(tile, bounds[0], bounds[1], 1);
        }
    }

    fn arrays(&self, starts: impl Iterator<Item = Address>) -> Vec<Array> {
        let array = |(number, (start, buffer)): (usize, (Address, &Buffer))| {
            let rows = self.kernel.rows.filter(|_| number >= self.buffers()).unwrap_or(1);
            Array {
                start,
                element: buffer.element,
                elements: buffer.elements / rows,
                bypasses_caches: bypasses_caches(self.kernel, number),
            }
        };
        starts.zip(&self.kernel.buffers).enumerate().map(array).collect()
    }

    /// The axis along which tiles divide a nest, and the iterations in each. A nest with none runs in the first tile.
    fn share(&self, nest: &Nest, strategy: &Strategy) -> Option<(usize, usize)> {
        if let Some(rows) = self.kernel.rows {
            return Some((0, nest.axes.first()?.extent / rows * self.tile_rows));
        }
        let steps = |axis: usize| nest.axes[axis].extent.div_ceil(strategy.step(axis));
        let parallel = (0..nest.axes.len()).filter(|&axis| nest.axes[axis].kind == AxisKind::Parallel);
        let best = parallel.rev().max_by_key(|&axis| steps(axis).min(self.tiles).min(EVEN_STEPS));
        let axis = separate_rows(nest).map(|_| 0).or(best)?;
        Some((axis, steps(axis).div_ceil(self.tiles) * strategy.step(axis)))
    }
}

/// The extent of a scatter's first axis, if its iterations write different elements and are enough to share out.
fn separate_rows(nest: &Nest) -> Option<usize> {
    let (Action::Scatter(scatter), Some(axis)) = (&nest.action, nest.axes.first()) else { return None };
    let is_separate = axis.kind == AxisKind::Ordered && scatter.apart.is_multiple_of(axis.extent);
    Some(axis.extent).filter(|&rows| is_separate && rows >= SEPARATE_ROWS)
}

/// The elements of a scatter's target in one tile: whole runs, and whole cache lines if runs are short.
fn owned_elements(kernel: &Kernel, scatter: &Scatter) -> usize {
    let sizes = scatter.targets.iter().map(|&target| kernel.buffers[target].element.host_bytes());
    let line = OWNED_BYTES / sizes.min().expect("a scatter has a target");
    if scatter.run >= 16 * line { scatter.run } else { scatter.run / gcd(scatter.run, line) * line }
}

/// Whether two tiles might write packed elements of one byte.
fn may_share_bytes(kernel: &Kernel, strategies: &[Strategy]) -> bool {
    let keeps_apart = |buffer: usize, per_byte: usize| {
        let ([nest @ Nest { action: Action::Stores(_), .. }], [strategy], None) =
            (&kernel.nests[..], strategies, kernel.rows)
        else {
            return false;
        };
        // Tiles meet only between the steps of an axis, and each step starts a byte.
        let starts_bytes = |(atom, factor): &(Atom, i64)| {
            let step = if let &Atom::Axis(axis, _) = atom { strategy.step(axis) } else { 1 };
            *factor > 0 && atom.inner().is_none() && (*factor as usize * step).is_multiple_of(per_byte)
        };
        let has_whole_rows =
            |index: &Index| index.terms().iter().all(|&(_, factor)| factor == 1 || factor % per_byte as i64 == 0);
        nest.written().filter(|&(written, _)| written == buffer).all(|(_, index)| {
            index.offset() % per_byte as i64 == 0 && index.terms().iter().all(starts_bytes) && has_whole_rows(index)
        })
    };
    let packed = kernel.buffers.iter().enumerate().skip(kernel.inputs).filter(|(_, buffer)| buffer.element.is_packed());
    !packed.into_iter().all(|(number, buffer)| keeps_apart(number, 8 / buffer.element.bits()))
}

/// The cost of moving a nest's arrays, in instructions.
fn traffic(kernel: &Kernel, nest: &Nest) -> f64 {
    let points: f64 = nest.axes.iter().map(|axis| axis.extent as f64).product();
    let buffers = nest.loaded().chain(nest.written()).map(|(buffer, _)| buffer);
    let bytes = |buffer: &Buffer| points.min(buffer.elements as f64) * buffer.element.bits() as f64 / 8.0;
    buffers
        .filter(|&buffer| buffer < kernel.inputs + kernel.outputs)
        .map(|buffer| bytes(&kernel.buffers[buffer]) * BYTE_COST)
        .sum()
}

#[cfg(test)]
mod tests {
    use xlift_codegen::plan::Plan;
    use xlift_hlo::passes::optimize;

    use super::*;

    #[test]
    fn threads_never_share_out_windows_that_may_overlap() {
        let tasks = |last: &str| {
            let scatter = |into, at| {
                format!(
                    "s32[400000] scatter({into}, {at}, ones), update_window_dims={{0}}, inserted_window_dims={{}}, \
                     scatter_dims_to_operand_dims={{0}}, index_vector_dim=0, to_apply=add"
                )
            };
            let text = format!(
                "HloModule m
                 add {{ a = s32[] parameter(0) b = s32[] parameter(1) ROOT sum = s32[] add(a, b) }}
                 ENTRY main {{
                   x = s32[400000] parameter(0) ones = s32[200000] parameter(1)
                   i = s32[1] parameter(2) j = s32[1] parameter(3)
                   once = {} ROOT twice = {}
                 }}",
                scatter("x", "i"),
                scatter(last, "j")
            );
            let module = optimize(&xlift_hlo::text::read(&text, "m").unwrap(), &crate::backend::TARGET).unwrap();
            Tiling::new(&Plan::new(&module).unwrap().kernels[0], 32).tasks
        };
        assert!(tasks("x") > 1);
        assert_eq!(tasks("once"), 1);
    }
}
