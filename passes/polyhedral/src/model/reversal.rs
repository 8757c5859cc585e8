//! Turns round the loop of a reduction, so that it takes its terms in the order in which they become available.

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::updates::Update;
use super::{Model, Statement, StatementId};
use crate::isl::{Formula, Result, Term, Var};

/// The statements of a nest with the innermost loop of each of `chosen` reversed, or `None` if that is allowed for
/// none.
pub fn reverse_reductions(
    ir: &Ir,
    model: &mut Model,
    statements: &[StatementId],
    chosen: &[StatementId],
) -> Result<Option<Vec<StatementId>>> {
    let (mut copies, mut has_changed) = (Vec::new(), false);
    for id in statements {
        let statement = &model.statements[*id];
        let is_alone =
            |counter: &&Var| statements.iter().all(|s| s == id || !model.statements[*s].iterators.contains(counter));
        match statement.iterators.last().filter(is_alone) {
            Some(&counter) if chosen.contains(id) && only_accumulates(ir, statement, counter)? => {
                let opposite = Var::fresh();
                let mut reversed = statement.substitute(&[(counter, &Term::from(opposite) * -1)]);
                reversed.iterators.splice(statement.iterators.len() - 1.., [opposite]);
                copies.push(reversed);
                has_changed = true;
            }
            _ => copies.push(statement.clone()),
        }
    }
    Ok(has_changed.then(|| model.add_statements(copies)))
}

/// Whether the loop `counter` writes one element, which it may combine with its terms in any order and they never read.
fn only_accumulates(ir: &Ir, statement: &Statement, counter: Var) -> Result<bool> {
    let Ok(store) = statement.accesses.iter().positions(|access| access.writes).exactly_one() else { return Ok(false) };
    let total = &statement.accesses[store];
    let (element, mut loads) = (Var::many(total.subscripts.len()), Vec::new());
    for (index, read) in statement.accesses.iter().enumerate().filter(|(_, a)| a.array == total.array && !a.writes) {
        let meets = Formula::all([statement.domain.clone(), read.touches(&element), total.touches(&element)]);
        loads.extend((!meets.is_never()?).then_some(index));
    }
    let [load] = loads[..] else { return Ok(false) };
    let may_reorder = Update::between(ir, statement, load, store).is_some_and(|update| update.operation.may_reorder);
    Ok(may_reorder && statement.accesses[load].same_element(total)? && !total.involves_any(&[counter])?)
}
