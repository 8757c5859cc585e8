// RUN: terrace explain %s --html --tile 32,16 -o %t.html
// RUN: python3 %S/Inputs/outline.py < %t.html | grep -v '^line.*: *//' | FileCheck %s

// CHECK: p: Loop nests offloaded for sm_90a: 1 of 2.
// CHECK: line [[@LINE+1]] []: func.func @f
func.func @f(%in: memref<512x512xf32>, %out: memref<512x512xf32>) {
  // CHECK-NEXT: verdict: offloaded (elementwise)
  // CHECK-NEXT: line [[@LINE+1]] [device]: affine.for %i
  affine.for %i = 0 to 512 {
    affine.for %j = 0 to 512 {
      %x = affine.load %in[%j, %i] : memref<512x512xf32>
      %y = math.exp %x : f32
      affine.store %y, %out[%i, %j] : memref<512x512xf32>
    }
  }
  // CHECK: line [[@LINE-1]] [device]: }
  // CHECK-NEXT: verdict: not offloaded: 'vector.print' has effects
  affine.for %i = 0 to 4 {
    vector.print %i : index
  }
  // CHECK: line [[@LINE-1]] [host]: }
  // CHECK-NEXT: []: return
  return
}

// The footprint of a transposed read is the tile on its side.
// CHECK:      h4: Kernel: elementwise
// CHECK:      box: 192 by 96
// CHECK-NEXT: figcaption: A block's tile: points 32x16
// CHECK-NEXT: box: 96 by 192
// CHECK-NEXT: figcaption: %in: shared memory for coalescing, tile 32x16
// CHECK-NEXT: figcaption: %out: global memory
// CHECK:      dd: %in to the device
// CHECK:      p: Line {{[0-9]+}}: the op is here

// CHECK: summary: Launches in place of the nests
// CHECK: gpu.launch blocks
// CHECK: summary: Outlined kernels and transfers
// CHECK: gpu.launch_func
// CHECK: summary: Calls of the run-time library
// CHECK: call @terrace_launch
// CHECK: summary: The kernels in NVVM
// CHECK: nvvm.read.ptx.sreg
// CHECK: summary: The kernels' PTX
// CHECK: .target sm_90a
// CHECK: summary: The host's LLVM IR
// CHECK: define {{.*}}@_mlir_ciface_f

// RUN: env TERRACE_LIBDEVICE=%t.none terrace explain %s --html | python3 %S/Inputs/outline.py | FileCheck %s --check-prefix=STOPS
// STOPS:      {{^}}summary: The kernels' PTX not reached
// STOPS-NEXT: error: a kernel needs __nv_expf

// RUN: terrace explain - --html < /dev/null | python3 %S/Inputs/outline.py | FileCheck %s --check-prefix=EMPTY
// EMPTY: p: There are no loop nests.

// RUN: rm -f %t.html && echo 'func.func @' | not terrace explain - --html -o %t.html && test ! -e %t.html
// RUN: not terrace explain %s --html --json
