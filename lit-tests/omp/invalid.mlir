// Mistakes of which upstream lets some pass.
// RUN: terrace opt %s --split-input-file --verify-diagnostics

func.func @f(%x: memref<f32>, %n: index) {
  // expected-note @below {{tofrom}}
  // expected-error @below {{expected a map type or modifier}}
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(tofrm) capture(ByRef) -> memref<f32>
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{needs one exit, but has 2}}
  omp.target {
    %go = arith.constant true
    cf.cond_br %go, ^a, ^b
  ^a:
    omp.terminator
  ^b:
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{needs its block to end with 'omp.terminator'}}
  omp.target {
    ub.unreachable
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  "omp.target"() <{operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0>}> ({
  ^start:
    // expected-error @below {{branches to the entry block}}
    cf.br ^start
  }) : () -> ()
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-note @below {{the region starts here}}
  omp.target {
    // expected-error @below {{cannot be inside a target region}}
    omp.target {
      omp.terminator
    }
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  omp.wsloop {
    omp.loop_nest (%i) : index = (%n) to (%n) step (%n) {
      // expected-error @below {{with no 'omp.parallel' between them}}
      omp.barrier
      omp.yield
    }
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  // expected-error @below {{expected 'scalar'}}
  omp.target defaultmap(tofrom: aggregate) {
    omp.terminator
  }
  return
}
