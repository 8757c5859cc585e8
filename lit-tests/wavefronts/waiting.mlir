// Flags, posts and a warp's barrier order no more than they do on a GPU.
// RUN: %S/../interp/Inputs/expect-errors sim %s %t

//--- waits-for-too-little
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %threads = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<2xi64>
  %data = gpu.alloc () : memref<2xi64>
  gpu.memset %flags, %zero : memref<2xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %is_first = arith.cmpi eq, %bx, %c0 : index
    scf.if %is_first {
      memref.store %zero, %data[%c0] : memref<2xi64>
      gpu.barrier
      ptx.flag_raise %flags[%c0] to %c1 : memref<2xi64>
      // note: this block has waited for no flag that follows it
      memref.store %zero, %data[%c1] : memref<2xi64>
      gpu.barrier
      ptx.flag_raise %flags[%c0] to %c2 : memref<2xi64>
    } else {
      ptx.flag_wait %flags[%c0] for %c1 : memref<2xi64>
      gpu.barrier
      %value0 = memref.load %data[%c0] : memref<2xi64>
      // error: data race in global memory: this load conflicts with another thread's store
      %value1 = memref.load %data[%c1] : memref<2xi64>
    }
    gpu.terminator
  }
  return
}

//--- raises-before-the-barrier
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %threads = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<2xi64>
  %data = gpu.alloc () : memref<2xi64>
  gpu.memset %flags, %zero : memref<2xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %is_first = arith.cmpi eq, %bx, %c0 : index
    scf.if %is_first {
      memref.store %zero, %data[%c0] : memref<2xi64>
      ptx.flag_raise %flags[%c0] to %c1 : memref<2xi64>
      gpu.barrier
    } else {
      ptx.flag_wait %flags[%c0] for %c1 : memref<2xi64>
      gpu.barrier
      // error: data race in global memory: this load conflicts with another thread's store
      %value0 = memref.load %data[%c0] : memref<2xi64>
    }
    gpu.terminator
  }
  return
}

//--- reads-before-the-barrier
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %threads = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<2xi64>
  %data = gpu.alloc () : memref<2xi64>
  gpu.memset %flags, %zero : memref<2xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %is_first = arith.cmpi eq, %bx, %c0 : index
    scf.if %is_first {
      memref.store %zero, %data[%c0] : memref<2xi64>
      gpu.barrier
      ptx.flag_raise %flags[%c0] to %c1 : memref<2xi64>
    } else {
      ptx.flag_wait %flags[%c0] for %c1 : memref<2xi64>
      // error: data race in global memory: this load conflicts with another thread's store
      %value0 = memref.load %data[%c0] : memref<2xi64>
    }
    gpu.terminator
  }
  return
}

//--- waits-for-a-later-block
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %threads = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<2xi64>
  %data = gpu.alloc () : memref<2xi64>
  gpu.memset %flags, %zero : memref<2xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %is_first = arith.cmpi eq, %bx, %c0 : index
    scf.if %is_first {
      // error: endless wait: earlier blocks have raised the flag to 0, not to 1
      ptx.flag_wait %flags[%c0] for %c1 : memref<2xi64>
    } else {
      ptx.flag_raise %flags[%c0] to %c1 : memref<2xi64>
    }
    gpu.terminator
  }
  return
}

//--- collects-from-a-later-block
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %threads = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<2xi64>
  %data = gpu.alloc () : memref<2xi64>
  gpu.memset %flags, %zero : memref<2xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %is_first = arith.cmpi eq, %bx, %c0 : index
    scf.if %is_first {
      // error: endless wait: no earlier block has posted here
      %value = ptx.collect %flags[%c0] : memref<2xi64>
    } else {
      ptx.post %flags[%c0] gets %zero : memref<2xi64>
    }
    gpu.terminator
  }
  return
}

//--- post-orders-nothing-else
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %threads = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<2xi64>
  %data = gpu.alloc () : memref<2xi64>
  gpu.memset %flags, %zero : memref<2xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %is_first = arith.cmpi eq, %bx, %c0 : index
    scf.if %is_first {
      memref.store %zero, %data[%c0] : memref<2xi64>
      gpu.barrier
      ptx.post %flags[%c0] gets %zero : memref<2xi64>
    } else {
      %posted = ptx.collect %flags[%c0] : memref<2xi64>
      gpu.barrier
      // error: data race in global memory: this load conflicts with another thread's store
      %value0 = memref.load %data[%c0] : memref<2xi64>
    }
    gpu.terminator
  }
  return
}

//--- other-warp
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %threads = arith.constant 64 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<2xi64>
  %data = gpu.alloc () : memref<64xi64>
  gpu.memset %flags, %zero : memref<2xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    memref.store %zero, %data[%x] : memref<64xi64>
    ptx.warp_barrier
    %near = arith.xori %x, %c1 : index
    %own_warp = memref.load %data[%near] : memref<64xi64>
    %c32 = arith.constant 32 : index
    %far = arith.xori %x, %c32 : index
    // error: data race in global memory: this load conflicts with another thread's store
    %other_warp = memref.load %data[%far] : memref<64xi64>
    gpu.terminator
  }
  return
}

//--- waits-for-two-of-three-readers
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i64
  %flags = gpu.alloc () : memref<4xi64>
  %data = gpu.alloc () : memref<1xi64>
  gpu.memset %flags, %zero : memref<4xi64>, i64
  gpu.memset %data, %zero : memref<1xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %reads = arith.cmpi slt, %bx, %c3 : index
    scf.if %reads {
      // note: this block has waited for no flag that follows it
      %value = memref.load %data[%c0] : memref<1xi64>
      gpu.barrier
      ptx.flag_raise %flags[%bx] to %c1 : memref<4xi64>
    } else {
      ptx.flag_wait %flags[%c0] for %c1 : memref<4xi64>
      ptx.flag_wait %flags[%c2] for %c1 : memref<4xi64>
      gpu.barrier
      // error: data race in global memory: this store conflicts with another thread's load
      memref.store %zero, %data[%c0] : memref<1xi64>
    }
    gpu.terminator
  }
  return
}
