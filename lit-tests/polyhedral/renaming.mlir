// Loops whose iterations are tied only by the storage that they share.

// RUN: %explain | FileCheck %s

// Each row gets its own copy of the scratch array, which ends with the last row's values.
// RUN: %check scratch_row --arg 5 --arg 7 --arg 19 --arg random:5x7x19 --arg random:19x19 --arg random:19 %on-device
// RUN: %check scratch_row --arg 5 --arg 0 --arg 19 --arg random:5x0x19 --arg random:19x19 --arg random:19
// CHECK-LABEL: in @scratch_row: offloaded{{$}}
// CHECK-NEXT: kernel: contraction, {{.*}} barriers 1{{$}}
func.func @scratch_row(%nr: index, %nq: index, %np: index, %A: memref<?x?x?xf64>, %C: memref<?x?xf64>, %s: memref<?xf64>) {
  affine.for %r = 0 to %nr {
    affine.for %q = 0 to %nq {
      affine.for %p = 0 to %np {
        %0 = arith.constant 0.0 : f64
        affine.store %0, %s[%p] : memref<?xf64>
        affine.for %t = 0 to %np {
          %1 = affine.load %s[%p] : memref<?xf64>
          %2 = affine.load %A[%r, %q, %t] : memref<?x?x?xf64>
          %3 = affine.load %C[%t, %p] : memref<?x?xf64>
          %4 = arith.mulf %2, %3 : f64
          %5 = arith.addf %1, %4 : f64
          affine.store %5, %s[%p] : memref<?xf64>
        }
      }
      affine.for %p = 0 to %np {
        %6 = affine.load %s[%p] : memref<?xf64>
        affine.store %6, %A[%r, %q, %p] : memref<?x?x?xf64>
      }
    }
  }
  return
}

// Each row is made from the old values of the rows below it, which a snapshot keeps.
// RUN: %check triangular_in_place --arg 19 --arg 21 --arg 1.5 --arg random:19x19 --arg random:19x21 %on-device
// CHECK-LABEL: in @triangular_in_place: offloaded{{$}}
// CHECK-NEXT: kernel: elementwise
// CHECK: kernel: contraction
func.func @triangular_in_place(%m: index, %n: index, %al: f64, %A: memref<?x?xf64>, %B: memref<?x?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.for %k = affine_map<(d0) -> (d0 + 1)>(%i) to %m {
        %0 = affine.load %B[%i, %j] : memref<?x?xf64>
        %1 = affine.load %A[%k, %i] : memref<?x?xf64>
        %2 = affine.load %B[%k, %j] : memref<?x?xf64>
        %3 = arith.mulf %1, %2 : f64
        %4 = arith.addf %0, %3 : f64
        affine.store %4, %B[%i, %j] : memref<?x?xf64>
      }
      %5 = affine.load %B[%i, %j] : memref<?x?xf64>
      %6 = arith.mulf %al, %5 : f64
      affine.store %6, %B[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// The snapshot of each row is as large as that row.
// RUN: %check differences --arg 19 --arg 45 --arg random:19x45 %on-device
// CHECK-LABEL: in @differences: offloaded{{$}}
// CHECK-NEXT: kernel: elementwise
// CHECK: kernel: elementwise
func.func @differences(%m: index, %n: index, %a: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %0 = affine.load %a[%i, %j + 1] : memref<?x?xf32>
      %1 = affine.load %a[%i, %j] : memref<?x?xf32>
      %2 = arith.subf %0, %1 : f32
      affine.store %2, %a[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// The value of the iteration before is a true dependence.
// CHECK-LABEL: in @running: not offloaded: each iteration depends on an earlier one
func.func @running(%n: index, %a: memref<?xf32>) {
  affine.for %i = 1 to %n {
    %before = affine.load %a[%i - 1] : memref<?xf32>
    %after = affine.load %a[%i + 1] : memref<?xf32>
    %difference = arith.subf %after, %before : f32
    affine.store %difference, %a[%i] : memref<?xf32>
  }
  return
}

// A copy of the hidden layer for each row would be larger than any array here, so the rows go a chunk at a time.
// RUN: %check layers --arg 16400 --arg 5 --arg 3 --arg=random:{16400x3,3x5,5x3,5,16400x3} 2>&1 \
// RUN:   | grep '^all kernels: launches=5 '
// Without room for the copies, the nest runs on the host.
// RUN: %build-mock && %emulate MOCK_CUDA_MEMORY=1000000 terrace run %s --target cuda --offload always --check \
// RUN:   --entry layers --arg 600 --arg 500 --arg 3 --arg=random:{600x3,3x500,500x3,500,600x3} 2>&1 | grep 'all on the host'
// CHECK-LABEL: in @layers: offloaded{{$}}
// CHECK-NEXT: kernel: contraction, {{.*}} host loops 1
func.func @layers(%m: index, %n: index, %k: index, %X: memref<?x?xf32>, %W: memref<?x?xf32>, %U: memref<?x?xf32>, %t: memref<?xf32>, %Y: memref<?x?xf32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %s = arith.constant 0.0 : f32
      %s_1 = affine.for %l = 0 to %k iter_args(%s_in = %s) -> f32 {
        %0 = affine.load %X[%i, %l] : memref<?x?xf32>
        %1 = affine.load %W[%l, %j] : memref<?x?xf32>
        %2 = arith.mulf %0, %1 : f32
        %s_2 = arith.addf %s_in, %2 : f32
        affine.yield %s_2 : f32
      }
      %3 = arith.constant 0.0 : f32
      %4 = arith.maxnumf %s_1, %3 : f32
      affine.store %4, %t[%j] : memref<?xf32>
    }
    affine.for %l = 0 to %k {
      %s_3 = arith.constant 0.0 : f32
      %s_4 = affine.for %j = 0 to %n iter_args(%s_in_1 = %s_3) -> f32 {
        %5 = affine.load %t[%j] : memref<?xf32>
        %6 = affine.load %U[%j, %l] : memref<?x?xf32>
        %7 = arith.mulf %5, %6 : f32
        %s_5 = arith.addf %s_in_1, %7 : f32
        affine.yield %s_5 : f32
      }
      affine.store %s_4, %Y[%i, %l] : memref<?x?xf32>
    }
  }
  return
}

// So do the heads and the rows of attention.
// RUN: %check attention --arg 18 --arg 9 --arg 5 --arg=random:{18x9x5,18x9x5,18x9x5,9,18x9x5} %on-device
// CHECK-LABEL: in @attention: offloaded{{$}}
// CHECK-NEXT: kernel: contraction, {{.*}} host loops 2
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
          %s_2 = arith.addf %s_in, %2 : f32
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
        %z_2 = arith.addf %z_in, %e : f32
        affine.yield %z_2 : f32
      }
      affine.for %k = 0 to %d {
        %o = arith.constant 0.0 : f32
        %o_1 = affine.for %j = 0 to %n iter_args(%o_in = %o) -> f32 {
          %5 = affine.load %S[%j] : memref<?xf32>
          %6 = affine.load %V[%b, %j, %k] : memref<?x?x?xf32>
          %7 = arith.mulf %5, %6 : f32
          %o_2 = arith.addf %o_in, %7 : f32
          affine.yield %o_2 : f32
        }
        %8 = arith.divf %o_1, %z_1 : f32
        affine.store %8, %O[%b, %i, %k] : memref<?x?x?xf32>
      }
    }
  }
  return
}

// All rows of the last table are left in the array, and so cannot take turns with the copies of one chunk.
// RUN: %check tables --arg 2 --arg 2100 --arg 3 --arg=random:{2x2100,2x3,2100x3,2x2100} %on-device
func.func @tables(%h: index, %n: index, %m: index, %P: memref<?x?xf32>, %Q: memref<?x?xf32>, %S: memref<?x?xf32>, %Y: memref<?x?xf32>) {
  affine.for %b = 0 to %h {
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        %0 = affine.load %P[%b, %i] : memref<?x?xf32>
        %1 = affine.load %Q[%b, %j] : memref<?x?xf32>
        %2 = arith.mulf %0, %1 : f32
        affine.store %2, %S[%i, %j] : memref<?x?xf32>
      }
      affine.for %j = 0 to %m {
        %3 = affine.load %Y[%b, %i] : memref<?x?xf32>
        %4 = affine.load %S[%i, %j] : memref<?x?xf32>
        %5 = affine.load %Q[%b, %j] : memref<?x?xf32>
        %6 = arith.mulf %4, %5 : f32
        %7 = arith.addf %3, %6 : f32
        affine.store %7, %Y[%b, %i] : memref<?x?xf32>
      }
    }
  }
  return
}

// Copies for each iteration would be a thin band, or far apart, in a table of tens of gigabytes.
// RUN: %check band --arg 100000 --arg=random:{100000x4,100000x4,100004}
func.func @band(%n: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %s: memref<?xf32>) {
  affine.for %i = 0 to %n {
    affine.for %k = 0 to 4 {
      %0 = affine.load %A[%i, %k] : memref<?x?xf32>
      %1 = arith.constant 2.0 : f32
      %2 = arith.mulf %0, %1 : f32
      affine.store %2, %s[%i + %k] : memref<?xf32>
    }
    affine.for %k = 0 to 4 {
      %3 = affine.load %s[%i + 3 - %k] : memref<?xf32>
      %4 = affine.load %s[%i + %k] : memref<?xf32>
      %5 = arith.addf %3, %4 : f32
      affine.store %5, %B[%i, %k] : memref<?x?xf32>
    }
  }
  return
}

// RUN: %check far_apart --arg 20000 --arg 3 --arg=random:{20000x3,20000x3,300000}
func.func @far_apart(%n: index, %m: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %s: memref<?xf32>) {
  affine.for %i = 0 to %n {
    affine.for %k = 0 to %m {
      %0 = affine.load %A[%i, %k] : memref<?x?xf32>
      %1 = arith.constant 2.0 : f32
      %2 = arith.mulf %0, %1 : f32
      affine.store %2, %s[100000 * %k] : memref<?xf32>
    }
    affine.for %k = 0 to %m {
      %3 = affine.load %s[100000 * symbol(%m) - 100000 - 100000 * %k] : memref<?xf32>
      affine.store %3, %B[%i, %k] : memref<?x?xf32>
    }
  }
  return
}
