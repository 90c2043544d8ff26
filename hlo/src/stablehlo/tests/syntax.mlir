// Every pretty form that the reader knows. `syntax.generic.mlir` is the same module as MLIR prints it generically.
module @syntax attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["x"=1]>
  func.func private @"twice it"(%a: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
    return %a, %a : tensor<2xf32>, tensor<2xf32>
  }
  func.func private @declared(tensor<f32> {unknown.flag}) -> tensor<f32>
  func.func public @main(%v: tensor<2xf32> {tf.aliasing_output = 0 : i32} loc("v"), %m: tensor<2x2xf32>, %i: tensor<i32>, %t: !stablehlo.token) -> (tensor<2xf32> {jax.result_info = "y"}, !stablehlo.token) {
    %zero = stablehlo.constant dense<0.0> : tensor<f32> loc(#op)
    %list = stablehlo.constant dense<[[1.5, -2.0], [0x7F800000, 4.0e-3]]> : tensor<2x2xf32>
    %image = chlo.constant dense<"0x0000803F000000400000404000008040"> : tensor<1x4x1xf32>
    %kernel = stablehlo.constant dense<1.0> : tensor<2x1x1xf32>
    %0 = stablehlo.add %m, %list : tensor<2x2xf32>
    %1 = chlo.erf %v : tensor<2xf32> -> tensor<2xf32>
    %2 = chlo.square %1 : tensor<2xf32> -> tensor<2xf32>
    %3 = stablehlo.compare LT, %v, %2, TOTALORDER : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    %4 = stablehlo.select %3, %v, %2 : tensor<2xi1>, tensor<2xf32>
    %5 = stablehlo.clamp %zero, %4, %v : (tensor<f32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %6 = stablehlo.convert %5 : (tensor<2xf32>) -> tensor<2xbf16>
    %7 = stablehlo.bitcast_convert %6 : (tensor<2xbf16>) -> tensor<2x2xui8>
    %8 = stablehlo.iota dim = 0 : tensor<2xi32>
    %9 = stablehlo.broadcast %v, sizes = [3] : (tensor<2xf32>) -> tensor<3x2xf32>
    %10 = stablehlo.broadcast_in_dim %v, dims = [0] : (tensor<2xf32>) -> tensor<2x3xf32>
    %11 = stablehlo.transpose %10, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %12 = stablehlo.concatenate %9, %11, dim = 1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
    %13 = stablehlo.reverse %12, dims = [1] : tensor<3x4xf32>
    %14 = stablehlo.slice %13 [1:3, 0:4:2] : (tensor<3x4xf32>) -> tensor<2x2xf32>
    %15 = stablehlo.pad %v, %zero, low = [-1], high = [2], interior = [3] : (tensor<2xf32>, tensor<f32>) -> tensor<6xf32>
    %16 = stablehlo.dynamic_slice %15, %i, sizes = [2] : (tensor<6xf32>, tensor<i32>) -> tensor<2xf32>
    %17 = stablehlo.dynamic_update_slice %15, %16, %i : (tensor<6xf32>, tensor<2xf32>, tensor<i32>) -> tensor<6xf32>
    %18 = stablehlo.reshape %17 : (tensor<6xf32>) -> tensor<2x3xf32>
    %19 = stablehlo.get_dimension_size %18, dim = 1 : (tensor<2x3xf32>) -> tensor<i32>
    %20 = stablehlo.dot %m, %v, precision = [HIGH, HIGH] : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %21 = stablehlo.dot_general %m, %9, batching_dims = [0] x [1], contracting_dims = [] x [] : (tensor<2x2xf32>, tensor<3x2xf32>) -> tensor<2x2x3xf32>
    %22 = stablehlo.dot_general %m, %10, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = f32, rhs_precision_type = f32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %23 = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0], window = {stride = [2], pad = [[1, 3]], lhs_dilate = [2], rhs_dilate = [3], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x4x1xf32>, tensor<2x1x1xf32>) -> tensor<1x1x4xf32>
    %values, %indices = chlo.top_k(%v, k = 1) : tensor<2xf32> -> (tensor<1xf32>, tensor<1xi32>)
    %24 = stablehlo.reduce(%m init: %zero) applies stablehlo.add across dimensions = [1, 0] : (tensor<2x2xf32>, tensor<f32>) -> tensor<f32>
    %25:2 = stablehlo.reduce(%v init: %zero), (%8 init: %i) across dimensions = [0] : (tensor<2xf32>, tensor<2xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
     reducer(%a: tensor<f32>, %c: tensor<f32>) (%b: tensor<i32>, %d: tensor<i32>) {
      stablehlo.return %c, %b : tensor<f32>, tensor<i32>
    }
    %26:2 = stablehlo.while(%a = %i, %b = %v) : tensor<i32>, tensor<2xf32> attributes {unknown.flag}
    cond {
      %more = stablehlo.compare LT, %a, %25#1 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      stablehlo.return %19, %20 : tensor<i32>, tensor<2xf32>
    }
    %27 = stablehlo.tuple %26#1, %t : tuple<tensor<2xf32>, !stablehlo.token>
    %28 = stablehlo.get_tuple_element %27[0] : (tuple<tensor<2xf32>, !stablehlo.token>) -> tensor<2xf32>
    %29:2 = stablehlo.optimization_barrier %28, %m : tensor<2xf32>, tensor<2x2xf32>
    %30:2 = call @"twice it"(%29#0) : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
    %31:2 = stablehlo.composite "my.twice" %30#1 {decomposition = @"twice it"} : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
    %32 = sdy.sharding_constraint %31#0 <@mesh, [{"x"}]> : tensor<2xf32>
    sdy.sharding_group %32 group_id=0 : tensor<2xf32>
    %33 = sdy.manual_computation(%32) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%a: tensor<2xf32>) {
      sdy.return %a : tensor<2xf32>
    } : (tensor<2xf32>) -> tensor<2xf32>
    stablehlo.custom_call @print(%33) {backend_config = "a\0A\"b\"", has_side_effect = true} : (tensor<2xf32>) -> ()
    %34 = stablehlo.custom_call @scale(%33) {api_version = 4 : i32, backend_config = {by = 2 : i64}} : (tensor<2xf32>) -> tensor<2xf32>
    %35 = stablehlo.create_token : !stablehlo.token
    %36 = stablehlo.after_all %t, %35 : !stablehlo.token
    return %34, %36 : tensor<2xf32>, !stablehlo.token
  }
}
#frame = loc("model.py":3:5 to :9)
#op = loc("jit(f)/zeros"(callsite("f"(#frame) at "train.py":7:1)))
