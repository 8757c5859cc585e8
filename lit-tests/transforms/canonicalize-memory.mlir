// RUN: terrace opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @sizes
// CHECK: return %c4, %arg0, %arg1
func.func @sizes(%n: index, %k: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = memref.alloc(%n) : memref<4x?xf32>
  %1 = memref.subview %0[0, 0] [1, %k] [1, 1] : memref<4x?xf32> to memref<?xf32, strided<[1]>>
  %2 = memref.dim %0, %c0 : memref<4x?xf32>
  %3 = memref.dim %0, %c1 : memref<4x?xf32>
  %4 = memref.dim %1, %c0 : memref<?xf32, strided<[1]>>
  return %2, %3, %4 : index, index, index
}

// CHECK-LABEL: @unread_buffer
// CHECK-NEXT: return
func.func @unread_buffer(%x: f32) {
  %0 = memref.alloc() : memref<f32>
  memref.store %x, %0[] : memref<f32>
  memref.dealloc %0 : memref<f32>
  return
}

// CHECK-LABEL: @casts
// CHECK: %[[CAST:.*]] = memref.cast
// CHECK: memref.store %[[CAST]], %arg1[]
// CHECK: affine.load %arg0[1] : memref<4xf32>
func.func @casts(%m: memref<4xf32>, %cell: memref<memref<?xf32>>) -> f32 {
  %0 = memref.cast %m : memref<4xf32> to memref<?xf32>
  memref.store %0, %cell[] : memref<memref<?xf32>>
  %1 = affine.load %0[1] : memref<?xf32>
  return %1 : f32
}

// CHECK-LABEL: @subscripts
// CHECK: affine.for %[[I:.*]] = 0 to 8
// CHECK-NEXT: affine.store %arg2, %arg0[%[[I]] * 3 + symbol(%arg1), 8]
func.func @subscripts(%m: memref<?x?xf32>, %n: index, %x: f32) {
  %c8 = arith.constant 8 : index
  affine.for %i = 0 to %c8 {
    %0 = affine.apply affine_map<(d0)[s0] -> (d0 * 2 + s0)>(%i)[%n]
    affine.store %x, %m[%0 + %i, symbol(%c8)] : memref<?x?xf32>
  }
  return
}

// Folding leaves the count where a symbol was, which no affine op allows.
// CHECK-LABEL: @symbol_becomes_count
// CHECK: affine.for %[[I:.*]] = 0 to 8
// CHECK-NEXT: arith.addi %[[I]], %c1
func.func @symbol_becomes_count() {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 8 {
    %0 = arith.addi %i, %c0 : index
    %1 = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%0]
    vector.print %1 : index
  }
  return
}
