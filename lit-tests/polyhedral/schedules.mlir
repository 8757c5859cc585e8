// Schedules that differ from the source's loops.

// RUN: %explain | FileCheck %s

// In place: only a wavefront is parallel. With no shared memory for its tiles, each diagonal is a launch.
// RUN: %check wavefront --arg 19 --arg 23 --arg random:19x23 2>&1 | grep 'all kernels: launches=39'
// CHECK-LABEL: in @wavefront: offloaded
// CHECK-NEXT: kernel: elementwise, {{.*}} host loops 1
func.func @wavefront(%m: index, %n: index, %A: memref<?x?xi32>) {
  affine.for %i = 1 to %m {
    affine.for %j = 1 to %n {
      %above = affine.load %A[%i - 1, %j] : memref<?x?xi32>
      %left = affine.load %A[%i, %j - 1] : memref<?x?xi32>
      %sum = arith.addi %above, %left : i32
      affine.store %sum, %A[%i, %j] : memref<?x?xi32>
    }
  } {terrace.shared_bytes = 0}
  return
}

// Threads go along the rows of the arrays, whichever loop that is: each request is one whole line.
// RUN: %check column_major --arg random:8x32 2>&1 | grep 'all kernels: .* store-requests=8 store-sectors=32 '
func.func @column_major(%A: memref<8x32xi32>) {
  affine.for %j = 0 to 32 {
    affine.for %i = 0 to 8 {
      %x = arith.index_cast %j : index to i32
      affine.store %x, %A[%i, %j] : memref<8x32xi32>
    }
  }
  return
}

// A guard with a modulus, on a skewed point, in a loop that is cut into strips. The modulus must be taken of the point,
// and not of the block.
// RUN: %check lattice --arg 16 --arg 8 --arg 37 --arg 64 --arg random --arg random %on-device
func.func @lattice(%l: index, %m: index, %n: index, %o: index, %A: memref<17x64x40xf32>, %B: memref<1x20x64xf32>) {
  %one = arith.constant 1.0 : f32
  affine.for %t = 0 to %l step 3 {
    affine.for %i = 0 to min affine_map<(t)[m] -> (m, t)>(%t)[%m] {
      affine.for %j = 2 to %n {
        %b = affine.load %B[0, %i, %j] : memref<1x20x64xf32>
        affine.store %b, %A[%i, %j, %t] : memref<17x64x40xf32>
      }
      affine.for %j = 0 to %o {
        affine.if affine_set<(i) : (i mod 3 == 0)>(%i) {
          affine.store %one, %A[%i, %j, 15] : memref<17x64x40xf32>
        }
      }
    }
  }
  return
}

// isl finds no wavefront here but one that skews by a loop's extent, and would launch millions of empty kernels.
// RUN: %check own_loops --arg 128 --arg random %on-host
// CHECK-LABEL: in @own_loops: not offloaded
func.func @own_loops(%n: index, %A: memref<128x131xi32>) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 128 {
      %total = affine.for %k = 0 to 8 iter_args(%sum = %one) -> i32 {
        %a = affine.load %A[%k, %i] : memref<128x131xi32>
        %next = arith.addi %sum, %a : i32
        affine.yield %next : i32
      }
      affine.store %total, %A[%i, %j] : memref<128x131xi32>
    }
  }
  return
}
