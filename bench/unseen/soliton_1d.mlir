// Steps of the Korteweg-de Vries equation with some viscosity.
func.func @soliton_1d(%steps: index, %n: index, %u: memref<?xf64>, %next: memref<?xf64>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 2 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
      %0 = affine.load %u[%i] : memref<?xf64>
      %1 = affine.load %u[%i] : memref<?xf64>
      %2 = arith.constant 0.05 : f64
      %3 = arith.mulf %2, %1 fastmath<reassoc,contract,afn,arcp> : f64
      %4 = affine.load %u[%i + 1] : memref<?xf64>
      %5 = affine.load %u[%i - 1] : memref<?xf64>
      %6 = arith.subf %4, %5 fastmath<reassoc,contract,afn,arcp> : f64
      %7 = arith.mulf %3, %6 fastmath<reassoc,contract,afn,arcp> : f64
      %8 = arith.subf %0, %7 fastmath<reassoc,contract,afn,arcp> : f64
      %9 = affine.load %u[%i + 2] : memref<?xf64>
      %10 = affine.load %u[%i - 2] : memref<?xf64>
      %11 = arith.subf %9, %10 fastmath<reassoc,contract,afn,arcp> : f64
      %12 = affine.load %u[%i + 1] : memref<?xf64>
      %13 = affine.load %u[%i - 1] : memref<?xf64>
      %14 = arith.subf %12, %13 fastmath<reassoc,contract,afn,arcp> : f64
      %15 = arith.constant 2.0 : f64
      %16 = arith.mulf %15, %14 fastmath<reassoc,contract,afn,arcp> : f64
      %17 = arith.subf %11, %16 fastmath<reassoc,contract,afn,arcp> : f64
      %18 = arith.constant 0.02 : f64
      %19 = arith.mulf %18, %17 fastmath<reassoc,contract,afn,arcp> : f64
      %20 = arith.subf %8, %19 fastmath<reassoc,contract,afn,arcp> : f64
      %21 = affine.load %u[%i + 1] : memref<?xf64>
      %22 = affine.load %u[%i - 1] : memref<?xf64>
      %23 = arith.addf %21, %22 fastmath<reassoc,contract,afn,arcp> : f64
      %24 = affine.load %u[%i] : memref<?xf64>
      %25 = arith.constant 2.0 : f64
      %26 = arith.mulf %25, %24 fastmath<reassoc,contract,afn,arcp> : f64
      %27 = arith.subf %23, %26 fastmath<reassoc,contract,afn,arcp> : f64
      %28 = arith.constant 0.2 : f64
      %29 = arith.mulf %28, %27 fastmath<reassoc,contract,afn,arcp> : f64
      %30 = arith.addf %20, %29 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %30, %next[%i] : memref<?xf64>
    }
    affine.for %i = 2 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
      %31 = affine.load %next[%i] : memref<?xf64>
      affine.store %31, %u[%i] : memref<?xf64>
    }
  }
  return
}
