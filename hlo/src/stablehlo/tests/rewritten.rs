//! What the ops compute that become other ops.

use insta::assert_snapshot;

use super::{apply, run};

const MATRIX: &str = "s32[2,3] 1 2 3 4 5 6";
const SQUARE: &str = "s32[2,2] 1 2 3 4";

#[test]
fn einsum() {
    let cases: [(&str, &[&str]); 12] = [
        ("ab,bc->ca", &[SQUARE, MATRIX]),
        ("ab, ac", &[SQUARE, MATRIX]),
        ("ab,ac->a", &[SQUARE, MATRIX]),
        ("...b,...c->...cb", &[SQUARE, MATRIX]),
        ("aa,ab->ab", &[SQUARE, MATRIX]),
        ("a,a->", &["s8[2] 100 100", "u8[2] 200 1"]),
        ("ba", &[MATRIX]),
        ("aa", &[SQUARE]),
        ("aa->a", &[MATRIX]),
        ("ab->c", &[MATRIX]),
        ("ab->aa", &[SQUARE]),
        ("abc,d", &[SQUARE, MATRIX]),
    ];
    let check =
        |(equation, operands)| apply("stablehlo.einsum", &format!("einsum_config = {equation:?}"), operands, &["i32"]);
    assert_snapshot!(cases.map(check).join("\n"), @r"
    s32[3,2] [9.0, 19.0, 12.0, 26.0, 15.0, 33.0]
    s32[2,3] [13.0, 17.0, 21.0, 18.0, 24.0, 30.0]
    s32[2] [18.0, 105.0]
    s32[2,3,2] [1.0, 2.0, 2.0, 4.0, 3.0, 6.0, 12.0, 16.0, 15.0, 20.0, 18.0, 24.0]
    s32[2,3] [1.0, 2.0, 3.0, 16.0, 20.0, 24.0]
    s32[] [20100.0]
    s32[3,2] [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]
    s32[] [5.0]
    invalid stablehlo.einsum(tensor<2x3xi32>) at t.mlir:2:12: the dimensions with one label must have one size
    invalid stablehlo.einsum(tensor<2x3xi32>) at t.mlir:2:12: `einsum_config` must be an equation that fits its operands
    invalid stablehlo.einsum(tensor<2x2xi32>) at t.mlir:2:12: the number of permuted dimensions for s32[2] must be 1, not 2
    invalid stablehlo.einsum(tensor<2x2xi32>, tensor<2x3xi32>) at t.mlir:2:12: `einsum_config` must be an equation that fits its operands
    ");
}

#[test]
fn torch_index_select() {
    let check = |(dim, batch, indices)| {
        apply(
            "stablehlo.torch_index_select",
            &format!("dim = {dim}, batch_dims = {batch}"),
            &[MATRIX, indices],
            &["i32"],
        )
    };
    let cases = [(0, 0, "s32[] 1"), (-1, 0, "s32[2] 2 0"), (1, 1, "s32[2,2] 2 0 1 1"), (0, 1, "s32[2] 0 0")];
    assert_snapshot!(cases.map(check).join("\n"), @r"
    s32[3] [4.0, 5.0, 6.0]
    s32[2,2] [3.0, 1.0, 6.0, 4.0]
    s32[2,2] [3.0, 1.0, 5.0, 5.0]
    invalid stablehlo.torch_index_select(tensor<2x3xi32>, tensor<2xi32>) at t.mlir:2:12: `batch_dims` must be at most `dim` and the rank of the indices
    ");
}

#[test]
fn broadcasting() {
    let results = [
        apply("chlo.broadcast_subtract", "", &["s32[2,1] 10 20", "s32[3] 1 2 3"], &["i32"]),
        apply("chlo.broadcast_multiply", "broadcast_dimensions = array<i64: 0>", &["s32[2] 1 -1", MATRIX], &["i32"]),
        apply("chlo.broadcast_select", "", &["pred[3] 1 0 1", "s32[] 0", MATRIX], &["i32"]),
        apply("chlo.broadcast_complex", "", &["f32[] 1", "f32[2] 2 3"], &["complex<f32>"]),
        apply("chlo.broadcast_add", "", &["s32[1] 1", "s32[0]"], &["i32"]),
        apply("chlo.broadcast_add", "", &[SQUARE, MATRIX], &["i32"]),
        apply(
            "chlo.constant_like",
            "value = #complex.number<:f64 1.5, -2.0> : complex<f64>",
            &["s8[2] 0 0"],
            &["complex<f64>"],
        ),
        apply("chlo.constant_like", "value = -3 : i4", &["f32[] 0"], &["i4"]),
    ];
    assert_snapshot!(results.join("\n"), @r"
    s32[2,3] [9.0, 8.0, 7.0, 19.0, 18.0, 17.0]
    s32[2,3] [1.0, 2.0, 3.0, -4.0, -5.0, -6.0]
    s32[2,3] [0.0, 2.0, 0.0, 0.0, 5.0, 0.0]
    c64[2] [(1.0, 2.0), (1.0, 3.0)]
    s32[0] []
    invalid chlo.broadcast_add(tensor<2x2xi32>, tensor<2x3xi32>) at t.mlir:2:12: dimension 1 of s32[2,3] cannot be dimension 1 of s32[2,2]
    c128[2] [(1.5, -2.0), (1.5, -2.0)]
    s4[] [-3.0]
    ");
}

#[test]
fn an_i1_is_one_bit() {
    let check = |(x, element)| apply("stablehlo.bitcast_convert", "", &[x], &[element]);
    let cases = [("s4[2] 1 -4", "i1"), ("pred[2,4] 1 0 0 0 0 0 1 1", "i4"), ("pred[1] 1", "i1"), ("pred[2] 1 1", "i8")];
    assert_snapshot!(cases.map(check).join("\n"), @r"
    pred[2,4] [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0]
    s4[2] [1.0, -4.0]
    pred[1] [1.0]
    invalid stablehlo.bitcast_convert(tensor<2xi1>) at t.mlir:2:12: it needs a last dimension of 8 bits
    ");
}

#[test]
fn products_of_mixed_types_and_with_algorithms() {
    let dot = |(lhs, rhs, element, algorithm): (_, _, _, Option<(&str, &str, usize)>)| {
        let algorithm = algorithm.map_or(String::new(), |(sides, sum, passes)| {
            format!(
                "algorithm = #stablehlo.dot_algorithm<lhs_precision_type = {sides}, rhs_precision_type = {sides},
                 accumulation_type = {sum}, num_primitive_operations = {passes}>"
            )
        });
        apply("stablehlo.dot", &algorithm, &[lhs, rhs], &[element])
    };
    let cases = [
        ("f32[1] 257", "f32[1] 1", "f32", Some(("bf16", "f32", 1))),
        ("f32[1] 257", "f32[1] 1", "f32", Some(("bf16", "f32", 3))),
        ("f32[1] 257", "f32[1] 1", "f32", Some(("tf32", "f32", 1))),
        ("f32[3] 16777216 1 1", "f32[3] 1 1 1", "f32", Some(("f64", "f64", 1))),
        ("f32[1] 1", "f32[1] 1", "f32", Some(("i8", "f32", 1))),
        ("f8e5m2[1] 1024", "f8e4m3fn[1] 0.140625", "f8E4M3FN", None),
        ("f64[1] 2", "c64[1] 1,3", "complex<f32>", None),
    ];
    assert_snapshot!(cases.map(dot).join("\n"), @r"
    f32[] [256.0]
    f32[] [257.0]
    f32[] [257.0]
    f32[] [16777218.0]
    invalid stablehlo.dot(tensor<1xf32>, tensor<1xf32>) at t.mlir:2:12: `lhs_precision_type` must be a floating-point type
    f8e4m3fn[] [144.0]
    c64[] [(2.0, 6.0)]
    ");
}

#[test]
fn the_smallest_values() {
    let attributes = r#"call_target_name = "mhlo.topk", mhlo.attributes = {k = 2, largest = false}"#;
    let check = |(x, element)| apply("stablehlo.custom_call", attributes, &[x], &[element, "i32"]);
    assert_snapshot!([("f32[4] 0 5 -0 nan", "f32"), ("s8[3] 4 -128 4", "i8")].map(check).join("\n"), @r"
    f32[2] [-0.0, 0.0]
    s32[2] [2.0, 0.0]
    s8[2] [-128.0, 4.0]
    s32[2] [1.0, 0.0]
    ");
}

#[test]
fn regions_of_other_ops() {
    let source = r#"
        !i = tensor<i32>
        !v = tensor<3xi32>
        !pair = tensor<2xi32>
        func.func private @above(%a: !i, %b: !i, %i: !i, %j: !i) -> tensor<i1> {
          %0 = stablehlo.compare GT, %a, %b : (!i, !i) -> tensor<i1>
          return %0 : tensor<i1>
        }
        func.func @main(%v: !v, %n: !i) -> (!v, !i, !v, !pair, !pair, !pair) {
          %0:2 = chlo.scan(%v) inits(%n) dimension=0 {
          ^bb0(%x: !i, %carry: !i):
            %scaled = stablehlo.multiply %carry, %n : !i
            %next = stablehlo.add %scaled, %x : !i
            stablehlo.return %carry, %next : !i, !i
          } : (!v, !i) -> (!v, !i)
          %one = stablehlo.constant dense<1> : !i
          %two = stablehlo.add %one, %one : !i
          %1 = "stablehlo.map"(%v) ({
          ^bb0(%x: !i):
            %doubled = stablehlo.multiply %x, %two : !i
            stablehlo.return %doubled : !i
          }) {dimensions = array<i64: 0>} : (!v) -> !v
          %future = "stablehlo.async_start"(%v) ({
          ^bb0(%x: !v):
            %tail = stablehlo.slice %x [1:3] : (!v) -> !pair
            stablehlo.return %tail : !pair
          }) : (!v) -> !stablehlo.future<!pair>
          %2 = "stablehlo.async_done"(%future) : (!stablehlo.future<!pair>) -> !pair
          %places = stablehlo.iota dim = 0 : !v
          %3:2 = stablehlo.custom_call @ApproxTopK(%v, %places, %n, %n) {called_computations = [@above],
            mhlo.backend_config = {reduction_dim = 0, top_k = 2}} : (!v, !v, !i, !i) -> (!pair, !pair)
          return %0#0, %0#1, %1, %2, %3#0, %3#1 : !v, !i, !v, !pair, !pair, !pair
        }"#;
    assert_snapshot!(run(source, &["s32[3] 2 1 3", "s32[] 10"]), @r"
    s32[3] [10.0, 102.0, 1021.0]
    s32[] [10213.0]
    s32[3] [4.0, 2.0, 6.0]
    s32[2] [1.0, 3.0]
    s32[2] [3.0, 2.0]
    s32[2] [2.0, 0.0]
    ");
}
