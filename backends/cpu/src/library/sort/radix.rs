//! A radix sort of records by their high halves.
//!
//! Records that one thread keeps in its cache are sorted from the least significant digit up. Others are first split by
//! their most significant digit, so that they cross between caches once and not in every pass.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use xlift_hlo::Result;

use super::{Crew, Record, Space};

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
unsafe fn sort_by_digits(mut space: Space, crew: Crew<'_>) -> Result<Space> {
    // SAFETY: the caller's promise.
    let records = unsafe { space.records() };
    if records.is_sorted_by_key(|record| record >> 32) {
        return Ok(space);
    }

    let varying = AtomicU64::new(0);
    crew.for_each_chunk(records.len(), |_, chunk| {
        varying.fetch_or(records[chunk].iter().fold(0, |bits, record| bits | record ^ records[0]), Relaxed);
    })?;
    let mut varying = varying.into_inner() >> 32 << 32;

    // A pass clears and sums its histogram, so that should be small beside the records.
    let most_bits = (space.length.ilog2() - 1).clamp(8, MOST_DIGIT_BITS);
    let span = Record::BITS - varying.leading_zeros() - varying.trailing_zeros();
    if span > MOST_DIGIT_BITS && (crew.chunks(space.length) > 1 || space.length > LONGEST_UNSPLIT) {
        // SAFETY: the caller's promise.
        return unsafe { split(space, crew, Record::BITS - varying.leading_zeros() - MOST_DIGIT_BITS) };
    }
    let mask = (1 << span.div_ceil(span.div_ceil(most_bits))) - 1;
    while varying != 0 {
        let shift = varying.trailing_zeros();
        varying &= !(mask << shift);
        // SAFETY: the caller's promise.
        unsafe { pass(space, crew, shift, mask as usize) }?;
        space = space.flipped();
    }
    Ok(space)
}

/// Sorts by the top digit, which is at `shift`, and then sorts its buckets.
unsafe fn split(space: Space, crew: Crew<'_>, shift: u32) -> Result<Space> {
    let chunks = crew.chunks(space.length);
    // SAFETY: the segments are disjoint, and each chunk has its own histogram.
    unsafe {
        pass(space, crew, shift, usize::MAX)?;
        let space = &space.flipped();
        let ends = *space.histograms.add(chunks - 1);
        let sort_segment = |segment: Space, crew| sort_by_digits(segment, crew).map(|sorted| segment.take_from(sorted));
        // A bucket that would keep one thread busy long after the others gets the whole crew.
        let is_large = |segment: &Range<usize>| segment.len() > (space.length / chunks / 2).max(SEGMENT);
        crew.for_each_chunk(space.length, |chunk, range| {
            for segment in segments(&ends).filter(|segment| range.contains(&segment.start) && !is_large(segment)) {
                let segment = Space { histograms: space.histograms.add(chunk), ..space.stretch(segment) };
                sort_segment(segment, Crew { threads: 1, ..crew }).expect("a crew of one never forks");
            }
        })?;
        segments(&ends).filter(is_large).try_for_each(|segment| sort_segment(space.stretch(segment), crew))?;
        Ok(*space)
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

/// Moves the records to the spare array, in the order of one digit. The last chunk's histogram is left with the end of
/// each bucket.
unsafe fn pass(space: Space, crew: Crew<'_>, shift: u32, mask: usize) -> Result<()> {
    let space = &space;
    let mask = mask & ((1 << MOST_DIGIT_BITS) - 1);
    let digit = move |record: Record| (record >> shift) as usize & mask;
    // SAFETY: a chunk has its own records and histogram, and the sums give each record its own place.
    unsafe {
        crew.for_each_chunk(space.length, move |chunk, range| {
            let counts = space.histograms.add(chunk).cast::<u32>();
            counts.write_bytes(0, mask + 1);
            let (batches, rest) = space.stretch(range).records().as_chunks::<BATCH>();
            for batch in batches {
                batch.map(digit).into_iter().for_each(|digit| *counts.add(digit) += 1);
            }
            rest.iter().for_each(|&record| *counts.add(digit(record)) += 1);
        })?;
        let (chunks, mut start) = (crew.chunks(space.length), 0);
        for digit in 0..=mask {
            for chunk in 0..chunks {
                start += space.histograms.add(chunk).cast::<u32>().add(digit).replace(start);
            }
        }
        crew.for_each_chunk(space.length, move |chunk, range| {
            let (places, spare) = (space.histograms.add(chunk).cast::<u32>(), space.spare);
            let claim = |record: Record| {
                let place = places.add(digit(record));
                spare.add(place.replace(*place + 1) as usize)
            };
            let (batches, rest) = space.stretch(range).records().as_chunks::<BATCH>();
            for &batch in batches {
                batch.map(claim).into_iter().zip(batch).for_each(|(to, record)| to.write(record));
            }
            rest.iter().for_each(|&record| claim(record).write(record));
        })
    }
}
