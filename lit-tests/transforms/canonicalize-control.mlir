// RUN: terrace opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @short_loops
// CHECK-NOT: .for
// CHECK: vector.print %c3
// CHECK-NEXT: vector.print %c5
// CHECK-NEXT: return %arg0
func.func @short_loops(%x: f32) -> f32 {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c3 to %c4 step %c3 {
    vector.print %i : index
  }
  affine.for %i = 5 to 7 step 2 {
    vector.print %i : index
  }
  %0 = affine.for %i = 4 to 4 iter_args(%sum = %x) -> f32 {
    %1 = arith.addf %sum, %sum : f32
    affine.yield %1 : f32
  }
  return %0 : f32
}

// From 1 to 255, which as a signed number is -1.
// CHECK-LABEL: @unsigned_loop
// CHECK: scf.for unsigned
func.func @unsigned_loop() {
  %one = arith.constant 1 : i8
  %last = arith.constant 255 : i8
  scf.for unsigned %i = %one to %last step %one : i8 {
    vector.print %i : i8
  }
  return
}

// CHECK-LABEL: @unchanged_carried_value
// CHECK-NEXT: return %arg1
func.func @unchanged_carried_value(%n: index, %x: f32) -> f32 {
  %0 = affine.for %i = 0 to %n iter_args(%same = %x) -> f32 {
    affine.yield %same : f32
  }
  return %0 : f32
}

// CHECK-LABEL: @unused_results
// CHECK-NEXT: %[[LAST:.*]] = affine.for %{{.*}} iter_args(%[[B:[a-z0-9]*]] = %arg2) -> (f32)
// CHECK-NEXT: %[[NEXT:.*]] = scf.if %arg0 -> (f32)
// CHECK-NEXT: scf.yield %[[B]] : f32
// CHECK: affine.yield %[[NEXT]] : f32
// CHECK: return %[[LAST]]
func.func @unused_results(%c: i1, %n: index, %x: f32) -> f32 {
  %0:2 = affine.for %i = 0 to %n iter_args(%a = %n, %b = %x) -> (index, f32) {
    %1:2 = scf.if %c -> (index, f32) {
      scf.yield %i, %b : index, f32
    } else {
      %2 = arith.negf %b : f32
      scf.yield %n, %2 : index, f32
    }
    affine.yield %1#0, %1#1 : index, f32
  }
  return %0#1 : f32
}

// CHECK-LABEL: @known_conditions
// CHECK-NEXT: vector.print str "case"
// CHECK-NEXT: return %arg1
func.func @known_conditions(%x: f32, %y: f32) -> f32 {
  %false = arith.constant false
  %c2 = arith.constant 2 : index
  %0 = scf.if %false -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %y : f32
  }
  affine.if affine_set<()[s0] : (s0 - 3 >= 0)>()[%c2] {
    vector.print str "never"
  }
  scf.index_switch %c2
  case 2 {
    vector.print str "case"
    scf.yield
  }
  default {
  }
  return %0 : f32
}

// CHECK-LABEL: @known_branches
// CHECK-NEXT: return %arg1
func.func @known_branches(%x: f32, %y: f32) -> f32 {
  %true = arith.constant true
  %flag = arith.constant -1 : i8
  cf.assert %true, "holds"
  cf.cond_br %true, ^pick, ^never
^pick:
  cf.switch %flag : i8, [default: ^never, -1: ^exit]
^never:
  return %x : f32
^exit:
  return %y : f32
}

func.func private @external(f32)

// CHECK-LABEL: @known_callee
// CHECK-NEXT: call @external(%arg0)
func.func @known_callee(%x: f32) {
  %f = func.constant @external : (f32) -> ()
  func.call_indirect %f(%x) : (f32) -> ()
  return
}

// CHECK-LABEL: @barriers
// CHECK: gpu.barrier
// CHECK-NEXT: gpu.shuffle
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: return
func.func @barriers(%n: i32) {
  gpu.barrier
  gpu.barrier
  %unused:2 = gpu.shuffle xor %n, %n, %n : i32
  gpu.barrier
  return
}
