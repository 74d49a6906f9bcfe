module @main {
  func.func public @main(%arg0: tensor<2x16x6xf16> loc("x")) -> (tuple<tensor<16xf16>>) {
    %0 = stablehlo.slice %arg0 [1:2, 0:16, 4:6] : (tensor<2x16x6xf16>) -> tensor<1x16x2xf16>
    %1 = stablehlo.reshape %0 : (tensor<1x16x2xf16>) -> tensor<16x2xf16>
    %2 = stablehlo.convert %1 : (tensor<16x2xf16>) -> tensor<16x2xi8>
    %3 = "stablehlo.gather"(%arg0, %2) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 2], operand_batching_dims = [1], start_indices_batching_dims = [0], start_index_map = [2, 0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1, 1>}> : (tensor<2x16x6xf16>, tensor<16x2xi8>) -> tensor<16xf16>
    %4 = stablehlo.tuple %3 : tuple<tensor<16xf16>>
    return %4 : tuple<tensor<16xf16>>
  }
}
// seed: 203324
// Setup { isa: Native, threads: 3, cramped: true, fold_constants: true, distribution: Plain, seed: 203324 }
// Panic: index out of bounds: the len is 5 but the index is 5
