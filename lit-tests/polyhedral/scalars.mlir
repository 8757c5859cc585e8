// Scalars and small arrays do not tie iterations together, wherever they are declared.

// RUN: %explain | FileCheck %s

// Declared outside the nest, and read after it: the last iteration also stores its values.
// RUN: %check outside --arg 37 --arg random:37x35 %on-device
// RUN: %check outside --arg 37 --arg random:37x35 --threads 32 %on-device
// RUN: %check outside --arg 0 --arg random:0x35
// CHECK-LABEL: in @outside: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NOT: kernel:
func.func @outside(%n: index, %A: memref<?x35xi32>) -> (i32, i32) {
  %seven = arith.constant 7 : i32
  %pair = memref.alloca() : memref<2xi32>
  affine.store %seven, %pair[0] : memref<2xi32>
  affine.store %seven, %pair[1] : memref<2xi32>
  %unused = arith.constant 0 : index
  vector.print %unused : index
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 35 {
      %a = affine.load %A[%i, %j] : memref<?x35xi32>
      %scaled = arith.muli %a, %seven : i32
      affine.store %a, %pair[0] : memref<2xi32>
      affine.store %scaled, %pair[1] : memref<2xi32>
      %first = affine.load %pair[0] : memref<2xi32>
      %second = affine.load %pair[1] : memref<2xi32>
      %both = arith.xori %first, %second : i32
      affine.store %both, %A[%i, %j] : memref<?x35xi32>
    }
  }
  %first = affine.load %pair[0] : memref<2xi32>
  %second = affine.load %pair[1] : memref<2xi32>
  return %first, %second : i32, i32
}

// A sum in a slot outside the nest lives across the inner loop, but not across the outer one. It is dead afterwards.
// RUN: %check row_sums --arg random:70x50 --arg random:70 %on-device
// CHECK-LABEL: in @row_sums: offloaded
// CHECK-NEXT: kernel: looping
// CHECK: temporary at line {{[0-9]+}}: registers
// CHECK-NOT: %sum
func.func @row_sums(%A: memref<70x50xf32>, %out: memref<70xf32>) {
  %zero = arith.constant 0.0 : f32
  %sum = memref.alloca() : memref<f32>
  affine.for %i = 0 to 70 {
    affine.store %zero, %sum[] : memref<f32>
    affine.for %j = 0 to 50 {
      %so_far = affine.load %sum[] : memref<f32>
      %a = affine.load %A[%i, %j] : memref<70x50xf32>
      %more = arith.addf %so_far, %a : f32
      affine.store %more, %sum[] : memref<f32>
    }
    %total = affine.load %sum[] : memref<f32>
    affine.store %total, %out[%i] : memref<70xf32>
  }
  return
}

// A small array inside the nest, and two carried values that trade places.
// RUN: %check inside --arg random:40x3 %on-device
// CHECK-LABEL: in @inside: offloaded
func.func @inside(%A: memref<40x3xi32>) {
  affine.for %i = 0 to 40 {
    %copy = memref.alloca() : memref<3xi32>
    affine.for %j = 0 to 3 {
      %a = affine.load %A[%i, %j] : memref<40x3xi32>
      affine.store %a, %copy[2 - %j] : memref<3xi32>
    }
    %start = affine.load %A[%i, 0] : memref<40x3xi32>
    affine.for %j = 0 to 3 iter_args(%x = %start, %y = %start) -> (i32, i32) {
      %c = affine.load %copy[%j] : memref<3xi32>
      %next = arith.subi %c, %x : i32
      affine.store %next, %A[%i, %j] : memref<40x3xi32>
      affine.yield %y, %next : i32, i32
    }
  }
  return
}

// A value that is loaded before a parallel loop which overwrites its element passes between kernels in device memory.
// RUN: %check pivots --arg 9 --arg random:9 %on-device
// CHECK-LABEL: in @pivots: offloaded
// CHECK: kernel: sequential, tile 1, threads 1, host loops 1
// CHECK: kernel: elementwise, {{.*}} host loops 1
func.func @pivots(%n: index, %x: memref<?xi32>) {
  affine.for %k = 0 to %n {
    %pivot = affine.load %x[%k] : memref<?xi32>
    affine.for %i = 0 to %n {
      %a = affine.load %x[%i] : memref<?xi32>
      %b = arith.addi %a, %pivot : i32
      affine.store %b, %x[%i] : memref<?xi32>
    }
  }
  return
}

// With the most parallel schedule, the products would need n * n elements of memory.
// RUN: %check nearest --arg 30 --arg random:60x5 --arg random:30 %on-device
// CHECK-LABEL: in @nearest: offloaded along its own loops: with isl's schedule, a temporary would need a copy
func.func @nearest(%n: index, %P: memref<?x5xf32>, %out: memref<?xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %dot = affine.for %d = 0 to 5 iter_args(%so_far = %zero) -> f32 {
        %p = affine.load %P[%i + %j, %d] : memref<?x5xf32>
        %q = affine.load %P[%j, %d] : memref<?x5xf32>
        %more = math.fma %p, %q, %so_far : f32
        affine.yield %more : f32
      }
      %best = affine.load %out[%i] : memref<?xf32>
      %better = arith.minimumf %best, %dot : f32
      affine.store %better, %out[%i] : memref<?xf32>
    }
  }
  return
}

// A value that one iteration leaves for the next is no private one.
// CHECK-LABEL: in @carried: not offloaded: each iteration depends on an earlier one
// CHECK-NEXT: scalars.mlir:[[#@LINE+8]]:5: this write comes first
// CHECK-NEXT: scalars.mlir:[[#@LINE+4]]:15: and this read of the same element must follow it
func.func @carried(%A: memref<40xi32>, %previous: memref<i32>) {
  affine.for %i = 0 to 40 {
    %a = affine.load %A[%i] : memref<40xi32>
    %before = affine.load %previous[] : memref<i32>
    %mixed = arith.muli %a, %before : i32
    affine.store %mixed, %A[%i] : memref<40xi32>
    affine.store %mixed, %previous[] : memref<i32>
  }
  return
}
