// Upwind transport through a medium whose speed varies from place to place.
func.func @advection_3d(%steps: index, %l: index, %m: index, %n: index, %a: memref<?x?x?xf32>, %b: memref<?x?x?xf32>, %speed: memref<?x?x?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to %l {
      affine.for %j = 1 to %m {
        affine.for %k = 1 to %n {
          %0 = affine.load %a[%i, %j, %k] : memref<?x?x?xf32>
          %1 = affine.load %speed[%i, %j, %k] : memref<?x?x?xf32>
          %2 = arith.constant 0.1 : f32
          %3 = arith.mulf %2, %1 fastmath<reassoc,contract,afn,arcp> : f32
          %4 = affine.load %a[%i - 1, %j, %k] : memref<?x?x?xf32>
          %5 = affine.load %a[%i, %j - 1, %k] : memref<?x?x?xf32>
          %6 = arith.addf %4, %5 fastmath<reassoc,contract,afn,arcp> : f32
          %7 = affine.load %a[%i, %j, %k - 1] : memref<?x?x?xf32>
          %8 = arith.addf %6, %7 fastmath<reassoc,contract,afn,arcp> : f32
          %9 = affine.load %a[%i, %j, %k] : memref<?x?x?xf32>
          %10 = arith.constant 3.0 : f32
          %11 = arith.mulf %10, %9 fastmath<reassoc,contract,afn,arcp> : f32
          %12 = arith.subf %8, %11 fastmath<reassoc,contract,afn,arcp> : f32
          %13 = arith.mulf %3, %12 fastmath<reassoc,contract,afn,arcp> : f32
          %14 = arith.addf %0, %13 fastmath<reassoc,contract,afn,arcp> : f32
          affine.store %14, %b[%i, %j, %k] : memref<?x?x?xf32>
        }
      }
    }
    affine.for %i = 1 to %l {
      affine.for %j = 1 to %m {
        affine.for %k = 1 to %n {
          %15 = affine.load %b[%i, %j, %k] : memref<?x?x?xf32>
          %16 = affine.load %speed[%i, %j, %k] : memref<?x?x?xf32>
          %17 = arith.constant 0.1 : f32
          %18 = arith.mulf %17, %16 fastmath<reassoc,contract,afn,arcp> : f32
          %19 = affine.load %b[%i - 1, %j, %k] : memref<?x?x?xf32>
          %20 = affine.load %b[%i, %j - 1, %k] : memref<?x?x?xf32>
          %21 = arith.addf %19, %20 fastmath<reassoc,contract,afn,arcp> : f32
          %22 = affine.load %b[%i, %j, %k - 1] : memref<?x?x?xf32>
          %23 = arith.addf %21, %22 fastmath<reassoc,contract,afn,arcp> : f32
          %24 = affine.load %b[%i, %j, %k] : memref<?x?x?xf32>
          %25 = arith.constant 3.0 : f32
          %26 = arith.mulf %25, %24 fastmath<reassoc,contract,afn,arcp> : f32
          %27 = arith.subf %23, %26 fastmath<reassoc,contract,afn,arcp> : f32
          %28 = arith.mulf %18, %27 fastmath<reassoc,contract,afn,arcp> : f32
          %29 = arith.addf %15, %28 fastmath<reassoc,contract,afn,arcp> : f32
          affine.store %29, %a[%i, %j, %k] : memref<?x?x?xf32>
        }
      }
    }
  }
  return
}
