//! Uniform quantized types.

use insta::assert_snapshot;

use super::{apply, errors, run};

#[test]
fn quantizing_rounds_to_even_and_clamps() {
    let x = "f32[2,3] 0.25 0.75 -1000 1000 inf -0.5";
    let check = |ty| apply("stablehlo.uniform_quantize", "", &[x], &[&format!("!quant.uniform<{ty}>")]);
    let types =
        ["i8:f32, 0.5", "i8<-127:100>:f32, 0.5:1", "u4:f32, 0.25:8", "i32:f32:0, {1.0, 0.5:-3}", "i8:bf16, 1.0"];
    assert_snapshot!(types.map(check).join("\n"), @r"
    s8[2,3] [0.0, 2.0, -128.0, 127.0, 127.0, -1.0]
    s8[2,3] [2.0, 2.0, -127.0, 100.0, 100.0, 0.0]
    u4[2,3] [9.0, 11.0, 0.0, 15.0, 15.0, 6.0]
    s32[2,3] [0.0, 1.0, -1000.0, 1997.0, 2147483647.0, -4.0]
    invalid stablehlo.uniform_quantize(tensor<2x3xf32>) at t.mlir:2:12: it gives f32, but its quantized type expresses bf16
    ");
}

pub const LAYER: &str = r#"
    !x = tensor<2x!quant.uniform<i8:f32, 0.5:-128>>
    !w = tensor<2x2x!quant.uniform<i4:f32:1, {1.0, 0.25}>>
    !y = tensor<2x!quant.uniform<i32:f32, 0.125>>
    !narrow = tensor<!quant.uniform<i8:f32, 0.5:-128>>
    !wide = tensor<!quant.uniform<i32:f32, 0.25:7>>
    func.func @main(%x: !x) -> (tensor<2xf32>, tensor<2xf32>, !y, tensor<2xi1>, tensor<f32>, !x, !x) {
      %w = "stablehlo.constant"() {value = dense<[[1, -8], [2, 4]]> : tensor<2x2xi4>} : () -> !w
      %floats = stablehlo.uniform_dequantize %x : (!x) -> tensor<2xf32>
      %hybrid = stablehlo.dot_general %floats, %w, contracting_dims = [0] x [0] : (tensor<2xf32>, !w) -> tensor<2xf32>
      %y = stablehlo.dot_general %x, %w, contracting_dims = [0] x [0] : (!x, !w) -> !y
      %less = stablehlo.compare LT, %x, %y, SIGNED : (!x, !y) -> tensor<2xi1>
      %zero = "stablehlo.constant"() {value = dense<-128> : tensor<i8>} : () -> !narrow
      %sum = stablehlo.reduce(%x init: %zero) across dimensions = [0] : (!x, !narrow) -> !wide
      reducer(%a: !wide, %b: !wide) {
        %0 = stablehlo.add %a, %b : !wide
        stablehlo.return %0 : !wide
      }
      %total = stablehlo.uniform_dequantize %sum : (!wide) -> tensor<f32>
      %reversed = stablehlo.reverse %x, dims = [0] : !x
      %steps = stablehlo.iota dim = 0 : !x
      return %floats, %hybrid, %y, %less, %total, %reversed, %steps
        : tensor<2xf32>, tensor<2xf32>, !y, tensor<2xi1>, tensor<f32>, !x, !x
    }"#;

#[test]
fn ops_work_on_what_the_integers_stand_for() {
    assert_snapshot!(run(LAYER, &["s8[2] 127 -120"]), @r"
    f32[2] [127.5, 4.0]
    f32[2] [135.5, -251.0]
    s32[2] [1084.0, -2008.0]
    pred[2] [1.0, 0.0]
    f32[] [131.5]
    s8[2] [-120.0, 127.0]
    s8[2] [-128.0, -126.0]
    ");
}

#[test]
fn moving_keeps_the_numbers() {
    let moved = |(from, to)| {
        let source = format!(
            "!a = tensor<1x2x!quant.uniform<i8:f32{from}>> !b = tensor<2x1x!quant.uniform<i8:f32{to}>>
             func.func @main(%x: !a) -> !b {{ %0 = stablehlo.transpose %x, dims = [1, 0] : (!a) -> !b return %0 : !b }}"
        );
        run(&source, &["s8[1,2] 4 6"])
    };
    let cases = [(":1, {1.0, 2.0}", ":0, {1.0, 2.0}"), (", 1.0", ", 2.0"), (":1, {1.0, 2.0}", ":0, {1.0, 4.0}")];
    assert_snapshot!(cases.map(moved).join("\n"), @r"
    s8[2,1] [4.0, 6.0]
    s8[2,1] [2.0, 3.0]
    invalid stablehlo.transpose(tensor<1x2x!quant.uniform<i8:f32, ...>>) at t.mlir:2:46: its result must keep the scales and zero points of its operand
    ");
}

#[test]
fn bad_types() {
    let types = [
        "i64:f32, 1.0",
        "i8:i32, 1.0",
        "i8<0:200>:f32, 1.0",
        "i8:f32:1, {1.0, 1.0}",
        "i8:f32:0, {1.0}",
        "i8:f32, 0.0",
        "i8:f16, 1.0e5",
        "u8:f32, 1.0:-1",
        "i8:f32:{0:1}, {1.0, 1.0}",
        "i3:f32, 1.0",
    ];
    let program = |ty| format!("func.func @main(%x: tensor<2x!quant.uniform<{ty}>>) {{ return }}");
    assert_snapshot!(errors(types.map(program)), @r"
    t.mlir:1:21: a quantized type needs to store integers of at most 32 bits
    t.mlir:1:21: a quantized type needs to express floats
    t.mlir:1:21: a quantized type needs a range that it can store
    t.mlir:1:21: a quantized type needs an axis that its tensor has
    t.mlir:1:21: a quantized type needs one scale and zero point, or one for each place on its axis
    t.mlir:1:21: a quantized type needs positive scales that it can express
    t.mlir:1:21: a quantized type needs positive scales that it can express
    t.mlir:1:21: a quantized type needs zero points that it can store
    unsupported type `tensor<2x!quant.uniform<i8:f32:{0:1}, {1.0, 1.0}>>` in `func.func` at t.mlir:1:1
    unsupported type `tensor<2x!quant.uniform<i3:f32, 1.0>>` in `func.func` at t.mlir:1:1
    ");
}
