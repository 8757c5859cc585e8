//! A tile of a matrix. Its pivots come from other tiles through device memory and a flag, and pass between its own
//! threads through shared memory and a barrier.

use itertools::{Itertools, izip};
use terrace_base::memref;
use terrace_gpu::Barrier;

use super::block::Block;
use super::emit::Tiles;
use super::operands::Use;
use super::shape::STEP;
use super::steps::{Step, Steps};
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Result};
use crate::wavefront::copies::{inside, reciprocal};
use crate::wavefront::tasks::Need;

impl Block<'_> {
    pub fn run_matrix(&self, b: &mut Builder, tiles: &Tiles) -> Result<()> {
        let plan = self.plan;
        let place = b.unravel(&self.task.ticket, &tiles.sizes);
        let (shell, position) = (&tiles.first_shell + &place[0], &tiles.first_position + &place[1]);
        let (tile, is_a_tile) = match plan.pivots[..] {
            [1] => (vec![shell.clone(), position], Truth::Known(true)),
            [_] => (vec![position, shell.clone()], Truth::Known(true)),
            _ => {
                let is_below = b.compare(&place[2], Comparison::Equal, &0.into());
                let tile = vec![b.select(is_below, &position, &shell), b.select(is_below, &shell, &position)];
                (tile, b.compare(&(&shell + &place[2]), Comparison::AtMost, &position))
            }
        };
        izip!(&self.start[1..], &tile).for_each(|(&start, index)| b.bind(start, index * plan.tile));
        let (first, last, has_work) = plan.reach(b, STEP, &inside(&plan.coordinates[1..], &self.extents[1..]))?;
        let is_busy = b.and(is_a_tile, has_work);
        b.when(is_busy, |b| {
            let mut thread = b.unravel(&self.task.thread, &[plan.side.into(), plan.side.into()]);
            if plan.contiguous == 1 {
                thread.reverse();
            }
            let steps = Steps::new(self, thread);
            self.prefetch(b, &first, &0.into())?;
            steps.load(b)?;
            let last = b.min(&last, &(&shell + -1));
            b.repeat((&first, &last), 1, |b, index| -> Result<()> {
                let is_last = b.compare(&index, Comparison::Equal, &last);
                let next = b.select(is_last, &shell, &(&index + 1));
                self.prefetch(b, &next, &(&(&index + 1) - &first))?;
                self.begin(b, &index, &(&index - &first));
                self.gather(b, tiles, (&index, &tile), &[])?;
                steps.update(b, &0.into(), plan.tile)?;
                Barrier::build(&mut b.rw);
                Ok(())
            })?;
            self.begin(b, &shell, &(&(&last + 1) - &first));
            for finishing in plan.pivots.iter().copied().powerset().skip(1) {
                let mut applies = Truth::Known(true);
                for &pivot in &plan.pivots {
                    let is_due = b.compare(&tile[pivot - 1], Comparison::Equal, &shell);
                    let agrees = if finishing.contains(&pivot) { is_due } else { b.not(is_due) };
                    applies = b.and(applies, agrees);
                }
                // Starts that are one value cancel in the statements' conditions.
                let start = |one: usize| if finishing.contains(&one) { &shell } else { &tile[one - 1] };
                (1..=plan.rank()).for_each(|one| b.bind(self.start[one], start(one) * plan.tile));
                b.when(applies, |b| {
                    self.gather(b, tiles, (&shell, &tile), &finishing)?;
                    steps.finish(b, &finishing)
                })?;
            }
            izip!(&self.start[1..], &tile).for_each(|(&start, index)| b.bind(start, index * plan.tile));
            steps.store(b)
        })?;
        self.task.report(b, &1.into())
    }

    /// Waits for the other tiles whose pivots the steps at `index` need, and loads those.
    fn gather(
        &self,
        b: &mut Builder,
        tiles: &Tiles,
        (index, tile): (&Linear, &[Linear]),
        finishing: &[usize],
    ) -> Result<()> {
        let (plan, known) = (self.plan, self.known(finishing));
        let mut foreign = Vec::new();
        for (number, operand) in plan.operands.iter().enumerate().filter(|(_, operand)| !operand.is_own(finishing)) {
            if let Some(pivot) = &operand.pivot
                && !(&(&known & &self.window()) & &plan.readers(number)).is_never()?
            {
                foreign.push((number, &pivot.pattern));
            }
        }
        let need = |pattern: &Vec<usize>| {
            // Its shell is `index`. The other coordinate gives its position and, unless it is on the diagonal, its
            // side.
            let (position, side) =
                match pattern.iter().find_position(|&&used| used != STEP && !finishing.contains(&used)) {
                    Some((dim, &used)) => {
                        (&tile[used - 1] - &tiles.first_position, if plan.pivots.len() == 2 { dim as i64 } else { 0 })
                    }
                    None => (index - &tiles.first_position, 0),
                };
            let row = b.multiply(&(index - &tiles.first_shell), &tiles.sizes[1]);
            let ticket = &(&(&row + &position) * plan.pivots.len() as i64) + side;
            Need { applies: Truth::Known(true), ticket, progress: 1.into() }
        };
        let needs = foreign.iter().map(|&(_, pattern)| pattern).unique().map(need).collect_vec();
        if !needs.is_empty() {
            self.task.wait(b, &needs)?;
        }
        foreign.iter().try_for_each(|&(operand, _)| self.fill(b, operand, &known))?;
        self.mover().arrive(b);
        Barrier::build(&mut b.rw);
        Ok(())
    }
}

impl Steps<'_> {
    /// Runs the steps that finish the tile along these coordinates.
    fn finish(&self, b: &mut Builder, finishing: &[usize]) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        // The loops start at the first step that there is, so no statement tests for it.
        let first = b.span(&plan.domains(), plan.coordinates[STEP], &plan.coordinates)?.first;
        let begins = &first - &b.index(&Expr::Var(block.start[STEP]), &[]);
        let known = &block.known(finishing) & &plan.has_begun();
        self.with_running(b, &known, None, |b, running| {
            for round in (0..plan.tile / plan.side).filter(|_| !running.is_empty()) {
                let from = b.max(&(&begins + -round * plan.side), &0.into());
                b.fold((&from, &plan.side.into()), &1.into(), &[], |b, within, _| -> Result<_> {
                    let step = &Step { round, within: b.bounded(&within, plan.side - 1) };
                    for level in running.chunk_by(|a, b| a.stage.level == b.stage.level) {
                        let used = self.operands_of(level);
                        let own = used.iter().filter(|&&number| plan.operands[number].is_own(finishing)).collect_vec();
                        own.iter().try_for_each(|&&number| self.publish(b, number, step))?;
                        if !own.is_empty() {
                            Barrier::build(&mut b.rw);
                        }
                        self.fetch(b, &used, step)?;
                        self.run(b, level, step, &self.slots)?;
                    }
                    Ok(Vec::new())
                })?;
            }
            Ok(())
        })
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
