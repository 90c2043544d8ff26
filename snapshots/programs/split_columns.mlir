// A split whose pieces are all results: one launch writes them all.
func.func @main(%x: tensor<1024x96xf32>) -> (tensor<1024x32xf32>, tensor<1024x64xf32>) {
  %left = stablehlo.slice %x [0:1024, 0:32] : (tensor<1024x96xf32>) -> tensor<1024x32xf32>
  %right = stablehlo.slice %x [0:1024, 32:96] : (tensor<1024x96xf32>) -> tensor<1024x64xf32>
  return %left, %right : tensor<1024x32xf32>, tensor<1024x64xf32>
}
