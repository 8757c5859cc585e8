//! Joins neighbouring kernels, so that values pass between them in registers and there are fewer launches.

use itertools::Itertools;

use super::{Kernel, Schedule, products};
use crate::dependences::Accesses;
use crate::isl::{Relation, Result, Term, Var};
use crate::model::Model;
use crate::nest::Nest;

/// Bounds the registers and the compile time that one kernel takes.
const MOST_STATEMENTS: usize = 12;

/// Fuses each kernel with the next while that is legal and gains something.
pub fn fuse(model: &Model, schedule: Schedule) -> Result<Schedule> {
    fuse_inside(model, schedule, &[])
}

fn fuse_inside(model: &Model, schedule: Schedule, host: &[Var]) -> Result<Schedule> {
    let mut fused = Schedule::new();
    for nest in schedule {
        match nest {
            Nest::Loop(counter, body) => {
                fused.push(Nest::Loop(counter, fuse_inside(model, body, &[host, &[counter]].concat())?));
            }
            Nest::Leaf(mut next) => {
                // A kernel that grew may now be tied to the one before it, as a sum is to its own initialisation.
                while let Some(Nest::Leaf(last)) = fused.last()
                    && let Some(order) = alignment(model, last, &next, host)?
                {
                    let mut joined = last.clone();
                    for (id, mut place) in next.statements.clone() {
                        place.point = order.iter().map(|&coordinate| place.point[coordinate].clone()).collect();
                        joined.statements.insert(id, place);
                    }
                    if products::are_better_apart(model, [last, &next], &joined, host)? {
                        break;
                    }
                    fused.pop();
                    next = joined;
                }
                fused.push(Nest::Leaf(next));
            }
        }
    }
    Ok(fused)
}

/// For each coordinate of `first`, the coordinate of `second` to identify with it.
///
/// Fusion is legal if every conflict between the two, within one iteration of the host loops, then stays at one point.
fn alignment(model: &Model, first: &Kernel, second: &Kernel, host: &[Var]) -> Result<Option<Vec<usize>>> {
    let rank = first.point.len();
    // A kernel has one place for each of its statements.
    let shares_a_statement = first.statements.keys().any(|id| second.statements.contains_key(id));
    let must_stay_apart = shares_a_statement || first.relay.is_some() || second.relay.is_some();
    if must_stay_apart
        || rank != second.point.len()
        || first.statements.len() + second.statements.len() > MOST_STATEMENTS
    {
        return Ok(None);
    }
    if rank == 0 {
        return Ok(Some(Vec::new()));
    }
    let (firsts, seconds) = (first.ids(), second.ids());
    let arrays = |ids| model.accesses(ids).map(|(_, access)| access.array).collect_vec();
    let first_arrays = arrays(&firsts);
    if !arrays(&seconds).iter().any(|array| first_arrays.contains(array)) {
        return Ok(None);
    }

    let placing = |kernel: &Kernel, coordinate: Option<usize>| {
        Relation::union(kernel.statements.iter().map(|(&id, place)| {
            let terms: Vec<Term> = place.launch.iter().chain(coordinate.map(|c| &place.point[c])).cloned().collect();
            model.placing(id, &terms)
        }))
    };
    let both = firsts.iter().chain(&seconds).copied().sorted().collect_vec();
    let between = Accesses::of(model, &both).conflicts().intersect(&placing(first, None).meets(&placing(second, None)));
    if between.is_empty()? {
        // They only share inputs, which pays if each is read once.
        let streaming = first.is_loop_free(model, host)? && second.is_loop_free(model, host)?;
        return Ok(streaming.then(|| (0..rank).collect()));
    }

    let mut order = Vec::new();
    'coordinates: for coordinate in 0..rank {
        for candidate in (coordinate..rank).chain(0..coordinate).filter(|candidate| !order.contains(candidate)) {
            let agree = placing(first, Some(coordinate)).meets(&placing(second, Some(candidate)));
            if between.without(&agree).is_empty()? {
                order.push(candidate);
                continue 'coordinates;
            }
        }
        return Ok(None);
    }
    Ok(Some(order))
}
