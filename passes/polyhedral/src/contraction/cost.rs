//! A model of how long a version of a contraction takes, in cycles.
//!
//! The compiler evaluates it on sample sizes, to find the few versions that are worth having. The program evaluates it
//! on the real sizes, to choose among them and to split the loops.

use itertools::{Itertools, iproduct};

use super::Contraction;
use super::arrangement::Route;
use super::form::{COLUMNS, Dim, ROWS};
use super::shape::{Shape, Staged, Unit};
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::Comparison;
use crate::kernel::device::{VECTOR_BYTES, WARP};

/// The warps of a multiprocessor that issue an instruction in a cycle.
const SCHEDULERS: i64 = 4;
/// Bytes in a cycle, for a multiprocessor.
const SHARED_RATE: i64 = 128;
const L2_RATE: i64 = 40;
/// Cycles: of a load from device memory, of the start and the end of a block, and of one more launch.
const LATENCY: i64 = 800;
const BLOCK_ENDS: i64 = 3000;
const LAUNCH: i64 = 5000;
/// A part of a split loop has at least this many strips.
const LEAST_STRIPS: i64 = 4;
/// The coordinates of a bulk copy are 32-bit.
const MOST_MAP_EXTENT: i64 = (1 << 31) - 512;
const NEVER: i64 = i64::MAX / 4;
/// Each version costs compile time, so it must make the samples this much faster.
const LEAST_GAIN: f64 = 1.03;

/// Integers that are known now, or only when the program runs.
pub trait Numbers {
    type N: Clone + From<i64>;

    fn add(&mut self, a: &Self::N, b: &Self::N) -> Self::N;
    fn times(&mut self, a: &Self::N, b: &Self::N) -> Self::N;
    /// By a positive number, rounding down.
    fn over(&mut self, a: &Self::N, b: &Self::N) -> Self::N;
    fn if_below(&mut self, compared: [&Self::N; 2], then: &Self::N, otherwise: &Self::N) -> Self::N;

    fn least(&mut self, a: &Self::N, b: &Self::N) -> Self::N {
        self.if_below([a, b], a, b)
    }

    fn most(&mut self, a: &Self::N, b: &Self::N) -> Self::N {
        self.if_below([a, b], b, a)
    }

    /// How many parts of size `b` cover `a`.
    fn parts(&mut self, a: &Self::N, b: &Self::N) -> Self::N {
        let last = self.add(a, &(-1).into());
        let whole = self.over(&last, b);
        self.add(&whole, &1.into())
    }

    fn product<'a>(&mut self, factors: impl IntoIterator<Item = &'a Self::N>) -> Self::N
    where
        Self::N: 'a,
    {
        factors.into_iter().fold(1.into(), |product, factor| self.times(&product, factor))
    }
}

struct Known;

impl Numbers for Known {
    type N = i64;

    fn add(&mut self, a: &i64, b: &i64) -> i64 {
        a.saturating_add(*b)
    }

    fn times(&mut self, a: &i64, b: &i64) -> i64 {
        a.saturating_mul(*b)
    }

    fn over(&mut self, a: &i64, b: &i64) -> i64 {
        a.div_euclid(*b)
    }

    fn if_below(&mut self, [a, b]: [&i64; 2], then: &i64, otherwise: &i64) -> i64 {
        *if a < b { then } else { otherwise }
    }
}

impl Numbers for Builder<'_> {
    type N = Linear;

    fn add(&mut self, a: &Linear, b: &Linear) -> Linear {
        a + b
    }

    fn times(&mut self, a: &Linear, b: &Linear) -> Linear {
        self.multiply(a, b)
    }

    fn over(&mut self, a: &Linear, b: &Linear) -> Linear {
        self.divide(a, b)
    }

    fn if_below(&mut self, [a, b]: [&Linear; 2], then: &Linear, otherwise: &Linear) -> Linear {
        let is_below = self.compare(a, Comparison::Below, b);
        self.select(is_below, then, otherwise)
    }
}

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
    fn version(&self, shape: Shape) -> Version {
        let (device, routes, depth) = (self.device, &self.arrangement.routes, self.depth(&shape));
        let (warps, iterations) = (shape.threads() / WARP, shape.tile[ROWS] * shape.tile[COLUMNS] * depth);
        let (memory, resident) = (self.memory(&shape), self.resident(&shape));
        let staged = |(staged, route): (&Staged, &Route)| {
            let (elements, is_transposed) = (staged.length * depth, shape.unit == Unit::Scalar && route.along_loop);
            (elements * route.bytes, elements * if is_transposed { VECTOR_BYTES } else { route.bytes } / VECTOR_BYTES)
        };
        let (bytes, copies): (Vec<_>, Vec<_>) = memory.operands.iter().zip(routes).map(staged).unzip();
        let (bytes, copies) = (bytes.iter().sum::<i64>(), copies.iter().sum::<i64>() / WARP);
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
        let overhead = if shape.unit == Unit::Warpgroup { 0 } else { loaded / (VECTOR_BYTES * WARP) + 5 * copies };
        let issue = (issued + overhead + 24 * warps) / SCHEDULERS;
        let limits = [math.max(issue), (read + bytes) / SHARED_RATE, bytes / L2_RATE];
        // They overlap, though not perfectly; and while a lone block is at its barrier, nothing runs.
        let (longest, all) = (limits.into_iter().max().unwrap_or(0), limits.iter().sum::<i64>());
        let busy_strip = longest + (all - longest) / 8 + if resident == 1 { 32 } else { 0 };
        let alone = busy_strip * (SCHEDULERS / warps).max(1) * if warps <= SCHEDULERS { 5 } else { 4 } / 4;
        let result_bytes = self.form.state.carried().map(|register| self.working_type(register).1).sum();
        Version { shape, resident, busy_strip, lone_strip: alone.max(LATENCY / (shape.stages - 1)), result_bytes }
    }

    pub fn may_split(&self) -> bool {
        self.form.state.reorders && self.form.ragged.is_none()
    }

    fn estimate<M: Numbers>(&self, m: &mut M, version: &Version, sizes: &Sizes<M::N>) -> Estimate<M::N> {
        let (shape, one) = (&version.shape, M::N::from(1));
        let along = [ROWS, COLUMNS].map(|side| m.parts(&sizes.sides[side], &shape.tile[side].into()));
        let mut tiles = m.product(along.iter().chain([&sizes.batch]));
        if !self.form.is_box {
            // A triangle: half the box, and half the diagonal.
            let with_diagonal = m.add(&tiles, &along[ROWS]);
            tiles = m.parts(&with_diagonal, &2.into());
        }
        let mut steps = sizes.loops.clone();
        let last = steps.len() - 1;
        steps[last] = m.parts(&steps[last], &shape.strip.into());
        let strips = m.product(&steps);
        let mut best = Estimate {
            cycles: self.cycles(m, version, &tiles, &strips),
            splits: one.clone(),
            part: sizes.loops[0].clone(),
        };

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
        let parts = [m.times(&strip, strips), m.times(&each, &moving.into()), m.times(&rounds, &BLOCK_ENDS.into())];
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

    /// Sizes that the program may meet, the largest first.
    fn samples(&self) -> Vec<Sizes<i64>> {
        let values = |dims: &[Dim], unknown: &[i64]| {
            let known: i64 = dims.iter().filter_map(|dim| dim.fixed).fold(1, i64::saturating_mul);
            let is_known = dims.iter().all(|dim| dim.fixed.is_some());
            unknown.iter().map(|size| if is_known { known } else { known.max(*size) }).dedup().collect_vec()
        };
        let (form, arrangement) = (&self.form, &self.arrangement);
        let sizes: &[i64] =
            if form.sides[ROWS].is_empty() { &[1_000_000, 30_000, 1000] } else { &[30_000, 3000, 700, 150, 30] };
        let outer = arrangement.outer.iter().map(|dim| dim.fixed.unwrap_or(8)).collect_vec();
        let [rows, columns] = form.sides.each_ref().map(|side| values(side, sizes));
        let loops = values(std::slice::from_ref(&arrangement.strip), &[sizes[1], 1000, 200]);
        let sample = |(batch, rows, columns, length)| Sizes {
            batch,
            sides: [rows, columns],
            loops: [&outer[..], &[length]].concat(),
        };
        iproduct!(values(&form.batch, &[16, 1]), rows, columns, loops).map(sample).collect()
    }

    /// The best candidate for large sizes, and the few that add most to it. The last takes any size.
    pub fn choose_versions(&self, candidates: Vec<Shape>) -> Vec<Version> {
        let samples = self.samples();
        let timed = |shape| {
            let version = self.version(shape);
            let times = samples.iter().map(|sizes| (self.estimate(&mut Known, &version, sizes).cycles as f64).ln());
            (times.collect_vec(), version)
        };
        let mut left = candidates.into_iter().map(timed).collect_vec();
        let (mut best, mut chosen) = (vec![f64::INFINITY; samples.len()], Vec::<Version>::new());
        let is_static = self.form.dims().all(|dim| dim.fixed.is_some());
        let most = if self.arrangement.uses_tensor_cores { 4 } else { 3 };
        while chosen.len() < most {
            let is_bulk = |version: &Version| version.shape.unit == Unit::Warpgroup;
            let needs_any_size = !is_static && !chosen.is_empty() && chosen.iter().all(is_bulk);
            left.retain(|(_, version)| !(needs_any_size && chosen.len() + 1 == most && is_bulk(version)));
            let judged = if chosen.is_empty() { 1 } else { samples.len() };
            let total = |times: &[f64]| times.iter().zip(&best).take(judged).map(|(a, b)| a.min(*b)).sum::<f64>();
            let Some(next) = left.iter().position_min_by(|a, b| total(&a.0).total_cmp(&total(&b.0))) else { break };
            let gain = (total(&best) - total(&left[next].0)) / judged as f64;
            if gain < LEAST_GAIN.ln() && !needs_any_size {
                break;
            }
            let (times, version) = left.remove(next);
            if gain < LEAST_GAIN.ln() && is_bulk(&version) {
                continue;
            }
            best.iter_mut().zip(times).for_each(|(best, time)| *best = best.min(time));
            chosen.push(version);
        }
        chosen.sort_by_key(|version| version.shape.unit != Unit::Warpgroup);
        let takes_any_size = chosen.last().is_some_and(|version| is_static || version.shape.unit != Unit::Warpgroup);
        if takes_any_size { chosen } else { Vec::new() }
    }
}
