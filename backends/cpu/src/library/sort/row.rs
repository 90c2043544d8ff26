//! Making the records of a row, and writing its results from them.

use xlift_hlo::Result;

use super::radix::{self, Buckets};
use super::{Crew, Plan, Record, Source, Space, Word, merge};
use crate::library::{Comparator, Shared};

/// One row of the operands and results. Its methods need the buffers of [`Plan::run`], and a space of their own.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub plan: &'a Plan,
    pub buffers: Shared<&'a [*mut u8]>,
    /// The flat position of its first element.
    pub first: usize,
    pub crew: Crew<'a>,
}

impl Row<'_> {
    pub unsafe fn sort(&self, space: Space, comparator: Option<&Comparator<'_>>) -> Result<()> {
        // SAFETY: positions lie within the row and the space.
        unsafe {
            let Some(comparator) = comparator else {
                let record = self.records();
                (0..space.length).for_each(|position| space.records.add(position).write(record(position)));
                return self.finish(radix::sort(space, self.crew)?, 0);
            };
            (0..space.length).for_each(|position| space.records.add(position).write(position as Record));
            let flat = |record: Record| self.first + record as usize * self.plan.call.sizes[2];
            self.finish(merge::sort(space, self.crew, |a, b| comparator(flat(a), flat(b)))?, 0)
        }
    }

    /// Sorts by keys, and touches little of the spare array. The records go straight from the operands to their buckets,
    /// and each bucket's results are written while it is in the cache.
    pub unsafe fn sort_in_buckets(&self, space: Space) -> Result<()> {
        // SAFETY: the segments are disjoint stretches of the row, and the spare array is as long as the row.
        unsafe {
            let varying = radix::varying_bits(space.length, self.crew, self.records())?;
            let buckets = Buckets::split(space, self.crew, self.records(), varying)?;
            buckets.for_each(space.spare, &|segment, start, crew| {
                Row { crew, ..*self }.finish(radix::sort_by_digits(segment, crew)?, start)
            })
        }
    }

    /// Writes the results from `start` on, from records that are sorted by their first word.
    unsafe fn finish(&self, sorted: Space, start: usize) -> Result<()> {
        // SAFETY: each thread writes its own chunk.
        unsafe {
            self.break_ties(sorted, self.plan.words.get(1..).unwrap_or_default())?;
            let sorted = &sorted;
            self.crew.for_each_chunk(sorted.length, |_, chunk| {
                self.store(start + chunk.start, sorted.stretch(chunk).records());
            })
        }
    }

    /// A function from a position in the row to its `word`.
    unsafe fn reader(&self, word: Word) -> impl Source + use<> {
        let first = self.buffers.get()[word.operand].cast::<u32>().wrapping_add(self.first * word.count + word.index);
        let (first, stride) = (Shared(first), self.plan.call.sizes[2] * word.count);
        // SAFETY: the caller asks only for positions in the row.
        move |position| unsafe { *first.get().add(position * stride) }.into()
    }

    /// The records of a sort by keys.
    unsafe fn records(&self) -> impl Source + use<> {
        // SAFETY: the caller asks only for positions in the row.
        let (key, payload) = unsafe {
            let payload = self.plan.payload.map(|operand| self.reader(Word { operand, index: 0, count: 1 }));
            (self.reader(self.plan.words[0]), payload)
        };
        move |position| key(position) << 32 | payload.map_or(position as Record, |payload| payload(position))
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

    /// Writes an element of each result for each record, from `start` on.
    unsafe fn store(&self, start: usize, records: &[Record]) {
        let Plan { call, payload, .. } = self.plan;
        let (operands, results) = self.buffers.get().split_at(call.operands.len());
        let stride = call.sizes[2];
        // SAFETY: the positions, and those in the records, lie within the row.
        unsafe {
            for (&result, &operand) in results.iter().zip(&call.results) {
                let bytes = call.operands[operand].host_bytes();
                let from = operands[operand].add(self.first * bytes);
                let to = result.add((self.first + start * stride) * bytes);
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
