//! Turns round the loop of a reduction, so that it takes its terms in the order in which they become available.

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::updates::Update;
use super::{Model, Statement, StatementId};
use crate::isl::{Formula, Result, Term, Var};

/// The statements of a nest with the `chosen` loop of each reversed, or `None` if that is allowed for none.
pub fn reverse_reductions(
    ir: &Ir,
    model: &mut Model,
    statements: &[StatementId],
    chosen: &[(StatementId, Var)],
) -> Result<Option<Vec<StatementId>>> {
    let (mut copies, mut has_changed) = (Vec::new(), false);
    for id in statements {
        let mut statement = model.statements[*id].clone();
        for &(_, counter) in chosen.iter().filter(|(of, _)| of == id).unique() {
            let is_alone = statements.iter().all(|s| s == id || !model.statements[*s].iterators.contains(&counter));
            let Some(depth) = statement.iterators.iter().position(|&other| other == counter) else { continue };
            if is_alone && only_accumulates(ir, &statement, depth)? {
                let opposite = Var::fresh();
                statement = statement.substitute(&[(counter, &Term::from(opposite) * -1)]);
                statement.iterators[depth] = opposite;
                has_changed = true;
            }
        }
        copies.push(statement);
    }
    Ok(has_changed.then(|| model.add_statements(copies)))
}

/// Whether the loop at `depth` only combines terms with the same elements, may do so in any order, and has no term that
/// reads one of them.
fn only_accumulates(ir: &Ir, statement: &Statement, depth: usize) -> Result<bool> {
    let Ok(store) = statement.accesses.iter().positions(|access| access.writes).exactly_one() else { return Ok(false) };
    let total = &statement.accesses[store];
    let (element, mut loads) = (Var::many(total.subscripts.len()), Vec::new());
    let written = (&statement.domain & &total.touches(&element)).exists(&statement.iterators[depth..]);
    for (index, read) in statement.accesses.iter().enumerate().filter(|(_, a)| a.array == total.array && !a.writes) {
        let meets = Formula::all([statement.domain.clone(), read.touches(&element), written.clone()]);
        loads.extend((!meets.is_never()?).then_some(index));
    }
    let [load] = loads[..] else { return Ok(false) };
    let may_reorder = Update::between(ir, statement, load, store).is_some_and(|update| update.operation.may_reorder);
    Ok(may_reorder
        && statement.accesses[load].same_element(total)?
        && !total.involves_any(&[statement.iterators[depth]])?)
}
