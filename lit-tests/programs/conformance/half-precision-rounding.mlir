// RUN: %run-everywhere

// Every f16 and bf16 operation rounds to its own type, to nearest even. Keeping products or the
// running sums in a wider type changes the bits.

func.func @kernel(%H: memref<33x47xf16>, %G: memref<33x47xbf16>, %hs: memref<33xf16>, %gs: memref<33xbf16>) {
  affine.for %i = 0 to 33 {
    affine.for %j = 0 to 47 {
      %x = affine.load %H[%i, %j] : memref<33x47xf16>
      %old = affine.load %hs[%i] : memref<33xf16>
      %p = arith.mulf %x, %x : f16
      %s = arith.addf %old, %p : f16
      affine.store %s, %hs[%i] : memref<33xf16>
    }
  }
  affine.for %i = 0 to 33 {
    affine.for %j = 0 to 47 {
      %g = affine.load %G[%i, %j] : memref<33x47xbf16>
      %old = affine.load %gs[%i] : memref<33xbf16>
      %p = arith.mulf %g, %g : bf16
      %s = arith.subf %old, %p : bf16
      affine.store %s, %gs[%i] : memref<33xbf16>
    }
  }
  affine.for %i = 0 to 33 {
    affine.for %j = 0 to 47 {
      %x = affine.load %H[%i, %j] : memref<33x47xf16>
      %wide = arith.extf %x : f16 to f32
      %y = arith.truncf %wide : f32 to bf16
      affine.store %y, %G[%i, %j] : memref<33x47xbf16>
    }
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %c4036_i64 = arith.constant 4036 : i64
  %H = memref.alloc() : memref<33x47xf16>
  call @fill_33x47xf16(%H, %c1009_i64) : (memref<33x47xf16>, i64) -> ()
  %G = memref.alloc() : memref<33x47xbf16>
  call @fill_33x47xbf16(%G, %c2018_i64) : (memref<33x47xbf16>, i64) -> ()
  %hs = memref.alloc() : memref<33xf16>
  call @fill_33xf16(%hs, %c3027_i64) : (memref<33xf16>, i64) -> ()
  %gs = memref.alloc() : memref<33xbf16>
  call @fill_33xbf16(%gs, %c4036_i64) : (memref<33xbf16>, i64) -> ()
  call @kernel(%H, %G, %hs, %gs) : (memref<33x47xf16>, memref<33x47xbf16>, memref<33xf16>, memref<33xbf16>) -> ()
  call @print_checksum_33xf16(%hs) : (memref<33xf16>) -> ()
  call @print_checksum_33xbf16(%gs) : (memref<33xbf16>) -> ()
  call @print_checksum_33x47xbf16(%G) : (memref<33x47xbf16>) -> ()
  memref.dealloc %H : memref<33x47xf16>
  memref.dealloc %G : memref<33x47xbf16>
  memref.dealloc %hs : memref<33xf16>
  memref.dealloc %gs : memref<33xbf16>
  return
}

func.func private @fill_33x47xf16(%m: memref<33x47xf16>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c47 = arith.constant 47 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    scf.for %i1 = %c0 to %c47 step %c1 {
      %row1 = arith.muli %i0, %c47 : index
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
      %x7 = arith.divf %x6, %scale : f32
      %v = arith.truncf %x7 : f32 to f16
      memref.store %v, %m[%i0, %i1] : memref<33x47xf16>
    }
  }
  return
}

func.func private @fill_33x47xbf16(%m: memref<33x47xbf16>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c47 = arith.constant 47 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    scf.for %i1 = %c0 to %c47 step %c1 {
      %row1 = arith.muli %i0, %c47 : index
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
      %x7 = arith.divf %x6, %scale : f32
      %v = arith.truncf %x7 : f32 to bf16
      memref.store %v, %m[%i0, %i1] : memref<33x47xbf16>
    }
  }
  return
}

func.func private @fill_33xf16(%m: memref<33xf16>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %x5 = arith.subi %x4, %c1000_i64 : i64
    %x6 = arith.sitofp %x5 : i64 to f32
    %scale = arith.constant 97.0 : f32
    %x7 = arith.divf %x6, %scale : f32
    %v = arith.truncf %x7 : f32 to f16
    memref.store %v, %m[%i0] : memref<33xf16>
  }
  return
}

func.func private @fill_33xbf16(%m: memref<33xbf16>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    %p = arith.index_cast %i0 : index to i64
    %x0 = arith.addi %p, %seed : i64
    %x1 = arith.muli %x0, %x0 : i64
    %x2 = arith.muli %x1, %c2654435761_i64 : i64
    %x3 = arith.shrui %x2, %c13_i64 : i64
    %x4 = arith.remui %x3, %c2001_i64 : i64
    %x5 = arith.subi %x4, %c1000_i64 : i64
    %x6 = arith.sitofp %x5 : i64 to f32
    %scale = arith.constant 97.0 : f32
    %x7 = arith.divf %x6, %scale : f32
    %v = arith.truncf %x7 : f32 to bf16
    memref.store %v, %m[%i0] : memref<33xbf16>
  }
  return
}

func.func private @print_checksum_33xf16(%m: memref<33xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c33 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<33xf16>
    %bits = arith.bitcast %v : f16 to i16
    %w = arith.extui %bits : i16 to i64
    %x0 = arith.addi %h0, %w : i64
    %x1 = arith.muli %x0, %c1099511628211_i64 : i64
    %x2 = arith.shrui %x1, %c29_i64 : i64
    %x3 = arith.xori %x1, %x2 : i64
    scf.yield %x3 : i64
  }
  vector.print %r0 : i64
  return
}

func.func private @print_checksum_33xbf16(%m: memref<33xbf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c33 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %v = memref.load %m[%i0] : memref<33xbf16>
    %bits = arith.bitcast %v : bf16 to i16
    %w = arith.extui %bits : i16 to i64
    %x0 = arith.addi %h0, %w : i64
    %x1 = arith.muli %x0, %c1099511628211_i64 : i64
    %x2 = arith.shrui %x1, %c29_i64 : i64
    %x3 = arith.xori %x1, %x2 : i64
    scf.yield %x3 : i64
  }
  vector.print %r0 : i64
  return
}

func.func private @print_checksum_33x47xbf16(%m: memref<33x47xbf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c47 = arith.constant 47 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c33 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c47 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<33x47xbf16>
      %bits = arith.bitcast %v : bf16 to i16
      %w = arith.extui %bits : i16 to i64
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
