//! Fetching the next block of an operand while this one is multiplied, so that memory and arithmetic overlap.

use crate::library::vector::{CACHE_LINE, prefetch_into};

/// The unit of a pace that fetches one cache line in each turn.
const LINE: usize = 256;

/// Evenly spaced runs of bytes that are on their way to the second-level cache.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    next: *const i8,
    /// The run that `next` is in.
    run: *const i8,
    run_bytes: usize,
    stride: isize,
    pace: usize,
    credit: usize,
}

impl Ahead {
    pub const NOTHING: Self =
        Self { next: std::ptr::null(), run: std::ptr::null(), run_bytes: 0, stride: 0, pace: 0, credit: 0 };

    /// Spreads `runs` of `run_bytes`, which start `stride` apart, over this many turns.
    pub fn new(first: *const u8, runs: usize, run_bytes: usize, stride: isize, turns: usize) -> Self {
        let (run, run_bytes) = (first.cast::<i8>(), run_bytes + first.addr() % CACHE_LINE);
        let pace = (runs * run_bytes.div_ceil(CACHE_LINE) * LINE).div_ceil(turns.max(1));
        Self { next: run, run, run_bytes, stride, pace, credit: 0 }
    }

    #[inline(always)]
    pub fn turn(&mut self) {
        self.credit += self.pace;
        while self.credit >= LINE {
            self.credit -= LINE;
            prefetch_into::<2>(self.next);
            self.next = self.next.wrapping_add(CACHE_LINE);
            if self.next >= self.run.wrapping_add(self.run_bytes) {
                self.run = self.run.wrapping_offset(self.stride);
                self.next = self.run;
            }
        }
    }
}
