// Accesses to memory that is not there, not initialised, not aligned or on the other side.
// RUN: %S/../interp/Inputs/expect-errors sim %s %t

//--- past-a-row
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      workgroup(%rows : memref<2x31xf32, #gpu.address_space<workgroup>>) {
    // error: out of bounds: index 31 in dimension 1, whose size is 31, in thread (31, 0, 0) of block (0, 0, 0)
    memref.store %one, %rows[%c0, %x] : memref<2x31xf32, #gpu.address_space<workgroup>>
    gpu.terminator
  }
  return
}

//--- vector-past-the-end
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c62 = arith.constant 62 : index
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // error: out of bounds: indices 62 to 65 in dimension 0, whose size is 64
    %value = vector.load %data[%c62] : memref<64xf32>, vector<4xf32>
    gpu.terminator
  }
  return
}

//--- unmapped-row
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %true = arith.constant true
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  // note: the buffer was mapped here
  %device = offload.map %host[%c1 to %c3] copy(%true) : memref<4x8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // error: out of bounds: bytes 0 to 4 are outside the mapped rows, bytes 32 to 96
    %value = memref.load %device[%c0, %c0] : memref<4x8xf32>
    gpu.terminator
  }
  return
}

//--- map-past-the-allocation
func.func @main() {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %true = arith.constant true
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  // error: out of bounds: bytes 0 to 160 are outside the allocation, bytes 0 to 128
  %device = offload.map %host[%c0 to %c5] copy(%true) : memref<4x8xf32>
  return
}

//--- not-copied-in
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %false = arith.constant false
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  %device = offload.map %host[%c0 to %c4] copy(%false) : memref<4x8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // error: read of uninitialised device memory at byte 36
    %value = memref.load %device[%c1, %c1] : memref<4x8xf32>
    gpu.terminator
  }
  return
}

//--- never-written-on-the-host
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %true = arith.constant true
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  memref.store %one, %host[%c0, %c0] : memref<4x8xf32>
  %device = offload.map %host[%c0 to %c4] copy(%true) : memref<4x8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // error: read of uninitialised device memory at byte 4, in thread (1, 0, 0)
    %value = memref.load %device[%c0, %x] : memref<4x8xf32>
    gpu.terminator
  }
  return
}

//--- shared-of-an-earlier-block
!tile = memref<64xf32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    %first = arith.cmpi eq, %bx, %c0 : index
    scf.if %first {
      memref.store %one, %tile[%x] : !tile
    }
    // error: read of uninitialised shared memory at byte 0, in thread (0, 0, 0) of block (1, 0, 0)
    %value = memref.load %tile[%x] : !tile
    gpu.terminator
  }
  return
}

//--- private-of-another-thread
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      private(%own : memref<f32, #gpu.address_space<private>>) {
    %first = arith.cmpi eq, %x, %c0 : index
    scf.if %first {
      memref.store %one, %own[] : memref<f32, #gpu.address_space<private>>
    }
    // error: read of uninitialised private memory at byte 0, in thread (1, 0, 0)
    %value = memref.load %own[] : memref<f32, #gpu.address_space<private>>
    gpu.terminator
  }
  return
}

//--- copied-back-over-good-data
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %true = arith.constant true
  %false = arith.constant false
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  %device = offload.map %host[%c0 to %c4] copy(%false) : memref<4x8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    memref.store %one, %device[%c0, %x] : memref<4x8xf32>
    gpu.terminator
  }
  // error: uninitialised memory is copied back over good data at byte 32
  offload.unmap %device to %host[%c0 to %c4] copy(%true) : memref<4x8xf32>
  return
}

//--- memcpy-over-good-data
func.func @main() {
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  %device = gpu.alloc () : memref<4x8xf32>
  // error: uninitialised memory is copied back over good data at byte 0
  gpu.memcpy %host, %device : memref<4x8xf32>, memref<4x8xf32>
  return
}

//--- misaligned
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %index = arith.muli %x, %c2 : index
    // error: misaligned access: the address is 8 past a multiple of 16, in thread (1, 0, 0)
    %value = vector.load %data[%index] {alignment = 16} : memref<64xf32>, vector<4xf32>
    gpu.terminator
  }
  return
}

//--- host-reads-device
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  // error: host access to device memory
  %value = memref.load %data[%c0] : memref<64xf32>
  return
}

//--- host-copies-device
func.func @main() {
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  %host = memref.alloc() : memref<64xf32>
  // error: host access to device memory
  memref.copy %data, %host : memref<64xf32> to memref<64xf32>
  return
}

//--- kernel-reads-host
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // error: kernel access to host memory
    %value = memref.load %host[%c0, %c0] : memref<4x8xf32>
    gpu.terminator
  }
  return
}

//--- after-unmap
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %true = arith.constant true
  %false = arith.constant false
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  %device = offload.map %host[%c0 to %c4] copy(%true) : memref<4x8xf32>
  // note: its life ended here
  offload.unmap %device to %host[%c0 to %c4] copy(%false) : memref<4x8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // error: use after free
    %value = memref.load %device[%c0, %c0] : memref<4x8xf32>
    gpu.terminator
  }
  return
}

//--- wrong-free
func.func @main() {
  %one = arith.constant 1.0 : f32
  %data = gpu.alloc () : memref<64xf32>
  gpu.memset %data, %one : memref<64xf32>, f32
  // error: invalid free
  memref.dealloc %data : memref<64xf32>
  return
}

//--- leaked-mapping
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %true = arith.constant true
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : memref<4x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 8) {
    affine.store %one, %host[%i, %j] : memref<4x8xf32>
  }
  // error: leaked mapping
  %device = offload.map %host[%c0 to %c4] copy(%true) : memref<4x8xf32>
  return
}
