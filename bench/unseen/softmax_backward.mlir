// The gradient of a softmax with a temperature: that of its input, and that of the temperature.
func.func @softmax_backward(%m: index, %n: index, %scale: f32, %X: memref<?x?xf32>, %Y: memref<?x?xf32>, %dY: memref<?x?xf32>, %dX: memref<?x?xf32>, %dT: memref<?xf32>) {
  affine.for %i = 0 to %m {
    %dot = arith.constant 0.0 : f32
    %dot_1 = affine.for %j = 0 to %n iter_args(%dot_in = %dot) -> f32 {
      %0 = affine.load %Y[%i, %j] : memref<?x?xf32>
      %1 = affine.load %dY[%i, %j] : memref<?x?xf32>
      %2 = arith.mulf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
      %dot_2 = arith.addf %dot_in, %2 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %dot_2 : f32
    }
    affine.for %j = 0 to %n {
      %3 = affine.load %Y[%i, %j] : memref<?x?xf32>
      %4 = affine.load %dY[%i, %j] : memref<?x?xf32>
      %5 = arith.subf %4, %dot_1 fastmath<reassoc,contract,afn,arcp> : f32
      %g = arith.mulf %3, %5 fastmath<reassoc,contract,afn,arcp> : f32
      %6 = arith.mulf %scale, %g fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %6, %dX[%i, %j] : memref<?x?xf32>
      %7 = affine.load %dT[0] : memref<?xf32>
      %8 = affine.load %X[%i, %j] : memref<?x?xf32>
      %9 = arith.mulf %g, %8 fastmath<reassoc,contract,afn,arcp> : f32
      %10 = arith.addf %7, %9 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %10, %dT[0] : memref<?xf32>
    }
  }
  return
}
