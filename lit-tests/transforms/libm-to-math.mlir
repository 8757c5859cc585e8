// RUN: terrace opt %s --libm-to-math | FileCheck %s

func.func private @expf(f32) -> f32
func.func private @erf(f64) -> f64
func.func private @erff(f32) -> f32
func.func private @fmod(f64, f64) -> f64
func.func private @fmaf(f32, f32, f32) -> f32
func.func private @hypot(f64, f64) -> f64
func.func private @log(f32) -> f32
func.func private @sinf(%x: f32) -> f32 {
  return %x : f32
}

// CHECK-LABEL: @twins
// CHECK-NEXT: math.exp %arg0 : f32
// CHECK-NEXT: math.erf %arg1 : f64
// CHECK-NEXT: math.erf %arg0 : f32
// CHECK-NEXT: arith.remf %arg1, %1 : f64
// CHECK-NEXT: math.fma %arg0, %0, %2 : f32
func.func @twins(%x: f32, %y: f64) {
  %0 = call @expf(%x) : (f32) -> f32
  %1 = call @erf(%y) : (f64) -> f64
  %2 = call @erff(%x) : (f32) -> f32
  %3 = call @fmod(%y, %1) : (f64, f64) -> f64
  %4 = call @fmaf(%x, %0, %2) : (f32, f32, f32) -> f32
  return
}

// No op means the first, the second has another signature than C's, and the third has a body.
// CHECK-LABEL: @others
// CHECK-COUNT-3: call
func.func @others(%x: f32, %y: f64) {
  %0 = call @hypot(%y, %y) : (f64, f64) -> f64
  %1 = call @log(%x) : (f32) -> f32
  %2 = call @sinf(%x) : (f32) -> f32
  return
}
