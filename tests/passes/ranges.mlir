// Wrapping and clamping an index go when its range is known, and stay when it is not.
func.func @main(%byte: tensor<100xui8>, %any: tensor<100xi32>) -> (tensor<100xi32>, tensor<100xi32>) {
  %zero = stablehlo.constant dense<0> : tensor<100xi32>
  %size = stablehlo.constant dense<300> : tensor<100xi32>
  %index = stablehlo.convert %byte : (tensor<100xui8>) -> tensor<100xi32>
  %0 = stablehlo.compare LT, %index, %zero : (tensor<100xi32>, tensor<100xi32>) -> tensor<100xi1>
  %1 = stablehlo.add %index, %size : tensor<100xi32>
  %2 = stablehlo.select %0, %1, %index : tensor<100xi1>, tensor<100xi32>
  %3 = stablehlo.clamp %zero, %2, %size : tensor<100xi32>
  %4 = stablehlo.clamp %zero, %any, %size : tensor<100xi32>
  return %3, %4 : tensor<100xi32>, tensor<100xi32>
}
// expect:
// %0 = stablehlo.constant dense<0> : tensor<i32>
// %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<i32>) -> tensor<100xi32>
// %2 = stablehlo.constant dense<300> : tensor<i32>
// %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<i32>) -> tensor<100xi32>
// %4 = stablehlo.convert %arg0 : (tensor<100xui8>) -> tensor<100xi32>
// %5 = stablehlo.clamp %1, %arg1, %3 : tensor<100xi32>
// return %4, %5 : tensor<100xi32>, tensor<100xi32>
// -----
// A sum that may wrap round can be anything.
func.func @main(%byte: tensor<ui8>) -> (tensor<i1>) {
  %one = stablehlo.constant dense<1> : tensor<ui8>
  %zero = stablehlo.constant dense<0> : tensor<ui8>
  %0 = stablehlo.add %byte, %one : tensor<ui8>
  %1 = stablehlo.compare GT, %0, %zero : (tensor<ui8>, tensor<ui8>) -> tensor<i1>
  return %1 : tensor<i1>
}
// expect:
// %0 = stablehlo.constant dense<1> : tensor<ui8>
// %1 = stablehlo.constant dense<0> : tensor<ui8>
// %2 = stablehlo.add %arg0, %0 : tensor<ui8>
// %3 = stablehlo.compare GT, %2, %1 : (tensor<ui8>, tensor<ui8>) -> tensor<i1>
// return %3 : tensor<i1>
// -----
// Small 64-bit positions are computed in 32 bits, and their high word is zero.
func.func @main() -> (tensor<10x20xui32>, tensor<10x20xui32>) {
  %width = stablehlo.constant dense<20> : tensor<10x20xui64>
  %half = stablehlo.constant dense<32> : tensor<10x20xui64>
  %0 = stablehlo.iota dim = 0 : tensor<10x20xui64>
  %1 = stablehlo.iota dim = 1 : tensor<10x20xui64>
  %2 = stablehlo.multiply %width, %0 : tensor<10x20xui64>
  %3 = stablehlo.add %2, %1 : tensor<10x20xui64>
  %4 = stablehlo.shift_right_logical %3, %half : tensor<10x20xui64>
  %5 = stablehlo.convert %3 : (tensor<10x20xui64>) -> tensor<10x20xui32>
  %6 = stablehlo.convert %4 : (tensor<10x20xui64>) -> tensor<10x20xui32>
  return %5, %6 : tensor<10x20xui32>, tensor<10x20xui32>
}
// expect:
// %0 = stablehlo.iota dim = 0 : tensor<10x20xui32>
// %1 = stablehlo.constant dense<20> : tensor<ui32>
// %2 = stablehlo.broadcast_in_dim %1, dims = [] : (tensor<ui32>) -> tensor<10x20xui32>
// %3 = stablehlo.multiply %0, %2 : tensor<10x20xui32>
// %4 = stablehlo.iota dim = 1 : tensor<10x20xui32>
// %5 = stablehlo.add %3, %4 : tensor<10x20xui32>
// %6 = stablehlo.constant dense<0> : tensor<ui32>
// %7 = stablehlo.broadcast_in_dim %6, dims = [] : (tensor<ui32>) -> tensor<10x20xui32>
// return %5, %7 : tensor<10x20xui32>, tensor<10x20xui32>
// -----
// A product that needs more than 32 bits keeps 64.
func.func @main() -> (tensor<100xi64>) {
  %step = stablehlo.constant dense<100000000> : tensor<100xi64>
  %0 = stablehlo.iota dim = 0 : tensor<100xi64>
  %1 = stablehlo.multiply %0, %step : tensor<100xi64>
  return %1 : tensor<100xi64>
}
// expect:
// %0 = stablehlo.constant dense<100000000> : tensor<i64>
// %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<i64>) -> tensor<100xi64>
// %2 = stablehlo.iota dim = 0 : tensor<100xi64>
// %3 = stablehlo.multiply %2, %1 : tensor<100xi64>
// return %3 : tensor<100xi64>
// -----
// A remainder that rounds down is never negative, and by a power of two it is the low bits.
func.func @main(%x: tensor<i32>) -> (tensor<i32>, tensor<i1>, tensor<i32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %eight = stablehlo.constant dense<8> : tensor<i32>
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %0 = stablehlo.remainder %x, %eight : tensor<i32>
  %1 = stablehlo.compare LT, %0, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %2 = stablehlo.add %0, %eight : tensor<i32>
  %3 = stablehlo.select %1, %2, %0 : tensor<i1>, tensor<i32>
  %4 = stablehlo.add %0, %nine : tensor<i32>
  %5 = stablehlo.select %1, %4, %0 : tensor<i1>, tensor<i32>
  %6 = stablehlo.compare LT, %5, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
  return %3, %6, %5 : tensor<i32>, tensor<i1>, tensor<i32>
}
// expect:
// %0 = stablehlo.constant dense<0> : tensor<i32>
// %1 = stablehlo.constant dense<8> : tensor<i32>
// %2 = stablehlo.constant dense<9> : tensor<i32>
// %3 = stablehlo.remainder %arg0, %1 : tensor<i32>
// %4 = stablehlo.compare LT, %3, %0 : (tensor<i32>, tensor<i32>) -> tensor<i1>
// %5 = stablehlo.constant dense<7> : tensor<i32>
// %6 = stablehlo.and %arg0, %5 : tensor<i32>
// %7 = stablehlo.add %3, %2 : tensor<i32>
// %8 = stablehlo.select %4, %7, %3 : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
// %9 = stablehlo.constant dense<false> : tensor<i1>
// return %6, %9, %8 : tensor<i32>, tensor<i1>, tensor<i32>
