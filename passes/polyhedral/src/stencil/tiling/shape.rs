//! The depth of a pass and the tile of a block, and the search for the best that fit.

use std::rc::Rc;

use itertools::{Itertools, iproduct};

use super::cost::Problem;
use super::flow::{Flow, Halo, Sums};
use super::windows::{Patch, Windows};
use super::{Sweeps, X, Y, Z, lift};
use crate::kernel::Choices;
use crate::kernel::device::{BANK_BYTES, BANKS, SECTOR_BYTES, VECTOR_BYTES, WARP};
use crate::stencil::{FieldId, Role};

/// A thread's masks have a bit for each of its points.
const MOST_POINTS: i64 = 32;
/// The deepest pass whose steps are unrolled, and the depths that are tried where they are a loop.
const DEEPEST_STREAM: i64 = 16;
const LOOP_DEPTHS: [i64; 12] = [1, 2, 4, 6, 8, 12, 16, 20, 26, 34, 50, 64];
const MOST_ROWS_AHEAD: i64 = 6;
/// What a multiprocessor must have asked for to get its share of the bandwidth, with some to spare.
const BYTES_IN_FLIGHT: i64 = 32 << 10;

#[derive(Clone)]
pub struct Shape {
    /// The steps of a whole pass: a multiple of the period.
    pub depth: i64,
    /// Those steps or, in one dimension, one period.
    pub flow: Rc<Flow>,
    pub masked: Rc<Windows>,
    pub interior: Rc<Windows>,
    /// The threads of a block along X, which are in one warp, and along Y.
    pub lanes: i64,
    pub thread_rows: i64,
    /// The points around those that a block stores.
    pub halo: Halo,
    /// How many rows are loaded ahead of the one in use.
    pub prefetch: i64,
    /// How many iterations of each variant are one of its loop.
    pub unroll: Unroll,
    /// How many blocks a multiprocessor runs at once, and how many the device does.
    pub resident: i64,
    pub wave: i64,
}

#[derive(Clone, Copy)]
pub struct Unroll {
    pub masked: i64,
    pub interior: i64,
}

/// The shapes that the choices allow, with their cycles, fastest first.
pub struct Ranking(Vec<(f64, Shape)>);

impl Ranking {
    pub fn new(problem: &Problem, choices: &Choices) -> Self {
        let [spread, together] =
            [Sums::Spread, Sums::Together].map(|sums| Flow::new(problem.sweeps, problem.sweeps.period(), sums));
        let mut shapes = Self::search(problem, choices, Sums::Spread);
        if !spread.lags().eq(together.lags()) {
            shapes.extend(Self::search(problem, choices, Sums::Together));
        }
        shapes.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(shapes)
    }

    fn search(problem: &Problem, choices: &Choices, sums: Sums) -> Vec<(f64, Shape)> {
        let sweeps = problem.sweeps;
        let (mut shapes, mut patches) = (Vec::new(), patches(sweeps));
        for depth in depths(sweeps) {
            let flow = Rc::new(Flow::new(sweeps, if sweeps.rank() == 1 { sweeps.period() } else { depth }, sums));
            // A patch that does not fit at one depth fits at no greater one.
            patches.retain(|&patch| {
                let before = shapes.len();
                shapes.extend(
                    Shape::fitting(problem, choices, depth, &flow, patch)
                        .into_iter()
                        .map(|shape| (problem.cycles(&shape), shape)),
                );
                shapes.len() > before
            });
            if patches.is_empty() {
                break;
            }
        }
        shapes
    }

    pub fn best(&self) -> Option<&Shape> {
        self.0.first().map(|(_, shape)| shape)
    }

    pub fn cycles(&self) -> f64 {
        self.0.first().map_or(f64::INFINITY, |&(cycles, _)| cycles)
    }

    /// With zero for no tiling.
    pub fn depths(&self) -> impl Iterator<Item = i64> {
        self.0.iter().map(|(_, shape)| shape.depth).chain([0])
    }

    /// The fastest of this depth, unless the nest's attributes ask for another.
    pub fn pick(self, sweeps: &Sweeps, choices: &Choices, depth: i64) -> Option<Shape> {
        let shapes = self.0.into_iter().map(|(_, shape)| shape).filter(|shape| shape.depth == depth).collect_vec();
        let best = shapes.first()?;
        let points = choices.parameter("points", best.patch().size(), shapes.iter().map(|shape| shape.patch().size()));
        let mut shape = shapes.iter().find(|shape| shape.patch().size() == points).unwrap_or(best).clone();
        if sweeps.rank() > 1 {
            let fits =
                |&prefetch: &i64| Shape { prefetch, ..shape.clone() }.shared_bytes(sweeps) <= choices.shared_bytes;
            shape.prefetch =
                choices.parameter("ahead", shape.prefetch, (1..=MOST_ROWS_AHEAD).filter(fits).collect_vec());
        }
        Some(shape)
    }
}

impl Shape {
    fn fitting(problem: &Problem, choices: &Choices, depth: i64, flow: &Rc<Flow>, patch: Patch) -> Vec<Self> {
        let sweeps = problem.sweeps;
        let [masked, interior] = [true, false].map(|is_masked| Rc::new(Windows::new(sweeps, flow, patch, is_masked)));
        let Some(unroll) = problem.unroll(flow, &masked, &interior) else { return Vec::new() };
        let repeats = if sweeps.rank() == 1 { depth / sweeps.period() } else { 1 };
        let mut halo = flow.halo.map(|sides| sides.map(|side| side * repeats));
        let (vector, sector) = (widest_vector(sweeps, patch), sector_points(sweeps));
        halo[X] = halo[X].map(|side| round_up(side, vector));
        // Then every tile starts at a sector.
        halo[X][1] = round_up(halo[X][0] + halo[X][1], sector.min(2 * vector)) - halo[X][0];

        let blocks: &[(i64, i64)] = if sweeps.rank() < 3 {
            &[(WARP, 1)]
        } else {
            &[(8, 4), (8, 16), (16, 8), (16, 16), (16, 32), (32, 4), (32, 8), (32, 16)]
        };
        let shape = |&(lanes, thread_rows): &(i64, i64)| {
            let (flow, masked, interior) = (flow.clone(), masked.clone(), interior.clone());
            Self { depth, flow, masked, interior, lanes, thread_rows, halo, prefetch: 0, unroll, resident: 0, wave: 0 }
        };
        let allowed =
            blocks.iter().map(shape).filter(|shape| shape.is_allowed(choices) && problem.has_room_to_wrap(shape));
        allowed.filter_map(|shape| shape.with_prefetch(problem, choices)).collect()
    }

    fn is_allowed(&self, choices: &Choices) -> bool {
        let agrees = |wanted: &[i64], own: [i64; 2]| wanted.iter().zip(own).all(|(&wanted, own)| wanted == own);
        self.useful().iter().all(|&points| points > 0)
            && agrees(&choices.mapping.threads, [self.lanes, self.thread_rows])
            && agrees(&choices.mapping.tile, [self.tile()[X], self.tile()[Y]])
    }

    /// With as many rows ahead as hide the latency of memory, or as leave room for the blocks that the registers allow.
    fn with_prefetch(mut self, problem: &Problem, choices: &Choices) -> Option<Self> {
        let (sweeps, device, registers) = (problem.sweeps, choices.device, problem.registers(&self)?);
        let resident = |shape: &Self| device.resident_blocks(shape.threads(), registers, shape.shared_bytes(sweeps));
        let fits = |shape: &Self| shape.shared_bytes(sweeps) <= choices.shared_bytes && resident(shape) > 0;
        self.prefetch = i64::from(sweeps.rank() > 1);
        if !fits(&self) {
            return None;
        }
        let blocks = resident(&self);
        while (1..MOST_ROWS_AHEAD).contains(&self.prefetch) && self.bytes_ahead(sweeps) * blocks < BYTES_IN_FLIGHT {
            let further = Self { prefetch: self.prefetch + 1, ..self.clone() };
            if !fits(&further) || resident(&further) < blocks {
                break;
            }
            self = further;
        }
        Some(Self { resident: blocks, wave: blocks * device.multiprocessors, ..self })
    }

    pub fn patch(&self) -> Patch {
        self.masked.patch
    }

    pub fn threads(&self) -> i64 {
        self.lanes * self.thread_rows
    }

    /// The points of one row of the stream, along each axis.
    pub fn tile(&self) -> [i64; 3] {
        [1, self.thread_rows * self.patch().height, self.lanes * self.patch().width]
    }

    /// Those of them that a block between others stores.
    pub fn useful(&self) -> [i64; 3] {
        let inner = |axis: usize| self.tile()[axis] - self.halo[axis][0] - self.halo[axis][1];
        [1, inner(Y), inner(X)]
    }

    /// The part of the halo in which a block loads the field.
    pub fn reach(&self, sweeps: &Sweeps, field: FieldId) -> Halo {
        let mut reach = if sweeps.rank() == 1 { self.halo } else { self.flow.reach[field] };
        reach[X] = reach[X].map(|side| round_up(side, self.vector(sweeps, field)));
        reach
    }

    /// Whether a block reads elements of the field that another writes in the same pass.
    pub fn needs_scratch(&self, sweeps: &Sweeps, field: FieldId) -> bool {
        sweeps.stencil.fields[field].role == Role::Carried && self.reach(sweeps, field) != Halo::default()
    }

    /// What goes to a scratch array must also come back.
    pub fn least_passes(&self, sweeps: &Sweeps) -> i64 {
        1 + i64::from(sweeps.arrays().any(|field| self.needs_scratch(sweeps, field)))
    }

    /// The least length of an axis that wraps.
    pub fn least_wrap(&self, sweeps: &Sweeps, axis: usize) -> i64 {
        self.halo[axis][0].max(self.halo[axis][1]) + lift(&sweeps.stencil.radius(), 0)[axis]
    }

    /// The iterations of a block beyond one for each row that it stores.
    pub fn extra_iterations(&self) -> i64 {
        self.lead() + self.flow.outputs.iter().map(|&output| self.flow.lag(output)).max().unwrap_or(0) + 1
    }

    /// With fewer rows than this, a block would mostly load what others do.
    pub fn least_rows(&self) -> i64 {
        2 * self.extra_iterations()
    }

    /// The iterations before the one for a block's first row.
    pub fn lead(&self) -> i64 {
        self.halo[Z][0] + self.prefetch
    }

    /// The bytes that a block has asked for and not yet used.
    pub fn bytes_ahead(&self, sweeps: &Sweeps) -> i64 {
        let bytes: i64 =
            self.interior.loads(sweeps, &self.flow).into_iter().map(|field| sweeps.elements[field].1).sum();
        bytes * self.tile()[Y] * self.tile()[X] * self.prefetch.max(1)
    }

    /// The elements of a field that one access moves.
    pub fn vector(&self, sweeps: &Sweeps, field: FieldId) -> i64 {
        self.patch().width.min(VECTOR_BYTES / sweeps.elements[field].1)
    }

    /// In a ring's rows, a vector of padding follows each run of this many elements. It spreads over the banks the
    /// patches that are wider than one vector.
    pub fn padded_run(&self, sweeps: &Sweeps, field: FieldId) -> Option<i64> {
        let (width, all_banks) = (self.patch().width, BANKS * BANK_BYTES / sweeps.elements[field].1);
        (width > self.vector(sweeps, field)).then_some(width.max(all_banks))
    }

    /// The shape of the shared buffer through which a field comes and goes. It has a slot for each row on its way in,
    /// each in use, and one on its way out, which takes the place of the row that was just read.
    pub fn ring(&self, sweeps: &Sweeps, field: FieldId) -> [i64; 3] {
        let (first, last) = self.flow.load_lags(field);
        let ahead = if sweeps.is_read_early(field) { self.prefetch } else { 0 };
        let leaving = i64::from(sweeps.stencil.fields[field].role.is_stored());
        let slots = if sweeps.rank() == 1 { 1 } else { ahead + 1 + last - first + leaving };
        let [_, height, width] = self.tile();
        let padding = self.padded_run(sweeps, field).map_or(0, |run| width / run * self.vector(sweeps, field));
        [slots, height, width + padding]
    }

    /// The shape of the shared buffer for the rows of a field that threads pass on: for each, a slot for even
    /// iterations and one for odd.
    pub fn exchange(&self, field: FieldId) -> Option<[i64; 3]> {
        let count = |windows: &Windows| windows.passed_of(&self.flow, field).count() as i64;
        let slots = count(&self.masked).max(count(&self.interior));
        (slots > 0).then(|| [2 * slots, self.thread_rows, self.tile()[X]])
    }

    pub fn shared_bytes(&self, sweeps: &Sweeps) -> i64 {
        let rings = sweeps.arrays().map(|field| (field, self.ring(sweeps, field)));
        let exchanges = (0..sweeps.elements.len()).filter_map(|field| Some((field, self.exchange(field)?)));
        let bytes = |(field, shape): (FieldId, [i64; 3])| shape.iter().product::<i64>() * sweeps.elements[field].1;
        rings.chain(exchanges).map(|buffer| round_up(bytes(buffer), VECTOR_BYTES)).sum()
    }

    /// The most in one iteration of the stream, or in all for a grid of one dimension.
    pub fn barriers(&self, sweeps: &Sweeps) -> usize {
        let at_once = self.masked.passed.iter().filter(|passed| passed.age == 0).map(|passed| passed.version);
        if sweeps.rank() == 1 { 3 } else { 1 + at_once.dedup().count() }
    }
}

fn round_up(value: i64, unit: i64) -> i64 {
    (value + unit - 1) / unit * unit
}

/// The points in a sector of the narrowest field.
pub fn sector_points(sweeps: &Sweeps) -> i64 {
    sweeps.arrays().map(|field| SECTOR_BYTES / sweeps.elements[field].1).max().unwrap_or(1)
}

fn widest_vector(sweeps: &Sweeps, patch: Patch) -> i64 {
    patch.width.min(sector_points(sweeps) * VECTOR_BYTES / SECTOR_BYTES)
}

fn depths(sweeps: &Sweeps) -> Vec<i64> {
    let deepest = if sweeps.is_part { 1 } else { DEEPEST_STREAM };
    let wanted: Vec<_> = if sweeps.rank() == 1 { LOOP_DEPTHS.into() } else { (1..=deepest).collect() };
    wanted.into_iter().map(|depth| round_up(depth, sweeps.period())).dedup().collect()
}

fn patches(sweeps: &Sweeps) -> Vec<Patch> {
    let bytes = sweeps.arrays().map(|field| sweeps.elements[field].1).max().unwrap_or(1);
    let (heights, widths): (&[i64], &[i64]) = match sweeps.rank() {
        1 => (&[1], &[4, 8, 16, 32]),
        2 => (&[1], &[2, 4, 8, 16]),
        _ => (&[1, 2, 3, 4, 5, 6, 8], &[2, 4, 8]),
    };
    // Rows that pass through shared memory are not padded, so there a patch is at most a vector wide.
    let fits =
        |patch: &Patch| patch.size() <= MOST_POINTS && (sweeps.rank() < 3 || patch.width * bytes <= VECTOR_BYTES);
    iproduct!(heights, widths).map(|(&height, &width)| Patch { height, width }).filter(fits).collect()
}
