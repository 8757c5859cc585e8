// A contraction is found from its accesses, whatever the order of its loops, its transpositions or its operation.
// An architecture without asynchronous copies gives each of them register tiles.

// RUN: %explain --arch sm_75 | FileCheck %s

// Two blocks by two, one of each pair partial; whole strips and a partial one; aligned rows, and then odd ones.
// RUN: %check ikj --arch sm_75 --arg 72 --arg 136 --arg 20 --arg random:72x20 --arg random:20x136 --arg random:72x136 %on-device
// RUN: %check ikj --arch sm_75 --arg 67 --arg 131 --arg 19 --arg random:67x19 --arg random:19x131 --arg random:67x131 %on-device
// RUN: %check ikj --arch sm_75 --arg 1 --arg 1 --arg 1 --arg random:1x1 --arg random:1x1 --arg random:1x1 %on-device
// RUN: %check ikj --arch sm_75 --arg 5 --arg 5 --arg 0 --arg random:5x0 --arg random:0x5 --arg random:5x5
// CHECK-LABEL: in @ikj: offloaded
// CHECK-NEXT: kernel: register tiles, tile 128x64, threads 16x8
// CHECK-NEXT: %A: shared memory for reuse, tile 64x8 stored as 8x68, double-buffered
// CHECK-NEXT: %B: shared memory for reuse, tile 8x128 stored as 8x128, double-buffered
// CHECK-NEXT: %C: registers, copied in and out
func.func @ikj(%m: index, %n: index, %k: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %p = 0 to %k {
      %a = affine.load %A[%i, %p] : memref<?x?xf32>
      affine.for %j = 0 to %n {
        %b = affine.load %B[%p, %j] : memref<?x?xf32>
        %c = affine.load %C[%i, %j] : memref<?x?xf32>
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}

// Each array crosses the bus in whole sectors, 16 bytes to a thread, and no access has a bank conflict. The one block
// loads (64 + 128) * 16 operands and 64 * 128 sums of 4 bytes: 1408 sectors, in requests of 16.
// RUN: %check ikj --arch sm_75 --arg 64 --arg 128 --arg 16 --arg random:64x16 --arg random:16x128 --arg random:64x128 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TRAFFIC
// TRAFFIC: all kernels: launches=1 barriers=3 load-requests=88 load-sectors=1408 store-requests=64 store-sectors=1024
// TRAFFIC-SAME: bank-conflicts=0

// The loop over whole tiles has one test, for the last iteration, and one barrier.
// RUN: terrace opt %s --affine-to-gpu=arch=sm_75 | FileCheck %s --check-prefix=LOOP
// LOOP-LABEL: func.func @ikj
// LOOP: gpu.barrier
// LOOP-NEXT: scf.for
// LOOP-NOT: memref.load
// LOOP: scf.if
// LOOP-NOT: {{scf.if|memref.load}}
// LOOP-COUNT-3: vector.load %{{.*}} : memref<?x?xf32>, vector<4xf32>
// LOOP-NOT: {{scf.if|scf.for}}
// LOOP: gpu.barrier
// LOOP-NEXT: }

// RUN: %check transposed --arch sm_75 --arg random:21x70 --arg random:37x21 --arg random:37x70 %on-device
// CHECK-LABEL: in @transposed: offloaded
// CHECK-NEXT: kernel: register tiles
// CHECK-NEXT: %A: shared memory for reuse
// CHECK-NEXT: %B: shared memory for reuse
// CHECK-NEXT: %C: registers, copied in and out
func.func @transposed(%A: memref<21x70xf64>, %B: memref<37x21xf64>, %C: memref<37x70xf64>) {
  affine.for %p = 0 to 21 {
    affine.for %j = 0 to 37 {
      affine.for %i = 0 to 70 {
        %c = affine.load %C[%j, %i] : memref<37x70xf64>
        %a = affine.load %A[%p, %i] : memref<21x70xf64>
        %b = affine.load %B[%j, %p] : memref<37x21xf64>
        %product = arith.mulf %a, %b : f64
        %sum = arith.addf %c, %product : f64
        affine.store %sum, %C[%j, %i] : memref<37x70xf64>
      }
    }
  }
  return
}

// Shortest paths, in a batch, with the sum in `iter_args`.
// RUN: %check min_plus --arch sm_75 --arg random:3x20x50 --arg random:3x50x33 --arg random:3x20x33 %on-device
// CHECK-LABEL: in @min_plus: offloaded
// CHECK-NEXT: kernel: register tiles
// CHECK: temporary at line {{[0-9]+}}: registers
// CHECK-NOT: kernel:
func.func @min_plus(%A: memref<3x20x50xi16>, %B: memref<3x50x33xi16>, %C: memref<3x20x33xi16>) {
  %far = arith.constant 30000 : i16
  affine.parallel (%batch, %i, %j) = (0, 0, 0) to (3, 20, 33) {
    %best = affine.for %p = 0 to 50 iter_args(%so_far = %far) -> i16 {
      %a = affine.load %A[%batch, %i, %p] : memref<3x20x50xi16>
      %b = affine.load %B[%batch, %p, %j] : memref<3x50x33xi16>
      %path = arith.addi %a, %b : i16
      %shorter = arith.minsi %so_far, %path : i16
      affine.yield %shorter : i16
    }
    affine.store %best, %C[%batch, %i, %j] : memref<3x20x33xi16>
  }
  return
}

// A subscript in two cases, of which the domain has only one, is the plain subscript.
// RUN: %check pieces --arch sm_75 --arg random:40x40 --arg random:40x40 --arg random:40x40 %on-device
// CHECK-LABEL: in @pieces: offloaded
// CHECK-NEXT: kernel: register tiles
// CHECK: %C: registers, copied in and out
func.func @pieces(%A: memref<40x40xi32>, %B: memref<40x40xi32>, %C: memref<40x40xi32>) {
  affine.parallel (%i, %j) = (0, 0) to (40, 40) {
    affine.for %p = 0 to 40 {
      %row = affine.min affine_map<(i, j, p) -> (i, 117 - j - p)>(%i, %j, %p)
      %c = affine.load %C[%i, %j] : memref<40x40xi32>
      %a = affine.load %A[%i, %p] : memref<40x40xi32>
      %b = affine.load %B[%p, %j] : memref<40x40xi32>
      %product = arith.muli %a, %b : i32
      %sum = arith.addi %c, %product : i32
      memref.store %sum, %C[%row, %j] : memref<40x40xi32>
    }
  }
  return
}

// A write that depends on the data is not certain, so the output cannot stay in registers.
// RUN: %check partial_write --arch sm_75 --arg random:20x20 --arg random:20x20 --arg random:20x20 %on-device
// CHECK-LABEL: in @partial_write: offloaded
// CHECK-NEXT: kernel: looping
// CHECK: %C: global memory: an access is conditional
func.func @partial_write(%A: memref<20x20xf32>, %B: memref<20x20xf32>, %C: memref<20x20xf32>) {
  affine.parallel (%i, %j) = (0, 0) to (20, 20) {
    affine.for %p = 0 to 20 {
      %a = affine.load %A[%i, %p] : memref<20x20xf32>
      %b = affine.load %B[%p, %j] : memref<20x20xf32>
      %c = affine.load %C[%i, %j] : memref<20x20xf32>
      %product = arith.mulf %a, %b : f32
      %sum = arith.addf %c, %product : f32
      %wanted = arith.cmpf olt, %a, %b : f32
      scf.if %wanted {
        affine.store %sum, %C[%i, %j] : memref<20x20xf32>
      }
    }
  }
  return
}

// With the output as an input, only the rows are independent.
// RUN: %check output_as_input --arch sm_75 --arg random:20x20 --arg random:20x20 %on-device
// CHECK-LABEL: in @output_as_input: offloaded
// CHECK-NEXT: kernel: looping, tile 32, threads 32
func.func @output_as_input(%B: memref<20x20xi32>, %C: memref<20x20xi32>) {
  affine.for %i = 0 to 20 {
    affine.for %j = 0 to 20 {
      affine.for %p = 0 to 20 {
        %c = affine.load %C[%i, %j] : memref<20x20xi32>
        %a = affine.load %C[%i, %p] : memref<20x20xi32>
        %b = affine.load %B[%p, %j] : memref<20x20xi32>
        %product = arith.muli %a, %b : i32
        %sum = arith.addi %c, %product : i32
        affine.store %sum, %C[%i, %j] : memref<20x20xi32>
      }
    }
  }
  return
}

// Points past the edge must not run a division, which could trap on the zeros that pad a tile.
// RUN: %check dividing --arch sm_75 --arg random:9x40 --arg random:40x11 --arg random:9x11 %on-device
func.func @dividing(%A: memref<9x40xi32>, %B: memref<40x11xi32>, %C: memref<9x11xi32>) {
  %one = arith.constant 1 : i32
  affine.parallel (%p, %j) = (0, 0) to (40, 11) {
    %b = affine.load %B[%p, %j] : memref<40x11xi32>
    %odd = arith.ori %b, %one : i32
    affine.store %odd, %B[%p, %j] : memref<40x11xi32>
  }
  affine.parallel (%i, %j) = (0, 0) to (9, 11) {
    affine.for %p = 0 to 40 {
      %c = affine.load %C[%i, %j] : memref<9x11xi32>
      %a = affine.load %A[%i, %p] : memref<9x40xi32>
      %b = affine.load %B[%p, %j] : memref<40x11xi32>
      %quotient = arith.divui %a, %b : i32
      %sum = arith.addi %c, %quotient : i32
      affine.store %sum, %C[%i, %j] : memref<9x11xi32>
    }
  }
  return
}
