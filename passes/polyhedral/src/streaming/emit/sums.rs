//! The partial results of reductions in a thread's registers, and how two of them combine.

use indexmap::IndexMap;
use itertools::Itertools;
use terrace_base::arith::{self, AtomicKind, CmpFPredicate, CmpIPredicate, FastMath};
use terrace_base::math;
use terrace_core::prelude::{Attr, Type, Value};

use super::values::Values;
use crate::emit::{Builder, Truth};
use crate::isl::Result;
use crate::streaming::graph::{Combiner, Graph, Order, ReductionId, Step};
use crate::streaming::space::Level;

/// The position of a selection that has found nothing.
const NOWHERE: i64 = i64::MAX;

/// For each reduction, its parts at each of the thread's points of the level that it reduces to.
#[derive(Clone, Default)]
pub struct Sums(pub IndexMap<ReductionId, Vec<Vec<Value>>>);

impl Sums {
    pub fn start(b: &mut Builder, values: &Values, ids: impl IntoIterator<Item = ReductionId>) -> Self {
        let graph = values.graph();
        let start = |id| (id, vec![identity(b, graph, id); values.points(graph.reductions[id].to).len()]);
        Self(ids.into_iter().map(start).collect())
    }

    /// The same reductions, with results that change no other.
    pub fn nothing(&self, b: &mut Builder, graph: &Graph) -> Self {
        Self(self.0.iter().map(|(&id, results)| (id, vec![identity(b, graph, id); results.len()])).collect())
    }

    pub fn flat(&self) -> Vec<Value> {
        self.0.values().flatten().flatten().copied().collect()
    }

    /// The same reductions with other values, in the order of [`flat`](Self::flat).
    pub fn with(&self, values: &[Value]) -> Self {
        let mut other = self.clone();
        other.0.values_mut().flatten().flatten().zip(values).for_each(|(old, &new)| *old = new);
        other
    }

    /// Takes out the reductions to this level.
    pub fn take(&mut self, graph: &Graph, level: Level) -> Self {
        let (taken, left) = self.0.drain(..).partition(|(id, _)| graph.reductions[*id].to == level);
        self.0 = left;
        Self(taken)
    }

    /// These results where the condition holds, and elsewhere ones that change no other.
    pub fn only_if(&self, b: &mut Builder, graph: &Graph, condition: Truth) -> Self {
        let pairs = self.flat().into_iter().zip(self.nothing(b, graph).flat());
        self.with(&pairs.map(|(own, none)| b.choose(condition, own, none)).collect_vec())
    }

    pub fn merge(&self, b: &mut Builder, graph: &Graph, other: &Self, condition: Truth) -> Self {
        let mut merged = self.clone();
        for (&id, results) in &mut merged.0 {
            for (mine, theirs) in results.iter_mut().zip(&other.0[&id]) {
                *mine = match graph.reductions[id].combiner {
                    Combiner::Select(order) => better(b, order, mine, theirs, condition),
                    Combiner::Fold { operation, .. } => {
                        let both = arith::combine(&mut b.rw, operation.kind, mine[0], theirs[0]);
                        vec![b.choose(condition, both, mine[0])]
                    }
                };
            }
        }
        merged
    }

    /// Adds what the thread's points give to these reductions.
    pub fn add(&mut self, b: &mut Builder, values: &mut Values, ids: &[ReductionId]) -> Result<()> {
        let graph = values.graph();
        values.compute(b, ids.iter().flat_map(|&id| graph.reductions[id].roots()))?;
        for &id in ids {
            let reduction = &graph.reductions[id];
            // A result for a row or a column that does not exist is never used, so it needs no test.
            let (from, to) = (reduction.from, reduction.to);
            let along = Level { rows: from.rows && !to.rows, columns: from.columns && !to.columns };
            for point in values.points(from) {
                let tests = reduction.conditions.iter().map(|&test| values.truth(b, test, point)).collect_vec();
                let is_valid = values.is_valid(b, along, point);
                let condition = tests.into_iter().fold(is_valid, |all, test| b.and(all, test));
                let operands = reduction.operands.iter().map(|&operand| values.get(operand, point)).collect_vec();
                let total = &mut self.0[&id][values.number(to, point)];
                *total = match &reduction.combiner {
                    &Combiner::Select(order) => better(b, order, total, &operands, condition),
                    Combiner::Fold { operation, steps, flags } => {
                        let next = take_steps(b, (operation.kind, *flags), steps, total[0], &operands);
                        vec![b.choose(condition, next, total[0])]
                    }
                };
            }
        }
        Ok(())
    }
}

fn take_steps(
    b: &mut Builder,
    (kind, flags): (AtomicKind, FastMath),
    steps: &[Step],
    total: Value,
    mut operands: &[Value],
) -> Value {
    steps.iter().fold(total, |total, step| {
        let (rw, (own, rest)) = (&mut b.rw, operands.split_at(1 + usize::from(matches!(step, Step::AddProduct))));
        operands = rest;
        match (step, kind) {
            (Step::AddProduct, _) => math::Fma::emit(rw, own[0], own[1], total),
            (Step::Subtract, AtomicKind::AddF) => arith::SubF::build(rw, total, own[0], flags).result(rw),
            (Step::Subtract, _) => arith::SubI::emit(rw, total, own[0]),
            (Step::Combine, AtomicKind::AddF) => arith::AddF::build(rw, total, own[0], flags).result(rw),
            (Step::Combine, _) => arith::combine(rw, kind, total, own[0]),
        }
    })
}

/// The parts of a result that changes no other.
fn identity(b: &mut Builder, graph: &Graph, id: ReductionId) -> Vec<Value> {
    let types = graph.parts(id);
    let leading = match graph.reductions[id].combiner {
        Combiner::Fold { operation, .. } => vec![operation.identity(types[0], &b.rw)],
        Combiner::Select(order) => {
            use AtomicKind::*;
            let kinds = match (types[0].is_float(&b.rw), order.is_unsigned) {
                (true, _) => [MinimumF, MaximumF],
                (false, true) => [MinU, MaxU],
                (false, false) => [MinS, MaxS],
            };
            let worst = kinds[usize::from(order.if_greater)].identity(types[0], &b.rw);
            vec![worst, Some(Attr::int(&b.rw, NOWHERE, Type::I64))]
        }
    };
    let value = |(part, &ty): (usize, &Type)| match leading.get(part) {
        Some(&Some(attr)) => b.constant(attr),
        _ => b.zero(ty),
    };
    types.iter().enumerate().map(value).collect()
}

/// Whether the key `new` is better than `old`, and whether they are equal. Neither holds if one is NaN.
fn compare(b: &mut Builder, order: Order, new: Value, old: Value) -> [Truth; 2] {
    let (high, low) = if order.if_greater { (new, old) } else { (old, new) };
    let tests = if new.ty(&b.rw).is_float(&b.rw) {
        let test = |predicate| arith::CmpF::build(&mut b.rw, predicate, high, low, FastMath::NONE).result(&b.rw);
        [CmpFPredicate::Ogt, CmpFPredicate::Oeq].map(test)
    } else {
        let greater = if order.is_unsigned { CmpIPredicate::Ugt } else { CmpIPredicate::Sgt };
        [greater, CmpIPredicate::Eq].map(|predicate| arith::CmpI::emit(&mut b.rw, predicate, high, low))
    };
    tests.map(Truth::Computed)
}

/// `new` if the condition holds and it is the better selection, and otherwise `old`.
fn better(b: &mut Builder, order: Order, old: &[Value], new: &[Value], condition: Truth) -> Vec<Value> {
    let [is_better, is_equal] = compare(b, order, new[0], old[0]);
    let is_earlier = Truth::Computed(arith::CmpI::emit(&mut b.rw, CmpIPredicate::Slt, new[1], old[1]));
    let wins_tie = b.and(is_equal, is_earlier);
    let wins = b.or(is_better, wins_tie);
    let wins = b.and(condition, wins);
    new.iter().zip(old).map(|(&new, &old)| b.choose(wins, new, old)).collect()
}

/// Whether a selection that has found this key at this position replaces what the accumulator held before.
pub fn wins(b: &mut Builder, order: Order, [key, position]: [Value; 2], initial: Value) -> Value {
    let [is_better, is_equal] = compare(b, order, key, initial);
    let nowhere = b.constant(Attr::int(&b.rw, NOWHERE, Type::I64));
    let is_found = Truth::Computed(arith::CmpI::emit(&mut b.rw, CmpIPredicate::Ne, position, nowhere));
    let replaces = b.or(is_better, if order.if_equal { is_equal } else { Truth::Known(false) });
    let wins = b.and(is_found, replaces);
    b.boolean(wins)
}
