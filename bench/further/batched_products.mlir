// A batch of small products, whose first operands are transposed.
// large: b=8192 m=72 n=72 k=72
// medium: b=600 m=48 n=56 k=40
// small: b=5 m=13 n=19 k=11
func.func @batched_products(%b: index, %m: index, %n: index, %k: index, %A: memref<?x?x?xf64>, %B: memref<?x?x?xf64>, %C: memref<?x?x?xf64>) {
  affine.for %q = 0 to %b {
    affine.for %i = 0 to %m {
      affine.for %j = 0 to %n {
        affine.for %p = 0 to %k {
          %0 = affine.load %C[%q, %i, %j] : memref<?x?x?xf64>
          %1 = affine.load %A[%q, %p, %i] : memref<?x?x?xf64>
          %2 = affine.load %B[%q, %p, %j] : memref<?x?x?xf64>
          %3 = arith.mulf %1, %2 fastmath<reassoc,contract,afn,arcp> : f64
          %4 = arith.addf %0, %3 fastmath<reassoc,contract,afn,arcp> : f64
          affine.store %4, %C[%q, %i, %j] : memref<?x?x?xf64>
        }
      }
    }
  }
  return
}
