//! Merging stages into kernels, without making a cycle.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use smallvec::SmallVec;

use super::access::shared_rows;
use super::reasons::{Apart, Refusal};
use super::role::{Role, Roles, destinations};
use super::stages::{Placement, Stages};
use crate::passes::{Reduction, Target};
use crate::{Computation, Id, Op, gcd};

/// The most stages and instructions in one kernel, which keeps compile time linear.
const STAGES: usize = 64;
const INSTRUCTIONS: usize = 2048;
/// The most pieces of a split in one kernel. Each is only a copy, with perhaps one cheap op before it.
const PIECES: usize = 2048;
/// The most steps in a search for a cycle. One that runs out refuses the merge.
const SEARCH: usize = 256;
/// How many of an array's latest readers a new one tries to join.
const SIBLINGS: usize = 4;

/// An array that a group loads.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub array: Id,
    /// See [`shared_rows`].
    rows: usize,
}

/// Instructions that become one step.
#[derive(Default)]
pub(super) struct Group {
    /// The values that it keeps.
    pub stages: Vec<Id>,
    /// The instructions that it computes where they are read, perhaps with repeats.
    pub inlined: Vec<Id>,
    /// What its stages load, from each other too.
    pub inputs: Vec<Input>,
    /// See [`Fusion::rows`](crate::op::Fusion::rows).
    pub rows: usize,
    /// Whether it is made of loops that can run beside others.
    is_open: bool,
    /// The points that its loops visit, and the bytes of its stages.
    work: usize,
    bytes: usize,
    /// The groups that must run later.
    later: Vec<Id>,
}

struct Grouping<'a> {
    computation: &'a Computation,
    roles: &'a Roles,
    stages: &'a Stages,
    target: &'a Target,
    /// Each group is filed under its first stage.
    groups: Vec<Group>,
    /// The group that makes each value that is in memory.
    home: Vec<Option<Id>>,
    /// The stages that load each array.
    readers: Vec<SmallVec<[Id; 2]>>,
    /// The stages that did not join the maker of what they load, if that is to be explained.
    apart: Option<Vec<Apart>>,
}

/// Every step of the fused computation, in an order that can run. If `stages` has causes, also why groups stay apart.
pub(super) fn group(
    computation: &Computation,
    roles: &Roles,
    stages: &Stages,
    target: &Target,
) -> (Vec<Group>, Vec<Apart>) {
    let count = computation.instructions().len();
    let groups = std::iter::repeat_with(Group::default).take(count).collect();
    let (home, readers) = (vec![None; count], vec![SmallVec::new(); count]);
    let apart = stages.causes.is_some().then(Vec::new);
    let mut this = Grouping { computation, roles, stages, target, groups, home, readers, apart };
    let mut last_effect = None;
    for (id, instruction) in computation.iter() {
        if stages.of(id) == Placement::Inlined || roles.owner(id) != id || is_part(computation, roles, stages, id) {
            continue;
        }
        this.place(id);
        if instruction.op.has_effects() {
            last_effect.replace(id).into_iter().for_each(|earlier| this.order(earlier, id));
        }
        if this.groups[id.index()].is_open {
            this.merge_with_neighbours(id);
        }
    }
    let mut apart = this.apart.take().unwrap_or_default();
    // A later stage may have joined them after all.
    apart.retain(|it| this.home(it.array) != this.home(it.reader));
    (this.sorted(), apart)
}

/// Whether `id` picks an array out of a tuple that is in memory.
pub(super) fn is_part(computation: &Computation, roles: &Roles, stages: &Stages, id: Id) -> bool {
    let instruction = &computation[id];
    matches!(instruction.op, Op::GetTupleElement(_))
        && (roles.of(id) == Role::Opaque || stages.of(instruction.operands[0]) == Placement::Kept)
}

/// The array whose memory holds `id`, for a reader outside loop fusions.
pub(super) fn in_memory(computation: &Computation, stages: &Stages, mut id: Id) -> Id {
    while matches!(computation[id].op, Op::Reshape(_)) && stages.of(id) == Placement::Inlined {
        id = computation[id].operands[0];
    }
    id
}

impl Grouping<'_> {
    /// Makes a group of one stage.
    fn place(&mut self, id: Id) {
        let Self { computation, roles, .. } = *self;
        let instruction = &computation[id];
        let mut group = Group { stages: vec![id], rows: 1, ..Group::default() };
        let mut overwritten = Vec::new();
        let whole = |array: Id| Input { array: in_memory(computation, self.stages, array), rows: 1 };
        match roles.of(id) {
            Role::Product => {
                let mut product = id;
                while let [source] = computation[product].operands[..] {
                    group.inlined.push(source);
                    product = source;
                }
                let sides = [0, 1].map(|side| roles.viewed(computation, computation[product].operands[side]));
                for (other, (mut source, mut views)) in [sides[1].0, sides[0].0].into_iter().zip(sides) {
                    // What one side reads from memory cannot also be folded into the other.
                    if let Some(position) = views.iter().position(|&view| view == other) {
                        source = other;
                        views.truncate(position);
                    }
                    group.inlined.extend(views);
                    group.inputs.push(whole(source));
                }
            }
            Role::InPlace => {
                let mut chain = vec![id];
                while let next = computation[chain[chain.len() - 1]].operands[0]
                    && roles.of(next) == Role::Within(id)
                {
                    chain.push(next);
                }
                overwritten
                    .extend(destinations(&computation[chain[chain.len() - 1]]).iter().map(|&array| whole(array)));
                let sources =
                    chain.iter().flat_map(|&link| &computation[link].operands[destinations(instruction).len()..]);
                self.trace(sources.map(|&source| (source, 1)).collect(), &mut group);
                group.inlined.extend(&chain[1..]);
            }
            Role::Free | Role::Map | Role::Fold if !matches!(instruction.op, Op::Constant(_)) => {
                self.open(id, &mut group)
            }
            _ => {
                group.inputs.extend(instruction.operands.iter().map(|&operand| whole(operand)));
                if matches!(instruction.op, Op::While { .. }) {
                    overwritten.clone_from(&group.inputs);
                }
            }
        }
        self.home[id.index()] = Some(id);
        for input in &overwritten {
            // Earlier readers stay earlier, so that the write needs no copy.
            std::mem::take(&mut self.readers[input.array.index()])
                .into_iter()
                .for_each(|reader| self.order(reader, id));
        }
        for input in group.inputs.iter().chain(&overwritten) {
            self.order(input.array, id);
            self.readers[input.array.index()].push(id);
            if !group.is_open {
                self.record(input.array, id, Refusal::Closed);
            }
        }
        self.groups[id.index()] = group;
    }

    /// Describes the loops of one stage.
    fn open(&self, id: Id, group: &mut Group) {
        let (computation, instruction) = (self.computation, &self.computation[id]);
        let rows = (0..instruction.operands.len()).map(|operand| shared_rows(computation, id, operand));
        let sources: Vec<_> = instruction.operands.iter().copied().zip(rows).collect();
        let has_own_rows = self.roles.of(id) == Role::Fold || matches!(instruction.op, Op::Concatenate(_) | Op::Pad(_));
        let largest = sources.iter().max_by_key(|(source, _)| computation[*source].elements());
        group.rows = largest.filter(|_| has_own_rows).map_or(instruction.elements(), |(_, rows)| *rows);
        group.work = instruction.elements().saturating_mul(Reduction::of(computation, id).map_or(1, Reduction::cost));
        group.bytes = instruction.shape.arrays().iter().map(|array| array.device_bytes()).sum();
        group.is_open = true;
        self.trace(sources, group);
    }

    /// Follows operands back to the arrays that are loaded.
    fn trace(&self, sources: Vec<(Id, usize)>, group: &mut Group) {
        let mut waiting = BTreeMap::new();
        let reach = |waiting: &mut BTreeMap<Id, usize>, id, rows| {
            waiting.entry(id).and_modify(|known| *known = gcd(*known, rows)).or_insert(rows);
        };
        sources.into_iter().for_each(|(id, rows)| reach(&mut waiting, id, rows));
        while let Some((id, rows)) = waiting.pop_last() {
            if self.stages.of(id) == Placement::Kept || is_part(self.computation, self.roles, self.stages, id) {
                group.inputs.push(Input { array: id, rows });
                continue;
            }
            group.inlined.push(id);
            for (number, &operand) in self.computation[id].operands.iter().enumerate() {
                reach(&mut waiting, operand, gcd(rows, shared_rows(self.computation, id, number)));
            }
        }
    }

    /// The group that makes a placed value.
    fn home(&self, id: Id) -> Id {
        self.home[id.index()].unwrap_or_else(|| self.home(self.computation[id].operands[0]))
    }

    fn order(&mut self, earlier: Id, later: Id) {
        let home = self.home(earlier);
        self.groups[home.index()].later.push(later);
    }

    fn record(&mut self, array: Id, reader: Id, refusal: Refusal) {
        self.apart.iter_mut().for_each(|apart| apart.push(Apart { array, reader, refusal }));
    }

    fn merge_with_neighbours(&mut self, id: Id) {
        let computation = self.computation;
        let mut inputs = self.groups[id.index()].inputs.clone();
        inputs.sort_by_key(|input| Reverse((computation[input.array].elements(), input.array)));
        inputs.drain(STAGES.min(inputs.len())..).for_each(|input| self.record(input.array, id, Refusal::TooLarge));
        for input in &inputs {
            if let Err(refusal) = self.merge(self.home(input.array), self.home(id), None) {
                self.record(input.array, id, refusal);
            }
        }
        let work = computation[id].elements();
        for input in inputs.iter().filter(|input| computation[input.array].elements() >= work.max(2)) {
            let siblings: SmallVec<[Id; SIBLINGS]> =
                self.readers[input.array.index()].iter().rev().skip(1).take(SIBLINGS).copied().collect();
            for sibling in siblings {
                _ = self.merge(self.home(sibling), self.home(id), Some(input.array));
            }
        }
    }

    /// Joins two groups if that can run and pays. Siblings name the array that both load.
    fn merge(&mut self, first: Id, second: Id, shared: Option<Id>) -> Result<(), Refusal> {
        if first == second {
            return Ok(());
        }
        let (a, b) = (&self.groups[first.index()], &self.groups[second.index()]);
        let is_slices = |group: &Group| group.stages.iter().all(|&id| matches!(self.computation[id].op, Op::Slice(_)));
        let are_slices = is_slices(a) && is_slices(b);
        let require = |holds: bool, refusal| if holds { Ok(()) } else { Err(refusal) };
        require(a.is_open && b.is_open, Refusal::Closed)?;
        require(a.stages.len() + b.stages.len() <= if are_slices { PIECES } else { STAGES }, Refusal::TooLarge)?;
        require(a.inlined.len() + b.inlined.len() <= INSTRUCTIONS, Refusal::TooLarge)?;
        let is_between = |input: &&Input, other: Id| self.home(input.array) == other;
        let between = a.inputs.iter().filter(|input| is_between(input, second));
        let between = between.chain(b.inputs.iter().filter(|input| is_between(input, first)));
        let common = a.inputs.iter().chain(&b.inputs).filter(|input| Some(input.array) == shared);
        let rows = between.clone().chain(common).fold(gcd(a.rows, b.rows), |rows, input| gcd(rows, input.rows));

        let is_small = |group: &Group| group.work <= self.target.serial_work;
        let keeps_threads = |group: &Group| is_small(group) || rows >= group.rows.min(self.target.parallel_rows).max(2);
        let (row_bytes, limit) = ((a.bytes + b.bytes) / rows, self.target.cache_bytes);
        let is_split = are_slices && between.count() == 0;
        require(is_split || (keeps_threads(a) && keeps_threads(b)), Refusal::FewRows(rows))?;
        require(is_split || row_bytes <= limit, Refusal::Cache { row_bytes, limit })?;
        self.refuse_detour(first, second)?;
        self.refuse_detour(second, first)?;

        let (first, second) = (first.min(second), first.max(second));
        let absorbed = std::mem::take(&mut self.groups[second.index()]);
        absorbed.stages.iter().for_each(|stage| self.home[stage.index()] = Some(first));
        let group = &mut self.groups[first.index()];
        group.stages.extend(absorbed.stages);
        group.inlined.extend(absorbed.inlined);
        group.inputs.extend(absorbed.inputs);
        group.later.extend(absorbed.later);
        group.work = group.work.saturating_add(absorbed.work);
        group.bytes += absorbed.bytes;
        group.rows = rows;
        Ok(())
    }

    /// Fails if a third group may have to run after `from` and before `to`.
    fn refuse_detour(&self, from: Id, to: Id) -> Result<(), Refusal> {
        let mut reached = SmallVec::<[Id; 16]>::from_slice(&[from]);
        let (mut next, mut steps) = (0, 0);
        while let Some(&group) = reached.get(next) {
            next += 1;
            for &later in &self.groups[group.index()].later {
                let later = self.home(later);
                steps += 1;
                if later == to && group != from {
                    return Err(Refusal::Between(group));
                }
                if steps > SEARCH {
                    return Err(Refusal::Far);
                }
                if later != to && !reached.contains(&later) {
                    reached.push(later);
                }
            }
        }
        Ok(())
    }

    /// The groups, each at the place of its last stage, or just before a group that needs it earlier.
    fn sorted(mut self) -> Vec<Group> {
        let homes: Vec<_> =
            self.computation.iter().map(|(id, _)| id).filter(|&id| self.home[id.index()] == Some(id)).collect();
        let mut waits = vec![0usize; self.groups.len()];
        for &home in &homes {
            let later = self.groups[home.index()].later.iter().map(|&later| self.home(later));
            let later: Vec<_> = later.filter(|&later| later != home).collect();
            later.iter().for_each(|later| waits[later.index()] += 1);
            self.groups[home.index()].later = later;
            self.groups[home.index()].stages.sort_unstable();
        }
        let entry = |groups: &[Group], home: Id| Reverse((groups[home.index()].stages.last().copied(), home));
        let ready = homes.iter().filter(|home| waits[home.index()] == 0);
        let mut ready: BinaryHeap<_> = ready.map(|&home| entry(&self.groups, home)).collect();
        let mut sorted = Vec::with_capacity(homes.len());
        while let Some(Reverse((_, home))) = ready.pop() {
            for &later in &self.groups[home.index()].later {
                waits[later.index()] -= 1;
                if waits[later.index()] == 0 {
                    ready.push(entry(&self.groups, later));
                }
            }
            sorted.push(home);
        }
        // If its readers waited for a group that ends late, all that is ready would run first, and stay in memory.
        let mut places = vec![None; self.groups.len()];
        for home in sorted.iter().rev() {
            let Group { stages, later, .. } = &self.groups[home.index()];
            places[home.index()] = later.iter().map(|it| places[it.index()]).fold(stages.last().copied(), Ord::min);
        }
        sorted.sort_by_key(|home| places[home.index()]);
        sorted.into_iter().map(|home| std::mem::take(&mut self.groups[home.index()])).collect()
    }
}
