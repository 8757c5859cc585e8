//! A sliding window may have many points and few taps, as a filter does, or the reverse, as a correlation does. Where
//! only the running program can tell, the nest gets a version for each, whose domains exclude each other.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::Ir;

use super::PlannedNest;
use super::orders::finish;
use crate::isl::{Formula, Relation, Result, Term};
use crate::kernel::{Body, Window};
use crate::model::{self, Deal, Model, SourceNest, Statement, StatementId};
use crate::nest::Nest;
use crate::refusal;
use crate::schedule::Schedule;

/// Up to this many points leave most of the device idle, so each is dealt out to this many lanes.
const FEW_POINTS: f64 = 4096.0;
const LANES: i64 = 256;
/// A lane takes this many taps of a lone loop in a row, so that it has a window too.
const RUN: i64 = 32;

/// The nest with a version for few points, if it needs one.
pub fn in_two_versions(
    ir: &Ir,
    model: &mut Model,
    nest: &PlannedNest,
    schedule: impl Fn(&mut Model, SourceNest) -> refusal::Result<PlannedNest>,
) -> refusal::Result<Option<PlannedNest>> {
    let Some(versions) = versions(ir, model, nest)? else { return Ok(None) };
    let (mut statements, mut kernels, mut live_in) = (Vec::new(), Schedule::new(), Vec::new());
    for own in versions.into_iter().filter(|own| !own.is_empty()) {
        let version = schedule(model, SourceNest { statements: own.clone(), ..nest.source.clone() })?;
        // They are put together below, so their statements must stay in order.
        if version.simpler_because.is_some() || version.source.statements != own {
            return Ok(None);
        }
        statements.extend(own);
        kernels.extend(version.schedule);
        live_in.push(version.live_in);
    }
    let source = SourceNest { statements, ..nest.source.clone() };
    Ok(Some(PlannedNest { written: nest.written.clone(), ..finish(model, source, kernels, Relation::union(live_in))? }))
}

/// The statements of the version for few points, whose reductions are split, and of the one for many.
fn versions(ir: &Ir, model: &mut Model, nest: &PlannedNest) -> Result<Option<[Vec<StatementId>; 2]>> {
    let Some((sums, few)) = long_window(model, nest)?.filter(|_| nest.source.results.is_empty()) else {
        return Ok(None);
    };
    let all = &nest.source.statements;
    let only_if = |model: &Model, id: StatementId, condition: &Formula| {
        let statement = &model.statements[id];
        Statement { domain: &statement.domain & condition, ..statement.clone() }
    };
    // With temporaries of its own, so that each version's can stay in registers.
    let (mut for_few, mut twins) = (all.iter().map(|&id| only_if(model, id, &few)).collect_vec(), FxHashMap::default());
    for access in for_few.iter_mut().flat_map(|statement| &mut statement.accesses) {
        if model.arrays[access.array].memref().is_none() {
            let twin = model.arrays[access.array].clone();
            access.array = *twins.entry(access.array).or_insert_with(|| model.add_array(twin));
        }
    }
    let for_few = model.add_statements(for_few);
    let sums = all.iter().zip(&for_few).filter(|(id, _)| sums.contains(id)).map(|(_, &copy)| copy).collect_vec();
    let has_one_loop = sums.iter().all(|&id| model.statements[id].iterators.len() == 2);
    let deal = Deal { most_lanes: LANES, run: if has_one_loop { RUN } else { 1 } };
    let Some(split) = model::split_reductions(ir, model, &for_few, &sums, deal)? else { return Ok(None) };

    let many = Formula::always().without(&few);
    let mut for_many = Vec::new();
    for statement in all.iter().map(|&id| only_if(model, id, &many)) {
        for_many.extend((!statement.domain.is_never()?).then_some(statement));
    }
    Ok(Some([split, model.add_statements(for_many)]))
}

/// The statements in the loops of a kernel with a window that is not unrolled, and the sizes at which it has few points.
fn long_window(model: &Model, nest: &PlannedNest) -> Result<Option<(Vec<StatementId>, Formula)>> {
    let [Nest::Leaf(kernel)] = &nest.schedule[..] else { return Ok(None) };
    let has_loop = kernel.statements.keys().any(|&id| model.statements[id].iterators.len() > kernel.point.len());
    if !has_loop || kernel.relay.is_some() || kernel.point.is_empty() {
        return Ok(None);
    }
    let body = Body::new(model, kernel, &[])?;
    if Window::find(model, &body, &body.point)?.is_none_or(|window| window.is_unrolled)
        || body.product_sides(&body.point)?.is_some()
    {
        return Ok(None);
    }
    let (mut known, mut unknown) = (1.0, Vec::new());
    for &coordinate in &body.point {
        let values = body.active.of_one(coordinate, &body.point);
        match values.most_values(&[coordinate])? {
            i64::MAX => unknown.push(&values.maximum(coordinate) - &values.minimum(coordinate)),
            count => known *= count as f64,
        }
    }
    let each = Term::from((FEW_POINTS / known).powf(1.0 / unknown.len().max(1) as f64) as i64);
    let few = Formula::all(unknown.iter().map(|span| span.below(&each)));
    let sums = body.statements.iter().filter(|local| !local.loops.is_empty()).map(|local| local.id).collect();
    Ok((known <= FEW_POINTS).then_some((sums, few)))
}
