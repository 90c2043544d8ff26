//! Which earlier accesses a thread is sure to have seen.

use crate::lanes::{ALL, Mask, WARP, lanes};

/// Who made an access, when, and whether it was strong. The default is no access, which is before everything.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp(u64);

impl Stamp {
    pub fn is_some(self) -> bool {
        self.0 != 0
    }

    pub fn is_strong(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn thread(self) -> usize {
        (self.0 >> 1) as usize % 1024
    }

    fn time(self) -> u64 {
        self.0 >> 11
    }
}

/// When the lanes of a warp last met.
#[derive(Default)]
struct Meetings {
    whole_warp: u64,
    /// By pair of lanes. It is empty until part of the warp meets.
    pairs: Vec<[u64; WARP]>,
}

/// A clock that ticks at each start of a block, barrier and fence, and the times of the latest of those.
#[derive(Default)]
pub struct Order {
    now: u64,
    block_start: u64,
    last_barrier: u64,
    warps: [Meetings; 1024 / WARP],
    /// For each block that has had a fence, its start and its last fence.
    fenced: Vec<(u64, u64)>,
    /// Whether this block has read by a strong access, and so may know that an earlier block has passed a fence.
    pub has_observed: bool,
}

impl Order {
    pub fn start_block(&mut self) {
        self.barrier();
        (self.block_start, self.has_observed) = (self.now, false);
    }

    pub fn barrier(&mut self) {
        self.now += 1;
        self.last_barrier = self.now;
    }

    pub fn warp_barrier(&mut self, warp: usize, members: Mask) {
        self.now += 1;
        let meetings = &mut self.warps[warp];
        if members == ALL {
            meetings.whole_warp = self.now;
            return;
        }
        meetings.pairs.resize(WARP, [0; WARP]);
        for lane in lanes(members) {
            lanes(members).for_each(|other| meetings.pairs[lane][other] = self.now);
        }
    }

    pub fn fence(&mut self) {
        self.now += 1;
        self.fenced.pop_if(|(start, _)| *start == self.block_start);
        self.fenced.push((self.block_start, self.now));
    }

    #[inline]
    pub fn stamp(&self, thread: usize, strong: bool) -> Stamp {
        Stamp(self.now << 11 | (thread as u64) << 1 | u64::from(strong))
    }

    pub fn is_in_this_block(&self, stamp: Stamp) -> bool {
        stamp.time() >= self.block_start
    }

    /// Whether an access happens before whatever a thread of this block does now.
    #[inline(always)]
    pub fn precedes(&self, earlier: Stamp, thread: usize) -> bool {
        let (time, other) = (earlier.time(), earlier.thread());
        if time < self.block_start {
            return time == 0 || self.has_observed && self.was_fenced(time);
        }
        if time < self.last_barrier || other == thread {
            return true;
        }
        let meetings = &self.warps[thread / WARP];
        other / WARP == thread / WARP
            && (time < meetings.whole_warp
                || meetings.pairs.get(thread % WARP).is_some_and(|it| time < it[other % WARP]))
    }

    #[cold]
    fn was_fenced(&self, time: u64) -> bool {
        let later = self.fenced.partition_point(|&(start, _)| start <= time);
        later > 0 && time < self.fenced[later - 1].1
    }
}
