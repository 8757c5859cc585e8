//! Plans a contraction as packed panels and a micro-kernel, whatever its statements compute.
//!
//! The kernel keeps a few rows by a few vectors of points in registers. All that the loops compute from the columns'
//! operands alone is done once, while a panel is packed, and likewise for the rows. Each point still runs its
//! iterations in order, so the result is exact.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::prelude::{Type, Value};

use super::arrange::{Around, Arranger, SHORT_LOOP};
use super::group::Group;
use super::tasks::Work;
use super::tree::{self, Carries, Element, Loop, Node, Run, Span};
use crate::contraction::form::{COLUMNS, Dim, Form, ROWS, fixed_volume, vars};
use crate::isl::{Expr, Formula, Term, Var};
use crate::kernel::Body;
use crate::model::{Access, Action, ArrayId, Statement};
use crate::refusal::Result;
use crate::schedule::{Kernel, Place};

const MOST_ROWS: i64 = 6;

pub struct Contraction {
    /// Whether there is a point, and whether it has an iteration.
    pub runs: Expr,
    pub has_loop: Expr,
    /// Each value of these has tiles of its own.
    pub batch: Vec<Range>,
    pub rows: Range,
    pub columns: Range,
    /// The columns of one row, if rows differ in them.
    pub row_columns: Option<Span>,
    /// The outermost is cut into blocks.
    pub loops: Vec<Range>,
    pub shape: Shape,
    pub origin: Origin,
    pub column_packing: Option<Packing>,
    pub row_packing: Option<Packing>,
    pub kernel: Vec<Run>,
    pub registers: Vec<Register>,
    /// The buffers that hold a temporary for each point of a tile.
    pub scratch: Vec<ArrayId>,
    /// What the points do before their loops and after them, as loops over the rows and columns.
    pub edges: [Vec<Node>; 2],
    /// `None` if it is one thread's.
    pub work: Option<Work>,
}

pub struct Range {
    pub var: Var,
    pub span: Span,
}

/// The points of the micro-kernel.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: i64,
    pub vectors: i64,
    pub lanes: i64,
}

/// The variables that buffers are indexed from.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The first row and column of the micro-kernel, and which panel of the tile that is.
    pub row: Var,
    pub column: Var,
    pub panel: Var,
    /// The first iteration of the block.
    pub iteration: Var,
    /// The first row and column that the scratch buffers hold.
    pub scratch: [Var; 2],
}

/// A statement that computes what the kernel needs of one side, and stores it in panels.
pub struct Packing {
    pub run: Run,
    pub buffers: Vec<ArrayId>,
    /// Whether the operands are contiguous along the loop, and not along the side.
    pub follows_loop: bool,
}

/// An element that each point has in a register during its loops.
pub struct Register {
    pub element: Element,
    pub fills: bool,
    pub drains: bool,
}

/// Which of the kernel's two dimensions a value follows. One that depends on a register follows both.
type Follows = [bool; 2];

impl Range {
    fn of(dim: &Dim, known: &Formula) -> Result<Self> {
        Ok(Self { var: dim.var, span: Span::of(&dim.contains(), dim.var, known)? })
    }
}

impl Arranger<'_> {
    pub fn is_contraction(&mut self, group: &Group) -> Result<bool> {
        Ok(self.form(group)?.is_some())
    }

    pub fn contraction(&mut self, group: &Group, around: Around) -> Result<Option<Contraction>> {
        let Some((form, statements)) = self.form(group)? else { return Ok(None) };
        let [Some((row, outer_rows)), Some((column, outer_columns))] =
            form.sides.each_ref().map(|side| side.split_last())
        else {
            return Ok(None);
        };
        let (batch, active) =
            (form.batch.iter().chain(outer_rows).chain(outer_columns).collect_vec(), &form.body.active);
        let known = &group.known & &form.runs;
        let [row_var, column_var, panel, iteration, first_row, first_column] = [(); 6].map(|()| Var::fresh());
        let origin = Origin { row: row_var, column: column_var, panel, iteration, scratch: [first_row, first_column] };
        let point = [row.var, column.var];
        let (statements, scratch) = self.with_scratch(statements, point, origin)?;
        let mut edges = [Vec::new(), Vec::new()];
        for (edge, phase) in edges.iter_mut().zip([&form.phases.before, &form.phases.after]) {
            let in_batch = &known & &Formula::all(batch.iter().map(|dim| dim.contains()));
            let (in_rows, in_columns) = (active.exists(&[column.var]), &in_batch & active);
            let run = |&index: &usize| Run::new(statements[index].clone(), &in_columns).map(Node::Run);
            if !phase.is_empty() {
                let body = phase.iter().map(run).try_collect()?;
                let columns = Loop::new(column.var, active, &(&in_batch & &in_rows), Carries::Nothing, body)?;
                edge.push(Node::Loop(Loop::new(
                    row.var,
                    &in_rows,
                    &in_batch,
                    Carries::Nothing,
                    vec![Node::Loop(columns)],
                )?));
            }
        }

        let mut inner = form.phases.inner.iter().map(|&index| statements[index].clone()).collect_vec();
        inner.iter_mut().for_each(|statement| statement.domain = Formula::always());
        let outside = form.phases.outer().flat_map(|index| &statements[index].accesses).map(|a| a.array).collect_vec();
        let registers = self.registers(&inner, point, &vars(&form.loops), |array| {
            outside.contains(&array) || !scratch.contains(&array)
        })?;
        let loops: Vec<_> = form.loops.iter().map(|dim| Range::of(dim, &known)).try_collect()?;
        let mut packings = [None, None];
        for side in [ROWS, COLUMNS] {
            packings[side] = self.pack(&mut inner, side, point, &form.loops, origin, &registers)?;
        }
        let [row_packing, column_packing] = packings;
        let Some(shape) = self.shape(&registers, column_packing.as_ref(), column.fixed) else { return Ok(None) };
        let for_row = &known & &active.exists(&[column.var]);
        Ok(Some(Contraction {
            runs: form.runs.to_expr(&group.known)?,
            has_loop: form.has_loop.exists(&form.body.point).to_expr(&known)?,
            batch: batch.iter().map(|dim| Range::of(dim, &known)).try_collect()?,
            rows: Range::of(row, &known)?,
            columns: Range::of(column, &known)?,
            row_columns: (!form.is_box).then(|| Span::of(active, column.var, &for_row)).transpose()?,
            kernel: inner.into_iter().map(|statement| Run::new(statement, &known)).try_collect()?,
            work: (!around.has_threads).then(|| Work::of(group)).transpose()?,
            loops,
            shape,
            origin,
            column_packing,
            row_packing,
            registers,
            scratch,
            edges,
        }))
    }

    /// The group's form, if it has one, and its statements in terms of the form's variables.
    fn form(&mut self, group: &Group) -> Result<Option<(Form, Vec<Statement>)>> {
        if group.height() < 3 {
            return Ok(None);
        }
        let choices = self.choices(group)?.into_iter().filter(|(_, carries)| *carries == Carries::Nothing);
        let free = choices.map(|(pick, _)| pick).sorted().collect_vec();
        if free.len() < 2 || free.len() == group.height() {
            return Ok(None);
        }
        let mut kernel = Kernel { statements: Default::default(), point: Var::many(free.len()), relay: None };
        let mut private = Vec::new();
        for (&key, member) in &group.members {
            let statement = Statement { iterators: group.open(key).to_vec(), ..member.statement.clone() };
            let point = free.iter().map(|pick| group.picked(pick, key).into()).collect();
            kernel.statements.insert(self.model.add_statements([statement])[0], Place { launch: Vec::new(), point });
            private.extend(group.open_temporaries(self.model, key)?.iter().map(|access| access.array));
        }
        let Some(mut form) = Form::of(self.ir, self.model, &Body::new(self.model, &kernel, &[])?, &private)? else {
            return Ok(None);
        };
        let statements = form.body.statements.iter().map(|local| Statement {
            iterators: [&form.body.point[..], &local.loops].concat(),
            domain: local.domain.clone(),
            ..self.model.statements[local.id].substitute(&local.fixed)
        });
        let statements = statements.collect_vec();
        let Some(row) = form.sides[ROWS].last() else { return Ok(None) };
        for result in form.state.carried().map(|register| &form.state.registers[register].element) {
            if !self.model.arrays[result.array].is_scalar() && result.is_contiguous_along(row.var)? {
                form.sides.reverse();
                break;
            }
        }

        let (active, is_flat) = (&form.body.active, form.body.point.len() == 2);
        let is_short = |dims: &[Dim]| fixed_volume(dims).is_some_and(|count| count <= SHORT_LOOP);
        let is_suited = form.ragged.is_none()
            && (form.is_box || is_flat && active.cases()? == 1 && !active.has_strides()?)
            && !is_short(&form.loops)
            && form.sides[COLUMNS].last().is_some_and(|column| !is_short(std::slice::from_ref(column)))
            && form.phases.inner.iter().all(|&index| tree::is_plain(&statements[index], self.ir));
        let (Some(row), Some(column), true) = (form.sides[ROWS].last(), form.sides[COLUMNS].last(), is_suited) else {
            return Ok(None);
        };
        let is_band = !form.is_box && Span::of(active, column.var, &group.known)?.is_band(&[row.var]);
        Ok((!is_band).then_some((form, statements)))
    }

    /// The statements with each point's temporaries in buffers, and those buffers.
    fn with_scratch(
        &mut self,
        mut statements: Vec<Statement>,
        point: [Var; 2],
        origin: Origin,
    ) -> Result<(Vec<Statement>, Vec<ArrayId>)> {
        let mut buffers = FxHashMap::default();
        let subscripts = [0, 1].map(|side| &Term::from(point[side]) - &origin.scratch[side].into());
        for statement in &mut statements {
            for access in &mut statement.accesses {
                let old = &self.model.arrays[access.array];
                if old.is_scalar() && access.involves_any(&statement.iterators)? {
                    if !buffers.contains_key(&access.array) {
                        buffers.insert(access.array, self.buffer(old.element, 2, access)?);
                    }
                    access.array = buffers[&access.array];
                    access.subscripts = subscripts.clone().map(Some).to_vec();
                }
            }
        }
        Ok((statements, buffers.into_values().sorted().collect()))
    }

    /// An array whose sizes are chosen as the program runs.
    fn buffer(&mut self, ty: Type, rank: usize, like: &Access) -> Result<ArrayId> {
        let (bytes, shape) = (ty.byte_width(self.ir).unwrap_or(8) as i64, Var::many(rank).into_iter().map(Term::from));
        Ok(self.model.add_temporary((ty, bytes), 0, shape.collect(), like.loc)?)
    }

    /// The elements that differ from point to point and stay the same along the loops. Those of an array that is not
    /// `observed` live only in their registers.
    fn registers(
        &self,
        inner: &[Statement],
        point: [Var; 2],
        loops: &[Var],
        observed: impl Fn(ArrayId) -> bool,
    ) -> Result<Vec<Register>> {
        let mut registers = Vec::<Register>::new();
        for access in inner.iter().flat_map(|statement| &statement.accesses) {
            if access.involves_any(&point[..1])? && access.involves_any(&point[1..])? && !access.involves_any(loops)? {
                let subscripts = access.known_subscripts().map(Term::to_expr).try_collect()?;
                let (element, fills) = (Element { array: access.array, subscripts }, observed(access.array));
                match registers.iter_mut().find(|register| register.element == element) {
                    Some(register) => register.drains |= fills && access.writes,
                    None => registers.push(Register { element, fills, drains: fills && access.writes }),
                }
            }
        }
        Ok(registers)
    }

    /// As many rows as leave registers for one row of operands. `None` if too few do.
    fn shape(&self, registers: &[Register], columns: Option<&Packing>, width: Option<i64>) -> Option<Shape> {
        let widest = registers.iter().map(|register| self.model.arrays[register.element.array].element_bytes).max()?;
        let (lanes, available) = (self.processor.lanes(widest), self.processor.vector_registers);
        let (operands, kept) =
            (columns?.buffers.len() as i64, registers.iter().filter(|r| r.fills).count().max(1) as i64);
        let needed = width.map_or(i64::MAX, |width| (width + lanes - 1) / lanes);
        let vectors = (available / 8 / operands.max(kept)).clamp(1, needed.max(1));
        let rows = ((available - 2 - vectors * operands) / (vectors * kept)).min(if vectors == 1 {
            2 * MOST_ROWS
        } else {
            MOST_ROWS
        });
        (rows >= 2).then_some(Shape { rows, vectors, lanes })
    }

    /// Moves what the statements compute from one side alone to a statement of its own, and has them load the results.
    /// The rows' operands stay where they are if that serves as well.
    fn pack(
        &mut self,
        inner: &mut [Statement],
        side: usize,
        point: [Var; 2],
        loops: &[Dim],
        origin: Origin,
        registers: &[Register],
    ) -> Result<Option<Packing>> {
        let mut packing = Statement { actions: Vec::new(), accesses: Vec::new(), ..inner[0].clone() };
        // A value that repeats an earlier one shares its panels.
        let (mut wanted, mut repeats) = (Vec::new(), FxHashMap::<Value, Value>::default());
        let mut loaded = Vec::<Value>::new();
        for statement in inner.iter() {
            let (follows, mut own) = (self.follows(statement, point, registers)?, FxHashSet::default());
            for action in &statement.actions {
                let (inputs, outputs) = self.values_of(action);
                if outputs.first().is_some_and(|output| !follows[output][1 - side]) {
                    own.extend(outputs.into_iter().filter(|output| follows[output][side]));
                    packing.actions.push(match *action {
                        Action::Load { access, result } => {
                            let earlier = statement.accesses[access].position_among(&packing.accesses)?;
                            repeats.extend(earlier.map(|earlier| (result, loaded[earlier])));
                            loaded.push(result);
                            packing.accesses.push(statement.accesses[access].clone());
                            Action::Load { access: packing.accesses.len() - 1, result }
                        }
                        ref other => other.clone(),
                    });
                } else {
                    wanted.extend(inputs.into_iter().filter(|input| own.contains(input)));
                }
            }
        }
        let (wanted, innermost) = (wanted.into_iter().unique().collect_vec(), loops[loops.len() - 1].var);
        let Some(like) = packing.accesses.first().cloned().filter(|_| !wanted.is_empty()) else { return Ok(None) };
        let mut reads = packing.accesses.iter().map(|read| read.is_contiguous_along(point[side]));
        let follows_loop = !reads.fold_ok(false, |any, one| any || one)? && loops.len() == 1;
        let only_loads = packing.actions.iter().all(|action| matches!(action, Action::Load { .. }));
        if side == ROWS && (loops.len() > 1 || only_loads && like.is_contiguous_along(innermost)?) {
            return Ok(None);
        }

        let mut subscripts = vec![&Term::from(loops[0].var) - &origin.iteration.into()];
        subscripts.extend(loops[1..].iter().map(|dim| &Term::from(dim.var) - &dim.contains().minimum(dim.var)));
        subscripts.push(&Term::from(point[side]) - &[origin.row, origin.column][side].into());
        match side {
            COLUMNS => subscripts.insert(0, origin.panel.into()),
            _ if follows_loop => subscripts.reverse(),
            _ => {}
        }
        let original = |value: &Value| *repeats.get(value).unwrap_or(value);
        let is_storable = |ty: Type| ty != Type::INDEX && matches!(ty.bit_width(self.ir), Some(8 | 16 | 32 | 64));
        if !wanted.iter().all(|value| is_storable(value.ty(self.ir))) {
            return Ok(None);
        }
        let mut buffers = IndexMap::new();
        for value in wanted.iter().map(original).unique() {
            buffers.insert(value, self.buffer(value.ty(self.ir), subscripts.len(), &like)?);
            packing.actions.push(Action::Store { access: packing.accesses.len(), value });
            packing.accesses.push(Access::new(buffers[&value], true, subscripts.clone(), like.loc));
        }
        for &value in &wanted {
            let buffer = buffers[&original(&value)];
            for statement in inner.iter_mut() {
                if let Some(position) =
                    statement.actions.iter().position(|action| self.values_of(action).1.contains(&value))
                {
                    statement
                        .actions
                        .insert(position + 1, Action::Load { access: statement.accesses.len(), result: value });
                    statement.accesses.push(Access::new(buffer, false, subscripts.clone(), like.loc));
                }
            }
        }
        let buffers = buffers.into_values().collect();
        inner.iter_mut().chain([&mut packing]).for_each(|statement| self.prune(statement));
        Ok(Some(Packing { run: Run::new(packing, &Formula::always())?, buffers, follows_loop }))
    }

    fn follows(
        &self,
        statement: &Statement,
        point: [Var; 2],
        registers: &[Register],
    ) -> Result<FxHashMap<Value, Follows>> {
        let mut follows = FxHashMap::<Value, Follows>::default();
        for action in &statement.actions {
            let (inputs, outputs) = self.values_of(action);
            let mut sides = [false; 2];
            for side in [ROWS, COLUMNS] {
                sides[side] = match action {
                    &Action::Load { access, .. } => {
                        let access = &statement.accesses[access];
                        let is_kept = registers.iter().any(|r| r.element.array == access.array && !r.fills);
                        is_kept || access.involves_any(&[point[side]])?
                    }
                    Action::Index { term, .. } => term.involves(point[side])?,
                    _ => inputs.iter().any(|input| follows.get(input).is_some_and(|sides| sides[side])),
                };
            }
            follows.extend(outputs.into_iter().map(|output| (output, sides)));
        }
        Ok(follows)
    }

    /// What an action uses, and what it gives.
    fn values_of(&self, action: &Action) -> (Vec<Value>, Vec<Value>) {
        match *action {
            Action::Load { result, .. } | Action::Index { result, .. } => (Vec::new(), vec![result]),
            Action::Store { value, .. } | Action::Accumulate { value, .. } => (vec![value], Vec::new()),
            Action::Copy { result, value } => (vec![value], vec![result]),
            Action::Initialise { .. } => (Vec::new(), Vec::new()),
            Action::Op { op, .. } => (op.operands(self.ir).to_vec(), op.results(self.ir).to_vec()),
        }
    }

    /// Drops the actions whose results are not used, or are given again before they are.
    fn prune(&self, statement: &mut Statement) {
        let mut used = FxHashSet::default();
        for position in (0..statement.actions.len()).rev() {
            let (inputs, outputs) = self.values_of(&statement.actions[position]);
            if outputs.is_empty() || outputs.iter().filter(|output| used.remove(*output)).count() > 0 {
                used.extend(inputs);
            } else {
                statement.actions.remove(position);
            }
        }
    }
}
