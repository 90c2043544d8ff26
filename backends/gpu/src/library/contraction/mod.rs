//! Dots and convolutions, as tiled matrix products whose indices are computed while loading.
//!
//! A block walks along the depth of one tile of the result. While it multiplies one step out of shared memory, the loads
//! of the next are in flight. A product with few tiles has its depth shared: among the threads of a block, and then
//! among blocks, whose sums a second launch adds.

mod multiply;
mod operand;
mod problem;
mod result;
mod tiling;

use xlift_codegen::library::Contraction;
use xlift_hlo::{Error, Result};

use self::multiply::Share;
use self::operand::Operand;
use self::problem::{Matrices, Problem};
use self::result::Output;
use self::tiling::Tiling;
use crate::draft::Draft;
use crate::ir::{Builder, Type, Val};
use crate::{Capabilities, Routine};

pub(super) fn launches(call: &Contraction, capabilities: &Capabilities) -> Result<Routine> {
    let (mut routine, mut problem) = (Routine::default(), Problem::new(call, capabilities));
    let tiling = Tiling::choose(&problem, capabilities)
        .ok_or_else(|| Error::Internal(format!("no tile of a product fits a device with {capabilities:?}")))?;
    if tiling.splits == 1 {
        multiply_tiles(&mut routine, &problem, &tiling, &problem.result);
        return Ok(routine);
    }
    let elements = tiling.splits * problem.outputs();
    if capabilities.index_type(elements) == Type::I64 {
        problem.index = Type::I64;
    }
    let buffer = routine.workspace(elements * problem.sum.host_bytes());
    multiply_tiles(
        &mut routine,
        &problem,
        &tiling,
        &Matrices { buffer, element: problem.sum, ..problem.result.clone() },
    );
    result::join(&mut routine, &problem, buffer, tiling.splits, capabilities);
    Ok(routine)
}

/// What one block works on.
#[derive(Clone, Copy)]
struct Place<'b> {
    /// The first row and column of its tile.
    corner: [Val<'b>; 2],
    batch: Val<'b>,
    split: Val<'b>,
}

impl<'b> Place<'b> {
    fn new(b: &'b Builder, problem: &Problem, tiling: &Tiling) -> Self {
        let ([down, across], mut rest) = (tiling.tiles(problem), b.block());
        let [column, row, batch, split] = [across, down, problem.result.batch.len(), tiling.splits].map(|count| {
            let digit = rest % count;
            rest = rest / count;
            digit.to(problem.index)
        });
        Self { corner: [row * tiling.tile[0], column * tiling.tile[1]], batch, split }
    }
}

fn multiply_tiles(routine: &mut Routine, problem: &Problem, tiling: &Tiling, matrices: &Matrices) {
    let b = &Draft::new(tiling.threads);
    let shared = b.shared(problem.sum, tiling.shared_bytes(problem) / problem.sum.host_bytes());
    let place = Place::new(b, problem, tiling);
    let operands = [0, 1].map(|side| Operand::new(b, problem, tiling, side, shared, place));
    let share = Share::new(b, problem, tiling, &operands);

    let span = tiling.steps(problem) * tiling.step;
    let start = place.split * span;
    let end =
        if tiling.steps(problem) == 1 { start.like(span) } else { (start.like(problem.depth()) - start).min(span) };
    let [left, right] = operands.each_ref().map(|operand| operand.fetch(start));
    let state = [&left[..], &right, &share.zeros()].concat();
    let state = b.fold_range(start.like(0), end, tiling.step, &state, |done, state| {
        let (fetched, sums) = state.split_at(left.len() + right.len());
        // A thread that fills one stage has passed the barrier that all reach after reading it, so one barrier will do.
        let stage = (done / tiling.step % 2).to(Type::I32) * tiling.stage(problem);
        operands[0].stash(stage, start + done, &fetched[..left.len()]);
        operands[1].stash(stage, start + done, &fetched[left.len()..]);
        b.barrier();
        let next = done + tiling.step;
        let fetched =
            b.guarded(next.lt(end), fetched, || operands.iter().flat_map(|x| x.fetch(start + next)).collect());
        [fetched, share.accumulate(stage, sums)].concat()
    });

    let runs = share.runs(&state[left.len() + right.len()..]);
    Output { b, problem, tiling, matrices, shared, place }.write(share.slice, &runs);
    b.launch(routine, "contraction", tiling.blocks(problem));
}
