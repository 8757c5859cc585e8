// RUN: %run-everywhere

// Loops carry several accumulators that start from values other than the identity. Each initial
// value counts exactly once, and every result, of both loops, reaches its own use.

func.func @kernel(%A: memref<300xi64>, %M: memref<33x70xi64>, %rows: memref<33x2xi64>) -> (i64, i64, i64) {
  %cm9000_i64 = arith.constant -9000 : i64
  %c1_i64 = arith.constant 1 : i64
  %c3_i64 = arith.constant 3 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2000_i64 = arith.constant 2000 : i64
  %c5000_i64 = arith.constant 5000 : i64
  %c21845_i64 = arith.constant 21845 : i64
  %r:2 = affine.for %i = 0 to 300 iter_args(%sum = %c1000_i64, %top = %cm9000_i64) -> (i64, i64) {
    %x = affine.load %A[%i] : memref<300xi64>
    %s = arith.addi %sum, %x : i64
    %neg = arith.subi %x, %c2000_i64 : i64
    %t = arith.maxsi %top, %neg : i64
    affine.yield %s, %t : i64, i64
  }
  %parity = affine.for %i = 0 to 300 iter_args(%acc = %c21845_i64) -> (i64) {
    %x = affine.load %A[%i] : memref<300xi64>
    %next = arith.xori %acc, %x : i64
    affine.yield %next : i64
  }
  affine.for %i = 0 to 33 {
    %q:2 = affine.for %j = 0 to 70 iter_args(%prod = %c3_i64, %low = %c5000_i64) -> (i64, i64) {
      %x = affine.load %M[%i, %j] : memref<33x70xi64>
      %odd = arith.ori %x, %c1_i64 : i64
      %p = arith.muli %prod, %odd : i64
      %pos = arith.addi %x, %c2000_i64 : i64
      %l = arith.minsi %low, %pos : i64
      affine.yield %p, %l : i64, i64
    }
    affine.store %q#0, %rows[%i, 0] : memref<33x2xi64>
    affine.store %q#1, %rows[%i, 1] : memref<33x2xi64>
  }
  return %r#0, %r#1, %parity : i64, i64, i64
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc() : memref<300xi64>
  call @fill_300xi64(%A, %c1009_i64) : (memref<300xi64>, i64) -> ()
  %M = memref.alloc() : memref<33x70xi64>
  call @fill_33x70xi64(%M, %c2018_i64) : (memref<33x70xi64>, i64) -> ()
  %rows = memref.alloc() : memref<33x2xi64>
  call @fill_33x2xi64(%rows, %c3027_i64) : (memref<33x2xi64>, i64) -> ()
  %r:3 = call @kernel(%A, %M, %rows) : (memref<300xi64>, memref<33x70xi64>, memref<33x2xi64>) -> (i64, i64, i64)
  vector.print %r#0 : i64
  vector.print %r#1 : i64
  vector.print %r#2 : i64
  call @print_checksum_33x2xi64(%rows) : (memref<33x2xi64>) -> ()
  memref.dealloc %A : memref<300xi64>
  memref.dealloc %M : memref<33x70xi64>
  memref.dealloc %rows : memref<33x2xi64>
  return
}

func.func private @fill_300xi64(%m: memref<300xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c300 = arith.constant 300 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c300 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %v = arith.subi %x4, %c1000_i64 : i64
    memref.store %v, %m[%i0] : memref<300xi64>
  }
  return
}

func.func private @fill_33x70xi64(%m: memref<33x70xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c70 = arith.constant 70 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    scf.for %i1 = %c0 to %c70 step %c1 {
      %row1 = arith.muli %i0, %c70 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %v = arith.subi %x4, %c1000_i64 : i64
      memref.store %v, %m[%i0, %i1] : memref<33x70xi64>
    }
  }
  return
}

func.func private @fill_33x2xi64(%m: memref<33x2xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c33 = arith.constant 33 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    scf.for %i1 = %c0 to %c2 step %c1 {
      %row1 = arith.muli %i0, %c2 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %v = arith.subi %x4, %c1000_i64 : i64
      memref.store %v, %m[%i0, %i1] : memref<33x2xi64>
    }
  }
  return
}

func.func private @print_checksum_33x2xi64(%m: memref<33x2xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c33 = arith.constant 33 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c33 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c2 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<33x2xi64>
      %x0 = arith.addi %h1, %v : i64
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
