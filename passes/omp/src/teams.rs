//! Leagues of teams and teams of threads, as sequential code with independent loops.
//!
//! OpenMP lets an implementation pick the size of a team. If the program does not ask for one, or cannot tell, the
//! region runs once and each iteration of a shared loop counts as a thread of its own. Otherwise the region becomes
//! loops over its members.

use rustc_hash::FxHashSet;
use terrace_base::memref::aliasing;
use terrace_base::{arith, builtin, scf};
use terrace_core::prelude::*;
use terrace_omp::{self as omp, clauses};

use crate::{as_index, atomics, copies, either, end_of, fission, is_construct, single_block};

/// As many as a block of a GPU has, and the interpreter runs.
const MOST_THREADS: i64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    One,
    /// The `omp.teams` or `omp.parallel`, of whatever size suits.
    Any(Op),
    /// `member` stands for the number of the team or thread that runs.
    Counted {
        member: Value,
        count: Value,
    },
}

/// The constructs around an op.
#[derive(Clone, Copy, Default)]
pub struct Around {
    pub teams: Option<Size>,
    pub threads: Option<Size>,
}

pub struct Lowering<'a> {
    pub ir: &'a mut Ir,
    pub symbols: &'a mut SymbolTables,
    /// The `scf.execute_region`s that the members of a counted team run one at a time.
    serial: FxHashSet<Op>,
}

/// The field that gives the size of an `omp.teams` or `omp.parallel`, and the one for its condition.
fn size_fields(op: Op, ir: &Ir) -> Option<[Field; 2]> {
    match op.name(ir) {
        omp::Teams::NAME => Some([omp::Teams::NUM_TEAMS_UPPER, omp::Teams::IF_EXPR]),
        omp::Parallel::NAME => Some([omp::Parallel::NUM_THREADS, omp::Parallel::IF_EXPR]),
        _ => None,
    }
}

/// Lowers affine ops and atomics in constructs, gives regions one block, and folds `thread_limit` and `if` into sizes.
pub fn prepare(function: Op, ir: &mut Ir) -> Result<()> {
    for op in function.post_order(ir) {
        if op.is_erased(ir) || !is_construct(op, ir) || op.regions(ir).is_empty() && !atomics::is_atomic(op, ir) {
            continue;
        }
        if !op.is::<omp::TargetData>(ir) {
            terrace_transforms::lower_affine(ir, op)?;
        }
        if !atomics::is_atomic(op, ir) {
            single_block(op.region(ir, 0), ir);
        } else if op.parent(ir).is_none_or(|parent| !parent.is::<omp::AtomicCapture>(ir)) {
            atomics::lower(op, ir)?;
        }
        if !op.is_erased(ir)
            && let Some([size, condition]) = size_fields(op, ir)
        {
            limit_threads(op, ir);
            split_on_condition(op, size, condition, ir);
        }
    }
    Ok(())
}

fn limit_threads(op: Op, ir: &mut Ir) {
    let Some((parallel, asked)) =
        op.cast::<omp::Parallel>(ir).and_then(|parallel| Some((parallel, parallel.num_threads(ir)?)))
    else {
        return;
    };
    let last = op.enclosing::<omp::Target>(ir).and_then(|target| target.parent(ir));
    let around = op.ancestors(ir).take_while(|&outer| Some(outer) != last);
    let limits: Vec<_> = around.flat_map(|outer| clauses::operands(outer, ir, "thread_limit")).copied().collect();
    let rw = &mut Rewriter::before(ir, op);
    let most = arith::index(rw, MOST_THREADS);
    let threads = limits.into_iter().chain([asked]).fold(most, |most, limit| {
        let limit = as_index(rw, limit);
        let least = arith::MinSI::build(rw, most, limit);
        rw.folded(least)
    });
    parallel.set_num_threads(rw, Some(threads));
}

/// With a false condition the program may count on there being one member, so that case gets its own code.
fn split_on_condition(op: Op, size: Field, field: Field, ir: &mut Ir) {
    let Some(&condition) = op.values(ir, field).first() else { return };
    op.set_values(ir, field, &[]);
    let rw = &mut Rewriter::before(ir, op);
    either(rw, condition, &[], |rw, holds| {
        let one = (!holds).then(|| arith::int(rw, 1, Type::I32));
        let copy = rw.clone_op(op, &mut Mapping::new());
        one.into_iter().for_each(|one| copy.set_values(rw, size, &[one]));
        Vec::new()
    });
    rw.erase(op);
}

/// Lowers the constructs in `root`, but for those in target regions inside it.
pub fn lower(root: Op, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    Lowering { ir, symbols, serial: FxHashSet::default() }.inside(root, Around::default())
}

impl Lowering<'_> {
    pub fn inside(&mut self, root: Op, around: Around) -> Result<()> {
        for op in root.blocks(self.ir).flat_map(|block| block.ops(self.ir)).collect::<Vec<_>>() {
            let is_idle_barrier =
                op.is::<omp::Barrier>(self.ir) && !matches!(around.threads, Some(Size::Counted { .. }));
            if op.is_erased(self.ir) || op.is::<omp::Target>(self.ir) {
                continue;
            } else if is_idle_barrier || op.is::<omp::Taskwait>(self.ir) {
                self.ir.erase(op);
            } else if let Some([size, _]) = size_fields(op, self.ir) {
                self.team(op, op.values(self.ir, size).first().copied(), around)?;
            } else if omp::is_wrapper(op, self.ir) {
                self.shared_loop(op, around)?;
            } else {
                self.inside(op, around)?;
            }
        }
        Ok(())
    }

    fn team(&mut self, op: Op, asked: Option<Value>, around: Around) -> Result<()> {
        let is_threads = op.is::<omp::Parallel>(self.ir);
        let is_one =
            is_threads && around.threads.is_some() || asked.is_some_and(|asked| asked.constant_int(self.ir) == Some(1));
        // A reduction inside the teams may name a variable that they share, and only a team's threads take turns.
        let is_shared = |variable: &Value| !variable.view_root(self.ir).is_defined_inside(self.ir, op);
        let take_turns = !is_threads
            && op
                .region(self.ir, 0)
                .walk(self.ir)
                .any(|inner| clauses::operands(inner, self.ir, "reduction_vars").iter().any(is_shared));
        let size = match asked {
            _ if is_one => Size::One,
            Some(asked) if self.can_tell_size(op)? => {
                let rw = &mut Rewriter::before(self.ir, op);
                let count = as_index(rw, asked);
                Size::Counted {
                    member: builtin::UnrealizedConversionCast::build(rw, &[], &[Type::INDEX]).result(rw, 0),
                    count,
                }
            }
            _ => Size::Any(op),
        };
        self.inside(
            op,
            if is_threads { Around { threads: Some(size), ..around } } else { Around { teams: Some(size), ..around } },
        )?;
        let block = op.region(self.ir, 0).block(self.ir);
        self.make_copies(op, [Point::Start(block), end_of(block, self.ir)], matches!(size, Size::Counted { .. }))?;
        if let Size::Counted { member, count } = size {
            fission::loop_over_members(block, member, count, &self.serial, take_turns, self.ir)?;
        }
        let rw = &mut Rewriter::before(self.ir, op);
        rw.inline_block(block, &[]);
        rw.erase(op);
        Ok(())
    }

    /// Whether the results may depend on the size of a team: each member changes something shared outside the loops
    /// that are dealt out, or carries a `firstprivate` value from one iteration to the next.
    fn can_tell_size(&mut self, team: Op) -> Result<bool> {
        let (ir, mut own) = (&*self.ir, Vec::new());
        for item in team
            .walk(ir)
            .map(|op| clauses::privates(op, ir, self.symbols))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
        {
            if item.recipe.reads_original(ir) && aliasing::may_be_written(item.copy, ir) {
                return Ok(true);
            }
            own.push(item.copy);
        }
        let is_own = |memory: Value| {
            let root = memory.view_root(ir);
            own.contains(&root)
                || matches!(aliasing::Root::of(root, ir), aliasing::Root::Allocation(_))
                    && root.is_defined_inside(ir, team)
        };
        let dealer = if team.is::<omp::Teams>(ir) { omp::Distribute::NAME } else { omp::Wsloop::NAME };
        let mut walk = team.region(ir, 0).walk(ir);
        while let Some(op) = walk.next() {
            let is_nested =
                op.is::<omp::Wsloop>(ir) && op.enclosing::<omp::Parallel>(ir).is_some_and(|inner| *inner != team);
            let is_shared = |effect: &Effect| effect.kind != EffectKind::Read && !effect.on.is_some_and(is_own);
            if op.name(ir) == dealer && !is_nested {
                walk.skip_regions();
            } else if !op.is::<omp::Barrier>(ir)
                && op.own_effects(ir).is_none_or(|effects| effects.iter().any(is_shared))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Makes the copies that the clauses of `op` ask for, and that are still used, to last from `start` to `end`.
    pub fn make_copies(&mut self, op: Op, [start, end]: [Point; 2], one_at_a_time: bool) -> Result<()> {
        let (privates, reductions) =
            (clauses::privates(op, self.ir, self.symbols)?, clauses::reductions(op, self.ir, self.symbols)?);
        let rw = &mut Rewriter::before(self.ir, op);
        let start = start.resolve(rw).1.map_or(start, Point::Before);
        for item in reductions {
            if !one_at_a_time && item.copy.users(rw).all(|user| copies::is_tagged(user, item.recipe, rw)) {
                rw.replace_uses(item.copy, item.original);
                continue;
            }
            let partial = rw.at(start, |rw| copies::start_partial(item, rw))?;
            rw.replace_uses(item.copy, partial);
            rw.set_point(end);
            if one_at_a_time {
                let serial = scf::ExecuteRegion::build(rw, &[], false);
                rw.start_block(serial.body(rw), &[]);
                let last = scf::Yield::build(rw, &[]);
                rw.set_point(Point::Before(*last));
                self.serial.insert(*serial);
            }
            copies::end_partial(item, partial, rw)?;
        }
        for item in privates.into_iter().filter(|item| item.copy.is_used(rw)).collect::<Vec<_>>() {
            let copy = copies::make_private(item, [start, end], rw)?;
            rw.replace_uses(item.copy, copy);
        }
        Ok(())
    }
}
