// RUN: %run-everywhere

// A buffer is cleared, a memref.copy then fills a window of it, and a stencil reads it. The copy
// must land after the clearing and before the reads.

func.func @kernel(%patch: memref<6x9xi32>, %out: memref<14x21xi32>) {
  %cm7_i32 = arith.constant -7 : i32
  %c3_i32 = arith.constant 3 : i32
  %padded = memref.alloc() : memref<14x22xi32>
  affine.for %i = 0 to 14 {
    affine.for %j = 0 to 22 {
      affine.store %cm7_i32, %padded[%i, %j] : memref<14x22xi32>
    }
  }
  %window = memref.subview %padded[3, 5] [6, 9] [1, 1] : memref<14x22xi32> to memref<6x9xi32, strided<[22, 1], offset: 71>>
  memref.copy %patch, %window : memref<6x9xi32> to memref<6x9xi32, strided<[22, 1], offset: 71>>
  affine.for %i = 0 to 14 {
    affine.for %j = 0 to 21 {
      %a = affine.load %padded[%i, %j] : memref<14x22xi32>
      %b = affine.load %padded[%i, %j + 1] : memref<14x22xi32>
      %t = arith.muli %a, %c3_i32 : i32
      %s = arith.addi %t, %b : i32
      affine.store %s, %out[%i, %j] : memref<14x21xi32>
    }
  }
  memref.dealloc %padded : memref<14x22xi32>
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %patch = memref.alloc() : memref<6x9xi32>
  call @fill_6x9xi32(%patch, %c1009_i64) : (memref<6x9xi32>, i64) -> ()
  %out = memref.alloc() : memref<14x21xi32>
  call @fill_14x21xi32(%out, %c2018_i64) : (memref<14x21xi32>, i64) -> ()
  call @kernel(%patch, %out) : (memref<6x9xi32>, memref<14x21xi32>) -> ()
  call @print_checksum_14x21xi32(%out) : (memref<14x21xi32>) -> ()
  memref.dealloc %patch : memref<6x9xi32>
  memref.dealloc %out : memref<14x21xi32>
  return
}

func.func private @fill_6x9xi32(%m: memref<6x9xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c9 = arith.constant 9 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c6 step %c1 {
    scf.for %i1 = %c0 to %c9 step %c1 {
      %row1 = arith.muli %i0, %c9 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<6x9xi32>
    }
  }
  return
}

func.func private @fill_14x21xi32(%m: memref<14x21xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c14 = arith.constant 14 : index
  %c21 = arith.constant 21 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c14 step %c1 {
    scf.for %i1 = %c0 to %c21 step %c1 {
      %row1 = arith.muli %i0, %c21 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<14x21xi32>
    }
  }
  return
}

func.func private @print_checksum_14x21xi32(%m: memref<14x21xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c14 = arith.constant 14 : index
  %c21 = arith.constant 21 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c14 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c21 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<14x21xi32>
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
