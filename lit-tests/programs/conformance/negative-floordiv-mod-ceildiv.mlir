// RUN: %run-everywhere

// With negative operands, floordiv rounds down, ceildiv rounds up and mod is never negative, in
// values, subscripts and loop bounds alike; arith.divsi and arith.remsi round towards zero.

#floor = affine_map<(d0)[s0] -> ((d0 + s0) floordiv 3)>
#ceil = affine_map<(d0)[s0] -> ((d0 + s0) ceildiv 4)>
#mod = affine_map<(d0)[s0] -> ((d0 + s0) mod 7)>
#first = affine_map<()[s0] -> (s0 floordiv 4)>
#last = affine_map<()[s0] -> (s0 ceildiv 5 + 3)>

func.func @kernel(%T: memref<16xi64>, %out: memref<41x8xi64>, %hits: memref<16xi64>, %s: index) {
  %cm3_i64 = arith.constant -3 : i64
  %c1_i64 = arith.constant 1 : i64
  %c3_i64 = arith.constant 3 : i64
  %c4_i64 = arith.constant 4 : i64
  affine.for %i = -20 to 21 {
    %f = affine.apply #floor(%i)[%s]
    %c = affine.apply #ceil(%i)[%s]
    %r = affine.apply #mod(%i)[%s]
    %fv = arith.index_cast %f : index to i64
    %cv = arith.index_cast %c : index to i64
    %rv = arith.index_cast %r : index to i64
    affine.store %fv, %out[%i + 20, 0] : memref<41x8xi64>
    affine.store %cv, %out[%i + 20, 1] : memref<41x8xi64>
    affine.store %rv, %out[%i + 20, 2] : memref<41x8xi64>
    %a = affine.load %T[(%i - symbol(%s)) mod 5] : memref<16xi64>
    %b = affine.load %T[%i floordiv 4 + 5] : memref<16xi64>
    %d = arith.subi %a, %b : i64
    affine.store %d, %out[%i + 20, 3] : memref<41x8xi64>
    %x = arith.index_cast %i : index to i64
    %q0 = arith.floordivsi %x, %cm3_i64 : i64
    %q1 = arith.ceildivsi %x, %c3_i64 : i64
    %q2 = arith.divsi %x, %c4_i64 : i64
    %q3 = arith.remsi %x, %c4_i64 : i64
    affine.store %q0, %out[%i + 20, 4] : memref<41x8xi64>
    affine.store %q1, %out[%i + 20, 5] : memref<41x8xi64>
    affine.store %q2, %out[%i + 20, 6] : memref<41x8xi64>
    affine.store %q3, %out[%i + 20, 7] : memref<41x8xi64>
  }
  affine.for %i = #first()[%s] to #last()[%s] {
    %h = affine.load %hits[%i + 8] : memref<16xi64>
    %h1 = arith.addi %h, %c1_i64 : i64
    affine.store %h1, %hits[%i + 8] : memref<16xi64>
  }
  return
}

func.func @main() {
  %cm13 = arith.constant -13 : index
  %c6 = arith.constant 6 : index
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %T = memref.alloc() : memref<16xi64>
  call @fill_16xi64(%T, %c1009_i64) : (memref<16xi64>, i64) -> ()
  %out = memref.alloc() : memref<41x8xi64>
  call @fill_41x8xi64(%out, %c2018_i64) : (memref<41x8xi64>, i64) -> ()
  %hits = memref.alloc() : memref<16xi64>
  call @fill_16xi64(%hits, %c3027_i64) : (memref<16xi64>, i64) -> ()
  call @kernel(%T, %out, %hits, %cm13) : (memref<16xi64>, memref<41x8xi64>, memref<16xi64>, index) -> ()
  call @print_checksum_41x8xi64(%out) : (memref<41x8xi64>) -> ()
  call @print_checksum_16xi64(%hits) : (memref<16xi64>) -> ()
  call @kernel(%T, %out, %hits, %c6) : (memref<16xi64>, memref<41x8xi64>, memref<16xi64>, index) -> ()
  call @print_checksum_41x8xi64(%out) : (memref<41x8xi64>) -> ()
  call @print_checksum_16xi64(%hits) : (memref<16xi64>) -> ()
  memref.dealloc %T : memref<16xi64>
  memref.dealloc %out : memref<41x8xi64>
  memref.dealloc %hits : memref<16xi64>
  return
}

func.func private @fill_16xi64(%m: memref<16xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c16 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %v = arith.subi %x4, %c1000_i64 : i64
    memref.store %v, %m[%i0] : memref<16xi64>
  }
  return
}

func.func private @fill_41x8xi64(%m: memref<41x8xi64>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c41 = arith.constant 41 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c41 step %c1 {
    scf.for %i1 = %c0 to %c8 step %c1 {
      %row1 = arith.muli %i0, %c8 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %v = arith.subi %x4, %c1000_i64 : i64
      memref.store %v, %m[%i0, %i1] : memref<41x8xi64>
    }
  }
  return
}

func.func private @print_checksum_41x8xi64(%m: memref<41x8xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c41 = arith.constant 41 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c41 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c8 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<41x8xi64>
      %x0 = arith.addi %h1, %v : i64
      %x1 = arith.muli %x0, %c1099511628211_i64 : i64
      %x2 = arith.shrui %x1, %c29_i64 : i64
      %x3 = arith.xori %x1, %x2 : i64
      scf.yield %x3 : i64
    }
    scf.yield %r1 : i64
  }
  vector.print %r0 : i64
  return
}

func.func private @print_checksum_16xi64(%m: memref<16xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c16 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<16xi64>
    %x0 = arith.addi %h0, %v : i64
    %x1 = arith.muli %x0, %c1099511628211_i64 : i64
    %x2 = arith.shrui %x1, %c29_i64 : i64
    %x3 = arith.xori %x1, %x2 : i64
    scf.yield %x3 : i64
  }
  vector.print %r0 : i64
  return
}
