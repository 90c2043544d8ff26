//! The code of a fold.

use xlift_codegen::kernel::{Axes, Function, Regrouping};

use super::exchange::Merged;
use super::{Folding, Pass};
use crate::ir::Val;
use crate::map::crew::{Crew, is_below};
use crate::map::point::Point;
use crate::map::writer::{Slots, Writer};

/// One state after another, each with all its parts.
type States<'b> = Vec<Val<'b>>;

/// One partner of an item of the outputs.
struct Partner<'a, 'b> {
    folding: &'a Folding<'b>,
    writer: &'b Writer<'b>,
    /// At the output.
    point: Point<'b>,
    output: Val<'b>,
    /// Whether there is such an output. If not, the thread only takes part in exchanges.
    is_live: Val<'b>,
    chunk: Val<'b>,
    /// Its number among the partners.
    number: Val<'b>,
}

impl<'b> Folding<'b> {
    /// Has a crew make one pass.
    pub fn write(&self, crew: Crew<'b>, pass: Pass) {
        let (writer, items, sets) = (crew.writer, self.outputs.items(), self.sets(pass));
        crew.rounds(self.threads(pass), |member, reach| {
            let (set, number) = self.partners.place(member);
            let (item, is_live) = crew.item(set, reach / self.partners.count, items * sets);
            let (output, chunk) = if sets == 1 { (item, writer.count(0)) } else { (item % items, item / items) };
            let point = Point::new(writer, self.analysis, self.lanes).at(&self.outputs, output);
            let partner = Partner { folding: self, writer, point, output, is_live, chunk, number };
            match pass {
                Pass::Chunks => partner.fold_chunk(),
                Pass::Results if self.is_scan() => partner.scan(),
                Pass::Results => partner.reduce(),
            }
        });
    }
}

impl<'b> Partner<'_, 'b> {
    fn reduce(&self) {
        let Folding { partners, chunks, .. } = *self.folding;
        let builder = self.writer.builder;
        if partners.count == 1 && chunks == 1 {
            return builder.when(self.is_live, || self.finish(&self.point, &self.fold_terms(&self.start())));
        }
        let total = if chunks > 1 { self.merge_chunks(self.writer.count(chunks)) } else { self.chunk_total() };
        builder.when(self.is_first(), || self.finish(&self.point, &self.merge(&self.start(), &total)));
    }

    fn fold_chunk(&self) {
        let total = self.chunk_total();
        let keep = || self.kept(self.chunk).zip(total).for_each(|((slots, index), part)| slots.set(index, part));
        self.writer.builder.when(self.is_first(), keep);
    }

    fn scan(&self) {
        let (builder, folding) = (self.writer.builder, self.folding);
        let mut carried = self.start();
        if folding.is_chunked() {
            carried = self.merge(&carried, &self.merge_chunks(self.chunk));
        }
        self.each_item(&self.point, &carried, |mut point, exists, carried| {
            let exists = exists & self.is_live;
            if folding.partners.count == 1 {
                return builder.guarded(exists, carried, || {
                    let states = self.steps(&mut point, carried);
                    self.finish(&point, &states);
                    states[states.len() - carried.len()..].to_vec()
                });
            }
            let nothing = self.identity();
            let prefixes =
                builder.guarded(exists, &nothing.repeat(folding.lanes.count), || self.steps(&mut point, &nothing));
            let Merged { before, total } = self.exchange(&prefixes[prefixes.len() - carried.len()..]);
            builder.when(exists, || {
                self.finish(&point, &self.merge(&self.merge(carried, &before).repeat(folding.lanes.count), &prefixes));
            });
            self.merge(carried, &total)
        });
    }

    fn is_first(&self) -> Val<'b> {
        self.is_live & self.number.equals(0)
    }

    /// Loops over this partner's items of its chunk, which may not exist. All threads loop equally often.
    fn each_item(
        &self,
        point: &Point<'b>,
        states: &[Val<'b>],
        body: impl FnOnce(Point<'b>, Val<'b>, &[Val<'b>]) -> States<'b>,
    ) -> States<'b> {
        let Folding { ref terms, partners, chunks, chunk_items, .. } = *self.folding;
        self.writer.builder.fold_range(self.writer.count(0), chunk_items, partners.count, states, |first, states| {
            let item = self.chunk * chunk_items + self.number + first;
            body(point.at(terms, item), is_below(item, terms.items(), chunks * chunk_items), states)
        })
    }

    /// The states after this partner's terms. It must be live.
    fn fold_terms(&self, states: &[Val<'b>]) -> States<'b> {
        let mut outside = self.point.clone();
        outside.compute_outside(Axes::MAX << self.folding.inner);
        self.each_item(&outside, states, |mut point, exists, states| {
            self.writer.builder.guarded(exists, states, || {
                let mut steps = self.steps(&mut point, states);
                steps.split_off(steps.len() - states.len())
            })
        })
    }

    /// The state of each lane after its term. Lanes of one output follow each other.
    fn steps(&self, point: &mut Point<'b>, states: &[Val<'b>]) -> States<'b> {
        let fold = self.folding.fold;
        let (parts, mut all) = (fold.start.len(), states.to_vec());
        for (lane, terms) in point.compute(&fold.terms).iter().enumerate() {
            all.extend(self.call(&fold.step, &all[lane * parts..][..parts], terms));
        }
        all.split_off(states.len())
    }

    /// The states of all the terms of the chunk.
    fn chunk_total(&self) -> States<'b> {
        let nothing = self.identity();
        self.exchange(&self.writer.builder.guarded(self.is_live, &nothing, || self.fold_terms(&nothing))).total
    }

    /// The states of all the terms of the chunks before `end`.
    fn merge_chunks(&self, end: Val<'b>) -> States<'b> {
        let (end, step) = (self.is_live.select(end, 0), self.folding.partners.count);
        let own = self.writer.builder.fold_range(self.number, end, step, &self.identity(), |chunk, states| {
            self.merge(states, &self.kept(chunk).map(|(slots, index)| slots.get(index)).collect::<Vec<_>>())
        });
        self.exchange(&own).total
    }

    /// Where each part of the states of a chunk is kept.
    fn kept(&self, chunk: Val<'b>) -> impl Iterator<Item = (Slots<'b>, Val<'b>)> {
        let Folding { analysis, fold, outputs, workspace, .. } = self.folding;
        let states = self.folding.states();
        let first = (chunk * outputs.items() + self.output) * states;
        (0..states).flat_map(move |state| {
            let slots = |(&part, &home)| Slots::global(self.writer, analysis.nest.graph.ty(part), home);
            fold.start.iter().zip(workspace).map(slots).map(move |slots| (slots, first + state))
        })
    }

    /// Exchanges one state at a time, which takes the least shared memory.
    fn exchange(&self, states: &[Val<'b>]) -> Merged<'b> {
        let (parts, identity) = (self.folding.fold.start.len(), self.identity());
        let mut all = Merged { before: Vec::new(), total: Vec::new() };
        for state in states.chunks(parts) {
            let merged =
                self.folding.partners.exchange(self.writer, state, &identity[..parts], |a, b| self.merge(a, b));
            all.before.extend(merged.before);
            all.total.extend(merged.total);
        }
        all
    }

    fn regrouping(&self) -> &'b Regrouping {
        self.folding.fold.regrouping.as_ref().expect("only a fold that regroups has partners or chunks")
    }

    fn start(&self) -> States<'b> {
        self.point.clone().compute(&self.folding.fold.start)[0].repeat(self.folding.states())
    }

    fn identity(&self) -> States<'b> {
        let graph = &self.folding.analysis.nest.graph;
        let parts = self.folding.fold.start.iter().zip(&self.regrouping().identity);
        let state: Vec<_> = parts.map(|(&part, &bits)| self.writer.builder.constant(graph.ty(part), bits)).collect();
        state.repeat(self.folding.states())
    }

    fn merge(&self, earlier: &[Val<'b>], later: &[Val<'b>]) -> States<'b> {
        let parts = self.folding.fold.start.len();
        let pairs = earlier.chunks(parts).zip(later.chunks(parts));
        pairs.flat_map(|(earlier, later)| self.call(&self.regrouping().merge, earlier, later)).collect()
    }

    fn call(&self, function: &Function, first: &[Val<'b>], second: &[Val<'b>]) -> Vec<Val<'b>> {
        self.writer.builder.call(function, &[first, second].concat())
    }

    /// Stores the results of the state of each lane that has its own.
    fn finish(&self, point: &Point<'b>, states: &[Val<'b>]) {
        let fold = self.folding.fold;
        let results: Vec<_> =
            states.chunks(fold.start.len()).map(|state| self.call(&fold.finish, state, &[])).collect();
        for (number, (buffer, index)) in fold.targets.iter().enumerate() {
            point.store(self.writer.place(*buffer), index, |lane| results[lane][number]);
        }
    }
}
