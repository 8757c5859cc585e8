// Vectors print what they print on mlir-runner.
// RUN: %S/Inputs/upstream %s > %t.expected
// RUN: test -s %t.expected
// RUN: terrace run %s --target interp | diff %t.expected -

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %matrix = arith.constant dense<[[1.5, -0.0, 1.0e10], [0x7F800000, 0x7FC00000, 0xFFC00000]]> : vector<2x3xf32>
  vector.print %matrix : vector<2x3xf32>
  %row = vector.extract %matrix[0] : vector<3xf32> from vector<2x3xf32>
  %rows = vector.broadcast %row : vector<3xf32> to vector<2x3xf32>
  %sum = arith.addf %rows, %rows : vector<2x3xf32>
  %less = arith.cmpf olt, %matrix, %sum : vector<2x3xf32>
  vector.print %less : vector<2x3xi1>
  %picked = arith.select %less, %sum, %rows : vector<2x3xi1>, vector<2x3xf32>
  %changed = vector.insert %row, %picked[1] : vector<3xf32> into vector<2x3xf32>
  vector.print %changed : vector<2x3xf32>

  %column = arith.constant dense<[[-1], [2]]> : vector<2x1xi8>
  %stretched = vector.broadcast %column : vector<2x1xi8> to vector<2x2x3xi8>
  vector.print %stretched : vector<2x2x3xi8>

  affine.for %i = 0 to 3 {
    %element = vector.extract %row[%i] : f32 from vector<3xf32>
    %negated = arith.negf %element : f32
    %replaced = vector.insert %negated, %row[%i] : f32 into vector<3xf32>
    vector.print %replaced : vector<3xf32>
  }

  %buffer = memref.alloca() : memref<2x4xf32>
  %zeros = arith.constant dense<0.0> : vector<4xf32>
  affine.for %i = 0 to 2 {
    affine.vector_store %zeros, %buffer[%i, 0] : memref<2x4xf32>, vector<4xf32>
    vector.store %row, %buffer[%i, %i] : memref<2x4xf32>, vector<3xf32>
  }
  %second = affine.vector_load %buffer[1, 0] : memref<2x4xf32>, vector<4xf32>
  vector.print %second : vector<4xf32>

  %vectors = memref.alloca() : memref<2xvector<3xf32>>
  memref.store %row, %vectors[%c1] : memref<2xvector<3xf32>>
  %loaded = memref.load %vectors[%c1] : memref<2xvector<3xf32>>
  vector.print str "100% of: "
  vector.print punctuation <open>
  vector.print %loaded : vector<3xf32> punctuation <close>
  vector.print punctuation <newline>
  %minus = arith.constant -1 : index
  vector.print %minus : index

  // The last lane is past the end of the buffer.
  %short = memref.alloca() : memref<3xi32>
  %lanes = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %others = arith.constant dense<[5, 6, 7, 8]> : vector<4xi32>
  %three = arith.constant dense<[true, true, true, false]> : vector<4xi1>
  %two = arith.constant dense<[true, false, true, false]> : vector<4xi1>
  vector.maskedstore %short[%c0], %three, %lanes : memref<3xi32>, vector<4xi1>, vector<4xi32>
  %mixed = vector.maskedload %short[%c0], %two, %others : memref<3xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  %shuffled = vector.shuffle %mixed, %lanes [7, 0, 1, 2, 3] : vector<4xi32>, vector<4xi32>
  vector.print %shuffled : vector<5xi32>
  return
}
