// Reductions next to a product in one nest.

// RUN: %explain | FileCheck %s
// RUN: %explain --threads 32 | FileCheck %s --check-prefix CHOSEN --implicit-check-not 'kernel: streaming'
// CHOSEN: kernel: looping

// The second launch reads the product and %X once, 16 bytes at a time.
// RUN: %check quadratic_form --arg 8 --arg 64 --arg=random:{8x64,64x64,8} 2>&1 | FileCheck %s --check-prefix ONCE
// ONCE: barriers=0 load-requests=20 load-sectors=260 {{.*}} shared-requests=0
// ONCE-NEXT: all kernels: launches=2
// RUN: %check quadratic_form --arg 37 --arg 11 --arg=random:{37x11,11x11,37} %on-device
// RUN: %check quadratic_form --arg 3 --arg 0 --arg=random:{3x0,0x0,3}
// CHECK-LABEL: in @quadratic_form: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK-NOT: kernel: looping
// CHECK: kernel: streaming
// CHECK-NEXT: for rows of at most
// CHECK-NEXT: reduces each row
// CHECK-NEXT: 2 elements an access
func.func @quadratic_form(%m: index, %n: index, %X: memref<?x?xf64>, %A: memref<?x?xf64>, %y: memref<?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %t = arith.constant 0.0 : f64
      %t_1 = affine.for %k = 0 to %n iter_args(%t_in = %t) -> f64 {
        %0 = affine.load %A[%j, %k] : memref<?x?xf64>
        %1 = affine.load %X[%i, %k] : memref<?x?xf64>
        %2 = arith.mulf %0, %1 : f64
        %t_2 = arith.addf %t_in, %2 fastmath<reassoc> : f64
        affine.yield %t_2 : f64
      }
      %3 = affine.load %y[%i] : memref<?xf64>
      %4 = affine.load %X[%i, %j] : memref<?x?xf64>
      %5 = arith.mulf %t_1, %4 : f64
      %6 = arith.addf %3, %5 fastmath<reassoc> : f64
      affine.store %6, %y[%i] : memref<?xf64>
    }
  }
  return
}

// The host goes through chunks of heads and rows, of which the last are short.
// RUN: %check attention --arg 17 --arg 7 --arg 3 --arg=random:{17x7x3,17x7x3,17x7x3,7,17x7x3} %traffic 1 launches=7
// RUN: %check attention --arg 2 --arg 0 --arg 3 --arg=random:{2x0x3,2x0x3,2x0x3,0,2x0x3}
// CHECK-LABEL: in @attention: offloaded
// CHECK-NEXT: kernel: contraction, {{.*}} host loops 2
// CHECK-NOT: kernel: looping
// CHECK: kernel: streaming, {{.*}} host loops 2
// CHECK-NEXT: for rows of at most
// CHECK-NEXT: a row stays in registers for 2 passes
// CHECK: kernel: contraction, {{.*}} host loops 2
func.func @attention(%h: index, %n: index, %d: index, %Q: memref<?x?x?xf32>, %K: memref<?x?x?xf32>, %V: memref<?x?x?xf32>, %S: memref<?xf32>, %O: memref<?x?x?xf32>) {
  affine.for %b = 0 to %h {
    affine.for %i = 0 to %n {
      %m = arith.constant -1.0e+30 : f32
      %m_1 = affine.for %j = 0 to %n iter_args(%m_in = %m) -> f32 {
        %s = arith.constant 0.0 : f32
        %s_1 = affine.for %k = 0 to %d iter_args(%s_in = %s) -> f32 {
          %0 = affine.load %Q[%b, %i, %k] : memref<?x?x?xf32>
          %1 = affine.load %K[%b, %j, %k] : memref<?x?x?xf32>
          %2 = arith.mulf %0, %1 : f32
          %s_2 = arith.addf %s_in, %2 fastmath<reassoc> : f32
          affine.yield %s_2 : f32
        }
        affine.store %s_1, %S[%j] : memref<?xf32>
        %m_2 = arith.maxnumf %m_in, %s_1 : f32
        affine.yield %m_2 : f32
      }
      %z = arith.constant 0.0 : f32
      %z_1 = affine.for %j = 0 to %n iter_args(%z_in = %z) -> f32 {
        %3 = affine.load %S[%j] : memref<?xf32>
        %4 = arith.subf %3, %m_1 : f32
        %e = math.exp %4 : f32
        affine.store %e, %S[%j] : memref<?xf32>
        %z_2 = arith.addf %z_in, %e fastmath<reassoc> : f32
        affine.yield %z_2 : f32
      }
      affine.for %k = 0 to %d {
        %o = arith.constant 0.0 : f32
        %o_1 = affine.for %j = 0 to %n iter_args(%o_in = %o) -> f32 {
          %5 = affine.load %S[%j] : memref<?xf32>
          %6 = affine.load %V[%b, %j, %k] : memref<?x?x?xf32>
          %7 = arith.mulf %5, %6 : f32
          %o_2 = arith.addf %o_in, %7 fastmath<reassoc> : f32
          affine.yield %o_2 : f32
        }
        %8 = arith.divf %o_1, %z_1 : f32
        affine.store %8, %O[%b, %i, %k] : memref<?x?x?xf32>
      }
    }
  }
  return
}

// The host runs the inner of the two outer loops.
// RUN: %check recurrent --arg 5 --arg 3 --arg 19 --arg=random:{19x19,5x4x19} %traffic 1 launches=8
// RUN: %check recurrent --arg 5 --arg 3 --arg 0 --arg=random:{0x0,5x4x0}
// CHECK-LABEL: in @recurrent: offloaded
// CHECK: kernel: contraction, {{.*}} host loops 1
// CHECK-NOT: kernel: looping
// CHECK: kernel: streaming, {{.*}} host loops 1
func.func @recurrent(%m: index, %steps: index, %n: index, %W: memref<?x?xf32>, %H: memref<?x?x?xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to %m {
    affine.for %t = 0 to %steps {
      affine.for %j = 0 to %n {
        %sum = affine.for %k = 0 to %n iter_args(%so_far = %zero) -> f32 {
          %h = affine.load %H[%i, %t, %k] : memref<?x?x?xf32>
          %w = affine.load %W[%k, %j] : memref<?x?xf32>
          %term = arith.mulf %h, %w : f32
          %next = arith.addf %so_far, %term : f32
          affine.yield %next : f32
        }
        affine.store %sum, %H[%i, %t + 1, %j] : memref<?x?x?xf32>
      }
      %greatest = affine.for %j = 0 to %n iter_args(%so_far = %zero) -> f32 {
        %h = affine.load %H[%i, %t + 1, %j] : memref<?x?x?xf32>
        %next = arith.maximumf %so_far, %h : f32
        affine.yield %next : f32
      }
      affine.for %j = 0 to %n {
        %h = affine.load %H[%i, %t + 1, %j] : memref<?x?x?xf32>
        %lower = arith.subf %h, %greatest : f32
        affine.store %lower, %H[%i, %t + 1, %j] : memref<?x?x?xf32>
      }
    }
  }
  return
}

// The outer loop only adds to a total, so it needs no launches for each of its iterations.
// RUN: %check all_distances --arg 37 --arg 11 --arg=random:{37x11,1} %on-device
// RUN: %check all_distances --arg 0 --arg 11 --arg=random:{0x11,1}
// CHECK-LABEL: in @all_distances: offloaded
// CHECK-NOT: kernel: streaming
// CHECK: kernel: contraction
func.func @all_distances(%n: index, %d: index, %P: memref<?x?xf32>, %y: memref<?xf32>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      %s = arith.constant 0.0 : f32
      %s_1 = affine.for %k = 0 to %d iter_args(%s_in = %s) -> f32 {
        %0 = affine.load %P[%i, %k] : memref<?x?xf32>
        %1 = affine.load %P[%j, %k] : memref<?x?xf32>
        %2 = arith.subf %0, %1 : f32
        %6 = arith.mulf %2, %2 : f32
        %s_2 = arith.addf %s_in, %6 fastmath<reassoc> : f32
        affine.yield %s_2 : f32
      }
      %7 = affine.load %y[0] : memref<?xf32>
      %8 = math.sqrt %s_1 : f32
      %9 = arith.addf %7, %8 fastmath<reassoc> : f32
      affine.store %9, %y[0] : memref<?xf32>
    }
  }
  return
}
