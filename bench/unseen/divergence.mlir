// The Kullback-Leibler divergence between the softmaxes of two matrices, for each row.
func.func @divergence(%m: index, %n: index, %P: memref<?x?xf32>, %Q: memref<?x?xf32>, %d: memref<?xf32>) {
  affine.for %i = 0 to %m {
    %a = arith.constant 0.0 : f32
    %b = arith.constant 0.0 : f32
    %a_1, %b_1 = affine.for %j = 0 to %n iter_args(%a_in = %a, %b_in = %b) -> (f32, f32) {
      %0 = affine.load %P[%i, %j] : memref<?x?xf32>
      %1 = arith.constant 4.0 : f32
      %2 = arith.mulf %1, %0 fastmath<reassoc,contract,afn,arcp> : f32
      %3 = math.exp %2 fastmath<reassoc,contract,afn,arcp> : f32
      %a_2 = arith.addf %a_in, %3 fastmath<reassoc,contract,afn,arcp> : f32
      %4 = affine.load %Q[%i, %j] : memref<?x?xf32>
      %5 = arith.constant 4.0 : f32
      %6 = arith.mulf %5, %4 fastmath<reassoc,contract,afn,arcp> : f32
      %7 = math.exp %6 fastmath<reassoc,contract,afn,arcp> : f32
      %b_2 = arith.addf %b_in, %7 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %a_2, %b_2 : f32, f32
    }
    %total = arith.constant 0.0 : f32
    %total_1 = affine.for %j = 0 to %n iter_args(%total_in = %total) -> f32 {
      %8 = affine.load %P[%i, %j] : memref<?x?xf32>
      %9 = arith.constant 4.0 : f32
      %10 = arith.mulf %9, %8 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = math.exp %10 fastmath<reassoc,contract,afn,arcp> : f32
      %12 = arith.divf %11, %a_1 fastmath<reassoc,contract,afn,arcp> : f32
      %13 = affine.load %P[%i, %j] : memref<?x?xf32>
      %14 = affine.load %Q[%i, %j] : memref<?x?xf32>
      %15 = arith.subf %13, %14 fastmath<reassoc,contract,afn,arcp> : f32
      %16 = arith.constant 4.0 : f32
      %17 = arith.mulf %16, %15 fastmath<reassoc,contract,afn,arcp> : f32
      %18 = arith.divf %b_1, %a_1 fastmath<reassoc,contract,afn,arcp> : f32
      %19 = math.log %18 fastmath<reassoc,contract,afn,arcp> : f32
      %20 = arith.addf %17, %19 fastmath<reassoc,contract,afn,arcp> : f32
      %21 = arith.mulf %12, %20 fastmath<reassoc,contract,afn,arcp> : f32
      %total_2 = arith.addf %total_in, %21 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %total_2 : f32
    }
    affine.store %total_1, %d[%i] : memref<?xf32>
  }
  return
}
