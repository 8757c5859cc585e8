// RUN: %run-everywhere

// Every iteration overwrites a scalar temporary before reading it. After the nest the temporary
// must hold the value from the last iteration, and so must a loop result that ignores its input.

func.func @kernel(%A: memref<37x35xi32>, %B: memref<37x35xi32>) -> (i32, i32) {
  %cm1_i32 = arith.constant -1 : i32
  %c7_i32 = arith.constant 7 : i32
  %tmp = memref.alloca() : memref<i32>
  affine.store %cm1_i32, %tmp[] : memref<i32>
  affine.for %i = 0 to 37 {
    affine.for %j = 0 to 35 {
      %x = affine.load %A[%i, %j] : memref<37x35xi32>
      %t = arith.muli %x, %c7_i32 : i32
      affine.store %t, %tmp[] : memref<i32>
      %u = affine.load %tmp[] : memref<i32>
      %y = arith.addi %u, %x : i32
      affine.store %y, %B[%i, %j] : memref<37x35xi32>
    }
  }
  %left = affine.load %tmp[] : memref<i32>
  %last = affine.for %i = 0 to 37 iter_args(%ignored = %cm1_i32) -> (i32) {
    %x = affine.load %B[%i, 3] : memref<37x35xi32>
    %y = arith.addi %x, %left : i32
    affine.store %y, %A[%i, 0] : memref<37x35xi32>
    affine.yield %y : i32
  }
  return %left, %last : i32, i32
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %A = memref.alloc() : memref<37x35xi32>
  call @fill_37x35xi32(%A, %c1009_i64) : (memref<37x35xi32>, i64) -> ()
  %B = memref.alloc() : memref<37x35xi32>
  call @fill_37x35xi32(%B, %c2018_i64) : (memref<37x35xi32>, i64) -> ()
  %r:2 = call @kernel(%A, %B) : (memref<37x35xi32>, memref<37x35xi32>) -> (i32, i32)
  vector.print %r#0 : i32
  vector.print %r#1 : i32
  call @print_checksum_37x35xi32(%A) : (memref<37x35xi32>) -> ()
  call @print_checksum_37x35xi32(%B) : (memref<37x35xi32>) -> ()
  memref.dealloc %A : memref<37x35xi32>
  memref.dealloc %B : memref<37x35xi32>
  return
}

func.func private @fill_37x35xi32(%m: memref<37x35xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c35 = arith.constant 35 : index
  %c37 = arith.constant 37 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c37 step %c1 {
    scf.for %i1 = %c0 to %c35 step %c1 {
      %row1 = arith.muli %i0, %c35 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<37x35xi32>
    }
  }
  return
}

func.func private @print_checksum_37x35xi32(%m: memref<37x35xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c35 = arith.constant 35 : index
  %c37 = arith.constant 37 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c37 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c35 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<37x35xi32>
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
