// Factorisations and solves, on a matrix whose diagonal dominates.

// RUN: %explain | FileCheck %s
// RUN: python3 -c "import numpy as n; n.save('%t.npy', n.random.default_rng(1).random((77, 77)) + 77 * n.eye(77))"

// Row by row, with the diagonal in loops of its own. Each panel but the last is followed by its updates.
// RUN: %check cholesky --arg 77 --arg %t.npy 2>&1 | grep '^all kernels: launches=7 '
// CHECK-LABEL: in @cholesky: offloaded
// CHECK-NEXT: kernel: elimination, tile 16x16, {{.*}} host loops 1
// CHECK-NEXT: panels of 32 steps
// CHECK: kernel: contraction, {{.*}} host loops 1
func.func @cholesky(%n: index, %A: memref<?x?xf64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      affine.for %k = 0 to affine_map<(d0) -> (d0)>(%j) {
        %0 = affine.load %A[%i, %j] : memref<?x?xf64>
        %1 = affine.load %A[%i, %k] : memref<?x?xf64>
        %2 = affine.load %A[%j, %k] : memref<?x?xf64>
        %3 = arith.mulf %1, %2 : f64
        %4 = arith.subf %0, %3 : f64
        affine.store %4, %A[%i, %j] : memref<?x?xf64>
      }
      %5 = affine.load %A[%i, %j] : memref<?x?xf64>
      %6 = affine.load %A[%j, %j] : memref<?x?xf64>
      %7 = arith.divf %5, %6 : f64
      affine.store %7, %A[%i, %j] : memref<?x?xf64>
    }
    affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) {
      %8 = affine.load %A[%i, %i] : memref<?x?xf64>
      %9 = affine.load %A[%i, %k] : memref<?x?xf64>
      %10 = affine.load %A[%i, %k] : memref<?x?xf64>
      %11 = arith.mulf %9, %10 : f64
      %12 = arith.subf %8, %11 : f64
      affine.store %12, %A[%i, %i] : memref<?x?xf64>
    }
    %13 = affine.load %A[%i, %i] : memref<?x?xf64>
    %14 = math.sqrt %13 : f64
    affine.store %14, %A[%i, %i] : memref<?x?xf64>
  } {terrace.side = 16, terrace.panel = 2}
  return
}

// L D L', with a vector of pivots, and a sum in a scalar.
// RUN: %check with_diagonal --arg 77 --arg %t.npy --arg random:77 %on-device
// CHECK-LABEL: in @with_diagonal: offloaded
// CHECK: kernel: elimination,
// CHECK: multiplies by reciprocals
func.func @with_diagonal(%n: index, %A: memref<?x?xf64>, %D: memref<?xf64>) {
  affine.for %j = 0 to %n {
    %d = memref.alloca() : memref<f64>
    %0 = affine.load %A[%j, %j] : memref<?x?xf64>
    affine.store %0, %d[] : memref<f64>
    affine.for %k = 0 to affine_map<(d0) -> (d0)>(%j) {
      %1 = affine.load %d[] : memref<f64>
      %2 = affine.load %A[%j, %k] : memref<?x?xf64>
      %3 = affine.load %A[%j, %k] : memref<?x?xf64>
      %4 = arith.mulf %2, %3 fastmath<reassoc,contract,afn,arcp> : f64
      %5 = affine.load %D[%k] : memref<?xf64>
      %6 = arith.mulf %4, %5 fastmath<reassoc,contract,afn,arcp> : f64
      %7 = arith.subf %1, %6 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %7, %d[] : memref<f64>
    }
    %8 = affine.load %d[] : memref<f64>
    affine.store %8, %D[%j] : memref<?xf64>
    affine.for %i = affine_map<(d0) -> (d0 + 1)>(%j) to %n {
      affine.for %k = 0 to affine_map<(d0) -> (d0)>(%j) {
        %9 = affine.load %A[%i, %j] : memref<?x?xf64>
        %10 = affine.load %A[%i, %k] : memref<?x?xf64>
        %11 = affine.load %A[%j, %k] : memref<?x?xf64>
        %12 = arith.mulf %10, %11 fastmath<reassoc,contract,afn,arcp> : f64
        %13 = affine.load %D[%k] : memref<?xf64>
        %14 = arith.mulf %12, %13 fastmath<reassoc,contract,afn,arcp> : f64
        %15 = arith.subf %9, %14 fastmath<reassoc,contract,afn,arcp> : f64
        affine.store %15, %A[%i, %j] : memref<?x?xf64>
      }
      %16 = affine.load %A[%i, %j] : memref<?x?xf64>
      %17 = affine.load %D[%j] : memref<?xf64>
      %18 = arith.divf %16, %17 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %18, %A[%i, %j] : memref<?x?xf64>
    }
  } {terrace.side = 32, terrace.panel = 1}
  return
}

// The multipliers are not stored. The right-hand side is a solve of its own, after the matrix.
// RUN: %check gauss --arg 77 --arg %t.npy --arg random:77 %on-device
// CHECK-LABEL: in @gauss: offloaded
// CHECK-NEXT: kernel: elimination, tile 16x16,
// CHECK: kernel: contraction,
// CHECK: kernel: elimination, tile 64,
func.func @gauss(%n: index, %A: memref<?x?xf64>, %b: memref<?xf64>) {
  affine.for %k = 0 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
    affine.for %i = affine_map<(d0) -> (d0 + 1)>(%k) to %n {
      %f = memref.alloca() : memref<f64>
      %0 = affine.load %A[%i, %k] : memref<?x?xf64>
      %1 = affine.load %A[%k, %k] : memref<?x?xf64>
      %2 = arith.divf %0, %1 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %2, %f[] : memref<f64>
      affine.for %j = affine_map<(d0) -> (d0 + 1)>(%k) to %n {
        %3 = affine.load %A[%i, %j] : memref<?x?xf64>
        %4 = affine.load %f[] : memref<f64>
        %5 = affine.load %A[%k, %j] : memref<?x?xf64>
        %6 = arith.mulf %4, %5 fastmath<reassoc,contract,afn,arcp> : f64
        %7 = arith.subf %3, %6 fastmath<reassoc,contract,afn,arcp> : f64
        affine.store %7, %A[%i, %j] : memref<?x?xf64>
      }
      %8 = affine.load %b[%i] : memref<?xf64>
      %9 = affine.load %f[] : memref<f64>
      %10 = affine.load %b[%k] : memref<?xf64>
      %11 = arith.mulf %9, %10 fastmath<reassoc,contract,afn,arcp> : f64
      %12 = arith.subf %8, %11 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %12, %b[%i] : memref<?xf64>
    }
  } {terrace.side = 16, terrace.panel = 2}
  return
}

// The sum starts with the unknown that is found last, so it is turned round.
// RUN: %check backward --arg 77 --arg %t.npy --arg random:77 --arg random:77 %on-device
// CHECK-LABEL: in @backward: offloaded
// CHECK: kernel: elimination, tile 64,
func.func @backward(%n: index, %U: memref<?x?xf64>, %b: memref<?xf64>, %x: memref<?xf64>) {
  affine.for %r = 0 to %n {
    %s = memref.alloca() : memref<f64>
    %0 = affine.load %b[symbol(%n) - 1 - %r] : memref<?xf64>
    affine.store %0, %s[] : memref<f64>
    affine.for %j = affine_map<(d0)[s0] -> (s0 - d0)>(%r)[%n] to %n {
      %1 = affine.load %s[] : memref<f64>
      %2 = affine.load %U[symbol(%n) - 1 - %r, %j] : memref<?x?xf64>
      %3 = affine.load %x[%j] : memref<?xf64>
      %4 = arith.mulf %2, %3 fastmath<reassoc,contract,afn,arcp> : f64
      %5 = arith.subf %1, %4 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %5, %s[] : memref<f64>
    }
    %6 = affine.load %s[] : memref<f64>
    %7 = affine.load %U[symbol(%n) - 1 - %r, symbol(%n) - 1 - %r] : memref<?x?xf64>
    %8 = arith.divf %6, %7 fastmath<reassoc,contract,afn,arcp> : f64
    affine.store %8, %x[symbol(%n) - 1 - %r] : memref<?xf64>
  }
  return
}

// Without `reassoc` it may not be.
// CHECK-LABEL: in @backward_in_order:
// CHECK-NOT: kernel: elimination
func.func @backward_in_order(%n: index, %U: memref<?x?xf64>, %x: memref<?xf64>) {
  affine.for %r = 0 to %n {
    affine.for %j = affine_map<(d0)[s0] -> (s0 - d0)>(%r)[%n] to %n {
      %0 = affine.load %x[symbol(%n) - 1 - %r] : memref<?xf64>
      %1 = affine.load %U[symbol(%n) - 1 - %r, %j] : memref<?x?xf64>
      %2 = affine.load %x[%j] : memref<?xf64>
      %3 = arith.mulf %1, %2 : f64
      %4 = arith.subf %0, %3 : f64
      affine.store %4, %x[symbol(%n) - 1 - %r] : memref<?xf64>
    }
  }
  return
}

// A thread for each right-hand side would be legal too, and far slower.
// RUN: %check many_sides --arg 77 --arg 35 --arg %t.npy --arg random:77x35 %on-device
// CHECK-LABEL: in @many_sides: offloaded
// CHECK-NEXT: kernel: elimination, tile 32x32,
// CHECK-NOT: reciprocals
// CHECK: kernel: contraction,
func.func @many_sides(%n: index, %m: index, %L: memref<?x?xf64>, %B: memref<?x?xf64>) {
  affine.for %j = 0 to %m {
    affine.for %i = 0 to %n {
      affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) {
        %0 = affine.load %B[%i, %j] : memref<?x?xf64>
        %1 = affine.load %L[%i, %k] : memref<?x?xf64>
        %2 = affine.load %B[%k, %j] : memref<?x?xf64>
        %3 = arith.mulf %1, %2 : f64
        %4 = arith.subf %0, %3 : f64
        affine.store %4, %B[%i, %j] : memref<?x?xf64>
      }
      %5 = affine.load %B[%i, %j] : memref<?x?xf64>
      %6 = affine.load %L[%i, %i] : memref<?x?xf64>
      %7 = arith.divf %5, %6 : f64
      affine.store %7, %B[%i, %j] : memref<?x?xf64>
    }
  } {terrace.side = 32, terrace.panel = 1}
  return
}

// The sum that is turned round need not be the innermost loop.
// RUN: %check upper_sides --arg 41 --arg 19 --arg random:41x41 --arg random:41x19 %on-device
// CHECK-LABEL: in @upper_sides: offloaded
// CHECK-NEXT: kernel: elimination,
func.func @upper_sides(%n: index, %m: index, %U: memref<?x?xi32>, %B: memref<?x?xi32>) {
  affine.for %r = 0 to %n {
    affine.for %k = affine_map<(d0)[s0] -> (s0 - d0)>(%r)[%n] to %n {
      affine.for %j = 0 to %m {
        %0 = affine.load %B[symbol(%n) - 1 - %r, %j] : memref<?x?xi32>
        %1 = affine.load %U[symbol(%n) - 1 - %r, %k] : memref<?x?xi32>
        %2 = affine.load %B[%k, %j] : memref<?x?xi32>
        %3 = arith.muli %1, %2 : i32
        %4 = arith.subi %0, %3 : i32
        affine.store %4, %B[symbol(%n) - 1 - %r, %j] : memref<?x?xi32>
      }
    }
  } {terrace.side = 16, terrace.panel = 2}
  return
}

// A batch takes the launches of one problem. If its problems turn out to be small, each gets a thread.
// RUN: %check many_matrices --arg 3 --arg 41 --arg random:3x41x41 2>&1 | grep '^all kernels: launches=3 '
// RUN: %check many_matrices --arg 3 --arg 9 --arg random:3x9x9 2>&1 | grep '^all kernels: launches=1 .* store-requests=204 '
// CHECK-LABEL: in @many_matrices: offloaded
// CHECK-NEXT: kernel: elimination,
// CHECK-NEXT: all problems of the batch share the launch
// CHECK: kernel: contraction,
// CHECK: kernel: looping,
func.func @many_matrices(%count: index, %n: index, %A: memref<?x?x?xi32>) {
  affine.for %b = 0 to %count {
    affine.for %k = 0 to %n {
      affine.for %i = affine_map<(d0) -> (d0 + 1)>(%k) to %n {
        affine.for %j = affine_map<(d0) -> (d0 + 1)>(%k) to %n {
          %0 = affine.load %A[%b, %i, %j] : memref<?x?x?xi32>
          %1 = affine.load %A[%b, %i, %k] : memref<?x?x?xi32>
          %2 = affine.load %A[%b, %k, %j] : memref<?x?x?xi32>
          %3 = arith.muli %1, %2 : i32
          %4 = arith.subi %0, %3 : i32
          affine.store %4, %A[%b, %i, %j] : memref<?x?x?xi32>
        }
      }
    }
  } {terrace.side = 16, terrace.panel = 2}
  return
}

// RUN: %check many_systems --arg 3 --arg 71 --arg random:3x71x71 --arg random:3x71 %on-device
// CHECK-LABEL: in @many_systems: offloaded
// CHECK: kernel: elimination, tile 64,
func.func @many_systems(%count: index, %n: index, %L: memref<?x?x?xi32>, %x: memref<?x?xi32>) {
  affine.for %b = 0 to %count {
    affine.for %i = 0 to %n {
      %s = affine.load %x[%b, %i] : memref<?x?xi32>
      %s_1 = affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) iter_args(%s_in = %s) -> i32 {
        %0 = affine.load %L[%b, %i, %k] : memref<?x?x?xi32>
        %1 = affine.load %x[%b, %k] : memref<?x?xi32>
        %2 = arith.muli %0, %1 : i32
        %s_2 = arith.subi %s_in, %2 : i32
        affine.yield %s_2 : i32
      }
      affine.store %s_1, %x[%b, %i] : memref<?x?xi32>
    }
  }
  return
}

// Problems of different sizes are no batch.
// CHECK-LABEL: in @growing_systems: offloaded
// CHECK-NOT: kernel: elimination
func.func @growing_systems(%count: index, %L: memref<?x?x?xi32>, %x: memref<?x?xi32>) {
  affine.for %b = 0 to %count {
    affine.for %i = 0 to affine_map<(d0) -> (d0 + 20)>(%b) {
      affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) {
        %0 = affine.load %x[%b, %i] : memref<?x?xi32>
        %1 = affine.load %L[%b, %i, %k] : memref<?x?x?xi32>
        %2 = affine.load %x[%b, %k] : memref<?x?xi32>
        %3 = arith.muli %1, %2 : i32
        %4 = arith.subi %0, %3 : i32
        affine.store %4, %x[%b, %i] : memref<?x?xi32>
      }
    }
  }
  return
}
