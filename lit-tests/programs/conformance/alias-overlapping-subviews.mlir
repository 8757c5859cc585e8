// RUN: %run-everywhere

// Source and destination are windows of one buffer: disjoint, overlapping in either direction, and
// sharing exactly one element. Each call must behave as the sequential loop does.

func.func @kernel(%src: memref<?xi64, strided<[1], offset: ?>>, %dst: memref<?xi64, strided<[1], offset: ?>>) {
  %c0 = arith.constant 0 : index
  %c1_i64 = arith.constant 1 : i64
  %c3_i64 = arith.constant 3 : i64
  %n = memref.dim %dst, %c0 : memref<?xi64, strided<[1], offset: ?>>
  affine.for %i = 0 to %n {
    %x = affine.load %src[%i] : memref<?xi64, strided<[1], offset: ?>>
    %t = arith.muli %x, %c3_i64 : i64
    %s = arith.addi %t, %c1_i64 : i64
    affine.store %s, %dst[%i] : memref<?xi64, strided<[1], offset: ?>>
  }
  return
}

func.func @windows(%buf: memref<?xi64>, %from: index, %into: index, %n: index) {
  %src = memref.subview %buf[%from] [%n] [1] : memref<?xi64> to memref<?xi64, strided<[1], offset: ?>>
  %dst = memref.subview %buf[%into] [%n] [1] : memref<?xi64> to memref<?xi64, strided<[1], offset: ?>>
  call @kernel(%src, %dst) : (memref<?xi64, strided<[1], offset: ?>>, memref<?xi64, strided<[1], offset: ?>>) -> ()
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %c10 = arith.constant 10 : index
  %c300 = arith.constant 300 : index
  %c309 = arith.constant 309 : index
  %c700 = arith.constant 700 : index
  %c1009_i64 = arith.constant 1009 : i64
  %A = memref.alloc(%c700) : memref<?xi64>
  call @fill_1d_i64(%A, %c1009_i64) : (memref<?xi64>, i64) -> ()
  call @windows(%A, %c0, %c300, %c300) : (memref<?xi64>, index, index, index) -> ()
  call @print_checksum_1d_i64(%A) : (memref<?xi64>) -> ()
  call @windows(%A, %c0, %c5, %c300) : (memref<?xi64>, index, index, index) -> ()
  call @print_checksum_1d_i64(%A) : (memref<?xi64>) -> ()
  call @windows(%A, %c7, %c0, %c300) : (memref<?xi64>, index, index, index) -> ()
  call @print_checksum_1d_i64(%A) : (memref<?xi64>) -> ()
  call @windows(%A, %c10, %c309, %c300) : (memref<?xi64>, index, index, index) -> ()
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
