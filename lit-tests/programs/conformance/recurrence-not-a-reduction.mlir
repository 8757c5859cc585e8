// RUN: %run-everywhere

// These loops only look like reductions: one scales its accumulator, one subtracts it, one stores
// every partial sum and one swaps two carried values. Each must give the sequential result.

func.func @kernel(%A: memref<?xi64>, %prefix: memref<?xi64>) -> (i64, i64, i64, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c0_i64 = arith.constant 0 : i64
  %c1_i64 = arith.constant 1 : i64
  %c2_i64 = arith.constant 2 : i64
  %c3_i64 = arith.constant 3 : i64
  %n = memref.dim %A, %c0 : memref<?xi64>
  %horner = affine.for %i = 0 to %n iter_args(%acc = %c1_i64) -> (i64) {
    %x = affine.load %A[%i] : memref<?xi64>
    %t = arith.muli %acc, %c3_i64 : i64
    %next = arith.addi %t, %x : i64
    affine.yield %next : i64
  }
  %alternating = affine.for %i = 0 to %n iter_args(%acc = %c0_i64) -> (i64) {
    %x = affine.load %A[%i] : memref<?xi64>
    %next = arith.subi %x, %acc : i64
    affine.yield %next : i64
  }
  %total = affine.for %k = 0 to %n iter_args(%acc = %c0_i64) -> (i64) {
    %x = affine.load %A[%k] : memref<?xi64>
    %next = arith.addi %acc, %x : i64
    affine.store %next, %prefix[%k] : memref<?xi64>
    affine.yield %next : i64
  }
  %pair:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c1_i64, %b = %c2_i64) -> (i64, i64) {
    %x = memref.load %A[%i] : memref<?xi64>
    %next = arith.addi %a, %x : i64
    scf.yield %b, %next : i64, i64
  }
  %mixed = arith.subi %pair#0, %pair#1 : i64
  return %horner, %alternating, %total, %mixed : i64, i64, i64, i64
}

func.func @main() {
  %c258 = arith.constant 258 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %A = memref.alloc(%c258) : memref<?xi64>
  call @fill_1d_i64(%A, %c1009_i64) : (memref<?xi64>, i64) -> ()
  %prefix = memref.alloc(%c258) : memref<?xi64>
  call @fill_1d_i64(%prefix, %c2018_i64) : (memref<?xi64>, i64) -> ()
  %r:4 = call @kernel(%A, %prefix) : (memref<?xi64>, memref<?xi64>) -> (i64, i64, i64, i64)
  vector.print %r#0 : i64
  vector.print %r#1 : i64
  vector.print %r#2 : i64
  vector.print %r#3 : i64
  call @print_checksum_1d_i64(%prefix) : (memref<?xi64>) -> ()
  memref.dealloc %A : memref<?xi64>
  memref.dealloc %prefix : memref<?xi64>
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
