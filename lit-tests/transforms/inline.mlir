// RUN: terrace opt %s --inline | FileCheck %s
// RUN: terrace opt %s --inline=max-size=2 | FileCheck %s --check-prefix=SMALL

// CHECK-NOT: @square
func.func private @square(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  return %0 : f32
}

func.func private @fourth(%x: f32) -> f32 {
  %0 = call @square(%x) : (f32) -> f32
  %1 = call @square(%0) : (f32) -> f32
  return %1 : f32
}

// CHECK-LABEL: @nested
// CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: %[[FOURTH:.*]] = arith.mulf %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT: return %[[FOURTH]]
// SMALL-NOT: call @square
// SMALL: call @fourth
func.func @nested(%x: f32) -> f32 {
  %0 = call @fourth(%x) : (f32) -> f32
  return %0 : f32
}

func.func private @either(%c: i1, %x: f32, %y: f32) -> f32 {
  cf.cond_br %c, ^first, ^second
^first:
  return %x : f32
^second:
  return %y : f32
}

// CHECK-LABEL: @branching
// CHECK: scf.if
// CHECK-NEXT: call @either
// CHECK-NOT: call
// CHECK: cf.cond_br
func.func @branching(%c: i1, %x: f32, %y: f32) -> f32 {
  scf.if %c {
    %0 = func.call @either(%c, %x, %y) : (i1, f32, f32) -> f32
  }
  %1 = call @either(%c, %x, %y) : (i1, f32, f32) -> f32
  return %1 : f32
}

func.func private @count_to(%n: index) {
  affine.for %i = 0 to %n {
  }
  return
}

func.func private @scratch() {
  %0 = memref.alloca() : memref<64xf32>
  return
}

// The count of this loop is no valid bound, and the stack would keep growing.
// CHECK-LABEL: @in_a_loop
// CHECK-NEXT: scf.for
// CHECK-NEXT: call @count_to
// CHECK-NEXT: call @scratch
// CHECK-NEXT: }
// CHECK-NEXT: affine.for %{{.*}} = 0 to %arg0
// CHECK: memref.alloca
func.func @in_a_loop(%n: index) {
  scf.for %i = %n to %n step %n {
    func.call @count_to(%i) : (index) -> ()
    func.call @scratch() : () -> ()
  }
  call @count_to(%n) : (index) -> ()
  call @scratch() : () -> ()
  return
}

func.func private @opaque() attributes {no_inline} {
  return
}

// CHECK-LABEL: func.func @refused
// CHECK-NEXT: call @opaque
// CHECK-NEXT: call @nested
// CHECK-NEXT: call @refused
func.func @refused(%x: f32) {
  call @opaque() : () -> ()
  %0 = call @nested(%x) {no_inline} : (f32) -> f32
  call @refused(%0) : (f32) -> ()
  return
}
