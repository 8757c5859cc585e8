//! Chooses the sizes of tiles and patches, and lays out the buffers.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::cells::{Cells, Use, Window, dot};
use crate::kernel::device::{BANK_BYTES, BANKS, MOST_THREADS, VECTOR_BYTES, WARP};
use crate::model::{Action, Statement};
use crate::wavefront::Context;
use crate::wavefront::tasks::TICKET_BYTES;

/// Estimates, in cycles, of a step without its points (a branch and a trip to shared memory), of a block's barrier, of
/// each op and access of a point, and of a tile without its steps (a flag, a load, a store and a fence, each a trip to
/// L2).
const STEP_CYCLES: f64 = 80.0;
const BARRIER_CYCLES: f64 = 70.0;
const ACTION_CYCLES: f64 = 0.8;
const TILE_CYCLES: f64 = 3500.0;
/// What a multiprocessor moves to or from L2 in a cycle.
const COPY_BYTES: f64 = 48.0;
const REGISTERS_OF_A_THREAD: i64 = 80;
/// What a coordinate of unknown extent is taken to have: in all for the tiled ones, and each for the others.
const USUAL_POINTS: f64 = (1 << 25) as f64;
const USUAL_SWEEPS: f64 = 16.0;
/// The elements that may be added to a row or a plane of a buffer.
const MOST_PADDING: i64 = 15;
/// Bounds the code of a patch.
const MOST_ACTIONS: i64 = 400;

pub struct Tiling {
    /// Along each tiled coordinate.
    pub tile: Vec<i64>,
    pub patch: Vec<i64>,
    /// In a block. Those that have no row of patches only help to copy.
    pub threads: i64,
    /// One for each window.
    pub layouts: Vec<Layout>,
}

/// Cell `c` is at `strides . c + base` in a buffer of `length` elements.
pub struct Layout {
    pub strides: Vec<i64>,
    pub base: i64,
    pub length: i64,
    pub bytes: i64,
}

impl Tiling {
    /// `extents` are those of all coordinates, or `i64::MAX` where unknown.
    pub fn choose(
        cx: &Context,
        statements: &[Statement],
        extents: &[i64],
        untiled: usize,
        cells: &Cells,
    ) -> Option<Self> {
        let (outer, inner) = extents.split_at(untiled);
        let or = |extent: i64, usual: f64| if extent == i64::MAX { usual } else { extent as f64 };
        let sweeps: f64 = outer.iter().map(|&extent| or(extent, USUAL_SWEEPS)).product();
        let inner = inner.iter().map(|&extent| or(extent, USUAL_POINTS.powf(1.0 / inner.len() as f64))).collect_vec();
        let actions = statements.iter().flat_map(|statement| &statement.actions);
        let actions = actions.filter(|action| !matches!(action, Action::Copy { .. })).count() as i64;

        let device = cx.choices.device;
        let cycles = |tiling: &Self| {
            let (workers, points) = (tiling.workers().iter().product::<i64>(), tiling.patch.iter().product::<i64>());
            let patch = ACTION_CYCLES * (actions * points) as f64;
            let resident = device.resident_blocks(tiling.threads, REGISTERS_OF_A_THREAD, tiling.shared_bytes()).max(1);
            let warps = (workers + WARP - 1) / WARP;
            let time = |warps: i64| {
                let step = STEP_CYCLES
                    + if tiling.is_one_warp() { 0.0 } else { BARRIER_CYCLES }
                    + patch * (warps as f64 / 4.0).max(1.0);
                tiling.steps() as f64 * step + TILE_CYCLES + tiling.shared_bytes() as f64 / COPY_BYTES
            };
            let counts = inner.iter().zip(&tiling.tile).map(|(extent, &size)| (extent / size as f64).ceil());
            let rounds = sweeps * counts.clone().product::<f64>() / (resident * device.multiprocessors) as f64;
            // The longest chain of tiles, and the time for all with every multiprocessor full.
            counts.sum::<f64>() * time(warps) + rounds * time(warps * resident)
        };
        let candidates = shapes(cx, inner.len()).into_iter();
        let candidates = candidates
            .filter(|(_, patch)| {
                patch.iter().all(|&size| size == 1) || actions * patch.iter().product::<i64>() <= MOST_ACTIONS
            })
            .map(|(tile, patch)| Self::new(cx, cells, tile, patch, 0))
            .filter(|tiling| tiling.shared_bytes() <= cx.choices.shared_bytes && tiling.threads <= MOST_THREADS);
        let ranked = candidates.map(|tiling| (cycles(&tiling), tiling)).sorted_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranked = ranked.map(|(_, tiling)| tiling).collect_vec();
        for (position, name) in ["patch", "rows", "columns"].into_iter().enumerate() {
            let of = |tiling: &Self| [tiling.patch[0], tiling.tile[0], tiling.tile[tiling.tile.len() - 1]][position];
            let Some(best) = ranked.first() else { break };
            let value = cx.choices.parameter(name, of(best), ranked.iter().map(of));
            ranked.retain(|tiling| of(tiling) == value);
        }
        let plain = ranked.into_iter().find(|tiling| tiling.steps_are_free_of_races(statements, cells))?;
        let padded = Self::new(cx, cells, plain.tile.clone(), plain.patch.clone(), MOST_PADDING);
        Some(if padded.shared_bytes() <= cx.choices.shared_bytes { padded } else { plain })
    }

    fn new(cx: &Context, cells: &Cells, tile: Vec<i64>, patch: Vec<i64>, most_padding: i64) -> Self {
        let mut tiling = Self { tile, patch, threads: 0, layouts: Vec::new() };
        let firsts = tiling.first_points().take(WARP as usize).collect_vec();
        let layout = |window: &Window| {
            Layout::new(
                window,
                &window.whole(&tiling.tile),
                cx.model.arrays[window.array].element_bytes,
                &firsts,
                most_padding,
            )
        };
        tiling.layouts = cells.windows.iter().map(layout).collect();
        let copiers = if tiling.tile.iter().product::<i64>() > 8192 { 256 } else { 128 };
        tiling.threads = tiling.workers().iter().product::<i64>().max(copiers);
        tiling
    }

    /// How many threads have a row of patches, along each tiled coordinate but the last.
    pub fn workers(&self) -> Vec<i64> {
        self.patches().dropping_back(1).collect()
    }

    pub fn is_one_warp(&self) -> bool {
        self.workers().iter().product::<i64>() == WARP
    }

    pub fn patches(&self) -> impl DoubleEndedIterator<Item = i64> {
        self.tile.iter().zip(&self.patch).map(|(tile, patch)| tile / patch)
    }

    pub fn steps(&self) -> i64 {
        self.patches().map(|count| count - 1).sum::<i64>() + 1
    }

    pub fn shared_bytes(&self) -> i64 {
        self.layouts.iter().map(|layout| layout.bytes).sum::<i64>() + TICKET_BYTES
    }

    /// The points of a patch, in the order in which they run.
    pub fn points(&self) -> impl Iterator<Item = Vec<i64>> {
        self.patch.iter().map(|&size| 0..size).multi_cartesian_product()
    }

    /// The first point of each worker's patch in step zero, as if every row went on for ever both ways.
    fn first_points(&self) -> impl Iterator<Item = Vec<i64>> {
        self.workers().into_iter().map(|count| 0..count).multi_cartesian_product().map(|mut place| {
            place.push(-place.iter().sum::<i64>());
            place.iter().zip(&self.patch).map(|(index, size)| index * size).collect()
        })
    }

    /// Whether no worker touches a cell that another writes in the same step. The dependences say so of the instances
    /// that exist, but a patch at the edge of the domain loads and stores for its other points too.
    fn steps_are_free_of_races(&self, statements: &[Statement], cells: &Cells) -> bool {
        let accesses = izip!(statements, &cells.uses).flat_map(|(statement, uses)| izip!(&statement.accesses, uses));
        let (mut writers, points) = (FxHashMap::default(), self.points().collect_vec());
        for (access, used) in accesses.sorted_by_key(|(access, _)| !access.writes) {
            let Use::Cell { window, offset } = used else { continue };
            for ((worker, first), point) in
                self.first_points().enumerate().collect_vec().iter().cartesian_product(&points)
            {
                let local = first.iter().zip(point).map(|(first, point)| first + point).collect_vec();
                let cell = (window, cells.windows[*window].cell(&local, offset));
                let writer = if access.writes { writers.insert(cell, *worker) } else { writers.get(&cell).copied() };
                if writer.is_some_and(|writer| writer != *worker) {
                    return false;
                }
            }
        }
        true
    }
}

/// The tiles and patches to choose from. A patch has an odd length, so that a warp's patches are in different banks.
fn shapes(cx: &Context, rank: usize) -> Vec<(Vec<i64>, Vec<i64>)> {
    let along = |axis: usize| {
        let counts: &[i64] = if rank == 2 { &[16, 32, 64] } else { &[4, 8, 16] };
        let patches: &[i64] = if axis == rank - 1 { &[1, 3] } else { &[1, 2, 4] };
        match cx.choices.mapping.tile.get(rank - 1 - axis) {
            Some(&tile) => patches.iter().filter(|&patch| tile % patch == 0).map(|&patch| (tile, patch)).collect_vec(),
            None => counts.iter().cartesian_product(patches).map(|(count, &patch)| (count * patch, patch)).collect(),
        }
    };
    (0..rank).map(along).multi_cartesian_product().map(|sizes| sizes.into_iter().unzip()).collect()
}

impl Layout {
    /// Pads the rows, and the planes, so that the workers of a warp, whose patches start at `firsts`, share few banks.
    fn new(window: &Window, bounds: &[(i64, i64)], element_bytes: i64, firsts: &[Vec<i64>], most_padding: i64) -> Self {
        let unit = element_bytes.max(BANK_BYTES);
        let banks = BANKS * BANK_BYTES / unit;
        let cells = firsts.iter().map(|first| window.cell(first, &vec![0; bounds.len()])).collect_vec();
        let padded = |padding: Vec<i64>| {
            let (mut strides, mut length) = (vec![0; bounds.len()], 1_i64);
            for (axis, (low, high)) in bounds.iter().enumerate().rev() {
                strides[axis] = length;
                length = length.saturating_mul(high - low + 1).min(1 << 30) + padding[axis];
            }
            let passes = |served: &[Vec<i64>]| {
                let words = served.iter().map(|cell| (dot(&strides, cell) * element_bytes).div_euclid(unit)).unique();
                words.counts_by(|word| word.rem_euclid(banks)).into_values().max().unwrap_or(0) as i64
            };
            // Padding is worth it while it saves a larger share of the passes than it adds of the memory.
            let passes = if most_padding > 0 { cells.chunks(banks as usize).map(passes).sum() } else { 1 };
            (passes * length, length, strides)
        };
        let paddings =
            (0..bounds.len()).map(|axis| 0..=if axis == 0 { 0 } else { most_padding }).multi_cartesian_product();
        let (_, length, strides) = paddings.map(padded).min().unwrap_or((0, 1, Vec::new()));
        let base = -strides.iter().zip(bounds).map(|(stride, (low, _))| stride * low).sum::<i64>();
        Self { strides, base, length, bytes: (length * element_bytes + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES }
    }
}
