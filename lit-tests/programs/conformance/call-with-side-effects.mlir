// RUN: %run-everywhere

// The first loop calls a function that advances a global counter and changes another element of the
// array being written. The calls must happen once each, in order, and all before the second loop
// reads the array. The prints in the last loop keep their order.

memref.global "private" @counter : memref<i64> = dense<5>

func.func private @stamp(%buf: memref<48xi64>, %at: index) {
  %c2 = arith.constant 2 : index
  %c1_i64 = arith.constant 1 : i64
  %c5_i64 = arith.constant 5 : i64
  %cell = memref.get_global @counter : memref<i64>
  %old = memref.load %cell[] : memref<i64>
  %t = arith.muli %old, %c5_i64 : i64
  %new = arith.addi %t, %c1_i64 : i64
  memref.store %new, %cell[] : memref<i64>
  %half = arith.divui %at, %c2 : index
  %x = memref.load %buf[%half] : memref<48xi64>
  %y = arith.xori %x, %new : i64
  memref.store %y, %buf[%half] : memref<48xi64>
  return
}

func.func private @report(%x: i64) {
  vector.print %x : i64
  return
}

func.func @kernel(%A: memref<48xi64>, %B: memref<48xi64>, %C: memref<48xi64>) {
  %c3_i64 = arith.constant 3 : i64
  %c17_i64 = arith.constant 17 : i64
  affine.for %i = 0 to 48 {
    %x = affine.load %A[%i] : memref<48xi64>
    %y = arith.addi %x, %c17_i64 : i64
    affine.store %y, %B[%i] : memref<48xi64>
    func.call @stamp(%B, %i) : (memref<48xi64>, index) -> ()
  }
  affine.for %k = 0 to 48 {
    %x = affine.load %B[%k] : memref<48xi64>
    %y = arith.muli %x, %c3_i64 : i64
    affine.store %y, %C[%k] : memref<48xi64>
  }
  affine.for %k = 0 to 3 {
    %x = affine.load %C[%k * 20] : memref<48xi64>
    func.call @report(%x) : (i64) -> ()
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc() : memref<48xi64>
  call @fill_48xi64(%A, %c1009_i64) : (memref<48xi64>, i64) -> ()
  %B = memref.alloc() : memref<48xi64>
  call @fill_48xi64(%B, %c2018_i64) : (memref<48xi64>, i64) -> ()
  %C = memref.alloc() : memref<48xi64>
  call @fill_48xi64(%C, %c3027_i64) : (memref<48xi64>, i64) -> ()
  %counter = memref.get_global @counter : memref<i64>
  call @kernel(%A, %B, %C) : (memref<48xi64>, memref<48xi64>, memref<48xi64>) -> ()
  call @print_checksum_48xi64(%B) : (memref<48xi64>) -> ()
  call @print_checksum_48xi64(%C) : (memref<48xi64>) -> ()
  call @print_checksum_0d_i64(%counter) : (memref<i64>) -> ()
  memref.dealloc %A : memref<48xi64>
  memref.dealloc %B : memref<48xi64>
  memref.dealloc %C : memref<48xi64>
  return
}

func.func private @fill_48xi64(%m: memref<48xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c48 = arith.constant 48 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c48 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %v = arith.subi %x4, %c1000_i64 : i64
    memref.store %v, %m[%i0] : memref<48xi64>
  }
  return
}

func.func private @print_checksum_48xi64(%m: memref<48xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c48 = arith.constant 48 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c48 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<48xi64>
    %x0 = arith.addi %h0, %v : i64
    %x1 = arith.muli %x0, %c1099511628211_i64 : i64
    %x2 = arith.shrui %x1, %c29_i64 : i64
    %x3 = arith.xori %x1, %x2 : i64
    scf.yield %x3 : i64
  }
  vector.print %r0 : i64
  return
}

func.func private @print_checksum_0d_i64(%m: memref<i64>) {
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %v = memref.load %m[] : memref<i64>
  %x0 = arith.addi %c1_i64, %v : i64
  %x1 = arith.muli %x0, %c1099511628211_i64 : i64
  %x2 = arith.shrui %x1, %c29_i64 : i64
  %x3 = arith.xori %x1, %x2 : i64
  vector.print %x3 : i64
  return
}
