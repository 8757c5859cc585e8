// Reductions along columns, alone and with those along rows.

// RUN: %explain | FileCheck %s

// Two sums in one pass, and a second pass that waits for them.
// RUN: %check standardise --arg 512 --arg 256 --arg random:512x256 --arg random:2x256 %traffic 524288 launches=3 loads=2.55 stores=1.1
// RUN: %check standardise --arg 1001 --arg 3 --arg random:1001x3 --arg random:2x3 %on-device
// RUN: %check standardise --arg 0 --arg 5 --arg random:0x5 --arg random:2x5 %on-device
// CHECK-LABEL: in @standardise: offloaded
// CHECK-NEXT: kernel: streaming
// CHECK-NEXT: for {{[0-9]+}} or more columns
// CHECK-NEXT: a block makes 2 passes over its columns
// CHECK: for other sizes
// CHECK-NEXT: leaves partial results for each column
func.func @standardise(%m: index, %n: index, %X: memref<?x?xf32>, %moments: memref<2x?xf32>) {
  %0 = arith.index_cast %m : index to i64
  %count = arith.sitofp %0 : i64 to f32
  affine.for %j = 0 to %n {
    %sum = arith.constant 0.0 : f32
    %squares = arith.constant 0.0 : f32
    %sum_1, %squares_1 = affine.for %i = 0 to %m iter_args(%sum_in = %sum, %squares_in = %squares) -> (f32, f32) {
      %x = affine.load %X[%i, %j] : memref<?x?xf32>
      %sum_2 = arith.addf %sum_in, %x fastmath<reassoc,contract,afn,arcp> : f32
      %1 = arith.mulf %x, %x fastmath<reassoc,contract,afn,arcp> : f32
      %squares_2 = arith.addf %squares_in, %1 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %sum_2, %squares_2 : f32, f32
    }
    %2 = arith.divf %sum_1, %count fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %2, %moments[0, %j] : memref<2x?xf32>
    %3 = arith.divf %squares_1, %count fastmath<reassoc,contract,afn,arcp> : f32
    affine.store %3, %moments[1, %j] : memref<2x?xf32>
  }
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %4 = affine.load %X[%i, %j] : memref<?x?xf32>
      %5 = affine.load %moments[0, %j] : memref<2x?xf32>
      %6 = arith.subf %4, %5 fastmath<reassoc,contract,afn,arcp> : f32
      %7 = affine.load %moments[1, %j] : memref<2x?xf32>
      %8 = arith.constant 1.0 : f32
      %9 = arith.addf %7, %8 fastmath<reassoc,contract,afn,arcp> : f32
      %10 = math.rsqrt %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = arith.mulf %6, %10 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %11, %X[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// A middle axis. With enough columns, a block takes all rows and there are no partial results.
// RUN: %check middle --arg 5 --arg 33 --arg 12 --arg random:5x33x12 --arg random:5x12 %traffic 1 launches=2
// RUN: sed 's/^  }$/& {terrace.least_columns = 1}/' %s | terrace run - --target sim --check --counters --entry middle \
// RUN:   --arg 8 --arg 16 --arg 256 --arg random:8x16x256 --arg random:8x256 %traffic 131072 launches=1 loads=1.07 width=16
// CHECK-LABEL: in @middle: offloaded
// CHECK-NEXT: kernel: streaming
func.func @middle(%l: index, %m: index, %n: index, %X: memref<?x?x?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %l {
    affine.for %j = 0 to %m {
      affine.for %k = 0 to %n {
        %0 = affine.load %Y[%i, %k] : memref<?x?xf32>
        %1 = affine.load %X[%i, %j, %k] : memref<?x?x?xf32>
        %2 = arith.maxnumf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %2, %Y[%i, %k] : memref<?x?xf32>
      }
    }
  }
  return
}

// The update joins the first product. The second needs all of that, and so a pass of its own.
// RUN: %check gemver --arg 256 --arg random:256x256 --arg random:256 --arg random:256 --arg random:256 --arg random:256 --arg random:256 --arg random:256 %traffic 524288 launches=3 loads=3.3 stores=1.1
// RUN: %check gemver --arg 37 --arg random:37x37 --arg random:37 --arg random:37 --arg random:37 --arg random:37 --arg random:37 --arg random:37 %on-device
// CHECK-LABEL: in @gemver: offloaded
// CHECK-NEXT: kernel: streaming
func.func @gemver(%n: index, %A: memref<?x?xf64>, %u: memref<?xf64>, %v: memref<?xf64>, %w: memref<?xf64>, %x: memref<?xf64>, %y: memref<?xf64>, %z: memref<?xf64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %0 = affine.load %A[%i, %j] : memref<?x?xf64>
      %1 = affine.load %u[%i] : memref<?xf64>
      %2 = affine.load %v[%j] : memref<?xf64>
      %3 = arith.mulf %1, %2 fastmath<reassoc,contract,afn,arcp> : f64
      %4 = arith.addf %0, %3 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %4, %A[%i, %j] : memref<?x?xf64>
    }
  }
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %5 = affine.load %x[%i] : memref<?xf64>
      %6 = affine.load %A[%j, %i] : memref<?x?xf64>
      %7 = affine.load %y[%j] : memref<?xf64>
      %8 = arith.mulf %6, %7 fastmath<reassoc,contract,afn,arcp> : f64
      %9 = arith.addf %5, %8 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %9, %x[%i] : memref<?xf64>
    }
  }
  affine.for %i = 0 to %n {
    %10 = affine.load %x[%i] : memref<?xf64>
    %11 = affine.load %z[%i] : memref<?xf64>
    %12 = arith.addf %10, %11 fastmath<reassoc,contract,afn,arcp> : f64
    affine.store %12, %x[%i] : memref<?xf64>
  }
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %13 = affine.load %w[%i] : memref<?xf64>
      %14 = affine.load %A[%i, %j] : memref<?x?xf64>
      %15 = affine.load %x[%j] : memref<?xf64>
      %16 = arith.mulf %14, %15 fastmath<reassoc,contract,afn,arcp> : f64
      %17 = arith.addf %13, %16 fastmath<reassoc,contract,afn,arcp> : f64
      affine.store %17, %w[%i] : memref<?xf64>
    }
  }
  return
}

// Both products in one loop over the rows.
// RUN: %check atax --arg 256 --arg 1024 --arg random:256x1024 --arg random:1024 --arg random:1024 --arg random:256 %traffic 1048576 launches=2 loads=1.3
// RUN: %check atax --arg 1000 --arg 10 --arg random:1000x10 --arg random:10 --arg random:10 --arg random:1000 %on-device
// CHECK-LABEL: in @atax: offloaded
// CHECK-NEXT: kernel: streaming
func.func @atax(%m: index, %n: index, %A: memref<?x?xf32>, %x: memref<?xf32>, %y: memref<?xf32>, %t: memref<?xf32>) {
  affine.for %j = 0 to %n {
    %0 = arith.constant 0.0 : f32
    affine.store %0, %y[%j] : memref<?xf32>
  }
  affine.for %i = 0 to %m {
    %1 = arith.constant 0.0 : f32
    affine.store %1, %t[%i] : memref<?xf32>
    affine.for %j = 0 to %n {
      %2 = affine.load %t[%i] : memref<?xf32>
      %3 = affine.load %A[%i, %j] : memref<?x?xf32>
      %4 = affine.load %x[%j] : memref<?xf32>
      %5 = arith.mulf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
      %6 = arith.addf %2, %5 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %6, %t[%i] : memref<?xf32>
    }
    affine.for %j = 0 to %n {
      %7 = affine.load %y[%j] : memref<?xf32>
      %8 = affine.load %A[%i, %j] : memref<?x?xf32>
      %9 = affine.load %t[%i] : memref<?xf32>
      %10 = arith.mulf %8, %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = arith.addf %7, %10 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %11, %y[%j] : memref<?xf32>
    }
  }
  return
}

// Sums along rows, then a store and sums along columns.
// RUN: %check norm_backward --arg 128 --arg 512 --arg random:128x512 --arg random:128x512 --arg random:512 --arg random:128x512 --arg random:512 --arg random:512 %traffic 262144 launches=2 loads=2.35 stores=1.1
// CHECK-LABEL: in @norm_backward: offloaded
// CHECK-NEXT: kernel: streaming
func.func @norm_backward(%m: index, %n: index, %X: memref<?x?xf32>, %dY: memref<?x?xf32>, %gain: memref<?xf32>, %dX: memref<?x?xf32>, %dgain: memref<?xf32>, %dbias: memref<?xf32>) {
  affine.for %i = 0 to %m {
    %a = arith.constant 0.0 : f32
    %b = arith.constant 0.0 : f32
    %a_1, %b_1 = affine.for %j = 0 to %n iter_args(%a_in = %a, %b_in = %b) -> (f32, f32) {
      %0 = affine.load %dY[%i, %j] : memref<?x?xf32>
      %1 = affine.load %gain[%j] : memref<?xf32>
      %2 = arith.mulf %0, %1 fastmath<reassoc,contract,afn,arcp> : f32
      %a_2 = arith.addf %a_in, %2 fastmath<reassoc,contract,afn,arcp> : f32
      %3 = affine.load %dY[%i, %j] : memref<?x?xf32>
      %4 = affine.load %gain[%j] : memref<?xf32>
      %5 = arith.mulf %3, %4 fastmath<reassoc,contract,afn,arcp> : f32
      %6 = affine.load %X[%i, %j] : memref<?x?xf32>
      %7 = arith.mulf %5, %6 fastmath<reassoc,contract,afn,arcp> : f32
      %b_2 = arith.addf %b_in, %7 fastmath<reassoc,contract,afn,arcp> : f32
      affine.yield %a_2, %b_2 : f32, f32
    }
    affine.for %j = 0 to %n {
      %8 = affine.load %dY[%i, %j] : memref<?x?xf32>
      %9 = affine.load %gain[%j] : memref<?xf32>
      %10 = arith.mulf %8, %9 fastmath<reassoc,contract,afn,arcp> : f32
      %11 = arith.subf %10, %a_1 fastmath<reassoc,contract,afn,arcp> : f32
      %12 = affine.load %X[%i, %j] : memref<?x?xf32>
      %13 = arith.mulf %b_1, %12 fastmath<reassoc,contract,afn,arcp> : f32
      %14 = arith.subf %11, %13 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %14, %dX[%i, %j] : memref<?x?xf32>
      %15 = affine.load %dgain[%j] : memref<?xf32>
      %16 = affine.load %dY[%i, %j] : memref<?x?xf32>
      %17 = affine.load %X[%i, %j] : memref<?x?xf32>
      %18 = arith.mulf %16, %17 fastmath<reassoc,contract,afn,arcp> : f32
      %19 = arith.addf %15, %18 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %19, %dgain[%j] : memref<?xf32>
      %20 = affine.load %dbias[%j] : memref<?xf32>
      %21 = affine.load %dY[%i, %j] : memref<?x?xf32>
      %22 = arith.addf %20, %21 fastmath<reassoc,contract,afn,arcp> : f32
      affine.store %22, %dbias[%j] : memref<?xf32>
    }
  }
  return
}

// A sum whose old value the next sweep needs is stored after that, and once, however many blocks share its row or column.
// RUN: %check late_stores --arg 3 --arg 3000 --arg random:3x3000 --arg random:3 --arg random:3000 --arg random:1 %on-device
// RUN: %check late_columns --arg 40 --arg 36 --arg random:40x36 --arg random:36 %on-device
func.func @late_stores(%m: index, %n: index, %X: memref<?x?xi32>, %r: memref<?xi32>, %c: memref<?xi32>, %total: memref<1xi32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %0 = affine.load %r[%i] : memref<?xi32>
      %1 = affine.load %X[%i, %j] : memref<?x?xi32>
      %2 = arith.addi %0, %1 : i32
      affine.store %2, %r[%i] : memref<?xi32>
    }
  }
  affine.for %i = 0 to %m {
    %3 = affine.load %total[0] : memref<1xi32>
    %4 = affine.load %r[%i] : memref<?xi32>
    %5 = arith.addi %3, %4 : i32
    affine.store %5, %total[0] : memref<1xi32>
  }
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %6 = affine.load %X[%i, %j] : memref<?x?xi32>
      %7 = affine.load %total[0] : memref<1xi32>
      %8 = affine.load %r[%i] : memref<?xi32>
      %9 = arith.muli %7, %8 : i32
      %10 = affine.load %c[%j] : memref<?xi32>
      %11 = arith.addi %9, %10 : i32
      %12 = arith.addi %6, %11 : i32
      affine.store %12, %X[%i, %j] : memref<?x?xi32>
    }
  }
  affine.for %i = 0 to %m {
    %13 = affine.load %r[%i] : memref<?xi32>
    %14 = affine.load %total[0] : memref<1xi32>
    %15 = arith.addi %13, %14 : i32
    affine.store %15, %r[%i] : memref<?xi32>
  }
  affine.for %j = 0 to %n {
    %16 = affine.load %c[%j] : memref<?xi32>
    %17 = affine.load %total[0] : memref<1xi32>
    %18 = arith.addi %16, %17 : i32
    affine.store %18, %c[%j] : memref<?xi32>
  }
  return
}

func.func @late_columns(%m: index, %n: index, %X: memref<?x?xi32>, %c: memref<?xi32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %0 = affine.load %c[%j] : memref<?xi32>
      %1 = affine.load %X[%i, %j] : memref<?x?xi32>
      %2 = arith.addi %0, %1 : i32
      affine.store %2, %c[%j] : memref<?xi32>
    }
  } {terrace.least_columns = 1}
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %3 = affine.load %X[%i, %j] : memref<?x?xi32>
      %4 = affine.load %c[%j] : memref<?xi32>
      %5 = arith.addi %3, %4 : i32
      affine.store %5, %X[%i, %j] : memref<?x?xi32>
    }
  }
  return
}

// With many columns, all passes over them share a launch.
// RUN: %check channel_softmax --arg 3 --arg 19 --arg 2820 --arg random:3x19x2820 --arg random:3x19x2820 \
// RUN:   %traffic 642960 launches=1 stores=1.05
// CHECK-LABEL: in @channel_softmax: offloaded
// CHECK: a block makes 3 passes over its columns
func.func @channel_softmax(%l: index, %m: index, %n: index, %X: memref<?x?x?xf32>, %Y: memref<?x?x?xf32>) {
  affine.for %i = 0 to %l {
    affine.for %k = 0 to %n {
      %top = arith.constant -1.0e+30 : f32
      %top_1 = affine.for %j = 0 to %m iter_args(%top_in = %top) -> f32 {
        %0 = affine.load %X[%i, %j, %k] : memref<?x?x?xf32>
        %top_2 = arith.maxnumf %top_in, %0 fastmath<reassoc,contract,afn,arcp> : f32
        affine.yield %top_2 : f32
      }
      %sum = arith.constant 0.0 : f32
      %sum_1 = affine.for %j = 0 to %m iter_args(%sum_in = %sum) -> f32 {
        %1 = affine.load %X[%i, %j, %k] : memref<?x?x?xf32>
        %2 = arith.subf %1, %top_1 fastmath<reassoc,contract,afn,arcp> : f32
        %3 = math.exp %2 fastmath<reassoc,contract,afn,arcp> : f32
        %sum_2 = arith.addf %sum_in, %3 fastmath<reassoc,contract,afn,arcp> : f32
        affine.yield %sum_2 : f32
      }
      affine.for %j = 0 to %m {
        %4 = affine.load %X[%i, %j, %k] : memref<?x?x?xf32>
        %5 = arith.subf %4, %top_1 fastmath<reassoc,contract,afn,arcp> : f32
        %6 = math.exp %5 fastmath<reassoc,contract,afn,arcp> : f32
        %7 = arith.divf %6, %sum_1 fastmath<reassoc,contract,afn,arcp> : f32
        affine.store %7, %Y[%i, %j, %k] : memref<?x?x?xf32>
      }
    }
  }
  return
}

// The columns that are left shrink with each step of the host's loop.
// RUN: %check orthogonalise --arg 40 --arg 7 --arg random:40x7 --arg random:7 %on-device
// CHECK-LABEL: in @orthogonalise: offloaded
// CHECK-NEXT: kernel: streaming
func.func @orthogonalise(%m: index, %n: index, %A: memref<?x?xf64>, %norms: memref<?xf64>) {
  affine.for %k = 0 to %n {
    %0 = arith.constant 0.0 : f64
    affine.store %0, %norms[%k] : memref<?xf64>
    affine.for %i = 0 to %m {
      %1 = affine.load %norms[%k] : memref<?xf64>
      %2 = affine.load %A[%i, %k] : memref<?x?xf64>
      %3 = affine.load %A[%i, %k] : memref<?x?xf64>
      %4 = arith.mulf %2, %3 fastmath<reassoc> : f64
      %5 = arith.addf %1, %4 fastmath<reassoc> : f64
      affine.store %5, %norms[%k] : memref<?xf64>
    }
    affine.for %j = affine_map<(d0) -> (d0 + 1)>(%k) to %n {
      %dot = arith.constant 0.0 : f64
      %dot_1 = affine.for %i = 0 to %m iter_args(%dot_in = %dot) -> f64 {
        %6 = affine.load %A[%i, %k] : memref<?x?xf64>
        %7 = affine.load %A[%i, %j] : memref<?x?xf64>
        %8 = arith.mulf %6, %7 fastmath<reassoc> : f64
        %dot_2 = arith.addf %dot_in, %8 fastmath<reassoc> : f64
        affine.yield %dot_2 : f64
      }
      affine.for %i = 0 to %m {
        %9 = affine.load %A[%i, %j] : memref<?x?xf64>
        %10 = affine.load %A[%i, %k] : memref<?x?xf64>
        %11 = arith.mulf %10, %dot_1 fastmath<reassoc> : f64
        %12 = affine.load %norms[%k] : memref<?xf64>
        %13 = arith.divf %11, %12 fastmath<reassoc> : f64
        %14 = arith.subf %9, %13 fastmath<reassoc> : f64
        affine.store %14, %A[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// A thread without columns does not divide by a row's value that it has not loaded.
// RUN: python3 -c "import numpy; numpy.save('%t.npy', numpy.arange(1, 21, dtype='i'))"
// RUN: %check weighted --arg 20 --arg 12 --arg random:20x12 --arg %t.npy --arg random:12 %on-device
func.func @weighted(%m: index, %n: index, %X: memref<?x?xi32>, %sizes: memref<?xi32>, %sums: memref<?xi32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %0 = affine.load %sums[%j] : memref<?xi32>
      %1 = affine.load %X[%i, %j] : memref<?x?xi32>
      %2 = affine.load %sizes[%i] : memref<?xi32>
      %3 = arith.constant 1000 : i32
      %4 = arith.divsi %3, %2 : i32
      %5 = arith.muli %1, %4 : i32
      %6 = arith.addi %0, %5 : i32
      affine.store %6, %sums[%j] : memref<?xi32>
    }
  }
  return
}
