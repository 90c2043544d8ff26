//! What reaches the host, or other replicas.

use insta::assert_snapshot;

use super::{errors, function, read};
use crate::Op;

/// The custom calls of a program, one to a line.
fn calls(source: &str) -> String {
    let describe = |instruction: &crate::Instruction| {
        let Op::CustomCall(call) = &instruction.op else { return None };
        let (effect, config) = (if call.has_effects { "!" } else { "" }, String::from_utf8_lossy(&call.config));
        Some(format!("{}{effect}/{} `{config}`", call.target, instruction.operands.len()))
    };
    read(source).unwrap().entry.instructions().iter().filter_map(describe).collect::<Vec<_>>().join("\n")
}

#[test]
fn settings_have_one_spelling() {
    let configs = [
        r#"backend_config = "{as,  written}""#,
        r#"backend_config = "", mhlo.backend_config = {uplo=0x4C:ui8, mode = 86 : ui8}"#,
        "backend_config = {}",
        r#"backend_config = {"a b" = "\"\n\\é", c = [1, true, f16, {d}], e = 18446744073709551615 : ui64}"#,
        "backend_config = {a = 0.949999988 : f32, b = 1.0e-07, c = 0xFF80 : bf16}",
        "backend_config = {a = array<i64: 1, 2>, b = array<f32: 1.5, 1.5>, c = array<i8>}",
        "backend_config = {a = dense<[[1], [2]]> : tensor<2x1xi8>, b = dense<(1.0, 2.0)> : tensor<complex<f64>>}",
    ];
    let call = |config| format!("stablehlo.custom_call @f() {{{config}}} : () -> ()\n");
    assert_snapshot!(calls(&function(&configs.map(call).concat())), @"");
}

pub const CHECKS: &str = r#"
    !v = tensor<2xf32>
    func.func @main(%v: !v) {
      check.expect_eq %v, %v : !v
      check.expect_eq_const %v, dense<1.0> : !v
      check.expect_almost_eq %v, %v, tolerance = 0.5 : !v
      check.expect_almost_eq_const %v, dense<[1.0, 2.0]> : !v {tolerance = 0.25 : f64}
      "check.expect_almost_eq_const"(%v) <{value = dense<1.0> : !v}> : (!v) -> ()
      check.expect_close %v, %v, max_ulp_difference = 3, min_ulp_difference = 2 : !v, !v
      "check.expect_close"(%v, %v) : (!v, !v) -> ()
      %0 = stablehlo.custom_call @check.eq(%v, %v) : (!v, !v) -> tensor<i1>
      %1 = "interpreter.run_parallel"(%v) {programs = [[@a, @b], [@c, @d]], infeed = [@x, @y]} : (!v) -> !v
      return
    }"#;

#[test]
fn checks_are_calls_with_effects() {
    assert_snapshot!(calls(CHECKS), @"");
}

pub const EXCHANGES: &str = r#"
    !t = !stablehlo.token
    !v = tensor<2xi8>
    !m = tensor<2x3xf32>
    !q = tensor<2x!quant.uniform<i8:f32, 1.0:5>>
    module attributes {mhlo.num_replicas = 2 : i32} {
    func.func @main(%v: !v, %m: !m, %q: !q, %t: !t) {
      %0 = "stablehlo.all_reduce"(%v) ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        stablehlo.return %b : tensor<i32>
      }) {replica_groups = dense<[[0, -1], [1, -1]]> : tensor<2x2xi64>, use_global_device_ids,
          channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>} : (!v) -> tensor<2xi32>
      %1 = "stablehlo.all_gather"(%v) {all_gather_dim = 0, replica_groups = dense<> : tensor<0x0xi64>} : (!v) -> tensor<?xi8>
      %2 = "stablehlo.all_to_all"(%m) {split_dimension = 0, concat_dimension = 1, split_count = 2,
        replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>} : (!m) -> tensor<1x6xf32>
      %3 = "stablehlo.cross-replica-sum"(%v) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (!v) -> !v
      %4 = "stablehlo.collective_permute"(%q) {source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>} : (!q) -> !q
      %5 = "stablehlo.send"(%v, %m, %t) {channel_handle = #stablehlo.channel_handle<handle = 2, type = 1>,
        source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>} : (!v, !m, !t) -> !t
      %6:3 = "stablehlo.infeed"(%5) : (!t) -> (!v, !m, !t)
      %7:2 = "stablehlo.recv"(%6#2) {channel_handle = #stablehlo.channel_handle<handle = 3, type = 3>,
        is_host_transfer = true} : (!t) -> (!v, !t)
      %8 = "stablehlo.outfeed"(%7#0, %7#1) : (!v, !t) -> !t
      return
    }}"#;

#[test]
fn exchanges() {
    let text = read(EXCHANGES).unwrap().to_string();
    let entry = text.lines().skip_while(|line| !line.starts_with("ENTRY"));
    let lines: Vec<_> = entry.map(|line| line.split(", metadata").next().unwrap()).collect();
    assert_snapshot!(lines.join("\n"), @"");
}

#[test]
fn bad_exchanges() {
    let gather = |attributes| {
        format!(
            r#"%0 = "stablehlo.all_gather"(%v) {{all_gather_dim = 0, {attributes}}} : (tensor<2xf32>) -> tensor<4xf32>"#
        )
    };
    let attributes = [
        "replica_groups = dense<0> : tensor<16777216x16777216xi64>",
        "replica_groups = dense<[[0, -2]]> : tensor<1x2xi64>",
        "replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids",
        "replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = []>",
    ];
    assert_snapshot!(errors(attributes.map(|attributes| function(&gather(attributes)))), @"");
}
