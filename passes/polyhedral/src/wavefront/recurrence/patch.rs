//! The steps of a tile. In each, a thread loads the cells around its patch, runs the patch in registers, and stores it.

use indexmap::IndexSet;
use itertools::{Itertools, izip};
use terrace_base::arith::{self, CmpIPredicate};
use terrace_base::memref;
use terrace_core::Type;
use terrace_gpu::Barrier;
use terrace_ptx::WarpBarrier;

use super::Recurrence;
use super::cells::{Use, dot};
use super::emit::Tile;
use crate::emit::jam::Slot;
use crate::emit::linear::Linear;
use crate::emit::statement::StatementEmitter;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Expr, Formula, Result, Var};
use crate::kernel::device::WARP;
use crate::model::{Access, Model, Statement};
use crate::wavefront::copies::inside;
use crate::wavefront::instances::{self, Register};
use crate::wavefront::tasks::{Room, Task};

pub struct Patch<'a> {
    plan: &'a Recurrence,
    /// For each window, the cells that have a register, relative to the cell of the patch's first point.
    cells: Vec<IndexSet<Vec<i64>>>,
}

impl<'a> Patch<'a> {
    pub fn of(plan: &'a Recurrence) -> Self {
        let mut cells = vec![IndexSet::new(); plan.cells.windows.len()];
        for point in plan.tiling.points() {
            for used in plan.cells.uses.iter().flatten() {
                if let Use::Cell { window, offset } = used {
                    cells[*window].insert(plan.cells.windows[*window].cell(&point, offset));
                }
            }
        }
        Self { plan, cells }
    }

    /// A buffer for each window, and then for each private scalar.
    pub fn registers(&self, model: &Model) -> Vec<Room> {
        let windows = izip!(&self.plan.cells.windows, &self.cells).map(|(window, cells)| (window.array, cells.len()));
        let all = windows.chain(self.plan.cells.private.iter().map(|&array| (array, 1)));
        all.map(|(array, count)| (model.arrays[array].element, count as i64)).collect()
    }

    /// Where each statement must run within a tile of which `known` holds. It may also run wherever it only spoils
    /// cells that no instance touches, as past the end of a table whose entries depend on earlier ones.
    pub fn guards(&self, model: &Model, tile: &Tile, known: &Formula) -> Result<Vec<Expr>> {
        let plan = self.plan;
        let in_tile = known & &inside(&plan.coordinates, &tile.extents);
        let is_touched = |write: &Access| {
            let element = Var::many(model.arrays[write.array].rank);
            let footprints = plan.statements.iter().flat_map(|statement| {
                let accesses = statement.accesses.iter().filter(|access| access.array == write.array);
                accesses.map(|access| (&statement.domain & &access.touches(&element)).exists(&plan.coordinates))
            });
            (&Formula::any(footprints).hull() & &write.touches(&element)).exists(&element)
        };
        let guard = |(statement, uses): (&Statement, &Vec<Use>)| {
            let writes = izip!(&statement.accesses, uses).filter(|(access, _)| access.writes);
            let matters = |(write, used): (_, &Use)| match used {
                Use::Cell { .. } => is_touched(write),
                _ => Formula::any(plan.statements.iter().map(|statement| statement.domain.clone())),
            };
            let matters =
                if is_harmless(statement, uses) { Formula::any(writes.map(matters)) } else { Formula::always() };
            statement.domain.to_expr(&(&in_tile & &matters.hull()))
        };
        izip!(&plan.statements, &plan.cells.uses).map(guard).collect()
    }

    pub fn steps(&self, b: &mut Builder, homes: &Homes, task: &Task, tile: &Tile, guards: &[Expr]) -> Result<()> {
        let (plan, tiling) = (self.plan, &self.plan.tiling);
        let workers = tiling.workers();
        // The blocks on a multiprocessor take turns with which warp works, and so with which of its schedulers does.
        let thread = b.modulo(&(&task.thread + &(&task.ticket * WARP)), &task.threads.into());
        let works = b.compare(&thread, Comparison::Below, &workers.iter().product::<i64>().into());
        let row = b.unravel(&thread, &workers.iter().map(|&count| count.into()).collect_vec());
        let first_point = |along: &Linear| {
            izip!(row.iter().chain([along]), &tiling.patch).map(|(index, &size)| index * size).collect_vec()
        };

        // What is the same in every step is loaded once.
        let is_constant = |window: usize| {
            let window = &plan.cells.windows[window];
            !window.is_written && window.moves.iter().all(|moves| moves.last() == Some(&0))
        };
        b.when(works, |b| -> Result<()> {
            for (window, cells) in self.cells.iter().enumerate().filter(|&(window, _)| is_constant(window)) {
                (0..cells.len()).for_each(|cell| self.transfer(b, task, &first_point(&0.into()), (window, cell), true));
            }
            for (&array, &buffer) in izip!(&plan.cells.private, &task.registers[self.cells.len()..]) {
                let zero = b.zero(homes.model.arrays[array].element);
                Register(buffer, 0).set(b, zero);
            }
            Ok(())
        })?;
        // A warp that has all the work takes its steps alone, and the others sleep meanwhile.
        let is_one_warp = tiling.is_one_warp();
        let takes_steps = if is_one_warp { works } else { Truth::Known(true) };
        b.when(takes_steps, |b| -> Result<()> {
            let lag = row.iter().fold(Linear::from(0), |sum, index| &sum + index);
            let lag = if is_one_warp { lag } else { b.select(works, &lag, &tiling.steps().into()) };
            let length = tiling.patches().next_back().unwrap_or(1);
            let [first, one, length] = [&lag * -1, 1.into(), length.into()].map(|index| b.value_as(&index, Type::I32));
            b.fold((&0.into(), &tiling.steps().into()), &1.into(), &[first], |b, _, along| -> Result<_> {
                let is_busy = arith::CmpI::emit(&mut b.rw, CmpIPredicate::Ult, along[0], length);
                b.when(Truth::Computed(is_busy), |b| {
                    let along = Linear::of(arith::IndexCast::emit(&mut b.rw, along[0], Type::INDEX));
                    let along = b.bounded(&along, tiling.steps());
                    self.run(b, homes, task, (tile, &first_point(&along)), guards, &is_constant)
                })?;
                if is_one_warp {
                    WarpBarrier::build(&mut b.rw);
                } else {
                    Barrier::build(&mut b.rw);
                }
                Ok(vec![arith::AddI::emit(&mut b.rw, along[0], one)])
            })?;
            Ok(())
        })?;
        if is_one_warp {
            Barrier::build(&mut b.rw);
        }
        Ok(())
    }

    /// Runs the patch that starts at `first` within `tile`. Each statement runs where its guard holds.
    fn run(
        &self,
        b: &mut Builder,
        homes: &Homes,
        task: &Task,
        (tile, first): (&Tile, &[Linear]),
        guards: &[Expr],
        is_loaded: &dyn Fn(usize) -> bool,
    ) -> Result<()> {
        let plan = self.plan;
        let starts = tile.start.iter().map(|&start| b.index(&Expr::Var(start), &[])).collect_vec();
        let (mut instances, mut touched, mut stored) = (Vec::new(), IndexSet::new(), IndexSet::new());
        for point in plan.tiling.points() {
            let local = std::iter::repeat_n(0.into(), plan.untiled).chain(izip!(first, &point).map(|(f, &p)| f + p));
            let locals = izip!(&plan.coordinates, &starts, local).map(|(&var, start, local)| (var, start + &local));
            let slot = Slot { index: 0, locals: locals.collect() };
            for (statement, uses, guard) in izip!(&plan.statements, &plan.cells.uses, guards) {
                let condition = b.truth(guard, &slot.locals);
                if condition == Truth::Known(false) {
                    continue;
                }
                let (mut targets, mut written) = (Vec::new(), Vec::new());
                for (access, used) in izip!(&statement.accesses, uses) {
                    let register = match used {
                        Use::Cell { window, offset } => {
                            let cell = plan.cells.windows[*window].cell(&point, offset);
                            let cell = (*window, self.cells[*window].get_index_of(&cell).unwrap_or_default());
                            let overwrites = access.writes && !access.opaque && condition == Truth::Known(true);
                            if touched.insert(cell) && !overwrites && !is_loaded(*window) {
                                self.transfer(b, task, first, cell, true);
                            }
                            stored.extend(access.writes.then_some(cell));
                            Register(task.registers[cell.0], cell.1)
                        }
                        Use::Private(scalar) => Register(task.registers[self.cells.len() + scalar], 0),
                        Use::Global => {
                            targets.push(homes.target(access.array, &access.subscripts, 1)?);
                            continue;
                        }
                    };
                    targets.push(register.target());
                    written.extend(access.writes.then_some(register));
                }
                let emitter = StatementEmitter { statement, targets, invariants: homes.invariants };
                instances.push((emitter, slot.clone(), condition, is_harmless(statement, uses).then_some(written)));
            }
        }
        for (emitter, slot, condition, undo) in &instances {
            instances::run(b, emitter, slot, *condition, undo.as_deref())?;
        }
        stored.into_iter().for_each(|cell| self.transfer(b, task, first, cell, false));
        Ok(())
    }

    /// Loads a register from its cell, or stores it there, for the patch that starts at `first`.
    fn transfer(&self, b: &mut Builder, task: &Task, first: &[Linear], (window, cell): (usize, usize), loads: bool) {
        let (moves, layout) = (&self.plan.cells.windows[window].moves, &self.plan.tiling.layouts[window]);
        let mut offset = Linear::from(layout.base + dot(&layout.strides, &self.cells[window][cell]));
        for (row, stride) in izip!(moves, &layout.strides) {
            offset = izip!(first, row).fold(offset, |offset, (local, slope)| &offset + &(local * (slope * stride)));
        }
        let (register, offset) = (Register(task.registers[window], cell), [b.value(&offset)]);
        if loads {
            let value = memref::load(&mut b.rw, task.shared[window], &offset);
            register.set(b, value);
        } else {
            let value = register.get(b);
            memref::store(&mut b.rw, value, task.shared[window], &offset);
        }
    }
}

/// Whether a statement may run where it has no instance.
fn is_harmless(statement: &Statement, uses: &[Use]) -> bool {
    statement.speculatable && uses.iter().all(|used| !matches!(used, Use::Global))
}
