//! Moves the issue of a transfer up, in front of host work that has nothing to do with it.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::{arith, memref, scf};
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_offload::{self as offload, Access, Mode};

use super::effects::{Effects, Place, Touch, host_buffer};

/// How many ops with effects an issue looks past, which keeps the work linear.
const FARTHEST: usize = 256;

/// What has to come along with an issue.
#[derive(Clone, Copy)]
enum Baggage {
    /// It computes an argument.
    Op(Op),
    /// The issue comes out of this branch of a conditional.
    Guard(Value, bool),
}

pub struct Hoister<'a> {
    effects: &'a Effects,
    /// What each op that has been passed touches and holds.
    known: FxHashMap<Op, (Vec<Touch>, Vec<Place>, bool)>,
}

impl<'a> Hoister<'a> {
    pub fn new(effects: &'a Effects) -> Self {
        Hoister { effects, known: FxHashMap::default() }
    }

    /// Starts the transfer of a mapping op as early as it gains anything. An op with a result, or one whose data may
    /// be on the device already, stays, and a prefetch goes ahead of it.
    pub fn hoist_transfer(&mut self, op: Op, ir: &mut Ir) {
        let mode = Mode::of(op, ir);
        let (data, rw) = (op.operand(ir, 0), &mut Rewriter::before(ir, op));
        if let Some(map) = op.cast::<offload::Map>(rw) {
            if map.is_async(rw) && map.copy(rw).constant_int(rw) != Some(0) {
                let hint = offload::Prefetch::build(rw, data, map.first(rw), map.end(rw), map.copy(rw), false);
                self.hoist_hint(*hint, rw);
            }
        } else if op.is::<offload::Enter>(rw) && mode.contains(Mode::TO | Mode::TRANSIENT) {
            let (first, copy) = (arith::index(rw, 0), arith::boolean(rw, true));
            let end =
                if memref::type_of(data, rw).rank() == 0 { arith::index(rw, 1) } else { memref::dim(rw, data, 0) };
            let hint = offload::Prefetch::build(rw, data, first, end, copy, true);
            self.hoist_hint(*hint, rw);
        } else if mode.contains(Mode::TO) || mode.contains(Mode::FROM) {
            self.hoist(op, false, rw);
        }
    }

    /// Moves a hint up, and erases it if that gains nothing.
    pub fn hoist_hint(&mut self, hint: Op, ir: &mut Ir) {
        if !self.hoist(hint, true, ir) {
            ir.erase(hint);
        }
    }

    fn hoist(&mut self, issue: Op, is_hint: bool, ir: &mut Ir) -> bool {
        let mut needed: FxHashSet<_> = issue.operands(ir).iter().copied().collect();
        let (mut baggage, mut best, mut cursor, mut passed) = (Vec::new(), None, issue, 0);
        while passed < FARTHEST {
            let Some(op) = cursor.prev(ir) else {
                let Some(branch) = cursor.parent(ir).and_then(|parent| parent.cast::<scf::If>(ir)) else { break };
                baggage.push(Baggage::Guard(
                    branch.condition(ir),
                    cursor.parent_region(ir) == Some(branch.then_region(ir)),
                ));
                needed.insert(branch.condition(ir));
                cursor = *branch;
                continue;
            };
            cursor = op;
            if op.results(ir).iter().any(|result| needed.contains(result)) {
                if !op.is_effect_free(ir) {
                    break;
                }
                needed.extend(op.operands(ir).iter().copied().chain(op.captures(ir)));
                baggage.push(Baggage::Op(op));
            } else if !op.is_effect_free(ir) || !op.regions(ir).is_empty() {
                passed += 1;
                match self.passes(issue, is_hint, op, ir) {
                    None => break,
                    Some(true) => best = Some((op, baggage.len())),
                    Some(false) => {}
                }
            }
        }
        let Some((op, count)) = best else { return false };
        let (rw, mut mapping) = (&mut Rewriter::before(ir, issue), Mapping::new());
        rw.set_point(Point::Before(op));
        for &item in baggage[..count].iter().rev() {
            match item {
                Baggage::Op(op) => _ = rw.clone_op(op, &mut mapping),
                Baggage::Guard(condition, holds) => {
                    let flip = arith::boolean(rw, !holds);
                    let test = arith::XOrI::build(rw, mapping.get(condition), flip);
                    let test = rw.folded(test);
                    let guard = scf::If::when(rw, test, |_| {});
                    rw.set_point(Point::Start(guard.then_region(rw).block(rw)));
                }
            }
        }
        rw.clone_op(issue, &mut mapping);
        rw.erase(issue);
        true
    }

    /// Whether `op` is work that the transfer could overlap with. `None` if the issue must not, or should not, pass it.
    /// A hint is safe anywhere, so it stops only where it would probably be wasted.
    fn passes(&mut self, issue: Op, is_hint: bool, op: Op, ir: &Ir) -> Option<bool> {
        let (data, effects) = (Place::Buffer(host_buffer(issue.operand(ir, 0), ir)), self.effects);
        let meets = |place: Place| if is_hint { place.likely_overlaps(data, ir) } else { place.may_overlap(data, ir) };
        let (touches, held, is_work) = self.known.entry(op).or_insert_with(|| {
            let waits = op.walk(ir).filter(|op| op.is::<offload::Wait>(ir) || op.is::<offload::WaitAll>(ir));
            let awaited = waits.map(|wait| wait.operands(ir).first().map_or(Place::Any, |&data| Place::Buffer(data)));
            (effects.touches(op, ir), awaited.chain(effects.held(op, ir)).collect(), effects.is_host_work(op, ir))
        });
        let mode = Mode::of(issue, ir);
        let only_reads = mode.contains(Mode::TO) || issue.is::<offload::Prefetch>(ir);
        let conflicts = |&(place, access): &Touch| meets(place) && !(only_reads && access == Access::Read);
        let launches = !is_hint && op.walk(ir).any(|op| op.is::<gpu::LaunchFunc>(ir));
        (!launches && !touches.iter().any(conflicts) && !held.iter().any(|&place| meets(place))).then_some(*is_work)
    }
}
