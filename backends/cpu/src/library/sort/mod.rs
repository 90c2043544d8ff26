//! Stable sorts.
//!
//! A row is sorted as [`Record`]s, and the results are then written from them. Short rows go to one thread each, and
//! the threads share a long one.

mod merge;
mod radix;
mod row;
#[cfg(test)]
mod tests;

use std::ops::Range;

use xlift_codegen::library::{Sort, SortOrder};
use xlift_hlo::{Error, Result};

use super::{Comparator, Shared, part, share};
use crate::threads::Team;
use row::Row;

/// 32 bits of a key in the high half. In the low half, the element's position in its row, or its one payload.
type Record = u64;

/// A function from a position to its record.
trait Source: Fn(usize) -> Record + Copy + Sync {}

impl<F: Fn(usize) -> Record + Copy + Sync> Source for F {}

/// The longest row that one thread sorts in its scratch.
const LONGEST_PRIVATE_ROW: usize = 1 << 17;
/// The fewest elements of a row that are worth a thread.
const SHORTEST_CHUNK: usize = 1 << 13;
/// The most threads that share a row.
const MOST_CHUNKS: usize = 64;

/// 32 bits of a key: `u32` number `index` of each element's `count` in `operand`.
#[derive(Clone, Copy)]
struct Word {
    operand: usize,
    index: usize,
    count: usize,
}

/// A sort, ready to run.
pub(super) struct Plan {
    call: Sort,
    /// The most significant first. A sort by comparator has none.
    words: Vec<Word>,
    /// The operand that records carry in place of positions, when they then hold all that the results need.
    payload: Option<usize>,
}

impl Plan {
    pub fn new(call: &Sort) -> Self {
        let keys = if let SortOrder::Keys(keys) = call.order { keys } else { 0 };
        let words: Vec<_> = (0..keys)
            .flat_map(|operand| {
                let count = call.operands[operand].host_bytes() / 4;
                (0..count).rev().map(move |index| Word { operand, index, count })
            })
            .collect();
        let payload = call.results.iter().copied().max().filter(|&payload| {
            words.len() == 1
                && call.sizes[1] >= radix::SHORTEST
                && call.operands[payload].host_bytes() == 4
                && call.results.iter().all(|&operand| operand == 0 || operand == payload)
        });
        Self { call: call.clone(), words, payload }
    }

    fn length(&self) -> usize {
        self.call.sizes[1]
    }

    /// The memory for `chunks` threads to sort a row in: a histogram for each, its records, and a spare array.
    fn row_bytes(&self, chunks: usize) -> usize {
        let histograms = chunks * size_of::<radix::Histogram>();
        self.length().saturating_mul(2 * size_of::<Record>()).saturating_add(histograms)
    }

    pub fn shared_bytes(&self) -> usize {
        let chunks = chunks(self.length(), MOST_CHUNKS);
        if chunks > 1 { self.row_bytes(chunks) } else { 0 }
    }

    pub fn task_bytes(&self) -> usize {
        if self.length() > LONGEST_PRIVATE_ROW { 0 } else { self.row_bytes(1) }
    }

    /// # Safety
    /// As for [`super::Routine::run`].
    pub unsafe fn run(
        &self,
        buffers: &[*mut u8],
        workspace: *mut u8,
        comparator: Option<&Comparator<'_>>,
        team: &Team,
    ) -> Result<()> {
        let [outer, length, inner] = self.call.sizes;
        let comparator = match self.call.order {
            SortOrder::Keys(_) => None,
            SortOrder::Comparator => {
                Some(comparator.ok_or_else(|| Error::Internal("a sort has no comparator".into()))?)
            }
        };
        let buffers = Shared(buffers);
        let row = |row: usize, threads: usize| {
            let first = row / inner * length * inner + row % inner;
            Row { plan: self, buffers, first, crew: Crew { team, threads } }
        };

        let rows = outer * inner;
        if length > LONGEST_PRIVATE_ROW || rows < chunks(length, team.threads()) {
            let space = Space::new(workspace, length, chunks(length, MOST_CHUNKS));
            // SAFETY: the caller's buffers and workspace.
            return (0..rows).map(|index| row(index, team.threads())).try_for_each(|row| unsafe {
                if comparator.is_some() { row.sort(space, comparator) } else { row.sort_in_buckets(space) }
            });
        }
        let cycles_per_element = if comparator.is_some() { 20 * length.ilog2() as usize } else { 20 };
        share(rows, length * cycles_per_element, self.task_bytes(), team, &|index, scratch| {
            // SAFETY: the caller's buffers, and memory that only this row uses.
            let sorted = unsafe { row(index, 1).sort(Space::new(scratch, length, 1), comparator) };
            sorted.expect("a crew of one never forks");
        })
    }
}

/// How many of `threads` share `length` elements.
fn chunks(length: usize, threads: usize) -> usize {
    (length / SHORTEST_CHUNK).clamp(1, threads.min(MOST_CHUNKS))
}

/// The threads that work on one row.
#[derive(Clone, Copy)]
struct Crew<'a> {
    team: &'a Team,
    threads: usize,
}

impl Crew<'_> {
    fn for_each(self, tasks: usize, task: impl Fn(usize) + Sync) -> Result<()> {
        if self.threads == 1 || tasks == 1 {
            (0..tasks).for_each(task);
            return Ok(());
        }
        self.team.for_each(tasks, 0, &|index, _| task(index))
    }

    fn chunks(self, length: usize) -> usize {
        chunks(length, self.threads)
    }

    /// Calls `task` with the index and the range of each thread's chunk of `0..length`.
    fn for_each_chunk(self, length: usize, task: impl Fn(usize, Range<usize>) + Sync) -> Result<()> {
        let chunks = self.chunks(length);
        self.for_each(chunks, |chunk| task(chunk, part(length, 1, chunks, chunk)))
    }
}

/// The records of a stretch of a row, and the memory to sort them with.
#[derive(Clone, Copy)]
struct Space {
    records: *mut Record,
    spare: *mut Record,
    length: usize,
    histograms: *mut radix::Histogram,
}

// SAFETY: it only carries addresses; each dereference is justified where it happens.
unsafe impl Sync for Space {}

impl Space {
    fn new(memory: *mut u8, length: usize, chunks: usize) -> Self {
        let histograms = memory.cast::<radix::Histogram>();
        let records = histograms.wrapping_add(chunks).cast::<Record>();
        Self { records, spare: records.wrapping_add(length), length, histograms }
    }

    fn stretch(&self, range: Range<usize>) -> Self {
        let (records, spare) = (self.records.wrapping_add(range.start), self.spare.wrapping_add(range.start));
        Self { records, spare, length: range.len(), ..*self }
    }

    /// The same stretch, after a pass has moved its records to the spare array.
    fn flipped(&self) -> Self {
        Self { records: self.spare, spare: self.records, ..*self }
    }

    /// # Safety
    /// The records are initialised, and nothing else touches them while the slice lives.
    unsafe fn records<'a>(&self) -> &'a mut [Record] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.records, self.length) }
    }

    /// # Safety
    /// The records are initialised, and nothing writes them while the function is used.
    unsafe fn reader(&self) -> impl Source + use<> {
        let records = Shared(self.records);
        // SAFETY: the caller asks only for positions in the stretch.
        move |position| unsafe { *records.get().add(position) }
    }

    /// Moves the records of `sorted`, which is this stretch or its flip, to this stretch's own array.
    ///
    /// # Safety
    /// As for [`Self::records`].
    unsafe fn take_from(&self, sorted: Self) {
        if sorted.records != self.records {
            // SAFETY: the two arrays are disjoint and equally long.
            unsafe { self.records.copy_from_nonoverlapping(sorted.records, self.length) }
        }
    }
}
