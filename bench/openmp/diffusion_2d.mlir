// The suite's diffusion_2d, with the time loop on the host and a target region for each sweep.
func.func @diffusion_2d(%steps: index, %n: index, %u: memref<?x?xf64>, %v: memref<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %eighth = arith.constant 0.125 : f64
  %half = arith.constant 0.5 : f64
  %last = arith.subi %n, %c1 : index
  %map_u = omp.map.info var_ptr(%u : memref<?x?xf64>, f64) map_clauses(tofrom) capture(ByRef) -> memref<?x?xf64>
  %map_v = omp.map.info var_ptr(%v : memref<?x?xf64>, f64) map_clauses(tofrom) capture(ByRef) -> memref<?x?xf64>
  omp.target_data map_entries(%map_u, %map_v : memref<?x?xf64>, memref<?x?xf64>) {
    scf.for %t = %c0 to %steps step %c1 {
      omp.target host_eval(%last -> %end : index) {
        omp.teams {
          omp.parallel {
            omp.distribute {
              omp.wsloop {
                omp.loop_nest (%i, %j) : index = (%c1, %c1) to (%end, %end) step (%c1, %c1) collapse(2) {
                  %up = arith.subi %i, %c1 : index
                  %down = arith.addi %i, %c1 : index
                  %left = arith.subi %j, %c1 : index
                  %right = arith.addi %j, %c1 : index
                  %north = memref.load %u[%up, %j] : memref<?x?xf64>
                  %south = memref.load %u[%down, %j] : memref<?x?xf64>
                  %west = memref.load %u[%i, %left] : memref<?x?xf64>
                  %east = memref.load %u[%i, %right] : memref<?x?xf64>
                  %here = memref.load %u[%i, %j] : memref<?x?xf64>
                  %two = arith.addf %north, %south fastmath<reassoc,contract,afn,arcp> : f64
                  %three = arith.addf %two, %west fastmath<reassoc,contract,afn,arcp> : f64
                  %four = arith.addf %three, %east fastmath<reassoc,contract,afn,arcp> : f64
                  %gained = arith.mulf %eighth, %four fastmath<reassoc,contract,afn,arcp> : f64
                  %kept = arith.mulf %half, %here fastmath<reassoc,contract,afn,arcp> : f64
                  %new = arith.addf %gained, %kept fastmath<reassoc,contract,afn,arcp> : f64
                  memref.store %new, %v[%i, %j] : memref<?x?xf64>
                  omp.yield
                }
              } {omp.composite}
            } {omp.composite}
            omp.terminator
          } {omp.composite}
          omp.terminator
        }
        omp.terminator
      }
      omp.target host_eval(%last -> %end : index) {
        omp.teams {
          omp.parallel {
            omp.distribute {
              omp.wsloop {
                omp.loop_nest (%i, %j) : index = (%c1, %c1) to (%end, %end) step (%c1, %c1) collapse(2) {
                  %up = arith.subi %i, %c1 : index
                  %down = arith.addi %i, %c1 : index
                  %left = arith.subi %j, %c1 : index
                  %right = arith.addi %j, %c1 : index
                  %north = memref.load %v[%up, %j] : memref<?x?xf64>
                  %south = memref.load %v[%down, %j] : memref<?x?xf64>
                  %west = memref.load %v[%i, %left] : memref<?x?xf64>
                  %east = memref.load %v[%i, %right] : memref<?x?xf64>
                  %here = memref.load %v[%i, %j] : memref<?x?xf64>
                  %two = arith.addf %north, %south fastmath<reassoc,contract,afn,arcp> : f64
                  %three = arith.addf %two, %west fastmath<reassoc,contract,afn,arcp> : f64
                  %four = arith.addf %three, %east fastmath<reassoc,contract,afn,arcp> : f64
                  %gained = arith.mulf %eighth, %four fastmath<reassoc,contract,afn,arcp> : f64
                  %kept = arith.mulf %half, %here fastmath<reassoc,contract,afn,arcp> : f64
                  %new = arith.addf %gained, %kept fastmath<reassoc,contract,afn,arcp> : f64
                  memref.store %new, %u[%i, %j] : memref<?x?xf64>
                  omp.yield
                }
              } {omp.composite}
            } {omp.composite}
            omp.terminator
          } {omp.composite}
          omp.terminator
        }
        omp.terminator
      }
    }
    omp.terminator
  }
  return
}
