//! Copies one row of the stream between device memory and a field's ring, with neighbouring lanes on neighbouring
//! addresses. Exactly the elements that the program reads or writes are touched.

use terrace_base::{math, memref, vector};
use terrace_core::prelude::{Type, Value};
use terrace_ptx::CopyAsync;

use super::block::Block;
use super::masks::{Extents, Layout, Mask, Slab};
use super::routes::Place;
use super::words::{self, Word};
use super::{X, Y, Z};
use crate::emit::linear::Linear;
use crate::emit::memory::Buffer;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Result};
use crate::stencil::{Case, FieldId, Role};

/// The fewest bytes that can be copied asynchronously.
const LEAST_ASYNC_BYTES: i64 = 4;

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
    layout: Layout,
    /// What the block has any use for, or stores.
    within: Slab,
    /// What there is of the field, unless the block is far from all boundaries and the rows are aligned.
    mask: Option<Mask>,
}

/// A row in device memory, counted from the block's first, and its slot in the ring.
pub struct Row {
    pub index: Linear,
    pub slot: Linear,
}

/// The first row of a thread's patch in the ring, and the index in memory of the thread's first vector of it.
struct Start {
    slot: Linear,
    y: Linear,
    index: Linear,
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
        let is_aligned = if is_masked { place.is_aligned } else { Truth::Known(true) };
        let layout =
            Layout { run_bits: words::select(b, is_aligned, i64::from(shape.vector(sweeps, field).ilog2()), 0) };
        let within: Extents = match direction {
            Direction::Drain => block.own,
            Direction::Fill => {
                let rows = [(-shape.halo[Z][0]).word(b), words::add(b, block.own[Z][1], shape.halo[Z][1])];
                [rows, [0.word(b), shape.tile()[Y].word(b)], [0.word(b), shape.tile()[X].word(b)]]
            }
        };
        let (within, mask) =
            (block.slab(b, layout, &within), is_masked.then(|| Self::mask(b, block, field, direction, layout)));
        Some(Self { block, field, direction, place, ring: block.rings[field]?, layout, within, mask })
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
            written.push(block.slab(b, layout, &block.regions[region]).only_if(b, condition));
        }
        let mut parts = vec![(written, Vec::new())];
        if role == Role::Carried || direction == Direction::Fill {
            parts.extend(block.read_early(b, layout, field));
        }
        Mask { parts }
    }

    fn vector(&self) -> i64 {
        self.ring.alignment
    }

    /// Copies what there is of a row.
    pub fn row(&self, b: &mut Builder, row: &Row) -> Result<()> {
        let index = words::narrow(b, &row.index);
        let Some(mask) = &self.mask else {
            let (has_row, start) = (self.within.has_row(b, index), self.start(b, row));
            return self.vectors(b, &start, has_row, (self.direction == Direction::Drain).then_some(self.within.bits));
        };
        let (exist, within) = (mask.at(b, index), self.within.at(b, index));
        let wanted = words::and(b, exist, within);
        let has_any = words::differs(b, wanted, 0);
        b.when(has_any, |b| {
            // The first bit of each vector that is wanted whole.
            let firsts: i64 =
                (0..self.block.shape.patch().size()).step_by(self.vector() as usize).map(|bit| 1 << bit).sum();
            let mut whole = wanted;
            for doubling in 0..self.vector().ilog2() {
                let next = words::shift_right(b, whole, 1_i64 << doubling);
                whole = words::and(b, whole, next);
            }
            let firsts = words::select(b, self.place.is_aligned, firsts, 0);
            let (whole, start) = (words::and(b, whole, firsts), self.start(b, row));
            self.vectors(b, &start, Truth::Known(true), Some(whole))?;
            let copied = words::multiply(b, whole, (1_i64 << self.vector()) - 1);
            let rest = words::without(b, wanted, copied);
            let has_rest = words::differs(b, rest, 0);
            b.when(has_rest, |b| self.elements(b, &start, rest))
        })
    }

    fn start(&self, b: &mut Builder, row: &Row) -> Start {
        let Block { shape, origin, thread_row, lane, .. } = self.block;
        let y = thread_row * shape.patch().height;
        let first = self.place.index(b, &[origin[Z].clone(), &origin[Y] + &y, &origin[X] + &(lane * self.vector())]);
        let (first, rows) = (b.value(&first), b.multiply(&row.index, &self.place.strides[Z]));
        Start { slot: row.slot.clone(), y, index: Linear::of(b.value(&(&rows + &Linear::of(first)))) }
    }

    /// Copies the vectors whose first bits are `wanted`, or else all.
    fn vectors(&self, b: &mut Builder, start: &Start, has_row: Truth, wanted: Option<Value>) -> Result<()> {
        let (shape, vector) = (self.block.shape, self.vector());
        for (y, first) in shape.patch().points().step_by(vector as usize) {
            let x = &(&self.block.lane * vector) + first * shape.lanes;
            let is_wanted =
                wanted.map_or(Truth::Known(true), |bits| words::has_bit(b, bits, y * shape.patch().width + first));
            let is_wanted = b.and(has_row, is_wanted);
            self.copy(b, start, (&y.into(), &x), vector, is_wanted)?;
        }
        Ok(())
    }

    /// Copies the elements that have their bits set, one after another. There is at least one.
    fn elements(&self, b: &mut Builder, start: &Start, wanted: Value) -> Result<()> {
        let shape = self.block.shape;
        b.do_while(wanted, |b, left| {
            let lower = words::subtract(b, left, 1);
            let below_lowest = words::without(b, lower, left);
            let bit = math::CtPop::build(&mut b.rw, below_lowest).result(&b.rw);
            let y = words::shift_right(b, bit, i64::from(shape.patch().width.ilog2()));
            let column = words::and(b, bit, shape.patch().width - 1);
            // The runs before the element's own are one for each lane and round, and one for each lower lane.
            let round = words::shift_right(b, column, self.layout.run_bits);
            let (others, lane) = (words::multiply(b, round, shape.lanes - 1), words::narrow(b, &self.block.lane));
            let others = words::add(b, others, lane);
            let skipped = words::shift_left(b, others, self.layout.run_bits);
            let x = words::add(b, skipped, column);
            let y = if shape.patch().height == 1 { 0.into() } else { words::widen(b, y) };
            let x = words::widen(b, x);
            self.copy(b, start, (&y, &x), 1, Truth::Known(true))?;
            let left = words::and(b, left, lower);
            Ok((left, words::differs(b, left, 0)))
        })
    }

    /// Copies `count` elements from column `x` of the tile on, in row `y` of the thread's patch.
    fn copy(
        &self,
        b: &mut Builder,
        start: &Start,
        (y, x): (&Linear, &Linear),
        count: i64,
        is_wanted: Truth,
    ) -> Result<()> {
        let near = [start.slot.clone(), &start.y + y, self.block.ring_column(b, self.field, x)];
        let further = &b.multiply(y, &self.place.strides[Y]) + &(x - &(&self.block.lane * self.vector()));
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
