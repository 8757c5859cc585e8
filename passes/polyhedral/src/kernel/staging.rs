//! Cuts a kernel's body into steps, with each tile filled and drained around the largest part that it can serve.

use itertools::Itertools;

use super::promotion::Promotion;
use super::{BlockLoop, Choices, Compute, Plan, Scope, Step, Storage, TileId};
use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Access, Model};
use crate::nest::{self, Nest};

/// The most iterations, over all its loops, of a nest that is staged whole, unless a strip has more.
const MOST_SHORT_ITERATIONS: i64 = 32;
/// The most 32-bit registers of a thread that hold the next iteration's tiles, counting their padding.
const MOST_PREFETCHED_WORDS: i64 = 72;

/// The most conjunctions in the range of a loop that a block runs together.
const MOST_CASES: usize = 3;

/// Adds the tiles to `plan`, and returns the steps, which lack barriers.
pub fn stage(model: &Model, plan: &mut Plan, choices: &Choices) -> Result<Vec<Step>> {
    let scope = Scope { window: plan.mapping.in_tile(), uniform: Vec::new(), is_strip: false };
    let order = plan.body.order.clone();
    let mut stager = Stager { model, plan, choices };
    let mut steps = stager.scope(&order, &scope)?;
    stager.prefetch(&mut steps)?;
    Ok(steps)
}

struct Stager<'a> {
    model: &'a Model,
    plan: &'a mut Plan,
    choices: &'a Choices,
}

impl Stager<'_> {
    fn scope(&mut self, nests: &[Nest<usize>], scope: &Scope) -> Result<Vec<Step>> {
        let parts = nests.chunk_by(|a, b| matches!((a, b), (Nest::Leaf(_), Nest::Leaf(_)))).collect_vec();
        let long_loops = if scope.is_strip { Vec::new() } else { self.long_loops(nests)? };
        let statements = parts.iter().map(|part| nest::leaves(part).copied().collect()).collect_vec();
        let (model, choices) = (self.model, self.choices);
        let chosen = Promotion { model, plan: self.plan, choices, scope, parts: &statements, long_loops: &long_loops }
            .choose()?;
        let first_tile = self.plan.tiles.len();
        for (references, choice) in chosen {
            match choice {
                Ok(tile) => {
                    self.plan
                        .promoted
                        .extend(references.into_iter().map(|reference| (reference, self.plan.tiles.len())));
                    self.plan.tiles.push(tile);
                }
                Err(why) => self.plan.unpromoted.extend(references.into_iter().map(|reference| (reference, why))),
            }
        }
        let tiles = first_tile..self.plan.tiles.len();

        let mut steps = tiles.clone().filter(|&id| self.plan.tiles[id].fill.is_some()).map(Step::Fill).collect_vec();
        match parts[..] {
            [[Nest::Loop(counter, body)]] if !long_loops.is_empty() && self.is_dense(*counter, body)? => {
                steps.push(self.long_loop(nests, *counter, body, scope)?);
            }
            [_] => steps.push(self.compute(nests, scope)?),
            _ => {
                for part in parts {
                    steps.extend(self.scope(part, scope)?);
                }
            }
        }
        steps.extend(tiles.filter(|&id| self.plan.tiles[id].drain.is_some()).map(Step::Drain));
        Ok(steps)
    }

    /// Has the block run a loop together, if that lets something be promoted inside: in strips if it is the
    /// innermost long loop, and else an iteration at a time.
    fn long_loop(&mut self, whole: &[Nest<usize>], counter: Var, body: &[Nest<usize>], scope: &Scope) -> Result<Step> {
        let mut inside = scope.clone();
        let (block_counter, nests) = if let Some(iterations) = self.iterations(body)? {
            let (strip, length) = (Var::fresh(), 1 << (self.plan.mapping.strip / iterations).max(1).ilog2());
            inside.window = &scope.window & &Term::from(counter).within(&(&Term::from(strip) * length), length);
            inside.is_strip = true;
            (strip, whole)
        } else {
            inside.uniform.push(counter);
            (counter, body)
        };
        // An iteration without work does no harm, and the exact bounds of a union can take isl very long.
        let busy = Formula::any(nest::leaves(body).map(|&statement| {
            let local = &self.plan.body.statements[statement];
            (&local.domain & &inside.window).exists(&[inside.inner(local), &self.plan.body.point].concat())
        }));
        let range = busy.cover(&[block_counter])?;
        if range.cases()? > MOST_CASES {
            return self.compute(whole, scope);
        }
        let tiles_before = self.plan.tiles.len();
        let steps = self.scope(nests, &inside)?;
        if self.plan.tiles.len() == tiles_before {
            return self.compute(whole, scope);
        }
        let whole =
            if inside.is_strip { self.whole_strips(block_counter, &range, body, &inside)? } else { Formula::never() };
        Ok(Step::Loop(BlockLoop { counter: block_counter, range, whole, prefetches: false, body: steps }))
    }

    /// The strips in `range` of which each point runs every iteration, if they are an interval.
    fn whole_strips(&self, strip: Var, range: &Formula, body: &[Nest<usize>], scope: &Scope) -> Result<Formula> {
        let locals = nest::leaves(body).map(|&statement| &self.plan.body.statements[statement]).collect_vec();
        let iterations = locals.iter().map(|local| local.padded_domain.exists(&scope.inner(local)[1..])).collect_vec();
        let varying = [&self.plan.body.point[..], &scope.inner(locals[0])[..1]].concat();
        let whole = range.where_covered(&iterations, &scope.window, &varying);
        if whole.cases()? > MOST_CASES {
            return Ok(Formula::never());
        }
        let between = &whole.minimum(strip).at_most(&strip.into()) & &Term::from(strip).at_most(&whole.maximum(strip));
        Ok(if between.implies(&whole)? { whole } else { Formula::never() })
    }

    fn long_loops(&self, nests: &[Nest<usize>]) -> Result<Vec<Var>> {
        let mut long = Vec::new();
        for nest in nests.chunks(1) {
            if let [Nest::Loop(counter, body)] = nest
                && self.iterations(nest)?.is_none()
            {
                long.push(*counter);
                long.extend(self.long_loops(body)?);
            }
        }
        Ok(long)
    }

    /// The most instances that one statement of `nests` has at a point, or `None` if a loop is long.
    fn iterations(&self, nests: &[Nest<usize>]) -> Result<Option<i64>> {
        let mut most = 1;
        for placed in nest::placed(nests) {
            let mut iterations = 1;
            for &counter in &placed.loops {
                let trips = self.plan.body.statements[*placed.leaf].trips(counter)?;
                if trips > self.plan.mapping.strip
                    || iterations * trips > MOST_SHORT_ITERATIONS.max(self.plan.mapping.strip)
                {
                    return Ok(None);
                }
                iterations *= trips;
            }
            most = most.max(iterations);
        }
        Ok(Some(most))
    }

    /// Whether neighbouring points run much the same iterations, so that few threads idle in each of the block's.
    fn is_dense(&self, counter: Var, body: &[Nest<usize>]) -> Result<bool> {
        for &statement in nest::leaves(body) {
            let local = &self.plan.body.statements[statement];
            let deeper = local.loops.iter().copied().skip_while(|&outer| outer != counter).skip(1).collect_vec();
            let first = local.padded_domain.exists(&deeper).minimum(counter);
            for axis in self.plan.mapping.axes.iter().filter(|axis| axis.tile() > 1) {
                if first.slope(axis.point)?.is_some_and(|slope| slope.abs() > 1) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn compute(&self, nests: &[Nest<usize>], scope: &Scope) -> Result<Step> {
        let mut padded = self.plan.mapping.points_per_thread() > 1;
        for &statement in nest::leaves(nests) {
            padded = padded && self.can_pad(statement)?;
        }
        Ok(Step::Compute(Compute { nests: nests.to_vec(), scope: scope.clone(), padded }))
    }

    fn can_pad(&self, statement: usize) -> Result<bool> {
        let local = &self.plan.body.statements[statement];
        let harmless = local.accesses.iter().enumerate().all(|(index, access)| {
            match self.plan.promoted.get(&(statement, index)).map(|&tile| &self.plan.tiles[tile]) {
                Some(tile) => matches!(tile.storage, Storage::Registers { .. }) || tile.drain.is_none(),
                None => self.plan.private.contains(&access.array) && self.model.arrays[access.array].is_scalar(),
            }
        });
        if !harmless || !self.model.statements[local.id].speculatable {
            return Ok(false);
        }
        // Past the edge the loops must still end, and the subscripts still be the ones that the tiles were sized for.
        let subscripts = local.accesses.iter().flat_map(Access::known_subscripts);
        let defined = Formula::all(local.fixed.iter().map(|(_, value)| value).chain(subscripts).map(Term::defined));
        Ok(local.padded_domain.implies(&defined)? && local.padded_domain.bounds(&local.loops)?)
    }

    /// Where there is room, loads each strip's read-only tiles while the strip before it is computed.
    fn prefetch(&mut self, steps: &mut [Step]) -> Result<()> {
        for step in steps {
            let Step::Loop(block_loop) = step else { continue };
            let [fills @ .., Step::Compute(_)] = &block_loop.body[..] else {
                self.prefetch(&mut block_loop.body)?;
                continue;
            };
            let tiles: Option<Vec<TileId>> = fills.iter().map(|step| self.read_only_shared_fill(step)).collect();
            let Some(tiles) = tiles.filter(|tiles| !tiles.is_empty()) else { continue };
            let bytes: i64 = tiles.iter().map(|&tile| self.plan.tiles[tile].shared_bytes(self.model)).sum();
            let fits = self.plan.shared_bytes(self.model) + bytes <= self.choices.shared_bytes;
            let has_whole_strips = !block_loop.whole.is_never()?;
            if fits && has_whole_strips && bytes / 4 / self.plan.mapping.threads() <= MOST_PREFETCHED_WORDS {
                for &tile in &tiles {
                    if let Storage::Shared(shared) = &mut self.plan.tiles[tile].storage {
                        shared.double_buffered = true;
                    }
                }
                block_loop.prefetches = true;
            }
        }
        Ok(())
    }

    fn read_only_shared_fill(&self, step: &Step) -> Option<TileId> {
        let &Step::Fill(id) = step else { return None };
        let tile = &self.plan.tiles[id];
        (matches!(tile.storage, Storage::Shared(_)) && !self.plan.writes(tile.array)).then_some(id)
    }
}
