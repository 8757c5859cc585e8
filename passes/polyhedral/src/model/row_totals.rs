//! Gives a reduction a partial result for each run of its innermost loop, so that it ties no two runs together.

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::updates::Update;
use super::{Access, Action, ArrayId, Model, Statement, StatementId};
use crate::isl::{Result, Var};

/// The statements of a nest with each `chosen` statement's update of an array split by rows, or `None` if that is
/// allowed for none.
pub fn total_by_rows(
    ir: &Ir,
    model: &mut Model,
    statements: &[StatementId],
    chosen: &[(StatementId, ArrayId)],
) -> Result<Option<Vec<StatementId>>> {
    let mut all = statements.iter().map(|&id| (Some(id), model.statements[id].clone())).collect_vec();
    for &(id, array) in chosen.iter().unique() {
        let statement = model.statements[id].clone();
        let Some((counter, outer)) = statement.iterators.split_last() else { continue };
        let is_inside = |(_, other): &(_, Statement)| other.iterators.contains(counter);
        let uses_it = |(_, other): &&(_, Statement)| other.accesses.iter().any(|access| access.array == array);
        let Some(Update { element, operation, name, .. }) = Update::of(ir, &statement, array)? else { continue };
        let Some(identity) = operation.identity(name.ty(ir), ir).filter(|_| operation.may_reorder) else { continue };
        if element.involves_any(&[*counter])? || all.iter().filter(|one| is_inside(one)).filter(uses_it).count() > 1 {
            continue;
        }
        let like = &model.arrays[array];
        let partial = model.add_temporary((like.element, like.element_bytes), outer.len(), Vec::new(), element.loc)?;
        let of_row = |writes| Access::new(partial, writes, outer.iter().map(|&var| var.into()), element.loc);
        let own = all.iter_mut().filter(|(own, _)| *own == Some(id)).flat_map(|(_, own)| &mut own.accesses);
        own.filter(|access| access.array == array).for_each(|access| *access = of_row(access.writes));

        let for_each_row = |actions, accesses| {
            let domain = statement.domain.exists(&[*counter]);
            (None, Statement { iterators: outer.to_vec(), domain, actions, accesses, speculatable: true })
        };
        let (first, last) = all.iter().positions(is_inside).minmax().into_option().unwrap_or_default();
        let combine =
            vec![Action::Load { access: 0, result: name }, Action::Accumulate { access: 1, value: name, operation }];
        let mut combine =
            for_each_row(combine, vec![of_row(false), Access { writes: false, ..element.clone() }, element.clone()]);
        if all.iter().any(|one| uses_it(&one)) {
            all.insert(last + 1, combine);
        } else {
            // In loops of its own, it is a plain reduction.
            let own = Var::many(outer.len());
            let renamed = outer.iter().zip(&own).map(|(&counter, &own)| (counter, own.into())).collect_vec();
            combine.1 = Statement { iterators: own, ..combine.1.substitute(&renamed) };
            all.push(combine);
        }
        all.insert(first, for_each_row(vec![Action::Initialise { access: 0, value: identity }], vec![of_row(true)]));
    }
    Ok((all.len() > statements.len()).then(|| model.add_statements(all.into_iter().map(|(_, statement)| statement))))
}
