// A hand-written kernel with wide accesses, a workgroup buffer, a barrier and a buffer for each thread.
func.func @tile(%n: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %true = arith.constant true
  %false = arith.constant false
  %dA = offload.map %A[%c0 to %n] copy(%true) : memref<?x?xf32>
  %dB = offload.map %B[%c0 to %n] copy(%false) : memref<?x?xf32>
  gpu.launch blocks(%row, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
      workgroup(%odd : memref<3xi8, #gpu.address_space<workgroup>>, %tile : memref<128xf32, #gpu.address_space<workgroup>>)
      private(%sums : memref<64xf32, #gpu.address_space<private>>) {
    %column = arith.muli %tx, %c4 : index
    %four = vector.load %dA[%row, %column] {alignment = 16} : memref<?x?xf32>, vector<4xf32>
    vector.store %four, %tile[%column] {alignment = 16} : memref<128xf32, #gpu.address_space<workgroup>>, vector<4xf32>
    gpu.barrier
    scf.for %i = %c0 to %c64 step %c1 {
      memref.store %x, %sums[%i] : memref<64xf32, #gpu.address_space<private>>
    }
    scf.for %pass = %c0 to %n step %c1 {
      scf.for %i = %c0 to %c64 step %c1 {
        %sum = memref.load %sums[%i] : memref<64xf32, #gpu.address_space<private>>
        %a = memref.load %tile[%i] : memref<128xf32, #gpu.address_space<workgroup>>
        %product = arith.mulf %a, %sum fastmath<contract> : f32
        %next = arith.addf %product, %x fastmath<contract> : f32
        memref.store %next, %sums[%i] : memref<64xf32, #gpu.address_space<private>>
      }
    }
    %total = scf.for %i = %c0 to %c64 step %c1 iter_args(%so_far = %x) -> f32 {
      %sum = memref.load %sums[%i] : memref<64xf32, #gpu.address_space<private>>
      %next = arith.maxnumf %so_far, %sum : f32
      scf.yield %next : f32
    }
    %root = math.sqrt %total : f32
    %out = vector.from_elements %total, %root, %x, %x : vector<4xf32>
    vector.store %out, %dB[%row, %column] {alignment = 16} : memref<?x?xf32>, vector<4xf32>
    gpu.terminator
  } {terrace.noalias, terrace.min_blocks = 2 : i32}
  offload.unmap %dB to %B[%c0 to %n] copy(%true) : memref<?x?xf32>
  offload.unmap %dA to %A[%c0 to %n] copy(%false) : memref<?x?xf32>
  return
}
