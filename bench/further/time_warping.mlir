// The table of dynamic time warping; its first row and column are given.
// large: m=16384 n=16384
// medium: m=4000 n=5000
// small: m=71 n=90
func.func @time_warping(%m: index, %n: index, %a: memref<?xf32>, %b: memref<?xf32>, %D: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %0 = affine.load %a[%i] : memref<?xf32>
      %1 = affine.load %b[%j] : memref<?xf32>
      %2 = arith.subf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
      %3 = math.absf %2 fastmath<reassoc,contract,afn,arcp> : f32
      %4 = affine.load %D[%i, %j] : memref<?x?xf32>
      %5 = affine.load %D[%i, %j + 1] : memref<?x?xf32>
      %6 = affine.load %D[%i + 1, %j] : memref<?x?xf32>
      %7 = arith.minnumf %5, %6 fastmath<reassoc,contract,afn,arcp> : f32
      %8 = arith.minnumf %4, %7 fastmath<reassoc,contract,afn,arcp> : f32
      %9 = arith.addf %3, %8 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %9, %D[%i + 1, %j + 1] : memref<?x?xf32>
    }
  }
  return
}
