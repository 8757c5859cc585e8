// Symmetric quantisation to 8 bits with a scale for each row, the sums of its columns, and the squared error.
func.func @quantise(%m: index, %n: index, %W: memref<?x?xf32>, %Q: memref<?x?xi8>, %scale: memref<?xf32>, %sums: memref<?xi32>, %error: memref<1xf32>) {
  affine.for %i = 0 to %m {
    %0 = arith.constant 1.0e-08 : f32
    %top = memref.alloca() : memref<f32>
    affine.store %0, %top[] : memref<f32>
    affine.for %j = 0 to %n {
      %1 = affine.load %top[] : memref<f32>
      %2 = affine.load %W[%i, %j] : memref<?x?xf32>
      %3 = math.absf %2 fastmath<reassoc,contract,afn,arcp> : f32
      %4 = arith.maxnumf %1, %3 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %4, %top[] : memref<f32>
    }
    %5 = affine.load %top[] : memref<f32>
    %6 = arith.constant 127.0 : f32
    %7 = arith.divf %5, %6 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %7, %scale[%i] : memref<?xf32>
  }
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %8 = affine.load %W[%i, %j] : memref<?x?xf32>
      %9 = affine.load %scale[%i] : memref<?xf32>
      %10 = arith.divf %8, %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = math.roundeven %10 fastmath<reassoc,contract,afn,arcp> : f32
      %12 = arith.fptosi %11 : f32 to i8
      affine.store %12, %Q[%i, %j] : memref<?x?xi8>
    }
  }
  affine.for %j = 0 to %n {
    %13 = arith.constant 0 : i32
    affine.store %13, %sums[%j] : memref<?xi32>
    affine.for %i = 0 to %m {
      %14 = affine.load %sums[%j] : memref<?xi32>
      %15 = affine.load %Q[%i, %j] : memref<?x?xi8>
      %16 = arith.extsi %15 : i8 to i32
      %17 = arith.addi %14, %16 : i32
      affine.store %17, %sums[%j] : memref<?xi32>
    }
  }
  %18 = arith.constant 0.0 : f32
  affine.store %18, %error[0] : memref<1xf32>
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %19 = affine.load %W[%i, %j] : memref<?x?xf32>
      %20 = affine.load %Q[%i, %j] : memref<?x?xi8>
      %21 = arith.sitofp %20 : i8 to f32
      %22 = affine.load %scale[%i] : memref<?xf32>
      %23 = arith.mulf %21, %22 fastmath<reassoc,contract,afn,arcp> : f32
      %24 = arith.subf %19, %23 fastmath<reassoc,contract,afn,arcp> : f32
      %d = memref.alloca() : memref<f32>
      affine.store %24, %d[] : memref<f32>
      %25 = affine.load %error[0] : memref<1xf32>
      %26 = affine.load %d[] : memref<f32>
      %27 = affine.load %d[] : memref<f32>
      %28 = arith.mulf %26, %27 fastmath<reassoc,contract,afn,arcp> : f32
      %29 = arith.addf %25, %28 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %29, %error[0] : memref<1xf32>
    }
  }
  return
}
