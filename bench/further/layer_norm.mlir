// Normalises each row to zero mean and unit variance, then scales and shifts it.
// large: m=32768 n=4096
// medium: m=4096 n=2048
// small: m=37 n=131
func.func @layer_norm(%m: index, %n: index, %X: memref<?x?xf32>, %gain: memref<?xf32>, %bias: memref<?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    %mean = memref.alloca() : memref<f32>
    %0 = arith.constant 0.0 : f32
    affine.store %0, %mean[] : memref<f32>
    affine.for %j = 0 to %n {
      %1 = affine.load %mean[] : memref<f32>
      %2 = affine.load %X[%i, %j] : memref<?x?xf32>
      %3 = arith.addf %1, %2 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %3, %mean[] : memref<f32>
    }
    %4 = affine.load %mean[] : memref<f32>
    %5 = arith.index_cast %n : index to i32
    %6 = arith.sitofp %5 : i32 to f32
    %7 = arith.divf %4, %6 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %7, %mean[] : memref<f32>
    %spread = memref.alloca() : memref<f32>
    %8 = arith.constant 0.0 : f32
    affine.store %8, %spread[] : memref<f32>
    affine.for %j = 0 to %n {
      %9 = affine.load %spread[] : memref<f32>
      %10 = affine.load %X[%i, %j] : memref<?x?xf32>
      %11 = affine.load %mean[] : memref<f32>
      %12 = arith.subf %10, %11 fastmath<reassoc,contract,afn,arcp> : f32
      %13 = affine.load %X[%i, %j] : memref<?x?xf32>
      %14 = affine.load %mean[] : memref<f32>
      %15 = arith.subf %13, %14 fastmath<reassoc,contract,afn,arcp> : f32
      %16 = arith.mulf %12, %15 fastmath<reassoc,contract,afn,arcp> : f32
      %17 = arith.addf %9, %16 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %17, %spread[] : memref<f32>
    }
    affine.for %j = 0 to %n {
      %18 = affine.load %X[%i, %j] : memref<?x?xf32>
      %19 = affine.load %mean[] : memref<f32>
      %20 = arith.subf %18, %19 fastmath<reassoc,contract,afn,arcp> : f32
      %21 = affine.load %spread[] : memref<f32>
      %22 = arith.index_cast %n : index to i32
      %23 = arith.sitofp %22 : i32 to f32
      %24 = arith.divf %21, %23 fastmath<reassoc,contract,afn,arcp> : f32
      %25 = arith.constant 0.001 : f32
      %26 = arith.addf %24, %25 fastmath<reassoc,contract,afn,arcp> : f32
      %27 = math.sqrt %26 fastmath<reassoc,contract,afn,arcp> : f32
      %28 = arith.divf %20, %27 fastmath<reassoc,contract,afn,arcp> : f32
      %29 = affine.load %gain[%j] : memref<?xf32>
      %30 = arith.mulf %28, %29 fastmath<reassoc,contract,afn,arcp> : f32
      %31 = affine.load %bias[%j] : memref<?xf32>
      %32 = arith.addf %30, %31 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %32, %Y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
