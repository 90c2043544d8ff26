// The feeds are calls to the host, in order, and their tokens are gone.
func.func @main(%start: !stablehlo.token) -> !stablehlo.token {
  %x, %read = "stablehlo.infeed"(%start) : (!stablehlo.token) -> (tensor<64xi32>, !stablehlo.token)
  %y = stablehlo.negate %x : tensor<64xi32>
  %end = "stablehlo.outfeed"(%y, %read) : (tensor<64xi32>, !stablehlo.token) -> !stablehlo.token
  return %end : !stablehlo.token
}
