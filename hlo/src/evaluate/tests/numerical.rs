//! Fourier transforms, triangular matrices and random bits.

use std::f64::consts::TAU;

use super::{check, check_within, run};
use crate::op::{FftKind::*, RandomAlgorithm::*, *};
use crate::testing::*;
use crate::{Complex, Literal, Op};

fn fft(kind: FftKind, lengths: &[usize]) -> Op {
    Op::Fft { kind, lengths: dims(lengths) }
}

#[track_caller]
fn assert_near(actual: &Literal, expected: impl Fn(usize) -> Complex<f64>) {
    for position in 0..actual.shape().elements() {
        let (actual, expected) = (actual.complex(position), expected(position));
        assert!((actual - expected).norm() < 1e-12, "element {position} is {actual}, not {expected}");
    }
}

fn noise(dims: &[usize], seed: u64) -> Literal {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values = (0..dims.iter().product()).map(|_| Complex::new(rng.f64() + 1.0, rng.f64() - 0.5));
    Literal::new(dims, &values.collect::<Vec<_>>()).unwrap()
}

#[test]
fn small_transforms() {
    check(fft(Forward, &[4]), "c64[4] 1,0 2,0 3,0 4,1", "c64[4] 10,1 -3,2 -2,-1 -1,-2");
    check(fft(Inverse, &[2]), "c128[2,2] 1,1 3,5 2,1 6,2", "c128[2,2] 2,3 -1,-2 4,1.5 -2,-0.5");
    check(fft(RealForward, &[2, 4]), "f32[2,4] 1 2 3 4 0 0 0 1", "c64[2,3] 11,0 -2,3 -3,0 9,0 -2,1 -1,0");
    check(fft(RealInverse, &[4]), "c64[3] 10,nan -2,2 -2,7", "f32[4] 1 2 3 4");
    check(fft(RealForward, &[0]), "f32[2,0]", "c64[2,0]");
}

#[test]
fn transforms_follow_the_definition() {
    for [rows, columns] in [[1, 1], [1, 16], [3, 5], [6, 7], [1, 97]] {
        let x = noise(&[rows, columns], 1);
        let spectrum = run(fft(Forward, &[rows, columns]), std::slice::from_ref(&x));
        let turns = |j: usize, k: usize, n: usize| (j * k % n) as f64 / n as f64;
        let angle = |j, k| -TAU * (turns(j / columns, k / columns, rows) + turns(j, k, columns));
        assert_near(&spectrum[0], |k| (0..rows * columns).map(|j| x.complex(j) * Complex::cis(angle(j, k))).sum());
        assert_near(&run(fft(Inverse, &[rows, columns]), &spectrum)[0], |position| x.complex(position));
    }
}

#[test]
fn real_transforms_undo_each_other() {
    for lengths in [&[1][..], &[5], &[3, 6], &[2, 3, 7], &[4099]] {
        let x = run(Op::Unary(UnaryOp::Imag), &[noise(&[&[2], lengths].concat(), 2)]);
        let back = run(fft(RealInverse, lengths), &run(fft(RealForward, lengths), &x));
        assert_near(&back[0], |position| x[0].complex(position));
    }
}

#[test]
fn cholesky() {
    let [lower, upper] = [true, false].map(|lower| Op::Cholesky { lower });
    check(lower.clone(), "f32[3,3] 1 nan nan 2 20 nan 3 26 70", "f32[3,3] 1 0 0 2 4 0 3 5 6");
    check(upper.clone(), "bf16[2,2] 4 2 nan 10", "bf16[2,2] 2 1 0 3");
    check(lower.clone(), "c64[2,2] 4,9 0,0 2,4 14,0", "c64[2,2] 2,0 0,0 1,2 3,0");
    check(upper, "c128[2,2] 4,0 2,4 0,0 14,0", "c128[2,2] 2,0 1,2 0,0 3,0");
    check_within(0, lower, "f64[2,2,2] 1 0 1 1 1 0 0 4", "f64[2,2,2] nan nan nan nan 1 0 0 2");
}

#[test]
fn every_form_of_triangular_solve_is_undone_by_a_product() {
    for form in 0..24 {
        let [left_side, lower, unit_diagonal] = [1, 2, 4].map(|bit| form & bit != 0);
        let transposition = Transposition::ALL[form / 8];
        let (a, b) = (noise(&[2, 3, 3], 3), noise(if left_side { &[2, 3, 2] } else { &[2, 2, 3] }, 4));
        let solve = TriangularSolve { left_side, lower, unit_diagonal, transposition };
        let x = run(Op::TriangularSolve(solve), &[a.clone(), b.clone()]).remove(0);

        let entries = (0..18).map(|position| match (position / 3 % 3, position % 3) {
            (row, column) if row == column && unit_diagonal => Complex::ONE,
            (row, column) if row != column && (row > column) != lower => Complex::ZERO,
            _ if transposition == Transposition::Adjoint => a.complex(position).conj(),
            _ => a.complex(position),
        });
        let a = Literal::new(&[2, 3, 3], &entries.collect::<Vec<_>>()).unwrap();
        let summed = if (transposition == Transposition::None) == left_side { 2 } else { 1 };
        let (operands, [left, right]) = if left_side { ([a, x], [summed, 1]) } else { ([x, a], [2, summed]) };
        let product = run(dot([&[0], &[0]], [&[left], &[right]], b.shape().element), &operands);
        assert_near(&product[0], |position| b.complex(position));
    }
}

#[test]
fn a_singular_real_system_gives_infinities() {
    let solve =
        TriangularSolve { left_side: true, lower: true, unit_diagonal: false, transposition: Transposition::None };
    check(Op::TriangularSolve(solve), "f32[2,2] 0 nan 1 2; f32[2,1] 1 1", "f32[2,1] inf -inf");
}

#[test]
fn random_bits_are_those_of_xla() {
    // Recorded from XLA's CPU backend: the counter before and after, and the bits.
    for (algorithm, counter, next, bits) in [
        (ThreeFry, "7", "8", "u32[] 0x658bb539"),
        (ThreeFry, "-1", "1", "u32[3] 0xcc2c2c1e 0xe8e1bbd0 0x58952047"),
        (ThreeFry, "7", "13", "u8[3,2,2] 0x39 0xfd 0x71 0x3c 0x7b 0x2d 0x3d 0xe3 0x6c 0x77 0x6d 0x1a"),
        (ThreeFry, "7", "13", "u8[3,3] 0x39 0xfd 0x7b 0x71 0x3c 0x3d 0x2d 0x6c 0x77"),
        (ThreeFry, "7", "16", "u8[3,5] 0x39 0x71 0xfd 0x3c 0x7b 0x2d 0xe3 0x6c 0x6d 0x77 0x90 0x88 0xf3 0x14 0x9a"),
        (ThreeFry, "7", "9", "u16[2,2] 0xb539 0xa7fd 0xd471 0xb53c"),
        (ThreeFry, "7", "9", "u64[2] 0x8c04d471658bb539 0xb16fb53cf8baa7fd"),
        (ThreeFry, "7", "7", "u32[3,0]"),
        (ThreeFry, "7", "8", "s32[2] 0x658bb539 0x8c04d471"),
        (ThreeFry, "7", "8", "f32[2] 0x658bb539 0x8c04d471"),
        (ThreeFry, "7", "9", "u4[3] 0x9 0x1 0xd"),
        (Philox, "7", "8", "u32[] 0xad691e6a"),
        (Philox, "-1", "1", "u16[5] 0x99e6 0x1790 0x85a4 0x2c49 0xff1e"),
        (Philox, "-1 5", "2 6", "u8[3,3] 0x81 0xd1 0x8e 0xdc 0xc6 0x0 0x80 0x9e 0x83"),
        (Philox, "7 9", "9 9", "u64[3] 0x9ae669539d945a92 0x91069cdc7e52d126 0xade3599016ca2d2c"),
        (Philox, "7", "8", "bf16[2] 0x1e6a 0xf7f4"),
        (Default, "7", "8", "u32[2] 0xad691e6a 0xa2d3f7f4"),
    ] {
        let state = |counter: &str| format!("u64[{}] 0x123456789a {counter}", counter.split(' ').count() + 1);
        let op = Op::RandomBits { algorithm, shape: literal(bits).shape().clone() };
        check(op, &state(counter), &format!("{}; {bits}", state(next)));
    }
}
