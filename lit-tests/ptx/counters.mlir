// Rows of 128 bytes put all eight of a matrix in the same banks, and 16 bytes of padding part them.
// RUN: terrace run %s --target sim --as-written --counters 2>&1 | FileCheck %s
// RUN: sed 's/32x64xf16, #/32x72xf16, #/' %s | terrace run - --target sim --as-written --counters 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PADDED
// RUN: sed 's/32x8xf16>/32x8xf16, #gpu.address_space<global>>/' %s | terrace build - --target cuda --emit ptx -o - \
// RUN:   | grep cp.async.cg
// CHECK: all kernels: {{.*}} load-requests=1 load-sectors=16 {{.*}} shared-requests=2 bank-conflicts=56
// PADDED: all kernels: {{.*}} load-requests=1 load-sectors=16 {{.*}} shared-requests=2 bank-conflicts=0

!tile = memref<32x64xf16, #gpu.address_space<workgroup>>
!pair = vector<2xf16>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %data = gpu.alloc() : memref<32x8xf16>
  gpu.memset %data, %one : memref<32x8xf16>, f16
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    ptx.copy_async 8 from %data[%x, %c0] to %tile[%x, %c0] : memref<32x8xf16>, !tile
    ptx.copy_commit
    ptx.copy_wait 0
    %pairs:4 = ptx.load_matrix %tile[%x, %c0] : !tile -> !pair, !pair, !pair, !pair
    gpu.terminator
  }
  return
}
