// RUN: terrace opt %s --split-input-file --verify-diagnostics

func.func @f(%from: memref<8xf32>, %to: memref<8xf32, #gpu.address_space<workgroup>>, %i: index) {
  // expected-error @+1 {{can copy only 4, 8 or 16 bytes of numbers}}
  ptx.copy_async 3 from %from[%i] to %to[%i] : memref<8xf32>, memref<8xf32, #gpu.address_space<workgroup>>
  return
}

// -----

func.func @f(%from: memref<8xf32>, %i: index) {
  // expected-error @+1 {{a row-major memref of static shape in workgroup memory}}
  ptx.copy_async 1 from %from[%i] to %from[%i] : memref<8xf32>, memref<8xf32>
  return
}

// -----

func.func @f(%x: f64) {
  // expected-error @+1 {{needs a first matrix of types (f64, f64), but has (f64)}}
  %d:4 = ptx.mma m16n8k4 (%x) (%x) (%x, %x, %x, %x) : (f64) (f64) -> f64, f64, f64, f64
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{has no shape m8n8k4 for f32}}
  %d:2 = ptx.mma m8n8k4 (%x) (%x) (%x, %x) : (f32) (f32) -> f32, f32
  return
}

// -----

func.func @f(%tile: memref<64xf16, #gpu.address_space<workgroup>>, %i: index) {
  // expected-error @+1 {{can load only 1, 2 or 4 matrices}}
  %p:3 = ptx.load_matrix %tile[%i]
      : memref<64xf16, #gpu.address_space<workgroup>> -> vector<2xf16>, vector<2xf16>, vector<2xf16>
  return
}

// -----

// expected-error @+1 {{needs rows of 128 bytes of numbers to swizzle}}
func.func private @f(!ptx.tensor_map<memref<64x32xf16>, 128>)

// -----

// expected-error @+1 {{needs a box of 1 to 5 sizes from 1 to 256}}
func.func private @f(!ptx.tensor_map<memref<512x64xf16>, 0>)

// -----

func.func @f(%data: memref<8x8xf16>, %i: index) {
  // expected-error @+1 {{has the wrong number of strides: expected 1, found 2}}
  %map = ptx.tensor_map %data[%i, %i] extents [%i, %i] strides [%i, %i]
      : memref<8x8xf16> -> !ptx.tensor_map<memref<8x8xf16>, 0>
  return
}

// -----

!tile = memref<64x64xf16, #gpu.address_space<workgroup>>
func.func @f(%tile: !tile, %i: index, %sums: vector<64xf32>) {
  // expected-error @+1 {{needs a dimension for the panels of a transposed operand of 128 columns}}
  %more = ptx.wgmma %tile[%i, %i], transposed %tile[%i, %i], %sums : !tile, !tile, vector<64xf32>
  return
}

// -----

func.func @f(%sums: vector<64xf32>) {
  // expected-error @+1 {{can take accumulators only if it leaves no group pending}}
  %done = ptx.wgmma_wait 1, %sums : vector<64xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs a multiple of 8 from 24 to 256}}
  ptx.set_registers increase to 100
  return
}

// -----

func.func @f(%to: memref<8xi128, #gpu.address_space<workgroup>>, %value: i128, %i: index) {
  // expected-error @+1 {{needs elements of 1, 8, 16, 32 or 64 bits}}
  ptx.cluster_store %value, %to[%i] in %i : i128, memref<8xi128, #gpu.address_space<workgroup>>
  return
}
