//! Frees a loop whose iterations pass each other no values, and are tied only by the storage that they share.
//!
//! A scratch array that each iteration fills before reading gets a copy for each. An array that is updated in place,
//! from elements that later iterations overwrite, is read from a snapshot. No bit changes.

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::privatize::{last_writes, loops_around_live_ranges};
use super::{Access, Action, ArrayId, Model, Statement, StatementId, Update};
use crate::dependences::{Accesses, access_relation};
use crate::isl::{Formula, Relation, Result, Var};
use crate::nest::{self, Nest};

/// Each takes a dataflow analysis of the nest.
const MOST_FREED_LOOPS: usize = 4;
/// The most conjunctions in the set of elements that a snapshot copies.
const MOST_CASES: usize = 4;

/// The statements of a nest with such loops freed, or `None` if it has none.
pub fn rename_storage(ir: &Ir, model: &mut Model, nest: &[StatementId]) -> Result<Option<Vec<StatementId>>> {
    let mut renamed = None;
    for _ in 0..MOST_FREED_LOOPS {
        let statements: &[StatementId] = renamed.as_deref().unwrap_or(nest);
        let order = model.source_order(statements);
        let Some((old, new)) = first_freed(ir, model, &order, 0)? else { break };
        let (before, after) =
            (statements.iter().filter(|id| **id < old[0]), statements.iter().filter(|id| old.last() < Some(id)));
        let copies = |ids: Vec<&StatementId>| ids.into_iter().map(|&id| model.statements[id].clone()).collect_vec();
        let all = [copies(before.collect()), new, copies(after.collect())].concat();
        renamed = Some(model.add_statements(all));
    }
    Ok(renamed)
}

/// The statements of the outermost loop that can be freed, and those that take their place.
fn first_freed(
    ir: &Ir,
    model: &mut Model,
    nests: &[Nest<StatementId>],
    depth: usize,
) -> Result<Option<(Vec<StatementId>, Vec<Statement>)>> {
    for nest in nests {
        let Nest::Loop(_, body) = nest else { continue };
        let ids = nest::leaves(body).copied().collect_vec();
        if let Some(freed) = Loop::new(model, &ids, depth).freed(ir, model)? {
            return Ok(Some((ids, freed)));
        }
        if let Some(inner) = first_freed(ir, model, body, depth + 1)? {
            return Ok(Some(inner));
        }
    }
    Ok(None)
}

struct Loop<'a> {
    ids: &'a [StatementId],
    /// The counters of the loops around it, and then its own.
    counters: Vec<Var>,
    /// Its statements as they become, and those in front of it and behind it.
    body: Vec<Statement>,
    before: Vec<Statement>,
    after: Vec<Statement>,
}

enum Remedy {
    /// A copy for each iteration of this many loops.
    Expand(usize),
    /// These reads, each a statement and an access of it, go to a snapshot.
    Snapshot(Vec<(StatementId, usize)>),
}

impl<'a> Loop<'a> {
    fn new(model: &Model, ids: &'a [StatementId], depth: usize) -> Self {
        let body = ids.iter().map(|&id| model.statements[id].clone()).collect_vec();
        Self { ids, counters: body[0].iterators[..=depth].to_vec(), body, before: Vec::new(), after: Vec::new() }
    }

    fn outer(&self) -> &[Var] {
        &self.counters[..self.counters.len() - 1]
    }

    /// The pairs that are in one run of the loop.
    fn within(&self, model: &Model, pairs: &Relation) -> Relation {
        pairs.together_in(&model.iteration(self.ids, self.outer()))
    }

    fn carries(&self, model: &Model, pairs: &Relation) -> Result<bool> {
        Ok(!self.within(model, pairs).apart_in(&model.iteration(self.ids, &self.counters)).is_empty()?)
    }

    fn freed(mut self, ir: &Ir, model: &mut Model) -> Result<Option<Vec<Statement>>> {
        let written = model.accesses(self.ids).filter(|(_, access)| access.writes).map(|(_, access)| access.array);
        let mut remedies = Vec::new();
        for array in written.unique().collect_vec() {
            let own = model.accesses(self.ids).filter(|(_, access)| access.array == array).collect_vec();
            let users = own.iter().map(|&(id, _)| id).dedup().collect_vec();
            // A total gets a kernel of its own, and so holds nothing else up.
            let mut updates = users.iter().map(|&id| Update::of(ir, &model.statements[id], array));
            if model.arrays[array].loops() >= self.counters.len()
                || updates.fold_ok(true, |all, one| all && one.is_some())?
            {
                continue;
            }
            if !self.carries(model, &Accesses::selected(model, &users, |access| access.array == array).conflicts())? {
                continue;
            }
            let is_plain = own.iter().all(|(_, access)| access.is_regular()) && own.iter().any(|(_, a)| !a.writes);
            match if is_plain { self.remedy(model, array, &users)? } else { None } {
                Some(remedy) => remedies.push((array, users, remedy)),
                None => return Ok(None),
            }
        }
        for (array, users, remedy) in &remedies {
            let is_done = match remedy {
                Remedy::Expand(loops) => self.expand(model, *array, users, *loops)?,
                Remedy::Snapshot(reads) => self.snapshot(model, *array, reads)?,
            };
            if !is_done {
                return Ok(None);
            }
        }
        Ok((!remedies.is_empty()).then(|| [self.before, self.body, self.after].concat()))
    }

    fn remedy(&self, model: &Model, array: ArrayId, users: &[StatementId]) -> Result<Option<Remedy>> {
        let relation = |wanted: bool| {
            let own = model.accesses(users).filter(|(_, access)| access.array == array && access.writes == wanted);
            Relation::union(own.map(|(id, access)| access_relation(model, id, access)))
        };
        let (order, writes) = (Accesses::selected(model, users, |_| false), relation(true));
        if self.carries(model, &order.in_order(&writes.meets(&writes)))? {
            return Ok(loops_around_live_ranges(model, array, users, self.outer().len())?.map(Remedy::Expand));
        }
        let mut reads = Vec::new();
        for &id in users {
            for (index, read) in model.statements[id].accesses.iter().enumerate() {
                if read.array != array || read.writes {
                    continue;
                }
                let elements = access_relation(model, id, read);
                let (earlier, later) =
                    (order.in_order(&writes.meets(&elements)), order.in_order(&elements.meets(&writes)));
                if !self.carries(model, &Relation::union([earlier.clone(), later]))? {
                    continue;
                }
                let follows_write = model.statements[id].accesses[..index].iter().any(|a| a.array == array && a.writes);
                if follows_write || !self.within(model, &earlier).is_empty()? {
                    return Ok(None);
                }
                reads.push((id, index));
            }
        }
        Ok(Some(Remedy::Snapshot(reads)))
    }

    fn statement(&mut self, id: StatementId) -> &mut Statement {
        &mut self.body[self.ids.partition_point(|&other| other < id)]
    }

    /// Returns whether it could be done, as [`snapshot`](Self::snapshot) does.
    fn expand(&mut self, model: &mut Model, array: ArrayId, users: &[StatementId], loops: usize) -> Result<bool> {
        let counters = model.statements[users[0]].iterators[..loops].to_vec();
        let copies = Copies::new(model, array, users, &counters)?;
        let (accesses, outer) =
            (Accesses::selected(model, users, |a| a.array == array), model.iteration(users, self.outer()));
        for &id in users {
            let old = &model.statements[id];
            for (index, access) in old.accesses.iter().enumerate().filter(|(_, access)| access.array == array) {
                let expanded = copies.access(access);
                self.statement(id).accesses[index] = expanded.clone();
                let last =
                    if access.writes { last_writes(model, id, access, &accesses, &outer) } else { Formula::never() };
                if last.is_never()? {
                    continue;
                }
                let Some(back) = copying(old, index, [&expanded, access], last) else { return Ok(false) };
                self.after.push(in_own_loops(back, self.outer().len())?);
            }
        }
        Ok(true)
    }

    fn snapshot(&mut self, model: &mut Model, array: ArrayId, reads: &[(StatementId, usize)]) -> Result<bool> {
        let (outer, element) = (self.outer().to_vec(), Var::many(model.arrays[array].rank));
        let copies = Copies::new(model, array, &reads.iter().map(|read| read.0).dedup().collect_vec(), &outer)?;
        let mut wanted = Formula::never();
        for &(id, index) in reads {
            let (statement, read) = (&model.statements[id], &model.statements[id].accesses[index]);
            wanted =
                &wanted | &(&statement.domain & &read.touches(&element)).exists(&statement.iterators[outer.len()..]);
            self.statement(id).accesses[index] = copies.access(read);
        }
        let (first, position) = (&model.statements[reads[0].0], reads[0].1);
        let whole = Access::new(array, false, element.iter().map(|&var| var.into()), first.accesses[position].loc);
        let is_simple = wanted.cases()? <= MOST_CASES;
        let taking = copying(first, position, [&whole, &copies.access(&whole)], wanted);
        let Some(taking) = taking.filter(|_| is_simple) else { return Ok(false) };
        self.before
            .push(in_own_loops(Statement { iterators: [&outer[..], &element].concat(), ..taking }, outer.len())?);
        Ok(true)
    }
}

/// The statement in new loops inside its `outer` ones, without those that have one iteration.
fn in_own_loops(mut statement: Statement, outer: usize) -> Result<Statement> {
    let inner = statement.iterators.split_off(outer);
    for &var in &inner {
        let values = statement.domain.of_one(var, &inner);
        let value = if values.determines(&[var])? {
            values.minimum(var).given(&values.exists(&[var]))
        } else {
            statement.iterators.push(Var::fresh());
            statement.iterators[statement.iterators.len() - 1].into()
        };
        statement = statement.substitute(&[(var, value)]);
    }
    Ok(statement)
}

/// A temporary with room for what each iteration of some loops touches of an array.
struct Copies {
    array: ArrayId,
    counters: Vec<Var>,
    /// The original's dimensions, but for those in which an iteration has only one subscript.
    dims: Vec<usize>,
}

impl Copies {
    fn new(model: &mut Model, original: ArrayId, users: &[StatementId], counters: &[Var]) -> Result<Self> {
        let (old, element) = (&model.arrays[original], Var::many(model.arrays[original].rank));
        let touched = model.accesses(users).filter(|(_, access)| access.array == original).map(|(id, access)| {
            let statement = &model.statements[id];
            (&statement.domain & &access.touches(&element)).exists(&statement.iterators[counters.len()..])
        });
        let (touched, mut dims, mut shape) = (Formula::any(touched), Vec::new(), Vec::new());
        for (dim, &var) in element.iter().enumerate() {
            let values = touched.of_one(var, &element);
            if !values.determines(&[var])? {
                dims.push(dim);
                shape.push(&values.exists(counters).maximum(var) + 1);
            }
        }
        let array = model.add_temporary((old.element, old.element_bytes), counters.len(), shape, old.loc)?;
        Ok(Self { array, counters: counters.to_vec(), dims })
    }

    /// An access to the original, as one to the iteration's copy.
    fn access(&self, original: &Access) -> Access {
        let counters = self.counters.iter().map(|&counter| Some(counter.into()));
        let subscripts = counters.chain(self.dims.iter().map(|&dim| original.subscripts[dim].clone())).collect();
        Access { array: self.array, subscripts, ..original.clone() }
    }
}

/// A statement that copies one element to another, if the access at `index` is a plain one, whose value lends its name.
fn copying(statement: &Statement, index: usize, [from, to]: [&Access; 2], domain: Formula) -> Option<Statement> {
    let value = statement.actions.iter().find_map(|action| match *action {
        Action::Load { access, result: value } | Action::Store { access, value } if access == index => Some(value),
        _ => None,
    })?;
    Some(Statement {
        iterators: statement.iterators.clone(),
        domain,
        actions: vec![Action::Load { access: 0, result: value }, Action::Store { access: 1, value }],
        accesses: vec![Access { writes: false, ..from.clone() }, Access { writes: true, ..to.clone() }],
        speculatable: true,
    })
}
