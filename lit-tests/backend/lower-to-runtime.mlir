// RUN: terrace opt %s --split-input-file --verify-diagnostics --lower-to-runtime > %t
// RUN: FileCheck %s --implicit-check-not=offload. < %t
// RUN: mlir-opt --split-input-file %t -o /dev/null

// CHECK-LABEL: func.func @round_trip
// CHECK:       %[[ADDRESS:.*]] = call @terrace_map(
// CHECK:       call @terrace_bytes_at(%[[ADDRESS]])
// CHECK:       memref.reinterpret_cast {{.*}} to memref<?x4xf32, strided<[?, 2], offset: ?>>
// CHECK:       memref.get_global @kernels.k
// CHECK:       call @terrace_launch(
// CHECK:       call @terrace_unmap(
// CHECK-NEXT:  call @terrace_synchronize()
// CHECK-NEXT:  return
// CHECK:       memref.global constant @kernels.k : memref<2xindex> {terrace.kernel = @kernels::@k}
!view = memref<?x4xf32, strided<[?, 2], offset: ?>>
module attributes {gpu.container_module} {
  func.func @round_trip(%A: !view, %n: index, %copy: i1) {
    %d = offload.map %A[%n to %n] copy(%copy) : !view
    gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%d : !view)
    offload.unmap %d to %A[%n to %n] copy(%copy) : !view
    return
  }
  gpu.module @kernels {
    gpu.func @k(%A: !view) kernel {
      gpu.return
    }
  }
}

// -----

// The host may read shared memory at any time, so it waits for each step.
// CHECK-LABEL: func.func private @shared(%{{.*}}: i1, %{{.*}}: f64) -> memref<8xf64>
// CHECK:       call @terrace_alloc(%c64
// CHECK:       call @terrace_memset(
// CHECK-NEXT:  call @terrace_synchronize()
func.func private @shared(%before: !gpu.async.token, %x: f64) -> memref<8xf64, #gpu.address_space<global>> {
  %A = gpu.alloc host_shared () : memref<8xf64, #gpu.address_space<global>>
  %done = gpu.memset async [%before] %A, %x : memref<8xf64, #gpu.address_space<global>>, f64
  return %A : memref<8xf64, #gpu.address_space<global>>
}

// -----

func.func @not_outlined(%n: index) {
  // expected-error @+1 {{must be outlined first}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    gpu.terminator
  }
  return
}

// -----

func.func @on_the_host() -> index {
  // expected-error @+1 {{can only stand in a kernel}}
  %thread = gpu.thread_id x
  return %thread : index
}

// -----

module attributes {gpu.container_module} {
  func.func @wide(%n: index, %x: i128) {
    // expected-error @+1 {{cannot hand the type i128 to the device}}
    gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : i128)
    return
  }
  gpu.module @kernels {
    gpu.func @k(%x: i128) kernel {
      gpu.return
    }
  }
}
