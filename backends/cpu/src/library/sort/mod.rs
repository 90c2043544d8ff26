//! Stable sorts.
//!
//! A row is sorted as [`Record`]s, and the results are then written from them. Short rows go to one thread each, and
//! the threads share a long one.

mod merge;
mod radix;
#[cfg(test)]
mod tests;

use std::ops::Range;

use xlift_codegen::library::{Sort, SortOrder};
use xlift_hlo::{Error, Location, Result};

use super::{Comparator, Shared, part, task_count};
use crate::threads::Team;

/// 32 bits of a key in the high half. In the low half, the element's position in its row, or its one payload.
type Record = u64;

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

    /// The memory for `chunks` threads to sort a row in: two arrays of records, and a histogram for each thread.
    fn row_bytes(&self, chunks: usize) -> usize {
        self.length().saturating_mul(2 * size_of::<Record>()).saturating_add(chunks * size_of::<radix::Histogram>())
    }

    pub fn shared_bytes(&self) -> usize {
        let chunks = chunks(self.length(), MOST_CHUNKS);
        if chunks > 1 { self.row_bytes(chunks) } else { 0 }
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
        if u32::try_from(length).is_err() {
            let what = format!("sort along a dimension of {length} elements");
            return Err(Error::Unsupported { what, location: Location::default() });
        }
        let comparator = match self.call.order {
            SortOrder::Keys(_) => None,
            SortOrder::Comparator => {
                Some(comparator.ok_or_else(|| Error::Internal("a sort has no comparator".into()))?)
            }
        };
        let buffers = Shared(buffers);
        let sort_rows = |rows: Range<usize>, memory: *mut u8, threads: usize| {
            rows.into_iter().try_for_each(|row| {
                let first = row / inner * length * inner + row % inner;
                let row = Row { plan: self, buffers, first, crew: Crew { team, threads } };
                // SAFETY: the caller's buffers, and memory that only this row uses.
                unsafe { row.sort(Space::new(memory, length), comparator) }
            })
        };

        let rows = outer * inner;
        if length > LONGEST_PRIVATE_ROW || rows < chunks(length, team.threads()) {
            return sort_rows(0..rows, workspace, team.threads());
        }
        let cycles_per_element = if comparator.is_some() { 20 * length.ilog2() as usize } else { 20 };
        let tasks = task_count(rows * length * cycles_per_element, team).min(rows);
        team.for_each(tasks, self.row_bytes(1), &|task, scratch| {
            sort_rows(part(rows, 1, tasks, task), scratch, 1).expect("a crew of one never forks");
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
    fn new(memory: *mut u8, length: usize) -> Self {
        let records = memory.cast::<Record>();
        Self {
            records,
            spare: records.wrapping_add(length),
            length,
            histograms: records.wrapping_add(2 * length).cast(),
        }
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

/// One row of the operands and results. Its methods need the buffers of [`Plan::run`], and a space of their own.
struct Row<'a> {
    plan: &'a Plan,
    buffers: Shared<&'a [*mut u8]>,
    /// The flat position of its first element.
    first: usize,
    crew: Crew<'a>,
}

impl Row<'_> {
    unsafe fn sort(&self, space: Space, comparator: Option<&Comparator<'_>>) -> Result<()> {
        let (plan, stride) = (self.plan, self.plan.call.sizes[2]);
        // SAFETY: each thread fills its own chunk, and positions lie within the row.
        unsafe {
            self.crew.for_each_chunk(space.length, |_, chunk| self.load(&space, chunk))?;
            let sorted = if let Some(comparator) = comparator {
                let flat = |record: Record| self.first + record as usize * stride;
                merge::sort(space, self.crew, |a, b| comparator(flat(a), flat(b)))?
            } else {
                let sorted = radix::sort(space, self.crew)?;
                self.break_ties(sorted, plan.words.get(1..).unwrap_or_default())?;
                sorted
            };
            self.crew.for_each_chunk(space.length, |_, chunk| self.store(&sorted, chunk))
        }
    }

    /// A function from a position in the row to its `word`.
    unsafe fn reader(&self, word: Word) -> impl Fn(usize) -> Record + use<> {
        let first = self.buffers.get()[word.operand].cast::<u32>().wrapping_add(self.first * word.count + word.index);
        let stride = self.plan.call.sizes[2] * word.count;
        // SAFETY: the caller asks only for positions in the row.
        move |position| unsafe { *first.add(position * stride) }.into()
    }

    /// Makes the records of `positions`.
    unsafe fn load(&self, space: &Space, positions: Range<usize>) {
        // SAFETY: the positions lie within the row and the space.
        unsafe {
            let records = space.records;
            let key = self.plan.words.first().map(|&word| self.reader(word));
            let payload = self.plan.payload.map(|operand| self.reader(Word { operand, index: 0, count: 1 }));
            match (key, payload) {
                (Some(key), Some(payload)) => positions.for_each(|i| records.add(i).write(key(i) << 32 | payload(i))),
                (Some(key), None) => positions.for_each(|i| records.add(i).write(key(i) << 32 | i as Record)),
                (None, _) => positions.for_each(|i| records.add(i).write(i as Record)),
            }
        }
    }

    /// Sorts each run of equal keys by the less significant `words`.
    unsafe fn break_ties(&self, space: Space, words: &[Word]) -> Result<()> {
        let Some((&word, later_words)) = words.split_first() else { return Ok(()) };
        // SAFETY: the runs are disjoint stretches of the space, whose records hold positions.
        unsafe {
            let key = self.reader(word);
            let mut start = 0;
            while start < space.length {
                let rest = space.stretch(start..space.length).records();
                let run = space.stretch(start..start + rest.iter().take_while(|&&r| r >> 32 == rest[0] >> 32).count());
                start += run.length;
                if run.length > 1 {
                    for record in run.records() {
                        let position = *record as u32;
                        *record = key(position as usize) << 32 | Record::from(position);
                    }
                    run.take_from(radix::sort(run, self.crew)?);
                    self.break_ties(run, later_words)?;
                }
            }
        }
        Ok(())
    }

    /// Writes `positions` of each result.
    unsafe fn store(&self, sorted: &Space, positions: Range<usize>) {
        let Plan { call, payload, .. } = self.plan;
        let (operands, results) = self.buffers.get().split_at(call.operands.len());
        let stride = call.sizes[2];
        // SAFETY: the positions, and those in the records, lie within the row.
        unsafe {
            let records = &*sorted.stretch(positions.clone()).records();
            for (&result, &operand) in results.iter().zip(&call.results) {
                let bytes = call.operands[operand].host_bytes();
                let from = operands[operand].add(self.first * bytes);
                let to = result.add((self.first + positions.start * stride) * bytes);
                match (payload, bytes) {
                    (Some(_), _) if operand == 0 => write(to, stride, records, |record| (record >> 32) as u32),
                    (Some(_), _) => write(to, stride, records, |record| record as u32),
                    (None, 1) => permute::<u8>(from, to, stride, records),
                    (None, 2) => permute::<u16>(from, to, stride, records),
                    (None, 4) => permute::<u32>(from, to, stride, records),
                    (None, _) => permute::<u64>(from, to, stride, records),
                }
            }
        }
    }
}

unsafe fn write<T>(to: *mut u8, stride: usize, records: &[Record], value: impl Fn(Record) -> T) {
    for (index, &record) in records.iter().enumerate() {
        // SAFETY: the caller's row has an element for each record.
        unsafe { to.cast::<T>().add(index * stride).write(value(record)) }
    }
}

unsafe fn permute<T: Copy>(from: *const u8, to: *mut u8, stride: usize, records: &[Record]) {
    // SAFETY: the records hold positions in the caller's row.
    unsafe { write(to, stride, records, |record| *from.cast::<T>().add(record as u32 as usize * stride)) }
}
