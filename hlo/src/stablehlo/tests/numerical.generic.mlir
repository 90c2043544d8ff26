"builtin.module"() ({
  "func.func"() <{function_type = (tensor<4xf32>, tensor<2x2xf32>, tensor<f32>, tensor<2xui64>, tensor<2xi32>) -> (), sym_name = "main"}> ({
  ^bb0(%arg0: tensor<4xf32>, %arg1: tensor<2x2xf32>, %arg2: tensor<f32>, %arg3: tensor<2xui64>, %arg4: tensor<2xi32>):
    %0 = "stablehlo.complex"(%arg0, %arg0) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xcomplex<f32>>
    %1 = "stablehlo.real"(%0) : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
    %2 = "stablehlo.fft"(%1) <{fft_length = array<i64: 4>, fft_type = #stablehlo<fft_type RFFT>}> : (tensor<4xf32>) -> tensor<3xcomplex<f32>>
    %3 = "stablehlo.cholesky"(%arg1) <{lower = true}> : (tensor<2x2xf32>) -> tensor<2x2xf32>
    %4 = "stablehlo.triangular_solve"(%3, %arg1) <{left_side = true, lower = true, transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = false}> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %5 = "stablehlo.reduce_precision"(%arg0) <{exponent_bits = 5 : i32, mantissa_bits = 10 : i32}> : (tensor<4xf32>) -> tensor<4xf32>
    %6:2 = "stablehlo.rng_bit_generator"(%arg3) <{rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>}> : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
    %7 = "stablehlo.constant"() <{value = dense<[1, 4]> : tensor<2xi64>}> : () -> tensor<2xi64>
    %8 = "stablehlo.constant"() <{value = dense<1> : tensor<2xi64>}> : () -> tensor<2xi64>
    %9 = "stablehlo.rng"(%arg2, %arg2, %7) <{rng_distribution = #stablehlo<rng_distribution NORMAL>}> : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<1x4xf32>
    %10 = "stablehlo.dynamic_iota"(%7) <{iota_dimension = 1 : i64}> : (tensor<2xi64>) -> tensor<?x?xf32>
    %11 = "stablehlo.dynamic_broadcast_in_dim"(%arg0, %7) <{broadcast_dimensions = array<i64: 1>}> : (tensor<4xf32>, tensor<2xi64>) -> tensor<?x4xf32>
    %12 = "stablehlo.dynamic_reshape"(%arg1, %7) : (tensor<2x2xf32>, tensor<2xi64>) -> tensor<?x?xf32, #stablehlo.bounds<2, 8>>
    %13 = "stablehlo.dynamic_pad"(%arg1, %arg2, %7, %8, %8) : (tensor<2x2xf32>, tensor<f32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<?x?xf32>
    %14 = "stablehlo.real_dynamic_slice"(%13, %8, %7, %8) : (tensor<?x?xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<?x?xf32>
    %15 = "stablehlo.einsum"(%arg1, %4) <{einsum_config = "ab,bc->ca"}> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %16 = "stablehlo.unary_einsum"(%arg1) <{einsum_config = "aa->"}> : (tensor<2x2xf32>) -> tensor<f32>
    %17 = "stablehlo.torch_index_select"(%arg1, %arg4) <{batch_dims = 1 : i64, dim = 1 : i64}> : (tensor<2x2xf32>, tensor<2xi32>) -> tensor<2xf32>
    %18:3 = "stablehlo.batch_norm_training"(%arg1, %17, %17) <{epsilon = 1.000000e-03 : f32, feature_index = 1 : i64}> : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
    %19 = "chlo.next_after"(%arg0, %5) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %20 = "chlo.broadcast_add"(%arg1, %17) <{broadcast_dimensions = array<i64: 0>}> : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
    %21 = "chlo.broadcast_compare"(%arg1, %arg2) <{comparison_direction = #chlo<comparison_direction GT>}> : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xi1>
    %22 = "chlo.broadcast_select"(%21, %arg2, %17) : (tensor<2x2xi1>, tensor<f32>, tensor<2xf32>) -> tensor<2x2xf32>
    %23 = "chlo.constant_like"(%arg0) <{value = 1.000980e-01 : bf16}> : (tensor<4xf32>) -> tensor<4xbf16>
    %24:2 = "chlo.scan"(%arg0, %arg2) <{dimension = 0 : i64, is_reverse = true, operandSegmentSizes = array<i32: 1, 1>, resultSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg6: tensor<f32>, %arg7: tensor<f32>):
      %30 = "stablehlo.add"(%arg6, %arg7) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%30, %30) : (tensor<f32>, tensor<f32>) -> ()
    }) : (tensor<4xf32>, tensor<f32>) -> (tensor<4xf32>, tensor<f32>)
    %25 = "stablehlo.map"(%arg0) <{dimensions = array<i64: 0>}> ({
    ^bb0(%arg5: tensor<f32>):
      %29 = "chlo.is_inf"(%arg5) : (tensor<f32>) -> tensor<i1>
      "stablehlo.return"(%29) : (tensor<i1>) -> ()
    }) : (tensor<4xf32>) -> tensor<4xi1>
    %26 = "stablehlo.broadcast_in_dim"(%arg1) <{broadcast_dimensions = array<i64: 1, 2>}> : (tensor<2x2xf32>) -> tensor<2x2x2xf32>
    %27 = "chlo.ragged_dot"(%arg1, %26, %arg4) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<2x2xf32>, tensor<2x2x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
    %28 = "stablehlo.replica_id"() : () -> tensor<ui32>
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
