// Reductions along rows, and what is computed from them.

// RUN: %explain | FileCheck %s

// A row gets part of a warp or several warps, with or without wide accesses, or is empty.
// RUN: %check layer_norm --arg 37 --arg 11 --arg random:37x11 --arg random:11 --arg random:11 --arg random:37x11 %on-device
// RUN: %check layer_norm --arg 5 --arg 1032 --arg random:5x1032 --arg random:1032 --arg random:1032 --arg random:5x1032 %traffic 10320 launches=1 stores=1.04
// RUN: %check layer_norm --arg 3 --arg 1031 --arg random:3x1031 --arg random:1031 --arg random:1031 --arg random:3x1031 %on-device
// RUN: %check layer_norm --arg 4 --arg 0 --arg random:4x0 --arg random:0 --arg random:0 --arg random:4x0 %on-device
// CHECK-LABEL: in @layer_norm: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NEXT: for rows of at most 512 elements
// CHECK-NEXT: a row stays in registers for 3 passes
// CHECK: 8 elements an access
func.func @layer_norm(%m: index, %n: index, %X: memref<?x?xf16>, %gain: memref<?xf32>, %bias: memref<?xf16>, %Y: memref<?x?xf16>) {
  %0 = arith.index_cast %n : index to i64
  %count = arith.sitofp %0 : i64 to f32
  affine.for %i = 0 to %m {
    %sum = arith.constant 0.0 : f32
    %sum_1 = affine.for %j = 0 to %n iter_args(%sum_in = %sum) -> f32 {
      %1 = affine.load %X[%i, %j] : memref<?x?xf16>
      %2 = arith.extf %1 : f16 to f32
      %sum_2 = arith.addf %sum_in, %2 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %sum_2 : f32
    }
    %mean = arith.divf %sum_1, %count fastmath<reassoc,contract,afn,arcp> : f32
    %squares = arith.constant 0.0 : f32
    %squares_1 = affine.for %j = 0 to %n iter_args(%squares_in = %squares) -> f32 {
      %3 = affine.load %X[%i, %j] : memref<?x?xf16>
      %4 = arith.extf %3 : f16 to f32
      %d = arith.subf %4, %mean fastmath<reassoc,contract,afn,arcp> : f32
      %5 = arith.mulf %d, %d fastmath<reassoc,contract,afn,arcp> : f32
      %squares_2 = arith.addf %squares_in, %5 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %squares_2 : f32
    }
    %6 = arith.divf %squares_1, %count fastmath<reassoc,contract,afn,arcp> : f32
    %7 = arith.constant 1.0e-05 : f32
    %8 = arith.addf %6, %7 fastmath<reassoc,contract,afn,arcp> : f32
    %scale = math.rsqrt %8 fastmath<reassoc,contract,afn,arcp> : f32
    affine.for %j = 0 to %n {
      %9 = affine.load %X[%i, %j] : memref<?x?xf16>
      %10 = arith.extf %9 : f16 to f32
      %11 = arith.subf %10, %mean fastmath<reassoc,contract,afn,arcp> : f32
      %12 = arith.mulf %11, %scale fastmath<reassoc,contract,afn,arcp> : f32
      %13 = affine.load %gain[%j] : memref<?xf32>
      %14 = arith.mulf %12, %13 fastmath<reassoc,contract,afn,arcp> : f32
      %15 = arith.truncf %14 : f32 to f16
      %16 = affine.load %bias[%j] : memref<?xf16>
      %17 = arith.addf %15, %16 fastmath<reassoc,contract,afn,arcp> : f16
      affine.store %17, %Y[%i, %j] : memref<?x?xf16>
    }
  }
  return
}

// With static sizes there is one version. The sum that is stored is not loaded again.
// RUN: %check rms_norm --arg random --arg random --arg random --arg random %traffic 24576 launches=1 loads=2.3 stores=2
// CHECK-LABEL: in @rms_norm: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NEXT: a row stays in registers for 2 passes
// CHECK-NOT: kernel:
// CHECK: transfer:
func.func @rms_norm(%X: memref<96x64xf32>, %R: memref<96x64xf32>, %gain: memref<64xf32>, %Y: memref<96x64xf32>) {
  affine.for %i = 0 to 96 {
    affine.for %j = 0 to 64 {
      %0 = affine.load %R[%i, %j] : memref<96x64xf32>
      %1 = affine.load %X[%i, %j] : memref<96x64xf32>
      %2 = arith.addf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %2, %R[%i, %j] : memref<96x64xf32>
    }
  }
  affine.for %i = 0 to 96 {
    %squares = arith.constant 0.0 : f32
    %squares_1 = affine.for %j = 0 to 64 iter_args(%squares_in = %squares) -> f32 {
      %3 = affine.load %R[%i, %j] : memref<96x64xf32>
      %4 = affine.load %R[%i, %j] : memref<96x64xf32>
      %5 = arith.mulf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
      %squares_2 = arith.addf %squares_in, %5 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %squares_2 : f32
    }
    affine.for %j = 0 to 64 {
      %6 = affine.load %R[%i, %j] : memref<96x64xf32>
      %7 = arith.constant 64.0 : f32
      %8 = arith.divf %squares_1, %7 fastmath<reassoc,contract,afn,arcp> : f32
      %9 = arith.constant 1.0e-06 : f32
      %10 = arith.addf %8, %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = math.rsqrt %10 fastmath<reassoc,contract,afn,arcp> : f32
      %12 = arith.mulf %6, %11 fastmath<reassoc,contract,afn,arcp> : f32
      %13 = affine.load %gain[%j] : memref<64xf32>
      %14 = arith.mulf %12, %13 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %14, %Y[%i, %j] : memref<96x64xf32>
    }
  }
  return
}

// A load through an index, and a sum over the rows.
// RUN: %check cross_entropy --arg 40 --arg 1024 --arg random:40x1024 --arg random:40 --arg random:1 %traffic 163840 launches=2 loads=1.05
// RUN: %check cross_entropy --arg 301 --arg 9 --arg random:301x9 --arg random:301 --arg random:1 %on-device
// CHECK-LABEL: in @cross_entropy: offloaded
// CHECK-NEXT: kernel: streaming
func.func @cross_entropy(%m: index, %n: index, %X: memref<?x?xf32>, %labels: memref<?xi32>, %loss: memref<1xf32>) {
  %0 = arith.constant 0.0 : f32
  affine.store %0, %loss[0] : memref<1xf32>
  affine.for %i = 0 to %m {
    %top = arith.constant -1.0e+30 : f32
    %top_1 = affine.for %j = 0 to %n iter_args(%top_in = %top) -> f32 {
      %1 = affine.load %X[%i, %j] : memref<?x?xf32>
      %top_2 = arith.maxnumf %top_in, %1 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %top_2 : f32
    }
    %sum = arith.constant 0.0 : f32
    %sum_1 = affine.for %j = 0 to %n iter_args(%sum_in = %sum) -> f32 {
      %2 = affine.load %X[%i, %j] : memref<?x?xf32>
      %3 = arith.subf %2, %top_1 fastmath<reassoc,contract,afn,arcp> : f32
      %4 = math.exp %3 fastmath<reassoc,contract,afn,arcp> : f32
      %sum_2 = arith.addf %sum_in, %4 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %sum_2 : f32
    }
    %5 = affine.load %loss[0] : memref<1xf32>
    %6 = math.log %sum_1 fastmath<reassoc,contract,afn,arcp> : f32
    %7 = arith.addf %top_1, %6 fastmath<reassoc,contract,afn,arcp> : f32
    %8 = affine.load %labels[%i] : memref<?xi32>
    %9 = arith.constant 7 : i32
    %10 = arith.minsi %8, %9 : i32
    %11 = arith.constant 0 : i32
    %12 = arith.maxsi %10, %11 : i32
    %13 = arith.index_cast %12 : i32 to index
    %14 = memref.load %X[%i, %13] : memref<?x?xf32>
    %15 = arith.subf %7, %14 fastmath<reassoc,contract,afn,arcp> : f32
    %16 = arith.addf %5, %15 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %16, %loss[0] : memref<1xf32>
  }
  %17 = affine.load %loss[0] : memref<1xf32>
  %18 = arith.index_cast %m : index to i64
  %19 = arith.sitofp %18 : i64 to f32
  %20 = arith.divf %17, %19 fastmath<reassoc,contract,afn,arcp> : f32
  affine.store %20, %loss[0] : memref<1xf32>
  return
}

// The first of equal keys wins, also where a row is cut into chunks.
// RUN: %check argmax --arg 50 --arg 70 --arg random:50x70 --arg random:50 %on-device
// RUN: %check argmax --arg 2 --arg 9001 --arg random:2x9001 --arg random:2 %traffic 72008 launches=2 loads=1.25
// CHECK-LABEL: in @argmax: offloaded
// CHECK-NEXT: kernel: streaming
func.func @argmax(%m: index, %n: index, %X: memref<?x?xf32>, %places: memref<?xi32>) {
  affine.for %i = 0 to %m {
    %best = arith.constant -1.0e+30 : f32
    %place = arith.constant -1 : i32
    %best_1, %place_1 = affine.for %j = 0 to %n iter_args(%best_in = %best, %place_in = %place) -> (f32, i32) {
      %x = affine.load %X[%i, %j] : memref<?x?xf32>
      %wins = arith.cmpf ogt, %x, %best_in : f32
      %best_2 = arith.select %wins, %x, %best_in : f32
      %0 = arith.index_cast %j : index to i32
      %place_2 = arith.select %wins, %0, %place_in : i32
      affine.yield %best_2, %place_2 : f32, i32
    }
    affine.store %place_1, %places[%i] : memref<?xi32>
  }
  return
}

// Rows of different lengths.
// RUN: %check causal --arg 131 --arg random:131x131 --arg random:131x131 %on-device
// CHECK-LABEL: in @causal: offloaded
// CHECK-NEXT: kernel: streaming
func.func @causal(%n: index, %X: memref<?x?xf64>, %Y: memref<?x?xf64>) {
  affine.for %i = 0 to %n {
    %sum = arith.constant 0.0 : f64
    %sum_1 = affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) iter_args(%sum_in = %sum) -> f64 {
      %0 = affine.load %X[%i, %j] : memref<?x?xf64>
      %1 = math.exp %0 fastmath<reassoc,contract,afn,arcp> : f64
      %sum_2 = arith.addf %sum_in, %1 fastmath<reassoc,contract,afn,arcp> : f64
      affine.yield %sum_2 : f64
    }
    affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
      %2 = affine.load %X[%i, %j] : memref<?x?xf64>
      %3 = math.exp %2 fastmath<reassoc,contract,afn,arcp> : f64
      %4 = arith.divf %3, %sum_1 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %4, %Y[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// Axes on both sides of the one that is kept, and two sums through nested `iter_args`.
// RUN: %check batch_norm --arg 4 --arg 5 --arg 8 --arg 16 --arg random:4x5x8x16 --arg random:4x5x8x16 %traffic 10240 launches=1 loads=1 stores=1 width=16
// RUN: %check batch_norm --arg 3 --arg 5 --arg 7 --arg 7 --arg random:3x5x7x7 --arg random:3x5x7x7 %on-device
// The version for 2^31 columns and more runs here with its threshold lowered.
// RUN: terrace build %s --target cuda --offload always --emit gpu -o - | sed 's/constant -2147483647 /constant 0 /' > %t.mlir
// RUN: terrace run %t.mlir --target sim --as-written --counters --output-dir %t.vast --entry batch_norm \
// RUN:   --arg 3 --arg 2 --arg 5 --arg 4 --arg random:3x2x5x4 --arg random:3x2x5x4 2>&1 | grep '^all kernels: launches=3'
// RUN: terrace run %s --target interp --output-dir %t.plain --entry batch_norm \
// RUN:   --arg 3 --arg 2 --arg 5 --arg 4 --arg random:3x2x5x4 --arg random:3x2x5x4
// RUN: python3 -c "from numpy import *; assert allclose(load('%t.vast/arg5.npy'), load('%t.plain/arg5.npy'), atol=1e-4)"
// RUN: %check batch_norm --arch sm_80 --arg 9 --arg 2 --arg 48 --arg 48 --arg random:9x2x48x48 --arg random:9x2x48x48 %traffic 165888 launches=3 loads=2.05 stores=1.01
// CHECK-LABEL: in @batch_norm: offloaded
// CHECK-NEXT: kernel: streaming
func.func @batch_norm(%batch: index, %channels: index, %height: index, %width: index, %X: memref<?x?x?x?xf32>, %Y: memref<?x?x?x?xf32>) {
  %0 = arith.muli %batch, %height : index
  %1 = arith.muli %0, %width : index
  %2 = arith.index_cast %1 : index to i64
  %count = arith.sitofp %2 : i64 to f32
  affine.for %c = 0 to %channels {
    %sum = arith.constant 0.0 : f32
    %squares = arith.constant 0.0 : f32
    %sum_1, %squares_1 = affine.for %b = 0 to %batch iter_args(%sum_in = %sum, %squares_in = %squares) -> (f32, f32) {
      %sum_2, %squares_2 = affine.for %y = 0 to %height iter_args(%sum_in_1 = %sum_in, %squares_in_1 = %squares_in) -> (f32, f32) {
        %sum_3, %squares_3 = affine.for %x = 0 to %width iter_args(%sum_in_2 = %sum_in_1, %squares_in_2 = %squares_in_1) -> (f32, f32) {
          %v = affine.load %X[%b, %c, %y, %x] : memref<?x?x?x?xf32>
          %sum_4 = arith.addf %sum_in_2, %v fastmath<reassoc,contract,afn,arcp> : f32
          %3 = arith.mulf %v, %v fastmath<reassoc,contract,afn,arcp> : f32
          %squares_4 = arith.addf %squares_in_2, %3 fastmath<reassoc,contract,afn,arcp> : f32
          affine.yield %sum_4, %squares_4 : f32, f32
        }
        affine.yield %sum_3, %squares_3 : f32, f32
      }
      affine.yield %sum_2, %squares_2 : f32, f32
    }
    %mean = arith.divf %sum_1, %count fastmath<reassoc,contract,afn,arcp> : f32
    %4 = arith.divf %squares_1, %count fastmath<reassoc,contract,afn,arcp> : f32
    %5 = arith.mulf %mean, %mean fastmath<reassoc,contract,afn,arcp> : f32
    %6 = arith.subf %4, %5 fastmath<reassoc,contract,afn,arcp> : f32
    %7 = arith.constant 1.0e-05 : f32
    %8 = arith.addf %6, %7 fastmath<reassoc,contract,afn,arcp> : f32
    %scale = math.rsqrt %8 fastmath<reassoc,contract,afn,arcp> : f32
    affine.for %b = 0 to %batch {
      affine.for %y = 0 to %height {
        affine.for %x = 0 to %width {
          %9 = affine.load %X[%b, %c, %y, %x] : memref<?x?x?x?xf32>
          %10 = arith.subf %9, %mean fastmath<reassoc,contract,afn,arcp> : f32
          %11 = arith.mulf %10, %scale fastmath<reassoc,contract,afn,arcp> : f32
          affine.store %11, %Y[%b, %c, %y, %x] : memref<?x?x?x?xf32>
        }
      }
    }
  }
  return
}

// Two matrices share a vector.
// RUN: %check gesummv --arg 77 --arg random:77x77 --arg random:77x77 --arg random:77 --arg random:77 --arg random:77 %traffic 1 launches=1
// CHECK-LABEL: in @gesummv: offloaded
// CHECK-NEXT: kernel: streaming
func.func @gesummv(%n: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %x: memref<?xf32>, %y: memref<?xf32>, %t: memref<?xf32>) {
  affine.for %i = 0 to %n {
    %0 = arith.constant 0.0 : f32
    affine.store %0, %t[%i] : memref<?xf32>
    %1 = arith.constant 0.0 : f32
    affine.store %1, %y[%i] : memref<?xf32>
    affine.for %j = 0 to %n {
      %2 = affine.load %t[%i] : memref<?xf32>
      %3 = affine.load %A[%i, %j] : memref<?x?xf32>
      %4 = affine.load %x[%j] : memref<?xf32>
      %5 = arith.mulf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
      %6 = arith.addf %2, %5 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %6, %t[%i] : memref<?xf32>
      %7 = affine.load %y[%i] : memref<?xf32>
      %8 = affine.load %B[%i, %j] : memref<?x?xf32>
      %9 = affine.load %x[%j] : memref<?xf32>
      %10 = arith.mulf %8, %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = arith.addf %7, %10 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %11, %y[%i] : memref<?xf32>
    }
    %12 = affine.load %t[%i] : memref<?xf32>
    %13 = arith.constant 2.0 : f32
    %14 = arith.mulf %13, %12 fastmath<reassoc,contract,afn,arcp> : f32
    %15 = affine.load %y[%i] : memref<?xf32>
    %16 = arith.constant 3.0 : f32
    %17 = arith.mulf %16, %15 fastmath<reassoc,contract,afn,arcp> : f32
    %18 = arith.addf %14, %17 fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %18, %y[%i] : memref<?xf32>
  }
  return
}

// A transposed result gets a launch of its own, so that its stores fill their sectors.
// RUN: %check turned_shares --arg 64 --arg 128 --arg random:64x128 --arg random:128x64 %traffic 32768 launches=2 stores=1.07
func.func @turned_shares(%m: index, %n: index, %X: memref<?x?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    %squares = arith.constant 0.0 : f32
    %squares_1 = affine.for %j = 0 to %n iter_args(%squares_in = %squares) -> f32 {
      %0 = affine.load %X[%i, %j] : memref<?x?xf32>
      %1 = affine.load %X[%i, %j] : memref<?x?xf32>
      %2 = arith.mulf %0, %1 fastmath<reassoc> : f32
      %squares_2 = arith.addf %squares_in, %2 fastmath<reassoc> : f32
      affine.yield %squares_2 : f32
    }
    affine.for %j = 0 to %n {
      %3 = affine.load %X[%i, %j] : memref<?x?xf32>
      %4 = arith.divf %3, %squares_1 fastmath<reassoc> : f32
      affine.store %4, %Y[%j, %i] : memref<?x?xf32>
    }
  }
  return
}
