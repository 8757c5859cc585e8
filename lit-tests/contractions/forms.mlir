// Contractions as programs write them.

// RUN: terrace explain %s --fast-math --offload always | FileCheck %s

// Nested `iter_args` are one sum, and the window of a convolution slides over flattened rows.
// RUN: %check nested \
// RUN:   --arg 2 --arg 19 --arg 9 --arg 5 --arg 7 --arg random:2x7x9x19 --arg random:3x3x19x9 --arg random:2x5x7x9 %on-device
// CHECK-LABEL: in @nested: offloaded
// CHECK-NEXT: kernel: contraction
func.func @nested(%n: index, %c: index, %f: index, %h: index, %w: index, %X: memref<?x?x?x?xf32>, %K: memref<3x3x?x?xf32>, %Y: memref<?x?x?x?xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %b = 0 to %n {
    affine.for %y = 0 to %h {
      affine.for %x = 0 to %w {
        affine.for %o = 0 to %f {
          %sum = affine.for %r = 0 to 3 iter_args(%a = %zero) -> f32 {
            %row = affine.for %s = 0 to 3 iter_args(%e = %a) -> f32 {
              %tap = affine.for %q = 0 to %c iter_args(%g = %e) -> f32 {
                %1 = affine.load %X[%b, %y + %r, %x + %s, %q] : memref<?x?x?x?xf32>
                %2 = affine.load %K[%r, %s, %q, %o] : memref<3x3x?x?xf32>
                %3 = arith.mulf %1, %2 : f32
                %4 = arith.addf %g, %3 : f32
                affine.yield %4 : f32
              }
              affine.yield %tap : f32
            }
            affine.yield %row : f32
          }
          affine.store %sum, %Y[%b, %y, %x, %o] : memref<?x?x?x?xf32>
        }
      }
    }
  }
  return
}

// Linearised subscripts, `scf.for`, and `math.fma`.
// RUN: %check linearised \
// RUN:   --arg 19 --arg 21 --arg 23 --arg random:437 --arg random:483 --arg random:399 %on-device
// CHECK-LABEL: in @linearised: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
func.func @linearised(%m: index, %n: index, %k: index, %A: memref<?xf64>, %B: memref<?xf64>, %C: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %m step %c1 {
    scf.for %p = %c0 to %k step %c1 {
      scf.for %j = %c0 to %n step %c1 {
        %ik = arith.muli %i, %k : index
        %ai = arith.addi %ik, %p : index
        %pn = arith.muli %p, %n : index
        %bi = arith.addi %pn, %j : index
        %in = arith.muli %i, %n : index
        %ci = arith.addi %in, %j : index
        %a = memref.load %A[%ai] : memref<?xf64>
        %b = memref.load %B[%bi] : memref<?xf64>
        %c = memref.load %C[%ci] : memref<?xf64>
        %s = math.fma %a, %b, %c : f64
        memref.store %s, %C[%ci] : memref<?xf64>
      }
    }
  }
  return
}

// A loop whose bound follows the row.
// RUN: %check triangular_operand \
// RUN:   --arg 101 --arg 9 --arg random:101x101 --arg random:101x9 --arg random:101x9 %on-device
// CHECK-LABEL: in @triangular_operand: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
// CHECK: iterations that only part of a tile has are masked
func.func @triangular_operand(%m: index, %n: index, %A: memref<?x?xf64>, %B: memref<?x?xf64>, %C: memref<?x?xf64>) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.for %p = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
        %a = affine.load %A[%i, %p] : memref<?x?xf64>
        %b = affine.load %B[%p, %j] : memref<?x?xf64>
        %c = affine.load %C[%i, %j] : memref<?x?xf64>
        %t = arith.mulf %a, %b : f64
        %s = arith.addf %c, %t : f64
        affine.store %s, %C[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// Computed operands are made once, which leaves a product. Only a triangle of it is wanted.
// RUN: %check covariance \
// RUN:   --arg 37 --arg 21 --arg random:21x37 --arg random:37 --arg random:37x37 --arg 20.0 %on-device
// CHECK-LABEL: in @covariance: offloaded
// CHECK-NEXT: kernel: elementwise
// CHECK: kernel: contraction
// CHECK-NEXT: version: mma.sync
func.func @covariance(%m: index, %n: index, %D: memref<?x?xf64>, %mean: memref<?xf64>, %C: memref<?x?xf64>, %scale: f64) {
  %zero = arith.constant 0.0 : f64
  affine.for %i = 0 to %m {
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to %m {
      %sum = affine.for %p = 0 to %n iter_args(%c = %zero) -> f64 {
        %a = affine.load %D[%p, %i] : memref<?x?xf64>
        %b = affine.load %D[%p, %j] : memref<?x?xf64>
        %ma = affine.load %mean[%i] : memref<?xf64>
        %mb = affine.load %mean[%j] : memref<?xf64>
        %x = arith.subf %a, %ma : f64
        %y = arith.subf %b, %mb : f64
        %t = arith.mulf %x, %y : f64
        %s = arith.addf %c, %t : f64
        affine.yield %s : f64
      }
      %v = arith.divf %sum, %scale : f64
      affine.store %v, %C[%i, %j] : memref<?x?xf64>
      affine.store %v, %C[%j, %i] : memref<?x?xf64>
    }
  }
  return
}

// A window that reads zeros past the edge reads a padded copy.
// RUN: %check padded \
// RUN:   --arg 2 --arg 5 --arg 7 --arg 6 --arg 9 --arg random:2x5x6x9 --arg random:7x5x3x3 --arg random:2x7x6x9 %on-device
// CHECK-LABEL: in @padded: offloaded
// CHECK-NEXT: kernel: elementwise
// CHECK: kernel: contraction
// CHECK: %K is packed first
func.func @padded(%n: index, %c: index, %f: index, %h: index, %w: index, %X: memref<?x?x?x?xf32>, %K: memref<?x?x3x3xf32>, %Y: memref<?x?x?x?xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %b = 0 to %n {
    affine.for %o = 0 to %f {
      affine.for %y = 0 to %h {
        affine.for %x = 0 to %w {
          affine.for %q = 0 to %c {
            affine.for %r = 0 to 3 {
              affine.for %s = 0 to 3 {
                %1 = affine.if affine_set<(y, r, x, s)[h, w] : (y + r - 1 >= 0, h - y - r >= 0, x + s - 1 >= 0, w - x - s >= 0)>(%y, %r, %x, %s)[%h, %w] -> f32 {
                  %v = affine.load %X[%b, %q, %y + %r - 1, %x + %s - 1] : memref<?x?x?x?xf32>
                  affine.yield %v : f32
                } else {
                  affine.yield %zero : f32
                }
                %0 = affine.load %Y[%b, %o, %y, %x] : memref<?x?x?x?xf32>
                %2 = affine.load %K[%o, %q, %r, %s] : memref<?x?x3x3xf32>
                %3 = arith.mulf %1, %2 : f32
                %4 = arith.addf %0, %3 : f32
                affine.store %4, %Y[%b, %o, %y, %x] : memref<?x?x?x?xf32>
              }
            }
          }
        }
      }
    }
  }
  return
}

// To skip a tap is not to multiply it by zero, since a weight may be infinite.
// RUN: %check clipped \
// RUN:   --arg 2 --arg 5 --arg 7 --arg 6 --arg 9 --arg random:2x5x6x9 --arg random:7x5x3x3 --arg random:2x7x6x9 %on-device
// RUN: %check clipped \
// RUN:   --arg 2 --arg 5 --arg 7 --arg 1 --arg 9 --arg random:2x5x1x9 --arg random:7x5x3x3 --arg random:2x7x1x9 %on-device
// CHECK-LABEL: in @clipped: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK: iterations that only part of a tile has are masked
func.func @clipped(%n: index, %c: index, %f: index, %h: index, %w: index, %X: memref<?x?x?x?xf32>, %K: memref<?x?x3x3xf32>, %Y: memref<?x?x?x?xf32>) {
  affine.for %b = 0 to %n {
    affine.for %o = 0 to %f {
      affine.for %y = 0 to %h {
        affine.for %x = 0 to %w {
          affine.for %q = 0 to %c {
            affine.for %r = 0 to 3 {
              affine.for %s = 0 to 3 {
               affine.if affine_set<(y, r, x, s)[h, w] : (y + r - 1 >= 0, h - y - r >= 0, x + s - 1 >= 0, w - x - s >= 0)>(%y, %r, %x, %s)[%h, %w] {
                %0 = affine.load %Y[%b, %o, %y, %x] : memref<?x?x?x?xf32>
                %1 = affine.load %X[%b, %q, %y + %r - 1, %x + %s - 1] : memref<?x?x?x?xf32>
                %2 = affine.load %K[%o, %q, %r, %s] : memref<?x?x3x3xf32>
                %3 = arith.mulf %1, %2 : f32
                %4 = arith.addf %0, %3 : f32
                affine.store %4, %Y[%b, %o, %y, %x] : memref<?x?x?x?xf32>
               }
              }
            }
          }
        }
      }
    }
  }
  return
}

// With one side only, every point reads the same operands. The counters may be used too.
// RUN: %check all_pairs \
// RUN:   --arg 150 --arg random:150x3 --arg random:150 %on-device
// CHECK-LABEL: in @all_pairs: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: {{[0-9]}}x1 points a thread
func.func @all_pairs(%n: index, %P: memref<?x3xf32>, %U: memref<?xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to %n {
    %x = affine.load %P[%i, 0] : memref<?x3xf32>
    %y = affine.load %P[%i, 1] : memref<?x3xf32>
    %sum = affine.for %j = 0 to %n iter_args(%u = %zero) -> f32 {
      %a = affine.load %P[%j, 0] : memref<?x3xf32>
      %b = affine.load %P[%j, 1] : memref<?x3xf32>
      %dx = arith.subf %a, %x : f32
      %dy = arith.subf %b, %y : f32
      %d = arith.mulf %dx, %dy : f32
      %e = math.exp %d : f32
      %same = arith.cmpi eq, %i, %j : index
      %t = arith.select %same, %zero, %e : f32
      %s = arith.addf %u, %t : f32
      affine.yield %s : f32
    }
    affine.store %sum, %U[%i] : memref<?xf32>
  }
  return
}

// Two products with one factor, after a scaling in a loop of its own.
// RUN: %check two_products \
// RUN:   --arg 1 --arg 37 --arg 21 --arg 1.5 --arg 0.5 --arg random:37x21 --arg random:37x21 --arg random:37x37 %on-device
// CHECK-LABEL: in @two_products: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
// CHECK: invariant factors leave the sum
func.func @two_products(%m: index, %n: index, %k: index, %alpha: f64, %beta: f64, %A: memref<?x?xf64>, %B: memref<?x?xf64>, %C: memref<?x?xf64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
      %0 = affine.load %C[%i, %j] : memref<?x?xf64>
      %1 = arith.mulf %0, %beta : f64
      affine.store %1, %C[%i, %j] : memref<?x?xf64>
    }
    affine.for %p = 0 to %k {
      affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
        %a = affine.load %A[%j, %p] : memref<?x?xf64>
        %b = affine.load %B[%i, %p] : memref<?x?xf64>
        %d = affine.load %B[%j, %p] : memref<?x?xf64>
        %e = affine.load %A[%i, %p] : memref<?x?xf64>
        %c = affine.load %C[%i, %j] : memref<?x?xf64>
        %t = arith.mulf %a, %alpha : f64
        %u = arith.mulf %t, %b : f64
        %v = arith.mulf %d, %alpha : f64
        %w = arith.mulf %v, %e : f64
        %x = arith.addf %u, %w : f64
        %s = arith.addf %c, %x : f64
        affine.store %s, %C[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// Two coordinates are flattened into the rows.
// RUN: %check two_row_axes \
// RUN:   --arg 5 --arg 7 --arg 19 --arg random:5x7x19 --arg random:19x19 --arg random:5x7x19 %on-device
// CHECK-LABEL: in @two_row_axes: offloaded
// CHECK-NEXT: kernel: contraction
// CHECK-NEXT: version: mma.sync
func.func @two_row_axes(%nr: index, %nq: index, %np: index, %A: memref<?x?x?xf64>, %C4: memref<?x?xf64>, %out: memref<?x?x?xf64>) {
  %zero = arith.constant 0.0 : f64
  affine.for %r = 0 to %nr {
    affine.for %q = 0 to %nq {
      affine.for %p = 0 to %np {
        affine.store %zero, %out[%r, %q, %p] : memref<?x?x?xf64>
      }
      affine.for %s = 0 to %np {
        affine.for %p = 0 to %np {
          %a = affine.load %A[%r, %q, %s] : memref<?x?x?xf64>
          %b = affine.load %C4[%s, %p] : memref<?x?xf64>
          %c = affine.load %out[%r, %q, %p] : memref<?x?x?xf64>
          %t = arith.mulf %a, %b : f64
          %u = arith.addf %c, %t : f64
          affine.store %u, %out[%r, %q, %p] : memref<?x?x?xf64>
        }
      }
    }
  }
  return
}
