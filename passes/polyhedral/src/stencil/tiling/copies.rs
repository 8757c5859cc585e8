//! Copies one row of the stream between device memory and a field's ring, with neighbouring lanes on neighbouring
//! addresses. Exactly the elements that the program reads or writes are touched.

use itertools::Itertools;
use terrace_base::{memref, vector};
use terrace_core::prelude::{Type, Value};
use terrace_ptx::{CopyAsync, CopyCommit};

use super::block::Block;
use super::flow::Halo;
use super::masks::{Layout, Mask, Slab};
use super::routes::Place;
use super::words;
use super::{X, Y, Z};
use crate::emit::linear::Linear;
use crate::emit::memory::Buffer;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Result};
use crate::stencil::{Case, FieldId, Role};

/// The fewest bytes that can be copied asynchronously.
const LEAST_ASYNC_BYTES: i64 = 4;
/// The elements in one round of the loop for those that are in no whole vector.
const ELEMENTS_AT_ONCE: i64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Fill,
    Drain,
}

/// The copies of one field in one direction. Where its rows are aligned the lanes take turns with vectors, and
/// elsewhere with elements.
pub struct Copier<'a> {
    block: &'a Block<'a>,
    pub field: FieldId,
    direction: Direction,
    place: &'a Place,
    ring: Buffer,
    is_aligned: Truth,
    /// Whether blocks far from all boundaries make these copies too.
    is_in_bulk: bool,
    /// What the block has any use for, or stores, and whether that is the whole width and height of the tile.
    within: Slab,
    spans_tile: bool,
    /// What there is of the field, unless the block is far from all boundaries and the rows are aligned.
    mask: Option<Mask>,
}

/// A row in device memory, counted from the block's first, and its slot in the ring.
#[derive(Clone)]
pub struct Row {
    pub index: Linear,
    pub slot: Linear,
}

/// The first row of a thread's patch in the ring, and the index in memory of the thread's first vector of it.
struct Start {
    slot: Linear,
    lane: Linear,
    y: Linear,
    index: Linear,
}

/// Copies what there is of each row, and commits the asynchronous copies as one group.
///
/// All warps of a block get here at once, so that nothing hides the time that a branch takes. There is one for all that
/// only happens at a boundary, and the other copies can then mingle with the arithmetic that follows.
pub fn copy_rows(b: &mut Builder, rows: &[(&Copier, Row)]) -> Result<()> {
    let wanted = rows.iter().map(|(copier, row)| Some(copier.wanted(b, copier.mask.as_ref()?, row))).collect_vec();
    let mut rare = Vec::new();
    for ((copier, row), (whole, rest)) in rows.iter().zip(&wanted).filter_map(|(row, bits)| Some((row, (*bits)?))) {
        let bits = if copier.is_in_bulk { rest } else { words::or(b, whole, rest) };
        rare.push((copier, row, whole, rest, bits));
    }
    let any = rare.iter().map(|&(.., bits)| bits).reduce(|all, bits| words::or(b, all, bits));
    let has_any = any.map_or(Truth::Known(false), |bits| words::differs(b, bits, 0));
    b.when(has_any, |b| {
        rare.iter().try_for_each(|&(copier, row, whole, rest, bits)| {
            let has_any = words::differs(b, bits, 0);
            b.when(has_any, |b| copier.at_boundary(b, row, whole, rest))
        })
    })?;
    for direction in [Direction::Fill, Direction::Drain] {
        let usual = rows.iter().zip(&wanted).filter(|((copier, _), _)| copier.direction == direction);
        for ((copier, row), wanted) in usual {
            let (index, start) =
                (words::narrow(b, &row.index), copier.start(b, row, [&copier.block.lane, &copier.block.thread_row]));
            match wanted {
                Some((whole, _)) if copier.is_in_bulk => copier.vectors(b, &start, Truth::Known(true), Some(*whole))?,
                Some(_) => {}
                None => {
                    let has_row = copier.within.has_row(b, index);
                    copier.vectors(b, &start, has_row, (!copier.spans_tile).then_some(copier.within.bits))?;
                }
            }
        }
        if direction == Direction::Fill {
            CopyCommit::build(&mut b.rw);
        }
    }
    Ok(())
}

impl<'a> Copier<'a> {
    /// `None` for a field that is not in memory.
    pub fn new(
        b: &mut Builder,
        block: &'a Block,
        field: FieldId,
        direction: Direction,
        is_masked: bool,
    ) -> Option<Self> {
        let Block { sweeps, shape, pass, .. } = *block;
        let place = if direction == Direction::Fill { &pass.sources[field] } else { &pass.targets[field] }.as_ref()?;
        let vector = shape.vector(sweeps, field);
        let mut is_aligned = if is_masked { place.is_aligned } else { Truth::Known(true) };
        if let Some(length) = block.grid.wraps[X].as_ref().filter(|_| is_masked && direction == Direction::Fill) {
            let (first, rest) = (&block.origin[X], b.modulo(length, &vector.into()));
            let after_start = b.compare(&0.into(), Comparison::AtMost, first);
            let before_end = b.compare(&(first + shape.tile()[X]), Comparison::AtMost, length);
            let (is_inside, divides) = (b.and(after_start, before_end), b.compare(&rest, Comparison::Equal, &0.into()));
            let stays_aligned = b.or(is_inside, divides);
            is_aligned = b.and(is_aligned, stays_aligned);
        }
        let layout = Layout { run_bits: words::select(b, is_aligned, i64::from(vector.ilog2()), 0) };
        let halo = if direction == Direction::Fill { shape.reach(sweeps, field) } else { Halo::default() };
        Some(Self {
            block,
            field,
            direction,
            place,
            ring: block.rings[field]?,
            is_aligned,
            is_in_bulk: match direction {
                Direction::Fill => shape.interior.loads(sweeps, &shape.flow).contains(&field),
                Direction::Drain => sweeps.is_stored_in_bulk(field),
            },
            within: block.own_slab(b, layout, halo),
            spans_tile: direction == Direction::Fill && shape.flow.reach[field][Y..] == shape.flow.halo[Y..],
            mask: is_masked.then(|| Self::mask(b, block, field, direction, layout)),
        })
    }

    fn mask(b: &mut Builder, block: &Block, field: FieldId, direction: Direction, layout: Layout) -> Mask {
        let (Block { sweeps, pass, .. }, role) = (block, block.sweeps.stencil.fields[field].role);
        // A pass hands on all of a carried field that another may read or leave unwritten.
        let mut written = Vec::new();
        for region in sweeps.stencil.written(field) {
            let is_read =
                |(case, written): &(Case, Vec<_>)| case.region == region && case.is_here() && written.is_empty();
            let condition = match (role, direction) {
                (Role::Carried, _) if sweeps.early_reads[field].iter().any(is_read) => continue,
                (Role::Carried, Direction::Fill) => b.not(pass.is_first),
                (Role::Carried, Direction::Drain) => Truth::Known(true),
                (_, Direction::Fill) => continue,
                (_, Direction::Drain) => {
                    let phase = sweeps.stencil.regions[region].phase as i64;
                    let runs = b.compare(&phase.into(), Comparison::Below, &pass.steps);
                    b.and(runs, pass.is_final)
                }
            };
            written.push(block.slab(b, layout, region).only_if(b, condition));
        }
        let mut parts = vec![(written, Vec::new())];
        if role == Role::Carried {
            parts.extend(block.read_early(b, layout, field));
        } else if direction == Direction::Fill {
            let has_steps = b.compare(&0.into(), Comparison::Below, &pass.steps);
            for (read, written) in block.read_early(b, layout, field) {
                parts.push((read.into_iter().map(|slab| slab.only_if(b, has_steps)).collect(), written));
            }
        }
        Mask { parts }
    }

    fn vector(&self) -> i64 {
        self.ring.alignment
    }

    /// The bits of the whole vectors that there are of a row, and of the other elements.
    fn wanted(&self, b: &mut Builder, mask: &Mask, row: &Row) -> (Value, Value) {
        let index = words::narrow(b, &row.index);
        let (exist, within) = (mask.at(b, index), self.within.at(b, index));
        let wanted = words::and(b, exist, within);
        let mut whole = wanted;
        for doubling in 0..self.vector().ilog2() {
            let next = words::shift_right(b, whole, 1_i64 << doubling);
            whole = words::and(b, whole, next);
        }
        let firsts: i64 =
            (0..self.block.shape.patch().size()).step_by(self.vector() as usize).map(|bit| 1 << bit).sum();
        let firsts = words::select(b, self.is_aligned, firsts, 0);
        let whole = words::and(b, whole, firsts);
        let copied = words::multiply(b, whole, (1_i64 << self.vector()) - 1);
        (whole, words::without(b, wanted, copied))
    }

    fn at_boundary(&self, b: &mut Builder, row: &Row, whole: Value, rest: Value) -> Result<()> {
        // LLVM does not see that this is zero, so it keeps no registers for these addresses throughout the loop.
        let (zero, Block { lane, thread_row, shape, .. }) = (words::and(b, whole, rest), self.block);
        let thread = [(lane, shape.lanes), (thread_row, shape.thread_rows)].map(|(index, count)| {
            if count == 1 {
                return index.clone();
            }
            let word = words::narrow(b, index);
            let same = words::or(b, word, zero);
            let same = words::widen(b, same);
            b.bounded(&same, count - 1)
        });
        let start = self.start(b, row, thread.each_ref());
        let has_rest = if self.is_in_bulk { Truth::Known(true) } else { words::differs(b, rest, 0) };
        if !self.is_in_bulk {
            self.vectors(b, &start, Truth::Known(true), Some(whole))?;
        }
        b.when(has_rest, |b| {
            let copy = |b: &mut Builder, is_aligned| self.elements(b, &start, rest, is_aligned).map(|()| Vec::new());
            b.branch(self.is_aligned, &[], copy).map(drop)
        })
    }

    /// What takes a point of the halo to the element that it stands for.
    fn around(&self, b: &mut Builder, axis: usize, from_origin: &Linear) -> Linear {
        if self.mask.is_none() || self.direction == Direction::Drain {
            return 0.into();
        }
        self.block.around(b, axis, &(&self.block.origin[axis] + from_origin))
    }

    fn start(&self, b: &mut Builder, row: &Row, [lane, thread_row]: [&Linear; 2]) -> Start {
        let Block { shape, origin, .. } = self.block;
        let y = thread_row * shape.patch().height;
        let first = self.place.index(b, &[origin[Z].clone(), &origin[Y] + &y, &origin[X] + &(lane * self.vector())]);
        let index = &row.index + &self.around(b, Z, &row.index);
        let (first, rows) = (b.value(&first), b.multiply(&index, &self.place.strides[Z]));
        Start {
            slot: row.slot.clone(),
            lane: lane.clone(),
            y,
            index: Linear::of(b.value(&(&rows + &Linear::of(first)))),
        }
    }

    /// Copies the vectors whose first bits are `wanted`, or else all.
    fn vectors(&self, b: &mut Builder, start: &Start, has_row: Truth, wanted: Option<Value>) -> Result<()> {
        let (shape, vector) = (self.block.shape, self.vector());
        for (y, first) in shape.patch().points().step_by(vector as usize) {
            let is_wanted =
                wanted.map_or(Truth::Known(true), |bits| words::has_bit(b, bits, y * shape.patch().width + first));
            let is_wanted = b.and(has_row, is_wanted);
            let x = &(&start.lane * vector) + first * shape.lanes;
            self.copy(b, start, (&y.into(), &x), true, vector, is_wanted)?;
        }
        Ok(())
    }

    /// Copies the elements that have their bits set, a few in each round of a loop, which keeps the code short.
    fn elements(&self, b: &mut Builder, start: &Start, wanted: Value, is_aligned: bool) -> Result<()> {
        let (shape, patch) = (self.block.shape, self.block.shape.patch());
        let (count, run) = (patch.width.min(ELEMENTS_AT_ONCE), if is_aligned { self.vector() } else { 1 });
        b.rolled((&0.into(), &(patch.size() / count - 1).into()), |b, round| {
            let (round, rounds) = (words::disguised(b, &round), Linear::from(patch.width / count));
            let first_bit = words::narrow(b, &(&round * count));
            let bits = words::shift_right(b, wanted, first_bit);
            let (y, first) = (b.divide(&round, &rounds), &b.modulo(&round, &rounds) * count);
            (0..count).try_for_each(|next| {
                // Between two runs of a lane are those of all the others.
                let skipped = &b.divide(&(&first + next), &run.into()) * (run * (shape.lanes - 1));
                let x = &(&(&start.lane * run) + &skipped) + &(&first + next);
                let is_wanted = words::has_bit(b, bits, next);
                self.copy(b, start, (&y, &x), is_aligned, 1, is_wanted)
            })
        })
    }

    /// Copies `count` elements from column `x` of the tile on, in row `y` of the thread's patch.
    fn copy(
        &self,
        b: &mut Builder,
        start: &Start,
        (y, x): (&Linear, &Linear),
        is_aligned: bool,
        count: i64,
        is_wanted: Truth,
    ) -> Result<()> {
        let stride = if is_aligned { &1.into() } else { &self.place.strides[X] };
        let (row, beyond) = (&start.y + y, x - &(&start.lane * self.vector()));
        let (down, across) = (y + &self.around(b, Y, &row), &beyond + &self.around(b, X, x));
        let further = &b.multiply(&down, &self.place.strides[Y]) + &b.multiply(&across, stride);
        let near = [self.block.in_ring(b, self.field, [&start.slot, &row, x])];
        let (near, far) = (b.values(&near), [b.value(&(&start.index + &further))]);
        let (ring, memory) = ((self.ring.memref, &near[..]), (self.place.memref, &far[..]));
        let (element, bytes) = self.block.sweeps.elements[self.field];
        let (ty, alignment) = (Type::vector(&b.rw, &[count], element), Some(count * bytes));
        let load = |b: &mut Builder, (from, indices)| match count {
            1 => memref::load(&mut b.rw, from, indices),
            _ => vector::Load::build(&mut b.rw, from, indices, ty, None, alignment).result(&b.rw),
        };
        let drained = (self.direction == Direction::Drain).then(|| load(b, ring));
        b.when(is_wanted, |b| {
            if drained.is_none() && count * bytes >= LEAST_ASYNC_BYTES {
                CopyAsync::build(&mut b.rw, memory.0, memory.1, ring.0, ring.1, count, None);
                return Ok(());
            }
            let (value, (to, indices)) = drained.map_or_else(|| (load(b, memory), ring), |value| (value, memory));
            match count {
                1 => _ = memref::store(&mut b.rw, value, to, indices),
                _ => _ = vector::Store::build(&mut b.rw, value, to, indices, None, alignment),
            }
            Ok(())
        })
    }
}
