//! Computes on the ordinary units: a thread runs each iteration at all its points, in the order of the source.

use itertools::{Itertools, iproduct, izip};
use terrace_base::{arith, math};
use terrace_core::prelude::Value;

use super::Problem;
use super::block::Block;
use super::copies::Strip;
use super::ends::{by_slot, convert};
use super::pipeline::Engine;
use crate::contraction::arrangement::Route;
use crate::contraction::form::{COLUMNS, ROWS};
use crate::contraction::product::Product;
use crate::contraction::shape::Shape;
use crate::contraction::state::Role;
use crate::emit::jam::{Slot, partition};
use crate::emit::linear::Linear;
use crate::emit::memory::Address;
use crate::emit::statement::Target;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Formula, Result, Var};
use crate::kernel::device::VECTOR_BYTES;

pub struct Scalar<'a> {
    block: &'a Block<'a>,
    /// The index of a slot's row among the thread's, and of its column.
    indices: [Var; 2],
}

/// The rows and columns of a lane, within its warp's tile.
pub fn positions(b: &mut Builder, problem: &Problem, shape: &Shape, lane: &Linear) -> [Vec<Linear>; 2] {
    // The hardware serves a wide load in half the time if neighbouring lanes, or lanes two apart, want the same address.
    let bits = b.unravel(lane, &[2, 4, 2, 2].map(Linear::from));
    let places = match shape.lanes() {
        [1, _] => [0.into(), lane.clone()],
        _ => [&(&bits[0] * 2) + &bits[2], &(&bits[1] * 2) + &bits[3]],
    };
    let widest = problem.plan.arrangement.routes.iter().map(|route| route.bytes).max().unwrap_or(1);
    [ROWS, COLUMNS].map(|side| {
        let vector = shape.per_thread(side).min(VECTOR_BYTES / widest);
        let pieces = (0..shape.warp_tile(side)).step_by((shape.lanes()[side] * vector) as usize);
        iproduct!(pieces, 0..vector).map(|(piece, next)| &(&places[side] * vector) + (piece + next)).collect()
    })
}

impl<'a> Scalar<'a> {
    /// Loads the values that the loops use and that do not change.
    pub fn new(b: &mut Builder, block: &'a Block<'a>) -> Result<Self> {
        let (scalar, problem) = (Self::again(block), block.problem);
        let state = &problem.plan.form.state;
        if problem.plan.product.is_some() || state.early_reads.is_empty() && !state.needs_setup {
            return Ok(scalar);
        }
        let iterates = b.compare(&0.into(), Comparison::Below, &problem.loops[0].count);
        b.when(iterates, |b| -> Result<()> {
            // A point past the edge reads what the last row or column does.
            let slots = scalar.slots(b, &[], |b, side, position| b.min(position, &(&block.windows[side].left + -1)));
            for register in state.registers.iter().positions(|register| register.role == Role::Held) {
                let (array, addresses) = problem.in_array(b, register, &slots)?;
                let values = b.load(array, &addresses);
                b.store(block.registers[register], &block.all_points(), &values);
            }
            let named = |reference| state.named.get(&reference).map(|&register| by_slot(block.registers[register]));
            state.setup.iter().filter(|_| state.needs_setup).try_for_each(|&index| problem.run(b, index, &slots, named))
        })?;
        Ok(scalar)
    }

    /// For a block that has those values already, or needs none.
    pub fn again(block: &'a Block<'a>) -> Self {
        Self { block, indices: [Var::fresh(), Var::fresh()] }
    }

    /// The thread's points, row by row, with `moved` applied to their positions.
    fn slots(
        &self,
        b: &mut Builder,
        common: &[(Var, Linear)],
        moved: impl Fn(&mut Builder, usize, &Linear) -> Linear,
    ) -> Vec<Slot> {
        let [rows, columns] = [ROWS, COLUMNS].map(|side| {
            let locals = |(index, position): (usize, &Linear)| {
                let position = moved(b, side, position);
                [self.block.windows[side].locals(b, &position), vec![(self.indices[side], (index as i64).into())]]
                    .concat()
            };
            self.block.positions[side].iter().enumerate().map(locals).collect_vec()
        });
        let slot = |(index, (row, column)): (usize, (&Vec<_>, &Vec<_>))| Slot {
            index,
            locals: [common, row, column].concat(),
        };
        iproduct!(&rows, &columns).enumerate().map(slot).collect()
    }

    /// The positions at which the thread needs an operand.
    fn positions_of(&self, operand: usize) -> Vec<Linear> {
        let side = self.block.route(operand).side;
        side.map_or_else(|| vec![0.into()], |side| self.block.positions[side].clone())
    }

    /// The operands of `count` iterations: by operand, then by iteration, then by position.
    fn load_from(&self, b: &mut Builder, stage: &Linear, first: &Linear, count: i64) -> Vec<Value> {
        let block = self.block;
        let load = |(operand, route): (usize, &Route)| {
            let (shared, positions) = (block.shared_as(b, (route.element, route.bytes)), self.positions_of(operand));
            let addresses = iproduct!(0..count, &positions)
                .map(|(next, at)| vec![block.staged(operand, stage, at, &(first + next))]);
            b.load(shared, &addresses.collect_vec())
        };
        block.problem.plan.arrangement.routes.iter().enumerate().flat_map(load).collect()
    }

    /// Of what [`load_from`](Self::load_from) gave, each operand's values in one iteration.
    fn of_iteration<'v>(&self, mut values: &'v [Value], iteration: usize, count: usize) -> Vec<&'v [Value]> {
        let of = |operand| {
            let length = self.positions_of(operand).len();
            &values.split_off(..length * count).unwrap_or_default()[iteration * length..][..length]
        };
        (0..self.block.fragments.len()).map(of).collect()
    }

    /// Runs the first `count` iterations of a stage in a loop.
    pub fn one_by_one(&self, b: &mut Builder, stage: &Linear, strip: Strip, count: &Linear) -> Result<()> {
        b.rolled((&0.into(), &(count + -1)), |b, iteration| {
            let values = self.load_from(b, stage, &iteration, 1);
            self.iterate(b, &self.of_iteration(&values, 0, 1), strip, &iteration)
        })
    }

    /// With a mask, all points compute the iteration, and those that do not have it keep their old values.
    fn iterate(&self, b: &mut Builder, operands: &[&[Value]], strip: Strip, iteration: &Linear) -> Result<()> {
        let (block, plan) = (self.block, self.block.problem.plan);
        let ragged = plan.form.ragged.as_ref().filter(|_| strip.is_masked);
        let mask = ragged.map(|ragged| ragged.condition.to_expr(&Formula::always())).transpose()?;
        for (&buffer, values) in block.fragments.iter().zip(operands).filter(|_| plan.product.is_none()) {
            b.store(buffer, &(0..values.len() as i64).map(|index| vec![index.into()]).collect_vec(), values);
        }
        let counters = block.counters(b, strip.first, iteration);
        let slots = self.slots(b, &counters, |_, _, position| position.clone());
        // A row or a column at a time, so that few intermediate values and masks are live.
        let side = ragged.map_or(ROWS, |ragged| ragged.side);
        for (_, line) in partition(&slots, |slot| self.place(slot)[side]) {
            let points = line.iter().map(|slot| vec![Linear::from(slot.index as i64)]).collect_vec();
            let carried =
                plan.form.state.carried().filter(|_| mask.is_some()).map(|register| block.registers[register]);
            let olds = carried.map(|buffer| (buffer, b.load(buffer, &points))).collect_vec();
            match &plan.product {
                Some(product) => self.multiply(b, product, operands, &line, &points),
                None => self.statements(b, &line)?,
            }
            let has_iteration = mask.as_ref().map_or(Truth::Known(true), |mask| b.truth(mask, &line[0].locals));
            for (buffer, olds) in olds {
                let (news, has_iteration) = (b.load(buffer, &points), b.boolean(has_iteration));
                let kept = izip!(news, olds).map(|(new, old)| arith::Select::emit(&mut b.rw, has_iteration, new, old));
                let kept = kept.collect_vec();
                b.store(buffer, &points, &kept);
            }
        }
        Ok(())
    }

    /// Which of the thread's rows and columns a slot is in.
    fn place(&self, slot: &Slot) -> [usize; 2] {
        let columns = self.block.positions[COLUMNS].len();
        [slot.index / columns, slot.index % columns]
    }

    fn statements(&self, b: &mut Builder, slots: &[Slot]) -> Result<()> {
        let (block, form) = (self.block, &self.block.problem.plan.form);
        let target = |reference| match form.streamed.get(&reference) {
            Some(&operand) => {
                let index = block.route(operand).side.map_or(Expr::Int(0), |side| Expr::Var(self.indices[side]));
                Some(Target { buffer: block.fragments[operand], by_slot: false, indices: vec![Some(index)] })
            }
            None => Some(by_slot(block.registers[form.state.named[&reference]])),
        };
        form.phases.inner.iter().try_for_each(|&index| block.problem.run(b, index, slots, target))
    }

    fn multiply(&self, b: &mut Builder, product: &Product, operands: &[&[Value]], slots: &[Slot], points: &[Address]) {
        let mut sums = b.load(self.block.sums(), points);
        for (pair, is_opposed) in product.signed_pairs() {
            for (sum, slot) in sums.iter_mut().zip(slots) {
                let factor = |side: usize| convert(b, operands[pair[side]][self.place(slot)[side]], product.sum);
                let [row, column] = [ROWS, COLUMNS].map(factor);
                let row = if is_opposed { arith::NegF::emit(&mut b.rw, row) } else { row };
                *sum = math::Fma::emit(&mut b.rw, row, column, *sum);
            }
        }
        b.store(self.block.sums(), points, &sums);
    }
}

impl Engine for Scalar<'_> {
    fn takes_padding(&self) -> bool {
        false
    }

    fn load(&self, b: &mut Builder, stage: &Linear, iteration: i64) -> Vec<Value> {
        self.load_from(b, stage, &iteration.into(), self.block.problem.plan.slice(self.block.shape))
    }

    fn compute(&self, b: &mut Builder, fragments: &[Value], strip: Strip, iteration: i64) -> Result<()> {
        let count = self.block.problem.plan.slice(self.block.shape) as usize;
        (0..count).try_for_each(|next| {
            self.iterate(b, &self.of_iteration(fragments, next, count), strip, &(iteration + next as i64).into())
        })
    }
}
