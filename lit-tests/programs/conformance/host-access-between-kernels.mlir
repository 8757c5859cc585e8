// RUN: %run-everywhere

// In every time step, scalar code between the two nests prints an element the first nest wrote and
// overwrites an element the second nest reads. Neither side may see a stale copy.

func.func @kernel(%A: memref<?x?xi64>, %B: memref<?x?xi64>, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3_i64 = arith.constant 3 : i64
  %c255_i64 = arith.constant 255 : i64
  %n = memref.dim %A, %c0 : memref<?x?xi64>
  %m = memref.dim %A, %c1 : memref<?x?xi64>
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        %x = affine.load %A[%i, %j] : memref<?x?xi64>
        %y = arith.muli %x, %c3_i64 : i64
        affine.store %y, %B[%i, %j] : memref<?x?xi64>
      }
    }
    %probe = affine.load %B[%t, %t + 1] : memref<?x?xi64>
    vector.print %probe : i64
    %patch = arith.xori %probe, %c255_i64 : i64
    affine.store %patch, %B[%t + 2, 0] : memref<?x?xi64>
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        %x = affine.load %B[%i, %j] : memref<?x?xi64>
        %edge = affine.load %B[%i, 0] : memref<?x?xi64>
        %s = arith.addi %x, %edge : i64
        %y = arith.addi %s, %probe : i64
        affine.store %y, %A[%i, %j] : memref<?x?xi64>
      }
    }
  }
  return
}

func.func @main() {
  %c5 = arith.constant 5 : index
  %c33 = arith.constant 33 : index
  %c40 = arith.constant 40 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %A = memref.alloc(%c33, %c40) : memref<?x?xi64>
  call @fill_2d_i64(%A, %c1009_i64) : (memref<?x?xi64>, i64) -> ()
  %B = memref.alloc(%c33, %c40) : memref<?x?xi64>
  call @fill_2d_i64(%B, %c2018_i64) : (memref<?x?xi64>, i64) -> ()
  call @kernel(%A, %B, %c5) : (memref<?x?xi64>, memref<?x?xi64>, index) -> ()
  call @print_checksum_2d_i64(%A) : (memref<?x?xi64>) -> ()
  call @print_checksum_2d_i64(%B) : (memref<?x?xi64>) -> ()
  memref.dealloc %A : memref<?x?xi64>
  memref.dealloc %B : memref<?x?xi64>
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
