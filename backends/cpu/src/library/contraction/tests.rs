use std::sync::Arc;

use ElementType::{BF16, F16, F32, F64, S4, S8, S16, S32, U4, U8, U32};
use fastrand::Rng;
use half::{bf16, f16};
use xlift_codegen::library::{Axis, LibraryCall};

use super::*;
use crate::library::testing::{run, to_bytes};

/// The types of the two operands in memory, that in which they are multiplied, and that of the result.
type Types = [ElementType; 4];

const TYPES: [Types; 24] = [
    [F32; 4],
    [F64; 4],
    [BF16; 4],
    [S8, S8, S32, S32],
    [F32, S4, F32, F32],
    [S16, U8, S32, S32],
    [BF16, BF16, BF16, F32],
    [F16; 4],
    [F16, F16, F16, F32],
    [F32, F32, F32, BF16],
    [F16, F16, F16, BF16],
    [F32, BF16, F32, F32],
    [S8, BF16, BF16, BF16],
    [U8, S16, F32, F32],
    [U4, F16, F16, F32],
    [U8, S8, S32, S32],
    [S8, U8, S32, S32],
    [U8, U8, U32, U32],
    [S8, S4, S32, S32],
    [U4, S4, S32, S32],
    [S16, S16, S32, S32],
    [S32; 4],
    [U32; 4],
    [S32, S8, S32, S32],
];
/// How many of those, from the first, differ most in how they are read.
const MAIN_TYPES: usize = 6;

fn encode(values: &[f64], element: ElementType) -> Vec<u8> {
    let bits = |&value: &f64| match element {
        F16 => f16::from_f32(value as f32).to_bits().into(),
        BF16 => bf16::from_f32(value as f32).to_bits().into(),
        F32 => (value as f32).to_bits().into(),
        F64 => value.to_bits(),
        _ => value as i64 as u64,
    };
    let bytes = to_bytes(values.iter().map(bits), element.host_bytes());
    if !element.is_packed() {
        return bytes;
    }
    bytes.chunks(2).map(|pair| pair[0] & 15 | pair.get(1).map_or(0, |high| high << 4)).collect()
}

/// Any integer of the type, often an extreme one, or else a small one, whose sums as floats are exact in any order.
fn integer(element: ElementType, is_small: bool, rng: &mut Rng) -> f64 {
    let bits = if is_small { 4 } else { element.bits() };
    let least = if element.is_signed() || element.is_float() { -1 << (bits - 1) } else { 0 };
    let most = least + (1i64 << bits) - 1;
    [least, most, rng.i64(least..=most), rng.i64(least..=most)][rng.usize(..4)] as f64
}

/// The result for each kind of registers and each steady operand. Packing that must change nothing.
fn run_steady(call: &Contraction, operands: &[Vec<u8>; 2], result_bytes: usize) -> Vec<Vec<u8>> {
    #[derive(Clone, Copy)]
    #[repr(C, align(64))]
    struct Line([u8; 64]);
    let memory = |bytes: usize| vec![Line([0xff; 64]); bytes.div_ceil(64)];
    let [mut lhs, mut rhs] = operands.each_ref().map(|bytes| {
        let mut lines = memory(bytes.len());
        lines.iter_mut().zip(bytes.chunks(64)).for_each(|(line, bytes)| line.0[..bytes.len()].copy_from_slice(bytes));
        lines
    });
    let (teams, mut results) = ([1, 3].map(|threads| Team::new(threads).unwrap()), Vec::new());
    for &registers in Registers::within(Isa::detect()) {
        for steady in [[Steady::InLoop, Steady::No], [Steady::No, Steady::InLoop], [Steady::No, Steady::Constant]] {
            let plan = Plan::with_registers(call, registers, steady);
            let Some((side, bytes)) = plan.packed() else { continue };
            assert_ne!(steady[side], Steady::No);
            let [pack, multiply] = Arc::new(plan).routines();
            let [with, without] = [(4, &teams[1]), (3, &teams[0])].map(|(count, team)| {
                let [mut result, mut packed, mut workspace] =
                    [result_bytes, bytes, multiply.shared_bytes()].map(memory);
                let buffers = [&mut lhs, &mut rhs, &mut result, &mut packed].map(|lines| lines.as_mut_ptr().cast());
                // SAFETY: the machine has the registers, and each buffer is aligned and has its size.
                unsafe {
                    pack.run(&[buffers[side], buffers[3]], workspace.as_mut_ptr().cast(), None, team).unwrap();
                    multiply.run(&buffers[..count], workspace.as_mut_ptr().cast(), None, team).unwrap();
                }
                result.iter().flat_map(|line| line.0).take(result_bytes).collect::<Vec<_>>()
            });
            assert!(with == without, "packing beforehand matters for {registers:?} in {call:?}");
            results.push(with);
        }
    }
    results
}

/// The offsets in the three arrays of every iteration of `axes`.
fn offsets(axes: &[Axis]) -> Vec<[isize; 3]> {
    axes.iter().fold(vec![[0; 3]], |outer, axis| {
        let step = |[l, r, o]: [isize; 3], i: isize| [l + i * axis.lhs, r + i * axis.rhs, o + i * axis.result];
        outer.into_iter().flat_map(|start| (0..axis.extent as isize).map(move |i| step(start, i))).collect()
    })
}

/// Checks the contraction with the loops `[batch, rows, columns, depth]`.
fn check(loops: [Vec<Axis>; 4], [left, right, operands, result]: Types, rng: &mut Rng) {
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
    let (stored, origins) = ([left, right], [lhs_origin, rhs_origin]);
    let contraction = Contraction { operands, stored, result, origins, batch, rows, columns, depth };
    let (call, result_bytes) = (LibraryCall::Contraction(contraction.clone()), len * result.host_bytes());

    let sides = [(lhs_len, left), (rhs_len, right)];
    let [lhs, rhs] =
        sides.map(|(len, element)| Vec::from_iter((0..len).map(|_| integer(element, operands.is_float(), rng))));
    let mut sums = vec![0.0; len];
    for [l, r, o] in outputs {
        let product = |[dl, dr, _]: &[isize; 3]| {
            (lhs[(lhs_origin as isize + l + dl) as usize] as i64)
                .wrapping_mul(rhs[(rhs_origin as isize + r + dr) as usize] as i64)
        };
        sums[o as usize] = f64::from(terms.iter().map(product).fold(0, i64::wrapping_add) as i32);
    }
    let (integers, expected) = ([encode(&lhs, left), encode(&rhs, right)], encode(&sums, result));
    let results = run(&call, &integers, &[result_bytes], None).into_iter().flatten();
    for result in results.chain(run_steady(&contraction, &integers, result_bytes)) {
        assert!(result == expected, "wrong sums in {call:?}");
    }

    // Sums of fractions are not exact, so they show an order that depends on the threads.
    if left.is_float() && right.is_float() {
        let fractions = sides.map(|(len, element)| encode(&Vec::from_iter((0..len).map(|_| rng.f64() - 0.5)), element));
        run(&call, &fractions, &[result_bytes], None);
    }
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
            check(einsum("mk,kn,mn", &[5, rows, columns]), TYPES[rng.usize(..MAIN_TYPES)], rng);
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
            check(einsum(spec, extents), TYPES[(index + size) % MAIN_TYPES], rng);
        }
    }
}

#[test]
fn every_type_with_each_operand_transposed() {
    let rng = &mut Rng::with_seed(6);
    for types in TYPES {
        for spec in ["mk,kn,mn", "km,nk,mn", "mk,nk,mn"] {
            check(einsum(spec, &[rng.usize(33..70), rng.usize(2..20), rng.usize(30..80)]), types, rng);
        }
    }
}

#[test]
fn few_rows_of_long_depth() {
    let rng = &mut Rng::with_seed(7);
    for rows in 1..=13 {
        let extents = [rng.usize(200..1300), rows, rng.usize(17..40)];
        check(einsum(["mk,nk,mn", "km,nk,nm"][rows % 2], &extents), TYPES[[0, 1, 2, 4][rows / 2 % 4]], rng);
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
        for types in &TYPES[..4] {
            check(einsum(spec, extents), *types, rng);
        }
    }
}

#[test]
fn convolutions_and_their_kernel_gradients() {
    let rng = &mut Rng::with_seed(4);
    let layers = [(5, 16, 3, 16), (2, 7, 32, 24), (1, 12, 23, 3)];
    for ((images, side, inputs, outputs), types) in layers.into_iter().flat_map(|it| [0, 2, 3].map(|n| (it, TYPES[n])))
    {
        let axis = |extent: isize, lhs, rhs, result| Axis { extent: extent as usize, lhs, rhs, result };
        let line = (side + 2) * inputs;
        let pixels =
            [(images, (side + 2) * line, side * side * outputs), (side, line, side * outputs), (side, inputs, outputs)];
        let window = [(3, line, 3 * inputs * outputs), (3, inputs, inputs * outputs), (inputs, 1, outputs)];
        for (rows, depth) in [(pixels, window), (window, pixels)] {
            let rows = rows.map(|(extent, input, other)| axis(extent, input, 0, other)).to_vec();
            let depth = depth.map(|(extent, input, other)| axis(extent, input, other, 0)).to_vec();
            check([vec![], rows, vec![axis(outputs, 0, 1, 1)], depth], types, rng);
        }
    }
}

#[test]
fn weights_that_are_fetched_ahead() {
    let rng = &mut Rng::with_seed(8);
    for (spec, extents) in [("mk,nk,mn", [520, 8, 270]), ("mk,nk,nm", [1030, 27, 130]), ("mk,nk,mn", [20, 50, 7000])] {
        check(einsum(spec, &extents), TYPES[0], rng);
    }
}

/// The loops of a 3 by 3 convolution of square images, with the channels outermost.
fn planar_convolution(images: isize, side: isize, inputs: isize, outputs: isize) -> [Vec<Axis>; 4] {
    let axis = |extent: isize, lhs, rhs, result| Axis { extent: extent as usize, lhs, rhs, result };
    let (line, plane) = (side + 2, (side + 2) * (side + 2));
    let rows =
        vec![axis(images, inputs * plane, 0, outputs * side * side), axis(side, line, 0, side), axis(side, 1, 0, 1)];
    let depth = vec![axis(inputs, plane, 9, 0), axis(3, line, 3, 0), axis(3, 1, 1, 0)];
    [vec![], rows, vec![axis(outputs, 0, 9 * inputs, side * side)], depth]
}

#[test]
fn convolutions_with_the_channels_outermost() {
    let rng = &mut Rng::with_seed(9);
    // The sums are staged: in one block of the depth, and in two.
    check(planar_convolution(2, 33, 2, 64), TYPES[0], rng);
    check(planar_convolution(2, 5, 58, 70), TYPES[0], rng);
}

#[test]
fn the_runs_of_a_block_cover_it() {
    let [batch, rows, columns, depth] = planar_convolution(2, 20, 40, 64);
    let call =
        Contraction { operands: F32, stored: [F32; 2], result: F32, origins: [0, 0], batch, rows, columns, depth };
    let problem = Problem::new(&call, false);
    for (side, rows, columns) in
        [(&problem.lhs, 30..78, 16..200), (&problem.rhs, 32..320, 5..60), (&problem.result, 410..458, 0..64)]
    {
        let matrix = side.matrix(std::ptr::without_provenance(1 << 20), 0);
        let runs = ahead::Runs::of(side, matrix, rows.clone(), columns.clone());
        let halves = [0..3, 3..7].map(|part| runs.part(&part, 7));
        for (row, column) in rows.flat_map(|row| columns.clone().map(move |column| (row, column))) {
            let address = matrix.address(side.rows.offset(row) + side.columns.offset(column), side.bits).addr();
            let covers = |runs: &ahead::Runs| {
                let offset = address.checked_sub(runs.first.addr());
                offset.is_some_and(|offset| offset / runs.stride < runs.count && offset % runs.stride < runs.bytes)
            };
            assert!(halves.iter().any(covers), "{runs:?} leave out row {row}, column {column}");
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
fn tiny_halves_are_not_flushed() {
    let ([batch, rows, columns, depth], power) = (einsum("mk,kn,mn", &[32, 40, 70]), |exponent| 2f64.powi(exponent));
    let call =
        Contraction { operands: BF16, stored: [BF16; 2], result: F32, origins: [0, 0], batch, rows, columns, depth };
    let call = LibraryCall::Contraction(call);
    // A subnormal on either side, a subnormal product, and products whose difference is subnormal.
    let pairs = [([power(-130); 2], power(40)), ([power(40); 2], power(-130)), ([power(-70); 2], power(-70))];
    for (left, right) in pairs.into_iter().chain([([power(-63) + power(-70), -power(-63)], power(-63))]) {
        let operands = [encode(&left.repeat(40 * 16), BF16), encode(&[right; 32 * 70], BF16)];
        let expected = encode(&[16.0 * (left[0] + left[1]) * right; 40 * 70], F32);
        for results in run(&call, &operands, &[expected.len()], None) {
            assert!(results[0] == expected, "{left:?} by {right}");
        }
    }
}

#[test]
fn special_values_round_like_scalars() {
    let values = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f32::MAX.into(), 65520.0, 257.0, 259.0, 1e-40, 1e-7];
    for result in [F16, BF16, F32] {
        let [batch, rows, columns, depth] = einsum("mk,kn,mn", &[1, 1, values.len()]);
        let call = LibraryCall::Contraction(Contraction {
            operands: F32,
            stored: [F32; 2],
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
