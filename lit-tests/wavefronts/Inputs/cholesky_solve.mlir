// Solves A x = b: factorises A = U' U column by column in its upper triangle, and substitutes both ways.
func.func @cholesky_solve(%n: index, %A: memref<?x?xf32>, %x: memref<?xf32>) {
  affine.for %j = 0 to %n {
    %d = memref.alloca() : memref<f32>
    %0 = affine.load %A[%j, %j] : memref<?x?xf32>
    affine.store %0, %d[] : memref<f32>
    affine.for %i = 0 to affine_map<(d0) -> (d0)>(%j) {
      %s = memref.alloca() : memref<f32>
      %1 = affine.load %A[%i, %j] : memref<?x?xf32>
      affine.store %1, %s[] : memref<f32>
      affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) {
        %2 = affine.load %s[] : memref<f32>
        %3 = affine.load %A[%k, %i] : memref<?x?xf32>
        %4 = affine.load %A[%k, %j] : memref<?x?xf32>
        %5 = arith.mulf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
        %6 = arith.subf %2, %5 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %6, %s[] : memref<f32>
      }
      %7 = affine.load %s[] : memref<f32>
      %8 = affine.load %A[%i, %i] : memref<?x?xf32>
      %9 = arith.divf %7, %8 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %9, %A[%i, %j] : memref<?x?xf32>
      %10 = affine.load %d[] : memref<f32>
      %11 = affine.load %A[%i, %j] : memref<?x?xf32>
      %12 = affine.load %A[%i, %j] : memref<?x?xf32>
      %13 = arith.mulf %11, %12 fastmath<reassoc,contract,afn,arcp> : f32
      %14 = arith.subf %10, %13 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %14, %d[] : memref<f32>
    }
    %15 = affine.load %d[] : memref<f32>
    %16 = math.sqrt %15 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %16, %A[%j, %j] : memref<?x?xf32>
  }
  affine.for %i = 0 to %n {
    affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) {
      %17 = affine.load %x[%i] : memref<?xf32>
      %18 = affine.load %A[%k, %i] : memref<?x?xf32>
      %19 = affine.load %x[%k] : memref<?xf32>
      %20 = arith.mulf %18, %19 fastmath<reassoc,contract,afn,arcp> : f32
      %21 = arith.subf %17, %20 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %21, %x[%i] : memref<?xf32>
    }
    %22 = affine.load %x[%i] : memref<?xf32>
    %23 = affine.load %A[%i, %i] : memref<?x?xf32>
    %24 = arith.divf %22, %23 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %24, %x[%i] : memref<?xf32>
  }
  affine.for %r = 0 to %n {
    affine.for %k = affine_map<(d0)[s0] -> (s0 - d0)>(%r)[%n] to %n {
      %25 = affine.load %x[symbol(%n) - 1 - %r] : memref<?xf32>
      %26 = affine.load %A[symbol(%n) - 1 - %r, %k] : memref<?x?xf32>
      %27 = affine.load %x[%k] : memref<?xf32>
      %28 = arith.mulf %26, %27 fastmath<reassoc,contract,afn,arcp> : f32
      %29 = arith.subf %25, %28 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %29, %x[symbol(%n) - 1 - %r] : memref<?xf32>
    }
    %30 = affine.load %x[symbol(%n) - 1 - %r] : memref<?xf32>
    %31 = affine.load %A[symbol(%n) - 1 - %r, symbol(%n) - 1 - %r] : memref<?x?xf32>
    %32 = arith.divf %30, %31 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %32, %x[symbol(%n) - 1 - %r] : memref<?xf32>
  }
  return
}
