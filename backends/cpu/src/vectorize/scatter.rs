//! The inner code of scatters. Updates are computed in vectors, and applied in order.

use xlift_codegen::kernel::{Scatter, Update};

use super::arithmetic::{call, lane};
use super::memory::{Array, Positions};
use super::nest::{NestWriter, Share};
use super::points::Point;
use crate::loops::{Builder, Condition, IndexOp, Operand, Reg, Runs, Sum};

impl NestWriter<'_> {
    /// Applies the windows that `points` pick.
    pub fn scatter(&mut self, scatter: &Scatter, points: &[Point]) {
        let nest = self.analysis.nest;
        let window = points[0].places.len()..nest.axes.len();
        if window.is_empty() {
            return self.scatter_elements(scatter, points);
        }
        let starts = nest.graph.needed_by(scatter.updates.iter().map(|update| update.start));
        for (point, registers) in points.iter().zip(self.compute(&starts, points)) {
            for Update { start, values } in &scatter.updates {
                let start = self.data(&registers, *start, 0);
                let (needed, is_ours) = (nest.graph.needed_by(values.iter().copied()), self.is_ours(scatter, start));
                self.builder.open(Runs::Maybe);
                self.walk(window.clone(), std::slice::from_ref(point), &mut |this, points| {
                    for (point, registers) in points.iter().zip(this.compute(&needed, points)) {
                        let is_vector = this.strategy.vector.is_some();
                        let values: Vec<_> = values
                            .iter()
                            .map(|&value| registers.shaped(this.builder, &nest.graph, value, is_vector))
                            .collect();
                        let positions = this.positions(&scatter.offset, point, &registers);
                        this.combine(scatter, start, &positions, &values, point.lanes);
                    }
                });
                self.builder.close_if(is_ours);
            }
        }
    }

    /// Applies windows of one element, a lane at a time.
    fn scatter_elements(&mut self, scatter: &Scatter, points: &[Point]) {
        let graph = &self.analysis.nest.graph;
        for (point, registers) in points.iter().zip(self.compute(&self.analysis.values, points)) {
            for in_lane in 0..point.lanes {
                for update in &scatter.updates {
                    let start = self.data(&registers, update.start, in_lane);
                    let is_ours = self.is_ours(scatter, start);
                    let values: Vec<_> =
                        update.values.iter().map(|&value| registers.get(self.builder, graph, value)).collect();
                    self.builder.open(Runs::Maybe);
                    let values: Vec<_> = values.into_iter().map(|value| lane(self.builder, value, in_lane)).collect();
                    self.combine(scatter, start, &Positions::Single(Sum::default()), &values, 1);
                    self.builder.close_if(is_ours);
                }
            }
        }
    }

    /// Whether a window is neither dropped nor another tile's.
    fn is_ours(&mut self, scatter: &Scatter, start: Reg) -> Condition {
        let Share::Targets(first, count) = self.share else {
            return Condition::Below(start, Operand::Constant(self.arrays[scatter.targets[0]].elements as i64));
        };
        let back = self.builder.index(IndexOp::Mul, first, Operand::Constant(-1));
        Condition::Below(self.builder.index(IndexOp::Add, start, Operand::Reg(back)), Operand::Reg(count))
    }

    fn combine(&mut self, scatter: &Scatter, start: Reg, within: &Positions, values: &[Reg], lanes: usize) {
        let positions = within.shifted(start);
        let targets: Vec<Array> = scatter.targets.iter().map(|&buffer| self.arrays[buffer]).collect();
        let graph = &scatter.combine.graph;
        let used = graph.needed_by(scatter.combine.results.iter().copied());
        // An overwrite loads nothing: any register stands in for the old value that it ignores.
        let is_used = |part: usize| used.iter().any(|value| value.index() == part);
        let mut old = |(part, target): (usize, &Array)| {
            if is_used(part) { target.load(self.builder, &positions, Builder::pinned) } else { start }
        };
        let arguments: Vec<_> = targets.iter().enumerate().map(&mut old).chain(values.iter().copied()).collect();
        for (target, new) in targets.iter().zip(call(self.builder, &scatter.combine, &arguments, lanes)) {
            target.store(self.builder, &positions, new);
        }
    }
}
