!cell = memref<1xTYPE, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %seen = gpu.alloc () : memref<8xi32>
  gpu.launch clusters(%k, %ky, %kz) in (%cx = %c4, %cy = %c1, %cz = %c1) blocks(%b, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%cell : !cell) {
    // Odd blocks of the first cluster send a one, and even ones of the second.
    %cluster = arith.divui %b, %c4 : index
    %sum = arith.addi %b, %cluster : index
    %bit = arith.andi %sum, %c1 : index
    %number = arith.index_cast %bit : index to i32
    %sent = TO %number : i32 to TYPE
    %next = arith.addi %b, %c1 : index
    %neighbour = arith.remui %next, %c4 : index
    ptx.cluster_barrier
    ptx.cluster_store %sent, %cell[%c0] in %neighbour : TYPE, !cell
    ptx.cluster_barrier
    %received = memref.load %cell[%c0] : !cell
    %result = BACK %received : TYPE to i32
    memref.store %result, %seen[%b] : memref<8xi32>
    gpu.terminator
  }
  %copy = memref.alloca() : memref<8xi32>
  gpu.memcpy %copy, %seen : memref<8xi32>, memref<8xi32>
  gpu.dealloc %seen : memref<8xi32>
  %all = vector.load %copy[%c0] : memref<8xi32>, vector<8xi32>
  vector.print %all : vector<8xi32>
  return
}
