//! A model of what a shape takes: registers, code, and the cycles of one multiprocessor for a step at one point.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use terrace_core::prelude::Type;

use super::flow::{Flow, Halo, Purpose, VersionId, Work};
use super::shape::{Shape, Unroll};
use super::windows::Windows;
use super::{Sweeps, X, Y, Z, lift};
use crate::isl::{Result, Term, Var};
use crate::kernel::device::{BANK_BYTES, BANKS, Device, MOST_REGISTERS_OF_A_THREAD, REGISTERS, WARP, instructions};
use crate::model::{Action, ArrayId};
use crate::scheme::Offer;
use crate::stencil::{FieldId, Role, Stage, Touch};

/// Thread instructions that a multiprocessor starts in a cycle.
const ISSUE_LANES: f64 = 128.0;
/// The share of a peak rate that a loop with a few warps reaches.
const REACHED: f64 = 0.8;
/// Of the time for memory and that for arithmetic, this share of the lesser is not hidden behind the greater.
const NOT_HIDDEN: f64 = 0.3;
/// The share of a halo that a neighbour has not just brought into the L2 cache.
const HALO_MISSES: f64 = 0.5;
/// With fewer warps or bytes in flight on a multiprocessor, latency shows.
const ENOUGH_WARPS: f64 = 8.0;
const ENOUGH_IN_FLIGHT: f64 = 24576.0;
/// How many times as fast as device memory the L2 cache is.
const CACHE_SPEED: f64 = 2.0;
const LAUNCH_CYCLES: f64 = 6000.0;
/// What is taken for the steps, and for the points, where the program does not say.
const USUAL_STEPS: i64 = 100;
const USUAL_POINTS: f64 = 1e8;
/// The ops of both variants' loops together. It bounds the compile time, and what the instruction cache must hold.
const MOST_OPS: i64 = 4600;
/// Registers for counters, masks and temporaries; for each array, and each of its rows in a patch; for each axis that
/// wraps; and for what this count misses.
const OTHER_REGISTERS: i64 = 14;
const ARRAY_REGISTERS: i64 = 6;
const ROW_REGISTERS: i64 = 2;
const WRAP_REGISTERS: i64 = 8;
const SPARE_REGISTERS: i64 = 32;
/// Instructions of an iteration for its loop and barrier, and for the addresses of each copy.
const LOOP_INSTRUCTIONS: f64 = 12.0;
const COPY_INSTRUCTIONS: f64 = 10.0;

pub struct Problem<'a> {
    pub sweeps: &'a Sweeps,
    device: &'a Device,
    /// The length of the grid along each axis, and the number of steps, where they are static.
    extents: [Option<i64>; 3],
    steps: Option<i64>,
    /// One for each stage.
    efforts: Vec<Effort>,
}

/// What a stage takes at one point.
#[derive(Default)]
struct Effort {
    ops: i64,
    instructions: f64,
    /// Those of the instructions that are in `f64`.
    doubles: f64,
    /// Registers for what it looks up: once, for each step, and for each point of a patch.
    once: i64,
    each_step: i64,
    each_point: i64,
    /// Registers that its longest op needs.
    temporaries: i64,
    /// What it looks up that no other step or point does.
    streamed_bytes: i64,
    /// What it looks up that differs from lane to lane.
    scattered_bytes: i64,
}

/// The elements with constant subscripts that earlier stages look up.
type Elements = FxHashSet<(ArrayId, Vec<i64>)>;

fn overlapped(memory: f64, arithmetic: f64) -> f64 {
    memory.max(arithmetic) + NOT_HIDDEN * memory.min(arithmetic)
}

fn words(bytes: i64) -> i64 {
    (bytes + 3) / 4
}

impl Effort {
    fn of(Offer { ir, model, .. }: Offer, sweeps: &Sweeps, stage: &Stage, held: &mut Elements) -> Result<Self> {
        let tests = if stage.only.is_some() { 2 } else { 0 };
        let mut effort = Self { ops: 2 * tests, instructions: tests as f64, ..Self::default() };
        for action in &stage.statement.actions {
            let Action::Op { op, .. } = action else { continue };
            for op in op.walk(ir) {
                let count = instructions(op, ir);
                let is_double = op.operands(ir).iter().any(|operand| operand.ty(ir) == Type::F64);
                effort.ops += (count / 2.0).ceil() as i64;
                effort.instructions += count;
                effort.doubles += if is_double { count } else { 0.0 };
                if count >= 10.0 {
                    effort.temporaries = effort.temporaries.max(if is_double { 40 } else { 20 });
                }
            }
        }
        let (grid, time) = (&sweeps.stencil.grid, sweeps.stencil.time);
        for (access, _) in
            stage.statement.accesses.iter().zip(&stage.touches).filter(|(_, t)| matches!(t, Touch::Lookup))
        {
            let bytes = model.arrays[access.array].element_bytes;
            let follows: Vec<_> = grid.iter().map(|&var| access.involves_any(&[var])).try_collect()?;
            if follows.contains(&true) {
                effort.ops += 4;
                effort.instructions += 3.0;
                effort.each_point += words(bytes) + 2;
                effort.scattered_bytes += if follows.last() == Some(&true) { bytes } else { 0 };
                effort.streamed_bytes += if follows.contains(&false) { 0 } else { bytes };
            } else if access.involves_any(&[time])? {
                effort.each_step += words(bytes);
            } else {
                let element: Option<Vec<_>> = access.known_subscripts().map(Term::constant).try_collect()?;
                let is_new = element.is_none_or(|element| held.insert((access.array, element)));
                effort.once += if is_new { words(bytes) } else { 0 };
            }
        }
        Ok(effort)
    }
}

impl<'a> Problem<'a> {
    pub fn new(offer: Offer, sweeps: &'a Sweeps) -> Result<Self> {
        let stencil = &sweeps.stencil;
        let extent = |&var: &Var| -> Result<_> {
            let bounds: Option<Vec<_>> =
                stencil.regions.iter().map(|region| region.points.constant_bounds(var)).try_collect()?;
            let hull = bounds.and_then(|all| all.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))));
            Ok(hull.map(|(first, last)| last.saturating_sub(first).saturating_add(1)))
        };
        let extents: Vec<_> = stencil.grid.iter().map(extent).try_collect()?;
        let steps = stencil
            .times
            .constant_bounds(stencil.time)?
            .map(|(first, last)| last.saturating_sub(first).saturating_add(1));
        let steps = if sweeps.is_part { Some(1) } else { steps };
        let mut held = Elements::default();
        let efforts = stencil.stages.iter().map(|stage| Effort::of(offer, sweeps, stage, &mut held)).try_collect()?;
        Ok(Self { sweeps, device: offer.choices[0].device, extents: lift(&extents, Some(1)), steps, efforts })
    }

    /// Whether no axis that wraps is known to be too short for the shape.
    pub fn has_room_to_wrap(&self, shape: &Shape) -> bool {
        let wraps = lift(&self.sweeps.stencil.wraps, None);
        let is_short = |axis: usize| self.extents[axis].is_some_and(|all| all < shape.least_wrap(self.sweeps, axis));
        ![Z, Y, X].into_iter().any(|axis| wraps[axis].is_some() && is_short(axis))
    }

    fn bytes(&self, field: FieldId) -> i64 {
        self.sweeps.elements[field].1
    }

    fn words(&self, flow: &Flow, version: VersionId) -> i64 {
        words(self.bytes(flow.versions[version].field))
    }

    /// The stages that a variant computes, once for each step that they are in.
    fn efforts(&self, flow: &Flow, windows: &Windows) -> impl Iterator<Item = &Effort> {
        let stencil = &self.sweeps.stencil;
        windows.nodes(flow).filter_map(move |(_, node)| match node.work {
            Work::Stage { stage, .. } if windows.is_masked || stencil.regions[stencil.stages[stage].region].is_bulk => {
                Some(&self.efforts[stage])
            }
            _ => None,
        })
    }

    /// The words that a point selects in the masked variant.
    fn selects(&self, flow: &Flow) -> i64 {
        let uses = flow.nodes.iter().flat_map(|node| &node.uses);
        let selected = uses.filter(|used| matches!(used.purpose, Purpose::Keep(_)) || !used.in_bulk);
        selected.map(|used| self.words(flow, used.version)).sum()
    }

    fn shuffles(&self, flow: &Flow, windows: &Windows) -> i64 {
        let beside = windows.cells.keys().filter(|cell| !windows.patch.has_column(cell.x));
        beside.map(|cell| self.words(flow, cell.version)).sum()
    }

    /// As far as rids the loops of moves between registers, if there is room for that code. `None` if there is none
    /// even for one iteration.
    pub fn unroll(&self, flow: &Flow, masked: &Windows, interior: &Windows) -> Option<Unroll> {
        let ops = |windows: &Windows| {
            let selects = if windows.is_masked { 2 * self.selects(flow) } else { 0 };
            let each_point = self.efforts(flow, windows).map(|effort| effort.ops).sum::<i64>() + selects;
            let copies = self.sweeps.arrays().count() as i64 * if windows.is_masked { 60 } else { 20 };
            each_point * windows.patch.size() + self.shuffles(flow, windows) + copies
        };
        let (masked_ops, interior_ops) = (ops(masked), ops(interior));
        let spare = (MOST_OPS - masked_ops - interior_ops >= 0).then_some(MOST_OPS - masked_ops)?;
        let interior = interior.rotation().min(spare / interior_ops.max(1));
        Some(Unroll { interior, masked: masked.rotation().min((MOST_OPS - interior * interior_ops) / masked_ops) })
    }

    /// The registers of a thread, if a block can have them. ptxas is held to these, so they include some to spare.
    pub fn registers(&self, shape: &Shape) -> Option<i64> {
        let (flow, windows, patch) = (&*shape.flow, &*shape.masked, shape.patch());
        // A cell that is kept has a register for each of its ages, which ptxas shares with nothing that is kept too.
        // The others are needed from when they are made until their version is last used.
        let mut last_use = vec![0; flow.versions.len()];
        windows.nodes(flow).for_each(|(id, node)| node.uses.iter().for_each(|used| last_use[used.version] = id));
        windows.outputs.iter().for_each(|&output| last_use[output] = flow.nodes.len());
        let (mut kept, mut passing) = (0, vec![0; flow.nodes.len() + 1]);
        for (cell, ages) in &windows.cells {
            let (words, last) = (self.words(flow, cell.version), last_use[cell.version]);
            let is_own = patch.has_row(cell.y) && patch.has_column(cell.x);
            if ages.last > ages.first {
                kept += words * (ages.last - ages.first + 1);
            } else if !patch.has_row(cell.y) {
                passing[last] += words;
            } else if is_own {
                passing[flow.versions[cell.version].node + 1..=last].iter_mut().for_each(|all| *all += words);
            }
        }
        let row = |field: FieldId| words(self.bytes(field)) * patch.size();
        let values = if self.sweeps.rank() == 1 {
            self.sweeps.arrays().map(row).sum::<i64>() + self.sweeps.arrays().map(row).max().unwrap_or(0) / 2
        } else {
            kept + passing.into_iter().max().unwrap_or(0)
        };
        let most = |of: fn(&Effort) -> i64| self.efforts.iter().map(of).max().unwrap_or(0);
        let looked_up = self.efforts.iter().map(|effort| effort.once + effort.each_point * patch.size()).sum::<i64>()
            + self.efforts(flow, windows).map(|effort| effort.each_step).sum::<i64>();
        let addresses = self.sweeps.arrays().count() as i64 * (ARRAY_REGISTERS + ROW_REGISTERS * patch.height);
        let masks = 3 * self.sweeps.stencil.regions.len() as i64 + self.efforts(flow, windows).count() as i64 / 3;
        let wraps = WRAP_REGISTERS * self.sweeps.stencil.wraps.iter().flatten().count() as i64;
        let all = values + looked_up + addresses + masks + wraps + most(|effort| effort.temporaries) + OTHER_REGISTERS;
        let most = MOST_REGISTERS_OF_A_THREAD.min(REGISTERS / shape.threads());
        (all <= most).then_some(most.min(all + SPARE_REGISTERS))
    }

    fn points(&self) -> f64 {
        self.extents
            .iter()
            .map(|extent| extent.map(|extent| extent as f64))
            .product::<Option<f64>>()
            .unwrap_or(USUAL_POINTS)
    }

    pub fn usual_launch(device: &Device) -> f64 {
        LAUNCH_CYCLES * device.multiprocessors as f64 / USUAL_POINTS
    }

    /// A launch's cycles, as if spread over all the points.
    fn launch(&self) -> f64 {
        Self::usual_launch(self.device) * USUAL_POINTS / self.points()
    }

    /// The cycles of one iteration of a variant, for each point of the tile, but for those of device memory.
    fn arithmetic(&self, shape: &Shape, windows: &Windows, unroll: i64) -> f64 {
        let (sweeps, flow, points) = (self.sweeps, &*shape.flow, shape.patch().size() as f64);
        let repeats = if sweeps.rank() == 1 { (shape.depth / sweeps.period()) as f64 } else { 1.0 };
        let total = |of: fn(&Effort) -> f64| self.efforts(flow, windows).map(of).sum::<f64>() * repeats;
        let shuffles = self.shuffles(flow, windows) as f64 / points * repeats;
        let selects = if windows.is_masked { self.selects(flow) as f64 * (1.3 + 4.0 / points) * repeats } else { 0.0 };
        let held = windows.state().map(|(cell, _)| self.words(flow, cell.version)).sum::<i64>() as f64 / points;
        let moves = if unroll < windows.rotation() { held / unroll as f64 } else { 0.0 };

        let (loads, stores) =
            (windows.loads(sweeps, flow), windows.outputs.iter().map(|&output| flow.versions[output].field));
        let copied = loads.iter().copied().chain(stores).collect_vec();
        let reads = windows
            .nodes(flow)
            .filter_map(|(_, node)| if let Work::Load(field) = node.work { Some(field) } else { None });
        let passed = windows.passed.iter().map(|passed| self.bytes(flow.versions[passed.version].field)).sum::<i64>();
        let shared_bytes =
            (reads.chain(copied.iter().copied()).chain(copied.iter().copied()).map(|field| self.bytes(field)))
                .sum::<i64>() as f64
                + (2 * passed) as f64 / shape.patch().height as f64;
        let copying = COPY_INSTRUCTIONS * copied.len() as f64 * if windows.is_masked { 3.0 } else { 1.0 };
        let overhead = (LOOP_INSTRUCTIONS * shape.barriers(sweeps) as f64 + copying) / points + shared_bytes / 8.0;

        let issue = (total(|effort| effort.instructions) + shuffles + selects + moves + overhead) / ISSUE_LANES;
        let singles = total(|effort| effort.instructions - effort.doubles) / self.device.f32_lanes as f64;
        let doubles = total(|effort| effort.doubles) / self.device.f64_lanes as f64;
        // Lanes are a patch apart, so each lookup goes through all the lines of their patches in the L1 cache.
        let looked_up = total(|effort| effort.scattered_bytes as f64) * shape.patch().width as f64;
        let shared = (shared_bytes + looked_up) / (BANKS * BANK_BYTES) as f64 + shuffles / WARP as f64;
        [issue, singles, doubles, shared].into_iter().fold(0.0, f64::max) / REACHED
    }

    pub fn cycles(&self, shape: &Shape) -> f64 {
        let (sweeps, flow, (tile, useful)) = (self.sweeps, &*shape.flow, (shape.tile(), shape.useful()));
        let usual_extent = USUAL_POINTS.powf(1.0 / sweeps.rank() as f64);
        let extent = |axis: usize| self.extents[axis].map_or(usual_extent, |extent| extent as f64);
        let tiles = |axis: usize| match self.extents[axis] {
            Some(_) => ((extent(axis) - (tile[axis] - useful[axis]) as f64) / useful[axis] as f64).ceil().max(1.0),
            None => usual_extent / useful[axis] as f64 + 0.5,
        };
        let across = if sweeps.rank() == 3 { &[Y, X][..] } else { &[X] };
        let with_halo = |bytes: i64, halo: Halo| {
            let widened = |&axis: &usize| 1.0 + (halo[axis][0] + halo[axis][1]) as f64 / useful[axis] as f64;
            bytes as f64 * (1.0 + (across.iter().map(widened).product::<f64>() - 1.0) * HALO_MISSES)
        };
        let mut computed: f64 = across.iter().map(|&axis| tiles(axis) * tile[axis] as f64 / extent(axis)).product();
        let mut inside: f64 = across.iter().map(|&axis| (1.0 - 2.0 / tiles(axis)).max(0.0)).product();
        if sweeps.rank() > 1 {
            let (extra, all_tiles) =
                (shape.extra_iterations() as f64, across.iter().map(|&axis| tiles(axis)).product::<f64>());
            let rows = (extent(Z) * all_tiles / (2 * shape.wave) as f64).max(shape.least_rows() as f64).min(extent(Z));
            computed *= 1.0 + extra / rows;
            inside *= (1.0 - 2.0 * rows / extent(Z)).max(0.0);
        }
        let resident = shape.resident as f64;
        let warps = resident * (shape.threads() / WARP) as f64;
        let each_point = inside * self.arithmetic(shape, &shape.interior, shape.unroll.interior)
            + (1.0 - inside) * self.arithmetic(shape, &shape.masked, shape.unroll.masked);
        let arithmetic = each_point * computed * (ENOUGH_WARPS / warps).max(1.0);

        let loaded = shape.interior.loads(sweeps, flow).into_iter();
        let loaded = loaded.map(|field| with_halo(self.bytes(field), shape.reach(sweeps, field))).sum::<f64>();
        let stored = shape.interior.outputs.iter().map(|&output| self.bytes(flow.versions[output].field)).sum::<i64>();
        let streamed =
            self.efforts.iter().map(|effort| effort.streamed_bytes).sum::<i64>() * shape.depth / sweeps.period();
        let bytes = loaded + with_halo(streamed, shape.halo) + stored as f64;
        let starved = (ENOUGH_IN_FLIGHT / (shape.bytes_ahead(sweeps).max(1) as f64 * resident)).clamp(1.0, 4.0);
        let memory = bytes / self.device.memory_bytes_per_cycle * starved;

        let steps = self.steps.unwrap_or(USUAL_STEPS) as f64;
        let whole = steps / shape.depth as f64;
        let passes = if self.steps.is_some() { whole.ceil() } else { whole + 0.5 };
        let passes = passes.max(shape.least_passes(sweeps) as f64);
        // A loop of steps takes no time for those that a short pass leaves out.
        let (memory, arithmetic) = (memory * passes, arithmetic * if sweeps.rank() == 1 { whole } else { passes });
        (overlapped(memory, arithmetic) + self.launch() * passes) / steps
    }

    /// The same for a kernel for each loop nest in a step, which moves each of its arrays once.
    pub fn untiled_cycles(&self) -> f64 {
        let stencil = &self.sweeps.stencil;
        let nest = |stage: &Stage| (stencil.regions[stage.region].phase, stage.nest());
        let mut cycles = 0.0;
        for (_, stages) in &stencil.stages.iter().zip(&self.efforts).chunk_by(|(stage, _)| nest(stage)) {
            let stages = stages.filter(|(stage, _)| stencil.regions[stage.region].is_bulk).collect_vec();
            let reads = stages.iter().flat_map(|(stage, _)| stage.reads()).map(|(field, _)| field).collect_vec();
            let writes = stages.iter().flat_map(|(stage, _)| stage.writes()).unique();
            let in_memory = |&field: &FieldId| stencil.fields[field].role != Role::Local;
            let moved = reads.iter().copied().unique().chain(writes).filter(in_memory).map(|field| self.bytes(field));
            let bytes = moved.sum::<i64>() + stages.iter().map(|(_, effort)| effort.streamed_bytes).sum::<i64>();
            let total = |of: fn(&Effort) -> f64| stages.iter().map(|(_, effort)| of(effort)).sum::<f64>();
            let issue = (total(|effort| effort.instructions) + 2.0 * reads.len() as f64) / ISSUE_LANES;
            let cached = reads.into_iter().filter(in_memory).map(|field| self.bytes(field)).sum::<i64>() as f64;
            let doubles = total(|effort| effort.doubles) / self.device.f64_lanes as f64;
            let arithmetic = issue.max(doubles).max(cached / (BANKS * BANK_BYTES) as f64) / REACHED;
            // Blocks are flat, so each loads for itself the planes above and below.
            let planes = stages.iter().flat_map(|(stage, _)| stage.reads()).filter(|_| self.sweeps.rank() == 3);
            let planes = planes.map(|(field, case)| (field, case.offset[0])).unique();
            let from_cache = planes.map(|(field, _)| self.bytes(field)).sum::<i64>() as f64 / CACHE_SPEED;
            let memory = from_cache.max(bytes as f64) / self.device.memory_bytes_per_cycle;
            cycles += overlapped(memory, arithmetic) + self.launch();
        }
        cycles / self.sweeps.period() as f64
    }
}
