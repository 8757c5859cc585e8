//! Nests whose only parallelism is along wavefronts, or that would need a launch for each step of an elimination.
//!
//! Each group of statements that depend on each other in a cycle is looked at by itself. One that is a [`recurrence`],
//! an [`elimination`] or a [`closure`] becomes a *relay*: a launch whose tiles wait for each other. The rest of the
//! nest becomes ordinary kernels.

mod batch;
mod by_size;
mod closure;
mod copies;
mod elimination;
mod instances;
mod recurrence;
mod tasks;

use itertools::{Itertools, izip};
use terrace_core::prelude::Ir;

use crate::dependences::Accesses;
use crate::isl::{self, Relation, Term, Var};
use crate::kernel::Choices;
use crate::model::{self, Access, ArrayId, Model, Statement, StatementId};
use crate::nest::Nest;
use crate::refusal::Result;
use crate::schedule::{self, Relay, Schedule, band, relay};
use closure::Closure;
use recurrence::Recurrence;

/// Each is unrolled for a patch, or for a thread's elements.
const MOST_STATEMENTS: usize = 12;
const SMALL_BATCH: i64 = 32;

pub struct Context<'a> {
    pub ir: &'a Ir,
    pub model: &'a Model,
    pub choices: &'a Choices,
    /// All the statements of the nest.
    pub nest: &'a [StatementId],
}

/// Some statements, within one iteration of some loops around them.
#[derive(Clone)]
struct Group {
    statements: Vec<StatementId>,
    /// Counters that stand for those loops. The host runs the first few, which are `launched`; the rest are a batch.
    outer: Vec<Var>,
    launched: usize,
    dependences: Relation,
}

/// What stands in the way, and may be rewritten.
#[derive(Default)]
pub struct Hints {
    /// The updates that would be part of an elimination if a loop of each ran the other way.
    pub backwards: Vec<(StatementId, Var)>,
    /// The statements that may be part of a recurrence, each with an array in which it keeps a total of many rows.
    pub totals: Vec<(StatementId, ArrayId)>,
    /// A loop that may be part of a recurrence, and the iterations that take turns with the rows of a table.
    pub period: Option<(Var, i64)>,
}

/// The schedule of the nest, if it has anything for these strategies.
pub fn find(cx: &Context, dependences: &Relation, hints: &mut Hints) -> Result<Option<Schedule>> {
    let all = Group { statements: cx.nest.to_vec(), outer: Vec::new(), launched: 0, dependences: dependences.clone() };
    in_parts(cx, &all, hints)
}

fn in_parts(cx: &Context, all: &Group, hints: &mut Hints) -> Result<Option<Schedule>> {
    // A scalar that lives within one iteration keeps its statements together, or it would need an array.
    let scalars = cx.local_scalars(&all.statements);
    let ties = Accesses::selected(cx.model, &all.statements, |access| scalars.contains(&access.array)).conflicts();
    let tied = Relation::union([all.dependences.clone(), ties.reversed()]);
    let mut parts = Vec::new();
    for statements in band::components(&all.statements, &tied)? {
        let group = all.part(cx.model, statements);
        match cycle(cx, &group, hints)? {
            None if !ties.together_in(&cx.model.iteration(&group.statements, &[])).is_empty()? => {
                for statements in band::components(&group.statements, &group.dependences)? {
                    let untied = all.part(cx.model, statements);
                    let is_new = untied.statements.len() < group.statements.len();
                    parts.push((if is_new { cycle(cx, &untied, hints)? } else { None }, untied.statements));
                }
            }
            schedule => parts.push((schedule, group.statements)),
        }
    }
    if parts.iter().all(|(schedule, _)| schedule.is_none()) {
        return Ok(None);
    }
    // A reduction that shares its loops with a recurrence cannot be split along them in the usual way.
    hints.totals.extend(totals(cx.model, all)?);
    let mut schedule = Schedule::new();
    for run in parts.chunk_by(|a, b| a.0.is_none() && b.0.is_none()) {
        let rest = all.part(cx.model, run.iter().flat_map(|part| &part.1).copied().sorted().collect());
        schedule.extend(match (&run[0].0, all.outer.len()) {
            (Some(own), _) => own.clone(),
            (None, 0) => schedule::with_isl(cx.model, &rest.statements, &rest.dependences)?,
            (None, depth) => schedule::along_source_loops(cx.model, &rest.statements, depth)?,
        });
    }
    Ok(Some(schedule))
}

/// The schedule of statements that must stay together.
fn cycle(cx: &Context, group: &Group, hints: &mut Hints) -> Result<Option<Schedule>> {
    let loops = &cx.model.statements[group.deepest(cx.model)].iterators[group.outer.len()..];
    if loops.len() < 2 || stays_in_place(cx, group)? || group.dependences.is_empty()? {
        return Ok(None);
    }
    if group.statements.len() <= MOST_STATEMENTS {
        if let Some(schedule) = relays(cx, group, hints)? {
            return Ok(Some(schedule));
        }
        hints.totals.extend(totals(cx.model, group)?);
    }
    // Each iteration of an outer loop may have its own: a sweep forwards and one back, or a solve for each time step.
    let is_around = |&id: &StatementId| cx.model.statements[id].iterators.contains(&loops[0]);
    if loops.len() < 3 || !group.statements.iter().all(is_around) {
        return Ok(None);
    }
    let counter = Var::fresh();
    let inside = Group { outer: [&group.outer[..], &[counter]].concat(), ..group.clone() };
    let inside = inside.part(cx.model, group.statements.clone());
    let are_separate = group.dependences.without(&inside.dependences).is_empty()?;
    if are_separate && let Some(schedule) = cycle(cx, &inside, hints)? {
        return Ok(Some(schedule));
    }
    // There may be any number of separate problems, and then a launch for each is far worse than a thread.
    let domain = &cx.model.statements[group.deepest(cx.model)].domain;
    if group.is_batch() || are_separate && domain.exists(&loops[1..]).most_values(&loops[..1])? > SMALL_BATCH {
        return Ok(None);
    }
    let inside = Group { launched: inside.outer.len(), ..inside };
    Ok(in_parts(cx, &inside, hints)?.map(|body| vec![Nest::Loop(counter, body)]))
}

/// The schedule of the first strategy that takes the whole group.
fn relays(cx: &Context, group: &Group, hints: &mut Hints) -> isl::Result<Option<Schedule>> {
    let whole = |private, scheme| {
        let launches = group.statements.iter().map(|&id| (id, group.launch(cx.model, id)));
        vec![relay(launches, Relay { scheme, private })]
    };
    if let Some(closure) = Closure::recognise(cx, group)? {
        let first = &cx.model.statements[group.statements[0]];
        let pays = group.has_enough(first, &first.iterators[group.outer.len()].into());
        return group.by_size(cx.model, whole(closure.private(), Box::new(closure)), &pays);
    }
    if let Some(schedule) = elimination::schedule(cx, group, &mut hints.backwards)? {
        return Ok(Some(schedule));
    }
    let Some(pays) = recurrence::pays(cx, group)? else { return Ok(None) };
    let Some(recurrence) = Recurrence::recognise(cx, group)? else {
        hints.period = hints.period.or(model::period(cx.model, &group.statements)?);
        return Ok(None);
    };
    group.by_size(cx.model, whole(recurrence.private(), Box::new(recurrence)), &pays)
}

/// Whether the arrays that the group writes are all accessed at one place, as in a mere reduction.
fn stays_in_place(cx: &Context, group: &Group) -> isl::Result<bool> {
    let (scalars, accesses) = (cx.local_scalars(&group.statements), cx.model.accesses(&group.statements).collect_vec());
    let is_written = |access: &&Access| accesses.iter().any(|(_, other)| other.writes && other.array == access.array);
    let mut written =
        accesses.iter().map(|&(_, access)| access).filter(is_written).filter(|a| !scalars.contains(&a.array));
    let Some(first) = written.next() else { return Ok(true) };
    let is_there = |access: &Access| {
        Ok(access.subscripts.len() == first.subscripts.len()
            && first.same_element(&Access { array: first.array, ..access.clone() })?)
    };
    written.map(is_there).process_results(|mut all| all.all(|is_there| is_there))
}

/// The writes to one element throughout a statement's two inner loops.
fn totals(model: &Model, group: &Group) -> isl::Result<Vec<(StatementId, ArrayId)>> {
    let mut totals = Vec::new();
    for (id, write) in model.accesses(&group.statements).filter(|(_, access)| access.writes) {
        let Some(inner) = model.statements[id].iterators.last_chunk::<2>() else { continue };
        totals.extend((!write.involves_any(inner)?).then_some((id, write.array)));
    }
    Ok(totals)
}

impl Group {
    fn part(&self, model: &Model, statements: Vec<StatementId>) -> Self {
        let iteration = model.iteration(&statements, &model.statements[statements[0]].iterators[..self.outer.len()]);
        Self { dependences: self.dependences.together_in(&iteration), statements, ..self.clone() }
    }

    fn is_batch(&self) -> bool {
        self.launched < self.outer.len()
    }

    fn deepest(&self, model: &Model) -> StatementId {
        self.statements.iter().copied().rev().max_by_key(|&id| model.statements[id].iterators.len()).unwrap_or(0)
    }

    /// The iteration of the outer loops in which an instance of the statement runs.
    fn iteration(&self, model: &Model, id: StatementId) -> Vec<Term> {
        model.statements[id].iterators[..self.outer.len()].iter().map(|&counter| counter.into()).collect()
    }

    /// The part of that which the host's loops have.
    fn launch(&self, model: &Model, id: StatementId) -> Vec<Term> {
        self.iteration(model, id)[..self.launched].to_vec()
    }

    /// A term of a statement's outer loops, over the counters that stand for them.
    fn in_outer(&self, statement: &Statement, term: &Term) -> Term {
        term.substitute(
            &izip!(&statement.iterators, &self.outer).map(|(&own, &outer)| (own, outer.into())).collect_vec(),
        )
    }

    /// All pairs of instances that must keep their order within one iteration of the outer loops.
    fn conflicts(&self, model: &Model) -> Relation {
        let outer = &model.statements[self.statements[0]].iterators[..self.outer.len()];
        Accesses::of(model, &self.statements).conflicts().together_in(&model.iteration(&self.statements, outer))
    }

    /// The statement over `coordinates` and the outer counters, if `place` gives no two of its instances the same.
    fn rewrite(
        &self,
        model: &Model,
        id: StatementId,
        coordinates: &[Var],
        place: &[Term],
    ) -> isl::Result<Option<Statement>> {
        let (all, place) = ([&self.outer, coordinates].concat(), [&self.iteration(model, id), place].concat());
        instances::in_coordinates(&model.statements[id], &all, &place)
    }
}

impl Context<'_> {
    /// The temporaries that only `statements` use, and that have one element for each iteration of all their loops.
    fn local_scalars(&self, statements: &[StatementId]) -> Vec<ArrayId> {
        let is_local = |(id, access): (StatementId, &Access)| {
            let array = &self.model.arrays[access.array];
            statements.contains(&id)
                && array.is_scalar()
                && array.loops() == self.model.statements[id].iterators.len()
                && access.only.is_none()
        };
        let arrays = self.model.accesses(statements).map(|(_, access)| access.array).unique();
        arrays.filter(|&array| self.model.accesses(self.nest).filter(|(_, a)| a.array == array).all(is_local)).collect()
    }
}
