// RUN: terrace opt %s --split-input-file --verify-diagnostics
// RUN: %upstream_rejects_all

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{must be directly inside}}
  omp.loop_nest (%i) : index = (%n) to (%n) step (%n) {
    omp.yield
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{must hold just one}}
  omp.wsloop {
    omp.loop_nest (%i) : index = (%n) to (%n) step (%n) {
      omp.yield
    }
    omp.loop_nest (%i) : index = (%n) to (%n) step (%n) {
      omp.yield
    }
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{must hold just one}}
  omp.simd {
    omp.wsloop {
      omp.loop_nest (%i) : index = (%n) to (%n) step (%n) {
        omp.yield
      }
    } {omp.composite}
  } {omp.composite}
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{so it needs 'omp.composite'}}
  omp.wsloop {
    omp.simd {
      omp.loop_nest (%i) : index = (%n) to (%n) step (%n) {
        omp.yield
      }
    } {omp.composite}
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{is not part of a composite construct}}
  omp.parallel {
    omp.terminator
  } {omp.composite}
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  omp.teams {
    // expected-error @below {{directly inside 'omp.parallel'}}
    omp.distribute {
      omp.wsloop {
        omp.loop_nest (%i) : index = (%n) to (%n) step (%n) {
          omp.yield
        }
      } {omp.composite}
    } {omp.composite}
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  omp.parallel {
    // expected-error @below {{must be directly inside 'omp.target'}}
    omp.teams {
      omp.terminator
    }
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{more than one 'omp.teams'}}
  omp.target {
    omp.teams {
      omp.terminator
    }
    omp.teams {
      omp.terminator
    }
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  omp.wsloop {
    // expected-error @below {{collapses more loops}}
    omp.loop_nest (%i) : index = (%n) to (%n) step (%n) collapse(2) {
      omp.yield
    }
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  omp.target host_eval(%n -> %m : index) {
    // expected-error @below {{uses a 'host_eval' value}}
    %twice = arith.addi %m, %m : index
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-note @below {{this map has another}}
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(from) capture(ByRef) -> memref<f32>
  // expected-error @below {{only the map types 'to' and 'storage'}}
  omp.target_enter_data map_entries(%map : memref<f32>)
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-note @below {{this map has another}}
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(to) capture(ByRef) -> memref<f32>
  // expected-error @below {{only the map types 'from', 'storage' and 'delete'}}
  omp.target_exit_data map_entries(%map : memref<f32>)
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-note @below {{this map has another}}
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(delete) capture(ByRef) -> memref<f32>
  // expected-error @below {{only the map types 'to', 'from', 'tofrom' and 'storage'}}
  omp.target map_entries(%map -> %y : memref<f32>) {
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(tofrom) capture(ByRef) -> memref<f32>
  // expected-error @below {{either 'to' or 'from'}}
  omp.target_update map_entries(%map : memref<f32>)
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{to come from an 'omp.map.info'}}
  omp.target_update map_entries(%x : memref<f32>)
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{needs an upper bound or an extent}}
  %range = omp.map.bounds lower_bound(%n : index)
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{which is no 'omp.declare_reduction'}}
  omp.parallel reduction(@missing %x -> %y : memref<f32>) {
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{needs a variable that holds index}}
  omp.atomic.write %x = %n : memref<f32>, index
  return
}

// -----

func.func @f(%x: memref<f32>, %v: f32) {
  // expected-error @below {{needs a read and then an update or a write}}
  omp.atomic.capture {
    omp.atomic.write %x = %v : memref<f32>, f32
    omp.atomic.write %x = %v : memref<f32>, f32
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{is given twice}}
  omp.parallel num_threads(%n : index) num_threads(%n : index) {
    omp.terminator
  }
  return
}

// -----

// expected-error @below {{needs a 'copy' region}}
omp.private {type = firstprivate} @p : f32
