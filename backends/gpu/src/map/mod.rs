//! Mapping kernels to launches. `docs/gpu-lowering.md` gives the outline.
//!
//! A nest is written once, for a [`Crew`](crew::Crew) of threads. In [`grid`] that is a range of blocks with the whole
//! nest, and in [`rows`] one block with a few rows of it.

mod crew;
mod family;
mod fold;
mod grid;
mod lanes;
mod point;
mod rows;
mod scatter;
mod space;
mod stores;
#[cfg(test)]
mod tests;
mod transpose;
mod writer;

use xlift_codegen::kernel::{Action, Analysis, AxisKind, Buffer, Index, Kernel, Nest, Type, counter_type};
use xlift_hlo::{ArrayShape, Result};

use crate::{Argument, Capabilities, Routine};

/// The fewest threads in a block, which make whole subgroups.
const WARP: usize = 32;

/// A kernel that is being mapped.
struct Job<'a> {
    kernel: &'a Kernel,
    capabilities: &'a Capabilities,
    /// The type of every counter and index.
    ty: Type,
    /// Where each buffer is. The locals are missing while they may yet fit in shared memory.
    homes: Vec<Argument>,
}

impl Job<'_> {
    /// The threads in an ordinary block.
    fn block(&self) -> usize {
        self.capabilities.full_block()
    }

    /// The size of the blocks that hold this many threads.
    fn block_for(&self, threads: usize) -> usize {
        threads.next_power_of_two().max(WARP).min(self.block())
    }

    /// A grid of fewer threads than this gains more from further threads than from wide accesses.
    fn busy_threads(&self) -> usize {
        self.capabilities.resident_threads / 8
    }
}

/// The launches of a kernel, whose step has its inputs and outputs.
pub fn launches(kernel: &Kernel, capabilities: &Capabilities, deterministic: bool) -> Result<Routine> {
    let nests: Vec<_> = kernel.nests.iter().map(Analysis::new).collect();
    let homes = (0..kernel.inputs + kernel.outputs).map(Argument::Step).collect();
    let mut job = Job { kernel, capabilities, ty: index_type(kernel, &nests, capabilities), homes };
    let mut routine = Routine::default();
    if let [analysis @ Analysis { nest: Nest { action: Action::Scatter(scatter), .. }, .. }] = &nests[..] {
        scatter::launch(&job, analysis, scatter, deterministic, &mut routine)?;
    } else if let Some(tiles) = rows::Tiles::choose(&job, &nests) {
        tiles.launch(&job, &nests, &mut routine);
    } else {
        for local in &kernel.buffers[job.homes.len()..] {
            job.homes.push(routine.workspace(local.elements.max(1) * local.element.host_bytes()));
        }
        rows::waves(kernel, &nests).into_iter().for_each(|wave| grid::launch(&job, wave, &mut routine));
    }
    let bytes = |buffer: &Buffer| ArrayShape::new(buffer.element, &[buffer.elements]).device_bytes();
    routine.bundle(capabilities, |number| bytes(&kernel.buffers[number]));
    Ok(routine)
}

/// `I32` if that holds every index, and the number of every thread and term.
fn index_type(kernel: &Kernel, nests: &[Analysis], capabilities: &Capabilities) -> Type {
    let holds = |count: usize| capabilities.index_type(count) == Type::I32;
    let holds_index = |index: &Index| {
        let mut holds = counter_type(index) == Type::I32;
        index.for_each_atom(&mut |atom| holds &= atom.inner().is_none_or(|inner| counter_type(inner) == Type::I32));
        holds
    };
    let holds_nest = |Analysis { nest, values, .. }: &Analysis| {
        let terms: usize =
            nest.axes.iter().filter(|axis| axis.kind != AxisKind::Parallel).map(|axis| axis.extent).product();
        let threads = match &nest.action {
            Action::Stores(_) => points(nest),
            Action::Fold(_) => (points(nest) / terms).saturating_mul(WARP.min(terms)),
            Action::Scatter(scatter) => points(nest).saturating_mul(scatter.updates.len()),
        };
        holds(threads) && holds(terms) && values.iter().filter_map(|&value| nest.graph[value].index()).all(holds_index)
    };
    let is_narrow = kernel.buffers.iter().all(|buffer| holds(buffer.elements)) && nests.iter().all(holds_nest);
    if is_narrow { Type::I32 } else { Type::I64 }
}

/// How many times the body of a nest runs.
fn points(nest: &Nest) -> usize {
    nest.axes.iter().fold(1, |points, axis| points.saturating_mul(axis.extent))
}

/// The greatest power of two that is at most `count`, or else 1.
fn power_within(count: usize) -> usize {
    1 << count.max(1).ilog2()
}
