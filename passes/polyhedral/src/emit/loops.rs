//! The loops that a block runs together. The whole strips get a loop of their own, with no tests in it for the end of
//! the range; where the tiles are whole and aligned as well, it has no tests at all.

use itertools::Itertools;
use terrace_gpu::Barrier;

use super::block::Block;
use super::builder::Builder;
use super::copies::Guards;
use super::linear::Linear;
use crate::isl::{Comparison, Formula, Result};
use crate::kernel::{BlockLoop, Step, Storage};

impl Block<'_> {
    pub fn block_loop(&self, b: &mut Builder, block_loop: &BlockLoop, known: &Formula) -> Result<()> {
        let &BlockLoop { counter, ref range, ref whole, .. } = block_loop;
        let (runs, has_whole) = (range.exists(&[counter]), whole.exists(&[counter]));
        let condition = b.formula(&runs, known)?;
        b.when(condition, |b| {
            let (here, in_range) = (known & &runs, known & &range.hull());
            let (first, last) = b.bounds(range, counter, &here)?;
            if (&here & &has_whole).is_never()? {
                return self.plain_loop(b, block_loop, (&first, &last), &in_range, Guards::UnlessWhole);
            }
            let is_whole_somewhere = b.formula(&has_whole, &here)?;
            let (first_whole, last_whole) = b.bounds(whole, counter, &(&here & &has_whole))?;
            let head_end = b.select(is_whole_somewhere, &(&first_whole + -1), &(&first + -1));
            let tail_start = b.select(is_whole_somewhere, &(&last_whole + 1), &first);

            if !(&here & &has_whole).implies(&whole.minimum(counter).equals(&range.minimum(counter)))? {
                self.plain_loop(b, block_loop, (&first, &head_end), &in_range, Guards::Always)?;
            }
            b.when(is_whole_somewhere, |b| {
                if block_loop.prefetches {
                    self.pipelined_loop(b, block_loop, (&first_whole, &last_whole), &(known & &has_whole))
                } else {
                    self.plain_loop(b, block_loop, (&first_whole, &last_whole), &(known & whole), Guards::UnlessWhole)
                }
            })?;
            if !here.implies(&whole.maximum(counter).equals(&range.maximum(counter)))? {
                self.plain_loop(b, block_loop, (&tail_start, &last), &in_range, Guards::Always)?;
            }
            Ok(())
        })
    }

    fn plain_loop(
        &self,
        b: &mut Builder,
        block_loop: &BlockLoop,
        bounds: (&Linear, &Linear),
        known: &Formula,
        guards: Guards,
    ) -> Result<()> {
        b.repeat(bounds, 1, |b, iteration| {
            b.bind(block_loop.counter, iteration);
            b.bind(self.stage, 0.into());
            self.steps(b, &block_loop.body, known, guards)
        })
    }

    /// Each iteration loads the next one's tiles into registers, computes from one copy of the tiles, and then stores
    /// the loaded ones in the other copy. The loads have the whole computation to arrive in, and one barrier is enough.
    fn pipelined_loop(
        &self,
        b: &mut Builder,
        block_loop: &BlockLoop,
        (first, last): (&Linear, &Linear),
        known: &Formula,
    ) -> Result<()> {
        let &BlockLoop { counter, ref whole, ref body, .. } = block_loop;
        let tiles =
            body.iter().filter_map(|step| if let Step::Fill(tile) = step { Some(*tile) } else { None }).collect_vec();
        let (mut unguarded, mut widths) = (known.clone(), Vec::new());
        for tile in tiles.iter().map(|&tile| &self.plan.tiles[tile]) {
            let (Storage::Shared(shared), Some(wanted)) = (&tile.storage, &tile.fill) else { continue };
            let unwanted = (&shared.window() & whole).without(wanted);
            unguarded = unguarded.without(&unwanted.exists(&[&shared.element[..], &[counter]].concat()));
            widths.push((tile.array, shared.layout.copy_width));
        }
        self.versions(b, (&unguarded, &widths), known, &[], |b, is_fast, known| {
            let (known, guards) = (known & whole, if is_fast { Guards::Never } else { Guards::Always });
            let fetch = |b: &mut Builder, iteration: Linear| {
                b.bind(counter, iteration);
                tiles.iter().map(|&tile| self.fetch(b, tile, &known, guards)).flatten_ok().collect::<Result<Vec<_>>>()
            };
            let commit = |b: &mut Builder, fetched: Vec<_>, stage: Linear| -> Result<()> {
                b.bind(self.stage, stage);
                let mut values = &fetched[..];
                tiles.iter().try_for_each(|&tile| self.commit(b, tile, &mut values))?;
                Barrier::build(&mut b.rw);
                Ok(())
            };
            let fetched = fetch(b, first.clone())?;
            let types = b.rw.types_of(&fetched);
            commit(b, fetched, 0.into())?;
            b.repeat((first, last), 1, |b, iteration| {
                let (has_next, stage) =
                    (b.compare(&iteration, Comparison::Below, last), b.modulo(&(&iteration - first), &2.into()));
                let fetched = b.branch(has_next, &types, |b, has_next| {
                    if has_next { fetch(b, &iteration + 1) } else { Ok(types.iter().map(|&ty| b.zero(ty)).collect()) }
                })?;
                b.bind(counter, iteration);
                b.bind(self.stage, stage.clone());
                let mut work = body.chunks(1).filter(|step| matches!(step, [Step::Compute(_)]));
                work.try_for_each(|step| self.steps(b, step, &known, guards))?;
                commit(b, fetched, &Linear::from(1) - &stage)
            })?;
            Ok(Vec::new())
        })?;
        Ok(())
    }
}
