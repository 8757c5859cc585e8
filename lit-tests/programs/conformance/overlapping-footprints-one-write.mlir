// RUN: %run-everywhere

// Rows are independent, but within a row the window that is read overlaps the elements that are
// written. All references to the array must work on one copy of it.

func.func @kernel(%A: memref<40x44xi32>, %W: memref<5xi32>) {
  affine.for %i = 0 to 40 {
    affine.for %j = 0 to 40 {
      affine.for %k = 0 to 5 {
        %x = affine.load %A[%i, %j + %k] : memref<40x44xi32>
        %w = affine.load %W[%k] : memref<5xi32>
        %old = affine.load %A[%i, %j + 2] : memref<40x44xi32>
        %p = arith.muli %x, %w : i32
        %s = arith.addi %old, %p : i32
        affine.store %s, %A[%i, %j + 2] : memref<40x44xi32>
      }
    }
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %A = memref.alloc() : memref<40x44xi32>
  call @fill_40x44xi32(%A, %c1009_i64) : (memref<40x44xi32>, i64) -> ()
  %W = memref.alloc() : memref<5xi32>
  call @fill_5xi32(%W, %c2018_i64) : (memref<5xi32>, i64) -> ()
  call @kernel(%A, %W) : (memref<40x44xi32>, memref<5xi32>) -> ()
  call @print_checksum_40x44xi32(%A) : (memref<40x44xi32>) -> ()
  memref.dealloc %A : memref<40x44xi32>
  memref.dealloc %W : memref<5xi32>
  return
}

func.func private @fill_40x44xi32(%m: memref<40x44xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c44 = arith.constant 44 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c40 step %c1 {
    scf.for %i1 = %c0 to %c44 step %c1 {
      %row1 = arith.muli %i0, %c44 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<40x44xi32>
    }
  }
  return
}

func.func private @fill_5xi32(%m: memref<5xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c5 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %x5 = arith.subi %x4, %c1000_i64 : i64
    %v = arith.trunci %x5 : i64 to i32
    memref.store %v, %m[%i0] : memref<5xi32>
  }
  return
}

func.func private @print_checksum_40x44xi32(%m: memref<40x44xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c44 = arith.constant 44 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c40 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c44 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<40x44xi32>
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
