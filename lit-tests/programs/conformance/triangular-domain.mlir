// RUN: %run-everywhere

// Inner bounds depend on outer induction variables. Only the lower triangle, diagonal included, is
// updated, each element from its own range of k; the solve that follows is sequential in i.

#id = affine_map<(d0) -> (d0)>
#next = affine_map<(d0) -> (d0 + 1)>

func.func @kernel(%A: memref<?x?xi64>, %L: memref<?x?xi64>, %x: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : memref<?x?xi64>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to #next(%i) {
      affine.for %k = #id(%j) to #next(%i) {
        %a = affine.load %A[%i, %k] : memref<?x?xi64>
        %b = affine.load %A[%k, %j] : memref<?x?xi64>
        %old = affine.load %L[%i, %j] : memref<?x?xi64>
        %p = arith.muli %a, %b : i64
        %s = arith.addi %old, %p : i64
        affine.store %s, %L[%i, %j] : memref<?x?xi64>
      }
    }
  }
  affine.for %r = 0 to %n {
    affine.for %j = 0 to #id(%r) {
      %l = affine.load %L[%r, %j] : memref<?x?xi64>
      %known = affine.load %x[%j] : memref<?xi64>
      %old = affine.load %x[%r] : memref<?xi64>
      %p = arith.muli %l, %known : i64
      %s = arith.subi %old, %p : i64
      affine.store %s, %x[%r] : memref<?xi64>
    }
  }
  return
}

func.func @main() {
  %c45 = arith.constant 45 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc(%c45, %c45) : memref<?x?xi64>
  call @fill_2d_i64(%A, %c1009_i64) : (memref<?x?xi64>, i64) -> ()
  %L = memref.alloc(%c45, %c45) : memref<?x?xi64>
  call @fill_2d_i64(%L, %c2018_i64) : (memref<?x?xi64>, i64) -> ()
  %x = memref.alloc(%c45) : memref<?xi64>
  call @fill_1d_i64(%x, %c3027_i64) : (memref<?xi64>, i64) -> ()
  call @kernel(%A, %L, %x) : (memref<?x?xi64>, memref<?x?xi64>, memref<?xi64>) -> ()
  call @print_checksum_2d_i64(%L) : (memref<?x?xi64>) -> ()
  call @print_checksum_1d_i64(%x) : (memref<?xi64>) -> ()
  memref.dealloc %A : memref<?x?xi64>
  memref.dealloc %L : memref<?x?xi64>
  memref.dealloc %x : memref<?xi64>
  return
}

func.func private @fill_2d_i64(%m: memref<?x?xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xi64>
  %n1 = memref.dim %m, %c1 : memref<?x?xi64>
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
      %v = arith.subi %x4, %c1000_i64 : i64
      memref.store %v, %m[%i0, %i1] : memref<?x?xi64>
    }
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

func.func private @print_checksum_2d_i64(%m: memref<?x?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %n0 = memref.dim %m, %c0 : memref<?x?xi64>
  %n1 = memref.dim %m, %c1 : memref<?x?xi64>
  %r0 = scf.for %i0 = %c0 to %n0 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %n1 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<?x?xi64>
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
