//! Rewrites the ways in which front ends keep a running integer maximum or minimum in memory, so that the model sees a
//! reduction: `if (v > m) m = v`, and `m = v > m ? v : m` with each mention loaded anew.

use itertools::Itertools;
use terrace_base::arith::{self, AtomicKind};
use terrace_base::scf;
use terrace_core::prelude::{EffectKind, Ir, Op, Point, Rewriter, Value};

use crate::model::{self, MemoryOp};

/// How far back, in ops and in depth, values are compared.
const MOST_OPS: usize = 64;
const MOST_DEPTH: usize = 4;

pub fn raise(ir: &mut Ir, function: Op) {
    let stores = function.walk(ir).filter_map(|op| MemoryOp::of(op, ir)).filter(|access| access.writes).collect_vec();
    for store in stores {
        let Some(Extremum { anchor, kind, total, term }) = Extremum::of(ir, store) else { continue };
        let rw = &mut Rewriter::before(ir, anchor);
        let (value, replaced) = (arith::combine(rw, kind, total, term), store.op.operand(rw, 0).def_op(rw));
        store.op.set_operand(rw, 0, value);
        if anchor != store.op {
            rw.move_op(store.op, Point::Before(anchor));
            rw.erase(anchor);
        } else if let Some(choice) = replaced.filter(|choice| choice.is_unused(rw)) {
            rw.erase(choice);
        }
    }
}

struct Extremum {
    /// The store, or the conditional around it.
    anchor: Op,
    kind: AtomicKind,
    total: Value,
    term: Value,
}

impl Extremum {
    fn of(ir: &Ir, store: MemoryOp) -> Option<Self> {
        let only_reads = |op: &Op| op.effects_all(ir, |effect| effect.kind == EffectKind::Read);
        let guard = store.op.parent(ir)?.cast::<scf::If>(ir);
        let anchor = guard.map_or(store.op, |guard| *guard);
        let repeated = anchor.parent(ir).filter(|&op| model::is_loop(op, ir))?;
        let is_inside = |value: &Value| {
            value
                .def_op(ir)
                .map_or(value.arg_owner(ir), |op| op.parent(ir))
                .is_some_and(|op| op == repeated || op == anchor)
        };
        if store.indices(ir).1.iter().chain([&store.memref]).any(is_inside) {
            return None;
        }
        // Nothing is written while these run, so two of their loads from one place agree.
        let before = std::iter::successors(anchor.prev(ir), |op| op.prev(ir)).take(MOST_OPS).take_while(only_reads);
        let mut quiet = before.collect_vec();
        let (condition, then, otherwise) = match guard {
            Some(guard) => {
                let body = guard.then_region(ir).ops(ir).filter(|op| !op.is::<scf::Yield>(ir)).collect_vec();
                let (&last, rest) = body.split_last()?;
                let is_alone = last == store.op && rest.iter().all(only_reads) && guard.else_region(ir).is_empty(ir);
                quiet.extend(rest);
                is_alone.then_some((guard.condition(ir), store.stored(ir)?, None))?
            }
            None => {
                let choice = store.stored(ir)?.defined_by::<arith::Select>(ir)?;
                (choice.operand(ir, 0), choice.operand(ir, 1), Some(choice.operand(ir, 2)))
            }
        };
        let comparison = condition.defined_by::<arith::CmpI>(ir)?;
        let is_total = |value: Value| {
            let load = value.def_op(ir).filter(|op| quiet.contains(op)).and_then(|op| MemoryOp::of(op, ir));
            load.is_some_and(|load| load.memref == store.memref && load.indices(ir) == store.indices(ir))
        };
        let (a, b) = (comparison.operand(ir, 0), comparison.operand(ir, 1));
        let (total, term) = [(a, b), (b, a)].into_iter().find(|&(total, _)| is_total(total))?;
        let is_picked = |picked: Value, other: Value| {
            agree(ir, &quiet, then, picked, MOST_DEPTH)
                && otherwise.map_or(other == total, |otherwise| agree(ir, &quiet, otherwise, other, MOST_DEPTH))
        };
        let (first, second) = model::extrema_of(comparison.predicate(ir))?;
        let kind = [(is_picked(a, b), first), (is_picked(b, a), second)].into_iter().find(|&(fits, _)| fits)?.1;
        Some(Self { anchor, kind, total, term })
    }
}

/// Whether two values are one, or are computed alike by `quiet` ops.
fn agree(ir: &Ir, quiet: &[Op], a: Value, b: Value, depth: usize) -> bool {
    let maker = |value: Value| {
        value.def_op(ir).filter(|op| quiet.contains(op) && op.regions(ir).is_empty() && op.results(ir).len() == 1)
    };
    a == b
        || maker(a).zip(maker(b)).is_some_and(|(x, y)| {
            let (ours, theirs) = (x.operands(ir), y.operands(ir));
            depth > 0
                && (x.name(ir), x.props(ir), a.ty(ir), ours.len()) == (y.name(ir), y.props(ir), b.ty(ir), theirs.len())
                && ours.iter().zip(theirs).all(|(&a, &b)| agree(ir, quiet, a, b, depth - 1))
        })
}
