//! Shapes kernels so that the matrix products in a nest become contractions, which are many times as fast as any other
//! way to run them. Nothing here answers for legality: the schedule is checked as any other is.

use itertools::Itertools;

use super::{Kernel, Launches, Schedule, band, inside_host_loops, kernel, with_isl};
use crate::dependences::Accesses;
use crate::isl::{Formula, Relation, Result, Var};
use crate::kernel::Body;
use crate::model::{ArrayId, Model, StatementId};
use crate::nest::{self, Nest};
use crate::refusal;

/// About how many instances one thread runs in the time of a launch.
const INSTANCES_FOR_A_LAUNCH: i64 = 256;

impl Kernel {
    /// How many loops each point runs around the deepest statement, inside `host` loops of the host.
    fn inner_loops(&self, model: &Model, host: usize) -> usize {
        let deepest = self.statements.keys().map(|&id| model.statements[id].iterators.len()).max().unwrap_or(0);
        deepest.saturating_sub(self.point.len() + host)
    }

    /// The outermost loop of a point, if it is around all the statements and there are more loops inside it.
    fn outer_loop(&self, model: &Model, host: &[Var]) -> Result<Option<Var>> {
        if self.relay.is_some() || self.point.is_empty() || self.inner_loops(model, host.len()) < 2 {
            return Ok(None);
        }
        for counter in common_loops(model, &self.ids()) {
            let values =
                |&id: &StatementId| self.instances(model, id, host).of_one(counter, &model.statements[id].iterators);
            if !Formula::any(self.statements.keys().map(values)).determines(&[counter])? {
                return Ok(Some(counter));
            }
        }
        Ok(None)
    }

    /// What the kernel would run if its outer loop were one more coordinate, the last, where that makes it a product.
    /// The loop then *sweeps* the rows of the product, as a search for the nearest point does.
    pub fn swept(&self, model: &Model, host: &[Var]) -> Result<Option<Body>> {
        let Some(counter) = self.outer_loop(model, host)? else { return Ok(None) };
        let mut wider = self.clone();
        wider.point.push(Var::fresh());
        wider.statements.values_mut().for_each(|place| place.point.push(counter.into()));
        let body = Body::new(model, &wider, host)?;
        let is_swept = body.product_sides(&body.point)?.is_some_and(|sides| {
            let results = body.accesses().filter(|&(index, a)| a.writes && !body.statements[index].loops.is_empty());
            let (last, results) = (&wider.point[self.point.len()..], results.collect_vec());
            sides.iter().any(|(_, side)| side == last)
                && results.iter().all(|(_, result)| result.involves_any(last).unwrap_or(false))
        });
        Ok(is_swept.then_some(body))
    }

    fn has_product(&self, model: &Model, host: &[Var]) -> Result<bool> {
        if self.relay.is_some() || self.point.len() < 2 || self.inner_loops(model, host.len()) == 0 {
            return Ok(false);
        }
        let body = Body::new(model, self, host)?;
        Ok(body.product_sides(&body.point)?.is_some())
    }
}

fn common_loops(model: &Model, statements: &[StatementId]) -> Vec<Var> {
    let is_around = |counter: &&Var| statements.iter().all(|&id| model.statements[id].iterators.contains(counter));
    model.statements[statements[0]].iterators.iter().filter(is_around).copied().collect()
}

/// Whether fusing `parts` into `joined` would spoil a contraction, which has one nest of loops and knows its results by
/// one name.
pub(super) fn are_better_apart(model: &Model, parts: [&Kernel; 2], joined: &Kernel, host: &[Var]) -> Result<bool> {
    let looping = parts.into_iter().filter(|part| part.inner_loops(model, host.len()) > 0).collect_vec();
    for part in &looping {
        if part.swept(model, host)?.is_some() || looping.len() > 1 && part.has_product(model, host)? {
            return Ok(true);
        }
    }
    if looping.len() != 1 || joined.point.len() < 2 {
        return Ok(false);
    }
    let body = Body::new(model, joined, host)?;
    let (ends, inner): (Vec<_>, Vec<_>) =
        body.accesses().partition(|&(index, _)| body.statements[index].loops.is_empty());
    for ((_, result), (_, other)) in inner.iter().filter(|(_, access)| access.writes).cartesian_product(&ends) {
        if result.array == other.array && !result.same_element(other)? {
            return Ok(body.product_sides(&body.point)?.is_some());
        }
    }
    Ok(false)
}

/// Moves a kernel's outer loop to the host where each of its iterations is then a product, as in a recurrent layer, or
/// a sweep over a large grid, as in a batch of time loops.
pub fn with_steps_on_host(model: &Model, schedule: Schedule, dependences: &Relation) -> refusal::Result<Schedule> {
    let hoisted = |nest: Nest<Kernel>| -> refusal::Result<_> {
        let Nest::Leaf(whole) = &nest else { return Ok(nest) };
        let Some(counter) = whole.outer_loop(model, &[])? else {
            return Ok(nest);
        };
        if whole.has_product(model, &[])? {
            return Ok(nest);
        }
        let host = Var::fresh();
        let Some(body) = inside_host_loops(model, &whole.ids(), &[counter], dependences)? else { return Ok(nest) };
        let has_product =
            nest::leaves(&body).map(|part| part.has_product(model, &[host])).fold_ok(false, |a, b| a || b);
        Ok(if has_product? || has_grid(model, whole, (&body, host), dependences)? {
            Nest::Loop(host, body)
        } else {
            nest
        })
    };
    schedule.into_iter().map(hoisted).collect()
}

/// Whether each point of `whole` falls into many in some launch of a step, and those need each other's results. Where
/// they do not, a thread can keep its own on chip from step to step.
fn has_grid(model: &Model, whole: &Kernel, (step, host): (&Schedule, Var), dependences: &Relation) -> Result<bool> {
    let (mut is_large, widest) = (false, nest::leaves(step).max_set_by_key(|part| part.point.len()));
    let mut points = Vec::new();
    for (part, (&id, place)) in widest.into_iter().flat_map(|part| std::iter::repeat(part).zip(&part.statements)) {
        let pieces = &whole.instances(model, id, &[]) & &part.instances(model, id, &[host]);
        is_large |= pieces.exists(&model.statements[id].iterators).most_values(&part.point)? > INSTANCES_FOR_A_LAUNCH;
        points.push((id, model.placing(id, &place.point)));
    }
    let (ids, points): (Vec<_>, Vec<_>) = points.into_iter().unzip();
    Ok(is_large
        && !dependences.together_in(&model.iteration(&ids, &[])).apart_in(&Relation::union(points)).is_empty()?)
}

/// A schedule in which the statements that share the `temporaries` stay in one kernel, if those are
/// [swept](Kernel::swept) products, whose results would be too many to store.
pub fn with_swept_products(
    model: &Model,
    statements: &[StatementId],
    dependences: &Relation,
    temporaries: &[ArrayId],
) -> refusal::Result<Option<Schedule>> {
    let ties = Accesses::selected(model, statements, |access| temporaries.contains(&access.array)).conflicts();
    let mut schedule = Schedule::new();
    for group in band::components(statements, &Relation::union([dependences.clone(), ties.reversed()]))? {
        let whole = model.iteration(&group, &[]);
        if ties.together_in(&whole).is_empty()? {
            schedule.extend(with_isl(model, &group, &dependences.together_in(&whole))?);
            continue;
        }
        let (conflicts, mut point) = (Accesses::of(model, &group).conflicts(), Vec::new());
        for counter in common_loops(model, &group) {
            point.extend(conflicts.apart_in(&model.iteration(&group, &[counter])).is_empty()?.then(|| counter.into()));
        }
        match kernel(&Launches::new(), &group, |_| point.clone()) {
            Nest::Leaf(tied) if tied.swept(model, &[])?.is_some() => schedule.push(Nest::Leaf(tied)),
            _ => return Ok(None),
        }
    }
    Ok(Some(schedule))
}
