// Sweeps and tables, each in one launch of tiles that wait for each other.

// RUN: %explain | FileCheck %s
// RUN: %assembles

// A sweep that reads the row above to its right as well must be skewed. Its tiles take no more memory for that.
// RUN: %check nine_points --arg 2 --arg 109 --arg random:109x109 %launches-1
// CHECK-LABEL: in @nine_points: offloaded
// CHECK-NEXT: kernel: wavefront, tile 96x64,
// CHECK: %A: shared memory for reuse, tile 66x100
func.func @nine_points(%steps: index, %n: index, %A: memref<?x?xf64>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
        %0 = affine.load %A[%i - 1, %j - 1] : memref<?x?xf64>
        %1 = affine.load %A[%i - 1, %j + 1] : memref<?x?xf64>
        %2 = arith.addf %0, %1 : f64
        %3 = affine.load %A[%i, %j - 1] : memref<?x?xf64>
        %4 = arith.addf %2, %3 : f64
        %5 = affine.load %A[%i, %j + 1] : memref<?x?xf64>
        %6 = arith.addf %4, %5 : f64
        %7 = affine.load %A[%i + 1, %j - 1] : memref<?x?xf64>
        %8 = arith.addf %6, %7 : f64
        %9 = affine.load %A[%i + 1, %j + 1] : memref<?x?xf64>
        %10 = arith.addf %8, %9 : f64
        %11 = affine.load %A[%i - 1, %j] : memref<?x?xf64>
        %12 = arith.addf %10, %11 : f64
        %13 = arith.constant 7.0 : f64
        %14 = arith.divf %12, %13 : f64
        affine.store %14, %A[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// RUN: %check cube --arg 2 --arg 21 --arg random:21x21x21 %launches-1
// CHECK-LABEL: in @cube: offloaded
// CHECK-NEXT: kernel: wavefront, tile {{[0-9]+x[0-9]+x[0-9]+}},
func.func @cube(%steps: index, %n: index, %u: memref<?x?x?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
        affine.for %k = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
          %0 = affine.load %u[%i - 1, %j, %k] : memref<?x?x?xf32>
          %1 = affine.load %u[%i + 1, %j, %k] : memref<?x?x?xf32>
          %2 = arith.addf %0, %1 : f32
          %3 = affine.load %u[%i, %j - 1, %k] : memref<?x?x?xf32>
          %4 = arith.addf %2, %3 : f32
          %5 = affine.load %u[%i, %j, %k - 1] : memref<?x?x?xf32>
          %6 = arith.addf %4, %5 : f32
          %7 = affine.load %u[%i, %j, %k + 1] : memref<?x?x?xf32>
          %8 = arith.addf %6, %7 : f32
          %9 = arith.constant 5.0 : f32
          %10 = arith.divf %8, %9 : f32
          affine.store %10, %u[%i, %j, %k] : memref<?x?x?xf32>
        }
      }
    }
  }
  return
}

// With one dimension, the sweeps are tiled too.
// RUN: %check line --arg 150 --arg 131 --arg random:131 %launches-1
func.func @line(%steps: index, %n: index, %u: memref<?xf32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %0 = arith.constant 0.5 : f32
      %1 = affine.load %u[%i - 1] : memref<?xf32>
      %2 = affine.load %u[%i + 1] : memref<?xf32>
      %3 = arith.addf %1, %2 : f32
      %4 = arith.mulf %0, %3 : f32
      affine.store %4, %u[%i] : memref<?xf32>
    }
  }
  return
}

// Sweeps in opposite directions cannot overlap, so each is a launch.
// RUN: %check there_and_back --arg 2 --arg 37 --arg random:37x37 2>&1 | grep '^all kernels: launches=4 '
// CHECK-LABEL: in @there_and_back: offloaded
// CHECK-COUNT-2: kernel: wavefront, {{.*}} host loops 1
func.func @there_and_back(%steps: index, %n: index, %u: memref<?x?xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %0 = affine.load %u[%i - 1, %j] : memref<?x?xi32>
        %1 = arith.constant 3 : i32
        %2 = arith.muli %0, %1 : i32
        %3 = affine.load %u[%i, %j - 1] : memref<?x?xi32>
        %4 = arith.addi %2, %3 : i32
        affine.store %4, %u[%i, %j] : memref<?x?xi32>
      }
    }
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %5 = affine.load %u[symbol(%n) - %i, symbol(%n) - 1 - %j] : memref<?x?xi32>
        %6 = arith.constant 5 : i32
        %7 = arith.muli %5, %6 : i32
        %8 = affine.load %u[symbol(%n) - 1 - %i, symbol(%n) - %j] : memref<?x?xi32>
        %9 = arith.addi %7, %8 : i32
        affine.store %9, %u[symbol(%n) - 1 - %i, symbol(%n) - 1 - %j] : memref<?x?xi32>
      }
    }
  }
  return
}

// A scalar that a branch assigns stays in a register, and the best score is first found for each row.
// RUN: %check alignment --arg 139 --arg 101 --arg random:139 --arg random:101 --arg random --arg random:140x102 \
// RUN:   --arg random %on-device
// CHECK-LABEL: in @alignment: offloaded
// CHECK: kernel: wavefront,
// CHECK: %scores: {{.*}}its subscripts are not affine
// CHECK: temporary at line {{.*}}: registers
func.func @alignment(%m: index, %n: index, %a: memref<?xi8>, %b: memref<?xi8>, %scores: memref<4x4xi32>, %H: memref<?x?xi32>, %best: memref<1xi32>) {
  affine.for %i = 1 to affine_map<()[s0] -> (s0 + 1)>()[%m] {
    affine.for %j = 1 to affine_map<()[s0] -> (s0 + 1)>()[%n] {
      %h = memref.alloca() : memref<i32>
      %0 = affine.load %H[%i - 1, %j - 1] : memref<?x?xi32>
      %1 = affine.load %a[%i - 1] : memref<?xi8>
      %2 = arith.index_cast %1 : i8 to index
      %3 = affine.load %b[%j - 1] : memref<?xi8>
      %4 = arith.index_cast %3 : i8 to index
      %5 = memref.load %scores[%2, %4] : memref<4x4xi32>
      %6 = arith.addi %0, %5 : i32
      affine.store %6, %h[] : memref<i32>
      %7 = affine.load %H[%i - 1, %j] : memref<?x?xi32>
      %8 = affine.load %h[] : memref<i32>
      %9 = arith.cmpi sgt, %7, %8 : i32
      scf.if %9 {
        %10 = affine.load %H[%i - 1, %j] : memref<?x?xi32>
        %11 = arith.constant 1 : i32
        %12 = arith.subi %10, %11 : i32
        affine.store %12, %h[] : memref<i32>
      }
      %13 = affine.load %h[] : memref<i32>
      %14 = affine.load %H[%i, %j - 1] : memref<?x?xi32>
      %15 = arith.constant 1 : i32
      %16 = arith.subi %14, %15 : i32
      %17 = arith.maxsi %13, %16 : i32
      affine.store %17, %h[] : memref<i32>
      %18 = affine.load %h[] : memref<i32>
      affine.store %18, %H[%i, %j] : memref<?x?xi32>
      %19 = affine.load %best[0] : memref<1xi32>
      %20 = affine.load %h[] : memref<i32>
      %21 = arith.maxsi %19, %20 : i32
      affine.store %21, %best[0] : memref<1xi32>
    }
  }
  return
}

// A table of which only one row is kept.
// RUN: %check one_row --arg 139 --arg 101 --arg random:139 --arg random:102 %launches-1
func.func @one_row(%m: index, %n: index, %a: memref<?xi32>, %row: memref<?xi32>) {
  affine.for %i = 0 to %m {
    %diagonal = memref.alloca() : memref<i32>
    %0 = affine.load %row[0] : memref<?xi32>
    affine.store %0, %diagonal[] : memref<i32>
    %1 = affine.load %a[%i] : memref<?xi32>
    affine.store %1, %row[0] : memref<?xi32>
    affine.for %j = 1 to affine_map<()[s0] -> (s0 + 1)>()[%n] {
      %above = memref.alloca() : memref<i32>
      %2 = affine.load %row[%j] : memref<?xi32>
      affine.store %2, %above[] : memref<i32>
      %3 = affine.load %row[%j - 1] : memref<?xi32>
      %4 = arith.constant 3 : i32
      %5 = arith.muli %3, %4 : i32
      %6 = affine.load %above[] : memref<i32>
      %7 = arith.addi %5, %6 : i32
      %8 = affine.load %diagonal[] : memref<i32>
      %9 = arith.subi %7, %8 : i32
      affine.store %9, %row[%j] : memref<?xi32>
      %10 = affine.load %above[] : memref<i32>
      affine.store %10, %diagonal[] : memref<i32>
    }
  }
  return
}

// The table has no border and is not copied to the device, so no tile may load what it has yet to write.
// RUN: %check guarded --arg 71 --arg 101 --arg random:71x101 --arg random:71x101 %launches-1
func.func @guarded(%m: index, %n: index, %A: memref<?x?xi32>, %S: memref<?x?xi32>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %s = memref.alloca() : memref<i32>
      %0 = affine.load %A[%i, %j] : memref<?x?xi32>
      affine.store %0, %s[] : memref<i32>
      affine.if affine_set<(d0) : (d0 - (1) >= 0)>(%i) {
        %1 = affine.load %s[] : memref<i32>
        %2 = affine.load %S[%i - 1, %j] : memref<?x?xi32>
        %3 = arith.addi %1, %2 : i32
        affine.store %3, %s[] : memref<i32>
      }
      affine.if affine_set<(d0) : (d0 - (1) >= 0)>(%j) {
        %4 = affine.load %s[] : memref<i32>
        %5 = affine.load %S[%i, %j - 1] : memref<?x?xi32>
        %6 = arith.addi %4, %5 : i32
        affine.store %6, %s[] : memref<i32>
      }
      %7 = affine.load %s[] : memref<i32>
      affine.store %7, %S[%i, %j] : memref<?x?xi32>
    }
  }
  return
}

// A batch of small problems has a thread for each.
// CHECK-LABEL: in @small_tables: offloaded
// CHECK-NOT: kernel: wavefront
func.func @small_tables(%count: index, %T: memref<?x9x9xi32>) {
  affine.for %p = 0 to %count {
    affine.for %i = 1 to 9 {
      affine.for %j = 1 to 9 {
        %0 = affine.load %T[%p, %i - 1, %j] : memref<?x9x9xi32>
        %1 = affine.load %T[%p, %i, %j - 1] : memref<?x9x9xi32>
        %2 = arith.addi %0, %1 : i32
        affine.store %2, %T[%p, %i, %j] : memref<?x9x9xi32>
      }
    }
  }
  return
}

// Extrema as a C front end writes them. Neither is left to one thread.
// RUN: %check best_by_branch --arg 71 --arg 37 --arg random:72x38 --arg random --arg random %on-device
// CHECK-LABEL: in @best_by_branch: offloaded
// CHECK: kernel: wavefront,
// CHECK: kernel: {{looping|streaming}},
func.func @best_by_branch(%m: index, %n: index, %H: memref<?x?xi32>, %best: memref<1xi32>, %least: memref<1xi32>) {
  affine.for %i = 1 to affine_map<()[s0] -> (s0 + 1)>()[%m] {
    affine.for %j = 1 to affine_map<()[s0] -> (s0 + 1)>()[%n] {
      %0 = affine.load %H[%i - 1, %j] : memref<?x?xi32>
      %1 = arith.constant 3 : i32
      %2 = arith.muli %0, %1 : i32
      %3 = affine.load %H[%i, %j - 1] : memref<?x?xi32>
      %4 = arith.subi %2, %3 : i32
      affine.store %4, %H[%i, %j] : memref<?x?xi32>
      %5 = affine.load %H[%i, %j] : memref<?x?xi32>
      %6 = affine.load %best[0] : memref<1xi32>
      %7 = arith.cmpi sgt, %5, %6 : i32
      scf.if %7 {
        %8 = affine.load %H[%i, %j] : memref<?x?xi32>
        affine.store %8, %best[0] : memref<1xi32>
      }
      %9 = affine.load %H[%i, %j] : memref<?x?xi32>
      %10 = affine.load %least[0] : memref<1xi32>
      %11 = arith.cmpi sgt, %9, %10 : i32
      %12 = affine.load %least[0] : memref<1xi32>
      %13 = affine.load %H[%i, %j] : memref<?x?xi32>
      %14 = arith.select %11, %12, %13 : i32
      affine.store %14, %least[0] : memref<1xi32>
    }
  }
  return
}

// What is stored is not what was compared, so the order matters.
// RUN: %check not_extrema --arg 21 --arg 17 --arg random:22x18 --arg random %on-device
func.func @not_extrema(%m: index, %n: index, %H: memref<?x?xi32>, %last: memref<1xi32>) {
  affine.for %i = 1 to affine_map<()[s0] -> (s0 + 1)>()[%m] {
    affine.for %j = 1 to affine_map<()[s0] -> (s0 + 1)>()[%n] {
      %0 = affine.load %H[%i - 1, %j] : memref<?x?xi32>
      %1 = arith.constant 3 : i32
      %2 = arith.muli %0, %1 : i32
      %3 = affine.load %H[%i, %j - 1] : memref<?x?xi32>
      %4 = arith.subi %2, %3 : i32
      affine.store %4, %H[%i, %j] : memref<?x?xi32>
      %5 = affine.load %H[%i, %j] : memref<?x?xi32>
      %6 = affine.load %last[0] : memref<1xi32>
      %7 = arith.cmpi sgt, %5, %6 : i32
      scf.if %7 {
        %8 = affine.load %H[%i - 1, %j] : memref<?x?xi32>
        affine.store %8, %last[0] : memref<1xi32>
      }
    }
  }
  return
}

// Each row is parallel. It gets a launch only if the table is far wider than it is tall.
// RUN: %check cheapest_path --arg 71 --arg 101 --arg random:71x101 %launches-1
// RUN: %check cheapest_path --arg 9 --arg 101 --arg random:9x101 2>&1 | grep '^all kernels: launches=8 '
func.func @cheapest_path(%m: index, %n: index, %M: memref<?x?xi32>) {
  affine.for %i = 1 to %m {
    affine.for %j = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
      %0 = affine.load %M[%i, %j] : memref<?x?xi32>
      %1 = affine.load %M[%i - 1, %j - 1] : memref<?x?xi32>
      %2 = affine.load %M[%i - 1, %j + 1] : memref<?x?xi32>
      %3 = arith.minsi %1, %2 : i32
      %4 = arith.addi %0, %3 : i32
      affine.store %4, %M[%i, %j] : memref<?x?xi32>
    }
  }
  return
}

// Two rows take turns, and the last pair is not complete.
// RUN: %check two_rows --arg 140 --arg 101 --arg random:140 --arg random:2x101 --arg random %on-device
// CHECK-LABEL: in @two_rows: offloaded
// CHECK: kernel: wavefront,
func.func @two_rows(%m: index, %n: index, %a: memref<?xi32>, %T: memref<2x?xi32>, %total: memref<1xi32>) {
  affine.for %i = 1 to %m {
    %0 = affine.load %a[%i] : memref<?xi32>
    affine.store %0, %T[%i mod 2, 0] : memref<2x?xi32>
    affine.for %j = 1 to %n {
      %1 = affine.load %T[(%i + 1) mod 2, %j] : memref<2x?xi32>
      %2 = affine.load %T[%i mod 2, %j - 1] : memref<2x?xi32>
      %3 = arith.minsi %1, %2 : i32
      %4 = affine.load %T[(%i + 1) mod 2, %j - 1] : memref<2x?xi32>
      %5 = arith.addi %3, %4 : i32
      affine.store %5, %T[%i mod 2, %j] : memref<2x?xi32>
      %6 = affine.load %total[0] : memref<1xi32>
      %7 = affine.load %T[%i mod 2, %j] : memref<2x?xi32>
      %8 = arith.addi %6, %7 : i32
      affine.store %8, %total[0] : memref<1xi32>
    }
  }
  return
}

// Most entries tie, and the first of them wins.
// RUN: %check best_and_where --arg 71 --arg 101 --arg random:71x101 --arg random %on-device
// CHECK-LABEL: in @best_and_where: offloaded
// CHECK: kernel: wavefront,
func.func @best_and_where(%m: index, %n: index, %H: memref<?x?xi32>, %best: memref<3xi32>) {
  affine.for %i = 1 to %m {
    affine.for %j = 1 to %n {
      %0 = affine.load %H[%i - 1, %j] : memref<?x?xi32>
      %1 = affine.load %H[%i, %j - 1] : memref<?x?xi32>
      %2 = arith.addi %0, %1 : i32
      %3 = affine.load %H[%i, %j] : memref<?x?xi32>
      %4 = arith.addi %2, %3 : i32
      %5 = arith.constant 1000 : i32
      %h = arith.minsi %4, %5 : i32
      affine.store %h, %H[%i, %j] : memref<?x?xi32>
      %6 = affine.load %best[0] : memref<3xi32>
      %7 = arith.cmpi sgt, %h, %6 : i32
      scf.if %7 {
        %8 = arith.index_cast %i : index to i32
        affine.store %8, %best[1] : memref<3xi32>
        %9 = arith.index_cast %j : index to i32
        affine.store %9, %best[2] : memref<3xi32>
        %10 = affine.load %H[%i, %j] : memref<?x?xi32>
        affine.store %10, %best[0] : memref<3xi32>
      }
    }
  }
  return
}

// A comparison of floats needs no flags.
// RUN: %check best_float --arg 71 --arg 37 --arg random:71x37 --arg random %on-device
// CHECK-LABEL: in @best_float: offloaded
// CHECK: kernel: wavefront,
func.func @best_float(%m: index, %n: index, %H: memref<?x?xf32>, %least: memref<1xf32>) {
  affine.for %i = 1 to %m {
    affine.for %j = 1 to %n {
      %0 = affine.load %H[%i - 1, %j] : memref<?x?xf32>
      %1 = affine.load %H[%i, %j - 1] : memref<?x?xf32>
      %h = arith.subf %0, %1 : f32
      affine.store %h, %H[%i, %j] : memref<?x?xf32>
      %2 = affine.load %least[0] : memref<1xf32>
      %3 = arith.cmpf olt, %h, %2 : f32
      %4 = affine.load %least[0] : memref<1xf32>
      %5 = arith.select %3, %h, %4 : f32
      affine.store %5, %least[0] : memref<1xf32>
    }
  }
  return
}

// A batch of time loops over grids gets a launch for each step, and not a thread for each grid.
// RUN: %check many_grids --arg 2 --arg 4 --arg 9 --arg random:2x4x9x9 2>&1 | grep '^all kernels: launches=3 '
func.func @many_grids(%count: index, %steps: index, %n: index, %u: memref<?x?x?x?xi32>) {
  affine.for %b = 0 to %count {
    affine.for %t = 1 to %steps {
      affine.for %i = 1 to %n {
        affine.for %j = 1 to %n {
          %0 = affine.load %u[%b, %t - 1, %i - 1, %j] : memref<?x?x?x?xi32>
          %1 = affine.load %u[%b, %t - 1, %i, %j - 1] : memref<?x?x?x?xi32>
          %2 = arith.addi %0, %1 : i32
          %3 = affine.load %u[%b, %t - 1, %i, %j] : memref<?x?x?x?xi32>
          %4 = arith.addi %2, %3 : i32
          affine.store %4, %u[%b, %t, %i, %j] : memref<?x?x?x?xi32>
        }
      }
    }
  }
  return
}
