// Sweeps of radius 4 in three dimensions, of which a block's registers hold only one. Each is a pass, in place.

// RUN: %explain --arch sm_90a | FileCheck %s

// RUN: bash %S/Inputs/traffic %s:waves 2 37 random:37x37x37 random:37x37x37
// CHECK-LABEL: in @waves: offloaded
// CHECK-COUNT-2: each pass runs a part of a step
// CHECK: parameters: terrace.depth = 1, terrace.split = 1
func.func @waves(%steps: index, %n: index, %u: memref<?x?x?xf32>, %v: memref<?x?x?xf32>) {
  affine.for %t = 0 to %steps {
    affine.parallel (%i, %j, %k) = (4, 4, 4) to (symbol(%n) - 4, symbol(%n) - 4, symbol(%n) - 4) {
      %old = affine.load %v[%i, %j, %k] : memref<?x?x?xf32>
      %new = affine.for %d = -4 to 5 iter_args(%sum = %old) -> f32 {
        %z = affine.load %u[%i + %d, %j, %k] : memref<?x?x?xf32>
        %y = affine.load %u[%i, %j + %d, %k] : memref<?x?x?xf32>
        %x = affine.load %u[%i, %j, %k + %d] : memref<?x?x?xf32>
        %0 = arith.subf %z, %sum : f32
        %1 = arith.subf %y, %x : f32
        %2 = arith.addf %0, %1 : f32
        affine.yield %2 : f32
      }
      affine.store %new, %v[%i, %j, %k] : memref<?x?x?xf32>
    }
    affine.parallel (%i, %j, %k) = (4, 4, 4) to (symbol(%n) - 4, symbol(%n) - 4, symbol(%n) - 4) {
      %old = affine.load %u[%i, %j, %k] : memref<?x?x?xf32>
      %new = affine.for %d = -4 to 5 iter_args(%sum = %old) -> f32 {
        %z = affine.load %v[%i + %d, %j, %k] : memref<?x?x?xf32>
        %y = affine.load %v[%i, %j + %d, %k] : memref<?x?x?xf32>
        %x = affine.load %v[%i, %j, %k + %d] : memref<?x?x?xf32>
        %0 = arith.subf %z, %sum : f32
        %1 = arith.subf %y, %x : f32
        %2 = arith.addf %0, %1 : f32
        affine.yield %2 : f32
      }
      affine.store %new, %u[%i, %j, %k] : memref<?x?x?xf32>
    }
  }
  return
}

// So is such a sweep without a time loop.
// RUN: bash %S/Inputs/traffic %s:once 37 random:37x37x37 random:37x37x37
// CHECK-LABEL: in @once: offloaded
// CHECK: each pass runs a part of a step
func.func @once(%n: index, %u: memref<?x?x?xf32>, %v: memref<?x?x?xf32>) {
  affine.parallel (%i, %j, %k) = (4, 4, 4) to (symbol(%n) - 4, symbol(%n) - 4, symbol(%n) - 4) {
    %old = affine.load %v[%i, %j, %k] : memref<?x?x?xf32>
    %new = affine.for %d = -4 to 5 iter_args(%sum = %old) -> f32 {
      %z = affine.load %u[%i + %d, %j, %k] : memref<?x?x?xf32>
      %y = affine.load %u[%i, %j + %d, %k] : memref<?x?x?xf32>
      %x = affine.load %u[%i, %j, %k + %d] : memref<?x?x?xf32>
      %0 = arith.subf %z, %sum : f32
      %1 = arith.subf %y, %x : f32
      %2 = arith.addf %0, %1 : f32
      affine.yield %2 : f32
    }
    affine.store %new, %v[%i, %j, %k] : memref<?x?x?xf32>
  }
  return
}
