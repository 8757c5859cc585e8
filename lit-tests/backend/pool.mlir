// Idle buffers are used again, take at most an eighth of the device, and are given up when memory runs out.
// RUN: %build-mock
// RUN: %mock MOCK_CUDA_MEMORY=16384 terrace run %s --target cuda | grep -v synchronize | FileCheck %s

// CHECK:      allocate buffer0 of 1024
// CHECK-NEXT: allocate buffer1 of 4096
// CHECK-NEXT: free buffer1
// CHECK-NEXT: free buffer0
// CHECK-NEXT: allocate buffer2 of 16384
func.func private @borrow(%bytes: index) {
  %buffer = gpu.alloc (%bytes) : memref<?xi8>
  gpu.dealloc %buffer : memref<?xi8>
  return
}

func.func @main() {
  %sizes = arith.constant dense<[1000, 600, 4096, 16384]> : vector<4xindex>
  affine.for %i = 0 to 4 {
    %bytes = vector.extract %sizes[%i] : index from vector<4xindex>
    func.call @borrow(%bytes) : (index) -> ()
  }
  return
}
