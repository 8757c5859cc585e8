//! Time tiling on a GPU: several steps of a stencil for each pass over memory.
//!
//! A block takes a tile of the inner dimensions, with a halo that it computes again, and streams along the outermost.
//! The rows that the steps still need are in registers. A grid of one dimension has nothing to stream along, so there a
//! warp takes a tile and runs a loop of steps on it.
//!
//! | Module | Does |
//! | --- | --- |
//! | `flow`, `windows` | What each iteration computes, and what it keeps |
//! | `method`, `shape`, `cost` | The depth and the tile, from a model of the device |
//! | `passes`, `grid`, `routes` | The host's side: a launch for each pass, its blocks, scratch arrays |
//! | `block`, `loops`, `iteration`, `copies`, `masks` | The kernel |
//! | `untiled` | The kernels for calls that cannot be tiled |

mod block;
mod copies;
mod cost;
mod flow;
mod grid;
mod iteration;
mod loops;
mod masks;
mod method;
mod passes;
mod routes;
mod shape;
mod untiled;
mod windows;
mod words;

use itertools::Itertools;
use terrace_core::prelude::{Ir, Type};

use super::sweeps::Reading;
use super::{Case, FieldId, RegionId, Role, Stage, Stencil};
use crate::emit::{Builder, Homes};
use crate::isl::Result;
use crate::kernel::{Benefit, Strategy};
use crate::model::{ArrayId, Model, Origin};
use crate::report::{ArrayReport, KernelReport, Memory};
use crate::scheme::{Offer, Scheme, Taken};
use method::Method;
use shape::Shape;
use untiled::Untiled;

/// The axes of a tile. Rows are streamed along Z, and memory is contiguous along X.
const Z: usize = 0;
const Y: usize = 1;
const X: usize = 2;

type Offset = [i64; 3];

/// The axis of each dimension of a grid.
fn axes(rank: usize) -> &'static [usize] {
    match rank {
        1 => &[X],
        2 => &[Z, X],
        _ => &[Z, Y, X],
    }
}

/// From a value for each dimension of a grid to one for each axis.
fn lift<T: Clone>(values: &[T], missing: T) -> [T; 3] {
    [Z, Y, X]
        .map(|axis| axes(values.len()).iter().position(|&own| own == axis).map_or(&missing, |dim| &values[dim]).clone())
}

/// A stencil, with what holds of it whatever the tile.
struct Sweeps {
    stencil: Stencil,
    /// Whether it is a part of a step, so that each launch must leave all its results.
    is_part: bool,
    /// For each field, its type and the bytes of that.
    elements: Vec<(Type, i64)>,
    /// For each field, the reads that take some element from before their period, and the regions in which they do not.
    early_reads: Vec<Vec<(Case, Vec<RegionId>)>>,
}

/// A kernel.
struct Plan {
    sweeps: Sweeps,
    shape: Shape,
}

struct Tiling {
    method: Method,
    /// For when the device has no room for scratch arrays, or a grid that wraps is tiny.
    untiled: Option<Untiled>,
}

pub fn recognise(offer: Offer) -> Result<Option<Taken>> {
    let (nest, choices) = (&offer.nests[0], &offer.choices[0]);
    if !nest.source.results.is_empty() || !choices.registers || choices.device.capability < 80 {
        return Ok(None);
    }
    let read = |reading| Ok(Stencil::recognise(offer.model, &nest.written, reading)?.map(|stencil| (reading, stencil)));
    let found: Option<Result<_>> =
        Reading::candidates(offer.model, &nest.written).into_iter().find_map(|reading| read(reading).transpose());
    let Some((reading, stencil)) =
        found.transpose()?.filter(|(_, stencil)| is_supported(offer.ir, offer.model, stencil))
    else {
        return Ok(None);
    };
    let wraps = stencil.wraps.iter().any(Option::is_some);
    let choose = if reading == Reading::OneStep { Method::for_one_step } else { Method::choose };
    let Some(method) = choose(offer, stencil)? else { return Ok(None) };
    let needs_scratch = method.plans().iter().any(|plan| plan.shape.least_passes(&plan.sweeps) > 1);
    let untiled = (wraps || needs_scratch).then(|| Untiled::plan(offer)).flatten();
    let is_complete = untiled.is_some() || !wraps;
    Ok(is_complete.then(|| Taken { nests: 1, scheme: Box::new(Tiling { method, untiled }) }))
}

/// Stages also run on the meaningless values in a tile's rim, and rows are copied as runs of bytes.
fn is_supported(ir: &Ir, model: &Model, stencil: &Stencil) -> bool {
    let can_move = |array: ArrayId| {
        let array = &model.arrays[array];
        let is_number = array.element.is_float(ir) || array.element.int_width(ir).is_some_and(|bits| bits >= 8);
        array.is_scalar() || is_number && !matches!(array.origin, Origin::Memref { row_major: false, .. })
    };
    stencil.stages.iter().all(|stage| stage.statement.speculatable)
        && stencil.fields.iter().all(|field| can_move(field.array))
}

impl Role {
    fn is_stored(self) -> bool {
        matches!(self, Self::Carried | Self::Derived)
    }
}

impl Sweeps {
    fn new(model: &Model, stencil: Stencil, is_part: bool) -> Result<Self> {
        let (mut elements, mut early_reads) = (Vec::new(), Vec::new());
        for (id, field) in stencil.fields.iter().enumerate() {
            elements.push((model.arrays[field.array].element, model.arrays[field.array].element_bytes));
            let mut reads = Vec::new();
            for read in stencil.early_reads(id).into_iter().filter(|_| field.role != Role::Local) {
                if read.written.is_empty() || !stencil.elements(&read).is_never()? {
                    reads.push((read.case.clone(), read.written));
                }
            }
            early_reads.push(reads);
        }
        Ok(Self { stencil, is_part, elements, early_reads })
    }

    fn rank(&self) -> usize {
        self.stencil.grid.len()
    }

    fn period(&self) -> i64 {
        self.stencil.period as i64
    }

    /// The fields that are in memory.
    fn arrays(&self) -> impl Iterator<Item = FieldId> {
        self.stencil.fields.iter().positions(|field| field.role != Role::Local)
    }

    fn is_read_early(&self, field: FieldId) -> bool {
        !self.early_reads[field].is_empty()
    }

    /// Whether what the field holds before a step can matter. A short pass skips its first periods, so with a period of
    /// one step, the last step of a pass always runs.
    fn outlives_step(&self, field: FieldId) -> bool {
        self.stencil.fields[field].role != Role::Local && (self.period() > 1 || self.is_read_early(field))
    }

    /// Whether only the pass with the last steps stores the field.
    fn is_stored_at_the_end(&self, field: FieldId) -> bool {
        self.stencil.fields[field].role == Role::Derived && !self.is_part
    }

    /// Whether every pass stores the field far from all boundaries.
    fn is_stored_in_bulk(&self, field: FieldId) -> bool {
        let Stencil { fields, regions, stages, .. } = &self.stencil;
        let is_handed_on =
            |stage: &Stage| fields[field].role == Role::Carried && stage.reads().any(|(read, _)| read == field);
        let mut bulk = stages.iter().filter(|stage| regions[stage.region].is_bulk);
        !self.is_stored_at_the_end(field) && bulk.any(|stage| stage.writes().contains(&field) || is_handed_on(stage))
    }
}

impl Scheme for Tiling {
    fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()> {
        passes::emit(b, homes, self)
    }

    fn describe(&self, _: &Model, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport> {
        self.method.plans().iter().map(|plan| plan.describe(name)).collect()
    }
}

impl Plan {
    fn describe(&self, name: &dyn Fn(ArrayId) -> String) -> KernelReport {
        let Self { sweeps, shape } = self;
        let along =
            |values: [i64; 3]| [values[X], values[Y]].into_iter().take((sweeps.rank() - 1).max(1)).collect_vec();
        let tile = along(shape.tile());
        let array = |field: FieldId| {
            let (slots, role) = (shape.ring(sweeps, field)[0], sweeps.stencil.fields[field].role);
            let memory = Memory::Shared {
                tile: tile.iter().rev().copied().collect(),
                buffer: shape.ring(sweeps, field).into(),
                benefit: if role == Role::Constant { Benefit::Reuse } else { Benefit::Coalescing },
                double_buffered: slots > 1,
                copy_in: sweeps.is_read_early(field),
                copy_out: role.is_stored(),
            };
            ArrayReport { name: name(sweeps.stencil.fields[field].array), memory }
        };
        let work = if sweeps.is_part { "a part of a step".into() } else { format!("{} steps", shape.depth) };
        let details = vec![format!(
            "each pass runs {work}, and stores {} points of a tile",
            along(shape.useful()).iter().join("x")
        )];
        KernelReport {
            strategy: Strategy::Stencil,
            host_loops: 1,
            fused_with: Vec::new(),
            threads: along([1, shape.thread_rows, shape.lanes]),
            shared_bytes: shape.shared_bytes(sweeps),
            barriers: shape.barriers(sweeps),
            details,
            arrays: sweeps.arrays().map(array).collect(),
            tile,
        }
    }
}
