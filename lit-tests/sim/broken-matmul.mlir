// The compiler's own matmul passes every check. Each way of breaking it gets its error.
// RUN: terrace opt %s --gpu-pipeline=arch=sm_75 -o %t.mlir
// DEFINE: %{simulate} = terrace run - --as-written --target sim --entry matmul \
// DEFINE:     --arg random:130x70 --arg random:70x132 --arg random:130x132

// RUN: %{simulate} --counters < %t.mlir 2>&1 | FileCheck %s --check-prefix=WHOLE
// A, B and C go in, and C comes back.
// WHOLE: to device: transfers=3 bytes=142000
// WHOLE: to host: transfers=1 bytes=68640
// WHOLE: all kernels: launches=1 {{.*}} shared-requests={{[1-9][0-9]*}} bank-conflicts=0

// Each version of the main loop has a barrier before it and one inside it. Drop either.
// RUN: awk '!/gpu.barrier/ || seen++ %% 2' %t.mlir | not %{simulate} 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: awk '!/gpu.barrier/ || ++seen %% 2' %t.mlir | not %{simulate} 2>&1 | FileCheck %s --check-prefix=RACE
// RACE: error: data race in shared memory: this {{load|store}} conflicts with another thread's {{load|store}}, in thread
// RACE: no barrier lies between them

// Read the tiles at column 500.
// RUN: sed -E -e '/gpu.func/a %%past = arith.constant 500 : index' -e '/load .*workgroup/s/%%\w+\]/%%past]/' %t.mlir \
// RUN:   | not %{simulate} 2>&1 | FileCheck %s --check-prefix=BOUNDS
// BOUNDS: error: out of bounds: {{index|indices}} 500
// BOUNDS: address_space<workgroup>

// Skip the copies into shared memory.
// RUN: sed '/store .*workgroup/d' %t.mlir | not %{simulate} 2>&1 | FileCheck %s --check-prefix=SHARED
// SHARED: error: read of uninitialised shared memory

// Skip the copy of A, or of C, to the device.
// DEFINE: %{false} = -e '/func.func/a %%skip = arith.constant false'
// RUN: sed -E %{false} -e '/offload.map %%arg0/s/copy\(%%\w+/copy(%%skip/' %t.mlir \
// RUN:   | not %{simulate} 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: sed -E %{false} -e '/offload.map %%arg2/s/copy\(%%\w+/copy(%%skip/' %t.mlir \
// RUN:   | not %{simulate} 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: error: read of uninitialised device memory
// DEVICE: offload.map
// DEVICE-NEXT: the buffer comes from here

// With asynchronous copies: wait for none of them, or drop the barriers.
// RUN: terrace opt %s --gpu-pipeline -o %t.staged.mlir
// RUN: %{simulate} < %t.staged.mlir
// RUN: sed '/ptx.copy_wait/d' %t.staged.mlir | not %{simulate} 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: {{.*}}cop{{y|ied}}
// RUN: sed '/gpu.barrier/d' %t.staged.mlir | not %{simulate} 2>&1 | FileCheck %s --check-prefix=SHARING
// SHARING: error: {{.*}}shared memory

func.func @matmul(%A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %C, %c0 : memref<?x?xf32>
  %n = memref.dim %C, %c1 : memref<?x?xf32>
  %depth = memref.dim %A, %c1 : memref<?x?xf32>
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %depth {
        %a = affine.load %A[%i, %k] : memref<?x?xf32>
        %b = affine.load %B[%k, %j] : memref<?x?xf32>
        %c = affine.load %C[%i, %j] : memref<?x?xf32>
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}
