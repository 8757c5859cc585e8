// Each form of loop, and the code between loops.
// RUN: %run-everywhere
// RUN: %upstream-takes-it

omp.private {type = private} @scratch : i64
omp.private {type = firstprivate} @first : i64 copy {
^bb0(%from: memref<i64>, %to: memref<i64>):
  %value = memref.load %from[] : memref<i64>
  memref.store %value, %to[] : memref<i64>
  omp.yield(%to : memref<i64>)
}
omp.private {type = firstprivate} @first_array : memref<8xi64> copy {
^bb0(%from: memref<8xi64>, %to: memref<8xi64>):
  memref.copy %from, %to : memref<8xi64> to memref<8xi64>
  omp.yield(%to : memref<8xi64>)
}

memref.global "private" constant @order : memref<8xindex> = dense<[3, 7, 0, 5, 1, 6, 2, 4]>

func.func private @show(%a: memref<8xi64>) {
  %c0 = arith.constant 0 : index
  %all = vector.load %a[%c0] : memref<8xi64>, vector<8xi64>
  vector.print %all : vector<8xi64>
  return
}

// The loop that its caller's threads share.
func.func private @scatter(%from: memref<8xi64>, %to: memref<8xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %order = memref.get_global @order : memref<8xindex>
  omp.wsloop {
    omp.loop_nest (%i) : index = (%c0) to (%c8) step (%c1) {
      %place = memref.load %order[%i] : memref<8xindex>
      %value = memref.load %from[%i] : memref<8xi64>
      memref.store %value, %to[%place] : memref<8xi64>
      omp.yield
    }
  }
  return
}

func.func @count(%a: memref<8xi64>, %first: i32, %last: i32, %step: i32) {
  omp.target {
    omp.teams {
      omp.distribute {
        omp.simd simdlen(4) {
          omp.loop_nest (%i) : i32 = (%first) to (%last) inclusive step (%step) {
            %index = arith.index_cast %i : i32 to index
            %value = arith.extsi %step : i32 to i64
            memref.store %value, %a[%index] : memref<8xi64>
            omp.yield
          }
        } {omp.composite}
      } {omp.composite}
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
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %back = arith.constant -1 : index
  %a = memref.alloc() : memref<8xi64>
  %b = memref.alloc() : memref<8xi64>
  %s = memref.alloca() : memref<i64>
  memref.store %one, %s[] : memref<i64>

  // Two collapsed loops, one of which counts down.
  // CHECK: ( 0, 1, 2, 3, 4, 5, 6, 7 )
  omp.target {
    omp.teams {
      omp.parallel private(@scratch %s -> %own : memref<i64>) {
        omp.distribute {
          omp.wsloop {
            omp.simd {
              omp.loop_nest (%i, %j) : index = (%c0, %c3) to (%c1, %c0) inclusive step (%c1, %back) collapse(2) {
                %row = arith.muli %i, %c4 : index
                %index = arith.addi %row, %j : index
                %value = arith.index_cast %index : index to i64
                memref.store %value, %own[] : memref<i64>
                %again = memref.load %own[] : memref<i64>
                memref.store %again, %a[%index] : memref<8xi64>
                omp.yield
              }
            } {omp.composite}
          } {omp.composite}
        } {omp.composite}
        omp.terminator
      } {omp.composite}
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()

  // A loop in a called function, with subscripts from a global.
  // CHECK-NEXT: ( 2, 4, 6, 0, 7, 3, 5, 1 )
  omp.target {
    omp.parallel {
      func.call @scatter(%a, %b) : (memref<8xi64>, memref<8xi64>) -> ()
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%b) : (memref<8xi64>) -> ()

  // Steps that only the running program knows: up, down, and no iteration at all.
  // CHECK-NEXT: ( 0, 3, 2, -2, 3, -2, 6, -2 )
  %i1 = arith.constant 1 : i32
  %i3 = arith.constant 3 : i32
  %i7 = arith.constant 7 : i32
  %down = arith.constant -2 : i32
  func.call @count(%a, %i1, %i7, %i3) : (memref<8xi64>, i32, i32, i32) -> ()
  func.call @count(%a, %i7, %i3, %down) : (memref<8xi64>, i32, i32, i32) -> ()
  func.call @count(%a, %i7, %i3, %i1) : (memref<8xi64>, i32, i32, i32) -> ()
  func.call @show(%a) : (memref<8xi64>) -> ()

  // One thread reads a bound and a factor, and prints; a buffer and a firstprivate array live on the device alone.
  // CHECK-NEXT: 4
  // CHECK-NEXT: ( 16, 28, 42, 0, 3, -2, 6, -2 )
  // CHECK-NEXT: ( 2, 4, 6, 0, 7, 3, 5, 1 )
  omp.target private(@first_array %b -> %own : memref<8xi64>) {
    %count = memref.load %own[%c1] : memref<8xi64>
    %factor = memref.load %own[%c4] : memref<8xi64>
    vector.print %count : i64
    %end = arith.index_cast %count : i64 to index
    %buffer = memref.alloc(%end) : memref<?xi64>
    omp.parallel {
      omp.wsloop schedule(dynamic) {
        omp.loop_nest (%i) : index = (%c0) to (%end) step (%c1) {
          %value = memref.load %own[%i] : memref<8xi64>
          %scaled = arith.muli %value, %factor : i64
          memref.store %scaled, %buffer[%i] : memref<?xi64>
          memref.store %zero, %own[%i] : memref<8xi64>
          omp.yield
        }
      }
      omp.wsloop nowait {
        omp.loop_nest (%i) : index = (%c0) to (%end) step (%c1) {
          %value = memref.load %buffer[%i] : memref<?xi64>
          memref.store %value, %a[%i] : memref<8xi64>
          omp.yield
        }
      }
      omp.terminator
    }
    %head = memref.load %a[%c0] : memref<8xi64>
    %two = arith.addi %one, %one : i64
    %raised = arith.addi %head, %two : i64
    memref.store %raised, %a[%c0] : memref<8xi64>
    memref.dealloc %buffer : memref<?xi64>
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()
  func.call @show(%b) : (memref<8xi64>) -> ()

  // Branches in a region and in a loop, and a buffer that the threads of a team share.
  // CHECK-NEXT: ( 0, 6, 4, 2, 1, 5, 1, 7 )
  omp.target {
    %is_on = arith.cmpi ne, %c1, %c2 : index
    cf.cond_br %is_on, ^work, ^done
  ^work:
    omp.teams {
      omp.distribute {
        omp.loop_nest (%i) : index = (%c0) to (%c8) step (%c4) {
          %shared = memref.alloca() : memref<4xi64>
          omp.parallel {
            omp.wsloop {
              omp.loop_nest (%j) : index = (%c0) to (%c4) step (%c1) {
                %index = arith.addi %i, %j : index
                %value = memref.load %b[%index] : memref<8xi64>
                %three = arith.constant 3 : i64
                %is_three = arith.cmpi eq, %value, %three : i64
                cf.cond_br %is_three, ^store(%one : i64), ^store(%value : i64)
              ^store(%chosen: i64):
                memref.store %chosen, %shared[%j] : memref<4xi64>
                omp.yield
              }
            }
            omp.wsloop {
              omp.loop_nest (%j) : index = (%c0) to (%c4) step (%c1) {
                %mirror = arith.subi %c3, %j : index
                %index = arith.addi %i, %j : index
                %value = memref.load %shared[%mirror] : memref<4xi64>
                memref.store %value, %a[%index] : memref<8xi64>
                omp.yield
              }
            }
            omp.terminator
          }
          omp.yield
        }
      }
      omp.terminator
    }
    cf.br ^done
  ^done:
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()
  memref.dealloc %a : memref<8xi64>
  memref.dealloc %b : memref<8xi64>
  return
}
