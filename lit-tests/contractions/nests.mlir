// Products that are only a part of their nest.

// RUN: terrace explain %s --fast-math --offload always | FileCheck %s --implicit-check-not="kernel: {{looping|register}}"

// Two products into one sum are a contraction each.
// RUN: %check two_products \
// RUN:   --arg 19 --arg 21 --arg 23 --arg random:19x23 --arg random:23x21 --arg random:19x21 --arg random:21x21 --arg random:19x21 %on-device
// CHECK-LABEL: in @two_products: offloaded{{$}}
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
// CHECK: kernel: contraction
// CHECK-NEXT: version: mma.sync
func.func @two_products(%m: index, %n: index, %k: index, %X: memref<?x?xf64>, %W: memref<?x?xf64>, %H: memref<?x?xf64>, %U: memref<?x?xf64>, %Y: memref<?x?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %a = arith.constant 0.0 : f64
      %a_1 = affine.for %l = 0 to %k iter_args(%a_in = %a) -> f64 {
        %0 = affine.load %X[%i, %l] : memref<?x?xf64>
        %1 = affine.load %W[%l, %j] : memref<?x?xf64>
        %2 = arith.mulf %0, %1 : f64
        %a_2 = arith.addf %a_in, %2 : f64
        affine.yield %a_2 : f64
      }
      %a_3 = affine.for %l = 0 to %n iter_args(%a_in_1 = %a_1) -> f64 {
        %3 = affine.load %H[%i, %l] : memref<?x?xf64>
        %4 = affine.load %U[%l, %j] : memref<?x?xf64>
        %5 = arith.mulf %3, %4 : f64
        %a_4 = arith.addf %a_in_1, %5 : f64
        affine.yield %a_4 : f64
      }
      %6 = math.tanh %a_3 : f64
      affine.store %6, %Y[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// So are two sums of one loop. Each takes its start along, and the second the epilogue.
// RUN: %check gated \
// RUN:   --arg 19 --arg 21 --arg 23 --arg random:19x23 --arg random:21x23 --arg random:21x23 --arg random:19x21 %on-device
// CHECK-LABEL: in @gated: offloaded{{$}}
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: wgmma
// CHECK-NOT: kernel: elementwise
// CHECK: kernel: contraction
// CHECK-NEXT: version: wgmma
// CHECK-NOT: kernel
func.func @gated(%m: index, %n: index, %k: index, %X: memref<?x?xf16>, %W: memref<?x?xf16>, %U: memref<?x?xf16>, %Y: memref<?x?xf16>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %a = arith.constant 0.0 : f32
      %b = arith.constant 0.0 : f32
      %a_1, %b_1 = affine.for %l = 0 to %k iter_args(%a_in = %a, %b_in = %b) -> (f32, f32) {
        %0 = affine.load %X[%i, %l] : memref<?x?xf16>
        %1 = arith.extf %0 : f16 to f32
        %2 = affine.load %W[%j, %l] : memref<?x?xf16>
        %3 = arith.extf %2 : f16 to f32
        %4 = arith.mulf %1, %3 : f32
        %a_2 = arith.addf %a_in, %4 : f32
        %5 = affine.load %X[%i, %l] : memref<?x?xf16>
        %6 = arith.extf %5 : f16 to f32
        %7 = affine.load %U[%j, %l] : memref<?x?xf16>
        %8 = arith.extf %7 : f16 to f32
        %9 = arith.mulf %6, %8 : f32
        %b_2 = arith.addf %b_in, %9 : f32
        affine.yield %a_2, %b_2 : f32, f32
      }
      %10 = arith.negf %a_1 : f32
      %11 = math.exp %10 : f32
      %12 = arith.constant 1.0 : f32
      %13 = arith.addf %12, %11 : f32
      %14 = arith.divf %a_1, %13 : f32
      %15 = arith.mulf %14, %b_1 : f32
      %16 = arith.truncf %15 : f32 to f16
      affine.store %16, %Y[%i, %j] : memref<?x?xf16>
    }
  }
  return
}

// A mirror image is written by a kernel of its own.
// RUN: %check covariance --arg 19 --arg 21 --arg 21.0 --arg random:21x19 --arg random:19x19 --arg random:19 %on-device
// CHECK-LABEL: in @covariance: offloaded{{$}}
// CHECK: kernel: contraction
// CHECK-NEXT: version: mma.sync
// CHECK: kernel: elementwise
func.func @covariance(%m: index, %n: index, %fn: f64, %data: memref<?x?xf64>, %cov: memref<?x?xf64>, %mean: memref<?xf64>) {
  affine.for %j = 0 to %m {
    %0 = arith.constant 0.0 : f64
    affine.store %0, %mean[%j] : memref<?xf64>
    affine.for %i = 0 to %n {
      %1 = affine.load %mean[%j] : memref<?xf64>
      %2 = affine.load %data[%i, %j] : memref<?x?xf64>
      %3 = arith.addf %1, %2 : f64
      affine.store %3, %mean[%j] : memref<?xf64>
    }
    %4 = affine.load %mean[%j] : memref<?xf64>
    %5 = arith.divf %4, %fn : f64
    affine.store %5, %mean[%j] : memref<?xf64>
  }
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %m {
      %6 = affine.load %data[%i, %j] : memref<?x?xf64>
      %7 = affine.load %mean[%j] : memref<?xf64>
      %8 = arith.subf %6, %7 : f64
      affine.store %8, %data[%i, %j] : memref<?x?xf64>
    }
  }
  affine.for %i = 0 to %m {
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to %m {
      %9 = arith.constant 0.0 : f64
      affine.store %9, %cov[%i, %j] : memref<?x?xf64>
      affine.for %k = 0 to %n {
        %10 = affine.load %cov[%i, %j] : memref<?x?xf64>
        %11 = affine.load %data[%k, %i] : memref<?x?xf64>
        %12 = affine.load %data[%k, %j] : memref<?x?xf64>
        %13 = arith.mulf %11, %12 : f64
        %14 = arith.addf %10, %13 : f64
        affine.store %14, %cov[%i, %j] : memref<?x?xf64>
      }
      %15 = affine.load %cov[%i, %j] : memref<?x?xf64>
      %16 = arith.constant 1.0 : f64
      %17 = arith.subf %fn, %16 : f64
      %18 = arith.divf %15, %17 : f64
      affine.store %18, %cov[%i, %j] : memref<?x?xf64>
      %19 = affine.load %cov[%i, %j] : memref<?x?xf64>
      affine.store %19, %cov[%j, %i] : memref<?x?xf64>
    }
  }
  return
}

// Each triangle of a symmetric matrix is a product.
// RUN: %check symmetric \
// RUN:   --arg 19 --arg 21 --arg 1.5 --arg 0.5 --arg random:19x21 --arg random:19x19 --arg random:19x21 %on-device
// CHECK-LABEL: in @symmetric: offloaded{{$}}
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
// CHECK: kernel: contraction
// CHECK-NEXT: version: mma.sync
func.func @symmetric(%m: index, %n: index, %al: f64, %be: f64, %C: memref<?x?xf64>, %A: memref<?x?xf64>, %B: memref<?x?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %t = arith.constant 0.0 : f64
      %t_1 = affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) iter_args(%t_in = %t) -> f64 {
        %0 = affine.load %C[%k, %j] : memref<?x?xf64>
        %1 = affine.load %B[%i, %j] : memref<?x?xf64>
        %2 = arith.mulf %al, %1 : f64
        %3 = affine.load %A[%i, %k] : memref<?x?xf64>
        %4 = arith.mulf %2, %3 : f64
        %5 = arith.addf %0, %4 : f64
        affine.store %5, %C[%k, %j] : memref<?x?xf64>
        %6 = affine.load %B[%k, %j] : memref<?x?xf64>
        %7 = affine.load %A[%i, %k] : memref<?x?xf64>
        %8 = arith.mulf %6, %7 : f64
        %t_2 = arith.addf %t_in, %8 : f64
        affine.yield %t_2 : f64
      }
      %9 = affine.load %C[%i, %j] : memref<?x?xf64>
      %10 = arith.mulf %be, %9 : f64
      %11 = affine.load %B[%i, %j] : memref<?x?xf64>
      %12 = arith.mulf %al, %11 : f64
      %13 = affine.load %A[%i, %i] : memref<?x?xf64>
      %14 = arith.mulf %12, %13 : f64
      %15 = arith.addf %10, %14 : f64
      %16 = arith.mulf %al, %t_1 : f64
      %17 = arith.addf %15, %16 : f64
      affine.store %17, %C[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// The rows are independent, but a launch for each step is faster than a thread for each row.
// RUN: %check recurrent \
// RUN:   --arg 3 --arg 19 --arg 21 --arg random:4x19x21 --arg random:21x21 --arg random:3x19x21 %on-device
// CHECK-LABEL: in @recurrent: offloaded{{$}}
// CHECK: kernel: contraction, {{.*}} host loops 1
func.func @recurrent(%t: index, %m: index, %n: index, %H: memref<?x?x?xf32>, %W: memref<?x?xf32>, %X: memref<?x?x?xf32>) {
  affine.for %s = 0 to %t {
    affine.for %i = 0 to %m {
      affine.for %j = 0 to %n {
        %a = affine.load %X[%s, %i, %j] : memref<?x?x?xf32>
        %a_1 = affine.for %k = 0 to %n iter_args(%a_in = %a) -> f32 {
          %0 = affine.load %H[%s, %i, %k] : memref<?x?x?xf32>
          %1 = affine.load %W[%k, %j] : memref<?x?xf32>
          %2 = arith.mulf %0, %1 : f32
          %a_2 = arith.addf %a_in, %2 : f32
          affine.yield %a_2 : f32
        }
        %3 = math.tanh %a_1 : f32
        affine.store %3, %H[%s + 1, %i, %j] : memref<?x?x?xf32>
      }
    }
  }
  return
}

// The distances stay on chip, and the first of the nearest centres wins.
// RUN: %check nearest --arg 70 --arg 150 --arg 9 --arg random:70x9 --arg random:150x9 --arg random:70 %on-device
// RUN: %check nearest --arg 70 --arg 0 --arg 9 --arg random:70x9 --arg random:0x9 --arg random:70 %on-device
// CHECK-LABEL: in @nearest: offloaded{{$}}
// CHECK: kernel: contraction
// CHECK: a block sweeps its rows
func.func @nearest(%n: index, %c: index, %d: index, %P: memref<?x?xf32>, %M: memref<?x?xf32>, %best: memref<?xi32>) {
  affine.for %i = 0 to %n {
    %m = arith.constant 1.0e+30 : f32
    %a = arith.constant 0 : i32
    %a_1, %m_1 = affine.for %j = 0 to %c iter_args(%a_in = %a, %m_in = %m) -> (i32, f32) {
      %s = arith.constant 0.0 : f32
      %s_1 = affine.for %k = 0 to %d iter_args(%s_in = %s) -> f32 {
        %0 = affine.load %P[%i, %k] : memref<?x?xf32>
        %1 = affine.load %M[%j, %k] : memref<?x?xf32>
        %2 = arith.subf %0, %1 : f32
        %3 = affine.load %P[%i, %k] : memref<?x?xf32>
        %4 = affine.load %M[%j, %k] : memref<?x?xf32>
        %5 = arith.subf %3, %4 : f32
        %6 = arith.mulf %2, %5 : f32
        %s_2 = arith.addf %s_in, %6 : f32
        affine.yield %s_2 : f32
      }
      %7 = arith.cmpf olt, %s_1, %m_in : f32
      %8 = arith.index_cast %j : index to i32
      %a_2 = arith.select %7, %8, %a_in : i32
      %9 = arith.cmpf olt, %s_1, %m_in : f32
      %m_2 = arith.select %9, %s_1, %m_in : f32
      affine.yield %a_2, %m_2 : i32, f32
    }
    affine.store %a_1, %best[%i] : memref<?xi32>
  }
  return
}

// The loop that sweeps may be the outer one.
// RUN: %check by_columns \
// RUN:   --arg 70 --arg 150 --arg 19 --arg random:70x19 --arg random:150x19 --arg random:150 --arg random:70 %on-device
// CHECK-LABEL: in @by_columns: offloaded{{$}}
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
// CHECK: a block sweeps its rows
func.func @by_columns(%n: index, %c: index, %d: index, %P: memref<?x?xf64>, %M: memref<?x?xf64>, %w: memref<?xf64>, %y: memref<?xf64>) {
  affine.for %j = 0 to %c {
    affine.for %i = 0 to %n {
      %s = arith.constant 0.0 : f64
      %s_1 = affine.for %k = 0 to %d iter_args(%s_in = %s) -> f64 {
        %0 = affine.load %P[%i, %k] : memref<?x?xf64>
        %1 = affine.load %M[%j, %k] : memref<?x?xf64>
        %2 = arith.mulf %0, %1 : f64
        %s_2 = arith.addf %s_in, %2 : f64
        affine.yield %s_2 : f64
      }
      %3 = affine.load %y[%i] : memref<?xf64>
      %4 = affine.load %w[%j] : memref<?xf64>
      %5 = arith.mulf %4, %s_1 : f64
      %6 = arith.mulf %5, %s_1 : f64
      %7 = arith.addf %3, %6 : f64
      affine.store %7, %y[%i] : memref<?xf64>
    }
  }
  return
}

// The terms of a complex product differ in sign.
// RUN: %check zgemm --arg 19 --arg 21 --arg 23 --arg=random:{19x23,19x23,23x21,23x21,19x21,19x21} %on-device
// CHECK-LABEL: in @zgemm: offloaded{{$}}
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
func.func @zgemm(%m: index, %n: index, %k: index, %Ar: memref<?x?xf64>, %Ai: memref<?x?xf64>, %Br: memref<?x?xf64>, %Bi: memref<?x?xf64>, %Cr: memref<?x?xf64>, %Ci: memref<?x?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.for %l = 0 to %k {
        %0 = affine.load %Cr[%i, %j] : memref<?x?xf64>
        %1 = affine.load %Ar[%i, %l] : memref<?x?xf64>
        %2 = affine.load %Br[%l, %j] : memref<?x?xf64>
        %3 = arith.mulf %1, %2 : f64
        %4 = affine.load %Ai[%i, %l] : memref<?x?xf64>
        %5 = affine.load %Bi[%l, %j] : memref<?x?xf64>
        %6 = arith.mulf %4, %5 : f64
        %7 = arith.subf %3, %6 : f64
        %8 = arith.addf %0, %7 : f64
        affine.store %8, %Cr[%i, %j] : memref<?x?xf64>
        %9 = affine.load %Ci[%i, %j] : memref<?x?xf64>
        %10 = affine.load %Ar[%i, %l] : memref<?x?xf64>
        %11 = affine.load %Bi[%l, %j] : memref<?x?xf64>
        %12 = arith.mulf %10, %11 : f64
        %13 = affine.load %Ai[%i, %l] : memref<?x?xf64>
        %14 = affine.load %Br[%l, %j] : memref<?x?xf64>
        %15 = arith.mulf %13, %14 : f64
        %16 = arith.addf %12, %15 : f64
        %17 = arith.addf %9, %16 : f64
        affine.store %17, %Ci[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}
