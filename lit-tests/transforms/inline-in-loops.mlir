// RUN: terrace opt %s --inline=only-in-loops | mlir-opt --mlir-print-local-scope | FileCheck %s

func.func private @square(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  return %0 : f32
}

func.func private @row(%m: memref<?x?xf32>, %i: index, %n: index) {
  affine.for %j = %i to %n {
    affine.if affine_set<(d0)[s0, s1] : (s1 - d0 - s0 >= 0)>(%j)[%i, %n] {
      %0 = affine.load %m[symbol(%i), %j + symbol(%n)] : memref<?x?xf32>
      %1 = func.call @fourth(%0) : (f32) -> f32
      affine.store %1, %m[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

func.func private @fourth(%x: f32) -> f32 {
  %0 = call @square(%x) : (f32) -> f32
  %1 = call @square(%0) : (f32) -> f32
  return %1 : f32
}

// The symbols that get the count become dimensions.
// CHECK-LABEL: func.func @nest
// CHECK-NEXT: call @square
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to %[[N:.*]] {
// CHECK-NEXT: affine.for %[[J:.*]] = affine_map<(d0) -> (d0)>(%[[I]]) to %[[N]]
// CHECK-NEXT: affine.if {{.*}}(%[[J]], %[[I]])[%[[N]]]
// CHECK-NEXT: affine.load %arg0[%[[I]], %[[J]] + symbol(%[[N]])]
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: affine.store
func.func @nest(%m: memref<?x?xf32>, %n: index, %x: f32) {
  %0 = call @square(%x) : (f32) -> f32
  affine.for %i = 0 to %n {
    func.call @row(%m, %i, %n) : (memref<?x?xf32>, index, index) -> ()
  }
  return
}
