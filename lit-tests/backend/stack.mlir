// Buffers that a loop puts on the stack end with each trip: these would otherwise take 40 GB.
// RUN: terrace run %s --target cpu --arg 5000 | FileCheck %s
// CHECK: 999999000000

func.func private @touch(%buffer: memref<*xindex>, %at: index, %value: index) attributes {no_inline} {
  %ranked = memref.cast %buffer : memref<*xindex> to memref<?xindex>
  memref.store %value, %ranked[%at] : memref<?xindex>
  return
}

func.func @main(%size: index) {
  %c0 = arith.constant 0 : index
  %sum = affine.for %i = 0 to 1000000 iter_args(%so_far = %c0) -> index {
    %fixed = memref.alloca() : memref<5000xindex>
    %varying = memref.alloca(%size) : memref<?xindex>
    %at = arith.remui %i, %size : index
    %a = memref.cast %fixed : memref<5000xindex> to memref<*xindex>
    %b = memref.cast %varying : memref<?xindex> to memref<*xindex>
    func.call @touch(%a, %at, %i) : (memref<*xindex>, index, index) -> ()
    func.call @touch(%b, %at, %i) : (memref<*xindex>, index, index) -> ()
    %x = memref.load %fixed[%at] : memref<5000xindex>
    %y = memref.load %varying[%at] : memref<?xindex>
    %both = arith.addi %x, %y : index
    %next = arith.addi %so_far, %both : index
    affine.yield %next : index
  }
  vector.print %sum : index
  return
}
