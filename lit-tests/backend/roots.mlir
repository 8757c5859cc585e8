// A reciprocal root skips the scaling of subnormal numbers only where its argument cannot be one.

// RUN: terrace build %s --target cuda --offload always --emit ptx -o - | FileCheck %s

// CHECK-LABEL: .entry softened
// CHECK: fma.rn.f32 {{.*}} 0f3C23D70A
// CHECK: rsqrt.approx.ftz.f32
func.func @softened(%x: memref<64xf32>, %y: memref<64xf32>) {
  %one = arith.constant 1.0 : f32
  %epsilon = arith.constant 0.01 : f32
  affine.for %i = 0 to 64 {
    %a = affine.load %x[%i] : memref<64xf32>
    %b = affine.load %y[%i] : memref<64xf32>
    %aa = arith.mulf %a, %a fastmath<fast> : f32
    %bb = arith.mulf %b, %b fastmath<fast> : f32
    %squares = arith.addf %aa, %bb fastmath<fast> : f32
    %sum = arith.addf %squares, %epsilon fastmath<fast> : f32
    %root = math.sqrt %sum fastmath<fast> : f32
    %inverse = arith.divf %one, %root fastmath<fast> : f32
    affine.store %inverse, %y[%i] : memref<64xf32>
  }
  return
}

// CHECK-LABEL: .entry may_cancel
// CHECK: rsqrt.approx.f32
func.func @may_cancel(%x: memref<64xf32>, %y: memref<64xf32>) {
  %epsilon = arith.constant 0.01 : f32
  affine.for %i = 0 to 64 {
    %a = affine.load %x[%i] : memref<64xf32>
    %b = affine.load %y[%i] : memref<64xf32>
    %ab = arith.mulf %a, %b fastmath<fast> : f32
    %sum = arith.addf %ab, %epsilon fastmath<fast> : f32
    %inverse = math.rsqrt %sum fastmath<fast> : f32
    affine.store %inverse, %y[%i] : memref<64xf32>
  }
  return
}
