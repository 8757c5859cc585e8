//! The steps that finish a tile of a matrix. Their pivots pass between its threads through shared memory and a barrier.

use itertools::{Itertools, izip};
use terrace_base::memref;
use terrace_gpu::Barrier;

use super::matrix::Rounds;
use super::operands::Use;
use super::shape::STEP;
use super::steps::{Running, Step, Steps};
use crate::emit::linear::Linear;
use crate::emit::spans::Span;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Result};
use crate::wavefront::copies::reciprocal;
use crate::wavefront::instances::each_step;

impl Steps<'_> {
    /// Runs some rounds of the steps that finish the tile along these coordinates, and stores what they finish.
    pub fn finish(&self, b: &mut Builder, rounds: &Rounds, finishing: &[usize]) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        // The loops start at the first step that there is, so no statement tests for it.
        let Span { first, end } = b.span(&plan.domains(), plan.coordinates[STEP], &plan.coordinates)?;
        let start = b.index(&Expr::Var(block.start[STEP]), &[]);
        let known = &block.known(finishing) & &plan.has_begun();
        self.with_running(b, &known, None, |b, running| {
            for round in 0..plan.rounds() {
                let has_come = b.compare(&rounds.first, Comparison::AtMost, &round.into());
                let is_not_past = b.compare(&round.into(), Comparison::AtMost, &rounds.last);
                let (is_due, start) = (b.and(has_come, is_not_past), &start + round * plan.side);
                b.when(is_due, |b| {
                    each_step(b, (&(&first - &start), &(&end - &start)), plan.side, |b, within| {
                        self.finish_step(b, running, &Step { round, within }, finishing)
                    })?;
                    self.store(b, |slot| finishing.iter().map(|one| slot[one - 1]).min() == Some(round))
                })?;
            }
            Ok(())
        })
    }

    fn finish_step(&self, b: &mut Builder, running: &[Running], step: &Step, finishing: &[usize]) -> Result<()> {
        for level in running.chunk_by(|a, b| a.stage.level == b.stage.level) {
            let used = self.operands_of(level);
            let own = used.iter().filter(|&&number| self.block.plan.operands[number].is_own(finishing)).collect_vec();
            own.iter().try_for_each(|&&number| self.publish(b, number, step))?;
            if !own.is_empty() {
                Barrier::build(&mut b.rw);
            }
            self.fetch(b, &used, step)?;
            self.run(b, level, step, &self.slots)?;
        }
        Ok(())
    }

    /// The threads that own a step's pivots store them in the operand's buffer. Each step has its own row of that.
    fn publish(&self, b: &mut Builder, number: usize, step: &Step) -> Result<()> {
        let (plan, operand) = (self.block.plan, &self.block.plan.operands[number]);
        let pattern = operand.pivot.as_ref().map_or(&[][..], |pivot| &pivot.pattern);
        let owned = plan.owned_index(operand.access.array).unwrap_or(0);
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
                let (value, offset) = (self.register(Use::Own(owned), slot).get(b), b.value(&offset));
                let value = if operand.is_inverted { reciprocal(b, value) } else { value };
                memref::store(&mut b.rw, value, self.block.task.shared[number], &[offset]);
            }
            Ok(())
        })
    }
}
