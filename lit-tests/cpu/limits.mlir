// What is left as it is, and what has to keep its order.
// RUN: terrace opt %s --split-input-file --affine-to-cpu --verify-diagnostics | FileCheck %s
// RUN: not terrace opt %s --affine-to-cpu=vector-bytes=24 2>&1 | FileCheck %s --check-prefix VECTORS
// RUN: not terrace run %s --target cpu --entry small --arg random:16 --l1-bytes 0 2>&1 | FileCheck %s --check-prefix CACHE
// RUN: terrace opt %root/bench/kernels/diffusion_2d.mlir --affine-to-cpu=max-operations=40000 2>&1 | FileCheck %s --check-prefix BUDGET
// BUDGET: remark: not optimised for the CPU: isl's operation budget ran out
// BUDGET: remark: optimised for the CPU: threads
// VECTORS: error: affine-to-cpu: there must be 8 to 64 vector registers, of 16, 32 or 64 bytes
// CACHE: error: affine-to-cpu: a cache must have between 64 bytes and 1 GiB

// CHECK-LABEL: @small
// CHECK-NEXT: affine.for
func.func @small(%x: memref<16xf32>) {
  // expected-remark @+1 {{not optimised for the CPU: it is too small to gain}}
  affine.for %i = 0 to 16 {
    %v = affine.load %x[%i] : memref<16xf32>
    %w = arith.addf %v, %v : f32
    affine.store %w, %x[%i] : memref<16xf32>
  }
  return
}

// -----

// CHECK-LABEL: @strict_sum
// CHECK-NEXT: affine.for
func.func @strict_sum(%n: index, %x: memref<?xf32>, %start: f32) -> f32 {
  // expected-remark @+1 {{not optimised for the CPU: its iterations have to run one after another}}
  %sum = affine.for %i = 0 to %n iter_args(%total = %start) -> f32 {
    %v = affine.load %x[%i] : memref<?xf32>
    %next = arith.addf %total, %v : f32
    affine.yield %next : f32
  }
  return %sum : f32
}

// -----

// Without `afn` each lane calls the library's function. The arrays may overlap, so the source stays beside it.
// CHECK-LABEL: @strict_exp
// CHECK: offload.disjoint
// CHECK: vector.load
// CHECK: math.exp %{{.*}} : f64
// CHECK: } else {
// CHECK-NEXT: affine.for
func.func @strict_exp(%n: index, %x: memref<?xf64>, %y: memref<?xf64>) {
  // expected-remark @+1 {{optimised for the CPU: threads, vectors of 4}}
  affine.for %i = 0 to %n {
    %v = affine.load %x[%i] : memref<?xf64>
    %w = math.exp %v : f64
    affine.store %w, %y[%i] : memref<?xf64>
  }
  return
}

// -----

// Nearly all tiles of the square would be empty.
// CHECK-LABEL: @band
// CHECK-NOT: omp.parallel
func.func @band(%n: index, %k: index, %d: memref<?x?xi32>) {
  // expected-remark @+1 {{optimised for the CPU: 8 rows at a time}}
  affine.for %i = 1 to %n {
    affine.for %j = affine_map<(i) -> (i)>(%i) to affine_map<(i)[k] -> (i + k)>(%i)[%k] {
      %above = affine.load %d[%i - 1, %j] : memref<?x?xi32>
      %left = affine.load %d[%i, %j - 1] : memref<?x?xi32>
      %sum = arith.addi %above, %left : i32
      affine.store %sum, %d[%i, %j] : memref<?x?xi32>
    }
  }
  return
}
