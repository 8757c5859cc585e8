// Loops as front ends write them.

// RUN: %explain | FileCheck %s

// `scf.for` on i32, counting down, with a step. The subscript could wrap, which is tested at run time.
// RUN: %check narrow_counters --arg 50 --arg 3 --arg random:60 %on-device
// CHECK-LABEL: in @narrow_counters: offloaded
// CHECK: run-time check: no index wraps around
func.func @narrow_counters(%n: i32, %offset: i32, %A: memref<?xi32>) {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  scf.for %i = %zero to %n step %two : i32 {
    %down = arith.subi %n, %i : i32
    %shifted = arith.addi %down, %offset : i32
    %at = arith.index_cast %shifted : i32 to index
    memref.store %i, %A[%at] : memref<?xi32>
  }
  return
}

// Where it does wrap, the nest runs as it is written.
// RUN: %check wrapping --arg 20 --arg 100 --arg random:256 %on-device
// RUN: %check wrapping --arg 40 --arg 100 --arg random:256 %on-host
func.func @wrapping(%n: index, %offset: i8, %A: memref<256xi8>) {
  %half = arith.constant 128 : index
  affine.for %i = 0 to %n {
    %narrow = arith.index_cast %i : index to i8
    %sum = arith.addi %narrow, %offset : i8
    %wide = arith.index_cast %sum : i8 to index
    %at = arith.addi %wide, %half : index
    memref.store %narrow, %A[%at] : memref<256xi8>
  }
  return
}

// Linearised subscripts in i32. The buffers end within their last rows. Rows that overlap send the nest to the host.
// RUN: %check flat --arg 20 --arg 23 --arg random:457 --arg random:457 --arg random:457 %on-device
// RUN: %check flat --arg 20 --arg 19 --arg random:457 --arg random:457 --arg random:457 %on-host
// CHECK-LABEL: in @flat: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK: run-time check: the subscripts of %C stay within their rows
func.func @flat(%n: i32, %stride: i32, %A: memref<?xf32>, %B: memref<?xf32>, %C: memref<?xf32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    scf.for %j = %zero to %n step %one : i32 {
      scf.for %k = %zero to %n step %one : i32 {
        %ij = func.call @element(%i, %j, %stride) : (i32, i32, i32) -> index
        %ik = func.call @element(%i, %k, %stride) : (i32, i32, i32) -> index
        %kj = func.call @element(%k, %j, %stride) : (i32, i32, i32) -> index
        %c = memref.load %C[%ij] : memref<?xf32>
        %a = memref.load %A[%ik] : memref<?xf32>
        %b = memref.load %B[%kj] : memref<?xf32>
        %sum = math.fma %a, %b, %c : f32
        memref.store %sum, %C[%ij] : memref<?xf32>
      }
    }
  }
  return
}

func.func private @element(%row: i32, %column: i32, %stride: i32) -> index {
  %start = arith.muli %row, %stride : i32
  %offset = arith.addi %start, %column : i32
  %index = arith.index_cast %offset : i32 to index
  return %index : index
}

// Three dimensions, in an affine map's symbols.
// RUN: %check flat_3d --arg 3 --arg 5 --arg 7 --arg random:105 %on-device
func.func @flat_3d(%l: index, %m: index, %n: index, %A: memref<?xindex>) {
  affine.parallel (%i, %j, %k) = (0, 0, 0) to (symbol(%l), symbol(%m), symbol(%n)) {
    affine.store %j, %A[(%i * symbol(%m) + %j) * symbol(%n) + %k] : memref<?xindex>
  }
  return
}

// Only the rows that the accesses reach are transferred, whatever the memref says of its outermost size.
// RUN: %check rows --arg 4 --arg random:100x25 2>&1 | FileCheck %s --check-prefix=ROWS
// ROWS: to device: transfers=1 bytes=800
// ROWS: to host: transfers=1 bytes=800
func.func @rows(%n: index, %A: memref<?x25xf64>) {
  affine.parallel (%i, %j) = (0, 0) to (symbol(%n), 25) {
    %a = affine.load %A[%i + 10, %j] : memref<?x25xf64>
    %negated = arith.negf %a : f64
    affine.store %negated, %A[%i + 10, %j] : memref<?x25xf64>
  }
  return
}

memref.global "private" constant @weights : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>

// A row as a view made inside the loop, a global behind a reshape, a copy, and a loop of one trip.
// RUN: %check views --arg random:9x6 --arg random:9x6 %on-device
// CHECK-LABEL: in @views: offloaded
// CHECK-NEXT: kernel: elementwise
// CHECK-NOT: kernel:
func.func @views(%A: memref<9x6xi32>, %B: memref<9x6xi32>) {
  affine.for %once = 0 to 1 {
    affine.for %i = 0 to 9 {
      %from = memref.subview %A[%i, 0] [1, 6] [1, 1] : memref<9x6xi32> to memref<6xi32, strided<[1], offset: ?>>
      %to = memref.subview %B[%i, 0] [1, 6] [1, 1] : memref<9x6xi32> to memref<6xi32, strided<[1], offset: ?>>
      memref.copy %from, %to : memref<6xi32, strided<[1], offset: ?>> to memref<6xi32, strided<[1], offset: ?>>
      %global = memref.get_global @weights : memref<2x3xi32>
      %weights = memref.collapse_shape %global [[0, 1]] : memref<2x3xi32> into memref<6xi32>
      affine.for %j = 0 to 6 {
        %w = affine.load %weights[%j] : memref<6xi32>
        %x = affine.load %to[%j] : memref<6xi32, strided<[1], offset: ?>>
        %y = arith.muli %w, %x : i32
        affine.store %y, %to[%j] : memref<6xi32, strided<[1], offset: ?>>
      }
    }
  }
  return
}

// A loop over a view, up to the view's own size.
// RUN: %check triangle --arg 9 --arg random:9x9 %on-device
// CHECK-LABEL: in @triangle: offloaded
// CHECK-NEXT: kernel: elementwise, tile 32x32
func.func @triangle(%n: index, %A: memref<?x?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %row = memref.subview %A[%i, 0] [1, %i] [1, 1] : memref<?x?xindex> to memref<?xindex, strided<[1], offset: ?>>
    %length = memref.dim %row, %c0 : memref<?xindex, strided<[1], offset: ?>>
    scf.for %j = %c0 to %length step %c1 {
      memref.store %length, %row[%j] : memref<?xindex, strided<[1], offset: ?>>
    }
  }
  return
}

// Kernels take only numbers of up to 64 bits, so this stays on the host, and still compiles.
// RUN: terrace build %s --target cuda --offload always --emit llvm -o /dev/null
// CHECK-LABEL: in @wide: not offloaded: 'arith.muli' needs a value from outside the nest
func.func @wide(%seed: i64, %A: memref<8xi64>) {
  %factor = arith.extsi %seed : i64 to i128
  affine.for %i = 0 to 8 {
    %a = affine.load %A[%i] : memref<8xi64>
    %extended = arith.extsi %a : i64 to i128
    %product = arith.muli %extended, %factor : i128
    %low = arith.trunci %product : i128 to i64
    affine.store %low, %A[%i] : memref<8xi64>
  }
  return
}

func.func private @expf(f32) -> f32

func.func private @body(%A: memref<?xf32>, %i: index) {
  %slot = memref.alloca() : memref<f32>
  %a = memref.load %A[%i] : memref<?xf32>
  memref.store %a, %slot[] : memref<f32>
  %kept = memref.load %slot[] : memref<f32>
  %e = func.call @expf(%kept) : (f32) -> f32
  memref.store %e, %A[%i] : memref<?xf32>
  return
}

// A body in a function of its own, with a stack slot and a call of libm.
// RUN: terrace run %s --target sim --counters --entry outlined --arg 30 --arg random:30 %on-device
// CHECK-LABEL: in @outlined: offloaded
func.func @outlined(%n: index, %A: memref<?xf32>) {
  affine.for %i = 0 to %n {
    func.call @body(%A, %i) : (memref<?xf32>, index) -> ()
  }
  return
}

// An indirect read, under a condition on the data, in a loop whose end depends on the data.
// RUN: %check gather --arg random:50 --arg random:64 --arg random:50 %on-device
// CHECK-LABEL: in @gather: offloaded
// CHECK: %table: global memory: an access is conditional, or its subscripts are not affine
func.func @gather(%counts: memref<50xindex>, %table: memref<64xi32>, %out: memref<50xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 50 {
    %raw = affine.load %counts[%i] : memref<50xindex>
    %count = arith.andi %raw, %c63 : index
    %sum = scf.for %j = %c0 to %count step %c1 iter_args(%so_far = %zero) -> i32 {
      %entry = memref.load %table[%j] : memref<64xi32>
      %more = arith.addi %so_far, %entry : i32
      scf.yield %more : i32
    }
    %last = memref.load %table[%count] : memref<64xi32>
    %wanted = arith.cmpi ult, %last, %sum : i32
    scf.if %wanted {
      affine.store %sum, %out[%i] : memref<50xi32>
    }
  }
  return
}

// An indirect write may hit any element twice.
// CHECK-LABEL: in @scatter: not offloaded: each iteration depends on an earlier one
func.func @scatter(%slots: memref<50xindex>, %out: memref<?xindex>) {
  affine.for %i = 0 to 50 {
    %slot = affine.load %slots[%i] : memref<50xindex>
    memref.store %i, %out[%slot] : memref<?xindex>
  }
  return
}

// A loop that cannot go still has the nests inside it offloaded.
// CHECK-LABEL: in @printing: not offloaded: 'vector.print' has effects
// CHECK-NEXT: reach.mlir:[[#@LINE+4]]:5: the op is here
// CHECK: reach.mlir:[[#@LINE+4]]:5: in @printing: offloaded
func.func @printing(%A: memref<8xindex>) {
  affine.for %t = 0 to 3 {
    vector.print %t : index
    affine.for %i = 0 to 8 {
      affine.store %t, %A[%i] : memref<8xindex>
    }
  }
  return
}
