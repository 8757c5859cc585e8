//! Edits keep use lists, order and fields right.

use crate::dialect::{Use, *};
use fastrand::Rng;
use terrace_core::prelude::*;

#[test]
fn random_edits_match_a_plain_list() {
    let (mut ir, func) = load_body("%a = constant 1 : i32\n end");
    let (block, mut rng) = (func.body(&ir).block(&ir), Rng::with_seed(7));
    let mut model: Vec<Op> = block.ops(&ir).collect();
    let values = [block.arg(&ir, 0), model[0].result(&ir, 0)];
    for _ in 0..3000 {
        let (position, value) = (rng.usize(1..model.len()), values[rng.usize(..2)]);
        let (op, rw) = (model[position], &mut Rewriter::before(&mut ir, model[position]));
        match (rng.u8(..6), op.cast::<Fields>(rw)) {
            (0, Some(_)) => rw.erase(model.remove(position)),
            (1, Some(fields)) => fields.set_rest(rw, &vec![value; rng.usize(..4)]),
            (2, _) => rw.replace_uses(values[0], value),
            _ => model.insert(position, *Fields::build(rw, Some(value), &values, &[], Axis::X, false, Modes::A, None)),
        }
        let (a, b) = (rng.usize(..model.len()), rng.usize(..model.len()));
        assert_eq!(model[a].is_before(&ir, model[b]), a < b);
    }
    assert_eq!(block.ops(&ir).collect::<Vec<_>>(), model);
    for value in values {
        assert!(value.uses(&ir).all(|used| used.op.operand(&ir, used.index) == value));
        let held = model.iter().flat_map(|op| op.operands(&ir)).filter(|&&operand| operand == value);
        assert_eq!(value.uses(&ir).count(), held.count());
    }
    verify(&ir, *func).unwrap();
}

#[test]
fn a_clone_uses_its_own_values_and_blocks() {
    let body = "jump ^b\n ^a: t.use %late : i32\n end\n ^b: %late = add %x, %x : i32\n jump ^a";
    let (mut ir, func) = load_body(body);
    let rw = &mut Rewriter::before(&mut ir, func);
    let copy = rw.clone_op(func, &mut Mapping::new());
    rw.erase(func);
    assert_body(&ir, copy.cast(&ir).unwrap(), body);
}

#[test]
fn inlining_a_block_returns_what_it_yields() {
    let (mut ir, func) = load_body("repeat { ^b(%i: i32): %s = t.add %i, %i : i32\n t.end %s : i32 }\n end");
    let (repeat, x) = (func.find_all::<Repeat>(&ir)[0], func.body(&ir).args(&ir)[0]);
    let rw = &mut Rewriter::before(&mut ir, repeat);
    let yielded = rw.inline_block(repeat.body(rw).block(rw), &[x]);
    rw.erase(repeat);
    Use::build(rw, yielded[0]);
    assert_body(&ir, func, "%s = add %x, %x : i32\n use %s : i32\n end");
}

#[test]
fn the_verifier_notices_a_use_of_an_erased_op() {
    let (mut ir, func) = load_body("%s = add %x, %x : i32\n end %s : i32");
    ir.erase(*func.find_all::<Add>(&ir)[0]);
    assert_eq!(verify(&ir, *func).unwrap_err().notes[0].1, "this op was erased");
}

#[test]
fn effects_are_recursive_and_unknown_ops_may_do_anything() {
    let (ir, func) = load_body("repeat { t.use %x : i32 }\n repeat { \"other.op\"() : () -> ()\n t.end }\n end");
    let (loops, x) = (func.find_all::<Repeat>(&ir), func.body(&ir).args(&ir)[0]);
    assert_eq!(loops[0].effects(&ir), Some(vec![Effect { kind: EffectKind::Write, on: Some(x) }]));
    assert_eq!(loops[1].effects(&ir), None);
    assert_eq!(loops[0].captures(&ir), [x]);
}

#[test]
fn an_interface_can_be_added_from_outside() {
    trait Cost {
        fn cost(&self, ir: &Ir) -> usize;
    }
    impl Cost for Add {
        fn cost(&self, ir: &Ir) -> usize {
            self.operands(ir).len()
        }
    }
    let mut registry = Registry::new();
    implement!(registry.add(&DIALECT), dyn Cost: Add);
    let mut ir = Ir::new(&registry);
    let root = ir.load("", "%a = t.constant 1 %b = t.add %a, %a : i64", ParseOptions::default()).unwrap();
    let costs: Vec<_> = root.walk(&ir).map(|op| op.interface::<dyn Cost>(&ir).map(|op| op.cost(&ir))).collect();
    assert_eq!(costs, [None, None, Some(2)]);
}

#[test]
fn attributes_and_properties_are_set_by_name() {
    let (mut ir, func) = load_body("fields x by 1 [%x : i32] () {old, kept} : () -> ()\n end");
    let (op, ir) = (*func.find_all::<Fields>(&ir)[0], &mut ir);
    op.set_attr(ir, "loud", Attr::UNIT);
    op.set_attr(ir, "new", Attr::TRUE);
    op.remove_attr(ir, "count");
    op.remove_attr(ir, "old");
    op.set_loc(ir, func.loc(ir));
    assert_body(ir, func, "fields x loud once [%x : i32] () {kept, new = true} : () -> ()\n end");
    assert!(op.operand(ir, 0).has_one_use(ir) && op.loc(ir) == func.loc(ir));
}
