//! Rewrites statements as if the source had been written in another order.

use itertools::Itertools;

use super::{Model, Statement, StatementId};
use crate::isl::{Formula, Result, Term, Var};

/// The statements of a nest whose instances run in lexicographic order of `times`, which are all of one length.
/// Instances at one time must be independent.
pub fn reorder(model: &mut Model, ids: &[StatementId], times: &[Vec<Term>]) -> Result<Vec<StatementId>> {
    let timed =
        ids.iter().zip(times).map(|(&id, time)| Timed { statement: &model.statements[id], time, loops: Vec::new() });
    let mut reordered = Vec::new();
    arrange(timed.collect(), 0, &mut reordered)?;
    Ok(model.add_statements(reordered))
}

struct Timed<'a> {
    statement: &'a Statement,
    time: &'a [Term],
    /// The new loops around it so far, and the value of each.
    loops: Vec<(Var, Term)>,
}

/// A coordinate that is constant for each statement of a group orders them, and any other is a loop around them all.
fn arrange(mut group: Vec<Timed>, coordinate: usize, out: &mut Vec<Statement>) -> Result<()> {
    if coordinate == group[0].time.len() {
        return group.iter().try_for_each(|timed| timed.rewritten().map(|statement| out.push(statement)));
    }
    let constants: Option<Vec<i64>> =
        group.iter().map(|timed| timed.time[coordinate].constant()).collect::<Result<_>>()?;
    let Some(constants) = constants else {
        let counter = Var::fresh();
        group.iter_mut().for_each(|timed| timed.loops.push((counter, timed.time[coordinate].clone())));
        return arrange(group, coordinate + 1, out);
    };
    let by_position =
        constants.into_iter().zip(group).into_group_map().into_iter().sorted_by_key(|&(position, _)| position);
    by_position.into_iter().try_for_each(|(_, group)| arrange(group, coordinate + 1, out))
}

impl Timed<'_> {
    fn rewritten(&self) -> Result<Statement> {
        let old = &self.statement.iterators;
        let (mut iterators, values): (Vec<_>, Vec<_>) = self.loops.iter().cloned().unzip();
        let mut domain = &self.statement.domain & &Formula::binding(&iterators, &values);
        let mut inverse = Vec::new();
        for (depth, &counter) in old.iter().enumerate() {
            // A counter that the times leave open stays, as an innermost loop.
            if !domain.of_one(counter, old).determines(&[counter])? {
                iterators.push(Var::fresh());
                domain = &domain & &Term::from(iterators[iterators.len() - 1]).equals(&old[depth].into());
            }
            let only = domain.of_one(counter, old).minimum(counter);
            inverse.push((counter, only.given(&only.defined())));
        }
        Ok(Statement { iterators, domain: domain.exists(old), ..self.statement.substitute(&inverse) })
    }
}
