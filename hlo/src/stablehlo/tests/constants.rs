//! The bits of literals.

use super::{errors, function, read};
use crate::stablehlo::types::spell_element;
use crate::{ElementType, Op};

const RESOURCES: &str = r#"{-# dialect_resources: {builtin: {weights: "0x0400000001000200"}, other: {a: true}} #-}"#;

fn program(literal: &str) -> String {
    function(&format!("%0 = stablehlo.constant {literal}")) + RESOURCES
}

/// Checks the elements that are stored: for a splat, one.
#[track_caller]
fn check(literal: &str, expected: &[u64]) {
    let module = read(&program(literal)).unwrap();
    let Op::Constant(values) = &module.entry.instructions()[3].op else { panic!("no constant in {literal}") };
    let bits: Vec<_> = (0..values.shape().elements()).map(|position| values.bits(position)).collect();
    assert_eq!(bits, expected, "{literal}");
}

#[test]
fn every_form_of_literal() {
    check("dense<[[1, -2], [0x7F, 255]]> : tensor<2x2xi8>", &[1, 0xFE, 0x7F, 0xFF]);
    check("dense<[-8, 7, 15]> : tensor<3xi4>", &[8, 7, 15]);
    check("dense<[-9223372036854775808]> : tensor<1xi64>", &[1 << 63]);
    check("dense<18446744073709551615> : tensor<ui64>", &[u64::MAX]);
    check("dense<[true, false, 1]> : tensor<3xi1>", &[1, 0, 1]);
    check("dense<[0xFF800000, -0.0, 1.0e40, 2.]> : tensor<4xf32>", &[0xFF80_0000, 1 << 31, 0x7F80_0000, 1 << 30]);
    check("dense<[[3, 3], [3, 3]]> : tensor<2x2xi16>", &[3]);
    check("dense<[0.0, -0.0]> : tensor<2xf16>", &[0, 0x8000]);
    check("dense<> : tensor<2x0xf32>", &[]);
    check("dense<[[], []]> : tensor<2x0xf32>", &[]);
    check("dense<7> : tensor<16777216x16777216xi32>", &[7]);
    check(r#"dense<"0x0100FFfe"> : tensor<2xi16>"#, &[1, 0xFEFF]);
    check(r#"dense<"0x0100"> : tensor<9xi16>"#, &[1]);
    check(r#"dense<"0xFF07"> : tensor<2xi4>"#, &[15, 7]);
    check(r#"dense<"0x010001"> : tensor<3xi1>"#, &[1, 0, 1]);
    check(r#"dense<"0x0502"> : tensor<10xi1>"#, &[1, 0, 1, 0, 0, 0, 0, 0, 0, 1]);
    check(r#"dense<"0xFF"> : tensor<30xi1>"#, &[1]);
    check("dense_resource<weights> : tensor<2xi16>", &[1, 2]);
    check("dense<[-2, 1, 3]> : tensor<3xi2>", &[2, 1, 3]);
    check("dense<[448.0, -0.001953125, 0x7F]> : tensor<3xf8E4M3FN>", &[0x7E, 0x81, 0x7F]);
    check("dense<[6.0, -0.5, 0xF]> : tensor<3xf4E2M1FN>", &[7, 9, 15]);
    check("dense<[1.0, 0.5]> : tensor<2xf8E8M0FNU>", &[127, 126]);
    check(
        "dense<[(1.0, -0.0), (0x7FC00000, 2.0)]> : tensor<2xcomplex<f32>>",
        &[0x8000_0000_3F80_0000, 0x4000_0000_7FC0_0000],
    );
    check("dense<[3, -1]> : tensor<2xindex>", &[3, u64::MAX]);
}

#[test]
fn decimals_round_once() {
    check("dense<1.00000005960464477539062500001> : tensor<f32>", &[0x3F80_0001]);
    check(
        "dense<[65519.9999999999999999, 65520.0, -1.0e5, 1.0e999]> : tensor<4xf16>",
        &[0x7BFF, 0x7C00, 0xFC00, 0x7C00],
    );
    check("dense<[-0.0, 1.0e-999, 0.1]> : tensor<3xbf16>", &[0x8000, 0, 0x3DCD]);
}

#[test]
fn decimals_round_to_the_right_side_of_halfway() {
    let has_mantissa =
        |ty: &&ElementType| ty.bits() <= 16 && ty.float_format().is_some_and(|format| format.mantissa_bits > 0);
    for &element in ElementType::ALL.iter().filter(has_mantissa) {
        let (name, value) = (spell_element(element), |bits| element.decode(bits));
        let positive = (0..1 << element.value_bits())
            .take_while(|&bits| value(bits + 1) > value(bits) && value(bits + 1).is_finite());
        for bits in positive.step_by(if element.bits() == 16 { 31 } else { 1 }) {
            let halfway = format!("{:.150}", (value(bits) + value(bits + 1)) / 2.0);
            let last = halfway.rfind(|digit| !matches!(digit, '0' | '.')).unwrap();
            let lowered = char::from(halfway.as_bytes()[last] - 1);
            let below = format!("{}{lowered}{}", &halfway[..last], halfway[last + 1..].replace('0', "9"));
            let expected = [bits, bits + bits % 2, bits + 1];
            check(&format!("dense<[{below}, {halfway}, {halfway}1]> : tensor<3x{name}>"), &expected);
        }
    }
}

#[test]
fn bad_literals() {
    let literals = [
        "dense<256> : tensor<i8>",
        "dense<-1> : tensor<ui8>",
        "dense<2> : tensor<i1>",
        "dense<1.5> : tensor<i32>",
        "dense<0x10000> : tensor<f16>",
        "dense<[[1, 2], [3]]> : tensor<2x2xi32>",
        "dense<[1, 2]> : tensor<2x1xi32>",
        "dense<[1]> : tensor<281474976710656xi64>",
        "dense<> : tensor<1xi32>",
        r#"dense<"0x010203"> : tensor<281474976710656xi8>"#,
        r#"dense<"0x0G"> : tensor<i8>"#,
        "dense<1.0> : tensor<complex<f32>>",
        "dense<0x40> : tensor<f6E2M3FN>",
        "dense<1> : tensor<i7>",
        "dense_resource<__elided__> : tensor<100xf32>",
        r#"opaque<"elided_large_const", "0xDEADBEEF"> : tensor<100xf32>"#,
        "dense_resource<weights> : tensor<3xi16>",
    ];
    insta::assert_snapshot!(errors(literals.map(program)), @r"
    t.mlir:2:31: `256` is not a value of type s8
    t.mlir:2:31: `-1` is not a value of type u8
    t.mlir:2:31: `2` is not a value of type pred
    t.mlir:2:31: `1.5` is not a value of type s32
    t.mlir:2:31: `0x10000` is not a value of type f16
    t.mlir:2:40: this list has length 1, but dimension 1 of s32[2,2] is 2
    t.mlir:2:32: expected `[`, found `1,`
    t.mlir:2:31: this list has length 1, but dimension 0 of s64[281474976710656] is 281474976710656
    t.mlir:2:31: s32[1] has 1 elements, not 0
    t.mlir:2:31: s8[281474976710656] has 281474976710656 elements, not 3
    t.mlir:2:31: this string is not `0x` and then pairs of hexadecimal digits
    t.mlir:2:31: expected `(`, found `1.0>`
    t.mlir:2:31: `0x40` is not a value of type f6e2m3fn
    unsupported type `tensor<i7>` in `stablehlo.constant` at t.mlir:2:1
    invalid stablehlo.constant() at t.mlir:2:1: its value was elided when the program was printed, so it is not in this file
    invalid stablehlo.constant() at t.mlir:2:1: its value was elided when the program was printed, so it is not in this file
    invalid stablehlo.constant() at t.mlir:2:1: s16[3] has 3 elements, not 2
    ");
}
