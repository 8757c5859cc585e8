// Under `cuda`, a nest that stays on the host is optimised there, also on data that is on the device.
// RUN: %build-mock
// RUN: %emulate terrace run %s --entry scan --target cuda --device-args --check --remarks \
// RUN:   --arg 5000 --arg random:5001 --arg random:5001 2>&1 | FileCheck %s
// CHECK-DAG: remark: not offloaded
// CHECK-DAG: remark: optimised for the CPU: {{.*}}vectors
// CHECK: check: passed

// So is a nest that the program may keep on the host, but not the fallback that only overlapping arrays reach.
// DEFINE: %{pass} = %root/bench/kernels/transpose_add.mlir --target cuda
// RUN: terrace build %{pass} --emit gpu -o - | grep omp.parallel
// RUN: terrace build %{pass} --offload always --emit gpu -o - | not grep omp.parallel
// RUN: %mock terrace run %{pass} --entry transpose_add --check \
// RUN:   --arg 900 --arg 900 --arg random:900x900 --arg random:900x900 --arg random:900x900 2>&1 | FileCheck %s --check-prefix=HOST
// HOST-NOT: {{[lL]aunch}}
// HOST: check: passed

func.func @scan(%n: index, %x: memref<?xf32>, %y: memref<?xf32>) {
  affine.for %i = 0 to %n {
    %a = affine.load %x[%i] : memref<?xf32>
    %square = arith.mulf %a, %a : f32
    affine.store %square, %x[%i] : memref<?xf32>
    %term = affine.load %x[%i] : memref<?xf32>
    %before = affine.load %y[%i] : memref<?xf32>
    %sum = arith.addf %before, %term : f32
    affine.store %sum, %y[%i + 1] : memref<?xf32>
  }
  return
}
