// Transfers, run-time checks, and which nests go at all.

// RUN: %explain | FileCheck %s

// One round trip for a whole time loop, and for its neighbour. The scratch array never crosses the bus.
// RUN: %check steps --arg 6 --arg random:300 2>&1 | FileCheck %s --check-prefix=STEPS
// STEPS: to device: transfers=1 bytes=1200
// STEPS: to host: transfers=1 bytes=1200
// STEPS: all kernels: launches=13
// CHECK-LABEL: in @steps: offloaded
// CHECK: transfer: %scratch is only allocated on the device
// CHECK-NOT: run-time check
func.func @steps(%steps: index, %u: memref<300xi32>) {
  %scratch = memref.alloc() : memref<300xi32>
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to 300 {
      %a = affine.load %u[299 - %i] : memref<300xi32>
      affine.store %a, %scratch[%i] : memref<300xi32>
    }
    affine.for %i = 0 to 300 {
      %a = affine.load %scratch[%i] : memref<300xi32>
      %b = affine.load %u[%i] : memref<300xi32>
      %c = arith.subi %a, %b : i32
      affine.store %c, %u[%i] : memref<300xi32>
    }
  }
  memref.dealloc %scratch : memref<300xi32>
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 300 {
    %a = affine.load %u[%i] : memref<300xi32>
    %b = arith.addi %a, %one : i32
    affine.store %b, %u[%i] : memref<300xi32>
  }
  return
}

// An output is copied to the device only if part of its rows is left as it was. Device data is never copied.
// RUN: %check corner --arg 8 --arg random:8x8 2>&1 | grep 'to device: transfers=0'
// RUN: %check corner --arg 7 --arg random:8x8 2>&1 | grep 'to device: transfers=1 bytes=448'
// RUN: %check corner --arg 7 --arg random:8x8 --device-args 2>&1 | grep 'to host: transfers=0'
func.func @corner(%n: index, %A: memref<?x?xindex>) {
  affine.parallel (%i, %j) = (0, 0) to (symbol(%n), symbol(%n)) {
    affine.store %j, %A[%i, %j] : memref<?x?xindex>
  }
  return
}

// CHECK-LABEL: in @shift: offloaded
// CHECK: run-time check: %from and %to do not overlap
// CHECK: run-time check: the strides of %to give each element its own address
func.func @shift(%from: memref<10xi32, strided<[?], offset: ?>>, %to: memref<10xi32, strided<[?], offset: ?>>) {
  affine.for %i = 0 to 10 {
    %a = affine.load %from[%i] : memref<10xi32, strided<[?], offset: ?>>
    affine.store %a, %to[%i] : memref<10xi32, strided<[?], offset: ?>>
  }
  return
}

// Apart; sharing one element, on the host and on the device; and with all of the target at one address.
// RUN: %check windows --arg 10 --arg 2 --arg random:40 %on-device
// RUN: %check windows --arg 9 --arg 1 --arg random:40 %on-host
// RUN: %check windows --arg 9 --arg 1 --arg random:40 --device-args
// RUN: %check windows --arg 20 --arg 0 --arg random:40 %on-host
func.func @windows(%offset: index, %stride: index, %A: memref<40xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = memref.reinterpret_cast %A to offset: [%c0], sizes: [10], strides: [%c1] : memref<40xi32> to memref<10xi32, strided<[?], offset: ?>>
  %to = memref.reinterpret_cast %A to offset: [%offset], sizes: [10], strides: [%stride] : memref<40xi32> to memref<10xi32, strided<[?], offset: ?>>
  func.call @shift(%from, %to) : (memref<10xi32, strided<[?], offset: ?>>, memref<10xi32, strided<[?], offset: ?>>) -> ()
  return
}

// RUN: not terrace run %s --target sim --offload require --entry recurrence --arg random:9 2>&1 | FileCheck %s --check-prefix=REQUIRE
// REQUIRE: error: not offloaded: each iteration depends on an earlier one
// REQUIRE-NEXT: host.mlir:[[#@LINE+2]]:3
func.func @recurrence(%A: memref<9xi32>) {
  affine.for %i = 1 to 9 {
    %a = affine.load %A[%i - 1] : memref<9xi32>
    affine.store %a, %A[%i] : memref<9xi32>
  }
  return
}

// A kernel that is written by hand stays as it is, and so does the loop around it.
// CHECK-LABEL: in @by_hand: not offloaded: 'gpu.launch' cannot run in a kernel
// CHECK-NOT: in @by_hand
func.func @by_hand(%A: memref<9x9xindex>) {
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 9 {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      affine.for %j = 0 to 9 {
        memref.store %j, %A[%i, %j] : memref<9x9xindex>
      }
      gpu.terminator
    }
  }
  return
}
