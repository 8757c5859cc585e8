// A stride applies to the memory space with the lower number. Upstream cannot run these ops.
// RUN: terrace run %s --target interp | FileCheck %s --match-full-lines

memref.global @numbers : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %slow = memref.get_global @numbers : memref<3x4xi32>
  %fast = memref.alloca() : memref<4xi32, 1>
  %tag = memref.alloca() : memref<i32>

  // CHECK: ( 5, 6, 9, 10 )
  affine.dma_start %slow[1, 1], %fast[0], %tag[], %c4, %c4, %c2 : memref<3x4xi32>, memref<4xi32, 1>, memref<i32>
  affine.dma_wait %tag[], %c4 : memref<i32>
  %tile = vector.load %fast[%c0] : memref<4xi32, 1>, vector<4xi32>
  vector.print %tile : vector<4xi32>

  // CHECK-NEXT: ( ( 0, 1, 5, 6 ), ( 4, 5, 9, 10 ), ( 9, 10, 10, 11 ) )
  memref.dma_start %fast[%c0], %slow[%c0, %c2], %c4, %tag[], %c4, %c2 : memref<4xi32, 1>, memref<3x4xi32>, memref<i32>
  memref.dma_start %fast[%c2], %slow[%c2, %c0], %c2, %tag[] : memref<4xi32, 1>, memref<3x4xi32>, memref<i32>
  memref.dma_wait %tag[], %c4 : memref<i32>
  %all = vector.load %slow[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  vector.print %all : vector<3x4xi32>
  return
}
