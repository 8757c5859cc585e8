//! Gives each iteration its own copy of a small array that it overwrites before reading, so that reusing the
//! storage ties no iterations together. The last value of each element also goes to the array itself.

use itertools::Itertools;

use super::{Access, Action, ArrayId, Model, Origin, SourceNest, StatementId};
use crate::dependences::{Accesses, access_relation};
use crate::isl::{Formula, Relation, Result, Term, Tuple, Var};
use crate::nest::{self, Nest};

/// The most elements of an array that each thread may keep a copy of.
pub const MOST_PRIVATE_ELEMENTS: i64 = 256;

/// `is_dead` says whether nothing after the nest can read a memref's array.
pub fn privatize(model: &mut Model, nest: &SourceNest, is_dead: &dyn Fn(&Model, ArrayId) -> bool) -> Result<()> {
    let order = model.source_order(&nest.statements);
    Privatizer { model, nest, is_dead }.inside(&order, 0)
}

struct Privatizer<'a> {
    model: &'a mut Model,
    nest: &'a SourceNest,
    is_dead: &'a dyn Fn(&Model, ArrayId) -> bool,
}

impl Privatizer<'_> {
    fn inside(&mut self, nests: &[Nest<StatementId>], depth: usize) -> Result<()> {
        for nest in nests {
            let Nest::Loop(counter, body) = nest else { continue };
            let statements = nest::leaves(body).copied().collect_vec();
            let written =
                self.model.accesses(&statements).filter(|(_, access)| access.writes).map(|(_, access)| access.array);
            for array in written.unique().collect_vec() {
                let users = self.model.accesses(&statements).filter(|(_, access)| access.array == array);
                let users = users.map(|(id, _)| id).dedup().collect_vec();
                if let Some(shape) = self.reused_shape(array, &users, *counter)?
                    && let Some(loops) = loops_around_live_ranges(self.model, array, &users, depth)?
                {
                    self.expand(array, &users, shape, depth, loops)?;
                }
            }
            self.inside(body, depth + 1)?;
        }
        Ok(())
    }

    /// The array's shape, if it is small and every iteration of the loop `counter` writes the same elements for sure.
    fn reused_shape(&self, array: ArrayId, users: &[StatementId], counter: Var) -> Result<Option<Vec<Term>>> {
        let (elements, shape) = match &self.model.arrays[array].origin {
            Origin::Memref { shape, .. } => {
                let elements =
                    shape.iter().try_fold(1_i64, |product, &size| product.checked_mul(size).filter(|_| size > 0));
                (elements, shape.iter().map(|&size| size.max(0).into()).collect())
            }
            Origin::Temporary { shape, elements } => (*elements, shape.clone()),
            Origin::Flat { .. } => return Ok(None),
        };
        for (_, access) in self.model.accesses(users).filter(|(_, access)| access.array == array && access.writes) {
            if !access.is_regular() || access.involves_any(&[counter])? {
                return Ok(None);
            }
        }
        Ok(elements.is_some_and(|elements| elements <= MOST_PRIVATE_ELEMENTS).then_some(shape))
    }

    fn expand(
        &mut self,
        array: ArrayId,
        users: &[StatementId],
        shape: Vec<Term>,
        depth: usize,
        loops: usize,
    ) -> Result<()> {
        let model = &mut *self.model;
        let used_elsewhere = model
            .accesses(&self.nest.statements)
            .any(|(id, access)| access.array == array && !access.writes && !users.contains(&id));
        let is_result = self.nest.results.iter().any(|&(_, home)| home == array);
        let is_live =
            used_elsewhere || is_result || model.arrays[array].memref().is_some() && !(self.is_dead)(model, array);
        let counters = model.statements[users[0]].iterators[..loops].to_vec();
        let (accesses, outer) = (
            Accesses::selected(model, users, |access| access.array == array),
            model.iteration(users, &counters[..depth]),
        );
        let (old, own) = (&model.arrays[array], model.arrays[array].loops());
        let copy = model.add_temporary((old.element, old.element_bytes), loops, shape, old.loc)?;

        for &id in users {
            let mut statement = model.statements[id].clone();
            let mut kept = Vec::new();
            for (index, access) in statement.accesses.iter_mut().enumerate().filter(|(_, access)| access.array == array)
            {
                if access.writes && is_live {
                    let last = last_writes(model, id, access, &accesses, &outer);
                    kept.extend((!last.is_never()?).then(|| (index, Access { only: Some(last), ..access.clone() })));
                }
                let expansion = counters.iter().map(|&counter| Some(counter.into()));
                (access.array, access.subscripts) =
                    (copy, expansion.chain(access.subscripts[own..].iter().cloned()).collect());
            }
            // No access of the statement reads the array any more, so these can wait until its end.
            for (index, access) in kept {
                let stored = |action: &Action| match *action {
                    Action::Store { access, value } if access == index => {
                        Some(Action::Store { access: statement.accesses.len(), value })
                    }
                    _ => None,
                };
                statement.actions.extend(statement.actions.iter().find_map(stored));
                statement.accesses.push(access);
            }
            model.statements[id] = statement;
        }
        Ok(())
    }
}

/// The most loops, more than `depth`, such that each value is read only in the iteration of them that wrote it.
pub(super) fn loops_around_live_ranges(
    model: &Model,
    array: ArrayId,
    users: &[StatementId],
    depth: usize,
) -> Result<Option<usize>> {
    let flow = Accesses::selected(model, users, |access| access.array == array).flow()?;
    if !flow.unsourced.is_empty()? {
        return Ok(None);
    }
    let iterators = |id: StatementId| &model.statements[id].iterators;
    let is_common =
        |loops: &usize| users.iter().all(|&id| iterators(id).get(..*loops) == Some(&iterators(users[0])[..*loops]));
    for loops in (depth + 1..=iterators(users[0]).len()).rev().filter(is_common) {
        if flow.dependences.apart_in(&model.iteration(users, &iterators(users[0])[..loops])).is_empty()? {
            return Ok(Some(loops));
        }
    }
    Ok(None)
}

/// The instances of a statement whose `write` is the last of these `accesses` to its element, in an `outer` iteration.
pub(super) fn last_writes(
    model: &Model,
    id: StatementId,
    write: &Access,
    accesses: &Accesses,
    outer: &Relation,
) -> Formula {
    let (statement, overwritten) = (&model.statements[id], accesses.overwrites(&access_relation(model, id, write)));
    statement
        .domain
        .without(&overwritten.together_in(outer).reversed().reaches(Tuple::Statement(id), &statement.iterators))
}
