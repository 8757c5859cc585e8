func.func @matmul(%n: index, %A: memref<?x?xi32>, %B: memref<?x?xi32>, %C: memref<?x?xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %sum = affine.for %k = 0 to %n iter_args(%so_far = %zero) -> i32 {
        %a = affine.load %A[%i, %k] : memref<?x?xi32>
        %b = affine.load %B[%k, %j] : memref<?x?xi32>
        %product = arith.muli %a, %b : i32
        %more = arith.addi %so_far, %product : i32
        affine.yield %more : i32
      }
      affine.store %sum, %C[%i, %j] : memref<?x?xi32>
    }
  }
  return
}
