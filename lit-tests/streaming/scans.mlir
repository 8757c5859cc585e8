// Running results along rows.

// RUN: %explain 2>&1 | FileCheck %s

// A row gets part of a warp, several warps, or many blocks that each go on from the sums of those before.
// RUN: %check running_sums --arg 37 --arg 11 --arg random:37x11 --arg random:37x11 %on-device
// RUN: %check running_sums --arg 3 --arg 0 --arg random:3x0 --arg random:3x0
// RUN: %check running_sums --arg 2 --arg 3000 --arg random:2x3000 --arg random:2x3000 %traffic 24000 launches=1 loads=1 stores=1 width=15
// RUN: %check running_sums --arg 2 --arg 20001 --arg random:2x20001 --arg random:2x20001 %traffic 160008 launches=2 loads=2.3 stores=1.15
// RUN: sed 's/^  }$/& {terrace.longest_row = 0, terrace.least_rows = 1}/' %s > %t.mlir
// RUN: terrace run %t.mlir --target sim --check --counters --entry running_sums --arg 1 --arg 40000 --arg random:1x40000 --arg random:1x40000 \
// RUN:   %traffic 160000 launches=1 loads=1 stores=1
// CHECK-LABEL: in @running_sums: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK: scans each row
func.func @running_sums(%m: index, %n: index, %X: memref<?x?xi32>, %Y: memref<?x?xi32>) {
  affine.for %i = 0 to %m {
    %sum = arith.constant 0 : i32
    %sum_1 = affine.for %j = 0 to %n iter_args(%sum_in = %sum) -> i32 {
      %0 = affine.load %X[%i, %j] : memref<?x?xi32>
      %sum_2 = arith.addi %sum_in, %0 : i32
      affine.store %sum_2, %Y[%i, %j] : memref<?x?xi32>
      affine.yield %sum_2 : i32
    }
  }
  return
}

// The output itself carries the result, and no flag is needed for a maximum.
// RUN: %check peaks --arg 5 --arg 700 --arg random:5x700 %on-device
// RUN: %check peaks --arg 2 --arg 17001 --arg random:2x17001 %on-device
// CHECK-LABEL: in @peaks: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK: scans each row
func.func @peaks(%m: index, %n: index, %X: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 1 to %n {
      %0 = affine.load %X[%i, %j - 1] : memref<?x?xf32>
      %1 = affine.load %X[%i, %j] : memref<?x?xf32>
      %2 = arith.maxnumf %0, %1 : f32
      affine.store %2, %X[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// Where each positive element goes if the others are dropped, and how many there are. A block has several chunks.
// RUN: %check places --arg 30000 --arg random:30000 --arg random:30000 --arg random:1 %on-device
// CHECK-LABEL: in @places: offloaded
// CHECK: scans the whole
func.func @places(%n: index, %X: memref<?xf64>, %P: memref<?xi32>, %total: memref<1xi32>) {
  %count = arith.constant 0 : i32
  %count_1 = affine.for %j = 0 to %n iter_args(%count_in = %count) -> i32 {
    affine.store %count_in, %P[%j] : memref<?xi32>
    %0 = affine.load %X[%j] : memref<?xf64>
    %1 = arith.constant 0.5 : f64
    %2 = arith.cmpf ogt, %0, %1 : f64
    %3 = arith.constant 1 : i32
    %4 = arith.addi %count_in, %3 : i32
    %count_2 = arith.select %2, %4, %count_in : i32
    affine.yield %count_2 : i32
  }
  affine.store %count_1, %total[0] : memref<1xi32>
  return
}

// A float sum without `reassoc` keeps its order.
// CHECK-LABEL: in @in_order: offloaded
// CHECK-NEXT: kernel: looping
func.func @in_order(%m: index, %n: index, %X: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 1 to %n {
      %0 = affine.load %X[%i, %j] : memref<?x?xf32>
      %1 = affine.load %X[%i, %j - 1] : memref<?x?xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %X[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// The scan along the rows does not wait for that down the columns to be taken too.
// RUN: %check areas --arg 20 --arg 300 --arg random:20x300 %on-device
// CHECK-LABEL: in @areas: offloaded
// CHECK-NEXT: kernel: streaming
func.func @areas(%m: index, %n: index, %X: memref<?x?xi64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 1 to %n {
      %0 = affine.load %X[%i, %j] : memref<?x?xi64>
      %1 = affine.load %X[%i, %j - 1] : memref<?x?xi64>
      %2 = arith.addi %0, %1 : i64
      affine.store %2, %X[%i, %j] : memref<?x?xi64>
    }
  }
  affine.for %i = 1 to %m {
    affine.for %j = 0 to %n {
      %3 = affine.load %X[%i, %j] : memref<?x?xi64>
      %4 = affine.load %X[%i - 1, %j] : memref<?x?xi64>
      %5 = arith.addi %3, %4 : i64
      affine.store %5, %X[%i, %j] : memref<?x?xi64>
    }
  }
  return
}

// An array holds the running sum, and ends with each row's total.
// RUN: %check in_array --arg 8 --arg 1024 --arg=random:{8x1024,8,8x1024} %traffic 32768 launches=1 loads=1 stores=1.01
// RUN: %check in_array --arg 37 --arg 11 --arg=random:{37x11,37,37x11} %on-device
// RUN: %check in_array --arg 3 --arg 0 --arg=random:{3x0,3,3x0} %on-device
// CHECK-LABEL: in @in_array: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK: scans each row
func.func @in_array(%m: index, %n: index, %X: memref<?x?xf32>, %S: memref<?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    %0 = arith.constant 0.0 : f32
    affine.store %0, %S[%i] : memref<?xf32>
    affine.for %j = 0 to %n {
      %1 = affine.load %S[%i] : memref<?xf32>
      %2 = affine.load %X[%i, %j] : memref<?x?xf32>
      %3 = arith.addf %1, %2 fastmath<reassoc> : f32
      affine.store %3, %S[%i] : memref<?xf32>
      %4 = affine.load %S[%i] : memref<?xf32>
      affine.store %4, %Y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
