// RUN: %run-everywhere

// NCHW convolution of a 2x3x20x19 image with six 3x3 filters, stride 1, in f32.
// Written in linalg; this is the text MLIR 22 prints after -one-shot-bufferize -convert-linalg-to-affine-loops.
#map = affine_map<(d0, d1) -> (d0 + d1)>
module {
  func.func @conv2d_nchw(%arg0: memref<2x3x20x19xf32>, %arg1: memref<6x3x3x3xf32>) -> memref<2x6x18x17xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() {alignment = 64 : i64} : memref<2x6x18x17xf32>
    affine.for %arg2 = 0 to 2 {
      affine.for %arg3 = 0 to 6 {
        affine.for %arg4 = 0 to 18 {
          affine.for %arg5 = 0 to 17 {
            affine.store %cst, %alloc[%arg2, %arg3, %arg4, %arg5] : memref<2x6x18x17xf32>
          }
        }
      }
    }
    affine.for %arg2 = 0 to 2 {
      affine.for %arg3 = 0 to 6 {
        affine.for %arg4 = 0 to 18 {
          affine.for %arg5 = 0 to 17 {
            affine.for %arg6 = 0 to 3 {
              affine.for %arg7 = 0 to 3 {
                affine.for %arg8 = 0 to 3 {
                  %0 = affine.apply #map(%arg4, %arg7)
                  %1 = affine.apply #map(%arg5, %arg8)
                  %2 = affine.load %arg0[%arg2, %arg6, %0, %1] : memref<2x3x20x19xf32>
                  %3 = affine.load %arg1[%arg3, %arg6, %arg7, %arg8] : memref<6x3x3x3xf32>
                  %4 = affine.load %alloc[%arg2, %arg3, %arg4, %arg5] : memref<2x6x18x17xf32>
                  %5 = arith.mulf %2, %3 : f32
                  %6 = arith.addf %4, %5 : f32
                  affine.store %6, %alloc[%arg2, %arg3, %arg4, %arg5] : memref<2x6x18x17xf32>
                }
              }
            }
          }
        }
      }
    }
    return %alloc : memref<2x6x18x17xf32>
  }
  func.func @checksums(%arg0: memref<2x6x18x17xf32>) {
    %c1009_i64 = arith.constant 1009 : i64
    %c1_i64 = arith.constant 1 : i64
    %c17_i64 = arith.constant 17 : i64
    %c18_i64 = arith.constant 18 : i64
    %c6_i64 = arith.constant 6 : i64
    %c0_i64 = arith.constant 0 : i64
    %alloca = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca[] : memref<i64>
    %alloca_0 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_0[] : memref<i64>
    %alloca_1 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_1[] : memref<i64>
    affine.for %arg1 = 0 to 2 {
      affine.for %arg2 = 0 to 6 {
        affine.for %arg3 = 0 to 18 {
          affine.for %arg4 = 0 to 17 {
            %3 = affine.load %arg0[%arg1, %arg2, %arg3, %arg4] : memref<2x6x18x17xf32>
            %4 = affine.load %alloca[] : memref<i64>
            %5 = affine.load %alloca_0[] : memref<i64>
            %6 = affine.load %alloca_1[] : memref<i64>
            %7 = arith.index_cast %arg1 : index to i64
            %8 = arith.index_cast %arg2 : index to i64
            %9 = arith.muli %7, %c6_i64 : i64
            %10 = arith.addi %9, %8 : i64
            %11 = arith.index_cast %arg3 : index to i64
            %12 = arith.muli %10, %c18_i64 : i64
            %13 = arith.addi %12, %11 : i64
            %14 = arith.index_cast %arg4 : index to i64
            %15 = arith.muli %13, %c17_i64 : i64
            %16 = arith.addi %15, %14 : i64
            %17 = arith.fptosi %3 : f32 to i64
            %18 = arith.addi %16, %c1_i64 : i64
            %19 = arith.muli %18, %18 : i64
            %20 = arith.remui %19, %c1009_i64 : i64
            %21 = arith.muli %17, %18 : i64
            %22 = arith.muli %17, %20 : i64
            %23 = arith.addi %4, %17 : i64
            %24 = arith.addi %5, %21 : i64
            %25 = arith.addi %6, %22 : i64
            affine.store %23, %alloca[] : memref<i64>
            affine.store %24, %alloca_0[] : memref<i64>
            affine.store %25, %alloca_1[] : memref<i64>
          }
        }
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
    %c2_i64 = arith.constant 2 : i64
    %c503_i64 = arith.constant 503 : i64
    %c5_i64 = arith.constant 5 : i64
    %c11_i64 = arith.constant 11 : i64
    %c8191_i64 = arith.constant 8191 : i64
    %c211_i64 = arith.constant 211 : i64
    %c19_i64 = arith.constant 19 : i64
    %c20_i64 = arith.constant 20 : i64
    %c3_i64 = arith.constant 3 : i64
    %alloc = memref.alloc() : memref<2x3x20x19xf32>
    affine.for %arg0 = 0 to 2 {
      affine.for %arg1 = 0 to 3 {
        affine.for %arg2 = 0 to 20 {
          affine.for %arg3 = 0 to 19 {
            %1 = arith.index_cast %arg0 : index to i64
            %2 = arith.index_cast %arg1 : index to i64
            %3 = arith.muli %1, %c3_i64 : i64
            %4 = arith.addi %3, %2 : i64
            %5 = arith.index_cast %arg2 : index to i64
            %6 = arith.muli %4, %c20_i64 : i64
            %7 = arith.addi %6, %5 : i64
            %8 = arith.index_cast %arg3 : index to i64
            %9 = arith.muli %7, %c19_i64 : i64
            %10 = arith.addi %9, %8 : i64
            %11 = arith.addi %10, %c211_i64 : i64
            %12 = arith.muli %11, %11 : i64
            %13 = arith.remui %12, %c8191_i64 : i64
            %14 = arith.remui %13, %c11_i64 : i64
            %15 = arith.subi %14, %c5_i64 : i64
            %16 = arith.sitofp %15 : i64 to f32
            affine.store %16, %alloc[%arg0, %arg1, %arg2, %arg3] : memref<2x3x20x19xf32>
          }
        }
      }
    }
    %alloc_0 = memref.alloc() : memref<6x3x3x3xf32>
    affine.for %arg0 = 0 to 6 {
      affine.for %arg1 = 0 to 3 {
        affine.for %arg2 = 0 to 3 {
          affine.for %arg3 = 0 to 3 {
            %1 = arith.index_cast %arg0 : index to i64
            %2 = arith.index_cast %arg1 : index to i64
            %3 = arith.muli %1, %c3_i64 : i64
            %4 = arith.addi %3, %2 : i64
            %5 = arith.index_cast %arg2 : index to i64
            %6 = arith.muli %4, %c3_i64 : i64
            %7 = arith.addi %6, %5 : i64
            %8 = arith.index_cast %arg3 : index to i64
            %9 = arith.muli %7, %c3_i64 : i64
            %10 = arith.addi %9, %8 : i64
            %11 = arith.addi %10, %c503_i64 : i64
            %12 = arith.muli %11, %11 : i64
            %13 = arith.remui %12, %c8191_i64 : i64
            %14 = arith.remui %13, %c5_i64 : i64
            %15 = arith.subi %14, %c2_i64 : i64
            %16 = arith.sitofp %15 : i64 to f32
            affine.store %16, %alloc_0[%arg0, %arg1, %arg2, %arg3] : memref<6x3x3x3xf32>
          }
        }
      }
    }
    %0 = call @conv2d_nchw(%alloc, %alloc_0) : (memref<2x3x20x19xf32>, memref<6x3x3x3xf32>) -> memref<2x6x18x17xf32>
    call @checksums(%0) : (memref<2x6x18x17xf32>) -> ()
    memref.dealloc %alloc : memref<2x3x20x19xf32>
    memref.dealloc %alloc_0 : memref<6x3x3x3xf32>
    return
  }
}
