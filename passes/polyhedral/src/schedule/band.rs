//! Which statements must stay together, and how their loops are skewed so that they can be tiled.
//! Nothing here is about a particular machine.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::isl::{Band, Constraints, Relation, Result, Tree};
use crate::model::{Model, StatementId};

/// More than a stencil's wavefront needs. For want of one, isl skews by the whole extent of a loop.
pub const MOST_SKEW: i64 = 32;

/// The groups of statements that depend on each other in a cycle. Each comes after all that it depends on, and
/// otherwise as early as in the source.
pub fn components(statements: &[StatementId], dependences: &Relation) -> Result<Vec<Vec<StatementId>>> {
    Ok(components_of(statements, dependences.edges()?))
}

/// The same, given the pairs of statements of which the second must follow the first.
pub fn components_of(statements: &[StatementId], edges: BTreeSet<(StatementId, StatementId)>) -> Vec<Vec<StatementId>> {
    let mut reaches: BTreeSet<_> = edges.into_iter().chain(statements.iter().map(|&s| (s, s))).collect();
    for (&via, (&from, &to)) in statements.iter().cartesian_product(statements.iter().cartesian_product(statements)) {
        if reaches.contains(&(from, via)) && reaches.contains(&(via, to)) {
            reaches.insert((from, to));
        }
    }
    let (mut left, mut groups) = (statements.to_vec(), Vec::new());
    let follows = |id, other| reaches.contains(&(other, id)) && !reaches.contains(&(id, other));
    while let Some(&first) = left.iter().find(|&&id| !left.iter().any(|&other| follows(id, other))) {
        groups.push(left.extract_if(.., |&mut other| reaches.contains(&(other, first))).collect());
    }
    groups
}

/// An order of the statements in which all `dependences` go forwards, unless some go round in a circle.
pub fn in_order(statements: &[StatementId], dependences: &Relation) -> Result<Option<Vec<StatementId>>> {
    let groups = components(statements, dependences)?;
    let is_acyclic = groups.len() == statements.len() && dependences.edges()?.iter().all(|(from, to)| from != to);
    Ok(is_acyclic.then(|| groups.concat()))
}

/// The deepest outer band around all of `statements` along none of whose loops a dependence goes backwards. So its
/// loops may be tiled, and tiles whose coordinates have the same sum are independent.
///
/// `dependences` are among these statements alone. isl's answer is checked against `conflicts`, which should be those
/// of [`Accesses::conflicts`](crate::dependences::Accesses::conflicts) that no loop around the band carries.
pub fn permutable_band(
    model: &Model,
    statements: &[StatementId],
    dependences: &Relation,
    conflicts: &Relation,
) -> Result<Option<Band>> {
    let Tree::Band(band, _) = constraints(model, statements, dependences).schedule_for_tiling()? else {
        return Ok(None);
    };
    Ok((band.skew <= MOST_SKEW && is_permutable(model, &band, conflicts)?).then_some(band))
}

pub fn is_permutable(model: &Model, band: &Band, conflicts: &Relation) -> Result<bool> {
    for member in 0..band.depth {
        let along = Relation::union(band.places.iter().map(|(&id, place)| model.placing(id, &place[member..=member])));
        if !conflicts.reversed().ordered_by(&along).is_empty()? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn constraints<'a>(
    model: &'a Model,
    statements: &[StatementId],
    dependences: &'a Relation,
) -> Constraints<'a> {
    let instances = |&id: &StatementId| (id, (&model.statements[id].domain, &model.statements[id].iterators[..]));
    Constraints { statements: statements.iter().map(instances).collect(), dependences }
}
