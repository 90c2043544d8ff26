//! Open sizes, and shapes that are operands.

use insta::assert_snapshot;

use super::{Options, Source, errors, function, read, run};
use crate::{ArrayShape, ElementType, Op};

/// What `jax.export` makes of a function of an `f32[2*b, 3]`, in outline.
pub const EXPORT: &str = r#"
    !i = tensor<i32>
    !one = tensor<1xi32>
    !two = tensor<2xi32>
    !m = tensor<?x3xf32>
    !v = tensor<?xf32>
    func.func @main(%x: !m) -> (!v, !m, !v, !m, tensor<?xui8>) {
      %zero = stablehlo.constant dense<0> : !i
      %two = stablehlo.constant dense<2> : !i
      %rows = stablehlo.get_dimension_size %x, dim = 0 : (!m) -> !i
      %rest = stablehlo.remainder %rows, %two : !i
      %even = stablehlo.compare EQ, %rest, %zero : (!i, !i) -> tensor<i1>
      stablehlo.custom_call @shape_assertion(%even, %rest, %rows)
        {error_message = "{1} = 2*b + {0}, {not {2}}", has_side_effect = true} : (tensor<i1>, !i, !i) -> ()
      %b = stablehlo.divide %rows, %two : !i
      %0:5 = call @wrapped(%b, %x) : (!i, !m) -> (!v, !m, !v, !m, tensor<?xui8>)
      return %0#0, %0#1, %0#2, %0#3, %0#4 : !v, !m, !v, !m, tensor<?xui8>
    }
    func.func private @as_list(%n: !i) -> !one {
      %list = stablehlo.reshape %n : (!i) -> !one
      return %list : !one
    }
    func.func private @add(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
      %sum = stablehlo.add %a, %b : tensor<f32>
      return %sum : tensor<f32>
    }
    func.func private @wrapped(%b: !i, %x: !m) -> (!v, !m, !v, !m, tensor<?xui8>) {
      %zero = stablehlo.constant dense<0> : !i
      %nothing = stablehlo.constant dense<0.0> : tensor<f32>
      %length = call @as_list(%b) : (!i) -> !one
      %start = stablehlo.dynamic_broadcast_in_dim %nothing, %length, dims = [] : (tensor<f32>, !one) -> !v
      %0:3 = stablehlo.while(%turn = %zero, %sum = %start, %kept = %length) : !i, !v, !one
      cond {
        %more = stablehlo.compare LT, %turn, %b : (!i, !i) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %term = "stablehlo.case"(%turn) ({ stablehlo.return %sum : !v }, {
          %steps = stablehlo.dynamic_iota %kept, dim = 0 : (!one) -> !v
          stablehlo.return %steps : !v
        }) : (!i) -> !v
        %step = stablehlo.constant dense<1> : !i
        %next = stablehlo.add %turn, %step : !i
        %total = stablehlo.add %sum, %term : !v
        stablehlo.return %next, %total, %kept : !i, !v, !one
      }
      %ones = stablehlo.constant dense<1> : !two
      %three = stablehlo.constant dense<3> : !one
      %window = stablehlo.concatenate %0#2, %three, dim = 0 : (!one, !one) -> !two
      %edges = stablehlo.constant dense<[[0, 0], [2, 0]]> : tensor<2x2xi32>
      %1 = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %nothing, %window, %window, %ones, %ones, %edges)
        {called_computations = [@add]} : (!m, tensor<f32>, !two, !two, !two, !two, tensor<2x2xi32>) -> tensor<?x?xf32>
      %count = stablehlo.constant dense<2> : !one
      %flat = stablehlo.dynamic_reshape %1, %count : (tensor<?x?xf32>, !one) -> !v
      %2:2 = stablehlo.custom_call @stablehlo.dynamic_top_k(%flat, %b) : (!v, !i) -> (!v, tensor<?xi32>)
      %corner = stablehlo.broadcast_in_dim %0#0, dims = [] : (!i) -> !two
      %limit = stablehlo.add %corner, %window : !two
      %3 = stablehlo.real_dynamic_slice %x, %corner, %limit, %ones : (!m, !two, !two, !two) -> !m
      %key = stablehlo.constant dense<0> : tensor<2xui64>
      %4:2 = stablehlo.custom_call @stablehlo.dynamic_rng_bit_generator(%key, %length)
        {rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>} : (tensor<2xui64>, !one) -> (tensor<2xui64>, tensor<?xui8>)
      %same = stablehlo.xor %4#1, %4#1 : tensor<?xui8>
      return %0#1, %x, %2#0, %3, %same : !v, !m, !v, !m, tensor<?xui8>
    }"#;

#[test]
fn an_export_is_specialised() {
    assert_snapshot!(run(EXPORT, &["f32[4,3] 1 2 3 4 5 6 7 8 9 10 11 12"]), @r"
    f32[2] [0.0, 1.0]
    f32[4,3] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0]
    f32[2] [17.0, 5.0]
    f32[2,3] [7.0, 8.0, 9.0, 10.0, 11.0, 12.0]
    u8[2] [0.0, 0.0]
    ");
    assert_snapshot!(run(EXPORT, &["f32[2,3] 1 2 3 4 5 6"]), @r"
    f32[1] [0.0]
    f32[2,3] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
    f32[1] [4.0]
    f32[1,3] [4.0, 5.0, 6.0]
    u8[1] [0.0]
    ");
}

#[test]
fn wrong_arguments() {
    let results = [
        read(EXPORT).unwrap_err().to_string(),
        run(EXPORT, &["f32[1,3] 1 2 3"]),
        run(EXPORT, &["f32[2,1] 1 2"]),
        run(EXPORT, &["f64[0,3]"]),
        run(EXPORT, &[]),
    ];
    assert_snapshot!(results.join("\n"), @r"
    @main in t.mlir is shape-polymorphic, so it needs the shapes of its arguments: argument 0 is tensor<?x3xf32>
    the shape assertion at t.mlir:13:7 fails: 1 = 2*b + 1, {not {2}}
    @main in t.mlir takes tensor<?x3xf32> as argument 0, but is given tensor<2x1xf32>
    @main in t.mlir takes tensor<?x3xf32> as argument 0, but is given tensor<0x3xf64>
    @main in t.mlir takes 1 arrays, but is given 0
    ");
}

#[test]
fn shapes_that_are_not_known() {
    let list = "%n = stablehlo.reshape %i : (tensor<i32>) -> !n %minus = stablehlo.constant dense<-1> : !n";
    let ops = [
        "%0 = stablehlo.dynamic_iota %n, dim = 0 : (!n) -> tensor<?xf32>",
        "%0 = stablehlo.dynamic_iota %minus, dim = 0 : (!n) -> tensor<?xf32>",
        "%0 = stablehlo.dynamic_pad %v, %s, %minus, %n, %n : (tensor<2xf32>, tensor<f32>, !n, !n, !n) -> tensor<?xf32>",
        "%0 = stablehlo.dynamic_pad %v, %s : (tensor<2xf32>, tensor<f32>) -> tensor<?xf32>",
        "%0 = stablehlo.custom_call @f() : () -> tensor<?xf32>",
        "stablehlo.custom_call @shape_assertion(%i) : (tensor<i32>) -> ()",
    ];
    let program = |op| format!("!n = tensor<1xi32> {}", function(&format!("{list}\n{op}")));
    assert_snapshot!(errors(ops.map(program)), @r"
    unsupported dynamic shape (operand 0 of `stablehlo.dynamic_iota` does not fold to a constant) at t.mlir:3:1
    invalid stablehlo.dynamic_iota(tensor<1xi32>) at t.mlir:3:1: the sizes [-1] must not be negative
    unsupported dynamic shape (operand 3 of `stablehlo.dynamic_pad` does not fold to a constant) at t.mlir:3:1
    invalid stablehlo.dynamic_pad(tensor<2xf32>, tensor<f32>) at t.mlir:3:1: it needs 3 operands that are shapes
    invalid stablehlo.custom_call() at t.mlir:3:1: nothing settles the sizes of tensor<?xf32>
    unsupported dynamic shape (operand 0 of `stablehlo.custom_call` does not fold to a constant) at t.mlir:3:1
    ");
}

#[test]
fn a_static_type_stands_in_for_a_shape_that_is_not_known() {
    let source = "
        !n = tensor<1xi32>
        func.func @main(%x: tensor<5xi8>, %n: !n) -> (tensor<3xi8>, tensor<2xi8>) {
          %two = stablehlo.constant dense<2> : !n
          %0 = stablehlo.dynamic_iota %n, dim = 0 : (!n) -> tensor<3xi8>
          %1 = stablehlo.real_dynamic_slice %x, %n, %n, %two : (tensor<5xi8>, !n, !n, !n) -> tensor<2xi8>
          return %0, %1 : tensor<3xi8>, tensor<2xi8>
        }";
    assert_eq!(run(source, &["s8[5] 5 6 7 8 9", "s32[1] 1"]), "s8[3] [0.0, 1.0, 2.0]\ns8[2] [6.0, 8.0]");
}

#[test]
fn a_function_is_imported_again_only_for_other_shapes() {
    let call = |(size, data)| format!("call @f(%{size}, %{data}) : (!n, !n) -> ()\n");
    let source = format!(
        "!n = tensor<1xi32>
         func.func private @f(%size: !n, %data: !n) {{
           %0 = stablehlo.dynamic_broadcast_in_dim %data, %size, dims = [0] : (!n, !n) -> tensor<?xi32>
           return
         }} {}",
        function(&format!(
            "%1 = stablehlo.constant dense<1> : !n %2 = stablehlo.add %1, %1 : !n {}",
            [(1, 1), (1, 2), (2, 1)].map(call).concat()
        ))
    );
    let entry = read(&source).unwrap().entry;
    let callees: Vec<_> = entry.instructions().iter().flat_map(|instruction| instruction.op.callees()).collect();
    assert!(std::sync::Arc::ptr_eq(callees[0], callees[1]) && callees[0] != callees[2]);
}

#[test]
fn a_known_platform_keeps_only_its_branch() {
    let source = |index: i32| {
        let call = format!("%0 = stablehlo.constant dense<{index}> : tensor<i32> call @f(%0) : (tensor<i32>) -> ()");
        let branch = |target| format!("{{ stablehlo.custom_call @{target}() : () -> () stablehlo.return }}");
        format!(
            r#"func.func private @f(%p: tensor<i32> {{jax.global_constant = "_platform_index"}}) {{
                 "stablehlo.case"(%p) ({}, {}) : (tensor<i32>) -> () return }} {}"#,
            branch("cpu"),
            branch("tpu"),
            function(&call)
        )
    };
    for (index, kept, dropped) in [(0, "cpu", "tpu"), (1, "tpu", "cpu"), (-1, "tpu", "cpu")] {
        let text = read(&source(index)).unwrap().to_string();
        assert!(text.contains(kept) && !text.contains(dropped), "{text}");
    }
}

#[test]
fn a_custom_call_takes_the_sizes_of_its_results_from_operands() {
    let ops = "%n = stablehlo.constant dense<[3, 1]> : tensor<2xi32>
        %0 = stablehlo.custom_call @f(%v, %n) {indices_of_shape_operands = dense<1> : tensor<1xi64>}
          : (tensor<2xf32>, tensor<2xi32>) -> tensor<?x?xf32>";
    let entry = read(&function(ops)).unwrap().entry;
    let call = entry.instructions().iter().find(|instruction| matches!(instruction.op, Op::CustomCall(_))).unwrap();
    assert_eq!((call.operands.len(), &*call.shape.to_string()), (1, "f32[3,1]"));
}

#[test]
fn bounds() {
    let text = "!b = tensor<2x?xf32, #stablehlo.type_extensions<bounds = [?, 4]>> func.func @main(%x: !b) -> !b { return %x : !b }";
    let source = Source::text(text, "t.mlir").unwrap();
    let result = |size: Option<usize>| {
        let shapes = size.map(|size| [ArrayShape::new(ElementType::F32, &[2, size])]);
        let module = source.import(&Options { entry: None, arguments: shapes.as_ref().map(|shapes| &shapes[..]) });
        module.map_or_else(|error| error.to_string(), |module| module.results()[0].to_string())
    };
    assert!(!source.is_polymorphic());
    assert_snapshot!([None, Some(3), Some(5)].map(result).join("\n"), @r"
    f32[2,<=4]
    f32[2,3]
    @main in t.mlir takes tensor<2x?xf32, #stablehlo.bounds<?, 4>> as argument 0, but is given tensor<2x5xf32>
    ");
    let reversed = text.replace("return", "%0 = stablehlo.reverse %x, dims = [1] : !b return");
    assert!(errors([reversed]).ends_with("it cannot mask the padding in dimension 1 of f32[2,<=4]"));
}
