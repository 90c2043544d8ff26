use crate::case::{check, check_op};

const MATRIX: &str = "s32[2,3] 1 2 3 4 5 6";

#[track_caller]
fn op(name: &str, attributes: &str, inputs: &[&str], output: &str) {
    check_op(&format!("stablehlo.{name}"), &format!("{{{attributes}}}"), inputs, &[output]);
}

#[track_caller]
fn pad([low, high, interior]: [i64; 3], inputs: &[&str], output: &str) {
    let attributes = format!(
        "edge_padding_low = array<i64: {low}>, edge_padding_high = array<i64: {high}>,
         interior_padding = array<i64: {interior}>"
    );
    op("pad", &attributes, inputs, output);
}

#[test]
fn rearranging() {
    op("transpose", "permutation = array<i64: 1, 0>", &[MATRIX], "s32[3,2] 1 4 2 5 3 6");
    op("reshape", "", &[MATRIX], "s32[3,1,2] 1 2 3 4 5 6");
    op("reverse", "dimensions = array<i64: 1>", &[MATRIX], "s32[2,3] 3 2 1 6 5 4");
    op("broadcast_in_dim", "broadcast_dimensions = array<i64: 1, 0>", &["f32[1,2] 1 2"], "f32[2,3] 1 1 1 2 2 2");
    op("iota", "iota_dimension = 0 : i64", &[], "bf16[3,2] 0 0 1 1 2 2");
}

#[test]
fn cutting_and_joining() {
    let ranges = "start_indices = array<i64: 1, 0>, limit_indices = array<i64: 2, 3>, strides = array<i64: 1, 2>";
    op("slice", ranges, &[MATRIX], "s32[1,2] 4 6");
    op("concatenate", "dimension = 1 : i64", &[MATRIX, "s32[2,0]", "s32[2,1] 7 8"], "s32[2,4] 1 2 3 7 4 5 6 8");
    pad([1, 2, 1], &["f32[2] 1 2", "f32[] -0"], "f32[6] -0 1 -0 2 -0 -0");
    pad([-1, -2, 1], &["s8[4] 1 2 3 4", "s8[] 9"], "s8[4] 9 2 9 3");
    pad([1, 1, 3], &["u64[0]", "u64[] 9"], "u64[2] 9 9");
}

#[test]
fn packed_rows_do_not_start_on_a_byte() {
    op("transpose", "permutation = array<i64: 1, 0>", &["s4[3,3] 1 2 3 4 5 6 7 -8 -7"], "s4[3,3] 1 4 7 2 5 -8 3 6 -7");
    op("concatenate", "dimension = 0 : i64", &["u2[3] 1 2 3", "u2[2] 2 1"], "u2[5] 1 2 3 2 1");
    pad([1, 1, 0], &["u4[3] 1 2 3", "u4[] 15"], "u4[5] 15 1 2 3 15");
}

#[test]
fn the_pieces_of_a_split_meet_again() {
    check(
        "in %x f32[2,4] 1 2 3 4 5 6 7 8
         %left = stablehlo.slice %x [0:2, 0:2] : (tensor<2x4xf32>) -> tensor<2x2xf32>
         %right = stablehlo.slice %x [0:2, 2:4] : (tensor<2x4xf32>) -> tensor<2x2xf32>
         %gated = stablehlo.multiply %left, %right : tensor<2x2xf32>
         %swapped = stablehlo.concatenate %right, %left, dim = 1 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x4xf32>
         out %left f32[2,2] 1 2 5 6
         out %gated f32[2,2] 3 8 35 48
         out %swapped f32[2,4] 3 4 1 2 7 8 5 6",
    );
}

#[test]
fn results_may_be_parameters_constants_repeats_or_empty() {
    check(
        "in %x s32[2] 1 2
         in %y s32[2] 3 4
         in %none f32[0,3]
         %fixed = stablehlo.constant dense<[5, 6]> : tensor<2xi32>
         %nothing = stablehlo.negate %none : tensor<0x3xf32>
         out %y s32[2] 3 4
         out %x s32[2] 1 2
         out %x s32[2] 1 2
         out %fixed s32[2] 5 6
         out %nothing f32[0,3]",
    );
}
