module @jit_transformer attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x6xi32>, %arg1: tensor<7x8xf64>, %arg2: tensor<8x7xf64>, %arg3: tensor<8xf64>, %arg4: tensor<8xf64>, %arg5: tensor<8x24xf64>, %arg6: tensor<8x8xf64>, %arg7: tensor<8x32xf64>, %arg8: tensor<32x8xf64>, %arg9: tensor<8xf64>, %arg10: tensor<8xf64>, %arg11: tensor<8x24xf64>, %arg12: tensor<8x8xf64>, %arg13: tensor<8x32xf64>, %arg14: tensor<32x8xf64>) -> (tensor<f64> {jax.result_info = "result"}) {
    %0 = stablehlo.slice %arg0 [0:2, 0:5] : (tensor<2x6xi32>) -> tensor<2x5xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<2x5xi32>
    %2 = stablehlo.compare LT, %0, %1, SIGNED : (tensor<2x5xi32>, tensor<2x5xi32>) -> tensor<2x5xi1>
    %c_0 = stablehlo.constant dense<7> : tensor<i32>
    %3 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i32>) -> tensor<2x5xi32>
    %4 = stablehlo.add %0, %3 : tensor<2x5xi32>
    %5 = stablehlo.select %2, %4, %0 : tensor<2x5xi1>, tensor<2x5xi32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1] : (tensor<2x5xi32>) -> tensor<2x5x1xi32>
    %7 = "stablehlo.gather"(%arg1, %6) <{dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 8>}> : (tensor<7x8xf64>, tensor<2x5x1xi32>) -> tensor<2x5x8xf64>
    %8 = call @standardize(%7) : (tensor<2x5x8xf64>) -> tensor<2x5x8xf64>
    %9 = stablehlo.broadcast_in_dim %arg3, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %11 = stablehlo.multiply %8, %10 : tensor<2x5x8xf64>
    %12 = stablehlo.broadcast_in_dim %arg4, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %13 = stablehlo.broadcast_in_dim %12, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %14 = stablehlo.add %11, %13 : tensor<2x5x8xf64>
    %15 = stablehlo.dot_general %14, %arg5, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x24xf64>) -> tensor<2x5x24xf64>
    %16 = stablehlo.slice %15 [0:2, 0:5, 0:8] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %17 = stablehlo.slice %15 [0:2, 0:5, 8:16] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %18 = stablehlo.slice %15 [0:2, 0:5, 16:24] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %19 = stablehlo.reshape %16 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %20 = stablehlo.reshape %17 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %21 = stablehlo.reshape %18 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %22 = stablehlo.dot_general %19, %20, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x5x4x2xf64>) -> tensor<2x4x5x5xf64>
    %cst = stablehlo.constant dense<1.4142135623730951> : tensor<f64>
    %23 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f64>) -> tensor<2x4x5x5xf64>
    %24 = stablehlo.divide %22, %23 : tensor<2x4x5x5xf64>
    %25 = stablehlo.iota dim = 0 : tensor<5x5xi64>
    %c_1 = stablehlo.constant dense<0> : tensor<i64>
    %26 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5x5xi64>
    %27 = stablehlo.add %25, %26 : tensor<5x5xi64>
    %28 = stablehlo.iota dim = 1 : tensor<5x5xi64>
    %29 = stablehlo.compare GE, %27, %28, SIGNED : (tensor<5x5xi64>, tensor<5x5xi64>) -> tensor<5x5xi1>
    %cst_2 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %30 = call @_where(%29, %24, %cst_2) : (tensor<5x5xi1>, tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5x5xf64>
    %cst_3 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %31 = stablehlo.reduce(%30 init: %cst_3) applies stablehlo.maximum across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %cst_4 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %32 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f64>) -> tensor<2x4x5xf64>
    %33 = stablehlo.maximum %32, %31 : tensor<2x4x5xf64>
    %34 = stablehlo.broadcast_in_dim %33, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %35 = stablehlo.broadcast_in_dim %34, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %36 = stablehlo.subtract %30, %35 : tensor<2x4x5x5xf64>
    %37 = stablehlo.exponential %36 : tensor<2x4x5x5xf64>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %38 = stablehlo.reduce(%37 init: %cst_5) applies stablehlo.add across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %39 = stablehlo.broadcast_in_dim %38, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %40 = stablehlo.broadcast_in_dim %39, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %41 = stablehlo.divide %37, %40 : tensor<2x4x5x5xf64>
    %42 = stablehlo.dot_general %21, %41, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x4x5x5xf64>) -> tensor<2x4x2x5xf64>
    %43 = stablehlo.transpose %42, dims = [0, 3, 1, 2] : (tensor<2x4x2x5xf64>) -> tensor<2x5x4x2xf64>
    %44 = stablehlo.reshape %43 : (tensor<2x5x4x2xf64>) -> tensor<2x5x8xf64>
    %45 = stablehlo.dot_general %44, %arg6, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x8xf64>) -> tensor<2x5x8xf64>
    %46 = stablehlo.add %7, %45 : tensor<2x5x8xf64>
    %47 = call @standardize(%46) : (tensor<2x5x8xf64>) -> tensor<2x5x8xf64>
    %48 = stablehlo.broadcast_in_dim %arg3, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %49 = stablehlo.broadcast_in_dim %48, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %50 = stablehlo.multiply %47, %49 : tensor<2x5x8xf64>
    %51 = stablehlo.broadcast_in_dim %arg4, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %52 = stablehlo.broadcast_in_dim %51, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %53 = stablehlo.add %50, %52 : tensor<2x5x8xf64>
    %54 = stablehlo.dot_general %53, %arg7, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x32xf64>) -> tensor<2x5x32xf64>
    %55 = stablehlo.multiply %54, %54 : tensor<2x5x32xf64>
    %56 = stablehlo.multiply %55, %54 : tensor<2x5x32xf64>
    %cst_6 = stablehlo.constant dense<4.471500e-02> : tensor<f64>
    %57 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %58 = stablehlo.multiply %57, %56 : tensor<2x5x32xf64>
    %59 = stablehlo.add %54, %58 : tensor<2x5x32xf64>
    %cst_7 = stablehlo.constant dense<0.79788456080286541> : tensor<f64>
    %60 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %61 = stablehlo.multiply %60, %59 : tensor<2x5x32xf64>
    %62 = stablehlo.tanh %61 : tensor<2x5x32xf64>
    %cst_8 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %63 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %64 = stablehlo.add %63, %62 : tensor<2x5x32xf64>
    %cst_9 = stablehlo.constant dense<5.000000e-01> : tensor<f64>
    %65 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %66 = stablehlo.multiply %65, %64 : tensor<2x5x32xf64>
    %67 = stablehlo.multiply %54, %66 : tensor<2x5x32xf64>
    %68 = stablehlo.dot_general %67, %arg8, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x32xf64>, tensor<32x8xf64>) -> tensor<2x5x8xf64>
    %69 = stablehlo.add %46, %68 : tensor<2x5x8xf64>
    %70 = call @standardize(%69) : (tensor<2x5x8xf64>) -> tensor<2x5x8xf64>
    %71 = stablehlo.broadcast_in_dim %arg9, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %72 = stablehlo.broadcast_in_dim %71, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %73 = stablehlo.multiply %70, %72 : tensor<2x5x8xf64>
    %74 = stablehlo.broadcast_in_dim %arg10, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %75 = stablehlo.broadcast_in_dim %74, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %76 = stablehlo.add %73, %75 : tensor<2x5x8xf64>
    %77 = stablehlo.dot_general %76, %arg11, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x24xf64>) -> tensor<2x5x24xf64>
    %78 = stablehlo.slice %77 [0:2, 0:5, 0:8] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %79 = stablehlo.slice %77 [0:2, 0:5, 8:16] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %80 = stablehlo.slice %77 [0:2, 0:5, 16:24] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %81 = stablehlo.reshape %78 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %82 = stablehlo.reshape %79 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %83 = stablehlo.reshape %80 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %84 = stablehlo.dot_general %81, %82, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x5x4x2xf64>) -> tensor<2x4x5x5xf64>
    %cst_10 = stablehlo.constant dense<1.4142135623730951> : tensor<f64>
    %85 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<f64>) -> tensor<2x4x5x5xf64>
    %86 = stablehlo.divide %84, %85 : tensor<2x4x5x5xf64>
    %87 = stablehlo.iota dim = 0 : tensor<5x5xi64>
    %c_11 = stablehlo.constant dense<0> : tensor<i64>
    %88 = stablehlo.broadcast_in_dim %c_11, dims = [] : (tensor<i64>) -> tensor<5x5xi64>
    %89 = stablehlo.add %87, %88 : tensor<5x5xi64>
    %90 = stablehlo.iota dim = 1 : tensor<5x5xi64>
    %91 = stablehlo.compare GE, %89, %90, SIGNED : (tensor<5x5xi64>, tensor<5x5xi64>) -> tensor<5x5xi1>
    %cst_12 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %92 = call @_where(%91, %86, %cst_12) : (tensor<5x5xi1>, tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5x5xf64>
    %cst_13 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %93 = stablehlo.reduce(%92 init: %cst_13) applies stablehlo.maximum across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %cst_14 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %94 = stablehlo.broadcast_in_dim %cst_14, dims = [] : (tensor<f64>) -> tensor<2x4x5xf64>
    %95 = stablehlo.maximum %94, %93 : tensor<2x4x5xf64>
    %96 = stablehlo.broadcast_in_dim %95, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %97 = stablehlo.broadcast_in_dim %96, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %98 = stablehlo.subtract %92, %97 : tensor<2x4x5x5xf64>
    %99 = stablehlo.exponential %98 : tensor<2x4x5x5xf64>
    %cst_15 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %100 = stablehlo.reduce(%99 init: %cst_15) applies stablehlo.add across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %101 = stablehlo.broadcast_in_dim %100, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %102 = stablehlo.broadcast_in_dim %101, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %103 = stablehlo.divide %99, %102 : tensor<2x4x5x5xf64>
    %104 = stablehlo.dot_general %83, %103, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x4x5x5xf64>) -> tensor<2x4x2x5xf64>
    %105 = stablehlo.transpose %104, dims = [0, 3, 1, 2] : (tensor<2x4x2x5xf64>) -> tensor<2x5x4x2xf64>
    %106 = stablehlo.reshape %105 : (tensor<2x5x4x2xf64>) -> tensor<2x5x8xf64>
    %107 = stablehlo.dot_general %106, %arg12, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x8xf64>) -> tensor<2x5x8xf64>
    %108 = stablehlo.add %69, %107 : tensor<2x5x8xf64>
    %109 = call @standardize(%108) : (tensor<2x5x8xf64>) -> tensor<2x5x8xf64>
    %110 = stablehlo.broadcast_in_dim %arg9, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %111 = stablehlo.broadcast_in_dim %110, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %112 = stablehlo.multiply %109, %111 : tensor<2x5x8xf64>
    %113 = stablehlo.broadcast_in_dim %arg10, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %114 = stablehlo.broadcast_in_dim %113, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %115 = stablehlo.add %112, %114 : tensor<2x5x8xf64>
    %116 = stablehlo.dot_general %115, %arg13, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x32xf64>) -> tensor<2x5x32xf64>
    %117 = stablehlo.multiply %116, %116 : tensor<2x5x32xf64>
    %118 = stablehlo.multiply %117, %116 : tensor<2x5x32xf64>
    %cst_16 = stablehlo.constant dense<4.471500e-02> : tensor<f64>
    %119 = stablehlo.broadcast_in_dim %cst_16, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %120 = stablehlo.multiply %119, %118 : tensor<2x5x32xf64>
    %121 = stablehlo.add %116, %120 : tensor<2x5x32xf64>
    %cst_17 = stablehlo.constant dense<0.79788456080286541> : tensor<f64>
    %122 = stablehlo.broadcast_in_dim %cst_17, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %123 = stablehlo.multiply %122, %121 : tensor<2x5x32xf64>
    %124 = stablehlo.tanh %123 : tensor<2x5x32xf64>
    %cst_18 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %125 = stablehlo.broadcast_in_dim %cst_18, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %126 = stablehlo.add %125, %124 : tensor<2x5x32xf64>
    %cst_19 = stablehlo.constant dense<5.000000e-01> : tensor<f64>
    %127 = stablehlo.broadcast_in_dim %cst_19, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %128 = stablehlo.multiply %127, %126 : tensor<2x5x32xf64>
    %129 = stablehlo.multiply %116, %128 : tensor<2x5x32xf64>
    %130 = stablehlo.dot_general %129, %arg14, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x32xf64>, tensor<32x8xf64>) -> tensor<2x5x8xf64>
    %131 = stablehlo.add %108, %130 : tensor<2x5x8xf64>
    %132 = stablehlo.slice %arg0 [0:2, 1:6] : (tensor<2x6xi32>) -> tensor<2x5xi32>
    %133 = stablehlo.broadcast_in_dim %132, dims = [0, 1] : (tensor<2x5xi32>) -> tensor<2x5x1xi32>
    %134 = stablehlo.iota dim = 0 : tensor<7xi32>
    %135 = stablehlo.broadcast_in_dim %134, dims = [2] : (tensor<7xi32>) -> tensor<1x1x7xi32>
    %136 = stablehlo.broadcast_in_dim %133, dims = [0, 1, 2] : (tensor<2x5x1xi32>) -> tensor<2x5x7xi32>
    %137 = stablehlo.broadcast_in_dim %135, dims = [0, 1, 2] : (tensor<1x1x7xi32>) -> tensor<2x5x7xi32>
    %138 = stablehlo.compare EQ, %136, %137, SIGNED : (tensor<2x5x7xi32>, tensor<2x5x7xi32>) -> tensor<2x5x7xi1>
    %139 = stablehlo.dot_general %131, %arg2, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x7xf64>) -> tensor<2x5x7xf64>
    %140 = call @log_softmax(%139) : (tensor<2x5x7xf64>) -> tensor<2x5x7xf64>
    %c_20 = stablehlo.constant dense<0> : tensor<i64>
    %141 = call @_where_0(%138, %140, %c_20) : (tensor<2x5x7xi1>, tensor<2x5x7xf64>, tensor<i64>) -> tensor<2x5x7xf64>
    %cst_21 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %142 = stablehlo.reduce(%141 init: %cst_21) applies stablehlo.add across dimensions = [2] : (tensor<2x5x7xf64>, tensor<f64>) -> tensor<2x5xf64>
    %cst_22 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %143 = stablehlo.reduce(%142 init: %cst_22) applies stablehlo.add across dimensions = [0, 1] : (tensor<2x5xf64>, tensor<f64>) -> tensor<f64>
    %cst_23 = stablehlo.constant dense<1.000000e+01> : tensor<f64>
    %144 = stablehlo.divide %143, %cst_23 : tensor<f64>
    %145 = stablehlo.negate %144 : tensor<f64>
    return %145 : tensor<f64>
  }
  func.func private @standardize(%arg0: tensor<2x5x8xf64>) -> tensor<2x5x8xf64> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_0 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %3 = stablehlo.divide %1, %2 : tensor<2x5x1xf64>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %5 = stablehlo.subtract %arg0, %4 : tensor<2x5x8xf64>
    %6 = chlo.square %5 : tensor<2x5x8xf64> -> tensor<2x5x8xf64>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_2 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %10 = stablehlo.divide %8, %9 : tensor<2x5x1xf64>
    %11 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %12 = stablehlo.subtract %arg0, %11 : tensor<2x5x8xf64>
    %cst_3 = stablehlo.constant dense<1.000000e-05> : tensor<f64>
    %13 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %14 = stablehlo.add %10, %13 : tensor<2x5x1xf64>
    %15 = stablehlo.rsqrt %14 : tensor<2x5x1xf64>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %17 = stablehlo.multiply %12, %16 : tensor<2x5x8xf64>
    return %17 : tensor<2x5x8xf64>
  }
  func.func private @_where(%arg0: tensor<5x5xi1>, %arg1: tensor<2x4x5x5xf64>, %arg2: tensor<f64>) -> tensor<2x4x5x5xf64> {
    %0 = stablehlo.convert %arg2 : tensor<f64>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [2, 3] : (tensor<5x5xi1>) -> tensor<2x4x5x5xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f64>) -> tensor<2x4x5x5xf64>
    %3 = stablehlo.select %1, %arg1, %2 : tensor<2x4x5x5xi1>, tensor<2x4x5x5xf64>
    return %3 : tensor<2x4x5x5xf64>
  }
  func.func private @log_softmax(%arg0: tensor<2x5x7xf64>) -> tensor<2x5x7xf64> {
    %cst = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [2] : (tensor<2x5x7xf64>, tensor<f64>) -> tensor<2x5xf64>
    %cst_0 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f64>) -> tensor<2x5xf64>
    %2 = stablehlo.maximum %1, %0 : tensor<2x5xf64>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x7xf64>
    %5 = stablehlo.subtract %arg0, %4 : tensor<2x5x7xf64>
    %6 = stablehlo.exponential %5 : tensor<2x5x7xf64>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<2x5x7xf64>, tensor<f64>) -> tensor<2x5xf64>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %9 = stablehlo.log %8 : tensor<2x5x1xf64>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x7xf64>
    %11 = stablehlo.subtract %5, %10 : tensor<2x5x7xf64>
    return %11 : tensor<2x5x7xf64>
  }
  func.func private @_where_0(%arg0: tensor<2x5x7xi1>, %arg1: tensor<2x5x7xf64>, %arg2: tensor<i64>) -> tensor<2x5x7xf64> {
    %0 = stablehlo.convert %arg2 : (tensor<i64>) -> tensor<f64>
    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f64>) -> tensor<2x5x7xf64>
    %2 = stablehlo.select %arg0, %arg1, %1 : tensor<2x5x7xi1>, tensor<2x5x7xf64>
    return %2 : tensor<2x5x7xf64>
  }
}
