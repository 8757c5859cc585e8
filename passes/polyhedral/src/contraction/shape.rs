//! The tiles of one version of a contraction, and the registers and shared memory that they take.

use itertools::{Itertools, iproduct};
use terrace_core::prelude::Type;
use terrace_ptx::layout::{WARP_ROWS, WARPGROUP};
use terrace_ptx::{MmaShape, PANEL_WIDTH};

use super::Contraction;
use super::arrangement::Route;
use super::form::{COLUMNS, ROWS};
use super::operands::Operand;
use super::state::Role;
use crate::kernel::Choices;
use crate::kernel::device::{MOST_REGISTERS_OF_A_THREAD, VECTOR_BYTES, WARP};

/// Bounds the instructions of a strip, which are all unrolled.
const MOST_STRIP_OPERATIONS: i64 = 2800;
/// More resident threads than this would gain little, and leave ptxas too few registers.
const MOST_RESIDENT_THREADS: i64 = 512;
/// A tensor map has five dimensions, of which the tile takes two.
const MOST_OTHER_DIMS_OF_A_MAP: usize = 3;
/// Swizzled tiles start at multiples of this.
const SWIZZLE_ALIGNMENT: i64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Each thread runs the statements themselves.
    Scalar,
    /// `mma.sync`.
    Warp(MmaShape),
    /// `wgmma`, fed by bulk copies.
    Warpgroup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub unit: Unit,
    /// The rows and columns of a block, and its warps along each.
    pub tile: [i64; 2],
    pub warps: [i64; 2],
    /// The iterations of the streamed loop in a stage.
    pub strip: i64,
    pub stages: i64,
}

/// A unit that can compute the contraction, with a warp's tile, a block's warps, and the strips that suit them.
type WarpLayout = (Unit, [i64; 2], [i64; 2], Vec<i64>);

/// Where an operand's part of a stage is in shared memory, in elements.
#[derive(Clone, Copy)]
pub struct Staged {
    pub start: i64,
    /// Its rows or columns, and its iterations.
    pub length: i64,
    pub depth: i64,
    pub side_stride: i64,
    pub loop_stride: i64,
}

/// The block's shared memory. It holds the stages while the loops run, and the results before and after.
pub struct Memory {
    pub operands: Vec<Staged>,
    pub stage_bytes: i64,
    /// For each carried register, the first element of its tile of results and the length of a row.
    pub results: Vec<(i64, i64)>,
    pub bytes: i64,
}

impl Shape {
    pub fn threads(&self) -> i64 {
        WARP * self.warps[ROWS] * self.warps[COLUMNS]
    }

    /// Along the columns, and along the rows if there are any.
    pub fn threads_along_axes(&self) -> Vec<i64> {
        let sides = [COLUMNS, ROWS].into_iter().filter(|&side| self.tile[side] > 1);
        sides.map(|side| self.warps[side] * self.lanes()[side]).collect()
    }

    pub fn warp_tile(&self, side: usize) -> i64 {
        self.tile[side] / self.warps[side]
    }

    /// The lanes of a warp along each side.
    pub fn lanes(&self) -> [i64; 2] {
        match self.unit {
            Unit::Scalar if self.tile[ROWS] == 1 => [1, WARP],
            Unit::Scalar => [4, 8],
            Unit::Warp(_) | Unit::Warpgroup => [8, 4],
        }
    }

    /// The rows or columns in which a thread has points.
    pub fn per_thread(&self, side: usize) -> i64 {
        self.warp_tile(side) / self.lanes()[side]
    }

    pub fn points_per_thread(&self) -> i64 {
        self.per_thread(ROWS) * self.per_thread(COLUMNS)
    }
}

pub fn words(bytes: i64) -> i64 {
    (bytes / 4).max(1)
}

fn round_up(bytes: i64, unit: i64) -> i64 {
    (bytes + unit - 1) / unit * unit
}

impl Contraction {
    /// The iterations of all the loops in a stage.
    pub fn depth(&self, shape: &Shape) -> i64 {
        shape.strip * self.arrangement.unrolled
    }

    /// The iterations whose operands a thread loads at a time.
    pub fn slice(&self, shape: &Shape) -> i64 {
        match shape.unit {
            Unit::Warp(mma) => mma.sizes()[2],
            Unit::Warpgroup => terrace_ptx::WGMMA_DEPTH,
            // With no side to go along, a wide load takes several iterations.
            Unit::Scalar if shape.tile[ROWS] == 1 && self.depth(shape) % 8 == 0 => 4,
            Unit::Scalar => 1,
        }
    }

    /// The type and the size in which a register is kept while the loops run.
    pub fn working_type(&self, register: usize) -> (Type, i64) {
        let register = &self.form.state.registers[register];
        match (&self.product, register.role) {
            (Some(product), Role::Carried { .. }) => (product.sum, register.bytes.max(4)),
            _ => (register.ty, register.bytes),
        }
    }

    fn staged(&self, shape: &Shape, route: &Route, start: i64) -> (Staged, i64) {
        let (length, depth) = (route.side.map_or(1, |side| shape.tile[side]), self.depth(shape));
        // The padding puts the rows that a warp touches together in different banks.
        let (by_rows, padding) = match shape.unit {
            Unit::Scalar if length == 1 => (true, 0),
            Unit::Scalar => (false, if route.along_loop { VECTOR_BYTES / route.bytes } else { 0 }),
            Unit::Warp(_) => (route.along_loop, if route.bytes == 8 { 4 } else { 8 }),
            Unit::Warpgroup => (route.along_loop, 0),
        };
        let (side_stride, loop_stride) = if by_rows { (depth + padding, 1) } else { (1, length + padding) };
        let elements = if by_rows { length * side_stride } else { depth * loop_stride };
        (Staged { start: start / route.bytes, length, depth, side_stride, loop_stride }, elements * route.bytes)
    }

    pub fn memory(&self, shape: &Shape) -> Memory {
        let (mut operands, mut stage_bytes) = (Vec::new(), 0);
        for route in &self.arrangement.routes {
            let (staged, bytes) = self.staged(shape, route, stage_bytes);
            operands.push(staged);
            stage_bytes += round_up(bytes, VECTOR_BYTES);
        }
        let (mut results, mut result_bytes) = (Vec::new(), 0);
        for (_, bytes) in self.form.state.carried().map(|register| self.working_type(register)) {
            let row = shape.tile[COLUMNS] + if shape.unit == Unit::Scalar { VECTOR_BYTES / bytes } else { 8 };
            results.push((result_bytes / bytes, row));
            result_bytes += round_up(shape.tile[ROWS] * row * bytes, VECTOR_BYTES);
        }
        let unit = if shape.unit == Unit::Warpgroup { SWIZZLE_ALIGNMENT } else { VECTOR_BYTES };
        Memory { operands, stage_bytes, results, bytes: round_up(result_bytes.max(shape.stages * stage_bytes), unit) }
    }

    /// With the barriers of the bulk copies, and the slack that aligning the tiles may need.
    pub fn shared_bytes(&self, shape: &Shape) -> i64 {
        self.memory(shape).bytes + if shape.unit == Unit::Warpgroup { SWIZZLE_ALIGNMENT } else { 0 }
    }

    /// The words of the operands that a thread loads for a slice.
    pub fn fragment_words(&self, shape: &Shape) -> i64 {
        let of = |route: &Route| match (shape.unit, route.side) {
            (Unit::Warpgroup, _) => 0,
            (Unit::Warp(_), Some(side)) => shape.warp_tile(side) * self.slice(shape) * route.bytes / (4 * WARP),
            (_, side) => side.map_or(1, |side| shape.per_thread(side)) * self.slice(shape) * words(route.bytes),
        };
        self.arrangement.routes.iter().map(of).sum()
    }

    /// An estimate on the high side.
    fn registers(&self, shape: &Shape) -> i64 {
        let state = &self.form.state;
        let carried: i64 = state.carried().map(|register| words(self.working_type(register).1)).sum();
        let early: i64 = self
            .early_words
            .iter()
            .map(|(bytes, sides)| words(*bytes) * sides.iter().map(|&side| shape.per_thread(side)).product::<i64>())
            .sum();
        let addresses = self
            .arrangement
            .routes
            .iter()
            .map(|route| if route.side.is_some() { 10 + route.bytes } else { 4 })
            .sum::<i64>();
        let intermediate = if self.product.is_some() { 0 } else { (4 * self.operations).min(64) };
        let fixed = if self.form.is_swept { 48 } else { 32 };
        carried * shape.points_per_thread() + 2 * self.fragment_words(shape) + early + addresses + intermediate + fixed
    }

    /// How many blocks share a multiprocessor. None do if one does not fit.
    pub fn resident(&self, shape: &Shape) -> i64 {
        let registers = self.registers(shape);
        let most = if registers > MOST_REGISTERS_OF_A_THREAD { 0 } else { MOST_RESIDENT_THREADS / shape.threads() };
        self.device.resident_blocks(shape.threads(), registers, self.shared_bytes(shape)).min(most)
    }

    /// All shapes that fit the device and the user's choices.
    pub fn candidates(&self, choices: &Choices) -> Vec<Shape> {
        let wanted = &choices.mapping;
        let fits = |shape: &Shape| {
            let tile = wanted.tile.iter().zip([COLUMNS, ROWS]).all(|(&size, side)| shape.tile[side] == size);
            let threads = wanted.threads.is_empty() || wanted.threads == shape.threads_along_axes();
            let operations = self.depth(shape) * shape.points_per_thread() * self.operations;
            let is_small = shape.unit != Unit::Scalar || operations <= MOST_STRIP_OPERATIONS;
            let has_slices = self.depth(shape) >= 2 * self.slice(shape);
            let has_thread_for_each_row = !self.form.is_swept || shape.tile[ROWS] <= shape.threads();
            tile && threads
                && has_thread_for_each_row
                && is_small
                && has_slices
                && self.shared_bytes(shape) <= choices.shared_bytes
                && self.resident(shape) > 0
        };
        let mut all = Vec::new();
        for (unit, warp_tile, warps, strips) in self.warp_layouts() {
            let is_free = unit != Unit::Warpgroup;
            let strips =
                wanted.strip.map_or(strips.clone(), |s| if is_free || strips == [s] { vec![s] } else { vec![] });
            let tile = [ROWS, COLUMNS].map(|side| warp_tile[side] * warps[side]);
            all.extend(iproduct!(strips, [4, 3]).map(|(strip, stages)| Shape { unit, tile, warps, strip, stages }));
        }
        all.retain(fits);
        let mut named = all.clone();
        for (index, name) in ["tile_rows", "tile_columns", "stages"].into_iter().enumerate().filter(|_| !all.is_empty())
        {
            let of = |shape: &Shape| [shape.tile[ROWS], shape.tile[COLUMNS], shape.stages][index];
            // Zero leaves the choice to the model.
            let wanted = choices.parameter(name, 0, named.iter().map(of));
            named.retain(|shape| wanted == 0 || of(shape) == wanted);
        }
        // Bulk copies need a version beside them that takes any size.
        if named.iter().all(|shape| shape.unit == Unit::Warpgroup) {
            named.extend(all.iter().filter(|shape| shape.unit != Unit::Warpgroup).min_by_key(|shape| shape.tile));
        }
        named
    }

    fn warp_layouts(&self) -> Vec<WarpLayout> {
        const WARPS: [[i64; 2]; 8] = [[2, 2], [2, 4], [4, 2], [1, 4], [4, 1], [2, 1], [1, 2], [1, 1]];
        let combine = |unit, tiles: &[[i64; 2]], warps: &[[i64; 2]], strips: Vec<i64>| {
            iproduct!(tiles, warps).map(|(&tile, &warps)| (unit, tile, warps, strips.clone())).collect_vec()
        };
        let arrangement = &self.arrangement;
        let strips =
            |depths: &[i64]| depths.iter().map(|depth| (depth / arrangement.unrolled).max(1)).dedup().collect();
        if self.form.sides[ROWS].is_empty() {
            return combine(Unit::Scalar, &[[1, 128], [1, 64], [1, 32]], &[[1, 4], [1, 2]], strips(&[32, 16, 8]));
        }
        if !arrangement.uses_tensor_cores {
            let large = combine(Unit::Scalar, &[[64, 64], [32, 64]], &WARPS[..WARPS.len() - 1], strips(&[8]));
            let small = combine(Unit::Scalar, &[[32, 32], [16, 32], [8, 32], [8, 16]], &WARPS, strips(&[16, 8]));
            return [large, small].concat();
        }
        let (mma, strips) = match arrangement.routes[0].bytes {
            8 if self.device.capability >= 90 => (MmaShape::M16N8K4, vec![16]),
            8 => (MmaShape::M8N8K4, vec![16]),
            _ => (MmaShape::M16N8K16, vec![64, 32]),
        };
        let mut all = combine(Unit::Warp(mma), &[[64, 64], [64, 32], [32, 32], [32, 16], [16, 16]], &WARPS, strips);
        if self.suits_warpgroups() {
            let (tiles, warps) = ([256, 128, 64].map(|n| [WARP_ROWS, n]), [2, 1].map(|n| [n * WARPGROUP / WARP, 1]));
            all.extend(combine(Unit::Warpgroup, &tiles, &warps, vec![PANEL_WIDTH]));
        }
        all
    }

    pub fn uses_bulk_copies(&self) -> bool {
        self.versions.iter().any(|version| version.shape.unit == Unit::Warpgroup)
    }

    fn suits_warpgroups(&self) -> bool {
        let (form, arrangement) = (&self.form, &self.arrangement);
        let others = || form.batch.iter().chain(&arrangement.outer);
        let has_map = |operand: &Operand| {
            others().filter(|dim| operand.follows(dim.var)).count() <= MOST_OTHER_DIMS_OF_A_MAP
                && operand.follows(arrangement.strip.var)
        };
        let is_half = arrangement.uses_tensor_cores && arrangement.routes[0].bytes == 2;
        self.device.has_warpgroups && is_half && !form.is_swept && form.operands.iter().all(has_map)
    }
}
