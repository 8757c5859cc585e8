// RUN: %run-everywhere

// The subscript is i * stride + j with a run-time stride. Rows are independent only when the stride
// is at least the row length; with a smaller or zero stride they overlap and their order matters.

func.func @kernel(%A: memref<?xi64>, %n: index, %m: index, %stride: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3_i64 = arith.constant 3 : i64
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %m step %c1 {
      %row = arith.muli %i, %stride : index
      %at = arith.addi %row, %j : index
      %old = memref.load %A[%at] : memref<?xi64>
      %t = arith.muli %old, %c3_i64 : i64
      %iv = arith.index_cast %i : index to i64
      %new = arith.addi %t, %iv : i64
      memref.store %new, %A[%at] : memref<?xi64>
    }
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c33 = arith.constant 33 : index
  %c36 = arith.constant 36 : index
  %c37 = arith.constant 37 : index
  %c41 = arith.constant 41 : index
  %c1400 = arith.constant 1400 : index
  %c1009_i64 = arith.constant 1009 : i64
  %A = memref.alloc(%c1400) : memref<?xi64>
  call @fill_1d_i64(%A, %c1009_i64) : (memref<?xi64>, i64) -> ()
  call @kernel(%A, %c33, %c37, %c37) : (memref<?xi64>, index, index, index) -> ()
  call @print_checksum_1d_i64(%A) : (memref<?xi64>) -> ()
  call @kernel(%A, %c33, %c37, %c41) : (memref<?xi64>, index, index, index) -> ()
  call @print_checksum_1d_i64(%A) : (memref<?xi64>) -> ()
  call @kernel(%A, %c33, %c37, %c36) : (memref<?xi64>, index, index, index) -> ()
  call @print_checksum_1d_i64(%A) : (memref<?xi64>) -> ()
  call @kernel(%A, %c33, %c37, %c0) : (memref<?xi64>, index, index, index) -> ()
  call @print_checksum_1d_i64(%A) : (memref<?xi64>) -> ()
  memref.dealloc %A : memref<?xi64>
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
