// Elementwise ops and a broadcast are one loop, which overwrites its donated operand.
func.func @main(%x: tensor<4096xf32> {tf.aliasing_output = 0 : i32}, %scale: tensor<f32>) -> tensor<4096xf32> {
  %scales = stablehlo.broadcast_in_dim %scale, dims = [] : (tensor<f32>) -> tensor<4096xf32>
  %scaled = stablehlo.multiply %x, %scales : tensor<4096xf32>
  %one = stablehlo.constant dense<1.0> : tensor<4096xf32>
  %shifted = stablehlo.add %scaled, %one : tensor<4096xf32>
  return %shifted : tensor<4096xf32>
}
