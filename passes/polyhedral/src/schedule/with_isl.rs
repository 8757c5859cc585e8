//! Kernels from isl's schedule, which distributes, interchanges and skews loops to expose parallelism.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::band::{MOST_SKEW, constraints};
use super::{Kernel, Launches, Schedule, host_loop, kernel, sequential, statements};
use crate::isl::{Band, Relation, Term, Tree, Var};
use crate::model::{Model, StatementId};
use crate::nest::Nest;
use crate::refusal::{self, Refusal};

/// Each outermost band with parallel loops becomes a kernel, and the bands above them host loops.
pub fn with_isl(model: &Model, statements: &[StatementId], dependences: &Relation) -> refusal::Result<Schedule> {
    let tree = constraints(model, statements, dependences).schedule()?;
    if tree.skew() > MOST_SKEW {
        return Err(Refusal::new("loops are skewed so far that nearly all launches would be empty"));
    }
    Ok(Converter { model, edges: dependences.edges()? }.convert(&tree, &Launches::new()))
}

/// The kernels of one iteration of `loops`, which are around all the statements and go to the host. `None` if isl needs
/// further host loops.
pub fn inside_host_loops(
    model: &Model,
    statements: &[StatementId],
    loops: &[Var],
    dependences: &Relation,
) -> refusal::Result<Option<Schedule>> {
    let mut body = with_isl(model, statements, &dependences.together_in(&model.iteration(statements, loops)))?;
    for (part, counter) in (0..body.len()).cartesian_product(loops.iter().map(|&counter| Term::from(counter))) {
        let Nest::Leaf(Kernel { statements, point, .. }) = &mut body[part] else { return Ok(None) };
        for coordinate in (0..point.len()).rev() {
            let mut is_counter = statements.values().map(|place| place.point[coordinate].same_as(&counter));
            if is_counter.fold_ok(true, |all, one| all && one)? {
                point.remove(coordinate);
                statements.values_mut().for_each(|place| _ = place.point.remove(coordinate));
            }
        }
        statements.values_mut().for_each(|place| place.launch.push(counter.clone()));
    }
    Ok(Some(body))
}

struct Converter<'a> {
    model: &'a Model,
    /// The pairs of statements of which the second has an instance that depends on the first.
    edges: BTreeSet<(StatementId, StatementId)>,
}

impl Converter<'_> {
    fn convert(&self, tree: &Tree, launches: &Launches) -> Schedule {
        match tree {
            Tree::Leaf(statements) => vec![sequential(launches, statements)],
            Tree::Sequence(children) => {
                self.like_the_source(children.iter().flat_map(|child| self.convert(child, launches)))
            }
            Tree::Band(band, _) if band.parallel > 0 => {
                let statements = band.places.keys().copied().collect_vec();
                vec![kernel(launches, &statements, |id| band.places[&id][..band.parallel].to_vec())]
            }
            Tree::Band(band, child) => self.host_loops(band, 0, child, launches),
        }
    }

    fn host_loops(&self, band: &Band, member: usize, child: &Tree, launches: &Launches) -> Schedule {
        if member == band.depth {
            return self.convert(child, launches);
        }
        let mut inner = launches.clone();
        for (&id, places) in &band.places {
            inner.entry(id).or_default().push(places[member].clone());
        }
        vec![host_loop(launches, self.host_loops(band, member + 1, child, &inner))]
    }

    /// Where some statements go among the others. The start of a sum waits for its loop, to be fused with it.
    fn turn(&self, ids: &[StatementId]) -> (StatementId, StatementId) {
        let depth = |id: StatementId| self.model.statements[id].iterators.len();
        let first_user = self.edges.iter().find(|&&(source, sink)| ids == [source] && sink != source);
        let only_writes = self.model.accesses(ids).all(|(_, access)| access.writes);
        let sum = first_user.filter(|&&(start, user)| only_writes && depth(user) > depth(start));
        (sum.map_or(ids[0], |&(_, user)| user), ids[0])
    }

    /// isl puts independent parts in any order. The source's tends to keep together what is worth fusing.
    fn like_the_source(&self, parts: impl Iterator<Item = Nest<Kernel>>) -> Schedule {
        let mut left = parts.map(|part| (statements(std::slice::from_ref(&part)), part)).collect_vec();
        let mut ordered = Schedule::new();
        while !left.is_empty() {
            let is_ready = |&index: &usize| {
                let earlier = left[..index].iter().flat_map(|(ids, _)| ids);
                earlier.cartesian_product(&left[index].0).all(|(&source, &sink)| !self.edges.contains(&(source, sink)))
            };
            let next = (0..left.len()).sorted_by_key(|&index| self.turn(&left[index].0)).find(is_ready).unwrap_or(0);
            ordered.push(left.remove(next).1);
        }
        ordered
    }
}
