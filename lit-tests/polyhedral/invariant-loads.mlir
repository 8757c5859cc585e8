// A bound that is read from memory inside a nest becomes a parameter, if the nest does not write it.

// RUN: %explain | FileCheck %s
// RUN: terrace opt %s --affine-to-gpu | FileCheck %s --check-prefix=GUARDED
// RUN: terrace opt %s --affine-to-gpu=assume-dereferenceable-args | FileCheck %s --check-prefix=UNGUARDED

// CHECK-LABEL: in @fill: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK: run-time check: %A does not overlap what is loaded from %sizes

// The load stays under the condition in which the nest would have made it.
// GUARDED-LABEL: func.func @fill
// GUARDED: %[[RUNS:.*]] = arith.cmpi sge, %arg0, %c1
// GUARDED: scf.if %[[RUNS]] -> (index) {
// GUARDED-NEXT: memref.load %arg2[%arg1]
// UNGUARDED-LABEL: func.func @fill
// UNGUARDED-NOT: scf.if
// UNGUARDED: memref.load %arg2[%arg1]
func.func @fill(%rows: index, %which: index, %sizes: memref<?xindex>, %A: memref<?x?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %rows step %c1 {
    %columns = memref.load %sizes[%which] : memref<?xindex>
    scf.for %j = %c0 to %columns step %c1 {
      memref.store %j, %A[%i, %j] : memref<?x?xindex>
    }
  }
  return
}

// With no rows, the index is never used, and may be anything.
// RUN: %check ordinary --arg 5 --arg 1 --arg random:5x9 %on-device
// RUN: %check ordinary --arg 0 --arg 1000000 --arg random:5x9
func.func @ordinary(%rows: index, %which: index, %A: memref<?x?xindex>) {
  %c7 = arith.constant 7 : index
  %two = memref.alloca() : memref<2xindex>
  affine.store %c7, %two[1] : memref<2xindex>
  %sizes = memref.cast %two : memref<2xindex> to memref<?xindex>
  func.call @fill(%rows, %which, %sizes, %A) : (index, index, memref<?xindex>, memref<?x?xindex>) -> ()
  return
}

// The bound is an element of the array that is written, so it changes after the first row.
// RUN: %check overlapping --arg random:5x9 %on-host
func.func @overlapping(%A: memref<5x9xindex>) {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  affine.store %c5, %A[0, 3] : memref<5x9xindex>
  %flat = memref.collapse_shape %A [[0, 1]] : memref<5x9xindex> into memref<45xindex>
  %sizes = memref.cast %flat : memref<45xindex> to memref<?xindex>
  %all = memref.cast %A : memref<5x9xindex> to memref<?x?xindex>
  func.call @fill(%c5, %c3, %sizes, %all) : (index, index, memref<?xindex>, memref<?x?xindex>) -> ()
  return
}

// The nest itself writes the bound.
// CHECK-LABEL: in @changing: not offloaded
func.func @changing(%A: memref<9xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %t = 0 to 3 {
    %end = affine.load %A[0] : memref<9xindex>
    scf.for %j = %c0 to %end step %c1 {
      memref.store %t, %A[%j] : memref<9xindex>
    }
  }
  return
}
