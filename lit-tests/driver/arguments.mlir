// DEFINE: %{run} = terrace run %s --target cpu --entry mix
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{run} --arg -3 --arg -0.5 --arg random:2x3 --arg random --output-dir out 2>&1 | FileCheck %s
// RUN: ls out | diff - <(printf 'arg2.npy\narg3.npy\n')
// CHECK:      result 0: -3
// CHECK-NEXT: result 1: -0.5

// An array may be empty.
// RUN: %{run} --arg 255 --arg nan --arg random:0x3 --arg random: --output-dir out --check
// RUN: python3 -c 'import numpy; assert numpy.load("out/arg2.npy").shape == (0, 3)'

// RUN: not terrace run %s 2>&1 | FileCheck %s --check-prefix=ENTRY
// ENTRY: error: the program defines no function @main
// ENTRY: choose one with --entry: mix

// RUN: not %{run} --arg 1 2>&1 | grep '@mix needs one --arg for each parameter: it has 4, and 1 were given'
// RUN: not %{run} --arg 256 --arg 1 --arg random:2x3 --arg random 2>&1 | FileCheck %s --check-prefix=RANGE
// RANGE: error: cannot use `256` as argument 0, of type i8: it does not fit in 8 bits
// RANGE: arguments.mlir:{{[0-9]+}}:16

// DEFINE: %{with} = not %{run} --arg 1 --arg 1 --arg
// RUN: %{with} random:2x4 --arg random 2>&1 | grep -F 'its shape is [2, 4]'
// RUN: %{with} random:2xx --arg random 2>&1 | grep 'expected a shape such as 512x512'
// RUN: %{with} random:9000000000000000000x3 --arg random 2>&1 | grep 'no room for an array'
// RUN: %{with} 7 --arg random 2>&1 | grep 'expected a .npy file, or random:SHAPE as in random:64x64'
// RUN: %{with} missing.npy --arg random 2>&1 | grep 'No such file'
// RUN: %{with} %s --arg random 2>&1 | grep 'it is not a .npy file'
// RUN: python3 -c 'import numpy; numpy.save("doubles.npy", numpy.ones((2, 3))); numpy.save("floats.npy", numpy.ones((2, 3), "f"))'
// RUN: %{with} doubles.npy --arg random 2>&1 | grep 'its elements are float64, not float32'
// RUN: head -c -1 floats.npy > short.npy
// RUN: %{with} short.npy --arg random 2>&1 | grep 'the file ends before its last element'
// RUN: %{with} floats.npy --arg random --counters 2>&1 | grep 'counters needs --target sim'
// RUN: %{with} floats.npy --arg random --device-args 2>&1 | grep 'device-args needs --target cuda or --target sim'

func.func @mix(%a: i8, %b: f32, %A: memref<?x3xf32>, %scalar: memref<f64>) -> (i8, f32) {
  return %a, %b : i8, f32
}
