//! The steps that a thread takes its elements of a closure through. A value here is one for each array.

use itertools::{Itertools, izip};
use terrace_base::memref;
use terrace_core::prelude::Value;
use terrace_gpu::Barrier;

use super::{Closure, Role, Use};
use crate::emit::jam::Slot;
use crate::emit::linear::Linear;
use crate::emit::statement::StatementEmitter;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Result};
use crate::wavefront::instances::{Register, each_step};
use crate::wavefront::tasks::Task;

/// The first registers of each array hold the operands of one update, by role. The thread's elements follow.
const ROLES: usize = 3;

/// Its value before its step, and after.
type Pivot = [Vec<Value>; 2];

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

/// A pivot of step `k`, as the element at `index` along its line sees it.
fn seen(b: &mut Builder, [old, new]: &Pivot, k: &Linear, index: &Linear) -> Vec<Value> {
    let is_after = b.compare(k, Comparison::Below, index);
    izip!(old, new).map(|(&old, &new)| b.choose(is_after, new, old)).collect()
}

impl<'a> Steps<'a> {
    pub fn new(b: &mut Builder, plan: &'a Closure, homes: &'a Homes<'a>, task: &'a Task, tile: Tile) -> Self {
        let thread = task.place_in_square(b, plan.side());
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
            let plane: Vec<_> = self.plan.planes[number].iter().map(|term| b.term(term)).try_collect()?;
            let subscripts = [&plane[..], &subscripts].concat();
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
        let (side, count) = (self.plan.side(), &self.tile.end - &self.tile.start[0]);
        let has_pivots = b.or(self.tile.owns[0], self.tile.owns[1]);
        b.branch(has_pivots, &[], |b, has_pivots| {
            if !has_pivots {
                return self.run_apart(b, &count).map(|()| Vec::new());
            }
            for round in 0..self.lines[0].len() {
                let first = round as i64 * side;
                each_step(b, (&0.into(), &(&count + -first)), side, |b, within| {
                    self.publish(b, round, &(&within + first))?;
                    Barrier::build(&mut b.rw);
                    self.step(b, &(&within + first))
                })?;
            }
            Ok(Vec::new())
        })?;
        Ok(())
    }

    /// A tile with no pivots lies wholly before or after each, so all its elements see the same value. That takes the
    /// place of the old one in the records, and each step is then only the elements' updates.
    fn run_apart(&self, b: &mut Builder, count: &Linear) -> Result<()> {
        for axis in 0..2 {
            let sees_new = b.compare(&self.tile.start[0], Comparison::Below, &self.tile.start[2 - axis]);
            b.when(sees_new, |b| {
                self.lines[0].iter().try_for_each(|step| -> Result<()> {
                    let corner = self.corner(b, step)?;
                    for line in &self.lines[1] {
                        let ([_, new], place) =
                            (self.pivot(b, step, (axis, line), &corner)?, self.place(b, step, Some(line)));
                        izip!(0.., new).for_each(|(array, value)| {
                            memref::store(&mut b.rw, value, self.task.shared[3 * array + axis], &place);
                        });
                    }
                    Ok(())
                })
            })?;
        }
        Barrier::build(&mut b.rw);
        let count = b.min(count, &self.plan.tile.into());
        b.repeat((&0.into(), &(&count + -1)), 1, |b, step| {
            let mut along = |axis: usize| {
                self.lines[axis].iter().map(|line| self.recorded(b, &step, axis, Some(line))).collect_vec()
            };
            let pivots = [along(0), along(1)];
            self.update_all(b, &step, |_, axis, slot| pivots[axis][slot[axis]].clone())
        })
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

    fn recorded(&self, b: &mut Builder, step: &Linear, kind: usize, line: Option<&Linear>) -> Vec<Value> {
        let (place, arrays) = (self.place(b, step, line), 0..self.plan.arrays.len());
        arrays.map(|array| memref::load(&mut b.rw, self.task.shared[3 * array + kind], &place)).collect()
    }

    /// The step's pivot on the diagonal.
    fn corner(&self, b: &mut Builder, step: &Linear) -> Result<Pivot> {
        let (k, old) = (&self.tile.start[0] + step, self.recorded(b, step, 2, None));
        Ok([old.clone(), self.update(b, &k, [k.clone(), k.clone()], [&old, &old, &old])?])
    }

    /// The step's pivot in a row of the tile, or in a column.
    fn pivot(&self, b: &mut Builder, step: &Linear, (axis, line): (usize, &Linear), corner: &Pivot) -> Result<Pivot> {
        let (k, index) = (&self.tile.start[0] + step, &self.tile.start[axis + 1] + line);
        let (old, corner) = (self.recorded(b, step, axis, Some(line)), seen(b, corner, &k, &index));
        let new = match axis {
            0 => self.update(b, &k, [index, k.clone()], [&old, &old, &corner])?,
            _ => self.update(b, &k, [k.clone(), index], [&old, &corner, &old])?,
        };
        Ok([old, new])
    }

    fn step(&self, b: &mut Builder, step: &Linear) -> Result<()> {
        let (k, corner) = (&self.tile.start[0] + step, self.corner(b, step)?);
        let mut along = |axis: usize| -> Result<Vec<_>> {
            self.lines[axis].iter().map(|line| self.pivot(b, step, (axis, line), &corner)).collect()
        };
        let pivots = [along(0)?, along(1)?];
        self.update_all(b, step, |b, axis, slot| {
            seen(b, &pivots[axis][slot[axis]], &k, &self.subscripts(slot)[1 - axis])
        })
    }

    /// Updates the thread's elements. `pivot` gives what one sees in its row, and in its column.
    fn update_all(
        &self,
        b: &mut Builder,
        step: &Linear,
        pivot: impl Fn(&mut Builder, usize, [usize; 2]) -> Vec<Value>,
    ) -> Result<()> {
        for slot in self.slots() {
            let [in_row, in_column] = [0, 1].map(|axis| pivot(b, axis, slot));
            let own = (0..self.plan.arrays.len()).map(|array| self.element(array, slot).get(b)).collect_vec();
            let new =
                self.update(b, &(&self.tile.start[0] + step), self.subscripts(slot), [&own, &in_row, &in_column])?;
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
