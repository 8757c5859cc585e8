// The ways of writing a stencil that are time-tiled, beyond those of the random programs.

// RUN: %explain | FileCheck %s

// Only the elements that the program reads are loaded: the simulator would stop at the corners, which hold nothing.
// RUN: %check sparse_halo --arg 11 --arg random:19x37 %on-device
// CHECK-LABEL: in @sparse_halo: offloaded
// CHECK: kernel: stencil
func.func @sparse_halo(%steps: index, %out: memref<19x37xf32>) {
  %u = memref.alloc() : memref<19x37xf32>
  %v = memref.alloc() : memref<19x37xf32>
  affine.for %i = 0 to 19 {
    affine.for %j = 1 to 36 {
      %0 = affine.load %out[%i, %j] : memref<19x37xf32>
      affine.store %0, %u[%i, %j] : memref<19x37xf32>
    }
  }
  affine.for %i = 1 to 18 {
    %0 = affine.load %out[%i, 0] : memref<19x37xf32>
    affine.store %0, %u[%i, 0] : memref<19x37xf32>
    affine.store %0, %u[%i, 36] : memref<19x37xf32>
  }
  affine.for %t = 0 to %steps {
    affine.for %j = 1 to 36 {
      affine.for %i = 1 to 18 {
        %north = affine.load %u[%i - 1, %j] : memref<19x37xf32>
        %south = affine.load %u[%i + 1, %j] : memref<19x37xf32>
        %west = affine.load %u[%i, %j - 1] : memref<19x37xf32>
        %east = affine.load %u[%i, %j + 1] : memref<19x37xf32>
        %0 = arith.subf %north, %south : f32
        %1 = arith.subf %west, %east : f32
        %2 = arith.addf %0, %1 : f32
        affine.store %2, %v[%i, %j] : memref<19x37xf32>
      }
    }
    affine.parallel (%i, %j) = (1, 1) to (18, 36) {
      %0 = affine.load %v[%i, %j] : memref<19x37xf32>
      affine.store %0, %u[%i, %j] : memref<19x37xf32>
    }
  }
  affine.parallel (%i, %j) = (1, 1) to (18, 36) {
    %0 = affine.load %u[%i, %j] : memref<19x37xf32>
    affine.store %0, %out[%i, %j] : memref<19x37xf32>
  }
  memref.dealloc %u : memref<19x37xf32>
  memref.dealloc %v : memref<19x37xf32>
  return
}

// `scf` loops over rows of a flat array, and a copy of the whole.
// RUN: %check flat --arg 9 --arg 23 --arg 41 --arg random:943 --arg random:943 %on-device
// CHECK-LABEL: in @flat: offloaded
// CHECK-NEXT: kernel: stencil
func.func @flat(%steps: index, %m: index, %n: index, %u: memref<?xi32>, %v: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %steps step %c1 {
    scf.for %i = %c1 to %m step %c1 {
      scf.for %j = %c1 to %n step %c1 {
        %row = arith.muli %i, %n : index
        %here = arith.addi %row, %j : index
        %above = arith.subi %here, %n : index
        %left = arith.subi %here, %c1 : index
        %0 = memref.load %u[%above] : memref<?xi32>
        %1 = memref.load %u[%left] : memref<?xi32>
        %2 = arith.subi %0, %1 : i32
        memref.store %2, %v[%here] : memref<?xi32>
      }
    }
    scf.for %i = %c1 to %m step %c1 {
      scf.for %j = %c1 to %n step %c1 {
        %row = arith.muli %i, %n : index
        %here = arith.addi %row, %j : index
        %0 = memref.load %v[%here] : memref<?xi32>
        memref.store %0, %u[%here] : memref<?xi32>
      }
    }
  }
  return
}

// A box of weights in loops, summed in memory, and `memref.copy` to go back.
// RUN: %check weighted --arg 7 --arg random:3x3 --arg random:21x45 --arg random:21x45 %on-device
// CHECK-LABEL: in @weighted: offloaded
// CHECK-NEXT: kernel: stencil
func.func @weighted(%steps: index, %w: memref<3x3xf64>, %u: memref<21x45xf64>, %v: memref<21x45xf64>) {
  %zero = arith.constant 0.0 : f64
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to 20 {
      affine.for %j = 1 to 44 {
        affine.store %zero, %v[%i, %j] : memref<21x45xf64>
        affine.for %p = 0 to 3 {
          affine.for %q = 0 to 3 {
            %weight = affine.load %w[%p, %q] : memref<3x3xf64>
            %neighbour = affine.load %u[%i + %p - 1, %j + %q - 1] : memref<21x45xf64>
            %sum = affine.load %v[%i, %j] : memref<21x45xf64>
            %0 = arith.mulf %weight, %neighbour : f64
            %1 = arith.addf %sum, %0 : f64
            affine.store %1, %v[%i, %j] : memref<21x45xf64>
          }
        }
      }
    }
    memref.copy %v, %u : memref<21x45xf64> to memref<21x45xf64>
  }
  return
}

// A window far into two arrays, with a source that has an element only for each step, and a conditional on data.
// RUN: %check window --arg 0 --arg random:5 --arg random:9000 --arg random:9000
// RUN: %check window --arg 5 --arg random:5 --arg random:9000 --arg random:9000 %on-device
// CHECK-LABEL: in @window: offloaded
// CHECK-NEXT: kernel: stencil
func.func @window(%steps: index, %source: memref<?xf32>, %u: memref<?xf32>, %v: memref<?xf32>) {
  affine.for %t = 0 to %steps {
    %pulse = affine.load %source[%t] : memref<?xf32>
    affine.store %pulse, %u[7003] : memref<?xf32>
    affine.for %i = 7004 to 8999 {
      %left = affine.load %u[%i - 1] : memref<?xf32>
      %right = affine.load %u[%i + 1] : memref<?xf32>
      %rises = arith.cmpf olt, %left, %right : f32
      %slope = scf.if %rises -> f32 {
        %0 = arith.subf %right, %left : f32
        scf.yield %0 : f32
      } else {
        scf.yield %left : f32
      }
      affine.store %slope, %v[%i] : memref<?xf32>
    }
    affine.for %i = 7004 to 8999 {
      %0 = affine.load %v[%i] : memref<?xf32>
      affine.store %0, %u[%i] : memref<?xf32>
    }
  }
  return
}

// Three colours for each pixel, next to each other in memory.
// RUN: %check pixels --arg 9 --arg 19 --arg 71 --arg random:19x71x3 --arg random:19x71x3 %on-device
// CHECK-LABEL: in @pixels: offloaded
// CHECK-NEXT: kernel: stencil, tile {{[0-9]+}}, threads 32,
func.func @pixels(%steps: index, %m: index, %n: index, %u: memref<?x?x3xi32>, %v: memref<?x?x3xi32>) {
  affine.for %t = 0 to %steps {
    affine.parallel (%i, %j, %c) = (1, 1, 0) to (symbol(%m), symbol(%n), 3) {
      %0 = affine.load %u[%i - 1, %j, %c] : memref<?x?x3xi32>
      %1 = affine.load %u[%i, %j - 1, 2 - %c] : memref<?x?x3xi32>
      %2 = arith.subi %0, %1 : i32
      affine.store %2, %v[%i, %j, %c] : memref<?x?x3xi32>
    }
    affine.parallel (%i, %j, %c) = (1, 1, 0) to (symbol(%m), symbol(%n), 3) {
      %0 = affine.load %v[%i, %j, %c] : memref<?x?x3xi32>
      affine.store %0, %u[%i, %j, %c] : memref<?x?x3xi32>
    }
  }
  return
}

// A grid with one inner square has no black one, so nothing may be loaded for that colour.
// RUN: %check weighted_colours --arg 3 --arg 2 --arg 2 --arg random:2x2 --arg random:1 %on-device
// RUN: %check weighted_colours --arg 3 --arg 5 --arg 9 --arg random:5x9 --arg random:4 %on-device
// CHECK-LABEL: in @weighted_colours: offloaded
// CHECK-NEXT: kernel: stencil
func.func @weighted_colours(%steps: index, %m: index, %n: index, %u: memref<?x?xi32>, %w: memref<?xi32>) {
  affine.for %t = 0 to %steps {
    affine.parallel (%i, %j) = (1, 1) to (symbol(%m), symbol(%n)) {
      affine.if affine_set<(i, j) : ((i + j) mod 2 == 0)>(%i, %j) {
        %0 = affine.load %u[%i - 1, %j] : memref<?x?xi32>
        %1 = affine.load %w[0] : memref<?xi32>
        %2 = arith.subi %0, %1 : i32
        affine.store %2, %u[%i, %j] : memref<?x?xi32>
      }
    }
    affine.parallel (%i, %j) = (1, 1) to (symbol(%m), symbol(%n)) {
      affine.if affine_set<(i, j) : ((i + j) mod 2 == 1)>(%i, %j) {
        %0 = affine.load %u[%i - 1, %j] : memref<?x?xi32>
        %1 = affine.load %w[%t + 1] : memref<?xi32>
        %2 = arith.addi %0, %1 : i32
        affine.store %2, %u[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}

// A checkerboard, with one colour by a step and the other by a condition.
// RUN: %check red_black --arg 9 --arg 19 --arg 141 --arg random:19x141 %on-device
// CHECK-LABEL: in @red_black: offloaded
// CHECK-NEXT: kernel: stencil
func.func @red_black(%steps: index, %m: index, %n: index, %u: memref<?x?xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to %m {
      affine.for %j = affine_map<(i) -> (1 + i mod 2)>(%i) to %n step 2 {
        %0 = affine.load %u[%i - 1, %j] : memref<?x?xi32>
        %1 = affine.load %u[%i, %j - 1] : memref<?x?xi32>
        %2 = arith.subi %0, %1 : i32
        affine.store %2, %u[%i, %j] : memref<?x?xi32>
      }
    }
    affine.parallel (%i, %j) = (1, 1) to (symbol(%m), symbol(%n)) {
      affine.if affine_set<(i, j) : ((i + j) mod 2 == 0)>(%i, %j) {
        %0 = affine.load %u[%i - 1, %j] : memref<?x?xi32>
        %1 = affine.load %u[%i, %j - 1] : memref<?x?xi32>
        %2 = arith.addi %0, %1 : i32
        affine.store %2, %u[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}
