// RUN: %run-everywhere

// Each point reads the already updated upper-right and left neighbours and the not yet updated
// lower-left one. Neither space loop is parallel and plain rectangular tiles are not legal.

func.func @kernel(%A: memref<39x43xi32>) {
  %c3_i32 = arith.constant 3 : i32
  affine.for %t = 0 to 3 {
    affine.for %i = 1 to 38 {
      affine.for %j = 1 to 42 {
        %ur = affine.load %A[%i - 1, %j + 1] : memref<39x43xi32>
        %l = affine.load %A[%i, %j - 1] : memref<39x43xi32>
        %ll = affine.load %A[%i + 1, %j - 1] : memref<39x43xi32>
        %a = arith.muli %ur, %c3_i32 : i32
        %b = arith.addi %a, %l : i32
        %s = arith.subi %b, %ll : i32
        affine.store %s, %A[%i, %j] : memref<39x43xi32>
      }
    }
  }
  return
}

func.func @single_sweep(%A: memref<39x43xi32>) {
  affine.for %i = 1 to 39 {
    affine.for %j = 0 to 42 {
      %ur = affine.load %A[%i - 1, %j + 1] : memref<39x43xi32>
      %x = affine.load %A[%i, %j] : memref<39x43xi32>
      %s = arith.subi %x, %ur : i32
      affine.store %s, %A[%i, %j] : memref<39x43xi32>
    }
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %A = memref.alloc() : memref<39x43xi32>
  call @fill_39x43xi32(%A, %c1009_i64) : (memref<39x43xi32>, i64) -> ()
  %B = memref.alloc() : memref<39x43xi32>
  call @fill_39x43xi32(%B, %c2018_i64) : (memref<39x43xi32>, i64) -> ()
  call @kernel(%A) : (memref<39x43xi32>) -> ()
  call @single_sweep(%B) : (memref<39x43xi32>) -> ()
  call @print_checksum_39x43xi32(%A) : (memref<39x43xi32>) -> ()
  call @print_checksum_39x43xi32(%B) : (memref<39x43xi32>) -> ()
  memref.dealloc %A : memref<39x43xi32>
  memref.dealloc %B : memref<39x43xi32>
  return
}

func.func private @fill_39x43xi32(%m: memref<39x43xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c39 = arith.constant 39 : index
  %c43 = arith.constant 43 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c39 step %c1 {
    scf.for %i1 = %c0 to %c43 step %c1 {
      %row1 = arith.muli %i0, %c43 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<39x43xi32>
    }
  }
  return
}

func.func private @print_checksum_39x43xi32(%m: memref<39x43xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c39 = arith.constant 39 : index
  %c43 = arith.constant 43 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c39 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c43 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<39x43xi32>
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
