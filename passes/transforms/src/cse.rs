//! Common subexpression elimination.
//!
//! Ops are visited in dominance order, and a table keeps the latest op of each form. One that does not dominate the op
//! at hand will dominate no later one either, so it is simply overwritten and the table needs no scopes.

use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};
use terrace_core::prelude::*;

/// Replaces each op that repeats an earlier one with that one. A read is reused if nothing may have written since.
#[pass("cse")]
pub struct Cse {}

impl Run for Cse {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        eliminate_common_subexpressions(cx, root);
        Ok(())
    }
}

/// Runs the `cse` pass on all that is inside `root`.
pub fn eliminate_common_subexpressions(ir: &mut Ir, root: Op) {
    let mut scopes = vec![root];
    while let Some(scope) = scopes.pop() {
        let mut table = Table::default();
        let mut cursors = Vec::new();
        table.enter(ir, scope, &mut cursors);
        while let Some(op) = cursors.pop() {
            cursors.extend(op.next(ir));
            if op.regions(ir).is_empty() {
                table.visit(ir, op);
                continue;
            }
            table.epoch += 1;
            if op.has(ir, Traits::OwnScope) || !op.is_registered(ir) {
                scopes.push(op);
            } else {
                table.enter(ir, op, &mut cursors);
            }
        }
    }
}

#[derive(Default)]
struct Table {
    /// By the hash of its form: an op, and the epoch in which it ran.
    known: FxHashMap<u64, (Op, usize)>,
    /// Counts the places where memory may have changed, among them the end of each block.
    epoch: usize,
    dominance: Dominance,
}

impl Table {
    /// Pushes the first op of each reachable block of `op`, so that they come off in dominance order.
    fn enter(&self, ir: &Ir, op: Op, cursors: &mut Vec<Op>) {
        for &region in op.regions(ir).iter().rev() {
            match region.blocks(ir) {
                [block] => cursors.extend(block.first(ir)),
                _ => cursors.extend(self.dominance.preorder(ir, region).iter().rev().filter_map(|b| b.0.first(ir))),
            }
        }
    }

    fn visit(&mut self, ir: &mut Ir, op: Op) {
        let mut reads = false;
        let only_reads = op.effects_all(ir, |effect| {
            reads = true;
            effect.kind == EffectKind::Read
        });
        if !only_reads || op.next(ir).is_none() {
            self.epoch += 1;
        }
        if !only_reads || op.has(ir, Traits::Terminator) || op.has(ir, Traits::Symbol) {
            return;
        }
        if op.is_unused(ir) {
            return ir.erase(op);
        }
        let (earlier, epoch) = self.known.entry(hash(ir, op)).or_insert((op, self.epoch));
        let is_current = !reads || *epoch == self.epoch;
        if *earlier != op && is_current && same_form(ir, *earlier, op) && self.dominance.op_dominates(ir, *earlier, op)
        {
            return Rewriter::new(ir).replace_with(op, *earlier);
        }
        (*earlier, *epoch) = (op, self.epoch);
    }
}

/// Whether swapping the operands changes no bit of the result. With floats it may change which NaN comes out.
fn commutes(ir: &Ir, op: Op) -> bool {
    op.has(ir, Traits::Commutative) && op.operands(ir).len() == 2 && !op.operand(ir, 0).ty(ir).scalar(ir).is_float(ir)
}

fn hash(ir: &Ir, op: Op) -> u64 {
    let mut hasher = FxHasher::default();
    (std::ptr::from_ref(op.definition(ir)), op.props(ir), op.attr_dict(ir)).hash(&mut hasher);
    op.results(ir).iter().for_each(|result| result.ty(ir).hash(&mut hasher));
    match *op.operands(ir) {
        [a, b] if a.id() > b.id() && commutes(ir, op) => [b, a].hash(&mut hasher),
        ref operands => operands.hash(&mut hasher),
    }
    hasher.finish()
}

fn same_form(ir: &Ir, a: Op, b: Op) -> bool {
    let types = |op: Op| op.results(ir).iter().map(|result| result.ty(ir));
    let swapped = || commutes(ir, a) && a.operands(ir).iter().eq(b.operands(ir).iter().rev());
    std::ptr::eq(a.definition(ir), b.definition(ir))
        && (a.operands(ir) == b.operands(ir) || swapped())
        && a.props(ir) == b.props(ir)
        && a.attr_dict(ir) == b.attr_dict(ir)
        && types(a).eq(types(b))
}
