// Undefined behaviour stops the program with an error at its op.
// RUN: %S/Inputs/expect-errors interp %s %t

//--- divide
func.func @main() {
  %zero = arith.constant 0 : i32
  // error: division by zero
  %quotient = arith.divui %zero, %zero : i32
  return
}

//--- overflow
func.func @main() {
  %least = arith.constant -128 : i8
  %minus_one = arith.constant -1 : i8
  // error: signed division overflows
  %quotient = arith.divsi %least, %minus_one : i8
  return
}

//--- past-row
func.func @main() {
  %buffer = memref.alloc() : memref<4x3xf32>
  // error: out of bounds: index 3 in dimension 1, whose size is 3
  %element = affine.load %buffer[0, 3] : memref<4x3xf32>
  return
}

//--- negative-index
func.func @main() {
  %buffer = memref.alloc() : memref<4xf32>
  // error: out of bounds: index -1 in dimension 0, whose size is 4
  %element = affine.load %buffer[-1] : memref<4xf32>
  return
}

//--- past-allocation
func.func @main() {
  %buffer = memref.alloc() : memref<4xf32>
  %longer = memref.reinterpret_cast %buffer to offset: [0], sizes: [8], strides: [1] : memref<4xf32> to memref<8xf32>
  // error: out of bounds: bytes 16 to 20 are outside the allocation, bytes 0 to 16
  %element = affine.load %longer[4] : memref<8xf32>
  return
}

//--- subview
func.func @main() {
  %three = arith.constant 3 : index
  %buffer = memref.alloc() : memref<4xf32>
  // error: out of bounds: 2 indices from 3 by 1 in dimension 0, whose size is 4
  %view = memref.subview %buffer[%three] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: ?>>
  return
}

//--- freed
func.func @main() {
  %buffer = memref.alloc() : memref<f32>
  memref.dealloc %buffer : memref<f32>
  affine.for %i = 0 to 1000 {
    %other = memref.alloca() : memref<f32>
  }
  // error: use after free
  %element = memref.load %buffer[] : memref<f32>
  return
}

//--- out-of-scope
func.func @main() {
  %buffer = memref.alloca_scope -> memref<f32> {
    %local = memref.alloca() : memref<f32>
    memref.alloca_scope.return %local : memref<f32>
  }
  // error: use after free
  %element = memref.load %buffer[] : memref<f32>
  return
}

//--- free-stack
func.func @main() {
  %buffer = memref.alloca() : memref<f32>
  // error: invalid free
  memref.dealloc %buffer : memref<f32>
  return
}

//--- poison
func.func @main() {
  %buffer = ub.poison : memref<1x1xf32>
  %view = memref.transpose %buffer (i, j) -> (j, i) : memref<1x1xf32> to memref<1x1xf32, strided<[1, 1]>>
  // error: the memref has no buffer
  %element = affine.load %view[0, 0] : memref<1x1xf32, strided<[1, 1]>>
  return
}

//--- negative-size
func.func @main() {
  %size = arith.constant -1 : index
  // error: the size -1 is negative
  %buffer = memref.alloc(%size) : memref<?xf32>
  return
}

//--- no-memory
func.func @main() {
  // error: out of memory: cannot allocate 4000000000000000000 bytes
  %buffer = memref.alloc() : memref<1000000000x1000000000xf32>
  return
}

//--- size-overflow
func.func @main() {
  %size = arith.constant 4294967296 : index
  // error: a memref of sizes [4294967296, 4294967296, 4294967296] does not fit in memory
  %buffer = memref.alloc(%size, %size, %size) : memref<?x?x?xi8>
  return
}

//--- cast
func.func @main() {
  %size = arith.constant 3 : index
  %buffer = memref.alloc(%size) : memref<?xf32>
  // error: a memref of sizes [3] does not have this type's shape
  %fixed = memref.cast %buffer : memref<?xf32> to memref<4xf32>
  return
}

//--- constant
memref.global constant @constant : memref<i32> = dense<1>
func.func @main() {
  %buffer = memref.get_global @constant : memref<i32>
  %element = memref.load %buffer[] : memref<i32>
  // error: store to constant memory
  memref.store %element, %buffer[] : memref<i32>
  return
}

//--- step
func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %step = arith.muli %zero, %one : index
  // error: the loop's step is not positive
  scf.for %i = %zero to %one step %step {}
  return
}

//--- assert
func.func @main() {
  %false = arith.constant false
  // error: assertion failed: it must hold
  cf.assert %false, "it must hold"
  return
}

//--- recursion
func.func @main() {
  // error: stack overflow: calls are nested 200000 deep
  call @main() : () -> ()
  return
}

//--- type
func.func @main() {
  // error: cannot run 'arith.constant': values of type f80 are not supported
  %long = arith.constant 1.0 : f80
  return
}

//--- external
// error: cannot run 'func.func': @absent has no body
func.func private @absent()
func.func @main() {
  call @absent() : () -> ()
  return
}
