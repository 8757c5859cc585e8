//! The statements before and after the loops, and the loads and stores of what the loops carry.
//!
//! Where the loops may be reordered they start from identities, and all of this happens after them.

use itertools::{Itertools, izip};
use terrace_base::arith::{self, FastMath};
use terrace_core::prelude::{Type, Value};
use terrace_gpu::AddressSpace;

use super::block::Block;
use super::window::{Window, counts, volume};
use super::{Problem, Split};
use crate::contraction::form::{COLUMNS, ROWS};
use crate::contraction::product::Factor;
use crate::contraction::state::Role;
use crate::emit::grid::BlockShape;
use crate::emit::jam::{self, Slot, partition};
use crate::emit::linear::Linear;
use crate::emit::memory::{Address, Buffer, Kind};
use crate::emit::numbers::Numbers;
use crate::emit::statement::{StatementEmitter, Target};
use crate::emit::{Builder, Truth};
use crate::isl::{Formula, Result};
use crate::kernel::Reference;

/// A thread takes at most this many points at a time, so that their loads are in flight together.
const MOST_POINTS: i64 = 16;
/// Bounds the actions of those points.
const MOST_ACTIONS: i64 = 400;
const COMBINING_THREADS: i64 = 128;

pub struct Ends<'a> {
    pub problem: &'a Problem<'a>,
    /// One for each register of the state, indexed by slot.
    pub registers: &'a [Buffer],
}

/// Points of a tile that a thread takes together.
struct Batch {
    slots: Vec<Slot>,
    /// The row and the column of each.
    places: Vec<[Linear; 2]>,
}

/// A value for each slot, for each carried register.
type Carried = Vec<Vec<Value>>;

pub fn by_slot(buffer: Buffer) -> Target {
    Target { buffer, by_slot: true, indices: Vec::new() }
}

/// The value as a float of type `ty`.
pub fn convert(b: &mut Builder, value: Value, ty: Type) -> Value {
    match value.ty(&b.rw) {
        own if own == ty => value,
        own if own.bit_width(&b.rw) < ty.bit_width(&b.rw) => arith::ExtF::emit(&mut b.rw, value, ty),
        _ => arith::TruncF::emit(&mut b.rw, value, ty),
    }
}

impl Problem<'_> {
    /// Emits a statement of the body. The accesses for which `target` has none go to their arrays.
    pub fn run(
        &self,
        b: &mut Builder,
        index: usize,
        slots: &[Slot],
        target: impl Fn(Reference) -> Option<Target>,
    ) -> Result<()> {
        let (local, homes) = (&self.plan.form.body.statements[index], self.homes);
        let targets = local.accesses.iter().enumerate().map(|(position, access)| {
            target((index, position)).map_or_else(|| homes.target(access.array, &access.subscripts, 1), Ok)
        });
        let statement = &homes.model.statements[local.id];
        let emitter = StatementEmitter { statement, targets: targets.try_collect()?, invariants: homes.invariants };
        let fixed: Vec<_> =
            local.fixed.iter().map(|(var, value)| Ok((*var, value.to_expr()?))).collect::<Result<_>>()?;
        let slots = jam::bind(b, slots, &fixed);
        emitter.emit(b, &slots)
    }

    /// Where the element of a register is in its array, at each slot.
    pub fn in_array(&self, b: &mut Builder, register: usize, slots: &[Slot]) -> Result<(Buffer, Vec<Address>)> {
        let element = &self.plan.form.state.registers[register].element;
        let target = self.homes.target(element.array, &element.subscripts, 1)?;
        Ok((target.buffer, target.addresses(b, slots)))
    }

    /// Whether a point of the box is active.
    pub fn is_active(&self, b: &mut Builder, slot: &Slot) -> Result<Truth> {
        let form = &self.plan.form;
        if form.is_box {
            return Ok(Truth::Known(true));
        }
        let dims = form.batch.iter().chain(form.sides.iter().flatten());
        let known = &Formula::all(dims.map(|dim| dim.contains())) & &form.runs;
        Ok(b.truth(&form.body.active.to_expr(&known)?, &slot.locals))
    }
}

impl Ends<'_> {
    pub fn buffers(b: &Builder, problem: &Problem) -> Vec<Type> {
        let registers = problem.plan.form.state.registers.iter();
        registers.map(|register| AddressSpace::Private.memref(&b.rw, &[MOST_POINTS], register.ty)).collect()
    }

    fn statements(&self, b: &mut Builder, statements: &[usize], slots: &[Slot]) -> Result<()> {
        let named = |reference| self.problem.plan.form.state.named.get(&reference).map(|&r| by_slot(self.registers[r]));
        statements.iter().try_for_each(|&index| self.problem.run(b, index, slots, named))
    }

    fn get(&self, b: &mut Builder, register: usize, slots: &[Slot]) -> Vec<Value> {
        let addresses = by_slot(self.registers[register]).addresses(b, slots);
        b.load(self.registers[register], &addresses)
    }

    fn set(&self, b: &mut Builder, register: usize, slots: &[Slot], values: &[Value]) {
        let addresses = by_slot(self.registers[register]).addresses(b, slots);
        b.store(self.registers[register], &addresses, values);
    }

    /// Loads a register from its array.
    pub fn fill(&self, b: &mut Builder, register: usize, slots: &[Slot]) -> Result<()> {
        let (array, addresses) = self.problem.in_array(b, register, slots)?;
        let values = b.load(array, &addresses);
        self.set(b, register, slots, &values);
        Ok(())
    }

    /// Stores a register in its array.
    pub fn drain(&self, b: &mut Builder, register: usize, slots: &[Slot]) -> Result<()> {
        let (values, (array, addresses)) = (self.get(b, register, slots), self.problem.in_array(b, register, slots)?);
        b.store(array, &addresses, &values);
        Ok(())
    }

    /// Does all that the source does in front of the loops.
    fn start(&self, b: &mut Builder, slots: &[Slot]) -> Result<()> {
        let form = &self.problem.plan.form;
        for (index, register) in form.state.registers.iter().enumerate() {
            if matches!(register.role, Role::Carried { fills: true, .. }) {
                self.fill(b, index, slots)?;
            }
        }
        self.statements(b, &form.phases.before, slots)
    }

    /// Does all that is left when the loops have given their `results`.
    pub fn finish(&self, b: &mut Builder, slots: &[Slot], results: &Carried) -> Result<()> {
        let form = &self.problem.plan.form;
        if form.state.reorders {
            self.start(b, slots)?;
            self.add_results(b, slots, results)?;
        } else {
            self.statements(b, &form.state.setup, slots)?;
            form.state.carried().zip(results).for_each(|(register, values)| self.set(b, register, slots, values));
        }
        self.statements(b, &form.phases.after, slots)?;
        for (index, register) in form.state.registers.iter().enumerate() {
            if matches!(register.role, Role::Carried { drains: true, .. }) {
                self.drain(b, index, slots)?;
            }
        }
        Ok(())
    }

    fn add_results(&self, b: &mut Builder, slots: &[Slot], results: &Carried) -> Result<()> {
        let plan = self.problem.plan;
        // Without an iteration the result is an identity, but a factor could make something else of it.
        let is_scaled = plan.product.as_ref().is_some_and(|product| product.negated || !product.factors.is_empty());
        let condition = if is_scaled { plan.form.has_loop.clone() } else { Formula::always() };
        let condition = condition.to_expr(&Formula::always())?;
        for (has_loop, slots) in partition(slots, |slot| b.truth(&condition, &slot.locals)) {
            b.when(has_loop, |b| -> Result<()> {
                for (register, results) in plan.form.state.carried().zip(results) {
                    let own = &plan.form.state.registers[register];
                    let Role::Carried { operation: Some(operation), .. } = own.role else { continue };
                    let parts = self.scaled(b, &slots, slots.iter().map(|slot| results[slot.index]).collect())?;
                    let olds = self.get(b, register, &slots);
                    let combine = |(old, part): (Value, Value)| {
                        let old = convert(b, old, part.ty(&b.rw));
                        let new = arith::combine(&mut b.rw, operation.kind, old, part);
                        convert(b, new, own.ty)
                    };
                    let news = olds.into_iter().zip(parts).map(combine).collect_vec();
                    self.set(b, register, &slots, &news);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Sums of products, with the factors and the sign that were taken out of them.
    fn scaled(&self, b: &mut Builder, slots: &[Slot], mut sums: Vec<Value>) -> Result<Vec<Value>> {
        let plan = self.problem.plan;
        let Some(product) = &plan.product else { return Ok(sums) };
        for &factor in &product.factors {
            let factors = match factor {
                Factor::Invariant(value) => vec![self.problem.homes.invariants.get(value); slots.len()],
                Factor::Held(register) if plan.form.state.registers[register].role == Role::Held => {
                    let (array, addresses) = self.problem.in_array(b, register, slots)?;
                    b.load(array, &addresses)
                }
                Factor::Held(register) => self.get(b, register, slots),
            };
            for (sum, factor) in sums.iter_mut().zip(factors) {
                let factor = convert(b, factor, product.sum);
                *sum = arith::MulF::build(&mut b.rw, *sum, factor, FastMath::NONE).result(&b.rw);
            }
        }
        let signed = |sum| if product.negated { arith::NegF::emit(&mut b.rw, sum) } else { sum };
        Ok(sums.into_iter().map(signed).collect())
    }

    /// Calls `each` on the thread's share of the tile, neighbouring threads taking neighbouring columns. It is told
    /// whether the points are active.
    fn over_tile(
        &self,
        b: &mut Builder,
        block: &Block,
        each: impl Fn(&mut Builder, &Batch, bool) -> Result<()>,
    ) -> Result<()> {
        let (form, model, shape) = (&self.problem.plan.form, self.problem.homes.model, block.shape);
        let actions = form.phases.outer().map(|index| model.statements[form.body.statements[index].id].actions.len());
        let affordable = MOST_ACTIONS / (actions.sum::<usize>() as i64 + 4);
        let (threads, points) = (shape.threads(), shape.points_per_thread());
        let together = (1 << affordable.max(1).ilog2()).min(MOST_POINTS).min((points / 4).max(4)).min(points);

        let batch = |b: &mut Builder, first: &Linear, count: i64| -> Result<(Batch, Truth)> {
            let (mut batch, mut all) = (Batch { slots: Vec::new(), places: Vec::new() }, Truth::Known(true));
            for index in 0..count {
                let point = &(&(first + index) * threads) + &block.thread;
                let mut place =
                    <[Linear; 2]>::try_from(b.unravel(&point, &shape.tile.map(Linear::from))).expect("two sides");
                if shape.tile[ROWS] == 1 {
                    place = [0.into(), point];
                }
                let locals = [ROWS, COLUMNS].map(|side| block.windows[side].locals(b, &place[side])).concat();
                let slot = Slot { index: index as usize, locals };
                let is_active = self.problem.is_active(b, &slot)?;
                all = b.and(all, is_active);
                batch.slots.push(slot);
                batch.places.push(place);
            }
            // Only the columns of one row can be further right than the last point's.
            let last = batch.places.iter().rev().take((shape.tile[COLUMNS] / threads).max(1) as usize);
            for (window, offset) in last.flat_map(|place| block.windows.iter().zip(place)) {
                let is_inside = window.contains(b, offset);
                all = b.and(all, is_inside);
            }
            Ok((batch, all))
        };
        b.rolled((&0.into(), &(points / together - 1).into()), |b, round| {
            let first = &round * together;
            let (whole, all_active) = batch(b, &first, together)?;
            let one_by_one = |b: &mut Builder, point: Linear| -> Result<()> {
                let (one, is_active) = batch(b, &point, 1)?;
                b.branch(is_active, &[], |b, is_active| each(b, &one, is_active).map(|()| Vec::new())).map(drop)
            };
            b.branch(all_active, &[], |b, all_active| {
                let last = &first + (together - 1);
                if all_active { each(b, &whole, true) } else { b.rolled((&first, &last), one_by_one) }
                    .map(|()| Vec::new())
            })
            .map(drop)
        })
    }

    fn results(&self, b: &mut Builder, block: &Block, batch: &Batch) -> Carried {
        block.results(b, &batch.places).into_iter().map(|(tile, addresses)| b.load(tile, &addresses)).collect()
    }

    /// Puts the values that the loops start from in the tile of results. Inactive points start from zero.
    pub fn start_tile(&self, b: &mut Builder, block: &Block) -> Result<()> {
        let state = &self.problem.plan.form.state;
        self.over_tile(b, block, |b, batch, is_active| {
            if is_active {
                self.start(b, &batch.slots)?;
            }
            for (register, (tile, addresses)) in state.carried().zip(block.results(b, &batch.places)) {
                let values = if is_active {
                    self.get(b, register, &batch.slots)
                } else {
                    vec![b.zero(state.registers[register].ty)]
                };
                b.store(tile, &addresses, &values);
            }
            Ok(())
        })
    }

    pub fn finish_tile(&self, b: &mut Builder, block: &Block) -> Result<()> {
        self.over_tile(b, block, |b, batch, is_active| {
            b.when(Truth::Known(is_active), |b| {
                let results = self.results(b, block, batch);
                self.finish(b, &batch.slots, &results)
            })
        })
    }

    /// Leaves the results of one part of a split loop for [`combine_parts`].
    pub fn save_tile(&self, b: &mut Builder, block: &Block, split: &Split, part: &Linear) -> Result<()> {
        let [rows, columns] = &self.problem.totals;
        let mut first = part.clone();
        for (offset, count) in
            izip!(&block.batch, counts(&self.problem.batch)).chain([(&block.windows[ROWS].first, rows.clone())])
        {
            first = &b.multiply(&first, &count) + offset;
        }
        self.over_tile(b, block, |b, batch, is_active| {
            b.when(Truth::Known(is_active), |b| {
                let start = &block.windows[COLUMNS].first;
                let address = |[r, c]: &[Linear; 2]| vec![&(&b.multiply(&(&first + r), columns) + start) + c];
                let addresses = batch.places.iter().map(address).collect_vec();
                for (&partial, values) in split.partials.iter().zip(self.results(b, block, batch)) {
                    b.store(Buffer::new(partial, Kind::Plain), &addresses, &values);
                }
                Ok(())
            })
        })
    }
}

/// Launches a kernel that combines the parts of a split loop in their order, and finishes each point.
pub fn combine_parts(b: &mut Builder, problem: &Problem, split: &Split) -> Result<()> {
    let (state, ranges) = (&problem.plan.form.state, [&problem.batch[..], &problem.sides.concat()].concat());
    let points = volume(b, &ranges);
    let shape =
        BlockShape { threads: vec![COMBINING_THREADS], private: Ends::buffers(b, problem), ..BlockShape::default() };
    let blocks = b.parts(&points, &COMBINING_THREADS.into());
    b.launch(&[blocks], &shape, |b, running| {
        let window = Window::new(b, &ranges, &points, &running.block[0] * COMBINING_THREADS, COMBINING_THREADS);
        let slot = Slot { index: 0, locals: window.locals(b, &running.thread[0]) };
        let (is_inside, is_active) = (window.contains(b, &running.thread[0]), problem.is_active(b, &slot)?);
        let is_wanted = b.and(is_inside, is_active);
        b.when(is_wanted, |b| {
            let load = |b: &mut Builder, part: &Linear| {
                let address = [vec![&(&b.multiply(part, &points) + &window.first) + &running.thread[0]]];
                split
                    .partials
                    .iter()
                    .map(|&partial| b.load(Buffer::new(partial, Kind::Plain), &address)[0])
                    .collect_vec()
            };
            let firsts = load(b, &0.into());
            let totals = b.fold((&1.into(), &split.count), &1.into(), &firsts, |b, part, totals| -> Result<_> {
                let parts = load(b, &part);
                let combine = |(register, &total, part): (usize, &Value, Value)| match state.registers[register].role {
                    Role::Carried { operation: Some(operation), .. } => {
                        arith::combine(&mut b.rw, operation.kind, total, part)
                    }
                    _ => unreachable!("only reductions are split"),
                };
                Ok(izip!(state.carried(), totals, parts).map(combine).collect())
            })?;
            let registers = running.private.iter().map(|&buffer| Buffer::new(buffer, Kind::Registers)).collect_vec();
            let results = totals.into_iter().map(|total| vec![total]).collect();
            Ends { problem, registers: &registers }.finish(b, &[slot], &results)
        })
    })
}
