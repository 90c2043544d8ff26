//! Loops whose iterations can run at the same time, and the stores that a loop makes needless.

use std::ops::Range;

use rustc_hash::FxHashSet;
use xlift_hlo::ElementType;

use super::{BufferId, Loop, Plan, Step};

/// What lets threads share the iterations of a [`Loop`] with known trips. Each needs its own counter and
/// temporaries. Iterations read nothing that another writes, and write different bytes of the other buffers.
#[derive(Clone, Debug)]
pub struct Independent {
    /// The integer that counts iterations.
    pub counter: BufferId,
    /// Its type, which is not packed.
    pub element: ElementType,
    /// Its first value.
    pub first: i64,
    /// What each iteration adds to it.
    pub step: i64,
    /// The numbers of the buffers that only the loop uses.
    pub temporaries: Range<usize>,
    /// The exception: the last of every so many iterations may write where the one before does, and so must follow it.
    pub period: Option<u64>,
}

impl Loop {
    /// Whether one of the buffers that it uses is a temporary of its own. Those are made from its predicate on.
    pub fn owns(&self, buffer: BufferId) -> bool {
        buffer >= self.predicate
    }
}

impl Step {
    /// Calls `visit` on it and on each step inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Step)) {
        visit(self);
        match self {
            Self::Loop(repeat) => repeat.condition.iter().chain(&repeat.body).for_each(|step| step.walk(visit)),
            Self::Branch(_, branches) => branches.iter().flatten().for_each(|step| step.walk(visit)),
            _ => {}
        }
    }

    /// The buffers that it uses, and that the steps inside it do, perhaps with repeats.
    pub fn buffers(&self) -> Vec<BufferId> {
        let mut buffers = Vec::new();
        self.walk(&mut |step| match step {
            Self::Kernel(_, own, _) | Self::Library(_, _, own, _) => buffers.extend(own),
            Self::Copy(from, to, _) => buffers.extend([from, to]),
            Self::Transfer(_, transfer) => buffers.extend([transfer.from, transfer.to]),
            Self::HostCall(call) => buffers.extend(call.buffers()),
            Self::Loop(repeat) => {
                buffers.extend(repeat.swaps.iter().flat_map(|&(a, b)| [a, b]).chain([repeat.predicate]))
            }
            Self::Branch(index, _) => buffers.push(*index),
        });
        buffers
    }
}

impl Plan {
    /// The buffers that a step writes, apart from those that the steps inside it do.
    pub fn written(&self, step: &Step) -> Vec<BufferId> {
        match step {
            Step::Kernel(number, buffers, _) => buffers[self.kernels[*number].inputs..].into(),
            Step::Library(call, _, buffers, _) => buffers[call.operands()..].into(),
            Step::Copy(_, to, _) => vec![*to],
            Step::Transfer(_, transfer) => vec![transfer.to],
            Step::HostCall(call) => call.results.iter().map(|(buffer, _)| *buffer).collect(),
            Step::Loop(repeat) => repeat.swaps.iter().flat_map(|&(state, next)| [state, next]).collect(),
            Step::Branch(..) => Vec::new(),
        }
    }

    /// These steps without those whose results a later loop [overwrites](super::Loop::overwritten) unread.
    pub fn needed<'a>(&self, steps: &'a [Step]) -> Vec<&'a Step> {
        let mut unread = FxHashSet::default();
        let is_needed = |step: &&Step| {
            let is_plain = matches!(step, Step::Kernel(..) | Step::Copy(..));
            if is_plain && !unread.is_empty() && self.written(step).iter().all(|buffer| unread.contains(buffer)) {
                return false;
            }
            if !unread.is_empty() {
                step.buffers().iter().for_each(|buffer| _ = unread.remove(buffer));
            }
            if let Step::Loop(repeat) = step {
                unread.extend(repeat.overwritten.iter().copied());
            }
            true
        };
        let mut needed: Vec<_> = steps.iter().rev().filter(is_needed).collect();
        needed.reverse();
        needed
    }
}
