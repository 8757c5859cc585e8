// Where LLVM or upstream alone would give other bits. The arguments keep the ops from being folded.
// DEFINE: %{run} = terrace run %s --check --target
// DEFINE: %{args} = --arg 1157425104234217473 --arg 1.0625 --arg 1e-30 --arg 1e-40 --arg -7 --arg 1e-10
// RUN: %{run} cpu %{args} | FileCheck %s
// RUN: %{run} interp %{args} | FileCheck %s

func.func @main(%past_tie: i64, %a: bf16, %tiny: bf16, %subnormal: f32, %minus_seven: i64, %small: f64) {
  // 2^60 + 2^52 + 1 is just past a tie, and rounds up to 2^60 + 2^53.
  // CHECK: 1.16193e+18
  // CHECK-NEXT: -1.16193e+18
  %up = arith.uitofp %past_tie : i64 to bf16
  vector.print %up : bf16
  %zero = arith.constant 0 : i64
  %negative = arith.subi %zero, %past_tie : i64
  %down = arith.sitofp %negative : i64 to bf16
  vector.print %down : bf16

  // 1.0625^2 is a tie, which the addend breaks.
  // CHECK-NEXT: 1.13281
  %fused = math.fma %a, %a, %tiny : bf16
  vector.print %fused : bf16

  // CHECK-NEXT: 9.18355e-41
  %kept = arith.truncf %subnormal : f32 to bf16
  vector.print %kept : bf16

  // -7 floordiv 2 is -4, whose upper half is all ones.
  // CHECK-NEXT: -1
  %wide = arith.extsi %minus_seven : i64 to i128
  %two = arith.constant 2 : i128
  %c64 = arith.constant 64 : i128
  %quotient = arith.floordivsi %wide, %two : i128
  %upper = arith.shrui %quotient, %c64 : i128
  %shown = arith.trunci %upper : i128 to i64
  vector.print %shown : i64

  // CHECK-NEXT: {{^(5|4.9999.|5.0000.)e-21}}
  // CHECK-NEXT: {{^-(5|4.9999.|5.0000.)e-21}}
  %grown = math.expm1 %small : f64
  %second_order = arith.subf %grown, %small : f64
  %logarithm = math.log1p %small : f64
  %other_way = arith.subf %logarithm, %small : f64
  vector.print %second_order : f64
  vector.print %other_way : f64
  return
}
