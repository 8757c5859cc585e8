//! Unrolls a loop whose iterations take turns with a few rows, as in `T[i mod 2, j]`, so each statement has its own.

use std::collections::btree_map::{BTreeMap, Entry};

use itertools::Itertools;

use super::{Model, Origin, Statement, StatementId};
use crate::isl::{Result, Term, Var};

const LONGEST_PERIOD: i64 = 3;

/// A loop around the statements, other than the innermost, and the iterations after which a subscript of one of their
/// writes repeats.
pub fn period(model: &Model, statements: &[StatementId]) -> Result<Option<(Var, i64)>> {
    for (id, write) in model.accesses(statements).filter(|(_, access)| access.writes) {
        let iterators = &model.statements[id].iterators;
        let Some(&[counter, _]) = iterators.last_chunk() else { continue };
        let others = iterators.iter().copied().filter(|&other| other != counter).collect_vec();
        for subscript in write.known_subscripts() {
            // A checkerboard repeats too, but has no rows to take turns, and its unrolled divisions can crash isl.
            if subscript.involves_any(&others)? {
                continue;
            }
            for period in (2..=LONGEST_PERIOD).filter(|_| matches!(subscript.slope(counter), Ok(None))) {
                let round = Var::fresh();
                let turn = |turn| subscript.substitute(&[(counter, &Term::from(round) + turn)]);
                if turn(0).same_as(&turn(period))? {
                    return Ok(Some((counter, period)));
                }
            }
        }
    }
    Ok(None)
}

/// The statements of a nest with `period` iterations of the loop `counter` in each.
pub fn unroll(model: &mut Model, nest: &[StatementId], (counter, period): (Var, i64)) -> Result<Vec<StatementId>> {
    let (nest, round, mut all) =
        (nest.iter().map(|&id| model.statements[id].clone()).collect_vec(), Var::fresh(), vec![]);
    let depth_in = |statement: &Statement| statement.iterators.iter().position(|&other| other == counter);
    let outside = nest.iter().filter(|statement| depth_in(statement).is_none()).flat_map(|one| &one.accesses);
    let outside = outside.map(|access| access.array).collect_vec();
    for body in nest.chunk_by(|a, b| depth_in(a) == depth_in(b)) {
        let Some(depth) = depth_in(&body[0]) else {
            all.extend_from_slice(body);
            continue;
        };
        for turn in 0..period {
            // Each turn has inner loops of its own, and the temporaries that live within it.
            let (mut loops, mut temporaries) = (BTreeMap::new(), BTreeMap::new());
            for statement in body {
                let inner = statement.iterators[depth + 1..].iter();
                let inner = inner.map(|&old| (old, *loops.entry(old).or_insert_with(Var::fresh))).collect_vec();
                let mut values = inner.iter().map(|&(old, new)| (old, new.into())).collect_vec();
                values.push((counter, &(&Term::from(round) * period) + turn));
                let mut copy = statement.substitute(&values);
                copy.iterators.splice(depth.., [round].into_iter().chain(inner.iter().map(|&(_, new)| new)));
                for access in copy.accesses.iter_mut().filter(|access| !outside.contains(&access.array)) {
                    let array = &model.arrays[access.array];
                    let (Origin::Temporary { shape, .. }, true) = (&array.origin, array.loops() > depth) else {
                        continue;
                    };
                    let like = (array.element, array.element_bytes);
                    access.array = match temporaries.entry(access.array) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => {
                            *new.insert(model.add_temporary(like, array.loops(), shape.clone(), array.loc)?)
                        }
                    };
                    access.subscripts[depth] = Some(round.into());
                }
                all.push(copy);
            }
        }
    }
    Ok(model.add_statements(all))
}
