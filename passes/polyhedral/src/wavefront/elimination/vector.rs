//! A tile of a vector. All the time goes into the chain from one pivot to the next, so one warp has the elements and
//! passes pivots by shuffles. It posts each round of them to the later tiles, where a second warp collects them. The
//! rest of the block only loads operands.

use itertools::Itertools;
use terrace_base::{arith, memref};
use terrace_core::prelude::{Attr, Type};
use terrace_gpu::{Barrier, Shuffle, ShuffleMode};

use super::block::Block;
use super::emit::Tiles;
use super::operands::Use;
use super::shape::STEP;
use super::steps::{Running, Step, Steps, UNROLLED};
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::{Comparison, Result, Term};
use crate::kernel::device::WARP;
use crate::wavefront::copies::inside;
use crate::wavefront::instances::Register;

impl Block<'_> {
    pub fn run_vector(&self, b: &mut Builder, tiles: &Tiles) -> Result<()> {
        let (plan, task) = (self.plan, self.task);
        let shell = &tiles.first_shell + &task.ticket;
        b.bind(self.start[1], &shell * plan.tile);
        let (first, last, has_work) = plan.reach(b, STEP, &inside(&plan.coordinates[1..], &self.extents[1..]))?;
        let (first, last) = (b.select(has_work, &first, &shell), b.min(&last, &(&shell + -1)));
        // The first warps make the copies that are too small for all, and would be late.
        let (warp, lane) = (b.divide(&task.thread, &WARP.into()), b.modulo(&task.thread, &WARP.into()));
        let [works, collects] =
            [1, 2].map(|back| b.compare(&warp, Comparison::Equal, &(task.threads / WARP - back).into()));
        let steps = Steps::new(self, vec![lane.clone()]);
        self.prefetch(b, &first, &0.into())?;
        b.when(works, |b| steps.load(b))?;
        b.repeat((&first, &last), 1, |b, index| {
            b.repeat((&0.into(), &(plan.tile - 1).into()), WARP, |b, round| {
                self.begin(b, &index, &(&index - &first));
                b.when(collects, |b| self.collect(b, &(&index - &tiles.first_shell), &(&round + &lane)))?;
                let is_first = b.compare(&round, Comparison::Equal, &0.into());
                b.when(is_first, |b| -> Result<()> {
                    self.mover().arrive(b);
                    Ok(())
                })?;
                Barrier::build(&mut b.rw);
                b.when(is_first, |b| {
                    let is_last = b.compare(&index, Comparison::Equal, &last);
                    let next = b.select(is_last, &shell, &(&index + 1));
                    self.prefetch(b, &next, &(&(&index + 1) - &first))
                })?;
                self.begin(b, &index, &(&index - &first));
                b.when(works, |b| steps.update(b, &round))
            })
        })?;
        let count = b.max(&(&(&last + 1) - &first), &0.into());
        self.begin(b, &shell, &count);
        self.mover().arrive(b);
        Barrier::build(&mut b.rw);
        b.when(works, |b| {
            steps.finish_vector(b)?;
            steps.store(b, |_| true)
        })
    }

    /// The letter with the first pivot of a step, which is `within` those of the tile that has this ticket.
    fn letter(&self, ticket: &Linear, within: &Linear) -> Linear {
        &(&(ticket * self.plan.tile) + within) * self.plan.pivot_operands().len() as i64
    }

    /// Waits for the pivots of a step, and puts them in their buffers.
    fn collect(&self, b: &mut Builder, ticket: &Linear, within: &Linear) -> Result<()> {
        for (position, number) in (0..).zip(self.plan.pivot_operands()) {
            let ty = self.homes.model.arrays[self.plan.operands[number].access.array].element;
            let value = self.task.collect(b, &(&self.letter(ticket, within) + position), ty);
            let place = &b.term(&(&Term::from(self.stage) * self.plan.tile))? + within;
            let place = b.value(&place);
            memref::store(&mut b.rw, value, self.task.shared[number], &[place]);
        }
        Ok(())
    }
}

impl Steps<'_> {
    /// Runs the steps that finish the tile.
    ///
    /// An element is put aside as it becomes final, and its register may then be spoilt. So every lane can act as if
    /// it had the pivot and then as if it came after it, and no choice between values lengthens the chain.
    fn finish_vector(&self, b: &mut Builder) -> Result<()> {
        let (block, plan) = (self.block, self.block.plan);
        let (step, element) = (Term::from(plan.coordinates[STEP]), Term::from(plan.coordinates[1]));
        let (at_pivot, after_pivot) = (step.equals(&element), step.below(&element));
        let unrolled = UNROLLED / self.slots.len() as i64;
        self.with_running(b, &block.known(&[1]), Some([&at_pivot, &after_pivot]), |b, running| {
            for (round, slot) in (0..).zip(&self.slots) {
                let owned = (0..plan.owned.len()).map(|owned| self.register(Use::Own(owned), slot)).collect_vec();
                let aside = owned.iter().map(|register| Register(register.0, self.slots.len())).collect_vec();
                owned.iter().zip(&aside).for_each(|(from, to)| to.copy(b, *from));
                b.repeat((&0.into(), &(WARP - 1).into()), unrolled, |b, first| {
                    let first = b.bounded(&first, WARP - unrolled);
                    let mut steps = (0..unrolled).map(|next| Step { round, within: &first + next });
                    steps.try_for_each(|step| self.finish_one(b, running, &step, (&owned, &aside)))
                })?;
                owned.iter().zip(&aside).for_each(|(to, from)| to.copy(b, *from));
                let letter = block.letter(&block.task.ticket, &(&self.thread[0] + round * WARP));
                for (position, number) in (0..).zip(plan.pivot_operands()) {
                    let value = owned[plan.owned_index(plan.operands[number].access.array).unwrap_or(0)].get(b);
                    block.task.post(b, &(&letter + position), value);
                }
            }
            Ok(())
        })
    }

    /// `owned` are the registers with the round's elements.
    fn finish_one(
        &self,
        b: &mut Builder,
        running: &[Running],
        step: &Step,
        (owned, aside): (&[Register], &[Register]),
    ) -> Result<()> {
        let (plan, slots) = (self.block.plan, &self.slots[step.round as usize..]);
        let (last, updates) = running.split_at(running.partition_point(|one| !one.stage.is_update));
        let (pivots, constants): (Vec<_>, Vec<_>) =
            self.operands_of(running).into_iter().partition(|&number| plan.operands[number].pivot.is_some());
        self.fetch(b, &constants, step)?;
        let before = owned.iter().map(|register| register.get(b)).collect_vec();
        self.run(b, last, step, &slots[..1])?;
        let (lane, width) = (b.value_as(&step.within, Type::I32), b.constant(Attr::int(&b.rw, WARP, Type::I32)));
        for number in pivots {
            let value = owned[plan.owned_index(plan.operands[number].access.array).unwrap_or(0)].get(b);
            let pivot = Shuffle::build(&mut b.rw, ShuffleMode::Idx, value, lane, width).shuffled(&b.rw);
            self.register(Use::Operand(number), &[0]).set(b, pivot);
        }
        let has_pivot = b.compare(&self.thread[0], Comparison::Equal, &step.within);
        let has_pivot = b.boolean(has_pivot);
        for ((register, aside), before) in owned.iter().zip(aside).zip(before) {
            let (new, old) = (register.get(b), aside.get(b));
            let kept = arith::Select::emit(&mut b.rw, has_pivot, new, old);
            aside.set(b, kept);
            register.set(b, before);
        }
        self.run(b, updates, step, slots)
    }
}
