//! Picks the few versions of a contraction that are worth compiling, by the model's times on sample sizes.

use itertools::{Itertools, iproduct};

use super::Contraction;
use super::cost::{LAUNCH, Sizes, Version};
use super::form::{COLUMNS, Dim, ROWS};
use super::shape::{Shape, Unit};
use crate::emit::numbers::Known;

/// Each version costs compile time, so it must make the samples this much faster.
const LEAST_GAIN: f64 = 1.02;
/// For each doubling of a tile's aspect ratio, since a square suits more of the sizes between the samples.
const OBLONG_PENALTY: f64 = 0.01;
/// The samples of an unknown size: with two sides, with one that has all the blocks, and of a loop.
/// The large ones come first.
const SIDES: [i64; 6] = [20_000, 4000, 1200, 400, 128, 32];
const ONLY_SIDE: [i64; 4] = [1_000_000, 200_000, 40_000, 3000];
const LOOPS: [i64; 2] = [4000, 400];

/// A rank among the samples of a size, and the size.
type Sample = (usize, i64);

/// A candidate, and the logarithm of its time on each sample.
struct Timed {
    version: Version,
    times: Vec<f64>,
}

impl Timed {
    /// Bulk copies cannot take an empty loop, or one of 2^31 iterations.
    fn takes_any_size(&self) -> bool {
        self.version.shape.unit != Unit::Warpgroup
    }
}

impl Contraction {
    /// Sizes that the program may meet, each with whether it is large.
    fn samples(&self) -> Vec<(Sizes<i64>, bool)> {
        let values = |dims: &[Dim], unknown: &[i64]| {
            let known: i64 = dims.iter().filter_map(|dim| dim.fixed).fold(1, i64::saturating_mul);
            let is_known = dims.iter().all(|dim| dim.fixed.is_some());
            unknown.iter().map(|&size| if is_known { known } else { known.max(size) }).dedup().enumerate().collect_vec()
        };
        let (form, arrangement) = (&self.form, &self.arrangement);
        let sizes: &[i64] = if form.sides[ROWS].is_empty() { &ONLY_SIDE } else { &SIDES };
        let outer = arrangement.outer.iter().map(|dim| dim.fixed.unwrap_or(8)).collect_vec();
        let rows = values(&form.sides[ROWS], if form.is_swept { &ONLY_SIDE } else { sizes });
        let columns = values(&form.sides[COLUMNS], sizes);
        let loops = values(std::slice::from_ref(&arrangement.strip), &LOOPS);
        let sample = |(batch, rows, columns, length): (Sample, Sample, Sample, Sample)| {
            let loops = [&outer[..], &[length.1]].concat();
            (Sizes { batch: batch.1, sides: [rows.1, columns.1], loops }, rows.0 < 2 && columns.0 < 2 && length.0 == 0)
        };
        iproduct!(values(&form.batch, &[32, 1]), rows, columns, loops).map(sample).collect()
    }

    /// No version beats the time that its operands take to arrive, and each pays for a launch.
    fn time(&self, version: &Version, sizes: &Sizes<i64>) -> f64 {
        let iterations = sizes.loops.iter().chain([&sizes.batch]).map(|&count| count as f64).product::<f64>();
        let sides = self
            .arrangement
            .routes
            .iter()
            .map(|route| route.side.map_or(1, |side| sizes.sides[side]) as f64 * route.bytes as f64);
        let rate = self.device.memory_bytes_per_cycle * self.device.multiprocessors as f64;
        (self.estimate(&mut Known, version, sizes).cycles as f64).max(iterations * sides.sum::<f64>() / rate)
            + 2.0 * LAUNCH as f64
    }

    /// The best candidate for large sizes, and the few that add most to it. The last takes any size.
    pub fn choose_versions(&self, candidates: Vec<Shape>) -> Vec<Version> {
        let samples = self.samples();
        let timed = |shape: Shape| {
            let version = self.version(shape);
            let [rows, columns] = shape.tile.map(i64::ilog2);
            let penalty = if rows > 0 { f64::from(rows.abs_diff(columns)) * OBLONG_PENALTY } else { 0.0 };
            Timed {
                times: samples.iter().map(|(sizes, _)| self.time(&version, sizes).ln() + penalty).collect(),
                version,
            }
        };
        let mut left = candidates.into_iter().map(timed).collect_vec();
        let is_static = self.form.dims().all(|dim| dim.fixed.is_some());
        let most = if self.arrangement.uses_tensor_cores { 4 } else { 3 };
        let (mut best, mut chosen) = (vec![f64::INFINITY; samples.len()], Vec::<Timed>::new());
        loop {
            let is_complete = is_static || chosen.iter().any(Timed::takes_any_size);
            let judged = samples.iter().positions(|&(_, is_large)| is_large || !chosen.is_empty()).collect_vec();
            let mean =
                |times: &[f64]| judged.iter().map(|&at| times[at].min(best[at])).sum::<f64>() / judged.len() as f64;
            let gains = |timed: &Timed| mean(&best) - mean(&timed.times) >= LEAST_GAIN.ln();
            // The last place is kept for a version that takes any size, whether it gains or not.
            let is_eligible = |timed: &Timed| match !is_complete && timed.takes_any_size() {
                true => true,
                false => chosen.len() + usize::from(!is_complete) < most && gains(timed),
            };
            let eligible = left.iter().positions(is_eligible);
            let Some(next) = eligible.min_by(|&a, &b| mean(&left[a].times).total_cmp(&mean(&left[b].times))) else {
                chosen.sort_by_key(Timed::takes_any_size);
                return chosen.into_iter().filter(|_| is_complete).map(|timed| timed.version).collect();
            };
            best.iter_mut().zip(&left[next].times).for_each(|(best, time)| *best = best.min(*time));
            chosen.push(left.remove(next));
        }
    }
}
