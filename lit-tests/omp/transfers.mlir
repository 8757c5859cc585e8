// What crosses the bus. Each array has 8000 bytes.
// DEFINE: %{count} = terrace run %s --target sim --check --counters --arg random:1000 --arg random:1000 --arg 5 2>&1 --entry

!array = memref<1000xf64>

func.func private @add(%from: !array, %to: !array) attributes {no_inline} {
  affine.for %i = 0 to 1000 {
    %x = affine.load %from[%i] : !array
    %y = affine.load %to[%i] : !array
    %sum = arith.addf %x, %y : f64
    affine.store %sum, %to[%i] : !array
  }
  return
}

// Scalars are arguments of the kernel, whether they are values or variables, and whatever it does to them.
// RUN: %{count} by_copy | FileCheck %s --check-prefix=COPY
// COPY:      to device: transfers=1 bytes=8000
// COPY-NEXT: to host: transfers=1 bytes=8000
// COPY-NEXT: within device: transfers=0
// RUN: terrace build %s --target cuda --emit gpu -o - | FileCheck %s --check-prefix=ARGUMENTS
// ARGUMENTS-LABEL: func.func @by_copy(
// ARGUMENTS-NOT:   gpu.alloc
// ARGUMENTS:       gpu.launch_func {{.*}} : f64
// ARGUMENTS-NOT:   gpu.{{alloc|launch}}
// ARGUMENTS-LABEL: func.func @by_reference(
func.func @by_copy(%a: !array, %b: !array, %steps: index) {
  %c0 = arith.constant 0 : index
  %variable = memref.alloca() : memref<f64>
  %value = memref.load %b[%c0] : !array
  memref.store %value, %variable[] : memref<f64>
  omp.target {
    %old = memref.load %variable[] : memref<f64>
    %new = arith.addf %old, %value : f64
    memref.store %new, %variable[] : memref<f64>
    %again = memref.load %variable[] : memref<f64>
    memref.store %again, %a[%steps] : !array
    omp.terminator
  }
  return
}

// RUN: %{count} by_reference | FileCheck %s --check-prefix=REFERENCE
// REFERENCE:      to device: transfers=1 bytes=8
// REFERENCE-NEXT: to host: transfers=1 bytes=8
func.func @by_reference(%a: !array, %b: !array, %steps: index) -> index {
  %variable = memref.alloca() : memref<index>
  memref.store %steps, %variable[] : memref<index>
  omp.target defaultmap(tofrom: scalar) {
    %old = memref.load %variable[] : memref<index>
    %new = arith.muli %old, %old : index
    memref.store %new, %variable[] : memref<index>
    omp.terminator
  }
  %result = memref.load %variable[] : memref<index>
  return %result : index
}

// Only a section moves, and an array that the region does not change stays there.
// RUN: %{count} section | FileCheck %s --check-prefix=SECTION
// SECTION:      to device: transfers=2 bytes=8080
// SECTION-NEXT: to host: transfers=1 bytes=80
func.func @section(%a: !array, %b: !array, %first: index) {
  %c10 = arith.constant 10 : index
  %ten = omp.map.bounds lower_bound(%first : index) extent(%c10 : index)
  %map = omp.map.info var_ptr(%b : !array, f64) map_clauses(tofrom) capture(ByRef) bounds(%ten) -> !array
  omp.target map_entries(%map -> %part : !array) {
    %value = memref.load %a[%c10] : !array
    memref.store %value, %part[%first] : !array
    omp.terminator
  }
  return
}

// A whole time loop makes one round trip, with prints and calls in it, in OpenMP and without.
// RUN: %{count} target_steps | FileCheck %s --check-prefix=ONCE
// RUN: %{count} called_steps | FileCheck %s --check-prefix=ONCE
// ONCE:      to device: transfers=2 bytes=16000
// ONCE-NEXT: to host: transfers=2 bytes=16000
// RUN: %{count} called_steps --blocking-transfers | FileCheck %s --check-prefix=BLOCKING
// BLOCKING:      to device: transfers=20 bytes=160000
// BLOCKING-NEXT: to host: transfers=10 bytes=80000
func.func @target_steps(%a: !array, %b: !array, %steps: index) {
  affine.for %t = 0 to %steps {
    omp.target {
      func.call @add(%a, %b) : (!array, !array) -> ()
      omp.terminator
    }
    vector.print %t : index
    omp.target {
      func.call @add(%b, %a) : (!array, !array) -> ()
      omp.terminator
    }
  }
  return
}

func.func @called_steps(%a: !array, %b: !array, %steps: index) {
  affine.for %t = 0 to %steps {
    func.call @add(%a, %b) : (!array, !array) -> ()
    vector.print %t : index
    func.call @add(%b, %a) : (!array, !array) -> ()
  }
  return
}

// An array comes back only in the steps that look at it, and does not have to go out again.
// RUN: %{count} watched_steps | FileCheck %s --check-prefix=WATCHED
// WATCHED:      to device: transfers=2 bytes=16000
// WATCHED-NEXT: to host: transfers=2 bytes=16000
func.func @watched_steps(%a: !array, %b: !array, %steps: index) {
  affine.for %t = 0 to %steps {
    func.call @add(%a, %b) : (!array, !array) -> ()
    affine.if affine_set<(d0) : (d0 mod 4 == 0)>(%t) {
      %value = affine.load %b[%t] : !array
      vector.print %value : f64
    }
  }
  return
}

// A temporary goes from one function's kernels to another's, and never to the host.
// RUN: %{count} temporary | FileCheck %s --check-prefix=DEAD
// DEAD:      to device: transfers=2 bytes=16000
// DEAD-NEXT: to host: transfers=1 bytes=8000
func.func @temporary(%a: !array, %b: !array, %steps: index) {
  %t = memref.alloc() : !array
  affine.for %i = 0 to 1000 {
    %x = affine.load %a[999 - %i] : !array
    affine.store %x, %t[%i] : !array
  }
  func.call @add(%a, %t) : (!array, !array) -> ()
  func.call @add(%t, %b) : (!array, !array) -> ()
  memref.dealloc %t : !array
  return
}

// RUN: for entry in by_copy by_reference section target_steps called_steps watched_steps temporary; do \
// RUN:   %{count} $entry --memory=managed | FileCheck %s --check-prefix=MANAGED || exit 1; \
// RUN: done
// MANAGED:      to device: transfers=0 bytes=0
// MANAGED-NEXT: to host: transfers=0 bytes=0
// MANAGED-NEXT: within device: transfers=0 bytes=0
// MANAGED:      check: passed
