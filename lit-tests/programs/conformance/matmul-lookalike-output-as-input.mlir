// RUN: %run-everywhere

// This has the shape of a matrix product, but the left operand is the output itself. Each read of
// C[i, k] must see the updates made so far in row i, including those to the element being summed.

func.func @kernel(%C: memref<35x35xi32>, %B: memref<35x35xi32>) {
  affine.for %i = 0 to 35 {
    affine.for %j = 0 to 35 {
      affine.for %k = 0 to 35 {
        %a = affine.load %C[%i, %k] : memref<35x35xi32>
        %b = affine.load %B[%k, %j] : memref<35x35xi32>
        %old = affine.load %C[%i, %j] : memref<35x35xi32>
        %p = arith.muli %a, %b : i32
        %s = arith.addi %old, %p : i32
        affine.store %s, %C[%i, %j] : memref<35x35xi32>
      }
    }
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %C = memref.alloc() : memref<35x35xi32>
  call @fill_35x35xi32(%C, %c1009_i64) : (memref<35x35xi32>, i64) -> ()
  %B = memref.alloc() : memref<35x35xi32>
  call @fill_35x35xi32(%B, %c2018_i64) : (memref<35x35xi32>, i64) -> ()
  call @kernel(%C, %B) : (memref<35x35xi32>, memref<35x35xi32>) -> ()
  call @print_checksum_35x35xi32(%C) : (memref<35x35xi32>) -> ()
  call @print_checksum_35x35xi32(%B) : (memref<35x35xi32>) -> ()
  memref.dealloc %C : memref<35x35xi32>
  memref.dealloc %B : memref<35x35xi32>
  return
}

func.func private @fill_35x35xi32(%m: memref<35x35xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c35 = arith.constant 35 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c35 step %c1 {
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
      memref.store %v, %m[%i0, %i1] : memref<35x35xi32>
    }
  }
  return
}

func.func private @print_checksum_35x35xi32(%m: memref<35x35xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c35 = arith.constant 35 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c35 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c35 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<35x35xi32>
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
