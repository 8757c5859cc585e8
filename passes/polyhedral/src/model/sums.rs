//! Gives each of several sums in one statement a statement of its own, where tensor cores could take them one by one.

use itertools::Itertools;
use terrace_core::prelude::{Ir, Type};

use super::{Action, Model, Statement, Update};
use crate::isl::Result;

/// Returns whether any statement was taken apart.
pub fn separate_sums(ir: &Ir, model: &Model, statements: &mut Vec<Statement>) -> Result<bool> {
    let count = statements.len();
    for index in (0..count).rev() {
        if let Some(parts) = sums(ir, model, &statements[index])? {
            statements.splice(index..=index, parts);
        }
    }
    Ok(statements.len() > count)
}

/// The statement's sums, if it has nothing else, and they share no arithmetic.
fn sums(ir: &Ir, model: &Model, statement: &Statement) -> Result<Option<Vec<Statement>>> {
    let written = statement.accesses.iter().filter(|access| access.writes).map(|access| access.array).collect_vec();
    let suits_tensor_cores = |array: usize| matches!(model.arrays[array].element, Type::F64 | Type::F16 | Type::BF16);
    if statement.iterators.len() < 3
        || written.len() < 2
        || !statement
            .accesses
            .iter()
            .all(|a| a.is_regular() && (written.contains(&a.array) || suits_tensor_cores(a.array)))
    {
        return Ok(None);
    }
    let mut parts = Vec::new();
    for &array in &written {
        if !Update::of(ir, statement, array)?.is_some_and(|update| update.operation.may_reorder) {
            return Ok(None);
        }
        let is_others = |action: &Action| match *action {
            Action::Store { access, .. } | Action::Accumulate { access, .. } => {
                statement.accesses[access].array != array
            }
            _ => false,
        };
        let actions = statement.actions.iter().filter(|action| !is_others(action)).cloned().collect();
        parts.push(Statement { actions, ..statement.clone() }.slice(ir, &[], true));
    }
    let arithmetic = parts.iter().flat_map(|part| &part.actions).filter_map(|action| match *action {
        Action::Op { op, .. } if !op.is::<terrace_base::arith::ExtF>(ir) && !op.operands(ir).is_empty() => Some(op),
        _ => None,
    });
    Ok(arithmetic.collect_vec().iter().all_unique().then_some(parts))
}
