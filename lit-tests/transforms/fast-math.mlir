// RUN: terrace opt %s --fast-math | FileCheck %s

// CHECK: arith.addf %arg0, %arg0 fastmath<reassoc,arcp,contract,afn>
// CHECK: math.exp %0 fastmath<reassoc,nnan,arcp,contract,afn>
// CHECK: arith.extf %1 fastmath<reassoc,arcp,contract,afn>
// CHECK: arith.fptosi %2 : f64 to i32
func.func @flags(%x: f32) -> i32 {
  %0 = arith.addf %x, %x : f32
  %1 = math.exp %0 fastmath<nnan> : f32
  %2 = arith.extf %1 : f32 to f64
  %3 = arith.fptosi %2 : f64 to i32
  return %3 : i32
}
