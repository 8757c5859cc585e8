// Teams whose size the program can tell have that size, on the device and on the host.
// RUN: %run-everywhere
// RUN: %upstream-takes-it
// RUN: sed 's/arith.constant true/arith.constant false/' %s | terrace run - --target sim --counters 2> %t.counters | FileCheck %s --match-full-lines
// RUN: grep 'all kernels: launches=0' %t.counters

omp.declare_reduction @add : i64 init {
^bb0(%unused: i64):
  %zero = arith.constant 0 : i64
  omp.yield(%zero : i64)
} combiner {
^bb0(%x: i64, %y: i64):
  %sum = arith.addi %x, %y : i64
  omp.yield(%sum : i64)
}
omp.private {type = private} @scratch : i64
omp.private {type = firstprivate} @first : i64 copy {
^bb0(%from: memref<i64>, %to: memref<i64>):
  %value = memref.load %from[] : memref<i64>
  memref.store %value, %to[] : memref<i64>
  omp.yield(%to : memref<i64>)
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

func.func private @ticket(%counter: memref<i64>) -> index {
  %one = arith.constant 1 : i64
  %seen = memref.alloca() : memref<i64>
  omp.atomic.capture {
    omp.atomic.read %seen = %counter : memref<i64>, memref<i64>, i64
    omp.atomic.update %counter : memref<i64> {
    ^bb0(%old: i64):
      %new = arith.addi %old, %one : i64
      omp.yield(%new : i64)
    }
  }
  %value = memref.load %seen[] : memref<i64>
  %index = arith.index_cast %value : i64 to index
  return %index : index
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %c3 = arith.constant 3 : index
  %on_device = arith.constant true
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %eight = arith.constant 8 : i32
  %sum = memref.alloca() : memref<i64>
  %a = memref.alloca() : memref<8xi64>
  memref.store %zero, %sum[] : memref<i64>

  // Three teams of five threads, as the limit allows no more.
  // CHECK: 15
  omp.target defaultmap(tofrom: scalar) if(%on_device) {
    omp.teams num_teams( to %three : i32) thread_limit(%five : i32) reduction(@add %sum -> %team : memref<i64>) {
      omp.parallel num_threads(%eight : i32) reduction(@add %team -> %own : memref<i64>) {
        func.call @add_to(%own, %one) : (memref<i64>, i64) -> ()
        omp.terminator
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @take(%sum) : (memref<i64>) -> ()

  // Each team adds 1, and the teams share 0 + ... + 7.
  // CHECK-NEXT: 33
  omp.target defaultmap(tofrom: scalar) if(%on_device) {
    omp.teams num_teams( to %five : i32) reduction(@add %sum -> %team : memref<i64>) {
      func.call @add_to(%team, %one) : (memref<i64>, i64) -> ()
      omp.distribute {
        omp.loop_nest (%i) : index = (%c0) to (%c8) step (%c1) {
          %value = arith.index_cast %i : index to i64
          func.call @add_to(%team, %value) : (memref<i64>, i64) -> ()
          omp.yield
        }
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @take(%sum) : (memref<i64>) -> ()

  // Threads pass their values round a ring three times, and each carries a total of its own through the barriers.
  // CHECK-NEXT: ( 6, 9, 12, 15, 18, 13, 8, 3 )
  // CHECK-NEXT: 8
  %counter = memref.alloca() : memref<i64>
  memref.store %zero, %counter[] : memref<i64>
  omp.target defaultmap(tofrom: scalar) if(%on_device) {
    omp.parallel num_threads(%eight : i32) private(@scratch %sum -> %kept : memref<i64>) {
      %me = func.call @ticket(%counter) : (memref<i64>) -> index
      %after = arith.addi %me, %c1 : index
      %next = arith.remui %after, %c8 : index
      %start = arith.index_cast %me : index to i64
      memref.store %start, %kept[] : memref<i64>
      %total = scf.for %round = %c0 to %c3 step %c1 iter_args(%so_far = %zero) -> i64 {
        %mine = memref.load %kept[] : memref<i64>
        memref.store %mine, %a[%me] : memref<8xi64>
        omp.barrier
        %theirs = memref.load %a[%next] : memref<8xi64>
        memref.store %theirs, %kept[] : memref<i64>
        %more = arith.addi %so_far, %theirs : i64
        omp.barrier
        scf.yield %more : i64
      }
      memref.store %total, %a[%me] : memref<8xi64>
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()
  func.call @take(%counter) : (memref<i64>) -> ()

  // After a shared loop each of three threads sees the whole sum, 28. A team inside a team has one thread.
  // CHECK-NEXT: 28
  // CHECK-NEXT: 84
  omp.target defaultmap(tofrom: scalar) if(%on_device) {
    omp.parallel num_threads(%three : i32) reduction(@add %counter -> %seen : memref<i64>) {
      omp.wsloop reduction(@add %sum -> %own : memref<i64>) {
        omp.loop_nest (%i) : index = (%c0) to (%c8) step (%c1) {
          %value = arith.index_cast %i : index to i64
          func.call @add_to(%own, %value) : (memref<i64>, i64) -> ()
          omp.yield
        }
      }
      omp.parallel num_threads(%five : i32) {
        %whole = memref.load %sum[] : memref<i64>
        func.call @add_to(%seen, %whole) : (memref<i64>, i64) -> ()
        omp.terminator
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @take(%sum) : (memref<i64>) -> ()
  func.call @take(%counter) : (memref<i64>) -> ()

  // With a false condition there is one thread, so an iteration may use the last one's result.
  // CHECK-NEXT: ( 1, 2, 3, 4, 5, 6, 7, 8 )
  // CHECK-NEXT: 0
  %never = arith.cmpi eq, %three, %five : i32
  omp.target if(%on_device) {
    omp.parallel if(%never) num_threads(%five : i32) private(@first %sum -> %count : memref<i64>) {
      omp.wsloop {
        omp.loop_nest (%i) : index = (%c0) to (%c8) step (%c1) {
          func.call @add_to(%count, %one) : (memref<i64>, i64) -> ()
          %value = memref.load %count[] : memref<i64>
          memref.store %value, %a[%i] : memref<8xi64>
          omp.yield
        }
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()
  func.call @take(%sum) : (memref<i64>) -> ()

  // Each of the host's threads may run a target region.
  // CHECK-NEXT: 10
  omp.parallel num_threads(%five : i32) reduction(@add %sum -> %own : memref<i64>) {
    omp.target defaultmap(tofrom: scalar) if(%on_device) {
      %second = memref.load %a[%c1] : memref<8xi64>
      func.call @add_to(%own, %second) : (memref<i64>, i64) -> ()
      omp.terminator
    }
    omp.terminator
  }
  func.call @take(%sum) : (memref<i64>) -> ()
  return
}
