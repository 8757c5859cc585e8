// Launches that sm_90 would refuse.
// RUN: %S/../interp/Inputs/expect-errors sim %s %t

//--- empty-grid
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  // error: invalid launch: the grid (0, 1, 1) is empty
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c0, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    gpu.terminator
  }
  return
}

//--- wide-grid
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c2147483648 = arith.constant 2147483648 : index
  // error: invalid launch: the grid (2147483648, 1, 1) is past the limit of (2147483647, 65535, 65535)
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2147483648, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    gpu.terminator
  }
  return
}

//--- tall-grid
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c65536 = arith.constant 65536 : index
  // error: invalid launch: the grid (1, 65536, 1) is past the limit
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c65536, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    gpu.terminator
  }
  return
}

//--- deep-block
func.func @main() {
  %c1 = arith.constant 1 : index
  %c65 = arith.constant 65 : index
  // error: invalid launch: the block (1, 1, 65) is past the limit of (1024, 1024, 64)
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c65) {
    gpu.terminator
  }
  return
}

//--- large-block
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c33 = arith.constant 33 : index
  // error: invalid launch: the block (32, 33, 1) has 1056 threads, past the limit of 1024
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c33, %sz = %c1) {
    gpu.terminator
  }
  return
}

//--- attributions
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  // error: invalid launch: a block needs 232452 bytes of shared memory, past the limit of 232448
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      workgroup(%most : memref<58112xf32, #gpu.address_space<workgroup>>, %more : memref<f32, #gpu.address_space<workgroup>>) {
    gpu.terminator
  }
  return
}

//--- shared-globals
module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" @tile : memref<12289xf32, #gpu.address_space<workgroup>>
    gpu.func @kernel() kernel {
      // error: invalid launch: a block needs 49156 bytes of static shared memory, past the limit of 49152
      %tile = memref.get_global @tile : memref<12289xf32, #gpu.address_space<workgroup>>
      gpu.return
    }
  }
  func.func @main() {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@kernel blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    return
  }
}

//--- dynamic-shared
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %bytes = arith.constant 240000 : i32
  // error: invalid launch: a block needs 240000 bytes of shared memory, past the limit of 232448
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      dynamic_shared_memory_size %bytes {
    gpu.terminator
  }
  return
}
