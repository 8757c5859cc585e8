//! Gives a value that nested loops hand down and back up one home, so that they are a perfect nest around one update.

use itertools::Itertools;

use super::{Access, Action, ArrayId, Model, Statement};
use crate::isl::Result;

/// Drops each pair of copies of a scalar into one of an inner loop and back. Returns whether there was one.
pub fn merge_carried(model: &Model, statements: &mut Vec<Statement>) -> Result<bool> {
    let mut has_changed = false;
    while let Some((first, last)) = round_trip(model, statements)? {
        let outer = statements[first.statement].accesses[first.load].clone();
        let inner = statements[first.statement].accesses[first.store].array;
        for access in statements.iter_mut().flat_map(|statement| &mut statement.accesses).filter(|a| a.array == inner) {
            *access = Access { array: outer.array, subscripts: outer.subscripts.clone(), ..access.clone() };
        }
        for copy in [first, last] {
            let statement = &mut statements[copy.statement];
            remove(statement, copy.store);
            if copy.is_only_use {
                remove(statement, copy.load);
            }
        }
        statements.retain(|statement| statement.accesses.iter().any(|access| access.writes));
        has_changed = true;
    }
    Ok(has_changed)
}

/// From one scalar temporary to another, in a statement that only loads and stores and touches neither otherwise.
#[derive(Clone, Copy)]
struct Copy {
    statement: usize,
    load: usize,
    store: usize,
    arrays: [ArrayId; 2],
    is_only_use: bool,
}

/// A copy into a temporary and one back, outside which that is not used, and between which the original is not.
fn round_trip(model: &Model, statements: &[Statement]) -> Result<Option<(Copy, Copy)>> {
    let all =
        statements.iter().enumerate().flat_map(|(index, statement)| copies(model, index, statement)).collect_vec();
    let users = |array: ArrayId| statements.iter().positions(move |one| one.accesses.iter().any(|a| a.array == array));
    for [&first, &last] in all.iter().array_combinations() {
        let ([outer, inner], between) = (first.arrays, first.statement..=last.statement);
        let (entry, exit) = (&statements[first.statement], &statements[last.statement]);
        if last.arrays == [inner, outer]
            && entry.iterators == exit.iterators
            && model.arrays[inner].loops() == entry.iterators.len()
            && !entry.iterators.is_empty()
            && entry.accesses[first.load].same_element(&exit.accesses[last.store])?
            && users(inner).all(|user| between.contains(&user))
            && users(outer).filter(|user| between.contains(user)).count() == 2
            && entry.domain.implies(&exit.domain)?
            && users(inner).try_fold(true, |all, user| -> Result<_> {
                let mut own = statements[user].accesses.iter().filter(|access| access.array == inner);
                Ok(all && own.all(Access::is_regular) && statements[user].domain.implies(&entry.domain)?)
            })?
        {
            return Ok(Some((first, last)));
        }
    }
    Ok(None)
}

fn copies(model: &Model, index: usize, statement: &Statement) -> Vec<Copy> {
    let (mut loads, mut stores) = (Vec::new(), Vec::new());
    for action in &statement.actions {
        match *action {
            Action::Load { access, result } => loads.push((access, result)),
            Action::Store { access, value } => stores.push((access, value)),
            _ => return Vec::new(),
        }
    }
    let is_lone_scalar = |access: usize| {
        let own = &statement.accesses[access];
        let is_lone = statement.accesses.iter().filter(|other| other.array == own.array).count() == 1;
        is_lone && own.is_regular() && model.arrays[own.array].is_scalar()
    };
    let pairs = loads.iter().cartesian_product(&stores).filter(|(load, store)| load.1 == store.1);
    let copy = |(&(load, value), &(store, _)): (&(usize, _), &(usize, _))| {
        let is_only_use = stores.iter().filter(|store| store.1 == value).count() == 1;
        let arrays = [load, store].map(|access| statement.accesses[access].array);
        (is_lone_scalar(load) && is_lone_scalar(store)).then_some(Copy {
            statement: index,
            load,
            store,
            arrays,
            is_only_use,
        })
    };
    pairs.filter_map(copy).collect()
}

/// Removes an access of a statement that only loads and stores, and so has one for each action.
fn remove(statement: &mut Statement, index: usize) {
    statement.accesses.remove(index);
    statement.actions.retain_mut(|action| {
        let (Action::Load { access, .. } | Action::Store { access, .. }) = action else { return true };
        let is_kept = *access != index;
        *access -= usize::from(*access > index);
        is_kept
    });
}
