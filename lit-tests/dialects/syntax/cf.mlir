// RUN: %agrees_with_upstream

func.func @branches(%c: i1, %n: i32) -> i32 {
  cf.assert %c, "must \"hold\""
  cf.cond_br %c, ^loop(%n : i32), ^pick
^loop(%i: i32):
  cf.cond_br %c weights([1, 9]), ^exit(%i, %c : i32, i1), ^loop(%n : i32) {note}
^pick:
  cf.switch %n : i32, [
    default: ^loop(%n : i32),
    -1: ^exit(%n, %c : i32, i1),
    7: ^last
  ]
^last:
  cf.switch %n : i32, [
    default: ^jump
  ]
^jump:
  cf.br ^exit(%n, %c : i32, i1)
^exit(%r: i32, %unused: i1):
  return %r : i32
}
