// Data that moves between host and device gives the same answers as in one memory.
// RUN: terrace run %s --target interp | FileCheck %s --match-full-lines
// RUN: terrace run %s --target sim --as-written | FileCheck %s --match-full-lines
// RUN: terrace run %s --target sim | FileCheck %s --match-full-lines

!even = memref<4x2xf32, strided<[4, 2]>>
!tail = memref<4xf32, strided<[1], offset: 2>>
!window = memref<4x3xf32, strided<[2, 1]>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c8 = arith.constant 8 : index
  %c15 = arith.constant 15 : index
  %true = arith.constant true
  %false = arith.constant false
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    %whole = arith.index_cast %i : index to i32
    %number = arith.sitofp %whole : i32 to f32
    affine.store %number, %host[%i] : memref<16xf32>
  }
  %even = memref.reinterpret_cast %host to offset: [0], sizes: [4, 2], strides: [4, 2] : memref<16xf32> to !even

  // Only the rows that are copied back change, and never the gaps between their elements.
  // CHECK: ( 0, 1, 2, 3, -4, 5, -6, 7, -8, 9, -10, 11, 12, 13, 14, 15 )
  %device = offload.map %even[%c1 to %c3] copy(%true) : !even
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c2, %sy = %c2, %sz = %c1) {
    %row = arith.addi %y, %c1 : index
    %value = memref.load %device[%row, %x] : !even
    %negated = arith.negf %value : f32
    memref.store %negated, %device[%row, %x] : !even
    gpu.terminator
  }
  offload.unmap %device to %even[%c1 to %c3] copy(%true) : !even
  %all = vector.load %host[%c0] : memref<16xf32>, vector<16xf32>
  vector.print %all : vector<16xf32>

  // A buffer that is only partly written may go there and back.
  // CHECK-NEXT: 1
  %partial = memref.alloc() : memref<8xf32>
  %mapped = offload.map %partial[%c0 to %c8] copy(%true) : memref<8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    memref.store %one, %mapped[%x] : memref<8xf32>
    gpu.terminator
  }
  offload.unmap %mapped to %partial[%c0 to %c8] copy(%true) : memref<8xf32>
  %second = memref.load %partial[%c1] : memref<8xf32>
  vector.print %second : f32

  // Device data maps to itself. Staged views of it still overlap.
  // CHECK-NEXT: 2
  // CHECK-NEXT: ( 1, 1, 2, 1, 1, 1, 1, 1 )
  %start = gpu.wait async
  %resident, %allocated = gpu.alloc async [%start] () : memref<8xf32>
  %filled = gpu.memset async [%allocated] %resident, %one : memref<8xf32>, f32
  gpu.wait [%filled]
  %same = offload.map %resident[%c0 to %c8] copy(%true) : memref<8xf32>
  offload.unmap %same to %resident[%c0 to %c8] copy(%true) : memref<8xf32>
  %tail = memref.subview %resident[2] [4] [1] : memref<8xf32> to !tail
  %staged, %staged_tail = offload.stage %resident, %tail : memref<8xf32>, !tail
  %two = arith.addf %one, %one : f32
  memref.store %two, %staged_tail[%c0] : !tail
  %seen = memref.load %staged[%c2] : memref<8xf32>
  vector.print %seen : f32
  offload.unstage %staged to %resident copy(%false) : memref<8xf32>
  offload.unstage %staged_tail to %tail copy(%true) : !tail
  gpu.memcpy %partial, %resident : memref<8xf32>, memref<8xf32>
  %back = vector.load %partial[%c0] : memref<8xf32>, vector<8xf32>
  vector.print %back : vector<8xf32>

  // Row 1 spans elements 4 to 6.
  // CHECK-NEXT: ( 1, 0, 1, 1, 1, 0 )
  %before = offload.disjoint %even[%c1 to %c2], %host[%c0 to %c4] : !even, memref<16xf32>
  %in_gap = offload.disjoint %even[%c1 to %c2], %host[%c5 to %c6] : !even, memref<16xf32>
  %empty = offload.disjoint %even[%c1 to %c2], %host[%c5 to %c5] : !even, memref<16xf32>
  %others = offload.disjoint %partial[%c0 to %c8], %host[%c0 to %c8] : memref<8xf32>, memref<16xf32>
  %window = memref.reinterpret_cast %host to offset: [0], sizes: [4, 3], strides: [2, 1] : memref<16xf32> to !window
  %spread = offload.injective %even : !even
  %slides = offload.injective %window : !window
  %answers = vector.from_elements %before, %in_gap, %empty, %others, %spread, %slides : vector<6xi1>
  vector.print %answers : vector<6xi1>

  // Both sides reach managed and registered memory.
  // CHECK-NEXT: 15
  %managed = gpu.alloc host_shared () : memref<f32>
  %unranked = memref.cast %host : memref<16xf32> to memref<*xf32>
  gpu.host_register %unranked : memref<*xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %last = memref.load %host[%c15] : memref<16xf32>
    memref.store %last, %managed[] : memref<f32>
    gpu.terminator
  }
  gpu.host_unregister %unranked : memref<*xf32>
  %passed = memref.load %managed[] : memref<f32>
  vector.print %passed : f32
  gpu.dealloc %managed : memref<f32>
  return
}
