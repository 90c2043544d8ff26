//! What a user reads about a bad program.

use super::{errors, function};

#[test]
fn bad_syntax() {
    let ops = [
        "%0 = stablehlo.add %v %v : tensor<2xf32>",
        "%0 = stablehlo.negate %w : tensor<2xf32>",
        "%0 = stablehlo.negate %v#1 : tensor<2xf32>",
        "%v = stablehlo.negate %v : tensor<2xf32>",
        "%0:2 = stablehlo.negate %v : tensor<2xf32>",
        "%0 = stablehlo.add %v, %s : tensor<2xf32>",
        "%0 = stablehlo.reverse %v, dim = [0] : tensor<2xf32>",
        "%0 = stablehlo.iota dim = 99999999999999999999 : tensor<2xf32>",
        "%0 = stablehlo.negate %v : tensor<2xf32",
        "%0 = \"stablehlo.negate(%v)",
        "%0 = stablehlo.negate %v : tensor<2xf32> loc(#nowhere)",
        "%0 = stablehlo.negate %v : tensor<2xf32> é",
    ];
    insta::assert_snapshot!(errors(ops.map(function)), @r"
    t.mlir:2:23: expected `:`, found `%v`
    t.mlir:2:23: `%w` is not defined here
    t.mlir:2:23: `%v#1` is not defined here
    t.mlir:2:1: `%v` is already defined
    t.mlir:2:1: the number of results of `stablehlo.negate` is 1, not 2
    t.mlir:2:1: `stablehlo.add` declares operands (tensor<2xf32>, tensor<2xf32>), but gets (tensor<2xf32>, tensor<f32>)
    t.mlir:2:28: expected a value, or a setting of this op, found `dim`
    t.mlir:2:27: `99999999999999999999` is not an integer in range
    t.mlir:2:34: this `<` is never closed
    t.mlir:2:6: this string does not end on its line
    t.mlir:2:46: the location `#nowhere` is never defined
    t.mlir:2:42: expected an op, found `é`
    ");
}

#[test]
fn invalid_ops() {
    let ops = [
        r#"%0 = stablehlo.add %v, %s : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32> loc("f/add"("f.py":9:1))"#,
        "%0 = stablehlo.negate %v : (tensor<2xf32>) -> tensor<3xf32>",
        "stablehlo.negate %v : (tensor<2xf32>) -> ()",
        "%0 = stablehlo.reverse %v : tensor<2xf32>",
        "%0 = stablehlo.reverse %v, dims = [-1] : tensor<2xf32>",
        "%0 = stablehlo.reverse %v, dims = [0] {dimensions = array<i64>} : tensor<2xf32>",
        "%0 = stablehlo.slice %v [0:1, 0:1] : (tensor<2xf32>) -> tensor<1xf32>",
        "%0 = stablehlo.compare LT, %i, %i, UNSIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>",
        r#"%0 = "stablehlo.gather"(%v, %i) {dimension_numbers = #stablehlo.gather<offset_dim = [0]>}
           : (tensor<2xf32>, tensor<i32>) -> tensor<f32>"#,
        r#""stablehlo.if"(%i) ({stablehlo.return}, {stablehlo.return}) : (tensor<i32>) -> ()"#,
        r#""stablehlo.case"(%i) ({}) : (tensor<i32>) -> ()"#,
        r#""stablehlo.while"() ({stablehlo.return}) : () -> ()"#,
        "%0 = stablehlo.fft %v, type = DCT, length = [2] : (tensor<2xf32>) -> tensor<2xf32>",
        "%0 = stablehlo.reshape %v : (tensor<2xf32>) -> tensor<?xf32>",
        "%0 = stablehlo.convert %v : (tensor<2xf32>) -> tensor<?xf16, #stablehlo.bounds<1>>",
        "call @missing() : () -> ()",
        "return",
    ];
    insta::assert_snapshot!(errors(ops.map(function)), @r"
    invalid stablehlo.add(tensor<2xf32>, tensor<f32>) at t.mlir:2:1 (f/add): f32[2] and f32[] must have the same dimensions
    invalid stablehlo.negate(tensor<2xf32>) at t.mlir:2:1: it gives tensor<2xf32>, but declares tensor<3xf32>
    invalid stablehlo.negate(tensor<2xf32>) at t.mlir:2:1: its number of results is 1, but it declares 0
    invalid stablehlo.reverse(tensor<2xf32>) at t.mlir:2:1: `dimensions` is missing
    invalid stablehlo.reverse(tensor<2xf32>) at t.mlir:2:1: `dimensions` must be free of negative numbers
    invalid stablehlo.reverse(tensor<2xf32>) at t.mlir:2:1: `dimensions` is given twice
    invalid stablehlo.slice(tensor<2xf32>) at t.mlir:2:1: `start_indices` has 2 numbers, not 1
    invalid stablehlo.compare(tensor<i32>, tensor<i32>) at t.mlir:2:1: the comparison type UNSIGNED does not suit s32
    invalid stablehlo.gather(tensor<2xf32>, tensor<i32>) at t.mlir:2:1: `dimension_numbers` has no field `offset_dim`
    invalid stablehlo.if(tensor<i32>) at t.mlir:2:1: its condition must be a tensor<i1>
    invalid stablehlo.case(tensor<i32>) at t.mlir:2:1: a region of it does not end with a return
    invalid stablehlo.while() at t.mlir:2:1: its number of regions is 1, not 2
    invalid stablehlo.fft(tensor<2xf32>) at t.mlir:2:1: `fft_type` must be one of FFT, IFFT, RFFT, IRFFT
    invalid stablehlo.reshape(tensor<2xf32>) at t.mlir:2:1: nothing settles the sizes of tensor<?xf32>
    invalid stablehlo.convert(tensor<2xf32>) at t.mlir:2:1: it gives tensor<2xf16>, but declares tensor<?xf16, #stablehlo.bounds<1>>
    invalid call() at t.mlir:2:1: there is no function @missing
    invalid return() at t.mlir:2:1: it cannot stand here
    ");
}

#[test]
fn unsupported_programs() {
    let ops = [
        "%0 = other.spectrum %v, kind = REAL, length = [2] : (tensor<2xf32>) -> tensor<2xcomplex<f32>> loc(unknown)",
        r#"%0 = "stablehlo.novel"(%v) {lower = true} : (tensor<2xf32>) -> tensor<2xf32> loc("f/novel")"#,
        "%0 = stablehlo.convert %v : (tensor<2xf32>) -> tensor<2xf80>",
        "%0 = stablehlo.tuple %v : tuple<memref<2xf32>>",
        "%0 = stablehlo.convert %v : (tensor<2xf32>) -> tensor<2xf32, #sparse_tensor.encoding<{}>>",
        "%0 = stablehlo.dot %v, %v {sparsity_config = {}} : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>",
        "call @main(%s, %v, %i) : (tensor<f32>, tensor<2xf32>, tensor<i32>) -> ()",
        "%0 = stablehlo.reduce(%v init: %s) across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
         reducer(%a: tensor<f32>, %b: tensor<f32>) { stablehlo.return %s : tensor<f32> }",
    ];
    insta::assert_snapshot!(errors(ops.map(function)), @r"
    unsupported op `other.spectrum` : (tensor<2xf32>) -> tensor<2xcomplex<f32>> at t.mlir:2:1
    unsupported op `stablehlo.novel` : (tensor<2xf32>) -> tensor<2xf32> at t.mlir:2:1 (f/novel)
    unsupported type `tensor<2xf80>` in `stablehlo.convert` at t.mlir:2:1
    unsupported type `memref<2xf32>` in `stablehlo.tuple` at t.mlir:2:1
    unsupported type `tensor<2xf32, #sparse_tensor.encoding<{}>>` in `stablehlo.convert` at t.mlir:2:1
    unsupported attribute `sparsity_config` of `stablehlo.dot` at t.mlir:2:1
    unsupported recursive call of @main at t.mlir:2:1
    unsupported use of an outside value, other than a constant, in the region of `stablehlo.reduce` at t.mlir:2:1
    ");
}

#[test]
fn bad_modules() {
    let sources = [
        "",
        "HloModule m",
        "module { func.func @main() {",
        "func.func @f() { return } func.func @g() { return }",
        "func.func @main() { return } func.func @main() { return }",
        "func.func private @main()",
        "func.func @main() -> tensor<f32> { return }",
        "func.func @main(%x: tensor<4294967296x4294967296xf32>) { return }",
        "func.func @f(%x: tensor<i8>) { return }\nfunc.func @main() { call @f() : () -> () return }",
        "!t = tensor<2x?xf32, #stablehlo.bounds<3, 3>>",
        "module attributes {mhlo.num_partitions = 2 : i32} {}",
        "#a = loc(unknown) #a = loc(unknown)",
    ];
    insta::assert_snapshot!(errors(sources), @r"
    t.mlir: there is no function @main, nor exactly one public function
    t.mlir:1:1: expected an op, found `HloModule`
    t.mlir:1:29: expected an op, found the end of the file
    t.mlir: there is no function @main, nor exactly one public function
    invalid func.func() at t.mlir:1:30: @main is already defined
    invalid func.func() at t.mlir:1:1: @main has no body
    invalid func.func() at t.mlir:1:1: @main returns (), but declares (tensor<f32>)
    t.mlir:1:21: this type is past the limit of 64 dimensions and 2^48 elements
    invalid call() at t.mlir:2:21: @f is given (), but declares (tensor<i8>)
    t.mlir:1:22: each dimension needs a bound or `?`, and a fixed one needs `?`
    unsupported program for several devices (mhlo.num_partitions = 2) at t.mlir:1:1
    t.mlir:1:19: `#a` is already defined
    ");
}
