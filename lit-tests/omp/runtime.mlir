// The run-time library's data environment against the mock driver. Each array has 80000 bytes.
// RUN: %build-mock
// DEFINE: %{run} = terrace run %s --target cuda --offload always --arg random:10000 --arg random:10000 --arg random:10000 --entry

!array = memref<10000xf64>

func.func private @halve(%a: !array) attributes {no_inline} {
  %half = arith.constant 0.5 : f64
  affine.for %i = 0 to 10000 {
    %old = affine.load %a[%i] : !array
    %new = arith.mulf %old, %half : f64
    affine.store %new, %a[%i] : !array
  }
  return
}

// Data stays on the device from one call to the next.
// RUN: %mock %{run} twice | FileCheck %s --check-prefix=KEPT --implicit-check-not=upload --implicit-check-not=download
// KEPT-COUNT-3: upload buffer{{[0-2]}}[0 to 80000]
// KEPT-COUNT-3: download buffer{{[0-2]}}[0 to 80000]

// It makes room for other data where there is little.
// RUN: %emulate MOCK_CUDA_MEMORY=100000 %{run} twice --check
func.func @twice(%a: !array, %b: !array, %c: !array) {
  affine.for %t = 0 to 2 {
    func.call @halve(%a) : (!array) -> ()
    func.call @halve(%b) : (!array) -> ()
    func.call @halve(%c) : (!array) -> ()
  }
  return
}

// What OpenMP has mapped cannot make room. The error frees all, and no output is written.
// RUN: rm -rf %t.out %t.json
// RUN: not %mock MOCK_CUDA_MEMORY=200000 %{run} all_at_once --output-dir %t.out --trace %t.json > %t.log 2> %t.error
// RUN: cat %t.error %t.log | FileCheck %s --check-prefix=FULL
// FULL: error: the GPU has no room for a buffer of 80000 bytes
// FULL-DAG: free buffer0
// FULL-DAG: free buffer1
// RUN: not ls %t.out && not ls %t.json

// So does a failure in the thread that makes the transfers.
// RUN: not %mock MOCK_CUDA_FAIL=cuMemcpyHtoD_v2:999 %{run} all_at_once --output-dir %t.out > %t.log 2> %t.error
// RUN: cat %t.error %t.log | FileCheck %s --check-prefix=FAILED
// FAILED: error: cuMemcpyHtoD_v2 failed: mock failure (CUDA_ERROR_999)
// FAILED-COUNT-3: free buffer
// RUN: not ls %t.out
func.func @all_at_once(%a: !array, %b: !array, %c: !array) {
  %x = omp.map.info var_ptr(%a : !array, f64) map_clauses(tofrom) capture(ByRef) -> !array
  %y = omp.map.info var_ptr(%b : !array, f64) map_clauses(tofrom) capture(ByRef) -> !array
  %z = omp.map.info var_ptr(%c : !array, f64) map_clauses(tofrom) capture(ByRef) -> !array
  omp.target_data map_entries(%x, %y, %z : !array, !array, !array) {
    omp.terminator
  }
  return
}

// The program's own mistakes, which the interpreter and the simulator locate.
// DEFINE: %{locate} = not terrace run %s --arg random:10000 --arg random:10000 --arg random:10000 2>&1 --entry
// RUN: not %mock %{run} absent 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: for target in interp sim; do %{locate} absent --target $target | FileCheck %s --check-prefixes=ABSENT,WHERE || exit 1; done
// ABSENT: error: a map with the modifier 'present' names data that is not on the device

func.func @absent(%a: !array, %b: !array, %c: !array) {
  %wrong = omp.map.info var_ptr(%a : !array, f64) map_clauses(present, to) capture(ByRef) -> !array
  omp.target_enter_data map_entries(%wrong : !array)
  return
}

// RUN: not %mock %{run} larger 2>&1 | FileCheck %s --check-prefix=PART
// RUN: for target in interp sim; do %{locate} larger --target $target | FileCheck %s --check-prefixes=PART,WHERE || exit 1; done
// PART: error: a map names data of which only a part is on the device
// WHERE: omp.target_enter_data map_entries(%wrong
func.func @larger(%a: !array, %b: !array, %c: !array) {
  %c10 = arith.constant 10 : index
  %ten = omp.map.bounds extent(%c10 : index)
  %part = omp.map.info var_ptr(%a : !array, f64) map_clauses(to) capture(ByRef) bounds(%ten) -> !array
  %wrong = omp.map.info var_ptr(%a : !array, f64) map_clauses(to) capture(ByRef) -> !array
  omp.target_enter_data map_entries(%part : !array)
  omp.target_enter_data map_entries(%wrong : !array)
  return
}

// A pointer to data that is not mapped is null.
// RUN: for target in interp sim; do %{locate} null --target $target | FileCheck %s --check-prefix=NULL || exit 1; done
// NULL: error: the memref has no buffer
func.func @null(%a: !array, %b: !array, %c: !array) {
  %pointer = memref.cast %a : !array to memref<*xf64>
  omp.target {
    %data = memref.cast %pointer : memref<*xf64> to !array
    %value = affine.load %data[0] : !array
    affine.store %value, %b[0] : !array
    omp.terminator
  }
  return
}

// The gaps of a section that is not contiguous are the host's own.
// RUN: %emulate %{run} columns --check
// RUN: terrace run %s --arg random:10000 --arg random:10000 --arg random:10000 --entry columns --target sim --check
func.func @columns(%a: !array, %b: !array, %c: !array) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %value = arith.constant 9.0 : f64
  %grid = memref.expand_shape %a [[0, 1]] output_shape [100, 100] : !array into memref<100x100xf64>
  %range = omp.map.bounds lower_bound(%c1 : index) upper_bound(%c3 : index)
  %map = omp.map.info var_ptr(%grid : memref<100x100xf64>, f64) map_clauses(tofrom) capture(ByRef) bounds(%range, %range) -> memref<100x100xf64>
  omp.target_data map_entries(%map : memref<100x100xf64>) {
    func.call @halve(%a) : (!array) -> ()
    omp.target map_entries(%map -> %part : memref<100x100xf64>) {
      memref.store %value, %part[%c3, %c1] : memref<100x100xf64>
      omp.terminator
    }
    omp.terminator
  }
  return
}
