//! Gives a reduction a partial result for each run of its innermost loop, so that it ties no two runs together.

use itertools::{Itertools, izip};
use terrace_core::prelude::{Attr, Ir, Value};

use super::best::Best;
use super::updates::Update;
use super::{Access, Action, ArrayId, Model, Statement, StatementId};
use crate::isl::{Result, Var};

/// The elements that a statement keeps a result in, and how the result of a row joins it.
struct Total {
    elements: Vec<Element>,
    /// Their first accesses read the row's results. These are the others.
    actions: Vec<Action>,
    accesses: Vec<Access>,
}

struct Element {
    write: Access,
    /// What a row starts from.
    start: Attr,
    /// A value of its type.
    name: Value,
}

impl Total {
    fn of(ir: &Ir, statement: &Statement, array: ArrayId) -> Result<Option<Self>> {
        let read = |write: &Access| Access { writes: false, opaque: false, ..write.clone() };
        if let Some(Update { element, operation, name, .. }) = Update::of(ir, statement, array)? {
            return Ok(operation.identity(name.ty(ir), ir).filter(|_| operation.may_reorder).map(|identity| Self {
                actions: vec![
                    Action::Load { access: 0, result: name },
                    Action::Accumulate { access: 1, value: name, operation },
                ],
                accesses: vec![read(&element), element.clone()],
                elements: vec![Element { write: element, start: identity, name }],
            }));
        }
        let Some(Best { comparison, key, so_far, kind, stores }) = Best::of(ir, statement, array)? else {
            return Ok(None);
        };
        let writes = stores.iter().map(|&(access, _)| Access { opaque: true, ..statement.accesses[access].clone() });
        let (writes, count) = (writes.collect_vec(), stores.len());
        let mut actions = vec![
            Action::Load { access: 0, result: key },
            Action::Load { access: count, result: so_far },
            Action::Op { op: comparison, access: count + 1 },
        ];
        for (index, &(_, value)) in stores.iter().enumerate() {
            actions.push(Action::Load { access: index, result: value });
            actions.push(Action::StoreIf { access: count + 1 + index, value, condition: comparison.result(ir, 0) });
        }
        let zeros = stores[1..].iter().map(|(_, value)| Attr::from_bits(ir, 0, value.ty(ir)));
        Ok(kind.identity(key.ty(ir), ir).map(|worst| Self {
            elements: izip!(writes.clone(), [worst].into_iter().chain(zeros), &stores)
                .map(|(write, start, &(_, name))| Element { write, start, name })
                .collect(),
            accesses: [&[read(&writes[0])], &writes[..]].concat(),
            actions,
        }))
    }
}

/// The statements of a nest with each `chosen` statement's total in an array split by rows, or `None` if that is
/// allowed for none.
pub fn total_by_rows(
    ir: &Ir,
    model: &mut Model,
    statements: &[StatementId],
    chosen: &[(StatementId, ArrayId)],
) -> Result<Option<Vec<StatementId>>> {
    let mut all = statements.iter().map(|&id| (Some(id), model.statements[id].clone())).collect_vec();
    for &(id, array) in chosen.iter().unique() {
        let Some(position) = all.iter().position(|(own, _)| *own == Some(id)) else { continue };
        let statement = all[position].1.clone();
        let Some((counter, outer)) = statement.iterators.split_last() else { continue };
        let Some(Total { elements, actions, accesses }) = Total::of(ir, &statement, array)? else { continue };
        let is_inside = |(_, other): &(_, Statement)| other.iterators.contains(counter);
        let is_kept = |access: &Access| elements.iter().any(|element| element.write.array == access.array);
        let uses_it = |(_, other): &&(_, Statement)| other.accesses.iter().any(is_kept);
        let which = |access: &Access| access.position_among(elements.iter().map(|element| &element.write));
        let mut fits = all.iter().filter(|one| is_inside(one)).filter(uses_it).count() == 1;
        for (index, Element { write, .. }) in elements.iter().enumerate() {
            fits &= which(write)? == Some(index) && write.only.is_none() && !write.involves_any(&[*counter])?;
        }
        if !fits {
            continue;
        }
        let mut partials = Vec::new();
        for Element { write: element, .. } in &elements {
            let like = &model.arrays[element.array];
            let partial =
                model.add_temporary((like.element, like.element_bytes), outer.len(), Vec::new(), element.loc)?;
            partials.push(Access::new(partial, false, outer.iter().map(|&var| var.into()), element.loc));
        }
        let own = &mut all[position].1;
        for access in &mut own.accesses {
            if let Some(index) = which(access)? {
                *access = Access { writes: access.writes, opaque: access.opaque, ..partials[index].clone() };
            }
        }
        // A store that may not happen would depend on all earlier ones. With a certain one, the last is enough.
        for (partial, &Element { name: value, .. }) in izip!(&partials, &elements).filter(|(_, one)| one.write.opaque) {
            let access = own.accesses.len();
            own.actions.extend([Action::Load { access, result: value }, Action::Store { access: access + 1, value }]);
            own.accesses.extend([partial.clone(), Access { writes: true, ..partial.clone() }]);
        }

        let for_each_row = |actions, accesses| {
            let domain = statement.domain.exists(&[*counter]);
            (None, Statement { iterators: outer.to_vec(), domain, actions, accesses, speculatable: true })
        };
        let (first, last) = all.iter().positions(is_inside).minmax().into_option().unwrap_or_default();
        let mut combine = for_each_row(actions, [&partials[..], &accesses].concat());
        if all.iter().any(|one| uses_it(&one)) {
            all.insert(last + 1, combine);
        } else {
            // In loops of its own, it is a plain reduction.
            let own = Var::many(outer.len());
            let renamed = outer.iter().zip(&own).map(|(&counter, &own)| (counter, own.into())).collect_vec();
            combine.1 = Statement { iterators: own, ..combine.1.substitute(&renamed) };
            all.push(combine);
        }
        let starts = elements.iter().enumerate().map(|(access, one)| Action::Initialise { access, value: one.start });
        let written = partials.iter().map(|partial| Access { writes: true, ..partial.clone() });
        all.insert(first, for_each_row(starts.collect(), written.collect()));
    }
    Ok((all.len() > statements.len()).then(|| model.add_statements(all.into_iter().map(|(_, statement)| statement))))
}
