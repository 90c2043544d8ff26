//! When each buffer is in use, and how much memory that takes at each step.

use std::iter;
use std::ops::Range;

use xlift_hlo::MemorySpace;

use super::{BufferId, Plan, Step};

impl Plan {
    /// The first and last step at which each buffer is in use, by their numbers in the [outline](Self::outline).
    pub fn lifetimes(&self) -> Vec<Option<(usize, usize)>> {
        let mut lifetimes = Lifetimes { spans: vec![None; self.buffers.len()], now: 0, loops: Vec::new() };
        lifetimes.visit(&self.steps);
        lifetimes.spans.into_iter().map(|span| span.map(|(first, last)| (first - 1, last - 1))).collect()
    }

    /// The first step at which the most bytes of the arena are in use, and how many those are.
    pub fn peak(&self) -> (usize, usize) {
        let is_counted = |id: BufferId| self.is_temporary(id) && self.buffers[id.0].shape.memory == MemorySpace::Device;
        let stay = |(id, span): (BufferId, Option<(usize, usize)>)| {
            span.filter(|_| is_counted(id)).map(|(first, last)| (first..last + 1, self.bytes(id)))
        };
        let stays: Vec<_> = self.ids().zip(self.lifetimes()).filter_map(stay).collect();
        let steps = stays.iter().map(|(times, _)| times.end).max().unwrap_or(0);
        let live = pressure(iter::repeat_n(0, steps), stays.into_iter()).into_iter().enumerate();
        // Backwards, since `max_by_key` takes the last of equals.
        let (step, bytes) = live.rev().max_by_key(|&(_, bytes)| bytes).unwrap_or_default();
        (step, bytes.try_into().unwrap_or(usize::MAX))
    }
}

/// The first and last time at which each buffer is used.
struct Lifetimes {
    spans: Vec<Option<(usize, usize)>>,
    now: usize,
    /// For each loop being visited, outermost first: its start, and the buffers from before it that it uses.
    loops: Vec<(usize, Vec<BufferId>)>,
}

impl Lifetimes {
    fn visit(&mut self, steps: &[Step]) {
        for step in steps {
            self.now += 1;
            match step {
                Step::Loop(repeat) => {
                    self.touch(repeat.carried());
                    self.loops.push((self.now, repeat.carried().collect()));
                    self.visit(&repeat.condition);
                    self.now += 1;
                    self.touch([repeat.predicate]);
                    self.visit(&repeat.body);
                    // The next iteration needs these again.
                    let outer = self.loops.pop().map(|(_, buffers)| buffers);
                    self.touch(outer.into_iter().flatten());
                }
                _ => {
                    self.touch(step.own_buffers());
                    step.lists().into_iter().for_each(|branch| self.visit(branch));
                }
            }
        }
    }

    fn touch(&mut self, buffers: impl IntoIterator<Item = BufferId>) {
        for buffer in buffers {
            let (first, last) = self.spans[buffer.0].get_or_insert((self.now, self.now));
            *last = self.now;
            if let Some((_, outer)) = self.loops.iter_mut().find(|(start, _)| *first <= *start) {
                outer.push(buffer);
            }
        }
    }
}

/// For each step, its own bytes and those of the stays that cover it.
pub(super) fn pressure(
    own: impl ExactSizeIterator<Item = u128>,
    stays: impl Iterator<Item = (Range<usize>, usize)>,
) -> Vec<u128> {
    let mut changes = vec![0i128; own.len() + 1];
    for (times, bytes) in stays {
        changes[times.start] += bytes as i128;
        changes[times.end] -= bytes as i128;
    }
    let mut live = 0;
    let each = |(own, change): (u128, i128)| {
        live += change;
        own + live as u128
    };
    own.zip(changes).map(each).collect()
}
