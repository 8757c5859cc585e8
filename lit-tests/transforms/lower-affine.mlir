// The lowered program prints what MLIR's own lowering makes it print, before and after canonicalisation.
// DEFINE: %{run} = mlir-opt --convert-vector-to-scf --lower-affine --arith-expand --convert-scf-to-cf \
// DEFINE:   --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// DEFINE:   | mlir-runner --entry-point-result=void --shared-libs=%llvm_lib/libmlir_c_runner_utils.so.22.1
// RUN: mlir-opt %s --affine-expand-index-ops --lower-affine | %{run} > %t.expected
// RUN: terrace opt %s --lower-affine | %{run} | diff %t.expected -
// RUN: terrace opt %s --canonicalize --lower-affine --canonicalize | %{run} | diff %t.expected -
// RUN: terrace opt %S/../dialects/syntax/affine.mlir --lower-affine | mlir-opt | FileCheck %s

// CHECK-NOT: affine
// CHECK: scf.parallel
// CHECK-NOT: affine
// CHECK: memref.prefetch
// CHECK-NOT: affine
// CHECK: memref.dma_wait
// CHECK-NOT: affine

#bounds = affine_map<(d0) -> (d0, 2 - d0, -1)>

func.func @main() {
  %m = memref.alloca() : memref<16xindex>
  %zero = arith.constant 0 : index
  %five = arith.constant 5 : index
  affine.for %i = -8 to 8 {
    %0 = affine.apply affine_map<(d0) -> (d0 floordiv 4 * 100 + d0 mod 4 * 10 + d0 ceildiv 4)>(%i)
    %1 = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0 * 100 + d0 mod s0 * 10 - d0 ceildiv s0)>(%i)[%five]
    %2 = affine.min #bounds(%i)
    %3 = affine.max #bounds(%i)
    %4:3 = affine.delinearize_index %i into (%five, 3) : index, index, index
    %5 = affine.linearize_index [%4#2, %4#0, %4#1] by (9, 7, %five) : index
    %6 = affine.if affine_set<(d0) : (d0 + 5 >= 0, d0 mod 3 == 0)>(%i) -> index {
      affine.yield %0 : index
    } else {
      affine.yield %1 : index
    }
    %7 = affine.for %j = max #bounds(%i) to min affine_map<(d0) -> (d0 + 9, 11)>(%i) step 3 iter_args(%sum = %zero) -> index {
      %next = arith.addi %sum, %j : index
      affine.yield %next : index
    }
    %row = vector.from_elements %0, %1, %2, %3, %5, %6, %7 : vector<7xindex>
    vector.print %row : vector<7xindex>
    affine.store %6, %m[7 - %i] : memref<16xindex>
  }
  %8 = affine.vector_load %m[2] : memref<16xindex>, vector<4xindex>
  affine.vector_store %8, %m[8] : memref<16xindex>, vector<4xindex>
  %9:2 = affine.parallel (%i, %j) = (0, 1) to (2, min(8, symbol(%five) + 2)) step (1, 2) reduce ("addi", "maximumf") -> (i64, f32) {
    %element = affine.load %m[%i * 8 + %j] : memref<16xindex>
    %int = arith.index_cast %element : index to i64
    %float = arith.sitofp %int : i64 to f32
    affine.yield %int, %float : i64, f32
  }
  vector.print %9#0 : i64
  vector.print %9#1 : f32
  return
}
