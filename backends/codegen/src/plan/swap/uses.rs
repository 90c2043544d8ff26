//! Which buffers each step uses, and in which memory.
//!
//! A loop or a branch is one step to the list that it is in. A buffer belongs to the innermost list that holds all its
//! uses, and moves only between the steps of that list.

use std::collections::BTreeMap;

use xlift_hlo::MemorySpace;

use super::marks::Marked;
use crate::plan::lifetimes::pressure;
use crate::plan::{BufferId, Plan, Step, Transfer};

/// Where a step needs a buffer. Of two needs, the later here wins: a transfer can also copy within the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Either,
    Host,
    Device,
}

/// What a step does with a buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub buffer: BufferId,
    pub side: Side,
    /// Whether what the buffer held may matter.
    pub reads: bool,
    pub writes: bool,
    /// How many mentions of the buffer this stands for.
    mentions: usize,
}

impl Use {
    fn read(buffer: BufferId, side: Side) -> Self {
        Self { buffer, side, reads: true, writes: false, mentions: 1 }
    }

    /// A write that may leave some of the buffer as it was.
    fn update(buffer: BufferId, side: Side) -> Self {
        Self { writes: true, ..Self::read(buffer, side) }
    }

    fn overwrite(buffer: BufferId, side: Side) -> Self {
        Self { reads: false, ..Self::update(buffer, side) }
    }
}

/// One use for each buffer.
fn merged(mut uses: Vec<Use>) -> Vec<Use> {
    uses.sort_unstable_by_key(|it| it.buffer);
    uses.dedup_by(|next, it| {
        let is_same = next.buffer == it.buffer;
        if is_same {
            (it.side, it.mentions) = (it.side.max(next.side), it.mentions + next.mentions);
            (it.reads, it.writes) = (it.reads | next.reads, it.writes | next.writes);
        }
        is_same
    });
    uses
}

/// The uses of a step, without those of the steps inside it.
pub(super) fn direct_uses(marked: &Marked, step: &Step) -> Vec<Use> {
    let on_device = |buffers: &[BufferId], inputs: usize| {
        let each = |(number, &buffer)| Use { writes: number >= inputs, ..Use::read(buffer, Side::Device) };
        buffers.iter().enumerate().map(each).collect()
    };
    match step {
        Step::Kernel(number, buffers, _) => on_device(buffers, marked.plan.kernels[*number].inputs),
        Step::Library(call, _, buffers, _) => on_device(buffers, call.operands()),
        Step::HostCall(call) => on_device(&Vec::from_iter(call.buffers()), call.arguments.len()),
        Step::Copy(from, to, _) | Step::Transfer(_, Transfer { from, to, rows: None }) => {
            let side = if marked.is_hosted[to.index()] { Side::Host } else { Side::Device };
            vec![Use::read(*from, Side::Either), Use::overwrite(*to, side)]
        }
        Step::Transfer(_, Transfer { from, to, rows: Some(rows) }) => match rows.is_store {
            true => vec![Use::read(*from, Side::Device), Use::update(*to, Side::Host)],
            false => vec![Use::read(*from, Side::Host), Use::update(*to, Side::Device)],
        },
        Step::Loop(repeat) => {
            let written = step.own_buffers().into_iter();
            let carried = repeat.carried().map(|buffer| Use::read(buffer, Side::Either));
            written.map(|buffer| Use::update(buffer, Side::Device)).chain(carried).collect()
        }
        Step::Branch(index, _) => vec![Use::read(*index, Side::Device)],
    }
}

/// A step, with one use for each buffer that does not belong to a list inside it.
pub(super) struct Node<'p> {
    pub step: &'p Step,
    pub uses: Vec<Use>,
    /// A loop's condition and body, or the branches.
    pub blocks: Vec<Block<'p>>,
}

/// One of the steps that use a buffer.
pub(super) struct Visit {
    pub time: usize,
    pub reads: bool,
    /// Whether the buffer is on the device for it, if nothing is swapped.
    pub is_on_device: bool,
}

/// The life of a buffer in the list that it belongs to.
pub(super) struct History {
    /// What it takes of the arena.
    pub bytes: usize,
    pub visits: Vec<Visit>,
}

/// A list of steps.
pub(super) struct Block<'p> {
    pub nodes: Vec<Node<'p>>,
    /// The buffers that belong to it.
    pub histories: BTreeMap<BufferId, History>,
    /// What those, and the buffers of the lists inside, take of the arena at each step if nothing is swapped.
    pub pressure: Vec<u128>,
}

impl<'p> Block<'p> {
    /// The steps of a whole plan.
    pub fn of(marked: &'p Marked) -> Self {
        // Parameters and results are mentioned by the caller too.
        let mut mentions: Vec<_> = marked.plan.ids().map(|id| usize::from(!marked.plan.is_temporary(id))).collect();
        marked.plan.for_each_step(|step| {
            direct_uses(marked, step).iter().for_each(|it| mentions[it.buffer.index()] += 1);
        });
        Self::new(marked, &marked.plan.steps, &mentions, true).0
    }

    /// The block, and its uses of other blocks' buffers.
    fn new(marked: &'p Marked, steps: &'p [Step], mentions: &[usize], is_entry: bool) -> (Self, Vec<Use>) {
        let plan = &marked.plan;
        let nodes: Vec<_> = steps.iter().map(|step| Node::new(marked, step, mentions)).collect();
        let mut outer = merged(nodes.iter().flat_map(|node| &node.uses).copied().collect());
        let is_own =
            |it: &mut Use| can_move(plan, it.buffer) && (is_entry || it.mentions == mentions[it.buffer.index()]);
        let history =
            |buffer| History { bytes: plan.bytes(buffer).next_multiple_of(Plan::ALIGNMENT), visits: Vec::new() };
        let mut histories: BTreeMap<_, _> =
            outer.extract_if(.., is_own).map(|it| (it.buffer, history(it.buffer))).collect();
        for (time, node) in nodes.iter().enumerate() {
            for &Use { buffer, side, reads, .. } in &node.uses {
                let Some(History { visits, .. }) = histories.get_mut(&buffer) else { continue };
                let stays = side == Side::Either && visits.last().is_some_and(|last| last.is_on_device);
                visits.push(Visit { time, reads, is_on_device: side == Side::Device || stays });
            }
        }
        let stays = histories.values().flat_map(|history| {
            let until = |number: usize| match history.visits.get(number + 1) {
                Some(next) if next.is_on_device => next.time,
                _ => history.visits[number].time + 1,
            };
            let on_device = history.visits.iter().enumerate().filter(|(_, visit)| visit.is_on_device);
            on_device.map(move |(number, visit)| (visit.time..until(number), history.bytes))
        });
        let pressure = pressure(nodes.iter().map(Node::inner_bytes), stays);
        // A loop may not run, and only one branch does.
        outer.iter_mut().for_each(|it| it.reads = true);
        (Self { nodes, histories, pressure }, outer)
    }
}

impl<'p> Node<'p> {
    fn new(marked: &'p Marked, step: &'p Step, mentions: &[usize]) -> Self {
        let (mut uses, mut blocks) = (direct_uses(marked, step), Vec::new());
        for steps in step.lists() {
            let (block, outer) = Block::new(marked, steps, mentions, false);
            blocks.push(block);
            uses.extend(outer);
        }
        Self { step, uses: merged(uses), blocks }
    }

    fn inner_bytes(&self) -> u128 {
        self.blocks.iter().flat_map(|block| &block.pressure).copied().max().unwrap_or(0)
    }
}

fn can_move(plan: &Plan, id: BufferId) -> bool {
    plan.bytes(id) > 0 && (plan.is_temporary(id) || plan.buffers[id.index()].shape.memory == MemorySpace::Host)
}
