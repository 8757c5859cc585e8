// An OpenMP program that integrates 4 / (1 + x^2) from 0 to 1, which gives pi:
//
//   terrace run examples/pi.mlir --arg 1000000
//
// In C its loop would be under
// #pragma omp target teams distribute parallel for reduction(+: sum) defaultmap(tofrom: scalar)

omp.declare_reduction @add : f64 init {
^bb0(%unused: f64):
  %zero = arith.constant 0.0 : f64
  omp.yield(%zero : f64)
} combiner {
^bb0(%left: f64, %right: f64):
  %both = arith.addf %left, %right : f64
  omp.yield(%both : f64)
}

func.func @main(%n: i64) {
  %first = arith.constant 0 : i64
  %step = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %one = arith.constant 1.0 : f64
  %four = arith.constant 4.0 : f64
  %count = arith.sitofp %n : i64 to f64
  %width = arith.divf %one, %count : f64
  %sum = memref.alloca() : memref<f64>
  memref.store %zero, %sum[] : memref<f64>
  omp.target defaultmap(tofrom: scalar) {
    omp.teams reduction(@add %sum -> %of_team : memref<f64>) {
      omp.parallel {
        omp.distribute {
          omp.wsloop reduction(@add %of_team -> %of_thread : memref<f64>) {
            omp.loop_nest (%i) : i64 = (%first) to (%n) step (%step) {
              %left = arith.sitofp %i : i64 to f64
              %middle = arith.addf %left, %half : f64
              %x = arith.mulf %middle, %width : f64
              %square = arith.mulf %x, %x : f64
              %divisor = arith.addf %one, %square : f64
              %height = arith.divf %four, %divisor : f64
              %old = memref.load %of_thread[] : memref<f64>
              %new = arith.addf %old, %height : f64
              memref.store %new, %of_thread[] : memref<f64>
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
  %total = memref.load %sum[] : memref<f64>
  %pi = arith.mulf %total, %width : f64
  vector.print %pi : f64
  return
}
