//! The orders in which the statements of a nest may run, from the best to the one that always works.

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::PlannedNest;
use crate::dependences::{Accesses, Dependences};
use crate::isl::{self, Relation, Var};
use crate::kernel::Choices;
use crate::model::{self, ArrayId, Chunked, Model, SourceNest};
use crate::nest::Nest;
use crate::options::Options;
use crate::refusal::Result;
use crate::schedule::{self, Schedule};
use crate::temporaries;
use crate::wavefront::{self, Context, Hints};

/// A schedule with wavefronts of tiles, or isl's, or the nest's own loops if those take too long to find or too much
/// memory to run.
pub fn best(
    ir: &Ir,
    model: &mut Model,
    source: SourceNest,
    options: &Options,
    choices: &Choices,
) -> Result<PlannedNest> {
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
            .or_else(|why| in_less_memory(model, &source, schedule, dependences, options)?.ok_or(why))
    };
    attempt().or_else(|why| Ok(PlannedNest { simpler_because: Some(why), ..as_it_is(model, source, options)? }))
}

/// The nest without the temporaries that make its `schedule` too large, or with few copies of them at a time.
fn in_less_memory(
    model: &mut Model,
    source: &SourceNest,
    schedule: Schedule,
    Dependences { direct, live_in }: Dependences,
    options: &Options,
) -> Result<Option<PlannedNest>> {
    let results = source.results.iter().map(|&(_, home)| home).collect_vec();
    let oversized = temporaries::oversized(model, &schedule::fuse(model, schedule)?, &results)?;
    if let Some(swept) = schedule::with_swept_products(model, &source.statements, &direct, &oversized)? {
        return finish(model, source.clone(), swept, live_in).map(Some);
    }
    let is_dense = |&array: &ArrayId| {
        temporaries::is_dense(model, &source.statements, array, &(0..model.arrays[array].rank).collect_vec())
    };
    if options.assumptions.has_schedule_files || !oversized.iter().map(is_dense).fold_ok(true, |all, one| all && one)? {
        return Ok(None);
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

pub fn as_it_is(model: &Model, source: SourceNest, options: &Options) -> Result<PlannedNest> {
    isl::budget(options.max_operations);
    let (schedule, reads) =
        (schedule::along_source_loops(model, &source.statements, 0)?, Accesses::of(model, &source.statements).reads);
    finish(model, source, schedule, reads)
}

pub fn finish(model: &Model, source: SourceNest, schedule: Schedule, live_in: Relation) -> Result<PlannedNest> {
    let (written, schedule) = (source.statements.clone(), schedule::fuse(model, schedule)?);
    let nest = PlannedNest { source, written, is_imported: false, schedule, live_in, simpler_because: None };
    temporaries::place(model, &nest.schedule, &nest.results().collect_vec())?;
    Ok(nest)
}
