// Fails on one of the host's threads, which has a buffer of its own, at a negative element.
func.func @roots(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %x, %c0 : memref<?xf32>
  omp.parallel {
    omp.wsloop {
      omp.loop_nest (%i) : index = (%c0) to (%n) step (%c1) {
        %own = memref.alloc(%n) : memref<?xf32>
        %0 = memref.load %x[%i] : memref<?xf32>
        memref.store %0, %own[%i] : memref<?xf32>
        %valid = arith.cmpf oge, %0, %zero : f32
        cf.assert %valid, "negative"
        %at = arith.remui %i, %n : index
        %1 = memref.load %own[%at] : memref<?xf32>
        %2 = math.sqrt %1 : f32
        memref.store %2, %x[%i] : memref<?xf32>
        memref.dealloc %own : memref<?xf32>
        omp.yield
      }
    }
    omp.terminator
  }
  return
}

// Fails, unless `goes_on`, while OpenMP has x on the device.
func.func @negate(%x: memref<?xf32>, %goes_on: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %map = omp.map.info var_ptr(%x : memref<?xf32>, f32) map_clauses(tofrom) capture(ByRef) -> memref<?xf32>
  omp.target_data map_entries(%map : memref<?xf32>) {
    omp.target {
      omp.teams {
        omp.distribute {
          omp.loop_nest (%i) : index = (%c0) to (%n) step (%c1) {
            %0 = memref.load %x[%i] : memref<?xf32>
            %1 = arith.negf %0 : f32
            memref.store %1, %x[%i] : memref<?xf32>
            omp.yield
          }
        }
        omp.terminator
      }
      omp.terminator
    }
    cf.assert %goes_on, "told to stop"
    omp.terminator
  }
  return
}
