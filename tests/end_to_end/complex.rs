use crate::case::{check, check_function, check_op, combiner};
use crate::elementwise::{compare, op};

#[test]
fn parts_sums_and_products_are_exact() {
    op("complex", &["f32[2] 1 -0", "f32[2] 2 inf"], "c64[2] 1,2 -0,inf");
    op("real", &["c128[2] 1,2 3,4"], "f64[2] 1 3");
    op("imag", &["c64[2] 1,2 3,4"], "f32[2] 2 4");
    op("imag", &["f32[1] 5"], "f32[1] 0");
    op("negate", &["c64[] 0,-2"], "c64[] -0,2");
    op("subtract", &["c128[] 1,2", "c128[] 3,5"], "c128[] -2,-3");
    op("multiply", &["c64[] 4097,4096", "c64[] 4097,4096"], "c64[] 8192,33562624");
    op("convert", &["c128[2] 1e300,0.5 -3,1"], "c64[2] inf,0.5 -3,1");
    op("convert", &["c64[2] 300,1 2.5,9"], "u8[2] 255 2");
    op("bitcast_convert", &["c128[1] 0x3f800000,0x4000000000000000"], "c64[1,2] 1,0 0,2");
    check_op("chlo.conj", "", &["c64[2] 1,2 3,0"], &["c64[2] 1,-2 3,-0"]);
}

#[test]
fn order_is_lexicographic() {
    let inputs = ["c64[4] 1,9 -0,1 2,2 nan,0", "c64[4] 2,0 0,2 2,2 1,1"];
    compare("LT", "FLOAT", &inputs, "pred[4] 1 1 0 0");
    compare("NE", "FLOAT", &inputs, "pred[4] 1 1 0 1");
    op("maximum", &["c128[2] 1,9 2,3", "c128[2] 2,0 2,2"], "c128[2] 2,0 2,3");
}

#[test]
fn functions_neither_overflow_early_nor_cross_their_cuts() {
    check_function("stablehlo.abs", &["c64[2] 3e30,-4e30 nan,inf"], "f32[2] 5e30 inf");
    check_function("stablehlo.sign", &["c64[2] 3e-30,-4e-30 0,0"], "c64[2] 0.6,-0.8 0,0");
    check_function("stablehlo.divide", &["c128[] 1e308,1e308", "c128[] 1e308,-1e308"], "c128[] 0,1");
    check_function("stablehlo.sqrt", &["c64[3] -4,0 -4,-0 nan,inf"], "c64[3] 0,2 0,-2 inf,inf");
    check_function("stablehlo.log", &["c64[2] -1,0 -1,-0"], "c64[2] 0,3.14159265 0,-3.14159265");
    check_function("stablehlo.exponential", &["c64[2] 1,2 inf,0"], "c64[2] -1.13120438,2.47172667 inf,0");
    check_function("stablehlo.tanh", &["c64[2] 1.5,2.5 100,1"], "c64[2] 0.967786802,-0.0926378363 1,0");
    check_function("stablehlo.power", &["c64[2] 0,2 0,0", "c64[2] 2,0 0,0"], "c64[2] -4,0 1,0");
    check_function("chlo.sinh", &["c64[2] inf,inf -inf,nan"], "c64[2] inf,nan -inf,nan");
    check_function("chlo.asin", &["c64[2] 2,0 2,-0"], "c64[2] 1.57079633,1.3169579 1.57079633,-1.3169579");
}

#[test]
fn folds_and_scatters_keep_the_parts_together() {
    let (multiply, x) = (combiner("multiply", "complex<f64>"), "c128[3] 3,1 1,2 1,-1");
    check_op(
        "stablehlo.reduce",
        &format!("({multiply}) {{dimensions = array<i64: 0>}}"),
        &[x, "c128[] 1,0"],
        &["c128[] 8,6"],
    );
    let settings = format!(
        "({multiply}) {{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
            scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}"
    );
    check_op("stablehlo.scatter", &settings, &[x, "s32[2] 1 1", "c128[2] 0,1 2,0"], &["c128[3] 3,1 -4,2 1,-1"]);
}

#[test]
fn a_loop_carries_a_complex_state() {
    check(
        "in %c c64[2] 0,1 1,1
         in %trips s32[] 3
         %zero = stablehlo.constant dense<0> : tensor<i32>
         %end:2 = stablehlo.while(%i = %zero, %z = %c) : tensor<i32>, tensor<2xcomplex<f32>>
         cond {
           %go = stablehlo.compare LT, %i, %trips, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
           stablehlo.return %go : tensor<i1>
         } do {
           %one = stablehlo.constant dense<1> : tensor<i32>
           %after = stablehlo.add %i, %one : tensor<i32>
           %square = stablehlo.multiply %z, %z : tensor<2xcomplex<f32>>
           %next = stablehlo.add %square, %c : tensor<2xcomplex<f32>>
           stablehlo.return %after, %next : tensor<i32>, tensor<2xcomplex<f32>>
         }
         out %end#1 c64[2] -1,1 1,-97",
    );
}
