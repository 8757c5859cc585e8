// Loops whose iterations are tied only by the storage that they share.

// RUN: %explain | FileCheck %s --implicit-check-not="host loops"

// Each row gets its own copy of the scratch array, which ends with the last row's values.
// RUN: %check scratch_row --arg 5 --arg 7 --arg 19 --arg random:5x7x19 --arg random:19x19 --arg random:19 %on-device
// RUN: %check scratch_row --arg 5 --arg 0 --arg 19 --arg random:5x0x19 --arg random:19x19 --arg random:19
// CHECK-LABEL: in @scratch_row: offloaded{{$}}
// CHECK-NEXT: kernel: contraction
func.func @scratch_row(%nr: index, %nq: index, %np: index, %A: memref<?x?x?xf64>, %C: memref<?x?xf64>, %s: memref<?xf64>) {
  affine.for %r = 0 to %nr {
    affine.for %q = 0 to %nq {
      affine.for %p = 0 to %np {
        %0 = arith.constant 0.0 : f64
        affine.store %0, %s[%p] : memref<?xf64>
        affine.for %t = 0 to %np {
          %1 = affine.load %s[%p] : memref<?xf64>
          %2 = affine.load %A[%r, %q, %t] : memref<?x?x?xf64>
          %3 = affine.load %C[%t, %p] : memref<?x?xf64>
          %4 = arith.mulf %2, %3 : f64
          %5 = arith.addf %1, %4 : f64
          affine.store %5, %s[%p] : memref<?xf64>
        }
      }
      affine.for %p = 0 to %np {
        %6 = affine.load %s[%p] : memref<?xf64>
        affine.store %6, %A[%r, %q, %p] : memref<?x?x?xf64>
      }
    }
  }
  return
}

// Each row is made from the old values of the rows below it, which a snapshot keeps.
// RUN: %check triangular_in_place --arg 19 --arg 21 --arg 1.5 --arg random:19x19 --arg random:19x21 %on-device
// CHECK-LABEL: in @triangular_in_place: offloaded{{$}}
// CHECK-NEXT: kernel: elementwise
// CHECK: kernel: contraction
func.func @triangular_in_place(%m: index, %n: index, %al: f64, %A: memref<?x?xf64>, %B: memref<?x?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.for %k = affine_map<(d0) -> (d0 + 1)>(%i) to %m {
        %0 = affine.load %B[%i, %j] : memref<?x?xf64>
        %1 = affine.load %A[%k, %i] : memref<?x?xf64>
        %2 = affine.load %B[%k, %j] : memref<?x?xf64>
        %3 = arith.mulf %1, %2 : f64
        %4 = arith.addf %0, %3 : f64
        affine.store %4, %B[%i, %j] : memref<?x?xf64>
      }
      %5 = affine.load %B[%i, %j] : memref<?x?xf64>
      %6 = arith.mulf %al, %5 : f64
      affine.store %6, %B[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// The snapshot of each row is as large as that row.
// RUN: %check differences --arg 19 --arg 45 --arg random:19x45 %on-device
// CHECK-LABEL: in @differences: offloaded{{$}}
// CHECK-NEXT: kernel: elementwise
// CHECK: kernel: elementwise
func.func @differences(%m: index, %n: index, %a: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %0 = affine.load %a[%i, %j + 1] : memref<?x?xf32>
      %1 = affine.load %a[%i, %j] : memref<?x?xf32>
      %2 = arith.subf %0, %1 : f32
      affine.store %2, %a[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// The value of the iteration before is a true dependence.
// CHECK-LABEL: in @running: not offloaded: each iteration depends on an earlier one
func.func @running(%n: index, %a: memref<?xf32>) {
  affine.for %i = 1 to %n {
    %before = affine.load %a[%i - 1] : memref<?xf32>
    %after = affine.load %a[%i + 1] : memref<?xf32>
    %difference = arith.subf %after, %before : f32
    affine.store %difference, %a[%i] : memref<?xf32>
  }
  return
}
