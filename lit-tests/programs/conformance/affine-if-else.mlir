// RUN: %run-everywhere

// The else branch runs wherever any one constraint of the set fails, which is not a convex region.
// Equalities, mod constraints and results of affine.if must all be honoured.

#band = affine_set<(d0, d1)[s0] : (d0 - d1 + s0 >= 0, d1 - d0 + 4 >= 0, d0 - 3 >= 0)>
#lattice = affine_set<(d0, d1) : ((d0 + d1 * 2) mod 3 == 0)>
#diagonal = affine_set<(d0, d1) : (d0 - d1 == 0)>

func.func @kernel(%A: memref<35x37xi32>, %B: memref<35x37xi32>, %C: memref<35x37xi32>, %w: index) {
  %c1_i32 = arith.constant 1 : i32
  %c5_i32 = arith.constant 5 : i32
  %c11_i32 = arith.constant 11 : i32
  affine.for %i = 0 to 35 {
    affine.for %j = 0 to 37 {
      %x = affine.load %A[%i, %j] : memref<35x37xi32>
      affine.if #band(%i, %j)[%w] {
        %v = affine.if #diagonal(%i, %j) -> (i32) {
          affine.yield %c1_i32 : i32
        } else {
          %t = arith.muli %x, %c5_i32 : i32
          affine.yield %t : i32
        }
        affine.store %v, %B[%i, %j] : memref<35x37xi32>
      } else {
        affine.if #lattice(%i, %j) {
          affine.store %x, %C[%i, %j] : memref<35x37xi32>
        } else {
          %t = arith.subi %c11_i32, %x : i32
          affine.store %t, %B[%i, %j] : memref<35x37xi32>
        }
      }
    }
  }
  return
}

func.func @main() {
  %cm2 = arith.constant -2 : index
  %c9 = arith.constant 9 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc() : memref<35x37xi32>
  call @fill_35x37xi32(%A, %c1009_i64) : (memref<35x37xi32>, i64) -> ()
  %B = memref.alloc() : memref<35x37xi32>
  call @fill_35x37xi32(%B, %c2018_i64) : (memref<35x37xi32>, i64) -> ()
  %C = memref.alloc() : memref<35x37xi32>
  call @fill_35x37xi32(%C, %c3027_i64) : (memref<35x37xi32>, i64) -> ()
  call @kernel(%A, %B, %C, %c9) : (memref<35x37xi32>, memref<35x37xi32>, memref<35x37xi32>, index) -> ()
  call @print_checksum_35x37xi32(%B) : (memref<35x37xi32>) -> ()
  call @print_checksum_35x37xi32(%C) : (memref<35x37xi32>) -> ()
  call @kernel(%B, %A, %C, %cm2) : (memref<35x37xi32>, memref<35x37xi32>, memref<35x37xi32>, index) -> ()
  call @print_checksum_35x37xi32(%A) : (memref<35x37xi32>) -> ()
  call @print_checksum_35x37xi32(%C) : (memref<35x37xi32>) -> ()
  memref.dealloc %A : memref<35x37xi32>
  memref.dealloc %B : memref<35x37xi32>
  memref.dealloc %C : memref<35x37xi32>
  return
}

func.func private @fill_35x37xi32(%m: memref<35x37xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c35 = arith.constant 35 : index
  %c37 = arith.constant 37 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c35 step %c1 {
    scf.for %i1 = %c0 to %c37 step %c1 {
      %row1 = arith.muli %i0, %c37 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %v = arith.trunci %x5 : i64 to i32
      memref.store %v, %m[%i0, %i1] : memref<35x37xi32>
    }
  }
  return
}

func.func private @print_checksum_35x37xi32(%m: memref<35x37xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c35 = arith.constant 35 : index
  %c37 = arith.constant 37 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c35 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c37 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<35x37xi32>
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
