func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.uniform_quantize %x : (tensor<2xf32>) -> tensor<2x!quant.uniform<u8<1:250>:f32, 0.25:130>>
  %1 = stablehlo.uniform_quantize %0 : (tensor<2x!quant.uniform<u8<1:250>:f32, 0.25:130>>) -> tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5:-3, 2.0:4}>>
  %2 = stablehlo.uniform_dequantize %1 : (tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5:-3, 2.0:4}>>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}
