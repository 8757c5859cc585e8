//! The steps that a thread takes its elements through.
//!
//! Elements are dealt round the threads, so all keep some work to the end of a tile, and the pivots of `side` steps in
//! a row are in the same registers of different threads.

use itertools::{Itertools, izip};
use terrace_base::{arith, memref};
use terrace_core::prelude::{Attr, Op, Type, Value};
use terrace_gpu::{Barrier, Shuffle, ShuffleMode};

use super::Stage;
use super::emit::Block;
use super::operands::{Use, divisions_by};
use super::shape::STEP;
use crate::emit::jam::Slot;
use crate::emit::linear::Linear;
use crate::emit::statement::StatementEmitter;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Formula, Operator, Result};
use crate::kernel::device::WARP;
use crate::model::{Action, Statement};
use crate::wavefront::copies::{inside, reciprocal};
use crate::wavefront::instances::{self, Register};

/// About how many instances of a statement are in straight-line code, so that their loads are issued ahead.
const UNROLLED: i64 = 32;

pub struct Steps<'a> {
    block: &'a Block<'a>,
    /// The thread's place along each coordinate of the elements, and whether it has any.
    thread: Vec<Linear>,
    works: Truth,
    /// For each element of the thread, how many of them come before it along each coordinate.
    slots: Vec<Vec<i64>>,
    /// For each array that is written, the elements that are loaded and those that are stored.
    traffic: Vec<(Formula, Formula)>,
    /// Holds for all of those. Any other element may go through the steps as if it were one, which saves tests.
    matters: Formula,
}

/// A statement that runs in the present steps, and where it does.
struct Running<'a> {
    stage: &'a Stage,
    statement: Statement,
    guard: Expr,
    /// Whether it may also run where it has no instance.
    is_harmless: bool,
}

/// A step, counted from the first of the present ones, as `side * round + within`.
struct Step {
    round: i64,
    within: Linear,
}

impl<'a> Steps<'a> {
    pub fn new(b: &mut Builder, block: &'a Block<'a>) -> Self {
        let plan = block.plan;
        let mut thread = b.unravel(&block.task.thread, &vec![plan.side.into(); plan.rank()]);
        if plan.rank() == 1 {
            thread[0] = b.modulo(&thread[0], &WARP.into());
        } else if plan.contiguous == 1 {
            thread.reverse();
        }
        let works = b.compare(&block.task.thread, Comparison::Below, &plan.side.pow(plan.rank() as u32).into());
        let slots = (0..plan.rank()).map(|_| 0..plan.tile / plan.side).multi_cartesian_product().collect();
        let traffic = (0..plan.owned.len()).map(|owned| block.traffic(owned)).collect_vec();
        let matters = Formula::any(traffic.iter().map(|(live, written)| live | written)).hull();
        Self { block, thread, works, slots, traffic, matters }
    }

    fn slot(&self, b: &mut Builder, step: Option<&Step>, slot: &[i64]) -> Slot {
        let (plan, start) = (self.block.plan, &self.block.start);
        let step = step.map(|step| (STEP, &step.within + step.round * plan.side));
        let element = izip!(1.., &self.thread, slot).map(|(one, thread, round)| (one, thread + round * plan.side));
        let value =
            |(one, local): (usize, Linear)| (plan.coordinates[one], &b.index(&Expr::Var(start[one]), &[]) + &local);
        Slot { index: 0, locals: step.into_iter().chain(element).map(value).collect() }
    }

    /// The register from which an access of the element in `slot` is served.
    fn register(&self, used: Use, slot: &[i64]) -> Register {
        let (plan, registers) = (self.block.plan, &self.block.task.registers);
        let (buffer, along) = match used {
            Use::Own(owned) => (registers[owned], (1..=plan.rank()).collect()),
            Use::Operand(number) => (registers[plan.owned.len() + number], plan.operands[number].along.clone()),
        };
        let rounds = along.into_iter().filter(|&one| one != STEP).map(|one| slot[one - 1]);
        Register(buffer, rounds.fold(0, |index, round| index * (plan.tile / plan.side) + round) as usize)
    }

    pub fn load(&self, b: &mut Builder) -> Result<()> {
        self.transfer(b, true)
    }

    pub fn store(&self, b: &mut Builder) -> Result<()> {
        self.transfer(b, false)
    }

    fn transfer(&self, b: &mut Builder, loads: bool) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        b.when(self.works, |b| {
            for (owned, (array, subscripts)) in plan.owned.iter().enumerate() {
                let (live, written) = &self.traffic[owned];
                let wanted =
                    if loads { live } else { written }.to_expr(&inside(&plan.coordinates[1..], &block.extents[1..]))?;
                let (target, ty) =
                    (block.homes.target(*array, subscripts, 1)?, block.homes.model.arrays[*array].element);
                for slot in &self.slots {
                    let (register, slot) = (self.register(Use::Own(owned), slot), self.slot(b, None, slot));
                    let (is_wanted, address) = (b.truth(&wanted, &slot.locals), target.addresses(b, &[slot]));
                    if loads {
                        let value = b.branch(is_wanted, &[ty], |b, is_wanted| -> Result<_> {
                            Ok(if is_wanted { b.load(target.buffer, &address) } else { vec![b.zero(ty)] })
                        })?;
                        register.set(b, value[0]);
                    } else {
                        let value = register.get(b);
                        b.when(is_wanted, |b| -> Result<()> {
                            b.store(target.buffer, &address, &[value]);
                            Ok(())
                        })?;
                    }
                }
            }
            Ok(())
        })
    }

    /// Runs a tile of steps whose pivots are all of other tiles. Where one update has all its instances, and no other
    /// has any, that needs no tests.
    pub fn update(&self, b: &mut Builder) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        let (known, window) = (block.known(&[]), &block.window() & &self.matters);
        let updates =
            plan.stages.iter().filter(|stage| stage.is_update).map(|stage| &stage.statement.domain).collect_vec();
        let mut versions = Vec::new();
        for (index, &domain) in updates.iter().enumerate() {
            let others = [&updates[..index], &updates[index + 1..]].concat().into_iter().cloned();
            let alone = domain.without(&Formula::any(others));
            versions.push(known.where_covered(&[alone], &window, &plan.coordinates));
        }
        b.when(self.works, |b| self.update_in(b, &versions, &known))
    }

    fn update_in(&self, b: &mut Builder, versions: &[Formula], known: &Formula) -> Result<()> {
        let Some((first, rest)) = versions.split_first() else { return self.sweep(b, known, &[]) };
        let applies = b.formula(first, known)?;
        b.branch(applies, &[], |b, applies| {
            if applies { self.sweep(b, first, &[]) } else { self.update_in(b, rest, known) }.map(|()| Vec::new())
        })?;
        Ok(())
    }

    /// Runs the steps that finish the tile along these coordinates.
    pub fn finish(&self, b: &mut Builder, finishing: &[usize]) -> Result<()> {
        b.when(self.works, |b| self.sweep(b, &self.block.known(finishing), finishing))
    }

    fn sweep(&self, b: &mut Builder, known: &Formula, finishing: &[usize]) -> Result<()> {
        let (plan, mut known) = (self.block.plan, known & &self.block.window());
        // A loop that is not unrolled can as well start at the first step that there is.
        let has_barriers = !finishing.is_empty() && plan.rank() > 1;
        let mut begins = Linear::from(0);
        if has_barriers {
            let first = b.span(&plan.domains(), plan.coordinates[STEP], &plan.coordinates)?.first;
            begins = &first - &b.index(&Expr::Var(self.block.start[STEP]), &[]);
            known = &known & &plan.has_begun();
        }
        let padded = &known & &self.matters;
        let (mut running, mut templates) = (Vec::new(), Vec::new());
        for stage in &plan.stages {
            if !(&known & &stage.statement.domain).is_never()? {
                let statement = self.with_reciprocals(b, stage, &mut templates);
                // A division or a root of whatever the other threads hold would take its slow path.
                let is_slow = |op: Op| op.is::<arith::DivF>(&b.rw) || op.dialect_name(&b.rw) == "math";
                let is_harmless = statement.speculatable
                    && !statement.actions.iter().any(|action| matches!(*action, Action::Op { op, .. } if is_slow(op)));
                let guard = statement.domain.to_expr(if is_harmless { &padded } else { &known })?;
                running.push(Running { stage, statement, guard, is_harmless });
            }
        }
        let (rounds, length) = if finishing.is_empty() { (1, plan.tile) } else { (plan.tile / plan.side, plan.side) };
        let unrolled = if has_barriers { 1 } else { (UNROLLED / self.slots.len() as i64).clamp(1, length) };
        for round in (0..rounds).filter(|_| !running.is_empty()) {
            let from = b.max(&(&begins + -round * length), &0.into());
            b.fold((&from, &length.into()), &unrolled.into(), &[], |b, first, _| -> Result<_> {
                let first = b.bounded(&first, length - unrolled);
                for next in 0..unrolled {
                    self.step(b, &running, &Step { round, within: &first + next }, finishing)?;
                }
                Ok(Vec::new())
            })?;
        }
        templates.into_iter().for_each(|op| b.rw.erase(op));
        Ok(())
    }

    /// The statement with products in place of its divisions by operands that are inverted. The products are copied from
    /// `templates`, which are to be erased afterwards.
    fn with_reciprocals(&self, b: &mut Builder, stage: &Stage, templates: &mut Vec<Op>) -> Statement {
        let is_inverted =
            |used: &Use| matches!(used, Use::Operand(number) if self.block.plan.operands[*number].is_inverted);
        let divisions =
            stage.uses.iter().positions(is_inverted).flat_map(|at| divisions_by(&b.rw, &stage.statement, at));
        let (divisions, mut actions) = (divisions.collect_vec(), Vec::new());
        for action in &stage.statement.actions {
            match *action {
                Action::Op { op, access } if divisions.contains(&op) => {
                    let (lhs, rhs, flags) = (op.operand(&b.rw, 0), op.operand(&b.rw, 1), arith::fastmath(op, &b.rw));
                    let product = arith::MulF::build(&mut b.rw, lhs, rhs, flags);
                    templates.push(*product);
                    actions.push(Action::Op { op: *product, access });
                    actions.push(Action::Copy { result: op.result(&b.rw, 0), value: product.result(&b.rw) });
                }
                _ => actions.push(action.clone()),
            }
        }
        Statement { actions, ..stage.statement.clone() }
    }

    fn step(&self, b: &mut Builder, running: &[Running], step: &Step, finishing: &[usize]) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        for level in running.chunk_by(|a, b| a.stage.level == b.stage.level) {
            let is_used = |&number: &usize| level.iter().any(|one| one.stage.uses.contains(&Use::Operand(number)));
            let (own, others): (Vec<_>, Vec<_>) =
                (0..plan.operands.len()).filter(is_used).partition(|&number| plan.operands[number].is_own(finishing));
            if plan.rank() == 1 {
                own.iter().for_each(|&number| self.broadcast(b, number, step));
            } else if !own.is_empty() {
                own.iter().try_for_each(|&number| self.publish(b, number, step))?;
                Barrier::build(&mut b.rw);
                own.iter().try_for_each(|&number| self.fetch(b, number, step))?;
            }
            others.iter().try_for_each(|&number| self.fetch(b, number, step))?;
            for (Running { stage, statement, guard, is_harmless }, slot) in level.iter().cartesian_product(&self.slots)
            {
                let registers = stage.uses.iter().map(|&used| self.register(used, slot)).collect_vec();
                let written = izip!(&statement.accesses, &registers).filter(|(access, _)| access.writes);
                let written = written.map(|(_, &register)| register).collect_vec();
                let targets = registers.iter().map(|register| register.target()).collect();
                let emitter = StatementEmitter { statement, targets, invariants: block.homes.invariants };
                let slot = self.slot(b, Some(step), slot);
                let condition = decide(b, guard, &slot);
                instances::run(b, &emitter, &slot, condition, is_harmless.then_some(&written))?;
            }
        }
        Ok(())
    }

    /// Loads the thread's share of an operand from its buffer.
    fn fetch(&self, b: &mut Builder, number: usize, step: &Step) -> Result<()> {
        let offset = self.block.offset(number).to_expr()?;
        for slot in self.slots.iter().unique_by(|slot| self.register(Use::Operand(number), slot).1) {
            let locals = self.slot(b, Some(step), slot).locals;
            let offset = b.index(&offset, &locals);
            let offset = b.value(&offset);
            let value = memref::load(&mut b.rw, self.block.task.shared[number], &[offset]);
            self.register(Use::Operand(number), slot).set(b, value);
        }
        Ok(())
    }

    /// The value that an operand takes from the thread's element in `slot`.
    fn pivot(&self, b: &mut Builder, number: usize, slot: &[i64]) -> Value {
        let (plan, operand) = (self.block.plan, &self.block.plan.operands[number]);
        let value = self.register(Use::Own(plan.owned_index(operand.access.array).unwrap_or(0)), slot).get(b);
        if operand.is_inverted { reciprocal(b, value) } else { value }
    }

    /// Gives every lane of the warp the pivot of a vector.
    fn broadcast(&self, b: &mut Builder, number: usize, step: &Step) {
        let (value, lane) = (self.pivot(b, number, &[step.round]), b.value_as(&step.within, Type::I32));
        let width = b.constant(Attr::int(&b.rw, WARP, Type::I32));
        let pivot = Shuffle::build(&mut b.rw, ShuffleMode::Idx, value, lane, width).shuffled(&b.rw);
        self.register(Use::Operand(number), &[0]).set(b, pivot);
    }

    /// The threads that own a step's pivots store them in the operand's buffer. Each step has its own row of that.
    fn publish(&self, b: &mut Builder, number: usize, step: &Step) -> Result<()> {
        let (plan, operand) = (self.block.plan, &self.block.plan.operands[number]);
        let pattern = operand.pivot.as_ref().map_or(&[][..], |pivot| &pivot.pattern);
        let mut owns = Truth::Known(true);
        for (thread, _) in izip!(&self.thread, pattern).filter(|&(_, &used)| used == STEP) {
            let is_due = b.compare(thread, Comparison::Equal, &step.within);
            owns = b.and(owns, is_due);
        }
        b.when(owns, |b| {
            for slot in &self.slots {
                if izip!(slot, pattern).any(|(&round, &used)| used == STEP && round != step.round) {
                    continue;
                }
                let mut offset = Linear::from(0);
                for (&one, stride) in izip!(&operand.along, operand.strides(plan.tile)) {
                    let place = match pattern.iter().position(|&used| used == one) {
                        Some(dim) if one != STEP => &self.thread[dim] + slot[dim] * plan.side,
                        _ => &step.within + step.round * plan.side,
                    };
                    offset = &offset + &(&place * stride);
                }
                let (value, offset) = (self.pivot(b, number, slot), b.value(&offset));
                memref::store(&mut b.rw, value, self.block.task.shared[number], &[offset]);
            }
            Ok(())
        })
    }
}

/// Tests a condition, but for the comparisons that come out the same for every thread and in every step of a round.
fn decide(b: &mut Builder, condition: &Expr, slot: &Slot) -> Truth {
    match condition {
        Expr::Apply(operator @ (Operator::And | Operator::Or), sides) => {
            let (first, second) = (decide(b, &sides[0], slot), decide(b, &sides[1], slot));
            if *operator == Operator::And { b.and(first, second) } else { b.or(first, second) }
        }
        Expr::Apply(Operator::Compare(comparison), sides) => {
            let slack = &b.index(&sides[1], &slot.locals) - &b.index(&sides[0], &slot.locals);
            let reach = |sign: i64| {
                let terms = slack.terms.iter().map(|&(value, factor)| (value, factor * sign)).filter(|term| term.1 > 0);
                b.greatest_of(&Linear { terms: terms.collect(), constant: 0 }).filter(|&reach| reach < i64::MAX)
            };
            let is_bounded = slack.terms.iter().all(|&(value, _)| b.greatest_of(&Linear::of(value)).is_some());
            let least = i64::from(*comparison == Comparison::Below);
            match (reach(-1).map(|down| slack.constant - down), reach(1).map(|up| slack.constant.saturating_add(up))) {
                (_, Some(high)) if is_bounded && high < least => Truth::Known(false),
                (Some(1..), _) if is_bounded => Truth::Known(*comparison != Comparison::Equal),
                (Some(0), _) if is_bounded && *comparison == Comparison::AtMost => Truth::Known(true),
                _ => b.truth(condition, &slot.locals),
            }
        }
        _ => b.truth(condition, &slot.locals),
    }
}
