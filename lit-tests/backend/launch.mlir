// The mock reads each parameter at the width that the PTX declares for it.
// RUN: %build-mock
// DEFINE: %{run} = terrace run %s --target cuda --entry launches --arg true --arg -2 --arg -3 --arg -4 --arg -5 \
// DEFINE:   --arg 1.0 --arg 1.0 --arg 1.0 --arg 1.0 --arg 65536
// RUN: %mock %{run} --arg 3 | FileCheck %s --match-full-lines

// CHECK:      retain the primary context of device 0
// CHECK-NEXT: allocate buffer0 of 512
// CHECK-NEXT: load a module for sm_90a in context 1
// CHECK-NEXT: launch launches_kernel grid 1 3 1 block 32 2 1 shared 65536 (b8 1, b8 254, b16 65533, b32 0xfffffffc, b64 0xfffffffffffffffb, b16 15360, b16 16256, b32 0x3f800000, b64 0x3ff0000000000000, buffer0+0, buffer0+0, b64 11, b64 2, b64 3, b64 20, b64 2)
// CHECK-NEXT: launch launches_kernel grid 2 3 1 {{.*}}
// CHECK-NEXT: synchronize
// CHECK-NOT:  {{.}}

// RUN: %mock not %{run} --arg 65536 2>&1 | FileCheck %s --check-prefix=TALL
// TALL: terrace: error: cannot launch launches_kernel on a grid of [1, 65536, 1] with blocks of [32, 2, 1]: cuLaunchKernel failed
// RUN: %mock not %{run} --arg 4294967297 2>&1 | FileCheck %s --check-prefix=WRAPS
// WRAPS: a size is past the hardware's limit

// A failure of any call ends the run with its name, and status 1.
// RUN: for call in cuMemAlloc_v2 cuModuleLoadDataEx cuModuleGetFunction cuFuncSetAttribute cuLaunchKernel \
// RUN:     cuMemGetInfo_v2 cuStreamSynchronize cuInit cuDeviceGet cuDevicePrimaryCtxRetain cuCtxSetCurrent cuCtxGetId; do \
// RUN:   %mock MOCK_CUDA_FAIL=$call:700 not %{run} --arg 3 2>&1 | grep "error: .*$call failed: mock failure (CUDA_ERROR_700)" || exit 1; \
// RUN: done
// RUN: %mock MOCK_CUDA_FAIL=cuModuleLoadDataEx:218 not %{run} --arg 3 2>&1 | grep 'line 1: mock complaint'
// RUN: %mock MOCK_CUDA_MEMORY=256 not %{run} --arg 3 2>&1 | grep 'the GPU has no room for a buffer of 400 bytes'
// RUN: %mock MOCK_CUDA_VERSION=11080 not %{run} --arg 3 2>&1 | grep 'driver is for CUDA 11.8, and 12.0 or later is needed'

func.func @launches(%a: i1, %b: i8, %c: i16, %d: i32, %e: i64, %f: f16, %g: bf16, %h: f32, %i: f64, %shared: i32, %height: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %buffer = gpu.alloc () : memref<10x10xf32>
  %view = memref.subview %buffer[1, 1] [2, 3] [2, 2] : memref<10x10xf32> to memref<2x3xf32, strided<[20, 2], offset: 11>>
  scf.for %width = %c1 to %c3 step %c1 {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %width, %gy = %height, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c2, %sz = %c1) dynamic_shared_memory_size %shared {
      func.call @use(%a, %b, %c, %d, %e, %f, %g, %h, %i, %view)
        : (i1, i8, i16, i32, i64, f16, bf16, f32, f64, memref<2x3xf32, strided<[20, 2], offset: 11>>) -> ()
      gpu.terminator
    }
  }
  gpu.dealloc %buffer : memref<10x10xf32>
  return
}

func.func private @use(%a: i1, %b: i8, %c: i16, %d: i32, %e: i64, %f: f16, %g: bf16, %h: f32, %i: f64,
                       %view: memref<2x3xf32, strided<[20, 2], offset: 11>>) attributes {no_inline} {
  return
}
