//! The inner code of scatters. Updates are computed in vectors, and applied in order.

use xlift_codegen::kernel::{Scatter, Update};

use super::arithmetic::{call, lane};
use super::memory::{Array, Positions};
use super::nest::NestWriter;
use super::points::Point;
use crate::loops::{Builder, Condition, Operand, Reg, Runs, Sum};

impl NestWriter<'_> {
    /// Applies the windows that `points` pick.
    pub fn scatter(&mut self, scatter: &Scatter, points: &[Point]) {
        let nest = self.analysis.nest;
        if points[0].places.len() == nest.axes.len() {
            return self.scatter_elements(scatter, points);
        }
        let starts = nest.graph.needed_by(scatter.updates.iter().map(|update| update.start));
        for (point, registers) in points.iter().zip(self.compute(&starts, points)) {
            for update in &scatter.updates {
                let start = self.data(&registers, update.start, 0);
                self.builder.open(Runs::Maybe);
                self.scatter_window(scatter, update, start, point);
                self.builder.close_if(self.is_kept(scatter, start));
            }
        }
    }

    /// Applies the window that a point picks, which starts at `start`.
    pub fn scatter_window(&mut self, scatter: &Scatter, update: &Update, start: Reg, point: &Point) {
        let nest = self.analysis.nest;
        let needed = nest.graph.needed_by(update.values.iter().copied());
        self.walk(point.places.len()..nest.axes.len(), std::slice::from_ref(point), &mut |this, points| {
            for (point, registers) in points.iter().zip(this.compute(&needed, points)) {
                let is_vector = this.strategy.vector.is_some();
                let shaped = |&value: &_| registers.shaped(this.builder, &nest.graph, value, is_vector);
                let values: Vec<_> = update.values.iter().map(shaped).collect();
                let positions = this.positions(&scatter.offset, point, &registers);
                this.combine(scatter, start, &positions, &values, point.lanes);
            }
        });
    }

    /// Applies windows of one element, a lane at a time.
    fn scatter_elements(&mut self, scatter: &Scatter, points: &[Point]) {
        let graph = &self.analysis.nest.graph;
        for (point, registers) in points.iter().zip(self.compute(&self.analysis.values, points)) {
            for in_lane in 0..point.lanes {
                for update in &scatter.updates {
                    let start = self.data(&registers, update.start, in_lane);
                    let values: Vec<_> =
                        update.values.iter().map(|&value| registers.get(self.builder, graph, value)).collect();
                    self.builder.open(Runs::Maybe);
                    let values: Vec<_> = values.into_iter().map(|value| lane(self.builder, value, in_lane)).collect();
                    self.combine(scatter, start, &Positions::Single(Sum::default()), &values, 1);
                    self.builder.close_if(self.is_kept(scatter, start));
                }
            }
        }
    }

    /// Whether a window is not dropped.
    fn is_kept(&self, scatter: &Scatter, start: Reg) -> Condition {
        Condition::Below(start, Operand::Constant(self.arrays[scatter.targets[0]].elements as i64))
    }

    pub fn combine(&mut self, scatter: &Scatter, start: Reg, within: &Positions, values: &[Reg], lanes: usize) {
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
