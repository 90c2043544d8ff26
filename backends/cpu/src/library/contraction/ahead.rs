//! Fetching the next blocks of the arrays while this one is multiplied, so that memory and arithmetic overlap.

use std::ops::Range;

use super::problem::Matrices;
use super::source::Matrix;
use crate::library::vector::{CACHE_LINE, prefetch_into, prefetch_to_write};

/// The unit of a pace that fetches one cache line in each turn.
const LINE: usize = 256;
/// Runs with this many times the bytes of the elements that they are for would only fill the cache.
const SPARSE: usize = 4;
/// Adjacent bytes are cut into runs this long, so that they can be shared out.
const PIECE: usize = 16 * CACHE_LINE;

/// Evenly spaced runs of bytes. Fetching never faults, so they may be a guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Runs {
    pub first: *const u8,
    pub count: usize,
    pub bytes: usize,
    pub stride: usize,
}

impl Runs {
    pub const NONE: Self = Self { first: std::ptr::null(), count: 0, bytes: 0, stride: 0 };

    pub fn adjacent(first: *const u8, bytes: usize) -> Self {
        let before = first.addr() % CACHE_LINE;
        Self { first: first.wrapping_sub(before), count: (before + bytes).div_ceil(PIECE), bytes: PIECE, stride: PIECE }
    }

    /// Runs that cover a block of `matrix`, which is one of `side`. There are none if it is scattered or reversed.
    pub fn of(side: &Matrices, matrix: Matrix, rows: Range<usize>, columns: Range<usize>) -> Self {
        if rows.is_empty() || columns.is_empty() {
            return Self::NONE;
        }
        let wanted = side.bytes(rows.len() * columns.len());
        let mut ways = [(&side.rows, rows), (&side.columns, columns)]
            .map(|(walk, indices)| (walk.offset(indices.end - 1) - walk.offset(indices.start), walk, indices));
        ways.sort_by_key(|&(distance, ..)| distance);
        let [(distance, near, within), (_, far, across)] = ways;
        let (Ok(distance), Some(slabs)) = (usize::try_from(distance), far.slabs(across)) else { return Self::NONE };
        let first = matrix.address(near.offset(within.start) + slabs.first, side.bits);
        let (bytes, stride) = (side.bytes(distance + slabs.length), side.bytes(slabs.stride));
        let runs = if stride > bytes {
            let before = first.addr() % CACHE_LINE;
            Self { first: first.wrapping_sub(before), count: slabs.count, bytes: before + bytes, stride }
        } else {
            Self::adjacent(first, (slabs.count - 1) * stride + bytes)
        };
        if runs.count * runs.bytes > SPARSE * wanted { Self::NONE } else { runs }
    }

    /// The runs that fall to `part` of `0..total`.
    pub fn part(self, part: &Range<usize>, total: usize) -> Self {
        let [start, end] = [part.start, part.end].map(|index| index * self.count / total);
        Self { first: self.first.wrapping_add(start * self.stride), count: end - start, ..self }
    }

    /// Removes the first `count` runs, and calls `visit` for each of their cache lines.
    #[inline(always)]
    fn take(&mut self, count: usize, visit: impl Fn(*const u8)) {
        for _ in 0..count.min(self.count) {
            (0..self.bytes).step_by(CACHE_LINE).for_each(|line| visit(self.first.wrapping_add(line)));
            (self.first, self.count) = (self.first.wrapping_add(self.stride), self.count - 1);
        }
    }
}

/// A few short runs that are fetched before each tile: some to be read, and some to be written.
#[derive(Clone, Copy)]
pub(super) struct Bursts {
    runs: [Runs; 2],
    each: [usize; 2],
}

impl Bursts {
    pub fn new(read: Runs, written: Runs, tiles: usize) -> Self {
        Self { runs: [read, written], each: [read, written].map(|runs| runs.count.div_ceil(tiles)) }
    }

    #[inline(never)]
    pub fn burst(&mut self) {
        self.runs[0].take(self.each[0], |line| prefetch_into::<2>(line.cast()));
        self.runs[1].take(self.each[1], prefetch_to_write);
    }
}

/// Runs that are on their way to the second-level cache, a few lines in each turn of a kernel's loop.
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

    /// Spreads runs over this many turns.
    pub fn new(Runs { first, count, bytes, stride }: Runs, turns: usize) -> Self {
        let pace = (count * bytes.div_ceil(CACHE_LINE) * LINE).div_ceil(turns.max(1));
        Self { next: first.cast(), run: first.cast(), run_bytes: bytes, stride: stride as isize, pace, credit: 0 }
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
