//! Fills and drains tiles. A thread copies its own registers; a block copies a shared tile together, neighbouring
//! threads taking neighbouring pieces of a row, so that the accesses to global memory coalesce.

use itertools::Itertools;
use terrace_core::prelude::{Type, Value};

use super::block::Block;
use super::builder::{Builder, Truth};
use super::jam::{Slot, partition};
use super::linear::Linear;
use super::memory::Kind;
use super::statement::Target;
use crate::isl::{Comparison, Expr, Formula, Result, Term, Var};
use crate::kernel::{SharedTile, Storage, TileId};
use crate::model::{Access, ArrayId};

/// Whether a copy tests each element before it touches the array, or takes wide pieces without a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guards {
    Always,
    /// The caller has made sure that the whole tile is wanted, and that the array is aligned.
    Never,
    /// Both versions, and a test between them.
    UnlessWhole,
}

/// The elements of a tile that one thread copies.
struct Share {
    array: ArrayId,
    /// Each names an element. The last may be past the end of the tile, which is what the conditions test.
    rounds: Vec<(Truth, Vec<Slot>)>,
    /// The variables that the slots set, and the values that they have over the block.
    vars: Vec<Var>,
    window: Formula,
    /// The subscripts of the element in the array.
    element: Vec<Term>,
    /// How many neighbours in a row follow one another among the slots.
    width: i64,
    in_tile: Target,
}

impl Share {
    fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.rounds.iter().flat_map(|(_, slots)| slots)
    }
}

impl Block<'_> {
    pub fn fill(&self, b: &mut Builder, tile: TileId, known: &Formula, guards: Guards) -> Result<()> {
        let values = self.fetch(b, tile, known, guards)?;
        self.commit(b, tile, &mut &values[..])
    }

    /// Loads this thread's share of a tile from its array. An element that is not wanted is zero.
    pub fn fetch(&self, b: &mut Builder, id: TileId, known: &Formula, guards: Guards) -> Result<Vec<Value>> {
        let (tile, share) = (&self.plan.tiles[id], self.share(b, id)?);
        let element = self.homes.model.arrays[tile.array].element;
        let wanted = tile.fill.clone().unwrap_or_else(Formula::never);
        let types = vec![element; share.slots().count()];
        self.copy(b, &share, (&wanted, known, guards), &types, |b, truth, slots, in_array| {
            b.branch(truth, &vec![element; slots.len()], |b, holds| {
                if !holds {
                    return Ok(vec![b.zero(element); slots.len()]);
                }
                let addresses = in_array.addresses(b, slots);
                Ok(b.load(in_array.buffer, &addresses))
            })
        })
    }

    /// Stores what [`fetch`](Self::fetch) loaded in the tile, taking it from the front of `fetched`.
    pub fn commit(&self, b: &mut Builder, id: TileId, fetched: &mut &[Value]) -> Result<()> {
        let share = self.share(b, id)?;
        let values = fetched.split_off(..share.slots().count()).unwrap_or_default();
        share.rounds.iter().try_for_each(|(is_inside, slots)| {
            b.when(*is_inside, |b| {
                let addresses = share.in_tile.addresses(b, slots);
                b.store(share.in_tile.buffer, &addresses, &slots.iter().map(|slot| values[slot.index]).collect_vec());
                Ok(())
            })
        })
    }

    pub fn drain(&self, b: &mut Builder, id: TileId, known: &Formula) -> Result<()> {
        let share = self.share(b, id)?;
        let wanted = self.plan.tiles[id].drain.clone().unwrap_or_else(Formula::never);
        self.copy(b, &share, (&wanted, known, Guards::UnlessWhole), &[], |b, truth, slots, in_array| {
            b.when(truth, |b| -> Result<()> {
                let (from, to) = (share.in_tile.addresses(b, slots), in_array.addresses(b, slots));
                let values = b.load(share.in_tile.buffer, &from);
                b.store(in_array.buffer, &to, &values);
                Ok(())
            })?;
            Ok(Vec::new())
        })?;
        Ok(())
    }

    /// Calls `transfer` on each set of slots that are wanted under one condition. Returns what it gives, by slot.
    fn copy(
        &self,
        b: &mut Builder,
        share: &Share,
        (wanted, known, guards): (&Formula, &Formula, Guards),
        types: &[Type],
        transfer: impl Fn(&mut Builder, Truth, &[Slot], &Target) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let subscripts = share.element.iter().cloned().map(Some).collect_vec();
        let version = |b: &mut Builder, is_whole: bool, known: &Formula| {
            let in_array = self.homes.target(share.array, &subscripts, if is_whole { share.width } else { 1 })?;
            let condition = if is_whole { Expr::Int(1) } else { wanted.to_expr(&(known & &share.window))? };
            let mut values = Vec::new();
            for (is_inside, slots) in &share.rounds {
                let is_wanted = |slot: &Slot| {
                    let truth = b.truth(&condition, &slot.locals);
                    b.and(*is_inside, truth)
                };
                for (truth, slots) in partition(slots, is_wanted) {
                    values.extend(slots.iter().map(|slot| slot.index).zip(transfer(b, truth, &slots, &in_array)?));
                }
            }
            Ok(values.into_iter().sorted_by_key(|&(index, _)| index).map(|(_, value)| value).collect())
        };
        // For one element, the test for a whole tile would cost what it saves.
        if guards == Guards::UnlessWhole && share.slots().count() > 1 {
            let whole = known.where_covered(std::slice::from_ref(wanted), &share.window, &share.vars);
            self.versions(b, (&whole, &[(share.array, share.width)]), known, types, version)
        } else {
            version(b, guards == Guards::Never, known)
        }
    }

    fn share(&self, b: &mut Builder, id: TileId) -> Result<Share> {
        let tile = &self.plan.tiles[id];
        match &tile.storage {
            Storage::Shared(shared) => self.share_of_block(b, id, shared),
            Storage::Registers { element } => Ok(Share {
                array: tile.array,
                rounds: vec![(Truth::Known(true), self.slots.clone())],
                vars: self.plan.body.point.clone(),
                window: self.plan.mapping.in_tile(),
                element: element.clone(),
                width: self.width(&Access::new(tile.array, false, element.iter().cloned(), b.rw.loc))?,
                in_tile: self.register_target(id),
            }),
        }
    }

    fn share_of_block(&self, b: &mut Builder, id: TileId, shared: &SharedTile) -> Result<Share> {
        let (width, threads) = (shared.layout.copy_width, self.plan.mapping.threads());
        let (pieces, last) = (shared.volume() / width, shared.extents.len() - 1);
        let starts: Vec<Linear> = shared.extents.iter().map(|extent| b.term(&extent.start)).try_collect()?;
        // Leading dimensions of length one need no coordinate.
        let flat = shared.extents[..last].iter().take_while(|extent| extent.length == 1).count();
        let size = |dim: usize| Linear::from(shared.extents[dim].length / if dim == last { width } else { 1 });
        let sizes = (flat..=last).map(size).collect_vec();

        let mut rounds: Vec<(Truth, Vec<Slot>)> = Vec::new();
        for (round, first) in (0..pieces).step_by(threads as usize).enumerate() {
            let piece = &self.thread + first;
            let mut offsets = [vec![Linear::from(0); flat], b.unravel(&piece, &sizes)].concat();
            offsets[last] = &offsets[last] * width;
            let slot = |lane: i64| {
                let subscript = |dim: usize| &(&starts[dim] + &offsets[dim]) + if dim == last { lane } else { 0 };
                let locals = shared.element.iter().copied().zip((0..=last).map(subscript)).collect();
                Slot { index: round * width as usize + lane as usize, locals }
            };
            let is_inside = if first + threads <= pieces {
                Truth::Known(true)
            } else {
                b.compare(&piece, Comparison::Below, &pieces.into())
            };
            match rounds.last_mut() {
                Some((so_far, slots)) if *so_far == is_inside => slots.extend((0..width).map(slot)),
                _ => rounds.push((is_inside, (0..width).map(slot).collect())),
            }
        }
        let element = shared.element.iter().map(|&var| Term::from(var)).collect_vec();
        let window = shared.window();
        let mut in_tile = self.shared_target(id, shared, &element)?;
        in_tile.buffer.kind = Kind::Plain;
        Ok(Share {
            array: self.plan.tiles[id].array,
            rounds,
            vars: shared.element.clone(),
            window,
            element,
            width,
            in_tile,
        })
    }
}
