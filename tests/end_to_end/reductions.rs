use crate::case::{check, check_op, combiner};

const MATRIX: &str = "f32[2,3] 1 2 3 4 5 6";

#[track_caller]
fn reduce(op: &str, element: &str, dimensions: &str, inputs: &[&str], output: &str) {
    let settings = format!("({}) {{dimensions = array<i64: {dimensions}>}}", combiner(op, element));
    check_op("stablehlo.reduce", &settings, inputs, &[output]);
}

#[track_caller]
fn reduce_window(op: &str, attributes: &str, inputs: &[&str], output: &str) {
    check_op("stablehlo.reduce_window", &format!("({}) {{{attributes}}}", combiner(op, "f32")), inputs, &[output]);
}

#[track_caller]
fn dot(dimensions: &str, inputs: &[&str], output: &str) {
    let settings = format!("{{dot_dimension_numbers = #stablehlo.dot<{dimensions}>}}");
    check_op("stablehlo.dot_general", &settings, inputs, &[output]);
}

#[track_caller]
fn convolve(attributes: &str, [features, batches]: [usize; 2], inputs: &[&str], output: &str) {
    let settings = format!(
        "{{dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>, {attributes},
          feature_group_count = {features} : i64, batch_group_count = {batches} : i64}}"
    );
    check_op("stablehlo.convolution", &settings, inputs, &[output]);
}

#[test]
fn reductions() {
    reduce("add", "f32", "0", &[MATRIX, "f32[] 0"], "f32[3] 5 7 9");
    reduce("multiply", "f32", "0, 1", &[MATRIX, "f32[] 1"], "f32[] 720");
    reduce("maximum", "f32", "1", &["f32[2,3] 1 nan 3 -0 0 -1", "f32[] -inf"], "f32[2] nan 0");
    reduce("add", "f32", "1", &["f32[2,0]", "f32[] 7"], "f32[2] 7 7");
    reduce("and", "i1", "1", &["pred[2,2] 1 1 1 0", "pred[] 1"], "pred[2] 1 0");
    reduce("add", "i4", "0", &["s4[3] 7 7 7", "s4[] 0"], "s4[] 5");
}

#[test]
fn short_sums_run_in_index_order() {
    reduce("add", "f32", "0", &["f32[4] 16777216 1 1 -16777216", "f32[] 0"], "f32[] 0");
    // Narrow floats are widened for a reduction, but not for a short window.
    let inputs = ["bf16[3] 256 1 1", "bf16[] 0"];
    reduce("add", "bf16", "0", &inputs, "bf16[] 258");
    let settings = format!("({}) {{window_dimensions = array<i64: 3>}}", combiner("add", "bf16"));
    check_op("stablehlo.reduce_window", &settings, &inputs, &["bf16[1] 256"]);
}

#[test]
fn argmax_takes_the_first_of_equals() {
    check(
        "in %x f32[2,4] 1 7 7 3 -2 -5 -1 -1
         %at = stablehlo.iota dim = 1 : tensor<2x4xi32>
         %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
         %zero = stablehlo.constant dense<0> : tensor<i32>
         %best:2 = stablehlo.reduce(%x init: %lowest), (%at init: %zero) across dimensions = [1]
             : (tensor<2x4xf32>, tensor<2x4xi32>, tensor<f32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
           reducer(%a: tensor<f32>, %b: tensor<f32>) (%i: tensor<i32>, %j: tensor<i32>) {
             %above = stablehlo.compare GT, %a, %b, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
             %equal = stablehlo.compare EQ, %a, %b, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
             %earlier = stablehlo.compare LT, %i, %j, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
             %tie = stablehlo.and %equal, %earlier : tensor<i1>
             %keep = stablehlo.or %above, %tie : tensor<i1>
             %value = stablehlo.select %above, %a, %b : tensor<i1>, tensor<f32>
             %index = stablehlo.select %keep, %i, %j : tensor<i1>, tensor<i32>
             stablehlo.return %value, %index : tensor<f32>, tensor<i32>
           }
         out %best#0 f32[2] 7 -1
         out %best#1 s32[2] 1 2",
    );
}

#[test]
fn softmax() {
    check(
        "in %x f32[2,2] 1000 1000 -inf 3
         %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
         %zero = stablehlo.constant dense<0.0> : tensor<f32>
         %top = stablehlo.reduce(%x init: %lowest) applies stablehlo.maximum across dimensions = [1]
             : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>
         %tops = stablehlo.broadcast_in_dim %top, dims = [0] : (tensor<2xf32>) -> tensor<2x2xf32>
         %shifted = stablehlo.subtract %x, %tops : tensor<2x2xf32>
         %weights = stablehlo.exponential %shifted : tensor<2x2xf32>
         %sum = stablehlo.reduce(%weights init: %zero) applies stablehlo.add across dimensions = [1]
             : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>
         %sums = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<2xf32>) -> tensor<2x2xf32>
         %y = stablehlo.divide %weights, %sums : tensor<2x2xf32>
         near %y f32[2,2] 0.5 0.5 0 1",
    );
}

#[test]
fn windows() {
    let (x, zero) = ("f32[5] 1 5 2 4 3", "f32[] 0");
    let padded = |size, low, high| {
        format!("window_dimensions = array<i64: {size}>, padding = dense<[[{low}, {high}]]> : tensor<1x2xi64>")
    };
    reduce_window("add", &padded(5, 4, 0), &[x, zero], "f32[5] 1 6 8 12 15");
    reduce_window("add", &padded(5, 0, 4), &[x, zero], "f32[5] 15 14 9 7 3");
    reduce_window("add", &(padded(2, 0, 0) + ", window_dilations = array<i64: 3>"), &[x, zero], "f32[2] 5 8");
    reduce_window("add", &(padded(3, -1, 0) + ", base_dilations = array<i64: 2>"), &[x, zero], "f32[6] 5 7 2 6 4 7");
    let pooling = padded(2, 0, 1) + ", window_strides = array<i64: 2>";
    reduce_window("maximum", &pooling, &[x, "f32[] -inf"], "f32[3] 5 4 3");
}

#[test]
fn select_and_scatter_adds_where_windows_agree() {
    let settings = format!(
        "({{ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
             %c = stablehlo.compare GE, %a, %b, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
             stablehlo.return %c : tensor<i1> }}, {}) {{window_dimensions = array<i64: 2>}}",
        combiner("add", "f32")
    );
    let inputs = ["f32[5] 1 5 2 2 0", "f32[4] 1 10 100 1000", "f32[] 0"];
    check_op("stablehlo.select_and_scatter", &settings, &inputs, &["f32[5] 0 11 100 1000 0"]);
}

#[test]
fn products() {
    let plain = "lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]";
    dot(plain, &[MATRIX, "f32[3,2] 1 0 0 1 1 1"], "f32[2,2] 4 5 10 11");
    dot(plain, &["f32[2,0]", "f32[0,1]"], "f32[2,1] 0 0");
    dot(plain, &["s8[1,2] 127 -128", "s8[2] 127 -128"], "s32[1] 32513");
    dot(plain, &["bf16[1,2] 256 1", "bf16[2] 1 1"], "f32[1] 257");
    dot(plain, &["f32[1,2] 0 1", "f32[2] inf 1"], "f32[1] nan");
    let batched = "lhs_batching_dimensions = [1], rhs_batching_dimensions = [1],
                   lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0]";
    dot(batched, &[MATRIX, MATRIX], "f32[3] 17 29 45");
}

#[test]
fn convolutions() {
    let inputs = ["f32[1,1,4] 1 2 3 4", "f32[1,1,2] 1 10"];
    let strided = "window_strides = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>";
    convolve(strided, [1, 1], &inputs, "f32[1,1,3] 10 32 4");
    convolve("lhs_dilation = array<i64: 2>", [1, 1], &inputs, "f32[1,1,6] 1 20 2 30 3 40");
    convolve("rhs_dilation = array<i64: 2>, window_reversal = array<i1: true>", [1, 1], &inputs, "f32[1,1,2] 13 24");
    let plain = "window_strides = array<i64: 1>";
    convolve(plain, [2, 1], &["s32[1,2,2] 1 2 3 4", "s32[2,1,1] 2 -1"], "s32[1,2,2] 2 4 -3 -4");
    convolve(plain, [1, 2], &["s32[2,1,2] 1 2 3 4", "s32[2,1,1] 2 -1"], "s32[1,2,2] 2 4 -3 -4");
    convolve(plain, [1, 1], &["c64[1,1,3] 1,0 0,1 2,2", "c64[1,1,2] 0,1 3,0"], "c64[1,1,2] 0,4 5,6");
}

#[test]
fn sorting_is_stable() {
    let settings = "({ ^bb0(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>):
                       %c = stablehlo.compare LT, %a, %b, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
                       stablehlo.return %c : tensor<i1> }) {dimension = 0 : i64, is_stable = true}";
    let inputs = ["f32[6] 2 nan 0 2 -0 -inf", "s32[6] 0 1 2 3 4 5"];
    check_op("stablehlo.sort", settings, &inputs, &["f32[6] -inf -0 0 2 2 nan", "s32[6] 5 4 2 0 3 1"]);
    let outputs = ["f32[2,2] 7 7 nan 0", "s32[2,2] 1 3 3 1"];
    check_op("chlo.top_k", "{k = 2 : i64}", &["f32[2,4] 1 7 3 7 -0 0 -1 nan"], &outputs);
}

#[test]
fn a_comparator_may_compute_its_keys() {
    let settings = "({ ^bb0(%a: tensor<i32>, %b: tensor<i32>):
                       %x = stablehlo.popcnt %a : tensor<i32>
                       %y = stablehlo.popcnt %b : tensor<i32>
                       %c = stablehlo.compare GT, %x, %y, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
                       stablehlo.return %c : tensor<i1> }) {dimension = 0 : i64, is_stable = true}";
    check_op("stablehlo.sort", settings, &["s32[3,2] 8 0 7 5 1 -1"], &["s32[3,2] 7 -1 8 5 1 0"]);
}
