// RUN: %run-everywhere

// A loop-invariant load and a division are safe only under their guards: in the second call the
// index is far outside the table, the divisor is zero and the inner loop is empty. Neither may run,
// and nothing may be fetched from that index.

#has_left = affine_set<(d0) : (d0 - 1 >= 0)>

func.func @kernel(%A: memref<?xi64>, %T: memref<?xi64>, %out: memref<?xi64>, %k: index, %d: i64, %reps: index) {
  %c0 = arith.constant 0 : index
  %cm3_i64 = arith.constant -3 : i64
  %c0_i64 = arith.constant 0 : i64
  %c100000_i64 = arith.constant 100000 : i64
  %n = memref.dim %A, %c0 : memref<?xi64>
  %size = memref.dim %T, %c0 : memref<?xi64>
  %inside = arith.cmpi ult, %k, %size : index
  %nonzero = arith.cmpi ne, %d, %c0_i64 : i64
  affine.for %i = 0 to %n {
    %left = affine.if #has_left(%i) -> (i64) {
      %v = affine.load %A[%i - 1] : memref<?xi64>
      affine.yield %v : i64
    } else {
      affine.yield %c0_i64 : i64
    }
    %entry = scf.if %inside -> (i64) {
      %v = affine.load %T[symbol(%k)] : memref<?xi64>
      scf.yield %v : i64
    } else {
      scf.yield %cm3_i64 : i64
    }
    %s = arith.addi %left, %entry : i64
    affine.store %s, %out[%i] : memref<?xi64>
    scf.if %nonzero {
      %q = arith.divsi %c100000_i64, %d : i64
      %t = arith.addi %s, %q : i64
      affine.store %t, %out[%i] : memref<?xi64>
    }
  }
  affine.for %i = 0 to %n {
    affine.for %r = 0 to %reps {
      %v = affine.load %T[symbol(%k)] : memref<?xi64>
      %old = affine.load %out[%i] : memref<?xi64>
      %s = arith.addi %old, %v : i64
      affine.store %s, %out[%i] : memref<?xi64>
    }
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %c100 = arith.constant 100 : index
  %c1125899906842624 = arith.constant 1125899906842624 : index
  %c0_i64 = arith.constant 0 : i64
  %c7_i64 = arith.constant 7 : i64
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc(%c100) : memref<?xi64>
  call @fill_1d_i64(%A, %c1009_i64) : (memref<?xi64>, i64) -> ()
  %T = memref.alloc(%c9) : memref<?xi64>
  call @fill_1d_i64(%T, %c2018_i64) : (memref<?xi64>, i64) -> ()
  %out = memref.alloc(%c100) : memref<?xi64>
  call @fill_1d_i64(%out, %c3027_i64) : (memref<?xi64>, i64) -> ()
  call @kernel(%A, %T, %out, %c4, %c7_i64, %c3) : (memref<?xi64>, memref<?xi64>, memref<?xi64>, index, i64, index) -> ()
  call @print_checksum_1d_i64(%out) : (memref<?xi64>) -> ()
  call @kernel(%A, %T, %out, %c1125899906842624, %c0_i64, %c0) : (memref<?xi64>, memref<?xi64>, memref<?xi64>, index, i64, index) -> ()
  call @print_checksum_1d_i64(%out) : (memref<?xi64>) -> ()
  memref.dealloc %A : memref<?xi64>
  memref.dealloc %T : memref<?xi64>
  memref.dealloc %out : memref<?xi64>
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
