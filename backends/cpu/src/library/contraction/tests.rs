use ElementType::{BF16, F16, F32, F64};
use fastrand::Rng;
use xlift_codegen::library::{Axis, LibraryCall};

use super::*;
use crate::library::testing::{run, to_bytes};

const TYPES: [(ElementType, ElementType); 8] =
    [(F32, F32), (F64, F64), (BF16, BF16), (BF16, F32), (F16, F16), (F16, F32), (F32, BF16), (F16, BF16)];

fn encode(values: &[f64], element: ElementType) -> Vec<u8> {
    let bits = |&value: &f64| match element {
        F16 => f16::from_f32(value as f32).to_bits().into(),
        BF16 => bf16::from_f32(value as f32).to_bits().into(),
        F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    to_bytes(values.iter().map(bits), element.host_bytes())
}

/// The offsets in the three arrays of every iteration of `axes`.
fn offsets(axes: &[Axis]) -> Vec<[isize; 3]> {
    axes.iter().fold(vec![[0; 3]], |outer, axis| {
        let step = |[l, r, o]: [isize; 3], i: isize| [l + i * axis.lhs, r + i * axis.rhs, o + i * axis.result];
        outer.into_iter().flat_map(|start| (0..axis.extent as isize).map(move |i| step(start, i))).collect()
    })
}

/// Checks the contraction with the loops `[batch, rows, columns, depth]`.
fn check(loops: [Vec<Axis>; 4], (operands, result): (ElementType, ElementType), rng: &mut Rng) {
    let reach = |stride: fn(&Axis) -> isize| {
        let ends = loops.iter().flatten().map(|axis| stride(axis) * (axis.extent as isize - 1));
        (
            ends.clone().map(|end| end.min(0).unsigned_abs()).sum::<usize>(),
            ends.map(isize::unsigned_abs).sum::<usize>() + 1,
        )
    };
    let [(lhs_origin, lhs_len), (rhs_origin, rhs_len), (_, len)] =
        [reach(|a| a.lhs), reach(|a| a.rhs), reach(|a| a.result)];
    let [batch, rows, columns, depth] = loops;
    let (outputs, terms) = (offsets(&[&batch[..], &rows, &columns].concat()), offsets(&depth));
    let call = Contraction { operands, result, origins: [lhs_origin, rhs_origin], batch, rows, columns, depth };
    let call = LibraryCall::Contraction(call);
    let result_bytes = [len * result.host_bytes()];

    // Sums of small integers are exact in any order.
    let [lhs, rhs] = [lhs_len, rhs_len].map(|len| (0..len).map(|_| f64::from(rng.i8(-9..=9))).collect::<Vec<_>>());
    let mut sums = vec![0.0; len];
    for [l, r, o] in outputs {
        for [dl, dr, _] in &terms {
            sums[o as usize] +=
                lhs[(lhs_origin as isize + l + dl) as usize] * rhs[(rhs_origin as isize + r + dr) as usize];
        }
    }
    for results in run(&call, &[encode(&lhs, operands), encode(&rhs, operands)], &result_bytes, None) {
        assert!(results[0] == encode(&sums, result), "wrong sums in {call:?}");
    }

    // Those of fractions are not, so they show an order that depends on the threads.
    let fractions =
        [lhs_len, rhs_len].map(|len| encode(&(0..len).map(|_| rng.f64() - 0.5).collect::<Vec<_>>(), operands));
    run(&call, &fractions, &result_bytes, None);
}

/// The loops of `spec`, such as `mk,kn,mn`, over dense arrays. `extents` follows the letters in alphabetical order.
fn einsum(spec: &str, extents: &[usize]) -> [Vec<Axis>; 4] {
    let letters: Vec<char> = ('a'..='z').filter(|&letter| spec.contains(letter)).collect();
    let extent = |letter: char| extents[letters.binary_search(&letter).unwrap()];
    let mut loops = [const { Vec::new() }; 4];
    for &letter in letters.iter().filter(|&&letter| extent(letter) > 1) {
        let stride = |array: &str| array.split_once(letter).map_or(0, |(_, inner)| inner.chars().map(extent).product());
        let [lhs, rhs, result] = std::array::from_fn(|array| stride(spec.split(',').nth(array).unwrap()) as isize);
        let role = [lhs * rhs * result != 0, rhs == 0, lhs == 0, true].iter().position(|&is| is).unwrap();
        loops[role].push(Axis { extent: extent(letter), lhs, rhs, result });
    }
    loops
}

#[test]
fn every_edge_of_a_tile() {
    let rng = &mut Rng::with_seed(1);
    for rows in 1..=14 {
        for columns in (1..=26).chain([31, 32, 33, 47, 48, 49, 63, 64, 65, 81, 113]) {
            check(einsum("mk,kn,mn", &[5, rows, columns]), TYPES[rng.usize(..3)], rng);
        }
    }
}

#[test]
fn every_transposition_of_several_blocks() {
    let rng = &mut Rng::with_seed(2);
    let sizes = [
        [300, 110, 70],
        [150, 3, 300],
        [600, 31, 45],
        [9, 1100, 19],
        [11, 13, 1100],
        [70, 50, 130],
        [2100, 7, 10],
        [1100, 1, 40],
        [3000, 1, 1],
    ];
    for (index, spec) in ["mk,kn,mn", "km,kn,mn", "mk,nk,mn", "km,nk,mn", "mk,kn,nm", "km,kn,nm"].iter().enumerate() {
        for (size, extents) in sizes.iter().enumerate() {
            check(einsum(spec, extents), TYPES[(index + size) % 3], rng);
        }
    }
}

#[test]
fn batches_with_permuted_axes() {
    let rng = &mut Rng::with_seed(3);
    let cases: [(&str, &[usize]); 5] = [
        ("bmhk,bnhk,bhmn", &[2, 3, 32, 40, 40]),
        ("bhmk,bkhn,bmhn", &[2, 2, 70, 33, 32]),
        ("bkhm,hbnk,bhmn", &[2, 2, 40, 32, 50]),
        ("bmk,bkn,bmn", &[700, 3, 4, 5]),
        ("bmk,bkn,nmb", &[3, 1030, 9, 10]),
    ];
    for (spec, extents) in cases {
        for types in &TYPES[..3] {
            check(einsum(spec, extents), *types, rng);
        }
    }
}

#[test]
fn convolutions_and_their_kernel_gradients() {
    let rng = &mut Rng::with_seed(4);
    for (images, side, inputs, outputs) in [(5, 16, 3, 16), (2, 7, 32, 24)] {
        let axis = |extent: isize, lhs, rhs, result| Axis { extent: extent as usize, lhs, rhs, result };
        let line = (side + 2) * inputs;
        let pixels =
            [(images, (side + 2) * line, side * side * outputs), (side, line, side * outputs), (side, inputs, outputs)];
        let window = [(3, line, 3 * inputs * outputs), (3, inputs, inputs * outputs), (inputs, 1, outputs)];
        for (rows, depth) in [(pixels, window), (window, pixels)] {
            let rows = rows.map(|(extent, input, other)| axis(extent, input, 0, other)).to_vec();
            let depth = depth.map(|(extent, input, other)| axis(extent, input, other, 0)).to_vec();
            check([vec![], rows, vec![axis(outputs, 0, 1, 1)], depth], (F32, F32), rng);
        }
    }
}

#[test]
fn random_strides() {
    let rng = &mut Rng::with_seed(5);
    for _ in 0..300 {
        let mut loops = [4, 30, 50, 40].map(|most: usize| {
            let count = rng.usize(..=2);
            let extent = |_| rng.usize(2..=if count == 1 { most } else { most.isqrt() + 2 });
            (0..count).map(extent).map(|extent| Axis { extent, lhs: 0, rhs: 0, result: 0 }).collect::<Vec<_>>()
        });
        let fields: [fn(&mut Axis) -> &mut isize; 3] = [|a| &mut a.lhs, |a| &mut a.rhs, |a| &mut a.result];
        for (field, absent_role) in fields.into_iter().zip([2, 1, 3]) {
            let roles = loops.iter_mut().enumerate().filter(|(role, _)| *role != absent_role);
            let mut axes: Vec<_> = roles.flat_map(|(_, axes)| axes).collect();
            rng.shuffle(&mut axes);
            let mut dense = 1;
            for axis in axes {
                // The result is dense. An operand may be reversed, broadcast, spaced out or overlap itself.
                let choices = [-dense, 0, dense + 1, dense / 2, dense, dense, dense, dense, dense];
                *field(axis) = if absent_role == 3 { dense } else { choices[rng.usize(..choices.len())] };
                dense = dense.max(field(axis).abs() * axis.extent as isize);
            }
        }
        check(loops, TYPES[rng.usize(..TYPES.len())], rng);
    }
}

#[test]
fn special_values_round_like_scalars() {
    let values = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f32::MAX.into(), 65520.0, 257.0, 259.0, 1e-40, 1e-7];
    for result in [F16, BF16, F32] {
        let [batch, rows, columns, depth] = einsum("mk,kn,mn", &[1, 1, values.len()]);
        let call = LibraryCall::Contraction(Contraction {
            operands: F32,
            result,
            origins: [0, 0],
            batch,
            rows,
            columns,
            depth,
        });
        let expected = encode(&values, result);
        for results in run(&call, &[encode(&[1.0], F32), encode(&values, F32)], &[expected.len()], None) {
            assert_eq!(results[0], expected, "{result}");
        }
    }
}
