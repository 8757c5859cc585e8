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

// The ends are neighbours, but so are points that are half the ring apart.
// RUN: %check opposite --arg 3 --arg random:100 --arg random:100
// CHECK: in @opposite:
func.func @opposite(%steps: index, %u: memref<100xi32>, %v: memref<100xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to 100 {
      %0 = affine.load %u[(%i + 1) mod 100] : memref<100xi32>
      %1 = affine.load %u[(%i + 50) mod 100] : memref<100xi32>
      %2 = arith.subi %0, %1 : i32
      affine.store %2, %v[%i] : memref<100xi32>
    }
    memref.copy %v, %u : memref<100xi32> to memref<100xi32>
  }
  return
}

// A diagonal neighbour has the same colour.
// RUN: %check same_colour --arg 3 --arg random:9x40
// CHECK: in @same_colour:
func.func @same_colour(%steps: index, %u: memref<9x40xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to 9 {
      affine.for %j = affine_map<(i) -> (1 + i mod 2)>(%i) to 40 step 2 {
        %0 = affine.load %u[%i - 1, %j - 1] : memref<9x40xi32>
        %1 = affine.load %u[%i, %j] : memref<9x40xi32>
        %2 = arith.addi %0, %1 : i32
        affine.store %2, %u[%i, %j] : memref<9x40xi32>
      }
    }
  }
  return
}

// Only an array that never changes is read at a neighbour.
// CHECK: in @bins:
func.func @bins(%n: index, %x: memref<?xi32>, %edges: memref<?xi32>, %sums: memref<?xi32>) {
  affine.for %i = 0 to %n {
    affine.for %b = 0 to 16 {
      %0 = affine.load %x[%i] : memref<?xi32>
      %1 = affine.load %edges[%b + 1] : memref<?xi32>
      %2 = affine.load %sums[%b] : memref<?xi32>
      %3 = arith.minsi %0, %1 : i32
      %4 = arith.addi %2, %3 : i32
      affine.store %4, %sums[%b] : memref<?xi32>
    }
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
