// Scatter fusion: the gather and the product are computed inside the scatter, so the messages have no array.
func.func @main(%h: tensor<20000x32xf32>, %source: tensor<200000xi32>, %target: tensor<200000xi32>,
                %weight: tensor<200000xf32>) -> tensor<20000x32xf32> {
  %first = stablehlo.constant dense<0> : tensor<200000xi32>
  %nodes = stablehlo.constant dense<20000> : tensor<200000xi32>
  %is_negative = stablehlo.compare LT, %source, %first : (tensor<200000xi32>, tensor<200000xi32>) -> tensor<200000xi1>
  %from_end = stablehlo.add %source, %nodes : tensor<200000xi32>
  %wrapped = stablehlo.select %is_negative, %from_end, %source : tensor<200000xi1>, tensor<200000xi32>
  %sources = stablehlo.broadcast_in_dim %wrapped, dims = [0] : (tensor<200000xi32>) -> tensor<200000x1xi32>
  %rows = "stablehlo.gather"(%h, %sources) <{
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0],
                                          index_vector_dim = 1>,
    slice_sizes = array<i64: 1, 32>
  }> : (tensor<20000x32xf32>, tensor<200000x1xi32>) -> tensor<200000x32xf32>
  %weights = stablehlo.broadcast_in_dim %weight, dims = [0] : (tensor<200000xf32>) -> tensor<200000x32xf32>
  %messages = stablehlo.multiply %rows, %weights : tensor<200000x32xf32>
  %zeros = stablehlo.constant dense<0.0> : tensor<20000x32xf32>
  %targets = stablehlo.broadcast_in_dim %target, dims = [0] : (tensor<200000xi32>) -> tensor<200000x1xi32>
  %sums = "stablehlo.scatter"(%zeros, %targets, %messages) <{
    scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0],
                                                   scatter_dims_to_operand_dims = [0], index_vector_dim = 1>
  }> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<20000x32xf32>, tensor<200000x1xi32>, tensor<200000x32xf32>) -> tensor<20000x32xf32>
  %relu = stablehlo.maximum %sums, %zeros : tensor<20000x32xf32>
  return %relu : tensor<20000x32xf32>
}
