//! Teams, threads, and the loops that they share.

use crate::attrs::*;
use crate::syntax::{self, parse, print};
use crate::{AtomicUpdate, DeclareReduction, Private, Target, TargetData, clauses};
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

/// The unit attribute of each op that is a part of one combined construct, such as `distribute parallel for`.
pub const COMPOSITE: &str = "omp.composite";

/// Runs its region in each of a league of teams, which do not wait for each other.
#[op("omp.teams", traits(RecursiveEffects), implements(SymbolUser), verify = verify_teams, parse = parse, print = print)]
pub struct Teams {
    allocate_vars: Operands,
    allocator_vars: Operands,
    /// If it is false there is one team.
    if_expr: OptOperand<I1>,
    num_teams_lower: OptOperand<AnyInt>,
    num_teams_upper: OptOperand<AnyInt>,
    private_vars: Operands,
    reduction_vars: Operands<Address>,
    /// The most threads in a team.
    thread_limit: OptOperand<AnyInt>,
    private_syms: OptProp<Symbols>,
    private_needs_barrier: Flag,
    reduction_mod: OptProp<ReductionModifier>,
    reduction_byref: OptProp<BoolArray>,
    reduction_syms: OptProp<Symbols>,
    body: Region,
}

/// The nearest op of this dialect around `op`.
pub fn enclosing_construct(op: Op, ir: &Ir) -> Option<Op> {
    op.ancestors(ir).find(|outer| outer.dialect_name(ir) == crate::DIALECT.name)
}

fn verify_teams(op: Teams, ir: &Ir) -> Result<()> {
    let in_target = op.parent(ir).is_some_and(|parent| parent.is::<Target>(ir));
    ensure!(
        op,
        ir,
        in_target || enclosing_construct(*op, ir).is_none(),
        "must be directly inside 'omp.target', or inside no OpenMP construct"
    );
    if let Some(lower) = op.num_teams_lower(ir) {
        let fits = op.num_teams_upper(ir).is_some_and(|upper| upper.ty(ir) == lower.ty(ir));
        ensure!(op, ir, fits, "needs an upper bound on the teams, of the lower bound's type");
    }
    verify_region(*op, ir)
}

/// The blocks that leave `region`, of which there must be some.
fn exits(op: Op, ir: &Ir, region: Region) -> Result<Vec<Block>> {
    let exits: Vec<_> = region.blocks(ir).iter().copied().filter(|block| block.successors(ir).is_empty()).collect();
    ensure!(op, ir, !exits.is_empty(), "has a region with no exit");
    Ok(exits)
}

/// Checks the clauses of a construct, and that `omp.terminator` is its only way out.
pub(crate) fn verify_region(op: Op, ir: &Ir) -> Result<()> {
    clauses::verify(op, ir)?;
    exits(op, ir, op.region(ir, 0))?
        .into_iter()
        .try_for_each(|block| check::terminator::<Terminator>(op, ir, block).map(drop))
}

/// Runs its region in each thread of a new team, and waits for them all.
#[op("omp.parallel", traits(RecursiveEffects, AllocationScope), implements(SymbolUser), verify = verify_parallel,
     parse = parse, print = print)]
pub struct Parallel {
    allocate_vars: Operands,
    allocator_vars: Operands,
    /// If it is false there is one thread.
    if_expr: OptOperand<I1>,
    num_threads: OptOperand<IntOrIndex>,
    private_vars: Operands,
    reduction_vars: Operands<Address>,
    private_syms: OptProp<Symbols>,
    private_needs_barrier: Flag,
    proc_bind_kind: OptProp<ProcBind>,
    reduction_mod: OptProp<ReductionModifier>,
    reduction_byref: OptProp<BoolArray>,
    reduction_syms: OptProp<Symbols>,
    body: Region,
}

impl Parallel {
    /// Inserts a parallel region with no other clauses. `body` fills it, up to the terminator.
    pub fn with_body(
        rw: &mut Rewriter,
        condition: Option<Value>,
        threads: Option<Value>,
        body: impl FnOnce(&mut Rewriter),
    ) -> Parallel {
        let op = Parallel::build(rw, &[], &[], condition, threads, &[], &[], None, false, None, None, None, None);
        rw.fill(op.body(rw), &[], |rw, _| {
            body(rw);
            Terminator::build(rw);
        });
        op
    }
}

fn verify_parallel(op: Parallel, ir: &Ir) -> Result<()> {
    let inside = || op.body(ir).ops(ir);
    let distributes = inside().filter(|inner| inner.is::<Distribute>(ir)).count();
    ensure!(op, ir, distributes <= 1, "has more than one 'omp.distribute'");
    verify_composite(*op, ir, distributes == 1)?;
    let is_other = |inner: &Op| {
        inner.dialect_name(ir) == crate::DIALECT.name && !inner.is::<Distribute>(ir) && !inner.is::<Terminator>(ir)
    };
    if let Some(other) = inside().find(is_other).filter(|_| distributes == 1) {
        return Err(other.error(ir, "cannot stand beside the 'omp.distribute' of a composite 'omp.parallel'"));
    }
    verify_region(*op, ir)
}

fn verify_composite(op: Op, ir: &Ir, is_composite: bool) -> Result<()> {
    match (is_composite, op.attr(ir, COMPOSITE).is_some()) {
        (true, false) => Err(op.error(ir, format_args!("is part of a composite construct, so it needs '{COMPOSITE}'"))),
        (false, true) => Err(op.error(ir, format_args!("has '{COMPOSITE}', but is not part of a composite construct"))),
        _ => Ok(()),
    }
}

/// Deals the iterations of the loop that it wraps to the teams.
#[op("omp.distribute", traits(RecursiveEffects, SingleBlock, NoTerminator), implements(SymbolUser),
     verify = verify_distribute, parse = parse, print = print)]
pub struct Distribute {
    allocate_vars: Operands,
    allocator_vars: Operands,
    dist_schedule_chunk_size: OptOperand<IntOrIndex>,
    private_vars: Operands,
    dist_schedule_static: Flag,
    order: OptProp<Order>,
    order_mod: OptProp<OrderModifier>,
    private_syms: OptProp<Symbols>,
    private_needs_barrier: Flag,
    body: Region,
}

fn verify_distribute(op: Distribute, ir: &Ir) -> Result<()> {
    let inner = verify_wrapper(*op, ir, &[Wsloop::NAME, Simd::NAME])?;
    let in_parallel = op.parent(ir).is_some_and(|parent| parent.is::<Parallel>(ir));
    ensure!(
        op,
        ir,
        in_parallel == inner.is::<Wsloop>(ir),
        "wraps an 'omp.wsloop' if, and only if, it is directly inside 'omp.parallel'"
    );
    let has_schedule = op.dist_schedule_static(ir) || op.dist_schedule_chunk_size(ir).is_none();
    ensure!(op, ir, has_schedule, "has a chunk size but no 'dist_schedule_static'");
    Ok(())
}

/// Deals the iterations of the loop that it wraps to the threads of a team, which then wait for each other.
#[op("omp.wsloop", traits(RecursiveEffects, SingleBlock, NoTerminator), implements(SymbolUser), verify = verify_wsloop,
     parse = parse, print = print)]
pub struct Wsloop {
    allocate_vars: Operands,
    allocator_vars: Operands,
    linear_vars: Operands,
    linear_step_vars: Operands,
    private_vars: Operands,
    reduction_vars: Operands<Address>,
    schedule_chunk: OptOperand<IntOrIndex>,
    /// The threads go on without waiting.
    nowait: Flag,
    order: OptProp<Order>,
    order_mod: OptProp<OrderModifier>,
    ordered: OptProp<I64Attr>,
    private_syms: OptProp<Symbols>,
    private_needs_barrier: Flag,
    reduction_mod: OptProp<ReductionModifier>,
    reduction_byref: OptProp<BoolArray>,
    reduction_syms: OptProp<Symbols>,
    schedule_kind: OptProp<Schedule>,
    schedule_mod: OptProp<ScheduleModifier>,
    schedule_simd: Flag,
    body: Region,
}

impl Wsloop {
    /// Inserts a shared loop with no other clauses. `nest` inserts its one `omp.loop_nest`.
    pub fn around(rw: &mut Rewriter, nowait: bool, nest: impl FnOnce(&mut Rewriter)) -> Wsloop {
        let op = Wsloop::build(
            rw,
            &[],
            &[],
            &[],
            &[],
            &[],
            &[],
            None,
            nowait,
            None,
            None,
            None,
            None,
            false,
            None,
            None,
            None,
            None,
            None,
            false,
        );
        rw.fill(op.body(rw), &[], |rw, _| nest(rw));
        op
    }
}

fn verify_wsloop(op: Wsloop, ir: &Ir) -> Result<()> {
    verify_wrapper(*op, ir, &[Simd::NAME])?;
    let is_composite = op.parent(ir).is_some_and(|parent| parent.is::<Distribute>(ir));
    if is_composite { Ok(()) } else { verify_whole_team(*op, ir) }
}

/// Checks that all threads of a team can reach `op`: it is not in a loop that they share.
fn verify_whole_team(op: Op, ir: &Ir) -> Result<()> {
    let mut around = op.ancestors(ir).take_while(|outer| !outer.is::<Parallel>(ir) && !outer.is::<Target>(ir));
    match around.find(|outer| outer.is::<Wsloop>(ir) || outer.is::<Simd>(ir)) {
        Some(outer) => {
            Err(op.error(ir, format_args!("cannot be inside '{}' with no 'omp.parallel' between them", outer.name(ir))))
        }
        None => Ok(()),
    }
}

/// Lets one thread run several iterations of the loop that it wraps at once.
#[op("omp.simd", traits(RecursiveEffects, SingleBlock, NoTerminator), implements(SymbolUser), verify = verify_simd,
     parse = parse, print = print)]
pub struct Simd {
    aligned_vars: Operands<Address>,
    if_expr: OptOperand<I1>,
    linear_vars: Operands,
    linear_step_vars: Operands,
    nontemporal_vars: Operands<Address>,
    private_vars: Operands,
    reduction_vars: Operands<Address>,
    alignments: OptProp<ArrayAttr>,
    order: OptProp<Order>,
    order_mod: OptProp<OrderModifier>,
    private_syms: OptProp<Symbols>,
    private_needs_barrier: Flag,
    reduction_mod: OptProp<ReductionModifier>,
    reduction_byref: OptProp<BoolArray>,
    reduction_syms: OptProp<Symbols>,
    safelen: OptProp<I64Attr>,
    simdlen: OptProp<I64Attr>,
    body: Region,
}

fn verify_simd(op: Simd, ir: &Ir) -> Result<()> {
    let lengths: Vec<_> = op.simdlen(ir).into_iter().chain(op.safelen(ir)).collect();
    ensure!(op, ir, lengths.is_sorted() && lengths.iter().all(|&length| length > 0), "needs 0 < simdlen <= safelen");
    verify_wrapper(*op, ir, &[]).map(drop)
}

/// Whether `op` says who runs the iterations of an `omp.loop_nest`.
pub fn is_wrapper(op: Op, ir: &Ir) -> bool {
    op.is::<Distribute>(ir) || op.is::<Wsloop>(ir) || op.is::<Simd>(ir)
}

/// Returns the one op inside a wrapper, which is a loop nest or one of `wrappers`.
fn verify_wrapper(op: Op, ir: &Ir, wrappers: &[&str]) -> Result<Op> {
    clauses::verify(op, ir)?;
    let block = op.region(ir, 0).block(ir);
    let only = block.first(ir).filter(|&first| block.last(ir) == Some(first));
    let Some(inner) = only.filter(|inner| inner.is::<LoopNest>(ir) || wrappers.contains(&inner.name(ir))) else {
        let names: Vec<_> = [LoopNest::NAME].iter().chain(wrappers).map(|name| format!("'{name}'")).collect();
        return Err(op.error(ir, format_args!("must hold just one {}", names.join(" or "))));
    };
    let is_wrapped = op.parent(ir).is_some_and(|parent| is_wrapper(parent, ir));
    verify_composite(op, ir, is_wrapped || is_wrapper(inner, ir)).map(|()| inner)
}

/// A rectangular nest of loops. A step may be negative. The wrappers around it share out its outermost loops.
#[op("omp.loop_nest", traits(RecursiveEffects, AffineScope), verify = verify_loop_nest,
     parse = syntax::parse_loop_nest, print = syntax::print_loop_nest)]
pub struct LoopNest {
    #[count = third]
    lower_bounds: Operands<IntOrIndex>,
    #[count = third]
    upper_bounds: Operands<IntOrIndex>,
    #[count = third]
    steps: Operands<IntOrIndex>,
    /// The upper bounds are reached.
    #[name = "loop_inclusive"]
    inclusive: Flag,
    /// How many loops are shared out as one; by default 1.
    #[name = "collapse_num_loops"]
    collapse: OptProp<I64Attr>,
    tile_sizes: OptProp<I64Array>,
    body: Region,
}

fn third(op: Op, ir: &Ir) -> usize {
    op.operands(ir).len() / 3
}

impl LoopNest {
    /// Inserts collapsed loops that stop short of their upper bounds. `body` gets the induction variables.
    pub fn with_body(
        rw: &mut Rewriter,
        [lower, upper, steps]: [&[Value]; 3],
        body: impl FnOnce(&mut Rewriter, &[Value]),
    ) -> LoopNest {
        let op = LoopNest::build(rw, lower, upper, steps, false, (steps.len() > 1).then_some(steps.len() as i64), None);
        rw.fill(op.body(rw), &rw.types_of(steps), |rw, counters| {
            body(rw, counters);
            Yield::build(rw, &[]);
        });
        op
    }

    /// How many of the outermost loops are shared out.
    pub fn shared_loops(self, ir: &Ir) -> usize {
        self.collapse(ir).unwrap_or(1).max(1) as usize
    }

    /// The wrappers around it, innermost first.
    pub fn wrappers(self, ir: &Ir) -> Vec<Op> {
        self.ancestors(ir).take_while(|&outer| is_wrapper(outer, ir)).collect()
    }
}

fn verify_loop_nest(op: LoopNest, ir: &Ir) -> Result<()> {
    let types = ir.types_of(op.steps(ir));
    ensure!(op, ir, !types.is_empty(), "needs at least one loop");
    ensure!(op, ir, op.operand_types(ir).iter().all(|&ty| ty == types[0]), "needs bounds and steps of one type");
    ensure!(op, ir, op.shared_loops(ir) <= types.len(), "collapses more loops than it has");
    ensure!(op, ir, op.tile_sizes(ir).is_none_or(|sizes| sizes.len() <= types.len()), "tiles more loops than it has");
    ensure!(
        op,
        ir,
        !op.wrappers(ir).is_empty(),
        "must be directly inside 'omp.distribute', 'omp.wsloop' or 'omp.simd'"
    );
    check::entry(*op, ir, op.body(ir), &types)?;
    verify_yields(*op, ir, op.body(ir), &[])
}

/// Checks that each way out of `region` is an `omp.yield` of these types.
pub(crate) fn verify_yields(op: Op, ir: &Ir, region: Region, types: &[Type]) -> Result<()> {
    exits(op, ir, region)?.into_iter().try_for_each(|block| {
        let last = check::terminator::<Yield>(op, ir, block)?;
        check::types(*last, ir, "operands", last.values(ir), types)
    })
}

/// Ends an iteration, an atomic update, or a region of a recipe.
#[op(
    "omp.yield",
    traits(Pure, ReturnLike),
    parent(AtomicUpdate, DeclareReduction, LoopNest, Private),
    format = "(`(` $values^ `:` type($values) `)`)? attr-dict"
)]
pub struct Yield {
    values: Operands,
}

/// Ends the region of a construct.
#[op(
    "omp.terminator",
    traits(Pure, ReturnLike),
    parent(Teams, Parallel, Target, TargetData, crate::AtomicCapture),
    format = "attr-dict"
)]
pub struct Terminator {}

/// Waits until all threads of the team are here.
#[op("omp.barrier", verify = verify_whole_team, format = "attr-dict")]
pub struct Barrier {}

/// Waits for the target constructs with `nowait` that this thread has started.
#[op("omp.taskwait", verify = clauses::verify, parse = parse, print = print)]
pub struct Taskwait {
    depend_vars: Operands<Address>,
    depend_kinds: OptProp<DependKinds>,
    nowait: Flag,
}
