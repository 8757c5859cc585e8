// A gated layer: two products with one input, joined through tanh.
// large: m=4096 n=4096 k=4096
// medium: m=700 n=600 k=500
// small: m=35 n=50 k=41
func.func @gated_layer(%m: index, %n: index, %k: index, %X: memref<?x?xf32>, %G: memref<?x?xf32>, %W: memref<?x?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %gate = memref.alloca() : memref<f32>
      %0 = arith.constant 0.0 : f32
      affine.store %0, %gate[] : memref<f32>
      %value = memref.alloca() : memref<f32>
      %1 = arith.constant 0.0 : f32
      affine.store %1, %value[] : memref<f32>
      affine.for %p = 0 to %k {
        %2 = affine.load %gate[] : memref<f32>
        %3 = affine.load %X[%i, %p] : memref<?x?xf32>
        %4 = affine.load %G[%p, %j] : memref<?x?xf32>
        %5 = arith.mulf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
        %6 = arith.addf %2, %5 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %6, %gate[] : memref<f32>
        %7 = affine.load %value[] : memref<f32>
        %8 = affine.load %X[%i, %p] : memref<?x?xf32>
        %9 = affine.load %W[%p, %j] : memref<?x?xf32>
        %10 = arith.mulf %8, %9 fastmath<reassoc,contract,afn,arcp> : f32
        %11 = arith.addf %7, %10 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %11, %value[] : memref<f32>
      }
      %12 = affine.load %gate[] : memref<f32>
      %13 = arith.index_cast %k : index to i32
      %14 = arith.sitofp %13 : i32 to f32
      %15 = arith.divf %12, %14 fastmath<reassoc,contract,afn,arcp> : f32
      %16 = math.tanh %15 fastmath<reassoc,contract,afn,arcp> : f32
      %17 = affine.load %value[] : memref<f32>
      %18 = arith.mulf %16, %17 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %18, %Y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
