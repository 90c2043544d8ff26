//! A radix sort of records by their high halves.
//!
//! Records that one thread keeps in its cache are sorted from the least significant digit up. Others are first split by
//! their most significant digit, so that they cross between caches once and not in every pass.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use xlift_hlo::Result;

use super::{Crew, Record, Source, Space};

/// Fewer records than this are compared as whole numbers, which is stable only if their low halves are positions.
pub(super) const SHORTEST: usize = 256;
/// Up to this many, counting the smaller records of each is faster than any sort that branches.
const LONGEST_RANKED: usize = 24;
/// The most records that one thread sorts without splitting them first.
pub(super) const LONGEST_UNSPLIT: usize = 1 << 18;
/// After a split, neighbouring buckets are sorted together up to this many records, which pays for their histograms.
const SEGMENT: usize = 1 << 13;
/// The records that are read before any is written, so that reads need not wait for the addresses of writes.
const BATCH: usize = 8;
/// Wider digits scatter to more lines than the caches keep open.
const MOST_DIGIT_BITS: u32 = 11;

/// One thread's count of each digit, and then where it puts the next record with that digit.
pub(super) type Histogram = [u32; 1 << MOST_DIGIT_BITS];

/// Sorts the records stably, and returns the space or its flip: whichever holds them.
///
/// # Safety
/// Nothing else touches `space`, which has initialised records, and a histogram for each of the crew's chunks.
pub(super) unsafe fn sort(space: Space, crew: Crew<'_>) -> Result<Space> {
    // SAFETY: the caller's promise.
    let records = unsafe { space.records() };
    if records.len() <= LONGEST_RANKED {
        for record in &*records {
            // SAFETY: the records are distinct, so their ranks are the places of the spare array.
            unsafe { space.spare.add(records.iter().filter(|&other| other < record).count()).write(*record) };
        }
        return Ok(space.flipped());
    }
    if records.len() < SHORTEST {
        records.sort_unstable();
        return Ok(space);
    }
    // SAFETY: the caller's promise.
    unsafe { sort_by_digits(space, crew) }
}

/// Like [`sort`], but stable whatever the low halves are.
pub(super) unsafe fn sort_by_digits(mut space: Space, crew: Crew<'_>) -> Result<Space> {
    // SAFETY: the caller's promise.
    unsafe {
        if space.records().is_sorted_by_key(|record| record >> 32) {
            return Ok(space);
        }
        let mut varying = varying_bits(space.length, crew, space.reader())?;
        let span = Record::BITS - varying.leading_zeros() - varying.trailing_zeros();
        if span > MOST_DIGIT_BITS && (crew.chunks(space.length) > 1 || space.length > LONGEST_UNSPLIT) {
            let buckets = Buckets::split(space.flipped(), crew, space.reader(), varying)?;
            buckets.for_each(space.records, &|segment, _, crew| {
                sort_by_digits(segment, crew).map(|sorted| segment.take_from(sorted))
            })?;
            return Ok(space.flipped());
        }
        // A pass clears and sums its histogram, so that should be small beside the records.
        let most_bits = (space.length.ilog2() - 1).clamp(8, MOST_DIGIT_BITS);
        let mask = (1 << span.div_ceil(span.div_ceil(most_bits))) - 1;
        while varying != 0 {
            let shift = varying.trailing_zeros();
            varying &= !(mask << shift);
            pass(space.flipped(), crew, space.reader(), shift, mask as usize)?;
            space = space.flipped();
        }
    }
    Ok(space)
}

/// The bits of the key in which some of `length` records differ.
pub(super) fn varying_bits(length: usize, crew: Crew<'_>, record: impl Source) -> Result<Record> {
    let (varying, first) = (AtomicU64::new(0), record(0));
    crew.for_each_chunk(length, |_, chunk| {
        varying.fetch_or(chunk.fold(0, |bits, at| bits | record(at) ^ first), Relaxed);
    })?;
    Ok(varying.into_inner() >> 32 << 32)
}

/// Records in the order of their top digit.
pub(super) struct Buckets<'a> {
    space: Space,
    crew: Crew<'a>,
    ends: Histogram,
}

impl<'a> Buckets<'a> {
    /// Fills the records of `space`, and leaves its spare array alone.
    ///
    /// # Safety
    /// As for [`sort`], but the records need not be initialised.
    pub unsafe fn split(space: Space, crew: Crew<'a>, record: impl Source, varying: Record) -> Result<Self> {
        let shift = (Record::BITS - varying.leading_zeros()).saturating_sub(MOST_DIGIT_BITS).max(32);
        // SAFETY: the caller's promise.
        unsafe {
            pass(space, crew, record, shift, usize::MAX)?;
            Ok(Self { space, crew, ends: *space.histograms.add(crew.chunks(space.length) - 1) })
        }
    }

    /// A segment that would keep one thread busy long after the others gets the whole crew.
    fn is_large(&self, segment: &Range<usize>) -> bool {
        segment.len() > (self.space.length / self.crew.chunks(self.space.length) / 2).max(SEGMENT)
    }

    /// The spare records for each chunk. Together they are no more than there are records, and for most keys far fewer.
    fn share(&self) -> usize {
        segments(&self.ends).filter(|segment| !self.is_large(segment)).map(|it| it.len()).max().unwrap_or(0)
    }

    /// Calls `finish` with each segment, its start, and the threads that may work on it.
    ///
    /// # Safety
    /// Nothing else touches `spare`, which is as long as the records.
    pub unsafe fn for_each(
        &self,
        spare: *mut Record,
        finish: &(dyn Fn(Space, usize, Crew<'_>) -> Result<()> + Sync),
    ) -> Result<()> {
        let (space, crew, share) = (&Space { spare, ..self.space }, self.crew, self.share());
        let own = |segment: Range<usize>, chunk: usize| Space {
            spare: space.spare.wrapping_add(chunk * share),
            histograms: space.histograms.wrapping_add(chunk),
            ..space.stretch(segment)
        };
        crew.for_each_chunk(space.length, |chunk, range| {
            for segment in segments(&self.ends).filter(|it| range.contains(&it.start) && !self.is_large(it)) {
                let alone = Crew { threads: 1, ..crew };
                finish(own(segment.clone(), chunk), segment.start, alone).expect("a crew of one never forks");
            }
        })?;
        let mut large = segments(&self.ends).filter(|segment| self.is_large(segment));
        large.try_for_each(|segment| finish(own(segment.clone(), 0), segment.start, crew))
    }
}

/// The buckets that end at `ends`, joined while they fit in a [`SEGMENT`].
fn segments(ends: &Histogram) -> impl Iterator<Item = Range<usize>> {
    let mut ends = ends.iter().map(|&end| end as usize).peekable();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = std::mem::replace(&mut end, ends.next()?);
        while let Some(next) = ends.next_if(|&next| next - start <= SEGMENT) {
            end = next;
        }
        Some(start..end)
    })
}

/// Fills the records of `space`, in the order of one digit. The last chunk's histogram is left with the end of each
/// bucket.
unsafe fn pass(space: Space, crew: Crew<'_>, record: impl Source, shift: u32, mask: usize) -> Result<()> {
    let space = &space;
    let mask = mask & ((1 << MOST_DIGIT_BITS) - 1);
    let digit = move |record: Record| (record >> shift) as usize & mask;
    // SAFETY: a chunk has its own records and histogram, and the sums give each record its own place.
    unsafe {
        crew.for_each_chunk(space.length, move |chunk, range| {
            let counts = space.histograms.add(chunk).cast::<u32>();
            counts.write_bytes(0, mask + 1);
            in_batches(range, record, digit, |digit, _| *counts.add(digit) += 1);
        })?;
        let (chunks, mut start) = (crew.chunks(space.length), 0);
        for digit in 0..=mask {
            for chunk in 0..chunks {
                start += space.histograms.add(chunk).cast::<u32>().add(digit).replace(start);
            }
        }
        crew.for_each_chunk(space.length, move |chunk, range| {
            let (places, records) = (space.histograms.add(chunk).cast::<u32>(), space.records);
            let claim = |record: Record| {
                let place = places.add(digit(record));
                records.add(place.replace(*place + 1) as usize)
            };
            in_batches(range, record, claim, |to, record| to.write(record));
        })
    }
}

/// Calls `prepare` for a batch of the records in `range`, then `finish` for that batch, and so on.
#[inline(always)]
fn in_batches<T: Copy>(
    range: Range<usize>,
    record: impl Source,
    prepare: impl Fn(Record) -> T,
    finish: impl Fn(T, Record),
) {
    let end = range.end - range.len() % BATCH;
    for first in (range.start..end).step_by(BATCH) {
        let mut batch = [0; BATCH];
        (first..).zip(&mut batch).for_each(|(at, slot)| *slot = record(at));
        batch.map(&prepare).into_iter().zip(batch).for_each(|(prepared, record)| finish(prepared, record));
    }
    (end..range.end).map(record).for_each(|record| finish(prepare(record), record));
}
