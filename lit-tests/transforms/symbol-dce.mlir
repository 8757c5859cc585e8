// RUN: terrace opt %s --symbol-dce | FileCheck %s --implicit-check-not=@dead
// RUN: not terrace opt %s --pass-pipeline='builtin.module(func.func(symbol-dce))' 2>&1 | FileCheck %s --check-prefix=FUNC

// FUNC: error: 'func.func' op is no symbol table

// CHECK: memref.global "private" @table
// CHECK: func.func private @helper
// CHECK: gpu.module @kernels
// CHECK: gpu.func @kernel
// CHECK: func.func @main
module attributes {gpu.container_module} {
  memref.global "private" @table : memref<i32> = dense<1>
  memref.global "private" @dead_table : memref<i32> = dense<2>

  func.func private @dead_cycle() {
    %0 = memref.get_global @dead_table : memref<i32>
    call @dead_cycle() : () -> ()
    return
  }

  func.func private @helper() {
    %0 = memref.get_global @table : memref<i32>
    return
  }

  gpu.module @kernels attributes {sym_visibility = "private"} {
    func.func private @dead_declaration()
    gpu.func @kernel() kernel {
      gpu.return
    }
  }

  func.func @main(%n: index) {
    call @helper() : () -> ()
    gpu.launch_func @kernels::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}
