//! Makes a loop that is sequential only because it accumulates into a parallel one.
//!
//! The `i`th iteration accumulates into the partial result `i mod lanes`, and the partial results are combined in the same
//! way, level by level. Neighbouring lanes read neighbouring elements, and the order is fixed, so runs repeat exactly.

use itertools::Itertools;
use terrace_core::prelude::{Ir, Loc};

use super::updates::Update;
use super::{Access, Action, Model, Statement, StatementId};
use crate::dependences::Accesses;
use crate::isl::{Formula, Result, Term, Var};
use crate::nest::{self, Nest};

/// The most iterations that are left to one thread, and the factor by which each level shrinks.
pub const SHORT_LOOP: i64 = 64;

/// How the iterations of a loop go to the lanes.
#[derive(Clone, Copy)]
pub struct Deal {
    pub most_lanes: i64,
    /// How many in a row go to one lane.
    pub run: i64,
}

impl Deal {
    /// To about as many threads as a large device runs at once.
    pub const WIDE: Self = Self { most_lanes: 1 << 18, run: 1 };
}

/// The statements of a nest with the loops around `sequential` split, or `None` if there is none to split.
pub fn split_reductions(
    ir: &Ir,
    model: &mut Model,
    statements: &[StatementId],
    sequential: &[StatementId],
    deal: Deal,
) -> Result<Option<Vec<StatementId>>> {
    let order = model.source_order(statements);
    let mut split = Vec::new();
    Splitter { ir, model, sequential, deal }.inside(&order, 0, &mut split)?;
    Ok((split.len() > statements.len()).then(|| model.add_statements(split)))
}

/// An op that would make an update a reduction if it had the `reassoc` flag.
pub fn missing_flag(ir: &Ir, model: &Model, statements: &[StatementId]) -> Result<Option<Loc>> {
    for &id in statements {
        let statement = &model.statements[id];
        let Some(&counter) = statement.iterators.last() else { continue };
        for access in statement.accesses.iter().filter(|access| access.writes) {
            if let Some(update) = Update::of(ir, statement, access.array)?
                && !update.element.involves_any(&[counter])?
                && update.strict_op.is_some()
            {
                return Ok(update.strict_op);
            }
        }
    }
    Ok(None)
}

struct Splitter<'a> {
    ir: &'a Ir,
    model: &'a mut Model,
    sequential: &'a [StatementId],
    deal: Deal,
}

impl Splitter<'_> {
    fn inside(&mut self, nests: &[Nest<StatementId>], depth: usize, out: &mut Vec<Statement>) -> Result<()> {
        for nest in nests {
            match nest {
                Nest::Leaf(id) => out.push(self.model.statements[*id].clone()),
                Nest::Loop(_, body) => {
                    let ids = nest::leaves(body).copied().collect_vec();
                    let updates = self.reductions(&ids, depth)?;
                    // No other dependence crosses iterations, so what does not accumulate can keep a loop of its own.
                    let mut parts = Vec::new();
                    for part in body.chunks(1) {
                        let own = nest::leaves(part).map(|&id| self.model.statements[id].clone()).collect_vec();
                        let is_dealt = own.iter().any(|one| updates.iter().any(|update| touches(one, update)));
                        parts.extend(own.into_iter().map(|statement| (statement, is_dealt)));
                    }
                    let dealt = parts.iter().filter(|part| part.1).map(|part| part.0.clone()).collect_vec();
                    match if dealt.is_empty() { None } else { lanes(&dealt, depth, self.deal.most_lanes)? } {
                        Some(lanes) => self.split(parts, &updates, depth, (lanes, self.deal.run), out)?,
                        None => self.inside(body, depth + 1, out)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// The updates that the loop at `depth` repeats, one for each array, if nothing else ties its iterations together.
    fn reductions(&self, ids: &[StatementId], depth: usize) -> Result<Vec<Update>> {
        let model = &*self.model;
        if !ids.iter().any(|id| self.sequential.contains(id)) {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        'arrays: for array in model.accesses(ids).map(|(_, access)| access.array).unique() {
            let mut first: Option<Update> = None;
            for id in model.accesses(ids).filter(|(_, access)| access.array == array).map(|(id, _)| id).dedup() {
                let statement = &model.statements[id];
                let Some(update) = Update::of(self.ir, statement, array)? else { continue 'arrays };
                let pattern = first.get_or_insert_with(|| update.clone());
                let agrees = update.operation == pattern.operation && update.element.same_element(&pattern.element)?;
                let is_allowed = update.operation.may_reorder
                    && update.operation.identity(update.name.ty(self.ir), self.ir).is_some();
                if !agrees || !is_allowed || update.element.involves_any(&statement.iterators[depth..])? {
                    continue 'arrays;
                }
            }
            found.extend(first);
        }
        let others =
            Accesses::selected(model, ids, |access| found.iter().all(|update| update.element.array != access.array));
        let loops = &model.statements[ids[0]].iterators[..=depth];
        let carried = others
            .conflicts()
            .together_in(&model.iteration(ids, &loops[..depth]))
            .apart_in(&model.iteration(ids, loops));
        Ok(if carried.is_empty()? { found } else { Vec::new() })
    }

    /// `body` are the statements of the loop at `depth`, each with whether its iterations are dealt out to the lanes.
    fn split(
        &mut self,
        mut body: Vec<(Statement, bool)>,
        updates: &[Update],
        depth: usize,
        (lanes, run): (i64, i64),
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (outer, counter) = (body[0].0.iterators[..depth].to_vec(), body[0].0.iterators[depth]);
        let (round, lane, in_run) = (Var::fresh(), Var::fresh(), (run > 1).then(Var::fresh));
        // Counting from the loop's start, a short loop uses the first few lanes and no others.
        let start = iterations(body.iter().filter(|part| part.1).map(|part| &part.0), depth).minimum(counter);
        let start = Some(start.given(&start.defined())).filter(|start| matches!(start.pieces(), Ok(1)));
        let (turn, step) = (&(&Term::from(round) * lanes) + &lane.into(), in_run.map_or(0.into(), Term::from));
        let dealt = [(counter, &(&start.unwrap_or(0.into()) + &(&turn * run)) + &step)];
        for (statement, _) in body.iter_mut().filter(|part| part.1) {
            *statement = statement.substitute(&dealt);
            statement.domain =
                &(&statement.domain & &Term::from(lane).within(&0.into(), lanes)) & &step.within(&0.into(), run);
            statement.iterators.splice(depth..=depth, [round, lane].into_iter().chain(in_run));
        }

        let mut combining = Vec::new();
        for update in updates {
            let target = &update.element;
            let like = &self.model.arrays[target.array];
            let partial =
                self.model.add_temporary((like.element, like.element_bytes), depth, vec![lanes.into()], target.loc)?;
            let at_lane = |lane: Var, writes| {
                Access::new(partial, writes, outer.iter().chain([&lane]).map(|&var| var.into()), target.loc)
            };
            let mut used = Formula::never();
            for (statement, _) in body.iter_mut().filter(|(statement, _)| touches(statement, update)) {
                used = &used | &statement.domain.exists(&[&[round], &statement.iterators[depth + 2..]].concat());
                for access in statement.accesses.iter_mut().filter(|access| access.array == target.array) {
                    *access = at_lane(lane, access.writes);
                }
            }
            // Loops of their own, over the lanes that the loop uses.
            let over_lanes = |own: Var, actions, accesses| {
                let domain = (&used & &Term::from(own).equals(&lane.into())).exists(&[lane]);
                Statement { iterators: [&outer[..], &[own]].concat(), domain, actions, accesses, speculatable: true }
            };
            let (first, last, ty) = (Var::fresh(), Var::fresh(), update.name.ty(self.ir));
            let start = update.operation.identity(ty, self.ir).map(|value| Action::Initialise { access: 0, value });
            out.push(over_lanes(first, start.into_iter().collect(), vec![at_lane(first, true)]));

            let (value, operation) = (update.name, update.operation);
            let combine =
                vec![Action::Load { access: 0, result: value }, Action::Accumulate { access: 1, value, operation }];
            let accesses = vec![at_lane(last, false), Access { writes: false, ..target.clone() }, target.clone()];
            combining.push((over_lanes(last, combine, accesses), update));
        }
        out.extend(body.into_iter().map(|part| part.0));
        for (statement, update) in combining {
            match self::lanes(std::slice::from_ref(&statement), depth, self.deal.most_lanes)? {
                Some(fewer) => {
                    self.split(vec![(statement, true)], std::slice::from_ref(update), depth, (fewer, 1), out)?
                }
                None => out.push(statement),
            }
        }
        Ok(())
    }
}

fn touches(statement: &Statement, update: &Update) -> bool {
    statement.accesses.iter().any(|access| access.array == update.element.array)
}

/// The iterations of the loop at `depth` in which some statement of its `body` runs.
fn iterations<'a>(body: impl IntoIterator<Item = &'a Statement>, depth: usize) -> Formula {
    Formula::any(body.into_iter().map(|statement| statement.domain.exists(&statement.iterators[depth + 1..])))
}

/// How many lanes suit the loop at `depth` around `body`, or `None` if it is short, or a loop inside it is longer.
fn lanes(body: &[Statement], depth: usize, most: i64) -> Result<Option<i64>> {
    let trips = iterations(body, depth).most_values(&[body[0].iterators[depth]])?;
    let mut inner = 1;
    for statement in body {
        inner = inner.max(statement.domain.most_values(&statement.iterators[depth + 1..])?);
    }
    let is_worthwhile =
        trips > SHORT_LOOP || inner <= SHORT_LOOP * SHORT_LOOP && trips * inner > SHORT_LOOP && trips > 1;
    let wanted = (trips / (SHORT_LOOP / inner).max(1)).clamp(SHORT_LOOP, most);
    Ok(is_worthwhile.then_some(1 << wanted.ilog2()))
}
