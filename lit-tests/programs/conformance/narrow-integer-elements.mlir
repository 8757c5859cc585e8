// RUN: %run-everywhere

// Buffers of i1, i8 and i16 with odd sizes: every element is stored and moved on its own without
// disturbing its neighbours, and signed and unsigned operations on them stay distinct.

func.func @kernel(%bytes: memref<33x35xi8>, %words: memref<33x35xi16>, %mask: memref<33x35xi1>) {
  %c3_i16 = arith.constant 3 : i16
  %cm16_i8 = arith.constant -16 : i8
  %c1_i8 = arith.constant 1 : i8
  affine.for %i = 0 to 33 {
    affine.for %j = 0 to 35 {
      %b = affine.load %bytes[%i, %j] : memref<33x35xi8>
      %w = affine.load %words[%i, %j] : memref<33x35xi16>
      %on = affine.load %mask[%i, %j] : memref<33x35xi1>
      %signed = arith.extsi %b : i8 to i16
      %unsigned = arith.extui %b : i8 to i16
      %wide = arith.select %on, %signed, %unsigned : i16
      %p = arith.muli %w, %wide : i16
      %h = arith.shrsi %p, %c3_i16 : i16
      %all = arith.extsi %on : i1 to i16
      %v = arith.addi %h, %all : i16
      affine.store %v, %words[%i, %j] : memref<33x35xi16>
      %low = arith.trunci %v : i16 to i8
      %below = arith.cmpi ult, %low, %b : i8
      %flip = arith.xori %on, %below : i1
      affine.store %flip, %mask[%i, %j] : memref<33x35xi1>
    }
  }
  affine.for %i = 0 to 33 {
    affine.for %j = 1 to 35 step 2 {
      %b = affine.load %bytes[%i, %j] : memref<33x35xi8>
      %left = affine.load %bytes[%i, %j - 1] : memref<33x35xi8>
      %high = arith.andi %left, %cm16_i8 : i8
      %top = arith.maxui %b, %high : i8
      %v = arith.shrui %top, %c1_i8 : i8
      affine.store %v, %bytes[%i, %j] : memref<33x35xi8>
    }
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %bytes = memref.alloc() : memref<33x35xi8>
  call @fill_33x35xi8(%bytes, %c1009_i64) : (memref<33x35xi8>, i64) -> ()
  %words = memref.alloc() : memref<33x35xi16>
  call @fill_33x35xi16(%words, %c2018_i64) : (memref<33x35xi16>, i64) -> ()
  %mask = memref.alloc() : memref<33x35xi1>
  call @fill_33x35xi1(%mask, %c3027_i64) : (memref<33x35xi1>, i64) -> ()
  call @kernel(%bytes, %words, %mask) : (memref<33x35xi8>, memref<33x35xi16>, memref<33x35xi1>) -> ()
  call @print_checksum_33x35xi8(%bytes) : (memref<33x35xi8>) -> ()
  call @print_checksum_33x35xi16(%words) : (memref<33x35xi16>) -> ()
  call @print_checksum_33x35xi1(%mask) : (memref<33x35xi1>) -> ()
  memref.dealloc %bytes : memref<33x35xi8>
  memref.dealloc %words : memref<33x35xi16>
  memref.dealloc %mask : memref<33x35xi1>
  return
}

func.func private @fill_33x35xi8(%m: memref<33x35xi8>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c35 = arith.constant 35 : index
  %c13_i64 = arith.constant 13 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    scf.for %i1 = %c0 to %c35 step %c1 {
      %row1 = arith.muli %i0, %c35 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %v = arith.trunci %x3 : i64 to i8
      memref.store %v, %m[%i0, %i1] : memref<33x35xi8>
    }
  }
  return
}

func.func private @fill_33x35xi16(%m: memref<33x35xi16>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c35 = arith.constant 35 : index
  %c13_i64 = arith.constant 13 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    scf.for %i1 = %c0 to %c35 step %c1 {
      %row1 = arith.muli %i0, %c35 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %v = arith.trunci %x3 : i64 to i16
      memref.store %v, %m[%i0, %i1] : memref<33x35xi16>
    }
  }
  return
}

func.func private @fill_33x35xi1(%m: memref<33x35xi1>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c35 = arith.constant 35 : index
  %c13_i64 = arith.constant 13 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c33 step %c1 {
    scf.for %i1 = %c0 to %c35 step %c1 {
      %row1 = arith.muli %i0, %c35 : index
      %pos1 = arith.addi %row1, %i1 : index
      %p = arith.index_cast %pos1 : index to i64
      %x0 = arith.addi %p, %seed : i64
      %x1 = arith.muli %x0, %x0 : i64
      %x2 = arith.muli %x1, %c2654435761_i64 : i64
      %x3 = arith.shrui %x2, %c13_i64 : i64
      %v = arith.trunci %x3 : i64 to i1
      memref.store %v, %m[%i0, %i1] : memref<33x35xi1>
    }
  }
  return
}

func.func private @print_checksum_33x35xi8(%m: memref<33x35xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c35 = arith.constant 35 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c33 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c35 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<33x35xi8>
      %w = arith.extui %v : i8 to i64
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

func.func private @print_checksum_33x35xi16(%m: memref<33x35xi16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c35 = arith.constant 35 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c33 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c35 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<33x35xi16>
      %w = arith.extui %v : i16 to i64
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

func.func private @print_checksum_33x35xi1(%m: memref<33x35xi1>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c33 = arith.constant 33 : index
  %c35 = arith.constant 35 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c33 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c35 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %v = memref.load %m[%i0, %i1] : memref<33x35xi1>
      %w = arith.extui %v : i1 to i64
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
