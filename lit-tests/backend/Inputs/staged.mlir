// A loop that is not affine, so that it runs on the host wherever its data is.
func.func @shift(%from: memref<?xi32, strided<[?], offset: ?>>, %to: memref<?xi32, strided<[?], offset: ?>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ten = arith.constant 10 : i32
  %n = memref.dim %to, %c0 : memref<?xi32, strided<[?], offset: ?>>
  scf.while (%next = %c0) : (index) -> index {
    %more = arith.cmpi slt, %next, %n : index
    scf.condition(%more) %next : index
  } do {
  ^bb0(%i: index):
    %x = memref.load %from[%i] : memref<?xi32, strided<[?], offset: ?>>
    %y = arith.addi %x, %ten : i32
    memref.store %y, %to[%i] : memref<?xi32, strided<[?], offset: ?>>
    %after = arith.addi %i, %c1 : index
    scf.yield %after : index
  }
  return
}
