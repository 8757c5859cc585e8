// RUN: example-opt %s | example-opt | FileCheck %s --check-prefix=READ
// RUN: example-opt %s --mlir-print-op-generic | example-opt | FileCheck %s --check-prefix=READ
// RUN: example-opt %s --canonicalize --lower-seq | FileCheck %s --check-prefix=LOWERED --implicit-check-not=seq. --implicit-check-not=conversion_cast
// RUN: example-opt %s --canonicalize --lower-seq | terrace run - --target interp | FileCheck %s
// RUN: example-opt %s --canonicalize --lower-seq | terrace run - --target sim --offload=require | FileCheck %s

!list = !seq.list<100, f32>

// READ: func.func private @mirror_sum(%arg0: !seq.list<100, f32>) -> !seq.list<100, f32>
// LOWERED: func.func private @mirror_sum(%arg0: memref<100xf32>) -> memref<100xf32>
// LOWERED: affine.load %arg0[-%arg1 + 99]
// LOWERED: arith.addf
func.func private @mirror_sum(%list: !list) -> !list {
  %mirrored = seq.reverse %list : !list
  %sum = seq.add %list, %mirrored : !list
  return %sum : !list
}

// READ: %0 = seq.generate %arg0 in !seq.list<100, f32> {
// READ: seq.yield
// The two reversals fold away, which leaves one loop.
// LOWERED-LABEL: func.func @main
// LOWERED: affine.for
// LOWERED-NOT: affine.for
func.func @main() {
  %squares = seq.generate %i in !list {
    %n = arith.index_cast %i : index to i32
    %x = arith.sitofp %n : i32 to f32
    %square = arith.mulf %x, %x : f32
    seq.yield %square : f32
  }
  %back = seq.reverse %squares : !list
  %forth = seq.reverse %back : !list
  %sums = call @mirror_sum(%forth) : (!list) -> !list
  %nine = arith.constant 9 : index
  %item = seq.get %sums[%nine] : !list
  // 9 * 9 + 90 * 90
  // CHECK: 8181
  vector.print %item : f32
  return
}
