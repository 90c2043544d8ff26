//! The largest elements of each row.
//!
//! A branch-free pass finds the maximum of each block of a row. The `k` largest elements lie in the `k` blocks with the
//! largest maxima, so only those blocks are read again. The time hardly depends on the order of the input.

use std::ops::Range;
use std::slice;

use xlift_codegen::library::TopK;
use xlift_hlo::{ElementKind, Result};

use super::vector::portable::Portable;
use super::vector::{Registers, Target};
use super::{Run, Shared, part, share, task_count};
use crate::threads::Team;

/// The shortest block. The maximum of a shorter one costs more to extract from a vector than to find.
const SHORTEST_BLOCK: usize = 64;
/// The elements that one vector test rules out together, when a block is read again.
const GROUP: usize = 16;
/// Up to this `k`, a branch-free pass for each of the largest beats partitioning.
const MOST_BUBBLED: usize = 4;

/// The bits of an element, as a signed integer.
trait Bits: Copy + Ord + Sync {
    /// A key above the complement of an index. Of two ranks, the greater has the larger key or the earlier index.
    type Rank: Copy + Ord;
    const MIN: Self;

    /// An integer that orders as the element does.
    fn key(self, kind: ElementKind) -> Self;
    fn rank(self, index: usize) -> Self::Rank;
    fn split(rank: Self::Rank) -> (Self, usize);
}

macro_rules! bits {
    ($($bits:ty => $rank:ty),*) => {$(
        impl Bits for $bits {
            type Rank = $rank;
            const MIN: Self = <$bits>::MIN;

            #[inline(always)]
            fn key(self, kind: ElementKind) -> Self {
                let flip_always = if matches!(kind, ElementKind::Unsigned) { Self::MIN } else { 0 };
                let flip_if_negative = if matches!(kind, ElementKind::Float) { Self::MAX } else { 0 };
                self ^ flip_always ^ (self >> (Self::BITS - 1) & flip_if_negative)
            }

            #[inline(always)]
            fn rank(self, index: usize) -> $rank {
                <$rank>::from(self) << 32 | <$rank>::from(!(index as u32))
            }

            #[inline(always)]
            fn split(rank: $rank) -> (Self, usize) {
                ((rank >> 32) as Self, !(rank as u32) as usize)
            }
        }
    )*};
}

bits!(i8 => i64, i16 => i64, i32 => i64, i64 => i128);

/// A selection, ready to run.
pub(super) struct Plan {
    call: TopK,
    /// The elements of a block.
    block: usize,
    /// The blocks of a row. It is zero when `k` is too large for their maxima to rule much out.
    blocks: usize,
    rank_bytes: usize,
    run: unsafe fn(&Self, &[*mut u8], *mut u8, &Team) -> Result<()>,
}

impl Run for Plan {
    /// Room for the maxima of one row, for when the threads share it.
    fn shared_bytes(&self) -> usize {
        self.blocks * self.rank_bytes
    }

    /// Room for the candidates of a row, and then for its maxima.
    fn task_bytes(&self) -> usize {
        (self.candidates() + self.blocks) * self.rank_bytes
    }

    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { (self.run)(self, buffers, workspace, team) }
    }
}

impl Plan {
    pub fn new(call: &TopK, registers: Registers) -> Self {
        match registers {
            Registers::Portable => Self::for_target::<Portable>(call),
            #[cfg(target_arch = "x86_64")]
            Registers::Avx2 | Registers::Avx512 => Self::for_target::<super::vector::avx2::Avx2>(call),
        }
    }

    fn for_target<T: Target>(call: &TopK) -> Self {
        match call.element.host_bytes() {
            1 => Self::for_bits::<T, i8>(call),
            2 => Self::for_bits::<T, i16>(call),
            4 => Self::for_bits::<T, i32>(call),
            _ => Self::for_bits::<T, i64>(call),
        }
    }

    fn for_bits<T: Target, B: Bits>(call: &TopK) -> Self {
        // This balances selecting among the blocks against reading `k` of them again.
        let block = (8 * call.length / call.k).isqrt().next_multiple_of(SHORTEST_BLOCK);
        let blocks = if call.k * block < call.length { call.length.div_ceil(block) } else { 0 };
        Self { call: call.clone(), block, blocks, rank_bytes: size_of::<B::Rank>(), run: Self::run_with::<T, B> }
    }

    unsafe fn run_with<T: Target, B: Bits>(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        let TopK { rows, length, k, .. } = self.call;
        let (candidates, scratch_bytes) = (self.candidates(), self.task_bytes());
        let shared = Shared((buffers, workspace.cast::<B::Rank>()));
        let scan_cycles = length * size_of::<B>() / 16;
        let tasks_per_row = task_count(scan_cycles, team).min(self.blocks);

        // SAFETY: each row and each block has one task, and scratch holds the candidates and then the maxima.
        unsafe {
            let row = |index: usize| slice::from_raw_parts(shared.get().0[0].cast::<B>().add(index * length), length);
            let finish = |index: usize, maxima: *mut B::Rank, scratch: *mut u8| {
                let (row, buffers) = (row(index), shared.get().0);
                let ranks = T::enter(
                    #[inline(always)]
                    || self.select(row, slice::from_raw_parts_mut(maxima, self.blocks), scratch.cast()),
                );
                for (place, &rank) in (index * k..).zip(ranks) {
                    let position = B::split(rank).1;
                    buffers[1].cast::<B>().add(place).write(row[position]);
                    buffers[2].cast::<i32>().add(place).write(position as i32);
                }
            };
            if rows < tasks_per_row.min(team.threads()) {
                return (0..rows).try_for_each(|index| {
                    team.for_each(tasks_per_row, 0, &|task, _| {
                        self.find_maxima::<T, B>(row(index), part(self.blocks, 1, tasks_per_row, task), shared.get().1);
                    })?;
                    team.for_each(1, scratch_bytes, &|_, scratch| finish(index, shared.get().1, scratch))
                });
            }
            share(rows, scan_cycles + 4 * candidates + 30 * k, scratch_bytes, team, &|index, scratch| {
                let maxima = scratch.cast::<B::Rank>().add(candidates);
                self.find_maxima::<T, B>(row(index), 0..self.blocks, maxima);
                finish(index, maxima, scratch);
            })
        }
    }

    /// The most elements of a row that are looked at twice.
    fn candidates(&self) -> usize {
        if self.blocks == 0 { self.call.length } else { self.call.k * self.block }
    }

    fn positions(&self, block: usize) -> Range<usize> {
        block * self.block..self.call.length.min((block + 1) * self.block)
    }

    /// Writes the rank of each of `blocks` to its place in `maxima`.
    unsafe fn find_maxima<T: Target, B: Bits>(&self, row: &[B], blocks: Range<usize>, maxima: *mut B::Rank) {
        let kind = self.call.element.kind();
        // SAFETY: the plan was made for this machine, and `maxima` has a place for each block.
        unsafe {
            T::enter(
                #[inline(always)]
                move || {
                    for block in blocks {
                        maxima.add(block).write(maximum(&row[self.positions(block)], kind).rank(block));
                    }
                },
            );
        }
    }

    /// The ranks of the `k` largest of `row`, in descending order, in the memory of `candidates`.
    #[inline(always)]
    unsafe fn select<'a, B: Bits>(&self, row: &[B], maxima: &mut [B::Rank], candidates: *mut B::Rank) -> &'a [B::Rank] {
        let (k, kind) = (self.call.k, self.call.element.kind());
        let mut count = 0;
        let mut gather = |first: usize, elements: &[B], least: B| {
            for (position, element) in (first..).zip(elements) {
                let key = element.key(kind);
                // SAFETY: there is a place for each element that is looked at.
                unsafe { candidates.add(count).write(key.rank(position)) };
                count += usize::from(key >= least);
            }
        };
        if maxima.is_empty() {
            gather(0, row, B::MIN);
        } else {
            let best = largest(maxima, k);
            let least = B::split(best[k - 1]).0;
            for &rank in &*best {
                let positions = self.positions(B::split(rank).1);
                let (groups, rest) = row[positions.clone()].as_chunks::<GROUP>();
                for (index, group) in groups.iter().enumerate() {
                    if maximum(group, kind) >= least {
                        gather(positions.start + index * GROUP, group, least);
                    }
                }
                gather(positions.end - rest.len(), rest, least);
            }
        }
        // SAFETY: that many have been written.
        let best = largest(unsafe { slice::from_raw_parts_mut(candidates, count) }, k);
        best.sort_unstable_by(|a, b| b.cmp(a));
        best
    }
}

/// The largest key of `elements`.
#[inline(always)]
fn maximum<B: Bits>(elements: &[B], kind: ElementKind) -> B {
    let mut maximum = B::MIN;
    for element in elements {
        maximum = maximum.max(element.key(kind));
    }
    maximum
}

/// The `k` largest of `ranks`, with the least of them last.
fn largest<R: Copy + Ord>(ranks: &mut [R], k: usize) -> &mut [R] {
    if k <= MOST_BUBBLED {
        for place in 0..k {
            let (first, others) = ranks[place..].split_at_mut(1);
            let mut best = first[0];
            others.iter_mut().for_each(|other| (best, *other) = (best.max(*other), best.min(*other)));
            first[0] = best;
        }
    } else {
        ranks.select_nth_unstable_by(k - 1, |a, b| b.cmp(a));
    }
    &mut ranks[..k]
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use xlift_codegen::library::LibraryCall;
    use xlift_hlo::ElementType;

    use super::*;
    use crate::library::testing::{run, to_bytes};

    /// Bits by position.
    type Pattern = fn(&mut Rng, u64) -> u64;

    const PATTERNS: [Pattern; 5] =
        [|rng, _| rng.u64(..), |rng, _| rng.u64(..3).wrapping_sub(1), |_, i| i, |_, i| !(i / 5), |_, _| 0];

    fn check(element: ElementType, [rows, length, k]: [usize; 3], pattern: Pattern, rng: &mut Rng) {
        let used = if element == ElementType::Pred { 1 } else { u64::MAX >> (64 - element.bits()) };
        let values: Vec<u64> = (0..rows * length).map(|i| pattern(rng, i as u64) & used).collect();
        let sign = 1 << (element.bits() - 1);
        let order = |bits: u64| match (element.kind(), i128::from(bits)) {
            (ElementKind::Float, bits) if bits >= sign => sign - bits - 1,
            (ElementKind::Signed, bits) if bits >= sign => bits - 2 * sign,
            (_, bits) => bits,
        };
        let mut best = Vec::new();
        for row in values.chunks(length) {
            let mut sorted: Vec<(u64, u64)> = row.iter().copied().zip(0..).collect();
            sorted.sort_by_key(|&(bits, _)| -order(bits));
            best.extend_from_slice(&sorted[..k]);
        }
        let bytes = element.host_bytes();
        let expected = [to_bytes(best.iter().map(|b| b.0), bytes), to_bytes(best.iter().map(|b| b.1), 4)];
        let call = LibraryCall::TopK(TopK { element, rows, length, k });
        for results in run(&call, &[to_bytes(values, bytes)], &expected.each_ref().map(Vec::len), None) {
            assert!(results == expected, "wrong selection in {call:?}");
        }
    }

    #[test]
    fn every_type_and_order_of_input() {
        let rng = &mut Rng::with_seed(1);
        for &element in ElementType::ALL.iter().filter(|element| !element.is_packed() && !element.is_complex()) {
            for sizes in [[1, 1, 1], [3, 64, 1], [2, 65, 1], [2, 300, 300], [1, 300, 299], [2, 1000, 7], [1, 2700, 40]]
            {
                PATTERNS.into_iter().for_each(|pattern| check(element, sizes, pattern, rng));
            }
        }
    }

    #[test]
    fn work_that_threads_share() {
        let rng = &mut Rng::with_seed(2);
        check(ElementType::F32, [37, 3000, 10], PATTERNS[0], rng);
        check(ElementType::F64, [1, 140_001, 25], PATTERNS[0], rng);
    }
}
