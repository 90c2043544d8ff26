//! The inner loops of reductions and scans.

use xlift_codegen::kernel::{AxisKind, Fold, Regrouping, Type};

use super::arithmetic::{Registers, call, class, lane, like, select};
use super::nest::NestWriter;
use super::points::Point;
use crate::loops::{Class, Expr, Reg};

impl NestWriter<'_> {
    /// Folds for each of `outputs`, keeping the states in registers.
    pub fn fold(&mut self, fold: &Fold, outputs: &[Point]) {
        let nest = self.analysis.nest;
        let graph = &nest.graph;
        let inner = outputs[0].places.len()..nest.axes.len();
        let is_scan = nest.axes[inner.start].kind == AxisKind::Ordered;
        let is_vector = self.strategy.vector.is_some();
        let is_across_lanes = self.strategy.vector.is_some_and(|axis| inner.contains(&axis));
        let partials: usize = inner.clone().map(|axis| self.strategy.states(nest, axis)).product();
        let regrouping = fold.regrouping.as_ref().filter(|_| is_across_lanes || partials > 1);

        let constants = self.compute(&graph.needed_by(fold.start.iter().copied()), &outputs[..1]).remove(0);
        let start = |this: &mut Self, as_vector| -> Vec<Reg> {
            fold.start.iter().map(|&part| constants.shaped(this.builder, graph, part, as_vector)).collect()
        };
        let mut first = start(self, is_vector);
        for (part, &bits) in first.iter_mut().zip(regrouping.iter().flat_map(|regrouping| &regrouping.identity)) {
            let is_mask = fold.start.iter().all(|&part| graph.ty(part) == Type::Bool);
            let bits = if is_mask { bits * self.builder.ty(*part).all_ones() } else { bits };
            *part = self.builder.pure(self.builder.class(*part), Expr::Constant(bits));
        }
        let mut state = |_| first.iter().map(|&part| self.builder.variable(part)).collect();
        let states: Vec<Vec<Reg>> = (0..outputs.len() * partials).map(&mut state).collect();

        let outputs: Vec<_> =
            outputs.iter().enumerate().map(|(state, point)| Point { state, ..point.clone() }).collect();
        self.walk(inner, &outputs, &mut |this, points| {
            for (point, registers) in points.iter().zip(this.compute(&this.analysis.values, points)) {
                let state = &states[point.state];
                let terms = fold.terms.iter().map(|&term| registers.shaped(this.builder, graph, term, is_vector));
                let arguments: Vec<_> = state.iter().copied().chain(terms).collect();
                let mut next = call(this.builder, &fold.step, &arguments, point.lanes);
                for (next, &old) in next.iter_mut().zip(state) {
                    *next = like(this.builder, *next, old);
                    if is_across_lanes && point.lanes < this.strategy.lanes {
                        let ty = this.builder.ty(old).integer();
                        let mask = this
                            .builder
                            .pure(Class::Vector(ty), Expr::Lanes(smallvec::smallvec![ty.all_ones(); point.lanes]));
                        *next = select(this.builder, mask, *next, old);
                    }
                }
                this.builder.assign(state, &next);
                if is_scan {
                    this.finish(fold, state, point, &registers);
                }
            }
        });
        if is_scan {
            return;
        }
        for (point, states) in outputs.iter().zip(states.chunks(partials)) {
            let mut state = states[0].clone();
            if let Some(regrouping) = regrouping {
                state = self.merged(
                    regrouping,
                    states,
                    point.lanes.max(if is_across_lanes { self.strategy.lanes } else { 1 }),
                );
                if is_across_lanes {
                    state = self.across_lanes(regrouping, state);
                }
                let start = start(self, is_vector && !is_across_lanes);
                state = call(self.builder, &regrouping.merge, &[start, state].concat(), point.lanes);
            }
            self.finish(fold, &state, point, &constants);
        }
    }

    /// Merges partial states pairwise.
    fn merged(&mut self, regrouping: &Regrouping, states: &[Vec<Reg>], lanes: usize) -> Vec<Reg> {
        if let [only] = states {
            return only.clone();
        }
        let (left, right) = states.split_at(states.len() / 2);
        let halves = [self.merged(regrouping, left, lanes), self.merged(regrouping, right, lanes)];
        call(self.builder, &regrouping.merge, &halves.concat(), lanes)
    }

    /// Merges the lanes of a state into one scalar state.
    fn across_lanes(&mut self, regrouping: &Regrouping, mut state: Vec<Reg>) -> Vec<Reg> {
        for half in (0..self.strategy.lanes.ilog2()).rev().map(|level| 1u8 << level) {
            let mut upper = |&part: &Reg| {
                self.builder
                    .pure(class(self.builder.ty(part), true), Expr::Shuffle(part, part, (half..2 * half).collect()))
            };
            let upper: Vec<_> = state.iter().map(&mut upper).collect();
            state = call(self.builder, &regrouping.merge, &[state, upper].concat(), half.into());
        }
        state.into_iter().map(|part| lane(self.builder, part, 0)).collect()
    }

    fn finish(&mut self, fold: &Fold, state: &[Reg], point: &Point, registers: &Registers) {
        for (value, (buffer, index)) in
            call(self.builder, &fold.finish, state, point.lanes).into_iter().zip(&fold.targets)
        {
            self.store(*buffer, index, value, point, registers);
        }
    }
}
