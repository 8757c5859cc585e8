// RUN: terrace opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constants
// CHECK-DAG: %[[WRAPPED:.*]] = arith.constant -56 : i8
// CHECK-DAG: %[[FLOOR:.*]] = arith.constant -4 : i8
// CHECK-DAG: %[[SUM:.*]] = arith.constant 3.000000e+00 : f32
// CHECK-DAG: %[[SPLAT:.*]] = arith.constant dense<6> : vector<2xi32>
// CHECK: return %[[WRAPPED]], %[[FLOOR]], %[[SUM]], %[[SPLAT]]
func.func @constants() -> (i8, i8, f32, vector<2xi32>) {
  %hundred = arith.constant 100 : i8
  %negative = arith.constant -30 : i8
  %half = arith.constant 1.5 : f32
  %threes = arith.constant dense<3> : vector<2xi32>
  %0 = arith.addi %hundred, %hundred : i8
  %1 = arith.floordivsi %hundred, %negative : i8
  %2 = arith.addf %half, %half : f32
  %3 = arith.addi %threes, %threes : vector<2xi32>
  return %0, %1, %2, %3 : i8, i8, f32, vector<2xi32>
}

// Undefined results, NaNs and library functions are left to the target.
// CHECK-LABEL: @left_to_the_target
// CHECK: arith.divsi
// CHECK: arith.shli
// CHECK: arith.divf
// CHECK: math.exp
func.func @left_to_the_target() -> (i32, i32, f32, f32) {
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %nothing = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %0 = arith.divsi %width, %zero : i32
  %1 = arith.shli %width, %width : i32
  %2 = arith.divf %nothing, %nothing : f32
  %3 = math.exp %half : f32
  return %0, %1, %2, %3 : i32, i32, f32, f32
}

// CHECK-LABEL: @integer_identities
// CHECK-NEXT: return %arg0
func.func @integer_identities(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %0 = arith.addi %zero, %x : i32
  %1 = arith.muli %0, %one : i32
  %2 = arith.addi %1, %y : i32
  %3 = arith.subi %2, %y : i32
  %4 = arith.extsi %3 : i32 to i64
  %5 = arith.trunci %4 : i64 to i32
  %6 = arith.cmpi sle, %y, %y : i32
  %7 = arith.select %6, %5, %y : i32
  return %7 : i32
}

// CHECK-LABEL: @narrowing_is_not_undone
// CHECK-COUNT-2: arith.index_cast
func.func @narrowing_is_not_undone(%i: index) -> index {
  %0 = arith.index_cast %i : index to i8
  %1 = arith.index_cast %0 : i8 to index
  return %1 : index
}

// CHECK-LABEL: @constants_gather
// CHECK: arith.addi %arg0, %c-56_i8 : i8
func.func @constants_gather(%x: i8) -> i8 {
  %hundred = arith.constant 100 : i8
  %0 = arith.addi %hundred, %x overflow<nsw> : i8
  %1 = arith.addi %0, %hundred overflow<nsw> : i8
  return %1 : i8
}

// Each of these changes some input: -0, or a signalling NaN.
// CHECK-LABEL: @float_identities
// CHECK: %[[SUM:.*]] = arith.addf %arg0, %{{.*}} fastmath<nnan>
// CHECK: %[[PRODUCT:.*]] = arith.mulf %[[SUM]]
// CHECK: return %[[PRODUCT]], %arg0
func.func @float_identities(%x: f32) -> (f32, f32) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %0 = arith.addf %x, %zero fastmath<nnan> : f32
  %1 = arith.mulf %0, %one : f32
  %2 = arith.addf %x, %zero fastmath<nnan,nsz> : f32
  %3 = arith.mulf %2, %one fastmath<nnan> : f32
  %4 = arith.negf %3 : f32
  %5 = arith.negf %4 : f32
  return %1, %5 : f32, f32
}

// CHECK-LABEL: @vectors
// CHECK-NEXT: return %arg1, %arg0
func.func @vectors(%x: f32, %y: f32) -> (f32, f32) {
  %0 = vector.from_elements %x, %y : vector<2xf32>
  %1 = vector.extract %0[1] : f32 from vector<2xf32>
  %2 = vector.broadcast %x : f32 to vector<4xf32>
  %3 = vector.extract %2[3] : f32 from vector<4xf32>
  return %1, %3 : f32, f32
}
