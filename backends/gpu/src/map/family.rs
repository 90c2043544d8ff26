//! Nests that share their code, such as the equal pieces of a split or a concatenation.

use rustc_hash::FxHashMap;
use xlift_codegen::kernel::{Action, Analysis, Index, Node};

use super::Job;

/// Fewer nests than this keep their own code, which finds its buffers sooner.
const FEWEST: usize = 4;

/// By access, how its buffer's number and its element change from one nest to the next.
type Steps = FxHashMap<(usize, Index), [i64; 2]>;

/// A run of nests of stores that differ only by even steps in their accesses.
pub struct Family {
    pub members: usize,
    steps: Steps,
}

impl Family {
    /// The family that starts with the first of some nests, if there is one.
    pub fn find(job: &Job, nests: &[Analysis]) -> Option<Self> {
        let first = nests.first().filter(|_| job.capabilities.buffers.is_none())?;
        let steps = distances(job, first, nests.get(1)?)?;
        let is_member = |&(number, nest): &(usize, &Analysis)| {
            let scaled =
                |(access, step): (&_, &[i64; 2])| (Clone::clone(access), step.map(|step| step * number as i64));
            distances(job, first, nest) == Some(steps.iter().map(scaled).collect())
        };
        let members = nests.iter().enumerate().take_while(is_member).count();
        (members >= FEWEST).then_some(Self { members, steps })
    }

    /// The steps of an access of the first nest.
    pub fn step(&self, buffer: usize, index: &Index) -> [i64; 2] {
        self.steps[&(buffer, index.clone())]
    }
}

/// How far the accesses of two nests are apart, if nothing else differs.
fn distances(job: &Job, first: &Analysis, second: &Analysis) -> Option<Steps> {
    let (a, b) = (first.nest, second.nest);
    let (Action::Stores(stores), Action::Stores(others)) = (&a.action, &b.action) else { return None };
    let is_same = |&value| {
        matches!((&a.graph[value], &b.graph[value]), (Node::Load(..), Node::Load(..)))
            || (a.graph[value] == b.graph[value] && a.graph.ty(value) == b.graph.ty(value))
    };
    let is_alike = a.axes == b.axes
        && first.values == second.values
        && first.values.iter().all(is_same)
        && stores.iter().map(|store| store.value).eq(others.iter().map(|store| store.value));
    if !is_alike {
        return None;
    }
    let element = |buffer: usize| job.kernel.buffers[buffer].element;
    let distance = |((buffer, index), (other, moved)): ((usize, &Index), (usize, &Index))| {
        let is_moved = index.terms() == moved.terms() && element(buffer) == element(other);
        is_moved.then(|| ((buffer, index.clone()), [other as i64 - buffer as i64, moved.offset() - index.offset()]))
    };
    a.loaded().chain(a.written()).zip(b.loaded().chain(b.written())).map(distance).collect()
}
