//! What the ops of this dialect mean when run.

use super::{Assert, Br, CondBr, Switch};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{IntPredicate, Prim, Slot};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Assert>(|op, t| {
        t.code.require(t.slot(op.condition(t.ir)), format!("assertion failed: {}", op.msg(t.ir)));
        Ok(())
    });
    registry.define::<Br>(|op, t| branch(op, t, &[], 0));
    registry.define::<CondBr>(|op, t| branch(op, t, &[(t.slot(op.condition(t.ir)), 0)], 1));
    registry.define::<Switch>(|op, t| {
        let flag = t.slot(op.flag(t.ir));
        let values = op.case_values(t.ir).and_then(|values| terrace_core::exec::constant_elements(values, t.ir));
        let mut cases = Vec::new();
        for (successor, &value) in (1..op.successors(t.ir).len()).zip(values.unwrap_or_default().iter().cycle()) {
            let value = t.code.constant(flag.ty, value);
            cases.push((t.code.compute(Prim::CmpI(IntPredicate::Eq), &[flag, value]), successor));
        }
        branch(op, t, &cases, 0)
    });
}

/// Goes to the first successor whose condition holds, or else to `default`.
fn branch(op: impl Branch + OpType, t: &mut Translator, cases: &[(Slot, usize)], default: usize) -> Result<()> {
    let go = |t: &mut Translator, successor: usize| {
        t.branch(op.into().successors(t.ir)[successor], op.successor_operands(t.ir, successor));
        Ok(())
    };
    cases.iter().try_for_each(|&(condition, successor)| t.when(condition, |t| go(t, successor)))?;
    go(t, default)
}
