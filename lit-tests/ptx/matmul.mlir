// A product of row-major f16 matrices as Hopper wants it: one thread feeds a ring of stages by bulk copies, and two
// warpgroups each multiply 64 rows of a 128 by 256 tile. No size is a multiple of its tile.
// RUN: terrace run %s --target sim --as-written --counters 2>&1 | FileCheck %s --check-prefixes=CHECK,COUNTS
// RUN: terrace opt %s | terrace opt - --mlir-print-op-generic | terrace run - --target interp | FileCheck %s
// RUN: terrace build %s --target cuda --arch sm_90a --emit ptx -o %t.ptx
// RUN: FileCheck %s --check-prefix=PTX < %t.ptx
// RUN: %if ptxas %{ ptxas -v -e matmul_kernel -arch sm_90a %t.ptx -o %t.cubin 2>&1 | FileCheck %s --check-prefix=PTXAS \
// RUN:   --implicit-check-not=warning --implicit-check-not=serialized --implicit-check-not=ignored %}
// RUN: %build-mock && %emulate terrace run %s --target cuda | FileCheck %s
// RUN: %if hopper %{ terrace run %s --target cuda | FileCheck %s %}
// RUN: not terrace build %s --target cuda -o %t.so 2>&1 | FileCheck %s --check-prefix=OLDER

// CHECK: wrong elements: 0
// COUNTS: kernel at {{.*}} barriers=2 load-requests=50 {{.*}} bank-conflicts=0
// PTX: .extern .shared .align 1024
// PTX: .entry matmul_kernel(
// PTX: .param .align 64 .b8 {{.*}}[128]
// PTX: .maxntid 384, 1, 1
// PTXAS: 0 bytes spill stores
// PTXAS: Used 168 registers
// OLDER: error: 'ptx.barrier_init' op needs --arch sm_90, and this is for sm_80

!a_stages = memref<4x128x64xf16, #gpu.address_space<workgroup>>
!b_stages = memref<4x4x64x64xf16, #gpu.address_space<workgroup>>
!barriers = memref<4xi64, #gpu.address_space<workgroup>>
!a_map = !ptx.tensor_map<memref<128x64xf16>, 128>
!b_map = !ptx.tensor_map<memref<64x64xf16>, 128>
!sums = vector<128xf32>

func.func private @matmul(%A: memref<?x?xf16>, %B: memref<?x?xf16>, %C: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c48 = arith.constant 48 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %c384 = arith.constant 384 : index
  %stage_bytes = arith.constant 49152 : index
  %zeros = arith.constant dense<0.0> : !sums
  %m = memref.dim %A, %c0 : memref<?x?xf16>
  %k = memref.dim %A, %c1 : memref<?x?xf16>
  %n = memref.dim %B, %c1 : memref<?x?xf16>
  %a_map = ptx.tensor_map %A[%c0, %c0] extents [%m, %k] strides [%k] : memref<?x?xf16> -> !a_map
  %b_map = ptx.tensor_map %B[%c0, %c0] extents [%k, %n] strides [%n] : memref<?x?xf16> -> !b_map
  %across = arith.ceildivui %n, %c256 : index
  %down = arith.ceildivui %m, %c128 : index
  %steps = arith.ceildivui %k, %c64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %across, %gy = %down, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c384, %sy = %c1, %sz = %c1)
      workgroup(%full : !barriers, %empty : !barriers, %a : !a_stages, %b : !b_stages) {
    %top = arith.muli %by, %c128 : index
    %left = arith.muli %bx, %c256 : index
    %group = arith.divui %x, %c128 : index
    %member = arith.remui %x, %c128 : index
    %leads = arith.cmpi eq, %member, %c0 : index
    %initialises = arith.cmpi ult, %x, %c4 : index
    scf.if %initialises {
      ptx.barrier_init %full[%x] arrivals 1 : !barriers
      ptx.barrier_init %empty[%x] arrivals 2 : !barriers
    }
    gpu.barrier
    %produces = arith.cmpi eq, %group, %c2 : index
    scf.if %produces {
      ptx.set_registers decrease to 40
      scf.if %leads {
        scf.for %step = %c0 to %steps step %c1 {
          %stage = arith.remui %step, %c4 : index
          %round = arith.divui %step, %c4 : index
          %before = arith.addi %round, %c1 : index
          %depth = arith.muli %step, %c64 : index
          ptx.barrier_wait %empty[%stage] phase %before : !barriers
          ptx.barrier_arrive %full[%stage] expects %stage_bytes : !barriers
          ptx.bulk_copy %a_map[%top, %depth] to %a[%stage, %c0, %c0] signals %full[%stage] : !a_map, !a_stages, !barriers
          scf.for %panel = %c0 to %c4 step %c1 {
            %column = affine.apply affine_map<(left, panel) -> (left + 64 * panel)>(%left, %panel)
            ptx.bulk_copy %b_map[%depth, %column] to %b[%stage, %panel, %c0, %c0] signals %full[%stage]
                : !b_map, !b_stages, !barriers
          }
        }
      }
    } else {
      ptx.set_registers increase to 232
      %rows = arith.muli %group, %c64 : index
      %in_flight = scf.for %step = %c0 to %steps step %c1 iter_args(%carried = %zeros) -> !sums {
        %stage = arith.remui %step, %c4 : index
        %round = arith.divui %step, %c4 : index
        ptx.barrier_wait %full[%stage] phase %round : !barriers
        %s0 = ptx.wgmma_fence %carried : !sums
        %s1 = ptx.wgmma %a[%stage, %rows, %c0], transposed %b[%stage, %c0, %c0, %c0], %s0 : !a_stages, !b_stages, !sums
        %s2 = ptx.wgmma %a[%stage, %rows, %c16], transposed %b[%stage, %c0, %c16, %c0], %s1 : !a_stages, !b_stages, !sums
        %s3 = ptx.wgmma %a[%stage, %rows, %c32], transposed %b[%stage, %c0, %c32, %c0], %s2 : !a_stages, !b_stages, !sums
        %s4 = ptx.wgmma %a[%stage, %rows, %c48], transposed %b[%stage, %c0, %c48, %c0], %s3 : !a_stages, !b_stages, !sums
        ptx.wgmma_commit
        // The products of the step before have ended, so its stage can be filled again.
        ptx.wgmma_wait 1
        %later = arith.cmpi ugt, %step, %c0 : index
        %releases = arith.andi %later, %leads : i1
        scf.if %releases {
          %previous = arith.subi %step, %c1 : index
          %used = arith.remui %previous, %c4 : index
          ptx.barrier_arrive %empty[%used] : !barriers
        }
        scf.yield %s4 : !sums
      }
      %sums = ptx.wgmma_wait 0, %in_flight : !sums
      scf.for %i = %c0 to %c128 step %c1 {
        %row = affine.apply affine_map<(top, x, i) -> (top + x floordiv 32 * 16 + x mod 32 floordiv 4 + i floordiv 2 mod 2 * 8)>(%top, %x, %i)
        %column = affine.apply affine_map<(left, x, i) -> (left + i floordiv 4 * 8 + x mod 4 * 2 + i mod 2)>(%left, %x, %i)
        %row_exists = arith.cmpi ult, %row, %m : index
        %column_exists = arith.cmpi ult, %column, %n : index
        %exists = arith.andi %row_exists, %column_exists : i1
        %sum = vector.extract %sums[%i] : f32 from !sums
        scf.if %exists {
          memref.store %sum, %C[%row, %column] : memref<?x?xf32>
        }
      } {loop_annotation = #llvm.loop_annotation<unroll = <full = true>>}
    }
    gpu.terminator
  }
  return
}

// Small integers, whose sums are exact in any order.
func.func private @filled(%rows: index, %columns: index) -> (memref<?x?xf16>, memref<?x?xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %host = memref.alloc(%rows, %columns) : memref<?x?xf16>
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %square = arith.muli %i, %j : index
      %number = affine.apply affine_map<(i, j, s) -> ((3 * i + 7 * j + s) mod 31 - 15)>(%i, %j, %square)
      %integer = arith.index_cast %number : index to i32
      %value = arith.sitofp %integer : i32 to f16
      memref.store %value, %host[%i, %j] : memref<?x?xf16>
    }
  }
  %device = gpu.alloc(%rows, %columns) : memref<?x?xf16>
  gpu.memcpy %device, %host : memref<?x?xf16>, memref<?x?xf16>
  return %host, %device : memref<?x?xf16>, memref<?x?xf16>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = arith.constant 131 : index
  %n = arith.constant 200 : index
  %k = arith.constant 296 : index
  %A, %device_A = call @filled(%m, %k) : (index, index) -> (memref<?x?xf16>, memref<?x?xf16>)
  %B, %device_B = call @filled(%k, %n) : (index, index) -> (memref<?x?xf16>, memref<?x?xf16>)
  %C = memref.alloc(%m, %n) : memref<?x?xf32>
  %device_C = gpu.alloc(%m, %n) : memref<?x?xf32>
  call @matmul(%device_A, %device_B, %device_C) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>) -> ()
  gpu.memcpy %C, %device_C : memref<?x?xf32>, memref<?x?xf32>
  %size = arith.muli %m, %n : index
  %wrong = scf.for %at = %c0 to %size step %c1 iter_args(%count = %c0) -> index {
    %i = arith.divui %at, %n : index
    %j = arith.remui %at, %n : index
    %expected = scf.for %l = %c0 to %k step %c1 iter_args(%sum = %zero) -> f32 {
      %a = memref.load %A[%i, %l] : memref<?x?xf16>
      %b = memref.load %B[%l, %j] : memref<?x?xf16>
      %product = arith.mulf %a, %b : f16
      %wide = arith.extf %product : f16 to f32
      %next = arith.addf %sum, %wide : f32
      scf.yield %next : f32
    }
    %found = memref.load %C[%i, %j] : memref<?x?xf32>
    %differs = arith.cmpf une, %found, %expected : f32
    %one = arith.index_castui %differs : i1 to index
    %total = arith.addi %count, %one : index
    scf.yield %total : index
  }
  vector.print str "wrong elements: "
  vector.print %wrong : index
  return
}
