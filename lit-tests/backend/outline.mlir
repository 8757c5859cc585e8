// RUN: terrace opt %s --split-input-file --verify-diagnostics --gpu-kernel-outlining > %t
// RUN: FileCheck %s < %t
// RUN: mlir-opt --split-input-file %t -o /dev/null

// CHECK-LABEL: module attributes {gpu.container_module}
// CHECK:       func.func @scale(%[[N:.*]]: index, %[[A:.*]]: memref<?xf32>, %[[X:.*]]: f32)
// CHECK:         gpu.launch_func @kernels::@scale_kernel blocks in (%[[N]], %c1, %c1) threads in (%c32, %c1, %c1)
// CHECK-SAME:      args(%[[X]] : f32, %[[A]] : memref<?xf32>)
// CHECK:         gpu.launch_func @kernels::@scale_kernel_0 blocks in (%c1, %c1, %c1) threads in (%[[N]], %c1, %c1)
// CHECK:       gpu.module @kernels
// CHECK:         gpu.func @scale_kernel(%{{.*}}: f32, %{{.*}}: memref<?xf32>)
// CHECK-SAME:      workgroup(%{{.*}} : memref<32xf32, #gpu.address_space<workgroup>>)
// CHECK-SAME:      private(%{{.*}} : memref<f32, #gpu.address_space<private>>) kernel
// CHECK-SAME:      {known_block_size = array<i32: 32, 1, 1>, terrace.min_blocks = 2 : i32, terrace.noalias}
// CHECK-DAG:       arith.constant 2.000000e+00 : f32
// CHECK-DAG:       %[[WIDTH:.*]] = arith.constant 32 : index
// CHECK:           arith.muli %block_id_x, %[[WIDTH]]
// CHECK:           gpu.return
// CHECK:         gpu.func @scale_kernel_0() kernel attributes {known_grid_size = array<i32: 1, 1, 1>}
// CHECK:           gpu.block_dim x
func.func @scale(%n: index, %A: memref<?xf32>, %x: f32) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %two = arith.constant 2.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
      workgroup(%tile : memref<32xf32, #gpu.address_space<workgroup>>) private(%own : memref<f32, #gpu.address_space<private>>) {
    %first = arith.muli %bx, %sx : index
    %i = arith.addi %first, %tx : index
    %y = arith.mulf %x, %two : f32
    memref.store %y, %A[%i] : memref<?xf32>
    gpu.terminator
  } {terrace.noalias, terrace.min_blocks = 2 : i32}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    gpu.printf "%lld\n", %sx : index
    gpu.terminator
  }
  return
}

// -----

// Names, tokens, several blocks, and the symbols that the body reaches.
// CHECK-LABEL: module attributes
// CHECK-NEXT:  func.func @calls
// CHECK:         %[[START:.*]] = gpu.wait async
// CHECK:         %[[DONE:.*]] = gpu.launch_func async [%[[START]]] @mine::@named {{.*}} dynamic_shared_memory_size %arg1
// CHECK:         gpu.wait [%[[DONE]]]
// CHECK:       gpu.module @mine
// CHECK-DAG:     func.func private @look_up
// CHECK-DAG:     memref.global "private" constant @table
// CHECK:         gpu.func @named
// CHECK:           cf.cond_br
// CHECK-COUNT-2:   gpu.return
memref.global "private" constant @table : memref<2xi32> = dense<[3, 4]>
func.func private @look_up(%i: index) -> i32 {
  %table = memref.get_global @table : memref<2xi32>
  %value = memref.load %table[%i] : memref<2xi32>
  return %value : i32
}
func.func @calls(%wanted: i1, %bytes: i32) {
  %c1 = arith.constant 1 : index
  %start = gpu.wait async
  %done = gpu.launch async [%start] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) dynamic_shared_memory_size %bytes module(@mine) function(@named) {
    cf.cond_br %wanted, ^print, ^skip
  ^print:
    %value = func.call @look_up(%tx) : (index) -> i32
    gpu.printf "%d\n", %value : i32
    gpu.terminator
  ^skip:
    gpu.terminator
  }
  gpu.wait [%done]
  return
}

// -----

memref.global @counter : memref<i32> = dense<0>
func.func @variable(%c1: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // expected-error @+1 {{cannot name a variable global in a kernel}}
    %counter = memref.get_global @counter : memref<i32>
    gpu.terminator
  }
  return
}
