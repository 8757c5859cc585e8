// C and C++ call each kind of signature through the generated header.
// RUN: rm -rf %t && split-file %s %t && cd %t
// RUN: terrace build kinds.mlir --target cpu -o libkinds.so
// RUN: llvm-nm --dynamic --defined-only --just-symbol-name libkinds.so | not grep -v ^_mlir_ciface_
// RUN: grep '^// _mlir_ciface_odd is exported, but C cannot spell its type' libkinds.h
// RUN: not grep hidden libkinds.h
// RUN: for language in c c++; do \
// RUN:   cc -Wall -Wextra -Werror -x $language caller.c -L. -lkinds -Wl,-rpath,%t -o caller && ./caller | FileCheck %s || exit 1; \
// RUN: done
// CHECK:      1 0
// CHECK-NEXT: 2 2.5 3
// CHECK-NEXT: before
// CHECK-NEXT: -5
// CHECK-NEXT: after

// RUN: terrace build kinds.mlir --target cpu --emit llvm -o - | grep '^define .*i1 @_mlir_ciface_is_negative(i8'

//--- kinds.mlir
func.func @is_negative(%x: i8) -> i1 {
  %zero = arith.constant 0 : i8
  %less = arith.cmpi slt, %x, %zero : i8
  return %less : i1
}
func.func @tail(%A: memref<3xf64>) -> memref<2xf64, strided<[1], offset: 1>> {
  %tail = memref.subview %A[1] [2] [1] : memref<3xf64> to memref<2xf64, strided<[1], offset: 1>>
  return %tail : memref<2xf64, strided<[1], offset: 1>>
}
func.func @swap(%a: i16, %b: f64) -> (f64, i16) {
  return %b, %a : f64, i16
}
func.func @print.it(%x: index) {
  %signed = arith.index_cast %x : index to i64
  vector.print %signed : i64
  return
}
func.func @odd(%x: i7) {
  return
}
func.func private @hidden() {
  return
}

//--- caller.c
#include <stdio.h>
#include "libkinds.h"

int main(void) {
  printf("%d %d\n", _mlir_ciface_is_negative(-1), _mlir_ciface_is_negative(1));
  double numbers[] = {1, 2, 3};
  terrace_memref_1d_f64 all = {numbers, numbers, 0, {3}, {1}}, tail;
  _mlir_ciface_tail(&tail, &all);
  terrace_swap_results swapped;
  _mlir_ciface_swap(&swapped, 3, 2.5);
  printf("%g %g %d\nbefore\n", tail.data[tail.offset], swapped.result0, swapped.result1);
  _mlir_ciface_print_it(-5);
  puts("after");
}
