// Hand-written kernels that use the whole gpu dialect.
// RUN: terrace run %s --target interp | FileCheck %s --match-full-lines
// RUN: terrace run %s --target sim --as-written | FileCheck %s --match-full-lines
// RUN: terrace run %s --target sim | FileCheck %s --match-full-lines

!tile = memref<64xi32, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" @scratch : !tile = uninitialized
    memref.global "private" constant @hundred : memref<i32> = dense<100>

    gpu.func @ids() kernel {
      %x = gpu.global_id x
      %y = gpu.thread_id y
      %warp = gpu.subgroup_id : index
      %warps = gpu.num_subgroups : index
      %lane = gpu.lane_id
      %place = affine.apply affine_map<(x, y) -> (y * 100 + x)>(%x, %y)
      %chosen = arith.constant 527 : index
      %prints = arith.cmpi eq, %place, %chosen : index
      scf.if %prints {
        %share = arith.constant 12.5 : f32
        %minus = arith.constant -1 : i32
        gpu.printf "lane %ld of warp %lu/%lu: [%6.2f%%] %d %x\n", %lane, %warp, %warps, %share, %minus, %minus
            : index, index, index, f32, i32, i32
      }
      gpu.return
    }

    // Reverses each block's numbers through a shared global, and then through dynamic shared memory.
    gpu.func @reverse_twice(%out: memref<128xi32>) kernel {
      %c0 = arith.constant 0 : index
      %c63 = arith.constant 63 : index
      %x = gpu.thread_id x
      %global = gpu.global_id x
      %mirror = arith.subi %c63, %x : index
      %number = arith.index_cast %global : index to i32
      %scratch = memref.get_global @scratch : !tile
      memref.store %number, %scratch[%x] : !tile
      gpu.barrier
      %reversed = memref.load %scratch[%mirror] : !tile
      %constant = memref.get_global @hundred : memref<i32>
      %hundred = memref.load %constant[] : memref<i32>
      %scaled = arith.muli %reversed, %hundred : i32
      %both = arith.addi %scaled, %number : i32
      %bytes = gpu.dynamic_shared_memory : !bytes
      %tile = memref.view %bytes[%c0][] : !bytes to !tile
      memref.store %both, %tile[%x] : !tile
      gpu.barrier
      %result = memref.load %tile[%mirror] : !tile
      memref.store %result, %out[%global] : memref<128xi32>
      gpu.return
    }

    gpu.func @collectives(%out: memref<8x40xi32>) kernel {
      %x = gpu.thread_id x
      %number = arith.index_cast %x : index to i32
      %three = arith.constant 3 : i32
      %eight = arith.constant 8 : i32
      %xor, %xor_valid = gpu.shuffle xor %number, %three, %eight : i32
      %down, %down_valid = gpu.shuffle down %number, %three, %eight : i32
      %up, %up_valid = gpu.shuffle up %number, %three, %eight : i32
      %third, %third_valid = gpu.shuffle idx %number, %three, %eight : i32
      %none = arith.constant -1 : i32
      %below = arith.select %down_valid, %down, %none : i32
      %above = arith.select %up_valid, %up, %none : i32
      %warp_sum = gpu.subgroup_reduce add %number uniform : (i32) -> i32
      %cluster = gpu.subgroup_reduce maxsi %number cluster(size = 2, stride = 2) : (i32) -> i32
      %block_sum = gpu.all_reduce add %number uniform {} : (i32) -> i32
      %greatest = gpu.all_reduce %number uniform {
      ^bb0(%a: i32, %b: i32):
        %greater = arith.maxsi %a, %b : i32
        gpu.yield %greater : i32
      } : (i32) -> i32
      %all = vector.from_elements %xor, %below, %above, %third, %warp_sum, %cluster, %block_sum, %greatest : vector<8xi32>
      affine.for %row = 0 to 8 {
        %value = vector.extract %all[%row] : i32 from vector<8xi32>
        memref.store %value, %out[%row, %x] : memref<8x40xi32>
      }
      gpu.return
    }

    // Each call keeps its argument on the stack while the deeper calls run.
    func.func @triangle(%n: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %saved = memref.alloca() : memref<i32>
      memref.store %n, %saved[] : memref<i32>
      %done = arith.cmpi eq, %n, %zero : i32
      cf.cond_br %done, ^base, ^recurse
    ^base:
      return %zero : i32
    ^recurse:
      %less = arith.subi %n, %one : i32
      %rest = func.call @triangle(%less) : (i32) -> i32
      %own = memref.load %saved[] : memref<i32>
      %sum = arith.addi %rest, %own : i32
      return %sum : i32
    }

    // Threads leave the loop at different times, and meet at a barrier that comes before it in the text.
    gpu.func @unstructured(%total: memref<i32>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %x = gpu.thread_id x
      cf.br ^test(%c0 : index)
    ^meet:
      gpu.barrier
      %n = arith.index_cast %count : index to i32
      %triangle = func.call @triangle(%n) : (i32) -> i32
      %old = memref.atomic_rmw addi %triangle, %total[] : (i32, memref<i32>) -> i32
      gpu.return
    ^test(%count: index):
      %enough = arith.cmpi eq, %count, %x : index
      cf.cond_br %enough, ^meet, ^step
    ^step:
      %next = arith.addi %count, %c1 : index
      cf.br ^test(%next : index)
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c6 = arith.constant 6 : index
    %c10 = arith.constant 10 : index
    %c40 = arith.constant 40 : index
    %c62 = arith.constant 62 : index
    %c64 = arith.constant 64 : index

    // Thread (7, 5) of block 2 is number 57 of 60.
    // CHECK: lane 25 of warp 1/2: [ 12.50%] -1 ffffffff
    gpu.launch_func @kernels::@ids blocks in (%c6, %c1, %c1) threads in (%c10, %c6, %c1)

    // CHECK-NEXT: ( 6201, 6300, 6527, 6626 )
    %numbers = gpu.alloc host_shared () : memref<128xi32>
    %bytes = arith.constant 256 : i32
    gpu.launch_func @kernels::@reverse_twice blocks in (%c2, %c1, %c1) threads in (%c64, %c1, %c1)
        dynamic_shared_memory_size %bytes args(%numbers : memref<128xi32>)
    %middle = vector.load %numbers[%c62] : memref<128xi32>, vector<4xi32>
    vector.print %middle : vector<4xi32>

    // The second warp, which has threads 32 to 39.
    // CHECK-NEXT: ( 35, 34, 33, 32, 39, 38, 37, 36 )
    // CHECK-NEXT: ( 35, 36, 37, 38, 39, -1, -1, -1 )
    // CHECK-NEXT: ( -1, -1, -1, 32, 33, 34, 35, 36 )
    // CHECK-NEXT: ( 35, 35, 35, 35, 35, 35, 35, 35 )
    // CHECK-NEXT: ( 284, 284, 284, 284, 284, 284, 284, 284 )
    // CHECK-NEXT: ( 34, 35, 34, 35, 38, 39, 38, 39 )
    // CHECK-NEXT: ( 780, 780, 780, 780, 780, 780, 780, 780 )
    // CHECK-NEXT: ( 39, 39, 39, 39, 39, 39, 39, 39 )
    %table = gpu.alloc host_shared () : memref<8x40xi32>
    gpu.launch_func @kernels::@collectives blocks in (%c1, %c1, %c1) threads in (%c40, %c1, %c1)
        args(%table : memref<8x40xi32>)
    affine.for %row = 0 to 8 {
      %second_warp = affine.vector_load %table[%row, 32] : memref<8x40xi32>, vector<8xi32>
      vector.print %second_warp : vector<8xi32>
    }

    // Twice the sum of the first 39 triangular numbers, 39 * 40 * 41 / 6.
    // CHECK-NEXT: 21320
    %total = gpu.alloc host_shared () : memref<i32>
    %zero = arith.constant 0 : i32
    memref.store %zero, %total[] : memref<i32>
    gpu.launch_func @kernels::@unstructured blocks in (%c2, %c1, %c1) threads in (%c40, %c1, %c1)
        args(%total : memref<i32>)
    %sum = memref.load %total[] : memref<i32>
    vector.print %sum : i32
    return
  }
}
