// Steps of the Cahn-Hilliard equation: a chemical potential, and then the flow that it drives.
func.func @phase_field(%steps: index, %m: index, %n: index, %c: memref<?x?xf32>, %mu: memref<?x?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%m] {
      affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
        %0 = affine.load %c[%i, %j] : memref<?x?xf32>
        %1 = affine.load %c[%i, %j] : memref<?x?xf32>
        %2 = affine.load %c[%i, %j] : memref<?x?xf32>
        %3 = arith.mulf %1, %2 fastmath<reassoc,contract,afn,arcp> : f32
        %4 = arith.constant 1.0 : f32
        %5 = arith.subf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
        %6 = arith.mulf %0, %5 fastmath<reassoc,contract,afn,arcp> : f32
        %7 = affine.load %c[%i - 1, %j] : memref<?x?xf32>
        %8 = affine.load %c[%i + 1, %j] : memref<?x?xf32>
        %9 = arith.addf %7, %8 fastmath<reassoc,contract,afn,arcp> : f32
        %10 = affine.load %c[%i, %j - 1] : memref<?x?xf32>
        %11 = arith.addf %9, %10 fastmath<reassoc,contract,afn,arcp> : f32
        %12 = affine.load %c[%i, %j + 1] : memref<?x?xf32>
        %13 = arith.addf %11, %12 fastmath<reassoc,contract,afn,arcp> : f32
        %14 = affine.load %c[%i, %j] : memref<?x?xf32>
        %15 = arith.constant 4.0 : f32
        %16 = arith.mulf %15, %14 fastmath<reassoc,contract,afn,arcp> : f32
        %17 = arith.subf %13, %16 fastmath<reassoc,contract,afn,arcp> : f32
        %18 = arith.constant 0.5 : f32
        %19 = arith.mulf %18, %17 fastmath<reassoc,contract,afn,arcp> : f32
        %20 = arith.subf %6, %19 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %20, %mu[%i, %j] : memref<?x?xf32>
      }
    }
    affine.for %i = 2 to affine_map<()[s0] -> (s0 - 2)>()[%m] {
      affine.for %j = 2 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
        %21 = affine.load %c[%i, %j] : memref<?x?xf32>
        %22 = affine.load %mu[%i - 1, %j] : memref<?x?xf32>
        %23 = affine.load %mu[%i + 1, %j] : memref<?x?xf32>
        %24 = arith.addf %22, %23 fastmath<reassoc,contract,afn,arcp> : f32
        %25 = affine.load %mu[%i, %j - 1] : memref<?x?xf32>
        %26 = arith.addf %24, %25 fastmath<reassoc,contract,afn,arcp> : f32
        %27 = affine.load %mu[%i, %j + 1] : memref<?x?xf32>
        %28 = arith.addf %26, %27 fastmath<reassoc,contract,afn,arcp> : f32
        %29 = affine.load %mu[%i, %j] : memref<?x?xf32>
        %30 = arith.constant 4.0 : f32
        %31 = arith.mulf %30, %29 fastmath<reassoc,contract,afn,arcp> : f32
        %32 = arith.subf %28, %31 fastmath<reassoc,contract,afn,arcp> : f32
        %33 = arith.constant 0.01 : f32
        %34 = arith.mulf %33, %32 fastmath<reassoc,contract,afn,arcp> : f32
        %35 = arith.addf %21, %34 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %35, %c[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}
