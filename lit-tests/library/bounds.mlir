// A call is refused exactly if an access would leave its array. Each function here is called with all small values of
// n, m and the sizes of x and y, and must be accepted where the Python condition in front of it holds.
// RUN: rm -rf %t && %package python3 %S/Inputs/bounds.py %s | FileCheck %s --implicit-check-not=unchecked

!v = memref<?xf32>

// fits: n < 3 or x >= n and y >= n - 1
func.func @neighbours(%n: index, %m: index, %x: !v, %y: !v) {
  affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
    %0 = affine.load %x[%i + 1] : !v
    affine.store %0, %y[%i] : !v
  }
  return
}

// fits: all(0 <= i - m < x and 2 * i < y for i in range(0, n, 3) if i != 3)
func.func @conditions(%n: index, %m: index, %x: !v, %y: !v) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %n step %c3 {
    %is_three = arith.cmpi eq, %i, %c3 : index
    scf.if %is_three {
    } else {
      %back = arith.subi %i, %m : index
      %twice = arith.addi %i, %i : index
      %0 = memref.load %x[%back] : !v
      memref.store %0, %y[%twice] : !v
    }
  }
  return
}

// fits: all(0 <= i * m + j < x and j < y for i in range(n) for j in range(i + 1) if m > 0)
func.func @rows(%n: index, %m: index, %x: !v, %y: !v) {
  affine.if affine_set<()[m] : (m - 1 >= 0)>()[%m] {
    affine.for %i = 0 to %n {
      affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
        %0 = affine.load %x[%i * symbol(%m) + %j] : !v
        affine.store %0, %y[%j] : !v
      }
    }
  }
  return
}

// fits: n * m <= min(x, y)
func.func @through_a_call(%n: index, %m: index, %x: !v, %y: !v) {
  %count = arith.muli %n, %m : index
  %narrow = arith.index_cast %count : index to i32
  call @copy(%narrow, %x, %y) : (i32, !v, !v) -> ()
  return
}

func.func private @copy(%count: i32, %x: !v, %y: !v) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %count step %c1 : i32 {
    %at = arith.index_cast %i : i32 to index
    %0 = memref.load %x[%at] : !v
    memref.store %0, %y[%at] : !v
  }
  return
}

// fits: y == max(n, 0) and (y == 0 or 0 <= m and m + 2 * (n - 1) < x)
func.func @views(%n: index, %m: index, %x: !v, %y: !v) {
  %c0 = arith.constant 0 : index
  %count = arith.maxsi %n, %c0 : index
  %part = memref.subview %x[%m] [%count] [2] : !v to memref<?xf32, strided<[2], offset: ?>>
  memref.copy %part, %y : memref<?xf32, strided<[2], offset: ?>> to !v
  return
}

// The last row may be short.
// fits: n <= 0 or m >= 2 and (n - 1) * m + 2 <= x
func.func @laid_over(%n: index, %m: index, %x: !v, %y: !v) {
  %c0 = arith.constant 0 : index
  %columns = arith.maxsi %m, %c0 : index
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [%n, %columns], strides: [%columns, 1] : !v to memref<?x?xf32, strided<[?, 1]>>
  affine.for %i = 0 to %n {
    %0 = affine.load %rows[%i, 0] : memref<?x?xf32, strided<[?, 1]>>
    affine.store %0, %rows[%i, 1] : memref<?x?xf32, strided<[?, 1]>>
  }
  return
}

// fits: x >= 3 and 0 <= n < 3 and 0 <= m < y
func.func @single(%n: index, %m: index, %x: !v, %y: !v) {
  %three = memref.cast %x : !v to memref<3xf32>
  %0 = memref.load %three[%n] : memref<3xf32>
  memref.store %0, %y[%m] : !v
  return
}

// fits: n < m or m >= 0 and n < min(x, y)
func.func @target(%n: index, %m: index, %x: !v, %y: !v) {
  %c1 = arith.constant 1 : index
  %map = omp.map.info var_ptr(%x : !v, f32) map_clauses(to) capture(ByRef) -> !v
  omp.target map_entries(%map -> %mapped : !v) {
    omp.parallel {
      omp.wsloop {
        omp.loop_nest (%i) : index = (%m) to (%n) inclusive step (%c1) {
          %0 = memref.load %mapped[%i] : !v
          memref.store %0, %y[%i] : !v
          omp.yield
        }
      }
      omp.terminator
    }
    omp.terminator
  }
  return
}

// What depends on the elements, which are zeros, is left out and listed. The accesses beside it are still checked.
// fits: n <= x
func.func @gather(%n: index, %m: index, %x: !v, %y: !v) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to %n {
    %0 = affine.load %x[%i] : !v
    %integer = arith.fptosi %0 : f32 to i64
    %at = arith.index_cast %integer : i64 to index
    // CHECK: gather: unchecked memref.load at bounds.mlir:[[@LINE+1]]:
    %1 = memref.load %x[%at] : !v
    %is_set = arith.cmpf one, %1, %zero : f32
    scf.if %is_set {
      // CHECK: gather: unchecked affine.store at bounds.mlir:[[@LINE+1]]:
      affine.store %1, %y[%i] : !v
    }
    scf.for %j = %i to %at step %n {
      // CHECK: gather: unchecked memref.store at bounds.mlir:[[@LINE+1]]:
      memref.store %1, %y[%j] : !v
    }
  }
  return
}

// fits: x >= 1
func.func @loaded_bound(%n: index, %m: index, %x: !v, %y: !v) {
  %0 = affine.load %x[0] : !v
  %integer = arith.fptosi %0 : f32 to i64
  %count = arith.index_cast %integer : i64 to index
  affine.for %i = 0 to %count {
    // CHECK: loaded_bound: unchecked affine.store at bounds.mlir:[[@LINE+1]]:
    affine.store %0, %y[%i] : !v
  }
  return
}

// CHECK: 10 functions agree
