// RUN: terrace opt %s --split-input-file --verify-diagnostics
// RUN: %upstream_rejects_all

func.func @f(%n: i32, %i: index, %x: f32) {
  %0 = scf.for %k = %i to %i step %i iter_args(%a = %x) -> f32 {
    // expected-error @below {{needs operands of types (f32), but has (i32)}}
    scf.yield %n : i32
  }
  return
}

// -----

func.func @f(%c: i1, %x: f32) {
  // expected-error @below {{needs an else region, since it has results}}
  %0 = scf.if %c -> f32 {
    scf.yield %x : f32
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{has a region that needs a block}}
  "scf.for"(%i, %i, %i) ({}) : (index, index, index) -> ()
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs its block to end with 'scf.condition'}}
  scf.while : () -> () {
    scf.yield
  } do {
    scf.yield
  }
  return
}

// -----

func.func @f(%i: index) {
  %zero = arith.constant 0 : index
  // expected-error @below {{needs positive steps}}
  scf.parallel (%k) = (%i) to (%i) step (%zero) {
  }
  return
}

// -----

func.func @f(%i: index, %x: f32) {
  %0 = scf.parallel (%k) = (%i) to (%i) step (%i) init (%x) -> f32 {
    // expected-error @below {{wrong number of regions: expected 1, found 0}}
    scf.reduce(%x : f32)
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{has the case 1 twice}}
  scf.index_switch %i
  case 1 {
    scf.yield
  }
  case 1 {
    scf.yield
  }
  default {
  }
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{wrong number of branch weights}}
  cf.cond_br %c weights([1]), ^next, ^next
^next:
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{needs case operand segments that add up}}
  "cf.switch"(%n)[^next, ^next] <{case_operand_segments = array<i32: 3>, case_values = dense<1> : vector<1xi32>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()
^next:
  return
}
