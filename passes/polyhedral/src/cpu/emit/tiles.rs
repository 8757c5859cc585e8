//! Runs a nest tile by tile. The loops stay as they are, and are only confined to each tile, so the sizes can follow
//! the arrays and the number of threads as the program runs.

use super::lanes::Frame;
use super::tasks::{capped_product, parallel};
use super::{Bounds, Clamp, Emitter, ceil_div, within};
use crate::cpu::tiles::{Axis, Tiles};
use crate::cpu::tree;
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::{Comparison, Result, Var};

/// How far a block of time steps may skew a tile, by the number of axes of space. More steps save more passes over
/// memory, but the skew has to fit into the cache along with the tile.
const SKEW_OF_A_BLOCK: [i64; 3] = [128, 24, 8];
/// The rows that a sweep advances by, by the number of axes of space beyond the first.
const ROWS_OF_A_SWEEP: [i64; 2] = [4, 1];
/// The rows of a wavefront's tile, and the limits on its columns.
const ROWS_OF_A_WAVE: i64 = 64;
const COLUMNS_OF_A_WAVE: (i64, i64) = (128, 2048);
/// Lies beyond any position.
const FAR: i64 = 1 << 60;

/// One block of time steps.
struct Block<'a> {
    tiles: &'a Tiles,
    frame: &'a Frame,
    steps: Bounds,
    /// Of each axis, before any skew.
    extents: &'a [Bounds],
}

impl Block<'_> {
    /// Confines the loops of an axis to the positions from `first` to `last`, counting steps from the block's start.
    /// The positions along a mirrored axis go down with time and shift where others go up: its `sign` is -1.
    fn clamps(&self, axis: &Axis, sign: i64, first: Option<&Linear>, last: Option<&Linear>) -> Vec<Clamp> {
        let clamp = |(&counter, &shift): (&Var, &i64)| {
            let mut skews = Vec::new();
            skews.extend(
                self.tiles.time.iter().flat_map(|(counters, _)| counters).map(|&time| (time, sign * axis.time_skew)),
            );
            skews.extend(
                self.tiles.axes[0].shifts.keys().filter(|_| axis.space_skew > 0).map(|&row| (row, axis.space_skew)),
            );
            let offset = &(&(&self.steps.first * axis.time_skew) + -shift) * sign;
            let [first, last] = [first, last].map(|bound| Some(bound? + &offset));
            Clamp { counter, first, last, skews }
        };
        axis.shifts.iter().map(clamp).collect()
    }

    fn confine(&self, axis: usize, positions: &Bounds) -> Vec<Clamp> {
        self.clamps(&self.tiles.axes[axis], 1, Some(&positions.first), Some(&positions.last))
    }

    /// The most that time and shifts add to a position.
    fn drift(&self, axis: &Axis) -> Linear {
        &(&(&self.steps.last - &self.steps.first) * axis.time_skew) + axis.widest_shift()
    }

    fn positions(&self, axis: usize) -> Bounds {
        let (own, rows, axis) = (&self.extents[axis], &self.extents[0], &self.tiles.axes[axis]);
        let last = &(&own.last + &(&rows.last * axis.space_skew)) + &self.drift(axis);
        Bounds { first: &own.first + &(&rows.first * axis.space_skew), last }
    }
}

impl Emitter<'_> {
    pub(super) fn tiles(&mut self, b: &mut Builder, tiles: &Tiles, frame: &Frame) -> Result<()> {
        let extents: Vec<_> = tiles.axes.iter().map(|axis| Bounds::of(b, &axis.extent, frame.locals())).collect();
        let all_steps = match &tiles.time {
            Some((_, span)) => Bounds::of(b, span, frame.locals()),
            None => Bounds { first: 0.into(), last: 0.into() },
        };
        let runs = extents.iter().fold(all_steps.is_inhabited(b), |all, extent| {
            let inhabited = extent.is_inhabited(b);
            b.and(all, inhabited)
        });
        b.when(runs, |b| {
            let (threads, worth) = (self.threads(b), self.tasks_for(b, &tiles.work, frame));
            let rank = (tiles.axes.len() + tiles.rows.len()).min(SKEW_OF_A_BLOCK.len());
            let steepest =
                tiles.axes.iter().chain(&tiles.mirrored).map(|axis| axis.time_skew).max().unwrap_or(0).max(1);
            let mut steps = Linear::from((SKEW_OF_A_BLOCK[rank - 1] / steepest).max(1));
            let mut count = within(b, &worth, 1, &threads);
            if let Some(mirrored) = &tiles.mirrored {
                // The range of a thread has to outlast a block, shrinking from both ends.
                let (axis, extent) = (&tiles.axes[0], extents[0].count());
                let (speed, margin) =
                    ((axis.time_skew + mirrored.time_skew).max(1), axis.widest_shift() + mirrored.widest_shift() + 1);
                let most = b.divide(&extent, &(4 * speed + margin).into());
                count = within(b, &count, 1, &most);
                let width = b.divide(&extent, &count);
                let affordable = b.divide(&(&width + -margin), &speed.into());
                steps = within(b, &affordable, 1, &steps);
            }
            let blocks = ceil_div(b, &all_steps.count(), &steps);
            let steps = ceil_div(b, &all_steps.count(), &blocks);
            all_steps.in_pieces(b, &steps, |b, steps| {
                let in_block =
                    tiles.time.iter().flat_map(|(counters, _)| counters).map(|&time| Clamp::new(time, &steps));
                let block = Block { tiles, frame, steps: steps.clone(), extents: &extents };
                self.clamped(in_block, |emitter| match &tiles.mirrored {
                    Some(mirrored) => emitter.trapezoids(b, &block, mirrored, &count),
                    None => emitter.wavefronts(b, &block, &count),
                })
            })
        })
    }

    /// First each thread runs all of its range that needs nothing from its neighbours. Then the gaps are filled.
    fn trapezoids(&mut self, b: &mut Builder, block: &Block, mirrored: &Axis, count: &Linear) -> Result<()> {
        let (axis, all) = (&block.tiles.axes[0], block.positions(0));
        b.repeat((&0.into(), &1.into()), 1, |b, phase| {
            let is_gap = b.compare(&phase, Comparison::Equal, &1.into());
            parallel(b, &(count - &phase), |b, index| {
                let range = block.extents[0].part(b, &index, count, 1);
                let is_first = b.compare(&index, Comparison::Equal, &0.into());
                let is_last = b.compare(&(&index + 1), Comparison::Equal, count);
                let (floor, ceiling) =
                    (b.select(is_first, &(-FAR).into(), &range.first), b.select(is_last, &all.last, &range.last));
                let widest = &(&range.last + &block.drift(axis)) + &block.drift(mirrored);
                let positions = Bounds {
                    first: b.select(is_gap, &(&range.last + 1), &range.first),
                    last: b.select(is_gap, &widest, &ceiling),
                };
                let (from, to) = (b.select(is_gap, &(-FAR).into(), &floor), b.select(is_gap, &range.last, &FAR.into()));
                self.clamped(block.clamps(mirrored, -1, Some(&from), Some(&to)), |emitter| {
                    emitter.sweep(b, block, &positions)
                })
            })
        })
    }

    /// Goes along some positions of the first axis, with as much of the second as keeps all steps in the cache.
    fn sweep(&mut self, b: &mut Builder, block: &Block, positions: &Bounds) -> Result<()> {
        let Block { tiles, frame, .. } = block;
        let along = |emitter: &mut Self, b: &mut Builder, size: i64| {
            positions.in_pieces(b, &size.into(), |b, piece| {
                emitter.clamped(block.confine(0, &piece), |emitter| emitter.nodes(b, &tiles.body, frame))
            })
        };
        if tiles.axes.len() == 1 {
            return along(self, b, (self.processor.l1_bytes / 2 / tiles.point_bytes).max(1));
        }
        let rows = ROWS_OF_A_SWEEP[tiles.rows.len().min(1)];
        let window = &block.drift(&tiles.axes[0]) + (rows + 2);
        let lengths: Vec<_> = tiles.rows.iter().map(|span| Bounds::of(b, span, frame.locals()).count()).collect();
        let bytes = capped_product(b, lengths.into_iter().chain([window, tiles.point_bytes.into()]));
        let bytes = b.max(&bytes, &1.into());
        let fits = b.divide(&(self.processor.l2_bytes / 2).into(), &bytes);
        // Much less than the skew would have each tile find nothing of its own in the cache.
        let (across, least) = (block.positions(1), &(&block.drift(&tiles.axes[1]) * 2) + 1);
        let size = b.max(&fits, &least);
        let pieces = ceil_div(b, &across.count(), &size);
        let size = ceil_div(b, &across.count(), &pieces);
        across.in_pieces(b, &size, |b, piece| self.clamped(block.confine(1, &piece), |emitter| along(emitter, b, rows)))
    }

    /// Tiles whose coordinates have the same sum are independent.
    fn wavefronts(&mut self, b: &mut Builder, block: &Block, threads: &Linear) -> Result<()> {
        let all = [block.positions(0), block.positions(1)];
        let step = tree::loops(&block.tiles.body).iter().map(|inner| inner.step()).max().unwrap_or(1);
        // A small cache is asked for by tests, which then get small tiles.
        let scale = |size: i64| size.min(self.processor.l1_bytes / 16).max(step);
        let is_alone = b.compare(threads, Comparison::Equal, &1.into());
        let shared = ceil_div(b, &all[1].count(), &(threads * 4));
        let columns = b.select(is_alone, &all[1].count(), &shared);
        let sizes = [
            scale(ROWS_OF_A_WAVE).into(),
            within(b, &columns, scale(COLUMNS_OF_A_WAVE.0), &scale(COLUMNS_OF_A_WAVE.1).into()),
        ];
        let counts = [0, 1].map(|axis| ceil_div(b, &all[axis].count(), &sizes[axis]));
        b.repeat((&0.into(), &(&(&counts[0] + &counts[1]) + -2)), 1, |b, wave| {
            let first = b.max(&(&(&wave - &counts[0]) + 1), &0.into());
            let last = b.min(&wave, &(&counts[1] + -1));
            parallel(b, &(&(&last - &first) + 1), |b, index| {
                let (column, mut clamps) = (&first + &index, Vec::new());
                for (axis, tile) in [&wave - &column, column].iter().enumerate() {
                    let start = &all[axis].first + &b.multiply(tile, &sizes[axis]);
                    clamps.extend(block.confine(axis, &Bounds::counted(&start, &sizes[axis])));
                }
                self.clamped(clamps, |emitter| emitter.nodes(b, &block.tiles.body, block.frame))
            })
        })
    }
}
