// A dense layer on tensors, relu(x W + b). Upstream's mlir-opt lowers linalg to loops, and terrace reads them from a pipe:
//
//   mlir-opt-22 examples/layer.mlir \
//       --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" \
//       --convert-linalg-to-affine-loops |
//     terrace run - --entry layer --arg random --arg random --arg random --check --output-dir layer

func.func @layer(%x: tensor<64x96xf32>, %W: tensor<96x128xf32>, %b: tensor<128xf32>) -> tensor<64x128xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<64x128xf32>
  %bias = linalg.broadcast ins(%b : tensor<128xf32>) outs(%empty : tensor<64x128xf32>) dimensions = [0]
  %sum = linalg.matmul ins(%x, %W : tensor<64x96xf32>, tensor<96x128xf32>)
                       outs(%bias : tensor<64x128xf32>) -> tensor<64x128xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
                      outs(%sum : tensor<64x128xf32>) {
  ^bb0(%value: f32):
    %positive = arith.maximumf %value, %zero : f32
    linalg.yield %positive : f32
  } -> tensor<64x128xf32>
  return %y : tensor<64x128xf32>
}
