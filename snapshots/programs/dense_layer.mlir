// A library product reads its operand through a transpose, and a small product is fused as a reduction.
func.func @main(%x: tensor<32x64xf32>, %w: tensor<32x48xf32>, %v: tensor<48xf32>) -> tensor<64xf32> {
  %rows = stablehlo.transpose %x, dims = [1, 0] : (tensor<32x64xf32>) -> tensor<64x32xf32>
  %hidden = stablehlo.dot %rows, %w : (tensor<64x32xf32>, tensor<32x48xf32>) -> tensor<64x48xf32>
  %active = stablehlo.abs %hidden : tensor<64x48xf32>
  %scores = stablehlo.dot %active, %v : (tensor<64x48xf32>, tensor<48xf32>) -> tensor<64xf32>
  return %scores : tensor<64xf32>
}
