//! Which instructions, loop state, branch arguments and sort operands a flattened computation needs.
//!
//! One worklist runs over a computation and all the loops, branches and comparators within it. So a value that only
//! feeds itself around a loop is dead, however deeply the loops nest, and each instruction is visited once.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{Computation, Id, Op};

/// A computation at one place that calls it.
pub(super) struct Site<'a> {
    pub computation: &'a Computation,
    /// For each instruction, whether it is needed. A `tuple` is not marked: its parts are.
    pub live: Vec<bool>,
    /// What is needed of each live `while`, `conditional` and `sort`.
    pub calls: FxHashMap<Id, Call>,
    caller: Option<(usize, Id)>,
}

/// What is needed of an instruction that can do without some of its operands and results.
pub(super) struct Call {
    /// The positions of the needed operands.
    pub operands: BTreeSet<usize>,
    /// The positions of the needed results.
    pub results: BTreeSet<usize>,
    /// The site of each callee.
    pub sites: Range<usize>,
}

/// The sites within `computation`, starting with its own, when all of its results are needed.
pub(super) fn liveness(computation: &Computation) -> Vec<Site<'_>> {
    let mut marker = Marker { sites: Vec::new(), pending: Vec::new() };
    marker.open(computation, None);
    marker.pending.extend(computation.results().iter().map(|&result| (0, result)));
    while let Some((site, id)) = marker.pending.pop() {
        marker.mark(site, id);
    }
    marker.sites
}

struct Marker<'a> {
    sites: Vec<Site<'a>>,
    pending: Vec<(usize, Id)>,
}

impl<'a> Marker<'a> {
    fn open(&mut self, computation: &'a Computation, caller: Option<(usize, Id)>) {
        let site = self.sites.len();
        let live = vec![false; computation.instructions().len()];
        self.sites.push(Site { computation, live, calls: FxHashMap::default(), caller });
        if computation.has_effects() {
            let effects = computation.iter().filter(|(_, instruction)| instruction.op.has_effects());
            self.pending.extend(effects.map(|(id, _)| (site, id)));
        }
    }

    fn mark(&mut self, site: usize, id: Id) {
        if std::mem::replace(&mut self.sites[site].live[id.index()], true) {
            return;
        }
        let computation = self.sites[site].computation;
        let instruction = &computation[id];
        match &instruction.op {
            Op::Parameter { number, .. } => {
                let Some((caller, call)) = self.sites[site].caller else { return };
                match self.sites[caller].computation[call].op {
                    Op::Conditional(_) => self.need_operand(caller, call, number + 1),
                    Op::Sort { .. } => self.need_result(caller, call, number / 2),
                    _ => self.need_result(caller, call, *number),
                }
            }
            Op::GetTupleElement(index) => {
                let tuple = instruction.operands[0];
                self.mark(site, tuple);
                if self.sites[site].calls.contains_key(&tuple) {
                    self.need_result(site, tuple, *index);
                }
            }
            Op::While { condition, .. } => {
                let first = self.open_call(site, id);
                self.pending.push((first, condition.root()));
            }
            Op::Conditional(_) => {
                self.open_call(site, id);
                self.need_operand(site, id, 0);
            }
            Op::Sort { comparator, .. } => {
                let first = self.open_call(site, id);
                self.pending.push((first, comparator.root()));
                // No `get-tuple-element` need come to ask for anything, and a sort of nothing is no sort.
                if instruction.operands.len() == 1 || comparator.has_effects() {
                    self.need_result(site, id, 0);
                }
            }
            _ => self.pending.extend(instruction.operands.iter().map(|&operand| (site, operand))),
        }
    }

    /// Returns the site of the first callee.
    fn open_call(&mut self, site: usize, id: Id) -> usize {
        let (first, computation) = (self.sites.len(), self.sites[site].computation);
        for callee in computation[id].op.callees() {
            self.open(callee, Some((site, id)));
        }
        let call = Call { operands: BTreeSet::new(), results: BTreeSet::new(), sites: first..self.sites.len() };
        self.sites[site].calls.insert(id, call);
        first
    }

    fn call(&mut self, site: usize, id: Id) -> &mut Call {
        self.sites[site].calls.get_mut(&id).expect("a call is opened before its parts are needed")
    }

    fn need_operand(&mut self, site: usize, id: Id, position: usize) {
        self.call(site, id).operands.insert(position);
        self.pending.push((site, self.sites[site].computation[id].operands[position]));
    }

    fn need_result(&mut self, site: usize, id: Id, position: usize) {
        let call = self.call(site, id);
        if !call.results.insert(position) {
            return;
        }
        let callees = call.sites.clone();
        let computation = self.sites[site].computation;
        match &computation[id].op {
            Op::Conditional(branches) => {
                self.pending.extend(callees.zip(branches).map(|(site, branch)| (site, branch.results()[position])));
            }
            Op::While { body, .. } => {
                self.pending.push((callees.start + 1, body.results()[position]));
                self.need_operand(site, id, position);
            }
            _ => self.need_operand(site, id, position),
        }
    }
}
