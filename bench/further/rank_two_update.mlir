// A rank-two update, then products with the updated matrix and with its transpose.
// large: n=16384
// medium: n=5000
// small: n=93
func.func @rank_two_update(%n: index, %alpha: f64, %A: memref<?x?xf64>, %u: memref<?xf64>, %v: memref<?xf64>, %y: memref<?xf64>, %x: memref<?xf64>, %w: memref<?xf64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %0 = affine.load %A[%i, %j] : memref<?x?xf64>
      %1 = affine.load %u[%i] : memref<?xf64>
      %2 = affine.load %v[%j] : memref<?xf64>
      %3 = arith.mulf %1, %2 fastmath<reassoc,contract,afn,arcp> : f64
      %4 = affine.load %v[%i] : memref<?xf64>
      %5 = affine.load %u[%j] : memref<?xf64>
      %6 = arith.mulf %4, %5 fastmath<reassoc,contract,afn,arcp> : f64
      %7 = arith.addf %3, %6 fastmath<reassoc,contract,afn,arcp> : f64
      %8 = arith.addf %0, %7 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %8, %A[%i, %j] : memref<?x?xf64>
    }
  }
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %9 = affine.load %x[%i] : memref<?xf64>
      %10 = affine.load %A[%j, %i] : memref<?x?xf64>
      %11 = arith.mulf %alpha, %10 fastmath<reassoc,contract,afn,arcp> : f64
      %12 = affine.load %y[%j] : memref<?xf64>
      %13 = arith.mulf %11, %12 fastmath<reassoc,contract,afn,arcp> : f64
      %14 = arith.addf %9, %13 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %14, %x[%i] : memref<?xf64>
    }
  }
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %15 = affine.load %w[%i] : memref<?xf64>
      %16 = affine.load %A[%i, %j] : memref<?x?xf64>
      %17 = arith.mulf %alpha, %16 fastmath<reassoc,contract,afn,arcp> : f64
      %18 = affine.load %x[%j] : memref<?xf64>
      %19 = arith.mulf %17, %18 fastmath<reassoc,contract,afn,arcp> : f64
      %20 = arith.addf %15, %19 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %20, %w[%i] : memref<?xf64>
    }
  }
  return
}
