// RUN: %agrees_with_upstream

func.func @for(%n: index, %k: i16, %x: f32) {
  scf.for %i = %n to %n step %n {
  }
  %0:2 = scf.for unsigned %i = %k to %k step %k iter_args(%a = %x, %b = %n) -> (f32, index) : i16 {
    scf.yield %a, %b : f32, index
  } {note}
  return
}

func.func @if(%c: i1, %x: f32) {
  scf.if %c {
    scf.if %c {
    } else {
      scf.yield {note}
    }
  } {note}
  %0 = scf.if %c -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %x : f32
  }
  return
}

func.func @while(%c: i1, %x: f32, %n: index) {
  %0 = scf.while (%a = %x) : (f32) -> index {
    scf.condition(%c) {note} %n : index
  } do {
  ^bb0(%b: index):
    scf.yield %x : f32
  } attributes {note}
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return
}

func.func @parallel(%n: index, %x: f32) {
  scf.parallel (%i) = (%n) to (%n) step (%n) {
  }
  %0:2 = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x, %i : f32, index) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }, {
    ^bb0(%a: index, %b: index):
      scf.reduce.return %b : index
    }
  } {note}
  return
}

func.func @regions(%n: index, %x: f32) {
  %0 = scf.execute_region -> f32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %x : f32
  } {note}
  scf.execute_region {
    scf.yield
  }
  %1 = scf.index_switch %n {note} -> f32
  case 2 {
    scf.yield %x : f32
  }
  case -5 {
    scf.yield %0 : f32
  }
  default {
    scf.yield %x : f32
  }
  return
}
