// One large transfer in each function, beside host work that does not depend on it.

// Each round needs the one before, so this stays on the host.
func.func private @think(%rounds: index) -> f64 {
  %start = arith.constant 2.0 : f64
  %last = affine.for %round = 0 to %rounds iter_args(%x = %start) -> f64 {
    %root = math.sqrt %x : f64
    %next = arith.addf %root, %start : f64
    affine.yield %next : f64
  }
  return %last : f64
}

// The wait moves down.
func.func @enter_data(%rounds: index, %data: memref<?xf64>, %result: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %map_data = omp.map.info var_ptr(%data : memref<?xf64>, f64) map_clauses(to) capture(ByRef) -> memref<?xf64>
  omp.target_enter_data map_entries(%map_data : memref<?xf64>)
  %thought = func.call @think(%rounds) : (index) -> f64
  omp.target {
    %first = memref.load %data[%c0] : memref<?xf64>
    %product = arith.mulf %first, %thought : f64
    memref.store %product, %result[%c0] : memref<?xf64>
    omp.terminator
  }
  %release = omp.map.info var_ptr(%data : memref<?xf64>, f64) map_clauses(storage) capture(ByRef) -> memref<?xf64>
  omp.target_exit_data map_entries(%release : memref<?xf64>)
  return
}

// The issue moves up.
func.func @nest_reads(%rounds: index, %data: memref<?xf64>, %result: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %data, %c0 : memref<?xf64>
  %thought = func.call @think(%rounds) : (index) -> f64
  affine.store %thought, %result[0] : memref<?xf64>
  affine.for %i = 0 to %n {
    %value = affine.load %data[%i] : memref<?xf64>
    %old = affine.load %result[0] : memref<?xf64>
    %new = arith.maximumf %old, %value fastmath<reassoc> : f64
    affine.store %new, %result[0] : memref<?xf64>
  }
  return
}

// The copy back runs during the work that follows.
func.func @nest_writes(%rounds: index, %data: memref<?xf64>, %result: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %data, %c0 : memref<?xf64>
  affine.for %i = 0 to %n {
    %position = arith.index_cast %i : index to i64
    %value = arith.sitofp %position : i64 to f64
    affine.store %value, %data[%i] : memref<?xf64>
  }
  %thought = func.call @think(%rounds) : (index) -> f64
  affine.store %thought, %result[0] : memref<?xf64>
  return
}
