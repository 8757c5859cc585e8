// RUN: %run-everywhere

// The three outputs are never read and only partly written: the interior, every second column, and
// the diagonal. All other elements must keep the values they had before the call.

func.func @kernel(%A: memref<34x34xi32>, %inner: memref<34x34xi32>, %even: memref<34x34xi32>, %diag: memref<34x34xi32>) {
  %c1_i32 = arith.constant 1 : i32
  affine.for %i = 1 to 33 {
    affine.for %j = 1 to 33 {
      %x = affine.load %A[%j, %i] : memref<34x34xi32>
      affine.store %x, %inner[%i, %j] : memref<34x34xi32>
    }
  }
  affine.for %i = 0 to 34 {
    affine.for %j = 0 to 17 {
      %x = affine.load %A[%i, %j] : memref<34x34xi32>
      affine.store %x, %even[%i, %j * 2] : memref<34x34xi32>
    }
  }
  affine.for %i = 0 to 34 {
    affine.store %c1_i32, %diag[%i, %i] : memref<34x34xi32>
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %c4036_i64 = arith.constant 4036 : i64
  %A = memref.alloc() : memref<34x34xi32>
  call @fill_34x34xi32(%A, %c1009_i64) : (memref<34x34xi32>, i64) -> ()
  %inner = memref.alloc() : memref<34x34xi32>
  call @fill_34x34xi32(%inner, %c2018_i64) : (memref<34x34xi32>, i64) -> ()
  %even = memref.alloc() : memref<34x34xi32>
  call @fill_34x34xi32(%even, %c3027_i64) : (memref<34x34xi32>, i64) -> ()
  %diag = memref.alloc() : memref<34x34xi32>
  call @fill_34x34xi32(%diag, %c4036_i64) : (memref<34x34xi32>, i64) -> ()
  call @kernel(%A, %inner, %even, %diag) : (memref<34x34xi32>, memref<34x34xi32>, memref<34x34xi32>, memref<34x34xi32>) -> ()
  call @print_checksum_34x34xi32(%inner) : (memref<34x34xi32>) -> ()
  call @print_checksum_34x34xi32(%even) : (memref<34x34xi32>) -> ()
  call @print_checksum_34x34xi32(%diag) : (memref<34x34xi32>) -> ()
  memref.dealloc %A : memref<34x34xi32>
  memref.dealloc %inner : memref<34x34xi32>
  memref.dealloc %even : memref<34x34xi32>
  memref.dealloc %diag : memref<34x34xi32>
  return
}

func.func private @fill_34x34xi32(%m: memref<34x34xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c34 = arith.constant 34 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c34 step %c1 {
    scf.for %i1 = %c0 to %c34 step %c1 {
      %row1 = arith.muli %i0, %c34 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<34x34xi32>
    }
  }
  return
}

func.func private @print_checksum_34x34xi32(%m: memref<34x34xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c34 = arith.constant 34 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c34 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c34 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<34x34xi32>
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
