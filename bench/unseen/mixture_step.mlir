// A step of expectation-maximisation: each sample's share of each component, and the new weights.
func.func @mixture_step(%m: index, %n: index, %L: memref<?x?xf64>, %weight: memref<?xf64>, %R: memref<?x?xf64>, %total: memref<?xf64>) {
  affine.for %j = 0 to %n {
    %0 = arith.constant 0.0 : f64
    affine.store %0, %total[%j] : memref<?xf64>
  }
  affine.for %i = 0 to %m {
    %sum = arith.constant 0.0 : f64
    %sum_1 = affine.for %j = 0 to %n iter_args(%sum_in = %sum) -> f64 {
      %1 = affine.load %weight[%j] : memref<?xf64>
      %2 = affine.load %L[%i, %j] : memref<?x?xf64>
      %3 = arith.mulf %1, %2 fastmath<reassoc,contract,afn,arcp> : f64
      %sum_2 = arith.addf %sum_in, %3 fastmath<reassoc,contract,afn,arcp> : f64
      affine.yield %sum_2 : f64
    }
    affine.for %j = 0 to %n {
      %4 = affine.load %weight[%j] : memref<?xf64>
      %5 = affine.load %L[%i, %j] : memref<?x?xf64>
      %6 = arith.mulf %4, %5 fastmath<reassoc,contract,afn,arcp> : f64
      %7 = arith.divf %6, %sum_1 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %7, %R[%i, %j] : memref<?x?xf64>
      %8 = affine.load %total[%j] : memref<?xf64>
      %9 = affine.load %R[%i, %j] : memref<?x?xf64>
      %10 = arith.addf %8, %9 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %10, %total[%j] : memref<?xf64>
    }
  }
  affine.for %j = 0 to %n {
    %11 = affine.load %total[%j] : memref<?xf64>
    %12 = arith.index_cast %m : index to i64
    %13 = arith.sitofp %12 : i64 to f64
    %14 = arith.divf %11, %13 fastmath<reassoc,contract,afn,arcp> : f64
    affine.store %14, %weight[%j] : memref<?xf64>
  }
  return
}
