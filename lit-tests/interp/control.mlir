// Control flow prints what it prints on mlir-runner.
// RUN: %S/Inputs/upstream %s > %t.expected
// RUN: test -s %t.expected
// RUN: terrace run %s --target interp | diff %t.expected -

func.func @fibonacci(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %small = arith.cmpi sle, %n, %one : i32
  cf.cond_br %small, ^done(%n : i32), ^recurse
^done(%result: i32):
  return %result : i32
^add(%x: i32):
  %sum = arith.addi %x, %b : i32
  cf.br ^done(%sum : i32)
^recurse:
  %less = arith.subi %n, %one : i32
  %least = arith.subi %less, %one : i32
  %a = call @fibonacci(%less) : (i32) -> i32
  %b = call @fibonacci(%least) : (i32) -> i32
  cf.br ^add(%a : i32)
}

func.func @classify(%n: i32) -> i32 {
  %ten = arith.constant 10 : i32
  cf.switch %n : i32, [default: ^out(%n : i32), -1: ^out(%ten : i32), 2: ^square]
^square:
  %hundred = arith.muli %ten, %ten : i32
  cf.br ^out(%hundred : i32)
^out(%class: i32):
  return %class : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c7 = arith.constant 7 : index
  %fibonacci = func.constant @fibonacci : (i32) -> i32
  %classify = func.constant @classify : (i32) -> i32
  affine.for %i = -2 to 12 {
    %n = arith.index_cast %i : index to i32
    %high = arith.cmpi sgt, %i, %c2 : index
    %callee = arith.select %high, %fibonacci, %classify : (i32) -> i32
    %result = func.call_indirect %callee(%n) : (i32) -> i32
    vector.print %result : i32
    %case = scf.index_switch %i -> index
    case 1 { scf.yield %c7 : index }
    case 5 { scf.yield %c0 : index }
    default { scf.yield %i : index }
    vector.print %case : index
  }

  // Carried values that rotate must move all at once.
  %a, %b, %c = scf.for %i = %c0 to %c7 step %c2 iter_args(%x = %c0, %y = %c1, %z = %c2) -> (index, index, index) {
    scf.yield %y, %z, %x : index, index, index
  }
  %rotated = vector.from_elements %a, %b, %c : vector<3xindex>
  vector.print %rotated : vector<3xindex>

  %c91 = arith.constant 91 : index
  %c35 = arith.constant 35 : index
  %gcd:2 = scf.while (%x = %c91, %y = %c35) : (index, index) -> (index, index) {
    %more = arith.cmpi ne, %y, %c0 : index
    scf.condition(%more) %y, %x : index, index
  } do {
  ^bb0(%y: index, %x: index):
    %rest = arith.remui %x, %y : index
    scf.yield %y, %rest : index, index
  }
  vector.print %gcd#1 : index

  %sum, %product = scf.parallel (%i, %j) = (%c1, %c0) to (%c7, %c7) step (%c2, %c1) init (%c7, %c1) -> (index, index) {
    scf.reduce(%j, %i : index, index) {
    ^bb0(%x: index, %y: index):
      %z = arith.addi %x, %y : index
      scf.reduce.return %z : index
    }, {
    ^bb0(%x: index, %y: index):
      %z = arith.muli %x, %y : index
      scf.reduce.return %z : index
    }
  }
  vector.print %sum : index
  vector.print %product : index

  %counted = scf.execute_region -> index {
    cf.br ^loop(%c0 : index)
  ^loop(%count: index):
    %next = arith.addi %count, %c2 : index
    %again = arith.cmpi ult, %next, %c7 : index
    cf.cond_br %again, ^loop(%next : index), ^exit
  ^exit:
    scf.yield %count : index
  }
  vector.print %counted : index

  %total, %common = affine.parallel (%i, %j) = (max(1, -3), 0) to (min(symbol(%c7), 9), 5) step (2, 1)
      reduce ("addi", "andi") -> (i64, i64) {
    %value = affine.apply affine_map<(i, j) -> (i - j * 3 - 20)>(%i, %j)
    %wide = arith.index_cast %value : index to i64
    affine.yield %wide, %wide : i64, i64
  }
  vector.print %total : i64
  vector.print %common : i64

  affine.for %i = -7 to 30 step 6 {
    %index:3 = affine.delinearize_index %i into (2, 3, 4) : index, index, index
    %linear = affine.linearize_index [%index#2, %index#1, %index#0] by (4, 3, %c7) : index
    %least = affine.min affine_map<(i) -> (i floordiv 4, i ceildiv 5, i mod 3)>(%i)
    %all = vector.from_elements %index#0, %index#1, %index#2, %linear, %least : vector<5xindex>
    %signed = arith.index_cast %all : vector<5xindex> to vector<5xi32>
    vector.print %signed : vector<5xi32>
  }
  return
}
