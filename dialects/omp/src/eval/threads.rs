//! Teams run one after another, and the threads of a team in lockstep. There is one of each unless a clause asks for
//! more, and a team inside another has one thread.

use super::variables::with_copies;
use crate::{Distribute, LoopNest, MapInfo, Parallel, Simd, Teams, Wsloop};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{IntPredicate, Outcome, Reg, RoutineId, Scalar, Slot, Thread, fault};
use terrace_core::prelude::*;

/// What the running constructs have decided.
#[derive(Clone, Copy)]
pub struct League {
    pub team: i64,
    pub teams: i64,
    pub thread_limit: i64,
    pub in_parallel: bool,
}

impl Default for League {
    fn default() -> League {
        League { team: 0, teams: 1, thread_limit: i64::MAX, in_parallel: false }
    }
}

fn league(thread: &mut Thread) -> League {
    thread.machine.with_state(|_, league: &mut League| *league)
}

pub fn setup(registry: &mut Registry) {
    registry.define::<Teams>(teams).define::<Parallel>(parallel).define::<LoopNest>(loop_nest);
    registry.define::<Distribute>(wrapper).define::<Wsloop>(wrapper).define::<Simd>(wrapper);
}

/// The region of a construct as a routine, with the registers of its arguments.
pub struct Outlined(RoutineId, Vec<Reg>);

impl Outlined {
    /// `passed` are the arguments of the region that already have their values.
    pub fn new(op: Op, t: &mut Translator, passed: &[Value]) -> Result<Outlined> {
        let mut outer = op.captures(t.ir);
        outer.extend(op.operands(t.ir).iter().chain(passed));
        let maps: Vec<_> = outer.iter().filter_map(|value| value.defined_by::<MapInfo>(t.ir)).collect();
        outer.extend(maps.iter().flat_map(|map| map.operands(t.ir)));
        outer.sort_unstable();
        outer.dedup();
        let routine = t.outline(op.name(t.ir).into(), |t| {
            t.declare(op.region(t.ir, 0).args(t.ir))?;
            t.declare(&outer)?;
            t.parameters(&outer);
            with_copies(op, t, |t| t.region(op.region(t.ir, 0), &[]))?;
            t.code.leave(Vec::new());
            Ok(())
        })?;
        Ok(Outlined(routine, t.registers(&outer)))
    }

    pub fn run(&self, thread: &mut Thread, inside: League, threads: i64) -> Outcome {
        let arguments: Vec<_> = self.1.iter().map(|&reg| thread.word(reg)).collect();
        let outside = thread.machine.with_state(|_, league: &mut League| std::mem::replace(league, inside));
        thread.machine.run_team(self.0, &arguments, threads as usize)?;
        thread.machine.with_state(|_, league: &mut League| *league = outside);
        Ok(())
    }
}

/// The number that a clause gives, which must be positive, or else `default`.
pub fn count(thread: &Thread, clause: Option<Slot>, default: i64) -> Outcome<i64> {
    match clause.map_or(default, |slot| thread.int(slot)) {
        count @ 1.. => Ok(count),
        count => fault!("{count} is not a number of teams or threads"),
    }
}

fn slots<const N: usize>(t: &Translator, clauses: [Option<Value>; N]) -> [Option<Slot>; N] {
    clauses.map(|clause| clause.map(|value| t.slot(value)))
}

fn teams(op: Teams, t: &mut Translator) -> Result<()> {
    let [condition, number, limit] = slots(t, [op.if_expr(t.ir), op.num_teams_upper(t.ir), op.thread_limit(t.ir)]);
    let body = Outlined::new(*op, t, &[])?;
    t.code.effect(move |thread| {
        let teams = count(thread, number.filter(|_| condition.is_none_or(|slot| thread.bits(slot) == 1)), 1)?;
        let outside = league(thread);
        let thread_limit = count(thread, limit, i64::MAX)?.min(outside.thread_limit);
        (0..teams).try_for_each(|team| body.run(thread, League { team, teams, thread_limit, ..outside }, 1))
    });
    Ok(())
}

fn parallel(op: Parallel, t: &mut Translator) -> Result<()> {
    let [condition, number] = slots(t, [op.if_expr(t.ir), op.num_threads(t.ir)]);
    let body = Outlined::new(*op, t, &[])?;
    t.code.effect(move |thread| {
        let outside = league(thread);
        let is_active = !outside.in_parallel && condition.is_none_or(|slot| thread.bits(slot) == 1);
        let threads = count(thread, number.filter(|_| is_active), 1)?.min(outside.thread_limit);
        body.run(thread, League { in_parallel: true, ..outside }, threads)
    });
    Ok(())
}

fn wrapper<Wrapper: Into<Op>>(op: Wrapper, t: &mut Translator) -> Result<()> {
    let op = op.into();
    with_copies(op, t, |t| t.body(op.region(t.ir, 0).block(t.ir)).map(drop))
}

/// How often a loop runs.
fn trips(thread: &Thread, range: [Slot; 3], inclusive: bool) -> Outcome<i128> {
    let [lower, upper, step] = range.map(|slot| i128::from(thread.int(slot)));
    if step == 0 {
        fault!("the loop's step is zero");
    }
    let distance = (upper - lower) * step.signum() + i128::from(inclusive);
    Ok((distance.max(0) + step.abs() - 1) / step.abs())
}

/// The part of `first..end` that one of so many workers takes.
fn part((first, end): (i128, i128), worker: i128, workers: i128) -> (i128, i128) {
    (first + (end - first) * worker / workers, first + (end - first) * (worker + 1) / workers)
}

fn loop_nest(op: LoopNest, t: &mut Translator) -> Result<()> {
    let (ir, inclusive, shared) = (t.ir, op.inclusive(t.ir), op.shared_loops(t.ir));
    let [lower, upper, steps] = [op.lower_bounds(ir), op.upper_bounds(ir), op.steps(ir)].map(|bounds| t.slots(bounds));
    if steps[0].ty.registers() > 1 {
        return Err(t.unsupported("its induction variable is wider than 64 bits"));
    }
    let ranges: Vec<_> = (0..steps.len()).map(|axis| [lower[axis], upper[axis], steps[axis]]).collect();
    let counts: Vec<_> = ranges.iter().map(|_| t.code.slot(Scalar::INDEX)).collect();
    let is_under = |name| op.wrappers(ir).iter().any(|wrapper| wrapper.name(ir) == name);
    let (among_teams, among_threads) = (is_under(Distribute::NAME), is_under(Wsloop::NAME));
    let [first, end, position] = [(); 3].map(|()| t.code.slot(Scalar::INDEX));
    let (all_ranges, all_counts) = (ranges.clone(), counts.clone());
    t.code.together(move |group| {
        let threads = group.block_size() as i128;
        group.lanes().try_for_each(|lane| {
            let thread = &mut group.thread(lane);
            let trips = all_ranges.iter().map(|&range| trips(thread, range, inclusive)).collect::<Outcome<Vec<_>>>()?;
            let product = |trips: &[i128]| trips.iter().fold(1_i128, |product, &count| product.saturating_mul(count));
            if product(&trips) > i64::MAX.into() {
                fault!("the loop has too many iterations");
            }
            let League { team, teams, .. } = league(thread);
            let mut own = (0, product(&trips[..shared]).min(product(&trips)));
            own = if among_teams { part(own, team.into(), teams.into()) } else { own };
            own = if among_threads { part(own, lane as i128, threads) } else { own };
            all_counts.iter().zip(&trips).for_each(|(&slot, &count)| thread.set_int(slot, count as i64));
            thread.set_int(first, (own.0 * product(&trips[shared..])) as i64);
            thread.set_int(end, (own.1 * product(&trips[shared..])) as i64);
            Ok(())
        })
    });
    let (mark, one, counters) = (t.mark_stack(), t.code.index(1), t.slots(op.body(ir).args(ir)));
    let open = t.code.begin_loop(position, [first, end, one], IntPredicate::Slt);
    t.code.effect(move |thread| {
        let mut rest = thread.int(position);
        for ((&counter, &count), &[lower, _, step]) in counters.iter().zip(&counts).zip(&ranges).rev() {
            let index = rest % thread.int(count);
            thread.set_int(counter, thread.int(lower).wrapping_add(index.wrapping_mul(thread.int(step))));
            rest /= thread.int(count);
        }
        Ok(())
    });
    t.allocation_scope(mark, |t| t.region(op.body(ir), &[]))?;
    t.code.end_loop(open);
    Ok(())
}
