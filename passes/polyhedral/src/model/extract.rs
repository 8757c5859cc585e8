//! Walks a nest, and gathers the ops between its loops and conditionals into runs of steps.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_affine as affine;
use terrace_base::{func, memref};
use terrace_core::prelude::{Block, EffectKind, Ir, Op, Traits, Value, ViewLike};

use super::accesses::{Draft, Memory, MemoryOp, element_bytes};
use super::control::{Loop, Loops, is_loop};
use super::indices::{Index, Indices};
use super::statements::{Run, Step};
use super::{Action, ArrayId, Model, Operation, SourceNest};
use crate::isl::{Formula, Term, Var};
use crate::refusal::{Refusal, Result};

/// isl's work grows quickly with the number of dimensions, and real nests stay well below this.
const DEEPEST_NEST: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Assumptions {
    /// A load from a function's argument may be hoisted out of the conditions that it is under.
    pub dereferenceable_args: bool,
    /// Files of schedules are read or written. Their version fixes which nests they number and what they say of each,
    /// so nothing is done that would see more.
    pub has_schedule_files: bool,
}

/// The instances of the ops at one place in a nest.
#[derive(Clone)]
pub struct Context {
    pub iterators: Vec<Var>,
    pub domain: Formula,
}

pub struct Extractor<'a> {
    pub(super) indices: Indices<'a>,
    assumptions: Assumptions,
    /// The buffers that the nest writes, each by its view root.
    written: FxHashSet<Value>,
    pub(super) runs: Vec<Run>,
    /// The temporary for each buffer that the nest allocates.
    pub(super) temporaries: FxHashMap<Value, ArrayId>,
    /// The steps that give the same wherever they run, in order, and the one that gives each value.
    pub(super) recipes: Vec<Step>,
    pub(super) recipe_of: FxHashMap<Value, usize>,
    pub(super) defining_run: FxHashMap<Value, usize>,
    pub(super) invalid: Formula,
}

/// Adds `op`, a loop, a store or a copy, to the model.
pub fn extract(ir: &Ir, model: &mut Model, op: Op, assumptions: Assumptions) -> Result<SourceNest> {
    let written = written_buffers(op, ir)?;
    let (runs, temporaries, recipes, recipe_of, defining_run) = Default::default();
    let (mut indices, invalid) = (Indices::new(ir, model, op), Formula::never());
    indices.follows_choices = !assumptions.has_schedule_files;
    let mut extractor =
        Extractor { indices, assumptions, written, runs, temporaries, recipes, recipe_of, defining_run, invalid };
    let top = Context { iterators: Vec::new(), domain: Formula::always() };
    extractor.start_run(&top);
    let homes = match extractor.control(op, &top)? {
        Some(homes) => homes,
        None if is_loop(op, ir) => {
            return Err(Refusal::new(
                "its bounds or its step are not affine, or it has a reduction of an unknown kind",
            ));
        }
        None => extractor.plain(op, &top).map(|()| Vec::new())?,
    };
    let results = op.results(ir).iter().copied().zip(homes).filter(|(result, _)| result.is_used(ir)).collect_vec();
    let statements = extractor.statements(&results)?;
    let Indices { parameters, invariant_ops, .. } = extractor.indices;
    Ok(SourceNest { op, statements, parameters, invariant_ops, results, invalid: extractor.invalid })
}

/// Also refuses the nest if an op in it does anything that the model cannot say.
fn written_buffers(nest: Op, ir: &Ir) -> Result<FxHashSet<Value>> {
    let mut written = FxHashSet::default();
    for op in nest.walk(ir).filter(|op| !is_hint(*op, ir)) {
        let is_modelled = MemoryOp::of(op, ir).is_some()
            || op.is::<memref::Copy>(ir)
            || is_allocation(op, ir)
            || op.is::<memref::Dealloc>(ir);
        // The regions of other dialects, such as a launch's, mean something that a copy in a kernel would not.
        if !op.regions(ir).is_empty() && !matches!(op.dialect_name(ir), "affine" | "scf") {
            return Err(unsupported(op, ir, "cannot run in a kernel"));
        }
        match op.own_effects(ir) {
            Some(effects) if effects.is_empty() || is_modelled => {
                let writes = effects.iter().filter(|effect| effect.kind == EffectKind::Write);
                written.extend(writes.filter_map(|effect| effect.on).map(|buffer| buffer.view_root(ir)));
            }
            _ => return Err(unsupported(op, ir, "has effects that cannot be reordered or run in a kernel")),
        }
    }
    Ok(written)
}

fn is_hint(op: Op, ir: &Ir) -> bool {
    op.is::<affine::Prefetch>(ir) || op.is::<memref::Prefetch>(ir)
}

fn is_allocation(op: Op, ir: &Ir) -> bool {
    op.is::<memref::Alloc>(ir) || op.is::<memref::Alloca>(ir)
}

fn unsupported(op: Op, ir: &Ir, what: &str) -> Refusal {
    Refusal::new(format!("'{}' {what}", op.name(ir))).note(op.loc(ir), "the op is here")
}

impl Context {
    fn inside(&self, nested: &Loop) -> Self {
        Self { iterators: [&self.iterators[..], &[nested.counter]].concat(), domain: &self.domain & &nested.domain }
    }
}

impl Extractor<'_> {
    /// Makes it a condition of the model that no instance here is in `bad`, unless that could never be met.
    pub(super) fn assume_not(&mut self, at: &Context, bad: &Formula) -> Result<bool> {
        if bad.is_never()? {
            return Ok(true);
        }
        let (violated, runs) = ((&at.domain & bad).exists(&at.iterators), at.domain.exists(&at.iterators));
        if !violated.is_never()? && runs.implies(&violated)? {
            return Ok(false);
        }
        self.invalid = &self.invalid | &violated;
        Ok(true)
    }

    /// Models `op` if it is an affine loop or conditional, and returns the temporaries that hold its results.
    fn control(&mut self, op: Op, at: &Context) -> Result<Option<Vec<ArrayId>>> {
        let ir = self.indices.ir;
        let homes = if let Some(Loops { loops, inits, identities, operations }) =
            is_loop(op, ir).then(|| self.indices.loops(op)).flatten()
        {
            if !self.assume_not(at, &Formula::any(loops.iter().map(|nested| nested.wraps.clone())))? {
                return Ok(None);
            }
            let (homes, body) = (self.homes(op, at)?, op.region(ir, 0).block(ir));
            self.assign(at, &homes, &inits, op)?;
            self.initialise(at, &homes, op.results(ir), &identities);
            let inside = loops.iter().fold(at.clone(), |outer, nested| outer.inside(nested));
            if inside.iterators.len() > DEEPEST_NEST {
                return Err(Refusal::new(format!("it is more than {DEEPEST_NEST} loops deep")));
            }
            self.indices.domains.extend(loops.iter().map(|nested| (nested.counter, inside.domain.clone())));
            let (induction_vars, carried) = body.args(ir).split_at(loops.len());
            for (&result, Loop { induction, .. }) in induction_vars.iter().zip(loops) {
                self.indices.define(result, induction.clone());
                self.define(result, induction);
            }
            carried.iter().zip(&homes).for_each(|(&arg, &home)| self.keep_in(at, arg, home));
            self.block(body, &inside, &homes, &operations)?;
            homes
        } else if let Some((holds, wraps)) = self.indices.guard(op)
            && self.assume_not(at, &wraps)?
        {
            let homes = self.homes(op, at)?;
            for (region, domain) in op.regions(ir).iter().zip([&at.domain & &holds, at.domain.without(&holds)]) {
                if let Some(block) = region.entry(ir) {
                    self.block(block, &Context { domain, ..at.clone() }, &homes, &[])?;
                }
            }
            homes
        } else {
            return Ok(None);
        };
        self.start_run(at);
        op.results(ir).iter().zip(&homes).for_each(|(&result, &home)| self.keep_in(at, result, home));
        Ok(Some(homes))
    }

    /// From here on, a run that needs `result` computes it from the counters.
    fn define(&mut self, result: Value, term: Term) {
        self.add_recipe(Step { is_cheap: true, ..Step::new(Action::Index { result, term }, &[], &[result]) });
    }

    /// A temporary for each result of `op`.
    fn homes(&mut self, op: Op, at: &Context) -> Result<Vec<ArrayId>> {
        op.results(self.indices.ir).iter().map(|&result| self.scalar_for(result, at.iterators.len())).collect()
    }

    pub(super) fn scalar_for(&mut self, value: Value, loops: usize) -> Result<ArrayId> {
        let (ty, loc) = (value.ty(self.indices.ir), value.loc(self.indices.ir));
        Ok(self.indices.model.add_temporary((ty, element_bytes(ty, self.indices.ir, loc)?), loops, Vec::new(), loc)?)
    }

    /// What the block yields goes to `homes`, by way of `operations` if it is a parallel loop's.
    fn block(&mut self, block: Block, at: &Context, homes: &[ArrayId], operations: &[Operation]) -> Result<()> {
        let ir = self.indices.ir;
        self.start_run(at);
        for op in block.ops(ir) {
            if op.has(ir, Traits::Terminator) && !operations.is_empty() {
                self.accumulate(at, homes, op.operands(ir), operations)?;
            } else if op.has(ir, Traits::Terminator) {
                self.assign(at, homes, op.operands(ir), op)?;
            } else if self.control(op, at)?.is_none() {
                self.plain(op, at)?;
            }
        }
        Ok(())
    }

    fn plain(&mut self, op: Op, at: &Context) -> Result<()> {
        let ir = self.indices.ir;
        if op.results(ir).first().is_some_and(|&result| self.indices.is_invariant(result))
            || is_hint(op, ir)
            || op.interface::<dyn ViewLike>(ir).is_some()
        {
            Ok(())
        } else if let Some(access) = MemoryOp::of(op, ir) {
            self.access(access, at)
        } else if let Some(result) = op.cast::<memref::Dim>(ir).map(|dim| dim.result(ir))
            && let Some(size) = self.indices.signed(result).filter(|size| size.rows.is_empty())
            && self.assume_not(at, &size.wraps)?
        {
            self.define(result, size.term);
            Ok(())
        } else if is_allocation(op, ir) {
            self.allocation(op, at)
        } else if let Some(copy) = op.cast::<memref::Copy>(ir) {
            self.copy(copy, at)
        } else if op.is::<memref::Dealloc>(ir) && self.temporaries.contains_key(&op.operand(ir, 0)) {
            Ok(())
        } else {
            self.whole(op, at)
        }
    }

    fn access(&mut self, access: MemoryOp, at: &Context) -> Result<()> {
        let (ir, MemoryOp { op, writes, .. }) = (self.indices.ir, access);
        let indices = self.indices.of_access(access);
        let draft = self.draft(at, access.memref, indices, writes, op.loc(ir))?;
        let is_constant =
            !self.written.contains(&access.memref.view_root(ir)) && matches!(draft.memory, Memory::Memref(_));
        let step = match access.stored(ir) {
            Some(value) => Step::new(Action::Store { access: 0, value }, &[value], &[]),
            None => Step::new(Action::Load { access: 0, result: op.result(ir, 0) }, &[], op.results(ir)),
        };
        if is_constant && self.indices.is_invariant(access.memref) {
            let is_argument = access.memref.view_root(ir).arg_owner(ir).is_some_and(|owner| owner.is::<func::Func>(ir));
            let runs = at.domain.exists(&at.iterators).without(&self.invalid);
            let condition = if self.assumptions.dereferenceable_args && is_argument { Formula::always() } else { runs };
            self.indices.hoistable.insert(op.result(ir, 0), condition);
        }
        // Where a subscript may turn out not to be affine, the op has to be copied along with what it uses.
        let step = if draft.subscripts().iter().all(Option::is_some) {
            step
        } else {
            Step { inputs: scalars(op.operands(ir), ir), source: Some(op), ..step }
        };
        self.push(Step { accesses: vec![draft], ..step }, is_constant)
    }

    fn allocation(&mut self, op: Op, at: &Context) -> Result<()> {
        let (ir, buffer) = (self.indices.ir, op.result(self.indices.ir, 0));
        let ty = memref::type_of(buffer, ir);
        let mut shape = Vec::new();
        for dim in 0..ty.rank() {
            match self.indices.size(buffer, dim).filter(|size| size.rows.is_empty()) {
                Some(size) if !size.term.involves_any(&at.iterators)? && self.assume_not(at, &size.wraps)? => {
                    shape.push(size.term)
                }
                _ => return Err(unsupported(op, ir, "has a size that changes from one iteration to the next")),
            }
        }
        let like = (ty.element, element_bytes(ty.element, ir, op.loc(ir))?);
        let array = self.indices.model.add_temporary(like, at.iterators.len(), shape, op.loc(ir))?;
        self.temporaries.insert(buffer, array);
        Ok(())
    }

    /// A copy is a nest of its own over the elements.
    fn copy(&mut self, copy: memref::Copy, at: &Context) -> Result<()> {
        let ir = self.indices.ir;
        let (source, target, refusal) =
            (copy.source(ir), copy.target(ir), || unsupported(*copy, ir, "has a shape that is not affine"));
        let rank = source.ty(ir).as_memref(ir).zip(target.ty(ir).as_memref(ir)).ok_or_else(refusal)?.0.rank();
        let (mut inside, mut indices) = (at.clone(), Vec::new());
        for dim in 0..rank {
            let along = self
                .indices
                .size(source, dim)
                .and_then(|size| Loop::new(&[Index::constant(0)], &[size], 1))
                .ok_or_else(refusal)?;
            if !self.assume_not(at, &along.wraps)? {
                return Err(refusal());
            }
            inside = inside.inside(&along);
            indices.push(Some(Index::new(Term::from(along.counter), false)));
        }
        let read = self.draft(&inside, source, indices.clone(), false, copy.loc(ir))?;
        let write = self.draft(&inside, target, indices, true, copy.loc(ir))?;
        if [&read, &write].iter().any(|draft| draft.indices.iter().any(Option::is_none)) {
            return Err(refusal());
        }
        // The element has no value of its own in the IR, so the source memref lends it a name.
        let load =
            Step { accesses: vec![read], ..Step::new(Action::Load { access: 0, result: source }, &[], &[source]) };
        let store =
            Step { accesses: vec![write], ..Step::new(Action::Store { access: 0, value: source }, &[source], &[]) };
        self.runs.push(Run::new(inside, vec![load, store]));
        self.start_run(at);
        Ok(())
    }

    /// An op that is copied as it is. Nothing is known of when the accesses inside it happen.
    fn whole(&mut self, op: Op, at: &Context) -> Result<()> {
        let ir = self.indices.ir;
        let mut accesses = Vec::new();
        for nested in op.walk(ir) {
            let uses_memref = nested.operands(ir).iter().chain(nested.results(ir)).any(|&value| is_memref(value, ir));
            if let Some(access) = MemoryOp::of(nested, ir) {
                let indices = self.indices.of_access(access);
                accesses.push(Draft {
                    opaque: true,
                    ..self.draft(at, access.memref, indices, access.writes, nested.loc(ir))?
                });
            } else if uses_memref && !self.is_unneeded_in_kernel(nested) {
                return Err(unsupported(nested, ir, "uses a memref in a way that cannot be followed"));
            }
        }
        let inputs = scalars(&[op.operands(ir), &op.captures(ir)].concat(), ir);
        let is_passed = |input: Value| self.indices.is_invariant(input) && input.constant(ir).is_none();
        if inputs.iter().any(|&input| is_passed(input) && input.ty(ir).bit_width(ir).is_none_or(|bits| bits > 64)) {
            return Err(unsupported(op, ir, "needs a value from outside the nest that cannot be passed to a kernel"));
        }
        let is_pure = accesses.is_empty() && op.regions(ir).is_empty();
        let is_cheap = is_pure && inputs.iter().all(|&input| self.is_cheap(input));
        self.push(
            Step { accesses, is_cheap, ..Step::new(Action::Op { op, access: 0 }, &inputs, op.results(ir)) },
            is_pure,
        )
    }

    /// Whether an op inside a copied one is left without uses, once the accesses go straight to their arrays.
    fn is_unneeded_in_kernel(&self, op: Op) -> bool {
        let ir = self.indices.ir;
        let only_accessed = |&result: &Value| result.users(ir).all(|user| MemoryOp::of(user, ir).is_some());
        op.is_pure(ir)
            && op.regions(ir).is_empty()
            && op.results(ir).iter().all(|result| is_memref(*result, ir) && only_accessed(result))
            && !op.results(ir).is_empty()
    }
}

fn is_memref(value: Value, ir: &Ir) -> bool {
    value.ty(ir).element(ir).is_some() && !value.ty(ir).is_vector(ir)
}

fn scalars(values: &[Value], ir: &Ir) -> Vec<Value> {
    values.iter().copied().filter(|&value| !is_memref(value, ir)).collect()
}
