// A reduction gives the same bits on any number of threads, and counts past 2^32.
// RUN: env OMP_NUM_THREADS=1 terrace run %s --target cpu --remarks > %t.one 2> %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefix REMARK < %t.remarks
// RUN: env OMP_NUM_THREADS=5 terrace run %s --target cpu | diff %t.one -
// RUN: env OMP_NUM_THREADS=many terrace run %s --target cpu | diff %t.one -
// REMARK-COUNT-2: optimised for the CPU: threads with partial results, {{.*}}reductions in vectors

// A library starts as many threads as it is told to, but none for little work, and needs no OpenMP library.
// RUN: rm -rf %t && mkdir %t && terrace build %s --target cpu -o %t/libsums.so
// RUN: env OMP_NUM_THREADS=5 python3 %S/Inputs/count_threads.py %t/libsums.so | FileCheck %s --check-prefix THREADS
// RUN: llvm-readelf --needed-libs %t/libsums.so | not grep -i omp
// THREADS: 1000: 1 threads
// THREADS-NEXT: 10000000: 5 threads

func.func @harmonic(%n: index) -> f32 {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %sum = affine.for %i = 1 to %n iter_args(%total = %zero) -> f32 {
    %whole = arith.index_cast %i : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %term = arith.divf %one, %real : f32
    %next = arith.addf %total, %term fastmath<reassoc> : f32
    affine.yield %next : f32
  }
  return %sum : f32
}

func.func @greatest(%n: index) -> i64 {
  %zero = arith.constant 0 : i64
  %result = affine.for %i = 0 to %n iter_args(%most = %zero) -> i64 {
    %whole = arith.index_cast %i : index to i64
    %next = arith.maxsi %most, %whole : i64
    affine.yield %next : i64
  }
  return %result : i64
}

func.func @main() {
  %many = arith.constant 3000000 : index
  %sum = func.call @harmonic(%many) : (index) -> f32
  // CHECK: 15.491
  vector.print %sum : f32
  %bits = arith.bitcast %sum : f32 to i32
  vector.print %bits : i32
  %huge = arith.constant 4294967311 : index
  %most = func.call @greatest(%huge) : (index) -> i64
  // CHECK: 4294967310
  vector.print %most : i64
  return
}
