// Buffers and their views print what they print on mlir-runner.
// RUN: %S/Inputs/upstream %s > %t.expected
// RUN: test -s %t.expected
// RUN: terrace run %s --target interp | diff %t.expected -

!any = memref<?x?xi32, strided<[?, ?], offset: ?>>

memref.global "private" @counter : memref<i32> = dense<5>
memref.global "private" constant @shape : memref<2xindex> = dense<[8, 3]>
memref.global "private" @halves : memref<3xf16> = dense<0.5>

func.func @show(%view: !any) {
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %view
      : !any -> memref<i32>, index, index, index, index, index
  %layout = vector.from_elements %offset, %sizes#0, %sizes#1, %strides#0, %strides#1 : vector<5xindex>
  vector.print %layout : vector<5xindex>
  affine.for %i = 0 to %sizes#0 {
    affine.for %j = 0 to %sizes#1 {
      %element = affine.load %view[%i, %j] : !any
      vector.print %element : i32 punctuation <comma>
    }
    vector.print punctuation <newline>
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c24 = arith.constant 24 : index
  %flat = memref.alloc(%c24) {alignment = 64} : memref<?xi32>
  affine.for %i = 0 to 24 {
    %number = arith.index_cast %i : index to i32
    affine.store %number, %flat[%i] : memref<?xi32>
  }

  %cube = memref.expand_shape %flat [[0, 1, 2]] output_shape [%c2, 3, 4] : memref<?xi32> into memref<?x3x4xi32>
  %slice = memref.subview %cube[%c1, 0, 1] [1, 3, 2] [1, 1, 2] : memref<?x3x4xi32> to memref<3x2xi32, strided<[4, 2], offset: ?>>
  %any_slice = memref.cast %slice : memref<3x2xi32, strided<[4, 2], offset: ?>> to !any
  call @show(%any_slice) : (!any) -> ()
  %turned = memref.transpose %any_slice (i, j) -> (j, i) : !any to !any
  call @show(%turned) : (!any) -> ()

  %rows = memref.collapse_shape %cube [[0, 1], [2]] : memref<?x3x4xi32> into memref<?x4xi32>
  %corner = memref.subview %rows[0, 0] [2, 3] [1, 1] : memref<?x4xi32> to memref<2x3xi32, strided<[4, 1]>>
  memref.copy %turned, %corner : !any to memref<2x3xi32, strided<[4, 1]>>
  %shape = memref.get_global @shape : memref<2xindex>
  %reshaped = memref.reshape %flat(%shape) : (memref<?xi32>, memref<2xindex>) -> memref<8x3xi32>
  %unranked = memref.cast %reshaped : memref<8x3xi32> to memref<*xi32>
  %rank = memref.rank %unranked : memref<*xi32>
  %columns = memref.dim %unranked, %c1 : memref<*xi32>
  vector.print %rank : index
  vector.print %columns : index
  %ranked = memref.cast %unranked : memref<*xi32> to !any
  call @show(%ranked) : (!any) -> ()

  %minus = arith.constant -1 : index
  %mirror = memref.reinterpret_cast %flat to offset: [%c16], sizes: [%c2, %c2], strides: [%minus, %c2] : memref<?xi32> to !any
  call @show(%mirror) : (!any) -> ()

  %c30 = arith.constant 30 : index
  %longer = memref.realloc %flat(%c30) : memref<?xi32> to memref<?xi32>
  %kept = vector.load %longer[%c16] : memref<?xi32>, vector<8xi32>
  vector.print %kept : vector<8xi32>
  memref.dealloc %longer : memref<?xi32>

  // Views of bytes see each other's elements, and have aligned pointers of their own.
  %bytes = memref.alloca() {alignment = 16} : memref<32xi8>
  %floats = memref.view %bytes[%c16][] : memref<32xi8> to memref<4xf32>
  %shorts = memref.view %bytes[%c16][%c2] : memref<32xi8> to memref<?xi16>
  %pi = arith.constant 3.14159 : f32
  memref.store %pi, %floats[%c0] : memref<4xf32>
  %upper = memref.load %shorts[%c1] : memref<?xi16>
  vector.print %upper : i16
  %start = memref.extract_aligned_pointer_as_index %bytes : memref<32xi8> -> index
  %inner = memref.extract_aligned_pointer_as_index %floats : memref<4xf32> -> index
  %distance = arith.subi %inner, %start : index
  vector.print %distance : index

  affine.for %i = 0 to 2 {
    %counter = memref.get_global @counter : memref<i32>
    %three = arith.constant 3 : i32
    %before = memref.atomic_rmw addi %three, %counter[] : (i32, memref<i32>) -> i32
    %between = memref.generic_atomic_rmw %counter[] : memref<i32> {
    ^bb0(%old: i32):
      %square = arith.muli %old, %old : i32
      memref.atomic_yield %square : i32
    }
    vector.print %before : i32
    vector.print %between : i32
  }

  %half = memref.alloca_scope -> f16 {
    %halves = memref.get_global @halves : memref<3xf16>
    %local = memref.alloca() : memref<3xf16>
    memref.copy %halves, %local : memref<3xf16> to memref<3xf16>
    %last = memref.load %local[%c2] : memref<3xf16>
    memref.alloca_scope.return %last : f16
  }
  vector.print %half : f16
  return
}
