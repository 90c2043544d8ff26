//! What imported programs compute, where the importer does more than rename an op.

use super::read;
use crate::Op;

/// The results of a program that takes the `i32` 3, one to a line.
fn run(source: &str) -> String {
    super::run(source, &["s32[] 3"])
}

const CAPTURES: &str = r#"
    !i = tensor<i32>
    func.func @main(%n: !i) -> (!i, !i, !i) {
      %zero = stablehlo.constant dense<0> : !i
      %one = stablehlo.constant dense<1> : !i
      %square = stablehlo.multiply %n, %n : !i
      %0:2 = stablehlo.while(%step = %zero, %sum = %zero) : !i, !i
      cond {
        %more = stablehlo.compare LT, %step, %n : (!i, !i) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %first = stablehlo.compare EQ, %step, %zero : (!i, !i) -> tensor<i1>
        %term = "stablehlo.if"(%first) ({ stablehlo.return %square : !i }, { stablehlo.return %one : !i })
          : (tensor<i1>) -> !i
        %next = stablehlo.add %step, %one : !i
        %total = stablehlo.add %sum, %term : !i
        stablehlo.return %next, %total : !i, !i
      }
      %1 = "stablehlo.case"(%n) ({ stablehlo.return %n : !i }, { stablehlo.return %0#0 : !i },
        { stablehlo.return %square : !i }) : (!i) -> !i
      return %0#1, %1, %square : !i, !i, !i
    }"#;

#[test]
fn regions_use_outside_values() {
    assert_eq!(run(CAPTURES), "s32[] [11.0]\ns32[] [9.0]\ns32[] [9.0]");
}

#[test]
fn constants_do_not_become_loop_state() {
    let entry = read(CAPTURES).unwrap().entry;
    let the_loop = entry.instructions().iter().find(|instruction| matches!(instruction.op, Op::While { .. }));
    assert_eq!(the_loop.unwrap().operands.len(), 4, "the step, the sum, `%n` and `%square`");
}

#[test]
fn scalars_are_spread_and_mixed_types_are_widened() {
    let source = r#"
        !v = tensor<2xi32>
        func.func @main(%n: tensor<i32>) -> (!v, !v, tensor<i32>, tensor<i32>) {
          %v = stablehlo.constant dense<[1, 5]> : !v
          %w = stablehlo.constant dense<4> : !v
          %no = stablehlo.constant dense<false> : tensor<i1>
          %0 = stablehlo.clamp %n, %v, %w : (tensor<i32>, !v, !v) -> !v
          %1 = stablehlo.select %no, %w, %v : tensor<i1>, !v
          %signed = stablehlo.constant dense<[-100, -100]> : tensor<2xi8>
          %unsigned = stablehlo.constant dense<[200, 1]> : tensor<2xui8>
          %2 = stablehlo.dot %signed, %unsigned : (tensor<2xi8>, tensor<2xui8>) -> tensor<i32>
          %zero = stablehlo.constant dense<0> : tensor<i8>
          %3 = stablehlo.reduce(%signed init: %zero) across dimensions = [0] : (tensor<2xi8>, tensor<i8>) -> tensor<i32>
          reducer(%a: tensor<i32>, %b: tensor<i32>) {
            %sum = stablehlo.add %a, %b : tensor<i32>
            stablehlo.return %sum : tensor<i32>
          }
          return %0, %1, %2, %3 : !v, !v, tensor<i32>, tensor<i32>
        }"#;
    assert_eq!(run(source), "s32[2] [3.0, 4.0]\ns32[2] [1.0, 5.0]\ns32[] [-20100.0]\ns32[] [-200.0]");
}

/// The ops that have only a generic form.
pub const WINDOWS: &str = r#"
    !i = tensor<i32>
    !v = tensor<4xi32>
    func.func private @add(%a: !i, %b: !i) -> !i {
      %sum = stablehlo.add %a, %b : !i
      return %sum : !i
    }
    func.func @main(%n: !i) -> (tensor<2xi32>, !v, tensor<3xi32>, tensor<4xi64>, !v) {
      %v = stablehlo.constant dense<[10, 40, 30, 20]> : !v
      %at = stablehlo.constant dense<[[2], [0]]> : tensor<2x1xi32>
      %zero = stablehlo.constant dense<0> : !i
      %0 = "stablehlo.gather"(%v, %at) <{slice_sizes = array<i64: 1>, dimension_numbers =
        #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
        : (!v, tensor<2x1xi32>) -> tensor<2xi32>
      %1 = "stablehlo.scatter"(%v, %at, %0) <{scatter_dimension_numbers =
        #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
      ^bb0(%a: !i, %b: !i):
        stablehlo.return %zero : !i
      }) : (!v, tensor<2x1xi32>, tensor<2xi32>) -> !v
      %2 = "stablehlo.reduce_window"(%v, %zero) <{window_dimensions = array<i64: 2>, window_strides = array<i64: 2>,
        base_dilations = array<i64: 2>, window_dilations = array<i64: 4>, padding = dense<[[2, 0]]> : tensor<1x2xi64>}> ({
      ^bb0(%a: !i, %b: !i):
        %sum = func.call @add(%a, %b) : (!i, !i) -> !i
        stablehlo.return %sum : !i
      }) : (!v, !i) -> tensor<3xi32>
      %3 = "stablehlo.select_and_scatter"(%v, %2, %zero) ({
      ^bb0(%a: !i, %b: !i):
        %keep = stablehlo.compare GE, %a, %b : (!i, !i) -> tensor<i1>
        stablehlo.return %keep : tensor<i1>
      }, {
      ^bb0(%a: tensor<i64>, %b: tensor<i64>):
        %sum = stablehlo.add %a, %b : tensor<i64>
        stablehlo.return %sum : tensor<i64>
      }) {window_dimensions = array<i64: 2>} : (!v, tensor<3xi32>, !i) -> tensor<4xi64>
      %4 = "stablehlo.sort"(%v) ({
      ^bb0(%a: !i, %b: !i):
        %before = stablehlo.compare GT, %a, %b, SIGNED : (!i, !i) -> tensor<i1>
        stablehlo.return %before : tensor<i1>
      }) : (!v) -> !v
      return %0, %1, %2, %3, %4 : tensor<2xi32>, !v, tensor<3xi32>, tensor<4xi64>, !v
    }"#;

#[test]
fn windows_and_indices() {
    insta::assert_snapshot!(run(WINDOWS), @r"
    s32[2] [30.0, 10.0]
    s32[4] [0.0, 40.0, 0.0, 20.0]
    s32[3] [40.0, 40.0, 60.0]
    s64[4] [0.0, 80.0, 60.0, 0.0]
    s32[4] [40.0, 30.0, 20.0, 10.0]
    ");
}
