// RUN: terrace opt %s --cse | FileCheck %s

// CHECK-LABEL: @pure
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %arg0, %arg1 : i32
// CHECK-NEXT: %[[FLAGGED:.*]] = arith.addi %arg0, %arg1 overflow<nsw>
// CHECK-NEXT: return %[[SUM]], %[[SUM]], %[[FLAGGED]]
func.func @pure(%a: i32, %b: i32) -> (i32, i32, i32) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.addi %b, %a : i32
  %2 = arith.addi %a, %b overflow<nsw> : i32
  return %0, %1, %2 : i32, i32, i32
}

// CHECK-LABEL: @reads
// CHECK: %[[OLD:.*]] = memref.load
// CHECK-NEXT: arith.addf %[[OLD]], %[[OLD]]
// CHECK-NEXT: memref.store
// CHECK-NEXT: memref.load
// CHECK-NEXT: affine.for
// CHECK-NEXT: memref.load
// CHECK: }
// CHECK-NEXT: memref.load
func.func @reads(%m: memref<f32>, %other: memref<f32>) -> (f32, f32) {
  %0 = memref.load %m[] : memref<f32>
  %1 = memref.load %m[] : memref<f32>
  %2 = arith.addf %0, %1 : f32
  memref.store %2, %other[] : memref<f32>
  %3 = memref.load %m[] : memref<f32>
  affine.for %i = 0 to 4 {
    %4 = memref.load %m[] : memref<f32>
    memref.store %4, %other[] : memref<f32>
  }
  %5 = memref.load %m[] : memref<f32>
  return %3, %5 : f32, f32
}

// CHECK-LABEL: @buffers
// CHECK-COUNT-2: memref.alloc
func.func @buffers() -> (memref<f32>, memref<f32>) {
  %0 = memref.alloc() : memref<f32>
  %1 = memref.alloc() : memref<f32>
  return %0, %1 : memref<f32>, memref<f32>
}

// CHECK-LABEL: @dominance
// CHECK: %[[SQUARE:.*]] = arith.muli
// CHECK: arith.subi %[[SQUARE]]
// CHECK: arith.subi %[[SQUARE]]
// CHECK-NOT: arith.muli
func.func @dominance(%c: i1, %a: i32) -> i32 {
  %0 = arith.muli %a, %a : i32
  cf.cond_br %c, ^left, ^join(%0 : i32)
^join(%r: i32):
  %1 = arith.muli %a, %a : i32
  %2 = arith.subi %1, %a : i32
  return %2 : i32
^left:
  %3 = arith.subi %0, %a : i32
  cf.br ^join(%3 : i32)
}

// CHECK: arith.constant 7
// CHECK-LABEL: @isolated
// CHECK-NEXT: arith.constant 7
%seven = arith.constant 7 : i32
vector.print %seven : i32
func.func @isolated() -> i32 {
  %0 = arith.constant 7 : i32
  return %0 : i32
}
