// Burgers' equation by Lax and Friedrichs, in two buffers that take turns, with an inflow and an outflow.
func.func @burgers_1d(%steps: index, %n: index, %u: memref<2x?xf64>, %inflow: memref<?xf64>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %0 = affine.load %u[%t mod 2, %i - 1] : memref<2x?xf64>
      %1 = affine.load %u[%t mod 2, %i + 1] : memref<2x?xf64>
      %2 = arith.constant 0.5 : f64
      %3 = arith.addf %0, %1 fastmath<reassoc,contract,afn,arcp> : f64
      %4 = arith.mulf %2, %3 fastmath<reassoc,contract,afn,arcp> : f64
      %5 = arith.constant 0.1 : f64
      %6 = arith.mulf %1, %1 fastmath<reassoc,contract,afn,arcp> : f64
      %7 = arith.mulf %0, %0 fastmath<reassoc,contract,afn,arcp> : f64
      %8 = arith.subf %6, %7 fastmath<reassoc,contract,afn,arcp> : f64
      %9 = arith.mulf %5, %8 fastmath<reassoc,contract,afn,arcp> : f64
      %10 = arith.subf %4, %9 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %10, %u[(%t + 1) mod 2, %i] : memref<2x?xf64>
    }
    %11 = affine.load %inflow[%t] : memref<?xf64>
    affine.store %11, %u[(%t + 1) mod 2, 0] : memref<2x?xf64>
    %12 = affine.load %u[(%t + 1) mod 2, symbol(%n) - 2] : memref<2x?xf64>
    affine.store %12, %u[(%t + 1) mod 2, symbol(%n) - 1] : memref<2x?xf64>
  }
  return
}
