// RUN: %agrees_with_upstream

#pair = affine_map<(d0)[s0] -> (d0 + 4, s0)>
#band = affine_set<(d0)[s0] : (d0 - 1 >= 0, s0 - d0 * 2 == 0)>

func.func @loops(%n: index, %x: f32) {
  affine.for %i = -2 to %n step 3 {
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to min #pair(%i)[%n] {
    }
    %0 = affine.for %j = max #pair(%i)[%n] to 100 iter_args(%a = %x) -> (f32) {
      affine.yield %a : f32
    } {note}
    affine.if #band(%i)[%n] {
    }
    %1:2 = affine.if affine_set<() : (0 == 0)>() -> (f32, index) {
      affine.yield %x, %i : f32, index
    } else {
      affine.yield %0, %n : f32, index
    } {note}
  }
  affine.parallel (%i, %j) = (0, max(%n, 2)) to (min(symbol(%n), 64, %n * 2), symbol(%n) + 1) step (2, 1) {
    %0:2 = affine.parallel (%k) = (%i) to (%j + symbol(%n)) reduce ("addf", "muli") -> (f32, i32) {
      %1 = arith.index_cast %k : index to i32
      affine.yield %x, %1 : f32, i32
    } {note}
  }
  return
}

func.func @accesses(%m: memref<?x64xf32>, %s: memref<f32>, %n: index) {
  affine.for %i = 0 to 8 {
    %0 = affine.load %m[%i * 2 + symbol(%n), (%i - 1) floordiv 4] {note} : memref<?x64xf32>
    affine.store %0, %m[%n, %i mod 3] : memref<?x64xf32>
    affine.store %0, %s[] : memref<f32>
    %1 = affine.vector_load %m[%i, 0] : memref<?x64xf32>, vector<4xf32>
    affine.vector_store %1, %m[-%i + 7, %i ceildiv 2] : memref<?x64xf32>, vector<4xf32>
    affine.prefetch %m[%i + 1, 0], read, locality<3>, data : memref<?x64xf32>
  }
  return
}

func.func @indices(%i: index, %n: index) {
  %0 = affine.apply affine_map<(d0)[s0] -> (d0 * s0 + 1)>(%i)[%n]
  %1 = affine.apply affine_map<() -> (7)>() {note}
  %2 = affine.min #pair(%i)[%n]
  %3 = affine.max affine_map<()[s0] -> (s0, 0)>()[%n]
  %4:3 = affine.delinearize_index %i into (%n, 4) : index, index, index
  %5 = affine.linearize_index [%i, %0] by (8, %n) : index
  %6 = affine.linearize_index disjoint [%i, %0] by (4) : index
  return
}

func.func @dma(%m: memref<?x64xf32>, %near: memref<64xf32, 1>, %tag: memref<1xi32>, %n: index) {
  affine.for %i = 0 to 8 {
    affine.dma_start %m[%i + 1, symbol(%n)], %near[%i], %tag[0], %n : memref<?x64xf32>, memref<64xf32, 1>, memref<1xi32>
    affine.dma_start %near[0], %m[%i, 0], %tag[%i], %n, %n, %i : memref<64xf32, 1>, memref<?x64xf32>, memref<1xi32>
    affine.dma_wait %tag[%i * 2], %n : memref<1xi32>
  }
  return
}

// A value that is defined in a loop is still a symbol if it cannot change.
func.func @symbols(%n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 8 {
    %buffer = memref.alloc(%n) : memref<?xf32>
    %view = memref.cast %buffer : memref<?xf32> to memref<?xf32, strided<[?]>>
    %size = memref.dim %view, %c0 : memref<?xf32, strided<[?]>>
    %rest = arith.remsi %size, %n : index
    affine.for %j = 0 to %rest {
    }
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
               threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
      affine.store %x, %buffer[symbol(%i) + symbol(%tx)] : memref<?xf32>
      gpu.terminator
    }
  }
  return
}
