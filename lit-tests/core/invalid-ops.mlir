// RUN: terrace opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

// expected-error @+1 {{this '<' is never closed}}
func.func @f(%m: memref<4xf32) {}

// -----

// expected-error @+1 {{this '{' is never closed}}
func.func @f() {

// -----

// expected-error @+1 {{this '}' closes nothing}}
module {}}

// -----

// expected-error @+1 {{expected an operation, but found ';'}}
module {} ;

// -----

func.func @f(%x: i32) {
  affine.for %i = 0 to 4 {}
  // expected-error @+1 {{unknown op 'retrun'}}
  retrun
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{expected ',', but found '%x'}}
  %y = arith.addi %x %x : i32
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{expected 'to', but found '4'}}
  affine.for %i = 0 4 {}
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{use of undeclared value '%z'}}
  %y = arith.addi %x, %z : i32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{redefinition of value '%x'}}
  %x = arith.constant 1 : i32
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{'%x' has type 'i64' here, but 'i32' before}}
  %y = arith.addi %x, %x : i64
}

// -----

func.func @f(%x: i32) {
  %y = arith.addi %z, %z : i64
  // expected-error @+1 {{'%z' has type 'i32' here, but 'i64' before}}
  %z = arith.addi %x, %x : i32
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{'%x' has no result #1}}
  %y = arith.addi %x, %x#1 : i32
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{defines 1 results, but 2 are named}}
  %y:2 = arith.addi %x, %x : i32
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{the 2 operands of this op do not match the 1 types given}}
  return %x, %x : i32
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{reference to an undefined block '^nowhere'}}
  cf.br ^nowhere
}

// -----

func.func @f(%x: i32) {
  cf.br ^a
^a:
  return
// expected-error @+1 {{redefinition of block '^a'}}
^a:
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{expected 1 operand types, but found 0}}
  "t.op"(%x) : () -> ()
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{expected a function type}}
  "t.op"() : i32
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{expects 2 operands, but has 1}}
  %y = "arith.addi"(%x) : (i32) -> i32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{result 'result' must be 'i32', but is 'i64'}}
  %y = "arith.addi"(%x, %x) : (i32, i32) -> i64
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{requires attribute 'predicate'}}
  %y = "arith.cmpi"(%x, %x) : (i32, i32) -> i1
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{attribute 'predicate' must be one of}}
  %y = "arith.cmpi"(%x, %x) <{predicate = 99}> : (i32, i32) -> i1
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{'operandSegmentSizes' that do not fit}}
  %y = "memref.alloc"() <{operandSegmentSizes = array<i32: 1, -1>}> : () -> memref<f32>
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  %y = arith.addi %z, %z : i32
  %z = arith.addi %x, %x : i32
  return
}

// -----

func.func @f(%c: i1) {
  cf.cond_br %c, ^a, ^b
^a:
  %y = arith.constant 1 : i32
  cf.br ^b
^b:
  // expected-error @+1 {{operand #0 does not dominate this use}}
  %z = arith.addi %y, %y : i32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{passes () to successor #0, which takes (i32)}}
  cf.br ^a
^a(%y: i32):
  return
}

// -----

"t.op"() ({
^entry:
  // expected-error @+1 {{branches to the entry block}}
  cf.br ^entry
}) : () -> ()

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{must be the last operation in its block}}
  return
  return
}

// -----

// expected-error @+1 {{has a block that does not end with a terminator}}
func.func @f(%x: i32) {
  %y = arith.addi %x, %x : i32
}

// -----

%c = arith.constant 1 : i32
func.func @f() -> i32 {
  // expected-error @+1 {{uses a value that is defined outside the region}}
  return %c : i32
}

// -----

func.func private @f()
// expected-error @+1 {{redefinition of symbol named 'f'}}
func.func private @f()

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{must be directly inside a symbol table}}
  func.func private @g()
  return
}

// -----

func.func @f(%x: i32) -> i32 {
  // expected-error @+1 {{expected a type, but found '}'}}
  return %x : }

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{this type needs an input for each operand}}
  call @f(%x) : () -> ()
}

// -----

// expected-error @+1 {{the character 'ö' (U+00F6) can stand only in a string or a comment}}
func.func private @größe()
