func.func @scale(%n: index, %factor: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  affine.for %i = 0 to %n {
    %0 = affine.load %x[%i] : memref<?xf32>
    %1 = arith.mulf %0, %factor : f32
    affine.store %1, %y[%i] : memref<?xf32>
  }
  return
}

// Reverses x in place, by way of a buffer with `room` elements. It fails between its nests unless `goes_on`.
func.func @reverse(%x: memref<?xf32>, %room: index, %goes_on: i1) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %copy = memref.alloc(%room) : memref<?xf32>
  affine.for %i = 0 to %n {
    %0 = affine.load %x[%i] : memref<?xf32>
    affine.store %0, %copy[symbol(%n) - 1 - %i] : memref<?xf32>
  }
  cf.assert %goes_on, "told to stop"
  affine.for %i = 0 to %n {
    %0 = affine.load %copy[%i] : memref<?xf32>
    affine.store %0, %x[%i] : memref<?xf32>
  }
  memref.dealloc %copy : memref<?xf32>
  return
}

// A new buffer, and a view of the argument.
func.func @doubled(%x: memref<?xf32>) -> (memref<?xf32>, memref<1xf32, strided<[1], offset: 1>>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %new = memref.alloc(%n) : memref<?xf32>
  affine.for %i = 0 to %n {
    %0 = affine.load %x[%i] : memref<?xf32>
    %1 = arith.addf %0, %0 : f32
    affine.store %1, %new[%i] : memref<?xf32>
  }
  %second = memref.subview %x[1] [1] [1] : memref<?xf32> to memref<1xf32, strided<[1], offset: 1>>
  return %new, %second : memref<?xf32>, memref<1xf32, strided<[1], offset: 1>>
}

// Needs a buffer on the device between its two kernels.
func.func @add_reversed(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %copy = memref.alloc(%n) : memref<?xf32>
  affine.for %i = 0 to %n {
    %0 = affine.load %x[%i] : memref<?xf32>
    affine.store %0, %copy[%i] : memref<?xf32>
  }
  affine.for %i = 0 to %n {
    %0 = affine.load %copy[%i] : memref<?xf32>
    %1 = affine.load %copy[symbol(%n) - 1 - %i] : memref<?xf32>
    %2 = arith.addf %0, %1 : f32
    affine.store %2, %x[%i] : memref<?xf32>
  }
  memref.dealloc %copy : memref<?xf32>
  return
}
