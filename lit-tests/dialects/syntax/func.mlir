// RUN: %agrees_with_upstream

func.func private @declared(i32 {test.a}, f32) -> (f32 {test.b = 1 : i8}, i1)
func.func nested @"odd name"() -> ((i32) -> i32) attributes {no_inline, llvm.emit_c_interface}

func.func @identity(%x: i32 {test.c = "d"}) -> i32 {
  return {note} %x : i32
}

func.func public @calls(%x: i32, %y: f32) -> (f32, i32) {
  %0:2 = call @declared(%x, %y) {no_inline} : (i32, f32) -> (f32, i1)
  %f = constant @identity : (i32) -> i32
  %1 = func.call_indirect %f(%x) : (i32) -> i32
  func.return %0#0, %1 : f32, i32
}
