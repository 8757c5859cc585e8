// A weighted sum of Gaussians at each of some points of the plane.
// large: m=65536 n=65536
// medium: m=6000 n=5000
// small: m=67 n=85
func.func @density(%m: index, %n: index, %points: memref<?x2xf64>, %x: memref<?xf64>, %y: memref<?xf64>, %weight: memref<?xf64>, %sum: memref<?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %dx = memref.alloca() : memref<f64>
      %0 = affine.load %points[%i, 0] : memref<?x2xf64>
      %1 = affine.load %x[%j] : memref<?xf64>
      %2 = arith.subf %0, %1 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %2, %dx[] : memref<f64>
      %dy = memref.alloca() : memref<f64>
      %3 = affine.load %points[%i, 1] : memref<?x2xf64>
      %4 = affine.load %y[%j] : memref<?xf64>
      %5 = arith.subf %3, %4 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %5, %dy[] : memref<f64>
      %6 = affine.load %sum[%i] : memref<?xf64>
      %7 = affine.load %weight[%j] : memref<?xf64>
      %8 = arith.constant 8.0 : f64
      %9 = arith.negf %8 : f64
      %10 = affine.load %dx[] : memref<f64>
      %11 = affine.load %dx[] : memref<f64>
      %12 = arith.mulf %10, %11 fastmath<reassoc,contract,afn,arcp> : f64
      %13 = affine.load %dy[] : memref<f64>
      %14 = affine.load %dy[] : memref<f64>
      %15 = arith.mulf %13, %14 fastmath<reassoc,contract,afn,arcp> : f64
      %16 = arith.addf %12, %15 fastmath<reassoc,contract,afn,arcp> : f64
      %17 = arith.mulf %9, %16 fastmath<reassoc,contract,afn,arcp> : f64
      %18 = math.exp %17 fastmath<reassoc,contract,afn,arcp> : f64
      %19 = arith.mulf %7, %18 fastmath<reassoc,contract,afn,arcp> : f64
      %20 = arith.addf %6, %19 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %20, %sum[%i] : memref<?xf64>
    }
  }
  return
}
