// Sinkhorn scaling of a kernel matrix: u = a / (K v) and v = b / (K^T u), again and again.
func.func @sinkhorn(%steps: index, %m: index, %n: index, %K: memref<?x?xf32>, %a: memref<?xf32>, %b: memref<?xf32>, %u: memref<?xf32>, %v: memref<?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to %m {
      %0 = arith.constant 0.0 : f32
      %row = memref.alloca() : memref<f32>
      affine.store %0, %row[] : memref<f32>
      affine.for %j = 0 to %n {
        %1 = affine.load %row[] : memref<f32>
        %2 = affine.load %K[%i, %j] : memref<?x?xf32>
        %3 = affine.load %v[%j] : memref<?xf32>
        %4 = arith.mulf %2, %3 fastmath<reassoc,contract,afn,arcp> : f32
        %5 = arith.addf %1, %4 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %5, %row[] : memref<f32>
      }
      %6 = affine.load %a[%i] : memref<?xf32>
      %7 = affine.load %row[] : memref<f32>
      %8 = arith.divf %6, %7 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %8, %u[%i] : memref<?xf32>
    }
    affine.for %j = 0 to %n {
      %9 = arith.constant 0.0 : f32
      %column = memref.alloca() : memref<f32>
      affine.store %9, %column[] : memref<f32>
      affine.for %i = 0 to %m {
        %10 = affine.load %column[] : memref<f32>
        %11 = affine.load %K[%i, %j] : memref<?x?xf32>
        %12 = affine.load %u[%i] : memref<?xf32>
        %13 = arith.mulf %11, %12 fastmath<reassoc,contract,afn,arcp> : f32
        %14 = arith.addf %10, %13 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %14, %column[] : memref<f32>
      }
      %15 = affine.load %b[%j] : memref<?xf32>
      %16 = affine.load %column[] : memref<f32>
      %17 = arith.divf %15, %16 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %17, %v[%j] : memref<?xf32>
    }
  }
  return
}
