// RUN: terrace opt %s --split-input-file --verify-diagnostics
// RUN: %upstream_rejects_all

func.func @f(%i: index, %m: memref<4x8xf32>) {
  // expected-error @below {{wrong number of indices: expected 2, found 1}}
  %0 = memref.load %m[%i] : memref<4x8xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{wrong number of dynamic sizes: expected 1, found 0}}
  %0 = memref.alloc() : memref<?xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{wrong number of layout symbols: expected 1, found 0}}
  %0 = memref.alloca() : memref<4xf32, strided<[?]>>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>) {
  // expected-error @below {{needs an alignment that is a power of two}}
  %0 = memref.assume_alignment %m, 3 : memref<4x8xf32>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>, %dyn: memref<?xf32>) {
  // expected-error @below {{needs memrefs with the same shape}}
  memref.copy %m, %dyn : memref<4x8xf32> to memref<?xf32>
  return
}

// -----

func.func @f(%gap: memref<4x8xf32, strided<[32, 2]>>) {
  // expected-error @below {{cannot cast}}
  %0 = memref.cast %gap : memref<4x8xf32, strided<[32, 2]>> to memref<4x8xf32>
  return
}

// -----

func.func @f(%u: memref<*xf32>) {
  // expected-error @below {{cannot cast}}
  %0 = memref.cast %u : memref<*xf32> to memref<*xf32>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>) {
  // expected-error @below {{needs the result type memref<2x2xf32, strided<[8, 1], offset: 9>>}}
  %0 = memref.subview %m[1, 1] [2, 2] [1, 1] : memref<4x8xf32> to memref<2x2xf32>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>) {
  // expected-error @below {{runs past the end of dimension 0}}
  %0 = memref.subview %m[3, 0] [2, 8] [1, 1] : memref<4x8xf32> to memref<2x8xf32, strided<[8, 1], offset: 24>>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>) {
  // expected-error @below {{needs a result type that agrees with its offset, sizes and strides}}
  %0 = memref.reinterpret_cast %m to offset: [1], sizes: [4], strides: [1] : memref<4x8xf32> to memref<4xf32>
  return
}

// -----

func.func @f(%gap: memref<4x8xf32, strided<[32, 2]>>) {
  // expected-error @below {{cannot merge strided dimensions}}
  %0 = memref.collapse_shape %gap [[0, 1]] : memref<4x8xf32, strided<[32, 2]>> into memref<32xf32, strided<[2]>>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>) {
  // expected-error @below {{needs the size of collapsed dimension 1 to be the product of its group}}
  %0 = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 3, 3] : memref<4x8xf32> into memref<4x3x3xf32>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>) {
  // expected-error @below {{needs a permutation of 2 dimensions}}
  %0 = memref.transpose %m (a, b) -> (a, a) : memref<4x8xf32> to memref<4x4xf32, strided<[8, 8]>>
  return
}

// -----

func.func @f(%i: index, %x: f32, %dyn: memref<?xf32>) {
  // expected-error @below {{cannot apply 'addi' to f32}}
  %0 = memref.atomic_rmw addi %x, %dyn[%i] : (f32, memref<?xf32>) -> f32
  return
}

// -----

func.func @f() {
  // expected-error @below {{refers to @f, which is no 'memref.global'}}
  %0 = memref.get_global @f : memref<f32>
  return
}

// -----

// expected-error @below {{needs an initial value with the shape and element type of memref<2xf32>}}
"memref.global"() <{sym_name = "g", type = memref<2xf32>, initial_value = dense<1> : tensor<2xi32>}> : () -> ()

// -----

func.func @f(%i: index, %gap: memref<4x8xf32, strided<[32, 2]>>) {
  // expected-error @below {{needs a memref whose last stride is 1}}
  %0 = vector.load %gap[%i, %i] : memref<4x8xf32, strided<[32, 2]>>, vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{has a position that is out of bounds}}
  %0 = vector.shuffle %v, %v [0, 8] : vector<4xf32>, vector<4xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index, %mask: vector<2xi1>, %v: vector<4xf32>) {
  // expected-error @below {{needs a mask with an i1 for each element}}
  vector.maskedstore %m[%i], %mask, %v : memref<8xf32>, vector<2xi1>, vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{has a position that is out of bounds}}
  %0 = vector.extract %v[4] : f32 from vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{cannot broadcast}}
  %0 = vector.broadcast %v : vector<4xf32> to vector<8xf32>
  return
}
