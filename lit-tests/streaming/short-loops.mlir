// Short loops that are unrolled, and elements that lie side by side.

// RUN: %explain | FileCheck %s

// The two neighbours of a window come in one access.
// RUN: %check pool --arg 3 --arg 8 --arg 64 --arg random:3x16x128 --arg random:3x8x64 %traffic 24576 launches=1 loads=1 stores=0.25 width=16
// RUN: %check pool --arg 3 --arg 5 --arg 7 --arg random:3x11x15 --arg random:3x5x7 %on-device
// CHECK-LABEL: in @pool: offloaded
// CHECK-NEXT: kernel: streaming
func.func @pool(%planes: index, %m: index, %n: index, %X: memref<?x?x?xf32>, %Y: memref<?x?x?xf32>) {
  affine.for %k = 0 to %planes {
    affine.for %i = 0 to %m {
      affine.for %j = 0 to %n {
        %0 = arith.constant 0.0 : f32
        affine.store %0, %Y[%k, %i, %j] : memref<?x?x?xf32>
        affine.for %p = 0 to 2 {
          affine.for %q = 0 to 2 {
            %1 = affine.load %Y[%k, %i, %j] : memref<?x?x?xf32>
            %2 = affine.load %X[%k, 2 * %i + %p, 2 * %j + %q] : memref<?x?x?xf32>
            %3 = arith.addf %1, %2 : f32
            affine.store %3, %Y[%k, %i, %j] : memref<?x?x?xf32>
          }
        }
      }
    }
  }
  return
}

// A record is one access.
// RUN: %check advance --arg 1024 --arg random:1024x4 --arg random:1024x4 --arg random:1024 %traffic 16384 launches=1 loads=2 stores=1.25 width=16
// CHECK-LABEL: in @advance: offloaded
// CHECK-NEXT: kernel: streaming
func.func @advance(%n: index, %P: memref<?x4xf32>, %V: memref<?x4xf32>, %E: memref<?xf32>) {
  affine.for %i = 0 to %n {
    %energy = arith.constant 0.0 : f32
    %energy_1 = affine.for %c = 0 to 4 iter_args(%energy_in = %energy) -> f32 {
      %0 = affine.load %P[%i, %c] : memref<?x4xf32>
      %1 = affine.load %V[%i, %c] : memref<?x4xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %P[%i, %c] : memref<?x4xf32>
      %3 = affine.load %V[%i, %c] : memref<?x4xf32>
      %4 = affine.load %V[%i, %c] : memref<?x4xf32>
      %5 = arith.mulf %3, %4 : f32
      %energy_2 = arith.addf %energy_in, %5 : f32
      affine.yield %energy_2 : f32
    }
    affine.store %energy_1, %E[%i] : memref<?xf32>
  }
  return
}

// Even and odd elements are told apart, also in place.
// RUN: %check rotate --arg 8 --arg 128 --arg random:8x256 %traffic 8192 launches=1 loads=1 stores=1 width=16
// CHECK-LABEL: in @rotate: offloaded
// CHECK-NEXT: kernel: streaming
func.func @rotate(%m: index, %n: index, %X: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %even = affine.load %X[%i, 2 * %j] : memref<?x?xf32>
      %odd = affine.load %X[%i, 2 * %j + 1] : memref<?x?xf32>
      %0 = arith.subf %even, %odd fastmath<reassoc> : f32
      affine.store %0, %X[%i, 2 * %j] : memref<?x?xf32>
      %1 = arith.addf %even, %odd fastmath<reassoc> : f32
      affine.store %1, %X[%i, 2 * %j + 1] : memref<?x?xf32>
    }
  }
  return
}

// The outer loop is the short one, and the data are still read once.
// RUN: %check bins --arg 8192 --arg random:8192 --arg random:10 --arg random:10 %traffic 32768 launches=2 loads=1.3
// CHECK-LABEL: in @bins: offloaded
// CHECK-NEXT: kernel: streaming
func.func @bins(%n: index, %X: memref<?xf32>, %edges: memref<10xf32>, %counts: memref<10xi32>) {
  affine.for %b = 0 to 10 {
    affine.for %i = 0 to %n {
      %0 = affine.load %counts[%b] : memref<10xi32>
      %1 = affine.load %X[%i] : memref<?xf32>
      %2 = affine.load %edges[%b] : memref<10xf32>
      %3 = arith.cmpf olt, %1, %2 : f32
      %4 = arith.constant 1 : i32
      %5 = arith.constant 0 : i32
      %6 = arith.select %3, %4, %5 : i32
      %7 = arith.addi %0, %6 : i32
      affine.store %7, %counts[%b] : memref<10xi32>
    }
  }
  return
}

// Of equal keys the first in the source wins, which is not the first of the first copy.
// RUN: python3 -c "import numpy; numpy.save('%t.npy', numpy.float32([0, 0, 1] * 40))"
// RUN: %check first_peak --arg 100 --arg %t.npy --arg random:2
// CHECK-LABEL: in @first_peak: not offloaded
func.func @first_peak(%n: index, %X: memref<?xf32>, %found: memref<2xf32>) {
  affine.for %i = 0 to %n {
    affine.for %p = 0 to 3 {
      %x = affine.load %X[%i + %p] : memref<?xf32>
      %0 = affine.load %found[0] : memref<2xf32>
      %wins = arith.cmpf ogt, %x, %0 : f32
      %1 = affine.load %found[0] : memref<2xf32>
      %2 = arith.select %wins, %x, %1 : f32
      affine.store %2, %found[0] : memref<2xf32>
      %3 = arith.index_cast %i : index to i64
      %4 = arith.sitofp %3 : i64 to f32
      %5 = affine.load %found[1] : memref<2xf32>
      %6 = arith.select %wins, %4, %5 : f32
      affine.store %6, %found[1] : memref<2xf32>
    }
  }
  return
}
