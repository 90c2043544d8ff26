// Split fusion: the four slices fold into their readers, and both results come from one kernel.
func.func @main(%gates: tensor<1024x2048xf32>, %c: tensor<1024x512xf32>)
    -> (tensor<1024x512xf32>, tensor<1024x512xf32>) {
  %keep = stablehlo.slice %gates [0:1024, 0:512] : (tensor<1024x2048xf32>) -> tensor<1024x512xf32>
  %write = stablehlo.slice %gates [0:1024, 512:1024] : (tensor<1024x2048xf32>) -> tensor<1024x512xf32>
  %value = stablehlo.slice %gates [0:1024, 1024:1536] : (tensor<1024x2048xf32>) -> tensor<1024x512xf32>
  %show = stablehlo.slice %gates [0:1024, 1536:2048] : (tensor<1024x2048xf32>) -> tensor<1024x512xf32>
  %keep_gate = call @sigmoid(%keep) : (tensor<1024x512xf32>) -> tensor<1024x512xf32>
  %write_gate = call @sigmoid(%write) : (tensor<1024x512xf32>) -> tensor<1024x512xf32>
  %show_gate = call @sigmoid(%show) : (tensor<1024x512xf32>) -> tensor<1024x512xf32>
  %kept = stablehlo.multiply %keep_gate, %c : tensor<1024x512xf32>
  %candidate = stablehlo.tanh %value : tensor<1024x512xf32>
  %written = stablehlo.multiply %write_gate, %candidate : tensor<1024x512xf32>
  %next = stablehlo.add %kept, %written : tensor<1024x512xf32>
  %squashed = stablehlo.tanh %next : tensor<1024x512xf32>
  %h = stablehlo.multiply %show_gate, %squashed : tensor<1024x512xf32>
  return %h, %next : tensor<1024x512xf32>, tensor<1024x512xf32>
}

func.func private @sigmoid(%x: tensor<1024x512xf32>) -> tensor<1024x512xf32> {
  %one = stablehlo.constant dense<1.0> : tensor<1024x512xf32>
  %negated = stablehlo.negate %x : tensor<1024x512xf32>
  %exp = stablehlo.exponential %negated : tensor<1024x512xf32>
  %sum = stablehlo.add %one, %exp : tensor<1024x512xf32>
  %sigmoid = stablehlo.divide %one, %sum : tensor<1024x512xf32>
  return %sigmoid : tensor<1024x512xf32>
}
