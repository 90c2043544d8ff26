use crate::case::{check, check_op, combiner};

const TABLE: &str = "f32[3,2] 1 2 3 4 5 6";
const ROWS: &str =
    "update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1";
const ELEMENTS: &str = "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1";

#[track_caller]
fn gather(dimensions: &str, sizes: &str, inputs: &[&str], output: &str) {
    let settings =
        format!("{{dimension_numbers = #stablehlo.gather<{dimensions}>, slice_sizes = array<i64: {sizes}>}}");
    check_op("stablehlo.gather", &settings, inputs, &[output]);
}

#[track_caller]
fn scatter(dimensions: &str, region: &str, inputs: &[&str], output: &str) {
    let settings = format!("({region}) {{scatter_dimension_numbers = #stablehlo.scatter<{dimensions}>}}");
    check_op("stablehlo.scatter", &settings, inputs, &[output]);
}

fn overwrite(element: &str) -> String {
    format!("{{ ^bb0(%old: tensor<{element}>, %new: tensor<{element}>): stablehlo.return %new : tensor<{element}> }}")
}

#[test]
fn dynamic_starts_are_clamped() {
    for (start, slice, updated) in [
        ("s32[] 1", "s32[2] 2 3", "s32[4] 1 8 9 4"),
        ("s32[] -5", "s32[2] 1 2", "s32[4] 8 9 3 4"),
        ("s64[] 4294967296", "s32[2] 3 4", "s32[4] 1 2 8 9"),
        ("u64[] 18446744073709551615", "s32[2] 3 4", "s32[4] 1 2 8 9"),
    ] {
        check_op("stablehlo.dynamic_slice", "{slice_sizes = array<i64: 2>}", &["s32[4] 1 2 3 4", start], &[slice]);
        check_op("stablehlo.dynamic_update_slice", "", &["s32[4] 1 2 3 4", "s32[2] 8 9", start], &[updated]);
    }
    check_op("stablehlo.dynamic_update_slice", "", &["u4[5] 1 2 3 4 5", "u4[2] 8 9", "s32[] 1"], &["u4[5] 1 8 9 4 5"]);
}

#[test]
fn an_update_may_read_what_it_overwrites() {
    check(
        "in %x s32[5] 1 2 3 4 5
         in %start s32[] 1
         %front = stablehlo.slice %x [0:4] : (tensor<5xi32>) -> tensor<4xi32>
         %shifted = stablehlo.dynamic_update_slice %x, %front, %start
             : (tensor<5xi32>, tensor<4xi32>, tensor<i32>) -> tensor<5xi32>
         out %shifted s32[5] 1 1 2 3 4",
    );
}

#[test]
fn gathers_clamp() {
    let rows = "offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1";
    gather(rows, "1, 2", &[TABLE, "s32[4,1] 1 -1 2147483647 1"], "f32[4,2] 3 4 1 2 5 6 3 4");
    gather(rows, "1, 2", &[TABLE, "s32[0,1]"], "f32[0,2]");
    let batched = "collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0],
                   start_index_map = [1], index_vector_dim = 1";
    gather(batched, "1, 1", &[TABLE, "u8[3,1] 1 0 255"], "f32[3] 2 3 6");
    let windows = "offset_dims = [1, 2], start_index_map = [1, 0], index_vector_dim = 0";
    gather(windows, "2, 1", &[TABLE, "s64[2,2] 1 0 0 9"], "f32[2,2,1] 2 4 3 5");
}

#[test]
fn scatters_drop_what_does_not_fit() {
    let add = combiner("add", "f32");
    scatter(ROWS, &add, &[TABLE, "s32[4,1] 2 -1 3 2", "f32[4,2] 10 20 1 1 1 1 100 200"], "f32[3,2] 1 2 3 4 115 226");
    scatter(ELEMENTS, &add, &["f32[2] 0 0", "s64[2,1] 4294967296 1", "f32[2] 5 7"], "f32[2] 0 7");
    let windows = "update_window_dims = [1], scatter_dims_to_operand_dims = [0], index_vector_dim = 1";
    scatter(windows, &add, &["f32[3] 0 0 0", "s32[2,1] 2 0", "f32[2,2] 1 2 3 4"], "f32[3] 3 4 0");
}

#[test]
fn scatters_apply_duplicates_in_order() {
    scatter(ELEMENTS, &overwrite("i32"), &["s32[2] 0 0", "s32[3,1] 1 1 1", "s32[3] 5 6 7"], "s32[2] 0 7");
    scatter(ELEMENTS, &combiner("add", "f16"), &["f16[1] 2048", "s32[2,1] 0 0", "f16[2] 1 1"], "f16[1] 2048");
    scatter(ELEMENTS, &combiner("subtract", "i4"), &["s4[3] 1 2 3", "s32[3,1] 1 0 1", "s4[3] 7 2 7"], "s4[3] -1 4 3");
}

#[test]
fn a_scatter_may_have_a_batch_and_several_operands() {
    let settings = "({ ^bb0(%a: tensor<f32>, %i: tensor<i8>, %b: tensor<f32>, %j: tensor<i8>):
                       %sum = stablehlo.add %a, %b : tensor<f32>
                       stablehlo.return %sum, %j : tensor<f32>, tensor<i8> })
        {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0],
            scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>}";
    let inputs = [TABLE, "s8[3,2] 0 0 0 0 0 0", "s32[3] 1 2 0", "f32[3] 10 20 30", "s8[3] 7 8 9"];
    check_op("stablehlo.scatter", settings, &inputs, &["f32[3,2] 1 12 3 4 35 6", "s8[3,2] 0 7 0 0 9 0"]);
}

#[test]
fn a_scatter_may_gather_from_its_own_operand() {
    let add = combiner("add", "i32");
    check(&format!(
        r#"in %x s32[3] 1 10 100
           in %from s32[3,1] 0 1 2
           in %to s32[3,1] 1 2 0
           %messages = "stablehlo.gather"(%x, %from) {{slice_sizes = array<i64: 1>, dimension_numbers =
               #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}}
               : (tensor<3xi32>, tensor<3x1xi32>) -> tensor<3xi32>
           %y = "stablehlo.scatter"(%x, %to, %messages) ({add})
               {{scatter_dimension_numbers = #stablehlo.scatter<{ELEMENTS}>}}
               : (tensor<3xi32>, tensor<3x1xi32>, tensor<3xi32>) -> tensor<3xi32>
           out %y s32[3] 101 11 110"#
    ));
}
