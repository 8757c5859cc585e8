// RUN: %agrees_with_upstream

func.func @vectors(%m: memref<?x8xf32>, %i: index, %x: f32, %w: vector<2x4xf32>) {
  %0 = vector.load %m[%i, %i] {alignment = 16 : i64} : memref<?x8xf32>, vector<4xf32>
  vector.store %0, %m[%i, %i] : memref<?x8xf32>, vector<4xf32>
  %1 = vector.extract %w[1, %i] : f32 from vector<2x4xf32>
  %2 = vector.extract %w[0] : vector<4xf32> from vector<2x4xf32>
  %3 = vector.insert %x, %0 [3] : f32 into vector<4xf32>
  %4 = vector.from_elements %x, %1 : vector<2xf32>
  %5 = vector.broadcast %x : f32 to vector<4xf32>
  %6 = vector.broadcast %0 : vector<4xf32> to vector<2x4xf32>
  %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %7 = vector.maskedload %m[%i, %i], %mask, %5 : memref<?x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %mask, %7 {alignment = 4 : i64} : memref<?x8xf32>, vector<4xi1>, vector<4xf32>
  %8 = vector.shuffle %0, %4 [5, 0, -1] : vector<4xf32>, vector<2xf32>
  %9 = vector.shuffle %w, %6 [3, 0, 1] : vector<2x4xf32>, vector<2x4xf32>
  vector.print %x : f32
  vector.print %0 : vector<4xf32> punctuation <no_punctuation>
  vector.print punctuation <comma>
  vector.print str "done\0A"
  vector.print
  return
}
