//! Giving each stay of a buffer on the device a buffer of its own, with transfers to and from the host's copy.

use rustc_hash::{FxHashMap, FxHashSet};
use xlift_hlo::MemorySpace;

use super::evict::evict;
use super::marks::transfer;
use super::overlap::{Entry, overlap};
use super::uses::{Block, History, Node, Side, Use};
use crate::plan::{Buffer, BufferId, Home, HostCall, Loop, Plan, Step, Transfer};

/// The plan of a block, which keeps at most `target` bytes in the arena at once if it can. Its offsets are still
/// to be chosen.
pub(super) fn rewrite(plan: &Plan, block: &Block, target: usize) -> Plan {
    let whereabouts = plan.ids().map(|id| Whereabouts::at_start(id, &plan.buffers[id.index()])).collect();
    let mut rewriter = Rewriter { buffers: plan.buffers.clone(), names: plan.ids().collect(), whereabouts };
    let (steps, _) = rewriter.block(block, target as u128);
    Plan { buffers: rewriter.buffers, arena_bytes: 0, kernels: plan.kernels.clone(), steps }
}

/// Where the contents of one of the original buffers are.
#[derive(Clone, Copy, Default)]
struct Whereabouts {
    device: Option<BufferId>,
    host: Option<BufferId>,
    /// Whether the host has the latest contents, so that leaving the device takes no transfer.
    is_saved: bool,
    /// Whether it is the caller's, and must be saved in the end.
    is_external: bool,
    /// Whether its own id has been given to a copy of it.
    is_named: bool,
    /// How many steps have used it.
    visits: usize,
}

impl Whereabouts {
    fn at_start(id: BufferId, buffer: &Buffer) -> Self {
        let (is_external, is_saved) =
            (!matches!(buffer.home, Home::Arena(_)), matches!(buffer.home, Home::Parameter(_)));
        Self { host: is_external.then_some(id), is_saved, is_external, is_named: is_external, ..Self::default() }
    }
}

struct Rewriter {
    buffers: Vec<Buffer>,
    /// What stands for each original buffer in the step being rewritten.
    names: Vec<BufferId>,
    whereabouts: Vec<Whereabouts>,
}

/// The state of rewriting one block.
#[derive(Default)]
struct Frame {
    entries: Vec<Entry>,
    /// The size of each of its buffers on the device, and the total of those that are live.
    sizes: FxHashMap<BufferId, usize>,
    resident: u128,
    evicted: FxHashSet<(BufferId, usize)>,
}

impl Rewriter {
    fn block(&mut self, block: &Block, target: u128) -> (Vec<Step>, u128) {
        let mut frame = Frame { evicted: evict(block, target), ..Frame::default() };
        for node in &block.nodes {
            let own = || node.uses.iter().filter_map(|it| Some((it, block.histories.get(&it.buffer)?)));
            own().for_each(|(it, history)| self.arrive(&mut frame, it, history));
            let (step, inner_bytes) = self.step(node, target.saturating_sub(frame.resident));
            if !matches!(step, Step::Transfer(_, Transfer { from, to, .. }) if from == to) {
                let uses = node.uses.iter().map(|it| (self.names[it.buffer.index()], it.writes)).collect();
                frame.entries.push(Entry { step, uses, inner_bytes });
            }
            own().for_each(|(it, history)| self.depart(&mut frame, it.buffer, history));
        }
        overlap(frame.entries, &frame.sizes, &self.buffers, target)
    }

    /// Has a buffer where a step needs it.
    fn arrive(&mut self, frame: &mut Frame, it: &Use, history: &History) {
        let mut now = self.whereabouts[it.buffer.index()];
        self.names[it.buffer.index()] = match now.device {
            Some(device) => device,
            None if it.side == Side::Device => {
                let device = self.copy_of(it.buffer, &mut now, MemorySpace::Device);
                if let Some(host) = now.host.filter(|_| it.reads && now.is_saved) {
                    frame.push_transfer(host, device);
                }
                frame.sizes.insert(device, history.bytes);
                frame.resident += history.bytes as u128;
                *now.device.insert(device)
            }
            None => self.host_copy(it.buffer, &mut now),
        };
        if it.writes {
            now.is_saved = now.device.is_none();
        }
        self.whereabouts[it.buffer.index()] = now;
    }

    /// Takes a buffer off the device after a step, unless it stays for the next that uses it.
    fn depart(&mut self, frame: &mut Frame, buffer: BufferId, history: &History) {
        let mut now = self.whereabouts[buffer.index()];
        let (time, next) = (history.visits[now.visits].time, history.visits.get(now.visits + 1));
        now.visits += 1;
        let stays = next.is_some_and(|next| next.is_on_device) && !frame.evicted.contains(&(buffer, time));
        if let Some(device) = now.device.take_if(|_| !stays) {
            frame.resident -= history.bytes as u128;
            if !now.is_saved && next.map_or(now.is_external, |next| next.reads) {
                frame.push_transfer(device, self.host_copy(buffer, &mut now));
                now.is_saved = true;
            }
        }
        self.whereabouts[buffer.index()] = now;
    }

    fn host_copy(&mut self, buffer: BufferId, now: &mut Whereabouts) -> BufferId {
        let host = now.host.unwrap_or_else(|| self.copy_of(buffer, now, MemorySpace::Host));
        *now.host.insert(host)
    }

    /// A temporary buffer like an original one, which is the first of them itself.
    fn copy_of(&mut self, buffer: BufferId, now: &mut Whereabouts, memory: MemorySpace) -> BufferId {
        let mut id = buffer;
        if std::mem::replace(&mut now.is_named, true) {
            id = BufferId(self.buffers.len());
            self.buffers.push(Buffer { home: Home::Arena(0), ..self.buffers[buffer.index()].clone() });
        }
        self.buffers[id.index()].shape.memory = memory;
        id
    }

    /// A step on the buffers that now stand for its own, and the most that the lists inside it keep in the arena.
    fn step(&mut self, node: &Node, target: u128) -> (Step, u128) {
        let (lists, peaks): (Vec<_>, Vec<_>) = node.blocks.iter().map(|block| self.block(block, target)).unzip();
        let name = |buffer: &BufferId| self.names[buffer.index()];
        let names = |buffers: &[BufferId]| buffers.iter().map(name).collect();
        let is_on_device = |buffer| self.buffers[name(buffer).index()].shape.memory == MemorySpace::Device;
        let step = match node.step {
            Step::Kernel(number, buffers, origin) => Step::Kernel(*number, names(buffers), origin.clone()),
            Step::Library(call, comparator, buffers, origin) => {
                Step::Library(call.clone(), comparator.clone(), names(buffers), origin.clone())
            }
            Step::Copy(from, to, reason) if is_on_device(from) && is_on_device(to) => {
                Step::Copy(name(from), name(to), reason.clone())
            }
            Step::Copy(from, to, _) => transfer(name(from), name(to), None),
            Step::Transfer(_, Transfer { from, to, rows }) => transfer(name(from), name(to), rows.clone()),
            Step::HostCall(call) => {
                let [arguments, results] = [&call.arguments, &call.results]
                    .map(|arrays| arrays.iter().map(|(buffer, shape)| (name(buffer), shape.clone())).collect());
                Step::HostCall(HostCall { arguments, results, ..call.clone() })
            }
            Step::Loop(repeat) => {
                let [condition, body] = lists.try_into().expect("a loop has two lists");
                let swaps = repeat.swaps.iter().map(|(state, next)| (name(state), name(next))).collect();
                let (origin, predicate) = (repeat.origin.clone(), name(&repeat.predicate));
                // Its iterations now share the buffers that rows pass through, so they keep their order.
                let (trips, independent) = (repeat.trips, None);
                let (overwritten, unfilled) = (names(&repeat.overwritten), names(&repeat.unfilled));
                Step::Loop(Loop {
                    origin,
                    condition,
                    predicate,
                    trips,
                    body,
                    swaps,
                    overwritten,
                    unfilled,
                    independent,
                })
            }
            Step::Branch(index, _) => Step::Branch(name(index), lists),
        };
        (step, peaks.into_iter().max().unwrap_or(0))
    }
}

impl Frame {
    fn push_transfer(&mut self, from: BufferId, to: BufferId) {
        let uses = vec![(from, false), (to, true)];
        self.entries.push(Entry { step: transfer(from, to, None), uses, inner_bytes: 0 });
    }
}
