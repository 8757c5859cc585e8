//! Sees a kernel as a generalised matrix product, whatever machine will run it.
//!
//! Each point runs some statements, one perfect nest of loops, and some more statements. The coordinates of the points
//! fall into rows, columns and a batch, so that no value read in the loops depends on both a row and a column. What the
//! statements compute does not matter: the points are independent whatever it is.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::Ir;

use super::operands::{Operand, operands, sides};
use super::state::State;
use crate::isl::{Extent, Formula, Result, Term, Var};
use crate::kernel::{Body, Reference};
use crate::model::{Access, ArrayId, Model};
use crate::nest::Nest;

pub const ROWS: usize = 0;
/// The side along which the result is contiguous. It is never empty.
pub const COLUMNS: usize = 1;
/// The most iterations of a loop over a window that may be clipped.
const MOST_TAPS: i64 = 15;

/// A coordinate or a loop, as the values `start + step * offset` for `offset` in `0..count`.
#[derive(Clone, Debug)]
pub struct Dim {
    pub var: Var,
    pub start: Term,
    /// 1 or -1.
    pub step: i64,
    pub count: Term,
    /// The count, if it is a constant.
    pub fixed: Option<i64>,
}

/// The statements of the body, by index, in the order in which a point runs them.
pub struct Phases {
    pub before: Vec<usize>,
    pub inner: Vec<usize>,
    pub after: Vec<usize>,
}

/// Iterations that differ between points. They follow the batch and one side.
pub struct Ragged {
    pub side: usize,
    /// The iterations that a point runs.
    pub condition: Formula,
    /// Whether they are a window that is clipped at the edge. If not, they are the bounds of the one loop, as in a
    /// product with a triangular matrix: a conjunction, on a side of at most one coordinate.
    pub is_window: bool,
}

pub struct Form {
    pub body: Body,
    pub phases: Phases,
    /// Some point is active.
    pub runs: Formula,
    /// An active point has an iteration.
    pub has_loop: Formula,
    /// Whether all points of the box are active. In any case, each of its rows and columns has one that is.
    pub is_box: bool,
    pub batch: Vec<Dim>,
    /// Outermost first, as are the loops.
    pub sides: [Vec<Dim>; 2],
    pub loops: Vec<Dim>,
    pub ragged: Option<Ragged>,
    /// Whether the columns are the iterations of a loop, along which the statements after the product's loops hand
    /// values on. Those must then run in order.
    pub is_swept: bool,
    pub operands: Vec<Operand>,
    /// The operand that each read in the loops is, unless it is part of the state.
    pub streamed: FxHashMap<Reference, usize>,
    pub state: State,
}

pub fn vars(dims: &[Dim]) -> Vec<Var> {
    dims.iter().map(|dim| dim.var).collect()
}

/// The product of the counts, if all are constants.
pub fn fixed_volume(dims: &[Dim]) -> Option<i64> {
    dims.iter().try_fold(1_i64, |volume, dim| volume.checked_mul(dim.fixed?))
}

impl Dim {
    /// The range of `var` in `values`, whatever the variables in `all` are. `None` if it is not bounded.
    fn spanning(var: Var, values: &Formula, all: &[Var]) -> Result<Option<Self>> {
        let values = values.of_one(var, all);
        if !values.bounds(&[var])? {
            return Ok(None);
        }
        let exists = values.exists(&[var]);
        let (start, last) = (values.minimum(var).given(&exists), values.maximum(var).given(&exists));
        let count = &(&last - &start) + 1;
        Ok(Some(Self { var, start, step: 1, fixed: count.constant()?, count }))
    }

    /// The variable has one of its values.
    pub fn contains(&self) -> Formula {
        let offset = &(&Term::from(self.var) - &self.start) * self.step;
        &Term::from(0).at_most(&offset) & &offset.below(&self.count)
    }

    fn reverse(&mut self) {
        self.start = &self.start + &(&(&self.count + -1) * self.step);
        self.step = -self.step;
    }
}

fn box_of<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> Formula {
    Formula::all(dims.into_iter().map(Dim::contains))
}

impl Phases {
    /// The phases, and the loops of the inner one.
    fn of(body: &Body) -> Option<(Self, Vec<Var>)> {
        let position = body.order.iter().positions(|nest| matches!(nest, Nest::Loop(..))).exactly_one().ok()?;
        let leaves = |nests| crate::nest::leaves(nests).copied().collect_vec();
        let [before, inner, after] =
            [&body.order[..position], &body.order[position..=position], &body.order[position + 1..]].map(leaves);
        let loops = inner.iter().map(|&index| &body.statements[index].loops).all_equal_value().ok()?.clone();
        Some((Self { before, inner, after }, loops))
    }

    /// Whether two values of `counter` conflict only in the statements after the loops, and in no private temporary.
    fn hands_on_at_the_end(&self, body: &Body, counter: Var, private: &[ArrayId]) -> Result<bool> {
        let (accesses, other) = (body.accesses().collect_vec(), Term::from(Var::fresh()));
        let is_at_the_end =
            |(index, access): (usize, &Access)| self.after.contains(&index) && !private.contains(&access.array);
        let differs = Formula::always().without(&other.equals(&counter.into()));
        let pairs = accesses.iter().filter(|&&a| !is_at_the_end(a)).cartesian_product(&accesses);
        for (&a, &b) in pairs.filter(|(a, b)| a.1.may_conflict(b.1)) {
            let element = Var::many(a.1.subscripts.len());
            let [mine, theirs] = [a, b].map(|(index, access)| body.statements[index].touched(access, &element));
            if !(&(&mine & &theirs.substitute(&[(counter, other.clone())])) & &differs).is_never()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn outer(&self) -> impl Iterator<Item = usize> {
        self.before.iter().chain(&self.after).copied()
    }
}

impl Form {
    /// The form of a kernel, if it has one. `private` are the temporaries of which each point has its own.
    /// `sweep` is a coordinate that stands for a loop, so that its points need not be independent.
    pub fn of(ir: &Ir, model: &Model, body: &Body, private: &[ArrayId], sweep: Option<Var>) -> Result<Option<Self>> {
        let Some((phases, loops)) = Phases::of(body) else { return Ok(None) };
        let Some((mut operands, streamed)) = operands(model, body, &phases, &loops, private)? else { return Ok(None) };
        let Some(sides) = sides(ir, model, body, &mut operands, sweep)? else { return Ok(None) };
        let Some(mut state) = State::of(ir, model, body, &phases, &streamed, private)? else { return Ok(None) };
        if let Some(counter) = sweep {
            if sides[COLUMNS] != [counter]
                || sides[ROWS].is_empty()
                || !phases.hands_on_at_the_end(body, counter, private)?
            {
                return Ok(None);
            }
            state.keep_totals(model, body, &phases, counter)?;
        }

        let (point, active) = (&body.point, &body.active);
        let domain = &body.statements[phases.inner[0]].domain;
        let expected = phases.outer().map(|index| (index, active)).chain(phases.inner.iter().map(|&i| (i, domain)));
        for (index, expected) in expected {
            let own = &body.statements[index].domain;
            if !own.implies(expected)? || !expected.implies(own)? {
                return Ok(None);
            }
        }
        let all = [&point[..], &loops].concat();
        let dims = |vars: &[Var], values: &Formula| -> Result<Option<Vec<Dim>>> {
            vars.iter().map(|&var| Dim::spanning(var, values, &all)).collect()
        };
        let batch = point.iter().copied().filter(|var| !sides.concat().contains(var)).collect_vec();
        let (Some(batch), Some(rows), Some(columns), Some(loops)) =
            (dims(&batch, active)?, dims(&sides[ROWS], active)?, dims(&sides[COLUMNS], active)?, dims(&loops, domain)?)
        else {
            return Ok(None);
        };

        let runs = active.exists(point);
        let mut form = Self {
            is_box: (&runs & &box_of(batch.iter().chain(&rows).chain(&columns))).implies(active)?,
            has_loop: domain.exists(&vars(&loops)).given(active),
            body: body.clone(),
            sides: [rows, columns],
            ragged: None,
            is_swept: sweep.is_some(),
            phases,
            runs,
            batch,
            loops,
            operands,
            streamed,
            state,
        };
        if !form.fills_its_box()? || !form.find_loop_bounds()? {
            return Ok(None);
        }
        form.follow_memory(ir, model);
        Ok(Some(form))
    }

    /// Whether each row and column of the box has an active point, so that the program reads what a tile would.
    fn fills_its_box(&self) -> Result<bool> {
        if self.is_box {
            return Ok(true);
        }
        for (side, other) in [(ROWS, COLUMNS), (COLUMNS, ROWS)] {
            let wanted = &self.runs & &box_of(self.batch.iter().chain(&self.sides[side]));
            if !wanted.implies(&self.body.active.exists(&vars(&self.sides[other])))? {
                return Ok(false);
            }
        }
        let follows = |access: &Access, side: usize| access.involves_any(&vars(&self.sides[side]));
        for access in &self.state.early_reads {
            if follows(access, ROWS)? && follows(access, COLUMNS)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether all points have the same box of iterations, or else [`Ragged`] bounds.
    fn find_loop_bounds(&mut self) -> Result<bool> {
        let (active, domain) = (&self.body.active, &self.body.statements[self.phases.inner[0]].domain);
        let somewhere = domain.exists(&[&self.body.point[..], &vars(&self.loops)].concat());
        if (&(active & &somewhere) & &box_of(&self.loops)).implies(domain)? {
            return Ok(true);
        }
        let reads_early = !self.state.early_reads.is_empty() && !active.implies(&self.has_loop)?;
        if !self.is_box || reads_early {
            return Ok(false);
        }
        if self.loops.len() > 1 {
            return self.find_window(&somewhere);
        }
        for (side, other) in [(ROWS, COLUMNS), (COLUMNS, ROWS)] {
            let (own, condition) = (&self.sides[side], domain.exists(&vars(&self.sides[other])));
            // The iterations of neighbouring points must leave no gap, whichever of them share a tile.
            let (low, high) = (Term::from(Var::fresh()), Term::from(Var::fresh()));
            let in_tile = own.iter().map(|dim| &low.at_most(&dim.var.into()) & &Term::from(dim.var).at_most(&high));
            let together = (&condition & &Formula::all(in_tile)).exists(&vars(own));
            let is_convex = condition.cases()? == 1 && !condition.has_strides()? && !together.has_strides()?;
            if own.len() <= 1 && is_convex && (active & &condition).implies(domain)? {
                self.ragged = Some(Ragged { side, condition, is_window: false });
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the points differ only in which iterations of short, constant loops they run. `somewhere` one has any.
    fn find_window(&mut self, somewhere: &Formula) -> Result<bool> {
        let domain = &self.body.statements[self.phases.inner[0]].domain;
        let (all, mut long) = ([&self.body.point[..], &vars(&self.loops)].concat(), Vec::new());
        for dim in &mut self.loops {
            let values = domain.of_one(dim.var, &all);
            match values.bounding_box(&[dim.var])?.as_deref() {
                Some([Extent { start, length: length @ ..=MOST_TAPS }]) if start.constant()?.is_some() => {
                    *dim = Dim { start: start.clone(), count: (*length).into(), fixed: Some(*length), ..*dim };
                }
                _ => long.push(dim.var),
            }
        }
        let whole = &(&self.body.active & somewhere) & &box_of(&self.loops);
        for (side, other) in [(ROWS, COLUMNS), (COLUMNS, ROWS)] {
            let condition = domain.exists(&[&vars(&self.sides[other])[..], &long].concat()).given(&whole);
            if (&whole & &condition).implies(domain)? && condition.cases()? == 1 {
                self.ragged = Some(Ragged { side, condition, is_window: true });
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Which elements of an operand the program reads, among those of the box, if the loops are ragged.
    pub fn reads(&self, side: Option<usize>) -> Formula {
        match &self.ragged {
            Some(ragged) if side == Some(ragged.side) => ragged.condition.clone(),
            Some(Ragged { side, condition, is_window: true }) => {
                let own = &self.sides[*side];
                (condition & &box_of(own)).exists(&vars(own)).given(&(&self.runs & &box_of(&self.loops)))
            }
            _ => Formula::always(),
        }
    }

    /// Turns round each dimension along which the operands go backwards through their rows, if its order is free.
    fn follow_memory(&mut self, ir: &Ir, model: &Model) {
        let is_rigid = self.ragged.is_some();
        let loops = self.loops.iter_mut().filter(|_| self.state.reorders);
        let free_sides = if self.is_swept { COLUMNS } else { self.sides.len() };
        for dim in self.sides[..free_sides].iter_mut().flatten().chain(loops).filter(|_| !is_rigid) {
            let slopes = self.operands.iter().filter_map(|operand| operand.slopes.get(&dim.var)).flatten();
            let in_rows: i64 = self.operands.iter().filter_map(|operand| operand.step_in_row(dim.var, ir, model)).sum();
            if in_rows < 0 || in_rows == 0 && slopes.sum::<i64>() < 0 {
                dim.reverse();
            }
        }
    }

    pub fn is_clipped(&self) -> bool {
        self.ragged.as_ref().is_some_and(|ragged| ragged.is_window)
    }

    pub fn dims(&self) -> impl Iterator<Item = &Dim> {
        self.batch.iter().chain(self.sides.iter().flatten()).chain(&self.loops)
    }
}
