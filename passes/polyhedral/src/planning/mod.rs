//! From one nest of the source to a schedule of kernels, or to the reason why it stays on the host.

mod few_points;
mod orders;

use std::cmp::Reverse;

use terrace_core::prelude::{Ir, Op};

use crate::isl::{self, Relation};
use crate::kernel::Choices;
use crate::model::{self, Action, ArrayId, Assumptions, Deal, Model, SHORT_LOOP, SourceNest, StatementId};
use crate::options::{Offload, Options};
use crate::refusal::{Refusal, Result};
use crate::schedule::{self, Schedule};
use crate::{aliasing, nest, streaming};
use orders::{as_it_is, best};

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
    if !is_final && let Ok(Some(both)) = few_points::in_two_versions(ir, model, &nest, schedule) {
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

/// Whether the nest may read the array's memory under another name.
fn is_read_otherwise(ir: &Ir, model: &Model, nest: &SourceNest, array: ArrayId) -> bool {
    let memref = |array: ArrayId| model.arrays[array].memref();
    let mut others = model.accesses(&nest.statements).map(|(_, access)| access.array).filter(|&other| other != array);
    others.any(|other| memref(array).zip(memref(other)).is_some_and(|(a, b)| aliasing::same_buffer(a, b, ir)))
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
