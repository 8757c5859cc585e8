//! The steps that a thread takes its elements of a closure through. A value here is one for each array.

use itertools::{Itertools, izip};
use terrace_base::{arith, memref};
use terrace_core::prelude::Value;
use terrace_gpu::Barrier;

use super::{Closure, Role, Use};
use crate::emit::jam::Slot;
use crate::emit::linear::Linear;
use crate::emit::statement::StatementEmitter;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Result};
use crate::wavefront::instances::Register;
use crate::wavefront::tasks::Task;

/// The first registers of each array hold the operands of one update, by role. The thread's elements follow.
const ROLES: usize = 3;

pub struct Tile {
    /// The first step, row and column, and what none of them reaches.
    pub start: [Linear; 3],
    pub end: Linear,
    /// Whether the pivots of each kind of record are elements of the tile.
    pub owns: [Truth; 3],
}

pub struct Steps<'a> {
    plan: &'a Closure,
    homes: &'a Homes<'a>,
    task: &'a Task,
    tile: Tile,
    /// The thread's rows and its columns, within the tile.
    lines: [Vec<Linear>; 2],
}

impl<'a> Steps<'a> {
    pub fn new(b: &mut Builder, plan: &'a Closure, homes: &'a Homes<'a>, task: &'a Task, tile: Tile) -> Self {
        let thread = b.unravel(&task.thread, &[plan.side().into(), plan.side().into()]);
        let lines = [0, 1]
            .map(|axis| (0..plan.tile).step_by(plan.side() as usize).map(|first| &thread[axis] + first).collect());
        Self { plan, homes, task, tile, lines }
    }

    pub fn registers(plan: &Closure) -> i64 {
        ROLES as i64 + (plan.tile / plan.side()).pow(2)
    }

    /// The thread's elements, by the number of the row and of the column among its own.
    fn slots(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let count = self.lines[0].len();
        (0..count).cartesian_product(0..count).map(Into::into)
    }

    fn element(&self, array: usize, [row, column]: [usize; 2]) -> Register {
        Register(self.task.registers[array], ROLES + row * self.lines[0].len() + column)
    }

    fn subscripts(&self, slot: [usize; 2]) -> [Linear; 2] {
        [0, 1].map(|axis| &self.tile.start[axis + 1] + &self.lines[axis][slot[axis]])
    }

    fn exists(&self, b: &mut Builder, subscripts: &[Linear; 2]) -> Truth {
        let [row, column] = subscripts.each_ref().map(|index| b.compare(index, Comparison::Below, &self.tile.end));
        b.and(row, column)
    }

    /// Loads the thread's elements, or stores them.
    pub fn transfer(&self, b: &mut Builder, loads: bool) -> Result<()> {
        for ((number, &array), slot) in
            self.plan.arrays.iter().enumerate().cartesian_product(self.slots().collect_vec())
        {
            let (register, subscripts, home) =
                (self.element(number, slot), self.subscripts(slot), self.homes.memref(array));
            let mut is_there = self.exists(b, &subscripts);
            // An access that may not happen need not be within bounds.
            if self
                .plan
                .statements
                .iter()
                .flat_map(|statement| &statement.accesses)
                .all(|a| a.array != array || a.opaque)
            {
                for (dim, index) in subscripts.iter().enumerate() {
                    let size = b.size(home, dim);
                    for (low, high) in [(&(-1).into(), index), (index, &size)] {
                        let holds = b.compare(low, Comparison::Below, high);
                        is_there = b.and(is_there, holds);
                    }
                }
            }
            if loads {
                let zero = b.zero(self.homes.model.arrays[array].element);
                register.set(b, zero);
            }
            b.when(is_there, |b| -> Result<()> {
                let indices = b.values(&subscripts);
                if loads {
                    let value = memref::load(&mut b.rw, home, &indices);
                    register.set(b, value);
                } else {
                    let value = register.get(b);
                    memref::store(&mut b.rw, value, home, &indices);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    pub fn run(&self, b: &mut Builder) -> Result<()> {
        let side = self.plan.side();
        let publishes = b.or(self.tile.owns[0], self.tile.owns[1]);
        for round in 0..self.lines[0].len() {
            let left = &(&self.tile.end - &self.tile.start[0]) + -(round as i64 * side);
            let count = b.min(&left, &side.into());
            b.fold((&0.into(), &count), &1.into(), &[], |b, within, _| -> Result<_> {
                let step = &b.bounded(&within, side - 1) + round as i64 * side;
                b.when(publishes, |b| -> Result<()> {
                    self.publish(b, round, &step)?;
                    Barrier::build(&mut b.rw);
                    Ok(())
                })?;
                self.step(b, &step).map(|()| Vec::new())
            })?;
        }
        Ok(())
    }

    /// Where a record has the pivot of `step` for a line of the tile. The diagonal's has no lines.
    fn place(&self, b: &mut Builder, step: &Linear, line: Option<&Linear>) -> [Value; 1] {
        [b.value(&line.map_or(step.clone(), |line| &(step * self.plan.tile) + line))]
    }

    /// The threads that have a step's pivots, in the registers of this round, record them.
    fn publish(&self, b: &mut Builder, round: usize, step: &Linear) -> Result<()> {
        let is_due = [0, 1].map(|axis| b.compare(&self.lines[axis][round], Comparison::Equal, step));
        let is_due = [is_due[1], is_due[0], b.and(is_due[0], is_due[1])];
        for (kind, (owns, is_due)) in izip!(self.tile.owns, is_due).enumerate() {
            let condition = b.and(owns, is_due);
            b.when(condition, |b| -> Result<()> {
                let slots = self.slots().filter(|slot| (0..2).all(|axis| axis == kind || slot[axis] == round));
                for (slot, array) in slots.cartesian_product(0..self.plan.arrays.len()) {
                    let place = self.place(b, step, self.lines.get(kind).map(|lines| &lines[slot[kind]]));
                    let value = self.element(array, slot).get(b);
                    memref::store(&mut b.rw, value, self.task.shared[3 * array + kind], &place);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn step(&self, b: &mut Builder, step: &Linear) -> Result<()> {
        let (k, arrays) = (&self.tile.start[0] + step, 0..self.plan.arrays.len());
        let recorded = |b: &mut Builder, kind: usize, line: Option<&Linear>| {
            let place = self.place(b, step, line);
            arrays
                .clone()
                .map(|array| memref::load(&mut b.rw, self.task.shared[3 * array + kind], &place))
                .collect_vec()
        };
        // The old value and the new one of a pivot, as an element at `index` along the pivot's line sees them.
        let seen = |b: &mut Builder, [old, new]: &[Vec<Value>; 2], index: &Linear| {
            let is_after = b.compare(&k, Comparison::Below, index);
            let is_after = b.boolean(is_after);
            izip!(old, new).map(|(&old, &new)| arith::Select::emit(&mut b.rw, is_after, new, old)).collect_vec()
        };
        let old = recorded(b, 2, None);
        let corner = [old.clone(), self.update(b, &k, [k.clone(), k.clone()], [&old, &old, &old])?];
        let mut pivots = [Vec::new(), Vec::new()];
        for (axis, line) in self.lines.iter().enumerate().flat_map(|(axis, lines)| lines.iter().map(move |l| (axis, l)))
        {
            let (old, index) = (recorded(b, axis, Some(line)), &self.tile.start[axis + 1] + line);
            let corner = seen(b, &corner, &index);
            let new = match axis {
                0 => self.update(b, &k, [index, k.clone()], [&old, &old, &corner])?,
                _ => self.update(b, &k, [k.clone(), index], [&old, &corner, &old])?,
            };
            pivots[axis].push([old, new]);
        }
        for slot in self.slots() {
            let subscripts = self.subscripts(slot);
            let [in_row, in_column] = [0, 1].map(|axis| seen(b, &pivots[axis][slot[axis]], &subscripts[1 - axis]));
            let own = arrays.clone().map(|array| self.element(array, slot).get(b)).collect_vec();
            let new = self.update(b, &k, subscripts, [&own, &in_row, &in_column])?;
            izip!(0.., new).for_each(|(array, value)| self.element(array, slot).set(b, value));
        }
        Ok(())
    }

    /// What step `k` makes of the element with these subscripts, given a value for each role.
    fn update(
        &self,
        b: &mut Builder,
        k: &Linear,
        subscripts: [Linear; 2],
        operands: [&Vec<Value>; ROLES],
    ) -> Result<Vec<Value>> {
        let (plan, registers) = (self.plan, &self.task.registers);
        for (role, values) in operands.into_iter().enumerate() {
            izip!(registers, values).for_each(|(&buffer, &value)| Register(buffer, role).set(b, value));
        }
        let is_harmless = plan.statements.iter().all(|statement| statement.speculatable);
        let runs = if is_harmless { Truth::Known(true) } else { self.exists(b, &subscripts) };
        let slot = Slot {
            index: 0,
            locals: izip!(plan.coordinates.clone(), [k.clone()].into_iter().chain(subscripts)).collect(),
        };
        let target = |used: &Use| match *used {
            Use::Element(array, role) => Register(registers[array], role as usize).target(),
            Use::Private(scalar) => Register(registers[plan.arrays.len() + scalar], 0).target(),
        };
        b.when(runs, |b| {
            izip!(&plan.statements, &plan.uses).try_for_each(|(statement, uses)| {
                let targets = uses.iter().map(target).collect();
                StatementEmitter { statement, targets, invariants: self.homes.invariants }
                    .emit(b, std::slice::from_ref(&slot))
            })
        })?;
        Ok(registers[..plan.arrays.len()].iter().map(|&buffer| Register(buffer, Role::Own as usize).get(b)).collect())
    }
}
