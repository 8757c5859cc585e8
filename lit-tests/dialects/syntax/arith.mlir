// RUN: %agrees_with_upstream

func.func @constants() {
  %0 = arith.constant true
  %1 = arith.constant -3 : i7
  %2 = arith.constant 5 : index
  %3 = arith.constant {note} 1.5 : f16
  %4 = arith.constant 0x7FC00000 : f32
  %5 = arith.constant dense<[1, 2]> : vector<2xi32>
  %6 = arith.constant 170141183460469231731687303715884105727 : i128
  return
}

func.func @integers(%a: i32, %b: i32, %v: vector<4xi8>, %i: index) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.subi %a, %b : i32
  %2 = arith.muli %a, %b : i32
  %3 = arith.divsi %a, %b : i32
  %4 = arith.divui %a, %b : i32
  %5 = arith.ceildivsi %a, %b : i32
  %6 = arith.ceildivui %a, %b : i32
  %7 = arith.floordivsi %a, %b : i32
  %8 = arith.remsi %a, %b : i32
  %9 = arith.remui %a, %b : i32
  %10 = arith.andi %a, %b : i32
  %11 = arith.ori %a, %b : i32
  %12 = arith.xori %a, %b : i32
  %13 = arith.shli %a, %b : i32
  %14 = arith.shrsi %a, %b : i32
  %15 = arith.shrui %a, %b : i32
  %16 = arith.maxsi %a, %b : i32
  %17 = arith.maxui %a, %b : i32
  %18 = arith.minsi %a, %b : i32
  %19 = arith.minui %a, %b : i32
  %20 = arith.addi %v, %v overflow<nsw, nuw> : vector<4xi8>
  %21 = arith.shli %i, %i overflow<nuw> {note = 1} : index
  %22 = arith.divsi %a, %b exact : i32
  %23 = arith.shrui %a, %b exact : i32
  %24:2 = arith.addui_extended %v, %v : vector<4xi8>, vector<4xi1>
  %25:2 = arith.mulsi_extended %a, %b : i32
  %26:2 = arith.mului_extended %a, %b : i32
  %27 = arith.cmpi eq, %a, %b : i32
  %28 = arith.cmpi ne, %a, %b : i32
  %29 = arith.cmpi slt, %a, %b : i32
  %30 = arith.cmpi sle, %a, %b : i32
  %31 = arith.cmpi sgt, %a, %b : i32
  %32 = arith.cmpi sge, %a, %b : i32
  %33 = arith.cmpi ult, %a, %b : i32
  %34 = arith.cmpi ule, %a, %b : i32
  %35 = arith.cmpi ugt, %a, %b : i32
  %36 = arith.cmpi uge, %a, %b : i32
  %37 = arith.cmpi eq, %v, %v : vector<4xi8>
  return
}

func.func @floats(%a: f32, %b: f32, %t: tensor<?xf64>) {
  %0 = arith.addf %a, %b : f32
  %1 = arith.subf %a, %b : f32
  %2 = arith.mulf %a, %b : f32
  %3 = arith.divf %a, %b : f32
  %4 = arith.remf %a, %b : f32
  %5 = arith.maximumf %a, %b : f32
  %6 = arith.minimumf %a, %b : f32
  %7 = arith.maxnumf %a, %b : f32
  %8 = arith.minnumf %a, %b : f32
  %9 = arith.negf %t : tensor<?xf64>
  %10 = arith.addf %a, %b fastmath<fast> : f32
  %11 = arith.mulf %a, %b fastmath<reassoc,nnan,ninf,nsz,arcp,contract> : f32
  %12 = arith.negf %a fastmath<afn> : f32
  %13 = arith.subf %a, %b fastmath<none> : f32
  %14 = arith.cmpf false, %a, %b : f32
  %15 = arith.cmpf oeq, %a, %b : f32
  %16 = arith.cmpf ogt, %a, %b : f32
  %17 = arith.cmpf oge, %a, %b : f32
  %18 = arith.cmpf olt, %a, %b : f32
  %19 = arith.cmpf ole, %a, %b : f32
  %20 = arith.cmpf one, %a, %b : f32
  %21 = arith.cmpf ord, %a, %b : f32
  %22 = arith.cmpf ueq, %a, %b : f32
  %23 = arith.cmpf ugt, %a, %b : f32
  %24 = arith.cmpf uge, %a, %b : f32
  %25 = arith.cmpf ult, %a, %b : f32
  %26 = arith.cmpf ule, %a, %b : f32
  %27 = arith.cmpf une, %a, %b : f32
  %28 = arith.cmpf uno, %a, %b : f32
  %29 = arith.cmpf true, %a, %b : f32
  %30 = arith.cmpf olt, %t, %t fastmath<nnan> : tensor<?xf64>
  return
}

func.func @casts(%a: i32, %x: f32, %h: f16, %s: f8E8M0FNU, %i: index, %m: memref<4xi32>) {
  %0 = arith.extsi %a : i32 to i64
  %1 = arith.extui %a : i32 to i33
  %2 = arith.trunci %a : i32 to i1
  %3 = arith.trunci %a overflow<nsw> : i32 to i8
  %4 = arith.extf %x : f32 to f64
  %5 = arith.extf %x fastmath<contract> : f32 to f64
  %6 = arith.truncf %x : f32 to bf16
  %7 = arith.truncf %x toward_zero fastmath<nsz> : f32 to f16
  %8 = arith.sitofp %a : i32 to f64
  %9 = arith.uitofp %a : i32 to f16
  %10 = arith.fptosi %x : f32 to i64
  %11 = arith.fptoui %x : f32 to i8
  %12 = arith.index_cast %a : i32 to index
  %13 = arith.index_castui %i : index to i64
  %14 = arith.index_cast %m : memref<4xi32> to memref<4xindex>
  %15 = arith.bitcast %a : i32 to f32
  %16 = arith.scaling_extf %h, %s : f16, f8E8M0FNU to f32
  %17 = arith.scaling_truncf %x, %s downward : f32, f8E8M0FNU to f16
  return
}

func.func @select(%c: i1, %mask: vector<4xi1>, %v: vector<4xf32>, %m: memref<?xf32>) {
  %0 = arith.select %c, %m, %m : memref<?xf32>
  %1 = arith.select %c, %v, %v : vector<4xf32>
  %2 = arith.select %mask, %v, %v {note} : vector<4xi1>, vector<4xf32>
  return
}
