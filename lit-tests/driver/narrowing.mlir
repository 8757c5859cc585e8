// A sum that may be reordered can round to either of two neighbours in f16, and `--check` accepts both.

// RUN: terrace run %s --target sim --check --entry total --arg random:1 --output-dir %t
// RUN: python3 -c "import numpy; assert numpy.load('%t/arg0.npy')[0] == 2050"

// In order, the small terms vanish, and 2049 is a tie that rounds to 2048. Added up first, they tip it.
func.func @total(%out: memref<1xf16>) {
  %start = arith.constant 2049.0 : f32
  %small = arith.constant 1.0e-5 : f32
  %sum = affine.for %i = 0 to 4096 iter_args(%so_far = %start) -> f32 {
    %more = arith.addf %so_far, %small fastmath<reassoc> : f32
    affine.yield %more : f32
  }
  %narrow = arith.truncf %sum : f32 to f16
  affine.store %narrow, %out[0] : memref<1xf16>
  return
}
