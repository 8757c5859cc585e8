// Grids whose ends are neighbours.

// RUN: %explain | FileCheck %s

// A remainder by a size. A ring that is shorter than the halo gets a launch for each sweep.
// RUN: %check ring --arg 9 --arg 1103 --arg random:1103 --arg random:1103 2>&1 | grep 'all kernels: launches=2 '
// RUN: %check ring --arg 9 --arg 2 --arg random:2 --arg random:2 2>&1 | grep 'all kernels: launches=18 '
// CHECK-LABEL: in @ring: offloaded
// CHECK-NEXT: kernel: stencil
func.func @ring(%steps: index, %n: index, %u: memref<?xi32>, %v: memref<?xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to %n {
      %before = affine.apply affine_map<(i)[n] -> (i + n - 1)>(%i)[%n]
      %after = affine.apply affine_map<(i) -> (i + 2)>(%i)
      %left = arith.remsi %before, %n : index
      %right = arith.remui %after, %n : index
      %0 = memref.load %u[%left] : memref<?xi32>
      %1 = memref.load %u[%right] : memref<?xi32>
      %2 = arith.subi %0, %1 : i32
      affine.store %2, %v[%i] : memref<?xi32>
    }
    affine.for %i = 0 to %n {
      %0 = affine.load %v[%i] : memref<?xi32>
      affine.store %0, %u[%i] : memref<?xi32>
    }
  }
  return
}

// A remainder that may go around any number of times is no affine subscript, and still runs on the device.
// RUN: %check repeated --arg 100 --arg 7 --arg random:7 --arg random:100 %on-device
// CHECK-LABEL: in @repeated: offloaded
// CHECK-NOT: kernel: stencil
func.func @repeated(%m: index, %n: index, %u: memref<?xi32>, %v: memref<?xi32>) {
  affine.for %i = 0 to %m {
    %place = arith.remsi %i, %n : index
    %0 = memref.load %u[%place] : memref<?xi32>
    affine.store %0, %v[%i] : memref<?xi32>
  }
  return
}

// A cylinder: `arith.select` joins the ends of the columns, and clamps those of the rows.
// RUN: %check cylinder --arg 7 --arg 41 --arg 37 --arg random:41x37 --arg random:41x37 2>&1 | grep 'all kernels: launches=2 '
// CHECK-LABEL: in @cylinder: offloaded
// CHECK-NEXT: kernel: stencil
func.func @cylinder(%steps: index, %m: index, %n: index, %u: memref<?x?xi32>, %v: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to %m {
      affine.for %j = 0 to %n {
        %next = arith.addi %i, %c1 : index
        %is_last = arith.cmpi eq, %next, %m : index
        %below = arith.select %is_last, %c0, %next : index
        %previous = arith.subi %j, %c1 : index
        %is_first = arith.cmpi eq, %j, %c0 : index
        %left = arith.select %is_first, %j, %previous : index
        %0 = memref.load %u[%below, %j] : memref<?x?xi32>
        %1 = memref.load %u[%i, %left] : memref<?x?xi32>
        %row = arith.index_cast %i : index to i32
        %2 = arith.subi %0, %1 : i32
        %3 = arith.addi %2, %row : i32
        affine.store %3, %v[%i, %j] : memref<?x?xi32>
      }
    }
    affine.for %i = 0 to %m {
      affine.for %j = 0 to %n {
        %0 = affine.load %v[%i, %j] : memref<?x?xi32>
        affine.store %0, %u[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}

// Ghost cells that copy the far side. The rows are aligned, but not where they wrap.
// RUN: %check ghosts --arg 9 --arg 19 --arg 258 --arg random:19x260 --arg random:19x260 2>&1 | grep 'all kernels: launches=2 '
// CHECK-LABEL: in @ghosts: offloaded
// CHECK: kernel: stencil
func.func @ghosts(%steps: index, %m: index, %n: index, %u: memref<?x?xi32>, %v: memref<?x?xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to %m {
      %last = affine.load %u[%i, symbol(%n) - 2] : memref<?x?xi32>
      affine.store %last, %u[%i, 0] : memref<?x?xi32>
      %first = affine.load %u[%i, 1] : memref<?x?xi32>
      affine.store %first, %u[%i, symbol(%n) - 1] : memref<?x?xi32>
    }
    affine.for %i = 1 to %m {
      affine.for %j = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
        %0 = affine.load %u[%i - 1, %j - 1] : memref<?x?xi32>
        %1 = affine.load %u[%i, %j + 1] : memref<?x?xi32>
        %2 = arith.subi %0, %1 : i32
        affine.store %2, %v[%i, %j] : memref<?x?xi32>
      }
    }
    affine.for %i = 1 to %m {
      affine.for %j = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
        %0 = affine.load %v[%i, %j] : memref<?x?xi32>
        affine.store %0, %u[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}

// A face that adds the far side to itself, as a part of its own. The blocks at the far side must hand on what it reads.
// RUN: %check faces --arg 2 --arg 36 --arg 600 --arg random:36x600 --arg random:36x600 %on-device
// RUN: %check faces --arg 2 --arg 200 --arg 40 --arg random:200x40 --arg random:200x40 %on-device
// CHECK-LABEL: in @faces: offloaded
// CHECK-COUNT-4: each pass runs a part of a step
func.func @faces(%steps: index, %m: index, %n: index, %u: memref<?x?xi32>, %v: memref<?x?xi32>) {
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to %m {
      %0 = affine.load %u[%i, symbol(%n) - 1] : memref<?x?xi32>
      %1 = affine.load %u[%i, 1] : memref<?x?xi32>
      %2 = arith.addi %0, %1 : i32
      affine.store %2, %u[%i, symbol(%n) - 1] : memref<?x?xi32>
    }
    affine.for %j = 0 to %n {
      %0 = affine.load %u[symbol(%m) - 1, %j] : memref<?x?xi32>
      %1 = affine.load %u[1, %j] : memref<?x?xi32>
      %2 = arith.addi %0, %1 : i32
      affine.store %2, %u[symbol(%m) - 1, %j] : memref<?x?xi32>
    }
    affine.parallel (%i, %j) = (1, 1) to (symbol(%m), symbol(%n)) {
      %0 = affine.load %u[%i - 1, %j - 1] : memref<?x?xi32>
      affine.store %0, %v[%i, %j] : memref<?x?xi32>
    }
    affine.parallel (%i, %j) = (1, 1) to (symbol(%m), symbol(%n)) {
      %0 = affine.load %v[%i, %j] : memref<?x?xi32>
      affine.store %0, %u[%i, %j] : memref<?x?xi32>
    }
  } {terrace.depth = 1, terrace.split = 1}
  return
}
