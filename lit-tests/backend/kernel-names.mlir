// Kernels of several modules share one PTX module, so each gets a name of its own that PTX allows.
// RUN: %build-mock
// RUN: %mock terrace run %s --target cuda | FileCheck %s
// RUN: %if ptxas %{ terrace build %s --target cuda --emit ptx -o %t.ptx && ptxas -arch sm_80 %t.ptx -o /dev/null %}

// CHECK:      load a module
// CHECK-NEXT: launch k_1 grid 1 1 1 block 1 1 1 shared 0 (b32 7)
// CHECK-NEXT: synchronize
// CHECK-NEXT: launch k grid 1 1 1 block 1 1 1 shared 0 ()
// CHECK-NEXT: synchronize
// CHECK-NEXT: launch kernel2nd_try grid
module attributes {gpu.container_module} {
  gpu.module @first {
    gpu.func @k() kernel {
      gpu.printf "first\n"
      gpu.return
    }
  }
  gpu.module @second {
    gpu.func @k(%x: i32) kernel {
      gpu.printf "second %d\n", %x : i32
      gpu.return
    }
    gpu.func @"2nd.try"() kernel {
      gpu.return
    }
  }
  func.func @main() {
    %c1 = arith.constant 1 : index
    %c7 = arith.constant 7 : i32
    gpu.launch_func @second::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%c7 : i32)
    gpu.launch_func @first::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    gpu.launch_func @second::@"2nd.try" blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    return
  }
}
