//! The inner loops of reductions and scans.

use xlift_codegen::kernel::{AxisKind, Fold, Regrouping, Type, Value};

use super::arithmetic::{Registers, call, like, select};
use super::nest::NestWriter;
use super::points::Point;
use super::strided::picked;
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
        let regrouping = fold.regrouping.as_ref().filter(|_| !is_scan && (is_across_lanes || partials > 1));
        let prefixing = fold.regrouping.as_ref().filter(|_| is_scan && is_across_lanes);

        let constants = self.compute(&graph.needed_by(fold.start.iter().copied()), &outputs[..1]).remove(0);
        let start = |this: &mut Self, as_vector| -> Vec<Reg> {
            fold.start.iter().map(|&part| constants.shaped(this.builder, graph, part, as_vector)).collect()
        };
        let first = start(self, is_vector);
        let first = regrouping.map_or(first.clone(), |regrouping| self.identity(fold, regrouping, &first));
        let mut state = |_| first.iter().map(|&part| self.builder.variable(part)).collect();
        let states: Vec<Vec<Reg>> = (0..outputs.len() * partials).map(&mut state).collect();

        let outputs: Vec<_> =
            outputs.iter().enumerate().map(|(state, point)| Point { state, ..point.clone() }).collect();
        self.walk(inner, &outputs, &mut |this, points| {
            for (point, registers) in points.iter().zip(this.compute(&this.analysis.values, points)) {
                let state = &states[point.state];
                let terms = fold.terms.iter().map(|&term| registers.shaped(this.builder, graph, term, is_vector));
                if let Some(regrouping) = prefixing {
                    let terms: Vec<_> = terms.collect();
                    let folded = this.prefixes(fold, regrouping, state, terms, point.lanes);
                    this.finish(fold, &folded, point, &registers);
                    continue;
                }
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
        let lanes = self.strategy.lanes;
        if let Some(regrouping) = regrouping.filter(|_| is_across_lanes) {
            for (outputs, states) in outputs.chunks(lanes).zip(states.chunks(lanes * partials)) {
                let states = states.chunks(partials).map(|states| self.merged(regrouping, states, lanes)).collect();
                self.finish_across_lanes((fold, regrouping), states, outputs, &constants);
            }
            return;
        }
        for (point, states) in outputs.iter().zip(states.chunks(partials)) {
            let mut state = states[0].clone();
            if let Some(regrouping) = regrouping {
                let halves = [start(self, is_vector), self.merged(regrouping, states, point.lanes)];
                state = call(self.builder, &regrouping.merge, &halves.concat(), point.lanes);
            }
            self.finish(fold, &state, point, &constants);
        }
    }

    /// The state of no terms, in the classes of `like`.
    fn identity(&mut self, fold: &Fold, regrouping: &Regrouping, like: &[Reg]) -> Vec<Reg> {
        let part = |((&like, &bits), &start): ((&Reg, &u64), &Value)| {
            let is_mask = self.analysis.nest.graph.ty(start) == Type::Bool;
            let bits = if is_mask { bits * self.builder.ty(like).all_ones() } else { bits };
            self.builder.pure(self.builder.class(like), Expr::Constant(bits))
        };
        like.iter().zip(&regrouping.identity).zip(&fold.start).map(part).collect()
    }

    /// The fold up to each lane of `terms`, from a state that is the same in every lane. The state moves past them all.
    fn prefixes(
        &mut self,
        fold: &Fold,
        regrouping: &Regrouping,
        state: &[Reg],
        mut terms: Vec<Reg>,
        lanes: usize,
    ) -> Vec<Reg> {
        terms.iter_mut().zip(state).for_each(|(term, &part)| *term = like(self.builder, *term, part));
        let identity = self.identity(fold, regrouping, &terms);
        let merge = |this: &mut Self, earlier: &[Reg], later: &[Reg]| {
            this.merge(regrouping, earlier, later, this.strategy.lanes)
        };
        let rearranged = |this: &mut Self, terms: &[Reg], source: &dyn Fn(usize) -> Option<usize>| -> Vec<Reg> {
            let part = |(&term, &none): (&Reg, &Reg)| {
                let pick = |lane| source(lane).map_or((none, lane), |source| (term, source));
                picked(this.builder, &(0..this.strategy.lanes).map(pick).collect::<Vec<_>>())
            };
            terms.iter().zip(&identity).map(part).collect()
        };
        // The second half of each block takes in the total of the first.
        for half in (0..lanes.next_power_of_two().ilog2()).map(|level| 1 << level) {
            let totals = rearranged(self, &terms, &|lane| (lane & half != 0).then(|| (lane & !(half - 1)) - 1));
            terms = merge(self, &totals, &terms);
        }
        let (folded, total) = (merge(self, state, &terms), rearranged(self, &terms, &|_| Some(lanes - 1)));
        let next = merge(self, state, &total);
        self.builder.assign(state, &next);
        folded
    }

    /// Merges partial states pairwise.
    fn merged(&mut self, regrouping: &Regrouping, states: &[Vec<Reg>], lanes: usize) -> Vec<Reg> {
        if let [only] = states {
            return only.clone();
        }
        let (left, right) = states.split_at(states.len() / 2);
        let halves = [self.merged(regrouping, left, lanes), self.merged(regrouping, right, lanes)];
        self.merge(regrouping, &halves[0], &halves[1], lanes)
    }

    fn finish(&mut self, fold: &Fold, state: &[Reg], point: &Point, registers: &Registers) {
        for (value, (buffer, index)) in
            call(self.builder, &fold.finish, state, point.lanes).into_iter().zip(&fold.targets)
        {
            self.store(*buffer, index, value, point, registers);
        }
    }
}
