//! Recognises a statement that keeps the best key so far, and what goes with it: `if (key > best) { best = key; … }`,
//! or `best = key > best ? key : best`.
//!
//! The best of the bests of some runs, taken in order by the same comparison, is that of all. No bit changes.

use itertools::Itertools;
use terrace_base::arith::{self, AtomicKind, CmpFPredicate};
use terrace_base::scf;
use terrace_core::prelude::{Ir, Op, Value};

use super::{Access, Action, ArrayId, MemoryOp, Statement, extrema_of};
use crate::isl::{Formula, Result, Var};

pub struct Best {
    /// It holds if `key` beats `so_far`.
    pub comparison: Op,
    pub key: Value,
    pub so_far: Value,
    pub kind: AtomicKind,
    /// The accesses that store the key and then the rest, each with its value.
    pub stores: Vec<(usize, Value)>,
}

/// Where a value comes from: an op, or an element as it is before the statement.
enum Source<'a> {
    Computed(Value),
    Element(&'a Access),
}

impl Best {
    /// The statement must use the arrays of the stores for nothing else.
    pub fn of(ir: &Ir, statement: &Statement, array: ArrayId) -> Result<Option<Self>> {
        let users = |value| statement.actions.iter().filter(|action| action.inputs(ir).contains(&value)).collect_vec();
        let loads = statement.actions.iter().filter_map(|action| match *action {
            Action::Load { access, result } if statement.accesses[access].array == array => Some((access, result)),
            _ => None,
        });
        let loads = loads.collect_vec();
        let Some(&(read, so_far)) = loads.first() else { return Ok(None) };
        let [&Action::Op { op: comparison, .. }, ..] = users(so_far)[..] else { return Ok(None) };
        let Some((key, kind)) = contest(ir, comparison, so_far) else { return Ok(None) };
        let [&Action::Op { op: choice, access: first }] = users(comparison.result(ir, 0))[..] else { return Ok(None) };

        let (mut stores, mut inner_loads, mut kept) = (Vec::new(), Vec::new(), None);
        if let Some(branch) = choice.cast::<scf::If>(ir).filter(|branch| branch.else_region(ir).is_empty(ir)) {
            for (access, op) in (first..).zip(branch.walk(ir).filter_map(|op| MemoryOp::of(op, ir))) {
                match op.stored(ir) {
                    _ if op.op.parent(ir) != Some(choice) => return Ok(None),
                    Some(value) => stores.push((access, value)),
                    None => inner_loads.push((access, op.op.result(ir, 0))),
                }
            }
        } else if choice.is::<arith::Select>(ir)
            && let [&Action::Store { access, .. }] = users(choice.result(ir, 0))[..]
        {
            (stores, kept) = (vec![(access, choice.operand(ir, 1))], Some(choice.operand(ir, 2)));
        }

        let (total, element) = (&statement.accesses[read], Var::many(statement.accesses[read].subscripts.len()));
        let mut meeting = Vec::new();
        for (position, &(access, _)) in stores.iter().enumerate() {
            let store = &statement.accesses[access];
            let both = || Formula::all([statement.domain.clone(), store.touches(&element), total.touches(&element)]);
            meeting.extend((store.array == array && !both().is_never()?).then_some(position));
        }
        let [position] = meeting[..] else { return Ok(None) };
        stores[..=position].rotate_right(1);

        let is_state = |access: &Access| stores.iter().any(|&(at, _)| statement.accesses[at].array == access.array);
        let mut fits = statement.accesses.iter().filter(|access| is_state(access)).count()
            == loads.len() + stores.len()
            && statement.accesses[stores[0].0].same_element(total)?
            && kept.is_none_or(|kept| loads.iter().any(|&(_, old)| old == kept))
            && !comparison.result(ir, 0).users(ir).any(|user| user != choice);
        for &(access, old) in &loads {
            let is_seen_only_there =
                |user: Op| user == comparison && old == so_far || user == choice && kept == Some(old);
            fits &= statement.accesses[access].same_element(total)? && old.users(ir).all(is_seen_only_there);
        }
        let [compared, stored] = [key, stores[0].1].map(|value| source(statement, &inner_loads, value));
        fits &= match (compared?, stored?) {
            (Source::Computed(a), Source::Computed(b)) => a == b,
            (Source::Element(a), Source::Element(b)) => a.same_element(b)?,
            _ => false,
        };
        Ok(fits.then_some(Self { comparison, key, so_far, kind, stores }))
    }
}

/// The other operand of a comparison with `so_far`, and which extremum it is of the two where that holds. A row of
/// floats may have no winner, so for them a tie must not count.
fn contest(ir: &Ir, comparison: Op, so_far: Value) -> Option<(Value, AtomicKind)> {
    use AtomicKind::{MaximumF, MinimumF};
    let (first, second) = match comparison.cast::<arith::CmpF>(ir).map(|floats| floats.predicate(ir)) {
        Some(CmpFPredicate::Ogt) => (MaximumF, MinimumF),
        Some(CmpFPredicate::Olt) => (MinimumF, MaximumF),
        _ => extrema_of(comparison.cast::<arith::CmpI>(ir)?.predicate(ir))?,
    };
    let (a, b) = (comparison.operand(ir, 0), comparison.operand(ir, 1));
    [(a, first), (b, second)].into_iter().filter(|&(key, _)| key != so_far).exactly_one().ok()
}

/// `inner_loads` are those inside an op, each with its access.
fn source<'a>(statement: &'a Statement, inner_loads: &[(usize, Value)], value: Value) -> Result<Source<'a>> {
    let mut load = inner_loads.iter().find(|&&(_, result)| result == value).map(|&(access, _)| access);
    for action in &statement.actions {
        match *action {
            Action::Copy { result, value: from } if result == value => return source(statement, inner_loads, from),
            Action::Load { access, result } if result == value => load = Some(access),
            _ => {}
        }
    }
    let Some(load) = load else { return Ok(Source::Computed(value)) };
    let read = &statement.accesses[load];
    let Some(write) = statement.accesses[..load].iter().rposition(|other| other.writes && other.array == read.array)
    else {
        return Ok(Source::Element(read));
    };
    let stored = statement.actions.iter().find_map(|action| match *action {
        Action::Store { access, value } if access == write => Some(value),
        _ => None,
    });
    match stored {
        Some(stored) if statement.accesses[write].is_regular() && statement.accesses[write].same_element(read)? => {
            source(statement, inner_loads, stored)
        }
        _ => Ok(Source::Computed(value)),
    }
}
