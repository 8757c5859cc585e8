// Allocations and globals become managed, with no copies, and the host waits before it looks.
// RUN: terrace run %s --target sim --memory=managed --counters 2>&1 | FileCheck %s --check-prefixes=CHECK,COUNTERS
// RUN: terrace build %s --target cuda --offload always --memory=managed --emit gpu -o - --remarks 2>&1 | FileCheck %s --check-prefix=IR
// RUN: %build-mock
// DEFINE: %{run} = terrace run %s --target cuda --offload always --memory=managed
// RUN: %emulate %{run} | FileCheck %s
// RUN: %mock %{run} | FileCheck %s --check-prefix=CALLS --implicit-check-not=upload --implicit-check-not=download

// Where it is not in effect there is a remark, and the answer is the same.
// RUN: terrace run %s --target cpu --memory=managed 2>&1 | FileCheck %s --check-prefixes=CPU,CHECK
// RUN: %emulate MOCK_CUDA_MANAGED=0 %{run} 2>&1 | FileCheck %s --check-prefixes=LACKING,CHECK
// CPU: managed memory is not used: this target has no device
// LACKING: managed memory is not used: the Mock GPU 0 cannot share it with the host, so transfers stay explicit

// CHECK:      {{^}}10
// CHECK-NEXT: {{^}}14
// CHECK-NEXT: {{^}}6
// COUNTERS-NEXT: to device: transfers=0 bytes=0
// COUNTERS-NEXT: to host: transfers=0 bytes=0

// The global, the empty buffer, which is freed like any other, and the next.
// CALLS:      allocate managed buffer0 of 256
// CALLS:      launch
// CALLS-NEXT: synchronize
// CALLS:      allocate managed buffer1 of 256
// CALLS:      free buffer1
// CALLS:      allocate managed buffer2 of 256

// IR: not made managed: a public function returns it, and its caller will `free` it
// IR-LABEL: func.func @main
// IR:       offload.managed
// IR-NOT:   offload.map
// IR:       gpu.launch_func
// IR:       offload.wait read

memref.global "private" @table : memref<4xi32> = dense<[2, 3, 4, 5]>

func.func @sevens(%n: index) -> memref<?xi32> {
  %seven = arith.constant 7 : i32
  %a = memref.alloc(%n) : memref<?xi32>
  affine.for %i = 0 to %n {
    affine.store %seven, %a[%i] : memref<?xi32>
  }
  return %a : memref<?xi32>
}

func.func private @double(%a: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    %old = affine.load %a[%i] : memref<?xi32>
    %new = arith.addi %old, %old : i32
    affine.store %new, %a[%i] : memref<?xi32>
  }
  return
}

// It is given managed and ordinary memory.
func.func private @release(%a: memref<?xi32>) {
  memref.dealloc %a : memref<?xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %table = memref.get_global @table : memref<4xi32>
  affine.for %i = 0 to 4 {
    %old = affine.load %table[%i] : memref<4xi32>
    %new = arith.addi %old, %old : i32
    affine.store %new, %table[%i] : memref<4xi32>
  }
  %last = memref.load %table[%c3] : memref<4xi32>
  vector.print %last : i32

  %empty = func.call @sevens(%c0) : (index) -> memref<?xi32>
  func.call @release(%empty) : (memref<?xi32>) -> ()
  %four = func.call @sevens(%c4) : (index) -> memref<?xi32>
  func.call @double(%four) : (memref<?xi32>) -> ()
  %doubled = memref.load %four[%c3] : memref<?xi32>
  vector.print %doubled : i32
  func.call @release(%four) : (memref<?xi32>) -> ()

  %ordinary = memref.alloc(%c4) : memref<?xi32>
  %second = affine.load %table[1] : memref<4xi32>
  memref.store %second, %ordinary[%c0] : memref<?xi32>
  %copy = memref.load %ordinary[%c0] : memref<?xi32>
  vector.print %copy : i32
  func.call @release(%ordinary) : (memref<?xi32>) -> ()
  return
}
