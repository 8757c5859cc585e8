// RUN: %agrees_with_upstream

memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.5]> {alignment = 64 : i64}
memref.global @blank : memref<4x4xi8> = uninitialized
memref.global "public" @external : memref<i32>

func.func @buffers(%n: index) {
  %0 = memref.alloc(%n) {alignment = 16 : i64} : memref<?xf32>
  %1 = memref.alloc()[%n] : memref<4xf32, affine_map<(d0)[s0] -> (d0 + s0)>, 1>
  %2 = memref.alloca() : memref<f32>
  %3 = memref.realloc %0(%n) : memref<?xf32> to memref<?xf32>
  %4 = memref.realloc %3 {alignment = 8 : i64} : memref<?xf32> to memref<2xf32>
  %5 = memref.get_global @table : memref<2xf32>
  memref.copy %5, %4 : memref<2xf32> to memref<2xf32>
  memref.dealloc %4 : memref<2xf32>
  %6 = memref.alloca_scope -> (index) {
    memref.alloca_scope {
    }
    memref.alloca_scope.return %n : index
  }
  return
}

func.func @accesses(%m: memref<?x4xf32>, %s: memref<f32>, %i: index) {
  %0 = memref.load %m[%i, %i] {nontemporal = true, alignment = 4 : i64} : memref<?x4xf32>
  memref.store %0, %s[] : memref<f32>
  %1 = memref.atomic_rmw addf %0, %m[%i, %i] : (f32, memref<?x4xf32>) -> f32
  %2 = memref.generic_atomic_rmw %s[] : memref<f32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  memref.prefetch %m[%i, %i], write, locality<2>, data : memref<?x4xf32>
  memref.prefetch %s[], read, locality<0>, instr : memref<f32>
  return
}

func.func @queries(%m: memref<?x4xf32>, %u: memref<*xf32>, %i: index) {
  %0 = memref.dim %m, %i : memref<?x4xf32>
  %1 = memref.rank %u : memref<*xf32>
  %2 = memref.extract_aligned_pointer_as_index %m : memref<?x4xf32> -> index
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m : memref<?x4xf32> -> memref<f32>, index, index, index, index, index
  %3 = memref.assume_alignment %m, 16 : memref<?x4xf32>
  %4:2 = memref.distinct_objects %m, %base : memref<?x4xf32>, memref<f32>
  return
}

func.func @views(%m: memref<8x16xf32>, %d: memref<?x4xf32>, %bytes: memref<?xi8>, %shape: memref<1xindex>, %i: index) {
  %0 = memref.cast %m : memref<8x16xf32> to memref<?x16xf32, strided<[?, 1], offset: ?>>
  %1 = memref.cast %m : memref<8x16xf32> to memref<*xf32>
  %2 = memref.memory_space_cast %m : memref<8x16xf32> to memref<8x16xf32, 3>
  %3 = memref.subview %m[1, 2] [4, %i] [2, 1] : memref<8x16xf32> to memref<4x?xf32, strided<[32, 1], offset: 18>>
  %4 = memref.subview %m[%i, 0] [1, 16] [1, %i] : memref<8x16xf32> to memref<16xf32, strided<[?], offset: ?>>
  %5 = memref.reinterpret_cast %m to offset: [%i], sizes: [4, %i], strides: [%i, 1] : memref<8x16xf32> to memref<4x?xf32, strided<[?, 1], offset: ?>>
  %6 = memref.collapse_shape %m [[0, 1]] : memref<8x16xf32> into memref<128xf32>
  %7 = memref.expand_shape %d [[0, 1], [2]] output_shape [%i, 2, 4] : memref<?x4xf32> into memref<?x2x4xf32>
  %8 = memref.reshape %m(%shape) : (memref<8x16xf32>, memref<1xindex>) -> memref<?xf32>
  %9 = memref.transpose %m (i, j) -> (j, i) : memref<8x16xf32> to memref<16x8xf32, strided<[1, 16]>>
  %10 = memref.view %bytes[%i][%i] : memref<?xi8> to memref<?x4xf64>
  return
}

func.func @dma(%m: memref<?x64xf32>, %near: memref<64xf32, 1>, %tag: memref<1xi32>, %n: index) {
  memref.dma_start %m[%n, %n], %near[%n], %n, %tag[%n] : memref<?x64xf32>, memref<64xf32, 1>, memref<1xi32>
  memref.dma_start %near[%n], %m[%n, %n], %n, %tag[%n], %n, %n : memref<64xf32, 1>, memref<?x64xf32>, memref<1xi32>
  memref.dma_wait %tag[%n], %n : memref<1xi32>
  return
}
