//! Packing temporary buffers into one arena for each memory space, by when each is live.

use std::collections::{BTreeMap, BTreeSet};

use xlift_hlo::MemorySpace;

use super::{Buffer, BufferId, Home, Plan, Step};

/// Gives each temporary buffer its offset, and the plan its arena's size.
pub(super) fn place(plan: &mut Plan) {
    // At one time, what starts comes before what ends, and large buffers before small.
    let mut events = Vec::new();
    for (number, span) in plan.lifetimes().into_iter().enumerate() {
        let bytes = plan.bytes(BufferId(number)).next_multiple_of(Plan::ALIGNMENT);
        if let (Some((first, last)), Home::Arena(_), 1..) = (span, &plan.buffers[number].home, bytes) {
            events.extend([(first, false, !bytes, number), (last, true, !bytes, number)]);
        }
    }
    events.sort_unstable();
    let mut arenas = [FreeList::default(), FreeList::default()];
    for (_, ends, inverted, number) in events {
        let Buffer { shape, home: Home::Arena(offset) } = &mut plan.buffers[number] else { continue };
        let free = &mut arenas[shape.memory as usize];
        if ends { free.release(*offset, !inverted) } else { *offset = free.take(!inverted) }
    }
    plan.arena_bytes = arenas[MemorySpace::Device as usize].end;
}

impl Plan {
    /// The first and last step at which each buffer is in use, by their numbers in the [outline](Self::outline).
    pub fn lifetimes(&self) -> Vec<Option<(usize, usize)>> {
        let mut lifetimes = Lifetimes { spans: vec![None; self.buffers.len()], now: 0, loops: Vec::new() };
        lifetimes.visit(&self.steps);
        lifetimes.spans.into_iter().map(|span| span.map(|(first, last)| (first - 1, last - 1))).collect()
    }

    /// The first step at which the most bytes of the arena are in use, and how many those are.
    pub fn peak(&self) -> (usize, usize) {
        let mut changes = BTreeMap::<usize, i128>::new();
        for (buffer, span) in self.ids().zip(self.lifetimes()) {
            let Buffer { shape, home } = &self.buffers[buffer.0];
            if let (Some((first, last)), Home::Arena(_), MemorySpace::Device) = (span, home, shape.memory) {
                *changes.entry(first).or_default() += self.bytes(buffer) as i128;
                *changes.entry(last + 1).or_default() -= self.bytes(buffer) as i128;
            }
        }
        let (mut live, mut peak) = (0, (0, 0));
        for (step, change) in changes {
            live += change;
            peak = if live > peak.1 { (step, live) } else { peak };
        }
        (peak.0, peak.1.try_into().unwrap_or(usize::MAX))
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
                Step::Kernel(_, buffers, _) | Step::Library(_, _, buffers, _) => self.touch(buffers.iter().copied()),
                Step::Copy(from, to, _) => self.touch([*from, *to]),
                Step::Transfer(_, transfer) => self.touch([transfer.from, transfer.to]),
                Step::HostCall(call) => self.touch(call.buffers()),
                Step::Branch(index, branches) => {
                    self.touch([*index]);
                    branches.iter().for_each(|branch| self.visit(branch));
                }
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

/// The gaps in an arena that grows at its end. Sizes saturate, as such an arena cannot be allocated anyway.
#[derive(Default)]
struct FreeList {
    by_offset: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
    end: usize,
}

impl FreeList {
    /// Takes from the smallest gap that fits, or else from the end.
    fn take(&mut self, bytes: usize) -> usize {
        let fitting = self.by_size.range((bytes, 0)..).next().map(|&(_, offset)| offset);
        let offset = fitting.or_else(|| self.gap_ending_at(self.end)).unwrap_or(self.end);
        let spare = self.remove(offset).saturating_sub(bytes);
        if spare > 0 {
            self.release(offset + bytes, spare);
        }
        self.end = self.end.max(offset.saturating_add(bytes));
        offset
    }

    fn release(&mut self, offset: usize, bytes: usize) {
        let start = self.gap_ending_at(offset).unwrap_or(offset);
        let size = self.remove(start).saturating_add(bytes).saturating_add(self.remove(offset.saturating_add(bytes)));
        self.by_offset.insert(start, size);
        self.by_size.insert((size, start));
    }

    fn gap_ending_at(&self, end: usize) -> Option<usize> {
        self.by_offset.range(..end).next_back().filter(|&(start, size)| end - start == *size).map(|(start, _)| *start)
    }

    /// Removes the gap at an offset, and returns its size: zero if there is none.
    fn remove(&mut self, offset: usize) -> usize {
        let size = self.by_offset.remove(&offset).unwrap_or(0);
        self.by_size.remove(&(size, offset));
        size
    }
}
