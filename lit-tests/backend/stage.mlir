// RUN: terrace opt %s --stage-host-accesses | terrace opt - | FileCheck %s

// Neighbouring host ops share one stage. Only what may be written is copied back; a size needs no data.
// CHECK-LABEL: func.func @neighbours
// CHECK-SAME:    (%[[A:.*]]: memref<?xf32>, %[[B:.*]]: memref<?xf32>, %[[C:.*]]: memref<?xf32>)
// CHECK:       %[[H:.*]]:2 = offload.stage %[[A]], %[[B]] : memref<?xf32>, memref<?xf32>
// CHECK-NEXT:  memref.load %[[H]]#0
// CHECK:       memref.store %{{.*}}, %[[H]]#1
// CHECK:       offload.unstage %[[H]]#0 to %[[A]] copy(%false)
// CHECK:       offload.unstage %[[H]]#1 to %[[B]] copy(%true)
func.func @neighbours(%A: memref<?xf32>, %B: memref<?xf32>, %C: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.load %A[%c0] : memref<?xf32>
  %n = memref.dim %C, %c0 : memref<?xf32>
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %B[%i] : memref<?xf32>
  }
  return
}

// The branch for the device sees the original, and only the fallback is staged.
// CHECK-LABEL: func.func @fallback
// CHECK-NOT:   offload.stage
// CHECK:       offload.map %arg0
// CHECK:       } else {
// CHECK-NEXT:    %[[H:.*]] = offload.stage %arg0
// CHECK-NEXT:    call @on_host(%[[H]])
// CHECK:         offload.unstage %[[H]] to %arg0 copy(%true)
func.func @fallback(%A: memref<?xf32>, %ok: i1, %n: index) {
  scf.if %ok {
    %d = offload.map %A[%n to %n] copy(%ok) : memref<?xf32>
    offload.unmap %d to %A[%n to %n] copy(%ok) : memref<?xf32>
  } else {
    func.call @on_host(%A) : (memref<?xf32>) -> ()
  }
  return
}

// CHECK-LABEL: func.func private @on_host
// CHECK-NOT:   offload.stage
func.func private @on_host(%A: memref<?xf32>) {
  %x = affine.load %A[0] : memref<?xf32>
  affine.store %x, %A[1] : memref<?xf32>
  return
}

// A memref that leaves an op must not be the host's copy, so the staging goes inside. Local buffers need none.
// CHECK-LABEL: func.func @swaps
// CHECK-NOT:   offload.stage
// CHECK:       scf.for {{.*}} iter_args(%[[FROM:.*]] = %arg0, %[[TO:.*]] = %arg1)
// CHECK-NEXT:    offload.stage %[[FROM]], %[[TO]]
// CHECK:         scf.yield %[[TO]], %[[FROM]]
// CHECK-NOT:   offload.stage
// CHECK:       call @pick
// CHECK-NEXT:  offload.stage
func.func @swaps(%A: memref<f32>, %B: memref<f32>, %n: index) -> f32 {
  %last:2 = scf.for %i = %n to %n step %n iter_args(%from = %A, %to = %B) -> (memref<f32>, memref<f32>) {
    memref.copy %from, %to : memref<f32> to memref<f32>
    scf.yield %to, %from : memref<f32>, memref<f32>
  }
  %local = memref.alloca() : memref<index>
  memref.store %n, %local[] : memref<index>
  %picked = call @pick(%last#0) : (memref<f32>) -> memref<f32>
  %x = memref.load %picked[] : memref<f32>
  return %x : f32
}

// CHECK-LABEL: func.func private @pick
// CHECK-NEXT:  offload.stage %arg0
// CHECK:       return %arg0
func.func private @pick(%A: memref<f32>) -> memref<f32> {
  %x = memref.load %A[] : memref<f32>
  return %A : memref<f32>
}
