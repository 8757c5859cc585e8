// RUN: %run-everywhere

// The index array repeats values. The histogram must count every occurrence, the scatter must keep
// the last writer of each slot, and slots that no index names must be unchanged.

func.func @kernel(%idx: memref<?xi32>, %val: memref<?xi32>, %hist: memref<?xi32>, %last: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %idx, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    %raw = affine.load %idx[%i] : memref<?xi32>
    %slot = arith.index_cast %raw : i32 to index
    %x = affine.load %val[%i] : memref<?xi32>
    %old = memref.load %hist[%slot] : memref<?xi32>
    %new = arith.addi %old, %x : i32
    memref.store %new, %hist[%slot] : memref<?xi32>
  }
  affine.for %k = 0 to %n {
    %raw = affine.load %idx[%k] : memref<?xi32>
    %slot = arith.index_cast %raw : i32 to index
    %x = affine.load %val[%k] : memref<?xi32>
    memref.store %x, %last[%slot] : memref<?xi32>
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c500 = arith.constant 500 : index
  %c3_i32 = arith.constant 3 : i32
  %c13_i32 = arith.constant 13 : i32
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %c4036_i64 = arith.constant 4036 : i64
  %idx = memref.alloc(%c500) : memref<?xi32>
  call @fill_1d_i32(%idx, %c1009_i64) : (memref<?xi32>, i64) -> ()
  %val = memref.alloc(%c500) : memref<?xi32>
  call @fill_1d_i32(%val, %c2018_i64) : (memref<?xi32>, i64) -> ()
  %hist = memref.alloc(%c40) : memref<?xi32>
  call @fill_1d_i32(%hist, %c3027_i64) : (memref<?xi32>, i64) -> ()
  %last = memref.alloc(%c40) : memref<?xi32>
  call @fill_1d_i32(%last, %c4036_i64) : (memref<?xi32>, i64) -> ()
  scf.for %i = %c0 to %c500 step %c1 {
    %x = memref.load %idx[%i] : memref<?xi32>
    %r = arith.remui %x, %c13_i32 : i32
    %slot = arith.muli %r, %c3_i32 : i32
    memref.store %slot, %idx[%i] : memref<?xi32>
  }
  call @kernel(%idx, %val, %hist, %last) : (memref<?xi32>, memref<?xi32>, memref<?xi32>, memref<?xi32>) -> ()
  call @print_checksum_1d_i32(%hist) : (memref<?xi32>) -> ()
  call @print_checksum_1d_i32(%last) : (memref<?xi32>) -> ()
  memref.dealloc %idx : memref<?xi32>
  memref.dealloc %val : memref<?xi32>
  memref.dealloc %hist : memref<?xi32>
  memref.dealloc %last : memref<?xi32>
  return
}

func.func private @fill_1d_i32(%m: memref<?xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  %n0 = memref.dim %m, %c0 : memref<?xi32>
  scf.for %i0 = %c0 to %n0 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %x5 = arith.subi %x4, %c1000_i64 : i64
    %v = arith.trunci %x5 : i64 to i32
    memref.store %v, %m[%i0] : memref<?xi32>
  }
  return
}

func.func private @print_checksum_1d_i32(%m: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %n0 = memref.dim %m, %c0 : memref<?xi32>
  %r0 = scf.for %i0 = %c0 to %n0 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<?xi32>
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
