// The flags that the error recommends give a file that terrace reads.
// RUN: not terrace opt %s 2> %t.error
// RUN: FileCheck %s < %t.error
// RUN: sed -n "s/.*with 'mlir-opt \(.*\)'/\1/p" %t.error | xargs mlir-opt %s | terrace opt | grep -c affine.for | grep -x 3

// CHECK: error: unknown op 'linalg.matmul'
func.func @f(%a: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
