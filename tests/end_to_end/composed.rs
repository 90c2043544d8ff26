//! The ops of StableHLO that become others as they are read.

use crate::case::{check, check_algorithm, check_op, combiner};

#[test]
fn batch_normalization() {
    let settings = "{epsilon = 0.0 : f32, feature_index = 1 : i64}";
    let (x, scale, offset) = ("f32[2,2] 1 10 3 14", "f32[2] 2 3", "f32[2] 0 1");
    let (y, mean, variance) = ("f32[2,2] -2 -2 2 4", "f32[2] 2 12", "f32[2] 1 4");
    check_algorithm("stablehlo.batch_norm_training", settings, &[x, scale, offset], &[y, mean, variance]);
    check_algorithm("stablehlo.batch_norm_inference", settings, &[x, scale, offset, mean, variance], &[y]);
    let inputs = ["f32[4,1] 1 1 5 5", "f32[1] 2", "f32[1] 3", "f32[1] 4", "f32[4,1] 1 3 2 6"];
    check_algorithm("stablehlo.batch_norm_grad", settings, &inputs, &["f32[4,1] -1 1 -2 2", "f32[1] 4", "f32[1] 12"]);
}

#[test]
fn shapes_may_be_operands_that_fold_to_constants() {
    check(
        r#"in %x f32[2,2] 1 2 3 4
           in %fill f32[] 9
           %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<2x2xf32>) -> tensor<i32>
           %two = stablehlo.reshape %rows : (tensor<i32>) -> tensor<1xi32>
           %four = stablehlo.multiply %two, %two : tensor<1xi32>
           %zero = stablehlo.constant dense<0> : tensor<1xi32>
           %square = stablehlo.concatenate %two, %two, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
           %flat = stablehlo.dynamic_reshape %x, %four : (tensor<2x2xf32>, tensor<1xi32>) -> tensor<4xf32>
           %padded = stablehlo.dynamic_pad %flat, %fill, %two, %zero, %zero
               : (tensor<4xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<6xf32>
           %count = stablehlo.dynamic_iota %two, dim = 0 : (tensor<1xi32>) -> tensor<2xi32>
           %spread = stablehlo.dynamic_broadcast_in_dim %count, %square, dims = [1]
               : (tensor<2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
           %runs = "stablehlo.dynamic_gather"(%flat, %count, %two) {dimension_numbers =
               #stablehlo.gather<offset_dims = [1], start_index_map = [0], index_vector_dim = 1>}
               : (tensor<4xf32>, tensor<2xi32>, tensor<1xi32>) -> tensor<2x2xf32>
           out %rows s32[] 2
           out %padded f32[6] 9 9 1 2 3 4
           out %spread s32[2,2] 0 1 0 1
           out %runs f32[2,2] 1 2 2 3"#,
    );
    check(
        r#"in %x f32[1,1,2] 1 2
           in %kernel f32[1,1,2] 1 10
           %padding = stablehlo.constant dense<[[1, 0]]> : tensor<1x2xi64>
           %y = "stablehlo.dynamic_conv"(%x, %kernel, %padding) {feature_group_count = 1 : i64,
               batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>}
               : (tensor<1x1x2xf32>, tensor<1x1x2xf32>, tensor<1x2xi64>) -> tensor<1x1x2xf32>
           out %y f32[1,1,2] 10 21"#,
    );
}

#[test]
fn a_map_applies_its_region_to_each_element() {
    let settings = format!("({}) {{dimensions = array<i64: 0>}}", combiner("subtract", "i32"));
    check_op("stablehlo.map", &settings, &["s32[2] 5 7", "s32[2] 1 9"], &["s32[2] 4 -2"]);
}

#[test]
fn tuples_tokens_and_barriers_pass_values_on() {
    check(
        "in %x f32[2] 1 2
         in %y s8[] 3
         %token = stablehlo.after_all : !stablehlo.token
         %kept:2 = stablehlo.optimization_barrier %x, %y : tensor<2xf32>, tensor<i8>
         %all = stablehlo.tuple %token, %kept#1 : tuple<!stablehlo.token, tensor<i8>>
         %z = stablehlo.get_tuple_element %all[1] : (tuple<!stablehlo.token, tensor<i8>>) -> tensor<i8>
         out %kept#0 f32[2] 1 2
         out %z s8[] 3",
    );
}

#[test]
fn a_composite_runs_its_decomposition() {
    check(
        r#"in %x f32[2] 1 -2
           %y = stablehlo.composite "library.square" %x {decomposition = @square} : (tensor<2xf32>) -> tensor<2xf32>
           %z = func.call @square(%y) : (tensor<2xf32>) -> tensor<2xf32>
           out %z f32[2] 1 16
           ---
           func.func private @square(%x: tensor<2xf32>) -> tensor<2xf32> {
             %y = stablehlo.multiply %x, %x : tensor<2xf32>
             return %y : tensor<2xf32>
           }"#,
    );
}

#[test]
fn uniform_random_numbers_fill_their_range() {
    check(
        "in %low s32[] -3
         in %high s32[] 4
         %shape = stablehlo.constant dense<1000> : tensor<1xi64>
         %x = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
             : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<1000xi32>
         %least = stablehlo.reduce(%x init: %high) applies stablehlo.minimum across dimensions = [0]
             : (tensor<1000xi32>, tensor<i32>) -> tensor<i32>
         %greatest = stablehlo.reduce(%x init: %low) applies stablehlo.maximum across dimensions = [0]
             : (tensor<1000xi32>, tensor<i32>) -> tensor<i32>
         out %least s32[] -3
         out %greatest s32[] 3",
    );
}
