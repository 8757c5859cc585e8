//! Shared loops as `scf.for`.

use terrace_base::memref::{self, aliasing};
use terrace_base::{arith, scf};
use terrace_core::prelude::*;
use terrace_offload::INDEPENDENT;
use terrace_omp::clauses::{self, Item};
use terrace_omp::{self as omp, LoopNest};

use crate::teams::{Around, Lowering, Size};
use crate::{as_index, copies, end_of};

/// Inserts an op with two operands, or what it folds to.
macro_rules! folded {
    ($rw:ident, $op:ident($a:expr, $b:expr)) => {{
        let (a, b) = ($a, $b);
        let value = terrace_base::arith::$op::emit($rw, a, b);
        value.def_op($rw).map_or(value, |op| $rw.folded(op))
    }};
}
pub(crate) use folded;

/// How often a loop with a positive step runs.
pub fn trips(rw: &mut Rewriter, [lower, upper, step]: [Value; 3]) -> Value {
    let (zero, distance) = (arith::index(rw, 0), folded!(rw, SubI(upper, lower)));
    let distance = folded!(rw, MaxSI(distance, zero));
    if step.constant_int(rw) == Some(1) { distance } else { folded!(rw, CeilDivSI(distance, step)) }
}

/// The part of `first..end` that one of so many members takes.
pub fn part(rw: &mut Rewriter, [first, end]: [Value; 2], member: Value, count: Value) -> [Value; 2] {
    let (one, length) = (arith::index(rw, 1), folded!(rw, SubI(end, first)));
    [member, folded!(rw, AddI(member, one))]
        .map(|index| folded!(rw, AddI(first, folded!(rw, DivUI(folded!(rw, MulI(length, index)), count)))))
}

/// One loop of a nest.
struct Axis {
    range: [Value; 3],
    /// If the loop only counts its trips: the first value of the induction variable, and its step.
    scale: Option<[Value; 2]>,
}

impl Axis {
    fn new(rw: &mut Rewriter, bounds: [Value; 3], inclusive: bool, shares: &[[Value; 2]]) -> Axis {
        let [lower, upper, step] = bounds.map(|bound| as_index(rw, bound));
        let [zero, one, back, extra] = [0, 1, -1, inclusive.into()].map(|number| arith::index(rw, number));
        if shares.is_empty() && step.constant_int(rw).is_some_and(|step| step > 0) {
            return Axis { range: [lower, folded!(rw, AddI(upper, extra)), step], scale: None };
        }
        let sign = folded!(rw, MaxSI(folded!(rw, MinSI(step, one)), back));
        let [from, to, stride] = [lower, upper, step].map(|value| folded!(rw, MulI(value, sign)));
        let to = folded!(rw, AddI(to, extra));
        let all = [zero, trips(rw, [from, to, stride])];
        let [first, end] = shares.iter().fold(all, |range, &[member, count]| part(rw, range, member, count));
        Axis { range: [first, end, one], scale: Some([lower, step]) }
    }
}

impl Lowering<'_> {
    /// Lowers the wrappers from `outermost` inwards, and their nest.
    pub fn shared_loop(&mut self, outermost: Op, around: Around) -> Result<()> {
        let nest = outermost.walk(self.ir).find_map(|op| op.cast::<LoopNest>(self.ir));
        let nest = nest.ok_or_else(|| outermost.error(self.ir, "has no loop"))?;
        self.inside(*nest, around)?;
        let wrappers = nest.wrappers(self.ir);
        let size_for = |wrapper: &Op| match wrapper.name(self.ir) {
            omp::Distribute::NAME => Some(around.teams.unwrap_or(Size::One)),
            omp::Wsloop::NAME => Some(around.threads.unwrap_or(Size::One)),
            _ => None,
        };
        let sizes: Vec<_> = wrappers.iter().filter_map(size_for).collect();
        let teams = sizes.iter().map_while(|size| if let Size::Any(team) = *size { Some(team) } else { None });
        let owners: Vec<_> = wrappers.iter().copied().chain(teams).collect();
        let is_independent = owners.len() > wrappers.len() && self.give_iterations_their_own(nest, &owners)?;
        let counted = sizes
            .iter()
            .rev()
            .filter_map(|size| if let Size::Counted { member, count } = *size { Some([member, count]) } else { None });
        let shares: Vec<_> = counted.collect();

        // The bounds cannot use the wrappers' arguments, as nothing inside those could load them.
        let (rw, is_counted) =
            (&mut Rewriter::before(self.ir, outermost), matches!(around.threads, Some(Size::Counted { .. })));
        let for_op = replace_nest(nest, &shares, is_independent, rw);
        let waits =
            wrappers.iter().any(|wrapper| wrapper.cast::<omp::Wsloop>(rw).is_some_and(|wsloop| !wsloop.nowait(rw)));
        let after = if waits && is_counted {
            *rw.at(Point::After(outermost), omp::Barrier::build)
        } else {
            outermost.next(rw).unwrap_or(outermost)
        };
        let (before, end) = (
            for_op.prev(rw),
            if after == outermost { Point::End(Point::Before(outermost).resolve(rw).0) } else { Point::Before(after) },
        );
        for &wrapper in &wrappers {
            let start = before.map_or(Point::Start(end.resolve(self.ir).0), Point::After);
            self.make_copies(wrapper, [start, end], is_counted && wrapper.is::<omp::Wsloop>(self.ir))?;
        }
        self.ir.erase(outermost);
        Ok(())
    }

    /// Gives each iteration a copy of what it writes of a thread's own memory, and a partial result of each
    /// reduction. If that cannot be done it does nothing, and returns false. `owners` are innermost first.
    fn give_iterations_their_own(&mut self, nest: LoopNest, owners: &[Op]) -> Result<bool> {
        let (mut privates, mut reductions) = (Vec::new(), Vec::new());
        for &owner in owners {
            privates.extend(clauses::privates(owner, self.ir, self.symbols)?);
            reductions.extend(clauses::reductions(owner, self.ir, self.symbols)?);
        }
        let (ir, team) = (&*self.ir, owners[owners.len() - 1]);
        let is_inside = |op: Op| nest.contains(ir, op);
        let is_written = |memory: Value| {
            aliasing::final_uses(memory, ir).into_iter().any(|used| is_inside(used.op) && aliasing::may_write(used, ir))
        };
        // No value of a scalar is known to get from one shared loop to another.
        let is_confined = |memory: Value| {
            let is_scalar = memory.ty(ir).shape(ir).is_some_and(<[_]>::is_empty);
            let is_in_other_loop =
                |user: Op| is_scalar && user.ancestors(ir).take_while(|&op| op != team).any(|op| op.is::<LoopNest>(ir));
            memory.users(ir).all(|user| is_inside(user) || is_in_other_loop(user))
        };
        let is_allocation = |op: &Op| op.is::<memref::Alloca>(ir) || op.is::<memref::Alloc>(ir);
        let buffers: Vec<_> =
            team.walk(ir).filter(|op| is_allocation(op) && !is_inside(*op) && is_written(op.result(ir, 0))).collect();
        privates.retain(|item| AnyMemRef::accepts(item.copy.ty(ir), ir) && is_written(item.copy));
        let mut memories = privates.iter().map(|item| item.copy).chain(buffers.iter().map(|op| op.result(ir, 0)));
        let is_reachable =
            |item: &Item<_>| item.copy.users(ir).all(|user| is_inside(user) || !aliasing::passes_on(user, ir));
        if !memories.all(is_confined)
            || !reductions.iter().all(|item| copies::is_plain(*item, ir) && is_reachable(item))
        {
            return Ok(false);
        }

        let (body, rw) = (nest.body(ir).block(ir), &mut Rewriter::before(self.ir, nest));
        let replace = |rw: &mut Rewriter, old, new| rw.replace_uses_if(old, new, |ir, used| nest.contains(ir, used.op));
        for buffer in buffers {
            let own = rw.at(Point::Start(body), |rw| rw.clone_op(buffer, &mut Mapping::new()));
            replace(rw, buffer.result(rw, 0), own.result(rw, 0));
        }
        for item in privates {
            let own = copies::make_private(item, [Point::Start(body), end_of(body, rw)], rw)?;
            replace(rw, item.copy, own);
        }
        for item in reductions {
            if item.copy.users(rw).any(|user| nest.contains(rw, user) && !copies::is_tagged(user, item.recipe, rw)) {
                let partial = rw.at(Point::Start(body), |rw| copies::start_partial(item, rw))?;
                replace(rw, item.copy, partial);
                let store = rw.at(end_of(body, rw), |rw| {
                    copies::end_partial(Item { original: item.copy, ..item }, partial, rw)
                })?;
                store.into_iter().for_each(|store| copies::tag(store, item.recipe, rw));
            }
            // A wrapper's copy is used in the loop alone, so the variable itself will do.
            if item.copy.arg_owner(rw).is_some_and(|owner| omp::is_wrapper(owner, rw)) {
                rw.replace_uses(item.copy, item.original);
            }
        }
        Ok(true)
    }
}

/// Inserts the loops of `nest`, with its body, and returns the outermost. Each of `shares` is a member and a count.
fn replace_nest(nest: LoopNest, shares: &[[Value; 2]], is_independent: bool, rw: &mut Rewriter) -> Op {
    let (ty, body, place) = (nest.steps(rw)[0].ty(rw), nest.body(rw).block(rw), rw.point());
    let depth = body.args(rw).len();
    let axis = |index: usize| {
        let bounds = [nest.lower_bounds(rw)[index], nest.upper_bounds(rw)[index], nest.steps(rw)[index]];
        Axis::new(rw, bounds, nest.inclusive(rw), if index == 0 { shares } else { &[] })
    };
    let axes: Vec<_> = (0..depth).map(axis).collect();
    let mut loops = Vec::new();
    for &Axis { range: [lower, upper, step], .. } in &axes {
        let op = scf::For::with_body(rw, lower, upper, step, &[], |_, _, _| Vec::new());
        rw.set_point(Point::Start(op.body(rw).block(rw)));
        loops.push(op);
    }
    let counter = |(axis, op): (&Axis, &scf::For)| {
        let count = op.induction_var(rw);
        let index = axis.scale.map_or(count, |[first, step]| folded!(rw, AddI(first, folded!(rw, MulI(count, step)))));
        if ty == Type::INDEX { index } else { arith::IndexCast::emit(rw, index, ty) }
    };
    let counters: Vec<_> = axes.iter().zip(&loops).map(counter).collect();
    rw.inline_block(body, &counters);
    if is_independent {
        let shared = Attr::int(rw, nest.shared_loops(rw) as i64, Type::I64);
        loops[0].set_attr(rw, INDEPENDENT, shared);
    }
    for (name, choice) in nest
        .attr_dict(rw)
        .into_iter()
        .flat_map(|dict| dict.entries(rw))
        .map(|(name, choice)| (name.to_owned(), choice))
        .collect::<Vec<_>>()
    {
        loops[0].set_attr(rw, &name, choice);
    }
    place.into_iter().for_each(|place| rw.set_point(place));
    *loops[0]
}
