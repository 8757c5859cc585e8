//! Reads the statements of a time loop as sweeps over a grid, with the short loops over neighbours unrolled.

use itertools::Itertools;

use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Access, Model, Statement, StatementId};
use crate::nest::{self, Nest};

/// The most sweeps in a step, once loops are unrolled.
const MOST_SWEEPS: usize = 128;

/// The instances of a statement in one step, and in one iteration of each unrolled loop.
pub struct Sweep {
    /// With the counters of unrolled loops replaced by their values.
    pub statement: Statement,
    pub unrolled: Vec<(Var, Term)>,
    /// The counters of the loops that go over the grid.
    pub loops: Vec<Var>,
}

/// The sweeps of one step, in order, if the nest is one loop and each loop in it is over the grid or can be unrolled.
pub fn sweeps(model: &Model, statements: &[StatementId]) -> Result<Option<Vec<Sweep>>> {
    let [Nest::Loop(_, body)] = &model.source_order(statements)[..] else { return Ok(None) };
    let mut all = Vec::new();
    Ok(gather(model, body, &[], &[], &mut all)?.then_some(all))
}

fn gather(
    model: &Model,
    body: &[Nest<StatementId>],
    unrolled: &[(Var, Term)],
    loops: &[Var],
    all: &mut Vec<Sweep>,
) -> Result<bool> {
    for item in body {
        let (counter, inside) = match item {
            &Nest::Leaf(id) => {
                let statement = model.statements[id].substitute(unrolled);
                all.push(Sweep { statement, unrolled: unrolled.to_vec(), loops: loops.to_vec() });
                continue;
            }
            Nest::Loop(counter, inside) => (*counter, inside),
        };
        let ids = nest::leaves(inside).copied().collect_vec();
        let mut moves = false;
        for (_, access) in model.accesses(&ids).filter(|(_, access)| is_array_write(model, access)) {
            moves = moves || access.involves_any(&[counter])?;
        }
        if moves {
            if !gather(model, inside, unrolled, &[loops, &[counter]].concat(), all)? {
                return Ok(false);
            }
            continue;
        }
        let values = Formula::any(ids.iter().map(|&id| model.statements[id].domain.clone()));
        let Some((first, last)) = values.constant_bounds(counter)? else { return Ok(false) };
        for value in first..=last {
            let unrolled = [unrolled, &[(counter, value.into())]].concat();
            if all.len() > MOST_SWEEPS || !gather(model, inside, &unrolled, loops, all)? {
                return Ok(false);
            }
        }
    }
    Ok(all.len() <= MOST_SWEEPS)
}

pub fn is_array_write(model: &Model, access: &Access) -> bool {
    access.writes && !model.arrays[access.array].is_scalar()
}

impl Sweep {
    /// The counters of its loops as functions of the point that `place` says an instance is at, if each dimension
    /// follows one loop, or none, and each loop has a dimension.
    pub fn counters_at(&self, place: &[Term], grid: &[Var]) -> Result<Option<Vec<(Var, Term)>>> {
        let mut counters = Vec::new();
        for (subscript, &coordinate) in place.iter().zip(grid) {
            let slopes: Option<Vec<_>> = self.loops.iter().map(|&counter| subscript.slope(counter)).try_collect()?;
            let Some(slopes) = slopes else { return Ok(None) };
            match self.loops.iter().zip(slopes).filter(|&(_, slope)| slope != 0).collect_vec()[..] {
                [] => {}
                [(&counter, slope @ (1 | -1))] => {
                    let start = subscript.substitute(&[(counter, 0.into())]);
                    counters.push((counter, &(&Term::from(coordinate) - &start) * slope));
                }
                _ => return Ok(None),
            }
        }
        let is_one_to_one = counters.iter().map(|(counter, _)| counter).sorted().eq(self.loops.iter().sorted());
        Ok(is_one_to_one.then_some(counters))
    }
}
