"builtin.module"() <{sym_name = "syntax"}> ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=1]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{function_type = (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>), sym_name = "twice it", sym_visibility = "private"}> ({
  ^bb0(%arg15: tensor<2xf32>):
    "func.return"(%arg15, %arg15) : (tensor<2xf32>, tensor<2xf32>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{unknown.flag}], function_type = (tensor<f32>) -> tensor<f32>, sym_name = "declared", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{arg_attrs = [{tf.aliasing_output = 0 : i32}, {}, {}, {}], function_type = (tensor<2xf32>, tensor<2x2xf32>, tensor<i32>, !stablehlo.token) -> (tensor<2xf32>, !stablehlo.token), res_attrs = [{jax.result_info = "y"}, {}], sym_name = "main", sym_visibility = "public"}> ({
  ^bb0(%arg0: tensor<2xf32>, %arg1: tensor<2x2xf32>, %arg2: tensor<i32>, %arg3: !stablehlo.token):
    %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %1 = "stablehlo.constant"() <{value = dense<[[1.500000e+00, -2.000000e+00], [0x7F800000, 4.000000e-03]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
    %2 = "chlo.constant"() <{value = dense<[[[1.000000e+00], [2.000000e+00], [3.000000e+00], [4.000000e+00]]]> : tensor<1x4x1xf32>}> : () -> tensor<1x4x1xf32>
    %3 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<2x1x1xf32>}> : () -> tensor<2x1x1xf32>
    %4 = "stablehlo.add"(%arg1, %1) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %5 = "chlo.erf"(%arg0) : (tensor<2xf32>) -> tensor<2xf32>
    %6 = "chlo.square"(%5) : (tensor<2xf32>) -> tensor<2xf32>
    %7 = "stablehlo.compare"(%arg0, %6) <{compare_type = #stablehlo<comparison_type TOTALORDER>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    %8 = "stablehlo.select"(%7, %arg0, %6) : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %9 = "stablehlo.clamp"(%0, %8, %arg0) : (tensor<f32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %10 = "stablehlo.convert"(%9) : (tensor<2xf32>) -> tensor<2xbf16>
    %11 = "stablehlo.bitcast_convert"(%10) : (tensor<2xbf16>) -> tensor<2x2xui8>
    %12 = "stablehlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<2xi32>
    %13 = "stablehlo.broadcast"(%arg0) <{broadcast_sizes = array<i64: 3>}> : (tensor<2xf32>) -> tensor<3x2xf32>
    %14 = "stablehlo.broadcast_in_dim"(%arg0) <{broadcast_dimensions = array<i64: 0>}> : (tensor<2xf32>) -> tensor<2x3xf32>
    %15 = "stablehlo.transpose"(%14) <{permutation = array<i64: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %16 = "stablehlo.concatenate"(%13, %15) <{dimension = 1 : i64}> : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
    %17 = "stablehlo.reverse"(%16) <{dimensions = array<i64: 1>}> : (tensor<3x4xf32>) -> tensor<3x4xf32>
    %18 = "stablehlo.slice"(%17) <{limit_indices = array<i64: 3, 4>, start_indices = array<i64: 1, 0>, strides = array<i64: 1, 2>}> : (tensor<3x4xf32>) -> tensor<2x2xf32>
    %19 = "stablehlo.pad"(%arg0, %0) <{edge_padding_high = array<i64: 2>, edge_padding_low = array<i64: -1>, interior_padding = array<i64: 3>}> : (tensor<2xf32>, tensor<f32>) -> tensor<6xf32>
    %20 = "stablehlo.dynamic_slice"(%19, %arg2) <{slice_sizes = array<i64: 2>}> : (tensor<6xf32>, tensor<i32>) -> tensor<2xf32>
    %21 = "stablehlo.dynamic_update_slice"(%19, %20, %arg2) : (tensor<6xf32>, tensor<2xf32>, tensor<i32>) -> tensor<6xf32>
    %22 = "stablehlo.reshape"(%21) : (tensor<6xf32>) -> tensor<2x3xf32>
    %23 = "stablehlo.get_dimension_size"(%22) <{dimension = 1 : i64}> : (tensor<2x3xf32>) -> tensor<i32>
    %24 = "stablehlo.dot"(%arg1, %arg0) <{precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision HIGH>]}> : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %25 = "stablehlo.dot_general"(%arg1, %13) <{dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [1]>}> : (tensor<2x2xf32>, tensor<3x2xf32>) -> tensor<2x2x3xf32>
    %26 = "stablehlo.dot_general"(%arg1, %14) <{algorithm = #stablehlo.dot_algorithm<lhs_precision_type = f32, rhs_precision_type = f32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false>, dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}> : (tensor<2x2xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %27 = "stablehlo.convolution"(%2, %3) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[f, b, 0]>, feature_group_count = 1 : i64, lhs_dilation = array<i64: 2>, padding = dense<[[1, 3]]> : tensor<1x2xi64>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, window_strides = array<i64: 2>}> : (tensor<1x4x1xf32>, tensor<2x1x1xf32>) -> tensor<1x1x4xf32>
    %28:2 = "chlo.top_k"(%arg0) <{k = 1 : i64}> : (tensor<2xf32>) -> (tensor<1xf32>, tensor<1xi32>)
    %29 = "stablehlo.reduce"(%arg1, %0) <{dimensions = array<i64: 1, 0>}> ({
    ^bb0(%arg13: tensor<f32>, %arg14: tensor<f32>):
      %43 = "stablehlo.add"(%arg13, %arg14) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%43) : (tensor<f32>) -> ()
    }) : (tensor<2x2xf32>, tensor<f32>) -> tensor<f32>
    %30:2 = "stablehlo.reduce"(%arg0, %12, %0, %arg2) <{dimensions = array<i64: 0>}> ({
    ^bb0(%arg9: tensor<f32>, %arg10: tensor<i32>, %arg11: tensor<f32>, %arg12: tensor<i32>):
      "stablehlo.return"(%arg11, %arg10) : (tensor<f32>, tensor<i32>) -> ()
    }) : (tensor<2xf32>, tensor<2xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
    %31:2 = "stablehlo.while"(%arg2, %arg0) ({
    ^bb0(%arg7: tensor<i32>, %arg8: tensor<2xf32>):
      %42 = "stablehlo.compare"(%arg7, %30#1) <{comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "stablehlo.return"(%42) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg5: tensor<i32>, %arg6: tensor<2xf32>):
      "stablehlo.return"(%23, %24) : (tensor<i32>, tensor<2xf32>) -> ()
    }) {unknown.flag} : (tensor<i32>, tensor<2xf32>) -> (tensor<i32>, tensor<2xf32>)
    %32 = "stablehlo.tuple"(%31#1, %arg3) : (tensor<2xf32>, !stablehlo.token) -> tuple<tensor<2xf32>, !stablehlo.token>
    %33 = "stablehlo.get_tuple_element"(%32) <{index = 0 : i32}> : (tuple<tensor<2xf32>, !stablehlo.token>) -> tensor<2xf32>
    %34:2 = "stablehlo.optimization_barrier"(%33, %arg1) : (tensor<2xf32>, tensor<2x2xf32>) -> (tensor<2xf32>, tensor<2x2xf32>)
    %35:2 = "func.call"(%34#0) <{callee = @"twice it"}> : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
    %36:2 = "stablehlo.composite"(%35#1) <{decomposition = @"twice it", name = "my.twice"}> : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
    %37 = "sdy.sharding_constraint"(%36#0) <{sharding = #sdy.sharding<@mesh, [{"x"}]>}> : (tensor<2xf32>) -> tensor<2xf32>
    "sdy.sharding_group"(%37) <{group_id = 0 : i64}> : (tensor<2xf32>) -> ()
    %38 = "sdy.manual_computation"(%37) <{in_shardings = #sdy.sharding_per_value<[<@mesh, [{"x"}]>]>, manual_axes = #sdy<manual_axes{"x"}>, out_shardings = #sdy.sharding_per_value<[<@mesh, [{"x"}]>]>}> ({
    ^bb0(%arg4: tensor<2xf32>):
      "sdy.return"(%arg4) : (tensor<2xf32>) -> ()
    }) : (tensor<2xf32>) -> tensor<2xf32>
    "stablehlo.custom_call"(%38) <{backend_config = "a\0A\22b\22", call_target_name = "print", has_side_effect = true}> : (tensor<2xf32>) -> ()
    %39 = "stablehlo.custom_call"(%38) <{api_version = 4 : i32, backend_config = {by = 2 : i64}, call_target_name = "scale"}> : (tensor<2xf32>) -> tensor<2xf32>
    %40 = "stablehlo.create_token"() : () -> !stablehlo.token
    %41 = "stablehlo.after_all"(%arg3, %40) : (!stablehlo.token, !stablehlo.token) -> !stablehlo.token
    "func.return"(%39, %41) : (tensor<2xf32>, !stablehlo.token) -> ()
  }) : () -> ()
}) {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} : () -> ()
