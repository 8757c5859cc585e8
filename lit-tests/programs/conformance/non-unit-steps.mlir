// RUN: %run-everywhere

// Stepped loops visit only lower bound + k * step, including a last partial step, and leave the
// elements in between alone. In the second nest each row depends on the row one step earlier.

#id = affine_map<(d0) -> (d0)>

func.func @kernel(%A: memref<?x?xi32>, %B: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c33 = arith.constant 33 : index
  %c3_i32 = arith.constant 3 : i32
  %c9_i32 = arith.constant 9 : i32
  %n = memref.dim %A, %c0 : memref<?x?xi32>
  %m = memref.dim %A, %c1 : memref<?x?xi32>
  affine.for %i = 3 to %n step 5 {
    affine.for %j = #id(%i) to %m step 7 {
      %x = affine.load %A[%i, %j] : memref<?x?xi32>
      %y = arith.muli %x, %c3_i32 : i32
      affine.store %y, %B[%i, %j] : memref<?x?xi32>
    }
  }
  affine.for %i = 4 to %n step 3 {
    affine.for %j = 1 to %m step 2 {
      %x = affine.load %A[%i - 3, %j] : memref<?x?xi32>
      %y = affine.load %B[%i, %j] : memref<?x?xi32>
      %s = arith.subi %y, %x : i32
      affine.store %s, %A[%i, %j] : memref<?x?xi32>
    }
  }
  scf.for %i = %c2 to %n step %c6 {
    scf.for %j = %c5 to %m step %c33 {
      %x = memref.load %B[%i, %j] : memref<?x?xi32>
      %y = arith.addi %x, %c9_i32 : i32
      memref.store %y, %B[%i, %j] : memref<?x?xi32>
    }
  }
  return
}

func.func @main() {
  %c59 = arith.constant 59 : index
  %c74 = arith.constant 74 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %A = memref.alloc(%c59, %c74) : memref<?x?xi32>
  call @fill_2d_i32(%A, %c1009_i64) : (memref<?x?xi32>, i64) -> ()
  %B = memref.alloc(%c59, %c74) : memref<?x?xi32>
  call @fill_2d_i32(%B, %c2018_i64) : (memref<?x?xi32>, i64) -> ()
  call @kernel(%A, %B) : (memref<?x?xi32>, memref<?x?xi32>) -> ()
  call @print_checksum_2d_i32(%A) : (memref<?x?xi32>) -> ()
  call @print_checksum_2d_i32(%B) : (memref<?x?xi32>) -> ()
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
