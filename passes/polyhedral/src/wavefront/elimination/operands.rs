//! What an element reads besides itself: pivots, and arrays that do not change. Both pass through shared memory, a tile
//! of steps at a time.

use itertools::{Itertools, izip};
use terrace_base::arith::{self, FastMath};
use terrace_core::prelude::{Ir, Op};

use super::Elimination;
use super::shape::STEP;
use crate::isl::{Formula, Result, Term};
use crate::kernel::device::VECTOR_BYTES;
use crate::model::{Access, Action, ArrayId, Model, Statement};
use crate::wavefront::tasks::TICKET_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Own(usize),
    Operand(usize),
}

pub struct Operand {
    /// Over the coordinates.
    pub access: Access,
    /// The coordinates that it varies with, which are the axes of its buffer.
    pub along: Vec<usize>,
    pub pivot: Option<Pivot>,
    /// Whether the buffer holds reciprocals. That takes a division out of the chain from one step to the next.
    pub is_inverted: bool,
    /// With two copies of the buffer, the next tile of steps loads while this one runs.
    pub copies: i64,
}

#[derive(PartialEq, Eq)]
pub struct Pivot {
    /// Which coordinate of the reader each coordinate of the pivot's element is.
    pub pattern: Vec<usize>,
    /// The level before which it is published.
    pub level: usize,
}

impl Operand {
    /// Whether a tile that is finished along the `finishing` coordinates has these pivots among its own elements.
    pub fn is_own(&self, finishing: &[usize]) -> bool {
        let same_tile = |(own, &used): (usize, &usize)| {
            own == used || finishing.contains(&own) && (used == STEP || finishing.contains(&used))
        };
        self.pivot.as_ref().is_some_and(|pivot| izip!(1.., &pivot.pattern).all(same_tile))
    }

    /// An odd distance between rows keeps a copy free of bank conflicts whichever way it goes.
    pub fn strides(&self, tile: i64) -> Vec<i64> {
        [tile + 1, 1][2 - self.along.len()..].to_vec()
    }

    /// The elements of one copy of the buffer.
    pub fn length(&self, tile: i64) -> i64 {
        self.strides(tile).first().map_or(1, |stride| stride * tile)
    }
}

/// The divisions by the value that an access loads, if that is all it is used for and they may use a reciprocal.
pub fn divisions_by(ir: &Ir, statement: &Statement, position: usize) -> Vec<Op> {
    let loaded = statement.actions.iter().find_map(|action| match *action {
        Action::Load { access, result } if access == position => Some(result),
        _ => None,
    });
    let mut divisions = Vec::new();
    for (action, loaded) in statement.actions.iter().cartesian_product(loaded) {
        match *action {
            Action::Op { op, .. } if op.operands(ir).contains(&loaded) || op.captures(ir).contains(&loaded) => {
                let may_invert = op.is::<arith::DivF>(ir) && arith::fastmath(op, ir).contains(FastMath::ARCP);
                if !may_invert || op.operand(ir, 0) == loaded {
                    return Vec::new();
                }
                divisions.push(op);
            }
            Action::Store { value, .. } | Action::Copy { value, .. } | Action::Accumulate { value, .. }
                if value == loaded =>
            {
                return Vec::new();
            }
            _ => {}
        }
    }
    divisions
}

impl Elimination {
    /// How a statement makes an access. `pivot` has its pattern and its subscripts, if it reads one.
    pub(super) fn use_of(
        &mut self,
        ir: &Ir,
        (statement, position): (&Statement, usize),
        pivot: Option<(Vec<usize>, Vec<Option<Term>>)>,
        level: usize,
        is_update: bool,
    ) -> Result<Option<Use>> {
        let mut access = statement.accesses[position].clone();
        let pivot = match (pivot, self.owned_index(access.array)) {
            (None, Some(owned)) => return Ok(Some(Use::Own(owned))),
            (None, None) => None,
            (Some((pattern, subscripts)), _) => {
                access.subscripts = subscripts;
                Some(Pivot { pattern, level })
            }
        };
        let mut along = Vec::new();
        for (number, &coordinate) in self.coordinates.iter().enumerate() {
            let is_in_pattern = pivot.as_ref().is_some_and(|pivot| pivot.pattern.contains(&number));
            along.extend((is_in_pattern || access.involves_any(&[coordinate])?).then_some(number));
        }
        let is_inverted = !is_update && !divisions_by(ir, statement, position).is_empty();
        for (number, other) in self.operands.iter().enumerate() {
            if other.pivot == pivot && other.is_inverted == is_inverted && other.access.same_element(&access)? {
                return Ok(Some(Use::Operand(number)));
            }
        }
        let (fits, copies) = (along.len() <= 2, if pivot.is_some() && self.rank() == 2 { 1 } else { 2 });
        self.operands.push(Operand { access, along, pivot, is_inverted, copies });
        Ok(fits.then_some(Use::Operand(self.operands.len() - 1)))
    }

    pub(super) fn owned_index(&self, array: ArrayId) -> Option<usize> {
        self.owned.iter().position(|&(owned, _)| owned == array)
    }

    pub(super) fn pivot_operands(&self) -> Vec<usize> {
        self.operands.iter().positions(|operand| operand.pivot.is_some()).collect()
    }

    /// The instances that use an operand.
    pub(super) fn readers(&self, operand: usize) -> Formula {
        let stages = self.stages.iter().filter(|stage| stage.uses.contains(&Use::Operand(operand)));
        Formula::any(stages.map(|stage| stage.statement.domain.clone()))
    }

    /// Whether no tile needs pivots from its mirror image, which may have a later ticket.
    pub(super) fn pivots_come_earlier(&self) -> Result<bool> {
        for (number, operand) in self.operands.iter().enumerate() {
            for (own, &used) in izip!(1.., operand.pivot.iter().flat_map(|pivot| &pivot.pattern)) {
                let is_behind = || Term::from(self.coordinates[used]).at_most(&self.coordinates[own].into());
                if used != STEP && used != own && !self.readers(number).implies(&is_behind())? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    pub(super) fn shared_bytes(&self, model: &Model, tile: i64) -> i64 {
        let bytes = |operand: &Operand| {
            let bytes = operand.copies * operand.length(tile) * model.arrays[operand.access.array].element_bytes;
            (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES
        };
        self.operands.iter().map(bytes).sum::<i64>() + TICKET_BYTES
    }
}
