//! Finds the accesses in one op of a function's body, and the instances in which each surely happens.

use itertools::{Itertools, izip};
use rustc_hash::FxHashSet;
use terrace_base::memref;
use terrace_base::mixed::Mixed;
use terrace_core::prelude::*;
use terrace_omp as omp;

use super::Subscript;
use super::probes::{Instances, Probe, Prober};
use crate::isl::{Formula, Var};
use crate::model::{Index, Indices, Loop, MemoryOp, Model, Parameter, is_loop};

/// The constructs that run their region whenever they are reached.
const TRANSPARENT: [&str; 9] = [
    "memref.alloca_scope",
    "scf.execute_region",
    "omp.target",
    "omp.target_data",
    "omp.teams",
    "omp.distribute",
    "omp.parallel",
    "omp.wsloop",
    "omp.simd",
];
/// The ops whose result may reach past their operand in ways that are not followed here.
const REINTERPRETING: [&str; 4] =
    [memref::View::NAME, memref::Reshape::NAME, memref::ExpandShape::NAME, memref::ExtractAlignedPointerAsIndex::NAME];

pub struct Walker<'a> {
    indices: Indices<'a>,
    known: &'a FxHashSet<Value>,
    prober: Prober,
    probes: &'a mut Vec<Probe>,
    trusted: &'a mut Vec<Op>,
}

pub fn takes_memref(op: Op, ir: &Ir) -> bool {
    op.operands(ir).iter().any(|operand| AnyMemRef::accepts(operand.ty(ir), ir))
}

pub fn is_known(parameter: &Parameter, known: &FxHashSet<Value>) -> bool {
    matches!(parameter, Parameter::Value(value) | Parameter::Size(value, _) if known.contains(value))
}

impl<'a> Walker<'a> {
    pub fn new(
        ir: &'a Ir,
        model: &'a mut Model,
        op: Op,
        known: &'a FxHashSet<Value>,
        (probes, trusted): (&'a mut Vec<Probe>, &'a mut Vec<Op>),
    ) -> Self {
        Walker { indices: Indices::new(ir, model, op), known, prober: Prober::default(), probes, trusted }
    }

    pub fn start(&mut self, op: Op, is_certain: bool) {
        self.visit(op, &Instances { iterators: Vec::new(), domain: Formula::always(), is_certain });
    }

    fn visit(&mut self, op: Op, at: &Instances) {
        let ir = self.indices.ir;
        if takes_memref(op, ir) && self.accesses(op, at).is_none() {
            self.trusted.push(op);
        }
        for (region, inside) in op.regions(ir).iter().zip(self.regions(op, at)) {
            for (position, block) in region.blocks(ir).iter().enumerate() {
                let inside = Instances { is_certain: inside.is_certain && position == 0, ..inside.clone() };
                block.ops(ir).for_each(|inner| self.visit(inner, &inside));
            }
        }
    }

    /// The instances of each of the op's regions.
    fn regions(&mut self, op: Op, at: &Instances) -> Vec<Instances> {
        let ir = self.indices.ir;
        let loops = match op.cast::<omp::LoopNest>(ir) {
            Some(nest) => self.shared_loops(nest),
            None => is_loop(op, ir).then(|| self.indices.loops(op)).flatten().map(|all| all.loops),
        };
        if let Some(loops) = loops {
            let mut inside = at.clone();
            for (&value, Loop { counter, induction, domain, wraps }) in op.region(ir, 0).args(ir).iter().zip(loops) {
                self.indices.define(value, induction);
                inside.iterators.push(counter);
                inside.domain = (&inside.domain & &domain).without(&wraps);
            }
            vec![inside]
        } else if let Some((holds, wraps)) = self.indices.guard(op) {
            let valid = at.domain.without(&wraps);
            [&valid & &holds, valid.without(&holds)].map(|domain| Instances { domain, ..at.clone() }).into()
        } else {
            let is_certain = at.is_certain && TRANSPARENT.contains(&op.name(ir));
            vec![Instances { is_certain, ..at.clone() }; op.regions(ir).len()]
        }
    }

    fn shared_loops(&mut self, nest: omp::LoopNest) -> Option<Vec<Loop>> {
        let ir = self.indices.ir;
        let beyond = Index::constant(nest.inclusive(ir).into());
        let one = |(&lower, &upper, step): (&Value, &Value, &Value)| {
            let (lower, upper) = (self.indices.signed(lower)?, self.indices.signed(upper)?);
            Loop::new(&[lower], &[upper.add(&beyond)?], step.constant_int(ir)?)
        };
        izip!(nest.lower_bounds(ir), nest.upper_bounds(ir), nest.steps(ir)).map(one).collect()
    }

    /// Adds the probes for what `op` itself does with memrefs. `None` if they do not cover all of that.
    fn accesses(&mut self, op: Op, at: &Instances) -> Option<()> {
        let ir = self.indices.ir;
        if let Some(access) = MemoryOp::of(op, ir) {
            let element = self.indices.of_access(access);
            self.element(op, access.memref, &element, at)
        } else if let Some(copy) = op.cast::<memref::Copy>(ir) {
            let (source, target) = (copy.source(ir), copy.target(ir));
            self.must_hold(op, target, source, at).and(self.must_hold(op, source, target, at))
        } else if let Some(cast) = op.cast::<memref::Cast>(ir) {
            if cast.only_forgets(ir) { Some(()) } else { self.must_hold(op, cast.source(ir), op.result(ir, 0), at) }
        } else if let Some(view) = op.cast::<memref::ReinterpretCast>(ir) {
            // Such a view may end past its buffer, so it is each access through it that is probed.
            (is_flat(view.source(ir), ir) && is_only_probed(op.result(ir, 0), ir)).then_some(())
        } else if let Some(view) = op.cast::<memref::SubView>(ir) {
            let mut all =
                |list: Vec<Mixed>| list.into_iter().map(|it| self.indices.of_mixed(it)).collect::<Option<_>>();
            let (offsets, sizes, strides): (Vec<_>, Vec<_>, Vec<_>) =
                (all(view.mixed_offsets(ir))?, all(view.mixed_sizes(ir))?, all(view.mixed_strides(ir))?);
            let (inside, counters) = over_box(&sizes, at)?;
            let element = izip!(offsets, counters, strides).map(|(start, at, step)| start.add(&at.multiply(&step)?));
            self.element(op, view.source(ir), &element.collect_vec(), &inside)
        } else {
            let touches_nothing = op.has(ir, Traits::Terminator)
                || op.is::<memref::Dealloc>(ir)
                || op.is_effect_free(ir) && !REINTERPRETING.contains(&op.name(ir))
                || op.cast::<omp::MapInfo>(ir).is_some()
                || TRANSPARENT.contains(&op.name(ir))
                || is_loop(op, ir);
            let is_section = op.cast::<omp::MapInfo>(ir).is_some_and(|map| !map.bounds(ir).is_empty());
            (touches_nothing && !is_section).then_some(())
        }
    }

    /// Probes each element of `source` that a memref of the sizes of `like` has.
    fn must_hold(&mut self, op: Op, source: Value, like: Value, at: &Instances) -> Option<()> {
        let ir = self.indices.ir;
        let rank = source.ty(ir).as_memref(ir).and(like.ty(ir).as_memref(ir))?.rank();
        let sizes: Vec<_> = (0..rank).map(|dim| self.size(like, dim)).collect::<Option<_>>()?;
        let (inside, counters) = over_box(&sizes, at)?;
        self.element(op, source, &counters.into_iter().map(Some).collect_vec(), &inside)
    }

    fn size(&mut self, source: Value, dim: usize) -> Option<Index> {
        let ir = self.indices.ir;
        let is_dynamic = || memref::known_size(source, dim, ir).is_none();
        match source.defined_by::<memref::Cast>(ir).map(|cast| cast.source(ir)) {
            Some(inner) if inner.ty(ir).as_memref(ir).is_some() && is_dynamic() => self.size(inner, dim),
            _ => self.indices.size(source, dim).filter(|size| size.rows.is_empty()),
        }
    }

    /// Probes an element of `memref`, and the same one in the flat buffer that `memref` may be laid over.
    fn element(&mut self, op: Op, memref: Value, element: &[Option<Index>], at: &Instances) -> Option<()> {
        let (ir, own) = (self.indices.ir, self.subscripts(op, memref, element, at));
        let uncast =
            std::iter::successors(Some(memref), |value| Some(value.defined_by::<memref::Cast>(ir)?.source(ir)));
        let view = uncast.last()?.defined_by::<memref::ReinterpretCast>(ir);
        let Some(view) = view.filter(|view| is_flat(view.source(ir), ir)) else { return own };
        let mut position = self.indices.of_mixed(view.mixed_offsets(ir)[0]);
        for (index, stride) in element.iter().zip(view.mixed_strides(ir)) {
            position =
                position.and_then(|so_far| so_far.add(&index.as_ref()?.multiply(&self.indices.of_mixed(stride)?)?));
        }
        self.element(op, view.source(ir), &[position], at).and(own)
    }

    fn subscripts(&mut self, op: Op, memref: Value, element: &[Option<Index>], at: &Instances) -> Option<()> {
        let mut is_covered = true;
        for (dim, index) in element.iter().enumerate() {
            let (size, unknown) = (self.size(memref, dim), self.unknown());
            let probes = index.as_ref().zip(size).and_then(|(index, size)| {
                self.prober.probes(Subscript { op, memref, dim }, (index, &size), at, &unknown).ok()?
            });
            is_covered &= probes.is_some();
            self.probes.extend(probes.into_iter().flatten());
        }
        is_covered.then_some(())
    }

    /// The parameters that depend on more than the arguments.
    fn unknown(&self) -> Vec<Var> {
        let all = self.indices.parameters.iter().copied();
        all.filter(|var| !is_known(&self.indices.model.parameters[var], self.known)).collect()
    }
}

fn is_flat(memref: Value, ir: &Ir) -> bool {
    memref.ty(ir).as_memref(ir).is_some_and(|ty| ty.rank() == 1 && ty.layout.is_none())
}

/// Whether all that is reached through `view` is probed as an element of it.
fn is_only_probed(view: Value, ir: &Ir) -> bool {
    view.users(ir).all(|user| match user.name(ir) {
        memref::Cast::NAME => is_only_probed(user.result(ir, 0), ir),
        memref::Dim::NAME | memref::Copy::NAME | memref::SubView::NAME => true,
        _ => MemoryOp::of(user, ir).is_some_and(|access| access.memref == view),
    })
}

/// An instance for each point of a box, and the point's coordinates.
fn over_box(sizes: &[Index], at: &Instances) -> Option<(Instances, Vec<Index>)> {
    let (mut inside, mut counters) = (at.clone(), Vec::new());
    for size in sizes {
        let along = Loop::new(&[Index::constant(0)], std::slice::from_ref(size), 1)?;
        inside.iterators.push(along.counter);
        inside.domain = (&inside.domain & &along.domain).without(&along.wraps);
        counters.push(Index::new(along.induction, false));
    }
    Some((inside, counters))
}
