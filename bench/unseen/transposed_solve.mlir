// Solves with the transpose of an upper triangle, by eliminating each unknown from the equations after it.
func.func @transposed_solve(%n: index, %U: memref<?x?xf32>, %x: memref<?xf32>) {
  affine.for %k = 0 to %n {
    %0 = affine.load %x[%k] : memref<?xf32>
    %1 = affine.load %U[%k, %k] : memref<?x?xf32>
    %2 = arith.divf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %2, %x[%k] : memref<?xf32>
    affine.for %j = affine_map<(d0) -> (d0 + 1)>(%k) to %n {
      %3 = affine.load %x[%j] : memref<?xf32>
      %4 = affine.load %U[%k, %j] : memref<?x?xf32>
      %5 = affine.load %x[%k] : memref<?xf32>
      %6 = arith.mulf %4, %5 fastmath<reassoc,contract,afn,arcp> : f32
      %7 = arith.subf %3, %6 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %7, %x[%j] : memref<?xf32>
    }
  }
  return
}
