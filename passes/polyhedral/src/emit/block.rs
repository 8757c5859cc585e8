//! The steps of a block: its loops, barriers and computations.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::{Type, Value};
use terrace_gpu::Barrier;

use super::builder::{Builder, Truth};
use super::copies::Guards;
use super::homes::Homes;
use super::jam::{self, Items, Slot};
use super::linear::Linear;
use super::memory::{Buffer, Kind};
use super::statement::{StatementEmitter, Target};
use crate::isl::{self, Expr, Formula, Result, Scanned, Term, Var};
use crate::kernel::device::VECTOR_BYTES;
use crate::kernel::{Compute, Local, Plan, Reference, SharedTile, Step, Storage, TileId};
use crate::model::{Access, ArrayId};
use crate::nest;

/// Without a loop to share, points are run this many at a time, which bounds the registers that their values take.
const POINTS_AT_A_TIME: usize = 16;

pub struct Block<'a> {
    pub homes: &'a Homes<'a>,
    pub plan: &'a Plan,
    /// The buffer of each tile, and of each private temporary.
    pub tiles: Vec<Value>,
    pub temporaries: FxHashMap<ArrayId, Value>,
    /// The number of the thread in its block.
    pub thread: Linear,
    pub slots: Vec<Slot>,
    /// Which copy of the double-buffered tiles is meant.
    pub stage: Var,
}

impl Block<'_> {
    pub fn run(&self, b: &mut Builder, known: &Formula) -> Result<()> {
        if has_padding(&self.plan.steps) {
            self.clear_registers(b);
        }
        self.steps(b, &self.plan.steps, known, Guards::UnlessWhole)
    }

    /// Gives the inactive points something defined to compute with, as a fill would.
    fn clear_registers(&self, b: &mut Builder) {
        let arrays = &self.homes.model.arrays;
        let tiles = self
            .plan
            .tiles
            .iter()
            .zip(&self.tiles)
            .filter(|(tile, _)| matches!(tile.storage, Storage::Registers { .. }) && tile.fill.is_none());
        let scalars = self.plan.private.iter().filter(|&&array| arrays[array].is_scalar());
        let addresses = self.slots.iter().map(|slot| vec![Linear::from(slot.index as i64)]).collect_vec();
        for (array, buffer) in
            tiles.map(|(tile, buffer)| (tile.array, buffer)).chain(scalars.map(|a| (*a, &self.temporaries[a])))
        {
            let zeros = vec![b.zero(arrays[array].element); addresses.len()];
            b.store(Buffer::new(*buffer, Kind::Registers), &addresses, &zeros);
        }
    }

    /// `guards` is for the tiles that the steps fill.
    pub fn steps(&self, b: &mut Builder, steps: &[Step], known: &Formula, guards: Guards) -> Result<()> {
        steps.iter().try_for_each(|step| match step {
            Step::Fill(tile) => self.fill(b, *tile, known, guards),
            Step::Drain(tile) => self.drain(b, *tile, known),
            Step::Barrier => {
                Barrier::build(&mut b.rw);
                Ok(())
            }
            Step::Compute(compute) => self.compute(b, compute, known),
            Step::Loop(block_loop) => self.block_loop(b, block_loop, known),
        })
    }

    /// Emits `version` for blocks where `full` holds and the arrays are aligned for accesses of these widths, and
    /// again for the others. It is told which it is, and what is known there.
    pub fn versions(
        &self,
        b: &mut Builder,
        (full, widths): (&Formula, &[(ArrayId, i64)]),
        known: &Formula,
        types: &[Type],
        mut version: impl FnMut(&mut Builder, bool, &Formula) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let mut fast = b.formula(full, known)?;
        for &(array, width) in widths.iter().filter(|&&(_, width)| width > 1) {
            let aligned = b.is_aligned(self.homes.memref(array), width, self.homes.model.arrays[array].element_bytes);
            fast = b.and(fast, aligned);
        }
        let known_if_fast = if fast == Truth::Known(false) { known.clone() } else { known & full };
        b.branch(fast, types, |b, is_fast| version(b, is_fast, if is_fast { &known_if_fast } else { known }))
    }

    /// How many of a thread's neighbouring points one access to the array itself can serve.
    pub fn width(&self, access: &Access) -> Result<i64> {
        let array = &self.homes.model.arrays[access.array];
        let mut width = 1;
        for axis in self.plan.mapping.axes.iter().filter(|axis| axis.vector > 1) {
            let fitting = (1_i64 << axis.vector.trailing_zeros()).min(VECTOR_BYTES / array.element_bytes);
            if access.is_regular() && array.allows_vectors(fitting) && access.is_contiguous_along(axis.point)? {
                width = width.max(fitting);
            }
        }
        Ok(width)
    }

    fn compute(&self, b: &mut Builder, compute: &Compute, known: &Formula) -> Result<()> {
        let Compute { nests, scope, padded } = compute;
        let (body, placed) = (&self.plan.body, nest::placed(nests));
        let (mut items, mut covered, mut widths) = (Vec::new(), Vec::new(), Vec::new());
        for placed in &placed {
            let local = &body.statements[*placed.leaf];
            let domain = if *padded { &local.padded_domain } else { &local.domain };
            covered.push((domain & &scope.window).exists(&placed.loops));
            items.push(Scanned {
                domain: domain & &scope.window,
                iterators: placed.loops.clone(),
                time: placed.time(nest::depth(nests)),
            });
            for (index, access) in local.accesses.iter().enumerate() {
                if !self.plan.promoted.contains_key(&(*placed.leaf, index)) {
                    widths.push((access.array, self.width(access)?));
                }
            }
        }
        // With one point, the test for a full tile would cost what it saves.
        let in_tile = self.plan.mapping.in_tile();
        let full =
            if self.slots.len() > 1 { known.where_covered(&covered, &in_tile, &body.point) } else { Formula::never() };
        let at_a_time = if nest::depth(nests) == 0 { POINTS_AT_A_TIME } else { self.slots.len() };
        self.versions(b, (&full, &widths), known, &[], |b, is_fast, known| {
            let code = isl::scan(&items, &(known & &in_tile))?;
            let statements =
                Statements(placed.iter().map(|placed| self.statement(*placed.leaf, is_fast)).try_collect()?);
            b.scoped(|b| self.slots.chunks(at_a_time).try_for_each(|slots| jam::jam(b, &code, slots, &statements)))?;
            Ok(Vec::new())
        })?;
        Ok(())
    }

    fn statement(&self, index: usize, is_aligned: bool) -> Result<(StatementEmitter<'_>, Vec<(Var, Expr)>)> {
        let Local { id, fixed, accesses, .. } = &self.plan.body.statements[index];
        let targets = (0..accesses.len()).map(|access| self.target((index, access), is_aligned)).try_collect()?;
        let emitter = StatementEmitter {
            statement: &self.homes.model.statements[*id],
            targets,
            invariants: self.homes.invariants,
        };
        Ok((emitter, fixed.iter().map(|(var, value)| Ok((*var, value.to_expr()?))).collect::<Result<_>>()?))
    }

    fn target(&self, reference: Reference, is_aligned: bool) -> Result<Target> {
        let access = &self.plan.body.statements[reference.0].accesses[reference.1];
        if let Some(&tile) = self.plan.promoted.get(&reference) {
            return match &self.plan.tiles[tile].storage {
                Storage::Registers { .. } => Ok(self.register_target(tile)),
                Storage::Shared(shared) => {
                    self.shared_target(tile, shared, &access.known_subscripts().cloned().collect_vec())
                }
            };
        }
        if let Some(&buffer) = self.temporaries.get(&access.array) {
            let kind = if self.homes.model.arrays[access.array].is_scalar() { Kind::Registers } else { Kind::Plain };
            let own = self.homes.model.arrays[access.array].loops();
            return Target::new(Buffer::new(buffer, kind), true, &access.subscripts[own..]);
        }
        self.homes.target(access.array, &access.subscripts, if is_aligned { self.width(access)? } else { 1 })
    }

    pub fn register_target(&self, tile: TileId) -> Target {
        Target { buffer: Buffer::new(self.tiles[tile], Kind::Registers), by_slot: true, indices: Vec::new() }
    }

    /// The place, in a shared tile, of the element with these subscripts.
    pub fn shared_target(&self, id: TileId, shared: &SharedTile, subscripts: &[Term]) -> Result<Target> {
        let tile = &self.plan.tiles[id];
        let array = &self.homes.model.arrays[tile.array];
        let widest = if array.element == Type::I1 { 1 } else { VECTOR_BYTES / array.element_bytes };
        let kind = if tile.drain.is_none() { Kind::Unchanging } else { Kind::Plain };
        let buffer = Buffer { memref: self.tiles[id], alignment: widest.min(shared.layout.alignment()), kind };
        let stage = shared.double_buffered.then(|| Term::from(self.stage));
        let offsets = shared.layout.dims.iter().map(|&dim| &subscripts[dim] - &shared.extents[dim].start);
        Target::new(buffer, false, &stage.into_iter().chain(offsets).map(Some).collect_vec())
    }
}

fn has_padding(steps: &[Step]) -> bool {
    steps.iter().any(|step| match step {
        Step::Compute(compute) => compute.padded,
        Step::Loop(block_loop) => has_padding(&block_loop.body),
        _ => false,
    })
}

/// The statements of one computation, each with the values of the iterators that a point fixes.
struct Statements<'a>(Vec<(StatementEmitter<'a>, Vec<(Var, Expr)>)>);

impl Items for Statements<'_> {
    fn run(&self, b: &mut Builder, item: usize, slots: &[Slot]) -> Result<()> {
        let (emitter, fixed) = &self.0[item];
        let slots = jam::bind(b, slots, fixed);
        emitter.emit(b, &slots)
    }

    fn size(&self, item: usize) -> Option<usize> {
        let statement = self.0[item].0.statement;
        statement.accesses.iter().all(|access| !access.opaque).then_some(statement.actions.len())
    }
}
