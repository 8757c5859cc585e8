// RUN: example-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{'!seq.list' takes a length and a float type}}
func.func private @f(!seq.list<4, i32>)

// -----

// expected-error @+2 {{unknown name 'seq.lsit'}}
// expected-note @+1 {{did you mean 'seq.list'?}}
func.func private @f(!seq.lsit<4, f32>)

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{operand 'lhs' must be a list, but is 'f32'}}
  %sum = seq.add %x, %x : f32
  return
}

// -----

func.func @f(%x: f64) {
  // expected-error @+1 {{must yield its item type}}
  %list = seq.generate %i in !seq.list<4, f32> { seq.yield %x : f64 }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expected 'in', but found 'of'}}
  %list = seq.generate %i of !seq.list<4, f32> {}
  return
}
