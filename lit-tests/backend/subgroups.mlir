// The expansion gives what the ops mean, in a full warp and in one of 13 threads.
// RUN: terrace opt %s --gpu-expand-subgroups | not grep -E 'subgroup|shuffle.*(f16|i8|vector)'
// RUN: terrace run %s --target sim --check
// RUN: %if ptxas %{ terrace build %s --target cuda --emit ptx -o %t.ptx && ptxas -arch sm_80 %t.ptx -o /dev/null %}
// RUN: %if gpu %{ terrace run %s --target cuda --check %}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c9 = arith.constant 9 : index
  %out = gpu.alloc host_shared () : memref<45x8xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c9, %sy = %c1, %sz = %c5) {
    %thread = affine.apply affine_map<(x, z) -> (z * 9 + x)>(%x, %z)
    %number = arith.index_cast %thread : index to i8
    %double = arith.sitofp %number : i8 to f64
    %root = math.sqrt %double : f64
    %half = arith.truncf %root : f64 to f16
    %pair = vector.from_elements %root, %double : vector<2xf64>
    %one = arith.constant 1 : i32
    %eight = arith.constant 8 : i32

    %sums = gpu.subgroup_reduce add %pair uniform : (vector<2xf64>) -> vector<2xf64>
    %parity = gpu.subgroup_reduce xor %number uniform cluster(size = 4, stride = 2) : (i8) -> i8
    %greatest = gpu.subgroup_reduce maximumf %half uniform cluster(size = 8) : (f16) -> f16
    %swapped, %valid = gpu.shuffle xor %half, %one, %eight : f16
    %neighbour = arith.select %valid, %swapped, %half : f16
    %warp = gpu.subgroup_id : index
    %warps = gpu.num_subgroups : index
    %size = gpu.subgroup_size : index
    %place = affine.apply affine_map<(warp, warps, size) -> (warp * 10000 + warps * 100 + size)>(%warp, %warps, %size)

    %r0 = vector.extract %sums[0] : f64 from vector<2xf64>
    %r1 = vector.extract %sums[1] : f64 from vector<2xf64>
    %r2 = arith.uitofp %parity : i8 to f64
    %r3 = arith.extf %greatest : f16 to f64
    %r4 = arith.extf %neighbour : f16 to f64
    %integer = arith.index_cast %place : index to i32
    %r5 = arith.sitofp %integer : i32 to f64
    %all = vector.from_elements %r0, %r1, %r2, %r3, %r4, %r5, %root, %root : vector<8xf64>
    affine.vector_store %all, %out[%thread, 0] : memref<45x8xf64>, vector<8xf64>
    gpu.terminator
  }
  affine.for %thread = 0 to 45 {
    %row = affine.vector_load %out[%thread, 0] : memref<45x8xf64>, vector<8xf64>
    vector.print %row : vector<8xf64>
  }
  return
}
