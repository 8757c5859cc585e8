// Atomic constructs on variables and on views, with and without an instruction of their own.
// RUN: %run-everywhere
// RUN: %upstream-takes-it

func.func private @show(%a: memref<8xi64>) {
  %c0 = arith.constant 0 : index
  %all = vector.load %a[%c0] : memref<8xi64>, vector<8xi64>
  vector.print %all : vector<8xi64>
  return
}

!element = memref<i64, strided<[], offset: ?>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : index
  %zeros = arith.constant dense<0> : vector<8xi64>
  %start = arith.constant 2000.0 : f32
  %bins = memref.alloca() : memref<8xi64>
  %level = memref.alloca() : memref<f32>
  %flag = memref.alloca() : memref<f64>
  %next = memref.alloca() : memref<index>
  %tickets = memref.alloca() : memref<i64>
  vector.store %zeros, %bins[%c0] : memref<8xi64>, vector<8xi64>
  memref.store %start, %level[] : memref<f32>
  memref.store %c0, %next[] : memref<index>
  memref.store %zero, %tickets[] : memref<i64>
  omp.target defaultmap(tofrom: scalar) {
    omp.teams {
      omp.parallel {
        omp.distribute {
          omp.wsloop {
            omp.loop_nest (%i) : index = (%c0) to (%c1000) step (%c1) {
              %square = arith.muli %i, %i : index
              %bin = arith.remui %square, %c8 : index
              %counter = memref.subview %bins[%bin] [1] [1] : memref<8xi64> to !element
              omp.atomic.update %counter : !element {
              ^bb0(%old: i64):
                %back = arith.constant -1 : i64
                %new = arith.subi %old, %back : i64
                omp.yield(%new : i64)
              }
              omp.atomic.update memory_order(relaxed) %level : memref<f32> {
              ^bb0(%old: f32):
                %half = arith.constant 0.5 : f32
                %quarter = arith.mulf %half, %half : f32
                %less = arith.subf %old, %quarter : f32
                %new = arith.subf %less, %quarter : f32
                omp.yield(%new : f32)
              }
              %set = arith.constant 2.5 : f64
              omp.atomic.write %flag = %set : memref<f64>, f64
              %ticket = memref.alloca() : memref<index>
              omp.atomic.capture {
                omp.atomic.update %next : memref<index> {
                ^bb0(%old: index):
                  %new = arith.addi %old, %c1 : index
                  omp.yield(%new : index)
                }
                omp.atomic.read %ticket = %next : memref<index>, memref<index>, index
              }
              omp.atomic.update %tickets : memref<i64> {
              ^bb0(%old: i64):
                %mine = memref.load %ticket[] : memref<index>
                %value = arith.index_cast %mine : index to i64
                %new = arith.addi %old, %value : i64
                omp.yield(%new : i64)
              }
              omp.yield
            }
          } {omp.composite}
        } {omp.composite}
        omp.terminator
      } {omp.composite}
      omp.terminator
    }
    omp.terminator
  }
  // CHECK: ( 250, 500, 0, 0, 250, 0, 0, 0 )
  // CHECK-NEXT: 500500
  func.call @show(%bins) : (memref<8xi64>) -> ()
  %total = memref.load %tickets[] : memref<i64>
  vector.print %total : i64

  // CHECK-NEXT: 1500
  // CHECK-NEXT: 2000
  // CHECK-NEXT: 2.5
  %swapped = memref.alloca() : memref<f32>
  %copy = memref.alloca() : memref<f64>
  omp.target defaultmap(tofrom: scalar) {
    omp.atomic.capture {
      omp.atomic.read %swapped = %level : memref<f32>, memref<f32>, f32
      omp.atomic.write %level = %start : memref<f32>, f32
    }
    omp.atomic.read %copy = %flag : memref<f64>, memref<f64>, f64
    omp.terminator
  }
  %before = memref.load %swapped[] : memref<f32>
  %after = memref.load %level[] : memref<f32>
  %seen = memref.load %copy[] : memref<f64>
  vector.print %before : f32
  vector.print %after : f32
  vector.print %seen : f64
  return
}
