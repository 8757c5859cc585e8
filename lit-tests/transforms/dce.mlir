// RUN: terrace opt %s --dce --allow-unregistered-dialect | FileCheck %s

// CHECK-LABEL: @dead
// CHECK-NEXT: return
// CHECK-NEXT: }
func.func @dead(%m: memref<?xf32>, %n: index) {
  %0 = memref.alloc(%n) : memref<?xf32>
  %1 = memref.load %0[%n] : memref<?xf32>
  %2 = affine.for %i = 0 to %n iter_args(%sum = %1) -> f32 {
    %3 = affine.load %m[%i] : memref<?xf32>
    %4 = arith.addf %sum, %3 : f32
    affine.yield %4 : f32
  }
  return
^unreachable:
  vector.print %2 : f32
  cf.br ^unreachable
}

// CHECK-LABEL: @alive
// CHECK: memref.store
// CHECK: call @alive
// CHECK: "unknown.op"
// CHECK: cf.assert
func.func @alive(%m: memref<i1>, %c: i1) -> i1 {
  scf.if %c {
    memref.store %c, %m[] : memref<i1>
  }
  %0 = func.call @alive(%m, %c) : (memref<i1>, i1) -> i1
  %1 = "unknown.op"() : () -> i1
  cf.assert %c, "checked"
  return %c : i1
}
