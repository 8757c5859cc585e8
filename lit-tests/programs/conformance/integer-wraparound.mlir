// RUN: %run-everywhere

// Integer arithmetic without overflow flags wraps. The condition on the induction variable turns
// false where the i32 sum wraps, and (x * k) / k is not x.

func.func @kernel(%A: memref<?xi32>, %B: memref<?xi32>, %C: memref<?xi64>, %base: i32) {
  %c0 = arith.constant 0 : index
  %c7_i32 = arith.constant 7 : i32
  %c25_i32 = arith.constant 25 : i32
  %c16777259_i32 = arith.constant 16777259 : i32
  %c100000007_i32 = arith.constant 100000007 : i32
  %c6364136223846793005_i64 = arith.constant 6364136223846793005 : i64
  %n = memref.dim %A, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    %iv = arith.index_cast %i : index to i32
    %sum = arith.addi %base, %iv : i32
    %rising = arith.cmpi sge, %sum, %base : i32
    %x = affine.load %A[%i] : memref<?xi32>
    scf.if %rising {
      %big = arith.muli %x, %c16777259_i32 : i32
      %back = arith.divsi %big, %c16777259_i32 : i32
      affine.store %back, %B[%i] : memref<?xi32>
    } else {
      %shifted = arith.shli %x, %c25_i32 : i32
      %q = arith.divui %shifted, %c7_i32 : i32
      affine.store %q, %B[%i] : memref<?xi32>
    }
    %scaled = arith.muli %iv, %c100000007_i32 : i32
    %wide = arith.extsi %scaled : i32 to i64
    %huge = arith.muli %wide, %c6364136223846793005_i64 : i64
    affine.store %huge, %C[%i] : memref<?xi64>
  }
  return
}

func.func @main() {
  %c130 = arith.constant 130 : index
  %cm60_i32 = arith.constant -60 : i32
  %c2147483600_i32 = arith.constant 2147483600 : i32
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc(%c130) : memref<?xi32>
  call @fill_1d_i32(%A, %c1009_i64) : (memref<?xi32>, i64) -> ()
  %B = memref.alloc(%c130) : memref<?xi32>
  call @fill_1d_i32(%B, %c2018_i64) : (memref<?xi32>, i64) -> ()
  %C = memref.alloc(%c130) : memref<?xi64>
  call @fill_1d_i64(%C, %c3027_i64) : (memref<?xi64>, i64) -> ()
  call @kernel(%A, %B, %C, %c2147483600_i32) : (memref<?xi32>, memref<?xi32>, memref<?xi64>, i32) -> ()
  call @print_checksum_1d_i32(%B) : (memref<?xi32>) -> ()
  call @print_checksum_1d_i64(%C) : (memref<?xi64>) -> ()
  call @kernel(%A, %B, %C, %cm60_i32) : (memref<?xi32>, memref<?xi32>, memref<?xi64>, i32) -> ()
  call @print_checksum_1d_i32(%B) : (memref<?xi32>) -> ()
  memref.dealloc %A : memref<?xi32>
  memref.dealloc %B : memref<?xi32>
  memref.dealloc %C : memref<?xi64>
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

func.func private @fill_1d_i64(%m: memref<?xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  %n0 = memref.dim %m, %c0 : memref<?xi64>
  scf.for %i0 = %c0 to %n0 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %v = arith.subi %x4, %c1000_i64 : i64
    memref.store %v, %m[%i0] : memref<?xi64>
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

func.func private @print_checksum_1d_i64(%m: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %n0 = memref.dim %m, %c0 : memref<?xi64>
  %r0 = scf.for %i0 = %c0 to %n0 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<?xi64>
    %x0 = arith.addi %h0, %v : i64
    %x1 = arith.muli %x0, %c1099511628211_i64 : i64
    %x2 = arith.shrui %x1, %c29_i64 : i64
    %x3 = arith.xori %x1, %x2 : i64
    scf.yield %x3 : i64
  }
  vector.print %r0 : i64
  return
}
