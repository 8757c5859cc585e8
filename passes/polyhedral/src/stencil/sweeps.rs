//! Reads the statements of a time loop as sweeps over a grid, with the short loops over neighbours unrolled.

use itertools::Itertools;

use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Access, ArrayId, Model, Origin, Statement, StatementId};
use crate::nest::{self, Nest};

/// The most sweeps in a step, once loops are unrolled.
const MOST_SWEEPS: usize = 128;
/// The points that a loop with a longer step leaves out would be most of the work.
const MOST_STRIDE: i64 = 2;
/// The longest dimension of an array that may be read as a few fields, and not as one of the grid.
const MOST_COMPONENTS: i64 = 9;
/// A first dimension that is longer is worth streaming along.
const MOST_LAYERS: i64 = 4;

/// The ways to take a nest for a stencil.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Its outer loop is the time.
    Steps,
    /// The same, and a short first or last dimension of an array has fields, and is not one of the grid.
    Components,
    /// It has no time loop, and its grid has three dimensions.
    OneStep,
}

/// The instances of a statement in one step, and in one iteration of each unrolled loop.
pub struct Sweep {
    /// With the counters of unrolled loops replaced by their values.
    pub statement: Statement,
    pub unrolled: Vec<(Var, Term)>,
    /// The counters of the loops that go over the grid.
    pub loops: Vec<Var>,
}

/// The sweeps of one step, in order, if the nest is one loop and each loop in the step is over the grid or can be
/// unrolled. Without a time loop, the statements get one of a single iteration.
pub fn sweeps(model: &Model, statements: &[StatementId], reading: Reading) -> Result<Option<Vec<Sweep>>> {
    let (nest, mut all) = (model.source_order(statements), Vec::new());
    let [Nest::Loop(_, body)] = &nest[..] else { return Ok(None) };
    if !gather(model, reading, if reading == Reading::OneStep { &nest } else { body }, &[], &[], &mut all)? {
        return Ok(None);
    }
    let time = Var::fresh();
    for Sweep { statement, .. } in all.iter_mut().filter(|_| reading == Reading::OneStep) {
        statement.iterators.insert(0, time);
        statement.domain = &statement.domain & &Term::from(time).equals(&0.into());
    }
    Ok(Some(all))
}

fn gather(
    model: &Model,
    reading: Reading,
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
            for (dim, subscript) in access.known_subscripts().enumerate() {
                moves = moves || !reading.is_component(model, access.array, dim) && subscript.involves(counter)?;
            }
        }
        if moves {
            if !gather(model, reading, inside, unrolled, &[loops, &[counter]].concat(), all)? {
                return Ok(false);
            }
            continue;
        }
        let values = Formula::any(ids.iter().map(|&id| model.statements[id].domain.clone()));
        let Some((first, last)) = values.constant_bounds(counter)? else { return Ok(false) };
        for value in first..=last {
            let unrolled = [unrolled, &[(counter, value.into())]].concat();
            if all.len() > MOST_SWEEPS || !gather(model, reading, inside, &unrolled, loops, all)? {
                return Ok(false);
            }
        }
    }
    Ok(all.len() <= MOST_SWEEPS)
}

pub fn is_array_write(model: &Model, access: &Access) -> bool {
    access.writes && !model.arrays[access.array].is_scalar()
}

impl Reading {
    pub fn is_component(self, model: &Model, array: ArrayId, dim: usize) -> bool {
        let Origin::Memref { shape, .. } = &model.arrays[array].origin else { return false };
        let is_at_an_end = shape.len() > 1 && (dim == 0 || dim == shape.len() - 1);
        self == Self::Components && is_at_an_end && (1..=MOST_COMPONENTS).contains(&shape[dim])
    }

    /// Those that are worth a try, given the arrays that the statements write. The better comes first.
    pub fn candidates(model: &Model, statements: &[StatementId]) -> Vec<Self> {
        let (mut has_components, mut are_better, mut is_solid) = (false, false, false);
        for (_, write) in model.accesses(statements).filter(|(_, access)| is_array_write(model, access)) {
            is_solid |= write.subscripts.len() >= 3;
            let Origin::Memref { shape, .. } = &model.arrays[write.array].origin else { continue };
            for dim in (0..shape.len()).filter(|&dim| Self::Components.is_component(model, write.array, dim)) {
                has_components = true;
                are_better |= dim > 0 || shape[dim] <= MOST_LAYERS;
            }
        }
        let all = [
            (Self::Components, are_better),
            (Self::Steps, true),
            (Self::Components, has_components && !are_better),
            (Self::OneStep, is_solid),
        ];
        all.into_iter().filter_map(|(reading, may_fit)| may_fit.then_some(reading)).collect()
    }

    /// How many of the loops around a temporary's declaration are not in the step.
    pub fn time_loops(self) -> usize {
        usize::from(self != Self::OneStep)
    }
}

impl Sweep {
    /// The counters of its loops as functions of the point that `place` says an instance is at, if each dimension
    /// brings in one more loop, or none, and each loop has a dimension. They only hold at the points of instances.
    pub fn counters_at(&self, place: &[Term], grid: &[Var]) -> Result<Option<Vec<(Var, Term)>>> {
        let mut counters: Vec<(Var, Term)> = Vec::new();
        for (subscript, &coordinate) in place.iter().zip(grid) {
            let subscript = subscript.substitute(&counters);
            let slopes: Option<Vec<_>> = self.loops.iter().map(|&counter| subscript.slope(counter)).try_collect()?;
            let Some(slopes) = slopes else { return Ok(None) };
            match self.loops.iter().zip(slopes).filter(|&(_, slope)| slope != 0).collect_vec()[..] {
                [] if !subscript.involves_any(grid)? => {}
                [(&counter, slope)] if slope.abs() <= MOST_STRIDE => {
                    let start = subscript.substitute(&[(counter, 0.into())]);
                    let way = &(&Term::from(coordinate) - &start) * slope.signum();
                    counters.push((counter, if slope.abs() == 1 { way } else { way.floor_div(slope.abs()) }));
                }
                _ => return Ok(None),
            }
        }
        Ok((counters.len() == self.loops.len()).then_some(counters))
    }
}
