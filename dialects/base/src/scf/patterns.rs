//! Canonical forms of loops and conditionals. The public ones suit any dialect's.

use super::{ExecuteRegion, For, If, IndexSwitch, Yield};
use terrace_core::prelude::*;

/// Replaces `op` with one run of `region`, which may have no block.
pub fn run_once(rw: &mut Rewriter, op: Op, region: Region, args: &[Value]) {
    let results = region.entry(rw).map(|block| rw.inline_block(block, args));
    rw.replace(op, &results.unwrap_or_default());
}

/// A carried value that the body hands on unchanged is its initial value. The initial values are the last operands of
/// the loop, and the carried values are the last arguments of its body.
pub fn forward_unchanged(op: Op, ir: &Ir) -> Option<Edit> {
    let block = op.region(ir, 0).entry(ir)?;
    let (inits, args) = (op.operands(ir).iter().rev(), block.args(ir).iter().rev());
    let (yielded, results) = (block.terminator(ir)?.operands(ir).iter().rev(), op.results(ir).iter().rev());
    let forwards: Vec<(Value, Value)> = itertools::izip!(inits, args, yielded, results)
        .filter(|(init, arg, yielded, _)| yielded == arg || yielded == init)
        .flat_map(|(&init, &arg, _, &result)| [(arg, init), (result, init)])
        .filter(|&(old, init)| old.is_used(ir) && old != init)
        .collect();
    forwards.first()?;
    edit(move |rw| forwards.into_iter().for_each(|(old, init)| rw.replace_uses(old, init)))
}

/// A conditional need not give the results that nothing uses.
pub fn drop_unused_results(op: Op, ir: &Ir) -> Option<Edit> {
    op.results(ir).iter().find(|result| !result.is_used(ir))?;
    let kept: Vec<bool> = op.results(ir).iter().map(|result| result.is_used(ir)).collect();
    edit(move |rw| keep_results(rw, op, &kept))
}

/// A loop need not carry a value that neither its body nor anything after it uses. The initial values are its last
/// operand field.
pub fn drop_unused_carried(op: Op, ir: &Ir) -> Option<Edit> {
    let (block, results) = (op.region(ir, 0).entry(ir)?, op.results(ir));
    let first = block.args(ir).len() - results.len();
    let is_needed = |index: usize| results[index].is_used(ir) || block.arg(ir, first + index).is_used(ir);
    (0..results.len()).find(|&index| !is_needed(index))?;
    let kept: Vec<bool> = (0..results.len()).map(is_needed).collect();
    edit(move |rw| {
        let field = Field::Operand(op.definition(rw).operands.len() - 1);
        let inits = select(op.values(rw, field), &kept);
        op.set_values(rw, field, &inits);
        (0..kept.len()).rev().filter(|&index| !kept[index]).for_each(|index| block.remove_arg(rw, first + index));
        keep_results(rw, op, &kept);
    })
}

fn select(values: &[Value], kept: &[bool]) -> Vec<Value> {
    values.iter().zip(kept).filter_map(|(&value, &keep)| keep.then_some(value)).collect()
}

/// Replaces `op` with one that yields only some of its results.
fn keep_results(rw: &mut Rewriter, op: Op, kept: &[bool]) {
    let (operands, results) = (op.operands(rw).to_vec(), select(op.results(rw), kept));
    let types = rw.types_of(&results);
    let new = rw.new_op_like(op, &operands, &types);
    rw.insert(new);
    for index in 0..op.regions(rw).len() {
        let (from, to) = (op.region(rw, index), new.region(rw, index));
        to.take_blocks(rw, from);
        if let Some(last) = to.block(rw).terminator(rw) {
            let yielded = select(last.operands(rw), kept);
            last.set_operands(rw, &yielded);
        }
    }
    for (index, old) in results.into_iter().enumerate() {
        let result = new.result(rw, index);
        rw.replace_uses(old, result);
    }
    rw.erase(op);
}

/// An else block that does nothing need not be there.
pub fn drop_empty_else(op: Op, ir: &Ir) -> Option<Edit> {
    let block =
        op.region(ir, 1).entry(ir).filter(|block| op.results(ir).is_empty() && block.first(ir) == block.last(ir))?;
    edit(move |rw| rw.erase_block(block))
}

/// A loop that runs at most once is no loop.
pub(super) fn unroll_short_for(op: For, ir: &Ir) -> Option<Edit> {
    let number = |value: Value| {
        let attr = value.constant(ir)?;
        if op.unsigned(ir) { attr.as_bits(ir).map(i128::from) } else { attr.as_int(ir).map(i128::from) }
    };
    let (lower, upper) = (op.lower_bound(ir), op.upper_bound(ir));
    let span = if lower == upper { 0 } else { number(upper)? - number(lower)? };
    if span <= 0 {
        let inits = op.inits(ir).to_vec();
        return edit(move |rw| rw.replace(op, &inits));
    }
    let args = (span <= number(op.step(ir))?).then(|| [&[lower], op.inits(ir)].concat())?;
    edit(move |rw| run_once(rw, *op, op.body(rw), &args))
}

pub(super) fn decide_if(op: If, ir: &Ir) -> Option<Edit> {
    let taken = if op.condition(ir).constant(ir)?.as_bool()? { op.then_region(ir) } else { op.else_region(ir) };
    edit(move |rw| run_once(rw, *op, taken, &[]))
}

pub(super) fn decide_switch(op: IndexSwitch, ir: &Ir) -> Option<Edit> {
    let index = op.index(ir).constant_int(ir)?;
    let case = op.cases(ir).iter().position(|&case| case == index);
    let taken = case.map_or(op.default_region(ir), |case| op.case_regions(ir)[case]);
    edit(move |rw| run_once(rw, *op, taken, &[]))
}

pub(super) fn inline_region(op: ExecuteRegion, ir: &Ir) -> Option<Edit> {
    let &[block] = op.body(ir).blocks(ir) else { return None };
    block.last(ir).filter(|last| last.is::<Yield>(ir) && !op.no_inline(ir))?;
    edit(move |rw| run_once(rw, *op, op.body(rw), &[]))
}
