//! Kernels whose nests depend on each other. A block takes a few rows through them all, with locals in shared memory.

use rustc_hash::FxHashSet;
use xlift_codegen::kernel::{Action, Analysis, Buffer, Kernel};

use super::crew::{Crew, Share};
use super::fold::{Folding, Pass};
use super::stores::{Sweep, store};
use super::writer::{Place, Slots, Writer};
use super::{Job, points, power_within};
use crate::Routine;
use crate::draft::Draft;

/// The points of its longest nest that each thread takes, when there are blocks enough and when there are not.
const THREAD_POINTS: [usize; 2] = [16, 4];
/// A larger block would leave its threads too few registers.
const LARGEST_BLOCK: usize = 512;
/// So would one of that size, if a nest loads more bits than this at each point.
const LIGHT_BITS: usize = 32 * 32;
/// One block takes about as long over this many points as another launch does to start.
const LAUNCH_POINTS: usize = 32 << 10;

/// How the rows of a kernel are shared among blocks.
pub struct Tiles {
    share: Share,
    threads: usize,
}

impl Tiles {
    /// The tiles of a kernel that has rows, unless its nests are better launched in turn.
    pub fn choose(job: &Job, nests: &[Analysis]) -> Option<Self> {
        let (kernel, capabilities) = (job.kernel, job.capabilities);
        let rows = kernel.rows?;
        let row_points = nests.iter().map(|analysis| points(analysis.nest) / rows).max()?;
        let bytes = |taken: usize| -> usize {
            let share = Share { rows, taken };
            locals(job)
                .iter()
                .map(|local| (share.of(local.elements) * local.element.host_bytes()).next_multiple_of(16))
                .sum()
        };
        let full_grid = (capabilities.resident_threads / 2 / job.block()).max(1);
        let mut taken = power_within(job.block() * THREAD_POINTS[0] / row_points).min(rows.next_power_of_two());
        let is_too_few = |taken: usize| rows.div_ceil(taken) < full_grid && taken * row_points > job.block();
        while taken > 1 && (is_too_few(taken) || bytes(taken) > capabilities.shared_bytes / 2) {
            taken /= 2;
        }
        let taken = taken.min(rows);
        let each = THREAD_POINTS[usize::from(rows.div_ceil(taken) < full_grid)];
        let bits = |(buffer, _): (usize, _)| kernel.buffers[buffer].element.bits().max(32);
        let is_light = nests.iter().all(|analysis| analysis.nest.loaded().map(bits).sum::<usize>() <= LIGHT_BITS);
        let largest = if is_light { LARGEST_BLOCK.min(capabilities.block_threads) } else { capabilities.full_block() };
        let wanted = (taken * row_points / each).next_power_of_two().min(largest);
        let threads = wanted.max(job.block_for(taken * row_points));

        let state_bytes = |analysis: &Analysis| match &analysis.nest.action {
            Action::Fold(fold) if fold.regrouping.is_some() => {
                fold.start.iter().map(|&part| Slots::bytes(analysis.nest.graph.ty(part))).sum()
            }
            _ => 0,
        };
        let fits = bytes(taken) + threads * nests.iter().map(state_bytes).max()? <= capabilities.shared_bytes
            && capabilities.buffers.is_none_or(|most| job.homes.len() <= most);
        let is_starved = row_points > LAUNCH_POINTS && rows < full_grid / 8;
        // A block would load words that its neighbour is still writing.
        let is_packed_output = |buffer: usize| buffer >= kernel.inputs && kernel.buffers[buffer].element.is_packed();
        let shares_words =
            taken < rows && nests.iter().any(|analysis| analysis.nest.loaded().any(|load| is_packed_output(load.0)));
        (fits && !is_starved && !shares_words).then_some(Self { share: Share { rows, taken }, threads })
    }

    pub fn launch(&self, job: &Job, nests: &[Analysis], routine: &mut Routine) {
        let Self { share, threads } = *self;
        let (builder, blocks) = (Draft::new(threads), share.rows.div_ceil(share.taken));
        let mut writer = Writer::new(&builder, job);
        let number = writer.block(blocks);
        for local in locals(job) {
            let elements = share.of(local.elements);
            let (array, origin) = (builder.shared(local.element, elements), number * -(elements as i64));
            writer.locals.push(Place { array, origin, multiple: if blocks == 1 { 0 } else { elements } });
        }
        let crew = Crew { writer: &writer, member: builder.thread().to(job.ty), size: threads, number, share };
        for (position, wave) in waves(job.kernel, nests).into_iter().enumerate() {
            if position > 0 {
                builder.barrier();
            }
            for analysis in wave {
                match &analysis.nest.action {
                    Action::Fold(fold) => {
                        Folding::for_block(job, analysis, fold, share, threads).write(crew, Pass::Results)
                    }
                    _ => Sweep::new(job, analysis, share, threads).visit(crew, store),
                }
            }
        }
        builder.launch(routine, "rows", blocks);
    }
}

fn locals<'a>(job: &Job<'a>) -> &'a [Buffer] {
    &job.kernel.buffers[job.kernel.inputs + job.kernel.outputs..]
}

/// The longest runs of nests in which none loads what another writes, or may overwrite what another loads.
pub fn waves<'a>(kernel: &Kernel, nests: &'a [Analysis<'a>]) -> Vec<&'a [Analysis<'a>]> {
    if kernel.rows.is_none() {
        return vec![nests];
    }
    let overwritable: FxHashSet<_> = kernel.overwritable().into_iter().collect();
    let (mut waves, mut start) = (Vec::new(), 0);
    let (mut loaded, mut written) = (FxHashSet::default(), FxHashSet::default());
    for (number, Analysis { nest, .. }) in nests.iter().enumerate() {
        let overwrites = |(output, _)| loaded.iter().any(|&input| overwritable.contains(&(input, output)));
        if nest.loaded().any(|(buffer, _)| written.contains(&buffer)) || nest.written().any(overwrites) {
            waves.push(&nests[start..number]);
            (start, loaded, written) = (number, FxHashSet::default(), FxHashSet::default());
        }
        loaded.extend(nest.loaded().map(|(buffer, _)| buffer));
        written.extend(nest.written().map(|(buffer, _)| buffer));
    }
    waves.push(&nests[start..]);
    waves
}
