//! Goes through a function, gathers neighbouring nests into regions, and offloads each.

use itertools::Itertools;
use terrace_base::{func, memref};
use terrace_core::prelude::{Block, Diagnostic, Ir, Op, Point, Result, Value};

use crate::jscop::Exchange;
use crate::kernel::Choices;
use crate::model::{self, MemoryOp, Model, Parameter, SourceNest};
use crate::options::{Offload, Options};
use crate::parameters::Parameters;
use crate::planning::{self, PlannedNest};
use crate::refusal::Refusal;
use crate::region::Region;
use crate::report::NestReport;
use crate::{aliasing, emit, isl, openmp};

/// Every two arrays of a region may need a test for overlap, so this keeps the work linear in the number of nests.
const MOST_NESTS_IN_A_REGION: usize = 32;
/// The most stores and copies in a row that go to the device to be with their neighbours.
const MOST_COMPANIONS: usize = 4;

pub struct Offloader<'a> {
    ir: &'a mut Ir,
    options: &'a Options,
    model: Model,
    /// The loops that stay on the host, and why.
    pub refused: Vec<(Op, Refusal)>,
    /// The loops that went to the device, if the caller wants to know.
    pub reports: Option<Vec<NestReport>>,
    /// How many loops have been read into the model.
    nests_read: usize,
}

type Candidates = Vec<(PlannedNest, Choices)>;

impl<'a> Offloader<'a> {
    pub fn new(ir: &'a mut Ir, options: &'a Options) -> Self {
        Self { ir, options, model: Model::default(), refused: Vec::new(), reports: None, nests_read: 0 }
    }

    pub fn run(&mut self, function: Op) -> Result<()> {
        if !self.options.assumptions.has_schedule_files {
            crate::extrema::raise(self.ir, function);
        }
        let mut blocks = function.blocks(self.ir).rev().collect_vec();
        while let Some(block) = blocks.pop() {
            let inner = self.block(block)?;
            blocks.extend(inner.into_iter().flat_map(|op| op.blocks(self.ir)).rev());
        }
        Ok(())
    }

    /// Returns the ops that stay on the host but may have nests inside.
    fn block(&mut self, block: Block) -> Result<Vec<Op>> {
        let ops = block.ops(self.ir).collect_vec();
        let (mut regions, mut open, mut inner) = (Vec::new(), Candidates::new(), Vec::new());
        for (position, &op) in ops.iter().enumerate() {
            let is_loop = model::is_loop(op, self.ir);
            if is_movable(op, self.ir) {
                continue;
            }
            if op.walk(self.ir).any(|inner| openmp::is_on_host(inner, self.ir)) {
                regions.push(std::mem::take(&mut open));
                let targets = op.find_all::<terrace_offload::OnDevice>(self.ir).into_iter().map(Op::from).collect();
                inner.extend(if openmp::is_on_host(op, self.ir) { targets } else { vec![op] });
                continue;
            }
            let mut looks_inside = !op.regions(self.ir).is_empty() && op.dialect_name(self.ir) != "gpu";
            let choices = self.options.choices.for_nest(op, self.ir);
            let valid = choices.as_ref().unwrap_or(&self.options.choices);
            match (is_loop || self.is_companion(&ops, position)).then(|| self.plan(op, valid)).transpose()? {
                Some(Ok(nest)) => {
                    let sources = open.iter().map(|(nest, _)| &nest.source).collect_vec();
                    if !can_join(self.ir, &self.model, &sources, &nest.source) {
                        regions.push(std::mem::take(&mut open));
                    }
                    open.push((nest, choices?));
                    continue;
                }

                Some(Err(refusal)) if is_loop => {
                    looks_inside = if openmp::is_on_device(op, self.ir) {
                        !openmp::is_independent(op, self.ir)
                    } else {
                        !refusal.is_final
                    };
                    self.refuse(op, refusal);
                }
                _ => {}
            }
            regions.push(std::mem::take(&mut open));
            inner.extend(looks_inside.then_some(op));
        }

        // All are planned before any is replaced, while the uses of each buffer are still in plain sight.
        let mut planned = Vec::new();
        for nests in regions.into_iter().chain([open]) {
            let loops =
                nests.iter().map(|(nest, _)| nest.source.op).filter(|&op| model::is_loop(op, self.ir)).collect_vec();
            let parameters = nests.iter().map(|(_, choices)| choices.parameters.clone()).collect_vec();
            if !loops.is_empty() {
                planned.push((
                    loops,
                    parameters,
                    Region::plan(self.ir, &self.model, nests, self.options.max_operations),
                ));
            }
        }
        // Last first, so that a region's results are replaced in the IR of those that use them.
        for (loops, parameters, region) in planned.into_iter().rev() {
            if let Err(refusal) = region.and_then(|region| self.replace(&region, &parameters)) {
                loops.into_iter().for_each(|op| self.refuse(op, refusal.clone()));
            }
        }
        Ok(inner)
    }

    /// The outer error is the user's, in a file of schedules. The inner one only leaves the nest on the host.
    fn plan(&mut self, op: Op, choices: &Choices) -> Result<Result<PlannedNest, Refusal>> {
        let (ir, model, options) = (&*self.ir, &mut self.model, self.options);
        let nest = match planning::read(ir, model, op, options.assumptions, options.max_operations) {
            Ok(nest) => nest,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let mut imported = None;
        if model::is_loop(op, ir) {
            let exchange =
                Exchange { ir, nest: &nest, name: &format!("{}.{}", function_name(op, ir), self.nests_read) };
            let error = |why: Refusal| why.with_notes(Diagnostic::error(op.loc(ir), &why.reason));
            self.nests_read += 1;
            // The import comes first, in case the two folders are one.
            imported = options
                .import
                .as_ref()
                .map(|folder| exchange.import(model, folder))
                .transpose()
                .map_err(error)?
                .flatten();
            if let Some(folder) =
                options.export.as_ref().filter(|&folder| imported.is_none() || Some(folder) != options.import.as_ref())
            {
                exchange.export(model, folder).map_err(error)?;
            }
        }
        let is_final = imported.is_some();
        Ok(planning::plan(ir, model, imported.unwrap_or(nest), is_final, options, choices))
    }

    fn refuse(&mut self, op: Op, why: Refusal) {
        if openmp::is_on_device(op, self.ir) {
            self.reports.iter_mut().for_each(|reports| reports.push(NestReport::as_written(self.ir, op, &why)));
        } else {
            self.refused.push((op, why));
        }
    }

    fn replace(&mut self, region: &Region, parameters: &[Parameters]) -> Result<(), Refusal> {
        let first = region.nests[0].source.op;
        bring_together(self.ir, first, region.nests[region.nests.len() - 1].source.op);
        let notes = region
            .nests
            .iter()
            .filter_map(|nest| Some((nest.source.op.loc(self.ir), nest.simpler_because.as_ref()?)))
            .collect_vec();
        isl::budget(self.options.max_operations.saturating_mul(region.nests.len() as u64));
        let by_profit = self.options.offload == Offload::Auto && !openmp::is_on_device(first, self.ir);
        let loops =
            region.nests.iter().positions(|nest| self.reports.is_some() && model::is_loop(nest.source.op, self.ir));
        let report = |index: usize| {
            let report = NestReport::offloaded(self.ir, &self.model, region, index);
            report.map(|report| NestReport { parameters: parameters[index].chosen(), ..report })
        };
        let mut reports: Vec<_> = loops.map(report).try_collect()?;
        for (nest, parameters) in region.nests.iter().zip(parameters) {
            let loc = nest.source.op.loc(self.ir);
            parameters.complaints().into_iter().for_each(|text| self.ir.report(Diagnostic::warning(loc, text)));
        }
        if emit::replace(self.ir, &self.model, region, by_profit)?.depends_on_size {
            reports
                .iter_mut()
                .for_each(|report| report.checks.push("the work pays for the launches and the transfers".into()));
        }
        self.reports.iter_mut().for_each(|all| all.append(&mut reports));
        for (loc, why) in notes {
            self.ir.report(why.with_notes(Diagnostic::remark(
                loc,
                format!("offloaded along its own loops: with isl's schedule, {}", why.reason),
            )));
        }
        Ok(())
    }

    /// Whether the op at `position` is a store or a copy to a buffer that a loop next to it uses. On the host it would
    /// make that buffer cross the bus, or split a region in two.
    fn is_companion(&self, ops: &[Op], position: usize) -> bool {
        let ir = &*self.ir;
        let target = |op: Op| {
            MemoryOp::of(op, ir)
                .filter(|access| access.writes)
                .map(|access| access.memref)
                .or(op.cast::<memref::Copy>(ir).map(|copy| copy.target(ir)))
        };
        let Some(buffer) = target(ops[position]) else { return false };
        let uses_it = |neighbours: &mut dyn Iterator<Item = &Op>| {
            let neighbour =
                neighbours.filter(|&&op| !is_movable(op, ir)).take(MOST_COMPANIONS).find(|&&op| target(op).is_none());
            let is_buffer =
                |value: Value| value.ty(ir).as_memref(ir).is_some() && aliasing::same_buffer(value, buffer, ir);
            neighbour.is_some_and(|op| model::is_loop(*op, ir) && op.captures(ir).into_iter().any(is_buffer))
        };
        uses_it(&mut ops[..position].iter().rev()) || uses_it(&mut ops[position + 1..].iter())
    }
}

/// Whether `next` can be in one region with the `open` nests in front of it.
pub fn can_join(ir: &Ir, model: &Model, open: &[&SourceNest], next: &SourceNest) -> bool {
    let arrays = |nest: &SourceNest| {
        let accesses = model.accesses(&nest.statements);
        accesses
            .filter_map(|(_, access)| Some((access.array, model.arrays[access.array].memref()?, access.writes)))
            .unique()
            .collect_vec()
    };
    // Two views of one buffer would fail the test for overlap, and take the whole region back to the host.
    let clash = |(a, b): ((_, Value, bool), (_, Value, bool))| {
        a.0 != b.0 && (a.2 || b.2) && aliasing::same_buffer(a.1, b.1, ir)
    };
    // The host needs a nest's results, and the values that it loads in front of one, between the launches.
    let loads_first = next.parameters.iter().any(|var| matches!(model.parameters[var], Parameter::Loaded { .. }));
    open.len() < MOST_NESTS_IN_A_REGION
        && !loads_first
        && open
            .iter()
            .all(|nest| nest.results.is_empty() && !arrays(nest).into_iter().cartesian_product(arrays(next)).any(clash))
}

/// Moves what lies between the nests of a region in front of them, or leaves it to end up behind them.
pub fn bring_together(ir: &mut Ir, first: Op, last: Op) {
    let between = std::iter::successors(Some(first), |op| op.next(ir)).take_while(|&op| op != last);
    for op in between.filter(|&op| is_movable(op, ir) && !op.is::<memref::Dealloc>(ir)).collect_vec() {
        ir.move_op(op, Point::Before(first));
    }
}

pub fn function_name(op: Op, ir: &Ir) -> &str {
    op.enclosing::<func::Func>(ir).map_or("", |function| function.sym_name(ir))
}

/// Whether `op`, between two nests, can as well run before the first or, if it frees a buffer, after the second.
pub fn is_movable(op: Op, ir: &Ir) -> bool {
    op.is::<memref::Alloc>(ir)
        || op.is::<memref::Alloca>(ir)
        || op.is::<memref::Dealloc>(ir)
        || op.regions(ir).is_empty() && !op.results(ir).is_empty() && op.is_effect_free(ir)
}
