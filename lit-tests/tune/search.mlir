// Tiny tiles load each operand many times, so the search must move away from the attributes as given.
// DEFINE: %{arguments} = --entry product --arg random:32x24 --arg random:24x32 --arg random:32x32
// RUN: terrace tune %s --target sim %{arguments} --budget 1000 -o %t.mlir 2>&1 | FileCheck %s --check-prefix=LOG
// RUN: FileCheck %s < %t.mlir
// RUN: terrace run %t.mlir --target sim %{arguments} --check
// RUN: terrace build %s --target cuda --offload always --emit ptx -o %t.given.ptx
// RUN: terrace build %t.mlir --target cuda --offload always --emit ptx -o - | not diff -q %t.given.ptx -

// LOG: cost {{[0-9]+}} as given
// LOG-NEXT: cost {{[0-9]+}} line [[#]]:
// LOG: candidates, 0 wrong; no neighbour is faster
// LOG-NEXT: best: cost {{[0-9]+}}, {{[1-9]\.[0-9]+}}x as fast; line

// Without time, the program stays as it is.
// RUN: terrace opt %s -o %t.given.mlir
// RUN: terrace tune %s --target sim %{arguments} --budget 0 2> %t.log | diff %t.given.mlir -
// RUN: grep '1 candidates, 0 wrong; the budget is spent' %t.log

// On this GPU, all kernels but the first subtract where they should add.
// RUN: %build-mock && rm -f %t.first
// RUN: %emulate bash -c 'export MOCK_CUDA_COMPILER="bash %S/Inputs/spoil-all-but-first %t.first | $MOCK_CUDA_COMPILER"; \
// RUN:   terrace tune %s --entry diagonal --arg random:300x300 --arg 1.0 --budget 1000 2> %t.log' | diff %t.given.mlir -
// RUN: FileCheck %s --check-prefix=WRONG < %t.log
// WRONG: ms as given
// WRONG: wrong (argument 0 at [0, 0] is
// WRONG: ms, 1.00x as fast; as given

// RUN: not terrace tune %s --target sim --entry nothing 2>&1 | grep 'error: the function offloads no nest'
// RUN: %if no-gpu %{ not terrace tune %s %{arguments} 2>&1 | grep 'error: no GPU.*--target sim' %}

!matrix = memref<?x?xf32>

// CHECK-LABEL: @product
// CHECK: } {terrace.
// CHECK-NOT: array<i64: 4, 4>}
func.func @product(%A: !matrix, %B: !matrix, %C: !matrix) {
  affine.for %i = 0 to 32 {
    affine.for %j = 0 to 32 {
      affine.for %k = 0 to 24 {
        %a = affine.load %A[%i, %k] : !matrix
        %b = affine.load %B[%k, %j] : !matrix
        %c = affine.load %C[%i, %j] : !matrix
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : !matrix
      }
    }
  } {terrace.tile = array<i64: 4, 4>, terrace.threads = array<i64: 4, 4>}
  return
}

// CHECK-LABEL: @diagonal
// CHECK-NOT: terrace.
func.func @diagonal(%A: !matrix, %x: f32) {
  affine.for %i = 0 to 300 {
    %a = affine.load %A[%i, %i] : !matrix
    %sum = arith.addf %a, %x : f32
    affine.store %sum, %A[%i, %i] : !matrix
  }
  return
}

func.func @nothing() {
  return
}
