// RUN: %run-everywhere

// 3-D transpose, collapse_shape, broadcast add, expand_shape and a reduction over the middle axis, in f64.
// Written in linalg; this is the text MLIR 22 prints after -one-shot-bufferize -convert-linalg-to-affine-loops.
module {
  func.func @transpose_broadcast_reshape(%arg0: memref<6x35x33xf64>, %arg1: memref<210xf64>) -> memref<33x15xf64> {
    %cst = arith.constant 0.000000e+00 : f64
    %alloc = memref.alloc() {alignment = 64 : i64} : memref<33x6x35xf64>
    affine.for %arg2 = 0 to 33 {
      affine.for %arg3 = 0 to 6 {
        affine.for %arg4 = 0 to 35 {
          %0 = affine.load %arg0[%arg3, %arg4, %arg2] : memref<6x35x33xf64>
          affine.store %0, %alloc[%arg2, %arg3, %arg4] : memref<33x6x35xf64>
        }
      }
    }
    %collapse_shape = memref.collapse_shape %alloc [[0], [1, 2]] : memref<33x6x35xf64> into memref<33x210xf64>
    %alloc_0 = memref.alloc() {alignment = 64 : i64} : memref<33x210xf64>
    affine.for %arg2 = 0 to 33 {
      affine.for %arg3 = 0 to 210 {
        %0 = affine.load %arg1[%arg3] : memref<210xf64>
        affine.store %0, %alloc_0[%arg2, %arg3] : memref<33x210xf64>
      }
    }
    affine.for %arg2 = 0 to 33 {
      affine.for %arg3 = 0 to 210 {
        %0 = affine.load %collapse_shape[%arg2, %arg3] : memref<33x210xf64>
        %1 = affine.load %alloc_0[%arg2, %arg3] : memref<33x210xf64>
        %2 = arith.addf %0, %1 : f64
        affine.store %2, %collapse_shape[%arg2, %arg3] : memref<33x210xf64>
      }
    }
    %expand_shape = memref.expand_shape %collapse_shape [[0], [1, 2]] output_shape [33, 14, 15] : memref<33x210xf64> into memref<33x14x15xf64>
    %alloc_1 = memref.alloc() {alignment = 64 : i64} : memref<33x15xf64>
    affine.for %arg2 = 0 to 33 {
      affine.for %arg3 = 0 to 15 {
        affine.store %cst, %alloc_1[%arg2, %arg3] : memref<33x15xf64>
      }
    }
    affine.for %arg2 = 0 to 33 {
      affine.for %arg3 = 0 to 14 {
        affine.for %arg4 = 0 to 15 {
          %0 = affine.load %expand_shape[%arg2, %arg3, %arg4] : memref<33x14x15xf64>
          %1 = affine.load %alloc_1[%arg2, %arg4] : memref<33x15xf64>
          %2 = arith.addf %1, %0 : f64
          affine.store %2, %alloc_1[%arg2, %arg4] : memref<33x15xf64>
        }
      }
    }
    return %alloc_1 : memref<33x15xf64>
  }
  func.func @checksums(%arg0: memref<33x15xf64>) {
    %c1009_i64 = arith.constant 1009 : i64
    %c1_i64 = arith.constant 1 : i64
    %c15_i64 = arith.constant 15 : i64
    %c0_i64 = arith.constant 0 : i64
    %alloca = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca[] : memref<i64>
    %alloca_0 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_0[] : memref<i64>
    %alloca_1 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_1[] : memref<i64>
    affine.for %arg1 = 0 to 33 {
      affine.for %arg2 = 0 to 15 {
        %3 = affine.load %arg0[%arg1, %arg2] : memref<33x15xf64>
        %4 = affine.load %alloca[] : memref<i64>
        %5 = affine.load %alloca_0[] : memref<i64>
        %6 = affine.load %alloca_1[] : memref<i64>
        %7 = arith.index_cast %arg1 : index to i64
        %8 = arith.index_cast %arg2 : index to i64
        %9 = arith.muli %7, %c15_i64 : i64
        %10 = arith.addi %9, %8 : i64
        %11 = arith.fptosi %3 : f64 to i64
        %12 = arith.addi %10, %c1_i64 : i64
        %13 = arith.muli %12, %12 : i64
        %14 = arith.remui %13, %c1009_i64 : i64
        %15 = arith.muli %11, %12 : i64
        %16 = arith.muli %11, %14 : i64
        %17 = arith.addi %4, %11 : i64
        %18 = arith.addi %5, %15 : i64
        %19 = arith.addi %6, %16 : i64
        affine.store %17, %alloca[] : memref<i64>
        affine.store %18, %alloca_0[] : memref<i64>
        affine.store %19, %alloca_1[] : memref<i64>
      }
    }
    %0 = memref.load %alloca[] : memref<i64>
    vector.print %0 : i64
    %1 = memref.load %alloca_0[] : memref<i64>
    vector.print %1 : i64
    %2 = memref.load %alloca_1[] : memref<i64>
    vector.print %2 : i64
    return
  }
  func.func @main() {
    %c15_i64 = arith.constant 15 : i64
    %c31_i64 = arith.constant 31 : i64
    %c43_i64 = arith.constant 43 : i64
    %c50_i64 = arith.constant 50 : i64
    %c101_i64 = arith.constant 101 : i64
    %c8191_i64 = arith.constant 8191 : i64
    %c271_i64 = arith.constant 271 : i64
    %c33_i64 = arith.constant 33 : i64
    %c35_i64 = arith.constant 35 : i64
    %alloc = memref.alloc() : memref<6x35x33xf64>
    affine.for %arg0 = 0 to 6 {
      affine.for %arg1 = 0 to 35 {
        affine.for %arg2 = 0 to 33 {
          %1 = arith.index_cast %arg0 : index to i64
          %2 = arith.index_cast %arg1 : index to i64
          %3 = arith.muli %1, %c35_i64 : i64
          %4 = arith.addi %3, %2 : i64
          %5 = arith.index_cast %arg2 : index to i64
          %6 = arith.muli %4, %c33_i64 : i64
          %7 = arith.addi %6, %5 : i64
          %8 = arith.addi %7, %c271_i64 : i64
          %9 = arith.muli %8, %8 : i64
          %10 = arith.remui %9, %c8191_i64 : i64
          %11 = arith.remui %10, %c101_i64 : i64
          %12 = arith.subi %11, %c50_i64 : i64
          %13 = arith.sitofp %12 : i64 to f64
          affine.store %13, %alloc[%arg0, %arg1, %arg2] : memref<6x35x33xf64>
        }
      }
    }
    %alloc_0 = memref.alloc() : memref<210xf64>
    affine.for %arg0 = 0 to 210 {
      %1 = arith.index_cast %arg0 : index to i64
      %2 = arith.addi %1, %c43_i64 : i64
      %3 = arith.muli %2, %2 : i64
      %4 = arith.remui %3, %c8191_i64 : i64
      %5 = arith.remui %4, %c31_i64 : i64
      %6 = arith.subi %5, %c15_i64 : i64
      %7 = arith.sitofp %6 : i64 to f64
      affine.store %7, %alloc_0[%arg0] : memref<210xf64>
    }
    %0 = call @transpose_broadcast_reshape(%alloc, %alloc_0) : (memref<6x35x33xf64>, memref<210xf64>) -> memref<33x15xf64>
    call @checksums(%0) : (memref<33x15xf64>) -> ()
    memref.dealloc %alloc : memref<6x35x33xf64>
    memref.dealloc %alloc_0 : memref<210xf64>
    return
  }
}
