//! Nests that do little work for each element: maps, transposes, and reductions along rows, columns or everything.
//! They are fused so that each array crosses the memory bus once.
//!
//! | Step | Module | Gives |
//! | --- | --- | --- |
//! | Line up the loops of neighbouring statements | `unroll`, `align`, `space` | one box of rows and columns |
//! | Read the statements | `read`, `cells`, `folds` | a `graph` of values, reductions and stores, for each `group` |
//! | Order those | `stages` | launches, and passes over a row within each |
//! | Deal out the points | `needs`, `shape`, `versions` | a few versions, for short rows, long ones and few |
//! | Emit | `emit` | the launches |
//!
//! Of a nest that is not taken whole, `relays` offers the same steps the kernels between its products.

mod align;
mod cells;
mod describe;
mod emit;
mod folds;
mod graph;
mod group;
mod needs;
mod read;
mod relays;
mod shape;
mod space;
mod stages;
mod unroll;
mod versions;

use itertools::Itertools;
use terrace_core::prelude::Ir;

use crate::aliasing;
use crate::dependences::Accesses;
use crate::isl::{Formula, Result, Var};
use crate::kernel::Choices;
use crate::kernel::device::{Device, SHARED_BYTES};
use crate::model::{Access, ArrayId, Model, SHORT_LOOP, StatementId, Update};
use crate::nest::{self, Nest};
use crate::planning::PlannedNest;
use crate::scheme::{Offer, Taken};
use align::Boxed;
use graph::{Element, Reduction, Store};
use group::Group;
pub use relays::with_relays;
use space::Level;
use versions::Plan;

/// A map of fewer points than this is no faster here than as a kernel of points.
const LEAST_POINTS: i64 = 1 << 12;
/// Each attempt to take one nest fewer starts afresh, so this bounds the compile time.
const MOST_NESTS: usize = 24;

pub struct Streaming {
    /// For a relay, each loop of the source that the host runs around it, and the host's counter.
    counters: Vec<(Var, Var)>,
    /// The counter of a loop that the host runs around all groups, and its values.
    host_loop: Option<(Var, Formula)>,
    plans: Vec<Plan>,
    /// The temporaries that pass from one group to another.
    temporaries: Vec<ArrayId>,
    device: &'static Device,
}

/// The groups of the first few nests of an offer.
struct Found {
    nests: usize,
    groups: Vec<Group>,
    host_loop: Option<(Var, Formula)>,
}

pub fn recognise(offer: Offer) -> Result<Option<Taken>> {
    find(offer)?.map_or(Ok(None), |found| Streaming::take(offer, found))
}

/// Whether the nest would be taken for its reductions, even if it has no parallel loop.
pub fn reduces(ir: &Ir, model: &Model, nest: &PlannedNest, choices: &Choices) -> Result<bool> {
    let (nests, choices) = (std::slice::from_ref(nest), std::slice::from_ref(choices));
    Ok(!nest.is_imported
        && find(Offer { ir, model, before: &[], nests, choices })?
            .is_some_and(|found| found.groups.iter().any(reduces_much)))
}

fn reduces_much(group: &Group) -> bool {
    let points = |reduction: &Reduction| group.space.count(reduction.from);
    group.graph.reductions.iter().any(|reduction| points(reduction).is_none_or(|points| points > SHORT_LOOP))
}

fn find(offer: Offer) -> Result<Option<Found>> {
    let Offer { ir, model, nests, choices, before } = offer;
    if before.iter().any(|other| is_companion(model, &nests[0], other)) {
        return Ok(None);
    }
    let (mut statements, mut ends) = (Vec::new(), Vec::new());
    for (nest, _) in nests.iter().zip(choices).take(MOST_NESTS).take_while(|(_, choices)| allows(choices)) {
        let Some(own) = distributed(ir, model, &nest.written, &[])? else { break };
        statements.extend(own);
        ends.push(statements.len());
    }
    if statements.is_empty() && allows(&choices[0]) {
        return inside_host_loop(offer);
    }
    let mut count = ends.len();
    while count > 0 {
        if count < MOST_NESTS && nests.get(count).is_some_and(|next| is_companion(model, &nests[count - 1], next)) {
            count -= 1;
            continue;
        }
        let taken = &statements[..ends[count - 1]];
        match suitable_groups(ir, model, taken, &Formula::always(), &nests[..count]) {
            Ok(groups) => {
                return Ok(groups.iter().any(gains).then_some(Found { nests: count, groups, host_loop: None }));
            }
            Err(id) => count = nests.iter().position(|nest| nest.written.contains(&id)).unwrap_or(0),
        }
    }
    Ok(None)
}

/// A tile, threads or a strip that the user gives are those of a kernel of points.
fn allows(Choices { mapping, registers, shared_bytes, .. }: &Choices) -> bool {
    let is_chosen = !mapping.tile.is_empty() || !mapping.threads.is_empty() || mapping.strip.is_some();
    !is_chosen && *registers && *shared_bytes >= SHARED_BYTES
}

/// Takes a nest whose outer loop has to run on the host, as the iterations of a solver do.
fn inside_host_loop(offer: Offer) -> Result<Option<Found>> {
    let (ir, model, nest) = (offer.ir, offer.model, &offer.nests[0]);
    let [Nest::Loop(counter, _)] = &model.source_order(&nest.written)[..] else { return Ok(None) };
    // The schedule's host loops may be others, such as the rounds of a split reduction.
    let launches = nest::leaves(&nest.schedule).flat_map(|kernel| kernel.statements.values());
    let mut steps = launches.filter_map(|place| place.launch.first()).map(|step| step.involves(*counter));
    if !steps.fold_ok(false, |any, one| any || one)? {
        return Ok(None);
    }
    let all = nest.written.iter().map(|&id| &model.statements[id]);
    let range = Formula::any(all.clone().map(|one| one.domain.exists(&one.iterators[1..]))).hull();
    // Where the bounds follow the counter, as in a factorisation, a wavefront needs far fewer launches.
    let has_relay = nest::leaves(&nest.schedule).any(|kernel| kernel.relay.is_some());
    for statement in all.filter(|_| has_relay) {
        if !(&range & &statement.domain.exists(&[*counter])).implies(&statement.domain)? {
            return Ok(None);
        }
    }
    let Some(statements) = distributed(ir, model, &nest.written, &[*counter])? else { return Ok(None) };
    match suitable_groups(ir, model, &statements, &range, &offer.nests[..1]) {
        Ok(groups) if groups.iter().any(|group| !group.graph.reductions.is_empty()) && range.bounds(&[*counter])? => {
            Ok(Some(Found { nests: 1, groups, host_loop: Some((*counter, range)) }))
        }
        _ => Ok(None),
    }
}

/// The statements of a nest, if within an iteration of the `host` loops each may run to its end before the next starts. Those of
/// one loop body that may not, as when one updates a running sum and the next stores it, become one.
fn distributed(ir: &Ir, model: &Model, ids: &[StatementId], host: &[Var]) -> Result<Option<Vec<Boxed>>> {
    let Some(boxed) = unroll::boxed(ir, model, ids, host)? else { return Ok(None) };
    let iteration = model.iteration(ids, host);
    let written = model.accesses(ids).filter(|(_, access)| access.writes).map(|(_, access)| access.array);
    let mut cycles = Vec::new();
    for array in written.unique().filter(|_| ids.len() > 1) {
        let conflicts = Accesses::selected(model, ids, |access| access.array == array).conflicts();
        for (from, to) in conflicts.together_in(&iteration).edges()?.into_iter().filter(|(from, to)| from > to) {
            // Two updates of one accumulator may change places.
            let [a, b] = [from, to].map(|id| Update::of(ir, &model.statements[id], array));
            if !a?.zip(b?).is_some_and(|(a, b)| a.operation == b.operation && a.operation.may_reorder) {
                if model.statements[from].iterators != model.statements[to].iterators {
                    return Ok(None);
                }
                cycles.push(to..=from);
            }
        }
    }
    let is_tied = |a: &Boxed, b: &Boxed| cycles.iter().any(|cycle| cycle.contains(&a.id) && cycle.contains(&b.id));
    boxed.chunk_by(is_tied).map(|tied| Boxed::joined(model, tied, host)).collect()
}

/// Whether `nest` only sets up or finishes the results of another, whose kernel will do that for nothing.
fn is_companion(model: &Model, nest: &PlannedNest, other: &PlannedNest) -> bool {
    let depth = |nest: &PlannedNest| nest.written.iter().map(|&id| model.statements[id].iterators.len()).max();
    let written = |nest| model.accesses(nest).filter(|(_, access)| access.writes);
    let results = written(&other.written).map(|(_, access)| access.array).collect_vec();
    let follows_all = |(id, access): (StatementId, &Access)| {
        model.statements[id].iterators.iter().all(|&var| access.involves_any(&[var]).unwrap_or(false))
    };
    let is_pointwise = |(_, write): (_, &Access)| {
        let mut same = model.accesses(&nest.written).filter(|(_, access)| access.array == write.array);
        same.all(|(_, access)| access.same_element(write).unwrap_or(false))
    };
    depth(other) >= depth(nest)
        && written(&nest.written).all(is_pointwise)
        && written(&nest.written).all(follows_all)
        && nest.written.iter().map(|&id| &model.statements[id].iterators).all_equal()
        && model.accesses(&nest.written).any(|(_, access)| results.contains(&access.array))
}

/// An error is a statement that is better off in a kernel of points.
fn suitable_groups(
    ir: &Ir,
    model: &Model,
    statements: &[Boxed],
    known: &Formula,
    nests: &[PlannedNest],
) -> Result<Vec<Group>, StatementId> {
    let groups = group::groups(ir, model, statements, known)?;
    for group in &groups {
        let Group { graph, space, .. } = group;
        let is_short = graph.reductions.iter().any(|reduction| {
            let along = Level { rows: reduction.to.columns, columns: reduction.to.rows };
            reduction.to != Level::SCALAR && space.count(along).is_some_and(|count| count <= unroll::SHORT_AXIS)
        });
        // A kernel of points stages the halo of a stencil, and runs any statements of a nest at one point.
        let elements = graph.nodes.iter().filter(|node| node.level == Level::ELEMENT).filter_map(|node| node.element());
        let is_dense = |element: &&Element| {
            space.vars(Level::ELEMENT).into_iter().any(|var| element.access.is_contiguous_along(var).unwrap_or(true))
        };
        let elements = elements.filter(is_dense).collect_vec();
        let overlaps = |one: &Element| elements.iter().filter(|other| one.may_cross(other, space)).count();
        let is_stencil = || elements.iter().any(|one| overlaps(one) > 1);
        let is_torn = |nest: &PlannedNest| {
            let is_map = |other: &Group| other.graph.reductions.is_empty();
            let parts = groups.iter().filter(|other| other.statements.iter().any(|id| nest.written.contains(id)));
            nest.written.contains(&group.statements[0]) && parts.clone().count() > 1 && parts.clone().all(is_map)
        };
        let is_map = graph.reductions.is_empty() && !group.recomputes;
        let window = space.window(Level::ELEMENT);
        let is_ragged = |store: &Store| {
            let follows = |var| store.element.access.involves_any(&[var]).unwrap_or(true);
            store.level == Level::ELEMENT
                && space.vars(Level::ELEMENT).into_iter().all(follows)
                && !window.implies(&store.written).unwrap_or(false)
        };
        if is_short || is_map && (is_stencil() || graph.stores.iter().any(is_ragged) || nests.iter().any(is_torn)) {
            return Err(group.statements[group.statements.len() - 1]);
        }
    }
    Ok(groups)
}

fn gains(group: &Group) -> bool {
    let is_large = group.space.count(Level::ELEMENT).is_none_or(|points| points >= LEAST_POINTS);
    is_large || group.recomputes || !group.graph.reductions.is_empty()
}

impl Streaming {
    fn take(offer: Offer, Found { nests: count, groups, host_loop }: Found) -> Result<Option<Taken>> {
        let Offer { ir, model, choices, .. } = offer;
        let nests = &offer.nests[..count];
        let results = nests.iter().flat_map(PlannedNest::results).collect_vec();
        let is_observed = |array: ArrayId| match model.arrays[array].memref() {
            Some(memref) => !aliasing::is_dead_after(memref, nests[count - 1].source.op, ir),
            None => results.contains(&array),
        };
        let loaded =
            groups.iter().map(|group| (0..model.arrays.len()).filter(|&array| group.loads(array)).collect_vec());
        let loaded = loaded.collect_vec();
        let mut plans = Vec::new();
        for (index, mut group) in groups.into_iter().enumerate() {
            let later = &loaded[if host_loop.is_some() { 0 } else { index + 1 }..];
            group.settle_stores(|array| is_observed(array) || later.iter().any(|arrays| arrays.contains(&array)))?;
            let Some(plan) = Plan::new(ir, model, group, &choices[0])? else { return Ok(None) };
            plans.push(plan);
        }
        let is_own = |&array: &ArrayId| model.arrays[array].memref().is_none() && !results.contains(&array);
        let temporaries = loaded.into_iter().flatten().filter(is_own).unique().collect();
        let scheme = Box::new(Self { counters: Vec::new(), host_loop, plans, temporaries, device: choices[0].device });
        Ok(Some(Taken { nests: count, scheme }))
    }
}
