// Under `cuda`, a nest that stays on the host is optimised there, also on data that is on the device.
// The fallback beside a launch is not.
// RUN: %build-mock
// RUN: %emulate terrace run %s --entry small --target cuda --device-args --check --remarks \
// RUN:   --arg random:40x50 --arg random:40x50 2>&1 | FileCheck %s
// CHECK-DAG: remark: not offloaded
// CHECK-DAG: remark: optimised for the CPU: {{.*}}vectors
// CHECK: check: passed

// RUN: terrace build %root/bench/kernels/dgemm.mlir --target cuda --emit gpu -o - | not grep omp.parallel

func.func @small(%x: memref<40x50xf32>, %y: memref<40x50xf32>) {
  affine.for %j = 0 to 50 {
    affine.for %i = 0 to 40 {
      %a = affine.load %x[%i, %j] : memref<40x50xf32>
      %b = affine.load %y[%i, %j] : memref<40x50xf32>
      %sum = arith.addf %a, %b : f32
      affine.store %sum, %y[%i, %j] : memref<40x50xf32>
    }
  }
  return
}
