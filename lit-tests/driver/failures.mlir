// A program that cannot be compiled or that crashes gets an error and status 1; `not` fails on a signal.
// RUN: rm -rf %t && split-file --leading-lines %s %t && cd %t

// RUN: not terrace run divide.mlir --target cpu --arg 0 2>&1 | FileCheck %s --check-prefix=DIVIDE
// DIVIDE: error: the program divided by zero, or overflowed in a division; `--target interp` shows where
//--- divide.mlir
func.func @main(%x: i32) {
  %seven = arith.constant 7 : i32
  %y = arith.divsi %seven, %x : i32
  vector.print %y : i32
  return
}

// RUN: not terrace run wild.mlir --target cpu --arg random:1 --arg 100000000000000 2>&1 | grep 'touched memory that is not its own'
//--- wild.mlir
func.func @main(%A: memref<?xindex>, %i: index) {
  memref.store %i, %A[%i] : memref<?xindex>
  return
}

// RUN: not terrace run undefined.mlir --target cpu 2>&1 | FileCheck %s --check-prefix=UNDEFINED
// UNDEFINED: error: 'func.func' op is only declared, and the C library does not define it
// UNDEFINED: undefined.mlir:[[@LINE+2]]:1
//--- undefined.mlir
func.func private @nowhere()
func.func @main() {
  call @nowhere() : () -> ()
  return
}

// What upstream refuses comes back with its place, and leaves an existing output as it was.
// RUN: echo old > out.so
// RUN: not terrace build tensor.mlir --target cpu -o out.so 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: grep -x old out.so && not test -e out.h
// UPSTREAM: error: cannot compile this to machine code:
// UPSTREAM: tensor.mlir:[[@LINE+2]]:1
//--- tensor.mlir
func.func @main(%t: tensor<2xf32>) {
  return
}

// RUN: not terrace build layout.mlir --target cpu -o out.so 2>&1 | FileCheck %s --check-prefix=LAYOUT
// LAYOUT: error: cannot compile a memref whose layout has no strides
// LAYOUT: layout.mlir:[[@LINE+2]]:17
//--- layout.mlir
func.func @main(%A: memref<8xf32, affine_map<(i) -> (i mod 3)>>) {
  return
}

// RUN: not terrace run device.mlir --target cpu 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: error: 'gpu.wait' op needs a GPU
// DEVICE: use --target cuda, or --target sim without one
//--- device.mlir
func.func @main() {
  gpu.wait
  return
}

// RUN: not terrace build divide.mlir --target cpu --emit ptx -o - 2>&1 | grep 'need --target cuda'
// RUN: not terrace build divide.mlir --target cpu -o - 2>&1 | grep 'a library needs a file name'
// RUN: not terrace build divide.mlir --target cuda --arch sm_91 -o x.so 2>&1 | grep 'expected one of sm_70, '
// RUN: not terrace build divide.mlir --target cpu -o missing/x.so 2>&1 | grep 'cannot write missing/x.so'
// RUN: env CC=no-such-linker not terrace build divide.mlir --target cpu -o x.so 2>&1 | grep 'install gcc or clang, or set CC'
// RUN: not terrace build /dev/null --target cpu -o x.so 2>&1 | grep 'there is no public function'
