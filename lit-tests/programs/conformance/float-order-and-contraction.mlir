// RUN: %run-everywhere

// There are no fastmath flags, so results are bit-exact: sums keep their order, a multiply and an
// add round separately while math.fma rounds once, and division and square root are correctly
// rounded.

func.func @kernel(%A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>, %D: memref<?x?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %C, %c0 : memref<?x?xf32>
  %m = memref.dim %C, %c1 : memref<?x?xf32>
  %depth = memref.dim %A, %c1 : memref<?x?xf32>
  %zero = arith.constant 0.0 : f32
  %three = arith.constant 3.0 : f32
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %m {
      affine.for %k = 0 to %depth {
        %a = affine.load %A[%i, %k] : memref<?x?xf32>
        %b = affine.load %B[%k, %j] : memref<?x?xf32>
        %old = affine.load %C[%i, %j] : memref<?x?xf32>
        %p = arith.mulf %a, %b : f32
        %s = arith.addf %old, %p : f32
        affine.store %s, %C[%i, %j] : memref<?x?xf32>
      }
    }
  }
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %m {
      %x = affine.load %C[%i, %j] : memref<?x?xf32>
      %third = arith.divf %x, %three : f32
      %size = math.absf %x : f32
      %root = math.sqrt %size : f32
      %y = math.fma %third, %root, %x : f32
      affine.store %y, %D[%i, %j] : memref<?x?xf32>
    }
  }
  %total = affine.for %i = 0 to %n iter_args(%outer = %zero) -> (f32) {
    %row = affine.for %l = 0 to %m iter_args(%acc = %outer) -> (f32) {
      %x = affine.load %D[%i, %l] : memref<?x?xf32>
      %next = arith.addf %acc, %x : f32
      affine.yield %next : f32
    }
    affine.yield %row : f32
  }
  return %total : f32
}

func.func @main() {
  %c33 = arith.constant 33 : index
  %c35 = arith.constant 35 : index
  %c41 = arith.constant 41 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %c4036_i64 = arith.constant 4036 : i64
  %A = memref.alloc(%c33, %c41) : memref<?x?xf32>
  call @fill_2d_f32(%A, %c1009_i64) : (memref<?x?xf32>, i64) -> ()
  %B = memref.alloc(%c41, %c35) : memref<?x?xf32>
  call @fill_2d_f32(%B, %c2018_i64) : (memref<?x?xf32>, i64) -> ()
  %C = memref.alloc(%c33, %c35) : memref<?x?xf32>
  call @fill_2d_f32(%C, %c3027_i64) : (memref<?x?xf32>, i64) -> ()
  %D = memref.alloc(%c33, %c35) : memref<?x?xf32>
  call @fill_2d_f32(%D, %c4036_i64) : (memref<?x?xf32>, i64) -> ()
  %total = call @kernel(%A, %B, %C, %D) : (memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>) -> f32
  call @print_checksum_2d_f32(%C) : (memref<?x?xf32>) -> ()
  call @print_checksum_2d_f32(%D) : (memref<?x?xf32>) -> ()
  %bits = arith.bitcast %total : f32 to i32
  %wide = arith.extui %bits : i32 to i64
  vector.print %wide : i64
  memref.dealloc %A : memref<?x?xf32>
  memref.dealloc %B : memref<?x?xf32>
  memref.dealloc %C : memref<?x?xf32>
  memref.dealloc %D : memref<?x?xf32>
  return
}

func.func private @fill_2d_f32(%m: memref<?x?xf32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xf32>
  %n1 = memref.dim %m, %c1 : memref<?x?xf32>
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
      %x6 = arith.sitofp %x5 : i64 to f32
      %scale = arith.constant 97.0 : f32
      %v = arith.divf %x6, %scale : f32
      memref.store %v, %m[%i0, %i1] : memref<?x?xf32>
    }
  }
  return
}

func.func private @print_checksum_2d_f32(%m: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xf32>
  %n1 = memref.dim %m, %c1 : memref<?x?xf32>
  %r0 = scf.for %i0 = %c0 to %n0 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %n1 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<?x?xf32>
      %bits = arith.bitcast %v : f32 to i32
      %w = arith.extui %bits : i32 to i64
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
