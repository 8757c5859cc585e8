// The host must wait for a transfer, or for a kernel on managed memory, before it touches the bytes.
// DEFINE: %{run} = terrace run - --target sim --as-written --arg random:8 --entry

module attributes {gpu.container_module} {

gpu.module @kernels {
  gpu.func @clear(%a: memref<8xf32>) kernel {
    %i = gpu.thread_id x
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %a[%i] : memref<8xf32>
    gpu.return
  }
}

// With their waits, all are right.
// RUN: for entry in upload download memcpy managed; do %{run} $entry < %s || exit 1; done

// RUN: grep -v 'wait write' %s | not %{run} upload 2>&1 | FileCheck %s --check-prefix=UPLOAD
// UPLOAD: error: missing wait: the host changes memory that work in flight is yet to read
// UPLOAD: offload.enter <to, async>
// UPLOAD-NEXT: the work was issued here
// UPLOAD: memref.store
func.func @upload(%a: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  offload.enter <to, async> %a : memref<8xf32>
  %value = memref.load %a[%c0] : memref<8xf32>
  offload.wait write %a : memref<8xf32>
  memref.store %value, %a[%c0] : memref<8xf32>
  offload.exit <none> %a : memref<8xf32>
  return
}

// RUN: grep -v 'wait read' %s | not %{run} download 2>&1 | FileCheck %s --check-prefix=READ
// READ: error: missing wait: the host reads memory that work in flight is yet to write
// RUN: grep -v 'wait_all' %s | not %{run} download 2>&1 | FileCheck %s --check-prefix=NEVER
// NEVER: error: missing wait: this transfer is never waited for
func.func @download(%a: memref<8xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %true = arith.constant true
  %device = offload.map %a[%c0 to %c8] copy(%true) {async} : memref<8xf32>
  gpu.launch_func @kernels::@clear blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1) args(%device : memref<8xf32>)
  offload.unmap %device to %a[%c0 to %c8] copy(%true) {async} : memref<8xf32>
  offload.write_back %a : memref<8xf32>
  offload.wait read %a : memref<8xf32>
  %value = memref.load %a[%c0] : memref<8xf32>
  offload.wait_all
  return %value : f32
}

// RUN: grep -v 'gpu.wait .%copied' %s | not %{run} memcpy 2>&1 | FileCheck %s --check-prefix=READ
func.func @memcpy(%a: memref<8xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %device = gpu.alloc () : memref<8xf32>
  %sent = gpu.memcpy async %device, %a : memref<8xf32>, memref<8xf32>
  %copied = gpu.memcpy async [%sent] %a, %device : memref<8xf32>, memref<8xf32>
  gpu.wait [%copied]
  %value = memref.load %a[%c0] : memref<8xf32>
  gpu.wait
  gpu.dealloc %device : memref<8xf32>
  return %value : f32
}

// RUN: grep -v 'wait read' %s | not %{run} managed 2>&1 | FileCheck %s --check-prefix=READ
func.func @managed(%unused: memref<8xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %a = offload.alloc () : memref<8xf32>
  gpu.launch_func @kernels::@clear blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1) args(%a : memref<8xf32>)
  offload.wait read %a : memref<8xf32>
  %value = memref.load %a[%c1] : memref<8xf32>
  offload.free %a : memref<8xf32>
  return %value : f32
}

}
