// Fusion through a reduction: one kernel sums a tile of rows, and then reads them again from cache.
func.func @main(%x: tensor<512x32xf32>) -> tensor<512x32xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sums = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
    : (tensor<512x32xf32>, tensor<f32>) -> tensor<512xf32>
  %count = stablehlo.constant dense<32.0> : tensor<512xf32>
  %means = stablehlo.divide %sums, %count : tensor<512xf32>
  %spread = stablehlo.broadcast_in_dim %means, dims = [0] : (tensor<512xf32>) -> tensor<512x32xf32>
  %centred = stablehlo.subtract %x, %spread : tensor<512x32xf32>
  return %centred : tensor<512x32xf32>
}
