use xlift::ElementType;

use crate::case::{check, element_name};
use crate::elementwise::{compare, op};

#[test]
fn every_type_is_moved_compared_converted_and_multiplied() {
    for &element in ElementType::ALL {
        // Two values that the type holds, the second being 1, and the sum of their squares.
        let (low, sum) = match element {
            ElementType::F8E8M0FNU => ("0.5", "1.25"),
            _ => ("0", "1"),
        };
        let [a, b] = [low, "1"].map(|x| if element.is_complex() { format!("{x},0") } else { x.to_owned() });
        let t = element_name(element);
        check(&format!(
            "in %x {element}[3] {a} {b} {b}
             in %wide f32[3] 1 1 {low}
             %y = stablehlo.convert %wide : (tensor<3xf32>) -> tensor<3x{t}>
             %less = stablehlo.compare LT, %x, %y : (tensor<3x{t}>, tensor<3x{t}>) -> tensor<3xi1>
             %product = stablehlo.multiply %x, %y : tensor<3x{t}>
             %joined = stablehlo.concatenate %x, %product, dim = 0 : (tensor<3x{t}>, tensor<3x{t}>) -> tensor<6x{t}>
             %odd = stablehlo.slice %joined [1:6:2] : (tensor<6x{t}>) -> tensor<3x{t}>
             %pair = stablehlo.slice %x [0:2] : (tensor<3x{t}>) -> tensor<2x{t}>
             %norm = stablehlo.dot_general %pair, %pair, contracting_dims = [0] x [0]
                 : (tensor<2x{t}>, tensor<2x{t}>) -> tensor<f64>
             out %less pred[3] 1 0 0
             out %odd {element}[3] {b} {a} {a}
             out %norm f64[] {sum}"
        ));
    }
}

#[test]
fn each_narrow_float_has_its_own_limits() {
    let x = "f32[7] -0 nan inf -1e9 -1e-9 1.5625 5";
    for y in [
        "f4e2m1fn[7] -0 -0 6 -6 -0 1.5 4",
        "f6e2m3fn[7] -0 -0 7.5 -7.5 -0 1.5 5",
        "f6e3m2fn[7] -0 -0 28 -28 -0 1.5 5",
        "f8e3m4[7] -0 nan inf -inf -0 1.5625 5",
        "f8e4m3[7] -0 nan inf -inf -0 1.5 5",
        "f8e4m3fn[7] -0 nan nan nan -0 1.5 5",
        "f8e4m3fnuz[7] 0 nan nan nan 0 1.5 5",
        "f8e4m3b11fnuz[7] 0 nan nan nan 0 1.5 5",
        "f8e5m2[7] -0 nan inf -inf -0 1.5 5",
        "f8e5m2fnuz[7] 0 nan nan nan 0 1.5 5",
        "f8e8m0fnu[7] nan nan nan nan nan 2 4",
    ] {
        op("convert", &[x], y);
    }
}

#[test]
fn narrow_floats_round_once() {
    op("add", &["f8e4m3fn[3] 16 18 448", "f8e4m3fn[3] 1 1 32"], "f8e4m3fn[3] 16 20 nan");
    op("multiply", &["f6e2m3fn[2] 4 -0.125", "f6e2m3fn[2] 4 0.125"], "f6e2m3fn[2] 7.5 -0");
    op("negate", &["f8e4m3fnuz[3] 0 nan 1"], "f8e4m3fnuz[3] 0 nan -1");
    // Each is just past a tie, which rounding to `f32` would land on.
    op("convert", &["f64[1] 17.0000000001"], "f8e4m3fn[1] 18");
    op("convert", &["s64[1] 1649267441663"], "f8e8m0fnu[1] 1099511627776");
    op("bitcast_convert", &["u8[1] 0xa7"], "f4e2m1fn[1,2] 6 -1");
    compare("LT", "TOTALORDER", &["f8e5m2fnuz[2] nan 0", "f8e5m2fnuz[2] -57344 nan"], "pred[2] 1 0");
}

#[test]
fn quantized_values_round_and_saturate() {
    let per_tensor = "tensor<2x2x!quant.uniform<i8:f32, 0.5:-10>>";
    let per_axis = "tensor<2x2x!quant.uniform<u4:f32:1, {1.0:8, 0.25:0}>>";
    check(&format!(
        "in %x f32[2,2] 1.2 -1.3 100 0.75
         %q = stablehlo.uniform_quantize %x : (tensor<2x2xf32>) -> {per_tensor}
         %twice = stablehlo.add %q, %q : {per_tensor}
         %y = stablehlo.uniform_dequantize %twice : ({per_tensor}) -> tensor<2x2xf32>
         %r = stablehlo.uniform_quantize %x : (tensor<2x2xf32>) -> {per_axis}
         %z = stablehlo.uniform_dequantize %r : ({per_axis}) -> tensor<2x2xf32>
         out %y f32[2,2] 2 -3 68.5 2
         out %z f32[2,2] 1 0 7 0.75"
    ));
}
