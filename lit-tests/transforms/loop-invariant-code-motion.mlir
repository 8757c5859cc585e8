// RUN: terrace opt %s --loop-invariant-code-motion | FileCheck %s

// CHECK-LABEL: @as_far_as_possible
// CHECK-NEXT: arith.muli
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.addi
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.subi
func.func @as_far_as_possible(%n: index) {
  affine.for %i = 0 to %n {
    scf.for %j = %i to %n step %n {
      %0 = arith.muli %n, %n : index
      %1 = arith.addi %0, %i : index
      %2 = arith.subi %1, %j : index
    }
  }
  return
}

// The loop may never run, so nothing that can trap or read may leave it.
// CHECK-LABEL: @only_what_is_safe
// CHECK: arith.divsi %arg0, %c2
// CHECK-NEXT: arith.remui %arg0, %c-1
// CHECK-NEXT: memref.dim %arg1, %c0
// CHECK-NEXT: affine.apply
// CHECK-NEXT: scf.if
// CHECK: affine.for
// CHECK-NEXT: arith.divsi %arg0, %arg0
// CHECK-NEXT: arith.remsi %arg0, %c-1
// CHECK-NEXT: arith.floordivsi %arg0, %c0
// CHECK-NEXT: memref.dim %arg1, %c2
// CHECK-NEXT: affine.apply
// CHECK-NEXT: memref.load
// CHECK-NEXT: memref.alloca
// CHECK-NEXT: scf.if
func.func @only_what_is_safe(%n: index, %m: memref<?xf32>, %c: i1) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %minus_one = arith.constant -1 : index
  affine.for %i = 0 to %n {
    %0 = arith.divsi %n, %n : index
    %1 = arith.divsi %n, %c2 : index
    %2 = arith.remsi %n, %minus_one : index
    %3 = arith.remui %n, %minus_one : index
    %4 = arith.floordivsi %n, %c0 : index
    %5 = memref.dim %m, %c0 : memref<?xf32>
    %6 = memref.dim %m, %c2 : memref<?xf32>
    %7 = affine.apply affine_map<()[s0] -> (s0 mod 4)>()[%n]
    %8 = affine.apply affine_map<()[s0] -> (4 floordiv s0)>()[%n]
    %9 = memref.load %m[%c0] : memref<?xf32>
    %10 = memref.alloca() : memref<f32>
    scf.if %c {
      %11 = arith.addi %n, %n : index
    }
    scf.if %c {
      %11 = arith.divui %n, %n : index
    }
  }
  return
}
