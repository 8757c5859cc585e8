//! Gives a value that nested loops hand down and back up one home, so that they are a perfect nest around one update.

use super::{Access, Action, Model, Statement};
use crate::isl::Result;

/// Drops each pair of statements that copy a scalar into one of an inner loop and back. Returns whether there was one.
pub fn merge_carried(model: &Model, statements: &mut Vec<Statement>) -> Result<bool> {
    let count = statements.len();
    let mut first = 0;
    while first < statements.len() {
        let Some(last) = copy_back(model, statements, first)? else {
            first += 1;
            continue;
        };
        statements.remove(last);
        let Statement { accesses, .. } = statements.remove(first);
        let inside = statements[first..last - 1].iter_mut().flat_map(|statement| &mut statement.accesses);
        for access in inside.filter(|access| access.array == accesses[1].array) {
            *access = Access { array: accesses[0].array, subscripts: accesses[0].subscripts.clone(), ..access.clone() };
        }
    }
    Ok(statements.len() < count)
}

/// The two accesses, if the statement only copies one scalar to another.
fn as_copy<'a>(model: &Model, statement: &'a Statement) -> Option<[&'a Access; 2]> {
    let ([Action::Load { result, .. }, Action::Store { value, .. }], [from, to]) =
        (&statement.actions[..], &statement.accesses[..])
    else {
        return None;
    };
    let is_scalar = |access: &Access| access.is_regular() && model.arrays[access.array].is_scalar();
    (result == value && is_scalar(from) && is_scalar(to) && from.array != to.array).then_some([from, to])
}

/// The statement that undoes the copy at `first`, if the copy is used only between the two, and the original is not.
fn copy_back(model: &Model, statements: &[Statement], first: usize) -> Result<Option<usize>> {
    let down = &statements[first];
    let Some([outer, inner]) = as_copy(model, down) else { return Ok(None) };
    let touches = |statement: &Statement, array| statement.accesses.iter().any(|access| access.array == array);
    let last = (first + 1..statements.len()).find(|&index| touches(&statements[index], outer.array));
    let Some((last, [from, to])) = last.and_then(|last| Some((last, as_copy(model, &statements[last])?))) else {
        return Ok(None);
    };
    let up = &statements[last];
    let mut elsewhere = statements[..first].iter().chain(&statements[last + 1..]);
    let is_paired = !down.iterators.is_empty()
        && model.arrays[inner.array].loops() == down.iterators.len()
        && up.iterators == down.iterators
        && from.same_element(inner)?
        && to.same_element(outer)?
        && !elsewhere.any(|statement| touches(statement, inner.array))
        && down.domain.implies(&up.domain)?;
    for statement in statements[first + 1..=last].iter().filter(|statement| touches(statement, inner.array)) {
        let mut own = statement.accesses.iter().filter(|access| access.array == inner.array);
        if !is_paired || !own.all(Access::is_regular) || !statement.domain.implies(&down.domain)? {
            return Ok(None);
        }
    }
    Ok(is_paired.then_some(last))
}
