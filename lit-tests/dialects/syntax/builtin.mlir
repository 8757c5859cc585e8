// RUN: %agrees_with_upstream

module @outer attributes {test.note = "kept"} {
  module {
  }
  module @inner attributes {sym_visibility = "private"} {
    func.func @f(%a: i32) {
      %0 = builtin.unrealized_conversion_cast to i8
      %1:2 = builtin.unrealized_conversion_cast %a, %0 : i32, i8 to f32, index {note}
      %2 = ub.poison : vector<4xf32>
      %3 = llvm.mlir.undef : f64
      ub.unreachable
    }
  }
}
