//! What happened to each nest, as data for `terrace explain`.

use itertools::Itertools;
use serde::Serialize;
use terrace_core::prelude::{Ir, Loc, Op};

use crate::kernel::{self, Benefit, Plan, Step, Strategy};
use crate::model::{ArrayId, Model, Origin, Parameter};
use crate::nest;
use crate::refusal::Refusal;
use crate::region::{KernelPlan, Method, Region, nest_of};
use crate::temporaries::Storage;
use crate::transfers::{Check, CopyIn};

#[derive(Debug, Serialize)]
pub struct NestReport {
    /// The nest's outer loop, which offloading may have erased.
    #[serde(skip)]
    pub op: Op,
    pub function: String,
    pub location: Location,
    pub offloaded: bool,
    /// Why it stays on the host or, if it is offloaded, why it keeps its own loops.
    pub reason: Option<String>,
    pub notes: Vec<Note>,
    pub kernels: Vec<KernelReport>,
    pub transfers: Vec<TransferReport>,
    /// What must hold at run time, or else the nest runs on the host as it is written.
    pub checks: Vec<String>,
    pub parameters: Vec<crate::Parameter>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Serialize)]
pub struct Note {
    pub location: Location,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct KernelReport {
    pub strategy: Strategy,
    /// How many loops on the host launch it.
    pub host_loops: usize,
    /// The other nests that have statements in it.
    pub fused_with: Vec<Location>,
    /// The points and the threads of a block along each axis, from the one along which memory is contiguous.
    pub tile: Vec<i64>,
    pub threads: Vec<i64>,
    pub shared_bytes: i64,
    /// Counting one for each iteration of a loop whose tiles are double-buffered.
    pub barriers: usize,
    /// What else the strategy chose, a phrase for each choice.
    pub details: Vec<String>,
    pub arrays: Vec<ArrayReport>,
}

/// One place in which a kernel keeps an array. An array has several if its references are promoted apart.
#[derive(Debug, Serialize)]
pub struct ArrayReport {
    pub name: String,
    #[serde(flatten)]
    pub memory: Memory,
}

#[derive(Debug, Serialize)]
#[serde(tag = "memory", rename_all = "snake_case")]
pub enum Memory {
    Global { why: &'static str },
    Registers { copy_in: bool, copy_out: bool },
    Shared { tile: Vec<i64>, buffer: Vec<i64>, benefit: Benefit, double_buffered: bool, copy_in: bool, copy_out: bool },
}

#[derive(Debug, Serialize)]
pub struct TransferReport {
    pub name: String,
    pub to_device: Direction,
    pub from_device: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Always,
    Never,
    /// Unless the nests overwrite all the rows that are copied back.
    UnlessOverwritten,
}

impl Location {
    fn of(loc: Loc, ir: &Ir) -> Self {
        loc.position(ir).map_or_else(Self::default, |(file, line, column)| Self { file: file.into(), line, column })
    }
}

impl NestReport {
    pub(crate) fn refused(ir: &Ir, nest: Op, why: &Refusal) -> Self {
        Self::new(ir, nest, false, Some(why))
    }

    /// The report of a loop in a target region that is not tiled.
    pub(crate) fn as_written(ir: &Ir, nest: Op, why: &Refusal) -> Self {
        let threads = if crate::openmp::is_independent(nest, ir) {
            "a thread for each iteration"
        } else {
            "its iterations in order"
        };
        let text = format!("it runs as it is written, with {threads}: {}", why.reason);
        let mut report = Self { reason: None, ..Self::new(ir, nest, true, Some(why)) };
        report.notes.insert(0, Note { location: Location::of(nest.loc(ir), ir), text });
        report
    }

    fn new(ir: &Ir, nest: Op, offloaded: bool, why: Option<&Refusal>) -> Self {
        let note = |(loc, text): &(Loc, String)| Note { location: Location::of(*loc, ir), text: text.clone() };
        Self {
            op: nest,
            function: crate::offload::function_name(nest, ir).into(),
            location: Location::of(nest.loc(ir), ir),
            offloaded,
            reason: why.map(|why| why.reason.clone()),
            notes: why.iter().flat_map(|why| &why.notes).map(note).collect(),
            kernels: Vec::new(),
            transfers: Vec::new(),
            checks: Vec::new(),
            parameters: Vec::new(),
        }
    }

    /// The report of the nest at `index` in a region that is about to be replaced.
    pub(crate) fn offloaded(ir: &Ir, model: &Model, region: &Region, index: usize) -> crate::isl::Result<Self> {
        let (nest, name) = (&region.nests[index], |array| name(ir, model, array));
        let mut report = Self::new(ir, nest.source.op, true, nest.simpler_because.as_ref());
        let others = |owners: &[usize]| {
            let others = owners.iter().filter(|&&other| other != index);
            others.map(|&other| Location::of(region.nests[other].source.op.loc(ir), ir)).collect_vec()
        };
        for part in region.parts.iter().filter(|part| part.nests.contains(&index)) {
            let kernels = match &part.method {
                Method::Kernels(kernels) => kernels,
                Method::Scheme(scheme) => {
                    let fused_with = others(&part.nests.clone().collect_vec());
                    let kernels = scheme.describe(model, &name).into_iter();
                    report.kernels.extend(kernels.update(|kernel| kernel.fused_with = fused_with.clone()));
                    continue;
                }
            };
            let mut plans = kernels.plans.iter();
            for placed in nest::placed(&kernels.schedule) {
                let owners = placed.leaf.ids().into_iter().map(|id| nest_of(&region.nests, id)).dedup().collect_vec();
                if let Some(relay) = &placed.leaf.relay {
                    let described = relay.scheme.describe(model, &name).into_iter().filter(|_| owners.contains(&index));
                    report.kernels.extend(described.map(|kernel| KernelReport {
                        host_loops: kernel.host_loops + placed.loops.len(),
                        fused_with: others(&owners),
                        ..kernel
                    }));
                } else if let Some(plan) = plans.next().filter(|_| owners.contains(&index)) {
                    let kernel = match plan {
                        KernelPlan::Points(plan) => describe(ir, model, region, plan),
                        KernelPlan::Contraction(contraction) => contraction.describe(&name),
                    };
                    report.kernels.push(KernelReport {
                        host_loops: placed.loops.len(),
                        fused_with: others(&owners),
                        ..kernel
                    });
                }
            }
        }

        let is_used = |transfer: usize| {
            model.accesses(&nest.source.statements).any(|(_, a)| a.array == region.transfers[transfer].array)
        };
        for transfer in
            (0..region.transfers.len()).filter(|&transfer| is_used(transfer)).map(|index| &region.transfers[index])
        {
            let to_device = match transfer.copy_in {
                CopyIn::Always => Direction::Always,
                CopyIn::Never => Direction::Never,
                CopyIn::UnlessAllOf(_) => Direction::UnlessOverwritten,
            };
            // In a target region the maps decide.
            if !crate::openmp::is_on_device(nest.source.op, ir) {
                report.transfers.push(TransferReport {
                    name: name(transfer.array),
                    to_device,
                    from_device: transfer.copy_out,
                });
            }
            if matches!(model.arrays[transfer.array].origin, Origin::Flat { .. }) {
                report.checks.push(format!("the subscripts of {} stay within their rows", name(transfer.array)));
            }
        }
        let of = |transfer: usize| name(region.transfers[transfer].array);
        report.checks.extend(region.checks.iter().filter_map(|check| match *check {
            Check::Disjoint(a, b) => {
                (is_used(a) || is_used(b)).then(|| format!("{} and {} do not overlap", of(a), of(b)))
            }
            Check::Injective(a) => {
                is_used(a).then(|| format!("the strides of {} give each element its own address", of(a)))
            }
            Check::Unchanged(a, var) => match model.parameters[&var] {
                Parameter::Loaded { memref, .. } => {
                    Some(format!("{} does not overlap what is loaded from {}", of(a), name_at(memref.loc(ir), ir)))
                }
                _ => None,
            },
        }));
        if !nest.source.invalid.is_never()? {
            report.checks.push("no index wraps around or leaves its range".into());
        }
        Ok(report)
    }
}

fn describe(ir: &Ir, model: &Model, region: &Region, plan: &Plan) -> KernelReport {
    KernelReport {
        strategy: plan.mapping.strategy,
        host_loops: 0,
        fused_with: Vec::new(),
        tile: plan.mapping.axes.iter().map(|axis| axis.tile()).collect(),
        threads: plan.mapping.axes.iter().map(|axis| axis.threads).collect(),
        shared_bytes: plan.shared_bytes(model),
        barriers: barriers(&plan.steps),
        details: Vec::new(),
        arrays: arrays(ir, model, region, plan),
    }
}

fn barriers(steps: &[Step]) -> usize {
    let in_step = |step: &Step| match step {
        Step::Barrier => 1,
        Step::Loop(block_loop) if block_loop.prefetches => 1,
        Step::Loop(block_loop) => barriers(&block_loop.body),
        _ => 0,
    };
    steps.iter().map(in_step).sum()
}

fn arrays(ir: &Ir, model: &Model, region: &Region, plan: &Plan) -> Vec<ArrayReport> {
    let mut places = Vec::new();
    for tile in &plan.tiles {
        let (copy_in, copy_out) = (tile.fill.is_some(), tile.drain.is_some());
        places.push((
            tile.array,
            match &tile.storage {
                kernel::Storage::Registers { .. } => Memory::Registers { copy_in, copy_out },
                kernel::Storage::Shared(shared) => Memory::Shared {
                    tile: shared.extents.iter().map(|extent| extent.length).collect(),
                    buffer: shared.layout.shape.clone(),
                    benefit: shared.benefit,
                    double_buffered: shared.double_buffered,
                    copy_in,
                    copy_out,
                },
            },
        ));
    }
    let references = plan
        .body
        .statements
        .iter()
        .enumerate()
        .flat_map(|(s, local)| local.accesses.iter().enumerate().map(move |(a, access)| ((s, a), access)));
    let direct = references.filter(|(reference, _)| !plan.promoted.contains_key(reference));
    for (reference, access) in direct.unique_by(|(_, access)| access.array) {
        places.push((
            access.array,
            match region.temporaries.get(&access.array) {
                Some(Storage::Private) => Memory::Registers { copy_in: false, copy_out: false },
                _ => Memory::Global {
                    why: plan.unpromoted.get(&reference).copied().unwrap_or("nothing would be gained"),
                },
            },
        ));
    }
    places.sort_by_cached_key(|&(array, _)| Location::of(model.arrays[array].loc, ir));
    places.into_iter().map(|(array, memory)| ArrayReport { name: name(ir, model, array), memory }).collect()
}

fn name(ir: &Ir, model: &Model, array: ArrayId) -> String {
    let array = &model.arrays[array];
    if array.memref().is_some() {
        name_at(array.loc, ir)
    } else {
        format!("temporary at line {}", Location::of(array.loc, ir).line)
    }
}

/// The IR keeps no names, so this reads the name of the value that is defined at `loc` from the source.
fn name_at(loc: Loc, ir: &Ir) -> String {
    let name = loc.line(ir).zip(loc.position(ir)).and_then(|(line, (_, _, column))| {
        let start = line.get(..column)?.rfind('%')?;
        line[start..].split(|c: char| !c.is_ascii_alphanumeric() && !"%_$.-".contains(c)).next()
    });
    name.map_or_else(|| format!("the memref at {}", loc.show(ir)), str::to_owned)
}
