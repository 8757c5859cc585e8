//! One row of every node, for the points of a thread's patch.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;
use terrace_base::memref;
use terrace_core::prelude::{Mapping, Op, Value};
use terrace_gpu::{self as gpu, ShuffleMode};

use super::block::Block;
use super::flow::{Node, NodeId, Purpose, Use, VersionId, Work};
use super::windows::{Cell, Passed, Windows};
use super::words::{self, Word};
use super::{X, Y, Z, axes};
use crate::emit::builder::Key;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Result, Term, Var};
use crate::kernel::device::WARP;
use crate::model::{Access, Action};
use crate::stencil::{FieldId, RegionId, Stage, Stencil, Touch};

/// A value for each point of the patch.
type Column = Vec<Value>;

pub struct Iteration<'a> {
    pub block: &'a Block<'a>,
    pub windows: &'a Windows,
    /// Counts from zero.
    pub number: Linear,
    /// The row of the nodes without lag, from the block's first.
    pub row: Linear,
    /// Which of the pass's steps is the first of the flow. It is negative if some are skipped.
    pub first_step: Linear,
    /// Each cell, at each age, that the thread has.
    pub values: FxHashMap<(Cell, i64), Value>,
    /// The versions whose newest rows have gone to shared memory since the last barrier.
    pub unfenced: Vec<VersionId>,
}

impl Iteration<'_> {
    /// Runs all nodes. `load` gives the thread's patch of a field, at some lag.
    pub fn run(&mut self, b: &mut Builder, mut load: impl FnMut(&mut Builder, FieldId, i64) -> Column) -> Result<()> {
        for (id, node) in self.windows.nodes(&self.block.shape.flow) {
            let columns = match node.work {
                Work::Load(field) => vec![load(b, field, node.lag)],
                Work::Stage { stage, step } => self.stage(b, id, &self.block.sweeps.stencil.stages[stage], step)?,
            };
            for (&version, column) in node.results.iter().zip(columns) {
                let cells = self.windows.patch.points().map(|(y, x)| (Cell { version, y, x }, 0));
                self.values.extend(cells.zip(column));
                self.publish(b, version);
            }
        }
        Ok(())
    }

    /// The newest row of a version.
    pub fn newest(&self, version: VersionId) -> Column {
        self.windows.patch.points().map(|(y, x)| self.values[&(Cell { version, y, x }, 0)]).collect()
    }

    pub fn get(&mut self, b: &mut Builder, cell: Cell, age: i64) -> Value {
        if !self.values.contains_key(&(cell, age)) {
            if self.windows.patch.has_column(cell.x) {
                self.receive(b, cell, age);
            } else {
                self.shuffle(b, cell, age);
            }
        }
        self.values[&(cell, age)]
    }

    /// The lanes at the ends of a tile get other values than they ask for, which only its halo sees.
    fn shuffle(&mut self, b: &mut Builder, cell: Cell, age: i64) {
        let width = self.windows.patch.width;
        let (own, lanes) = (self.get(b, Cell { x: cell.x.rem_euclid(width), ..cell }, age), cell.x.div_euclid(width));
        let (mode, distance, all) =
            (if lanes < 0 { ShuffleMode::Up } else { ShuffleMode::Down }, lanes.abs().word(b), WARP.word(b));
        let shuffled = gpu::Shuffle::build(&mut b.rw, mode, own, distance, all).shuffled(&b.rw);
        self.values.insert((cell, age), shuffled);
    }

    /// The slot that a passed row has in the iteration that is `ahead` of this one.
    fn exchange_slot(&self, b: &mut Builder, passed: Passed, ahead: i64) -> Linear {
        let (shape, parity) = (self.block.shape, b.modulo(&(&self.number + ahead), &2.into()));
        let before = self
            .windows
            .passed_of(&shape.flow, shape.flow.versions[passed.version].field)
            .take_while(|&&other| other != passed);
        &parity + 2 * before.count() as i64
    }

    /// Rows that are not needed at once go out an iteration early, so that its one barrier serves them all.
    fn publish(&mut self, b: &mut Builder, version: VersionId) {
        let Some(exchange) = self.block.exchanges[self.block.shape.flow.versions[version].field] else { return };
        for &passed in self.windows.passed.iter().filter(|passed| passed.version == version) {
            let ahead = passed.age.min(1);
            let row = (0..self.windows.patch.width)
                .map(|x| self.values[&(Cell { version, y: passed.y, x }, passed.age - ahead)]);
            let (row, slot) = (row.collect_vec(), self.exchange_slot(b, passed, ahead));
            b.store(exchange, &self.block.row_in_exchange(&slot, &self.block.thread_row), &row);
            self.unfenced.extend((ahead == 0).then_some(version));
        }
    }

    fn receive(&mut self, b: &mut Builder, Cell { version, y, .. }: Cell, age: i64) {
        let (Block { shape, exchanges, thread_row, .. }, height) = (self.block, self.windows.patch.height);
        let Some(exchange) = exchanges[shape.flow.versions[version].field] else { return };
        if age == 0 && self.unfenced.contains(&version) {
            gpu::Barrier::build(&mut b.rw);
            self.unfenced.clear();
        }
        let slot = self.exchange_slot(b, Passed { version, y: y.rem_euclid(height), age }, 0);
        let sender = b.modulo(&(thread_row + y.div_euclid(height)), &shape.thread_rows.into());
        let row = b.load(exchange, &self.block.row_in_exchange(&slot, &sender));
        self.values.extend((0..).zip(row).map(|(x, value)| ((Cell { version, y, x }, age), value)));
    }

    fn column(&mut self, b: &mut Builder, node: NodeId, used: &Use) -> Column {
        let (age, Use { version, offset, .. }) = (self.block.shape.flow.age(node, used), *used);
        let cells = self.windows.patch.points().map(|(y, x)| Cell { version, y: y + offset[Y], x: x + offset[X] });
        cells.map(|cell| self.get(b, cell, age)).collect()
    }

    /// The points in the region take `inside`, and the others `outside`.
    fn merge(
        &self,
        b: &mut Builder,
        (region, runs): (RegionId, Truth),
        lag: i64,
        inside: &[Value],
        outside: &[Value],
    ) -> Column {
        let row = words::narrow(b, &self.row);
        let row = words::subtract(b, row, lag);
        let slab = self.block.slabs[region];
        let has_row = slab.has_row(b, row);
        let has_row = b.and(has_row, runs);
        let bits = words::select(b, has_row, slab.bits, 0);
        let choose = |(bit, (&inside, &outside))| {
            let is_inside = words::has_bit(b, bits, bit);
            words::select(b, is_inside, inside, outside)
        };
        (0..).zip(inside.iter().zip(outside)).map(choose).collect()
    }

    /// Whether the pass has this step of the flow.
    fn runs(&self, b: &mut Builder, step: i64) -> Truth {
        let (step, steps) = (words::narrow(b, &(&self.first_step + step)), words::narrow(b, &self.block.pass.steps));
        words::is_within(b, step, 0, steps)
    }

    fn computes(&self, stage: &Stage) -> bool {
        self.windows.is_masked || self.block.sweeps.stencil.regions[stage.region].is_bulk
    }

    /// A column for each result of the node.
    fn stage(&mut self, b: &mut Builder, id: NodeId, stage: &Stage, step: i64) -> Result<Vec<Column>> {
        let shape = self.block.shape;
        let node = &shape.flow.nodes[id];
        let mut written = if self.computes(stage) { self.evaluate(b, id, stage, step)? } else { FxHashMap::default() };
        let mut columns = Vec::new();
        for &result in &node.results {
            let field = shape.flow.versions[result].field;
            let kept = node.uses.iter().find(|used| used.purpose == Purpose::Keep(result) && self.windows.has(used));
            columns.push(match (written.remove(&field), kept.map(|kept| self.column(b, id, kept))) {
                (Some(new), Some(old)) => {
                    let runs = self.runs(b, step);
                    self.merge(b, (stage.region, runs), node.lag, &new, &old)
                }
                (Some(only), None) | (None, Some(only)) => only,
                (None, None) => self.undefined(b, field),
            });
        }
        Ok(columns)
    }

    fn undefined(&self, b: &mut Builder, field: FieldId) -> Column {
        vec![b.zero(self.block.sweeps.elements[field].0); self.windows.patch.size() as usize]
    }

    /// What the stage's statement writes to each field.
    fn evaluate(
        &mut self,
        b: &mut Builder,
        id: NodeId,
        stage: &Stage,
        step: i64,
    ) -> Result<FxHashMap<FieldId, Column>> {
        let (Block { homes, sweeps, shape, .. }, points) = (self.block, self.windows.patch.size() as usize);
        let node = &shape.flow.nodes[id];
        let (mut columns, mut written) = (FxHashMap::<Value, Column>::default(), FxHashMap::default());
        let outer_loc = b.rw.loc;
        for action in &stage.statement.actions {
            let of = |value: Value| {
                columns.get(&value).cloned().unwrap_or_else(|| vec![homes.invariants.get(value); points])
            };
            match (action, action_access(action).map(|access| &stage.touches[access])) {
                (&Action::Load { access, result }, Some(Touch::Read(field, _))) => {
                    let column = self.read(b, id, access).unwrap_or_else(|| self.undefined(b, *field));
                    columns.insert(result, column);
                }
                (&Action::Load { access, result }, _) => {
                    _ = columns.insert(result, self.look_up(b, node, stage, step, &stage.statement.accesses[access])?);
                }
                (&Action::Store { value, .. }, Some(Touch::Write(field))) => _ = written.insert(*field, of(value)),
                (&Action::Copy { result, value }, _) => _ = columns.insert(result, of(value)),
                (Action::Index { result, term }, _) => {
                    let (expr, ty) = (term.to_expr()?, result.ty(&b.rw));
                    let points = self.coordinates(b, node, step);
                    let index = |locals: Vec<(Var, Linear)>| {
                        let index = b.index(&expr, &locals);
                        b.value_as(&index, ty)
                    };
                    columns.insert(*result, points.into_iter().map(index).collect());
                }
                (&Action::Op { op, .. }, _) => {
                    let results = copy_for_points(b, op, of, points);
                    columns.extend(op.results(&b.rw).iter().copied().zip(results));
                }
                _ => unreachable!("a stage has no reduction, and stores only to fields"),
            }
        }
        b.rw.loc = outer_loc;
        if let Some(only) = &stage.only {
            let (test, points) =
                (only.to_expr(&sweeps.stencil.regions[stage.region].points)?, self.coordinates(b, node, step));
            let has = points.iter().map(|locals| b.truth(&test, locals)).collect_vec();
            for (access, touch) in stage.touches.iter().enumerate().skip(stage.statement.accesses.len()) {
                if let Touch::Read(field, _) = touch
                    && let Some((new, old)) = written.get_mut(field).zip(self.read(b, id, access))
                {
                    izip!(new, old, &has).for_each(|(new, old, &has)| *new = words::select(b, has, *new, old));
                }
            }
        }
        Ok(written)
    }

    /// `None` if nothing has written the field.
    fn read(&mut self, b: &mut Builder, id: NodeId, access: usize) -> Option<Column> {
        let (node, mut all) = (&self.block.shape.flow.nodes[id], None::<Column>);
        for used in &node.uses {
            if let Purpose::Read { access: own, region } = used.purpose
                && own == access
                && self.windows.has(used)
            {
                let column = self.column(b, id, used);
                all = Some(match all {
                    Some(others) => self.merge(b, (region, Truth::Known(true)), node.lag, &column, &others),
                    None => column,
                });
            }
        }
        all
    }

    /// The time and the coordinates of each point.
    fn coordinates(&self, b: &mut Builder, node: &Node, step: i64) -> Vec<Vec<(Var, Linear)>> {
        let (Block { sweeps, pass, origin, lane, thread_row, .. }, patch) = (self.block, self.windows.patch);
        let time = (sweeps.stencil.time, &(&pass.time + &self.first_step) + step);
        let first = [
            &(&origin[Z] + &self.row) + -node.lag,
            &origin[Y] + &(thread_row * patch.height),
            &origin[X] + &(lane * patch.width),
        ];
        let locals = |(y, x)| {
            let mut point = [first[Z].clone(), &first[Y] + y, &first[X] + x];
            for (axis, coordinate) in point.iter_mut().enumerate().filter(|_| self.windows.is_masked) {
                *coordinate = &*coordinate + &self.block.around(b, axis, coordinate);
            }
            let along =
                sweeps.stencil.grid.iter().zip(axes(sweeps.rank())).map(|(&var, &axis)| (var, point[axis].clone()));
            along.chain([time.clone()]).collect()
        };
        patch.points().map(locals).collect()
    }

    /// Loads straight from an array that the nest does not write, and only elements that the program loads: a point
    /// outside the stage's region stands in for the nearest one inside. What is known already is not loaded again.
    fn look_up(&self, b: &mut Builder, node: &Node, stage: &Stage, step: i64, access: &Access) -> Result<Column> {
        let Block { homes, sweeps, grid, .. } = *self.block;
        let (bounds, source) = (&grid.regions[stage.region], homes.memref(access.array));
        let mut is_safe = b.compare(&bounds[X].first, Comparison::Below, &bounds[X].end);
        if access.involves_any(&[sweeps.stencil.time])? {
            let runs = self.runs(b, step);
            is_safe = b.and(is_safe, runs);
        }
        // A box may have none of a stage's points, as one square has only one colour.
        let Stencil { grid: vars, regions, .. } = &sweeps.stencil;
        let has_points = match &stage.only {
            Some(only) => b.formula(&only.exists(vars), &regions[stage.region].points.exists(vars))?,
            None => Truth::Known(true),
        };
        is_safe = b.and(is_safe, has_points);
        let subscripts: Vec<Expr> = access.known_subscripts().map(Term::to_expr).try_collect()?;
        let follows: Vec<_> = sweeps.stencil.grid.iter().map(|&var| access.involves_any(&[var])).try_collect()?;
        let mut addresses = Vec::new();
        for mut locals in self.coordinates(b, node, step) {
            for (((_, coordinate), &axis), &follows) in locals.iter_mut().zip(axes(sweeps.rank())).zip(&follows) {
                if follows && self.windows.is_masked {
                    let capped = b.min(coordinate, &(&bounds[axis].end + -1));
                    *coordinate = b.max(&capped, &bounds[axis].first);
                }
            }
            addresses.push(subscripts.iter().map(|subscript| b.index(subscript, &locals)).collect_vec());
        }

        let (guard, element) = (Linear::of(b.boolean(is_safe)), homes.model.arrays[access.array].element);
        let key = |address: &[Linear]| Key::Element(source, [address, std::slice::from_ref(&guard)].concat());
        let missing = addresses.iter().unique().filter(|address| b.recall(&key(address)).is_none()).collect_vec();
        let condition = if self.windows.is_masked { is_safe } else { has_points };
        let condition = if missing.is_empty() { Truth::Known(true) } else { condition };
        b.rw.loc = access.loc;
        let loaded = b.branch(condition, &vec![element; missing.len()], |b, is_safe| -> Result<_> {
            let load = |address: &&Vec<Linear>| {
                let indices = is_safe.then(|| b.values(address));
                indices.map(|indices| memref::load(&mut b.rw, source, &indices)).unwrap_or_else(|| b.zero(element))
            };
            Ok(missing.iter().map(load).collect())
        })?;
        missing.iter().zip(loaded).for_each(|(address, value)| b.remember(key(address), value));
        Ok(addresses.iter().filter_map(|address| b.recall(&key(address))).collect())
    }

    /// Makes the lookups that involve none of `changing`, so that the loop which follows finds them made.
    pub fn look_up_early(&self, b: &mut Builder, changing: &[Var]) -> Result<()> {
        let Block { sweeps, shape, .. } = *self.block;
        for (_, node) in self.windows.nodes(&shape.flow) {
            let Work::Stage { stage, step } = node.work else { continue };
            let stage = &sweeps.stencil.stages[stage];
            for (access, touch) in stage.statement.accesses.iter().zip(&stage.touches).filter(|_| self.computes(stage))
            {
                if matches!(touch, Touch::Lookup) && !access.involves_any(changing)? {
                    self.look_up(b, node, stage, step, access)?;
                }
            }
        }
        Ok(())
    }
}

fn action_access(action: &Action) -> Option<usize> {
    match *action {
        Action::Load { access, .. } | Action::Store { access, .. } => Some(access),
        _ => None,
    }
}

/// A column for each result of a pure op, which is copied once for each set of operands.
fn copy_for_points(b: &mut Builder, op: Op, column: impl Fn(Value) -> Column, points: usize) -> Vec<Column> {
    let inputs = op.operands(&b.rw).iter().copied().chain(op.captures(&b.rw)).collect_vec();
    let columns = inputs.iter().map(|&input| column(input)).collect_vec();
    let (mut results, mut copies) = (vec![Vec::new(); op.results(&b.rw).len()], FxHashMap::default());
    for point in 0..points {
        let copy =
            *copies.entry(columns.iter().map(|column| column[point]).collect_vec()).or_insert_with_key(|operands| {
                let mut mapping = Mapping::new();
                mapping.insert_all(&inputs, operands);
                b.rw.clone_op(op, &mut mapping)
            });
        results.iter_mut().zip(copy.results(&b.rw)).for_each(|(column, &value)| column.push(value));
    }
    results
}
