//! The steps that a thread takes its elements through.
//!
//! Elements are dealt round the threads, so all keep some work to the end of a tile, and the pivots of `side` steps in
//! a row are in the same registers of different threads.

use itertools::{Itertools, izip};
use terrace_base::{arith, memref};
use terrace_core::Op;

use super::Stage;
use super::block::Block;
use super::operands::{Use, divisions_by};
use super::shape::STEP;
use crate::emit::jam::{Slot, partition};
use crate::emit::linear::Linear;
use crate::emit::statement::StatementEmitter;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Formula, Operator, Result};
use crate::model::{Action, Statement};
use crate::wavefront::copies::inside;
use crate::wavefront::instances::Register;

/// About how many instances of a statement are in straight-line code, so that their loads are issued ahead.
pub const UNROLLED: i64 = 32;

#[derive(Clone)]
pub struct Steps<'a> {
    pub block: &'a Block<'a>,
    /// The thread's place along each coordinate of the elements.
    pub thread: Vec<Linear>,
    /// For each element of the thread, how many of them come before it along each coordinate.
    pub slots: Vec<Vec<i64>>,
    /// For each array that is written, the elements that are loaded and those that are stored.
    pub traffic: Vec<(Formula, Formula)>,
    /// Holds for all of those. Any other element may go through the steps as if it were one, which saves tests.
    pub matters: Formula,
}

/// A statement that runs in the present steps, and where it does.
pub struct Running<'a> {
    pub(super) stage: &'a Stage,
    statement: Statement,
    guard: Expr,
}

/// A step, counted from the first of the present ones, as `side * round + within`.
pub struct Step {
    pub round: i64,
    pub within: Linear,
}

impl<'a> Steps<'a> {
    pub fn new(block: &'a Block<'a>, thread: Vec<Linear>) -> Self {
        let plan = block.plan;
        let slots = (0..plan.rank()).map(|_| 0..plan.rounds()).multi_cartesian_product().collect();
        let traffic = (0..plan.owned.len()).map(|owned| block.traffic(owned)).collect_vec();
        let matters = Formula::any(traffic.iter().map(|(live, written)| live | written)).hull();
        Self { block, thread, slots, traffic, matters }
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
    pub fn register(&self, used: Use, slot: &[i64]) -> Register {
        let (plan, registers) = (self.block.plan, &self.block.task.registers);
        let (buffer, along) = match used {
            Use::Own(owned) => (registers[owned], (1..=plan.rank()).collect()),
            Use::Operand(number) => (registers[plan.owned.len() + number], plan.operands[number].along.clone()),
        };
        let rounds = along.into_iter().filter(|&one| one != STEP).map(|one| slot[one - 1]);
        Register(buffer, rounds.fold(0, |index, round| index * plan.rounds() + round) as usize)
    }

    pub fn load(&self, b: &mut Builder) -> Result<()> {
        self.transfer(b, true, |_| true)
    }

    pub fn store(&self, b: &mut Builder, is_final: impl Fn(&[i64]) -> bool) -> Result<()> {
        self.transfer(b, false, is_final)
    }

    fn transfer(&self, b: &mut Builder, loads: bool, moves: impl Fn(&[i64]) -> bool) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        for (owned, (array, subscripts)) in plan.owned.iter().enumerate() {
            let (live, written) = &self.traffic[owned];
            let wanted =
                if loads { live } else { written }.to_expr(&inside(&plan.coordinates[1..], &block.extents[1..]))?;
            let (target, ty) = (block.homes.target(*array, subscripts, 1)?, block.homes.model.arrays[*array].element);
            for slot in self.slots.iter().filter(|slot| moves(slot)) {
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
    }

    /// Runs a round of the present steps from `first` on, whose pivots are all of other tiles. Where one update has all
    /// its instances, and no other has any, that needs no tests.
    pub fn update(&self, b: &mut Builder, first: &Linear) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        let (known, window) = (block.known(&[]), &block.window() & &self.matters);
        let updates = plan.stages.iter().filter(|stage| stage.is_update);
        let (updates, mut versions) = (updates.map(|stage| stage.statement.domain.clone()).collect_vec(), Vec::new());
        for (index, domain) in updates.iter().enumerate() {
            let alone = domain.without(&Formula::any([&updates[..index], &updates[index + 1..]].concat()));
            versions.push(known.where_covered(&[alone], &window, &plan.coordinates));
        }
        let unrolled = (UNROLLED / self.slots.len() as i64).clamp(1, plan.side);
        in_versions(b, &versions, &known, &mut |b, known| {
            self.with_running(b, known, None, |b, running| {
                b.repeat((first, &(first + (plan.side - 1))), unrolled, |b, first| {
                    (0..unrolled).try_for_each(|next| {
                        let step = &Step { round: 0, within: &first + next };
                        self.fetch(b, &self.operands_of(running), step)?;
                        self.run(b, running, step, &self.slots)
                    })
                })
            })
        })
    }

    /// Calls `emit` with the statements that have instances where `known` holds. With `assumed`, what finishes an
    /// element need only be right where the first of those holds, and an update where the second does.
    pub fn with_running(
        &self,
        b: &mut Builder,
        known: &Formula,
        assumed: Option<[&Formula; 2]>,
        emit: impl FnOnce(&mut Builder, &[Running]) -> Result<()>,
    ) -> Result<()> {
        let known = known & &self.block.window();
        let (mut running, mut templates) = (Vec::new(), Vec::new());
        for stage in &self.block.plan.stages {
            let assumed = assumed.map(|assumed| assumed[usize::from(stage.is_update)].clone());
            let padded = Formula::all([known.clone(), self.matters.clone()].into_iter().chain(assumed));
            if !(&padded & &stage.statement.domain).is_never()? {
                let statement = self.with_reciprocals(b, stage, &mut templates);
                // A division or a root of whatever the other threads hold would take its slow path.
                let is_slow = |op: Op| op.is::<arith::DivF>(&b.rw) || op.dialect_name(&b.rw) == "math";
                let is_harmless = statement.speculatable
                    && !statement.actions.iter().any(|action| matches!(*action, Action::Op { op, .. } if is_slow(op)));
                let guard = statement.domain.to_expr(if is_harmless { &padded } else { &known })?;
                running.push(Running { stage, statement, guard });
            }
        }
        emit(b, &running)?;
        templates.into_iter().for_each(|op| b.rw.erase(op));
        Ok(())
    }

    /// The statement with products in place of its divisions by operands that are inverted. The products are copied
    /// from `templates`, which are to be erased afterwards.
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

    pub fn operands_of(&self, running: &[Running]) -> Vec<usize> {
        let is_used = |&number: &usize| running.iter().any(|one| one.stage.uses.contains(&Use::Operand(number)));
        (0..self.block.plan.operands.len()).filter(is_used).collect()
    }

    /// Loads the thread's share of some operands from their buffers.
    pub fn fetch(&self, b: &mut Builder, operands: &[usize], step: &Step) -> Result<()> {
        for &number in operands {
            let offset = self.block.offset(number).to_expr()?;
            for slot in self.slots.iter().unique_by(|slot| self.register(Use::Operand(number), slot).1) {
                let locals = self.slot(b, Some(step), slot).locals;
                let offset = b.index(&offset, &locals);
                let offset = b.value(&offset);
                let value = memref::load(&mut b.rw, self.block.task.shared[number], &[offset]);
                self.register(Use::Operand(number), slot).set(b, value);
            }
        }
        Ok(())
    }

    /// Runs statements, whose operands are in their registers, for the elements in `slots`.
    pub fn run(&self, b: &mut Builder, running: &[Running], step: &Step, slots: &[Vec<i64>]) -> Result<()> {
        let numbered = slots.iter().enumerate().map(|(index, slot)| Slot { index, ..self.slot(b, Some(step), slot) });
        let numbered = numbered.collect_vec();
        for Running { stage, statement, guard } in running {
            // ptxas predicates the instructions under a short branch, where choices of values would be extra ones.
            for (condition, alike) in partition(&numbered, |slot| decide(b, guard, slot)) {
                b.when(condition, |b| {
                    alike.chunks(1).try_for_each(|slot| {
                        let target = |&used: &Use| self.register(used, &slots[slot[0].index]).target();
                        let targets = stage.uses.iter().map(target).collect();
                        StatementEmitter { statement, targets, invariants: self.block.homes.invariants }.emit(b, slot)
                    })
                })?;
            }
        }
        Ok(())
    }
}

/// Emits code for the first of `versions` that holds, and for where none does.
fn in_versions(
    b: &mut Builder,
    versions: &[Formula],
    known: &Formula,
    emit: &mut dyn FnMut(&mut Builder, &Formula) -> Result<()>,
) -> Result<()> {
    let Some((first, rest)) = versions.split_first() else { return emit(b, known) };
    let applies = b.formula(first, known)?;
    b.branch(applies, &[], |b, applies| {
        if applies { emit(b, first) } else { in_versions(b, rest, known, emit) }.map(|()| Vec::new())
    })?;
    Ok(())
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
