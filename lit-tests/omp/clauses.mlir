// The clauses that say where and when a region runs, and device pointers.
// RUN: %run-everywhere
// RUN: %upstream-takes-it
// RUN: terrace run %s --target sim --memory=managed | FileCheck %s --match-full-lines

func.func private @show(%a: memref<8xi64>) {
  %c0 = arith.constant 0 : index
  %all = vector.load %a[%c0] : memref<8xi64>, vector<8xi64>
  vector.print %all : vector<8xi64>
  return
}

func.func private @raise(%a: memref<8xi64>, %by: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  omp.parallel {
    omp.wsloop {
      omp.loop_nest (%i) : index = (%c0) to (%c8) step (%c1) {
        %old = memref.load %a[%i] : memref<8xi64>
        %new = arith.addi %old, %by : i64
        memref.store %new, %a[%i] : memref<8xi64>
        omp.yield
      }
    }
    omp.terminator
  }
  return
}

func.func @choose(%a: memref<8xi64>, %offload: i1, %device: i32) {
  %one = arith.constant 1 : i64
  %map = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(tofrom) capture(ByRef) -> memref<8xi64>
  %use = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(return_param) capture(ByRef) -> memref<8xi64>
  omp.target_data device(%device : i32) if(%offload) map_entries(%map : memref<8xi64>) use_device_ptr(%use -> %pointer : memref<8xi64>) {
    %given = omp.map.info var_ptr(%pointer : memref<8xi64>, i64) map_clauses(is_device_ptr) capture(ByRef) -> memref<8xi64>
    omp.target device(%device : i32) if(%offload) is_device_ptr(%given : memref<8xi64>) map_entries(%given -> %data : memref<8xi64>) {
      func.call @raise(%data, %one) : (memref<8xi64>, i64) -> ()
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
  %ten = arith.constant 10 : i64
  %values = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xi64>
  %a = memref.alloc() : memref<8xi64>
  vector.store %values, %a[%c0] : memref<8xi64>, vector<8xi64>

  // On the device, under a false condition, and on the host by its number.
  // CHECK: ( 3, 4, 5, 6, 7, 8, 9, 10 )
  %true = arith.constant true
  %false = arith.constant false
  %gpu = arith.constant 0 : i32
  %host = arith.constant 1 : i32
  func.call @choose(%a, %true, %gpu) : (memref<8xi64>, i1, i32) -> ()
  func.call @choose(%a, %false, %gpu) : (memref<8xi64>, i1, i32) -> ()
  func.call @choose(%a, %true, %host) : (memref<8xi64>, i1, i32) -> ()
  func.call @show(%a) : (memref<8xi64>) -> ()

  // A chain of deferred constructs. `delete` ends a copy that has two references.
  // CHECK-NEXT: ( 13, 14, 15, 16, 17, 18, 19, 20 )
  // CHECK-NEXT: ( 15, 16, 17, 18, 19, 20, 21, 22 )
  %to = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(to) capture(ByRef) -> memref<8xi64>
  %there = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(present, storage) capture(ByRef) -> memref<8xi64>
  %from = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(present, from) capture(ByRef) -> memref<8xi64>
  %delete = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(delete) capture(ByRef) -> memref<8xi64>
  omp.target_enter_data depend(taskdependout -> %a : memref<8xi64>) map_entries(%to : memref<8xi64>) nowait
  omp.target_enter_data depend(taskdependinout -> %a : memref<8xi64>) map_entries(%there : memref<8xi64>) nowait
  omp.target depend(taskdependinout -> %a : memref<8xi64>) nowait map_entries(%there -> %data : memref<8xi64>) {
    func.call @raise(%data, %ten) : (memref<8xi64>, i64) -> ()
    omp.terminator
  }
  omp.target_update depend(taskdependin -> %a : memref<8xi64>) map_entries(%from : memref<8xi64>) nowait
  omp.taskwait
  func.call @show(%a) : (memref<8xi64>) -> ()
  omp.target_exit_data map_entries(%delete : memref<8xi64>)
  func.call @raise(%a, %one) : (memref<8xi64>, i64) -> ()
  omp.target {
    func.call @raise(%a, %one) : (memref<8xi64>, i64) -> ()
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()

  // An implicit map uses the section that is there, and an empty section maps nothing.
  // CHECK-NEXT: ( 15, 10, 17, 18, 19, 20, 21, 22 )
  %c2 = arith.constant 2 : index
  %two = omp.map.bounds lower_bound(%c1 : index) extent(%c2 : index)
  %none = omp.map.bounds lower_bound(%c1 : index) extent(%c0 : index)
  %part = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(tofrom) capture(ByRef) bounds(%two) -> memref<8xi64>
  %nothing = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(tofrom) capture(ByRef) bounds(%none) -> memref<8xi64>
  omp.target_data map_entries(%part : memref<8xi64>) {
    omp.target {
      memref.store %one, %a[%c1] : memref<8xi64>
      omp.terminator
    }
    omp.target map_entries(%nothing -> %data : memref<8xi64>) {
      %old = memref.load %data[%c1] : memref<8xi64>
      %new = arith.muli %old, %ten : i64
      memref.store %new, %data[%c1] : memref<8xi64>
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()
  memref.dealloc %a : memref<8xi64>
  return
}
