func.func @scale(%factor: f32, %x: memref<?x?xf32>, %y: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %x, %c0 : memref<?x?xf32>
  %n = memref.dim %x, %c1 : memref<?x?xf32>
  affine.parallel (%i, %j) = (0, 0) to (symbol(%m), symbol(%n)) {
    %0 = affine.load %x[%i, %j] : memref<?x?xf32>
    %1 = arith.mulf %0, %factor : f32
    affine.store %1, %y[%i, %j] : memref<?x?xf32>
  }
  return
}

!any = memref<?x2xi32, strided<[?, ?], offset: ?>>
func.func @copied(%x: !any) -> memref<?x2xi32> {
  %c0 = arith.constant 0 : index
  %m = memref.dim %x, %c0 : !any
  %new = memref.alloc(%m) : memref<?x2xi32>
  memref.copy %x, %new : !any to memref<?x2xi32>
  return %new : memref<?x2xi32>
}

func.func @same(%x: memref<?xf16>, %only: memref<i1>) -> (memref<?xf16>, i1) {
  %0 = memref.load %only[] : memref<i1>
  return %x, %0 : memref<?xf16>, i1
}

func.func @numbers(%a: i8, %b: index, %c: i1, %d: f16, %e: bf16, %f: f64) -> (i8, index, i1, f16, bf16, f64) {
  return %a, %b, %c, %d, %e, %f : i8, index, i1, f16, bf16, f64
}

func.func @with.room(%n: index) -> memref<?xi8> {
  %c0 = arith.constant 0 : index
  %is_positive = arith.cmpi sgt, %n, %c0 : index
  cf.assert %is_positive, "n must be positive"
  %new = memref.alloc(%n) : memref<?xi8>
  return %new : memref<?xi8>
}

func.func @frees(%x: memref<?x?xf32>) {
  memref.dealloc %x : memref<?x?xf32>
  return
}

func.func @odd(%x: i7) {
  return
}
