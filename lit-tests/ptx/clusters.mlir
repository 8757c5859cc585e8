// What the blocks of a cluster must not do to each other.
// RUN: %S/../interp/Inputs/expect-errors sim %s %t

//--- before-the-start
!cells = memref<2xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 2 : index
  %one = arith.constant 1 : i32
  gpu.launch clusters(%kx, %ky, %kz) in (%cx = %blocks, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cells : !cells) {
    // error: the other block may not have started
    ptx.cluster_store %one, %cells[%b] in %c0 : i32, !cells
    ptx.cluster_barrier
    gpu.terminator
  }
  return
}

//--- after-the-end
!cells = memref<2xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 2 : index
  %one = arith.constant 1 : i32
  gpu.launch clusters(%kx, %ky, %kz) in (%cx = %blocks, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cells : !cells) {
    ptx.cluster_barrier
    // error: the other block may have ended
    ptx.cluster_store %one, %cells[%b] in %c0 : i32, !cells
    gpu.terminator
  }
  return
}

//--- no-such-block
!cells = memref<2xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 2 : index
  %one = arith.constant 1 : i32
  gpu.launch clusters(%kx, %ky, %kz) in (%cx = %blocks, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cells : !cells) {
    ptx.cluster_barrier
    // error: out of bounds: block 2 of a cluster of 2
    ptx.cluster_store %one, %cells[%b] in %blocks : i32, !cells
    ptx.cluster_barrier
    gpu.terminator
  }
  return
}

//--- two-stores
!cells = memref<2xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 2 : index
  %one = arith.constant 1 : i32
  gpu.launch clusters(%kx, %ky, %kz) in (%cx = %blocks, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cells : !cells) {
    ptx.cluster_barrier
    // error: data race in shared memory
    ptx.cluster_store %one, %cells[%c0] in %c0 : i32, !cells
    ptx.cluster_barrier
    gpu.terminator
  }
  return
}

//--- barrier-of-a-block
!cells = memref<2xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 2 : index
  %one = arith.constant 1 : i32
  gpu.launch clusters(%kx, %ky, %kz) in (%cx = %blocks, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cells : !cells) {
    ptx.cluster_barrier
    %is_first = arith.cmpi eq, %b, %c0 : index
    scf.if %is_first {
      // note: the store, in thread (0, 0, 0) of block (0, 0, 0)
      ptx.cluster_store %one, %cells[%c0] in %c1 : i32, !cells
    }
    gpu.barrier
    scf.if %is_first {
    } else {
      // error: data race in shared memory
      %early = memref.load %cells[%c0] : !cells
    }
    ptx.cluster_barrier
    gpu.terminator
  }
  return
}

//--- one-block-leaves
!cells = memref<2xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 2 : index
  %one = arith.constant 1 : i32
  gpu.launch clusters(%kx, %ky, %kz) in (%cx = %blocks, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cells : !cells) {
    %is_first = arith.cmpi eq, %b, %c0 : index
    scf.if %is_first {
      // error: divergent barrier: not all blocks of the cluster reach it
      ptx.cluster_barrier
    }
    gpu.terminator
  }
  return
}

//--- too-many
!cells = memref<2xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 16 : index
  %one = arith.constant 1 : i32
  // error: invalid launch: the cluster (16, 1, 1) is past the limit of 8 blocks
  gpu.launch clusters(%kx, %ky, %kz) in (%cx = %blocks, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cells : !cells) {
    ptx.cluster_barrier
    gpu.terminator
  }
  return
}
