memref.global "private" @u : memref<6x6x6xindex> = dense<1>
memref.global "private" @v : memref<6x6x6xindex> = dense<2>

func.func @main() {
  %u = memref.get_global @u : memref<6x6x6xindex>
  %v = memref.get_global @v : memref<6x6x6xindex>
  affine.for %t = 0 to 3 {
    affine.parallel (%i, %j, %k) = (1, 1, 1) to (5, 5, 5) {
      %x0 = affine.load %u[%i + 1, %j, %k] : memref<6x6x6xindex>
      %x1 = affine.load %u[%i - 1, %j, %k] : memref<6x6x6xindex>
      %x2 = affine.load %u[%i, %j + 1, %k] : memref<6x6x6xindex>
      %x3 = affine.load %u[%i, %j - 1, %k] : memref<6x6x6xindex>
      %x4 = affine.load %u[%i, %j, %k + 1] : memref<6x6x6xindex>
      %x5 = affine.load %u[%i, %j, %k - 1] : memref<6x6x6xindex>
      %s1 = arith.addi %x0, %x1 : index
      %s2 = arith.addi %s1, %x2 : index
      %s3 = arith.addi %s2, %x3 : index
      %s4 = arith.addi %s3, %x4 : index
      %s5 = arith.addi %s4, %x5 : index
      affine.store %s5, %v[%i, %j, %k] : memref<6x6x6xindex>
    }
    affine.parallel (%i, %j, %k) = (1, 1, 1) to (5, 5, 5) {
      %x0 = affine.load %v[%i + 1, %j, %k] : memref<6x6x6xindex>
      %x1 = affine.load %v[%i - 1, %j, %k] : memref<6x6x6xindex>
      %x2 = affine.load %v[%i, %j + 1, %k] : memref<6x6x6xindex>
      %x3 = affine.load %v[%i, %j - 1, %k] : memref<6x6x6xindex>
      %x4 = affine.load %v[%i, %j, %k + 1] : memref<6x6x6xindex>
      %x5 = affine.load %v[%i, %j, %k - 1] : memref<6x6x6xindex>
      %s1 = arith.addi %x0, %x1 : index
      %s2 = arith.addi %s1, %x2 : index
      %s3 = arith.addi %s2, %x3 : index
      %s4 = arith.addi %s3, %x4 : index
      %s5 = arith.addi %s4, %x5 : index
      affine.store %s5, %u[%i, %j, %k] : memref<6x6x6xindex>
    }
  }
  %middle = affine.load %u[2, 3, 1] : memref<6x6x6xindex>
  vector.print %middle : index
  return
}
