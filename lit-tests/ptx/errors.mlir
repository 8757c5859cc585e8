// Asynchronous work that is touched too early, and instructions that break the hardware's rules.
// RUN: %S/../interp/Inputs/expect-errors sim %s %t

//--- latest-group-is-pending
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    // note: the copy; its thread has not waited for it
    ptx.copy_async 8 from %data[%x, %c0] to %tile[%x, %c0] : memref<32x8xf16>, !tile
    ptx.copy_commit
    ptx.copy_wait 1
    gpu.barrier
    // error: data race in shared memory: an asynchronous copy is still on its way here
    %early = memref.load %tile[%x, %c0] : !tile
    gpu.terminator
  }
  return
}

//--- barrier-before-wait
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    // note: the store, in thread (0, 0, 0)
    ptx.copy_async 8 from %data[%x, %c0] to %tile[%x, %c0] : memref<32x8xf16>, !tile
    ptx.copy_commit
    gpu.barrier
    ptx.copy_wait 0
    // error: data race in shared memory: this load conflicts with another thread's store
    %early = memref.load %tile[%c0, %c0] : !tile
    gpu.terminator
  }
  return
}

//--- misaligned-copy
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    // error: misaligned access: the address is 2 past a multiple of 4
    ptx.copy_async 2 from %data[%x, %c1] to %tile[%x, %c0] : memref<32x8xf16>, !tile
    gpu.terminator
  }
  return
}

//--- too-many-valid
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    // error: 3 of 2 elements cannot be valid
    ptx.copy_async 2 from %data[%x, %c0] to %tile[%x, %c0] valid %x : memref<32x8xf16>, !tile
    gpu.terminator
  }
  return
}

//--- valid-past-the-end
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    // error: out of bounds: index 32 in dimension 0
    ptx.copy_async 2 from %data[%threads, %c0] to %tile[%x, %c0] valid %c1 : memref<32x8xf16>, !tile
    gpu.terminator
  }
  return
}

//--- part-of-a-warp
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 31 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    // error: divergent matrix load: it is reached without some of the 32 threads that run it together
    %pair = ptx.load_matrix %tile[%x, %c0] : !tile -> vector<2xf16>
    gpu.terminator
  }
  return
}

//--- copy-outlasts-block
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 1 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  %c8 = arith.constant 8 : index
  %map = ptx.tensor_map %data[%c0, %c0] extents [%c8, %c8] strides [%c8]
      : memref<32x8xf16> -> !ptx.tensor_map<memref<32x8xf16>, 0>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile,
      %barrier : memref<1xi64, #gpu.address_space<workgroup>>) {
    ptx.barrier_init %barrier[%c0] arrivals 1 : memref<1xi64, #gpu.address_space<workgroup>>
    // error: the block ends before any thread has waited for this bulk copy
    ptx.bulk_copy %map[%c0, %c0] to %tile[%c0, %c0] signals %barrier[%c0]
        : !ptx.tensor_map<memref<32x8xf16>, 0>, !tile, memref<1xi64, #gpu.address_space<workgroup>>
    gpu.terminator
  }
  return
}

//--- load-before-phase
!tile = memref<32x8xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 1 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  %c8 = arith.constant 8 : index
  %map = ptx.tensor_map %data[%c0, %c0] extents [%c8, %c8] strides [%c8]
      : memref<32x8xf16> -> !ptx.tensor_map<memref<32x8xf16>, 0>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile,
      %barrier : memref<1xi64, #gpu.address_space<workgroup>>) {
    ptx.barrier_init %barrier[%c0] arrivals 1 : memref<1xi64, #gpu.address_space<workgroup>>
    // note: the bulk copy; a wait for its barrier's phase must follow it
    ptx.bulk_copy %map[%c0, %c0] to %tile[%c0, %c0] signals %barrier[%c0]
        : !ptx.tensor_map<memref<32x8xf16>, 0>, !tile, memref<1xi64, #gpu.address_space<workgroup>>
    // error: data race in shared memory: this load may come before the end of a bulk copy
    %early = memref.load %tile[%c0, %c0] : !tile
    gpu.terminator
  }
  return
}

//--- no-proxy-fence
!tile = memref<128x64xf16, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    %row = vector.broadcast %one : f16 to vector<64xf16>
    // note: the store; a proxy fence and then a barrier must follow it
    vector.store %row, %tile[%x, %c0] : !tile, vector<64xf16>
    gpu.barrier
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    %ready = ptx.wgmma_fence %zeros : vector<4xf32>
    // error: data race in shared memory: this matrix product may come before the end of a store
    %sums = ptx.wgmma %tile[%c0, %c0], %tile[%c0, %c0], %ready : !tile, !tile, vector<4xf32>
    gpu.terminator
  }
  return
}
