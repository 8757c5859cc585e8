// The suite's dgemm, as a combined construct. The scalars are captured implicitly.
func.func @dgemm(%m: index, %n: index, %k: index, %alpha: f64, %beta: f64, %A: memref<?x?xf64>, %B: memref<?x?xf64>, %C: memref<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %map_A = omp.map.info var_ptr(%A : memref<?x?xf64>, f64) map_clauses(to) capture(ByRef) -> memref<?x?xf64>
  %map_B = omp.map.info var_ptr(%B : memref<?x?xf64>, f64) map_clauses(to) capture(ByRef) -> memref<?x?xf64>
  %map_C = omp.map.info var_ptr(%C : memref<?x?xf64>, f64) map_clauses(tofrom) capture(ByRef) -> memref<?x?xf64>
  omp.target host_eval(%m -> %rows, %n -> %columns : index, index)
      map_entries(%map_A -> %a, %map_B -> %b, %map_C -> %c : memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) {
    omp.teams {
      omp.parallel {
        omp.distribute {
          omp.wsloop {
            omp.loop_nest (%i, %j) : index = (%c0, %c0) to (%rows, %columns) step (%c1, %c1) collapse(2) {
              %old = memref.load %c[%i, %j] : memref<?x?xf64>
              %scaled = arith.mulf %old, %beta fastmath<reassoc,contract,afn,arcp> : f64
              %new = scf.for %p = %c0 to %k step %c1 iter_args(%sum = %scaled) -> f64 {
                %x = memref.load %a[%i, %p] : memref<?x?xf64>
                %ax = arith.mulf %alpha, %x fastmath<reassoc,contract,afn,arcp> : f64
                %y = memref.load %b[%p, %j] : memref<?x?xf64>
                %product = arith.mulf %ax, %y fastmath<reassoc,contract,afn,arcp> : f64
                %next = arith.addf %sum, %product fastmath<reassoc,contract,afn,arcp> : f64
                scf.yield %next : f64
              }
              memref.store %new, %c[%i, %j] : memref<?x?xf64>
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
  return
}
