// RUN: terrace opt %s --split-input-file --verify-diagnostics
// RUN: %upstream_rejects_all

func.func @f(%dyn: memref<?xf32>) {
  affine.for %k = 0 to 4 {
    // expected-note @below {{it is defined here}}
    %0 = arith.muli %k, %k : index
    // expected-error @below {{has an operand that is not a valid dimension}}
    %1 = affine.load %dyn[%0] : memref<?xf32>
  }
  return
}

// -----

func.func @f() {
  // expected-note @below {{it is defined here}}
  affine.for %k = 0 to 4 {
    // expected-error @below {{has an operand that is not a valid symbol}}
    affine.for %l = 0 to %k {
    }
  }
  return
}

// -----

func.func @f(%i: index, %x: f32, %dyn: memref<?xf32>) {
  // expected-note @below {{it is defined here}}
  scf.for %k = %i to %i step %i {
    // expected-error @below {{has an operand that is not a valid dimension}}
    affine.store %x, %dyn[%k] : memref<?xf32>
  }
  return
}

// -----

func.func @f(%dyn: memref<?xf32>) {
  affine.for %k = 0 to 4 {
    %0 = affine.load %dyn[%k] : memref<?xf32>
    %1 = arith.fptosi %0 : f32 to i32
    // expected-note @below {{it is defined here}}
    %2 = arith.index_cast %1 : i32 to index
    // expected-error @below {{has an operand that is not a valid symbol}}
    affine.if affine_set<()[s0] : (s0 >= 0)>()[%2] {
    }
  }
  return
}

// -----

func.func @f() {
  // expected-note @below {{it is defined here}}
  affine.for %k = 0 to 4 {
    // expected-error @below {{has an operand that is not a valid symbol}}
    %0 = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%k]
  }
  return
}

// -----

func.func @f(%m: memref<4x8xf32>) {
  // expected-error @below {{wrong number of indices: expected 2, found 1}}
  %0 = affine.load %m[0] : memref<4x8xf32>
  return
}

// -----

func.func @f(%dyn: memref<?xf32>) {
  // expected-error @below {{wrong number of map operands: expected 1, found 0}}
  %0 = "affine.load"(%dyn) <{map = affine_map<(d0) -> (d0)>}> : (memref<?xf32>) -> f32
  return
}

// -----

func.func @f() {
  // expected-error @below {{wrong number of map results: expected 1, found 2}}
  %0 = "affine.apply"() <{map = affine_map<() -> (1, 2)>}> : () -> index
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs a map with at least one result}}
  %0 = affine.min affine_map<() -> ()>()
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{cannot reduce i32 with 'addf'}}
  %0 = affine.parallel (%k) = (0) to (4) reduce ("addf") -> i32 {
    affine.yield %n : i32
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{needs an index for each size of its basis}}
  %0 = affine.linearize_index [%i] by (2, 3) : index
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{needs positive sizes}}
  %0:2 = affine.delinearize_index %i into (0) : index, index
  return
}
