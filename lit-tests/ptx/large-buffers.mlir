// Workgroup buffers past 48 KiB move to dynamic shared memory, in front of what the kernel asks for itself.
// RUN: terrace run %s --target sim | FileCheck %s --check-prefix=SUM
// RUN: terrace opt %s --gpu-kernel-outlining --gpu-dynamic-shared-memory | FileCheck %s --check-prefix=IR
// RUN: %build-mock && %emulate env -u MOCK_CUDA_QUIET terrace run %s --target cuda \
// RUN:   | FileCheck %s --check-prefixes=LAUNCH,SUM
// RUN: %if gpu %{ terrace run %s --target cuda | FileCheck %s --check-prefix=SUM %}
// RUN: not terrace run %s --target sim --arch sm_75 2>&1 | FileCheck %s --check-prefix=SMALL

// IR: gpu.func @main_kernel({{[^)]*}}) kernel
// IR: gpu.dynamic_shared_memory
// LAUNCH: launch main_kernel grid 1 1 1 block 1 1 1 shared 81956
// SUM: {{^}}111
// SMALL: error: invalid launch: a block needs 81940 bytes of shared memory, past the limit of 65536

!large = memref<20480xi32, #gpu.address_space<workgroup>>
!small = memref<3xi32, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!own = memref<5xi32, #gpu.address_space<workgroup>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 20479 : index
  %one = arith.constant 1 : i32
  %ten = arith.constant 10 : i32
  %hundred = arith.constant 100 : i32
  %bytes = arith.constant 20 : i32
  %sum = gpu.alloc host_shared () : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1)
      dynamic_shared_memory_size %bytes workgroup(%small : !small, %large : !large) {
    %dynamic = gpu.dynamic_shared_memory : !bytes
    %own = memref.view %dynamic[%c0][] : !bytes to !own
    memref.store %one, %small[%c0] : !small
    memref.store %ten, %large[%c0] : !large
    memref.store %ten, %large[%last] : !large
    memref.store %hundred, %own[%c0] : !own
    gpu.barrier
    %a = memref.load %small[%c0] : !small
    %b = memref.load %large[%c0] : !large
    %c = memref.load %own[%c0] : !own
    %ab = arith.addi %a, %b : i32
    %abc = arith.addi %ab, %c : i32
    memref.store %abc, %sum[] : memref<i32>
    gpu.terminator
  }
  %result = memref.load %sum[] : memref<i32>
  vector.print %result : i32
  return
}
