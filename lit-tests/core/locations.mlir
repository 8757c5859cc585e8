// RUN: terrace opt %s --mlir-print-debuginfo | FileCheck %s
// RUN: terrace opt %s | FileCheck %s --check-prefix=PLAIN --implicit-check-not="loc("

#early = loc("kernel.c":3:1)

// CHECK: func.func @f(%arg0: i32 loc("kernel.c":3:1))
// PLAIN: func.func @f(%arg0: i32)
func.func @f(%x: i32 loc(#early)) {
  // CHECK: arith.addi {{.*}} loc("sum"("kernel.c":4:7))
  %sum = arith.addi %x, %x : i32 loc(#late)
  affine.for %i loc("i") = 0 to 4 {
  // CHECK: } loc(unknown)
  } loc(unknown)
  // CHECK: return loc("{{.*}}locations.mlir":[[# @LINE + 1]]:3)
  return
}

#late = loc("sum"(#later))
#later = loc("kernel.c":4:7)
