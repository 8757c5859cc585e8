// C and C++ call each kind of signature through the generated header.
// RUN: rm -rf %t && split-file %s %t && cd %t
// RUN: terrace build kinds.mlir --target cpu -o libkinds.so
// RUN: llvm-nm --dynamic --defined-only --just-symbol-name libkinds.so | not grep -vE '^(_mlir_ciface_|terrace_(call_|dlpack_|description))'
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
// CHECK-NEXT: 1 3 2.5 3
// CHECK-NEXT: 1.5 -2 5
// CHECK-NEXT: 55

// Both targets' headers go together, in the oldest and the newest of each language.
// RUN: terrace build kinds.mlir --target cuda -o libgpu.so
// RUN: terrace build %root/examples/matmul.mlir --target cpu -o libmatmul.so
// RUN: for compiler in cc clang; do for language in 'c -std=c99' 'c -std=c2x' 'c++ -std=c++11' 'c++ -std=c++20'; do \
// RUN:   printf '#include "libgpu.h"\n#include "libmatmul.h"\n' \
// RUN:     | $compiler -Wall -Wextra -pedantic -Werror -fsyntax-only -I. -x $language - || exit 1; \
// RUN: done; done

// RUN: not terrace build clash.mlir --target cpu -o libclash.so 2>&1 | grep 'has the same name in C, a_b, as another function'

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
func.func @halves(%a: f16, %b: bf16, %A: memref<?x2xi8, strided<[?, 2], offset: 3>>) -> (f16, bf16, i8) {
  %c1 = arith.constant 1 : index
  %last = memref.load %A[%c1, %c1] : memref<?x2xi8, strided<[?, 2], offset: 3>>
  return %a, %b, %last : f16, bf16, i8
}
// More than the registers for arguments hold.
func.func @last(%a: i8, %b: i8, %c: i8, %d: i8, %e: i8, %f: i8, %g: i8, %h: i1, %i: i16, %0: f32, %1: f32, %2: f32, %3: f32,
                %4: f32, %5: f32, %6: f32, %7: f32, %8: f32, %9: f64) -> f32 {
  %wide = arith.sitofp %i : i16 to f32
  %sum = arith.addf %wide, %8 : f32
  %chosen = arith.select %h, %sum, %0 : f32
  return %chosen : f32
}
func.func @odd(%x: i7) {
  return
}
func.func private @hidden() {
  return
}

//--- clash.mlir
func.func @a.b() {
  return
}
func.func @a_b() {
  return
}

//--- caller.c
#include <stdio.h>
#include <stdlib.h>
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

  bool is_negative = false;
  if (terrace_call_is_negative(-1, &is_negative).code || terrace_call_tail(numbers, &tail).code) return 1;
  if (terrace_call_swap(3, 2.5, &swapped.result0, &swapped.result1).code) return 1;
  printf("%d %g %g %d\n", is_negative, tail.data[tail.offset + tail.strides[0]], swapped.result0, swapped.result1);
  free(tail.allocated);
  float half, brain, sum;
  int8_t bytes[] = {0, 1, 2, 3, 4, 5}, last;
  if (terrace_call_halves(1.5, -2, bytes, 2, 3, &half, &brain, &last).code) return 1;
  printf("%g %g %d\n", half, brain, last);
  if (terrace_call_last(0, 0, 0, 0, 0, 0, 0, true, -5, 0, 0, 0, 0, 0, 0, 0, 0, 60, 0, &sum).code) return 1;
  printf("%g\n", sum);
}
