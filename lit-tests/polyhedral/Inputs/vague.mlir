func.func @best(%n: index, %A: memref<?x?xi32>, %m: memref<i32>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %v = affine.load %A[%i, %j] : memref<?x?xi32>
      %o = affine.load %m[] : memref<i32>
      %c = arith.cmpi sgt, %v, %o : i32
      scf.if %c {
        %again = affine.load %A[%i, %j] : memref<?x?xi32>
        affine.store %again, %m[] : memref<i32>
      }
    }
  }
  return
}

func.func @flat(%n: index, %A: memref<?xf32>, %B: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    scf.for %j = %c1 to %n step %c1 {
      %r = arith.muli %i, %n : index
      %x = arith.addi %r, %j : index
      %u = arith.subi %x, %n : index
      %v = memref.load %A[%u] : memref<?xf32>
      memref.store %v, %B[%x] : memref<?xf32>
    }
  }
  return
}

func.func @ring(%n: index, %A: memref<?xf32>, %B: memref<?xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %last = arith.subi %n, %one : index
  scf.for %i = %zero to %n step %one {
    %next = arith.addi %i, %one : index
    %right = arith.remsi %next, %n : index
    %before = arith.subi %i, %one : index
    %is_first = arith.cmpi eq, %i, %zero : index
    %left = arith.select %is_first, %last, %before : index
    %a = memref.load %A[%left] : memref<?xf32>
    %b = memref.load %A[%right] : memref<?xf32>
    %sum = arith.addf %a, %b : f32
    memref.store %sum, %B[%i] : memref<?xf32>
  }
  return
}
