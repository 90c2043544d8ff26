//! Complex numbers.

use super::{check, check_within};
use crate::ElementType::*;
use crate::Op;
use crate::op::{BinaryOp::*, UnaryOp::*, *};
use crate::testing::*;

#[test]
fn exact_ops() {
    check(Op::Complex, "f32[2] 1 -0; f32[2] 2 0x7f800001", "c64[2] 1,2 -0,0x7f800001");
    check(Op::Unary(Real), "c128[2] 1,2 3,4", "f64[2] 1 3");
    check(Op::Unary(Imag), "c64[2] 1,2 3,4", "f32[2] 2 4");
    check(Op::Unary(Negate), "c64[] 0,-2", "c64[] -0,2");
    check(Op::Binary(Add), "c128[] 1,2; c128[] 3,5", "c128[] 4,7");
    check(Op::Binary(Subtract), "c64[] 1,2; c64[] 3,5", "c64[] -2,-3");
    // Unrounded products would give a real part of 8193.
    check(Op::Binary(Multiply), "c64[] 4097,4096; c64[] 4097,4096", "c64[] 8192,33562624");
}

#[test]
fn order_is_lexicographic() {
    let operands = "c64[5] 1,9 -0,1 2,2 1,nan nan,0; c64[5] 2,0 0,2 2,2 2,0 1,1";
    check(Op::Compare(Direction::Lt.into()), operands, "pred[5] 1 1 0 1 0");
    check(Op::Compare(Direction::Ge.into()), operands, "pred[5] 0 0 1 0 0");
    check(Op::Compare(Direction::Ne.into()), operands, "pred[5] 1 1 0 1 1");
    check(Op::Binary(Maximum), "c128[2] 1,9 2,3; c128[2] 2,0 2,2", "c128[2] 2,0 2,3");
    check(Op::Binary(Minimum), "c128[2] 1,9 2,3; c128[2] 2,0 2,2", "c128[2] 1,9 2,2");
}

#[test]
fn conversions() {
    check(Op::Convert(C64), "c128[] 1e300,0.1", "c64[] inf,0.1");
    check(Op::Convert(C128), "s4[] -3", "c128[] -3,0");
    check(Op::Convert(C64), "bf16[] -0", "c64[] -0,0");
    check(Op::Convert(U8), "c64[2] 300,1 2.5,9", "u8[2] 255 2");
    check(Op::Convert(Pred), "c64[2] 0,1 1,0", "pred[2] 0 1");
    check(Op::Bitcast(C64), "c128[] 0x23f800000,0x4", "c64[2] 1,0x2 0x4,0");
    check(Op::Bitcast(C128), "f64[2] 1 2", "c128[] 1,2");
}

#[test]
fn whole_arrays() {
    let x = "c128[3] 3,1 1,2 1,-1";
    check(Op::Iota { shape: crate::ArrayShape::new(C128, &[2]), dimension: 0 }, "", "c128[2] 0,0 1,0");
    check(Op::Reverse(dims(&[0])), x, "c128[3] 1,-1 1,2 3,1");
    check(pad(&[(1, -2, 0)]), &format!("{x}; c128[] 7,8"), "c128[2] 7,8 3,1");
    let product = Op::Reduce { dimensions: dims(&[0]), combiner: combiner(Multiply, "c128") };
    check(product, &format!("{x}; c128[] 1,0"), "c128[] 8,6");
    let sort = Op::Sort { dimension: 0, comparator: comparator(Direction::Lt, "c128[] c128[]") };
    check(sort, x, "c128[3] 1,-1 1,2 3,1");
    let combiner = applying(Op::Call(combiner(Add, "c128")), "c128[] c128[]");
    let scatter = Op::Scatter { dimensions: indexing([&[], &[0], &[0], &[], &[]], 1), combiner };
    check(scatter, &format!("{x}; s32[1] 1; c128[1] 10,20"), "c128[3] 3,1 11,22 1,-1");
    let inner = |element| dot([&[], &[]], [&[0], &[0]], element);
    check(inner(C128), "c64[2] 1,2 3,4; c64[2] 5,6 0,1", "c128[] -11,19");
    check(inner(F32), "c64[2] 1,2 3,4; c64[2] 5,6 0,1", "f32[] -11");
    check(inner(C64), "f32[2] 1 inf; f32[2] 5 6", "c64[] inf,0");
}

#[test]
fn functions_keep_their_digits_where_plain_formulas_lose_them() {
    // Computed with 4,000 bits.
    for (op, z, expected) in [
        (Sign, "1.7e308,-1.7e308", "0.7071067811865476,-0.7071067811865476"),
        (Sqrt, "-3,1e-20", "2.8867513459481287e-21,1.7320508075688772"),
        (Sqrt, "1.7e308,1.7e308", "1.4325088230154573e154,5.933645827121221e153"),
        (Sqrt, "5e-324,5e-324", "2.4421097261308304e-162,1.0115549693666347e-162"),
        (Rsqrt, "-2,3", "0.24849944091130338,-0.464325452650815"),
        (Cbrt, "-8,1", "1.0736876943589129,1.6934935764777201"),
        (Cbrt, "1e200,1e-150", "4.641588833612779e66,1.5471962778709265e-284"),
        (Exp, "1,2", "-1.1312043837568135,2.4717266720048188"),
        (Exp, "710,1.5", "1.5802653829857376e307,inf"),
        (Exp, "1440,1e-320", "inf,2.4213028082879856e305"),
        (Expm1, "1e-10,1e-10", "1e-10,1.0000000001000001e-10"),
        (Expm1, "3,1", "9.852261914197957,16.901396535150095"),
        (Exp2, "3,10000000000", "0.665647631939487,-7.972258979115853"),
        (Log, "0.6,0.8", "2.2204460492503132e-17,0.9272952180016123"),
        (Log, "1.7e308,1.7e308", "710.0734104835083,0.7853981633974483"),
        (Log, "5e-324,5e-324", "-744.0934983311013,0.7853981633974483"),
        (Log1p, "-5e-11,1e-05", "1.2500063586955257e-21,1.0000000000166668e-05"),
        (Log1p, "-3,1", "0.8047189562170501,2.677945044588987"),
        (Log2, "3,-4", "2.321928094887362,-1.3378042124509761"),
        (Logistic, "1e-09,3.141592653589793", "1000000000.499985,122.46467991473347"),
        (Logistic, "-700,1", "5.327205971707415e-305,8.296631731164852e-305"),
        (Logistic, "2,1", "0.9214831024228917,0.097788655032967"),
        (Sin, "1,-2", "3.165778513216168,-1.9596010414216058"),
        (Cos, "1,-2", "2.0327230070196656,3.0518977991518"),
        (Tan, "1.5707963267948966,1e-20", "1.6331238917625912e16,2667093716979.68"),
        (Sinh, "-710.5,1", "-9.950300979231658e307,1.5496675607696623e308"),
        (Sinh, "30,5e-324", "5343237290762.231,2.6399099829434e-311"),
        (Cosh, "-30,2", "-2223571295471.4263,-4858591919409.123"),
        (Tanh, "300,1", "1,4.819997531428952e-261"),
        (Tanh, "0.5,2", "1.3212865837711918,-0.8508781211449377"),
        (Asin, "0.5,1e-200", "0.5235987755982989,1.1547005383792515e-200"),
        (Asin, "-2,3", "-0.5706527843210994,1.9833870299165355"),
        (Asin, "1.7e308,1e300", "1.5707963209125437,710.4199840737882"),
        (Acos, "1,1e-30", "1e-15,-1e-15"),
        (Acos, "-2,-3", "2.141449111115996,1.9833870299165355"),
        (Asinh, "1e-20,-2", "1.3169578969248168,-1.5707963267948966"),
        (Acosh, "-0.5,-1e-20", "1.1547005383792515e-20,-2.0943951023931957"),
        (Atanh, "1,1e-300", "345.73433753938684,0.7853981633974483"),
        (Atanh, "-0.6,0.8", "-0.34657359027997264,0.7853981633974483"),
        (Atanh, "1e200,1e200", "5e-201,1.5707963267948966"),
    ] {
        check_within(3, Op::Unary(op), &format!("c128[] {z}"), &format!("c128[] {expected}"));
    }
    for (op, z, w, expected) in [
        (Divide, "1.7e308,1.7e308", "1.7e308,1e300", "1.0000000058823528,0.9999999941176471"),
        (Divide, "1e300,1e-300", "1e100,1e-250", "1e200,-1.0000000000000001e-150"),
        (Divide, "0.1,0.3", "0.3,-0.1000001", "-2.9999993996697533e-07,0.99999989999992"),
        (Power, "1.5,0.5", "0.5,0.25", "1.1165235476505664,0.31552179899074423"),
        (Power, "1e100,1e99", "2.5,0", "9.81246098619134e249,2.496876169441949e249"),
        (Atan2, "1e-20,2e-20", "1,1", "1.5e-20,5e-21"),
        (Atan2, "1,2", "-3,1", "2.9513394650336107,-0.8418239574966185"),
        (Atan2, "1,-4", "0.5,1", "1.7799084915845111,-0.17072267009818906"),
    ] {
        check_within(3, Op::Binary(op), &format!("c128[] {z}; c128[] {w}"), &format!("c128[] {expected}"));
    }
    check(Op::Unary(Abs), "c64[3] 3,-4 0x7e400000,0x7e800000 nan,-inf", "f32[3] 5 0x7ea00000 inf");
}

#[test]
fn special_values_and_branch_cuts_are_those_of_c99() {
    for (op, operands, expected) in [
        (Sign, "-0,0 nan,1 0,-2", "0,0 nan,nan 0,-1"),
        (Sqrt, "-4,0 -4,-0 -0,-0 nan,inf -inf,1 inf,nan", "0,2 0,-2 0,-0 inf,inf 0,inf inf,nan"),
        (Exp, "0,-0 inf,0 -inf,inf inf,nan nan,0 1,inf -inf,2", "1,-0 inf,0 nan,nan nan,nan nan,0 nan,nan -0,0"),
        (Cbrt, "0,-0 inf,1 8,0", "0,-0 inf,0 2,0"),
        (Expm1, "-0,0 -inf,1", "-0,0 -1,0"),
        (Log, "-0,0 -1,-0 inf,nan 1,0", "-inf,3.14159265 0,-3.14159265 inf,nan 0,0"),
        (Log1p, "-1,0 -0,-0 -2,-0", "-inf,0 -0,-0 0,-3.14159265"),
        (Sinh, "-0,0 0,inf inf,0 -inf,inf nan,0 -inf,2", "-0,0 0,nan inf,0 -inf,nan nan,0 inf,inf"),
        (Cosh, "-0,0 0,inf -inf,0 inf,nan nan,0", "1,-0 nan,0 inf,-0 inf,nan nan,0"),
        (Tanh, "-0,0 inf,2 -inf,nan nan,0 1,inf", "-0,0 1,-0 -1,0 nan,0 nan,nan"),
        (Asin, "2,0 2,-0 -0,nan nan,inf", "1.57079633,1.3169579 1.57079633,-1.3169579 -0,nan nan,inf"),
        (Acos, "1,0 0,nan -inf,1 inf,inf", "0,-0 1.57079633,nan 3.14159265,-inf 0.78539816,-inf"),
        (Asinh, "0,2 -0,2 nan,0", "1.3169579,1.57079633 -1.3169579,1.57079633 nan,0"),
        (Acosh, "0,0 -2,-0 inf,nan", "0,1.57079633 1.3169579,-3.14159265 inf,nan"),
        (Atanh, "1,0 -2,-0 0,nan inf,1 inf,nan", "inf,0 -0.54930614,-1.57079633 0,nan 0,1.57079633 0,nan"),
    ] {
        let shape = format!("c64[{}]", operands.split(' ').count());
        check_within(0, Op::Unary(op), &format!("{shape} {operands}"), &format!("{shape} {expected}"));
    }
    check_within(0, Op::Unary(Atanh), "c128[] nan,1e200", "c128[] nan,nan");
    let operands = "c64[4] 1,-1 inf,nan 1,1 0,0; c64[4] 0,0 1,1 inf,0 0,0";
    check_within(0, Op::Binary(Divide), operands, "c64[4] inf,-inf inf,-inf 0,0 nan,nan");
    check(Op::Binary(Power), "c64[4] nan,1 0,0 1,0 inf,0; c64[4] 0,0 2,1 nan,1 2,0", "c64[4] 1,0 0,0 1,0 inf,0");
}
