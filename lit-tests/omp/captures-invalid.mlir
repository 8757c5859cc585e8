// RUN: terrace opt %s --omp-map-captures --split-input-file --verify-diagnostics

omp.private {type = private} @own : f32
// expected-note @below {{it is defined here}}
func.func @f(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(to) capture(ByRef) -> memref<f32>
  // expected-error @below {{both mapped and private}}
  omp.target map_entries(%map -> %y : memref<f32>) private(@own %x -> %z : memref<f32>) {
    omp.terminator
  }
  return
}

// -----

omp.private {type = firstprivate} @first : f32 copy {
^bb0(%from: memref<f32>, %to: memref<f32>):
  omp.yield(%to : memref<f32>)
}
// expected-note @below {{it is defined here}}
func.func @f(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(tofrom) capture(ByRef) -> memref<f32>
  // expected-error @below {{both mapped and private}}
  omp.target map_entries(%map -> %y : memref<f32>) private(@first %x -> %z [map_idx=0] : memref<f32>) {
    omp.terminator
  }
  return
}

// -----

omp.private {type = private} @own : f32
omp.private {type = firstprivate} @first : f32 copy {
^bb0(%from: memref<f32>, %to: memref<f32>):
  omp.yield(%to : memref<f32>)
}
// expected-note @below {{it is defined here}}
func.func @f(%x: memref<f32>) {
  // expected-error @below {{in two data-sharing clauses}}
  omp.target private(@own %x -> %y, @first %x -> %z : memref<f32>, memref<f32>) {
    omp.terminator
  }
  return
}

// -----

// expected-note @below {{it is defined here}}
func.func @f(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(is_device_ptr) capture(ByRef) -> memref<f32>
  %other = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(to) capture(ByRef) -> memref<f32>
  // expected-error @below {{both mapped and a device pointer}}
  omp.target is_device_ptr(%map : memref<f32>) map_entries(%map -> %y, %other -> %z : memref<f32>, memref<f32>) {
    omp.terminator
  }
  return
}

// -----

omp.private {type = private} @own : f32
// expected-note @below {{it is defined here}}
func.func @f(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(is_device_ptr) capture(ByRef) -> memref<f32>
  // expected-error @below {{both private and a device pointer}}
  omp.target is_device_ptr(%map : memref<f32>) map_entries(%map -> %y : memref<f32>) private(@own %x -> %z : memref<f32>) {
    omp.terminator
  }
  return
}

// -----

omp.private {type = firstprivate} @first : f32 copy {
^bb0(%from: memref<f32>, %to: memref<f32>):
  omp.yield(%to : memref<f32>)
}
func.func @f(%x: memref<f32>, %w: memref<f32>) {
  %map = omp.map.info var_ptr(%w : memref<f32>, f32) map_clauses(to) capture(ByRef) -> memref<f32>
  // expected-error @below {{names the map of another variable}}
  omp.target map_entries(%map -> %y : memref<f32>) private(@first %x -> %z [map_idx=0] : memref<f32>) {
    omp.terminator
  }
  return
}

// -----

func.func @f(%x: memref<f32>, %n: index) {
  %range = omp.map.bounds extent(%n : index)
  // expected-error @below {{needs bounds for each of the 0 dimensions}}
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(to) capture(ByRef) bounds(%range) -> memref<f32>
  omp.target map_entries(%map -> %y : memref<f32>) {
    omp.terminator
  }
  return
}

// -----

// expected-note @below {{it is defined here}}
func.func @f(%x: () -> ()) {
  // expected-error @below {{which cannot be passed to it}}
  omp.target {
    func.call_indirect %x() : () -> ()
    omp.terminator
  }
  return
}

// -----

// expected-note @below {{it is defined here}}
func.func @f(%x: memref<*xf32>) {
  // expected-error @below {{no 'memref.cast' tells its rank}}
  omp.target {
    %rank = memref.rank %x : memref<*xf32>
    omp.terminator
  }
  return
}
