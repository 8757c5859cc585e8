// What other tools write, of dialects that terrace lacks, is kept.
// RUN: terrace opt %s --allow-unregistered-dialect --canonicalize --cse | FileCheck %s
// RUN: not terrace opt %s 2>&1 | FileCheck %s --check-prefix=REFUSED

#order = affine_map<(i) -> (i + 1)>

// CHECK: dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "little">, #dlti.dl_entry<i64, dense<64> : vector<2xi32>>>
// CHECK-SAME: "polygeist.target-cpu" = "x86-64"
module attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "little">,
                                                #dlti.dl_entry<i64, dense<64> : vector<2xi32>>>,
                   llvm.target_triple = "x86_64-unknown-linux-gnu", "polygeist.target-cpu" = "x86-64"} {
  // CHECK: attributes {llvm.linkage = #llvm.linkage<external>, t.walk = #t.walk<affine_map<(d0) -> (d0 + 1)>>}
  func.func @f(%m: memref<f32>, %p: !llvm.ptr) -> (f32, f32, f32)
      attributes {llvm.linkage = #llvm.linkage<external>, t.walk = #t.walk<#order>} {
    // An unknown op may touch any memory, so it stays, and so do the loads on both sides of it.
    // CHECK: llvm.mlir.undef : f32
    // CHECK-NEXT: memref.load
    // CHECK-NEXT: "t.mystery"(%arg1) <{mode = 1 : i32}> : (!llvm.ptr) -> i32
    // CHECK-NEXT: memref.load
    %undefined = llvm.mlir.undef : f32
    %before = memref.load %m[] : memref<f32>
    // REFUSED: error: unknown op 't.mystery'
    // REFUSED: --allow-unregistered-dialect
    %unused = "t.mystery"(%p) <{mode = 1 : i32}> : (!llvm.ptr) -> i32
    %after = memref.load %m[] : memref<f32>
    return %undefined, %before, %after : f32, f32, f32
  }
}
