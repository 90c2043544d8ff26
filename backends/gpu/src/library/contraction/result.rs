//! From the sums of threads to the result. Parts are always added in the same order.

use xlift_codegen::elementwise::{convert, encode};
use xlift_codegen::kernel::Function;
use xlift_hlo::ElementType;

use super::Place;
use super::multiply::Run;
use super::problem::{Matrices, Problem};
use super::tiling::Tiling;
use crate::draft::Draft;
use crate::ir::{Array, Builder, Val};
use crate::{Argument, Capabilities, Routine};

/// Adds parts pairwise, and rounds the total to what a store of an element takes.
fn total<'b>(b: &'b Builder, problem: &Problem, mut parts: Vec<Val<'b>>, element: ElementType) -> Val<'b> {
    while parts.len() > 1 {
        parts = parts.chunks(2).map(|pair| pair[1..].iter().fold(pair[0], |sum, &part| sum + part)).collect();
    }
    let round = Function::new(&[parts[0].ty()], |graph, sum| {
        let rounded = convert(graph, problem.sum, element, sum[0]);
        vec![encode(graph, element, rounded)]
    });
    b.call(&round, &parts)[0]
}

/// Where a block's tile goes.
pub(super) struct Output<'b> {
    pub b: &'b Draft,
    pub problem: &'b Problem,
    pub tiling: &'b Tiling,
    /// The result, or one copy of it for each split.
    pub matrices: &'b Matrices,
    pub shared: Array<'b>,
    pub place: Place<'b>,
}

impl<'b> Output<'b> {
    /// The sums pass through shared memory, where slices meet and rows become contiguous.
    pub fn write(&self, slice: Val<'b>, runs: &[Run<'b>]) {
        let (band, pitch) = (self.tiling.band, self.tiling.band_pitch(self.problem));
        for first in (0..self.tiling.tile[0]).step_by(band) {
            self.b.barrier();
            for Run { row, column, sums } in runs.iter().filter(|run| (first..first + band).contains(&run.row.1)) {
                self.shared.store_vector((slice * band + row.0 + (row.1 - first)) * pitch + *column, sums);
            }
            self.b.barrier();
            self.write_band(first);
        }
    }

    fn write_band(&self, first: usize) {
        let Self { b, problem, tiling, matrices, shared, place } = *self;
        let (pitch, vector) = (tiling.band_pitch(problem), matrices.vector(1, shared.widest()));
        let (array, each) = (b.array(matrices.buffer, matrices.element), tiling.tile[1] / vector);
        let column = |number: Val<'b>| if each <= tiling.threads { b.thread() } else { number } % each * vector;
        b.for_range(b.thread(), tiling.band * each, tiling.threads, |number| {
            let (row, column) = (number / each, column(number));
            let position =
                [place.corner[0] + (row + first).to(problem.index), place.corner[1] + column.to(problem.index)];
            let is_inside = |side: usize| match problem.sizes()[side] {
                size if size.is_multiple_of(tiling.tile[side]) => b.truth(true),
                size => position[side].lt(size),
            };
            b.when(is_inside(0) & is_inside(1), || {
                let read = |slice| shared.load_vector((row + slice * tiling.band) * pitch + column, vector);
                let slices: Vec<_> = (0..tiling.slices).map(read).collect();
                let sum =
                    |lane: usize| total(b, problem, slices.iter().map(|sums| sums[lane]).collect(), matrices.element);
                let start = place.split * problem.outputs() + matrices.batch.offset(place.batch);
                let index = start + matrices.sides[1].offset(position[1]) + matrices.sides[0].offset(position[0]);
                array.store_vector(index, &Vec::from_iter((0..vector).map(sum)));
            });
        });
    }
}

/// Launches the sum of the copies of the result that the splits wrote.
pub(super) fn join(
    routine: &mut Routine,
    problem: &Problem,
    copies: Argument,
    splits: usize,
    capabilities: &Capabilities,
) {
    let (b, outputs) = (&Draft::new(capabilities.full_block()), problem.outputs());
    let (copies, result) = (b.array(copies, problem.sum), b.array(problem.result.buffer, problem.result.element));
    let index = b.block().to(problem.index) * b.threads() + b.thread().to(problem.index);
    b.when(index.lt(outputs), || {
        let parts = (0..splits).map(|split| copies.load(index + split * outputs)).collect();
        result.store(index, total(b, problem, parts, result.element()));
    });
    b.launch(routine, "contraction_join", outputs.div_ceil(b.threads()));
}
