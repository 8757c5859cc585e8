// RUN: %run-everywhere

// The arguments are views with offsets and non-unit strides, one of them a column of a matrix. Only
// the viewed elements change; the elements between them in the underlying buffer do not.

func.func @kernel(%src: memref<?x?xi32, strided<[?, ?], offset: ?>>, %dst: memref<?x?xi32, strided<[?, ?], offset: ?>>, %col: memref<19xi32, strided<[50], offset: 149>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %dst, %c0 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  %m = memref.dim %dst, %c1 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %m {
      %x = affine.load %src[%i, %j] : memref<?x?xi32, strided<[?, ?], offset: ?>>
      %w = affine.load %col[%i] : memref<19xi32, strided<[50], offset: 149>>
      %p = arith.muli %x, %w : i32
      affine.store %p, %dst[%i, %j] : memref<?x?xi32, strided<[?, ?], offset: ?>>
    }
  }
  affine.for %i = 0 to 19 {
    %x = affine.load %dst[%i, 14] : memref<?x?xi32, strided<[?, ?], offset: ?>>
    affine.store %x, %col[%i] : memref<19xi32, strided<[50], offset: 149>>
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc() : memref<40x50xi32>
  call @fill_40x50xi32(%A, %c1009_i64) : (memref<40x50xi32>, i64) -> ()
  %B = memref.alloc() : memref<40x50xi32>
  call @fill_40x50xi32(%B, %c2018_i64) : (memref<40x50xi32>, i64) -> ()
  %C = memref.alloc() : memref<40x50xi32>
  call @fill_40x50xi32(%C, %c3027_i64) : (memref<40x50xi32>, i64) -> ()
  %block = memref.subview %A[7, 7] [19, 15] [1, 1] : memref<40x50xi32> to memref<19x15xi32, strided<[50, 1], offset: 357>>
  %grid = memref.subview %B[1, 2] [19, 15] [2, 3] : memref<40x50xi32> to memref<19x15xi32, strided<[100, 3], offset: 52>>
  %col = memref.subview %C[2, 49] [19, 1] [1, 1] : memref<40x50xi32> to memref<19xi32, strided<[50], offset: 149>>
  %src = memref.cast %block : memref<19x15xi32, strided<[50, 1], offset: 357>> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  %dst = memref.cast %grid : memref<19x15xi32, strided<[100, 3], offset: 52>> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  call @kernel(%src, %dst, %col) : (memref<?x?xi32, strided<[?, ?], offset: ?>>, memref<?x?xi32, strided<[?, ?], offset: ?>>, memref<19xi32, strided<[50], offset: 149>>) -> ()
  call @print_checksum_40x50xi32(%A) : (memref<40x50xi32>) -> ()
  call @print_checksum_40x50xi32(%B) : (memref<40x50xi32>) -> ()
  call @print_checksum_40x50xi32(%C) : (memref<40x50xi32>) -> ()
  memref.dealloc %A : memref<40x50xi32>
  memref.dealloc %B : memref<40x50xi32>
  memref.dealloc %C : memref<40x50xi32>
  return
}

func.func private @fill_40x50xi32(%m: memref<40x50xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c50 = arith.constant 50 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c40 step %c1 {
    scf.for %i1 = %c0 to %c50 step %c1 {
      %row1 = arith.muli %i0, %c50 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<40x50xi32>
    }
  }
  return
}

func.func private @print_checksum_40x50xi32(%m: memref<40x50xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c50 = arith.constant 50 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c40 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c50 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<40x50xi32>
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
