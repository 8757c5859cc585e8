// Leapfrog steps of a wave through a varying medium, of fourth order in space.
// large: steps=50 m=8192 n=8192
// medium: steps=15 m=2500 n=2700
// small: steps=4 m=43 n=61
func.func @leapfrog_wave(%steps: index, %m: index, %n: index, %speed: memref<?x?xf32>, %u: memref<?x?xf32>, %v: memref<?x?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 2 to affine_map<()[s0] -> (s0 - 2)>()[%m] {
      affine.for %j = 2 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
        %0 = affine.load %v[%i, %j] : memref<?x?xf32>
        %1 = arith.constant 0.01 : f32
        %2 = affine.load %speed[%i, %j] : memref<?x?xf32>
        %3 = arith.mulf %1, %2 fastmath<reassoc,contract,afn,arcp> : f32
        %4 = arith.constant 16.0 : f32
        %5 = affine.load %u[%i - 1, %j] : memref<?x?xf32>
        %6 = affine.load %u[%i + 1, %j] : memref<?x?xf32>
        %7 = arith.addf %5, %6 fastmath<reassoc,contract,afn,arcp> : f32
        %8 = affine.load %u[%i, %j - 1] : memref<?x?xf32>
        %9 = arith.addf %7, %8 fastmath<reassoc,contract,afn,arcp> : f32
        %10 = affine.load %u[%i, %j + 1] : memref<?x?xf32>
        %11 = arith.addf %9, %10 fastmath<reassoc,contract,afn,arcp> : f32
        %12 = arith.mulf %4, %11 fastmath<reassoc,contract,afn,arcp> : f32
        %13 = affine.load %u[%i - 2, %j] : memref<?x?xf32>
        %14 = affine.load %u[%i + 2, %j] : memref<?x?xf32>
        %15 = arith.addf %13, %14 fastmath<reassoc,contract,afn,arcp> : f32
        %16 = affine.load %u[%i, %j - 2] : memref<?x?xf32>
        %17 = arith.addf %15, %16 fastmath<reassoc,contract,afn,arcp> : f32
        %18 = affine.load %u[%i, %j + 2] : memref<?x?xf32>
        %19 = arith.addf %17, %18 fastmath<reassoc,contract,afn,arcp> : f32
        %20 = arith.subf %12, %19 fastmath<reassoc,contract,afn,arcp> : f32
        %21 = arith.constant 60.0 : f32
        %22 = affine.load %u[%i, %j] : memref<?x?xf32>
        %23 = arith.mulf %21, %22 fastmath<reassoc,contract,afn,arcp> : f32
        %24 = arith.subf %20, %23 fastmath<reassoc,contract,afn,arcp> : f32
        %25 = arith.mulf %3, %24 fastmath<reassoc,contract,afn,arcp> : f32
        %26 = arith.addf %0, %25 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %26, %v[%i, %j] : memref<?x?xf32>
      }
    }
    affine.for %i = 2 to affine_map<()[s0] -> (s0 - 2)>()[%m] {
      affine.for %j = 2 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
        %27 = affine.load %u[%i, %j] : memref<?x?xf32>
        %28 = arith.constant 0.125 : f32
        %29 = affine.load %v[%i, %j] : memref<?x?xf32>
        %30 = arith.mulf %28, %29 fastmath<reassoc,contract,afn,arcp> : f32
        %31 = arith.addf %27, %30 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %31, %u[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}
