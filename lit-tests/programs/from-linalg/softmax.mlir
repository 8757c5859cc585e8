// RUN: %run-everywhere

// Row softmax of a 37x70 f32 matrix (linalg.softmax, decomposed first); the checksums round to 1/500.
// Written in linalg; this is the text MLIR 22 prints after -one-shot-bufferize -convert-linalg-to-affine-loops.
module {
  func.func @softmax(%arg0: memref<37x70xf32>) -> memref<37x70xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFFC00000 : f32
    %alloc = memref.alloc() {alignment = 64 : i64} : memref<37x70xf32>
    %alloc_1 = memref.alloc() {alignment = 64 : i64} : memref<37xf32>
    affine.for %arg1 = 0 to 37 {
      affine.store %cst_0, %alloc_1[%arg1] : memref<37xf32>
    }
    affine.for %arg1 = 0 to 37 {
      affine.for %arg2 = 0 to 70 {
        %0 = affine.load %arg0[%arg1, %arg2] : memref<37x70xf32>
        %1 = affine.load %alloc_1[%arg1] : memref<37xf32>
        %2 = arith.maxnumf %0, %1 : f32
        affine.store %2, %alloc_1[%arg1] : memref<37xf32>
      }
    }
    affine.for %arg1 = 0 to 37 {
      affine.for %arg2 = 0 to 70 {
        %0 = affine.load %arg0[%arg1, %arg2] : memref<37x70xf32>
        %1 = affine.load %alloc_1[%arg1] : memref<37xf32>
        %2 = arith.subf %0, %1 : f32
        %3 = math.exp %2 : f32
        affine.store %3, %alloc[%arg1, %arg2] : memref<37x70xf32>
      }
    }
    affine.for %arg1 = 0 to 37 {
      affine.store %cst, %alloc_1[%arg1] : memref<37xf32>
    }
    affine.for %arg1 = 0 to 37 {
      affine.for %arg2 = 0 to 70 {
        %0 = affine.load %alloc[%arg1, %arg2] : memref<37x70xf32>
        %1 = affine.load %alloc_1[%arg1] : memref<37xf32>
        %2 = arith.addf %0, %1 : f32
        affine.store %2, %alloc_1[%arg1] : memref<37xf32>
      }
    }
    affine.for %arg1 = 0 to 37 {
      affine.for %arg2 = 0 to 70 {
        %0 = affine.load %alloc[%arg1, %arg2] : memref<37x70xf32>
        %1 = affine.load %alloc_1[%arg1] : memref<37xf32>
        %2 = arith.divf %0, %1 : f32
        affine.store %2, %alloc[%arg1, %arg2] : memref<37x70xf32>
      }
    }
    return %alloc : memref<37x70xf32>
  }
  func.func @checksums(%arg0: memref<37x70xf32>) {
    %c1009_i64 = arith.constant 1009 : i64
    %c1_i64 = arith.constant 1 : i64
    %cst = arith.constant 5.000000e-01 : f32
    %cst_0 = arith.constant 5.000000e+02 : f32
    %c70_i64 = arith.constant 70 : i64
    %c0_i64 = arith.constant 0 : i64
    %alloca = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca[] : memref<i64>
    %alloca_1 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_1[] : memref<i64>
    %alloca_2 = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca_2[] : memref<i64>
    affine.for %arg1 = 0 to 37 {
      affine.for %arg2 = 0 to 70 {
        %3 = affine.load %arg0[%arg1, %arg2] : memref<37x70xf32>
        %4 = affine.load %alloca[] : memref<i64>
        %5 = affine.load %alloca_1[] : memref<i64>
        %6 = affine.load %alloca_2[] : memref<i64>
        %7 = arith.index_cast %arg1 : index to i64
        %8 = arith.index_cast %arg2 : index to i64
        %9 = arith.muli %7, %c70_i64 : i64
        %10 = arith.addi %9, %8 : i64
        %11 = arith.mulf %3, %cst_0 : f32
        %12 = arith.addf %11, %cst : f32
        %13 = arith.fptosi %12 : f32 to i64
        %14 = arith.addi %10, %c1_i64 : i64
        %15 = arith.muli %14, %14 : i64
        %16 = arith.remui %15, %c1009_i64 : i64
        %17 = arith.muli %13, %14 : i64
        %18 = arith.muli %13, %16 : i64
        %19 = arith.addi %4, %13 : i64
        %20 = arith.addi %5, %17 : i64
        %21 = arith.addi %6, %18 : i64
        affine.store %19, %alloca[] : memref<i64>
        affine.store %20, %alloca_1[] : memref<i64>
        affine.store %21, %alloca_2[] : memref<i64>
      }
    }
    %0 = memref.load %alloca[] : memref<i64>
    vector.print %0 : i64
    %1 = memref.load %alloca_1[] : memref<i64>
    vector.print %1 : i64
    %2 = memref.load %alloca_2[] : memref<i64>
    vector.print %2 : i64
    return
  }
  func.func @main() {
    %c2_i64 = arith.constant 2 : i64
    %c5_i64 = arith.constant 5 : i64
    %c8191_i64 = arith.constant 8191 : i64
    %c617_i64 = arith.constant 617 : i64
    %c70_i64 = arith.constant 70 : i64
    %alloc = memref.alloc() : memref<37x70xf32>
    affine.for %arg0 = 0 to 37 {
      affine.for %arg1 = 0 to 70 {
        %1 = arith.index_cast %arg0 : index to i64
        %2 = arith.index_cast %arg1 : index to i64
        %3 = arith.muli %1, %c70_i64 : i64
        %4 = arith.addi %3, %2 : i64
        %5 = arith.addi %4, %c617_i64 : i64
        %6 = arith.muli %5, %5 : i64
        %7 = arith.remui %6, %c8191_i64 : i64
        %8 = arith.remui %7, %c5_i64 : i64
        %9 = arith.subi %8, %c2_i64 : i64
        %10 = arith.sitofp %9 : i64 to f32
        affine.store %10, %alloc[%arg0, %arg1] : memref<37x70xf32>
      }
    }
    %0 = call @softmax(%alloc) : (memref<37x70xf32>) -> memref<37x70xf32>
    call @checksums(%0) : (memref<37x70xf32>) -> ()
    memref.dealloc %alloc : memref<37x70xf32>
    return
  }
}
