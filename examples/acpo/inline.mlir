module @jit_should_inline attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<1x4xf32>) -> (tensor<1xi32> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<[201.627502, 5.916000e+00, 1.493000e+00, 1.498000e+00]> : tensor<4xf32>
    %cst_0 = stablehlo.constant dense<[115.538391, 3.15927148, 1.11979675, 1.11803162]> : tensor<4xf32>
    %cst_1 = stablehlo.constant dense<[[0.552065432, 1.06770027, -0.935540199, -7.284370e+00, -2.17478752, 0.887817084, 0.65972346, -3.72939229], [3.21805024, -2.42238235, -3.08827662, -0.534561753, -2.16936779, 1.79441011, 1.81186271, 0.734520674], [-0.20976986, -0.527206719, 0.591054499, 3.56469393, 0.411850303, -1.44361508, 0.876379191, 1.73006761], [-0.19924894, -9.784200e-01, 0.375748456, 1.33804166, 0.387556762, -0.0802919194, 1.75443625, 0.558855474]]> : tensor<4x8xf32>
    %cst_2 = stablehlo.constant dense<[3.67622972, 1.01500905, -3.11652398, -1.36013448, -0.419682503, 0.486800343, -0.0816175193, -1.3341682]> : tensor<8xf32>
    %cst_3 = stablehlo.constant dense<[[1.01411831, -5.49225569], [1.28408992, -1.43209803], [-4.31951618, 2.37899041], [-6.82298088, 5.97192764], [-2.37549663, 3.1951642], [2.1485641, -1.37412453], [-0.67540431, -1.37439144], [-2.84120798, 2.91099906]]> : tensor<8x2xf32>
    %cst_4 = stablehlo.constant dense<[0.843706309, -0.843709051]> : tensor<2xf32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [1] : (tensor<4xf32>) -> tensor<1x4xf32>
    %1 = stablehlo.subtract %arg0, %0 : tensor<1x4xf32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [1] : (tensor<4xf32>) -> tensor<1x4xf32>
    %3 = stablehlo.divide %1, %2 : tensor<1x4xf32>
    %4 = stablehlo.dot_general %3, %cst_1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1x4xf32>, tensor<4x8xf32>) -> tensor<1x8xf32>
    %5 = stablehlo.broadcast_in_dim %cst_2, dims = [1] : (tensor<8xf32>) -> tensor<1x8xf32>
    %6 = stablehlo.add %4, %5 : tensor<1x8xf32>
    %7 = stablehlo.negate %6 : tensor<1x8xf32>
    %8 = stablehlo.exponential %7 : tensor<1x8xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<1x8xf32>
    %10 = stablehlo.add %9, %8 : tensor<1x8xf32>
    %cst_6 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<1x8xf32>
    %12 = stablehlo.divide %11, %10 : tensor<1x8xf32>
    %13 = stablehlo.dot_general %12, %cst_3, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1x8xf32>, tensor<8x2xf32>) -> tensor<1x2xf32>
    %14 = stablehlo.broadcast_in_dim %cst_4, dims = [1] : (tensor<2xf32>) -> tensor<1x2xf32>
    %15 = stablehlo.add %13, %14 : tensor<1x2xf32>
    %16 = call @argmax(%15) : (tensor<1x2xf32>) -> tensor<1xi32>
    return %16 : tensor<1xi32>
  }
  func.func private @argmax(%arg0: tensor<1x2xf32>) -> tensor<1xi32> {
    %0 = stablehlo.iota dim = 1 : tensor<1x2xi32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [1] : (tensor<1x2xf32>, tensor<1x2xi32>, tensor<f32>, tensor<i32>) -> (tensor<1xf32>, tensor<1xi32>)
     reducer(%arg1: tensor<f32>, %arg3: tensor<f32>) (%arg2: tensor<i32>, %arg4: tensor<i32>)  {
      %2 = stablehlo.compare GT, %arg1, %arg3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %3 = stablehlo.compare NE, %arg1, %arg1, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %4 = stablehlo.or %2, %3 : tensor<i1>
      %5 = stablehlo.compare EQ, %arg1, %arg3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %6 = stablehlo.compare LT, %arg2, %arg4, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %7 = stablehlo.and %5, %6 : tensor<i1>
      %8 = stablehlo.or %4, %7 : tensor<i1>
      %9 = stablehlo.select %4, %arg1, %arg3 : tensor<i1>, tensor<f32>
      %10 = stablehlo.select %8, %arg2, %arg4 : tensor<i1>, tensor<i32>
      stablehlo.return %9, %10 : tensor<f32>, tensor<i32>
    }
    return %1#1 : tensor<1xi32>
  }
}
