// How each kind of variable is passed, with each clause. The output is upstream's IR, and a second run changes nothing.
// RUN: terrace opt %s --omp-map-captures -o %t && FileCheck %s --implicit-check-not=omp.map.info --implicit-check-not=defaultmap < %t
// RUN: mlir-opt %t > /dev/null
// RUN: terrace opt %t --omp-map-captures | diff %t -

omp.private {type = private} @own : f32
omp.private {type = firstprivate} @scalar : f32 copy {
^bb0(%from: memref<f32>, %to: memref<f32>):
  omp.yield(%to : memref<f32>)
}
omp.private {type = firstprivate} @wide : i128 copy {
^bb0(%from: memref<i128>, %to: memref<i128>):
  omp.yield(%to : memref<i128>)
}
omp.private {type = firstprivate} @array : memref<4xf32> copy {
^bb0(%from: memref<4xf32>, %to: memref<4xf32>):
  omp.yield(%to : memref<4xf32>)
}
omp.private {type = firstprivate} @pointer : !llvm.ptr copy {
^bb0(%from: !llvm.ptr, %to: !llvm.ptr):
  omp.yield(%to : !llvm.ptr)
}

func.func private @use_value(f32)
func.func private @use_scalar(memref<f32>)
func.func private @use_wide(memref<i128>)
func.func private @use_vector(vector<4xf32>)
func.func private @use_array(memref<4xf32>)
func.func private @use_open_array(memref<?xf32>)
func.func private @use_pointer(!llvm.ptr)
func.func private @use_pointer_variable(memref<memref<?xf32>>)
func.func private @use_unranked(memref<*xf32>)

// CHECK-LABEL: @value(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy)
func.func @value(%x: f32) {
  omp.target {
    func.call @use_value(%x) : (f32) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @scalar_with_no_clause(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy)
func.func @scalar_with_no_clause(%x: memref<f32>) {
  omp.target {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @scalar_firstprivate(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy)
func.func @scalar_firstprivate(%x: memref<f32>) {
  omp.target private(@scalar %x -> %y : memref<f32>) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @scalar_firstprivate_with_its_map(
// CHECK: omp.map.info {{.*}} map_clauses(to) capture(ByCopy)
func.func @scalar_firstprivate_with_its_map(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(to) capture(ByRef) -> memref<f32>
  omp.target map_entries(%map -> %y : memref<f32>) private(@scalar %x -> %z [map_idx=0] : memref<f32>) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @scalar_mapped(
// CHECK: omp.map.info {{.*}} map_clauses(to) capture(ByRef)
func.func @scalar_mapped(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(to) capture(ByRef) -> memref<f32>
  omp.target map_entries(%map -> %y : memref<f32>) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @scalar_mapped_back(
// CHECK: omp.map.info {{.*}} map_clauses(tofrom) capture(ByRef)
func.func @scalar_mapped_back(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(tofrom) capture(ByCopy) -> memref<f32>
  omp.target map_entries(%map -> %y : memref<f32>) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @scalar_under_defaultmap(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, tofrom) capture(ByRef)
func.func @scalar_under_defaultmap(%x: memref<f32>) {
  omp.target defaultmap(tofrom: scalar) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @scalar_firstprivate_under_defaultmap(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy)
func.func @scalar_firstprivate_under_defaultmap(%x: memref<f32>) {
  omp.target defaultmap(tofrom: scalar) private(@scalar %x -> %y : memref<f32>) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @large_scalar(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, to, private) capture(ByRef)
func.func @large_scalar(%x: memref<i128>) {
  omp.target {
    func.call @use_wide(%x) : (memref<i128>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @large_scalar_firstprivate(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, to, private) capture(ByRef)
func.func @large_scalar_firstprivate(%x: memref<i128>) {
  omp.target private(@wide %x -> %y : memref<i128>) {
    func.call @use_wide(%x) : (memref<i128>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @large_value(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, to, private) capture(ByRef)
func.func @large_value(%x: vector<4xf32>) {
  omp.target {
    func.call @use_vector(%x) : (vector<4xf32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @aligned_scalar(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, to, private) capture(ByRef)
func.func @aligned_scalar() {
  %x = memref.alloca() {alignment = 16} : memref<f32>
  omp.target {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @aggregate(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, tofrom) capture(ByRef)
func.func @aggregate(%x: memref<4xf32>) {
  omp.target {
    func.call @use_array(%x) : (memref<4xf32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @aggregate_of_open_size(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, tofrom) capture(ByRef)
func.func @aggregate_of_open_size(%x: memref<?xf32>) {
  omp.target {
    func.call @use_open_array(%x) : (memref<?xf32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @aggregate_by_copy(
// CHECK: omp.map.info {{.*}} map_clauses(to) capture(ByRef)
func.func @aggregate_by_copy(%x: memref<4xf32>) {
  %map = omp.map.info var_ptr(%x : memref<4xf32>, f32) map_clauses(to) capture(ByCopy) -> memref<4xf32>
  omp.target map_entries(%map -> %y : memref<4xf32>) {
    func.call @use_array(%x) : (memref<4xf32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @aggregate_firstprivate(
// CHECK: omp.map.info {{.*}} map_clauses(implicit, to, private) capture(ByRef)
func.func @aggregate_firstprivate(%x: memref<4xf32>) {
  omp.target private(@array %x -> %y : memref<4xf32>) {
    func.call @use_array(%x) : (memref<4xf32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @pointer_with_no_clause(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy)
func.func @pointer_with_no_clause(%x: !llvm.ptr) {
  omp.target {
    func.call @use_pointer(%x) : (!llvm.ptr) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @pointer_under_defaultmap(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy)
func.func @pointer_under_defaultmap(%x: memref<memref<?xf32>>) {
  omp.target defaultmap(tofrom: scalar) {
    func.call @use_pointer_variable(%x) : (memref<memref<?xf32>>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @pointer_firstprivate(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy)
func.func @pointer_firstprivate(%x: !llvm.ptr) {
  omp.target private(@pointer %x -> %y : !llvm.ptr) {
    func.call @use_pointer(%x) : (!llvm.ptr) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @pointer_with_a_section(
// CHECK: omp.map.info {{.*}} map_clauses(tofrom) capture(ByCopy) bounds
func.func @pointer_with_a_section(%x: !llvm.ptr) {
  %c4 = arith.constant 4 : index
  %four = omp.map.bounds extent(%c4 : index)
  %map = omp.map.info var_ptr(%x : !llvm.ptr, f32) map_clauses(tofrom) capture(ByRef) bounds(%four) -> !llvm.ptr
  omp.target map_entries(%map -> %y : !llvm.ptr) {
    func.call @use_pointer(%x) : (!llvm.ptr) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @device_pointer(
// CHECK: omp.map.info {{.*}} map_clauses(is_device_ptr) capture(ByCopy)
func.func @device_pointer(%x: !llvm.ptr) {
  %map = omp.map.info var_ptr(%x : !llvm.ptr, f32) map_clauses(is_device_ptr) capture(ByRef) -> !llvm.ptr
  omp.target is_device_ptr(%map : !llvm.ptr) map_entries(%map -> %y : !llvm.ptr) {
    func.call @use_pointer(%x) : (!llvm.ptr) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @pointer_itself_mapped(
// CHECK: omp.map.info {{.*}} map_clauses(tofrom) capture(ByRef)
func.func @pointer_itself_mapped(%x: memref<memref<?xf32>>) {
  %map = omp.map.info var_ptr(%x : memref<memref<?xf32>>, f32) map_clauses(tofrom) capture(ByCopy) -> memref<memref<?xf32>>
  omp.target map_entries(%map -> %y : memref<memref<?xf32>>) {
    func.call @use_pointer_variable(%x) : (memref<memref<?xf32>>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @unranked(
// CHECK: omp.map.info {{.*}} map_clauses(implicit) capture(ByCopy) bounds
func.func @unranked() {
  %array = memref.alloc() : memref<4xf32>
  %x = memref.cast %array : memref<4xf32> to memref<*xf32>
  omp.target {
    func.call @use_unranked(%x) : (memref<*xf32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @private(
// CHECK: omp.target private(@own %arg0 -> %{{.*}} : memref<f32>) {
func.func @private(%x: memref<f32>) {
  omp.target private(@own %x -> %y : memref<f32>) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}

// CHECK-LABEL: @own_with_a_map(
// CHECK: omp.target private(@own %arg0 -> %{{.*}} : memref<f32>) {
func.func @own_with_a_map(%x: memref<f32>) {
  %map = omp.map.info var_ptr(%x : memref<f32>, f32) map_clauses(to) capture(ByRef) -> memref<f32>
  omp.target map_entries(%map -> %y : memref<f32>) private(@own %x -> %z [map_idx=0] : memref<f32>) {
    func.call @use_scalar(%x) : (memref<f32>) -> ()
    omp.terminator
  }
  return
}
