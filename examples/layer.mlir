// One layer of a network: relu(x @ w). layer.safetensors has an x and a w for it.
func.func @main(%x: tensor<2x3xf32> loc("x"), %w: tensor<3x2xf32> loc("w")) -> tensor<2x2xf32> {
  %product = stablehlo.dot %x, %w : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<2x2xf32>
  %y = stablehlo.maximum %product, %zero : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
