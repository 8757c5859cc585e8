// RUN: terrace opt %s --split-input-file --verify-diagnostics
// RUN: %upstream_rejects_all

func.func @f(%n: i32) {
  // expected-error @below {{needs a result type wider than i32, but has i8}}
  %0 = arith.extsi %n : i32 to i8
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{needs a result type narrower than f32, but has f64}}
  %0 = arith.truncf %x : f32 to f64
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{needs a result type as wide as i32, but has f64}}
  %0 = arith.bitcast %n : i32 to f64
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{must cast between index and an integer type}}
  %0 = arith.index_cast %n : i32 to i64
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{cannot change the shape}}
  %0 = arith.fptosi %v : vector<4xf32> to vector<2xi32>
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{must be a float}}
  %0 = arith.addf %n, %n : i32
  return
}

// -----

func.func @f(%n: i32, %w: i64) {
  // expected-error @below {{must be 'i32', but is 'i64'}}
  %0 = "arith.addi"(%n, %w) : (i32, i64) -> i32
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{attribute 'predicate' must be one of}}
  %0 = "arith.cmpi"(%n, %n) <{predicate = 10 : i64}> : (i32, i32) -> i1
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs its integer type to be signless}}
  %0 = arith.constant 1 : si32
  return
}

// -----

func.func @f(%v: vector<4xf32>, %mask: vector<2xi1>) {
  // expected-error @below {{needs a condition that is i1 or has the shape of the result}}
  %0 = arith.select %mask, %v, %v : vector<2xi1>, vector<4xf32>
  return
}

// -----

func.func @f(%n: i32, %v: vector<4xf32>) {
  // expected-error @below {{needs operands of the same shape}}
  %0 = math.fpowi %v, %n : vector<4xf32>, i32
  return
}
