// Native control flow: the loop updates its donated table in place, with no copy.
func.func @main(%table: tensor<100x4xi32> {tf.aliasing_output = 0 : i32}, %count: tensor<i32>) -> tensor<100x4xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %end:2 = stablehlo.while(%i = %zero, %rows = %table) : tensor<i32>, tensor<100x4xi32> cond {
    %more = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %row = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> tensor<1x4xi32>
    %updated = stablehlo.dynamic_update_slice %rows, %row, %i, %zero
      : (tensor<100x4xi32>, tensor<1x4xi32>, tensor<i32>, tensor<i32>) -> tensor<100x4xi32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %updated : tensor<i32>, tensor<100x4xi32>
  }
  return %end#1 : tensor<100x4xi32>
}
