// Damped Jacobi steps with a nineteen-point Laplacian and a right-hand side, copied back.
func.func @pressure_3d(%steps: index, %l: index, %m: index, %n: index, %p: memref<?x?x?xf32>, %q: memref<?x?x?xf32>, %rhs: memref<?x?x?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%l] {
      affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%m] {
        affine.for %k = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
          %0 = arith.constant 0.2 : f32
          %1 = affine.load %p[%i, %j, %k] : memref<?x?x?xf32>
          %2 = arith.mulf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
          %3 = arith.constant 0.0333 : f32
          %4 = arith.constant 2.0 : f32
          %5 = affine.load %p[%i - 1, %j, %k] : memref<?x?x?xf32>
          %6 = affine.load %p[%i, %j - 1, %k] : memref<?x?x?xf32>
          %7 = arith.addf %5, %6 fastmath<reassoc,contract,afn,arcp> : f32
          %8 = affine.load %p[%i, %j, %k - 1] : memref<?x?x?xf32>
          %9 = arith.addf %7, %8 fastmath<reassoc,contract,afn,arcp> : f32
          %10 = affine.load %p[%i, %j, %k + 1] : memref<?x?x?xf32>
          %11 = arith.addf %9, %10 fastmath<reassoc,contract,afn,arcp> : f32
          %12 = affine.load %p[%i, %j + 1, %k] : memref<?x?x?xf32>
          %13 = arith.addf %11, %12 fastmath<reassoc,contract,afn,arcp> : f32
          %14 = affine.load %p[%i + 1, %j, %k] : memref<?x?x?xf32>
          %15 = arith.addf %13, %14 fastmath<reassoc,contract,afn,arcp> : f32
          %16 = arith.mulf %4, %15 fastmath<reassoc,contract,afn,arcp> : f32
          %17 = affine.load %p[%i - 1, %j - 1, %k] : memref<?x?x?xf32>
          %18 = affine.load %p[%i - 1, %j, %k - 1] : memref<?x?x?xf32>
          %19 = arith.addf %17, %18 fastmath<reassoc,contract,afn,arcp> : f32
          %20 = affine.load %p[%i - 1, %j, %k + 1] : memref<?x?x?xf32>
          %21 = arith.addf %19, %20 fastmath<reassoc,contract,afn,arcp> : f32
          %22 = affine.load %p[%i - 1, %j + 1, %k] : memref<?x?x?xf32>
          %23 = arith.addf %21, %22 fastmath<reassoc,contract,afn,arcp> : f32
          %24 = affine.load %p[%i, %j - 1, %k - 1] : memref<?x?x?xf32>
          %25 = arith.addf %23, %24 fastmath<reassoc,contract,afn,arcp> : f32
          %26 = affine.load %p[%i, %j - 1, %k + 1] : memref<?x?x?xf32>
          %27 = arith.addf %25, %26 fastmath<reassoc,contract,afn,arcp> : f32
          %28 = affine.load %p[%i, %j + 1, %k - 1] : memref<?x?x?xf32>
          %29 = arith.addf %27, %28 fastmath<reassoc,contract,afn,arcp> : f32
          %30 = affine.load %p[%i, %j + 1, %k + 1] : memref<?x?x?xf32>
          %31 = arith.addf %29, %30 fastmath<reassoc,contract,afn,arcp> : f32
          %32 = affine.load %p[%i + 1, %j - 1, %k] : memref<?x?x?xf32>
          %33 = arith.addf %31, %32 fastmath<reassoc,contract,afn,arcp> : f32
          %34 = affine.load %p[%i + 1, %j, %k - 1] : memref<?x?x?xf32>
          %35 = arith.addf %33, %34 fastmath<reassoc,contract,afn,arcp> : f32
          %36 = affine.load %p[%i + 1, %j, %k + 1] : memref<?x?x?xf32>
          %37 = arith.addf %35, %36 fastmath<reassoc,contract,afn,arcp> : f32
          %38 = affine.load %p[%i + 1, %j + 1, %k] : memref<?x?x?xf32>
          %39 = arith.addf %37, %38 fastmath<reassoc,contract,afn,arcp> : f32
          %40 = arith.addf %16, %39 fastmath<reassoc,contract,afn,arcp> : f32
          %41 = affine.load %rhs[%i, %j, %k] : memref<?x?x?xf32>
          %42 = arith.subf %40, %41 fastmath<reassoc,contract,afn,arcp> : f32
          %43 = arith.mulf %3, %42 fastmath<reassoc,contract,afn,arcp> : f32
          %44 = arith.addf %2, %43 fastmath<reassoc,contract,afn,arcp> : f32
          affine.store %44, %q[%i, %j, %k] : memref<?x?x?xf32>
        }
      }
    }
    affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%l] {
      affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%m] {
        affine.for %k = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
          %45 = affine.load %q[%i, %j, %k] : memref<?x?x?xf32>
          affine.store %45, %p[%i, %j, %k] : memref<?x?x?xf32>
        }
      }
    }
  }
  return
}
