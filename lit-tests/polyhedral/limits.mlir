// Sizes past the grid's limits, and past 32 bits.

// With one row to a block, 70,000 rows need two launches. Several million fit the default tile in three.
// RUN: %check rows --tile 2,1 --threads 2 --arg 70000 --arg random:70000x2 2>&1 | grep 'all kernels: launches=2'
// RUN: %check rows --tile 2,16 --threads 2 --arg 3000000 --arg random:3000000x2 2>&1 | grep 'all kernels: launches=3'
func.func @rows(%n: index, %A: memref<?x2xi8>) {
  affine.parallel (%i, %j) = (0, 0) to (symbol(%n), 2) {
    %row = arith.index_cast %i : index to i8
    affine.store %row, %A[%i, %j] : memref<?x2xi8>
  }
  return
}

// The axes from the third on share the grid's z.
// RUN: %check deep --arg random:3x4x5x9x2 %on-device
func.func @deep(%A: memref<?x?x?x?x2xindex>) {
  affine.parallel (%a, %b, %c, %d, %e) = (0, 0, 0, 0, 0) to (3, 4, 5, 9, 2) {
    %code = affine.apply affine_map<(a, b, c, d, e) -> (a + 3 * b + 12 * c + 60 * d + 540 * e)>(%a, %b, %c, %d, %e)
    affine.store %code, %A[%a, %b, %c, %d, %e] : memref<?x?x?x?x2xindex>
  }
  return
}

// Counters far past 2^32, and below zero, although every subscript is small.
// RUN: %check far --arg 6442450900 --arg random:1500 %on-device
// RUN: %check far --arg -4294967000 --arg random:1500 %on-device
func.func @far(%start: index, %A: memref<1500xindex>) {
  affine.for %i = %start to affine_map<()[s] -> (s + 1500)>()[%start] {
    affine.store %i, %A[%i - symbol(%start)] : memref<1500xindex>
  }
  return
}

// Subscripts are 64-bit. Only a bound is narrowed, for a comparison, and only after it has been clamped.
// RUN: terrace opt %s --affine-to-gpu=tile=1024 | FileCheck %s
// CHECK-LABEL: func.func @huge
// CHECK: gpu.launch blocks(%[[BLOCK:[a-z0-9]+]], {{.*}} in (%{{[a-z0-9]+}} = %c4882813, {{.*}} threads(%[[THREAD:[a-z0-9]+]],
// CHECK: %[[START:.*]] = arith.muli %[[BLOCK]], %c1024{{.*}} : index
// CHECK: %[[AT:.*]] = arith.addi %[[START]], %[[THREAD]] : index
// CHECK: memref.store %{{.*}}[%[[AT]]] : memref<5000000000xi8>
// CHECK-LABEL: func.func @any_size
// CHECK: %[[BELOW:.*]] = arith.minsi %{{.*}}, %c536870912
// CHECK: %[[CLAMPED:.*]] = arith.maxsi %[[BELOW]], %c-536870912
// CHECK: arith.index_cast %[[CLAMPED]] : index to i32
func.func @huge(%A: memref<5000000000xi8>, %x: i8) {
  affine.for %i = 0 to 5000000000 {
    affine.store %x, %A[%i] : memref<5000000000xi8>
  }
  return
}

func.func @any_size(%n: index, %A: memref<?xi8>, %x: i8) {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<?xi8>
  }
  return
}
