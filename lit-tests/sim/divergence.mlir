// Ops that threads must run together.
// RUN: %S/../interp/Inputs/expect-errors sim %s %t

//--- guarded-barrier
func.func @main() {
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %inside = arith.cmpi ult, %x, %c40 : index
    scf.if %inside {
      // error: divergent barrier: it is reached without thread (40, 0, 0), in thread (0, 0, 0)
      gpu.barrier
    }
    gpu.terminator
  }
  return
}

//--- a-barrier-on-each-side
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %first_warp = arith.cmpi ult, %x, %c32 : index
    scf.if %first_warp {
      // error: divergent barrier: it is reached without thread (32, 0, 0)
      gpu.barrier
    } else {
      gpu.barrier
    }
    gpu.terminator
  }
  return
}

//--- uneven-trips
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c40 = arith.constant 40 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    scf.for %i = %x to %c40 step %c32 {
      // error: divergent barrier: it is reached without thread (8, 0, 0)
      gpu.barrier
    }
    gpu.terminator
  }
  return
}

//--- early-exit
func.func @main() {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %leaves = arith.cmpi eq, %x, %c5 : index
    cf.cond_br %leaves, ^leave, ^stay
  ^leave:
    gpu.terminator
  ^stay:
    // error: divergent barrier: it is reached without thread (5, 0, 0)
    gpu.barrier
    gpu.terminator
  }
  return
}

//--- shuffle
func.func @main() {
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %inside = arith.cmpi ult, %x, %c16 : index
    scf.if %inside {
      %offset = arith.constant 1 : i32
      %width = arith.constant 32 : i32
      // error: divergent shuffle: it is reached without thread (16, 0, 0)
      %value, %valid = gpu.shuffle xor %one, %offset, %width : f32
    }
    gpu.terminator
  }
  return
}

//--- block-reduction
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %inside = arith.cmpi ult, %x, %c32 : index
    scf.if %inside {
      // error: divergent reduction: it is reached without thread (32, 0, 0)
      %sum = gpu.all_reduce add %one uniform {} : (f32) -> f32
    }
    gpu.terminator
  }
  return
}
