//! A model of how long a version of a contraction takes, in cycles.
//!
//! The compiler evaluates it on sample sizes, to find the few versions that are worth having. The program evaluates it
//! on the real sizes, to choose among them and to split the loops.

use itertools::Itertools;

use super::Contraction;
use super::arrangement::LEAST_COPY_BYTES;
use super::form::{COLUMNS, ROWS};
use super::shape::{Shape, Unit};
use crate::emit::numbers::Numbers;
use crate::kernel::device::{VECTOR_BYTES, WARP};

/// The warps of a multiprocessor that issue an instruction in a cycle.
const SCHEDULERS: i64 = 4;
/// Bytes in a cycle, for a multiprocessor.
const SHARED_RATE: i64 = 128;
const L2_RATE: i64 = 28;
const BULK_RATE: i64 = 48;
/// Cycles: of a load from device memory, of the start and the end of a block, and of one more launch.
const LATENCY: i64 = 800;
const BLOCK_ENDS: i64 = 3000;
pub const LAUNCH: i64 = 5000;
/// What a thread takes for each result of the row that it sweeps.
const SWEPT_COLUMN: i64 = 16;
/// A part of a split loop has at least this many strips.
const LEAST_STRIPS: i64 = 4;
/// The coordinates of a bulk copy are 32-bit.
const MOST_MAP_EXTENT: i64 = (1 << 31) - 512;
const NEVER: i64 = i64::MAX / 4;

pub struct Sizes<N> {
    pub batch: N,
    pub sides: [N; 2],
    /// The counts of the outer loops, and then of the streamed one.
    pub loops: Vec<N>,
}

/// The outermost loop is cut into `splits` parts of `part` iterations, each for a block of its own.
#[derive(Clone)]
pub struct Estimate<N> {
    pub cycles: N,
    pub splits: N,
    pub part: N,
}

impl<N: Clone> Estimate<N> {
    fn or_faster<M: Numbers<N = N>>(&self, other: &Self, m: &mut M) -> Self {
        let mut pick = |own: &N, others: &N| m.if_below([&other.cycles, &self.cycles], others, own);
        Self {
            cycles: pick(&self.cycles, &other.cycles),
            splits: pick(&self.splits, &other.splits),
            part: pick(&self.part, &other.part),
        }
    }
}

/// What the model needs to know of a version.
pub struct Version {
    pub shape: Shape,
    pub resident: i64,
    /// The cycles that a strip takes from a busy multiprocessor, and those that it takes at the least.
    busy_strip: i64,
    lone_strip: i64,
    result_bytes: i64,
}

impl Contraction {
    pub fn version(&self, shape: Shape) -> Version {
        let (device, routes, depth) = (self.device, &self.arrangement.routes, self.depth(&shape));
        let (warps, iterations) = (shape.threads() / WARP, shape.tile[ROWS] * shape.tile[COLUMNS] * depth);
        let (memory, resident) = (self.memory(&shape), self.resident(&shape));
        let (mut bytes, mut copies) = (0, 0);
        for (staged, route) in memory.operands.iter().zip(routes) {
            let elements = staged.length * depth;
            // One array in four is taken to be unaligned.
            let wide =
                if route.bytes < LEAST_COPY_BYTES { 0 } else { elements / 4 } + elements * route.bytes / VECTOR_BYTES;
            bytes += elements * route.bytes;
            copies += if route.may_be_wide { wide } else { elements } / WARP;
        }
        let loaded = 4 * WARP * warps * self.fragment_words(&shape) * depth / self.slice(&shape);

        let lanes = if routes.iter().any(|route| route.bytes == 8) { device.f64_lanes } else { device.f32_lanes };
        let operations = iterations * self.operations;
        let (math, issued, read) = match shape.unit {
            // Lanes that share a row or a column share its load.
            Unit::Scalar => (operations / lanes, operations / WARP, loaded / 2),
            Unit::Warp(_) if routes[0].bytes == 8 => (operations / (2 * lanes), 0, loaded),
            Unit::Warp(_) => (operations / 1024, 0, loaded),
            Unit::Warpgroup => (operations / 2048, 0, bytes + 2 * depth * shape.tile[COLUMNS] * (warps / 4 - 1)),
        };
        let overhead = if shape.unit == Unit::Warpgroup { 0 } else { loaded / (VECTOR_BYTES * WARP) + 6 * copies };
        let issue = (issued + overhead + 40 * warps) / SCHEDULERS;
        let fetch = bytes / if shape.unit == Unit::Warpgroup { BULK_RATE } else { L2_RATE };
        let limits = [math.max(issue), (read + bytes) / SHARED_RATE, fetch];
        // They overlap, though not perfectly; and while a lone block is at its barrier, nothing runs.
        let (longest, all) = (limits.into_iter().max().unwrap_or(0), limits.iter().sum::<i64>());
        let busy_strip =
            longest + (all - longest) / 5 + if resident == 1 && shape.unit != Unit::Warpgroup { 100 } else { 0 };
        let alone = busy_strip * (SCHEDULERS / warps).max(1) * if warps <= SCHEDULERS { 5 } else { 4 } / 4;
        let result_bytes = self.form.state.carried().map(|register| self.working_type(register).1).sum();
        Version { shape, resident, busy_strip, lone_strip: alone.max(LATENCY / (shape.stages - 1)), result_bytes }
    }

    pub fn may_split(&self) -> bool {
        self.form.state.reorders && !self.form.is_swept && (self.form.ragged.is_none() || self.form.is_clipped())
    }

    pub fn estimate<M: Numbers>(&self, m: &mut M, version: &Version, sizes: &Sizes<M::N>) -> Estimate<M::N> {
        let (shape, one) = (&version.shape, M::N::from(1));
        let mut along = [ROWS, COLUMNS].map(|side| m.parts(&sizes.sides[side], &shape.tile[side].into()));
        // A block takes all the tiles that its rows sweep.
        let turns = if self.form.is_swept { std::mem::replace(&mut along[COLUMNS], one.clone()) } else { one.clone() };
        let mut tiles = m.product(along.iter().chain([&sizes.batch]));
        if !self.form.is_box && !self.form.is_swept {
            // A triangle: half the box, and half the diagonal.
            let with_diagonal = m.add(&tiles, &along[ROWS]);
            tiles = m.parts(&with_diagonal, &2.into());
        }
        let mut steps = sizes.loops.clone();
        let last = steps.len() - 1;
        steps[last] = m.parts(&steps[last], &shape.strip.into());
        let strips = m.product(&steps);
        let cycles = self.cycles(m, version, &tiles, &strips);
        let mut best = Estimate { cycles: m.times(&cycles, &turns), splits: one.clone(), part: sizes.loops[0].clone() };

        if self.may_split() {
            let idle = m.over(&(self.device.multiprocessors * version.resident).into(), &tiles);
            let long_enough = m.over(&strips, &LEAST_STRIPS.into());
            let (wanted, outermost) = (m.least(&idle, &long_enough), m.most(&steps[0], &one));
            let wanted = m.most(&wanted, &one);
            let part = m.parts(&outermost, &wanted);
            let splits = m.parts(&outermost, &part);
            let (blocks, own) = (m.times(&tiles, &splits), m.parts(&strips, &splits));
            let (cycles, combining) =
                (self.cycles(m, version, &blocks, &own), m.times(&splits, &(LATENCY / 16).into()));
            let cycles = [combining, LAUNCH.into()].iter().fold(cycles, |sum, more| m.add(&sum, more));
            let part = m.times(&part, &if last == 0 { shape.strip } else { 1 }.into());
            best = best.or_faster(&Estimate { cycles, splits, part }, m);
        }
        if shape.unit == Unit::Warpgroup {
            for size in sizes.sides.iter().chain(&sizes.loops).chain([&sizes.batch]) {
                let if_not_empty = m.if_below([size, &MOST_MAP_EXTENT.into()], &best.cycles, &NEVER.into());
                best.cycles = m.if_below([size, &one], &NEVER.into(), &if_not_empty);
            }
        }
        best
    }

    fn cycles<M: Numbers>(&self, m: &mut M, version: &Version, blocks: &M::N, strips: &M::N) -> M::N {
        let each = m.parts(blocks, &self.device.multiprocessors.into());
        let rounds = m.parts(&each, &version.resident.into());
        let (busy, lone) = (m.times(&each, &version.busy_strip.into()), m.times(&rounds, &version.lone_strip.into()));
        let strip = m.most(&busy, &lone);
        // One block's results move while another's loops run.
        let bytes = 2 * version.shape.tile[ROWS] * version.shape.tile[COLUMNS] * version.result_bytes;
        let moving = (bytes as f64 / self.device.memory_bytes_per_cycle) as i64 / version.resident.min(2);
        let sweeping = SWEPT_COLUMN * version.shape.tile[COLUMNS];
        let (moving, ends) =
            if self.form.is_swept { (sweeping / SCHEDULERS, LATENCY + sweeping) } else { (moving, BLOCK_ENDS) };
        let parts = [m.times(&strip, strips), m.times(&each, &moving.into()), m.times(&rounds, &ends.into())];
        parts.iter().fold(0.into(), |sum, part| m.add(&sum, part))
    }

    /// The index of the fastest version, and how it splits the loops.
    pub fn fastest<M: Numbers>(&self, m: &mut M, sizes: &Sizes<M::N>) -> (M::N, Estimate<M::N>) {
        // Ties go to the last, which is the one that takes any size.
        let mut estimates = self.versions.iter().map(|version| self.estimate(m, version, sizes)).collect_vec();
        let mut best = (M::N::from(estimates.len() as i64 - 1), estimates.remove(estimates.len() - 1));
        for (index, estimate) in estimates.iter().enumerate() {
            let index = m.if_below([&estimate.cycles, &best.1.cycles], &(index as i64).into(), &best.0);
            best = (index, best.1.or_faster(estimate, m));
        }
        best
    }
}
