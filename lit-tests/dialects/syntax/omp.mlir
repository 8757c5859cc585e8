// RUN: %agrees_with_upstream

omp.private {type = private} @p : f32
omp.private {type = firstprivate} @q : f32 copy {
^bb0(%arg0: memref<f32>, %arg1: memref<f32>):
  omp.yield(%arg1 : memref<f32>)
}
omp.private {type = private} @r : memref<f32> init {
^bb0(%arg0: memref<f32>, %arg1: memref<f32>):
  omp.yield(%arg1 : memref<f32>)
} dealloc {
^bb0(%arg0: memref<f32>):
  omp.yield
}
omp.declare_reduction @add : f32 init {
^bb0(%arg0: f32):
  omp.yield(%arg0 : f32)
} combiner {
^bb0(%arg0: f32, %arg1: f32):
  omp.yield(%arg0 : f32)
} atomic {
^bb0(%arg0: memref<f32>, %arg1: memref<f32>):
  omp.yield
}
omp.declare_reduction @addr : memref<f32> attributes {byref_element_type = f32} alloc {
  %alloc = memref.alloc() : memref<f32>
  omp.yield(%alloc : memref<f32>)
} init {
^bb0(%arg0: memref<f32>, %arg1: memref<f32>):
  omp.yield(%arg1 : memref<f32>)
} combiner {
^bb0(%arg0: memref<f32>, %arg1: memref<f32>):
  omp.yield(%arg0 : memref<f32>)
} cleanup {
^bb0(%arg0: memref<f32>):
  omp.yield
}
func.func @f(%arg0: memref<f32>, %arg1: memref<4xf32>, %arg2: i1, %arg3: i32, %arg4: index, %arg5: f32, %arg6: !llvm.ptr) {
  %0 = omp.map.bounds upper_bound(%arg4 : index) extent(%arg3 : i32) {stride_in_bytes = true}
  %1 = omp.map.info var_ptr(%arg0 : memref<f32>, f32) map_clauses(always, implicit, ompx_hold, close, present, tofrom) capture(ByCopy) -> memref<f32> {name = "a"}
  %2 = omp.map.info var_ptr(%arg1 : memref<4xf32>, f32) map_clauses(return_param) capture(ByRef) bounds(%0) -> memref<4xf32>
  %3 = omp.map.info var_ptr(%arg1 : memref<4xf32>, f32) map_clauses(to) capture(ByRef) bounds(%0) -> memref<4xf32>
  %4 = omp.map.info var_ptr(%arg1 : memref<4xf32>, f32) map_clauses(from, delete, storage, private, literal, attach, attach_always, attach_none, attach_auto, ref_ptr, ref_ptee, ref_ptr_ptee) capture(ByRef) -> memref<4xf32>
  %5 = omp.map.info var_ptr(%arg1 : memref<4xf32>, f32) map_clauses(is_device_ptr) capture(ByRef) -> memref<4xf32>
  omp.target_enter_data depend(taskdependout -> %arg0 : memref<f32>, taskdependin -> %arg1 : memref<4xf32>) device(%arg3 : i32) if(%arg2) map_entries(%3 : memref<4xf32>) nowait
  omp.target_exit_data map_entries(%4 : memref<4xf32>)
  omp.target_update map_entries(%3 : memref<4xf32>)
  omp.target_data device(%arg3 : i32) if(%arg2) map_entries(%1 : memref<f32>) use_device_addr(%2 -> %arg7 : memref<4xf32>) use_device_ptr(%2 -> %arg8 : memref<4xf32>) {
    omp.terminator
  }
  omp.target depend(taskdependinout -> %arg0 : memref<f32>) device(%arg3 : i32) if(%arg2) is_device_ptr(%5 : memref<4xf32>) nowait thread_limit(%arg3 : i32) has_device_addr(%3 -> %arg7 : memref<4xf32>) host_eval(%arg3 -> %arg8 : i32) map_entries(%1 -> %arg9, %5 -> %arg10 : memref<f32>, memref<4xf32>) private(@q %arg0 -> %arg11 [map_idx=0], @p %arg0 -> %arg12 : memref<f32>, memref<f32>) private_barrier {
    %true = arith.constant true
    omp.teams if(%true) num_teams(%arg8 : i32 to %arg8 : i32) thread_limit(%arg8 : i32) reduction(@add %arg9 -> %arg13 : memref<f32>) {
      omp.terminator
    }
    omp.terminator
  }
  omp.teams num_teams( to %arg3 : i32) {
    omp.distribute dist_schedule_static dist_schedule_chunk_size(%arg3 : i32) order(reproducible:concurrent) private(@p %arg0 -> %arg7 : memref<f32>) {
      omp.loop_nest (%arg8) : i32 = (%arg3) to (%arg3) step (%arg3) {
        omp.yield
      }
    }
    omp.terminator
  }
  omp.parallel if(%arg2) num_threads(%arg3 : i32) proc_bind(close) private(@p %arg0 -> %arg7 : memref<f32>) reduction(mod: task, byref @addr %arg0 -> %arg8 : memref<f32>) {
    omp.wsloop nowait order(concurrent) ordered(1) schedule(dynamic = %arg3 : i32, monotonic, simd) reduction(@add %arg0 -> %arg9 : memref<f32>) {
      omp.simd aligned(%arg1 : memref<4xf32> -> 32 : i64) if(%arg2) nontemporal(%arg0 : memref<f32>) safelen(8) simdlen(4) {
        omp.loop_nest (%arg10, %arg11) : index = (%arg4, %arg4) to (%arg4, %arg4) inclusive step (%arg4, %arg4) collapse(2) tiles(2, 2) {
          omp.yield
        }
      } {omp.composite}
    } {omp.composite}
    omp.wsloop schedule(static) {
      omp.loop_nest (%arg9, %arg10) : index = (%arg4, %arg4) to (%arg4, %arg4) step (%arg4, %arg4) {
        omp.yield
      }
    }
    omp.barrier
    omp.terminator
  }
  %6 = omp.map.info var_ptr(%arg6 : !llvm.ptr, f32) map_clauses(none) capture(ByRef) -> !llvm.ptr
  omp.taskwait
  omp.taskwait depend(taskdependin -> %arg0 : memref<f32>) nowait
  %alloca = memref.alloca() : memref<f32>
  omp.atomic.read %alloca = %arg0 hint(uncontended, speculative) memory_order(acquire) : memref<f32>, memref<f32>, f32
  omp.atomic.write %arg0 = %arg5 memory_order(seq_cst) : memref<f32>, f32
  omp.atomic.update memory_order(relaxed) %arg0 : memref<f32> {
  ^bb0(%arg7: f32):
    omp.yield(%arg7 : f32)
  }
  omp.atomic.capture hint(contended) {
    omp.atomic.read %alloca = %arg0 : memref<f32>, memref<f32>, f32
    omp.atomic.write %arg0 = %arg5 : memref<f32>, f32
  }
  return
}
