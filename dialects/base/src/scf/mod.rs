//! The scf dialect.

mod builders;
pub mod eval;
pub mod patterns;
pub mod syntax;

use crate::{check, ensure};
use itertools::Itertools;
use syntax::RESULT_TYPES;
use terrace_core::prelude::*;

terrace_core::grammar!(mod grammar = "scf");

dialect! {
    name: "scf",
    doc: "Structured control flow: loops and conditionals whose bodies are regions.",
    ops: [For, If, While, Condition, Parallel, Reduce, ReduceReturn, ExecuteRegion, IndexSwitch, Yield],
    grammar: grammar::parse,
    setup: eval::setup,
}

/// Hands values to the op around it.
#[op(
    "scf.yield",
    traits(Pure, ReturnLike),
    parent(For, If, While, ExecuteRegion, IndexSwitch),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Yield {
    values: Operands,
}

/// Counts from `lower_bound` up to, but not including, `upper_bound`. `step` must be positive.
///
/// The body gets the count and the carried values, which start as `inits` and end as the results.
#[op("scf.for", traits(RecursiveEffects, RecursivelySpeculatable, SingleBlock, AllocationScope), terminator = Yield,
     implements(LoopLike, ConditionallySpeculatable), verify = verify_for, print = syntax::print_for,
     patterns(patterns::unroll_short_for, patterns::forward_unchanged, patterns::drop_unused_carried))]
pub struct For<T: IntOrIndex> {
    lower_bound: Operand<T>,
    upper_bound: Operand<T>,
    step: Operand<T>,
    inits: Operands,
    outputs: Defs,
    /// Compares the count with the upper bound as unsigned integers.
    #[name = "unsignedCmp"]
    unsigned: Flag,
    body: Region,
}

impl For {
    pub fn induction_var(self, ir: &Ir) -> Value {
        self.body(ir).args(ir)[0]
    }

    /// The carried values, as the body sees them.
    pub fn iter_args(self, ir: &Ir) -> &[Value] {
        &self.body(ir).args(ir)[1..]
    }
}

/// Implements `LoopLike` for an op whose regions all repeat, given how many induction variables it has.
#[macro_export]
macro_rules! loop_like {
    ($op:ty, $count:expr) => {
        impl LoopLike for $op {
            fn loop_regions(&self, ir: &Ir) -> Vec<Region> {
                self.regions(ir).to_vec()
            }

            fn induction_vars(&self, ir: &Ir) -> Vec<Value> {
                let count: fn($op, &Ir) -> usize = $count;
                self.region(ir, 0).args(ir)[..count(*self, ir)].to_vec()
            }
        }
    };
}

loop_like!(For, |_, _| 1);

impl ConditionallySpeculatable for For {
    /// With any other step the count may jump over the bound and wrap around.
    fn can_speculate(&self, ir: &Ir) -> bool {
        self.step(ir).constant_int(ir) == Some(1)
    }
}

fn verify_for(op: For, ir: &Ir) -> Result<()> {
    check::counted_loop::<Yield>(*op, ir, &[op.step(ir).ty(ir)], op.inits(ir))
}

/// Runs one region if `condition` is 1, and the other otherwise.
#[op("scf.if", traits(RecursiveEffects, RecursivelySpeculatable, SingleBlock), terminator = Yield,
     verify = check::conditional::<Yield>, print = syntax::print_if,
     patterns(patterns::decide_if, patterns::drop_unused_results, patterns::drop_empty_else))]
pub struct If {
    condition: Operand<I1>,
    outputs: Defs,
    then_region: Region,
    /// May have no block if there are no results.
    else_region: Region,
}

/// Runs `before`, and while its `scf.condition` holds, `after` and then `before` again.
#[op("scf.while", traits(RecursiveEffects, SingleBlock), implements(LoopLike), verify = verify_while,
     print = syntax::print_while)]
pub struct While {
    inits: Operands,
    outputs: Defs,
    before: Region,
    after: Region,
}

loop_like!(While, |_, _| 0);

fn verify_while(op: While, ir: &Ir) -> Result<()> {
    let (inits, results) = (op.operand_types(ir), op.result_types(ir));
    check::body::<Condition>(*op, ir, op.before(ir), &inits, &[&[Type::I1], &results[..]].concat())?;
    check::body::<Yield>(*op, ir, op.after(ir), &results, &inits)
}

/// Hands `args` to the second region of an `scf.while` if `condition` is 1, and otherwise ends the loop with them.
#[op(
    "scf.condition",
    traits(Pure, Terminator),
    parent(While),
    format = "`(` $condition `)` attr-dict ($args^ `:` type($args))?"
)]
pub struct Condition {
    condition: Operand<I1>,
    args: Operands,
}

/// Runs its body for each point of a box, in any order. Each result combines one of `inits` with a value of each run.
#[op("scf.parallel", traits(RecursiveEffects, SingleBlock, AllocationScope), terminator = Reduce, implements(LoopLike),
     verify = verify_parallel, print = syntax::print_parallel)]
pub struct Parallel {
    lower_bounds: Operands<Index>,
    upper_bounds: Operands<Index>,
    steps: Operands<Index>,
    inits: Operands,
    outputs: Defs,
    body: Region,
}

loop_like!(Parallel, |op, ir| op.steps(ir).len());

fn verify_parallel(op: Parallel, ir: &Ir) -> Result<()> {
    let (steps, results) = (op.steps(ir), op.result_types(ir));
    ensure!(op, ir, !steps.is_empty(), "needs at least one dimension");
    check::count(*op, ir, "lower bounds", op.lower_bounds(ir).len(), steps.len())?;
    check::count(*op, ir, "upper bounds", op.upper_bounds(ir).len(), steps.len())?;
    ensure!(op, ir, steps.iter().filter_map(|step| step.constant_int(ir)).all(|step| step > 0), "needs positive steps");
    check::types(*op, ir, "initial values", op.inits(ir), &results)?;
    check::body::<Reduce>(*op, ir, op.body(ir), &ir.types_of(steps), &results)
}

/// Ends the body of an `scf.parallel`. Each value has a region that combines two of its kind.
#[op("scf.reduce", traits(Terminator, RecursiveEffects, SingleBlock), parent(Parallel), verify = verify_reduce,
     format = "(`(` $values^ `:` type($values) `)`)? $reductions attr-dict")]
pub struct Reduce {
    values: Operands,
    reductions: Regions,
}

fn verify_reduce(op: Reduce, ir: &Ir) -> Result<()> {
    check::count(*op, ir, "regions", op.regions(ir).len(), op.values(ir).len())?;
    let mut reductions = op.regions(ir).iter().zip(op.operand_types(ir));
    reductions.try_for_each(|(&region, ty)| check::body::<ReduceReturn>(*op, ir, region, &[ty, ty], &[ty]))
}

/// Ends a region of an `scf.reduce` with the combined value.
#[op("scf.reduce.return", traits(Pure, Terminator), parent(Reduce), format = "$value attr-dict `:` type($value)")]
pub struct ReduceReturn {
    value: Operand,
}

/// Runs its region once. The region may have several blocks, even where the op around it may not.
#[op("scf.execute_region", traits(RecursiveEffects), verify = verify_execute_region, patterns(patterns::inline_region),
     format = "(`->` custom<RESULT_TYPES>(type($outputs))^)? (`no_inline` $no_inline^)? $body attr-dict")]
pub struct ExecuteRegion {
    outputs: Defs,
    no_inline: Flag,
    body: Region,
}

fn verify_execute_region(op: ExecuteRegion, ir: &Ir) -> Result<()> {
    check::entry(*op, ir, op.body(ir), &[])?;
    let results = op.result_types(ir);
    let mut yields = op.blocks(ir).filter_map(|block| block.last(ir)?.cast::<Yield>(ir));
    yields.try_for_each(|last| check::types(*last, ir, "operands", last.values(ir), &results))
}

/// Runs the region of the case that equals `index`, or else the default region.
#[op("scf.index_switch", traits(RecursiveEffects, SingleBlock), terminator = Yield, verify = verify_index_switch,
     patterns(patterns::decide_switch, patterns::drop_unused_results), print = syntax::print_index_switch)]
pub struct IndexSwitch {
    index: Operand<Index>,
    outputs: Defs,
    cases: Prop<I64Array>,
    default_region: Region,
    case_regions: Regions,
}

fn verify_index_switch(op: IndexSwitch, ir: &Ir) -> Result<()> {
    check::count(*op, ir, "case regions", op.case_regions(ir).len(), op.cases(ir).len())?;
    if let Some(case) = op.cases(ir).iter().duplicates().next() {
        return Err(op.error(ir, format_args!("has the case {case} twice")));
    }
    let results = op.result_types(ir);
    op.regions(ir).iter().try_for_each(|&region| check::body::<Yield>(*op, ir, region, &[], &results))
}
