//! The expansions of Fourier transforms, triangular matrices and random bits.

use std::f64::consts::TAU;

use ElementType::{BF16, C64, C128, F8E5M2, F16, F32, F64, S8, U16, U32, U64};

use super::*;
use crate::op::{FftKind, RandomAlgorithm, Transposition, TriangularSolve};
use crate::testing::{applying, dims, literal};
use crate::{Complex, Computation, Op, evaluate_op};

type Number = Complex<f64>;

fn module(op: &Op, operands: &[Literal]) -> Module {
    let shapes: Vec<_> = operands.iter().map(|operand| operand.shape().to_string()).collect();
    Module::new(applying(op.clone(), &shapes.join(" ")))
}

fn size(computation: &Computation) -> usize {
    let callees = computation.instructions().iter().flat_map(|instruction| instruction.op.callees());
    computation.instructions().len() + callees.map(|callee| size(callee)).sum::<usize>()
}

fn run_expanded(op: &Op, operands: &[Literal]) -> Vec<Literal> {
    let expanded = canonicalize(&module(op, operands)).unwrap();
    assert!(expanded.entry.instructions().iter().all(|instruction| instruction.op != *op));
    evaluate(&expanded, operands, &Host::default()).unwrap()
}

fn numbers(array: &Literal) -> Vec<Number> {
    (0..array.shape().elements()).map(|position| array.complex(position)).collect()
}

fn tabulate(element: ElementType, dims: &[usize], number: impl FnMut(usize) -> Number) -> Literal {
    let numbers: Vec<_> = (0..dims.iter().product()).map(number).collect();
    evaluate_op(&Op::Convert(element), &ArrayShape::new(element, dims), &[Literal::new(dims, &numbers).unwrap()])
        .unwrap()
}

fn noise(rng: &mut Rng) -> Number {
    Number::new(rng.f64() - 0.5, rng.f64() - 0.5)
}

/// Checks that NaNs are in the same places, and that the rest is within `roundings` of its type, in norm.
#[track_caller]
fn assert_near(found: &Literal, expected: &Literal, roundings: f64, case: &Op) {
    assert_eq!(found.shape(), expected.shape());
    let (mut error, mut norm) = (0.0, 0.0);
    for (found, expected) in numbers(found).into_iter().zip(numbers(expected)) {
        assert_eq!([found.re, found.im].map(f64::is_nan), [expected.re, expected.im].map(f64::is_nan), "{case:?}");
        if !expected.is_nan() {
            (error, norm) = (error + (found - expected).norm_sqr(), norm + expected.norm_sqr());
        }
    }
    let real = found.shape().element.real();
    let epsilon = real.decode(real.encode(1.0) + 1) - 1.0;
    assert!(error.sqrt() <= roundings * epsilon * norm.sqrt(), "{case:?} of {}: {error:e} in {norm:e}", found.shape());
}

#[track_caller]
fn check_near(op: Op, operands: &[Literal], roundings: f64) {
    let expected = evaluate(&module(&op, operands), operands, &Host::default()).unwrap();
    assert_near(&run_expanded(&op, operands)[0], &expected[0], roundings, &op);
}

#[test]
fn random_bits_are_those_of_the_evaluator() {
    // The counters carry into each of their words.
    let states = ["u64[2] 0x123456789abcdef0 0xfffffffffffffffe", "u64[3] 7 0xfffffffffffffffd 0xffffffff"];
    let shapes: [&[usize]; 8] = [&[], &[1], &[13], &[3, 4, 2], &[3, 5, 5], &[1, 1], &[3, 0], &[7, 3]];
    let cases = [(RandomAlgorithm::ThreeFry, 0), (RandomAlgorithm::Philox, 1), (RandomAlgorithm::Default, 0)];
    for (algorithm, state) in cases {
        for (dims, narrow) in shapes.into_iter().zip([U32, S8, F32, U16].into_iter().cycle()) {
            for element in [narrow, U64] {
                let (op, state) =
                    (Op::RandomBits { algorithm, shape: ArrayShape::new(element, dims) }, [literal(states[state])]);
                let expected = evaluate(&module(&op, &state), &state, &Host::default()).unwrap();
                assert_eq!(run_expanded(&op, &state), expected, "{op:?}");
            }
        }
    }
}

#[test]
fn fourier_transforms_of_every_kind_and_length() {
    let rng = &mut Rng::with_seed(1);
    let lengths: [&[usize]; 10] = [&[1], &[2], &[7], &[128], &[30], &[61], &[67], &[142], &[71, 3], &[3, 4, 6]];
    for (case, lengths) in lengths.into_iter().enumerate() {
        for (number, &kind) in FftKind::ALL.iter().enumerate() {
            let element = [C64, C128][(case + number) % 2];
            let mut sizes = [&[2], lengths].concat();
            if kind == FftKind::RealInverse {
                sizes[lengths.len()] = sizes[lengths.len()] / 2 + 1;
            }
            let x =
                tabulate(if kind == FftKind::RealForward { element.real() } else { element }, &sizes, |_| noise(rng));
            check_near(Op::Fft { kind, lengths: dims(lengths) }, &[x], 6.0);
        }
    }
    let spectrum = literal("c64[3] 1,nan 2,3 4,inf");
    check_near(Op::Fft { kind: FftKind::RealInverse, lengths: dims(&[4]) }, &[spectrum], 0.0);
}

#[test]
fn a_long_transform_computes_its_roots_accurately() {
    let length = 70_000;
    let impulse = tabulate(C128, &[length], |position| f64::from(position == 12_345).into());
    let turns = |frequency: usize| (frequency * 12_345 % length) as f64 / length as f64;
    let wave = tabulate(C128, &[length], |frequency| Number::cis(-TAU * turns(frequency)));
    let op = Op::Fft { kind: FftKind::Forward, lengths: dims(&[length]) };
    assert_near(&run_expanded(&op, &[impulse])[0], &wave, 4.0, &op);
}

/// Matrices with a dominant diagonal, and NaN where they must not be read.
fn triangles(rng: &mut Rng, element: ElementType, sizes: &[usize], lower: bool, unit_diagonal: bool) -> Literal {
    let order = sizes[sizes.len() - 1];
    tabulate(element, sizes, |position| match (position / order % order, position % order) {
        (row, column) if row == column && !unit_diagonal => noise(rng) + 2.0,
        (row, column) if row != column && (row > column) == lower => noise(rng) / (order as f64).sqrt(),
        _ => Number::new(f64::NAN, f64::NAN),
    })
}

#[test]
fn triangular_solves_of_every_form() {
    let rng = &mut Rng::with_seed(2);
    for case in 0..48 {
        let [left_side, lower, unit_diagonal] = [1, 2, 4].map(|bit| case & bit != 0);
        let solve =
            TriangularSolve { left_side, lower, unit_diagonal, transposition: Transposition::ALL[case / 8 % 3] };
        let element = if case < 24 { [C64, C128][rng.usize(..2)] } else { [F32, F64, BF16, F16][rng.usize(..4)] };
        let order = [1, 3, 8, 9, 67][case % 5];
        let a = triangles(rng, element, &[2, 1, order, order], lower, unit_diagonal);
        let b = tabulate(element, &if left_side { [2, 1, order, 3] } else { [2, 1, 2, order] }, |_| noise(rng));
        check_near(Op::TriangularSolve(solve), &[a, b], 4.0);
    }
}

#[test]
fn cholesky_factors_of_every_order() {
    let rng = &mut Rng::with_seed(3);
    for (case, order) in [1, 2, 8, 9, 30, 67].into_iter().enumerate() {
        for element in [[F32, F64, F8E5M2][case % 3], [C64, C128][case % 2]] {
            let lower = rng.bool();
            let a = triangles(rng, element, &[3, order, order], lower, false);
            // One pivot of the second matrix fails.
            let (failing, mut entries) = (rng.usize(..order), numbers(&a));
            entries[order * order + failing * (order + 1)] *= if rng.bool() { -1.0 } else { 0.0 };
            check_near(Op::Cholesky { lower }, &[tabulate(element, &[3, order, order], |at| entries[at])], 4.0);
        }
    }
    check_near(Op::Cholesky { lower: true }, &[literal("f32[3,3] 1 0 0 1 1 0 1 1 5")], 0.0);
}

#[test]
fn code_stays_small_for_large_arrays() {
    let cases = [
        (Op::Cholesky { lower: true }, "f32[30000,30000]"),
        (Op::Fft { kind: FftKind::Forward, lengths: dims(&[1_000_000_007]) }, "c64[1000000007]"),
    ];
    for (op, shape) in cases {
        let expanded = canonicalize(&Module::new(applying(op, shape))).unwrap();
        assert!(size(&expanded.entry) < 8000, "{} instructions for {shape}", size(&expanded.entry));
    }
}
