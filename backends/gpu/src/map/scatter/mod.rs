//! Scatters: by atomics where the order of duplicates does not matter, and otherwise in index order.

mod atomic;
mod ordered;
mod units;

use xlift_codegen::kernel::{Analysis, Scatter};
use xlift_hlo::Result;

use self::units::Units;
use super::Job;
use super::crew::Crew;
use super::writer::Writer;
use crate::Routine;
use crate::draft::Draft;

/// So few updates are simply compared with each other, which is as quick as atomics and keeps their order.
const HANDFUL: usize = 32;
/// Up to this many are compared if the order matters, unless that comes to too many comparisons.
const COMPARED_UPDATES: usize = 256;
const COMPARISONS: usize = 1 << 24;

pub fn launch(
    job: &Job,
    analysis: &Analysis,
    scatter: &Scatter,
    deterministic: bool,
    routine: &mut Routine,
) -> Result<()> {
    let units = Units::new(job, analysis, scatter);
    if units.count <= HANDFUL {
        ordered::by_comparing(job, &units, routine);
    } else if atomic::suits(job, scatter, deterministic || scatter.in_order) {
        atomic::launch(job, analysis, scatter, routine);
    } else if units.count <= COMPARED_UPDATES && units.count * units.threads() <= COMPARISONS {
        ordered::by_comparing(job, &units, routine);
    } else if let Some(slots) = units.claim_slots(job) {
        ordered::by_claiming(job, &units, slots, routine);
    } else {
        ordered::by_sorting(job, &units, routine)?;
    }
    Ok(())
}

/// A launch of at least this many threads, which are one crew.
struct Grid {
    builder: Draft,
    blocks: usize,
}

impl Grid {
    fn new(job: &Job, threads: usize) -> Self {
        let block = job.block_for(threads);
        Self { builder: Draft::new(block), blocks: threads.div_ceil(block) }
    }

    fn crew<'b>(&self, writer: &'b Writer<'b>) -> Crew<'b> {
        Crew::of_blocks(writer, writer.block(self.blocks), self.blocks)
    }
}
