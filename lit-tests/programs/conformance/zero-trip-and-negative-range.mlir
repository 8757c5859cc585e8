// RUN: %run-everywhere

// A loop whose upper bound is at or below its lower bound runs no iterations: nothing is stored,
// not even a loop-invariant value, and its result is the initial value. Two reversed ranges do not
// multiply into a non-empty one. Empty buffers are legal.

func.func @kernel(%A: memref<?x?xi64>, %flag: memref<?xi64>, %lo: index, %hi: index) -> i64 {
  %c1 = arith.constant 1 : index
  %cm5_i64 = arith.constant -5 : i64
  %c7_i64 = arith.constant 7 : i64
  %c77_i64 = arith.constant 77 : i64
  affine.for %i = %lo to %hi {
    affine.for %j = %lo to %hi {
      %x = affine.load %A[%i, %j] : memref<?x?xi64>
      %y = arith.addi %x, %c7_i64 : i64
      affine.store %y, %A[%i, %j] : memref<?x?xi64>
    }
  }
  affine.for %i = %lo to %hi {
    affine.store %c77_i64, %flag[0] : memref<?xi64>
  }
  %sum = scf.for %i = %lo to %hi step %c1 iter_args(%acc = %cm5_i64) -> (i64) {
    %x = memref.load %A[%i, %i] : memref<?x?xi64>
    %next = arith.addi %acc, %x : i64
    scf.yield %next : i64
  }
  return %sum : i64
}

func.func @main() {
  %cm70 = arith.constant -70 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c38 = arith.constant 38 : index
  %c39 = arith.constant 39 : index
  %c40 = arith.constant 40 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc(%c40, %c40) : memref<?x?xi64>
  call @fill_2d_i64(%A, %c1009_i64) : (memref<?x?xi64>, i64) -> ()
  %empty = memref.alloc(%c0, %c40) : memref<?x?xi64>
  call @fill_2d_i64(%empty, %c2018_i64) : (memref<?x?xi64>, i64) -> ()
  %flag = memref.alloc(%c1) : memref<?xi64>
  call @fill_1d_i64(%flag, %c3027_i64) : (memref<?xi64>, i64) -> ()
  %r0 = call @kernel(%A, %flag, %c5, %c5) : (memref<?x?xi64>, memref<?xi64>, index, index) -> i64
  vector.print %r0 : i64
  %r1 = call @kernel(%A, %flag, %c39, %c2) : (memref<?x?xi64>, memref<?xi64>, index, index) -> i64
  vector.print %r1 : i64
  %r2 = call @kernel(%A, %flag, %c0, %cm70) : (memref<?x?xi64>, memref<?xi64>, index, index) -> i64
  vector.print %r2 : i64
  %r3 = call @kernel(%empty, %flag, %c0, %c0) : (memref<?x?xi64>, memref<?xi64>, index, index) -> i64
  vector.print %r3 : i64
  call @print_checksum_2d_i64(%A) : (memref<?x?xi64>) -> ()
  call @print_checksum_1d_i64(%flag) : (memref<?xi64>) -> ()
  %r4 = call @kernel(%A, %flag, %c3, %c38) : (memref<?x?xi64>, memref<?xi64>, index, index) -> i64
  vector.print %r4 : i64
  call @print_checksum_2d_i64(%A) : (memref<?x?xi64>) -> ()
  call @print_checksum_1d_i64(%flag) : (memref<?xi64>) -> ()
  memref.dealloc %A : memref<?x?xi64>
  memref.dealloc %empty : memref<?x?xi64>
  memref.dealloc %flag : memref<?xi64>
  return
}

func.func private @fill_2d_i64(%m: memref<?x?xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xi64>
  %n1 = memref.dim %m, %c1 : memref<?x?xi64>
  scf.for %i0 = %c0 to %n0 step %c1 {
    scf.for %i1 = %c0 to %n1 step %c1 {
      %row1 = arith.muli %i0, %n1 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %v = arith.subi %x4, %c1000_i64 : i64
      memref.store %v, %m[%i0, %i1] : memref<?x?xi64>
    }
  }
  return
}

func.func private @fill_1d_i64(%m: memref<?xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  %n0 = memref.dim %m, %c0 : memref<?xi64>
  scf.for %i0 = %c0 to %n0 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %v = arith.subi %x4, %c1000_i64 : i64
    memref.store %v, %m[%i0] : memref<?xi64>
  }
  return
}

func.func private @print_checksum_2d_i64(%m: memref<?x?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xi64>
  %n1 = memref.dim %m, %c1 : memref<?x?xi64>
  %r0 = scf.for %i0 = %c0 to %n0 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %n1 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<?x?xi64>
      %x0 = arith.addi %h1, %v : i64
      %x1 = arith.muli %x0, %c1099511628211_i64 : i64
      %x2 = arith.shrui %x1, %c29_i64 : i64
      %x3 = arith.xori %x1, %x2 : i64
      scf.yield %x3 : i64
    }
    scf.yield %r1 : i64
  }
  vector.print %r0 : i64
  return
}

func.func private @print_checksum_1d_i64(%m: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %n0 = memref.dim %m, %c0 : memref<?xi64>
  %r0 = scf.for %i0 = %c0 to %n0 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<?xi64>
    %x0 = arith.addi %h0, %v : i64
    %x1 = arith.muli %x0, %c1099511628211_i64 : i64
    %x2 = arith.shrui %x1, %c29_i64 : i64
    %x3 = arith.xori %x1, %x2 : i64
    scf.yield %x3 : i64
  }
  vector.print %r0 : i64
  return
}
