//! Which block and thread run each point.

use itertools::{Itertools, izip};
use serde::Serialize;

use super::body::Body;
use super::device::{MOST_THREADS_IN_Z, VECTOR_BYTES, WARP};
use super::window::{MOST_UNROLLED_TAPS, Window};
use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Access, Model};

/// How one coordinate of the points is dealt out. Thread `t` of block `b` runs the points
/// `b * tile + (r * threads + t) * vector + v`, for each `r < repeats` and `v < vector`.
#[derive(Clone, Debug)]
pub struct Axis {
    pub point: Var,
    pub block: Var,
    pub threads: i64,
    /// Neighbouring points of one thread, which one access can serve.
    pub vector: i64,
    pub repeats: i64,
    /// How many values the coordinate takes in a launch, at most.
    extent: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// One thread does everything.
    Sequential,
    /// A thread runs a few points, none with a loop.
    Elementwise,
    /// Blocks run the skewed tiles of a recurrence, each as soon as those before it are done.
    Wavefront,
    /// Blocks finish the tiles of a factorisation or a solve, each as soon as its pivots are final.
    Elimination,
    /// Blocks take the tiles of a matrix through many steps that each update all of it.
    Closure,
    /// A thread runs the loops of one point.
    Looping,
    /// A thread runs a tile of points together, and uses each operand that it loads for a whole row or column of them.
    RegisterTiles,
    /// Like that, with operands streamed through stages of shared memory, and on tensor cores where it may be.
    Contraction,
    /// A block runs several steps of a time loop on a tile, for one pass over memory.
    Stencil,
    /// Fused maps and reductions, in which each array crosses the memory bus once.
    Streaming,
}

pub struct Mapping {
    pub strategy: Strategy,
    /// The one along which threads are neighbours comes first. Only the first three have threads.
    pub axes: Vec<Axis>,
    /// How many iterations of a long loop, counting those of the short loops inside it, are staged at a time.
    pub strip: i64,
}

/// Choices that override the defaults, each listed from the first axis on.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub threads: Vec<i64>,
    pub tile: Vec<i64>,
    pub strip: Option<i64>,
}

impl Axis {
    pub fn tile(&self) -> i64 {
        self.threads * self.per_thread()
    }

    pub fn per_thread(&self) -> i64 {
        self.vector * self.repeats
    }

    /// The factor by which the tile can grow before it covers the extent.
    fn room(&self) -> i64 {
        (self.extent.min(1 << 30) as u64).div_ceil(self.tile() as u64).next_power_of_two() as i64
    }

    /// Multiplies one factor of the tile by `wanted`, or by as much as the extent has room for. Returns what is left.
    fn grow(&mut self, factor: fn(&mut Self) -> &mut i64, wanted: i64) -> i64 {
        let growth = wanted.min(self.room()).max(1);
        *factor(self) *= growth;
        wanted / growth
    }
}

const THREADS: fn(&mut Axis) -> &mut i64 = |axis| &mut axis.threads;
const VECTOR: fn(&mut Axis) -> &mut i64 = |axis| &mut axis.vector;
const REPEATS: fn(&mut Axis) -> &mut i64 = |axis| &mut axis.repeats;

impl Mapping {
    pub fn choose(model: &Model, body: &Body, overrides: &Overrides) -> Result<Self> {
        let mut axes = Vec::new();
        let coordinates = by_contiguity(model, body)?;
        for &point in &coordinates {
            let extent = body.active.of_one(point, &body.point).most_values(&[point])?;
            axes.push(Axis { point, block: Var::fresh(), threads: 1, vector: 1, repeats: 1, extent });
        }
        let mut mapping = Self { strategy: Strategy::Sequential, axes, strip: 32 };
        if let Some(sides) = find_contraction(body, &coordinates)? {
            mapping.tile_contraction(model, body, &sides);
        } else if let Some(window) = Window::find(model, body, &coordinates)? {
            mapping.tile_sliding(&window);
        } else if body.statements.iter().any(|local| !local.loops.is_empty()) {
            mapping.tile_looping();
        } else {
            mapping.tile_elementwise(model, body);
        }
        if mapping.axes.is_empty() {
            mapping.strategy = Strategy::Sequential;
        }
        mapping.apply(overrides);
        Ok(mapping)
    }

    pub fn threads(&self) -> i64 {
        self.axes.iter().map(|axis| axis.threads).product()
    }

    pub fn points_per_thread(&self) -> i64 {
        self.axes.iter().map(Axis::per_thread).product()
    }

    /// The point is in the tile of the block.
    pub fn in_tile(&self) -> Formula {
        Formula::all(self.axes.iter().map(|a| Term::from(a.point).within(&(&Term::from(a.block) * a.tile()), a.tile())))
    }

    /// Adds threads, a warp's worth to the first axis and then to whichever has room, up to `total`.
    fn spread_threads(&mut self, total: i64) {
        let mut missing = total / self.threads();
        if let [first, _, ..] = &mut self.axes[..]
            && first.threads == 1
        {
            first.grow(THREADS, WARP.min(missing));
            missing /= first.threads;
        }
        for (index, most) in [(1, total), (2, MOST_THREADS_IN_Z), (0, total)] {
            if let Some(axis) = self.axes.get_mut(index) {
                axis.grow(THREADS, missing.min(most));
                missing = total / self.threads();
            }
        }
    }

    /// Several points for each thread keep several loads in flight; a long computation hides latency by itself.
    fn tile_elementwise(&mut self, model: &Model, body: &Body) {
        self.strategy = Strategy::Elementwise;
        self.spread_threads(256);
        let length: usize = body.statements.iter().map(|local| model.statements[local.id].actions.len()).sum();
        let mut repeats = if length <= 40 { 4 } else { 1 };
        for axis in self.axes.iter_mut().take(3).rev() {
            repeats = axis.grow(REPEATS, repeats);
        }
    }

    /// Points are long here, and one dimension may have few of them, so small blocks reach more multiprocessors.
    fn tile_looping(&mut self) {
        self.strategy = Strategy::Looping;
        self.spread_threads(if self.axes.len() == 1 { 64 } else { 256 });
    }

    /// A thread takes neighbouring points, so that each element that it loads from shared memory serves several.
    fn tile_sliding(&mut self, window: &Window) {
        /// Odd, so that neighbouring threads are in different banks wherever the window is.
        const POINTS_OF_A_LONG_WINDOW: i64 = 7;
        self.strategy = Strategy::Looping;
        if window.is_unrolled {
            self.strip = MOST_UNROLLED_TAPS;
        }
        if window.axes[0] > 0 {
            // Neighbouring threads share nothing, so they keep to neighbouring elements.
            let each = if window.axes.len() > 1 { 4 } else { 8 };
            window.axes.iter().take(2).for_each(|&axis| _ = self.axes[axis].grow(VECTOR, each));
            return self.spread_threads(128);
        }
        if window.is_unrolled {
            self.axes[0].grow(VECTOR, (VECTOR_BYTES / window.element_bytes).min(4));
            match window.axes.get(1) {
                Some(&second) => self.axes[second].grow(VECTOR, 4),
                None => self.axes[0].grow(REPEATS, 2),
            };
        } else if self.axes[0].room() >= POINTS_OF_A_LONG_WINDOW * WARP {
            self.axes[0].vector = POINTS_OF_A_LONG_WINDOW;
        }
        if self.axes.len() > 1 {
            self.axes[0].grow(THREADS, 16);
        }
        self.spread_threads(128);
    }

    fn tile_contraction(&mut self, model: &Model, body: &Body, sides: &[Vec<Var>; 2]) {
        // Three such blocks share a multiprocessor, which leaves a thread 168 registers. ptxas spills with the 128 that
        // two blocks of 256 would leave, and with twice the accumulators even at the limit of 255.
        const THREADS_OF_SIDES: [i64; 2] = [16, 8];
        const MOST_ACCUMULATOR_WORDS: i64 = 64;
        self.strategy = Strategy::RegisterTiles;
        let in_loops = || body.accesses().filter(|&(index, _)| !body.statements[index].loops.is_empty());
        let bytes = |access: &Access| model.arrays[access.array].element_bytes;
        let accumulators = in_loops().filter(|(_, access)| access.writes);
        let words: i64 = accumulators.map(|(_, access)| (bytes(access) / 4).max(1)).sum();
        let (narrowest, widest) = in_loops().map(|(_, access)| bytes(access)).minmax().into_option().unwrap_or((4, 4));
        // Staging a 32-byte sector of each row wastes none of a memory transaction.
        self.strip = (32 / narrowest).clamp(8, 16);

        let mut per_thread = [8, 8];
        while per_thread[0] * per_thread[1] * words > MOST_ACCUMULATOR_WORDS && per_thread[1] > 1 {
            per_thread[usize::from(per_thread[0] < per_thread[1])] /= 2;
        }
        // The first axes of the two sides take the threads, so they come first.
        self.axes.sort_by_key(|axis| sides.iter().position(|side| side[0] == axis.point).unwrap_or(2));
        for (index, (side, wanted, threads)) in izip!(sides, per_thread, THREADS_OF_SIDES).enumerate() {
            let main = &mut self.axes[index];
            main.grow(VECTOR, (VECTOR_BYTES / widest).min(4).min(wanted));
            main.grow(THREADS, threads);
            // A side of several axes tends to have short ones, where a long tile would be mostly padding.
            let kept = if side.len() > 1 && main.extent == i64::MAX { wanted.min(4) } else { wanted };
            main.grow(REPEATS, kept / main.vector);
            let mut left = wanted / main.per_thread();
            for axis in self.axes.iter_mut().filter(|axis| side[1..].contains(&axis.point)) {
                left = axis.grow(REPEATS, left);
            }
        }
        self.spread_threads(128);
    }

    fn apply(&mut self, overrides: &Overrides) {
        if !overrides.threads.is_empty() {
            for (index, axis) in self.axes.iter_mut().enumerate() {
                axis.threads = overrides.threads.get(index).copied().unwrap_or(1);
            }
        }
        for (axis, &tile) in self.axes.iter_mut().zip(&overrides.tile) {
            axis.threads = axis.threads.min(tile);
            let per_thread = tile / axis.threads;
            axis.vector = 1 << per_thread.trailing_zeros().min(axis.vector.trailing_zeros());
            axis.repeats = per_thread / axis.vector;
        }
        self.strip = overrides.strip.unwrap_or(self.strip);
    }
}

/// The coordinates, from the one along which most memory traffic is contiguous to the one along which least is.
fn by_contiguity(model: &Model, body: &Body) -> Result<Vec<Var>> {
    let mut ranked = Vec::new();
    for (index, &point) in body.point.iter().enumerate() {
        let (mut contiguous, mut innermost) = (0, 0);
        for (_, access) in body.accesses().filter(|(_, access)| model.arrays[access.array].memref().is_some()) {
            // A read can be staged through shared memory more cheaply than a write.
            if access.is_contiguous_along(point)? {
                contiguous += if access.writes { 4 } else { 1 };
            }
            if access.writes {
                let varying = access.known_subscripts().map(|subscript| subscript.involves(point));
                innermost = varying.collect::<Result<Vec<_>>>()?.iter().rposition(|&varies| varies).unwrap_or(0);
            }
        }
        ranked.push(((contiguous, innermost, index), point));
    }
    Ok(ranked.into_iter().sorted().rev().map(|(_, point)| point).collect())
}

/// The coordinates of each side of a product, best first.
fn find_contraction(body: &Body, coordinates: &[Var]) -> Result<Option<[Vec<Var>; 2]>> {
    let Some(mut sides) = body.product_sides(coordinates)? else {
        return Ok(None);
    };
    // Neighbouring threads go along the output's rows; the other side is free to follow its operand's.
    sides.sort_by_key(|(_, side)| coordinates.iter().position(|&var| var == side[0]));
    let [(_, first), (operand, mut second)] = sides;
    for index in 0..second.len() {
        if operand.is_contiguous_along(second[index])? {
            second[..=index].rotate_right(1);
        }
    }
    Ok(Some([first, second]))
}
