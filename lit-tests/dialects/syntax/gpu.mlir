// RUN: %agrees_with_upstream

module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<chip = "sm_80">] attributes {note} {
    gpu.func @helper(%x: f32) -> f32 {
      gpu.return %x : f32
    }

    gpu.func @main(%x: f32 {test.a}, %m: memref<?xf32>)
        workgroup(%tile : memref<32xf32, #gpu.address_space<workgroup>> {llvm.align = 16 : i64})
        private(%own : memref<1xf32, #gpu.address_space<private>>)
        kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      %0 = gpu.thread_id x
      %1 = gpu.block_id y upper_bound 8
      %2 = gpu.block_dim z
      %3 = gpu.grid_dim x
      %4 = gpu.global_id y
      %5 = gpu.cluster_id x
      %6 = gpu.cluster_dim x
      %7 = gpu.cluster_block_id x
      %8 = gpu.cluster_dim_blocks x
      %9 = gpu.lane_id
      %10 = gpu.subgroup_id upper_bound 4 : index
      %11 = gpu.subgroup_size : index
      %12 = gpu.num_subgroups : index
      %13 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      gpu.barrier
      %n = arith.constant 32 : i32
      %14, %valid = gpu.shuffle xor %x, %n, %n : f32
      %15 = gpu.all_reduce add %x uniform {} : (f32) -> f32
      %16 = gpu.all_reduce %n {
      ^bb0(%a: i32, %b: i32):
        gpu.yield %a : i32
      } : (i32) -> i32
      %17 = gpu.subgroup_reduce maxnumf %x : (f32) -> f32
      %18 = gpu.subgroup_reduce xor %n uniform cluster(size = 4, stride = 2) : (i32) -> i32
      gpu.printf "plain\0A"
      gpu.printf "%d %f\0A", %n, %x : i32, f32
      gpu.return
    }

    gpu.func @empty() kernel {
      gpu.return
    }
  }

  func.func @launches(%n: index, %w: i32, %x: f32, %m: memref<?xf32>) {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
               threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n)
               workgroup(%tile : memref<32xf32, #gpu.address_space<workgroup>>, %more : memref<i8, 3>)
               private(%own : memref<1xf32, #gpu.address_space<private>>) {
      memref.store %x, %tile[%tx] : memref<32xf32, #gpu.address_space<workgroup>>
      gpu.terminator
    } {note}
    %t = gpu.wait async
    %0 = gpu.launch async [%t] clusters(%cx, %cy, %cz) in (%kx = %n, %ky = %n, %kz = %n)
               blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
               threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n)
               dynamic_shared_memory_size %w module(@m) function(@f) {
      gpu.terminator
    }
    gpu.launch_func @kernels::@main blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f32, %m : memref<?xf32>)
    %1 = gpu.launch_func async [%t, %0] @kernels::@empty clusters in (%w, %w, %w) blocks in (%w, %w, %w)
        threads in (%w, %w, %w) : i32 dynamic_shared_memory_size %w {note}
    gpu.launch_func <%x : f32> @kernels::@empty blocks in (%n, %n, %n) threads in (%n, %n, %n)
    gpu.wait [%1]
    return
  }

  func.func @memory(%n: index, %w: i32, %x: f32, %m: memref<?xf32>, %u: memref<*xf32>) {
    gpu.set_default_device %w
    %0 = gpu.alloc (%n) : memref<?xf32>
    %1 = gpu.alloc host_shared () : memref<4xf32>
    %2, %t = gpu.alloc async (%n) : memref<?xf32>
    gpu.memcpy %0, %m : memref<?xf32>, memref<?xf32>
    %3 = gpu.memcpy async [%t] %2, %m : memref<?xf32>, memref<?xf32>
    gpu.memset [%3] %0, %x : memref<?xf32>, f32
    %4 = gpu.dealloc async [%3] %2 : memref<?xf32>
    gpu.dealloc %0 : memref<?xf32>
    gpu.host_register %u : memref<*xf32>
    gpu.host_unregister %u : memref<*xf32>
    gpu.wait
    return
  }
}
