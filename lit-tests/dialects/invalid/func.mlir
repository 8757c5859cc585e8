// RUN: terrace opt %s --split-input-file --verify-diagnostics
// RUN: %upstream_rejects_all

// expected-error @below {{has no body, so it cannot be public}}
func.func @f()

// -----

func.func @f(%x: f32) -> i32 {
  // expected-error @below {{needs operands of types (i32), but has (f32)}}
  return %x : f32
}

// -----

// expected-error @below {{needs a dialect prefix on its argument attribute 'plain'}}
func.func private @f(i32 {plain})

// -----

// expected-error @below {{needs block arguments of types (i32), but has ()}}
"func.func"() <{function_type = (i32) -> (), sym_name = "f"}> ({
  return
}) : () -> ()

// -----

func.func @f() {
  // expected-error @below {{refers to @missing, which is no 'func.func'}}
  func.call @missing() : () -> ()
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{needs arguments of types (f32), but has ()}}
  func.call @f() : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs the type of its function}}
  %0 = func.constant @f : (i32) -> ()
  return
}

// -----

// expected-error @below {{needs a dialect prefix on its attribute 'plain'}}
module attributes {plain} {
}
