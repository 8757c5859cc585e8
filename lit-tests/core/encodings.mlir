// How a file was saved changes nothing. Größe, 大小.
// RUN: terrace opt %s > %t.expected
// RUN: sed 's/$/\r/; s/  /\t/g' %s | terrace opt | diff %t.expected -
// RUN: printf '\357\273\277' | cat - %s | head -c -1 | terrace opt | diff %t.expected -
// RUN: iconv -f UTF-8 -t UTF-16 %s | terrace opt | diff %t.expected -
// RUN: iconv -f UTF-8 -t LATIN1 -c %s | terrace opt | diff %t.expected -
// RUN: grep -v // %s | tr '\n' ' ' | terrace opt | diff %t.expected -
// RUN: grep -v // %s | sed 's/ /\n/g' | terrace opt | diff %t.expected -

// A string is data, so its bytes are never guessed.
// RUN: printf 'module attributes {t.a = "\351"} {}' | not terrace opt 2>&1 | FileCheck %s --check-prefix=STRING
// STRING: error: this string has bytes that are not UTF-8

// RUN: printf 'module\302\240{}' | not terrace opt 2>&1 | grep 'U+00A0'
// RUN: printf '\033[1mmodule {}' | not terrace opt 2>&1 | grep 'U+001B'

// RUN: mlir-opt %s --allow-unregistered-dialect --emit-bytecode -o %t.mlirbc
// RUN: not terrace opt %t.mlirbc 2>&1 | FileCheck %s --check-prefix=BYTECODE
// BYTECODE: is MLIR bytecode
// BYTECODE-NEXT: convert it with 'mlir-opt {{.*}}.mlirbc -o text.mlir'

// RUN: terrace opt < /dev/null | FileCheck %s --check-prefix=EMPTY
// EMPTY: module {

func.func private @g(index) -> index
func.func @f(%m: memref<?xf32>, %n: index) -> index attributes {t.note = #t.foreign<a, b>} {
  %x = arith.constant 1.5 : f32
  affine.for %i = 0 to %n step 2 {
    affine.store %x, %m[%i + 1] : memref<?xf32>
  }
  %r = call @g(%n) : (index) -> index
  affine.for %i = 0 to 4 {
  }
  return %r : index
}
