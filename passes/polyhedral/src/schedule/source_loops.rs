//! Kernels from the loops as they are written: cheap to find, and no value ever has to pass between kernels
//! for each iteration of a parallel loop.

use itertools::Itertools;

use super::{Launches, Schedule, host_loop, kernel, sequential};
use crate::dependences::Accesses;
use crate::isl::{Result, Term, Var};
use crate::model::{Model, StatementId};
use crate::nest::{self, Nest};

/// Each outermost parallel loop becomes a kernel, with the parallel loops that are nested perfectly in it.
/// The outer `depth` loops are the host's already.
pub fn along_source_loops(model: &Model, statements: &[StatementId], depth: usize) -> Result<Schedule> {
    let inner = statements.iter().map(|&id| (&model.statements[id].iterators[depth..], id));
    convert(model, &Nest::group(&inner.collect_vec()), &model.statements[statements[0]].iterators[..depth])
}

fn convert(model: &Model, nests: &[Nest<StatementId>], host: &[Var]) -> Result<Schedule> {
    let mut schedule = Schedule::new();
    for nest in nests {
        let statements = nest::leaves(std::slice::from_ref(nest)).copied().collect_vec();
        let launches: Launches = statements.iter().map(|&id| (id, terms(host))).collect();
        schedule.push(match nest {
            Nest::Leaf(_) => sequential(&launches, &statements),
            Nest::Loop(counter, body) => match parallel_loops(model, nest, &statements, host)? {
                point if point.is_empty() => host_loop(&launches, convert(model, body, &[host, &[*counter]].concat())?),
                point => kernel(&launches, &statements, |_| terms(&point)),
            },
        });
    }
    Ok(schedule)
}

/// If the outer loop of `nest` is parallel: it, and each perfectly nested loop that no conflict crosses.
fn parallel_loops(
    model: &Model,
    nest: &Nest<StatementId>,
    statements: &[StatementId],
    host: &[Var],
) -> Result<Vec<Var>> {
    let iteration = |loops: &[Var]| model.iteration(statements, loops);
    let conflicts = Accesses::of(model, statements).conflicts().together_in(&iteration(host));
    let (mut parallel, mut inner) = (Vec::new(), std::slice::from_ref(nest));
    while let [Nest::Loop(counter, body)] = inner {
        if conflicts.apart_in(&iteration(&[*counter])).is_empty()? {
            parallel.push(*counter);
        } else if parallel.is_empty() {
            break;
        }
        inner = body;
    }
    Ok(parallel)
}

fn terms(counters: &[Var]) -> Vec<Term> {
    counters.iter().map(|&counter| counter.into()).collect()
}
