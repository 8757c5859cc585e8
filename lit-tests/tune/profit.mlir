// Under `--offload auto`, a nest runs where it ends first, which depends on its sizes and on where its data is.
// DEFINE: %{run} = terrace run %s --target sim --offload auto --check --counters --entry
// DEFINE: %{on-host} = 2>&1 | grep '^all kernels: launches=0'
// DEFINE: %{on-device} = 2>&1 | grep '^all kernels: launches=[1-9]'

!vector = memref<?xf32>

// One pass costs less than its copies at any size. On device data the host would need the copies.
// RUN: %{run} scale --arg 200000 --arg random:200000 %{on-host}
// RUN: %{run} scale --arg 10 --arg random:10 --device-args %{on-device}
func.func @scale(%n: index, %A: !vector) {
  affine.for %i = 0 to %n {
    %a = affine.load %A[%i] : !vector
    %twice = arith.addf %a, %a : f32
    affine.store %twice, %A[%i] : !vector
  }
  return
}

// Library functions pay for the copies, once there are enough to pay for the launch.
// RUN: %{run} waves --arg 1000 --arg random:1000 %{on-host}
// RUN: %{run} waves --arg 10000 --arg random:10000 %{on-device}
// RUN: %build-mock
// RUN: %mock terrace run %s --target cuda --entry waves --arg 1000 --arg random:1000 | not grep launch
// RUN: %mock terrace run %s --target cuda --entry waves --arg 10000 --arg random:10000 | grep launch
// RUN: %mock terrace run %s --target cuda --entry waves --arg 10 --arg random:10 --device-args | grep launch
func.func @waves(%n: index, %A: !vector) {
  affine.for %i = 0 to %n {
    %a = affine.load %A[%i] : !vector
    %wave = math.sin %a : f32
    affine.store %wave, %A[%i] : !vector
  }
  return
}

// The cheap pass follows the data that the dear one has left on the device.
// RUN: %{run} both --arg 10000 --arg random:10000 2>&1 | FileCheck %s --check-prefix=KEPT
// KEPT: to device: transfers=1
// KEPT: to host: transfers=1
// KEPT: all kernels: launches=2
func.func @both(%n: index, %A: !vector) {
  affine.for %i = 0 to %n {
    %a = affine.load %A[%i] : !vector
    %wave = math.sin %a : f32
    affine.store %wave, %A[%i] : !vector
  }
  vector.print %n : index
  affine.for %i = 0 to %n {
    %a = affine.load %A[%i] : !vector
    %twice = arith.addf %a, %a : f32
    affine.store %twice, %A[%i] : !vector
  }
  return
}

// Two threads of a GPU lose to the host even on device data.
// RUN: %{run} chains --arg 2 --arg 20000 --arg random:2 --device-args %{on-host}
// RUN: %{run} chains --arg 200 --arg 200 --arg random:200 --device-args %{on-device}
func.func @chains(%n: index, %steps: index, %A: !vector) {
  affine.for %i = 0 to %n {
    affine.for %step = 0 to %steps {
      %a = affine.load %A[%i] : !vector
      %root = math.sqrt %a : f32
      affine.store %root, %A[%i] : !vector
    }
  }
  return
}

// With constant sizes and its own data, the choice is made at compile time.
// RUN: terrace explain %s | grep 'in @slight: not offloaded: it is too small to pay for a launch and its transfers'
func.func @slight(%x: f32) -> memref<100xf32> {
  %A = memref.alloc() : memref<100xf32>
  affine.for %i = 0 to 100 {
    affine.store %x, %A[%i] : memref<100xf32>
  }
  return %A : memref<100xf32>
}
