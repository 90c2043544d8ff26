//! A stable merge sort that gives some permutation whatever the comparator says.
//!
//! The standard library's sorts may panic on an inconsistent order, and allocate. Here the tree of merges follows from
//! the length alone, so even such an order gives the same result for every thread count.

use std::hint::select_unpredictable;

use xlift_hlo::Result;

use super::{Crew, Record, Space};
use crate::library::blocks;

/// The records that one thread sorts by itself, within its cache.
const BLOCK: usize = 1 << 10;

/// Sorts the records, and returns the space or its flip: whichever holds them.
///
/// # Safety
/// Nothing else touches `space`, which has initialised records.
pub(super) unsafe fn sort(
    mut space: Space,
    crew: Crew<'_>,
    before: impl Fn(Record, Record) -> bool + Sync,
) -> Result<Space> {
    let length = space.length;
    let stretch =
        |space: &Space, size: usize, index: usize| space.stretch(index * size..length.min((index + 1) * size));
    // SAFETY: the tasks of a fork work on disjoint stretches.
    unsafe {
        crew.for_each(length.div_ceil(BLOCK), |index| {
            let block = stretch(&space, BLOCK, index);
            let mut sorted = block;
            for run in run_lengths(1, block.length) {
                blocks(0..block.length, 2 * run).for_each(|pair| merge(sorted.stretch(pair), run, &before));
                sorted = sorted.flipped();
            }
            block.take_from(sorted);
        })?;
        for run in run_lengths(BLOCK, length) {
            crew.for_each(length.div_ceil(2 * run), |index| merge(stretch(&space, 2 * run, index), run, &before))?;
            space = space.flipped();
        }
    }
    Ok(space)
}

/// The lengths of the sorted runs before each round of merges.
fn run_lengths(first: usize, length: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(first), |run| Some(2 * run)).take_while(move |&run| run < length)
}

/// Merges the first `run` records and the others into the spare array.
unsafe fn merge(space: Space, run: usize, before: impl Fn(Record, Record) -> bool) {
    // SAFETY: each record is written once, and the spare array is as long as the records.
    unsafe {
        let (left, right) = space.records().split_at(run.min(space.length));
        let (mut l, mut r) = (0, 0);
        while l < left.len() && r < right.len() {
            let take_right = before(right[r], left[l]);
            space.spare.add(l + r).write(select_unpredictable(take_right, right[r], left[l]));
            l += usize::from(!take_right);
            r += usize::from(take_right);
        }
        let rest = if l < left.len() { &left[l..] } else { &right[r..] };
        space.spare.add(l + r).copy_from_nonoverlapping(rest.as_ptr(), rest.len());
    }
}
