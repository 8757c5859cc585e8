// Reductions in kernels of points, which a nest gets if its threads are given.

// RUN: %explain --threads 64 | FileCheck %s

// Several at once: a sum that subtracts, a minimum written as a choice, and one in memory.
// RUN: %check integers --arg 5000 --arg random:5000 --arg random:1 --threads 64 %on-device
// RUN: %check integers --arg 1 --arg random:1 --arg random:1 --threads 64 %on-device
// RUN: %check integers --arg 0 --arg random:0 --arg random:1 --threads 64
// More elements than lanes.
// RUN: %check integers --arg 270000 --arg random:270000 --arg random:1 --threads 64 %on-device
// CHECK-LABEL: in @integers: offloaded
// CHECK: kernel: looping, tile 64
func.func @integers(%n: index, %A: memref<?xi64>, %parity: memref<1xi64>) -> (i64, i64) {
  %start = arith.constant 1000 : i64
  %r:2 = affine.for %i = 0 to %n iter_args(%sum = %start, %least = %start) -> (i64, i64) {
    %a = affine.load %A[%i] : memref<?xi64>
    %less = arith.subi %sum, %a : i64
    %is_less = arith.cmpi sgt, %least, %a : i64
    %smaller = arith.select %is_less, %a, %least : i64
    %p = affine.load %parity[0] : memref<1xi64>
    %flipped = arith.xori %a, %p : i64
    affine.store %flipped, %parity[0] : memref<1xi64>
    affine.yield %less, %smaller : i64, i64
  }
  return %r#0, %r#1 : i64, i64
}

// RUN: %check parallel --arg random:90x70 --threads 64 %on-device
// CHECK-LABEL: in @parallel: offloaded
// CHECK: in @parallel: offloaded
func.func @parallel(%A: memref<90x70xi32>) -> (i32, i32) {
  %most = affine.parallel (%i, %j) = (0, 0) to (90, 70) reduce ("maxs") -> i32 {
    %a = affine.load %A[%i, %j] : memref<90x70xi32>
    affine.yield %a : i32
  }
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c90 = arith.constant 90 : index
  %sum = scf.parallel (%i) = (%c0) to (%c90) step (%c1) init (%most) -> i32 {
    %a = memref.load %A[%i, %c1] : memref<90x70xi32>
    scf.reduce(%a : i32) {
    ^bb0(%x: i32, %y: i32):
      %z = arith.addi %x, %y : i32
      scf.reduce.return %z : i32
    }
  }
  return %most, %sum : i32, i32
}

// Inside a time loop, whose steps stay in order.
// RUN: %check normalise --arg 300 --arg random:300 --threads 64 %on-device
// CHECK-LABEL: in @normalise: offloaded
// CHECK: kernel: looping, tile 64, threads 64, host loops 1
func.func @normalise(%n: index, %x: memref<?xf64>) {
  %zero = arith.constant 0.0 : f64
  affine.for %t = 0 to 3 {
    %sum = affine.for %i = 0 to %n iter_args(%so_far = %zero) -> f64 {
      %a = affine.load %x[%i] : memref<?xf64>
      %more = arith.addf %so_far, %a fastmath<reassoc> : f64
      affine.yield %more : f64
    }
    affine.for %i = 0 to %n {
      %a = affine.load %x[%i] : memref<?xf64>
      %scaled = arith.divf %a, %sum : f64
      affine.store %scaled, %x[%i] : memref<?xf64>
    }
  }
  return
}

// RUN: %explain --fast-math | grep 'in @strict: offloaded'
// CHECK-LABEL: in @strict: not offloaded: each iteration depends on an earlier one
// CHECK: reductions.mlir:[[#@LINE+5]]:13: with `fastmath<reassoc>` on this op, the loop would be a reduction
func.func @strict(%n: index, %A: memref<?xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %sum = affine.for %i = 0 to %n iter_args(%so_far = %zero) -> f32 {
    %a = affine.load %A[%i] : memref<?xf32>
    %more = arith.addf %so_far, %a : f32
    affine.yield %more : f32
  }
  return %sum : f32
}

// These only look like reductions: the sum is subtracted, scaled, or seen on the way.
// CHECK-COUNT-3: in @lookalikes: not offloaded: each iteration depends on an earlier one
func.func @lookalikes(%n: index, %A: memref<?xi32>) -> (i32, i32, i32) {
  %three = arith.constant 3 : i32
  %alternating = affine.for %i = 0 to %n iter_args(%so_far = %three) -> i32 {
    %a = affine.load %A[%i] : memref<?xi32>
    %next = arith.subi %a, %so_far : i32
    affine.yield %next : i32
  }
  %horner = affine.for %i = 0 to %n iter_args(%so_far = %three) -> i32 {
    %a = affine.load %A[%i] : memref<?xi32>
    %scaled = arith.muli %so_far, %three : i32
    %next = arith.addi %scaled, %a : i32
    affine.yield %next : i32
  }
  %scan = affine.for %i = 0 to %n iter_args(%so_far = %three) -> i32 {
    %a = affine.load %A[%i] : memref<?xi32>
    %next = arith.addi %so_far, %a : i32
    affine.store %next, %A[%i] : memref<?xi32>
    affine.yield %next : i32
  }
  return %alternating, %horner, %scan : i32, i32, i32
}
