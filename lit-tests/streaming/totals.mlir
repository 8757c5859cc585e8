// Reductions of everything to one value.

// RUN: %explain | FileCheck %s

// The axes are one long row, whatever their sizes.
// RUN: %check frobenius --arg 300 --arg 62 --arg random:300x62 --arg random:1 %traffic 148800 launches=2 loads=1.01 width=15
// RUN: %check frobenius --arg 2001 --arg 3 --arg random:2001x3 --arg random:1 %on-device
// RUN: %check frobenius --arg 0 --arg 3 --arg random:0x3 --arg random:1 %on-device
// CHECK-LABEL: in @frobenius: offloaded
// CHECK-NEXT: kernel: streaming
func.func @frobenius(%m: index, %n: index, %A: memref<?x?xf64>, %norm: memref<1xf64>) {
  %squares = arith.constant 0.0 : f64
  %squares_1 = affine.for %i = 0 to %m iter_args(%squares_in = %squares) -> f64 {
    %squares_2 = affine.for %j = 0 to %n iter_args(%squares_in_1 = %squares_in) -> f64 {
      %0 = affine.load %A[%i, %j] : memref<?x?xf64>
      %1 = affine.load %A[%i, %j] : memref<?x?xf64>
      %2 = arith.mulf %0, %1 fastmath<reassoc,contract,afn,arcp> : f64
      %squares_3 = arith.addf %squares_in_1, %2 fastmath<reassoc,contract,afn,arcp> : f64
      affine.yield %squares_3 : f64
    }
    affine.yield %squares_2 : f64
  }
  %3 = math.sqrt %squares_1 fastmath<reassoc,contract,afn,arcp> : f64
  affine.store %3, %norm[0] : memref<1xf64>
  return
}

// The last of many equal keys wins.
// RUN: %check argmin --arg 20000 --arg random:20000 --arg random:1 --arg random:1 %on-device
// RUN: %check argmin --arg 4099 --arg random:4099 --arg random:1 --arg random:1 %on-device
// CHECK-LABEL: in @argmin: offloaded
// CHECK-NEXT: kernel: streaming
func.func @argmin(%n: index, %x: memref<?xi8>, %least: memref<1xi8>, %place: memref<1xi64>) {
  %0 = arith.constant -1 : i64
  affine.store %0, %place[0] : memref<1xi64>
  affine.for %i = 0 to %n {
    %v = affine.load %x[%i] : memref<?xi8>
    %1 = affine.load %least[0] : memref<1xi8>
    %2 = arith.cmpi sle, %v, %1 : i8
    scf.if %2 {
      affine.store %v, %least[0] : memref<1xi8>
      %3 = arith.index_cast %i : index to i64
      affine.store %3, %place[0] : memref<1xi64>
    }
  }
  return
}

// A sum under a condition on data.
// RUN: %check positive_sum --arg 5001 --arg random:5001 --arg random:1 %on-device
// CHECK-LABEL: in @positive_sum: offloaded
// CHECK-NEXT: kernel: streaming
func.func @positive_sum(%n: index, %x: memref<?xi32>, %sum: memref<1xi32>) {
  %0 = arith.constant 0 : i32
  affine.store %0, %sum[0] : memref<1xi32>
  affine.for %i = 0 to %n {
    %v = affine.load %x[%i] : memref<?xi32>
    %1 = arith.constant 0 : i32
    %2 = arith.cmpi sgt, %v, %1 : i32
    scf.if %2 {
      %3 = affine.load %sum[0] : memref<1xi32>
      %4 = arith.addi %3, %v : i32
      affine.store %4, %sum[0] : memref<1xi32>
    }
  }
  return
}

// The host runs the steps.
// RUN: %check power_iteration --arg 3 --arg 50 --arg random:50x50 --arg random:50 --arg random:50 %traffic 1 launches=9
// CHECK-LABEL: in @power_iteration: offloaded
// CHECK: kernel: streaming, {{.*}} host loops 1
func.func @power_iteration(%steps: index, %n: index, %A: memref<?x?xf64>, %x: memref<?xf64>, %y: memref<?xf64>) {
  affine.for %t = 0 to %steps {
    %squares = arith.constant 0.0 : f64
    %squares_1 = affine.for %i = 0 to %n iter_args(%squares_in = %squares) -> f64 {
      %sum = arith.constant 0.0 : f64
      %sum_1 = affine.for %j = 0 to %n iter_args(%sum_in = %sum) -> f64 {
        %0 = affine.load %A[%i, %j] : memref<?x?xf64>
        %1 = affine.load %x[%j] : memref<?xf64>
        %2 = arith.mulf %0, %1 fastmath<reassoc,contract,afn,arcp> : f64
        %sum_2 = arith.addf %sum_in, %2 fastmath<reassoc,contract,afn,arcp> : f64
        affine.yield %sum_2 : f64
      }
      affine.store %sum_1, %y[%i] : memref<?xf64>
      %3 = arith.mulf %sum_1, %sum_1 fastmath<reassoc,contract,afn,arcp> : f64
      %squares_2 = arith.addf %squares_in, %3 fastmath<reassoc,contract,afn,arcp> : f64
      affine.yield %squares_2 : f64
    }
    affine.for %i = 0 to %n {
      %4 = affine.load %y[%i] : memref<?xf64>
      %5 = math.rsqrt %squares_1 fastmath<reassoc,contract,afn,arcp> : f64
      %6 = arith.mulf %4, %5 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %6, %x[%i] : memref<?xf64>
    }
  }
  return
}
