// Group normalisation and a SiLU, on images whose channels are split into groups.
func.func @group_norm(%batch: index, %groups: index, %members: index, %pixels: index, %X: memref<?x?x?x?xf16>, %gain: memref<?x?xf32>, %bias: memref<?x?xf32>, %Y: memref<?x?x?x?xf16>) {
  affine.for %b = 0 to %batch {
    affine.for %g = 0 to %groups {
      %0 = arith.constant 0.0 : f32
      %mean = memref.alloca() : memref<f32>
      affine.store %0, %mean[] : memref<f32>
      affine.for %c = 0 to %members {
        affine.for %p = 0 to %pixels {
          %1 = affine.load %mean[] : memref<f32>
          %2 = affine.load %X[%b, %g, %c, %p] : memref<?x?x?x?xf16>
          %3 = arith.extf %2 : f16 to f32
          %4 = arith.addf %1, %3 fastmath<reassoc,contract,afn,arcp> : f32
          affine.store %4, %mean[] : memref<f32>
        }
      }
      %5 = affine.load %mean[] : memref<f32>
      %6 = arith.muli %members, %pixels : index
      %7 = arith.index_cast %6 : index to i64
      %8 = arith.sitofp %7 : i64 to f32
      %9 = arith.divf %5, %8 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %9, %mean[] : memref<f32>
      %10 = arith.constant 0.0 : f32
      %spread = memref.alloca() : memref<f32>
      affine.store %10, %spread[] : memref<f32>
      affine.for %c = 0 to %members {
        affine.for %p = 0 to %pixels {
          %11 = affine.load %X[%b, %g, %c, %p] : memref<?x?x?x?xf16>
          %12 = arith.extf %11 : f16 to f32
          %13 = affine.load %mean[] : memref<f32>
          %14 = arith.subf %12, %13 fastmath<reassoc,contract,afn,arcp> : f32
          %d = memref.alloca() : memref<f32>
          affine.store %14, %d[] : memref<f32>
          %15 = affine.load %spread[] : memref<f32>
          %16 = affine.load %d[] : memref<f32>
          %17 = affine.load %d[] : memref<f32>
          %18 = arith.mulf %16, %17 fastmath<reassoc,contract,afn,arcp> : f32
          %19 = arith.addf %15, %18 fastmath<reassoc,contract,afn,arcp> : f32
          affine.store %19, %spread[] : memref<f32>
        }
      }
      %20 = affine.load %spread[] : memref<f32>
      %21 = arith.muli %members, %pixels : index
      %22 = arith.index_cast %21 : index to i64
      %23 = arith.sitofp %22 : i64 to f32
      %24 = arith.divf %20, %23 fastmath<reassoc,contract,afn,arcp> : f32
      %25 = arith.constant 1.0e-05 : f32
      %26 = arith.addf %24, %25 fastmath<reassoc,contract,afn,arcp> : f32
      %27 = math.rsqrt %26 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %27, %spread[] : memref<f32>
      affine.for %c = 0 to %members {
        affine.for %p = 0 to %pixels {
          %28 = affine.load %X[%b, %g, %c, %p] : memref<?x?x?x?xf16>
          %29 = arith.extf %28 : f16 to f32
          %30 = affine.load %mean[] : memref<f32>
          %31 = arith.subf %29, %30 fastmath<reassoc,contract,afn,arcp> : f32
          %32 = affine.load %spread[] : memref<f32>
          %33 = arith.mulf %31, %32 fastmath<reassoc,contract,afn,arcp> : f32
          %34 = affine.load %gain[%g, %c] : memref<?x?xf32>
          %35 = arith.mulf %33, %34 fastmath<reassoc,contract,afn,arcp> : f32
          %36 = affine.load %bias[%g, %c] : memref<?x?xf32>
          %37 = arith.addf %35, %36 fastmath<reassoc,contract,afn,arcp> : f32
          %z = memref.alloca() : memref<f32>
          affine.store %37, %z[] : memref<f32>
          %38 = affine.load %z[] : memref<f32>
          %39 = arith.truncf %38 : f32 to f16
          %40 = affine.load %z[] : memref<f32>
          %41 = arith.truncf %40 : f32 to f16
          %42 = arith.negf %41 : f16
          %43 = math.exp %42 fastmath<reassoc,contract,afn,arcp> : f16
          %44 = arith.constant 1.0 : f16
          %45 = arith.addf %44, %43 fastmath<reassoc,contract,afn,arcp> : f16
          %46 = arith.divf %39, %45 fastmath<reassoc,contract,afn,arcp> : f16
          affine.store %46, %Y[%b, %g, %c, %p] : memref<?x?x?x?xf16>
        }
      }
    }
  }
  return
}
