//! The one check that every schedule passes before code is generated from it.

use itertools::Itertools;

use super::{Kernel, statements};
use crate::dependences::{Accesses, access_relation};
use crate::isl::{Formula, Relation, Term};
use crate::model::{Model, StatementId};
use crate::nest::{self, Nest};
use crate::refusal::{Refusal, Result};

/// Each instance must be in a launch. Each pair of conflicting ones must be in launches that keep its order, or at one
/// point of one launch, where the order is the source's.
pub fn check(model: &Model, schedule: &[Nest<Kernel>]) -> Result<()> {
    let depth = nest::depth(schedule);
    let rank = nest::leaves(schedule).map(|kernel| kernel.point.len()).max().unwrap_or(0);
    let (mut launches, mut threads) = (Vec::new(), Vec::new());
    for placed in nest::placed(schedule) {
        for (&id, place) in &placed.leaf.statements {
            let launch = placed.time_at(place.launch.iter().cloned(), depth);
            let point = place.point.iter().cloned().pad_using(rank, |_| Term::from(0));
            threads.push(model.placing(id, &launch.iter().cloned().chain(point).collect_vec()));
            launches.push(model.placing(id, &launch));
        }
    }
    for id in statements(schedule) {
        let places = nest::leaves(schedule).filter_map(|kernel| kernel.statements.get(&id));
        let launched = Formula::any(places.map(|place| Formula::all(place.launch.iter().map(Term::defined))));
        if !model.statements[id].domain.implies(&launched)? {
            return Err(Refusal::new("the schedule leaves out some iterations"));
        }
    }
    let conflicts = Accesses::of(model, &statements(schedule)).conflicts();
    let unordered = conflicts.without(&conflicts.ordered_by(&Relation::union(launches)));
    let broken = unordered.apart_in(&Relation::union(threads));
    refuse_broken(model, &broken)
}

/// Fails, naming two accesses, if a schedule has `broken` any conflicts.
pub fn refuse_broken(model: &Model, broken: &Relation) -> Result<()> {
    describe(model, broken, "the schedule breaks a dependence")?.map_or(Ok(()), Err)
}

/// Why `statements`, which have no parallel schedule, have none: a conflict that their outermost loop carries.
pub fn blocking_dependence(model: &Model, statements: &[StatementId]) -> Result<Refusal> {
    let conflicts = Accesses::of(model, statements).conflicts();
    let deepest = statements.iter().map(|&id| model.statements[id].iterators.len()).max().unwrap_or(0);
    for depth in 1..=deepest {
        let iteration = Relation::union(statements.iter().map(|&id| {
            let counters = model.statements[id].iterators.iter().take(depth).map(|&counter| Term::from(counter));
            model.placing(id, &counters.pad_using(depth, |_| 0.into()).collect_vec())
        }));
        let carried = conflicts.apart_in(&iteration);
        if let Some(refusal) = describe(model, &carried, "each iteration depends on an earlier one")? {
            return Ok(refusal);
        }
    }
    Ok(Refusal::new("it has no two iterations to run side by side"))
}

/// Names two accesses that are behind one of `conflicts`, if there are any.
fn describe(model: &Model, conflicts: &Relation, reason: &str) -> Result<Option<Refusal>> {
    let Some((first, second)) = conflicts.edges()?.pop_first() else { return Ok(None) };
    let pairs = model.statements[first].accesses.iter().cartesian_product(&model.statements[second].accesses);
    // A value that flows is the most telling cause, so writes followed by reads come first.
    for (earlier, later) in pairs.sorted_by_key(|(earlier, later)| (!earlier.writes, later.writes)) {
        if !earlier.may_conflict(later) {
            continue;
        }
        let touch = access_relation(model, first, earlier).meets(&access_relation(model, second, later));
        if !touch.intersect(conflicts).is_empty()? {
            let refusal = Refusal::new(reason)
                .note(earlier.loc, format!("this {} comes first", earlier.noun()))
                .note(later.loc, format!("and this {} of the same element must follow it", later.noun()));
            return Ok(Some(refusal));
        }
    }
    Ok(Some(Refusal::new(reason)))
}
