// Time loops that are nearly stencils, and must not be tiled as such.

// RUN: %explain | FileCheck %s --implicit-check-not='kernel: stencil'

// The first statement reads what the second wrote in the iteration before.
// RUN: %check interleaved --arg 3 --arg random:9x40 --arg random:9x40
// CHECK: in @interleaved:
func.func @interleaved(%steps: index, %u: memref<9x40xi32>, %v: memref<9x40xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to 8 {
      affine.for %j = 0 to 40 {
        %0 = affine.load %u[%i - 1, %j] : memref<9x40xi32>
        %1 = affine.load %u[%i + 1, %j] : memref<9x40xi32>
        %2 = arith.addi %0, %1 : i32
        affine.store %2, %v[%i, %j] : memref<9x40xi32>
      }
      affine.for %j = 0 to 40 {
        %0 = affine.load %v[%i, %j] : memref<9x40xi32>
        affine.store %0, %u[%i, %j] : memref<9x40xi32>
      }
    }
  }
  return
}

// The ends are neighbours.
// RUN: %check periodic --arg 3 --arg random:100 --arg random:100
// CHECK: in @periodic:
func.func @periodic(%steps: index, %u: memref<100xi32>, %v: memref<100xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to 100 {
      %0 = affine.load %u[(%i + 1) mod 100] : memref<100xi32>
      affine.store %0, %v[%i] : memref<100xi32>
    }
    memref.copy %v, %u : memref<100xi32> to memref<100xi32>
  }
  return
}

// The domain shrinks with time.
// RUN: %check shrinking --arg 3 --arg random:100 --arg random:100
// CHECK: in @shrinking:
func.func @shrinking(%steps: index, %u: memref<100xi32>, %v: memref<100xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = affine_map<(t) -> (t)>(%t) to 99 {
      %0 = affine.load %u[%i + 1] : memref<100xi32>
      affine.store %0, %v[%i] : memref<100xi32>
    }
    memref.copy %v, %u : memref<100xi32> to memref<100xi32>
  }
  return
}

// A halo's meaningless values could be divisors of zero.
// CHECK: in @dividing:
func.func @dividing(%steps: index, %u: memref<100xi32>, %v: memref<100xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to 99 {
      %0 = affine.load %u[%i] : memref<100xi32>
      %1 = affine.load %u[%i + 1] : memref<100xi32>
      %2 = arith.divui %0, %1 : i32
      affine.store %2, %v[%i] : memref<100xi32>
    }
    memref.copy %v, %u : memref<100xi32> to memref<100xi32>
  }
  return
}
