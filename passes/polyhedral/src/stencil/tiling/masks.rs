//! Sets of points as a thread sees them: for each row of the stream, a word with a bit for each point of its patch.
//!
//! All sets are made of boxes. A box's bits are the same in all its rows, so they are worked out once.

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_core::prelude::Value;

use super::block::Block;
use super::flow::Halo;
use super::words::{self, Word};
use super::{X, Y, Z, lift};
use crate::emit::{Builder, Truth};
use crate::stencil::{FieldId, RegionId};

/// The first and the end of a box along each axis, counted from the block's first point.
pub type Extents = [[Value; 2]; 3];

/// An offset along Y and X.
type Across = (i64, i64);

/// Which points of a tile's row a thread has: runs of `1 << run_bits`, which go to the lanes in turn.
#[derive(Clone, Copy)]
pub struct Layout {
    pub run_bits: Value,
}

/// For each axis, the length after which a box is there again, if it is.
type Repeats = [Option<Value>; 3];

/// Some bits, in each of `count` rows from `first` on.
#[derive(Clone, Copy)]
pub struct Slab {
    pub bits: Value,
    first: Value,
    count: Value,
    repeats: Option<Value>,
}

/// The points that are, for some part, in one of its first slabs and in none of its second.
pub struct Mask {
    pub parts: Vec<(Vec<Slab>, Vec<Slab>)>,
}

/// The coordinate, and those of the same point before and after the ends of an axis that wraps.
fn images(b: &mut Builder, coordinate: Value, length: Option<Value>) -> Vec<Value> {
    let others = length.map(|length| [words::subtract(b, coordinate, length), words::add(b, coordinate, length)]);
    [coordinate].into_iter().chain(others.into_iter().flatten()).collect()
}

impl Slab {
    /// The same if the condition holds, and otherwise empty.
    pub fn only_if(self, b: &mut Builder, condition: Truth) -> Self {
        Self { count: words::select(b, condition, self.count, 0), ..self }
    }

    pub fn has_row(self, b: &mut Builder, row: Value) -> Truth {
        images(b, row, self.repeats).into_iter().fold(Truth::Known(false), |any, row| {
            let is_within = words::is_within(b, row, self.first, self.count);
            b.or(any, is_within)
        })
    }

    pub fn at(self, b: &mut Builder, row: Value) -> Value {
        let has_row = self.has_row(b, row);
        words::select(b, has_row, self.bits, 0)
    }
}

impl Mask {
    pub fn at(&self, b: &mut Builder, row: Value) -> Value {
        let union = |b: &mut Builder, slabs: &[Slab]| {
            slabs.iter().fold(0.word(b), |all, slab| {
                let bits = slab.at(b, row);
                words::or(b, all, bits)
            })
        };
        self.parts.iter().fold(0.word(b), |all, (inside, outside)| {
            let (inside, outside) = (union(b, inside), union(b, outside));
            let part = words::without(b, inside, outside);
            words::or(b, all, part)
        })
    }
}

impl Block<'_> {
    /// The bits of the thread's points whose X is below `bound`.
    fn columns_below(&self, b: &mut Builder, layout: Layout, bound: Value) -> Value {
        let bound = words::clamp(b, bound, 0, self.shape.tile()[X]);
        let round_bits = words::add(b, layout.run_bits, i64::from(self.shape.lanes.ilog2()));
        let rounds = words::shift_right(b, bound, round_bits);
        let lane = words::narrow(b, &self.lane);
        let [whole, passed, before, run] =
            [(rounds, layout.run_bits), (rounds, round_bits), (lane, layout.run_bits), (1.word(b), layout.run_bits)]
                .map(|(word, bits)| words::shift_left(b, word, bits));
        let start = words::add(b, passed, before);
        let beyond = words::subtract(b, bound, start);
        let in_run = words::clamp(b, beyond, 0, run);
        let count = words::add(b, whole, in_run);
        let in_row = words::low_bits(b, count);
        let patch = self.shape.patch();
        words::multiply(b, in_row, (0..patch.height).map(|y| 1 << (y * patch.width)).sum::<i64>())
    }

    /// The bits of the thread's points whose Y is below `bound`.
    fn rows_below(&self, b: &mut Builder, bound: Value) -> Value {
        let patch = self.shape.patch();
        let first = words::narrow(b, &(&self.thread_row * patch.height));
        let beyond = words::subtract(b, bound, first);
        let rows = words::clamp(b, beyond, 0, patch.height);
        let count = words::multiply(b, rows, patch.width);
        words::low_bits(b, count)
    }

    /// The bits of the thread's points that are in the box, once that is moved by `(y, x)`.
    fn bits(&self, b: &mut Builder, layout: Layout, (extents, repeats): (&Extents, Repeats), (y, x): Across) -> Value {
        let mut between = |axis: usize, by: i64| {
            let [before, below_end] = extents[axis].map(|bound| {
                let bound = words::add(b, bound, by);
                let bounds = images(b, bound, repeats[axis]).into_iter();
                let below =
                    |bound| if axis == X { self.columns_below(b, layout, bound) } else { self.rows_below(b, bound) };
                bounds.map(below).collect_vec()
            });
            before.into_iter().zip(below_end).fold(0.word(b), |all, (before, below_end)| {
                let bits = words::without(b, below_end, before);
                words::or(b, all, bits)
            })
        };
        let columns = between(X, x);
        if self.sweeps.rank() < 3 {
            return columns;
        }
        let rows = between(Y, y);
        words::and(b, columns, rows)
    }

    /// The box, moved by each of `across`, and along Z by anything from `least` to `most`.
    fn swept(
        &self,
        b: &mut Builder,
        layout: Layout,
        (extents, repeats): (&Extents, Repeats),
        across: &[Across],
        (least, most): (i64, i64),
    ) -> Slab {
        let bits = across.iter().fold(0.word(b), |all, &by| {
            let bits = self.bits(b, layout, (extents, repeats), by);
            words::or(b, all, bits)
        });
        let rows = words::subtract(b, extents[Z][1], extents[Z][0]);
        let (first, count) = (words::add(b, extents[Z][0], least), words::add(b, rows, most - least));
        Slab { bits, first, count, repeats: repeats[Z] }
    }

    fn region(&self, b: &mut Builder, region: RegionId) -> (&Extents, Repeats) {
        (&self.regions[region], self.grid.wraps.each_ref().map(|length| Some(words::narrow(b, length.as_ref()?))))
    }

    pub fn slab(&self, b: &mut Builder, layout: Layout, region: RegionId) -> Slab {
        let region = self.region(b, region);
        self.swept(b, layout, region, &[(0, 0)], (0, 0))
    }

    /// The points that the block stores, and those around them.
    pub fn own_slab(&self, b: &mut Builder, layout: Layout, halo: Halo) -> Slab {
        let extents = [Z, Y, X].map(|axis| {
            [words::subtract(b, self.own[axis][0], halo[axis][0]), words::add(b, self.own[axis][1], halo[axis][1])]
        });
        self.swept(b, layout, (&extents, [None; 3]), &[(0, 0)], (0, 0))
    }

    /// The elements of a field that a period takes from before it, as parts of a mask.
    pub fn read_early(&self, b: &mut Builder, layout: Layout, field: FieldId) -> Vec<(Vec<Slab>, Vec<Slab>)> {
        // For each region, and each offset across the stream, the offsets along it.
        let mut reads = BTreeMap::<&[RegionId], BTreeMap<_, Vec<i64>>>::new();
        for (case, written) in &self.sweeps.early_reads[field] {
            let [z, y, x] = lift(&case.offset, 0);
            reads.entry(written).or_default().entry((case.region, (y, x))).or_default().push(z);
        }
        let part = |(written, reads): (&[RegionId], BTreeMap<_, Vec<i64>>)| {
            let mut slabs = BTreeMap::<_, Vec<_>>::new();
            for ((region, across), along) in reads {
                let runs = along.into_iter().sorted().map(|z| (z, z));
                for run in runs.coalesce(|a, c| if c.0 <= a.1 + 1 { Ok((a.0, c.1)) } else { Err((a, c)) }) {
                    slabs.entry((region, run)).or_default().push(across);
                }
            }
            let slabs = slabs.into_iter().map(|((region, run), across)| {
                let region = self.region(b, region);
                self.swept(b, layout, region, &across, run)
            });
            let inside = slabs.collect();
            (inside, written.iter().map(|&region| self.slab(b, layout, region)).collect())
        };
        reads.into_iter().map(part).collect()
    }
}
