// RUN: %run-everywhere

// relu(A x B + bias), 45x53 by 53x38 in f32, with the bias held in a constant global.
// Written in linalg; this is the text MLIR 22 prints after -one-shot-bufferize -convert-linalg-to-affine-loops.
module {
  memref.global "private" constant @__constant_38xf32 : memref<38xf32> = dense<[-1.100000e+01, -6.000000e+00, -1.000000e+00, 4.000000e+00, 9.000000e+00, -9.000000e+00, -4.000000e+00, 1.000000e+00, 6.000000e+00, 1.100000e+01, -7.000000e+00, -2.000000e+00, 3.000000e+00, 8.000000e+00, -1.000000e+01, -5.000000e+00, 0.000000e+00, 5.000000e+00, 1.000000e+01, -8.000000e+00, -3.000000e+00, 2.000000e+00, 7.000000e+00, -1.100000e+01, -6.000000e+00, -1.000000e+00, 4.000000e+00, 9.000000e+00, -9.000000e+00, -4.000000e+00, 1.000000e+00, 6.000000e+00, 1.100000e+01, -7.000000e+00, -2.000000e+00, 3.000000e+00, 8.000000e+00, -1.000000e+01]> {alignment = 64 : i64}
  func.func @matmul_bias_relu(%arg0: memref<45x53xf32>, %arg1: memref<53x38xf32>) -> memref<45x38xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() {alignment = 64 : i64} : memref<45x38xf32>
    affine.for %arg2 = 0 to 45 {
      affine.for %arg3 = 0 to 38 {
        affine.store %cst, %alloc[%arg2, %arg3] : memref<45x38xf32>
      }
    }
    %0 = memref.get_global @__constant_38xf32 : memref<38xf32>
    affine.for %arg2 = 0 to 45 {
      affine.for %arg3 = 0 to 38 {
        affine.for %arg4 = 0 to 53 {
          %1 = affine.load %arg0[%arg2, %arg4] : memref<45x53xf32>
          %2 = affine.load %arg1[%arg4, %arg3] : memref<53x38xf32>
          %3 = affine.load %alloc[%arg2, %arg3] : memref<45x38xf32>
          %4 = arith.mulf %1, %2 : f32
          %5 = arith.addf %3, %4 : f32
          affine.store %5, %alloc[%arg2, %arg3] : memref<45x38xf32>
        }
      }
    }
    %alloc_0 = memref.alloc() {alignment = 64 : i64} : memref<45x38xf32>
    affine.for %arg2 = 0 to 45 {
      affine.for %arg3 = 0 to 38 {
        %1 = affine.load %alloc[%arg2, %arg3] : memref<45x38xf32>
        %2 = affine.load %0[%arg3] : memref<38xf32>
        %3 = arith.addf %1, %2 : f32
        %4 = arith.maximumf %3, %cst : f32
        affine.store %4, %alloc_0[%arg2, %arg3] : memref<45x38xf32>
      }
    }
    return %alloc_0 : memref<45x38xf32>
  }
  func.func @checksums(%arg0: memref<45x38xf32>) {
    %c1009_i64 = arith.constant 1009 : i64
    %c1_i64 = arith.constant 1 : i64
    %c38_i64 = arith.constant 38 : i64
    %c0_i64 = arith.constant 0 : i64
    %alloca = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca[] : memref<i64>
    %alloca_0 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_0[] : memref<i64>
    %alloca_1 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_1[] : memref<i64>
    affine.for %arg1 = 0 to 45 {
      affine.for %arg2 = 0 to 38 {
        %3 = affine.load %arg0[%arg1, %arg2] : memref<45x38xf32>
        %4 = affine.load %alloca[] : memref<i64>
        %5 = affine.load %alloca_0[] : memref<i64>
        %6 = affine.load %alloca_1[] : memref<i64>
        %7 = arith.index_cast %arg1 : index to i64
        %8 = arith.index_cast %arg2 : index to i64
        %9 = arith.muli %7, %c38_i64 : i64
        %10 = arith.addi %9, %8 : i64
        %11 = arith.fptosi %3 : f32 to i64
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
    %c3_i64 = arith.constant 3 : i64
    %c7_i64 = arith.constant 7 : i64
    %c977_i64 = arith.constant 977 : i64
    %c38_i64 = arith.constant 38 : i64
    %c4_i64 = arith.constant 4 : i64
    %c9_i64 = arith.constant 9 : i64
    %c8191_i64 = arith.constant 8191 : i64
    %c101_i64 = arith.constant 101 : i64
    %c53_i64 = arith.constant 53 : i64
    %alloc = memref.alloc() : memref<45x53xf32>
    affine.for %arg0 = 0 to 45 {
      affine.for %arg1 = 0 to 53 {
        %1 = arith.index_cast %arg0 : index to i64
        %2 = arith.index_cast %arg1 : index to i64
        %3 = arith.muli %1, %c53_i64 : i64
        %4 = arith.addi %3, %2 : i64
        %5 = arith.addi %4, %c101_i64 : i64
        %6 = arith.muli %5, %5 : i64
        %7 = arith.remui %6, %c8191_i64 : i64
        %8 = arith.remui %7, %c9_i64 : i64
        %9 = arith.subi %8, %c4_i64 : i64
        %10 = arith.sitofp %9 : i64 to f32
        affine.store %10, %alloc[%arg0, %arg1] : memref<45x53xf32>
      }
    }
    %alloc_0 = memref.alloc() : memref<53x38xf32>
    affine.for %arg0 = 0 to 53 {
      affine.for %arg1 = 0 to 38 {
        %1 = arith.index_cast %arg0 : index to i64
        %2 = arith.index_cast %arg1 : index to i64
        %3 = arith.muli %1, %c38_i64 : i64
        %4 = arith.addi %3, %2 : i64
        %5 = arith.addi %4, %c977_i64 : i64
        %6 = arith.muli %5, %5 : i64
        %7 = arith.remui %6, %c8191_i64 : i64
        %8 = arith.remui %7, %c7_i64 : i64
        %9 = arith.subi %8, %c3_i64 : i64
        %10 = arith.sitofp %9 : i64 to f32
        affine.store %10, %alloc_0[%arg0, %arg1] : memref<53x38xf32>
      }
    }
    %0 = call @matmul_bias_relu(%alloc, %alloc_0) : (memref<45x53xf32>, memref<53x38xf32>) -> memref<45x38xf32>
    call @checksums(%0) : (memref<45x38xf32>) -> ()
    memref.dealloc %alloc : memref<45x53xf32>
    memref.dealloc %alloc_0 : memref<53x38xf32>
    return
  }
}
