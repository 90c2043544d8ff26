//! Independent nests in one launch, each with a range of its blocks.

use rustc_hash::FxHashSet;
use xlift_codegen::kernel::{Action, Analysis};

use super::Job;
use super::crew::{Crew, Share};
use super::family::Family;
use super::fold::{Folding, Pass};
use super::stores::{Sweep, store};
use super::transpose::Transpose;
use super::writer::Writer;
use crate::Routine;
use crate::draft::Draft;
use crate::ir::Val;

/// Past this many threads, each takes several items, so that a grid has room for many nests of any size.
const LARGEST_CREW: usize = 1 << 30;

/// What a range of blocks does.
enum Work<'a> {
    Stores(Sweep<'a>),
    Family(Sweep<'a>, Family),
    Transpose(Transpose<'a>),
    Fold(Folding<'a>, Pass),
}

struct Task<'a> {
    analysis: &'a Analysis<'a>,
    work: Work<'a>,
}

impl<'a> Task<'a> {
    fn name(&self) -> &'static str {
        match &self.work {
            Work::Stores(_) => "map",
            Work::Family(..) => "pieces",
            Work::Transpose(_) => "transpose",
            Work::Fold(folding, _) => folding.name(),
        }
    }

    /// The threads that it has work for, or each member of its family has.
    fn threads(&self, job: &Job) -> usize {
        match &self.work {
            Work::Stores(sweep) | Work::Family(sweep, _) => sweep.threads(),
            Work::Transpose(transpose) => transpose.blocks() * job.block(),
            Work::Fold(folding, pass) => folding.threads(*pass),
        }
    }

    /// The blocks of one crew, if they have this many threads.
    fn crew_blocks(&self, job: &Job, block: usize) -> usize {
        match &self.work {
            Work::Transpose(transpose) => transpose.blocks(),
            _ => self.threads(job).min(LARGEST_CREW).div_ceil(block),
        }
    }

    fn blocks(&self, job: &Job, block: usize) -> usize {
        let members = if let Work::Family(_, family) = &self.work { family.members } else { 1 };
        self.crew_blocks(job, block) * members
    }

    /// Writes the code of the block of this number in its range.
    fn write(&'a self, writer: &'a Writer<'a>, block: Val<'a>) {
        let blocks = self.crew_blocks(writer.job, writer.builder.threads());
        let crew = Crew::of_blocks(writer, if blocks == 1 { writer.count(0) } else { block }, blocks);
        match &self.work {
            Work::Stores(sweep) => sweep.visit(crew, store),
            Work::Family(sweep, family) => {
                // Members take turns, so that pieces that lie side by side are read at about the same time.
                sweep.visit(Crew::of_blocks(writer, block / family.members, blocks), |mut point| {
                    point.member = Some((family, block % family.members));
                    store(point);
                });
            }
            Work::Transpose(transpose) => transpose.write(crew, block),
            Work::Fold(folding, pass) => folding.write(crew, *pass),
        }
    }
}

/// Adds the launches of nests that do not depend on each other: one, unless a fold needs two passes or the device
/// takes too few buffers.
pub fn launch<'a>(job: &Job, mut nests: &'a [Analysis<'a>], routine: &mut Routine) {
    let (mut first, mut second) = (Vec::new(), Vec::new());
    while let [analysis, ..] = nests {
        let family = Family::find(job, nests);
        let members = family.as_ref().map_or(1, |family| family.members);
        nests = &nests[members..];
        let sweep = || Sweep::new(job, analysis, Share::WHOLE, job.busy_threads().div_ceil(members));
        let work = match (&analysis.nest.action, family) {
            (Action::Fold(fold), _) => {
                let folding = Folding::for_grid(job, analysis, fold, routine);
                if folding.is_chunked() {
                    second.push(Task { analysis, work: Work::Fold(folding.clone(), Pass::Results) });
                }
                let pass = if folding.is_chunked() { Pass::Chunks } else { Pass::Results };
                Work::Fold(folding, pass)
            }
            (_, Some(family)) => Work::Family(sweep(), family),
            (_, None) => Transpose::choose(job, analysis).map_or_else(|| Work::Stores(sweep()), Work::Transpose),
        };
        first.push(Task { analysis, work });
    }
    for mut tasks in [&first[..], &second[..]] {
        while !tasks.is_empty() {
            let (now, later) = tasks.split_at(fitting(job, tasks));
            launch_tasks(job, now, routine);
            tasks = later;
        }
    }
}

/// How many of the tasks have few enough buffers for one launch: at least one.
fn fitting(job: &Job, tasks: &[Task]) -> usize {
    let Some(most) = job.capabilities.buffers else { return tasks.len() };
    let (mut buffers, mut workspaces) = (FxHashSet::default(), 0);
    let fits = |task: &&Task| {
        let nest = task.analysis.nest;
        buffers.extend(nest.loaded().chain(nest.written()).map(|(buffer, _)| buffer));
        workspaces += if let Action::Fold(fold) = &nest.action { fold.start.len() } else { 0 };
        buffers.len() + workspaces <= most
    };
    tasks.iter().take_while(fits).count().max(1)
}

fn launch_tasks(job: &Job, tasks: &[Task], routine: &mut Routine) {
    let builder = Draft::new(job.block_for(tasks.iter().map(|task| task.threads(job)).max().unwrap_or(1)));
    let writer = Writer::new(&builder, job);
    if tasks.iter().any(|task| matches!(task.work, Work::Family(..))) {
        // A family picks buffers by their numbers in the kernel, which the launch must then share.
        (0..job.homes.len()).for_each(|buffer| _ = writer.place(buffer));
    }
    let mut edges = vec![0];
    tasks.iter().for_each(|task| edges.push(edges[edges.len() - 1] + task.blocks(job, builder.threads())));
    let blocks = edges[tasks.len()];
    dispatch(&writer, writer.block(blocks), tasks, &edges);
    builder.launch(routine, tasks[0].name(), blocks);
}

/// Finds a block's task by bisection, given the block at which each starts.
fn dispatch<'a>(writer: &'a Writer<'a>, block: Val<'a>, tasks: &'a [Task<'a>], edges: &[usize]) {
    if let [task] = tasks {
        return task.write(writer, block - edges[0]);
    }
    let half = tasks.len() / 2;
    writer.builder.branch(
        block.lt(edges[half]),
        || dispatch(writer, block, &tasks[..half], edges),
        || dispatch(writer, block, &tasks[half..], &edges[half..]),
    );
}
