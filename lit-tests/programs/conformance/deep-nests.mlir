// RUN: %run-everywhere

// A five-deep parallel nest with permuted subscripts, then a four-deep nest whose second loop
// carries a dependence. Every point runs exactly once even though there are more than three loops.

func.func @kernel(%A: memref<3x5x4x7x6xi32>, %B: memref<6x4x3x7x5xi32>, %C: memref<6x4x7x5xi32>) {
  %c3_i32 = arith.constant 3 : i32
  affine.for %a = 0 to 3 {
    affine.for %b = 0 to 5 {
      affine.for %c = 0 to 4 {
        affine.for %d = 0 to 7 {
          affine.for %e = 0 to 6 {
            %x = affine.load %A[%a, %b, %c, %d, %e] : memref<3x5x4x7x6xi32>
            %old = affine.load %B[%e, %c, %a, 6 - %d, %b] : memref<6x4x3x7x5xi32>
            %s = arith.subi %x, %old : i32
            affine.store %s, %B[%e, %c, %a, 6 - %d, %b] : memref<6x4x3x7x5xi32>
          }
        }
      }
    }
  }
  affine.for %a = 0 to 6 {
    affine.for %b = 1 to 4 {
      affine.for %c = 0 to 7 {
        affine.for %d = 0 to 5 {
          %prev = affine.load %C[%a, %b - 1, %c, 4 - %d] : memref<6x4x7x5xi32>
          %x = affine.load %B[%a, %b, 2, %c, %d] : memref<6x4x3x7x5xi32>
          %t = arith.muli %prev, %c3_i32 : i32
          %s = arith.addi %t, %x : i32
          affine.store %s, %C[%a, %b, %c, %d] : memref<6x4x7x5xi32>
        }
      }
    }
  }
  return
}

func.func @main() {
  %c1009_i64 = arith.constant 1009 : i64
  %c2018_i64 = arith.constant 2018 : i64
  %c3027_i64 = arith.constant 3027 : i64
  %A = memref.alloc() : memref<3x5x4x7x6xi32>
  call @fill_3x5x4x7x6xi32(%A, %c1009_i64) : (memref<3x5x4x7x6xi32>, i64) -> ()
  %B = memref.alloc() : memref<6x4x3x7x5xi32>
  call @fill_6x4x3x7x5xi32(%B, %c2018_i64) : (memref<6x4x3x7x5xi32>, i64) -> ()
  %C = memref.alloc() : memref<6x4x7x5xi32>
  call @fill_6x4x7x5xi32(%C, %c3027_i64) : (memref<6x4x7x5xi32>, i64) -> ()
  call @kernel(%A, %B, %C) : (memref<3x5x4x7x6xi32>, memref<6x4x3x7x5xi32>, memref<6x4x7x5xi32>) -> ()
  call @print_checksum_6x4x3x7x5xi32(%B) : (memref<6x4x3x7x5xi32>) -> ()
  call @print_checksum_6x4x7x5xi32(%C) : (memref<6x4x7x5xi32>) -> ()
  memref.dealloc %A : memref<3x5x4x7x6xi32>
  memref.dealloc %B : memref<6x4x3x7x5xi32>
  memref.dealloc %C : memref<6x4x7x5xi32>
  return
}

func.func private @fill_3x5x4x7x6xi32(%m: memref<3x5x4x7x6xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c3 step %c1 {
    scf.for %i1 = %c0 to %c5 step %c1 {
      %row1 = arith.muli %i0, %c5 : index
      %pos1 = arith.addi %row1, %i1 : index
      scf.for %i2 = %c0 to %c4 step %c1 {
        %row2 = arith.muli %pos1, %c4 : index
        %pos2 = arith.addi %row2, %i2 : index
        scf.for %i3 = %c0 to %c7 step %c1 {
          %row3 = arith.muli %pos2, %c7 : index
          %pos3 = arith.addi %row3, %i3 : index
          scf.for %i4 = %c0 to %c6 step %c1 {
            %row4 = arith.muli %pos3, %c6 : index
            %pos4 = arith.addi %row4, %i4 : index
            %p = arith.index_cast %pos4 : index to i64
            %x0 = arith.addi %p, %seed : i64
            %x1 = arith.muli %x0, %x0 : i64
            %x2 = arith.muli %x1, %c2654435761_i64 : i64
            %x3 = arith.shrui %x2, %c13_i64 : i64
            %x4 = arith.remui %x3, %c2001_i64 : i64
            %x5 = arith.subi %x4, %c1000_i64 : i64
            %v = arith.trunci %x5 : i64 to i32
            memref.store %v, %m[%i0, %i1, %i2, %i3, %i4] : memref<3x5x4x7x6xi32>
          }
        }
      }
    }
  }
  return
}

func.func private @fill_6x4x3x7x5xi32(%m: memref<6x4x3x7x5xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c6 step %c1 {
    scf.for %i1 = %c0 to %c4 step %c1 {
      %row1 = arith.muli %i0, %c4 : index
      %pos1 = arith.addi %row1, %i1 : index
      scf.for %i2 = %c0 to %c3 step %c1 {
        %row2 = arith.muli %pos1, %c3 : index
        %pos2 = arith.addi %row2, %i2 : index
        scf.for %i3 = %c0 to %c7 step %c1 {
          %row3 = arith.muli %pos2, %c7 : index
          %pos3 = arith.addi %row3, %i3 : index
          scf.for %i4 = %c0 to %c5 step %c1 {
            %row4 = arith.muli %pos3, %c5 : index
            %pos4 = arith.addi %row4, %i4 : index
            %p = arith.index_cast %pos4 : index to i64
            %x0 = arith.addi %p, %seed : i64
            %x1 = arith.muli %x0, %x0 : i64
            %x2 = arith.muli %x1, %c2654435761_i64 : i64
            %x3 = arith.shrui %x2, %c13_i64 : i64
            %x4 = arith.remui %x3, %c2001_i64 : i64
            %x5 = arith.subi %x4, %c1000_i64 : i64
            %v = arith.trunci %x5 : i64 to i32
            memref.store %v, %m[%i0, %i1, %i2, %i3, %i4] : memref<6x4x3x7x5xi32>
          }
        }
      }
    }
  }
  return
}

func.func private @fill_6x4x7x5xi32(%m: memref<6x4x7x5xi32>, %seed: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c13_i64 = arith.constant 13 : i64
  %c1000_i64 = arith.constant 1000 : i64
  %c2001_i64 = arith.constant 2001 : i64
  %c2654435761_i64 = arith.constant 2654435761 : i64
  scf.for %i0 = %c0 to %c6 step %c1 {
    scf.for %i1 = %c0 to %c4 step %c1 {
      %row1 = arith.muli %i0, %c4 : index
      %pos1 = arith.addi %row1, %i1 : index
      scf.for %i2 = %c0 to %c7 step %c1 {
        %row2 = arith.muli %pos1, %c7 : index
        %pos2 = arith.addi %row2, %i2 : index
        scf.for %i3 = %c0 to %c5 step %c1 {
          %row3 = arith.muli %pos2, %c5 : index
          %pos3 = arith.addi %row3, %i3 : index
          %p = arith.index_cast %pos3 : index to i64
          %x0 = arith.addi %p, %seed : i64
          %x1 = arith.muli %x0, %x0 : i64
          %x2 = arith.muli %x1, %c2654435761_i64 : i64
          %x3 = arith.shrui %x2, %c13_i64 : i64
          %x4 = arith.remui %x3, %c2001_i64 : i64
          %x5 = arith.subi %x4, %c1000_i64 : i64
          %v = arith.trunci %x5 : i64 to i32
          memref.store %v, %m[%i0, %i1, %i2, %i3] : memref<6x4x7x5xi32>
        }
      }
    }
  }
  return
}

func.func private @print_checksum_6x4x3x7x5xi32(%m: memref<6x4x3x7x5xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c6 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c4 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %r2 = scf.for %i2 = %c0 to %c3 step %c1 iter_args(%h2 = %h1) -> (i64) {
        %r3 = scf.for %i3 = %c0 to %c7 step %c1 iter_args(%h3 = %h2) -> (i64) {
          %r4 = scf.for %i4 = %c0 to %c5 step %c1 iter_args(%h4 = %h3) -> (i64) {
            %v = memref.load %m[%i0, %i1, %i2, %i3, %i4] : memref<6x4x3x7x5xi32>
            %w = arith.extui %v : i32 to i64
            %x0 = arith.addi %h4, %w : i64
            %x1 = arith.muli %x0, %c1099511628211_i64 : i64
            %x2 = arith.shrui %x1, %c29_i64 : i64
            %x3 = arith.xori %x1, %x2 : i64
            scf.yield %x3 : i64
          }
          scf.yield %r4 : i64
        }
        scf.yield %r3 : i64
      }
      scf.yield %r2 : i64
    }
    scf.yield %r1 : i64
  }
  vector.print %r0 : i64
  return
}

func.func private @print_checksum_6x4x7x5xi32(%m: memref<6x4x7x5xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c1_i64 = arith.constant 1 : i64
  %c29_i64 = arith.constant 29 : i64
  %c1099511628211_i64 = arith.constant 1099511628211 : i64
  %r0 = scf.for %i0 = %c0 to %c6 step %c1 iter_args(%h0 = %c1_i64) -> (i64) {
    %r1 = scf.for %i1 = %c0 to %c4 step %c1 iter_args(%h1 = %h0) -> (i64) {
      %r2 = scf.for %i2 = %c0 to %c7 step %c1 iter_args(%h2 = %h1) -> (i64) {
        %r3 = scf.for %i3 = %c0 to %c5 step %c1 iter_args(%h3 = %h2) -> (i64) {
          %v = memref.load %m[%i0, %i1, %i2, %i3] : memref<6x4x7x5xi32>
          %w = arith.extui %v : i32 to i64
          %x0 = arith.addi %h3, %w : i64
          %x1 = arith.muli %x0, %c1099511628211_i64 : i64
          %x2 = arith.shrui %x1, %c29_i64 : i64
          %x3 = arith.xori %x1, %x2 : i64
          scf.yield %x3 : i64
        }
        scf.yield %r3 : i64
      }
      scf.yield %r2 : i64
    }
    scf.yield %r1 : i64
  }
  vector.print %r0 : i64
  return
}
