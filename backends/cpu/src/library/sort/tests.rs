use fastrand::Rng;
use xlift_codegen::library::LibraryCall;
use xlift_hlo::ElementType::{self, BF16, F32, F64, S8, S32, U32, U64};

use super::*;
use crate::library::testing::{run, to_bytes};

/// Keys by position.
type Keys = fn(&mut Rng, u64) -> u64;

const KEYS: [Keys; 7] = [
    |rng, _| rng.u64(..),
    |rng, _| rng.u64(..3),
    |rng, _| rng.u64(..) & 0x8000_0001_c000_0f10,
    |rng, _| rng.u64(..5000) << 9,
    |_, position| position / 3,
    |_, position| !(position / 3),
    |rng, _| rng.u64(..) >> rng.u32(32..64),
];

fn check(call: Sort, keys: Keys, rng: &mut Rng) {
    let [outer, length, inner] = call.sizes;
    let key_count = if let SortOrder::Keys(count) = call.order { count } else { 1 };
    let values: Vec<Vec<u64>> = (call.operands.iter().enumerate())
        .map(|(operand, element)| {
            let value = if operand < key_count { keys } else { KEYS[0] };
            (0..outer * length * inner).map(|i| value(rng, i as u64) & u64::MAX >> (64 - element.bits())).collect()
        })
        .collect();
    let key = |position: usize| values[..key_count].iter().map(move |operand| operand[position]);

    let mut sources = vec![0; outer * length * inner];
    for first in (0..outer).flat_map(|o| (0..inner).map(move |i| o * length * inner + i)) {
        let row = (0..length).map(|index| first + index * inner);
        let mut sorted: Vec<_> = row.clone().collect();
        sorted.sort_by(|&a, &b| key(a).cmp(key(b)));
        row.zip(sorted).for_each(|(position, source)| sources[position] = source);
    }
    let bytes = |operand: usize| call.operands[operand].host_bytes();
    let operands: Vec<_> = (0..values.len()).map(|i| to_bytes(values[i].iter().copied(), bytes(i))).collect();
    let expected: Vec<_> =
        call.results.iter().map(|&i| to_bytes(sources.iter().map(|&s| values[i][s]), bytes(i))).collect();
    let sizes: Vec<_> = expected.iter().map(Vec::len).collect();
    for results in run(&LibraryCall::Sort(call.clone()), &operands, &sizes, Some(&|a, b| key(a).lt(key(b)))) {
        assert!(results == expected, "wrong order in {call:?}");
    }
}

const FORMS: [(&[ElementType], &[usize], SortOrder); 8] = [
    (&[U32, S32], &[1], SortOrder::Keys(1)),
    (&[U32, F32], &[1, 0], SortOrder::Keys(1)),
    (&[U32], &[0], SortOrder::Keys(1)),
    (&[U32, F32, S32], &[1, 2], SortOrder::Keys(1)),
    (&[U32, S8, BF16, F64], &[3, 2, 1, 0], SortOrder::Keys(1)),
    (&[U64, S32], &[0, 1], SortOrder::Keys(1)),
    (&[U32, U64, U32, S32], &[3, 1], SortOrder::Keys(3)),
    (&[U32, BF16], &[0, 1], SortOrder::Comparator),
];

fn form(index: usize, sizes: [usize; 3]) -> Sort {
    let (operands, results, order) = FORMS[index];
    Sort { sizes, operands: operands.to_vec(), results: results.to_vec(), order }
}

#[test]
fn short_rows() {
    let rng = &mut Rng::with_seed(1);
    for sizes in [[1, 1, 1], [2, 2, 3], [90, 17, 3], [1, 255, 2], [3, 256, 1], [1, 1100, 3]] {
        for index in 0..FORMS.len() {
            KEYS.into_iter().for_each(|keys| check(form(index, sizes), keys, rng));
        }
    }
}

#[test]
fn rows_that_threads_share() {
    let rng = &mut Rng::with_seed(2);
    for (index, keys) in [(0, 0), (1, 6), (5, 6), (1, 2), (2, 5), (4, 3), (5, 1), (6, 2), (7, 3), (0, 4), (6, 0)] {
        check(form(index, [1, 3 * SHORTEST_CHUNK + 5, 1 + index % 2]), KEYS[keys], rng);
    }
    check(form(2, [1, radix::LONGEST_UNSPLIT + 1, 1]), KEYS[0], rng);
}

#[test]
fn an_inconsistent_comparator_gives_a_permutation() {
    let comparators: [&Comparator<'_>; 3] = [&|_, _| true, &|_, _| false, &|a, b| (a * 31 + b * 17) % 7 < 3];
    for length in [5, 2 * SHORTEST_CHUNK + 77] {
        for comparator in comparators {
            let call =
                Sort { sizes: [1, length, 1], operands: vec![U32], results: vec![0], order: SortOrder::Comparator };
            let operands = [to_bytes(0..length as u64, 4)];
            for results in run(&LibraryCall::Sort(call), &operands, &[4 * length], Some(comparator)) {
                let mut values: Vec<u32> = bytemuck::pod_collect_to_vec(&results[0]);
                values.sort_unstable();
                assert!(values.into_iter().eq(0..length as u32));
            }
        }
    }
}
