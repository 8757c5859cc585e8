// What crosses between host and device. The simulator must print the same values as the run-time library.
// RUN: %build-mock
// RUN: %mock terrace run %s --target cuda | FileCheck %s --match-full-lines
// RUN: %mock MOCK_CUDA_QUIET=1 terrace run %s --target cuda > %t
// RUN: terrace run %s --target sim | diff %t -
// RUN: %if gpu %{ terrace run %s --target cuda | diff %t - %}
// RUN: for call in cuPointerGetAttributes cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 cuMemcpyDtoDAsync_v2 cuMemcpy2DUnaligned_v2 cuMemsetD32Async; do \
// RUN:   %mock MOCK_CUDA_FAIL=$call:700 not terrace run %s --target cuda 2>&1 | grep "error: $call failed" || exit 1; \
// RUN: done

!matrix = memref<4x4xi32>
!odd_columns = memref<4x2xi32, strided<[4, 2], offset: 1>>

func.func private @show(%A: !matrix) {
  %flat = memref.collapse_shape %A [[0, 1]] : !matrix into memref<16xi32>
  %all = affine.vector_load %flat[0] : memref<16xi32>, vector<16xi32>
  vector.print %all : vector<16xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %true = arith.constant true
  %false = arith.constant false
  %seven = arith.constant 7 : i32
  %eight = arith.constant 8 : i32
  %A = memref.alloca() : !matrix
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %row = arith.index_cast %i : index to i32
      affine.store %row, %A[%i, %j] : !matrix
    }
  }

  // Only the named rows move, and the device's row 0 would be aligned.
  // CHECK:      allocate buffer0 of 256
  // CHECK-NEXT: upload buffer0[16 to 48]
  // CHECK-NEXT: fill buffer0[16 to 48]
  // CHECK-NEXT: download buffer0[32 to 48]
  // CHECK-NEXT: ( 0, 0, 0, 0, 1, 1, 1, 1, 7, 7, 7, 7, 3, 3, 3, 3 )
  %rows = offload.map %A[%c1 to %c3] copy(%true) : !matrix
  %middle = memref.subview %rows[1, 0] [2, 4] [1, 1] : !matrix to memref<2x4xi32, strided<[4, 1], offset: 4>>
  gpu.memset %middle, %seven : memref<2x4xi32, strided<[4, 1], offset: 4>>, i32
  offload.unmap %rows to %A[%c2 to %c3] copy(%true) : !matrix
  call @show(%A) : (!matrix) -> ()

  // An empty range moves nothing.
  %none = offload.map %A[%c3 to %c1] copy(%true) : !matrix
  offload.unmap %none to %A[%c3 to %c1] copy(%true) : !matrix

  // The buffer is used again, and the gaps of a view keep what the host has.
  // CHECK-NOT: allocate
  // CHECK:     ( 0, 8, 0, 8, 1, 8, 1, 8, 7, 8, 7, 8, 3, 8, 3, 8 )
  %odd = memref.subview %A[0, 1] [4, 2] [1, 2] : !matrix to !odd_columns
  %mapped = offload.map %odd[%c0 to %c4] copy(%false) : !odd_columns
  gpu.memset %mapped, %eight : !odd_columns, i32
  offload.unmap %mapped to %odd[%c0 to %c4] copy(%true) : !odd_columns
  call @show(%A) : (!matrix) -> ()

  // Device data is its own mapping. Tokens only order the work, which is in order anyway.
  // CHECK-NEXT: allocate buffer1 of 256
  // CHECK-NEXT: upload buffer0[0 to 64]
  // CHECK-NEXT: copy from buffer0[0 to 64]
  // CHECK-NEXT: copy to buffer1[0 to 64]
  // CHECK-NEXT: synchronize
  %start = gpu.wait async
  %B, %t0 = gpu.alloc async [%start] () : !matrix
  %C, %t1 = gpu.alloc async [%t0] () : !matrix
  %t2 = gpu.memcpy async [%t1] %B, %A : !matrix, !matrix
  %t3 = scf.for %once = %c0 to %c1 step %c1 iter_args(%before = %t2) -> !gpu.async.token {
    %after = gpu.memcpy async [%before] %C, %B : !matrix, !matrix
    scf.yield %after : !gpu.async.token
  }
  gpu.wait [%t3]
  %same = offload.map %C[%c0 to %c4] copy(%true) : !matrix
  offload.unmap %same to %C[%c0 to %c4] copy(%true) : !matrix

  // A copy between layouts.
  // CHECK-NEXT: download buffer1[0 to 64]
  // CHECK-NEXT: ( 0, 1, 7, 3, 8, 8, 8, 8, 0, 1, 7, 3, 8, 8, 8, 8 )
  %transposed = memref.transpose %C (i, j) -> (j, i) : !matrix to memref<4x4xi32, strided<[1, 4]>>
  gpu.memcpy %A, %transposed : !matrix, memref<4x4xi32, strided<[1, 4]>>
  call @show(%A) : (!matrix) -> ()
  gpu.dealloc %B : !matrix
  gpu.dealloc %C : !matrix

  // CHECK-NEXT: 1
  // CHECK-NEXT: 0
  // CHECK-NEXT: 1
  // CHECK-NEXT: 0
  %apart = offload.disjoint %A[%c0 to %c2], %odd[%c2 to %c4] : !matrix, !odd_columns
  %touching = offload.disjoint %A[%c0 to %c3], %odd[%c2 to %c4] : !matrix, !odd_columns
  %windows = memref.reinterpret_cast %A to offset: [0], sizes: [4, 4], strides: [3, 1] : !matrix to memref<4x4xi32, strided<[3, 1]>>
  %distinct = offload.injective %odd : !odd_columns
  %repeating = offload.injective %windows : memref<4x4xi32, strided<[3, 1]>>
  vector.print %apart : i1
  vector.print %touching : i1
  vector.print %distinct : i1
  vector.print %repeating : i1
  return
}
