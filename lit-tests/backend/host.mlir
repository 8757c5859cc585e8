// Host code needs none of MLIR's run-time libraries, and prints what the interpreter prints.
// RUN: terrace run %s --target cpu --check | FileCheck %s --match-full-lines

// These must not receive the calls that LLVM makes of the C library's functions.
func.func private @expf(%x: f32) -> f32 {
  return %x : f32
}
func.func @memcpy(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}

func.func private @printF32(f32)
func.func private @printNewline()

memref.global "private" @numbers : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>
memref.global "private" @one : memref<f32> = dense<1.0>

func.func private @weighted(%v: memref<?xi32, strided<[?], offset: ?>>) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %ten = arith.constant 10 : i32
  %n = memref.dim %v, %c0 : memref<?xi32, strided<[?], offset: ?>>
  %digits = affine.for %i = 0 to %n iter_args(%so_far = %zero) -> i32 {
    %digit = affine.load %v[%i] : memref<?xi32, strided<[?], offset: ?>>
    %shifted = arith.muli %so_far, %ten : i32
    %next = arith.addi %shifted, %digit : i32
    affine.yield %next : i32
  }
  return %digits : i32
}

// Upstream cannot lower a bound that depends on the count of a loop that never runs.
func.func @never(%A: memref<?xi32>, %x: i32) {
  affine.for %i = 2 to 1 step 2 {
    affine.for %j = max affine_map<(i) -> (2, i)>(%i) to 33 step 3 {
      affine.store %x, %A[%j] : memref<?xi32>
    }
  }
  return
}

func.func @main() {
  // CHECK: 2.71828
  %one = memref.get_global @one : memref<f32>
  %x = memref.load %one[] : memref<f32>
  %e = call @memcpy(%x) : (f32) -> f32
  vector.print %e : f32
  // CHECK-NEXT: 1
  call @printF32(%x) : (f32) -> ()
  call @printNewline() : () -> ()

  // A negative stride.
  // CHECK-NEXT: 654321
  %numbers = memref.get_global @numbers : memref<2x3xi32>
  %backwards = memref.reinterpret_cast %numbers to offset: [5], sizes: [6], strides: [-1]
    : memref<2x3xi32> to memref<6xi32, strided<[-1], offset: 5>>
  %any = memref.cast %backwards : memref<6xi32, strided<[-1], offset: 5>> to memref<?xi32, strided<[?], offset: ?>>
  %digits = call @weighted(%any) : (memref<?xi32, strided<[?], offset: ?>>) -> i32
  vector.print %digits : i32

  // A strided copy.
  // CHECK-NEXT: ( 1, 4, 2, 5, 3, 6 )
  %transposed = memref.transpose %numbers (i, j) -> (j, i) : memref<2x3xi32> to memref<3x2xi32, strided<[1, 3]>>
  %copy = memref.alloca() : memref<3x2xi32>
  memref.copy %transposed, %copy : memref<3x2xi32, strided<[1, 3]>> to memref<3x2xi32>
  %flat = memref.collapse_shape %copy [[0, 1]] : memref<3x2xi32> into memref<6xi32>
  %all = affine.vector_load %flat[0] : memref<6xi32>, vector<6xi32>
  vector.print %all : vector<6xi32>

  // CHECK-NEXT: text ( ( 1.5, -0 ), ( inf, 65504 ) )
  %halves = arith.constant dense<[[1.5, -0.0], [0x7C00, 65504.0]]> : vector<2x2xf16>
  vector.print str "text "
  vector.print %halves : vector<2x2xf16>
  return
}
