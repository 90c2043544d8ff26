//! An operand's way from its array, through registers and shared memory, to the threads that multiply it.

use xlift_codegen::elementwise::decode;
use xlift_codegen::kernel::Function;
use xlift_hlo::ElementType;

use super::Place;
use super::problem::{Matrices, Problem};
use super::tiling::{Panel, Tiling};
use crate::draft::Draft;
use crate::ir::{Array, Val};

pub(super) struct Operand<'b> {
    b: &'b Draft,
    problem: &'b Problem,
    tiling: &'b Tiling,
    matrices: &'b Matrices,
    side: usize,
    panel: Panel,
    shared: Array<'b>,
    /// Where the panel starts in a stage.
    start: usize,
    place: Place<'b>,
}

impl<'b> Operand<'b> {
    pub fn new(
        b: &'b Draft,
        problem: &'b Problem,
        tiling: &'b Tiling,
        side: usize,
        shared: Array<'b>,
        place: Place<'b>,
    ) -> Self {
        let (matrices, panel) = (&problem.operands[side], tiling.panel(problem, side));
        let start = side * tiling.panel(problem, 0).elements();
        Self { b, problem, tiling, matrices, side, panel, shared: shared.cast(problem.staged()), start, place }
    }

    /// The line and the depth, within the panel, of each vector that this thread moves.
    fn vectors(&self) -> impl Iterator<Item = [Val<'b>; 2]> {
        let (Panel { dense, length, vector, .. }, threads) = (self.panel, self.tiling.threads);
        let (thread, each) = (self.b.thread() % self.panel.vectors(), length / vector);
        (0..self.tiling.loads(self.problem, self.side)).map(move |load| {
            let mut position = [thread / each + load * threads / each; 2];
            position[dense] = (thread % each + load * threads % each) * vector;
            position
        })
    }

    fn shared_index(&self, stage: Val<'b>, position: [Val<'b>; 2]) -> Val<'b> {
        position[1 - self.panel.dense] * self.panel.pitch + position[self.panel.dense] + stage + self.start
    }

    /// Whether halves move two to a register.
    fn moves_pairs(&self) -> bool {
        self.problem.mma && self.panel.vector > 1
    }

    /// Starts to load the panel at a depth. Positions past an edge read the last one before it, so nothing branches.
    pub fn fetch(&self, depth: Val<'b>) -> Vec<Val<'b>> {
        let Matrices { buffer, element, origin, batch, sides } = self.matrices;
        let (array, vector) = (self.b.array(*buffer, *element), self.panel.vector);
        let (corner, sizes) = ([self.place.corner[self.side], depth], [self.tiling.tile[self.side], self.tiling.step]);
        let load = |position: [Val<'b>; 2]| {
            let [line, depth] = [0, 1].map(|side| {
                let (position, length) = (corner[side] + position[side].to(self.problem.index), sides[side].len());
                let last = length - if side == self.panel.dense { vector } else { 1 };
                sides[side].offset(if length.is_multiple_of(sizes[side]) { position } else { position.min(last) })
            });
            let index = batch.offset(self.place.batch) + line + depth + *origin;
            if self.moves_pairs() {
                array.cast(ElementType::U32).load_vector(index / 2, vector / 2)
            } else {
                array.load_vector(index, vector)
            }
        };
        self.vectors().flat_map(load).collect()
    }

    /// Writes to a stage what was fetched at a depth, with zeros past the end of the sum.
    pub fn stash(&self, stage: Val<'b>, depth: Val<'b>, fetched: &[Val<'b>]) {
        let (b, problem) = (self.b, self.problem);
        let decoded = Function::new(&[fetched[0].ty()], |graph, x| vec![decode(graph, self.matrices.element, x[0])]);
        let is_whole = problem.depth().is_multiple_of(self.tiling.step);
        let is_needed =
            if self.panel.vectors() < b.threads() { b.thread().lt(self.panel.vectors()) } else { b.truth(true) };
        let each = fetched.len() / self.tiling.loads(problem, self.side);
        b.when(is_needed, || {
            for (position, values) in self.vectors().zip(fetched.chunks(each)) {
                let is_inside =
                    if is_whole { b.truth(true) } else { (depth + position[1].to(problem.index)).lt(problem.depth()) };
                let staged = |&value: &Val<'b>| {
                    is_inside.select(if problem.mma { value } else { b.call(&decoded, &[value])[0] }, 0)
                };
                let (index, values) = (self.shared_index(stage, position), Vec::from_iter(values.iter().map(staged)));
                if self.moves_pairs() {
                    self.shared.cast(ElementType::U32).store_vector(halved(index), &values);
                } else {
                    self.shared.store_vector(index, &values);
                }
            }
        });
    }

    /// How many of a lane's lines are neighbours. Either way, neighbouring lanes read different banks.
    pub fn run(&self) -> usize {
        if self.panel.dense == 0 { self.tiling.lines[self.side].min(self.shared.widest()).min(4) } else { 1 }
    }

    /// The place in the tile of a lane's line, as a part that depends on the lane and a part that does not.
    pub fn line(&self, lane: Val<'b>, line: usize) -> (Val<'b>, usize) {
        let run = self.run();
        (lane * run, line / run * run * self.tiling.lanes(self.side) + line % run)
    }

    fn line_index(&self, stage: Val<'b>, lane: Val<'b>, line: usize, depth: Val<'b>) -> Val<'b> {
        let (first, offset) = self.line(lane, line);
        self.shared_index(stage, [first + offset, depth])
    }

    /// For each line of a lane, `count` elements from a depth on.
    pub fn read(&self, stage: Val<'b>, lane: Val<'b>, depth: Val<'b>, count: usize) -> Vec<Vec<Val<'b>>> {
        let run = self.run();
        let load = |line, depth, count| self.shared.load_vector(self.line_index(stage, lane, line, depth), count);
        let read_run = |line| {
            if self.panel.dense == 1 {
                return vec![load(line, depth, count)];
            }
            let across: Vec<_> = (0..count).map(|step| load(line, depth + step, run)).collect();
            (0..run).map(|line| across.iter().map(|values| values[line]).collect()).collect()
        };
        (0..self.tiling.lines[self.side]).step_by(run).flat_map(read_run).collect()
    }

    /// For each line of a lane, a word with the two halves from an even depth on.
    pub fn read_pairs(&self, stage: Val<'b>, lane: Val<'b>, depth: Val<'b>) -> Vec<Val<'b>> {
        if self.panel.dense == 0 {
            return self.read(stage, lane, depth, 2).iter().map(|pair| pair[0] | pair[1] << 16).collect();
        }
        let load = |line| self.shared.cast(ElementType::U32).load(halved(self.line_index(stage, lane, line, depth)));
        (0..self.tiling.lines[self.side]).map(load).collect()
    }
}

/// Half of an index whose terms are even. Its constant stays apart, to become the offset of an address.
fn halved(index: Val) -> Val {
    let (rest, constant) = index.split();
    rest / 2 + constant / 2
}
