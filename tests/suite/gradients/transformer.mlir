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
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %8 = stablehlo.reduce(%7 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_1 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %10 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %11 = stablehlo.divide %9, %10 : tensor<2x5x1xf64>
    %12 = stablehlo.broadcast_in_dim %11, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %13 = stablehlo.subtract %7, %12 : tensor<2x5x8xf64>
    %14 = chlo.square %13 : tensor<2x5x8xf64> -> tensor<2x5x8xf64>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %15 = stablehlo.reduce(%14 init: %cst_2) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_3 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %17 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %18 = stablehlo.divide %16, %17 : tensor<2x5x1xf64>
    %cst_4 = stablehlo.constant dense<1.000000e-05> : tensor<f64>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %20 = stablehlo.add %18, %19 : tensor<2x5x1xf64>
    %21 = stablehlo.rsqrt %20 : tensor<2x5x1xf64>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %23 = stablehlo.multiply %13, %22 : tensor<2x5x8xf64>
    %24 = stablehlo.broadcast_in_dim %arg3, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %25 = stablehlo.broadcast_in_dim %24, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %26 = stablehlo.multiply %23, %25 : tensor<2x5x8xf64>
    %27 = stablehlo.broadcast_in_dim %arg4, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %28 = stablehlo.broadcast_in_dim %27, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %29 = stablehlo.add %26, %28 : tensor<2x5x8xf64>
    %30 = stablehlo.dot_general %29, %arg5, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x24xf64>) -> tensor<2x5x24xf64>
    %31 = stablehlo.slice %30 [0:2, 0:5, 0:8] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %32 = stablehlo.slice %30 [0:2, 0:5, 8:16] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %33 = stablehlo.slice %30 [0:2, 0:5, 16:24] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %34 = stablehlo.reshape %31 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %35 = stablehlo.reshape %32 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %36 = stablehlo.reshape %33 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %37 = stablehlo.dot_general %34, %35, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x5x4x2xf64>) -> tensor<2x4x5x5xf64>
    %cst_5 = stablehlo.constant dense<1.4142135623730951> : tensor<f64>
    %38 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f64>) -> tensor<2x4x5x5xf64>
    %39 = stablehlo.divide %37, %38 : tensor<2x4x5x5xf64>
    %40 = stablehlo.iota dim = 0 : tensor<5x5xi64>
    %c_6 = stablehlo.constant dense<0> : tensor<i64>
    %41 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i64>) -> tensor<5x5xi64>
    %42 = stablehlo.add %40, %41 : tensor<5x5xi64>
    %43 = stablehlo.iota dim = 1 : tensor<5x5xi64>
    %44 = stablehlo.compare GE, %42, %43, SIGNED : (tensor<5x5xi64>, tensor<5x5xi64>) -> tensor<5x5xi1>
    %cst_7 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %45 = call @_where(%44, %39, %cst_7) : (tensor<5x5xi1>, tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5x5xf64>
    %cst_8 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %46 = stablehlo.reduce(%45 init: %cst_8) applies stablehlo.maximum across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %cst_9 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %47 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f64>) -> tensor<2x4x5xf64>
    %48 = stablehlo.maximum %47, %46 : tensor<2x4x5xf64>
    %49 = stablehlo.broadcast_in_dim %48, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %50 = stablehlo.broadcast_in_dim %49, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %51 = stablehlo.subtract %45, %50 : tensor<2x4x5x5xf64>
    %52 = stablehlo.exponential %51 : tensor<2x4x5x5xf64>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %53 = stablehlo.reduce(%52 init: %cst_10) applies stablehlo.add across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %54 = stablehlo.broadcast_in_dim %53, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %55 = stablehlo.broadcast_in_dim %54, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %56 = stablehlo.divide %52, %55 : tensor<2x4x5x5xf64>
    %57 = stablehlo.dot_general %36, %56, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x4x5x5xf64>) -> tensor<2x4x2x5xf64>
    %58 = stablehlo.transpose %57, dims = [0, 3, 1, 2] : (tensor<2x4x2x5xf64>) -> tensor<2x5x4x2xf64>
    %59 = stablehlo.reshape %58 : (tensor<2x5x4x2xf64>) -> tensor<2x5x8xf64>
    %60 = stablehlo.dot_general %59, %arg6, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x8xf64>) -> tensor<2x5x8xf64>
    %61 = stablehlo.add %7, %60 : tensor<2x5x8xf64>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %62 = stablehlo.reduce(%61 init: %cst_11) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %63 = stablehlo.broadcast_in_dim %62, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_12 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %64 = stablehlo.broadcast_in_dim %cst_12, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %65 = stablehlo.divide %63, %64 : tensor<2x5x1xf64>
    %66 = stablehlo.broadcast_in_dim %65, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %67 = stablehlo.subtract %61, %66 : tensor<2x5x8xf64>
    %68 = chlo.square %67 : tensor<2x5x8xf64> -> tensor<2x5x8xf64>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %69 = stablehlo.reduce(%68 init: %cst_13) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %70 = stablehlo.broadcast_in_dim %69, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_14 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %71 = stablehlo.broadcast_in_dim %cst_14, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %72 = stablehlo.divide %70, %71 : tensor<2x5x1xf64>
    %cst_15 = stablehlo.constant dense<1.000000e-05> : tensor<f64>
    %73 = stablehlo.broadcast_in_dim %cst_15, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %74 = stablehlo.add %72, %73 : tensor<2x5x1xf64>
    %75 = stablehlo.rsqrt %74 : tensor<2x5x1xf64>
    %76 = stablehlo.broadcast_in_dim %75, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %77 = stablehlo.multiply %67, %76 : tensor<2x5x8xf64>
    %78 = stablehlo.broadcast_in_dim %arg3, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %79 = stablehlo.broadcast_in_dim %78, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %80 = stablehlo.multiply %77, %79 : tensor<2x5x8xf64>
    %81 = stablehlo.broadcast_in_dim %arg4, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %82 = stablehlo.broadcast_in_dim %81, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %83 = stablehlo.add %80, %82 : tensor<2x5x8xf64>
    %84 = stablehlo.dot_general %83, %arg7, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x32xf64>) -> tensor<2x5x32xf64>
    %85 = stablehlo.multiply %84, %84 : tensor<2x5x32xf64>
    %86 = stablehlo.multiply %85, %84 : tensor<2x5x32xf64>
    %cst_16 = stablehlo.constant dense<4.471500e-02> : tensor<f64>
    %87 = stablehlo.broadcast_in_dim %cst_16, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %88 = stablehlo.multiply %87, %86 : tensor<2x5x32xf64>
    %89 = stablehlo.add %84, %88 : tensor<2x5x32xf64>
    %cst_17 = stablehlo.constant dense<0.79788456080286541> : tensor<f64>
    %90 = stablehlo.broadcast_in_dim %cst_17, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %91 = stablehlo.multiply %90, %89 : tensor<2x5x32xf64>
    %92 = stablehlo.tanh %91 : tensor<2x5x32xf64>
    %cst_18 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %93 = stablehlo.broadcast_in_dim %cst_18, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %94 = stablehlo.add %93, %92 : tensor<2x5x32xf64>
    %cst_19 = stablehlo.constant dense<5.000000e-01> : tensor<f64>
    %95 = stablehlo.broadcast_in_dim %cst_19, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %96 = stablehlo.multiply %95, %94 : tensor<2x5x32xf64>
    %97 = stablehlo.multiply %84, %96 : tensor<2x5x32xf64>
    %98 = stablehlo.dot_general %97, %arg8, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x32xf64>, tensor<32x8xf64>) -> tensor<2x5x8xf64>
    %99 = stablehlo.add %61, %98 : tensor<2x5x8xf64>
    %cst_20 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %100 = stablehlo.reduce(%99 init: %cst_20) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %101 = stablehlo.broadcast_in_dim %100, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_21 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %102 = stablehlo.broadcast_in_dim %cst_21, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %103 = stablehlo.divide %101, %102 : tensor<2x5x1xf64>
    %104 = stablehlo.broadcast_in_dim %103, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %105 = stablehlo.subtract %99, %104 : tensor<2x5x8xf64>
    %106 = chlo.square %105 : tensor<2x5x8xf64> -> tensor<2x5x8xf64>
    %cst_22 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %107 = stablehlo.reduce(%106 init: %cst_22) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %108 = stablehlo.broadcast_in_dim %107, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_23 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %109 = stablehlo.broadcast_in_dim %cst_23, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %110 = stablehlo.divide %108, %109 : tensor<2x5x1xf64>
    %cst_24 = stablehlo.constant dense<1.000000e-05> : tensor<f64>
    %111 = stablehlo.broadcast_in_dim %cst_24, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %112 = stablehlo.add %110, %111 : tensor<2x5x1xf64>
    %113 = stablehlo.rsqrt %112 : tensor<2x5x1xf64>
    %114 = stablehlo.broadcast_in_dim %113, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %115 = stablehlo.multiply %105, %114 : tensor<2x5x8xf64>
    %116 = stablehlo.broadcast_in_dim %arg9, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %117 = stablehlo.broadcast_in_dim %116, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %118 = stablehlo.multiply %115, %117 : tensor<2x5x8xf64>
    %119 = stablehlo.broadcast_in_dim %arg10, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %120 = stablehlo.broadcast_in_dim %119, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %121 = stablehlo.add %118, %120 : tensor<2x5x8xf64>
    %122 = stablehlo.dot_general %121, %arg11, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x24xf64>) -> tensor<2x5x24xf64>
    %123 = stablehlo.slice %122 [0:2, 0:5, 0:8] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %124 = stablehlo.slice %122 [0:2, 0:5, 8:16] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %125 = stablehlo.slice %122 [0:2, 0:5, 16:24] : (tensor<2x5x24xf64>) -> tensor<2x5x8xf64>
    %126 = stablehlo.reshape %123 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %127 = stablehlo.reshape %124 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %128 = stablehlo.reshape %125 : (tensor<2x5x8xf64>) -> tensor<2x5x4x2xf64>
    %129 = stablehlo.dot_general %126, %127, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x5x4x2xf64>) -> tensor<2x4x5x5xf64>
    %cst_25 = stablehlo.constant dense<1.4142135623730951> : tensor<f64>
    %130 = stablehlo.broadcast_in_dim %cst_25, dims = [] : (tensor<f64>) -> tensor<2x4x5x5xf64>
    %131 = stablehlo.divide %129, %130 : tensor<2x4x5x5xf64>
    %132 = stablehlo.iota dim = 0 : tensor<5x5xi64>
    %c_26 = stablehlo.constant dense<0> : tensor<i64>
    %133 = stablehlo.broadcast_in_dim %c_26, dims = [] : (tensor<i64>) -> tensor<5x5xi64>
    %134 = stablehlo.add %132, %133 : tensor<5x5xi64>
    %135 = stablehlo.iota dim = 1 : tensor<5x5xi64>
    %136 = stablehlo.compare GE, %134, %135, SIGNED : (tensor<5x5xi64>, tensor<5x5xi64>) -> tensor<5x5xi1>
    %cst_27 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %137 = call @_where(%136, %131, %cst_27) : (tensor<5x5xi1>, tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5x5xf64>
    %cst_28 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %138 = stablehlo.reduce(%137 init: %cst_28) applies stablehlo.maximum across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %cst_29 = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %139 = stablehlo.broadcast_in_dim %cst_29, dims = [] : (tensor<f64>) -> tensor<2x4x5xf64>
    %140 = stablehlo.maximum %139, %138 : tensor<2x4x5xf64>
    %141 = stablehlo.broadcast_in_dim %140, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %142 = stablehlo.broadcast_in_dim %141, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %143 = stablehlo.subtract %137, %142 : tensor<2x4x5x5xf64>
    %144 = stablehlo.exponential %143 : tensor<2x4x5x5xf64>
    %cst_30 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %145 = stablehlo.reduce(%144 init: %cst_30) applies stablehlo.add across dimensions = [3] : (tensor<2x4x5x5xf64>, tensor<f64>) -> tensor<2x4x5xf64>
    %146 = stablehlo.broadcast_in_dim %145, dims = [0, 1, 2] : (tensor<2x4x5xf64>) -> tensor<2x4x5x1xf64>
    %147 = stablehlo.broadcast_in_dim %146, dims = [0, 1, 2, 3] : (tensor<2x4x5x1xf64>) -> tensor<2x4x5x5xf64>
    %148 = stablehlo.divide %144, %147 : tensor<2x4x5x5xf64>
    %149 = stablehlo.dot_general %128, %148, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x5x4x2xf64>, tensor<2x4x5x5xf64>) -> tensor<2x4x2x5xf64>
    %150 = stablehlo.transpose %149, dims = [0, 3, 1, 2] : (tensor<2x4x2x5xf64>) -> tensor<2x5x4x2xf64>
    %151 = stablehlo.reshape %150 : (tensor<2x5x4x2xf64>) -> tensor<2x5x8xf64>
    %152 = stablehlo.dot_general %151, %arg12, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x8xf64>) -> tensor<2x5x8xf64>
    %153 = stablehlo.add %99, %152 : tensor<2x5x8xf64>
    %cst_31 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %154 = stablehlo.reduce(%153 init: %cst_31) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %155 = stablehlo.broadcast_in_dim %154, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_32 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %156 = stablehlo.broadcast_in_dim %cst_32, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %157 = stablehlo.divide %155, %156 : tensor<2x5x1xf64>
    %158 = stablehlo.broadcast_in_dim %157, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %159 = stablehlo.subtract %153, %158 : tensor<2x5x8xf64>
    %160 = chlo.square %159 : tensor<2x5x8xf64> -> tensor<2x5x8xf64>
    %cst_33 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %161 = stablehlo.reduce(%160 init: %cst_33) applies stablehlo.add across dimensions = [2] : (tensor<2x5x8xf64>, tensor<f64>) -> tensor<2x5xf64>
    %162 = stablehlo.broadcast_in_dim %161, dims = [0, 1] : (tensor<2x5xf64>) -> tensor<2x5x1xf64>
    %cst_34 = stablehlo.constant dense<8.000000e+00> : tensor<f64>
    %163 = stablehlo.broadcast_in_dim %cst_34, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %164 = stablehlo.divide %162, %163 : tensor<2x5x1xf64>
    %cst_35 = stablehlo.constant dense<1.000000e-05> : tensor<f64>
    %165 = stablehlo.broadcast_in_dim %cst_35, dims = [] : (tensor<f64>) -> tensor<2x5x1xf64>
    %166 = stablehlo.add %164, %165 : tensor<2x5x1xf64>
    %167 = stablehlo.rsqrt %166 : tensor<2x5x1xf64>
    %168 = stablehlo.broadcast_in_dim %167, dims = [0, 1, 2] : (tensor<2x5x1xf64>) -> tensor<2x5x8xf64>
    %169 = stablehlo.multiply %159, %168 : tensor<2x5x8xf64>
    %170 = stablehlo.broadcast_in_dim %arg9, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %171 = stablehlo.broadcast_in_dim %170, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %172 = stablehlo.multiply %169, %171 : tensor<2x5x8xf64>
    %173 = stablehlo.broadcast_in_dim %arg10, dims = [2] : (tensor<8xf64>) -> tensor<1x1x8xf64>
    %174 = stablehlo.broadcast_in_dim %173, dims = [0, 1, 2] : (tensor<1x1x8xf64>) -> tensor<2x5x8xf64>
    %175 = stablehlo.add %172, %174 : tensor<2x5x8xf64>
    %176 = stablehlo.dot_general %175, %arg13, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x32xf64>) -> tensor<2x5x32xf64>
    %177 = stablehlo.multiply %176, %176 : tensor<2x5x32xf64>
    %178 = stablehlo.multiply %177, %176 : tensor<2x5x32xf64>
    %cst_36 = stablehlo.constant dense<4.471500e-02> : tensor<f64>
    %179 = stablehlo.broadcast_in_dim %cst_36, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %180 = stablehlo.multiply %179, %178 : tensor<2x5x32xf64>
    %181 = stablehlo.add %176, %180 : tensor<2x5x32xf64>
    %cst_37 = stablehlo.constant dense<0.79788456080286541> : tensor<f64>
    %182 = stablehlo.broadcast_in_dim %cst_37, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %183 = stablehlo.multiply %182, %181 : tensor<2x5x32xf64>
    %184 = stablehlo.tanh %183 : tensor<2x5x32xf64>
    %cst_38 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %185 = stablehlo.broadcast_in_dim %cst_38, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %186 = stablehlo.add %185, %184 : tensor<2x5x32xf64>
    %cst_39 = stablehlo.constant dense<5.000000e-01> : tensor<f64>
    %187 = stablehlo.broadcast_in_dim %cst_39, dims = [] : (tensor<f64>) -> tensor<2x5x32xf64>
    %188 = stablehlo.multiply %187, %186 : tensor<2x5x32xf64>
    %189 = stablehlo.multiply %176, %188 : tensor<2x5x32xf64>
    %190 = stablehlo.dot_general %189, %arg14, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x32xf64>, tensor<32x8xf64>) -> tensor<2x5x8xf64>
    %191 = stablehlo.add %153, %190 : tensor<2x5x8xf64>
    %192 = stablehlo.slice %arg0 [0:2, 1:6] : (tensor<2x6xi32>) -> tensor<2x5xi32>
    %193 = stablehlo.broadcast_in_dim %192, dims = [0, 1] : (tensor<2x5xi32>) -> tensor<2x5x1xi32>
    %194 = stablehlo.iota dim = 0 : tensor<7xi32>
    %195 = stablehlo.broadcast_in_dim %194, dims = [2] : (tensor<7xi32>) -> tensor<1x1x7xi32>
    %196 = stablehlo.broadcast_in_dim %193, dims = [0, 1, 2] : (tensor<2x5x1xi32>) -> tensor<2x5x7xi32>
    %197 = stablehlo.broadcast_in_dim %195, dims = [0, 1, 2] : (tensor<1x1x7xi32>) -> tensor<2x5x7xi32>
    %198 = stablehlo.compare EQ, %196, %197, SIGNED : (tensor<2x5x7xi32>, tensor<2x5x7xi32>) -> tensor<2x5x7xi1>
    %199 = stablehlo.dot_general %191, %arg2, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x5x8xf64>, tensor<8x7xf64>) -> tensor<2x5x7xf64>
    %200 = call @log_softmax(%199) : (tensor<2x5x7xf64>) -> tensor<2x5x7xf64>
    %c_40 = stablehlo.constant dense<0> : tensor<i64>
    %201 = call @_where_0(%198, %200, %c_40) : (tensor<2x5x7xi1>, tensor<2x5x7xf64>, tensor<i64>) -> tensor<2x5x7xf64>
    %cst_41 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %202 = stablehlo.reduce(%201 init: %cst_41) applies stablehlo.add across dimensions = [2] : (tensor<2x5x7xf64>, tensor<f64>) -> tensor<2x5xf64>
    %cst_42 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %203 = stablehlo.reduce(%202 init: %cst_42) applies stablehlo.add across dimensions = [0, 1] : (tensor<2x5xf64>, tensor<f64>) -> tensor<f64>
    %cst_43 = stablehlo.constant dense<1.000000e+01> : tensor<f64>
    %204 = stablehlo.divide %203, %cst_43 : tensor<f64>
    %205 = stablehlo.negate %204 : tensor<f64>
    return %205 : tensor<f64>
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
