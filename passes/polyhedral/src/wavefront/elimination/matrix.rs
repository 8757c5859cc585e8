//! A tile of a matrix. Its pivots come from other tiles through device memory and a flag, which counts the rounds of
//! steps whose pivots are stored.
//!
//! In a factorisation, the longest chain leads from a tile on the diagonal through its neighbours to the next. Those
//! tiles pass on each round as it is complete, so they all work at once. The others save themselves the trips.

use itertools::{Itertools, izip};
use terrace_gpu::Barrier;

use super::block::Block;
use super::emit::Tiles;
use super::shape::STEP;
use super::steps::Steps;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Extent, Formula, Result, Term};
use crate::wavefront::copies::inside;
use crate::wavefront::tasks::Need;

/// How many tiles from the diagonal are on the longest chain, or soon will be.
const URGENT: i64 = 2;

/// Some rounds of the present steps, which pass between tiles together.
pub struct Rounds {
    pub first: Linear,
    pub last: Linear,
}

impl Block<'_> {
    pub fn run_matrix(&self, b: &mut Builder, tiles: &Tiles) -> Result<()> {
        let plan = self.plan;
        let place = b.unravel(&self.task.ticket, &tiles.sizes);
        let (shell, position) = (&tiles.first_shell + &place[0], &tiles.first_position + &place[1]);
        let is_near = b.compare(&position, Comparison::AtMost, &(&shell + URGENT));
        // In a batch, a multiprocessor has other work while a block waits.
        let is_urgent = b.and(Truth::Known(plan.pivots.len() == 2 && plan.batch.counters.is_empty()), is_near);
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
            let steps = Steps::new(self, self.place_of_thread(b));
            self.prefetch(b, &first, &0.into())?;
            steps.load(b)?;
            let last = b.min(&last, &(&shell + -1));
            b.repeat((&first, &last), 1, |b, index| -> Result<()> {
                let is_last = b.compare(&index, Comparison::Equal, &last);
                let (next, is_urgent) = (b.select(is_last, &shell, &(&index + 1)), b.and(is_urgent, is_last));
                self.prefetch(b, &next, &(&(&index + 1) - &first))?;
                self.begin(b, &index, &(&index - &first));
                steps.in_rounds(b, is_urgent, |b, steps, rounds| {
                    steps.block.gather(b, tiles, (&index, &tile), rounds, &[])?;
                    b.rolled((&rounds.first, &rounds.last), |b, round| steps.update(b, &(&round * plan.side)))
                })?;
                Barrier::build(&mut b.rw);
                Ok(())
            })?;
            self.begin(b, &shell, &(&(&last + 1) - &first));
            plan.pivots.iter().copied().powerset().skip(1).try_for_each(|finishing| {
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
                    steps.in_rounds(b, is_urgent, |b, steps, rounds| {
                        steps.block.gather(b, tiles, (&shell, &tile), rounds, &finishing)?;
                        steps.finish(b, rounds, &finishing)?;
                        self.task.report(b, &(&rounds.last + 1))
                    })
                })
            })
        })?;
        let is_idle = b.not(is_busy);
        b.when(is_idle, |b| self.task.report(b, &plan.rounds().into()))
    }

    fn place_of_thread(&self, b: &mut Builder) -> Vec<Linear> {
        let mut place = self.task.place_in_square(b, self.plan.side).to_vec();
        if self.plan.contiguous == 1 {
            place.reverse();
        }
        place
    }

    /// Waits for the other tiles whose pivots some rounds of the steps at `index` need, and loads those.
    fn gather(
        &self,
        b: &mut Builder,
        tiles: &Tiles,
        (index, tile): (&Linear, &[Linear]),
        rounds: &Rounds,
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
            Need { applies: Truth::Known(true), ticket, progress: &rounds.last + 1 }
        };
        let needs = foreign.iter().map(|&(_, pattern)| pattern).unique().map(need).collect_vec();
        if !needs.is_empty() {
            self.task.wait(b, &needs)?;
        }
        // A copy that computes makes its threads wait for it, so it is made once, after the others have started.
        let (late, early): (Vec<_>, Vec<_>) =
            foreign.iter().map(|&(number, _)| number).partition(|&number| plan.operands[number].is_inverted);
        let steps_from = |b: &mut Builder, round: &Linear| &self.extents[STEP].start + &b.named(&(round * plan.side));
        b.rolled((&rounds.first, &rounds.last), |b, round| {
            let steps = Extent { start: steps_from(b, &round), length: plan.side };
            let known = &known & &steps.start.within(&self.extents[STEP].start, plan.tile - plan.side + 1);
            early.iter().try_for_each(|&number| self.fill(b, number, (&steps, &Formula::always()), &known))
        })?;
        let step = Term::from(plan.coordinates[STEP]);
        let is_due = &steps_from(b, &rounds.first).at_most(&step) & &step.below(&steps_from(b, &(&rounds.last + 1)));
        late.iter().try_for_each(|&number| self.fill(b, number, (&self.extents[STEP], &is_due), &known))?;
        self.mover().arrive(b);
        Barrier::build(&mut b.rw);
        Ok(())
    }
}

impl Steps<'_> {
    /// Runs `body` for each round if the tile `is_urgent`, and otherwise for all at once.
    fn in_rounds(
        &self,
        b: &mut Builder,
        is_urgent: Truth,
        body: impl FnOnce(&mut Builder, &Steps, &Rounds) -> Result<()>,
    ) -> Result<()> {
        let most = self.block.plan.rounds() - 1;
        let last_first = b.select(is_urgent, &most.into(), &0.into());
        b.rolled((&0.into(), &last_first), |b, first| {
            let last = b.select(is_urgent, &first, &most.into());
            let [first, last] = [first, last].map(|round| b.bounded(&round, most));
            let block = &Block { task: &self.block.task.afresh(b), ..self.block.clone() };
            let steps = Steps { block, thread: block.place_of_thread(b), ..self.clone() };
            body(b, &steps, &Rounds { first, last })
        })
    }
}
