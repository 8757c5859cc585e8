// Counters, against values worked out from the hardware's rules. Each kernel is one warp, unless it says otherwise.
// RUN: terrace run %s --target sim --as-written --counters 2>&1 | FileCheck %s

!data = memref<1024xf32>
!tile = memref<1024xf32, #gpu.address_space<workgroup>>

// 32 requests without conflicts, and a barrier.
func.func @fill(%tile: !tile, %x: index) {
  %one = arith.constant 1.0 : f32
  affine.for %row = 0 to 32 {
    affine.store %one, %tile[%row * 32 + symbol(%x)] : !tile
  }
  gpu.barrier
  return
}

// CHECK: to device: transfers=1 bytes=4096
// CHECK: to host: transfers=2 bytes=4608
// CHECK: within device: transfers=1 bytes=4096
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %c40 = arith.constant 40 : index
  %c128 = arith.constant 128 : index
  %c1024 = arith.constant 1024 : index
  %true = arith.constant true
  %one = arith.constant 1.0 : f32
  %host = memref.alloc() : !data
  affine.for %i = 0 to 1024 {
    affine.store %one, %host[%i] : !data
  }
  %data = offload.map %host[%c0 to %c1024] copy(%true) : !data
  %copy = gpu.alloc () : !data
  gpu.memcpy %copy, %data : !data, !data
  gpu.memcpy %host, %copy : !data, !data

  // 128 aligned bytes.
  // CHECK: kernel @coalesced: {{.*}} load-requests=1 load-sectors=4 store-requests=0
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@coalesced) {
    %index = affine.apply affine_map<(x) -> (x)>(%x)
    %value = memref.load %data[%index] : !data
    gpu.terminator
  }

  // The same, one element on.
  // CHECK: kernel @shifted: {{.*}} load-requests=1 load-sectors=5 store-requests=0
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@shifted) {
    %index = affine.apply affine_map<(x) -> (x + 1)>(%x)
    %value = memref.load %data[%index] : !data
    gpu.terminator
  }

  // A sector for each lane.
  // CHECK: kernel @strided: {{.*}} load-requests=1 load-sectors=32 store-requests=0
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@strided) {
    %index = affine.apply affine_map<(x) -> ((31 - x) * 8)>(%x)
    %value = memref.load %data[%index] : !data
    gpu.terminator
  }

  // Two addresses, far apart.
  // CHECK: kernel @broadcast: {{.*}} load-requests=1 load-sectors=2 store-requests=0
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@broadcast) {
    %index = affine.apply affine_map<(x) -> ((x mod 2) * 100)>(%x)
    %value = memref.load %data[%index] : !data
    gpu.terminator
  }

  // 512 bytes at once.
  // CHECK: kernel @wide: {{.*}} load-requests=1 load-sectors=16 store-requests=0
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@wide) {
    %index = affine.apply affine_map<(x) -> (x * 4)>(%x)
    %value = vector.load %data[%index] {alignment = 16} : !data, vector<4xf32>
    gpu.terminator
  }

  // With no promise of alignment the vector is four requests, each over all 16 sectors.
  // CHECK: kernel @unaligned: {{.*}} load-requests=4 load-sectors=64 store-requests=0
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@unaligned) {
    %index = affine.apply affine_map<(x) -> (x * 4)>(%x)
    %value = vector.load %data[%index] : !data, vector<4xf32>
    gpu.terminator
  }

  // Twice, three blocks of 40 threads: warps of 32 and 8 lanes, which store 4 sectors and 1.
  // CHECK: kernel @stores: launches=2 barriers=6 load-requests=0 load-sectors=0 store-requests=12 store-sectors=30
  affine.for %again = 0 to 2 {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
        threads(%x, %y, %z) in (%sx = %c40, %sy = %c1, %sz = %c1)
        function(@stores) {
      %index = affine.apply affine_map<(x, block) -> (block * 40 + x)>(%x, %bx)
      memref.store %one, %data[%index] : !data
      gpu.barrier
      gpu.terminator
    }
  }

  // A bank for each lane.
  // CHECK: kernel @row: {{.*}} shared-requests=33 bank-conflicts=0{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@row) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x)>(%x)
    %value = memref.load %tile[%index] : !tile
    gpu.terminator
  }

  // 32 words of one bank.
  // CHECK: kernel @column: {{.*}} shared-requests=33 bank-conflicts=31{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@column) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x * 32)>(%x)
    %value = memref.load %tile[%index] : !tile
    gpu.terminator
  }

  // A padded column.
  // CHECK: kernel @padded: {{.*}} shared-requests=33 bank-conflicts=0{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@padded) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x * 33)>(%x)
    %value = memref.load %tile[%index] : !tile
    gpu.terminator
  }

  // Two words in each even bank.
  // CHECK: kernel @every_other: {{.*}} shared-requests=33 bank-conflicts=1{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@every_other) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x * 2)>(%x)
    %value = memref.load %tile[%index] : !tile
    gpu.terminator
  }

  // Four words of one bank, each broadcast to eight lanes.
  // CHECK: kernel @shared_words: {{.*}} shared-requests=33 bank-conflicts=3{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@shared_words) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> ((x floordiv 8) * 32)>(%x)
    %value = memref.load %tile[%index] : !tile
    gpu.terminator
  }

  // Each half-warp covers the banks once.
  // CHECK: kernel @pairs: {{.*}} shared-requests=33 bank-conflicts=0{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@pairs) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x * 2)>(%x)
    %value = vector.load %tile[%index] {alignment = 8} : !tile, vector<2xf32>
    gpu.terminator
  }

  // Each half-warp covers half of the banks twice.
  // CHECK: kernel @sparse_pairs: {{.*}} shared-requests=33 bank-conflicts=2{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@sparse_pairs) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x * 4)>(%x)
    %value = vector.load %tile[%index] {alignment = 8} : !tile, vector<2xf32>
    gpu.terminator
  }

  // Each quarter-warp covers the banks once.
  // CHECK: kernel @quads: {{.*}} shared-requests=33 bank-conflicts=0{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@quads) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x * 4)>(%x)
    %value = vector.load %tile[%index] {alignment = 16} : !tile, vector<4xf32>
    gpu.terminator
  }

  // Eight passes for each quarter-warp.
  // CHECK: kernel @quad_column: {{.*}} shared-requests=33 bank-conflicts=28{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@quad_column) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> (x * 32)>(%x)
    %value = vector.load %tile[%index] {alignment = 16} : !tile, vector<4xf32>
    gpu.terminator
  }

  // The quarters use the same banks for different words, but are served apart.
  // CHECK: kernel @quads_by_quarter: {{.*}} shared-requests=33 bank-conflicts=0{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@quads_by_quarter) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> ((x floordiv 8) * 64 + (x mod 8) * 4)>(%x)
    %value = vector.load %tile[%index] {alignment = 16} : !tile, vector<4xf32>
    gpu.terminator
  }

  // Lanes pair up, so half-warps are served at once, and in each two quarters collide.
  // CHECK: kernel @paired_quads: {{.*}} shared-requests=33 bank-conflicts=2{{$}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1)
      function(@paired_quads) workgroup(%tile : !tile) {
    func.call @fill(%tile, %x) : (!tile, index) -> ()
    %index = affine.apply affine_map<(x) -> ((x floordiv 8) * 32)>(%x)
    %value = vector.load %tile[%index] {alignment = 16} : !tile, vector<4xf32>
    gpu.terminator
  }

  // CHECK: all kernels: launches=19 barriers=17 load-requests=9 load-sectors=123 store-requests=12 store-sectors=30
  // CHECK-SAME: shared-requests=363 bank-conflicts=67
  offload.unmap %data to %host[%c0 to %c128] copy(%true) : !data
  return
}
