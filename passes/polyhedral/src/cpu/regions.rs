//! Goes through a function, gathers neighbouring nests into regions, and optimises each.

use itertools::Itertools;
use terrace_base::{func, scf};
use terrace_core::prelude::{Block, Diagnostic, Ir, Op, Type};

use super::arrange::{Around, Arranger};
use super::emit::Emitter;
use super::group::Group;
use super::processor::Processor;
use super::tasks::Work;
use super::tree::{self, Mode, Node};
use super::vectorise::Vectoriser;
use crate::emit::{self, Builder, Host, Truth};
use crate::isl::{self, Comparison, Formula};
use crate::model::{self, Assumptions, MemoryOp, Model, SourceNest, Statement};
use crate::offload::{bring_together, can_join, is_movable};
use crate::planning;
use crate::refusal::{Refusal, Result};
use crate::region::Region;

/// The conflicts among a region's statements are found pair by pair.
const MOST_STATEMENTS: usize = 48;
/// The most convex parts that a statement under a condition is cut into.
const MOST_PARTS: usize = 4;

pub struct Optimiser<'a> {
    ir: &'a mut Ir,
    processor: Processor,
    max_operations: u64,
    thread_count: Option<func::Func>,
    /// Whether to optimise the other branch of a test for device work.
    pub takes_fallbacks: bool,
    model: Model,
}

/// Whether `op` holds device work, and beside it only the nests as they were, for when that cannot run.
fn is_for_device(op: Op, ir: &Ir) -> bool {
    let uses_device = |op: Op| op.dialect_name(ir) == "gpu";
    uses_device(op) || op.cast::<scf::If>(ir).is_some_and(|test| test.then_region(ir).walk(ir).any(uses_device))
}

impl<'a> Optimiser<'a> {
    pub fn new(ir: &'a mut Ir, processor: Processor, max_operations: u64, thread_count: Option<func::Func>) -> Self {
        Self { ir, processor, max_operations, thread_count, takes_fallbacks: false, model: Model::default() }
    }

    pub fn run(&mut self, function: Op) {
        let (mut blocks, mut has_changed) = (function.blocks(self.ir).collect_vec(), false);
        while let Some(block) = blocks.pop() {
            let (mut regions, inner) = self.gather(block);
            blocks.extend(inner.into_iter().flat_map(|op| op.blocks(self.ir)));
            let tests = block.ops(self.ir).filter_map(|op| op.cast::<scf::If>(self.ir));
            let tests = tests.filter(|test| self.takes_fallbacks && is_for_device(**test, self.ir));
            blocks.extend(tests.filter_map(|test| test.else_region(self.ir).entry(self.ir)));
            // Last first, so that a region's results are replaced in the IR of those that use them.
            while let Some(nests) = regions.pop() {
                let loops = nests.iter().map(|nest| nest.op).filter(|&op| model::is_loop(op, self.ir));
                let locs = loops.map(|op| op.loc(self.ir)).collect_vec();
                if locs.is_empty() {
                    continue;
                }
                let outcome = self.optimise(nests.clone());
                // A nest that is too hard must hold up neither its neighbours nor the nests inside it.
                if outcome.as_ref().is_err_and(|refusal| !refusal.is_final) {
                    if nests.len() > 1 {
                        regions.extend(nests.into_iter().map(|nest| vec![nest]));
                        continue;
                    }
                    blocks.extend(nests[0].op.blocks(self.ir));
                }
                has_changed |= outcome.is_ok();
                let remark = outcome.unwrap_or_else(|refusal| format!("not optimised for the CPU: {}", refusal.reason));
                locs.into_iter().for_each(|loc| self.ir.report(Diagnostic::remark(loc, &remark)));
            }
        }
        if has_changed {
            terrace_transforms::erase_dead_code(self.ir, function);
        }
    }

    /// The regions of a block, and its other ops that may have nests inside.
    fn gather(&mut self, block: Block) -> (Vec<Vec<SourceNest>>, Vec<Op>) {
        let (ir, mut regions, mut inner) = (&*self.ir, vec![Vec::<SourceNest>::new()], Vec::new());
        for op in block.ops(ir).filter(|&op| !is_movable(op, ir)).collect_vec() {
            let open = regions.len() - 1;
            let is_companion = !regions[open].is_empty() && MemoryOp::of(op, ir).is_some_and(|access| access.writes);
            let nest = (model::is_loop(op, ir) || is_companion)
                .then(|| planning::read(ir, &mut self.model, op, Assumptions::default(), self.max_operations));
            match nest {
                Some(Ok(nest)) if nest.statements.len() <= MOST_STATEMENTS => {
                    let statements: usize = regions[open].iter().chain([&nest]).map(|nest| nest.statements.len()).sum();
                    if statements <= MOST_STATEMENTS
                        && can_join(ir, &self.model, &regions[open].iter().collect_vec(), &nest)
                    {
                        regions[open].push(nest);
                    } else {
                        regions.push(vec![nest]);
                    }
                }
                other => {
                    if let Some(Err(refusal)) =
                        other.filter(|_| !is_companion && !op.walk(ir).any(|op| is_for_device(op, ir)))
                    {
                        ir.report(refusal.with_notes(Diagnostic::remark(
                            op.loc(ir),
                            format!("not optimised for the CPU: {}", refusal.reason),
                        )));
                    }
                    regions.push(Vec::new());
                    inner.extend((!is_for_device(op, ir)).then_some(op));
                }
            }
        }
        (regions, inner)
    }

    /// Replaces the nests, and says how they now run.
    fn optimise(&mut self, nests: Vec<SourceNest>) -> Result<String> {
        isl::budget(self.max_operations.saturating_mul(nests.len() as u64));
        let ids = nests.iter().flat_map(|nest| nest.statements.iter().copied()).collect_vec();
        let statements = ids.iter().map(|&id| &self.model.statements[id]);
        let ops = |statement: &Statement| {
            let instances = statement.domain.most_values(&statement.iterators);
            instances.map(|count| count.saturating_mul(statement.actions.len() as i64))
        };
        if statements.map(ops).fold_ok(0, i64::max)? < self.processor.least_work {
            return Err(Refusal { is_final: true, ..Refusal::new("it is too small to gain") });
        }
        let group = Group::new(self.ir, &self.model, &ids)?;
        let works: Vec<_> = nests.iter().map(|nest| Work::of(&group.only(&nest.statements))).try_collect()?;
        let nodes = self.plan(group)?;
        let methods = methods(&nodes);
        if methods.is_empty() {
            return Err(Refusal { is_final: true, ..Refusal::new("its iterations have to run one after another") });
        }

        bring_together(self.ir, nests[0].op, nests[nests.len() - 1].op);
        let (model, processor) = (&self.model, &self.processor);
        let arrays = model.accesses(&ids).map(|(_, access)| access.array).unique();
        let temporaries = arrays
            .filter(|&array| model.arrays[array].memref().is_none() && model.arrays[array].loops() == 0)
            .collect_vec();
        let results = nests.iter().flat_map(|nest| &nest.results).map(|&(_, home)| home).collect_vec();
        isl::budget(self.max_operations.saturating_mul(nests.len() as u64));
        let region = Region::unscheduled(self.ir, model, nests)?;
        let applies = |b: &mut Builder, host: &Host| {
            let mut has_work = Truth::Known(processor.least_work == 0);
            for work in &works {
                let ops = work.estimate(b, &[]);
                let is_enough = b.compare(&processor.least_work.into(), Comparison::AtMost, &ops);
                has_work = b.or(has_work, is_enough);
            }
            if has_work == Truth::Known(true) {
                return Ok(host.is_legal(b)?);
            }
            let is_legal = b.branch(has_work, &[Type::I1], |b, has_work| -> isl::Result<_> {
                let is_legal = if has_work { host.is_legal(b)? } else { Truth::Known(false) };
                Ok(vec![b.boolean(is_legal)])
            })?;
            Ok(Truth::Computed(is_legal[0]))
        };
        emit::replace_by(self.ir, model, &region, applies, |b, host| {
            let homes = host.arrays_in_place(b);
            Emitter::new((model, processor), &host.invariants, homes, self.thread_count).region(
                b,
                &nodes,
                &temporaries,
                &results,
            )
        })?;
        Ok(format!("optimised for the CPU: {}", methods.join(", ")))
    }

    fn plan(&mut self, mut group: Group) -> Result<Vec<Node>> {
        // Parts that are convex need no tests in their loops.
        if group.members.values().any(|member| !matches!(member.statement.domain.cases(), Ok(1))) {
            group = group.split(|key| {
                let parts = group.members[&key].statement.domain.disjoint_cases()?;
                let is_free = parts.len() <= MOST_PARTS && group.open_temporaries(&self.model, key)?.is_empty();
                Ok(if is_free { parts } else { vec![Formula::always()] })
            })?;
        }
        let mut arranger = Arranger { ir: self.ir, model: &mut self.model, processor: &self.processor };
        let mut nodes = arranger.arrange(&group, Around::default())?;
        Vectoriser { ir: self.ir, model: &self.model, processor: &self.processor, is_tiled: false, is_skewed: false }
            .refine(&mut nodes)?;
        Ok(nodes)
    }
}

/// What has been done to a region, in words.
fn methods(nodes: &[Node]) -> Vec<String> {
    let method = |node: &Node| match node {
        Node::Run(_) => None,
        Node::Loop(inner) => match inner.mode {
            Mode::Serial => None,
            Mode::Jam(rows) => Some(format!("{rows} rows at a time")),
            Mode::Vector { lanes, .. } if inner.held.iter().any(|held| held.reduction.is_some()) => {
                Some(format!("reductions in vectors of {lanes}"))
            }
            Mode::Vector { lanes, .. } if !inner.is_innermost() => Some(format!("an outer loop in vectors of {lanes}")),
            Mode::Vector { lanes, .. } => Some(format!("vectors of {lanes}")),
        },
        Node::Strips(strips) if !strips.privates.is_empty() => Some("expanded temporaries".into()),
        Node::Strips(strips) if strips.counters.is_empty() => Some(format!("blocks of {}", strips.size)),
        Node::Strips(_) => Some("transposition in registers".into()),
        Node::Tasks(tasks) => {
            Some(if tasks.partials.is_empty() { "threads" } else { "threads with partial results" }.into())
        }
        Node::Tiles(tiles) => Some(if tiles.mirrored.is_some() { "time tiles" } else { "wavefronts of tiles" }.into()),
        Node::Contraction(product) => {
            let shape = product.shape;
            Some(format!("a micro-kernel of {}x{}", shape.rows, shape.vectors * shape.lanes))
        }
    };
    tree::walk(nodes).into_iter().filter_map(method).unique().collect()
}
