// Reductions that the polyhedral pass knows, and those that it does not.
// RUN: %run-everywhere
// RUN: %upstream-takes-it

omp.declare_reduction @add : i64 init {
^bb0(%unused: i64):
  %zero = arith.constant 0 : i64
  omp.yield(%zero : i64)
} combiner {
^bb0(%x: i64, %y: i64):
  %sum = arith.addi %x, %y : i64
  omp.yield(%sum : i64)
}

!element = memref<i64, strided<[], offset: 2>>

// Keeps the value of the greater magnitude.
omp.declare_reduction @largest : f32 init {
^bb0(%unused: f32):
  %zero = arith.constant 0.0 : f32
  omp.yield(%zero : f32)
} combiner {
^bb0(%x: f32, %y: f32):
  %size_x = math.absf %x : f32
  %size_y = math.absf %y : f32
  %is_x = arith.cmpf ogt, %size_x, %size_y : f32
  %largest = arith.select %is_x, %x, %y : f32
  omp.yield(%largest : f32)
}

omp.declare_reduction @add_arrays : memref<8xi64> alloc {
  %buffer = memref.alloc() : memref<8xi64>
  omp.yield(%buffer : memref<8xi64>)
} init {
^bb0(%original: memref<8xi64>, %buffer: memref<8xi64>):
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %c0 to %c8 step %c1 {
    memref.store %zero, %buffer[%i] : memref<8xi64>
  }
  omp.yield(%buffer : memref<8xi64>)
} combiner {
^bb0(%total: memref<8xi64>, %part: memref<8xi64>):
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %c0 to %c8 step %c1 {
    %x = memref.load %total[%i] : memref<8xi64>
    %y = memref.load %part[%i] : memref<8xi64>
    %sum = arith.addi %x, %y : i64
    memref.store %sum, %total[%i] : memref<8xi64>
  }
  omp.yield(%total : memref<8xi64>)
} cleanup {
^bb0(%buffer: memref<8xi64>):
  memref.dealloc %buffer : memref<8xi64>
  omp.yield
}

func.func private @add_to(%variable: memref<i64>, %more: i64) {
  %old = memref.load %variable[] : memref<i64>
  %new = arith.addi %old, %more : i64
  memref.store %new, %variable[] : memref<i64>
  return
}

// Prints a variable, and clears it.
func.func private @take(%variable: memref<i64>) {
  %zero = arith.constant 0 : i64
  %value = memref.load %variable[] : memref<i64>
  vector.print %value : i64
  memref.store %zero, %variable[] : memref<i64>
  return
}

func.func private @show(%a: memref<8xi64>) {
  %c0 = arith.constant 0 : index
  %all = vector.load %a[%c0] : memref<8xi64>, vector<8xi64>
  vector.print %all : vector<8xi64>
  return
}

// Adds the multiples of 3 below %n, and finds the largest of 300 - i.
func.func @scan(%n: index, %sum: memref<i64>, %largest: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  omp.target defaultmap(tofrom: scalar) {
    omp.parallel reduction(@add %sum -> %own, @largest %largest -> %best : memref<i64>, memref<f32>) {
      omp.wsloop {
        omp.loop_nest (%i) : index = (%c0) to (%n) step (%c1) {
          %value = arith.index_cast %i : index to i64
          %three = arith.constant 3 : i64
          %rest = arith.remsi %value, %three : i64
          %divides = arith.cmpi eq, %rest, %zero : i64
          scf.if %divides {
            func.call @add_to(%own, %value) : (memref<i64>, i64) -> ()
          }
          %middle = arith.constant 300.0 : f32
          %float = arith.sitofp %value : i64 to f32
          %distance = arith.subf %middle, %float : f32
          %so_far = memref.load %best[] : memref<f32>
          %size = math.absf %distance : f32
          %to_beat = math.absf %so_far : f32
          %wins = arith.cmpf ogt, %size, %to_beat : f32
          %winner = arith.select %wins, %distance, %so_far : f32
          memref.store %winner, %best[] : memref<f32>
          omp.yield
        }
      }
      omp.terminator
    }
    omp.terminator
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %c100 = arith.constant 100 : index
  %c1000 = arith.constant 1000 : index
  %half = arith.constant 0.5 : f32
  %sum = memref.alloca() : memref<i64>
  %largest = memref.alloca() : memref<f32>
  memref.store %one, %sum[] : memref<i64>
  memref.store %half, %largest[] : memref<f32>

  // CHECK: 1
  // CHECK-NEXT: 166833
  // CHECK-NEXT: -699
  func.call @scan(%c0, %sum, %largest) : (index, memref<i64>, memref<f32>) -> ()
  func.call @take(%sum) : (memref<i64>) -> ()
  func.call @scan(%c1000, %sum, %largest) : (index, memref<i64>, memref<f32>) -> ()
  func.call @take(%sum) : (memref<i64>) -> ()
  %found = memref.load %largest[] : memref<f32>
  vector.print %found : f32

  // The sum of each row goes to its element of an array, and all to one total.
  // CHECK-NEXT: ( 0, 4950, 9900, 14850, 19800, 24750, 29700, 34650 )
  // CHECK-NEXT: 138600
  %rows = memref.alloca() : memref<8xi64>
  omp.target defaultmap(tofrom: scalar) {
    omp.teams reduction(@add %sum -> %team : memref<i64>) {
      omp.distribute {
        omp.loop_nest (%i) : index = (%c0) to (%c8) step (%c1) {
          %row = memref.alloca() : memref<i64>
          memref.store %zero, %row[] : memref<i64>
          omp.parallel {
            omp.wsloop reduction(@add %row -> %thread : memref<i64>) {
              omp.simd reduction(@add %thread -> %lane : memref<i64>) {
                omp.loop_nest (%j) : index = (%c0) to (%c100) step (%c1) {
                  %product = arith.muli %i, %j : index
                  %value = arith.index_cast %product : index to i64
                  func.call @add_to(%lane, %value) : (memref<i64>, i64) -> ()
                  omp.yield
                }
              } {omp.composite}
            } {omp.composite}
            omp.terminator
          }
          %total = memref.load %row[] : memref<i64>
          memref.store %total, %rows[%i] : memref<8xi64>
          func.call @add_to(%team, %total) : (memref<i64>, i64) -> ()
          omp.yield
        }
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%rows) : (memref<8xi64>) -> ()
  func.call @take(%sum) : (memref<i64>) -> ()

  // The variable is an element of an array.
  // CHECK-NEXT: ( 0, 4950, 10000, 14850, 19800, 24750, 29700, 34650 )
  %third = memref.subview %rows[2] [1] [1] : memref<8xi64> to !element
  omp.target defaultmap(tofrom: scalar) {
    omp.parallel {
      omp.wsloop reduction(@add %third -> %own : !element) {
        omp.loop_nest (%i) : index = (%c0) to (%c100) step (%c1) {
          %old = memref.load %own[] : !element
          %new = arith.addi %old, %one : i64
          memref.store %new, %own[] : !element
          omp.yield
        }
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%rows) : (memref<8xi64>) -> ()

  // A whole array is reduced.
  // CHECK-NEXT: ( 13, 4963, 10013, 14863, 19812, 24762, 29712, 34662 )
  omp.target {
    omp.parallel {
      omp.wsloop reduction(byref @add_arrays %rows -> %own : memref<8xi64>) {
        omp.loop_nest (%i) : index = (%c0) to (%c100) step (%c1) {
          %bin = arith.remui %i, %c8 : index
          %old = memref.load %own[%bin] : memref<8xi64>
          %new = arith.addi %old, %one : i64
          memref.store %new, %own[%bin] : memref<8xi64>
          omp.yield
        }
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%rows) : (memref<8xi64>) -> ()
  return
}
