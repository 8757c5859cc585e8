// A thread takes neighbouring points of a filter, and loads each element of their windows once.

// RUN: %explain | FileCheck %s

// One point a thread would take a request for each of the 14,336 taps of the warps.
// RUN: %check long_filter --arg 1001 --arg 37 --arg random:1037 --arg random:37 --arg random:1001 %on-device
// RUN: %check long_filter --arg 3584 --arg 128 --arg random:3712 --arg random:128 --arg random:3584 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LONG
// LONG: all kernels: {{.*}} shared-requests={{[0-5][0-9][0-9][0-9]}} bank-conflicts=0
// CHECK-LABEL: in @long_filter: offloaded{{$}}
// CHECK-NEXT: kernel: looping, tile 896, threads 128
func.func @long_filter(%n: index, %m: index, %x: memref<?xf32>, %w: memref<?xf32>, %y: memref<?xf32>) {
  affine.for %i = 0 to %n {
    affine.for %k = 0 to %m {
      %0 = affine.load %y[%i] : memref<?xf32>
      %1 = affine.load %x[%i + %k] : memref<?xf32>
      %2 = affine.load %w[%k] : memref<?xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %y[%i] : memref<?xf32>
    }
  }
  return
}

// A window of two dimensions serves a patch of 4x4 points.
// RUN: %check square_filter --arg 37 --arg 70 --arg random:45x78 --arg random:9x9 --arg random:37x70 %on-device
// CHECK-LABEL: in @square_filter: offloaded{{$}}
// CHECK-NEXT: kernel: looping, tile 64x32, threads 16x8
func.func @square_filter(%h: index, %w: index, %X: memref<?x?xf32>, %K: memref<?x?xf32>, %Y: memref<?x?xf32>) {
  affine.for %y = 0 to %h {
    affine.for %x = 0 to %w {
      affine.for %p = 0 to 9 {
        affine.for %q = 0 to 9 {
          %0 = affine.load %Y[%y, %x] : memref<?x?xf32>
          %1 = affine.load %X[%y + %p, %x + %q] : memref<?x?xf32>
          %2 = affine.load %K[%p, %q] : memref<?x?xf32>
          %3 = arith.mulf %1, %2 : f32
          %4 = arith.addf %0, %3 : f32
          affine.store %4, %Y[%y, %x] : memref<?x?xf32>
        }
      }
    }
  }
  return
}

// With few points, the long loop is dealt out to the threads. Only one version runs.
// RUN: %check autocorr --arg 20000 --arg 50 --arg random:20050 --arg random:50 2>&1 | grep '^all kernels: launches=3'
// RUN: %check autocorr --arg 40 --arg 5000 --arg random:5040 --arg random:5000 2>&1 | grep '^all kernels: launches=1'
// CHECK-LABEL: in @autocorr: offloaded{{$}}
// CHECK-NEXT: kernel: looping, tile 112x8
func.func @autocorr(%n: index, %m: index, %x: memref<?xf32>, %r: memref<?xf32>) {
  affine.for %k = 0 to %m {
    affine.for %i = 0 to %n {
      %0 = affine.load %r[%k] : memref<?xf32>
      %1 = affine.load %x[%i] : memref<?xf32>
      %2 = affine.load %x[%i + %k] : memref<?xf32>
      %3 = arith.mulf %1, %2 fastmath<reassoc,contract> : f32
      %4 = arith.addf %0, %3 fastmath<reassoc,contract> : f32
      affine.store %4, %r[%k] : memref<?xf32>
    }
  }
  return
}

// The partial sums of the version for few points have no bound here, so that version is not made.
// RUN: %check from_the_diagonal --arg 40 --arg 300 --arg=random:{400,300,40} %on-device
func.func @from_the_diagonal(%n: index, %m: index, %x: memref<?xf32>, %w: memref<?xf32>, %y: memref<?xf32>) {
  affine.for %i = 2 to %n {
    affine.for %k = affine_map<(d0) -> (d0)>(%i) to %m {
      %0 = affine.load %y[%i] : memref<?xf32>
      %1 = affine.load %x[%i + %k] : memref<?xf32>
      %2 = affine.load %w[%k] : memref<?xf32>
      %3 = arith.mulf %1, %2 fastmath<reassoc> : f32
      %4 = arith.addf %0, %3 fastmath<reassoc> : f32
      affine.store %4, %y[%i] : memref<?xf32>
    }
  }
  return
}
