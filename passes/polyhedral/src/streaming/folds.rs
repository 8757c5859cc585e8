//! Turns what a statement does to its accumulators into reductions, whose points may be combined in any order.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;
use terrace_base::arith::{self, AtomicKind, CmpFPredicate, CmpIPredicate, FastMath};
use terrace_base::math;
use terrace_core::prelude::{Attr, Ir, Op, Type};

use super::cells::Cells;
use super::graph::{Combiner, Element, Graph, Kind, NodeId, Order, Reduction, Step};
use super::space::Level;
use crate::model::{Operation, Statement};

/// An element that many points update, one after another.
pub struct Accumulator<'a> {
    pub element: &'a Element,
    pub level: Level,
    /// What it holds before a point, and after that point.
    pub carried: NodeId,
    pub next: NodeId,
    /// Whether the source touches it whatever the data are.
    pub is_certain: bool,
    /// Whether the points also use what it holds so far.
    pub is_scanned: bool,
}

/// What a statement's accumulators come to.
#[derive(Default)]
pub struct Folded<'a> {
    /// What each holds after all the points, and the condition on data under which it is written, if its old value is
    /// not at hand.
    pub finals: Vec<(&'a Element, NodeId, Option<NodeId>)>,
    /// For the `carried` of those that are scanned, a node that needs no earlier point.
    pub so_far: FxHashMap<NodeId, NodeId>,
}

/// The statement is at the level `from`.
pub fn reduce<'a>(
    ir: &Ir,
    cells: &mut Cells,
    statement: &Statement,
    from: Level,
    accumulators: &[Accumulator<'a>],
) -> Option<Folded<'a>> {
    let (mut folded, mut others) = (Folded::default(), Vec::new());
    let in_domain = cells.graph.holds(&statement.domain, from);
    for accumulator in accumulators {
        let Some((combiner, operands, mut conditions)) = fold(ir, &mut cells.graph, accumulator) else {
            others.push(accumulator);
            continue;
        };
        let Combiner::Fold { operation, .. } = combiner else { return None };
        let is_readable = accumulator.is_certain || cells.surely_exists(accumulator.element);
        let (initial, graph) = (cells.read(accumulator.element, &statement.domain, is_readable)?, &mut cells.graph);
        conditions.push(in_domain);
        let total = add(graph, Reduction { combiner, operands, conditions, from, to: accumulator.level })[0];
        let ty = graph.nodes[total].ty;
        let value = graph.add(Kind::Combine(operation), &[initial, total], ty, Level::SCALAR);
        folded.finals.push((accumulator.element, value, None));
        if accumulator.is_scanned {
            let reduction = graph.reductions.len() - 1;
            let roots = graph.reductions[reduction].roots().collect_vec();
            let prefix = graph.add(Kind::Prefix(reduction), &roots, ty, from);
            folded
                .so_far
                .insert(accumulator.carried, graph.add(Kind::Combine(operation), &[initial, prefix], ty, from));
        }
    }

    let choices: Vec<_> = others.into_iter().map(|one| Choice::of(&cells.graph, one)).collect::<Option<_>>()?;
    for mut together in choices
        .into_iter()
        .into_group_map_by(|choice| choice.condition)
        .into_values()
        .sorted_by_key(|all| all[0].condition)
    {
        let (key, order) =
            together.iter().enumerate().find_map(|(index, one)| Some((index, one.order(ir, &cells.graph)?)))?;
        together.swap(0, key);
        let Choice { accumulator: &Accumulator { level, .. }, negated, .. } = together[0];
        if together.iter().any(|choice| choice.accumulator.level != level || choice.negated != negated) {
            return None;
        }
        let old = |Choice { accumulator, .. }: &Choice| {
            cells.read(accumulator.element, &statement.domain, accumulator.is_certain)
        };
        let olds = together.iter().map(old).collect_vec();
        let (kept, graph) = (cells.space.vars(level), &mut cells.graph);
        let loops = statement.iterators.iter().copied().filter(|var| !kept.contains(var)).collect();
        let position = graph.add(Kind::Position { loops, falls: order.if_equal }, &[], Type::I64, from);
        let mut operands = together.iter().map(|choice| choice.new).collect_vec();
        operands.insert(1, position);
        let combiner = Combiner::Select(order);
        let mut best = add(graph, Reduction { combiner, operands, conditions: vec![in_domain], from, to: level });
        let wins = graph.add(Kind::Wins(order), &[best[0], best.remove(1), olds[0]?], Type::I1, Level::SCALAR);
        for (Choice { accumulator, .. }, part, old) in izip!(&together, best, olds) {
            let value = old.map_or(part, |old| graph.choose(wins, part, old));
            folded.finals.push((accumulator.element, value, old.is_none().then_some(wins)));
        }
    }
    Some(folded)
}

/// Returns the parts of the result.
fn add(graph: &mut Graph, reduction: Reduction) -> Vec<NodeId> {
    let level = reduction.to;
    graph.reductions.push(reduction);
    let reduction = graph.reductions.len() - 1;
    let parts = graph.parts(reduction).into_iter().enumerate();
    parts.map(|(part, ty)| graph.add(Kind::Reduced { reduction, part }, &[], ty, level)).collect()
}

/// The operation, terms and conditions of `if conditions { total = total ⊕ a ⊕ b ... }`.
fn fold(ir: &Ir, graph: &mut Graph, accumulator: &Accumulator) -> Option<(Combiner, Vec<NodeId>, Vec<NodeId>)> {
    let (mut steps, mut conditions, mut flags) = (Vec::new(), Vec::new(), FastMath::CONTRACT);
    let mut at = accumulator.next;
    while at != accumulator.carried {
        let mut node = graph.nodes[at].clone();
        if let (Kind::Choose, &[condition, then, otherwise]) = (&node.kind, &node.inputs[..]) {
            if !steps.is_empty() || graph.is_carried(condition) || ![then, otherwise].contains(&accumulator.carried) {
                return None;
            }
            let is_negated = then == accumulator.carried;
            conditions.push(if is_negated { negation(graph, condition) } else { condition });
            at = if is_negated { otherwise } else { then };
            continue;
        }
        let side = node.inputs.iter().positions(|&input| graph.is_carried(input)).exactly_one().ok()?;
        let (operation, step) = match node.kind {
            Kind::Combine(operation) => (operation, Step::Combine),
            Kind::Op { op, .. } => {
                flags = flags & arith::fastmath(op, ir);
                step(op, side, ir)?
            }
            _ => return None,
        };
        at = node.inputs.remove(side);
        steps.push((operation, step, node.inputs));
    }
    let (operations, steps, operands): (Vec<_>, _, Vec<_>) = steps.into_iter().rev().multiunzip();
    let operation = operations.into_iter().all_equal_value().ok()?;
    // A minimum or a maximum does not round, so it needs no flag.
    let rounds = matches!(operation.kind, AtomicKind::AddF | AtomicKind::MulF);
    let is_allowed = (operation.may_reorder || !rounds) && operation.identity(graph.nodes[at].ty, ir).is_some();
    is_allowed.then_some((Combiner::Fold { operation, steps, flags }, operands.concat(), conditions))
}

/// What `op` does to the accumulator that is its operand `side`.
fn step(op: Op, side: usize, ir: &Ir) -> Option<(Operation, Step)> {
    if op.is::<math::Fma>(ir) {
        let may_reorder = arith::fastmath(op, ir).contains(FastMath::REASSOC);
        return (side == 2).then_some((Operation { kind: AtomicKind::AddF, may_reorder }, Step::AddProduct));
    }
    let subtracts = op.is::<arith::SubF>(ir) || op.is::<arith::SubI>(ir);
    Some((Operation::of(op, *op.operands(ir).get(side)?, ir)?, if subtracts { Step::Subtract } else { Step::Combine }))
}

fn negation(graph: &mut Graph, condition: NodeId) -> NodeId {
    let [no, yes] = [false, true].map(|b| graph.add(Kind::Constant(Attr::bool(b)), &[], Type::I1, Level::SCALAR));
    graph.choose(condition, no, yes)
}

/// An accumulator that takes a new value where a condition holds, or where it does not, and else keeps the old.
struct Choice<'a, 'e> {
    accumulator: &'a Accumulator<'e>,
    condition: NodeId,
    negated: bool,
    new: NodeId,
}

impl<'a, 'e> Choice<'a, 'e> {
    fn of(graph: &Graph, accumulator: &'a Accumulator<'e>) -> Option<Self> {
        let node = &graph.nodes[accumulator.next];
        let (Kind::Choose, &[condition, then, otherwise]) = (&node.kind, &node.inputs[..]) else { return None };
        let negated = then == accumulator.carried;
        let (new, old) = if negated { (otherwise, then) } else { (then, otherwise) };
        (old == accumulator.carried && !graph.is_carried(new)).then_some(Self { accumulator, condition, negated, new })
    }

    /// How the condition ranks the new value against the old, if that is all it does.
    fn order(&self, ir: &Ir, graph: &Graph) -> Option<Order> {
        let comparison = &graph.nodes[self.condition];
        let Kind::Op { op, .. } = comparison.kind else { return None };
        let is_swapped = comparison.inputs == [self.accumulator.carried, self.new];
        if !is_swapped && comparison.inputs != [self.new, self.accumulator.carried] {
            return None;
        }
        let (order, holds_for_nan) = predicate(op, ir)?;
        // A NaN that is taken is replaced by whatever comes next, which no tree of comparisons can repeat.
        if holds_for_nan.is_some_and(|holds| holds != self.negated) {
            return None;
        }
        let if_greater = order.if_greater ^ is_swapped ^ self.negated;
        Some(Order { if_greater, if_equal: order.if_equal ^ self.negated, ..order })
    }
}

/// When a comparison holds, and whether it does for NaN if it may meet one.
fn predicate(op: Op, ir: &Ir) -> Option<(Order, Option<bool>)> {
    if let Some(comparison) = op.cast::<arith::CmpF>(ir) {
        use CmpFPredicate::*;
        let predicate =
            Some(comparison.predicate(ir)).filter(|p| matches!(p, Ogt | Oge | Olt | Ole | Ugt | Uge | Ult | Ule))?;
        let (if_greater, if_equal) =
            (matches!(predicate, Ogt | Oge | Ugt | Uge), matches!(predicate, Oge | Ole | Uge | Ule));
        let meets_nan = !arith::fastmath(op, ir).contains(FastMath::NNAN);
        let order = Order { if_greater, if_equal, is_unsigned: false };
        return Some((order, meets_nan.then_some(matches!(predicate, Ugt | Uge | Ult | Ule))));
    }
    use CmpIPredicate::*;
    let predicate = Some(op.cast::<arith::CmpI>(ir)?.predicate(ir)).filter(|p| !matches!(p, Eq | Ne))?;
    let (if_greater, if_equal) =
        (matches!(predicate, Sgt | Sge | Ugt | Uge), matches!(predicate, Sge | Sle | Uge | Ule));
    Some((Order { if_greater, if_equal, is_unsigned: matches!(predicate, Ugt | Uge | Ult | Ule) }, None))
}
