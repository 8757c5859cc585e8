// The discrete Frechet distance between two curves in the plane. The first row and column are given.
func.func @frechet(%m: index, %n: index, %P: memref<?x?xf32>, %Q: memref<?x?xf32>, %D: memref<?x?xf32>) {
  affine.for %i = 1 to %m {
    affine.for %j = 1 to %n {
      %0 = affine.load %P[%i, 0] : memref<?x?xf32>
      %1 = affine.load %Q[%j, 0] : memref<?x?xf32>
      %x = arith.subf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
      %2 = affine.load %P[%i, 1] : memref<?x?xf32>
      %3 = affine.load %Q[%j, 1] : memref<?x?xf32>
      %y = arith.subf %2, %3 fastmath<reassoc,contract,afn,arcp> : f32
      %4 = arith.mulf %x, %x fastmath<reassoc,contract,afn,arcp> : f32
      %5 = arith.mulf %y, %y fastmath<reassoc,contract,afn,arcp> : f32
      %6 = arith.addf %4, %5 fastmath<reassoc,contract,afn,arcp> : f32
      %7 = math.sqrt %6 fastmath<reassoc,contract,afn,arcp> : f32
      %8 = affine.load %D[%i - 1, %j - 1] : memref<?x?xf32>
      %9 = affine.load %D[%i - 1, %j] : memref<?x?xf32>
      %10 = affine.load %D[%i, %j - 1] : memref<?x?xf32>
      %11 = arith.minnumf %9, %10 fastmath<reassoc,contract,afn,arcp> : f32
      %12 = arith.minnumf %8, %11 fastmath<reassoc,contract,afn,arcp> : f32
      %13 = arith.maxnumf %7, %12 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %13, %D[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
