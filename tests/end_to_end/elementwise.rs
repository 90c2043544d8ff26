use crate::case::{check, check_function, check_op};

#[track_caller]
pub fn op(name: &str, inputs: &[&str], output: &str) {
    check_op(&format!("stablehlo.{name}"), "", inputs, &[output]);
}

#[track_caller]
pub fn compare(direction: &str, order: &str, inputs: &[&str], output: &str) {
    let settings = format!(
        "{{comparison_direction = #stablehlo<comparison_direction {direction}>,
          compare_type = #stablehlo<comparison_type {order}>}}"
    );
    check_op("stablehlo.compare", &settings, inputs, &[output]);
}

#[test]
fn integers_wrap() {
    op("add", &["s8[3] 127 -128 5", "s8[3] 1 -1 6"], "s8[3] -128 127 11");
    op("subtract", &["u16[2] 0 7", "u16[2] 1 2"], "u16[2] 65535 5");
    op("multiply", &["s64[2] 4611686018427387904 -3", "s64[2] 2 7"], "s64[2] -9223372036854775808 -21");
    op("abs", &["s32[3] -2147483648 -4 4"], "s32[3] -2147483648 4 4");
    op("power", &["s32[6] 2 -1 -1 2 0 1", "s32[6] 31 -3 -2 -1 0 -5"], "s32[6] -2147483648 -1 1 0 1 1");
}

#[test]
fn integer_division_never_traps() {
    let signed = ["s32[5] 7 -7 7 -2147483648 0", "s32[5] 2 2 0 -1 0"];
    op("divide", &signed, "s32[5] 3 -3 -1 -2147483648 -1");
    op("remainder", &signed, "s32[5] 1 -1 7 0 0");
    let wide = ["s64[2] -9223372036854775808 5", "s64[2] -1 0"];
    op("divide", &wide, "s64[2] -9223372036854775808 -1");
    op("remainder", &wide, "s64[2] 0 5");
    op("divide", &["u8[2] 200 200", "u8[2] 0 255"], "u8[2] 255 0");
    op("remainder", &["u8[2] 200 200", "u8[2] 0 255"], "u8[2] 200 200");
}

#[test]
fn shifts_may_exceed_the_width() {
    let inputs = ["s32[4] -8 -8 -8 8", "s32[4] 1 32 -1 33"];
    op("shift_left", &inputs, "s32[4] -16 0 0 0");
    op("shift_right_arithmetic", &inputs, "s32[4] -4 -1 -1 0");
    op("shift_right_logical", &inputs, "s32[4] 2147483644 0 0 0");
    op("shift_right_logical", &["s8[2] -128 -128", "s8[2] 7 8"], "s8[2] 1 0");
    op("shift_right_arithmetic", &["u8[2] 128 128", "u8[2] 1 9"], "u8[2] 192 255");
}

#[test]
fn bits() {
    op("popcnt", &["s16[3] -1 0 5"], "s16[3] 16 0 2");
    op("count_leading_zeros", &["u8[3] 0 1 255"], "u8[3] 8 7 0");
    op("not", &["pred[2] 0 1"], "pred[2] 1 0");
    op("and", &["s8[2] 12 -1", "s8[2] 10 5"], "s8[2] 8 5");
    op("or", &["pred[3] 1 0 0", "pred[3] 0 1 0"], "pred[3] 1 1 0");
    op("xor", &["u32[2] 12 0", "u32[2] 10 4294967295"], "u32[2] 6 4294967295");
    op("add", &["pred[3] 1 1 0", "pred[3] 1 0 0"], "pred[3] 1 1 0");
    op("bitcast_convert", &["f32[2] 1 -0"], "u32[2] 1065353216 2147483648");
    op("bitcast_convert", &["u16[1] 513"], "u8[1,2] 1 2");
    op("bitcast_convert", &["pred[8] 1 0 1 0 0 0 0 1"], "u8[] 133");
    op("bitcast_convert", &["u4[2,2] 1 2 3 4"], "u8[2] 33 67");
}

#[test]
fn packed_types_compute_in_their_own_width() {
    op("add", &["s4[3] 7 -8 3", "s4[3] 1 -1 -4"], "s4[3] -8 7 -1");
    op("multiply", &["u2[5] 3 2 1 0 3", "u2[5] 3 2 3 3 2"], "u2[5] 1 0 3 0 2");
    op("divide", &["s4[3] -8 5 -7", "s4[3] -1 0 2"], "s4[3] -8 -1 -3");
    op("count_leading_zeros", &["u4[3] 0 1 8"], "u4[3] 4 3 0");
    op("convert", &["s4[3] -8 -1 7"], "f32[3] -8 -1 7");
    op("convert", &["f32[3] -100 2.9 100"], "s4[3] -8 2 7");
    op("convert", &["s32[5] 0 1 2 3 6"], "s2[5] 0 1 -2 -1 -2");
}

#[test]
fn nans_and_signed_zeros() {
    let inputs = ["f32[5] nan 1 -0 0 -inf", "f32[5] 1 nan 0 -0 inf"];
    op("maximum", &inputs, "f32[5] nan nan 0 0 inf");
    op("minimum", &inputs, "f32[5] nan nan -0 -0 -inf");
    op("sign", &["f64[5] nan -0 0 -3 inf"], "f64[5] nan -0 0 -1 1");
    op("is_finite", &["f16[4] nan inf -inf 65504"], "pred[4] 0 0 0 1");
    op("clamp", &["f32[] 0", "f32[4] -1 0.5 nan 7", "f32[] 1"], "f32[4] 0 0.5 nan 1");
    compare("LT", "FLOAT", &inputs, "pred[5] 0 0 0 0 1");
    compare("NE", "FLOAT", &inputs, "pred[5] 1 1 0 0 1");
    compare("LT", "TOTALORDER", &inputs, "pred[5] 0 1 1 0 1");
    compare("GT", "UNSIGNED", &["u32[2] 4294967295 1", "u32[2] 1 2147483648"], "pred[2] 1 0");
}

#[test]
fn no_rewrite_is_false_for_special_values() {
    check(
        "in %x f32[4] -0 inf nan 0x1
         %zero = stablehlo.constant dense<0.0> : tensor<4xf32>
         %sum = stablehlo.add %x, %zero : tensor<4xf32>
         %product = stablehlo.multiply %x, %zero : tensor<4xf32>
         %difference = stablehlo.subtract %x, %x : tensor<4xf32>
         %negated = stablehlo.subtract %zero, %x : tensor<4xf32>
         out %sum f32[4] 0 inf nan 0x1
         out %product f32[4] -0 nan nan 0
         out %difference f32[4] 0 nan nan 0
         out %negated f32[4] 0 -inf nan 0x80000001",
    );
}

#[test]
fn each_op_rounds_to_its_own_type() {
    check(
        "in %x f32[1] 0x3f800800
         in %y f32[1] 0x3f801000
         %square = stablehlo.multiply %x, %x : tensor<1xf32>
         %rest = stablehlo.subtract %square, %y : tensor<1xf32>
         out %rest f32[1] 0",
    );
    check(
        "in %x bf16[2] 256 1
         in %y bf16[2] 1 1
         %once = stablehlo.add %x, %y : tensor<2xbf16>
         %twice = stablehlo.add %once, %y : tensor<2xbf16>
         out %twice bf16[2] 256 3",
    );
}

#[test]
fn rounding_and_conversion() {
    let halves = ["f32[6] -2.5 -0.5 0.49999997 0.5 1.5 8388609"];
    op("round_nearest_even", &halves, "f32[6] -2 -0 0 0 2 8388609");
    op("round_nearest_afz", &halves, "f32[6] -3 -1 0 1 2 8388609");
    op("floor", &halves, "f32[6] -3 -1 0 0 1 8388609");
    op("ceil", &halves, "f32[6] -2 -0 1 1 2 8388609");
    op("remainder", &["f32[4] 5.5 -4 1 1e30", "f32[4] 2 2 0 inf"], "f32[4] 1.5 -0 nan 1e30");
    op("convert", &["f32[5] nan inf -inf -1.9 3e9"], "s32[5] 0 2147483647 -2147483648 -1 2147483647");
    op("convert", &["f64[3] -1 1e19 1e20"], "u64[3] 0 10000000000000000000 18446744073709551615");
    op("convert", &["u32[2] 4294967295 16777217"], "f32[2] 4294967296 16777216");
    op("convert", &["f32[4] 65520 2049 2051 3e-8"], "f16[4] inf 2048 2052 0x1");
    op("convert", &["f32[4] 0 -0 nan 0.1"], "pred[4] 0 0 1 1");
    op("select", &["pred[3] 1 0 1", "s64[3] 1 2 3", "s64[3] 4 5 6"], "s64[3] 1 5 3");
}

#[test]
fn math_functions() {
    check_function("stablehlo.exponential", &["f32[5] 1 -inf inf nan -100"], "f32[5] 2.7182817 0 inf nan 3.8e-44");
    check_function("stablehlo.log", &["f32[4] 10 0 -1 inf"], "f32[4] 2.3025851 -inf nan inf");
    check_function("stablehlo.log_plus_one", &["f64[3] 1e-20 -1 -0"], "f64[3] 1e-20 -inf -0");
    check_function("stablehlo.tanh", &["f32[4] 0.5 -0 100 -inf"], "f32[4] 0.46211717 -0 1 -1");
    check_function("stablehlo.logistic", &["f32[3] 0 -inf 100"], "f32[3] 0.5 0 1");
    check_function("stablehlo.sine", &["f64[3] 1 1e22 inf"], "f64[3] 0.8414709848078965 -0.8522008497671888 nan");
    check_function("stablehlo.rsqrt", &["bf16[3] 4 0 -1"], "bf16[3] 0.5 inf nan");
    check_function("stablehlo.power", &["f32[4] 2 -2 -2 nan", "f32[4] 0.5 3 0.5 0"], "f32[4] 1.4142135 -8 nan 1");
    check_function("stablehlo.atan2", &["f32[2] 1 -0", "f32[2] 1 -1"], "f32[2] 0.7853982 -3.1415927");
    check_function("chlo.erf_inv", &["f32[3] 0.5 1 2"], "f32[3] 0.47693628 inf nan");
}

#[test]
fn more_math_functions() {
    for (op, operands, results) in [
        ("stablehlo.sqrt", "2 -0 -1", "1.41421356 -0 nan"),
        ("stablehlo.cbrt", "-27 -0 inf", "-3 -0 inf"),
        ("stablehlo.exponential_minus_one", "1e-10 -0 -inf", "1e-10 -0 -1"),
        ("stablehlo.exp2", "-149 0.5 128", "1e-45 1.41421356 inf"),
        ("stablehlo.log2", "8 -0 -1", "3 -inf nan"),
        ("stablehlo.cosine", "1 -0 inf", "0.54030231 1 nan"),
        ("stablehlo.tan", "1 -0 inf", "1.55740772 -0 nan"),
        ("chlo.asin", "-0 1 2", "-0 1.57079633 nan"),
        ("chlo.acos", "1 -1 2", "0 3.14159265 nan"),
        ("chlo.atan", "-0 1 -inf", "-0 0.78539816 -1.57079633"),
        ("chlo.sinh", "-0 1 -90", "-0 1.17520119 -inf"),
        ("chlo.cosh", "-0 1 -90", "1 1.54308063 inf"),
        ("chlo.asinh", "-0 1 -inf", "-0 0.88137359 -inf"),
        ("chlo.acosh", "1 2 -1e7", "0 1.3169579 nan"),
        ("chlo.atanh", "-0 0.5 -1", "-0 0.54930614 -inf"),
        ("chlo.erf", "-0 1 -inf", "-0 0.84270079 -1"),
        ("chlo.erfc", "0 9 -inf", "1 4.13703175e-37 2"),
    ] {
        check_function(op, &[&format!("f32[3] {operands}")], &format!("f32[3] {results}"));
    }
}

#[test]
fn fma_rounds_once() {
    op("fma", &["f64[] 134217729", "f64[] 134217729", "f64[] -18014398777917440"], "f64[] 1");
    op("fma", &["f32[2] 4097 4097", "f32[2] 4097 4097", "f32[2] 1e-30 -1e-30"], "f32[2] 16785410 16785408");
    op("fma", &["bf16[2] 17 -17", "bf16[2] 17 17", "bf16[2] 1e-30 1e-30"], "bf16[2] 290 -288");
    op("fma", &["f8e5m2[] 1536", "f8e5m2[] 1.5", "f8e5m2[] 0x1"], "f8e5m2[] 2560");
}

#[test]
fn reduced_precision_rounds_overflows_and_flushes() {
    let half = "{exponent_bits = 5 : i32, mantissa_bits = 10 : i32}";
    let (x, y) = ("f32[6] -1e-40 6e-5 2049 65519 65520 nan", "f32[6] -0 0 2048 65504 inf nan");
    check_op("stablehlo.reduce_precision", half, &[x], &[y]);
}
