func.func @sweeps(%n: index, %A: memref<?x30xi32>) {
  affine.for %i = 1 to %n {
    affine.for %j = 0 to 30 {
      %above = affine.load %A[%i - 1, %j] : memref<?x30xi32>
      %here = affine.load %A[%i, %j] : memref<?x30xi32>
      %sum = arith.addi %above, %here : i32
      affine.store %sum, %A[%i, %j] : memref<?x30xi32>
    }
  }
  return
}
