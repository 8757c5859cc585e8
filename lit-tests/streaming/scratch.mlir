// A scratch row that every row reuses stays in registers. Only the last row's values are stored to it.

// RUN: %explain | FileCheck %s

// RUN: %check softmax --arg 8 --arg 1024 --arg=random:{8x1024,1024,8x1024} %traffic 32768 launches=1 loads=1 stores=1.125
// RUN: %check softmax --arg 37 --arg 11 --arg=random:{37x11,11,37x11} %on-device
// RUN: %check softmax --arg 0 --arg 5 --arg=random:{0x5,5,0x5}
// RUN: %check softmax --arg 5 --arg 0 --arg=random:{5x0,0,5x0}
// CHECK-LABEL: in @softmax: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NOT: temporary
func.func @softmax(%m: index, %n: index, %X: memref<?x?xf32>, %t: memref<?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    %s = arith.constant 0.0 : f32
    %s_1 = affine.for %j = 0 to %n iter_args(%s_in = %s) -> f32 {
      %0 = affine.load %X[%i, %j] : memref<?x?xf32>
      %1 = math.exp %0 : f32
      affine.store %1, %t[%j] : memref<?xf32>
      %2 = affine.load %t[%j] : memref<?xf32>
      %s_2 = arith.addf %s_in, %2 fastmath<reassoc> : f32
      affine.yield %s_2 : f32
    }
    affine.for %j = 0 to %n {
      %3 = affine.load %t[%j] : memref<?xf32>
      %4 = arith.divf %3, %s_1 : f32
      affine.store %4, %Y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// RUN: %check local_row --arg 8 --arg 1024 --arg=random:{8x1024,8x1024} %traffic 32768 launches=1 loads=1 stores=1
// CHECK-LABEL: in @local_row: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NOT: temporary
func.func @local_row(%m: index, %n: index, %X: memref<?x?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    %t = memref.alloca(%n) : memref<?xf32>
    %s = arith.constant 0.0 : f32
    %s_1 = affine.for %j = 0 to %n iter_args(%s_in = %s) -> f32 {
      %0 = affine.load %X[%i, %j] : memref<?x?xf32>
      %1 = math.exp %0 : f32
      affine.store %1, %t[%j] : memref<?xf32>
      %2 = affine.load %t[%j] : memref<?xf32>
      %s_2 = arith.addf %s_in, %2 fastmath<reassoc> : f32
      affine.yield %s_2 : f32
    }
    affine.for %j = 0 to %n {
      %3 = affine.load %t[%j] : memref<?xf32>
      %4 = arith.divf %3, %s_1 : f32
      affine.store %4, %Y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// RUN: %check small_row --arg 37 --arg=random:{37x100,100,37x100} %traffic 14800 launches=1
// RUN: %check small_row --arg 0 --arg=random:{0x100,100,0x100}
// CHECK-LABEL: in @small_row: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NOT: temporary
func.func @small_row(%m: index, %X: memref<?x100xf32>, %t: memref<100xf32>, %Y: memref<?x100xf32>) {
  affine.for %i = 0 to %m {
    %s = arith.constant 0.0 : f32
    %s_1 = affine.for %j = 0 to 100 iter_args(%s_in = %s) -> f32 {
      %0 = affine.load %X[%i, %j] : memref<?x100xf32>
      %1 = math.exp %0 : f32
      affine.store %1, %t[%j] : memref<100xf32>
      %2 = affine.load %t[%j] : memref<100xf32>
      %s_2 = arith.addf %s_in, %2 fastmath<reassoc> : f32
      affine.yield %s_2 : f32
    }
    affine.for %j = 0 to 100 {
      %3 = affine.load %t[%j] : memref<100xf32>
      %4 = arith.divf %3, %s_1 : f32
      affine.store %4, %Y[%i, %j] : memref<?x100xf32>
    }
  }
  return
}

// RUN: %check separable --arg 66 --arg 256 --arg=random:{66x256,256,66x256} %traffic 65536 stores=1.11
// RUN: %check separable --arg 21 --arg 19 --arg=random:{21x19,19,21x19} %on-device
// RUN: %check separable --arg 2 --arg 5 --arg=random:{2x5,5,2x5}
// RUN: %check separable --arg 5 --arg 1 --arg=random:{5x1,1,5x1} %on-device
// CHECK-LABEL: in @separable: offloaded
// CHECK-NEXT: kernel: streaming, tile 128x32
// CHECK-NEXT: neighbours are computed again
// CHECK-NOT: temporary
func.func @separable(%m: index, %n: index, %X: memref<?x?xf32>, %t: memref<?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%m] {
    affine.for %j = 0 to %n {
      %0 = affine.load %X[%i - 1, %j] : memref<?x?xf32>
      %1 = affine.load %X[%i, %j] : memref<?x?xf32>
      %2 = arith.addf %0, %1 : f32
      %3 = affine.load %X[%i + 1, %j] : memref<?x?xf32>
      %4 = arith.addf %2, %3 : f32
      affine.store %4, %t[%j] : memref<?xf32>
    }
    affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %5 = affine.load %t[%j - 1] : memref<?xf32>
      %6 = affine.load %t[%j] : memref<?xf32>
      %7 = arith.addf %5, %6 : f32
      %8 = affine.load %t[%j + 1] : memref<?xf32>
      %9 = arith.addf %7, %8 : f32
      affine.store %9, %Y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
