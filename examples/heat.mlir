// The heat equation on a plate with a cold rim and two hot patches. It prints the temperatures as a PGM image:
//
//   terrace run examples/heat.mlir --arg 256 --arg 400 > heat.pgm
//
// The arguments are the side of the plate and the number of time steps.

#before_last = affine_map<()[n] -> (n - 1)>
#plane = affine_map<(t) -> (t mod 2)>

func.func @main(%n: index, %steps: index) {
  %plate = memref.alloc(%n, %n) : memref<2x?x?xf32>
  call @heat_patches(%n, %plate) : (index, memref<2x?x?xf32>) -> ()
  call @diffuse(%n, %steps, %plate) : (index, index, memref<2x?x?xf32>) -> ()
  %last = affine.apply #plane(%steps)
  call @print_image(%n, %last, %plate) : (index, index, memref<2x?x?xf32>) -> ()
  memref.dealloc %plate : memref<2x?x?xf32>
  return
}

func.func private @heat_patches(%n: index, %plate: memref<2x?x?xf32>) {
  %cold = arith.constant 0.0 : f32
  %hot = arith.constant 255.0 : f32
  affine.for %t = 0 to 2 {
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %n {
        affine.store %cold, %plate[%t, %i, %j] : memref<2x?x?xf32>
      }
    }
  }
  affine.for %i = affine_map<()[n] -> (n floordiv 8)>()[%n] to affine_map<()[n] -> (n floordiv 2)>()[%n] {
    affine.for %j = affine_map<()[n] -> (n floordiv 4)>()[%n] to affine_map<()[n] -> (n floordiv 2)>()[%n] {
      affine.store %hot, %plate[0, %i, %j] : memref<2x?x?xf32>
      affine.store %hot, %plate[0, symbol(%n) - 1 - %j, symbol(%n) - 1 - %i] : memref<2x?x?xf32>
    }
  }
  return
}

// Each step reads one plane and writes the other.
func.func private @diffuse(%n: index, %steps: index, %plate: memref<2x?x?xf32>) {
  %fifth = arith.constant 0.2 : f32
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to #before_last()[%n] {
      affine.for %j = 1 to #before_last()[%n] {
        %here = affine.load %plate[%t mod 2, %i, %j] : memref<2x?x?xf32>
        %north = affine.load %plate[%t mod 2, %i - 1, %j] : memref<2x?x?xf32>
        %south = affine.load %plate[%t mod 2, %i + 1, %j] : memref<2x?x?xf32>
        %west = affine.load %plate[%t mod 2, %i, %j - 1] : memref<2x?x?xf32>
        %east = affine.load %plate[%t mod 2, %i, %j + 1] : memref<2x?x?xf32>
        %column = arith.addf %north, %south : f32
        %row = arith.addf %west, %east : f32
        %around = arith.addf %column, %row : f32
        %sum = arith.addf %around, %here : f32
        %mean = arith.mulf %sum, %fifth : f32
        affine.store %mean, %plate[(%t + 1) mod 2, %i, %j] : memref<2x?x?xf32>
      }
    }
  }
  return
}

func.func private @print_image(%n: index, %plane: index, %plate: memref<2x?x?xf32>) {
  %white = arith.constant 255 : i32
  vector.print str "P2\n"
  vector.print %n : index
  vector.print %n : index
  vector.print %white : i32
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %temperature = affine.load %plate[symbol(%plane), %i, %j] : memref<2x?x?xf32>
      %grey = arith.fptosi %temperature : f32 to i32
      vector.print %grey : i32
    }
  }
  return
}
