//! A least-significant-digit radix sort of records by their high halves.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use xlift_hlo::Result;

use super::{Crew, Record, Space};

/// Fewer records than this are compared as whole numbers, which is stable only if their low halves are positions.
pub(super) const SHORTEST: usize = 256;
/// Up to this many, counting the smaller records of each is faster than any sort that branches.
const LONGEST_RANKED: usize = 24;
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
pub(super) unsafe fn sort(mut space: Space, crew: Crew<'_>) -> Result<Space> {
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

/// Moves the records to the spare array, in the order of one digit.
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
