// The pretty forms of numerical and dynamic ops. `numerical.generic.mlir` is the same module as MLIR prints it generically.
func.func @main(%v: tensor<4xf32>, %m: tensor<2x2xf32>, %s: tensor<f32>, %key: tensor<2xui64>, %at: tensor<2xi32>) {
  %c = stablehlo.complex %v, %v : tensor<4xcomplex<f32>>
  %re = stablehlo.real %c : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
  %0 = stablehlo.fft %re, type = RFFT, length = [4] : (tensor<4xf32>) -> tensor<3xcomplex<f32>>
  %1 = stablehlo.cholesky %m, lower = true : tensor<2x2xf32>
  %2 = "stablehlo.triangular_solve"(%1, %m) {left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose ADJOINT>} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = stablehlo.reduce_precision %v, format = e5m10 : tensor<4xf32>
  %4:2 = stablehlo.rng_bit_generator %key, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
  %sizes = stablehlo.constant dense<[1, 4]> : tensor<2xi64>
  %ones = stablehlo.constant dense<1> : tensor<2xi64>
  %5 = stablehlo.rng %s, %s, %sizes, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<1x4xf32>
  %6 = stablehlo.dynamic_iota %sizes, dim = 1 : (tensor<2xi64>) -> tensor<?x?xf32>
  %7 = stablehlo.dynamic_broadcast_in_dim %v, %sizes, dims = [1] : (tensor<4xf32>, tensor<2xi64>) -> tensor<?x4xf32>
  %8 = stablehlo.dynamic_reshape %m, %sizes : (tensor<2x2xf32>, tensor<2xi64>) -> tensor<?x?xf32, #stablehlo.bounds<2, 8>>
  %9 = stablehlo.dynamic_pad %m, %s, %sizes, %ones, %ones : (tensor<2x2xf32>, tensor<f32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<?x?xf32>
  %10 = stablehlo.real_dynamic_slice %9, %ones, %sizes, %ones : (tensor<?x?xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<?x?xf32>
  %11 = stablehlo.einsum %m, %2, config = "ab,bc->ca" : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %12 = stablehlo.unary_einsum %m, config = "aa->" : (tensor<2x2xf32>) -> tensor<f32>
  %13 = "stablehlo.torch_index_select"(%m, %at) {dim = 1 : i64, batch_dims = 1 : i64} : (tensor<2x2xf32>, tensor<2xi32>) -> tensor<2xf32>
  %14:3 = "stablehlo.batch_norm_training"(%m, %13, %13) {epsilon = 1.0e-3 : f32, feature_index = 1 : i64} : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
  %17 = chlo.next_after %v, %3 : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  %18 = chlo.broadcast_add %m, %13 {broadcast_dimensions = array<i64: 0>} : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %19 = chlo.broadcast_compare %m, %s {comparison_direction = #chlo<comparison_direction GT>} : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xi1>
  %20 = chlo.broadcast_select %19, %s, %13 : (tensor<2x2xi1>, tensor<f32>, tensor<2xf32>) -> tensor<2x2xf32>
  %21 = "chlo.constant_like"(%v) {value = 0.1 : bf16} : (tensor<4xf32>) -> tensor<4xbf16>
  %22:2 = chlo.scan(%v) inits(%s) dimension=0 attributes {is_reverse = true} {
  ^bb0(%x: tensor<f32>, %carry: tensor<f32>):
    %next = stablehlo.add %x, %carry : tensor<f32>
    stablehlo.return %next, %next : tensor<f32>, tensor<f32>
  } : (tensor<4xf32>, tensor<f32>) -> (tensor<4xf32>, tensor<f32>)
  %23 = "stablehlo.map"(%v) ({
  ^bb0(%x: tensor<f32>):
    %is = chlo.is_inf %x : tensor<f32> -> tensor<i1>
    stablehlo.return %is : tensor<i1>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>) -> tensor<4xi1>
  %groups = stablehlo.broadcast_in_dim %m, dims = [1, 2] : (tensor<2x2xf32>) -> tensor<2x2x2xf32>
  %24 = "chlo.ragged_dot"(%m, %groups, %at) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<2x2xf32>, tensor<2x2x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  %25 = stablehlo.replica_id : tensor<ui32>
  return
}
