// A function for each way in which VHLO stores attributes. Lists differ from each other, so that a mix-up shows.
// The writer drops unused ops and moves constants to the front, so these functions have neither to move.

func.func @constants() -> (tensor<3xi1>, tensor<3xi1>, tensor<10xi1>, tensor<10xi1>, tensor<3xi4>, tensor<2xui64>, tensor<2x2xbf16>, tensor<2xcomplex<f64>>, tensor<0xf32>, tensor<2xf8E4M3FN>) {
  %0 = stablehlo.constant dense<[true, false, false]> : tensor<3xi1>
  %1 = stablehlo.constant dense<true> : tensor<3xi1>
  %2 = stablehlo.constant dense<[false, true, true, false, false, false, false, false, false, true]> : tensor<10xi1>
  %3 = stablehlo.constant dense<true> : tensor<10xi1>
  %4 = stablehlo.constant dense<[-8, -1, 7]> : tensor<3xi4>
  %5 = stablehlo.constant dense<[18446744073709551615, 1]> : tensor<2xui64>
  %6 = stablehlo.constant dense<-0.5> : tensor<2x2xbf16>
  %7 = stablehlo.constant dense<(1.5, -2.0)> : tensor<2xcomplex<f64>>
  %8 = stablehlo.constant dense<> : tensor<0xf32>
  %9 = stablehlo.constant dense<[448.0, -0.25]> : tensor<2xf8E4M3FN>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 : tensor<3xi1>, tensor<3xi1>, tensor<10xi1>, tensor<10xi1>, tensor<3xi4>, tensor<2xui64>, tensor<2x2xbf16>, tensor<2xcomplex<f64>>, tensor<0xf32>, tensor<2xf8E4M3FN>
}

func.func @types(%x: tuple<tensor<i8>, tensor<i16>, tensor<i64>, tensor<ui4>, tensor<ui8>, tensor<ui16>, tensor<ui32>, tensor<f16>, tensor<f64>, tensor<complex<f32>>, tensor<f8E5M2>, tensor<f8E4M3FNUZ>, tensor<f8E5M2FNUZ>, tensor<f8E4M3B11FNUZ>, tuple<>>, %t: !stablehlo.token) -> tensor<i64> {
  %0 = stablehlo.get_tuple_element %x[2] : (tuple<tensor<i8>, tensor<i16>, tensor<i64>, tensor<ui4>, tensor<ui8>, tensor<ui16>, tensor<ui32>, tensor<f16>, tensor<f64>, tensor<complex<f32>>, tensor<f8E5M2>, tensor<f8E4M3FNUZ>, tensor<f8E5M2FNUZ>, tensor<f8E4M3B11FNUZ>, tuple<>>) -> tensor<i64>
  return %0 : tensor<i64>
}

func.func @newer_types(%a: tensor<i2>, %b: tensor<ui2>, %c: tensor<f8E4M3>, %d: tensor<f8E3M4>, %e: tensor<f4E2M1FN>, %f: tensor<f6E2M3FN>, %g: tensor<f6E3M2FN>, %h: tensor<f8E8M0FNU>) {
  return
}

func.func @movement(%x: tensor<5x6xf32>, %s: tensor<f32>, %i: tensor<i32>) -> tensor<7x2x1xf32> {
  %0 = stablehlo.slice %x [1:5:2, 0:6:3] : (tensor<5x6xf32>) -> tensor<2x2xf32>
  %1 = stablehlo.pad %0, %s, low = [-1, 2], high = [3, 0], interior = [0, 1] : (tensor<2x2xf32>, tensor<f32>) -> tensor<4x5xf32>
  %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<4x5xf32>) -> tensor<5x4xf32>
  %3 = stablehlo.reverse %2, dims = [1] : tensor<5x4xf32>
  %4 = stablehlo.concatenate %3, %x, dim = 1 : (tensor<5x4xf32>, tensor<5x6xf32>) -> tensor<5x10xf32>
  %5 = stablehlo.dynamic_slice %4, %i, %i, sizes = [2, 1] : (tensor<5x10xf32>, tensor<i32>, tensor<i32>) -> tensor<2x1xf32>
  %6 = stablehlo.broadcast %5, sizes = [7] : (tensor<2x1xf32>) -> tensor<7x2x1xf32>
  return %6 : tensor<7x2x1xf32>
}

func.func @products(%x: tensor<2x3x4xf32>, %y: tensor<4x2x5xf32>, %image: tensor<2x9x8x4xf32>, %kernel: tensor<6x2x3x2xf32>) -> (tensor<2x3x5xf32>, tensor<2x6x4x15xf32>) {
  %0 = stablehlo.dot_general %x, %y, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGHEST] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  %1 = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, 1, f]x[o, i, 0, 1]->[b, f, 0, 1], window = {stride = [2, 1], pad = [[1, 0], [0, 3]], lhs_dilate = [1, 2], rhs_dilate = [1, 3], reverse = [true, false]} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<2x9x8x4xf32>, tensor<6x2x3x2xf32>) -> tensor<2x6x4x15xf32>
  return %0, %1 : tensor<2x3x5xf32>, tensor<2x6x4x15xf32>
}

func.func @newer_arithmetic(%x: tensor<4xf32>) -> tensor<f32> {
  %0 = stablehlo.log2 %x : tensor<4xf32>
  %1 = stablehlo.exponential %0 {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : tensor<4xf32>
  %2 = stablehlo.dot_general %1, %x, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
  return %2 : tensor<f32>
}

func.func @indexing(%x: tensor<5x6xf32>, %i: tensor<3x1xi32>) -> tensor<5x6xf32> {
  %0 = "stablehlo.gather"(%x, %i) {dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [1], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 5, 1>} : (tensor<5x6xf32>, tensor<3x1xi32>) -> tensor<5x3xf32>
  %1 = "stablehlo.scatter"(%x, %i, %0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %b : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [1], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>, unique_indices = true} : (tensor<5x6xf32>, tensor<3x1xi32>, tensor<5x3xf32>) -> tensor<5x6xf32>
  return %1 : tensor<5x6xf32>
}

func.func @batched_indexing(%x: tensor<5x6xf32>, %i: tensor<1x5xi32>) -> tensor<5x6xf32> {
  %0 = "stablehlo.gather"(%x, %i) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [1], index_vector_dim = 0>, slice_sizes = array<i64: 1, 1>} : (tensor<5x6xf32>, tensor<1x5xi32>) -> tensor<5xf32>
  %1 = "stablehlo.scatter"(%x, %i, %0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %b : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [1], index_vector_dim = 0>} : (tensor<5x6xf32>, tensor<1x5xi32>, tensor<5xf32>) -> tensor<5x6xf32>
  return %1 : tensor<5x6xf32>
}

func.func @windows(%x: tensor<9xf32>, %s: tensor<f32>) -> tensor<9xf32> {
  %0 = "stablehlo.reduce_window"(%x, %s) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {window_dimensions = array<i64: 3>, window_strides = array<i64: 5>, base_dilations = array<i64: 2>, window_dilations = array<i64: 4>, padding = dense<[[1, 2]]> : tensor<1x2xi64>} : (tensor<9xf32>, tensor<f32>) -> tensor<3xf32>
  %1 = "stablehlo.select_and_scatter"(%x, %0, %s) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>} : (tensor<9xf32>, tensor<3xf32>, tensor<f32>) -> tensor<9xf32>
  return %1 : tensor<9xf32>
}

func.func @numerical(%x: tensor<4x4xf32>, %v: tensor<4xf32>, %state: tensor<2xui64>) -> (tensor<4x3xcomplex<f32>>, tensor<3xui32>) {
  %0 = stablehlo.cholesky %x, lower = true : tensor<4x4xf32>
  %1 = "stablehlo.triangular_solve"(%0, %x) {left_side = true, lower = false, transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = false} : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = "stablehlo.batch_norm_inference"(%1, %v, %v, %v, %v) {epsilon = 1.0e-3 : f32, feature_index = 1 : i64} : (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  %3 = stablehlo.reduce_precision %2, format = e5m10 : tensor<4x4xf32>
  %4 = stablehlo.fft %3, type = RFFT, length = [4] : (tensor<4x4xf32>) -> tensor<4x3xcomplex<f32>>
  %5:2 = stablehlo.rng_bit_generator %state, algorithm = PHILOX : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
  return %4, %5#1 : tensor<4x3xcomplex<f32>>, tensor<3xui32>
}

func.func @communication(%x: tensor<2x4xf32>, %t: !stablehlo.token) -> (tensor<2x4xf32>, !stablehlo.token) {
  %0 = "stablehlo.all_gather"(%x) {all_gather_dim = 1 : i64, replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 3, type = 0>, use_global_device_ids} : (tensor<2x4xf32>) -> tensor<2x8xf32>
  %1 = "stablehlo.all_to_all"(%0) {split_dimension = 1 : i64, concat_dimension = 0 : i64, split_count = 2 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2x8xf32>) -> tensor<4x4xf32>
  %2 = "stablehlo.collective_permute"(%1) {source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = "stablehlo.collective_broadcast"(%2) {replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %4 = "stablehlo.reduce_scatter"(%3) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {scatter_dimension = 0 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4x4xf32>) -> tensor<2x4xf32>
  %5 = "stablehlo.send"(%4, %t) {channel_handle = #stablehlo.channel_handle<handle = 7, type = 2>, is_host_transfer = true} : (tensor<2x4xf32>, !stablehlo.token) -> !stablehlo.token
  %6:2 = "stablehlo.recv"(%5) {channel_handle = #stablehlo.channel_handle<handle = 8, type = 3>, is_host_transfer = true} : (!stablehlo.token) -> (tensor<2x4xf32>, !stablehlo.token)
  return %6#0, %6#1 : tensor<2x4xf32>, !stablehlo.token
}

func.func @replica_sum(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "stablehlo.cross-replica-sum"(%x) {replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

func.func @host_call(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.custom_call @log(%x) {backend_config = "a\00b", has_side_effect = true, mhlo.frontend_attributes = {unread = "yes"}} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

func.func @typed_host_call(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.custom_call @scale(%x) {api_version = 4 : i32, backend_config = {by = 0.1 : f32, inner = {on = true}, mode = 200 : ui8, name = "x", order = array<i64: 2, -1>, shift = -3 : i32, sizes = [1, 2]}} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
