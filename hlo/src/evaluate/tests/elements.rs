//! What elementwise ops make of ordinary and special values.

use super::super::{float, scalar};
use super::{check, check_within};
use crate::ElementType::{self, *};
use crate::op::{BinaryOp::*, UnaryOp::*, *};
use crate::testing::{convolution, shape, window};
use crate::{Op, infer::infer};

#[test]
fn integers() {
    check(Op::Unary(Abs), "s4[3] -8 -3 7", "s4[3] -8 3 7");
    check(Op::Unary(Negate), "u2[2] 0 1", "u2[2] 0 3");
    check(Op::Unary(Sign), "s64[3] -9 0 9", "s64[3] -1 0 1");
    check(Op::Unary(Not), "pred[2] 0 1", "pred[2] 1 0");
    check(Op::Unary(PopulationCount), "s16[2] -1 5", "s16[2] 16 2");
    check(Op::Unary(CountLeadingZeros), "s4[3] 0 1 -1", "s4[3] 4 3 0");
    check(Op::Binary(Add), "pred[3] 0 1 1; pred[3] 0 0 1", "pred[3] 0 1 1");
    check(Op::Binary(Subtract), "u8[] 1; u8[] 2", "u8[] 255");
    check(Op::Binary(Multiply), "u64[] -1; u64[] -1", "u64[] 1");
    check(Op::Binary(Divide), "s8[3] -7 5 -128; s8[3] 2 0 -1", "s8[3] -3 -1 -128");
    check(Op::Binary(Divide), "u8[2] 200 5; u8[2] 3 0", "u8[2] 66 255");
    check(Op::Binary(Remainder), "s8[3] -7 5 -128; s8[3] 2 0 -1", "s8[3] -1 5 0");
    check(Op::Binary(Maximum), "u32[] -1; u32[] 1", "u32[] -1");
    check(Op::Binary(Power), "s32[7] -3 2 0 -1 -1 1 2; s32[7] 3 32 0 -3 -2 -5 -1", "s32[7] -27 0 1 -1 1 1 0");
    check(Op::Binary(ShiftLeft), "s8[3] 1 1 1; s8[3] 7 8 -1", "s8[3] -128 0 0");
    check(Op::Binary(ShiftRightArithmetic), "u8[3] 128 128 64; u8[3] 1 200 200", "u8[3] 192 255 0");
    check(Op::Binary(ShiftRightLogical), "s64[2] -1 -1; s64[2] 63 64", "s64[2] 1 0");
}

#[test]
fn floats() {
    check(Op::Unary(Negate), "f32[2] 0 0x7f800001", "f32[2] -0 0xff800001");
    check(Op::Unary(Sign), "f16[4] -0 -3 inf nan", "f16[4] -0 -1 1 nan");
    check(Op::Unary(RoundNearestEven), "f32[3] 2.5 -0.5 3.5", "f32[3] 2 -0 4");
    check(Op::Unary(RoundNearestAway), "f32[3] 2.5 -0.5 0.49999997", "f32[3] 3 -1 0");
    check(Op::Unary(IsFinite), "bf16[3] 1 -inf nan", "pred[3] 1 0 0");
    check(Op::Unary(Rsqrt), "f32[3] 4 -0 inf", "f32[3] 0.5 -inf 0");
    check(Op::Unary(Logistic), "f64[4] 0 -inf inf -745", "f64[4] 0.5 0 1 5e-324");
    check(Op::Unary(ErfInv), "f32[4] -1 -0 0.5 1", "f32[4] -inf -0 0.47693628 inf");
    check(Op::Binary(Add), "bf16[2] 256 258; bf16[2] 1 1", "bf16[2] 256 260");
    check(Op::Binary(Multiply), "f32[] 0x00000003; f32[] 0.5", "f32[] 0x00000002");
    check(Op::Binary(Remainder), "f32[2] -7 -4; f32[2] 2 2", "f32[2] -1 -0");
    check(Op::Binary(Maximum), "f32[4] nan 1 -0 0; f32[4] 1 nan 0 -0", "f32[4] nan nan 0 0");
    check(Op::Binary(Minimum), "f32[4] nan 1 -0 0; f32[4] 1 nan 0 -0", "f32[4] nan nan -0 -0");
    check(Op::Clamp, "f32[3] 0 0 5; f32[3] -1 nan 3; f32[3] 1 1 4", "f32[3] 0 nan 4");
}

#[test]
fn comparisons() {
    let operands = "f32[4] -0 nan -nan 1; f32[4] 0 nan -inf 2";
    let total = |direction| Op::Compare(Comparison { direction, total_order: true });
    check(Op::Compare(Direction::Ne.into()), operands, "pred[4] 0 1 1 1");
    check(Op::Compare(Direction::Le.into()), operands, "pred[4] 1 0 0 1");
    check(total(Direction::Lt), operands, "pred[4] 1 0 1 1");
    check(total(Direction::Eq), operands, "pred[4] 0 1 0 0");
    check(Op::Compare(Direction::Gt.into()), "s4[] -1; s4[] 0", "pred[] 0");
    check(Op::Compare(Direction::Gt.into()), "u4[] 15; u4[] 0", "pred[] 1");
    check(Op::Select, "pred[2] 1 0; s8[2] 1 2; s8[2] 3 4", "s8[2] 1 4");
}

#[test]
fn conversions() {
    check(Op::Convert(S4), "f32[5] -9 -1.9 7.9 inf nan", "s4[5] -8 -1 7 7 0");
    check(Op::Convert(U64), "f64[2] -1 1e30", "u64[2] 0 -1");
    check(Op::Convert(Pred), "f32[3] -0 0.1 nan", "pred[3] 0 1 1");
    check(Op::Convert(Pred), "s32[] 256", "pred[] 1");
    check(Op::Convert(U16), "s4[] -1", "u16[] 65535");
    check(Op::Convert(BF16), "f64[3] 1e300 -1e-300 nan", "bf16[3] inf -0 nan");
    // Each of these is just past a tie, which a first rounding would land on.
    check(Op::Convert(F32), "s64[] 0x4000004000000001", "f32[] 0x5e800001");
    check(Op::Convert(BF16), "u64[] 0x8080000000000001", "bf16[] 0x5f01");
    check(Op::Bitcast(U4), "u8[2] 0x21 0x43", "u4[2,2] 1 2 3 4");
    check(Op::Bitcast(F32), "u16[2] 0 0x3f80", "f32[] 1");
}

#[test]
fn math_functions() {
    for (op, operands, results) in [
        (Exp2, "-149 0.5 -inf", "1e-45 1.41421356 0"),
        (Log2, "8 -0 -1", "3 -inf nan"),
        (Asin, "-0 1 2", "-0 1.57079633 nan"),
        (Acos, "1 -1 2", "0 3.14159265 nan"),
        (Sinh, "-0 1 -90", "-0 1.17520119 -inf"),
        (Cosh, "-0 1 -90", "1 1.54308063 inf"),
        (Asinh, "-0 1 -inf", "-0 0.88137359 -inf"),
        (Acosh, "1 2 -1e7", "0 1.3169579 nan"),
        (Atanh, "-0 0.5 -1", "-0 0.54930614 -inf"),
        (Erfc, "0 9 -inf", "1 4.13703175e-37 2"),
        (Real, "-0 1 nan", "-0 1 nan"),
        (Imag, "-0 1 nan", "0 0 0"),
    ] {
        check_within(0, Op::Unary(op), &format!("f32[3] {operands}"), &format!("f32[3] {results}"));
    }
}

#[test]
fn fma_rounds_once() {
    check(Op::Fma, "f64[] 134217729; f64[] 134217729; f64[] -18014398777917440", "f64[] 1");
    // Each product is a tie, which an addend too small to change an `f64` breaks.
    check(Op::Fma, "f32[2] 4097 4097; f32[2] 4097 4097; f32[2] 1e-30 -1e-30", "f32[2] 16785410 16785408");
    check(Op::Fma, "bf16[2] 17 -17; bf16[2] 17 17; bf16[2] 1e-30 1e-30", "bf16[2] 290 -288");
    check(Op::Fma, "f16[3] 256 -0 inf; f16[3] 256 1 1; f16[3] -64 -0 1", "f16[3] 65472 -0 inf");
    check(Op::Fma, "f4e2m1fn[] 3; f4e2m1fn[] 3; f4e2m1fn[] -6", "f4e2m1fn[] 3");
}

#[test]
fn reduce_precision() {
    let reduce = |exponent_bits, mantissa_bits| Op::ReducePrecision { exponent_bits, mantissa_bits };
    check(reduce(5, 10), "f32[6] -1e-40 6e-5 6.103e-5 65519 65520 nan", "f32[6] -0 0 6.1035156e-5 65504 inf nan");
    check(reduce(11, 0), "f64[4] 1.5 3 -6 nan", "f64[4] 2 2 -8 inf");
    check(reduce(8, 22), "f32[3] 0x3 0x5 0x7f7fffff", "f32[3] 0x4 0x4 inf");
    check(reduce(u32::MAX, u32::MAX), "f16[2] 0x1 0x7bff", "f16[2] 0x1 0x7bff");
    check(reduce(1, 3), "bf16[2] -1.5 2", "bf16[2] -0 inf");
    check(reduce(3, 1), "f8e4m3fn[3] 1.375 0.125 16", "f8e4m3fn[3] 1.5 0 nan");
}

#[test]
fn narrow_floats() {
    check(Op::Binary(Add), "f8e4m3fn[3] 16 18 448; f8e4m3fn[3] 1 1 32", "f8e4m3fn[3] 16 20 nan");
    check(Op::Binary(Multiply), "f6e2m3fn[2] 4 -0.125; f6e2m3fn[2] 4 0.125", "f6e2m3fn[2] 7.5 -0");
    check(Op::Unary(Negate), "f8e4m3fnuz[3] 0 nan 1", "f8e4m3fnuz[3] 0 nan -1");
    check(Op::Unary(Negate), "f6e3m2fn[2] 0 -3", "f6e3m2fn[2] -0 3");
    check(Op::Unary(Abs), "f8e8m0fnu[2] 0x80 0", "f8e8m0fnu[2] 0x80 nan");
    check(Op::Convert(F4E2M1FN), "s32[3] 5 -7 1000", "f4e2m1fn[3] 4 -6 6");
    check(Op::Convert(S8), "f8e5m2[3] -inf 2.5 nan", "s8[3] -128 2 0");
    check(Op::Bitcast(F4E2M1FN), "u8[] 0xa7", "f4e2m1fn[2] 6 -1");
    check(Op::TopK(3), "f8e5m2fnuz[3] nan -1 0", "f8e5m2fnuz[3] 0 -1 nan; s32[3] 2 1 0");
    check(Op::TopK(2), "f8e8m0fnu[2] 0x7f 0x80", "f8e8m0fnu[2] 0x80 0x7f; s32[2] 1 0");
    let padded = convolution(window(1, 1, 1, (1, 0, 0)), 1, 1);
    check(padded, "f8e8m0fnu[1,1,1] 2; f8e8m0fnu[1,1,1] 4", "f32[1,1,2] 0 8");
}

#[test]
fn erf_inv_has_all_the_digits_of_f64() {
    // Computed with 50 digits.
    let cases: [(f64, f64); 7] = [
        (1e-300, 8.86226925452758e-301),
        (1e-5, 8.862269254759594e-6),
        (0.5, 0.4769362762044699),
        (0.51, 0.4881220505159588),
        (0.9, 1.1630871536766743),
        (0.999999, 3.458910737275499),
        (0.9999999999999999, 5.8635847487551676),
    ];
    for (x, expected) in cases {
        assert!(float::erf_inv(x).to_bits().abs_diff(expected.to_bits()) <= 1, "{x}: {}", float::erf_inv(x));
    }
    assert!(float::erf_inv(1.5).is_nan() && float::erf_inv(f64::NAN).is_nan());
}

#[test]
fn every_legal_op_keeps_to_the_bits_of_its_result() {
    let mut rng = fastrand::Rng::with_seed(1);
    let unary = UnaryOp::ALL.iter().map(|&op| (Op::Unary(op), 1));
    let binary = BinaryOp::ALL.iter().map(|&op| (Op::Binary(op), 2));
    for (op, arity) in unary.chain(binary).chain(ElementType::ALL.iter().map(|&to| (Op::Convert(to), 1))) {
        for &ty in ElementType::ALL {
            let Ok(result) = infer(&op, &vec![&shape(&format!("{ty}[]")); arity]) else { continue };
            let mask = ty.value_mask();
            let values = [0, 1, mask, mask / 2, mask / 2 + 1, rng.u128(..) & mask, rng.u128(..) & mask];
            for operands in values.into_iter().flat_map(|a| values.map(|b| [a, b])) {
                let bits = scalar::apply(&op, ty, |number| operands[number]);
                assert!(bits <= result.as_array().unwrap().element.value_mask(), "{op:?} of {ty} {operands:x?}");
            }
        }
    }
}
