// RUN: %run-everywhere

// Two memref.get_global results name the same storage. A write through one handle must be seen by
// later reads through the other, and by the caller.

memref.global "private" @table : memref<20xi32> = dense<[3, -8, 21, 5, -13, 34, 2, -1, 55, 7, -19, 11, 29, -4, 17, 6, -23, 41, 9, -2]>

func.func @kernel(%out: memref<20xi32>) {
  %c85_i32 = arith.constant 85 : i32
  %p = memref.get_global @table : memref<20xi32>
  %q = memref.get_global @table : memref<20xi32>
  affine.for %i = 0 to 20 {
    %x = affine.load %p[%i] : memref<20xi32>
    %y = arith.muli %x, %x : i32
    affine.store %y, %p[%i] : memref<20xi32>
  }
  affine.for %i = 0 to 20 {
    %x = affine.load %q[19 - %i] : memref<20xi32>
    affine.store %x, %out[%i] : memref<20xi32>
  }
  affine.for %i = 0 to 20 {
    %x = affine.load %p[%i] : memref<20xi32>
    %y = arith.xori %x, %c85_i32 : i32
    affine.store %y, %p[%i] : memref<20xi32>
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %out = memref.alloc() : memref<20xi32>
  call @fill_20xi32(%out, %c1009_i64) : (memref<20xi32>, i64) -> ()
  %table = memref.get_global @table : memref<20xi32>
  call @kernel(%out) : (memref<20xi32>) -> ()
  call @print_checksum_20xi32(%out) : (memref<20xi32>) -> ()
  call @print_checksum_20xi32(%table) : (memref<20xi32>) -> ()
  call @kernel(%out) : (memref<20xi32>) -> ()
  call @print_checksum_20xi32(%out) : (memref<20xi32>) -> ()
  call @print_checksum_20xi32(%table) : (memref<20xi32>) -> ()
  memref.dealloc %out : memref<20xi32>
  return
}

func.func private @fill_20xi32(%m: memref<20xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c20 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %x5 = arith.subi %x4, %c1000_i64 : i64
    %v = arith.trunci %x5 : i64 to i32
    memref.store %v, %m[%i0] : memref<20xi32>
  }
  return
}

func.func private @print_checksum_20xi32(%m: memref<20xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c20 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<20xi32>
    %w = arith.extui %v : i32 to i64
    %x0 = arith.addi %h0, %w : i64
    %x1 = arith.muli %x0, %c1099511628211_i64 : i64
    %x2 = arith.shrui %x1, %c29_i64 : i64
    %x3 = arith.xori %x1, %x2 : i64
    scf.yield %x3 : i64
  }
  vector.print %r0 : i64
  return
}
