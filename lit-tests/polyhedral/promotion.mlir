// What goes to registers and to shared memory, at which depth, and with which barriers.

// RUN: %explain | FileCheck %s
// RUN: terrace opt %s --affine-to-gpu | FileCheck %s --check-prefix=IR

// For coalescing, with padding: every sector is loaded once, and there is no bank conflict.
// RUN: %check transpose --arg random:64x64 --arg random:64x64 2>&1 | FileCheck %s --check-prefix=COALESCED
// COALESCED: all kernels: launches=1 barriers=4 {{.*}} load-sectors=512 {{.*}} store-sectors=512 {{.*}} bank-conflicts=0
// RUN: %check transpose --arg random:64x64 --arg random:64x64 --shared-bytes 0 2>&1 | FileCheck %s --check-prefix=SCATTERED
// SCATTERED: all kernels: launches=1 barriers=0 {{.*}} load-sectors=4096
// CHECK-LABEL: in @transpose: offloaded
// CHECK-NEXT: kernel: elementwise, tile 32x32, threads 32x8, shared bytes 4224, barriers 1
// CHECK-NEXT: %A: shared memory for coalescing, tile 32x32 stored as 32x33, copied in
// CHECK-NEXT: %B: global memory: it is not reused
func.func @transpose(%A: memref<64x64xf32>, %B: memref<64x64xf32>) {
  affine.parallel (%i, %j) = (0, 0) to (64, 64) {
    %a = affine.load %A[%j, %i] : memref<64x64xf32>
    affine.store %a, %B[%i, %j] : memref<64x64xf32>
  } {terrace.tile = array<i64: 32, 32>}
  return
}

// Overlapping reads share one tile, with its halo.
// RUN: %check smooth --arg 2500 --arg random:2502 --arg random:2500 %on-device
// CHECK-LABEL: in @smooth: offloaded
// CHECK: %A: shared memory for reuse, tile 1026
// CHECK-NOT: %A: shared
func.func @smooth(%n: index, %A: memref<?xf32>, %B: memref<?xf32>) {
  affine.for %i = 0 to %n {
    %left = affine.load %A[%i] : memref<?xf32>
    %middle = affine.load %A[%i + 1] : memref<?xf32>
    %right = affine.load %A[%i + 2] : memref<?xf32>
    %two = arith.addf %left, %middle : f32
    %three = arith.addf %two, %right : f32
    affine.store %three, %B[%i] : memref<?xf32>
  }
  return
}

// The read overlaps the write, so the two must use one copy, which goes in and out of each strip.
// RUN: %check alternating_sums --arg 70 --arg 75 --arg random:70x75 %on-device
// CHECK-LABEL: in @alternating_sums: offloaded
// CHECK-NEXT: kernel: looping
// CHECK-NEXT: %A: shared memory for coalescing, tile 64x33 stored as 64x33, copied in and out
// CHECK-NEXT: transfer:
func.func @alternating_sums(%m: index, %n: index, %A: memref<?x?xi32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 1 to %n {
      %before = affine.load %A[%i, %j - 1] : memref<?x?xi32>
      %here = affine.load %A[%i, %j] : memref<?x?xi32>
      %next = arith.subi %here, %before : i32
      affine.store %next, %A[%i, %j] : memref<?x?xi32>
    }
  }
  return
}

// References to one array that do not overlap are promoted apart: one to registers, and one to shared memory.
// The sum is written before it is read, so it is not copied in.
// RUN: %check halves --arg random:200 %on-device
// CHECK-LABEL: in @halves: offloaded
// CHECK-NEXT: kernel: looping
// CHECK-DAG: %A: registers, copied out
// CHECK-DAG: %A: shared memory for reuse, tile 100
func.func @halves(%A: memref<200xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 100 {
    affine.store %zero, %A[%i] : memref<200xi32>
    affine.for %j = 100 to 200 {
      %sum = affine.load %A[%i] : memref<200xi32>
      %next = affine.load %A[%j] : memref<200xi32>
      %more = arith.addi %sum, %next : i32
      affine.store %more, %A[%i] : memref<200xi32>
    }
  } {terrace.threads = array<i64: 32>}
  return
}

// The weights do not depend on the long loop, so they are copied once, in front of it; the signal is copied by strips.
// RUN: %check filter --arg 70 --arg 90 --arg random:70x24 --arg random:113 --arg random:70 %on-device
// CHECK-LABEL: in @filter: offloaded
// CHECK: %W: shared memory for reuse, tile 64x24 stored as 64x25, copied in
// CHECK: %x: shared memory for reuse, tile 24 stored as 24, double-buffered
// IR-LABEL: func.func @filter
// IR: gpu.launch
// IR-NOT: scf.for
// IR: memref.store {{.*}} memref<64x25xf32, #gpu.address_space<workgroup>>
// IR: scf.for
// IR-NOT: memref.store {{.*}} memref<64x25xf32
// IR: gpu.terminator
func.func @filter(%m: index, %n: index, %W: memref<?x24xf32>, %x: memref<?xf32>, %y: memref<?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %t = 0 to %n {
      affine.for %tap = 0 to 24 {
        %w = affine.load %W[%i, %tap] : memref<?x24xf32>
        %sample = affine.load %x[%t + %tap] : memref<?xf32>
        %sum = affine.load %y[%i] : memref<?xf32>
        %product = arith.mulf %w, %sample : f32
        %more = arith.addf %sum, %product : f32
        affine.store %more, %y[%i] : memref<?xf32>
      }
    }
  }
  return
}

// Nothing is gained here, so there is no tile and no barrier.
// IR-LABEL: func.func @scale
// IR-NOT: {{workgroup|private|gpu.barrier}}
// IR: return
func.func @scale(%n: index, %A: memref<?xf64>) {
  affine.for %i = 0 to %n {
    %a = affine.load %A[%i] : memref<?xf64>
    %twice = arith.addf %a, %a : f64
    affine.store %twice, %A[%i] : memref<?xf64>
  }
  return
}

// Tiles are promoted while they fit the limit.
// RUN: %explain --shared-bytes 5000 | FileCheck %s --check-prefix=LIMIT
// RUN: %check two_transposes --shared-bytes 5000 --arg random:40x40 --arg random:40x40 --arg random:40x40 %on-device
// LIMIT-LABEL: in @two_transposes: offloaded
// LIMIT: %A: shared memory
// LIMIT: %B: global memory: a block's part of it does not fit in shared memory
func.func @two_transposes(%A: memref<40x40xf32>, %B: memref<40x40xf32>, %C: memref<40x40xf32>) {
  affine.parallel (%i, %j) = (0, 0) to (40, 40) {
    %a = affine.load %A[%j, %i] : memref<40x40xf32>
    %b = affine.load %B[%j, %i] : memref<40x40xf32>
    %sum = arith.addf %a, %b : f32
    affine.store %sum, %C[%i, %j] : memref<40x40xf32>
  }
  return
}

// The element is written in the first iteration of the loop that reads it, so nothing is copied in: on the device,
// where the array has only been allocated, that would read what was never written.
// RUN: %check written_first --arg 50 --arg random:9 %on-device
// CHECK-LABEL: in @written_first: offloaded
// CHECK: %A: registers, copied out
func.func @written_first(%n: index, %A: memref<9xindex>) {
  affine.for %i = 0 to 9 {
    affine.for %j = 0 to %n {
      affine.if affine_set<(j) : (j == 0)>(%j) {
        affine.store %i, %A[%i] : memref<9xindex>
      }
      %so_far = affine.load %A[%i] : memref<9xindex>
      %more = arith.addi %so_far, %j : index
      affine.store %more, %A[%i] : memref<9xindex>
    }
  }
  return
}

// A thread for each column would wait for one load at a time.
// RUN: %check down_columns --arg 75 --arg 70 --arg random:75x70 --arg random:75x70 %on-device
// CHECK-LABEL: in @down_columns: offloaded
// CHECK: %X: shared memory for latency, tile 32x64
func.func @down_columns(%m: index, %n: index, %X: memref<?x?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 1 to %m {
    affine.for %j = 0 to %n {
      %0 = affine.load %Y[%i - 1, %j] : memref<?x?xf32>
      %1 = arith.constant 0.9 : f32
      %2 = arith.mulf %0, %1 : f32
      %3 = affine.load %X[%i, %j] : memref<?x?xf32>
      %4 = arith.addf %2, %3 : f32
      affine.store %4, %Y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
