// What each kind of variable does when a target region uses it with no clause.
// RUN: %run-everywhere
// RUN: terrace opt %s --omp-map-captures | mlir-opt | terrace run - --target sim | FileCheck %s --match-full-lines

omp.private {type = private} @scratch : i64
omp.private {type = firstprivate} @first : i64 copy {
^bb0(%from: memref<i64>, %to: memref<i64>):
  %value = memref.load %from[] : memref<i64>
  memref.store %value, %to[] : memref<i64>
  omp.yield(%to : memref<i64>)
}

memref.global "private" @counter : memref<i64> = dense<5>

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

// Its two variables stay two, even where it is inlined and given one.
func.func private @shift(%from: memref<8xi64>, %to: memref<8xi64>) {
  %map = omp.map.info var_ptr(%from : memref<8xi64>, i64) map_clauses(to) capture(ByRef) -> memref<8xi64>
  omp.target map_entries(%map -> %source : memref<8xi64>) {
    %value = affine.load %source[7] : memref<8xi64>
    affine.store %value, %to[0] : memref<8xi64>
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
  %values = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xi64>
  %a = memref.alloc() : memref<8xi64>
  %s = memref.alloca() : memref<i64>
  %wide = memref.alloca() : memref<vector<2xi64>>
  %pair = arith.constant dense<[20, 30]> : vector<2xi64>
  vector.store %values, %a[%c0] : memref<8xi64>, vector<8xi64>
  memref.store %one, %s[] : memref<i64>
  memref.store %pair, %wide[] : memref<vector<2xi64>>
  %seven = memref.dim %a, %c0 : memref<8xi64>
  %last = arith.subi %seven, %c1 : index

  // Changes to scalars stay in the region, however those are passed. The array comes back.
  // CHECK: ( 2, 6, 2, 3, 4, 5, 6, 30 )
  // CHECK-NEXT: ( 20, 30 )
  // CHECK-NEXT: 1
  // CHECK-NEXT: 5
  omp.target {
    %counter = memref.get_global @counter : memref<i64>
    func.call @add_to(%s, %one) : (memref<i64>, i64) -> ()
    func.call @add_to(%counter, %one) : (memref<i64>, i64) -> ()
    %x = memref.load %s[] : memref<i64>
    %y = memref.load %counter[] : memref<i64>
    %both = memref.load %wide[] : memref<vector<2xi64>>
    %z = vector.extract %both[1] : i64 from vector<2xi64>
    %twice = arith.addi %both, %both : vector<2xi64>
    memref.store %twice, %wide[] : memref<vector<2xi64>>
    memref.store %x, %a[%c0] : memref<8xi64>
    memref.store %y, %a[%c1] : memref<8xi64>
    memref.store %z, %a[%last] : memref<8xi64>
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()
  %kept = memref.load %wide[] : memref<vector<2xi64>>
  vector.print %kept : vector<2xi64>
  func.call @take(%s) : (memref<i64>) -> ()
  %counter = memref.get_global @counter : memref<i64>
  func.call @take(%counter) : (memref<i64>) -> ()

  // Under defaultmap a scalar comes back, unless it is firstprivate.
  // CHECK-NEXT: 1
  // CHECK-NEXT: 0
  omp.target defaultmap(tofrom: scalar) private(@first %counter -> %own : memref<i64>) {
    func.call @add_to(%own, %one) : (memref<i64>, i64) -> ()
    %value = memref.load %own[] : memref<i64>
    func.call @add_to(%s, %value) : (memref<i64>, i64) -> ()
    omp.terminator
  }
  func.call @take(%s) : (memref<i64>) -> ()
  func.call @take(%counter) : (memref<i64>) -> ()

  // A pointer finds the copy that a data region has made.
  // CHECK-NEXT: ( 0, 1, 2, 3, 4, 5, 6, 7 )
  %pointer = memref.cast %a : memref<8xi64> to memref<*xi64>
  %map = omp.map.info var_ptr(%a : memref<8xi64>, i64) map_clauses(tofrom) capture(ByRef) -> memref<8xi64>
  omp.target_data map_entries(%map : memref<8xi64>) {
    omp.target {
      %data = memref.cast %pointer : memref<*xi64> to memref<?xi64>
      affine.for %i = 0 to %seven {
        %value = arith.index_cast %i : index to i64
        affine.store %value, %data[%i] : memref<?xi64>
      }
      omp.terminator
    }
    omp.terminator
  }
  func.call @show(%a) : (memref<8xi64>) -> ()

  // CHECK-NEXT: ( 7, 1, 2, 3, 4, 5, 6, 7 )
  affine.for %twice = 0 to 2 {
    func.call @shift(%a, %a) : (memref<8xi64>, memref<8xi64>) -> ()
  }
  func.call @show(%a) : (memref<8xi64>) -> ()
  memref.dealloc %a : memref<8xi64>
  return
}
