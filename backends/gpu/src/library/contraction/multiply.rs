//! The sums that each thread keeps in registers, and what one stage adds to them.

use xlift_codegen::elementwise::stored_type;

use super::operand::Operand;
use super::problem::Problem;
use super::tiling::Tiling;
use crate::ir::{Builder, Val};

/// The most multiply-adds that are written out. More become a loop.
const MOST_UNROLLED: usize = 512;

/// Neighbouring sums in a row of the tile.
pub(super) struct Run<'b> {
    /// See [`Operand::line`].
    pub row: (Val<'b>, usize),
    pub column: Val<'b>,
    pub sums: Vec<Val<'b>>,
}

/// A thread's share of a tile. Its sums are ordered by row line, then by column lane, then by column line.
pub(super) struct Share<'b> {
    b: &'b Builder,
    problem: &'b Problem,
    tiling: &'b Tiling,
    operands: &'b [Operand<'b>; 2],
    /// The lane that it reads of each operand.
    lanes: [Val<'b>; 2],
    /// The lanes of the columns whose sums it holds.
    column_lanes: Vec<Val<'b>>,
    /// Which part of each step it sums.
    pub slice: Val<'b>,
}

impl<'b> Share<'b> {
    pub fn new(b: &'b Builder, problem: &'b Problem, tiling: &'b Tiling, operands: &'b [Operand<'b>; 2]) -> Self {
        let (each, across) = (tiling.threads / tiling.slices, tiling.lanes(1));
        let (slice, thread) =
            if tiling.slices == 1 { (b.int(0), b.thread()) } else { (b.thread() / each, b.thread() % each) };
        let (lanes, column_lanes) = if problem.mma {
            let firsts = [thread / 32 / (across / 8) * 8, thread / 32 % (across / 8) * 8];
            (firsts.map(|first| first + thread % 32 / 4), (0..2).map(|odd| firsts[1] + thread % 4 * 2 + odd).collect())
        } else {
            // Four neighbours form a square, so that each vector that they read serves two.
            let column = thread / 2 % across;
            ([thread / (2 * across) * 2 + thread % 2, column], vec![column])
        };
        Self { b, problem, tiling, operands, lanes, column_lanes, slice }
    }

    pub fn zeros(&self) -> Vec<Val<'b>> {
        let [rows, columns] = self.tiling.lines;
        vec![self.b.constant(stored_type(self.problem.sum), 0); rows * self.column_lanes.len() * columns]
    }

    /// Adds the products of its slice of a stage.
    pub fn accumulate(&self, stage: Val<'b>, sums: &[Val<'b>]) -> Vec<Val<'b>> {
        let depth = self.tiling.step / self.tiling.slices;
        let (unit, unrolled) = match self.problem {
            Problem { mma: true, .. } => (16, 64),
            Problem { is_emulated: true, .. } => (1, 1),
            _ => (4, MOST_UNROLLED / sums.len()),
        };
        self.b.fold_range(self.b.int(0), depth, unrolled, sums, |first, sums| {
            let mut sums = sums.to_vec();
            for offset in (0..depth.min(unrolled)).step_by(unit) {
                let depth = self.slice * depth + first + offset;
                if self.problem.mma {
                    self.add_matrices(stage, depth, &mut sums);
                } else {
                    self.add_scalars(stage, depth, unit, &mut sums);
                }
            }
            sums
        })
    }

    fn add_scalars(&self, stage: Val<'b>, depth: Val<'b>, count: usize, sums: &mut [Val<'b>]) {
        let [rows, columns] = [0, 1].map(|side| self.operands[side].read(stage, self.lanes[side], depth, count));
        let added = |sum: Val<'b>, a: Val<'b>, b| if self.problem.fma { a.mul_add(b, sum) } else { sum + a * b };
        for step in 0..count {
            for (row, sums) in rows.iter().zip(sums.chunks_mut(columns.len())) {
                columns.iter().zip(sums).for_each(|(column, sum)| *sum = added(*sum, row[step], column[step]));
            }
        }
    }

    /// Each instruction takes two row lines and one column line.
    fn add_matrices(&self, stage: Val<'b>, depth: Val<'b>, sums: &mut [Val<'b>]) {
        let depth = depth + self.b.thread() % 4 * 2;
        let [rows, columns] =
            [0, 1].map(|side| [0, 8].map(|half| self.operands[side].read_pairs(stage, self.lanes[side], depth + half)));
        let count = self.tiling.lines[1];
        for (pair, sums) in sums.chunks_mut(4 * count).enumerate() {
            let a = [rows[0][2 * pair], rows[0][2 * pair + 1], rows[1][2 * pair], rows[1][2 * pair + 1]];
            for (line, (&first, &second)) in columns[0].iter().zip(&columns[1]).enumerate() {
                let places = [0, 1, 2, 3].map(|part| part * count + line);
                let c = places.map(|place| sums[place]);
                let added = self.b.matrix_multiply(self.problem.staged(), a, [first, second], c);
                places.into_iter().zip(added).for_each(|(place, sum)| sums[place] = sum);
            }
        }
    }

    /// Where in the tile its sums belong.
    pub fn runs(&self, sums: &[Val<'b>]) -> Vec<Run<'b>> {
        let ([rows, columns], count) = (self.operands, self.tiling.lines[1]);
        let run = |(number, sums): (usize, &[Val<'b>])| {
            let (lane, line) = (number * columns.run() / count, number * columns.run() % count);
            let (first, offset) = columns.line(self.column_lanes[lane % self.column_lanes.len()], line);
            Run {
                row: rows.line(self.lanes[0], lane / self.column_lanes.len()),
                column: first + offset,
                sums: sums.to_vec(),
            }
        };
        sums.chunks(columns.run()).enumerate().map(run).collect()
    }
}
