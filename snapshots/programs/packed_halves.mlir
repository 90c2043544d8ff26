// Packed storage and a split with no reader: one kernel reads int4 pairs and writes both pieces.
func.func @main(%x: tensor<64xi4>) -> (tensor<32xi32>, tensor<32xi32>) {
  %wide = stablehlo.convert %x : (tensor<64xi4>) -> tensor<64xi32>
  %low = stablehlo.slice %wide [0:32] : (tensor<64xi32>) -> tensor<32xi32>
  %high = stablehlo.slice %wide [32:64] : (tensor<64xi32>) -> tensor<32xi32>
  return %low, %high : tensor<32xi32>, tensor<32xi32>
}
