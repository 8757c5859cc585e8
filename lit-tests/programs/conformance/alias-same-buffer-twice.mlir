// RUN: %run-everywhere

// The kernel is called with two separate buffers and then with one buffer as both arguments. In the
// second call every read must see the values that earlier iterations wrote.

func.func @kernel(%src: memref<?x?xi32>, %dst: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3_i32 = arith.constant 3 : i32
  %n = memref.dim %dst, %c0 : memref<?x?xi32>
  %m = memref.dim %dst, %c1 : memref<?x?xi32>
  affine.for %i = 1 to %n {
    affine.for %j = 1 to %m {
      %up = affine.load %src[%i - 1, %j] : memref<?x?xi32>
      %left = affine.load %src[%i, %j - 1] : memref<?x?xi32>
      %t = arith.muli %up, %c3_i32 : i32
      %s = arith.addi %t, %left : i32
      affine.store %s, %dst[%i, %j] : memref<?x?xi32>
    }
  }
  return
}

func.func @main() {
  %c37 = arith.constant 37 : index
  %c41 = arith.constant 41 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %A = memref.alloc(%c37, %c41) : memref<?x?xi32>
  call @fill_2d_i32(%A, %c1009_i64) : (memref<?x?xi32>, i64) -> ()
  %B = memref.alloc(%c37, %c41) : memref<?x?xi32>
  call @fill_2d_i32(%B, %c2018_i64) : (memref<?x?xi32>, i64) -> ()
  call @kernel(%A, %B) : (memref<?x?xi32>, memref<?x?xi32>) -> ()
  call @print_checksum_2d_i32(%A) : (memref<?x?xi32>) -> ()
  call @print_checksum_2d_i32(%B) : (memref<?x?xi32>) -> ()
  call @kernel(%A, %A) : (memref<?x?xi32>, memref<?x?xi32>) -> ()
  call @print_checksum_2d_i32(%A) : (memref<?x?xi32>) -> ()
  memref.dealloc %A : memref<?x?xi32>
  memref.dealloc %B : memref<?x?xi32>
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
