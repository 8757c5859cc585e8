//! From one nest of the source to a schedule of kernels, or to the reason why it stays on the host.

use std::cmp::Reverse;

use itertools::Itertools;
use terrace_core::prelude::{Ir, Op};

use crate::aliasing;
use crate::dependences::{Accesses, Dependences};
use crate::isl::{self, Relation, Var};
use crate::kernel::Choices;
use crate::model::{self, Action, ArrayId, Assumptions, Chunked, Deal, Model, SHORT_LOOP, SourceNest, StatementId};
use crate::nest::{self, Nest};
use crate::options::{Offload, Options};
use crate::refusal::{Refusal, Result};
use crate::schedule::{self, Schedule};
use crate::wavefront::{self, Context, Hints};
use crate::{few_points, streaming, temporaries};

pub struct PlannedNest {
    pub source: SourceNest,
    /// Its statements before any reduction was split.
    pub written: Vec<StatementId>,
    /// Whether its order comes from the user's file.
    pub is_imported: bool,
    pub schedule: Schedule,
    /// `statement instance -> array element`: the reads that may see a value from before the nest.
    pub live_in: Relation,
    /// Why the schedule keeps the source's loops, if it does.
    pub simpler_because: Option<Refusal>,
}

impl PlannedNest {
    pub fn results(&self) -> impl Iterator<Item = ArrayId> {
        self.source.results.iter().map(|&(_, home)| home)
    }
}

/// Adds `op` to the model, with its scalars privatised.
pub fn read(ir: &Ir, model: &mut Model, op: Op, assumptions: Assumptions, budget: u64) -> Result<SourceNest> {
    isl::budget(budget);
    let source = model::extract(ir, model, op, assumptions)?;
    if source.statements.is_empty() {
        return Err(Refusal { is_final: true, ..Refusal::new("it does nothing") });
    }
    let is_dead = |model: &Model, array: ArrayId| {
        model.arrays[array].memref().is_some_and(|memref| {
            aliasing::is_dead_after(memref, op, ir) && !is_read_otherwise(ir, model, &source, array)
        })
    };
    model::privatize(model, &source, &is_dead)?;
    Ok(source)
}

/// The nest is a loop, which must have some parallelism, or else a store or a copy that may join its neighbours.
/// If its order `is_final`, no other is looked for.
pub fn plan(
    ir: &Ir,
    model: &mut Model,
    mut source: SourceNest,
    is_final: bool,
    options: &Options,
    choices: &Choices,
) -> Result<PlannedNest> {
    let op = source.op;
    if !is_final && let Some(statements) = isl::if_easy(|| model.simplified(ir, &source.statements)) {
        source.statements = statements;
    }
    let schedule = |model: &mut Model, source| {
        if is_final { as_it_is(model, source, options) } else { best(ir, model, source, options, choices) }
    };
    let mut nest = schedule(model, source)?;
    if !is_final
        && let Some((parallel, _)) = parallel_loops(model, &nest.schedule).filter(|(parallel, loops)| parallel < loops)
        && let Some(statements) = isl::if_easy(|| model::rename_storage(ir, model, &nest.source.statements)).flatten()
        && let Ok(freed) = schedule(model, SourceNest { statements, ..nest.source.clone() })
        && freed.simpler_because.is_none()
        && parallel_loops(model, &freed.schedule).is_none_or(|(more, _)| more > parallel)
    {
        nest = freed;
    }
    let mut sequential = long_sequential(model, &nest.schedule)?;
    if !is_final
        && let Some(statements) = model::split_reductions(ir, model, &nest.source.statements, &sequential, Deal::WIDE)?
        && let Ok(split) = schedule(model, SourceNest { statements, ..nest.source.clone() })
    {
        sequential = long_sequential(model, &split.schedule)?;
        nest = PlannedNest { written: nest.written, ..split };
    }
    if !is_final && let Ok(Some(both)) = in_two_versions(ir, model, &nest, schedule) {
        nest = both;
    }
    nest.is_imported = is_final;

    // One thread of a GPU is far slower than the host, so it must not be left with the main work.
    let depth = |ids: &[StatementId]| ids.iter().map(|&id| model.statements[id].iterators.len()).max();
    let all = &nest.source.statements;
    if crate::openmp::knows_better(op, ir, model, all, &sequential) {
        return Err(Refusal::new("its iterations are independent, but not in a way that the model shows"));
    }
    let is_mostly_sequential = options.offload == Offload::Auto && depth(&sequential) == depth(all);
    if model::is_loop(op, ir)
        && (is_mostly_sequential || !schedule::has_parallelism(model, &nest.schedule)?)
        && !streaming::reduces(ir, model, &nest, choices)?
    {
        let blocked = if sequential.is_empty() { all } else { &sequential };
        let mut refusal = schedule::blocking_dependence(model, blocked)?;
        if let Some(loc) = model::missing_flag(ir, model, blocked)? {
            refusal = refusal.note(loc, "with `fastmath<reassoc>` on this op, the loop would be a reduction");
        }
        // Loops inside an op that is copied whole have not been looked at.
        let hides_loop =
            |action: &Action| matches!(action, Action::Op { op, .. } if op.walk(ir).any(|op| model::is_loop(op, ir)));
        return Err(Refusal {
            is_final: !all.iter().flat_map(|&id| &model.statements[id].actions).any(hides_loop),
            ..refusal
        });
    }
    Ok(nest)
}

/// The nest with a version for [`few_points`], if it needs one.
fn in_two_versions(
    ir: &Ir,
    model: &mut Model,
    nest: &PlannedNest,
    schedule: impl Fn(&mut Model, SourceNest) -> Result<PlannedNest>,
) -> Result<Option<PlannedNest>> {
    let Some(versions) = few_points::versions(ir, model, nest)? else { return Ok(None) };
    let (mut statements, mut kernels, mut live_in) = (Vec::new(), Schedule::new(), Vec::new());
    for own in versions.into_iter().filter(|own| !own.is_empty()) {
        let version = schedule(model, SourceNest { statements: own, ..nest.source.clone() })?;
        // They are put together below, so their statements must stay in order.
        if version.simpler_because.is_some() || version.source.statements != version.written {
            return Ok(None);
        }
        statements.extend(version.written);
        kernels.extend(version.schedule);
        live_in.push(version.live_in);
    }
    let source = SourceNest { statements, ..nest.source.clone() };
    Ok(Some(PlannedNest { written: nest.written.clone(), ..finish(model, source, kernels, Relation::union(live_in))? }))
}

/// Whether the nest may read the array's memory under another name.
fn is_read_otherwise(ir: &Ir, model: &Model, nest: &SourceNest, array: ArrayId) -> bool {
    let memref = |array: ArrayId| model.arrays[array].memref();
    let mut others = model.accesses(&nest.statements).map(|(_, access)| access.array).filter(|&other| other != array);
    others.any(|other| memref(array).zip(memref(other)).is_some_and(|(a, b)| aliasing::same_buffer(a, b, ir)))
}

/// A schedule with wavefronts of tiles, or isl's, or the nest's own loops if those take too long to find or too much
/// memory to run.
fn best(ir: &Ir, model: &mut Model, source: SourceNest, options: &Options, choices: &Choices) -> Result<PlannedNest> {
    let budget = || isl::budget(options.max_operations.div_ceil(4));
    let mut attempt = || {
        budget();
        let dependences = Accesses::of(model, &source.statements).dependences()?;
        if let Ok(Some(nest)) = with_wavefronts(ir, model, &source, &dependences, choices) {
            return Ok(nest);
        }
        budget();
        let schedule = schedule::with_isl(model, &source.statements, &dependences.direct)?;
        let schedule = schedule::with_steps_on_host(model, schedule, &dependences.direct)?;
        finish(model, source.clone(), schedule.clone(), dependences.live_in.clone())
            .or_else(|why| in_less_memory(model, &source, schedule, dependences)?.ok_or(why))
    };
    attempt().or_else(|why| Ok(PlannedNest { simpler_because: Some(why), ..as_it_is(model, source, options)? }))
}

/// The nest without the temporaries that make its `schedule` too large, or with few copies of them at a time.
fn in_less_memory(
    model: &mut Model,
    source: &SourceNest,
    schedule: Schedule,
    Dependences { direct, live_in }: Dependences,
) -> Result<Option<PlannedNest>> {
    let results = source.results.iter().map(|&(_, home)| home).collect_vec();
    let oversized = temporaries::oversized(model, &schedule::fuse(model, schedule)?, &results)?;
    if let Some(swept) = schedule::with_swept_products(model, &source.statements, &direct, &oversized)? {
        return finish(model, source.clone(), swept, live_in).map(Some);
    }
    let Some(Chunked { statements, chunked, counters }) = model::in_chunks(model, &source.statements, &oversized)?
    else {
        return Ok(None);
    };
    let (Dependences { direct, live_in }, mut schedule) =
        (Accesses::of(model, &statements).dependences()?, Schedule::new());
    for run in statements.chunk_by(|a, b| chunked.contains(a) == chunked.contains(b)) {
        let loops = if run == chunked { &counters[..] } else { &[] };
        let Some(body) = schedule::inside_host_loops(model, run, loops, &direct)? else { return Ok(None) };
        schedule.extend(loops.iter().fold(body, |body, _| vec![Nest::Loop(Var::fresh(), body)]));
    }
    finish(model, SourceNest { statements, ..source.clone() }, schedule, live_in).map(Some)
}

fn with_wavefronts(
    ir: &Ir,
    model: &mut Model,
    source: &SourceNest,
    dependences: &Dependences,
    choices: &Choices,
) -> Result<Option<PlannedNest>> {
    let (nest, mut hints) = (&source.statements[..], Hints::default());
    let schedule = wavefront::find(&Context { ir, model, choices, nest }, &dependences.direct, &mut hints)?;
    let rewritten = match model::reverse_reductions(ir, model, nest, &hints.backwards)? {
        None => model::total_by_rows(ir, model, nest, &hints.totals)?,
        reversed => reversed,
    };
    let rewritten = match (rewritten, hints.period) {
        (None, Some(period)) => Some(model::unroll(model, nest, period)?),
        (rewritten, _) => rewritten,
    };
    if let Some(statements) = rewritten {
        let (dependences, source) =
            (Accesses::of(model, &statements).dependences()?, SourceNest { statements, ..source.clone() });
        if let Ok(Some(planned)) = with_wavefronts(ir, model, &source, &dependences, choices) {
            return Ok(Some(PlannedNest { written: nest.to_vec(), ..planned }));
        }
    }
    schedule.map(|schedule| finish(model, source.clone(), schedule, dependences.live_in.clone())).transpose()
}

fn as_it_is(model: &Model, source: SourceNest, options: &Options) -> Result<PlannedNest> {
    isl::budget(options.max_operations);
    let (schedule, reads) =
        (schedule::along_source_loops(model, &source.statements, 0)?, Accesses::of(model, &source.statements).reads);
    finish(model, source, schedule, reads)
}

fn finish(model: &Model, source: SourceNest, schedule: Schedule, live_in: Relation) -> Result<PlannedNest> {
    let (written, schedule) = (source.statements.clone(), schedule::fuse(model, schedule)?);
    let nest = PlannedNest { source, written, is_imported: false, schedule, live_in, simpler_because: None };
    temporaries::place(model, &nest.schedule, &nest.results().collect_vec())?;
    Ok(nest)
}

/// The fewest coordinates that the points of a deepest statement have, and how many loops it has. `None` if the
/// schedule has a relay, whose loops all run side by side in their way.
fn parallel_loops(model: &Model, schedule: &Schedule) -> Option<(usize, usize)> {
    let mut all = Vec::new();
    for kernel in nest::leaves(schedule) {
        let of = |id: &StatementId| (kernel.point.len(), model.statements[*id].iterators.len());
        all.extend(kernel.relay.is_none().then(|| kernel.statements.keys().map(of))?);
    }
    all.into_iter().max_by_key(|&(parallel, loops)| (loops, Reverse(parallel)))
}

/// The statements of which one thread would run many instances while all others wait.
fn long_sequential(model: &Model, schedule: &Schedule) -> Result<Vec<StatementId>> {
    let mut long = Vec::new();
    for placed in nest::placed(schedule) {
        if placed.leaf.is_parallel(model, &placed.loops)? {
            continue;
        }
        for id in placed.leaf.ids() {
            if placed.leaf.instances(model, id, &placed.loops).most_values(&model.statements[id].iterators)?
                > SHORT_LOOP
            {
                long.push(id);
            }
        }
    }
    long.sort_unstable();
    Ok(long)
}
