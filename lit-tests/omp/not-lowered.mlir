// What cannot run is a located error.
// RUN: terrace opt %s --omp-map-captures --omp-lower --omp-to-kernels --split-input-file --verify-diagnostics -o /dev/null

// expected-error @below {{must be in the module's own functions}}
omp.barrier

// -----

func.func private @elsewhere(memref<4xf32>)

func.func @f(%a: memref<4xf32>) {
  omp.target {
    // expected-error @below {{cannot run on the device}}
    func.call @elsewhere(%a) : (memref<4xf32>) -> ()
    omp.terminator
  }
  return
}

// -----

func.func private @offloads() {
  // expected-error @below {{cannot be inside a target region}}
  omp.target {
    omp.terminator
  }
  return
}

func.func @f() {
  omp.target {
    // expected-note @below {{it is called from one here}}
    func.call @offloads() : () -> ()
    omp.terminator
  }
  return
}

// -----

func.func @f(%pointer: !llvm.ptr) {
  // expected-error @below {{can only be lowered for a strided memref of numbers}}
  %map = omp.map.info var_ptr(%pointer : !llvm.ptr, f32) map_clauses(to) capture(ByRef) -> !llvm.ptr
  omp.target_enter_data map_entries(%map : !llvm.ptr)
  return
}

// -----

func.func @f(%threads: i32, %go: i1) {
  // expected-error @below {{cannot hold a barrier}}
  omp.parallel num_threads(%threads : i32) {
    vector.print %go : i1
    cf.cond_br %go, ^wait, ^end
  ^wait:
    omp.barrier
    cf.br ^end
  ^end:
    omp.terminator
  }
  return
}
