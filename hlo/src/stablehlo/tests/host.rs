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
    assert_snapshot!(calls(&function(&configs.map(call).concat())), @r#"
    f/0 `{as,  written}`
    f/0 `{mode = 86 : ui8, uplo = 76 : ui8}`
    f/0 ``
    f/0 `{"a b" = "\22\0A\\\C3\A9", c = [1 : i64, true, f16, {d = true}], e = 18446744073709551615 : ui64}`
    f/0 `{a = 0.95 : f32, b = 1.0e-7 : f64, c = 0xFF80 : bf16}`
    f/0 `{a = dense<[1, 2]> : tensor<2xi64>, b = dense<1.5> : tensor<2xf32>, c = dense<> : tensor<0xi8>}`
    f/0 `{a = dense<[[1], [2]]> : tensor<2x1xi8>, b = dense<(1.0,2.0)> : tensor<complex<f64>>}`
    "#);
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
    assert_snapshot!(calls(CHECKS), @r"
    check.op.expect_eq!/2 ``
    check.op.expect_eq!/2 ``
    check.op.expect_almost_eq!/2 `tolerance=0.5`
    check.op.expect_almost_eq!/2 `tolerance=0.25`
    check.op.expect_almost_eq!/2 `tolerance=0.0001`
    check.op.expect_close!/2 `min_ulp_difference=2 max_ulp_difference=3`
    check.op.expect_close!/2 `min_ulp_difference=0 max_ulp_difference=1`
    check.eq!/2 ``
    interpreter.run_parallel!/1 `programs=a,b;c,d infeed=x,y`
    ");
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
    assert_snapshot!(lines.join("\n"), @r#"
    ENTRY main.2 {
      parameter.0 = s8[2] parameter(0)
      parameter.1 = f32[2,3] parameter(1)
      parameter.2 = s8[2] parameter(2)
      parameter.3 = token[] parameter(3)
      convert.4 = s32[2] convert(parameter.0)
      all-reduce.5 = s32[2] all-reduce(convert.4), channel_id=1, replica_groups={{0},{1}}, use_global_device_ids=true, to_apply=combiner.0
      all-gather.6 = s8[4] all-gather(parameter.0), replica_groups={}, dimensions={0}
      all-to-all.7 = f32[2,3] all-to-all(parameter.1), replica_groups={{1,0}}, dimensions={0}
      reshape.8 = f32[2,1,3] reshape(all-to-all.7)
      transpose.9 = f32[1,2,3] transpose(reshape.8), dimensions={1,0,2}
      reshape.10 = f32[1,6] reshape(transpose.9)
      all-reduce.11 = s8[2] all-reduce(parameter.0), replica_groups={{0,1}}, to_apply=add.1
      constant.12 = s8[] constant(5)
      broadcast.13 = s8[2] broadcast(constant.12), dimensions={}
      subtract.14 = s8[2] subtract(parameter.2, broadcast.13)
      collective-permute.15 = s8[2] collective-permute(subtract.14), source_target_pairs={{0,1}}
      constant.16 = s8[] constant(5)
      broadcast.17 = s8[2] broadcast(constant.16), dimensions={}
      add.18 = s8[2] add(collective-permute.15, broadcast.17)
      tuple.19 = (s8[2], f32[2,3]) tuple(parameter.0, parameter.1)
      started.20 = ((s8[2], f32[2,3]), u32[], token[]) send(tuple.19, parameter.3), channel_id=2, frontend_attributes={_xla_send_recv_source_target_pairs="{{0,1}}"}
      send.20 = token[] send-done(started.20), channel_id=2, frontend_attributes={_xla_send_recv_source_target_pairs="{{0,1}}"}
      infeed.21 = ((s8[2], f32[2,3]), token[]) infeed(send.20)
      get-tuple-element.22 = (s8[2], f32[2,3]) get-tuple-element(infeed.21), index=0
      get-tuple-element.23 = token[] get-tuple-element(infeed.21), index=1
      get-tuple-element.24 = s8[2] get-tuple-element(get-tuple-element.22), index=0
      get-tuple-element.25 = f32[2,3] get-tuple-element(get-tuple-element.22), index=1
      started.26 = (s8[2], u32[], token[]) recv(get-tuple-element.23), channel_id=3, is_host_transfer=true
      recv.26 = (s8[2], token[]) recv-done(started.26), channel_id=3, is_host_transfer=true
      get-tuple-element.27 = s8[2] get-tuple-element(recv.26), index=0
      get-tuple-element.28 = token[] get-tuple-element(recv.26), index=1
      outfeed.29 = token[] outfeed(get-tuple-element.27, get-tuple-element.28)
      ROOT tuple.30 = () tuple()
    }
    "#);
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
    assert_snapshot!(errors(attributes.map(|attributes| function(&gather(attributes)))), @r"
    invalid stablehlo.all_gather(tensor<2xf32>) at t.mlir:2:1: `replica_groups` must be a table of at most 131072 numbers of processes
    invalid stablehlo.all_gather(tensor<2xf32>) at t.mlir:2:1: `replica_groups` must be a table of at most 131072 numbers of processes
    invalid stablehlo.all_gather(tensor<2xf32>) at t.mlir:2:1: `use_global_device_ids` needs a channel
    invalid stablehlo.all_gather(tensor<2xf32>) at t.mlir:2:1: its shapes are for groups of 2, but one group lists 1
    ");
}
