//! What the ops of this dialect mean when run.

use super::{ExecuteRegion, For, If, IndexSwitch, Parallel, While};
use terrace_core::exec::vm::{IntPredicate, Prim, Slot};
use terrace_core::exec::{Layout, Translator};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<For>(|op, t| {
        let ir = t.ir;
        let range = [op.lower_bound(ir), op.upper_bound(ir), op.step(ir)].map(|bound| t.slot(bound));
        let less = if op.unsigned(ir) { IntPredicate::Ult } else { IntPredicate::Slt };
        carrying_loop(*op, t, range, less, op.inits(ir))
    });
    registry.define::<If>(|op, t| {
        let then = (t.slot(op.condition(t.ir)), op.then_region(t.ir));
        t.choose(&[then], op.else_region(t.ir), op.outputs(t.ir))
    });
    registry.define::<ExecuteRegion>(|op, t| t.region(op.body(t.ir), op.outputs(t.ir)));
    registry.define::<While>(while_loop).define::<Parallel>(parallel).define::<IndexSwitch>(index_switch);
}

/// Runs what `body` emits for each point of a box, in lexicographic order. Each range is a start, an end and a step.
/// The stack buffers of an iteration end with it, unless the results of `op` could carry one out.
pub fn loop_nest(
    op: Op,
    t: &mut Translator,
    ranges: &[[Slot; 3]],
    less: IntPredicate,
    body: impl FnOnce(&mut Translator) -> Result<()>,
) -> Result<()> {
    let counters = t.slots(op.region(t.ir, 0).args(t.ir));
    if counters[..ranges.len()].iter().any(|counter| counter.ty.registers() > 1) {
        return Err(t.unsupported("its induction variable is wider than 64 bits"));
    }
    let carries_memref = op.results(t.ir).iter().any(|&result| matches!(t.layout(result), Layout::MemRef { .. }));
    let mark = t.mark_stack();
    let loops: Vec<_> =
        counters.iter().zip(ranges).map(|(&counter, &range)| t.code.begin_loop(counter, range, less)).collect();
    if carries_memref { body(t) } else { t.allocation_scope(mark, body) }?;
    loops.into_iter().rev().for_each(|open| t.code.end_loop(open));
    Ok(())
}

/// A loop whose body takes the induction variable and the carried values, which end as its results.
pub fn carrying_loop(op: Op, t: &mut Translator, range: [Slot; 3], less: IntPredicate, inits: &[Value]) -> Result<()> {
    let body = op.region(t.ir, 0);
    let carried = &body.args(t.ir)[1..];
    t.assign(carried, inits);
    t.forward(op.results(t.ir), carried);
    loop_nest(op, t, &[range], less, |t| t.region(body, carried))
}

fn while_loop(op: While, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    let (before, after, again, done) = (op.before(ir), op.after(ir), t.code.label(), t.code.label());
    t.assign(before.args(ir), op.inits(ir));
    t.code.place(again);
    let condition = t.body(before.block(ir))?;
    t.forward(op.outputs(ir), &condition[1..]);
    t.forward(after.args(ir), &condition[1..]);
    t.code.jump_unless(t.slot(condition[0]), done);
    t.region(after, before.args(ir))?;
    t.code.jump(again);
    t.code.place(done);
    Ok(())
}

fn parallel(op: Parallel, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    let [starts, ends, steps] = [op.lower_bounds(ir), op.upper_bounds(ir), op.steps(ir)].map(|bounds| t.slots(bounds));
    let ranges: Vec<_> = (0..steps.len()).map(|axis| [starts[axis], ends[axis], steps[axis]]).collect();
    let (body, totals) = (op.body(ir).block(ir), op.outputs(ir));
    t.assign(totals, op.inits(ir));
    loop_nest(*op, t, &ranges, IntPredicate::Slt, |t| {
        let values = t.body(body)?;
        let reductions = body.terminator(ir).map_or(&[][..], |reduce| reduce.regions(ir));
        for ((reduction, &total), &value) in reductions.iter().zip(totals).zip(values) {
            t.declare(reduction.args(ir))?;
            t.forward(reduction.args(ir), &[total, value]);
            let combined = t.body(reduction.block(ir))?;
            t.assign(&[total], combined);
        }
        Ok(())
    })
}

fn index_switch(op: IndexSwitch, t: &mut Translator) -> Result<()> {
    let (ir, mut cases) = (t.ir, Vec::new());
    for (&value, &region) in op.cases(ir).iter().zip(op.case_regions(ir)) {
        let operands = [t.slot(op.index(ir)), t.code.index(value)];
        cases.push((t.code.compute(Prim::CmpI(IntPredicate::Eq), &operands), region));
    }
    t.choose(&cases, op.default_region(ir), op.outputs(ir))
}
