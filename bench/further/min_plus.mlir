// The product of two matrices in the (min, +) semiring.
// large: m=4096 n=4096 k=4096
// medium: m=800 n=700 k=600
// small: m=41 n=53 k=29
func.func @min_plus(%m: index, %n: index, %k: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %0 = arith.constant 1000.0 : f32
      affine.store %0, %C[%i, %j] : memref<?x?xf32>
      affine.for %p = 0 to %k {
        %1 = affine.load %C[%i, %j] : memref<?x?xf32>
        %2 = affine.load %A[%i, %p] : memref<?x?xf32>
        %3 = affine.load %B[%p, %j] : memref<?x?xf32>
        %4 = arith.addf %2, %3 fastmath<reassoc,contract,afn,arcp> : f32
        %5 = arith.minnumf %1, %4 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %5, %C[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}
