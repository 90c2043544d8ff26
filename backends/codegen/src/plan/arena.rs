//! Packing temporary buffers into one arena for each memory space, by when each is live.

use std::collections::{BTreeMap, BTreeSet};

use xlift_hlo::MemorySpace;

use super::{Buffer, BufferId, Home, Plan};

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
