// RUN: %run-everywhere

// A banded product: the inner loop runs from the largest of its lower bounds to the smallest of its
// upper bounds and is empty for the last rows. The clamped subscripts must stay clamped.

#lo = affine_map<(d0)[s0] -> (0, d0 - s0)>
#hi = affine_map<(d0)[s0, s1] -> (s1, d0 + s0 + 1, d0 * 2 + 2)>
#before = affine_map<(d0) -> (d0 - 2, 0)>
#after = affine_map<(d0)[s0] -> (d0 + 2, s0 - 1)>

func.func @kernel(%A: memref<?x?xi64>, %x: memref<?xi64>, %y: memref<?xi64>, %z: memref<?xi64>, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %A, %c0 : memref<?x?xi64>
  %m = memref.dim %A, %c1 : memref<?x?xi64>
  affine.for %i = 0 to %n {
    affine.for %j = max #lo(%i)[%w] to min #hi(%i)[%w, %m] {
      %a = affine.load %A[%i, %j] : memref<?x?xi64>
      %b = affine.load %x[%j] : memref<?xi64>
      %old = affine.load %y[%i] : memref<?xi64>
      %p = arith.muli %a, %b : i64
      %s = arith.addi %old, %p : i64
      affine.store %s, %y[%i] : memref<?xi64>
    }
  }
  affine.for %i = 0 to %n {
    %l = affine.max #before(%i)
    %r = affine.min #after(%i)[%n]
    %a = memref.load %y[%l] : memref<?xi64>
    %b = memref.load %y[%r] : memref<?xi64>
    %d = arith.subi %b, %a : i64
    affine.store %d, %z[%i] : memref<?xi64>
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %c45 = arith.constant 45 : index
  %c67 = arith.constant 67 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %c4036_i64 = arith.constant 4036 : i64
  %A = memref.alloc(%c67, %c45) : memref<?x?xi64>
  call @fill_2d_i64(%A, %c1009_i64) : (memref<?x?xi64>, i64) -> ()
  %x = memref.alloc(%c45) : memref<?xi64>
  call @fill_1d_i64(%x, %c2018_i64) : (memref<?xi64>, i64) -> ()
  %y = memref.alloc(%c67) : memref<?xi64>
  call @fill_1d_i64(%y, %c3027_i64) : (memref<?xi64>, i64) -> ()
  %z = memref.alloc(%c67) : memref<?xi64>
  call @fill_1d_i64(%z, %c4036_i64) : (memref<?xi64>, i64) -> ()
  call @kernel(%A, %x, %y, %z, %c6) : (memref<?x?xi64>, memref<?xi64>, memref<?xi64>, memref<?xi64>, index) -> ()
  call @print_checksum_1d_i64(%y) : (memref<?xi64>) -> ()
  call @print_checksum_1d_i64(%z) : (memref<?xi64>) -> ()
  call @kernel(%A, %x, %y, %z, %c0) : (memref<?x?xi64>, memref<?xi64>, memref<?xi64>, memref<?xi64>, index) -> ()
  call @print_checksum_1d_i64(%y) : (memref<?xi64>) -> ()
  call @print_checksum_1d_i64(%z) : (memref<?xi64>) -> ()
  memref.dealloc %A : memref<?x?xi64>
  memref.dealloc %x : memref<?xi64>
  memref.dealloc %y : memref<?xi64>
  memref.dealloc %z : memref<?xi64>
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
