// DEFINE: %{run} = terrace run %s --entry sum --arg random:5000 --arg random --check
// RUN: %{run} --target cpu --time 2> %t | FileCheck %s --check-prefix=STDOUT
// RUN: FileCheck %s --match-full-lines < %t
// STDOUT:     {{^[0-9.]+$}}
// STDOUT-NOT: {{.}}
// CHECK:      ran on: cpu
// CHECK-NEXT: compile time: {{[0-9.]+}} ms
// CHECK-NEXT: run time: {{[0-9.]+}} ms
// CHECK-NEXT: check: passed; equal to the program as written, run on interp, bit for bit

// RUN: %{run} --target cpu --fast-math 2>&1 | FileCheck %s --check-prefix=FAST
// FAST: check: passed; equal to the program as written, run on interp, to a relative 2e-4, as the program has fastmath

func.func @sum(%A: memref<?xf32>, %total: memref<f32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %A, %c0 : memref<?xf32>
  %sum = affine.for %i = 0 to %n iter_args(%so_far = %zero) -> f32 {
    %x = affine.load %A[%i] : memref<?xf32>
    %next = arith.addf %so_far, %x : f32
    affine.yield %next : f32
  }
  affine.store %sum, %total[] : memref<f32>
  vector.print %sum : f32
  return
}
