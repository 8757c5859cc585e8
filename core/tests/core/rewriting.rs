//! The greedy driver and conversion.

use crate::dialect::{Use, *};
use terrace_core::prelude::*;

#[test]
fn greedy_folds_erases_and_gathers_constants() {
    let (mut ir, func) = load_body(
        "%one = constant 1 : i32
         %dead = add %x, %x : i32
         repeat {
           %minus = t.constant -1 : i32
           %zero = t.add %one, %minus : i32
           %same = t.add %zero, %x : i32
           %again = t.constant 1 : i32
           %next = t.add %again, %same : i32
           t.use %next : i32
         }
         end %one : i32
         ^unreachable: %loop = add %loop, %one : i32
         end %loop : i32",
    );
    assert!(Greedy::new().run(&mut ir, *func));
    let folded = "%one = constant 1 : i32\n repeat { %n = t.add %x, %one : i32\n t.use %n : i32 }\n end %one : i32";
    assert_body(&ir, func, folded);
    assert!(!Greedy::new().run(&mut ir, *func));
}

fn rebuild(op: Use, _: &Ir) -> Option<Edit> {
    edit(move |rw| {
        Use::build(rw, op.value(rw));
        rw.erase(op);
    })
}

#[test]
fn patterns_that_never_settle_are_stopped() {
    let (mut ir, func) = load_body("use %x : i32\n end");
    Greedy::new().pattern(rebuild).run(&mut ir, *func);
    assert_body(&ir, func, "use %x : i32\n end");
    let error = Conversion::new().illegal::<Use>().pattern(rebuild).run(&mut ir, *func).unwrap_err();
    assert_eq!(error.message, "'t.use' op is illegal here, and no pattern converts it");
}

fn widening<'a>() -> Conversion<'a> {
    Conversion::new()
        .convert_types(|_, ty| (ty == Type::I32).then_some(Type::I64), |rw, value, ty| *Cast::build(rw, value, ty))
        .legal_if(|op: Add, ir| op.sum(ir).ty(ir) == Type::I64)
        .pattern(|op: Add, _| {
            edit(move |rw| {
                let wide = Add::build(rw, op.lhs(rw), op.rhs(rw));
                rw.replace_with(op, wide);
            })
        })
}

const SUMS: &str = "%a = add %x, %x : i32\n %b = add %a, %a : i32\n use %b : i32\n end";

#[test]
fn casts_stay_only_next_to_unconverted_ops() {
    let (mut ir, func) = load_body(SUMS);
    widening().run(&mut ir, *func).unwrap();
    let converted = "%l = cast %x : i32 to i64\n %r = cast %x : i32 to i64\n %a = add %l, %r : i64
                     %b = add %a, %a : i64\n %n = cast %b : i64 to i32\n use %n : i32\n end";
    assert_body(&ir, func, converted);
}

#[test]
fn retyping_changes_block_arguments_and_leaves_no_cast() {
    let (mut ir, func) = load_body(SUMS);
    let root = func.parent(&ir).unwrap();
    widening().retype_dialect("t").run(&mut ir, root).unwrap();
    assert_eq!(func.show(&ir), {
        let (ir, func) = load_body(SUMS);
        func.show(&ir).replace("i32", "i64")
    });
}
