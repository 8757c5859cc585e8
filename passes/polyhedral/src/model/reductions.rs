//! Makes a loop that is sequential only because it accumulates into a parallel one.
//!
//! Iteration `i` accumulates into the partial result `i mod lanes`, and the partial results are combined in the same
//! way, level by level. Neighbouring lanes read neighbouring elements, and the order is fixed, so runs repeat exactly.

use itertools::Itertools;
use terrace_base::arith::{self, AtomicKind, FastMath};
use terrace_core::prelude::{Attr, Ir, Loc, Op, Value};

use super::{Access, Action, ArrayId, Model, Statement, StatementId};
use crate::dependences::Accesses;
use crate::isl::{Formula, Result, Term, Var};
use crate::nest::{self, Nest};

/// The most iterations that are left to one thread, and the factor by which each level shrinks.
pub const SHORT_LOOP: i64 = 64;
/// About as many threads as a large device runs at once.
const MOST_LANES: i64 = 1 << 18;

/// `element = element ⊕ ...`, where nothing else sees the element's value.
#[derive(Clone)]
struct Update {
    element: Access,
    kind: AtomicKind,
    /// The ops that the value passes through.
    ops: Vec<Op>,
}

/// The statements of a nest with the loops around `sequential` split, or `None` if there is none to split.
pub fn split_reductions(
    ir: &Ir,
    model: &mut Model,
    statements: &[StatementId],
    sequential: &[StatementId],
) -> Result<Option<Vec<StatementId>>> {
    let order = model.source_order(statements);
    let mut split = Vec::new();
    Splitter { ir, model, sequential }.inside(&order, 0, &mut split)?;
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
                && let Some(op) = update.ops.iter().find(|&&op| !may_reassociate(op, ir))
            {
                return Ok(Some(op.loc(ir)));
            }
        }
    }
    Ok(None)
}

fn may_reassociate(op: Op, ir: &Ir) -> bool {
    !op.result(ir, 0).ty(ir).is_float(ir) || arith::fastmath(op, ir).contains(FastMath::REASSOC)
}

/// The associative and commutative operation that `op` applies to its operand `accumulator`.
fn operation(op: Op, accumulator: Value, ir: &Ir) -> Option<AtomicKind> {
    use AtomicKind::*;
    let subtracts_from_it = || op.operand(ir, 0) == accumulator;
    Some(match op.name(ir) {
        arith::AddF::NAME => AddF,
        arith::SubF::NAME if subtracts_from_it() => AddF,
        arith::AddI::NAME => AddI,
        arith::SubI::NAME if subtracts_from_it() => AddI,
        arith::MulF::NAME => MulF,
        arith::MulI::NAME => MulI,
        arith::AndI::NAME => AndI,
        arith::OrI::NAME => OrI,
        arith::XOrI::NAME => XOrI,
        arith::MaxSI::NAME => MaxS,
        arith::MaxUI::NAME => MaxU,
        arith::MinSI::NAME => MinS,
        arith::MinUI::NAME => MinU,
        arith::MaximumF::NAME => MaximumF,
        arith::MinimumF::NAME => MinimumF,
        arith::MaxNumF::NAME => MaxNumF,
        arith::MinNumF::NAME => MinNumF,
        _ => return None,
    })
}

impl Update {
    /// The statement's accesses to `array`, if they are one update.
    fn of(ir: &Ir, statement: &Statement, array: ArrayId) -> Result<Option<Self>> {
        let own = statement.accesses.iter().enumerate().filter(|(_, access)| access.array == array).collect_tuple();
        let Some(((load, read), (store, write))) = own else { return Ok(None) };
        if read.writes || !write.writes || !read.is_regular() || !write.is_regular() || !read.same_element(write)? {
            return Ok(None);
        }
        let uses = |action: &Action, value: Value| match action {
            Action::Store { value: used, .. } | Action::Copy { value: used, .. } => usize::from(*used == value),
            Action::Op(op) => op.operands(ir).iter().chain(&op.captures(ir)).filter(|&&used| used == value).count(),
            _ => 0,
        };
        let mut value = statement.actions.iter().find_map(|action| match *action {
            Action::Load { access, result } if access == load => Some(result),
            _ => None,
        });
        let (mut kinds, mut ops) = (Vec::new(), Vec::new());
        while let Some(accumulator) = value.take() {
            let users =
                statement.actions.iter().flat_map(|action| std::iter::repeat_n(action, uses(action, accumulator)));
            match users.exactly_one() {
                Ok(&Action::Store { access, .. }) if access == store => {
                    return Ok(kinds.into_iter().all_equal_value().ok().map(|kind| Self {
                        element: write.clone(),
                        kind,
                        ops,
                    }));
                }
                Ok(&Action::Copy { result, .. }) => value = Some(result),
                Ok(&Action::Op(op)) => {
                    let Some(kind) = operation(op, accumulator, ir) else { break };
                    kinds.push(kind);
                    ops.push(op);
                    value = Some(op.result(ir, 0));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// The value that a partial result starts from. Of the two zeros, only the negative one changes no sum.
    fn identity(&self, ir: &Ir) -> Option<Attr> {
        let ty = self.ops[0].result(ir, 0).ty(ir);
        if self.kind == AtomicKind::AddF { Some(Attr::float(ir, -0.0, ty)) } else { self.kind.identity(ty, ir) }
    }
}

struct Splitter<'a> {
    ir: &'a Ir,
    model: &'a mut Model,
    sequential: &'a [StatementId],
}

impl Splitter<'_> {
    fn inside(&mut self, nests: &[Nest<StatementId>], depth: usize, out: &mut Vec<Statement>) -> Result<()> {
        for nest in nests {
            match nest {
                Nest::Leaf(id) => out.push(self.model.statements[*id].clone()),
                Nest::Loop(_, body) => {
                    let ids = nest::leaves(body).copied().collect_vec();
                    let statements = ids.iter().map(|&id| self.model.statements[id].clone()).collect_vec();
                    match (self.reductions(&ids, depth)?, lanes(&statements, depth)?) {
                        (updates, Some(lanes)) if !updates.is_empty() => {
                            self.split(statements, &updates, depth, lanes, out)?
                        }
                        _ => self.inside(body, depth + 1, out)?,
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
                let model_update = first.get_or_insert_with(|| update.clone());
                let agrees = update.kind == model_update.kind && update.element.same_element(&model_update.element)?;
                let is_allowed =
                    update.ops.iter().all(|&op| may_reassociate(op, self.ir)) && update.identity(self.ir).is_some();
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

    /// `body` are the statements of the loop at `depth`.
    fn split(
        &mut self,
        mut body: Vec<Statement>,
        updates: &[Update],
        depth: usize,
        lanes: i64,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (outer, counter) = (body[0].iterators[..depth].to_vec(), body[0].iterators[depth]);
        let (round, lane) = (Var::fresh(), Var::fresh());
        let dealt = [(counter, &(&Term::from(round) * lanes) + &lane.into())];
        for statement in &mut body {
            *statement = statement.substitute(&dealt);
            statement.domain = &statement.domain & &Term::from(lane).within(&0.into(), lanes);
            statement.iterators.splice(depth..=depth, [round, lane]);
        }

        let mut combining = Vec::new();
        for update in updates {
            let (target, op) = (&update.element, update.ops[0]);
            let like = &self.model.arrays[target.array];
            let partial =
                self.model.add_temporary((like.element, like.element_bytes), depth, vec![lanes.into()], target.loc)?;
            let at_lane = |lane: Var, writes| {
                Access::new(partial, writes, outer.iter().chain([&lane]).map(|&var| var.into()), target.loc)
            };
            let mut used = Formula::never();
            for statement in
                body.iter_mut().filter(|statement| statement.accesses.iter().any(|access| access.array == target.array))
            {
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
            let (first, last, result) = (Var::fresh(), Var::fresh(), op.result(self.ir, 0));
            let start = update.identity(self.ir).map(|value| Action::Constant { result, value });
            let start = start.into_iter().chain([Action::Store { access: 0, value: result }]).collect();
            out.push(over_lanes(first, start, vec![at_lane(first, true)]));

            let (total, part) = (op.operand(self.ir, 0), op.operand(self.ir, 1));
            let combine = vec![
                Action::Load { access: 0, result: total },
                Action::Load { access: 1, result: part },
                Action::Combine { result, operands: [total, part], kind: update.kind },
                Action::Store { access: 2, value: result },
            ];
            let accesses = vec![Access { writes: false, ..target.clone() }, at_lane(last, false), target.clone()];
            combining.push((over_lanes(last, combine, accesses), update));
        }
        out.extend(body);
        for (statement, update) in combining {
            match self::lanes(std::slice::from_ref(&statement), depth)? {
                Some(fewer) => self.split(vec![statement], std::slice::from_ref(update), depth, fewer, out)?,
                None => out.push(statement),
            }
        }
        Ok(())
    }
}

/// How many lanes suit the loop at `depth` around `body`, or `None` if it is short, or a loop inside it is longer.
fn lanes(body: &[Statement], depth: usize) -> Result<Option<i64>> {
    let counter = body[0].iterators[depth];
    let iterations =
        Formula::any(body.iter().map(|statement| statement.domain.exists(&statement.iterators[depth + 1..])));
    let trips = iterations.most_values(&[counter])?;
    let mut inner = 1;
    for statement in body {
        inner = inner.max(statement.domain.most_values(&statement.iterators[depth + 1..])?);
    }
    let is_worthwhile =
        trips > SHORT_LOOP || inner <= SHORT_LOOP * SHORT_LOOP && trips * inner > SHORT_LOOP && trips > 1;
    let wanted = (trips / (SHORT_LOOP / inner).max(1)).clamp(SHORT_LOOP, MOST_LANES);
    Ok(is_worthwhile.then_some(1 << wanted.ilog2()))
}
