// One angle of a discrete-ordinates transport sweep: each cell passes its outflow on through three faces.
func.func @transport_sweep(%l: index, %m: index, %n: index, %source: memref<?x?x?xf64>, %sigma: memref<?x?x?xf64>, %flux: memref<?x?x?xf64>, %west: memref<?x?xf64>, %south: memref<?x?xf64>, %top: memref<?x?xf64>) {
  affine.for %i = 0 to %l {
    affine.for %j = 0 to %m {
      affine.for %k = 0 to %n {
        %psi = memref.alloca() : memref<f64>
        %0 = affine.load %source[%i, %j, %k] : memref<?x?x?xf64>
        %1 = affine.load %west[%j, %k] : memref<?x?xf64>
        %2 = arith.addf %0, %1 fastmath<reassoc,contract,afn,arcp> : f64
        %3 = affine.load %south[%i, %k] : memref<?x?xf64>
        %4 = arith.addf %2, %3 fastmath<reassoc,contract,afn,arcp> : f64
        %5 = affine.load %top[%i, %j] : memref<?x?xf64>
        %6 = arith.addf %4, %5 fastmath<reassoc,contract,afn,arcp> : f64
        %7 = affine.load %sigma[%i, %j, %k] : memref<?x?x?xf64>
        %8 = arith.constant 3.0 : f64
        %9 = arith.addf %7, %8 fastmath<reassoc,contract,afn,arcp> : f64
        %10 = arith.divf %6, %9 fastmath<reassoc,contract,afn,arcp> : f64
        affine.store %10, %psi[] : memref<f64>
        %11 = affine.load %psi[] : memref<f64>
        %12 = arith.constant 2.0 : f64
        %13 = arith.mulf %11, %12 fastmath<reassoc,contract,afn,arcp> : f64
        %14 = affine.load %west[%j, %k] : memref<?x?xf64>
        %15 = arith.subf %13, %14 fastmath<reassoc,contract,afn,arcp> : f64
        affine.store %15, %west[%j, %k] : memref<?x?xf64>
        %16 = affine.load %psi[] : memref<f64>
        %17 = arith.constant 2.0 : f64
        %18 = arith.mulf %16, %17 fastmath<reassoc,contract,afn,arcp> : f64
        %19 = affine.load %south[%i, %k] : memref<?x?xf64>
        %20 = arith.subf %18, %19 fastmath<reassoc,contract,afn,arcp> : f64
        affine.store %20, %south[%i, %k] : memref<?x?xf64>
        %21 = affine.load %psi[] : memref<f64>
        %22 = arith.constant 2.0 : f64
        %23 = arith.mulf %21, %22 fastmath<reassoc,contract,afn,arcp> : f64
        %24 = affine.load %top[%i, %j] : memref<?x?xf64>
        %25 = arith.subf %23, %24 fastmath<reassoc,contract,afn,arcp> : f64
        affine.store %25, %top[%i, %j] : memref<?x?xf64>
        %26 = affine.load %flux[%i, %j, %k] : memref<?x?x?xf64>
        %27 = affine.load %psi[] : memref<f64>
        %28 = arith.addf %26, %27 fastmath<reassoc,contract,afn,arcp> : f64
        affine.store %28, %flux[%i, %j, %k] : memref<?x?x?xf64>
      }
    }
  }
  return
}
