// Flags run in the order given, with one dash or two.
// RUN: terrace opt %s -cse --canonicalize --cse --mlir-print-ir-before-all -o %t 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: IR Dump Before cse
// ORDER: IR Dump Before canonicalize
// ORDER: IR Dump Before cse

// A nested pipeline runs on the ops directly inside.
// RUN: terrace opt %s --pass-pipeline='builtin.module(builtin.module(func.func(cse)))' | FileCheck %s --check-prefix=NESTED
// NESTED-LABEL: @outer
// NESTED-COUNT-2: arith.muli
// NESTED-LABEL: @inner
// NESTED: arith.muli
// NESTED-NOT: arith.muli

// RUN: terrace opt %s -p 'any(func.func(cse,cse))' --mlir-print-ir-after-all -o %t 2>&1 | grep -c 'After cse' | grep -x 4
// RUN: terrace opt %s -p 'any(func.func(cse,cse))' --mlir-print-ir-after-change -o %t 2>&1 | FileCheck %s --check-prefix=CHANGE
// CHANGE: IR Dump After cse
// CHANGE-NEXT: func.func @outer
// CHANGE-NOT: IR Dump

// RUN: terrace opt %s --cse --dce --mlir-print-ir-after=dce -o %t 2>&1 | grep 'IR Dump' | count 1

// RUN: terrace opt %s --cse --mlir-timing -o %t 2>&1 | FileCheck %s --check-prefix=TIMING
// TIMING: (parse)
// TIMING: cse
// TIMING: Total

// RUN: not terrace opt %s --canonicalise 2>&1 | FileCheck %s --check-prefix=MISSPELT
// RUN: not terrace opt %s -p 'any(canonicalise)' 2>&1 | FileCheck %s --check-prefix=MISSPELT
// MISSPELT: canonicalize'

// RUN: not terrace opt %s -p 'func.func(cse)' 2>&1 | FileCheck %s --check-prefix=ANCHOR
// ANCHOR: write 'builtin.module(func.func(cse))'

func.func @outer(%x: i32) -> (i32, i32) {
  %a = arith.muli %x, %x : i32
  %b = arith.muli %x, %x : i32
  return %a, %b : i32, i32
}
func.func private @unchanged()
module {
  func.func @inner(%x: i32) -> (i32, i32) {
    %a = arith.muli %x, %x : i32
    %b = arith.muli %x, %x : i32
    return %a, %b : i32, i32
  }
}
