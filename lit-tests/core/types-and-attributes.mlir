// Each builtin type and attribute means to terrace what it means to mlir-opt.
// RUN: mlir-opt --allow-unregistered-dialect --mlir-print-local-scope %s > %t.expected
// RUN: terrace opt --allow-unregistered-dialect %s > %t.printed
// RUN: mlir-opt --allow-unregistered-dialect --mlir-print-local-scope %t.printed | diff %t.expected -
// RUN: terrace opt --allow-unregistered-dialect %t.printed | diff %t.printed -

!pair = tuple<i32, f32>
#row = affine_map<(i, j)[n] -> (i * n + j)>
#list = [#row, !pair]

"t.integers"() : () -> (i0, i1, i7, si8, ui16, i128, i16777215, index, none)
"t.floats"() : () -> (f16, bf16, tf32, f32, f64, f80, f128, f8E5M2, f8E4M3FN, f6E2M3FN, f4E2M1FN, complex<f32>)
"t.tensors"() : () -> (tensor<f32>, tensor<0x4xf32>, tensor<? x 2 x i1>, tensor<*xf64>, tensor<4xf32, "encoded">)
"t.vectors"() : () -> (vector<f32>, vector<4x8xindex>, vector<2x[4]xf16>)
"t.memrefs"() : () -> (memref<f32>, memref<*xf32, 2>, memref<4x4xf32, #row, 1 : i32>, memref<?xvector<4xf32>, 0>,
  memref<2x?xf32, strided<[?, -1], offset: ?>, #gpu.address_space<workgroup>>, memref<4xmemref<?xi8>>,
  memref<4xf32, affine_map<(i) -> (i)>>, memref<f32, strided<[]>>)
"t.functions"() : () -> (() -> (), (i32) -> ((i32) -> i1), (!pair, tuple<>) -> (f32, f32))
"t.foreign"() : () -> (!t.plain, !t.box<4 x f32, (a) -> [b], "c>">, !t<"quoted">, tensor<4x!t.plain>, !llvm.ptr<3>)

"t.integers"() {a = 0, b = -9223372036854775808, c = 255 : i8, d = 255 : ui8, e = -128 : si8, f = 0xFF : index, g = true,
  h = 1 : i1, i = 18446744073709551615 : ui64, j = -170141183460469231731687303715884105728 : i128, k = 0 : i0} : () -> ()
"t.floats"() {a = 1., b = -0.0 : f32, c = 0.1 : f16, d = 0.1 : bf16, e = 1.0e-5 : f32, f = 0x7FC00001 : f32, g = 1.0e300,
  h = 0xFFF0000000000000 : f64, i = 16777216.0 : f32, j = 4.9e-324, k = 1.5 : f80, l = 0.5 : f8E5M2, m = 1.0e39 : f32,
  n = 3.141592653589793, o = [0x7FF0000000000000 : f64, 2.5, 2.5 : f32, 7], p = 1.00048828125001 : f16} : () -> ()
"t.strings"() {a = "", b = "é\n\t\22\\\FF", "c d" = "typed" : i32, e, f = @a, g = @"a b"::@c, h = #list} : () -> ()
"t.arrays"() {a = array<i64>, b = array<i1: true, false>, c = array<i8: -1, 2>, d = array<f32: 0.5, -1.0>} : () -> ()
"t.dense"() {a = dense<1.5> : tensor<4x4xf32>, b = dense<[[1, 2], [3, -4]]> : tensor<2x2xi8>, c = dense<> : tensor<0xi32>,
  d = dense<"0x0000803F00000040"> : vector<2xf32>, e = dense<[true, false]> : vector<2xi1>, f = dense<[[7]]> : tensor<1x1xindex>,
  g = dense<"0x0501"> : tensor<9xi1>, h = dense<[(1.0, 2.0)]> : tensor<1xcomplex<f32>>, i = dense<["a", "b"]> : tensor<2x!t.s>,
  j = dense<[1, 2]> : tensor<2xi128>, k = dense<[-1, 3]> : tensor<2xi3>, l = dense<[[], []]> : tensor<2x0xf32>,
  m = sparse<[[0, 1]], [5]> : tensor<2x2xi32>, n = dense_resource<blob> : tensor<2xi16>} : () -> ()
"t.unusual"() {c = dense<[1, 2]> : memref<2xi8>, a = dense<1> : tensor<0xi8>, b = dense<"0xFF"> : tensor<0xi1>} : () -> ()
"t.affine"() {a = affine_map<() -> ()>, b = affine_map<(to, loc)[at] -> (-to floordiv 2, (loc - 1) mod at, 3 - at ceildiv 4)>,
  c = affine_set<(i)[n] : (i >= 0, i <= n - 1, i mod 2 == 0)>, d = affine_set<() : ()>} : () -> ()
"t.others"() {a = {b = {c = unit}}, b = #t.thing<1, [2]> : i32, c = #t<spaced out>, d = distinct[0]<42 : i32>,
  e = loc(callsite("f"("a.c":1:2) at fused<"m">["b.c":3:4 to :9, "c.c":1:1 to 2:2]))} : () -> ()
"t.properties"() <{a = 1}> ({}, {
^first:
}) : () -> ()

{-#
  dialect_resources: {
    builtin: {
      blob: "0x0200000001000200"
    }
  }
#-}
