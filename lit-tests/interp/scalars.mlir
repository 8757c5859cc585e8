// The cases for which upstream is no reference. Each expected value is worked out beside it.
// RUN: terrace run %s --target interp | FileCheck %s --match-full-lines

func.func private @expf(f32) -> f32
func.func private @fmax(f64, f64) -> f64
func.func private @printF64(f64)
func.func private @printNewline()

func.func @main() {
  // 2^24 + 2^16 + 1 is just past the tie between two bf16 values, but rounds to that tie in f32.
  // CHECK: 1.69083e+07
  %past_tie = arith.constant 16842753 : i32
  %rounded = arith.sitofp %past_tie : i32 to bf16
  vector.print %rounded : bf16

  // Likewise 1 + 2^-8 + 2^-40, from f64.
  // CHECK-NEXT: 1.00781
  %double = arith.constant 0x3FF0100000001000 : f64
  %short = arith.truncf %double : f64 to bf16
  vector.print %short : bf16

  // -1.0004 lies between the f16 values -1.00098 and -1.
  // CHECK-NEXT: ( -1.00098, -1, -1 )
  %between = arith.constant -1.0004 : f32
  %down = arith.truncf %between downward : f32 to f16
  %up = arith.truncf %between upward : f32 to f16
  %inward = arith.truncf %between toward_zero : f32 to f16
  %directed = vector.from_elements %down, %up, %inward : vector<3xf16>
  vector.print %directed : vector<3xf16>

  // 1.0625^2 = 1 + 2^-3 + 2^-8 is a tie in bf16. The tiny addend decides it only if the sum is rounded once.
  // CHECK-NEXT: 1.13281
  %factor = arith.constant 1.0625 : bf16
  %tiny = arith.constant 1.0e-30 : bf16
  %fused = math.fma %factor, %factor, %tiny : bf16
  vector.print %fused : bf16

  // CHECK-NEXT: -4
  %minus_seven = arith.constant -7 : i128
  %two = arith.constant 2 : i128
  %floor = arith.floordivsi %minus_seven, %two : i128
  %narrow = arith.trunci %floor : i128 to i64
  vector.print %narrow : i64

  // CHECK-NEXT: ( 0, -0 )
  %zero = arith.constant 0.0 : f64
  %minus_zero = arith.constant -0.0 : f64
  %greater = arith.maxnumf %minus_zero, %zero : f64
  %lesser = arith.minnumf %zero, %minus_zero : f64
  %zeros = vector.from_elements %greater, %lesser : vector<2xf64>
  vector.print %zeros : vector<2xf64>

  // CHECK-NEXT: ( 1e-20, -3 )
  %small = arith.constant 1.0e-20 : f64
  %cube = arith.constant -27.0 : f64
  %growth = math.expm1 %small : f64
  %root = math.cbrt %cube : f64
  %functions = vector.from_elements %growth, %root : vector<2xf64>
  vector.print %functions : vector<2xf64>

  // CHECK-NEXT: ( 0, 0, 1, 0 )
  // CHECK-NEXT: ( 0, 0, 0, 1 )
  // CHECK-NEXT: ( 0.5, 0.5, 1, 2 )
  %classes = arith.constant dense<[0.0, 1.0e-6, 1.0, 0x7C00]> : vector<4xf16>
  %normal = math.isnormal %classes : vector<4xf16>
  %infinite = math.isinf %classes : vector<4xf16>
  %low = arith.constant dense<0.5> : vector<4xf16>
  %high = arith.constant dense<2.0> : vector<4xf16>
  %clamped = math.clampf %classes to [%low, %high] : vector<4xf16>
  vector.print %normal : vector<4xi1>
  vector.print %infinite : vector<4xi1>
  vector.print %clamped : vector<4xf16>

  // CHECK-NEXT: ( 0, 1 )
  %sin, %cos = math.sincos %zero : f64
  %circle = vector.from_elements %sin, %cos : vector<2xf64>
  vector.print %circle : vector<2xf64>

  // A scale of 5 counts as 4.
  // CHECK-NEXT: 12
  // CHECK-NEXT: 3
  %three = arith.constant 3.0 : f16
  %scale = arith.constant 5.0 : f32
  %scaled = arith.scaling_extf %three, %scale : f16, f32 to f32
  %back = arith.scaling_truncf %scaled, %scale : f32, f32 to f16
  vector.print %scaled : f32
  vector.print %back : f16

  // CHECK-NEXT: 148.413
  // CHECK-NEXT: 1e-20
  %exp = func.call @expf(%scale) : (f32) -> f32
  vector.print %exp : f32
  %max = func.call @fmax(%small, %cube) : (f64, f64) -> f64
  func.call @printF64(%max) : (f64) -> ()
  func.call @printNewline() : () -> ()

  // The counter would overflow after its last trip, and an unsigned loop passes 127.
  // CHECK-NEXT: 100
  // CHECK-NEXT: 120
  // CHECK-NEXT: 100
  // CHECK-NEXT: 120
  // CHECK-NEXT: -116
  // CHECK-NOT: {{.}}
  %start = arith.constant 100 : i8
  %step = arith.constant 20 : i8
  %most = arith.constant 127 : i8
  %past = arith.constant 150 : i8
  scf.for %i = %start to %most step %step : i8 {
    vector.print %i : i8
  }
  scf.for unsigned %i = %start to %past step %step : i8 {
    vector.print %i : i8
  }
  return
}
