// Nests without reductions.

// RUN: %explain | FileCheck %s

// A vector for all rows.
// RUN: %check bias_gelu --arg 64 --arg 72 --arg random:64x72 --arg random:72 --arg random:64x72 %traffic 9216 launches=1 stores=1
// RUN: %check bias_gelu --arg 33 --arg 7 --arg random:33x7 --arg random:7 --arg random:33x7 %on-device
// CHECK-LABEL: in @bias_gelu: offloaded
// CHECK-NEXT: kernel: streaming
func.func @bias_gelu(%m: index, %n: index, %X: memref<?x?xf16>, %bias: memref<?xf16>, %Y: memref<?x?xf16>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %0 = affine.load %X[%i, %j] : memref<?x?xf16>
      %1 = affine.load %bias[%j] : memref<?xf16>
      %2 = arith.addf %0, %1 fastmath<reassoc,contract,afn,arcp> : f16
      %v = arith.extf %2 : f16 to f32
      %3 = arith.constant 0.70710678 : f32
      %4 = arith.mulf %v, %3 fastmath<reassoc,contract,afn,arcp> : f32
      %5 = math.erf %4 fastmath<reassoc,contract,afn,arcp> : f32
      %6 = arith.constant 0.5 : f32
      %7 = arith.mulf %6, %5 fastmath<reassoc,contract,afn,arcp> : f32
      %8 = arith.constant 0.5 : f32
      %9 = arith.addf %8, %7 fastmath<reassoc,contract,afn,arcp> : f32
      %10 = arith.mulf %v, %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = arith.truncf %10 : f32 to f16
      affine.store %11, %Y[%i, %j] : memref<?x?xf16>
    }
  }
  return
}

// A transpose for each value of another axis.
// RUN: %check channels_last --arg 3 --arg 64 --arg 64 --arg random:3x64x64 --arg random:3x64x64 %traffic 24576 launches=1 loads=1 stores=1 width=16
// RUN: %check channels_last --arg 3 --arg 37 --arg 70 --arg random:3x37x70 --arg random:3x70x37 %on-device
// CHECK-LABEL: in @channels_last: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK: %X: shared memory for coalescing
func.func @channels_last(%l: index, %m: index, %n: index, %X: memref<?x?x?xf16>, %Y: memref<?x?x?xf16>) {
  affine.for %i = 0 to %l {
    affine.for %j = 0 to %m {
      affine.for %k = 0 to %n {
        %0 = affine.load %X[%i, %j, %k] : memref<?x?x?xf16>
        affine.store %0, %Y[%i, %k, %j] : memref<?x?x?xf16>
      }
    }
  }
  return
}

// The second stencil computes the first again, and at the edge reads what that leaves alone.
// RUN: %check edges --arg 45 --arg 52 --arg random:45x52 --arg random:45x52 --arg random:45x52 %on-device
// RUN: %check edges --arg 21 --arg 19 --arg random:21x19 --arg random:21x19 --arg random:21x19 %on-device
// RUN: %check edges --arg 3 --arg 4 --arg random:3x4 --arg random:3x4 --arg random:3x4 %on-device
// CHECK-LABEL: in @edges: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NEXT: neighbours are computed again
// CHECK-NEXT: 4 elements an access
// CHECK-NEXT: %image: registers, copied in{{$}}
func.func @edges(%m: index, %n: index, %image: memref<?x?xf32>, %blurred: memref<?x?xf32>, %slope: memref<?x?xf32>) {
  affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%m] {
    affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %0 = affine.load %image[%i - 1, %j] : memref<?x?xf32>
      %1 = affine.load %image[%i, %j - 1] : memref<?x?xf32>
      %2 = arith.addf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
      %3 = affine.load %image[%i, %j] : memref<?x?xf32>
      %4 = arith.addf %2, %3 fastmath<reassoc,contract,afn,arcp> : f32
      %5 = affine.load %image[%i, %j + 1] : memref<?x?xf32>
      %6 = arith.addf %4, %5 fastmath<reassoc,contract,afn,arcp> : f32
      %7 = affine.load %image[%i + 1, %j] : memref<?x?xf32>
      %8 = arith.addf %6, %7 fastmath<reassoc,contract,afn,arcp> : f32
      %9 = arith.constant 0.2 : f32
      %10 = arith.mulf %8, %9 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %10, %blurred[%i, %j] : memref<?x?xf32>
    }
  }
  affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%m] {
    affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %11 = affine.load %blurred[%i + 1, %j] : memref<?x?xf32>
      %12 = affine.load %blurred[%i - 1, %j] : memref<?x?xf32>
      %13 = arith.subf %11, %12 fastmath<reassoc,contract,afn,arcp> : f32
      %14 = math.absf %13 fastmath<reassoc,contract,afn,arcp> : f32
      %15 = affine.load %blurred[%i, %j + 1] : memref<?x?xf32>
      %16 = affine.load %blurred[%i, %j - 1] : memref<?x?xf32>
      %17 = arith.subf %15, %16 fastmath<reassoc,contract,afn,arcp> : f32
      %18 = math.absf %17 fastmath<reassoc,contract,afn,arcp> : f32
      %19 = arith.addf %14, %18 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %19, %slope[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// The loops over a small window are unrolled. The blurred image is stored, and never loaded.
// RUN: %check blur3 --arg 30 --arg 44 --arg random:30x44 --arg random:3x3 --arg random:30x44 --arg random:30x44 %on-device
// CHECK-LABEL: in @blur3: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK: %blurred: registers, copied out
func.func @blur3(%m: index, %n: index, %image: memref<?x?xf32>, %w: memref<3x3xf32>, %blurred: memref<?x?xf32>, %slope: memref<?x?xf32>) {
  affine.for %i = 0 to affine_map<()[s0] -> (s0 - 2)>()[%m] {
    affine.for %j = 0 to affine_map<()[s0] -> (s0 - 2)>()[%n] {
      %s = arith.constant 0.0 : f32
      %s_1 = affine.for %a = 0 to 3 iter_args(%s_in = %s) -> f32 {
        %s_2 = affine.for %b = 0 to 3 iter_args(%s_in_1 = %s_in) -> f32 {
          %0 = affine.load %image[%i + %a, %j + %b] : memref<?x?xf32>
          %1 = affine.load %w[%a, %b] : memref<3x3xf32>
          %2 = arith.mulf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
          %s_3 = arith.addf %s_in_1, %2 fastmath<reassoc,contract,afn,arcp> : f32
          affine.yield %s_3 : f32
        }
        affine.yield %s_2 : f32
      }
      affine.store %s_1, %blurred[%i, %j] : memref<?x?xf32>
    }
  }
  affine.for %i = 0 to affine_map<()[s0] -> (s0 - 4)>()[%m] {
    affine.for %j = 0 to affine_map<()[s0] -> (s0 - 4)>()[%n] {
      %3 = affine.load %blurred[%i + 2, %j + 1] : memref<?x?xf32>
      %4 = affine.load %blurred[%i, %j + 1] : memref<?x?xf32>
      %5 = arith.subf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
      %6 = math.absf %5 fastmath<reassoc,contract,afn,arcp> : f32
      %7 = affine.load %blurred[%i + 1, %j + 2] : memref<?x?xf32>
      %8 = affine.load %blurred[%i + 1, %j] : memref<?x?xf32>
      %9 = arith.subf %7, %8 fastmath<reassoc,contract,afn,arcp> : f32
      %10 = math.absf %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = arith.addf %6, %10 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %11, %slope[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// A thread takes four neighbours if their number allows, also where no access can be wide.
// RUN: %check every_third --arg 32 --arg random:32 %on-device
// RUN: %check every_third --arg 36 --arg random:36 %on-device
// CHECK-LABEL: in @every_third: offloaded
// CHECK-NEXT: kernel: streaming
func.func @every_third(%n: index, %flags: memref<?xi1>) {
  %true = arith.constant true
  affine.for %i = 0 to %n step 3 {
    affine.store %true, %flags[%i] : memref<?xi1>
  }
  return
}
