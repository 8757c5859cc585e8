// Elastic waves of fourth order: five fields updated in place, two coefficient arrays and a point source.
func.func @elastic_wave(%steps: index, %m: index, %n: index, %vx: memref<?x?xf32>, %vy: memref<?x?xf32>, %sxx: memref<?x?xf32>, %syy: memref<?x?xf32>, %sxy: memref<?x?xf32>, %buoyancy: memref<?x?xf32>, %mu: memref<?x?xf32>, %pulse: memref<?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 2 to affine_map<()[s0] -> (s0 - 2)>()[%m] {
      affine.for %j = 2 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
        %0 = affine.load %vx[%i, %j] : memref<?x?xf32>
        %1 = arith.constant 0.2 : f32
        %2 = affine.load %buoyancy[%i, %j] : memref<?x?xf32>
        %3 = arith.mulf %1, %2 fastmath<reassoc,contract,afn,arcp> : f32
        %4 = arith.constant 1.125 : f32
        %5 = affine.load %sxx[%i + 1, %j] : memref<?x?xf32>
        %6 = affine.load %sxx[%i, %j] : memref<?x?xf32>
        %7 = arith.subf %5, %6 fastmath<reassoc,contract,afn,arcp> : f32
        %8 = arith.mulf %4, %7 fastmath<reassoc,contract,afn,arcp> : f32
        %9 = arith.constant 0.0416 : f32
        %10 = affine.load %sxx[%i + 2, %j] : memref<?x?xf32>
        %11 = affine.load %sxx[%i - 1, %j] : memref<?x?xf32>
        %12 = arith.subf %10, %11 fastmath<reassoc,contract,afn,arcp> : f32
        %13 = arith.mulf %9, %12 fastmath<reassoc,contract,afn,arcp> : f32
        %14 = arith.subf %8, %13 fastmath<reassoc,contract,afn,arcp> : f32
        %15 = arith.constant 1.125 : f32
        %16 = affine.load %sxy[%i, %j] : memref<?x?xf32>
        %17 = affine.load %sxy[%i, %j - 1] : memref<?x?xf32>
        %18 = arith.subf %16, %17 fastmath<reassoc,contract,afn,arcp> : f32
        %19 = arith.mulf %15, %18 fastmath<reassoc,contract,afn,arcp> : f32
        %20 = arith.constant 0.0416 : f32
        %21 = affine.load %sxy[%i, %j + 1] : memref<?x?xf32>
        %22 = affine.load %sxy[%i, %j - 2] : memref<?x?xf32>
        %23 = arith.subf %21, %22 fastmath<reassoc,contract,afn,arcp> : f32
        %24 = arith.mulf %20, %23 fastmath<reassoc,contract,afn,arcp> : f32
        %25 = arith.subf %19, %24 fastmath<reassoc,contract,afn,arcp> : f32
        %26 = arith.addf %14, %25 fastmath<reassoc,contract,afn,arcp> : f32
        %27 = arith.mulf %3, %26 fastmath<reassoc,contract,afn,arcp> : f32
        %28 = arith.addf %0, %27 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %28, %vx[%i, %j] : memref<?x?xf32>
        %29 = affine.load %vy[%i, %j] : memref<?x?xf32>
        %30 = arith.constant 0.2 : f32
        %31 = affine.load %buoyancy[%i, %j] : memref<?x?xf32>
        %32 = arith.mulf %30, %31 fastmath<reassoc,contract,afn,arcp> : f32
        %33 = arith.constant 1.125 : f32
        %34 = affine.load %sxy[%i, %j] : memref<?x?xf32>
        %35 = affine.load %sxy[%i - 1, %j] : memref<?x?xf32>
        %36 = arith.subf %34, %35 fastmath<reassoc,contract,afn,arcp> : f32
        %37 = arith.mulf %33, %36 fastmath<reassoc,contract,afn,arcp> : f32
        %38 = arith.constant 0.0416 : f32
        %39 = affine.load %sxy[%i + 1, %j] : memref<?x?xf32>
        %40 = affine.load %sxy[%i - 2, %j] : memref<?x?xf32>
        %41 = arith.subf %39, %40 fastmath<reassoc,contract,afn,arcp> : f32
        %42 = arith.mulf %38, %41 fastmath<reassoc,contract,afn,arcp> : f32
        %43 = arith.subf %37, %42 fastmath<reassoc,contract,afn,arcp> : f32
        %44 = arith.constant 1.125 : f32
        %45 = affine.load %syy[%i, %j + 1] : memref<?x?xf32>
        %46 = affine.load %syy[%i, %j] : memref<?x?xf32>
        %47 = arith.subf %45, %46 fastmath<reassoc,contract,afn,arcp> : f32
        %48 = arith.mulf %44, %47 fastmath<reassoc,contract,afn,arcp> : f32
        %49 = arith.constant 0.0416 : f32
        %50 = affine.load %syy[%i, %j + 2] : memref<?x?xf32>
        %51 = affine.load %syy[%i, %j - 1] : memref<?x?xf32>
        %52 = arith.subf %50, %51 fastmath<reassoc,contract,afn,arcp> : f32
        %53 = arith.mulf %49, %52 fastmath<reassoc,contract,afn,arcp> : f32
        %54 = arith.subf %48, %53 fastmath<reassoc,contract,afn,arcp> : f32
        %55 = arith.addf %43, %54 fastmath<reassoc,contract,afn,arcp> : f32
        %56 = arith.mulf %32, %55 fastmath<reassoc,contract,afn,arcp> : f32
        %57 = arith.addf %29, %56 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %57, %vy[%i, %j] : memref<?x?xf32>
      }
    }
    affine.for %i = 2 to affine_map<()[s0] -> (s0 - 2)>()[%m] {
      affine.for %j = 2 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
        %58 = arith.constant 1.125 : f32
        %59 = affine.load %vx[%i, %j] : memref<?x?xf32>
        %60 = affine.load %vx[%i - 1, %j] : memref<?x?xf32>
        %61 = arith.subf %59, %60 fastmath<reassoc,contract,afn,arcp> : f32
        %62 = arith.mulf %58, %61 fastmath<reassoc,contract,afn,arcp> : f32
        %63 = arith.constant 0.0416 : f32
        %64 = affine.load %vx[%i + 1, %j] : memref<?x?xf32>
        %65 = affine.load %vx[%i - 2, %j] : memref<?x?xf32>
        %66 = arith.subf %64, %65 fastmath<reassoc,contract,afn,arcp> : f32
        %67 = arith.mulf %63, %66 fastmath<reassoc,contract,afn,arcp> : f32
        %68 = arith.subf %62, %67 fastmath<reassoc,contract,afn,arcp> : f32
        %69 = arith.constant 1.125 : f32
        %70 = affine.load %vy[%i, %j] : memref<?x?xf32>
        %71 = affine.load %vy[%i, %j - 1] : memref<?x?xf32>
        %72 = arith.subf %70, %71 fastmath<reassoc,contract,afn,arcp> : f32
        %73 = arith.mulf %69, %72 fastmath<reassoc,contract,afn,arcp> : f32
        %74 = arith.constant 0.0416 : f32
        %75 = affine.load %vy[%i, %j + 1] : memref<?x?xf32>
        %76 = affine.load %vy[%i, %j - 2] : memref<?x?xf32>
        %77 = arith.subf %75, %76 fastmath<reassoc,contract,afn,arcp> : f32
        %78 = arith.mulf %74, %77 fastmath<reassoc,contract,afn,arcp> : f32
        %79 = arith.subf %73, %78 fastmath<reassoc,contract,afn,arcp> : f32
        %80 = affine.load %sxx[%i, %j] : memref<?x?xf32>
        %81 = arith.constant 0.1 : f32
        %82 = affine.load %mu[%i, %j] : memref<?x?xf32>
        %83 = arith.mulf %81, %82 fastmath<reassoc,contract,afn,arcp> : f32
        %84 = arith.constant 3.0 : f32
        %85 = arith.mulf %84, %68 fastmath<reassoc,contract,afn,arcp> : f32
        %86 = arith.addf %85, %79 fastmath<reassoc,contract,afn,arcp> : f32
        %87 = arith.mulf %83, %86 fastmath<reassoc,contract,afn,arcp> : f32
        %88 = arith.addf %80, %87 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %88, %sxx[%i, %j] : memref<?x?xf32>
        %89 = affine.load %syy[%i, %j] : memref<?x?xf32>
        %90 = arith.constant 0.1 : f32
        %91 = affine.load %mu[%i, %j] : memref<?x?xf32>
        %92 = arith.mulf %90, %91 fastmath<reassoc,contract,afn,arcp> : f32
        %93 = arith.constant 3.0 : f32
        %94 = arith.mulf %93, %79 fastmath<reassoc,contract,afn,arcp> : f32
        %95 = arith.addf %68, %94 fastmath<reassoc,contract,afn,arcp> : f32
        %96 = arith.mulf %92, %95 fastmath<reassoc,contract,afn,arcp> : f32
        %97 = arith.addf %89, %96 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %97, %syy[%i, %j] : memref<?x?xf32>
        %98 = affine.load %sxy[%i, %j] : memref<?x?xf32>
        %99 = arith.constant 0.1 : f32
        %100 = affine.load %mu[%i, %j] : memref<?x?xf32>
        %101 = arith.mulf %99, %100 fastmath<reassoc,contract,afn,arcp> : f32
        %102 = arith.constant 1.125 : f32
        %103 = affine.load %vx[%i, %j + 1] : memref<?x?xf32>
        %104 = affine.load %vx[%i, %j] : memref<?x?xf32>
        %105 = arith.subf %103, %104 fastmath<reassoc,contract,afn,arcp> : f32
        %106 = arith.mulf %102, %105 fastmath<reassoc,contract,afn,arcp> : f32
        %107 = arith.constant 0.0416 : f32
        %108 = affine.load %vx[%i, %j + 2] : memref<?x?xf32>
        %109 = affine.load %vx[%i, %j - 1] : memref<?x?xf32>
        %110 = arith.subf %108, %109 fastmath<reassoc,contract,afn,arcp> : f32
        %111 = arith.mulf %107, %110 fastmath<reassoc,contract,afn,arcp> : f32
        %112 = arith.subf %106, %111 fastmath<reassoc,contract,afn,arcp> : f32
        %113 = arith.constant 1.125 : f32
        %114 = affine.load %vy[%i + 1, %j] : memref<?x?xf32>
        %115 = affine.load %vy[%i, %j] : memref<?x?xf32>
        %116 = arith.subf %114, %115 fastmath<reassoc,contract,afn,arcp> : f32
        %117 = arith.mulf %113, %116 fastmath<reassoc,contract,afn,arcp> : f32
        %118 = arith.constant 0.0416 : f32
        %119 = affine.load %vy[%i + 2, %j] : memref<?x?xf32>
        %120 = affine.load %vy[%i - 1, %j] : memref<?x?xf32>
        %121 = arith.subf %119, %120 fastmath<reassoc,contract,afn,arcp> : f32
        %122 = arith.mulf %118, %121 fastmath<reassoc,contract,afn,arcp> : f32
        %123 = arith.subf %117, %122 fastmath<reassoc,contract,afn,arcp> : f32
        %124 = arith.addf %112, %123 fastmath<reassoc,contract,afn,arcp> : f32
        %125 = arith.mulf %101, %124 fastmath<reassoc,contract,afn,arcp> : f32
        %126 = arith.addf %98, %125 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %126, %sxy[%i, %j] : memref<?x?xf32>
      }
    }
    %127 = affine.load %sxx[8, 8] : memref<?x?xf32>
    %128 = affine.load %pulse[%t] : memref<?xf32>
    %129 = arith.addf %127, %128 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %129, %sxx[8, 8] : memref<?x?xf32>
  }
  return
}
