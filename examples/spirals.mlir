// One training step of a small classifier: jax.jit(step, donate_argnums=0).lower(...).as_text() of
//
//   def step(state, points, labels):
//       def loss(params):
//           w0, b0, w1, b1, w2, b2 = params
//           logits = jnp.tanh(jnp.tanh(points @ w0 + b0) @ w1 + b1) @ w2 + b2
//           losses = -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, 3)).sum(1)
//           return losses.mean(), (logits.argmax(1) == labels).mean()
//
//       params, velocities = state
//       metrics, gradients = jax.value_and_grad(loss, has_aux=True)(params)
//       velocities = [0.9 * v + g for v, g in zip(velocities, gradients)]
//       return ([p - 0.05 * v for p, v in zip(params, velocities)], velocities), metrics

module @jit_step attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x32xf32> {tf.aliasing_output = 0 : i32}, %arg1: tensor<32xf32> {tf.aliasing_output = 1 : i32}, %arg2: tensor<32x32xf32> {tf.aliasing_output = 2 : i32}, %arg3: tensor<32xf32> {tf.aliasing_output = 3 : i32}, %arg4: tensor<32x3xf32> {tf.aliasing_output = 4 : i32}, %arg5: tensor<3xf32> {tf.aliasing_output = 5 : i32}, %arg6: tensor<2x32xf32> {tf.aliasing_output = 6 : i32}, %arg7: tensor<32xf32> {tf.aliasing_output = 7 : i32}, %arg8: tensor<32x32xf32> {tf.aliasing_output = 8 : i32}, %arg9: tensor<32xf32> {tf.aliasing_output = 9 : i32}, %arg10: tensor<32x3xf32> {tf.aliasing_output = 10 : i32}, %arg11: tensor<3xf32> {tf.aliasing_output = 11 : i32}, %arg12: tensor<128x2xf32>, %arg13: tensor<128xi32>) -> (tensor<2x32xf32> {jax.result_info = "result[0][0][0]"}, tensor<32xf32> {jax.result_info = "result[0][0][1]"}, tensor<32x32xf32> {jax.result_info = "result[0][0][2]"}, tensor<32xf32> {jax.result_info = "result[0][0][3]"}, tensor<32x3xf32> {jax.result_info = "result[0][0][4]"}, tensor<3xf32> {jax.result_info = "result[0][0][5]"}, tensor<2x32xf32> {jax.result_info = "result[0][1][0]"}, tensor<32xf32> {jax.result_info = "result[0][1][1]"}, tensor<32x32xf32> {jax.result_info = "result[0][1][2]"}, tensor<32xf32> {jax.result_info = "result[0][1][3]"}, tensor<32x3xf32> {jax.result_info = "result[0][1][4]"}, tensor<3xf32> {jax.result_info = "result[0][1][5]"}, tensor<f32> {jax.result_info = "result[1][0]"}, tensor<f32> {jax.result_info = "result[1][1]"}) {
    %0 = stablehlo.dot_general %arg12, %arg0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<128x2xf32>, tensor<2x32xf32>) -> tensor<128x32xf32>
    %1 = stablehlo.broadcast_in_dim %arg1, dims = [1] : (tensor<32xf32>) -> tensor<1x32xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x32xf32>) -> tensor<128x32xf32>
    %3 = stablehlo.add %0, %2 : tensor<128x32xf32>
    %4 = stablehlo.tanh %3 : tensor<128x32xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<128x32xf32>
    %6 = stablehlo.subtract %5, %4 : tensor<128x32xf32>
    %7 = stablehlo.dot_general %4, %arg2, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<128x32xf32>, tensor<32x32xf32>) -> tensor<128x32xf32>
    %8 = stablehlo.broadcast_in_dim %arg3, dims = [1] : (tensor<32xf32>) -> tensor<1x32xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 1] : (tensor<1x32xf32>) -> tensor<128x32xf32>
    %10 = stablehlo.add %7, %9 : tensor<128x32xf32>
    %11 = stablehlo.tanh %10 : tensor<128x32xf32>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128x32xf32>
    %13 = stablehlo.subtract %12, %11 : tensor<128x32xf32>
    %14 = stablehlo.dot_general %11, %arg4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<128x32xf32>, tensor<32x3xf32>) -> tensor<128x3xf32>
    %15 = stablehlo.broadcast_in_dim %arg5, dims = [1] : (tensor<3xf32>) -> tensor<1x3xf32>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 1] : (tensor<1x3xf32>) -> tensor<128x3xf32>
    %17 = stablehlo.add %14, %16 : tensor<128x3xf32>
    %18:3 = call @log_softmax(%17) : (tensor<128x3xf32>) -> (tensor<128x3xf32>, tensor<128x3xf32>, tensor<128x1xf32>)
    %19 = call @_one_hot(%arg13) : (tensor<128xi32>) -> tensor<128x3xf32>
    %20 = stablehlo.multiply %18#0, %19 : tensor<128x3xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%20 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<128x3xf32>, tensor<f32>) -> tensor<128xf32>
    %22 = stablehlo.negate %21 : tensor<128xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %23 = stablehlo.reduce(%22 init: %cst_2) applies stablehlo.add across dimensions = [0] : (tensor<128xf32>, tensor<f32>) -> tensor<f32>
    %cst_3 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %24 = stablehlo.divide %23, %cst_3 : tensor<f32>
    %25 = call @argmax(%17) : (tensor<128x3xf32>) -> tensor<128xi32>
    %26 = stablehlo.compare EQ, %25, %arg13, SIGNED : (tensor<128xi32>, tensor<128xi32>) -> tensor<128xi1>
    %27 = stablehlo.convert %26 : (tensor<128xi1>) -> tensor<128xi32>
    %28 = stablehlo.convert %27 : (tensor<128xi32>) -> tensor<128xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %29 = stablehlo.reduce(%28 init: %cst_4) applies stablehlo.add across dimensions = [0] : (tensor<128xf32>, tensor<f32>) -> tensor<f32>
    %cst_5 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %30 = stablehlo.divide %29, %cst_5 : tensor<f32>
    %cst_6 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_7 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %31 = stablehlo.divide %cst_6, %cst_7 : tensor<f32>
    %32 = stablehlo.broadcast_in_dim %31, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %33 = stablehlo.negate %32 : tensor<128xf32>
    %34 = stablehlo.broadcast_in_dim %33, dims = [0] : (tensor<128xf32>) -> tensor<128x3xf32>
    %35 = stablehlo.multiply %34, %19 : tensor<128x3xf32>
    %36 = call @log_softmax_0(%18#1, %18#2, %35) : (tensor<128x3xf32>, tensor<128x1xf32>, tensor<128x3xf32>) -> tensor<128x3xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %37 = stablehlo.reduce(%36 init: %cst_8) applies stablehlo.add across dimensions = [0] : (tensor<128x3xf32>, tensor<f32>) -> tensor<3xf32>
    %38 = stablehlo.reshape %37 : (tensor<3xf32>) -> tensor<1x3xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %39 = stablehlo.reduce(%38 init: %cst_9) applies stablehlo.add across dimensions = [0] : (tensor<1x3xf32>, tensor<f32>) -> tensor<3xf32>
    %40 = stablehlo.dot_general %36, %11, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<128x3xf32>, tensor<128x32xf32>) -> tensor<3x32xf32>
    %41 = stablehlo.transpose %40, dims = [1, 0] : (tensor<3x32xf32>) -> tensor<32x3xf32>
    %42 = stablehlo.dot_general %36, %arg4, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<128x3xf32>, tensor<32x3xf32>) -> tensor<128x32xf32>
    %43 = stablehlo.multiply %42, %13 : tensor<128x32xf32>
    %44 = stablehlo.multiply %43, %11 : tensor<128x32xf32>
    %45 = stablehlo.add %43, %44 : tensor<128x32xf32>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %46 = stablehlo.reduce(%45 init: %cst_10) applies stablehlo.add across dimensions = [0] : (tensor<128x32xf32>, tensor<f32>) -> tensor<32xf32>
    %47 = stablehlo.reshape %46 : (tensor<32xf32>) -> tensor<1x32xf32>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %48 = stablehlo.reduce(%47 init: %cst_11) applies stablehlo.add across dimensions = [0] : (tensor<1x32xf32>, tensor<f32>) -> tensor<32xf32>
    %49 = stablehlo.dot_general %45, %4, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<128x32xf32>, tensor<128x32xf32>) -> tensor<32x32xf32>
    %50 = stablehlo.transpose %49, dims = [1, 0] : (tensor<32x32xf32>) -> tensor<32x32xf32>
    %51 = stablehlo.dot_general %45, %arg2, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<128x32xf32>, tensor<32x32xf32>) -> tensor<128x32xf32>
    %52 = stablehlo.multiply %51, %6 : tensor<128x32xf32>
    %53 = stablehlo.multiply %52, %4 : tensor<128x32xf32>
    %54 = stablehlo.add %52, %53 : tensor<128x32xf32>
    %cst_12 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %55 = stablehlo.reduce(%54 init: %cst_12) applies stablehlo.add across dimensions = [0] : (tensor<128x32xf32>, tensor<f32>) -> tensor<32xf32>
    %56 = stablehlo.reshape %55 : (tensor<32xf32>) -> tensor<1x32xf32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %57 = stablehlo.reduce(%56 init: %cst_13) applies stablehlo.add across dimensions = [0] : (tensor<1x32xf32>, tensor<f32>) -> tensor<32xf32>
    %58 = stablehlo.dot_general %54, %arg12, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<128x32xf32>, tensor<128x2xf32>) -> tensor<32x2xf32>
    %59 = stablehlo.transpose %58, dims = [1, 0] : (tensor<32x2xf32>) -> tensor<2x32xf32>
    %cst_14 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %60 = stablehlo.broadcast_in_dim %cst_14, dims = [] : (tensor<f32>) -> tensor<2x32xf32>
    %61 = stablehlo.multiply %60, %arg6 : tensor<2x32xf32>
    %62 = stablehlo.add %61, %59 : tensor<2x32xf32>
    %cst_15 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %63 = stablehlo.broadcast_in_dim %cst_15, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %64 = stablehlo.multiply %63, %arg7 : tensor<32xf32>
    %65 = stablehlo.add %64, %57 : tensor<32xf32>
    %cst_16 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %66 = stablehlo.broadcast_in_dim %cst_16, dims = [] : (tensor<f32>) -> tensor<32x32xf32>
    %67 = stablehlo.multiply %66, %arg8 : tensor<32x32xf32>
    %68 = stablehlo.add %67, %50 : tensor<32x32xf32>
    %cst_17 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %69 = stablehlo.broadcast_in_dim %cst_17, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %70 = stablehlo.multiply %69, %arg9 : tensor<32xf32>
    %71 = stablehlo.add %70, %48 : tensor<32xf32>
    %cst_18 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %72 = stablehlo.broadcast_in_dim %cst_18, dims = [] : (tensor<f32>) -> tensor<32x3xf32>
    %73 = stablehlo.multiply %72, %arg10 : tensor<32x3xf32>
    %74 = stablehlo.add %73, %41 : tensor<32x3xf32>
    %cst_19 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %75 = stablehlo.broadcast_in_dim %cst_19, dims = [] : (tensor<f32>) -> tensor<3xf32>
    %76 = stablehlo.multiply %75, %arg11 : tensor<3xf32>
    %77 = stablehlo.add %76, %39 : tensor<3xf32>
    %cst_20 = stablehlo.constant dense<5.000000e-02> : tensor<f32>
    %78 = stablehlo.broadcast_in_dim %cst_20, dims = [] : (tensor<f32>) -> tensor<2x32xf32>
    %79 = stablehlo.multiply %78, %62 : tensor<2x32xf32>
    %80 = stablehlo.subtract %arg0, %79 : tensor<2x32xf32>
    %cst_21 = stablehlo.constant dense<5.000000e-02> : tensor<f32>
    %81 = stablehlo.broadcast_in_dim %cst_21, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %82 = stablehlo.multiply %81, %65 : tensor<32xf32>
    %83 = stablehlo.subtract %arg1, %82 : tensor<32xf32>
    %cst_22 = stablehlo.constant dense<5.000000e-02> : tensor<f32>
    %84 = stablehlo.broadcast_in_dim %cst_22, dims = [] : (tensor<f32>) -> tensor<32x32xf32>
    %85 = stablehlo.multiply %84, %68 : tensor<32x32xf32>
    %86 = stablehlo.subtract %arg2, %85 : tensor<32x32xf32>
    %cst_23 = stablehlo.constant dense<5.000000e-02> : tensor<f32>
    %87 = stablehlo.broadcast_in_dim %cst_23, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %88 = stablehlo.multiply %87, %71 : tensor<32xf32>
    %89 = stablehlo.subtract %arg3, %88 : tensor<32xf32>
    %cst_24 = stablehlo.constant dense<5.000000e-02> : tensor<f32>
    %90 = stablehlo.broadcast_in_dim %cst_24, dims = [] : (tensor<f32>) -> tensor<32x3xf32>
    %91 = stablehlo.multiply %90, %74 : tensor<32x3xf32>
    %92 = stablehlo.subtract %arg4, %91 : tensor<32x3xf32>
    %cst_25 = stablehlo.constant dense<5.000000e-02> : tensor<f32>
    %93 = stablehlo.broadcast_in_dim %cst_25, dims = [] : (tensor<f32>) -> tensor<3xf32>
    %94 = stablehlo.multiply %93, %77 : tensor<3xf32>
    %95 = stablehlo.subtract %arg5, %94 : tensor<3xf32>
    return %80, %83, %86, %89, %92, %95, %62, %65, %68, %71, %74, %77, %24, %30 : tensor<2x32xf32>, tensor<32xf32>, tensor<32x32xf32>, tensor<32xf32>, tensor<32x3xf32>, tensor<3xf32>, tensor<2x32xf32>, tensor<32xf32>, tensor<32x32xf32>, tensor<32xf32>, tensor<32x3xf32>, tensor<3xf32>, tensor<f32>, tensor<f32>
  }
  func.func private @log_softmax(%arg0: tensor<128x3xf32>) -> (tensor<128x3xf32>, tensor<128x3xf32>, tensor<128x1xf32>) {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [1] : (tensor<128x3xf32>, tensor<f32>) -> tensor<128xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %2 = stablehlo.maximum %1, %0 : tensor<128xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<128xf32>) -> tensor<128x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1] : (tensor<128x1xf32>) -> tensor<128x3xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<128x3xf32>
    %6 = stablehlo.exponential %5 : tensor<128x3xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<128x3xf32>, tensor<f32>) -> tensor<128xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0] : (tensor<128xf32>) -> tensor<128x1xf32>
    %9 = stablehlo.log %8 : tensor<128x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1] : (tensor<128x1xf32>) -> tensor<128x3xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<128x3xf32>
    return %11, %6, %8 : tensor<128x3xf32>, tensor<128x3xf32>, tensor<128x1xf32>
  }
  func.func private @_one_hot(%arg0: tensor<128xi32>) -> tensor<128x3xf32> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [0] : (tensor<128xi32>) -> tensor<128x1xi32>
    %1 = stablehlo.iota dim = 1 : tensor<1x3xi32>
    %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<128x1xi32>) -> tensor<128x3xi32>
    %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x3xi32>) -> tensor<128x3xi32>
    %4 = stablehlo.compare EQ, %2, %3, SIGNED : (tensor<128x3xi32>, tensor<128x3xi32>) -> tensor<128x3xi1>
    %5 = stablehlo.convert %4 : (tensor<128x3xi1>) -> tensor<128x3xf32>
    return %5 : tensor<128x3xf32>
  }
  func.func private @argmax(%arg0: tensor<128x3xf32>) -> tensor<128xi32> {
    %0 = stablehlo.iota dim = 1 : tensor<128x3xi32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [1] : (tensor<128x3xf32>, tensor<128x3xi32>, tensor<f32>, tensor<i32>) -> (tensor<128xf32>, tensor<128xi32>)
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
    return %1#1 : tensor<128xi32>
  }
  func.func private @log_softmax_0(%arg0: tensor<128x3xf32>, %arg1: tensor<128x1xf32>, %arg2: tensor<128x3xf32>) -> tensor<128x3xf32> {
    %0 = stablehlo.negate %arg2 : tensor<128x3xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<128x3xf32>, tensor<f32>) -> tensor<128xf32>
    %2 = stablehlo.reshape %1 : (tensor<128xf32>) -> tensor<128x1xf32>
    %3 = stablehlo.divide %2, %arg1 : tensor<128x1xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst_0) applies stablehlo.add across dimensions = [1] : (tensor<128x1xf32>, tensor<f32>) -> tensor<128xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<128xf32>) -> tensor<128x3xf32>
    %6 = stablehlo.multiply %5, %arg0 : tensor<128x3xf32>
    %7 = stablehlo.add %arg2, %6 : tensor<128x3xf32>
    return %7 : tensor<128x3xf32>
  }
}
