//! Ending reductions whose terms ran along the lanes.
//!
//! Each step merges the two halves of what is left of every state. The room that this frees in a vector takes another
//! state, so several results cost little more than one.

use xlift_codegen::kernel::{Fold, Regrouping};

use super::arithmetic::{Registers, call, lane, like};
use super::memory::Positions;
use super::nest::NestWriter;
use super::points::Point;
use crate::loops::{Expr, Reg, Sum};

impl NestWriter<'_> {
    /// Merges the lanes of each of `states`, of which there are no more than lanes, and stores the results.
    pub fn finish_across_lanes(
        &mut self,
        (fold, regrouping): (&Fold, &Regrouping),
        states: Vec<Vec<Reg>>,
        outputs: &[Point],
        constants: &Registers,
    ) {
        let (count, graph) = (outputs.len(), &self.analysis.nest.graph);
        let state = self.across_lanes(regrouping, states);
        let start = fold.start.iter().map(|&part| constants.shaped(self.builder, graph, part, count > 1));
        let arguments: Vec<_> = start.chain(state).collect();
        let state = call(self.builder, &regrouping.merge, &arguments, count);
        for (value, (buffer, index)) in call(self.builder, &fold.finish, &state, count).into_iter().zip(&fold.targets) {
            let position = |point| self.positions(index, point, constants).each().swap_remove(0);
            let each: Vec<Sum> = outputs.iter().map(position).collect();
            let follows =
                |(next, lane): (&Sum, i64)| (&next.terms, next.offset) == (&each[0].terms, each[0].offset + lane);
            let positions = if count > 1 && each.iter().zip(0..).all(follows) {
                Positions::Adjacent(each[0].clone(), count, 1)
            } else {
                Positions::Apart(each)
            };
            self.arrays[*buffer].store(self.builder, &positions, value);
        }
    }

    /// One state with the total of each of `states` in a leading lane, or a scalar for only one.
    fn across_lanes(&mut self, regrouping: &Regrouping, mut states: Vec<Vec<Reg>>) -> Vec<Reg> {
        let (count, lanes) = (states.len(), self.strategy.lanes);
        let spacing = lanes / count.next_power_of_two();
        for half in (0..lanes.ilog2()).rev().map(|level| 1 << level) {
            let pairs = (half / spacing).max(1);
            let merged = |number: usize| {
                let (low, high) = (&states[number], states.get(number + pairs));
                let Some(high) = high else {
                    let live = if count == 1 { half } else { lanes };
                    let partners = self.mixed(low, low, live, |lane| (false, lane ^ half));
                    return self.merge(regrouping, low, &partners, live);
                };
                let staying = self.mixed(low, high, lanes, |lane| (lane & half != 0, lane));
                let moving = self.mixed(low, high, lanes, |lane| (lane & half != 0, lane ^ half));
                self.merge(regrouping, &staying, &moving, lanes)
            };
            states = (0..pairs).map(merged).collect();
        }
        if count == 1 {
            return states[0].iter().map(|&part| lane(self.builder, part, 0)).collect();
        }
        self.mixed(&states[0], &states[0], count, |lane| (false, lane * spacing))
    }

    /// A state whose leading lanes are picked from two: `pick` says whether from the second, and which lane.
    fn mixed(&mut self, a: &[Reg], b: &[Reg], lanes: usize, pick: impl Fn(usize) -> (bool, usize)) -> Vec<Reg> {
        let part = |(&a, &b): (&Reg, &Reg)| {
            let width = self.builder.lane_count(self.builder.ty(a));
            let picks = (0..lanes).map(&pick).map(|(is_second, lane)| (usize::from(is_second) * width + lane) as u8);
            self.builder.pure(self.builder.class(a), Expr::Shuffle(a, b, picks.collect()))
        };
        a.iter().zip(b).map(part).collect()
    }

    /// Merges two states into one in the classes of the first.
    pub fn merge(&mut self, regrouping: &Regrouping, a: &[Reg], b: &[Reg], lanes: usize) -> Vec<Reg> {
        let merged = call(self.builder, &regrouping.merge, &[a, b].concat(), lanes);
        merged.into_iter().zip(a).map(|(part, &old)| like(self.builder, part, old)).collect()
    }
}
