//! Loops and conditions.

use crate::{Applied, Restricted, constants, is_total, normalize, syntax};
use std::ops::Range;
use terrace_base::arith::{self, AtomicKind};
use terrace_base::func::ConditionallyInlinable;
use terrace_base::scf::patterns::{
    drop_empty_else, drop_unused_carried, drop_unused_results, forward_unchanged, run_once,
};
use terrace_base::{check, ensure, loop_like};
use terrace_core::prelude::*;

/// Hands values to the op around it.
#[op(
    "affine.yield",
    traits(Pure, ReturnLike),
    parent(For, Parallel, If),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Yield {
    values: Operands,
}

/// Counts from the greatest result of one map up to, but not including, the least result of another.
///
/// The body gets the count and the carried values, which start as `inits` and end as the results.
#[op("affine.for", traits(RecursiveEffects, RecursivelySpeculatable, SingleBlock, AllocationScope), terminator = Yield,
     implements(LoopLike, ConditionallySpeculatable, Restricted, ConditionallyInlinable), verify = verify_for,
     patterns(normalize_for, unroll_short_for, forward_unchanged, drop_unused_carried), print = syntax::print_for)]
pub struct For {
    #[name = "lowerBoundMap"]
    lower_map: Prop<MapAttr>,
    lower_operands: Operands<Index>,
    #[name = "upperBoundMap"]
    upper_map: Prop<MapAttr>,
    upper_operands: Operands<Index>,
    step: Prop<IndexAttr>,
    inits: Operands,
    outputs: Defs,
    body: Region,
}

impl For {
    /// Inserts a loop. `body` gets the count and the carried values, and gives their next values.
    pub fn with_body(
        rw: &mut Rewriter,
        lower: Applied,
        upper: Applied,
        step: i64,
        inits: &[Value],
        body: impl FnOnce(&mut Rewriter, Value, &[Value]) -> Vec<Value>,
    ) -> For {
        let carried = rw.types_of(inits);
        let op = For::build(rw, lower.map, lower.operands, upper.map, upper.operands, step, inits, &carried);
        rw.fill(op.body(rw), &[&[Type::INDEX], &carried[..]].concat(), |rw, args| {
            let yielded = body(rw, args[0], &args[1..]);
            Yield::build(rw, &yielded);
        });
        op
    }

    pub fn lower_bound(self, ir: &Ir) -> Applied<'_> {
        Applied { map: self.lower_map(ir), operands: self.lower_operands(ir) }
    }

    pub fn upper_bound(self, ir: &Ir) -> Applied<'_> {
        Applied { map: self.upper_map(ir), operands: self.upper_operands(ir) }
    }

    /// The bounds, if both are constant.
    pub fn constant_bounds(self, ir: &Ir) -> Option<Range<i64>> {
        let (lower, upper) = (self.lower_bound(ir).constants(ir)?, self.upper_bound(ir).constants(ir)?);
        Some(lower.into_iter().max()?..upper.into_iter().min()?)
    }

    pub fn induction_var(self, ir: &Ir) -> Value {
        self.body(ir).args(ir)[0]
    }

    /// The carried values, as the body sees them.
    pub fn iter_args(self, ir: &Ir) -> &[Value] {
        &self.body(ir).args(ir)[1..]
    }
}

loop_like!(For, |_, _| 1);

impl ConditionallySpeculatable for For {
    /// With any other step the count may jump over the bound and wrap around.
    fn can_speculate(&self, ir: &Ir) -> bool {
        self.step(ir) == 1 && self.lower_bound(ir).is_total(ir) && self.upper_bound(ir).is_total(ir)
    }
}

impl Restricted for For {
    fn affine_operands<'a>(&self, ir: &'a Ir) -> Vec<(&'a [Value], usize)> {
        [self.lower_bound(ir), self.upper_bound(ir)].map(|bound| (bound.operands, bound.map.dims(ir))).into()
    }
}

fn verify_for(op: For, ir: &Ir) -> Result<()> {
    ensure!(op, ir, op.step(ir) > 0, "needs a positive step");
    for bound in [op.lower_bound(ir), op.upper_bound(ir)] {
        ensure!(op, ir, !bound.map.results(ir).is_empty(), "needs bounds with at least one result");
        bound.verify(*op, ir)?;
    }
    check::counted_loop::<Yield>(*op, ir, &[Type::INDEX], op.inits(ir))
}

fn normalize_for(op: For, ir: &Ir) -> Option<Edit> {
    normalize::map_field(*op, ir, For::LOWER_MAP, For::LOWER_OPERANDS)
        .or_else(|| normalize::map_field(*op, ir, For::UPPER_MAP, For::UPPER_OPERANDS))
}

/// A loop that runs at most once is no loop.
fn unroll_short_for(op: For, ir: &Ir) -> Option<Edit> {
    let bounds = op.constant_bounds(ir).filter(|bounds| bounds.start.saturating_add(op.step(ir)) >= bounds.end)?;
    let inits = op.inits(ir).to_vec();
    edit(move |rw| {
        if bounds.is_empty() {
            return rw.replace(op, &inits);
        }
        let args = [&[arith::index(rw, bounds.start)], &inits[..]].concat();
        run_once(rw, *op, op.body(rw), &args);
    })
}

/// Runs one region if its operands lie in a set, and the other otherwise.
#[op("affine.if", traits(RecursiveEffects, RecursivelySpeculatable, SingleBlock), terminator = Yield,
     implements(ConditionallySpeculatable, Restricted, ConditionallyInlinable), verify = verify_if,
     patterns(normalize_if, decide_if, drop_unused_results, drop_empty_else), print = syntax::print_if)]
pub struct If {
    condition: Prop<SetAttr>,
    inputs: Operands<Index>,
    outputs: Defs,
    then_region: Region,
    /// May have no block if there are no results.
    else_region: Region,
}

impl ConditionallySpeculatable for If {
    fn can_speculate(&self, ir: &Ir) -> bool {
        self.condition(ir).constraints(ir).iter().all(|&(expr, _)| is_total(expr, ir))
    }
}

impl Restricted for If {
    fn affine_operands<'a>(&self, ir: &'a Ir) -> Vec<(&'a [Value], usize)> {
        vec![(self.inputs(ir), self.condition(ir).dims(ir))]
    }
}

fn verify_if(op: If, ir: &Ir) -> Result<()> {
    check::count(*op, ir, "set operands", op.inputs(ir).len(), op.condition(ir).inputs(ir))?;
    check::conditional::<Yield>(*op, ir)
}

fn normalize_if(op: If, ir: &Ir) -> Option<Edit> {
    let (set, operands) = normalize::set(ir, op.condition(ir), op.inputs(ir))?;
    edit(move |rw| {
        op.set_condition(rw, set);
        op.set_inputs(rw, &operands);
    })
}

fn decide_if(op: If, ir: &Ir) -> Option<Edit> {
    let holds = op.condition(ir).contains(ir, &constants(op.inputs(ir), ir)?)?;
    edit(move |rw| run_once(rw, *op, op.region(rw, usize::from(!holds)), &[]))
}

/// Declares a property that is an array of `i64` attributes, each of which stands for an `$item`.
macro_rules! array_property {
    ($name:ident: $item:ty as $kind:ty = $expected:literal) => {
        #[doc = concat!("Holds ", $expected, ".")]
        pub struct $name;

        impl Property for $name {
            type Value<'a> = Vec<$item>;

            const EXPECTED: &'static str = $expected;

            fn get(attr: Attr, ir: &Ir) -> Option<Vec<$item>> {
                attr.as_array(ir)?.iter().map(|&item| <$kind as Property>::get(item, ir)).collect()
            }

            fn make(items: Vec<$item>, ir: &Ir) -> Attr {
                Attr::array(ir, &items.into_iter().map(|item| <$kind as Property>::make(item, ir)).collect::<Vec<_>>())
            }
        }
    };
}
array_property!(Steps: i64 as I64Attr = "an array of i64");
array_property!(Reductions: AtomicKind as AtomicKind = "an array of kinds of reduction");

/// Holds, for each dimension, how many results of a map bound it.
pub struct Groups;

impl Property for Groups {
    type Value<'a> = Vec<usize>;

    const EXPECTED: &'static str = "dense i32 elements, at most 1024 of them";

    fn get(attr: Attr, ir: &Ir) -> Option<Vec<usize>> {
        let ty = attr.ty(ir).filter(|ty| ty.element(ir) == Some(Type::I32))?;
        let count = ty.element_count(ir).filter(|&count| count <= 1024)?;
        Some(attr.dense_bits(ir)?.into_iter().map(|size| size as usize).cycle().take(count as usize).collect())
    }

    fn make(sizes: Vec<usize>, ir: &Ir) -> Attr {
        let ty = Type::tensor(ir, &[sizes.len() as i64], Type::I32);
        Attr::dense(ir, ty, sizes.into_iter().map(|size| size as u64))
    }
}

/// Runs its body for each point of a box, in any order. Each result combines a value of each run.
#[op("affine.parallel", traits(RecursiveEffects, SingleBlock, AllocationScope), terminator = Yield,
     implements(LoopLike, Restricted, ConditionallyInlinable), verify = verify_parallel,
     print = syntax::print_parallel)]
pub struct Parallel {
    #[name = "lowerBoundsMap"]
    lower_map: Prop<MapAttr>,
    #[name = "lowerBoundsGroups"]
    lower_groups: Prop<Groups>,
    #[count = lower_operand_count]
    lower_operands: Operands<Index>,
    #[name = "upperBoundsMap"]
    upper_map: Prop<MapAttr>,
    #[name = "upperBoundsGroups"]
    upper_groups: Prop<Groups>,
    upper_operands: Operands<Index>,
    steps: Prop<Steps>,
    reductions: Prop<Reductions>,
    outputs: Defs,
    body: Region,
}

fn lower_operand_count(op: Op, ir: &Ir) -> usize {
    Parallel::from_op(op).lower_map(ir).inputs(ir)
}

impl Parallel {
    /// For each dimension, the map whose greatest result is its lower bound.
    pub fn lower_bounds(self, ir: &Ir) -> Vec<Applied<'_>> {
        split_groups(ir, self.lower_map(ir), self.lower_groups(ir), self.lower_operands(ir))
    }

    /// For each dimension, the map whose least result is its upper bound.
    pub fn upper_bounds(self, ir: &Ir) -> Vec<Applied<'_>> {
        split_groups(ir, self.upper_map(ir), self.upper_groups(ir), self.upper_operands(ir))
    }
}

fn split_groups<'a>(ir: &Ir, map: AffineMap, groups: Vec<usize>, operands: &'a [Value]) -> Vec<Applied<'a>> {
    let mut rest = map.results(ir);
    let group = |size| {
        let results = rest.split_off(..size).unwrap_or_default();
        Applied { map: AffineMap::new(ir, map.dims(ir), map.symbols(ir), results), operands }
    };
    groups.into_iter().map(group).collect()
}

loop_like!(Parallel, |op, ir| op.body(ir).args(ir).len());

impl Restricted for Parallel {
    fn affine_operands<'a>(&self, ir: &'a Ir) -> Vec<(&'a [Value], usize)> {
        let (lower, upper) = (self.lower_map(ir).dims(ir), self.upper_map(ir).dims(ir));
        vec![(self.lower_operands(ir), lower), (self.upper_operands(ir), upper)]
    }
}

fn verify_parallel(op: Parallel, ir: &Ir) -> Result<()> {
    let (steps, reductions, results) = (op.steps(ir), op.reductions(ir), op.result_types(ir));
    ensure!(op, ir, steps.iter().all(|&step| step > 0), "needs positive steps");
    for (map, groups) in [(op.lower_map(ir), op.lower_groups(ir)), (op.upper_map(ir), op.upper_groups(ir))] {
        check::count(*op, ir, "bounds", groups.len(), steps.len())?;
        ensure!(op, ir, !groups.contains(&0), "needs bounds with at least one result");
        check::count(*op, ir, "map results", map.results(ir).len(), groups.iter().sum())?;
    }
    Applied { map: op.upper_map(ir), operands: op.upper_operands(ir) }.verify(*op, ir)?;
    check::count(*op, ir, "reductions", reductions.len(), results.len())?;
    for (kind, &ty) in reductions.into_iter().zip(&results) {
        ensure!(op, ir, kind.accepts(ty, ir), "cannot reduce {} with '{}'", ty.show(ir), kind.keyword());
    }
    check::body::<Yield>(*op, ir, op.body(ir), &vec![Type::INDEX; steps.len()], &results)
}
