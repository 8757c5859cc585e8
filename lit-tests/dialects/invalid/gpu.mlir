// RUN: terrace opt %s --split-input-file --verify-diagnostics
// RUN: %upstream_rejects_all

func.func @f(%i: index) {
  // expected-error @below {{needs workgroup attributions that are workgroup memrefs}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i) threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i)
      workgroup(%tile : memref<4xf32, #gpu.address_space<private>>) {
    gpu.terminator
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{needs its block to end with 'gpu.terminator'}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i) threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) {
    ub.unreachable
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{needs the module around it to have the attribute 'gpu.container_module'}}
  gpu.launch_func @kernels::@k blocks in (%i, %i, %i) threads in (%i, %i, %i)
  return
}

// -----

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @k(%x: f32) kernel {
      gpu.return
    }
  }
  func.func @f(%i: index) {
    // expected-error @below {{needs arguments of types (f32), but has (index)}}
    gpu.launch_func @kernels::@k blocks in (%i, %i, %i) threads in (%i, %i, %i) args(%i : index)
    return
  }
}

// -----

gpu.module @kernels {
  // expected-error @below {{is a kernel, so it cannot have results}}
  gpu.func @k(%x: f32) -> f32 kernel {
    gpu.return %x : f32
  }
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{cannot reduce f32 with 'xor'}}
  %0 = gpu.all_reduce xor %x {} : (f32) -> f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{needs either an operation or a body}}
  %0 = gpu.all_reduce %x {} : (f32) -> f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{needs a cluster size and stride that are powers of two}}
  %0 = gpu.subgroup_reduce add %x cluster(size = 3) : (f32) -> f32
  return
}

// -----

func.func @f() {
  // expected-error @below {{wrong number of dynamic sizes}}
  %0 = gpu.alloc () : memref<?xf32>
  return
}

// -----

func.func @f(%m: memref<4x8xf32>, %dyn: memref<?xf32>) {
  // expected-error @below {{needs memrefs with the same shape}}
  gpu.memcpy %m, %dyn : memref<4x8xf32>, memref<?xf32>
  return
}
