// Views of one buffer go to the device with the right addresses: a byte shift, a negative stride, and rank 0.
// RUN: %build-mock
// RUN: %emulate terrace run %s --target cuda --offload require --arg 16 --check | FileCheck %s
// RUN: %if gpu %{ terrace run %s --target cuda --offload require --arg 16 --check %}
// CHECK: ( 0, 0, 0, 0, 3, 13, 23, 33, 35, 25, 15, 5, 7, 0, 0, 0 )

!backwards = memref<4xi32, strided<[?], offset: ?>>

func.func private @work(%A: memref<4xi32>, %B: !backwards, %s: memref<i32, strided<[], offset: ?>>) {
  %two = arith.constant 2 : i32
  %ten = arith.constant 10 : i32
  %four = arith.constant 4 : i32
  affine.for %i = 0 to 4 {
    %x = affine.load %s[] : memref<i32, strided<[], offset: ?>>
    %number = arith.index_cast %i : index to i32
    %tens = arith.muli %number, %ten : i32
    %sum = arith.addi %x, %tens : i32
    %a = arith.subi %sum, %four : i32
    %b = arith.subi %sum, %two : i32
    affine.store %a, %A[%i] : memref<4xi32>
    affine.store %b, %B[%i] : !backwards
  }
  return
}

memref.global "private" @bytes : memref<64xi8> = dense<0> {alignment = 64}

func.func @main(%shift: index) {
  %c0 = arith.constant 0 : index
  %c11 = arith.constant 11 : index
  %c12 = arith.constant 12 : index
  %back = arith.constant -1 : index
  %seven = arith.constant 7 : i32
  %bytes = memref.get_global @bytes : memref<64xi8>
  %all = memref.view %bytes[%c0][] : memref<64xi8> to memref<16xi32>
  memref.store %seven, %all[%c12] : memref<16xi32>
  %A = memref.view %bytes[%shift][] : memref<64xi8> to memref<4xi32>
  %B = memref.reinterpret_cast %all to offset: [%c11], sizes: [4], strides: [%back] : memref<16xi32> to !backwards
  %s = memref.subview %all[%c12] [1] [1] : memref<16xi32> to memref<i32, strided<[], offset: ?>>
  call @work(%A, %B, %s) : (memref<4xi32>, !backwards, memref<i32, strided<[], offset: ?>>) -> ()
  %numbers = vector.load %all[%c0] : memref<16xi32>, vector<16xi32>
  vector.print %numbers : vector<16xi32>
  return
}
