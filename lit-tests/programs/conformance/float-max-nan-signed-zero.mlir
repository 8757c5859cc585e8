// RUN: %run-everywhere

// maximumf and minimumf return NaN if either operand is NaN and order -0.0 below +0.0; maxnumf and
// minnumf return the other operand. x + 0.0 is not x, and 0.0 - x is not -x. Neither NaN payloads
// nor the sign of a zero from maxnumf or minnumf is observed.

// +0.0, -0.0, 1.5, -2.25, +infinity, -infinity and a quiet NaN.
memref.global "private" constant @special : memref<7xf32> = dense<[0.0, -0.0, 1.5, -2.25, 0x7F800000, 0xFF800000, 0x7FC00000]>

func.func @kernel(%X: memref<7xf32>, %strict: memref<7x7x2xf32>, %lenient: memref<7x7x2xf32>, %unary: memref<7x5xf32>) {
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  affine.for %i = 0 to 7 {
    affine.for %j = 0 to 7 {
      %a = affine.load %X[%i] : memref<7xf32>
      %b = affine.load %X[%j] : memref<7xf32>
      %hi = arith.maximumf %a, %b : f32
      %lo = arith.minimumf %a, %b : f32
      affine.store %hi, %strict[%i, %j, 0] : memref<7x7x2xf32>
      affine.store %lo, %strict[%i, %j, 1] : memref<7x7x2xf32>
      %nhi = arith.maxnumf %a, %b : f32
      %nlo = arith.minnumf %a, %b : f32
      %phi = arith.addf %nhi, %zero : f32
      %plo = arith.addf %nlo, %zero : f32
      affine.store %phi, %lenient[%i, %j, 0] : memref<7x7x2xf32>
      affine.store %plo, %lenient[%i, %j, 1] : memref<7x7x2xf32>
    }
  }
  affine.for %i = 0 to 7 {
    %a = affine.load %X[%i] : memref<7xf32>
    %plus = arith.addf %a, %zero : f32
    %minus = arith.subf %zero, %a : f32
    %neg = arith.negf %a : f32
    %times = arith.mulf %a, %zero : f32
    %floor = arith.maxnumf %a, %lowest : f32
    %kept = arith.addf %floor, %zero : f32
    affine.store %plus, %unary[%i, 0] : memref<7x5xf32>
    affine.store %minus, %unary[%i, 1] : memref<7x5xf32>
    affine.store %neg, %unary[%i, 2] : memref<7x5xf32>
    affine.store %times, %unary[%i, 3] : memref<7x5xf32>
    affine.store %kept, %unary[%i, 4] : memref<7x5xf32>
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %X = memref.get_global @special : memref<7xf32>
  %strict = memref.alloc() : memref<7x7x2xf32>
  call @fill_7x7x2xf32(%strict, %c1009_i64) : (memref<7x7x2xf32>, i64) -> ()
  %lenient = memref.alloc() : memref<7x7x2xf32>
  call @fill_7x7x2xf32(%lenient, %c2018_i64) : (memref<7x7x2xf32>, i64) -> ()
  %unary = memref.alloc() : memref<7x5xf32>
  call @fill_7x5xf32(%unary, %c3027_i64) : (memref<7x5xf32>, i64) -> ()
  call @kernel(%X, %strict, %lenient, %unary) : (memref<7xf32>, memref<7x7x2xf32>, memref<7x7x2xf32>, memref<7x5xf32>) -> ()
  call @print_checksum_7x7x2xf32(%strict) : (memref<7x7x2xf32>) -> ()
  call @print_checksum_7x7x2xf32(%lenient) : (memref<7x7x2xf32>) -> ()
  call @print_checksum_7x5xf32(%unary) : (memref<7x5xf32>) -> ()
  memref.dealloc %strict : memref<7x7x2xf32>
  memref.dealloc %lenient : memref<7x7x2xf32>
  memref.dealloc %unary : memref<7x5xf32>
  return
}

func.func private @fill_7x7x2xf32(%m: memref<7x7x2xf32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c7 = arith.constant 7 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c7 step %c1 {
    scf.for %i1 = %c0 to %c7 step %c1 {
      %row1 = arith.muli %i0, %c7 : index
      %pos1 = arith.addi %row1, %i1 : index
      scf.for %i2 = %c0 to %c2 step %c1 {
        %row2 = arith.muli %pos1, %c2 : index
        %pos2 = arith.addi %row2, %i2 : index
        %p = arith.index_cast %pos2 : index to i64
        %x0 = arith.addi %p, %seed : i64
        %x1 = arith.muli %x0, %x0 : i64
        %x2 = arith.muli %x1, %c2654435761_i64 : i64
        %x3 = arith.shrui %x2, %c13_i64 : i64
        %x4 = arith.remui %x3, %c2001_i64 : i64
        %x5 = arith.subi %x4, %c1000_i64 : i64
        %x6 = arith.sitofp %x5 : i64 to f32
        %scale = arith.constant 97.0 : f32
        %v = arith.divf %x6, %scale : f32
        memref.store %v, %m[%i0, %i1, %i2] : memref<7x7x2xf32>
      }
    }
  }
  return
}

func.func private @fill_7x5xf32(%m: memref<7x5xf32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c7 step %c1 {
    scf.for %i1 = %c0 to %c5 step %c1 {
      %row1 = arith.muli %i0, %c5 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %x4 = arith.remui %x3, %c2001_i64 : i64
      %x5 = arith.subi %x4, %c1000_i64 : i64
      %x6 = arith.sitofp %x5 : i64 to f32
      %scale = arith.constant 97.0 : f32
      %v = arith.divf %x6, %scale : f32
      memref.store %v, %m[%i0, %i1] : memref<7x5xf32>
    }
  }
  return
}

func.func private @print_checksum_7x7x2xf32(%m: memref<7x7x2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c7 = arith.constant 7 : index
  %cm1_i32 = arith.constant -1 : i32
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c7 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c7 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %r2 = scf.for %i2 = %c0 to %c2 step %c1 iter_args(%h2 = %h1) -> (i64) {
        %v = memref.load %m[%i0, %i1, %i2] : memref<7x7x2xf32>
        %bits = arith.bitcast %v : f32 to i32
        // Every NaN counts as the same value.
        %nan = arith.cmpf uno, %v, %v : f32
        %canon = arith.select %nan, %cm1_i32, %bits : i32
        %w = arith.extui %canon : i32 to i64
        %x0 = arith.addi %h2, %w : i64
        %x1 = arith.muli %x0, %c1099511628211_i64 : i64
        %x2 = arith.shrui %x1, %c29_i64 : i64
        %x3 = arith.xori %x1, %x2 : i64
        scf.yield %x3 : i64
      }
      scf.yield %r2 : i64
    }
    scf.yield %r1 : i64
  }
  vector.print %r0 : i64
  return
}

func.func private @print_checksum_7x5xf32(%m: memref<7x5xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %cm1_i32 = arith.constant -1 : i32
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c7 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c5 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<7x5xf32>
      %bits = arith.bitcast %v : f32 to i32
      // Every NaN counts as the same value.
      %nan = arith.cmpf uno, %v, %v : f32
      %canon = arith.select %nan, %cm1_i32, %bits : i32
      %w = arith.extui %canon : i32 to i64
      %x0 = arith.addi %h1, %w : i64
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
