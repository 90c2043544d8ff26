//! The loops of one nest.

use std::ops::Range;

use xlift_codegen::kernel::{Action, Analysis, AxisKind, Index, Store};

use super::arithmetic::Registers;
use super::memory::Array;
use super::points::Point;
use super::strategy::Strategy;
use crate::loops::{Builder, Condition, IndexOp, Operand, Reg, Runs, Sum};

/// The part of a nest that one tile runs.
#[derive(Clone, Copy)]
pub enum Share {
    /// All of it.
    Whole,
    /// `length` iterations of an axis, from `start`. Both are multiples of the axis's step.
    Iterations { axis: usize, start: Reg, length: usize },
}

/// Writes one nest as loop IR.
pub struct NestWriter<'a> {
    pub builder: &'a mut Builder,
    pub analysis: &'a Analysis<'a>,
    pub strategy: &'a Strategy,
    pub arrays: &'a [Array],
    pub share: Share,
}

/// What is written for the points of one iteration.
pub type Body<'b, 'a> = dyn FnMut(&mut NestWriter<'a>, &[Point]) + 'b;

impl<'a> NestWriter<'a> {
    pub fn write(&mut self) {
        let nest = self.analysis.nest;
        let origin = [Point::origin()];
        let leading = |kind| nest.axes.iter().take_while(|axis| axis.kind == kind).count();
        self.builder.open(Runs::Apart);
        match &nest.action {
            Action::Stores(stores) => {
                self.walk(0..nest.axes.len(), &origin, &mut |this, points| this.stores(stores, points))
            }
            Action::Fold(fold) => {
                self.walk(0..leading(AxisKind::Parallel), &origin, &mut |this, points| this.fold(fold, points))
            }
            Action::Scatter(scatter) => {
                self.walk(0..leading(AxisKind::Ordered), &origin, &mut |this, points| this.scatter(scatter, points));
            }
        }
        self.builder.close_inline();
    }

    /// A writer of the same nest in another way.
    pub fn with<'b>(&'b mut self, strategy: &'b Strategy, share: Share) -> NestWriter<'b> {
        NestWriter { builder: self.builder, analysis: self.analysis, strategy, arrays: self.arrays, share }
    }

    /// Writes the loops of some axes around `body`: for each a loop of whole steps, and then what is left as one more
    /// iteration with fewer copies and lanes.
    pub fn walk(&mut self, axes: Range<usize>, points: &[Point], body: &mut Body<'_, 'a>) {
        let Some(axis) = axes.clone().next() else { return body(self, points) };
        let inner = axis + 1..axes.end;
        let (extent, step) = (self.analysis.nest.axes[axis].extent, self.strategy.step(axis));
        let stepped = extent - extent % step;
        let (start, end, tile) = match self.share {
            Share::Iterations { axis: shared, start, length } if shared == axis => {
                let end = self.builder.index(IndexOp::Add, start, Operand::Constant(length as i64));
                let end = self.builder.index(IndexOp::Min, end, Operand::Constant(stepped as i64));
                (Operand::Reg(start), Operand::Reg(end), Some((start, length)))
            }
            _ => (Operand::Constant(0), Operand::Constant(stepped as i64), None),
        };
        if stepped == step && tile.is_none() {
            self.walk(inner.clone(), &self.spread(points, axis, None, 0..step), body);
        } else if stepped > 0 {
            let counter = self.builder.open_for();
            points.iter().for_each(|outer| self.prefetch_ahead(outer, counter));
            self.prefetch_strips(points, counter);
            self.walk(inner.clone(), &self.spread(points, axis, Some(counter), 0..step), body);
            self.builder.close_for(counter, start, end, step);
        }
        if stepped == extent {
            return;
        }
        let rest = self.spread(points, axis, None, stepped..extent);
        let Some((start, length)) = tile else { return self.walk(inner, &rest, body) };
        let distance = self.builder.sum(Sum::of(start, -1, stepped as i64));
        self.builder.open(Runs::Apart);
        self.walk(inner, &rest, body);
        self.builder.close_if(Condition::Below(distance, Operand::Constant(length as i64)));
    }

    /// Each point at each of some places along the next axis.
    fn spread(&self, points: &[Point], axis: usize, counter: Option<Reg>, places: Range<usize>) -> Vec<Point> {
        let is_vector = self.strategy.vector == Some(axis);
        let width = if is_vector { self.strategy.lanes } else { 1 };
        let has_own_states = self.strategy.states(self.analysis.nest, axis) > 1;
        let mut spread = Vec::new();
        for point in points {
            for (copy, place) in places.clone().step_by(width).enumerate() {
                let mut point = point.clone();
                point.places.push((counter, place as i64));
                point.lanes = if is_vector { width.min(places.end - place) } else { point.lanes };
                point.state =
                    if has_own_states { point.state * self.strategy.copies[axis] + copy } else { point.state };
                spread.push(point);
            }
        }
        spread
    }

    fn stores(&mut self, stores: &[Store], points: &[Point]) {
        let all = self.compute(&self.analysis.values, points);
        let (graph, is_vector) = (&self.analysis.nest.graph, self.strategy.vector.is_some());
        let mut stores: Vec<_> = stores.iter().collect();
        stores.sort_by_key(|store| store.buffer);
        for to_one_buffer in stores.chunk_by(|a, b| a.buffer == b.buffer) {
            let mut writes = Vec::new();
            for store in to_one_buffer {
                for (point, registers) in points.iter().zip(&all) {
                    let value = registers.shaped(self.builder, graph, store.value, is_vector);
                    writes.push((self.positions(&store.index, point, registers), value));
                }
            }
            let separation = self.separation(to_one_buffer[0].buffer);
            self.arrays[to_one_buffer[0].buffer].store_all(self.builder, &writes, separation);
        }
    }

    pub fn store(&mut self, buffer: usize, index: &Index, value: Reg, point: &Point, registers: &Registers) {
        let positions = self.positions(index, point, registers);
        self.arrays[buffer].store(self.builder, &positions, value);
    }
}
