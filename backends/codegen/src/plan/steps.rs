//! Walking the steps of a plan, and the buffers that each uses.

use super::{BufferId, HostCall, Loop, Plan, Step, Transfer};

impl Step {
    /// The lists of steps inside it: a loop's condition and body, or the branches.
    pub(super) fn lists(&self) -> Vec<&Vec<Step>> {
        match self {
            Self::Loop(repeat) => vec![&repeat.condition, &repeat.body],
            Self::Branch(_, branches) => branches.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The same, to change them.
    pub(super) fn lists_mut(&mut self) -> Vec<&mut Vec<Step>> {
        match self {
            Self::Loop(repeat) => vec![&mut repeat.condition, &mut repeat.body],
            Self::Branch(_, branches) => branches.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on it and on each step inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Step)) {
        visit(self);
        self.lists().into_iter().flatten().for_each(|step| step.walk(visit));
    }

    /// The number of steps in it, itself included.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    /// The buffers that it uses, apart from those that only the steps inside it do.
    pub(super) fn own_buffers(&self) -> Vec<BufferId> {
        match self {
            Self::Kernel(_, buffers, _) | Self::Library(_, _, buffers, _) => buffers.clone(),
            Self::Copy(from, to, _) | Self::Transfer(_, Transfer { from, to, .. }) => vec![*from, *to],
            Self::HostCall(call) => call.buffers().collect(),
            Self::Loop(repeat) => repeat.swapped().chain([repeat.predicate]).collect(),
            Self::Branch(index, _) => vec![*index],
        }
    }

    /// The buffers that it uses, and that the steps inside it do, perhaps with repeats.
    pub fn buffers(&self) -> Vec<BufferId> {
        let mut buffers = Vec::new();
        self.walk(&mut |step| buffers.extend(step.own_buffers()));
        buffers
    }
}

impl HostCall {
    /// The buffers of its arguments, then those of its results.
    pub fn buffers(&self) -> impl Iterator<Item = BufferId> {
        self.arguments.iter().chain(&self.results).map(|(buffer, _)| *buffer)
    }
}

impl Loop {
    /// Whether one of the buffers that it uses is a temporary of its own. Those are made from its predicate on.
    pub fn owns(&self, buffer: BufferId) -> bool {
        buffer >= self.predicate
    }

    /// Both buffers of each of its [swaps](Self::swaps).
    pub(super) fn swapped(&self) -> impl Iterator<Item = BufferId> {
        self.swaps.iter().flat_map(|&(state, next)| [state, next])
    }

    /// The buffers that carry something from one iteration to the next, though no step before the loop may write them.
    pub(super) fn carried(&self) -> impl Iterator<Item = BufferId> {
        let stored = self.body.iter().flat_map(|step| match step {
            Step::Transfer(_, Transfer { from, to, rows: Some(rows) }) if rows.is_store && rows.step != 0 => {
                [Some(*to), (rows.trips.start > 0).then_some(*from)]
            }
            _ => [None, None],
        });
        self.swapped().chain(stored.flatten()).chain(self.unfilled.iter().copied())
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
            Step::Loop(repeat) => repeat.swapped().collect(),
            Step::Branch(..) => Vec::new(),
        }
    }

    /// Calls `visit` on every step, those in loops and branches too.
    pub fn for_each_step<'a>(&'a self, mut visit: impl FnMut(&'a Step)) {
        self.steps.iter().for_each(|step| step.walk(&mut visit));
    }
}
