//! Unrolls the short loops of a nest that would make bad axes: windows, the fields of records, a handful of bins.

use std::ops::RangeInclusive;

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::align::{Boxed, own_loops};
use crate::dependences::Accesses;
use crate::isl::{Result, Var};
use crate::model::{Access, Model, Statement, StatementId, Update};

/// The most copies of one statement.
const MOST_COPIES: i64 = 25;
/// A loop of at most this many iterations is best left to one thread.
pub const SHORT_AXIS: i64 = 8;

type Loops = Vec<(Var, RangeInclusive<i64>)>;

/// The statements of a nest, each as it is or as its copies in source order.
pub fn boxed(ir: &Ir, model: &Model, ids: &[StatementId], host: &[Var]) -> Result<Option<Vec<Boxed>>> {
    let statements = ids.iter().map(|&id| &model.statements[id]);
    let plain: Vec<_> = ids.iter().map(|&id| Boxed::of(id, model.statements[id].clone(), host)).try_collect()?;
    let wanted = statements.zip(&plain).map(|(statement, plain)| awkward(statement, host, plain.is_some()));
    let wanted: Vec<_> = wanted.flatten_ok().try_collect()?;
    let copies: Option<Vec<_>> = match wanted[..] {
        [] => None,
        _ => ids.iter().map(|&id| copies(ir, model, id, host, &wanted)).try_collect()?,
    };
    Ok(copies.map(|copies| copies.into_iter().flatten().collect()).or_else(|| plain.into_iter().collect()))
}

/// The loops that had better be unrolled for this statement, which `fills_box` as it is, or else does not.
fn awkward(statement: &Statement, host: &[Var], fills_box: bool) -> Result<Vec<Var>> {
    let (own, accesses) = (&own_loops(statement, host)[..], &statement.accesses);
    let follows = |access: &Access, var: Var| access.involves_any(&[var]).unwrap_or(false);
    let is_contiguous = |access: &Access, var: Var| access.is_contiguous_along(var).unwrap_or(false);
    let short = |most: i64| -> Result<Vec<Var>> {
        let loops = constant_loops(statement, own)?.into_iter();
        Ok(loops.filter(|(_, range)| count(range) <= most).map(|(var, _)| var).collect())
    };
    let is_folded =
        |&var: &Var| accesses.iter().any(|access| access.writes && access.only.is_none() && !follows(access, var));
    let folded = own.iter().copied().filter(is_folded).collect_vec();
    let is_turned = |&var: &Var| {
        let full = accesses.iter().filter(|access| own.iter().all(|&var| follows(access, var)));
        !full.map(|access| is_contiguous(access, var)).all_equal()
    };
    let (tiny, small) = (short(SHORT_AXIS)?, short(MOST_COPIES)?);
    let slides = accesses.iter().any(|access| own.iter().all(|&var| follows(access, var)));
    let is_window = !folded.is_empty() && folded.iter().all(|var| if fills_box { &tiny } else { &small }.contains(var));
    let chosen = match (fills_box, is_window) {
        (_, true) if slides => folded,
        (true, _) => tiny.into_iter().filter(is_turned).collect(),
        (false, _) if small.len() + 1 == own.len() => small,
        (false, _) => Vec::new(),
    };
    Ok(if chosen.len() < own.len() { chosen } else { Vec::new() })
}

fn constant_loops(statement: &Statement, vars: &[Var]) -> Result<Loops> {
    let bounds = |&var: &Var| Ok(statement.domain.constant_bounds(var)?.map(|(first, last)| (var, first..=last)));
    vars.iter().map(bounds).flatten_ok().collect()
}

fn count(range: &RangeInclusive<i64>) -> i64 {
    range.end().saturating_sub(*range.start()).saturating_add(1)
}

/// The statement for each iteration of those of its loops that are `wanted`, if each copy may run to its end before the
/// next starts.
fn copies(ir: &Ir, model: &Model, id: StatementId, host: &[Var], wanted: &[Var]) -> Result<Option<Vec<Boxed>>> {
    let statement = &model.statements[id];
    let (unrolled, iterators): (Vec<_>, Vec<_>) = statement.iterators.iter().partition(|var| wanted.contains(var));
    let loops = constant_loops(statement, &unrolled)?;
    let places = loops.iter().fold(1_i64, |places, (_, range)| places.saturating_mul(count(range)));
    if loops.len() < unrolled.len() || !(1..=MOST_COPIES).contains(&places) {
        return Ok(None);
    }
    let [launch, point, copy] = [host, &iterators, &unrolled].map(|loops| model.iteration(&[id], loops));
    let written = statement.accesses.iter().filter(|access| access.writes && places > 1).map(|access| access.array);
    for array in written.unique() {
        let conflicts = Accesses::selected(model, &[id], |access| access.array == array).conflicts();
        let may_reorder = Update::of(ir, statement, array)?.is_some_and(|update| update.operation.may_reorder);
        if !may_reorder && !conflicts.together_in(&launch).apart_in(&point).apart_in(&copy).is_empty()? {
            return Ok(None);
        }
    }
    let places = loops.into_iter().map(|(var, range)| range.map(move |value| (var, value.into())));
    let copies = places.multi_cartesian_product().map(|place| statement.substitute(&place));
    let copies = copies.filter(|copy| !copy.domain.is_never().unwrap_or(false));
    copies.map(|copy| Boxed::of(id, Statement { iterators: iterators.clone(), ..copy }, host)).collect()
}
