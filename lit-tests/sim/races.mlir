// Accesses that nothing orders are reported, with both threads.
// RUN: %S/../interp/Inputs/expect-errors sim %s %t

//--- shared-read-after-write
!tile = memref<64xf32, #gpu.address_space<workgroup>>
func.func @main() {
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    // note: the store, in thread (63, 0, 0) of block (0, 0, 0); no barrier lies between them
    memref.store %one, %tile[%x] : !tile
    %mirror = arith.subi %c63, %x : index
    // error: data race in shared memory: this load conflicts with another thread's store, in thread (0, 0, 0)
    %value = memref.load %tile[%mirror] : !tile
    gpu.terminator
  }
  return
}

//--- shared-write-after-read
!tile = memref<64xf32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    scf.for %step = %c0 to %c2 step %c1 {
      // error: data race in shared memory: this store conflicts with another thread's load, in thread (0, 0, 0)
      memref.store %one, %tile[%x] : !tile
      gpu.barrier
      // note: the load, in thread (31, 0, 0)
      %value = memref.load %tile[%c0] : !tile
    }
    gpu.terminator
  }
  return
}

//--- within-a-warp
!tile = memref<64xf32, #gpu.address_space<workgroup>>
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c4, %sy = %c2, %sz = %c1)
      workgroup(%tile : !tile) {
    // error: this store conflicts with another thread's store, in thread (0, 1, 0)
    memref.store %one, %tile[%x] : !tile
    gpu.terminator
  }
  return
}

//--- global-in-a-block
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %next = arith.addi %x, %c1 : index
    // note: the load, in thread (0, 0, 0) of block (0, 0, 0)
    %value = memref.load %data[%next] : memref<64xf32>
    // error: data race in global memory: this store conflicts with another thread's load, in thread (1, 0, 0)
    memref.store %value, %data[%x] : memref<64xf32>
    gpu.terminator
  }
  return
}

//--- between-blocks
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c3, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // note: the load, in thread (0, 0, 0) of block (0, 0, 0); nothing orders blocks
    %value = memref.load %data[%x] : memref<64xf32>
    gpu.barrier
    %last = arith.cmpi eq, %by, %c2 : index
    scf.if %last {
      // error: this store conflicts with another thread's load, in thread (0, 0, 0) of block (0, 2, 0)
      memref.store %value, %data[%x] : memref<64xf32>
    }
    gpu.terminator
  }
  return
}

//--- overlapping-vectors
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %pair = vector.broadcast %one : f32 to vector<2xf32>
    // error: this store conflicts with another thread's store, in thread (1, 0, 0)
    vector.store %pair, %data[%x] : memref<64xf32>, vector<2xf32>
    gpu.terminator
  }
  return
}

//--- atomic-and-plain
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // note: the load, in thread (1, 0, 0)
    %value = memref.load %data[%x] : memref<64xf32>
    %next = arith.addi %x, %c1 : index
    // error: this store conflicts with another thread's load
    %old = memref.atomic_rmw addf %value, %data[%next] : (f32, memref<64xf32>) -> f32
    gpu.terminator
  }
  return
}
