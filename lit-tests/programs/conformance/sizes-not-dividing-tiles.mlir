// RUN: %run-everywhere

// The same nest runs over n x m corners of larger buffers, with extents of 1, 31, 33 and 257 as
// well as exact multiples of 32. Every element of the corner is updated once, and none outside it.

func.func @kernel(%A: memref<?x?xi32>, %B: memref<?x?xi32>, %n: index, %m: index) {
  %c3_i32 = arith.constant 3 : i32
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %m {
      %x = affine.load %A[%j, %i] : memref<?x?xi32>
      %old = affine.load %B[%i, %j] : memref<?x?xi32>
      %t = arith.muli %old, %c3_i32 : i32
      %s = arith.addi %t, %x : i32
      affine.store %s, %B[%i, %j] : memref<?x?xi32>
    }
  }
  return
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %c33 = arith.constant 33 : index
  %c36 = arith.constant 36 : index
  %c64 = arith.constant 64 : index
  %c257 = arith.constant 257 : index
  %c260 = arith.constant 260 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %tall = memref.alloc(%c260, %c36) : memref<?x?xi32>
  call @fill_2d_i32(%tall, %c1009_i64) : (memref<?x?xi32>, i64) -> ()
  %wide = memref.alloc(%c36, %c260) : memref<?x?xi32>
  call @fill_2d_i32(%wide, %c2018_i64) : (memref<?x?xi32>, i64) -> ()
  call @kernel(%wide, %tall, %c1, %c1) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  call @kernel(%wide, %tall, %c31, %c33) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  call @kernel(%wide, %tall, %c33, %c1) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  call @print_checksum_2d_i32(%tall) : (memref<?x?xi32>) -> ()
  call @kernel(%wide, %tall, %c257, %c31) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  call @kernel(%wide, %tall, %c64, %c32) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  call @print_checksum_2d_i32(%tall) : (memref<?x?xi32>) -> ()
  call @kernel(%tall, %wide, %c1, %c257) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  call @kernel(%tall, %wide, %c33, %c257) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  call @print_checksum_2d_i32(%wide) : (memref<?x?xi32>) -> ()
  memref.dealloc %tall : memref<?x?xi32>
  memref.dealloc %wide : memref<?x?xi32>
  return
}

func.func private @fill_2d_i32(%m: memref<?x?xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xi32>
  %n1 = memref.dim %m, %c1 : memref<?x?xi32>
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
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<?x?xi32>
    }
  }
  return
}

func.func private @print_checksum_2d_i32(%m: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xi32>
  %n1 = memref.dim %m, %c1 : memref<?x?xi32>
  %r0 = scf.for %i0 = %c0 to %n0 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %n1 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<?x?xi32>
      %w = arith.extui %v : i32 to i64
      %x0 = arith.addi %h1, %w : i64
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
