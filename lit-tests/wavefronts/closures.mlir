// Steps that each update a whole matrix from one of its rows and columns.

// RUN: %explain | FileCheck %s
// RUN: %assembles

// Unlike a shortest path, this update changes the pivots in every step. Two launches take 77 steps.
// RUN: %check any_update --arg 77 --arg random:77x77 2>&1 | grep '^all kernels: launches=2 '
// CHECK-LABEL: in @any_update: offloaded
// CHECK-NEXT: kernel: closure, tile 64x64,
func.func @any_update(%n: index, %D: memref<?x?xi32>) {
  affine.for %k = 0 to %n {
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %n {
        %0 = affine.load %D[%i, %j] : memref<?x?xi32>
        %1 = arith.constant 3 : i32
        %2 = arith.muli %0, %1 : i32
        %3 = affine.load %D[%i, %k] : memref<?x?xi32>
        %4 = arith.constant 5 : i32
        %5 = arith.muli %3, %4 : i32
        %6 = arith.addi %2, %5 : i32
        %7 = affine.load %D[%k, %j] : memref<?x?xi32>
        %8 = arith.subi %6, %7 : i32
        affine.store %8, %D[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}

// RUN: %check paths --arg 37 --arg random:37x37 --arg random:37x37 2>&1 | grep '^all kernels: launches=3 '
func.func @paths(%n: index, %D: memref<?x?xi32>, %next: memref<?x?xi16>) {
  affine.for %k = 0 to %n {
    affine.for %j = 0 to %n {
      affine.for %i = 0 to %n {
        %through = memref.alloca() : memref<i32>
        %0 = affine.load %D[%i, %k] : memref<?x?xi32>
        %1 = affine.load %D[%k, %j] : memref<?x?xi32>
        %2 = arith.addi %0, %1 : i32
        affine.store %2, %through[] : memref<i32>
        %3 = affine.load %through[] : memref<i32>
        %4 = affine.load %D[%i, %j] : memref<?x?xi32>
        %5 = arith.cmpi slt, %3, %4 : i32
        scf.if %5 {
          %6 = affine.load %through[] : memref<i32>
          affine.store %6, %D[%i, %j] : memref<?x?xi32>
          %7 = affine.load %next[%i, %k] : memref<?x?xi16>
          affine.store %7, %next[%i, %j] : memref<?x?xi16>
        }
      }
    }
  } {terrace.side = 16}
  return
}

// With another operand it is no plain closure, and each step runs in at most five parallel phases.
// RUN: %check weighted --arg 11 --arg random:11x11 --arg random:11 2>&1 | grep '^all kernels: launches=51 '
func.func @weighted(%n: index, %D: memref<?x?xi32>, %W: memref<?xi32>) {
  affine.for %k = 0 to %n {
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %n {
        %0 = affine.load %D[%i, %j] : memref<?x?xi32>
        %1 = arith.constant 3 : i32
        %2 = arith.muli %0, %1 : i32
        %3 = affine.load %D[%i, %k] : memref<?x?xi32>
        %4 = affine.load %W[%k] : memref<?xi32>
        %5 = arith.muli %3, %4 : i32
        %6 = arith.addi %2, %5 : i32
        %7 = affine.load %D[%k, %j] : memref<?x?xi32>
        %8 = arith.subi %6, %7 : i32
        affine.store %8, %D[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}

// Where the pivots do not change, a step is parallel as it is.
// RUN: %check off_the_pivots --arg 11 --arg random:11x11 2>&1 | grep '^all kernels: launches=11 '
func.func @off_the_pivots(%n: index, %D: memref<?x?xi32>) {
  affine.for %k = 0 to %n {
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %n {
        affine.if affine_set<(k, i) : (k - i == 0)>(%k, %i) {
        } else {
          affine.if affine_set<(k, j) : (k - j == 0)>(%k, %j) {
          } else {
            %own = affine.load %D[%i, %j] : memref<?x?xi32>
            %left = affine.load %D[%i, %k] : memref<?x?xi32>
            %above = affine.load %D[%k, %j] : memref<?x?xi32>
            %product = arith.muli %left, %above : i32
            %new = arith.subi %own, %product : i32
            affine.store %new, %D[%i, %j] : memref<?x?xi32>
          }
        }
      }
    }
  }
  return
}

// A batch takes the launches of one problem.
// RUN: %check many_closures --arg 2 --arg 37 --arg random:2x37x37 2>&1 | grep '^all kernels: launches=3 '
func.func @many_closures(%count: index, %n: index, %A: memref<?x?x?xi32>) {
  affine.for %b = 0 to %count {
    affine.for %k = 0 to %n {
      affine.for %i = 0 to %n {
        affine.for %j = 0 to %n {
          %0 = affine.load %A[%b, %i, %j] : memref<?x?x?xi32>
          %1 = affine.load %A[%b, %i, %k] : memref<?x?x?xi32>
          %2 = affine.load %A[%b, %k, %j] : memref<?x?x?xi32>
          %3 = arith.muli %1, %2 : i32
          %4 = arith.addi %0, %3 : i32
          affine.store %4, %A[%b, %i, %j] : memref<?x?x?xi32>
        }
      }
    }
  } {terrace.side = 16}
  return
}
