// RUN: %run-everywhere

// The outer of two parallel loops has more than 65535 iterations. Every row, the last ones
// included, must be written with its own values.

#value = affine_map<(d0, d1) -> (d0 * 7 + d1 * 3 + 1)>

func.func @kernel(%A: memref<?x?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %A, %c0 : memref<?x?xi64>
  %m = memref.dim %A, %c1 : memref<?x?xi64>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %m {
      %v = affine.apply #value(%i, %j)
      %w = arith.index_cast %v : index to i64
      affine.store %w, %A[%i, %j] : memref<?x?xi64>
    }
  }
  return
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c66000 = arith.constant 66000 : index
  %c66001 = arith.constant 66001 : index
  %A = memref.alloc(%c66001, %c2) : memref<?x?xi64>
  call @kernel(%A) : (memref<?x?xi64>) -> ()
  call @print_checksum_2d_i64(%A) : (memref<?x?xi64>) -> ()
  %last = memref.load %A[%c66000, %c1] : memref<?x?xi64>
  vector.print %last : i64
  memref.dealloc %A : memref<?x?xi64>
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
