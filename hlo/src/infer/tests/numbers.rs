//! Unusual element types, and numerical algorithms.

use insta::assert_snapshot;

use super::{HUGE, check};
use crate::ElementType::*;
use crate::op::{BinaryOp::*, UnaryOp::*, *};
use crate::testing::*;
use crate::{ArrayShape, Op};

#[test]
fn complex_and_narrow_types() {
    let inner = |element| dot([&[], &[]], [&[0], &[0]], element);
    assert_snapshot!(check([
        (Op::Unary(Abs), "c64[2]"),
        (Op::Unary(Floor), "c64[2]"),
        (Op::Binary(Remainder), "c64[] c64[]"),
        (Op::Compare(Comparison { direction: Direction::Lt, total_order: true }), "c64[] c64[]"),
        (Op::Complex, "f16[] f16[]"),
        (Op::Fma, "c64[] c64[] c64[]"),
        (Op::ReducePrecision { exponent_bits: 0, mantissa_bits: 1 }, "f32[]"),
        (Op::Bitcast(U8), "f6e2m3fn[2]"),
        (Op::Bitcast(F4E2M1FN), "c128[]"),
        (Op::TopK(1), "c64[2]"),
        (inner(C128), "c64[2] c64[2]"),
        (inner(F32), "f4e2m1fn[2] f4e2m1fn[2]"),
        (inner(Pred), "pred[2] pred[2]"),
    ]), @r"
    abs(c64[2]) -> f32[2]
    floor(c64[2]): it takes floats, not c64
    remainder(c64[] c64[]): it takes integers or floats, not c64
    compare(c64[] c64[]): total order is for floats, not c64
    complex(f16[] f16[]): it takes f32 or f64, not f16
    fma(c64[] c64[] c64[]): it takes floats, not c64
    reduce-precision(f32[]): it needs at least one exponent bit
    bitcast-convert(f6e2m3fn[2]): the bits of f6e2m3fn cannot be read as u8
    bitcast-convert(c128[]) -> f4e2m1fn[32]
    topk(c64[2]): it needs a total order, which c64 lacks
    dot(c64[2] c64[2]) -> c128[]
    dot(f4e2m1fn[2] f4e2m1fn[2]) -> f32[]
    dot(pred[2] pred[2]) -> pred[]
    ");
}

#[test]
fn numerical() {
    let fft = |kind, lengths| Op::Fft { kind, lengths: dims(lengths) };
    let solve =
        TriangularSolve { left_side: false, lower: true, unit_diagonal: false, transposition: Transposition::None };
    let bits = |algorithm, element| Op::RandomBits { algorithm, shape: ArrayShape::new(element, &[5]) };
    assert_snapshot!(check([
        (fft(FftKind::RealForward, &[3, 5]), "f32[2,3,5]"),
        (fft(FftKind::RealInverse, &[5]), "c128[3]"),
        (fft(FftKind::RealInverse, &[HUGE]), "c128[3]"),
        (fft(FftKind::Forward, &[3]), "f32[3]"),
        (fft(FftKind::Forward, &[]), "c64[3]"),
        (Op::Cholesky { lower: true }, "f32[2,3]"),
        (Op::Cholesky { lower: true }, "s32[2,2]"),
        (Op::TriangularSolve(solve), "c64[4,2,2] c64[4,3,2]"),
        (Op::TriangularSolve(solve), "f32[2,2] f32[2,3]"),
        (Op::TriangularSolve(solve), "f32[1,2,2] f32[2,2]"),
        (bits(RandomAlgorithm::Philox, U4), "u64[3]"),
        (bits(RandomAlgorithm::ThreeFry, U32), "u64[3]"),
        (bits(RandomAlgorithm::Default, Pred), "u64[2]"),
    ]), @r"
    fft(f32[2,3,5]) -> c64[2,3,3]
    fft(c128[3]) -> f64[5]
    fft(c128[3]): the lengths [18446744073709551615] do not fit c128[3]
    fft(f32[3]): FFT does not take f32
    fft(c64[3]): it cannot transform 0 dimensions of c64[3]
    cholesky(f32[2,3]): f32[2,3] must hold square matrices
    cholesky(s32[2,2]): it takes floats or complex numbers, not s32
    triangular-solve(c64[4,2,2] c64[4,3,2]) -> c64[4,3,2]
    triangular-solve(f32[2,2] f32[2,3]): the matrices of f32[2,2] do not fit f32[2,3]
    triangular-solve(f32[1,2,2] f32[2,2]): f32[1,2,2] and f32[2,2] must have the same batch
    rng-bit-generator(u64[3]) -> (u64[3], u4[5])
    rng-bit-generator(u64[3]): u64[3] is not a state of rng_three_fry
    rng-bit-generator(u64[2]): it gives integers or floats whose width is a power of two, not pred
    ");
}
