//! Plans a contraction as packed panels and a micro-kernel, whatever its statements compute.
//!
//! The kernel keeps a few rows by a few vectors of points in registers. All that the loops compute from the columns'
//! operands alone is done once, while a panel is packed, and likewise for the rows. Each point still runs its
//! iterations in order, so the result is exact.

use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::Type;

use super::arrange::{Around, Arranger, SHORT_LOOP};
use super::group::Group;
use super::packing::Packing;
use super::tasks::Work;
use super::tree::{self, Carries, Element, Loop, Node, Run, Span};
use crate::contraction::form::{COLUMNS, Dim, Form, ROWS, fixed_volume, vars};
use crate::isl::{Expr, Formula, Term, Var};
use crate::kernel::Body;
use crate::model::{Access, ArrayId, Statement};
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

/// An element that each point has in a register during its loops.
pub struct Register {
    pub element: Element,
    pub fills: bool,
    pub drains: bool,
}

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
        let Some(mut form) = Form::of(self.ir, self.model, &Body::new(self.model, &kernel, &[])?, &private, None)?
        else {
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
                    access.array = match buffers.entry(access.array) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => *new.insert(self.buffer(old.element, 2, access)?),
                    };
                    access.subscripts = subscripts.clone().map(Some).to_vec();
                }
            }
        }
        Ok((statements, buffers.into_values().sorted().collect()))
    }

    /// An array whose sizes are chosen as the program runs.
    pub fn buffer(&mut self, ty: Type, rank: usize, like: &Access) -> Result<ArrayId> {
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
}
