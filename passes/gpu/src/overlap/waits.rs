//! Puts a wait in front of each host op that may touch memory which the device holds, as late as possible.
//!
//! A wait finds its transfers by address when the program runs, so one too many is cheap, and buffers that overlap
//! in ways that the IR does not show are handled. Only a missing one would be wrong.

use terrace_base::memref::aliasing::{Root, final_uses, passes_on};
use terrace_base::{func, memref};
use terrace_core::prelude::*;
use terrace_offload::{self as offload, Access};

use super::effects::{Effects, Place, Touch, can_name};

/// What is known at one place in a function.
#[derive(Clone, Default)]
struct State {
    /// Whether the device may hold anything.
    is_armed: bool,
    /// What has been waited for since the device last had to do with it.
    cleared: Vec<Touch>,
}

impl State {
    fn hand_over(&mut self, places: &[Place], ir: &Ir) {
        self.is_armed = true;
        self.cleared.retain(|(own, _)| !places.iter().any(|place| place.may_overlap(*own, ir)));
    }
}

pub struct Waits<'a> {
    effects: &'a Effects,
    /// The buffers that the function gives to the device.
    held: Vec<Root>,
    /// Whether the device may also hold buffers that the function has not made.
    holds_foreign: bool,
    /// The allocation scopes at whose end a stack buffer may still be held under some other name.
    leaky_scopes: Vec<Op>,
}

impl<'a> Waits<'a> {
    /// With `is_inner` the callers are in the module, and both sides may leave transfers in flight.
    pub fn place(function: func::Func, is_inner: bool, effects: &'a Effects, ir: &mut Ir) {
        let held = effects.held(*function, ir);
        let holds_foreign = is_inner || held.contains(&Place::Any);
        let mut waits = Waits {
            effects,
            held: held.iter().filter_map(|place| place.root(ir)).collect(),
            holds_foreign,
            leaky_scopes: Vec::new(),
        };
        let lost = function.find_all::<memref::Alloca>(ir).into_iter().filter(|alloca| {
            waits.may_hold(Place::Buffer(alloca.result(ir)), ir) && !ends_with_block(**alloca, effects, ir)
        });
        let scopes = lost.filter_map(|alloca| alloca.enclosing_with(ir, Traits::AllocationScope));
        waits.leaky_scopes = scopes.chain((!is_inner).then_some(*function)).collect();
        waits.regions(*function, &State { is_armed: is_inner, ..State::default() }, ir);
    }

    fn may_hold(&self, place: Place, ir: &Ir) -> bool {
        let is_foreign = |root| !matches!(root, Root::Allocation(_));
        place.root(ir).is_none_or(|root| {
            self.holds_foreign && is_foreign(root) || self.held.iter().any(|held| held.may_overlap(root))
        })
    }

    fn regions(&self, op: Op, before: &State, ir: &mut Ir) {
        let mut start = before.clone();
        let runs_once = op.is::<func::Func>(ir) || is_choice(op, ir);
        if (!runs_once || op.regions(ir).iter().any(|region| region.blocks(ir).len() > 1))
            && self.effects.has_device_work(op, ir)
        {
            start.hand_over(&self.effects.held(op, ir), ir);
        }
        op.blocks(ir).collect::<Vec<_>>().into_iter().for_each(|block| self.block(block, start.clone(), ir));
    }

    fn block(&self, block: Block, mut state: State, ir: &mut Ir) {
        for op in block.ops(ir).collect::<Vec<_>>() {
            if Some(op) == block.terminator(ir) {
                self.end_block(block, op, &mut state, ir);
            }
            if !self.effects.has_device_work(op, ir) && !is_choice(op, ir) {
                self.effects.touches(op, ir).into_iter().for_each(|touch| self.wait(touch, op, &mut state, ir));
            } else if op.dialect_name(ir) == "omp" {
                // Threads cannot know what the others have left in flight.
                self.wait((Place::Any, Access::Write), op, &mut state, ir);
                for call in op
                    .walk(ir)
                    .filter(|&inner| inner.regions(ir).is_empty() && self.effects.has_device_work(inner, ir))
                    .collect::<Vec<_>>()
                {
                    Rewriter::before(ir, call).at(Point::After(call), offload::WaitAll::build);
                }
            } else {
                if op.regions(ir).is_empty() {
                    self.effects.touches(op, ir).into_iter().for_each(|touch| self.wait(touch, op, &mut state, ir));
                }
                self.regions(op, &state, ir);
                if self.effects.has_device_work(op, ir) {
                    state.hand_over(&self.effects.held(op, ir), ir);
                }
            }
        }
    }

    fn end_block(&self, block: Block, last: Op, state: &mut State, ir: &mut Ir) {
        let is_allocation = |op: &Op| op.is::<memref::Alloca>(ir) || op.is::<memref::Alloc>(ir);
        let is_freed = |buffer: Value| {
            final_uses(buffer, ir).iter().any(|used| {
                used.op
                    .own_effects(ir)
                    .is_some_and(|effects| effects.iter().any(|effect| effect.kind == EffectKind::Free))
            })
        };
        let ending = block
            .ops(ir)
            .filter(|op| is_allocation(op) && ends_with_block(*op, self.effects, ir))
            .map(|op| op.result(ir, 0));
        for buffer in ending.filter(|&buffer| !is_freed(buffer)).collect::<Vec<_>>() {
            self.wait((Place::Buffer(buffer), Access::Discard), last, state, ir);
        }
        if last.successors(ir).is_empty() && last.parent(ir).is_some_and(|scope| self.leaky_scopes.contains(&scope)) {
            self.wait((Place::Any, Access::Write), last, state, ir);
        }
    }

    fn wait(&self, (place, access): Touch, before: Op, state: &mut State, ir: &mut Ir) {
        let is_cleared =
            state.cleared.iter().any(|&(own, level)| own == place && (level == Access::Write || level == access));
        if !state.is_armed || is_cleared || !self.may_hold(place, ir) {
            return;
        }
        let rw = &mut Rewriter::before(ir, before);
        let data = match place {
            Place::Buffer(data) => data,
            Place::Global(global) => {
                let (name, ty) = (global.sym_name(rw).to_owned(), global.memref_type(rw));
                memref::GetGlobal::build(rw, &name, ty).result(rw)
            }
            Place::Any => {
                offload::WaitAll::build(rw);
                state.is_armed = false;
                return;
            }
        };
        offload::Wait::build(rw, data, access);
        state.cleared.push((place, access));
    }
}

/// Whether each region of `op` runs once or not at all.
fn is_choice(op: Op, ir: &Ir) -> bool {
    ["scf.if", "affine.if", "scf.index_switch", "scf.execute_region", "memref.alloca_scope"].contains(&op.name(ir))
}

/// Whether the buffer that `allocation` makes has no name left at the end of its block, and no callee frees it.
pub fn ends_with_block(allocation: Op, effects: &Effects, ir: &Ir) -> bool {
    let keeps = |op: Op| {
        let is_copy = [offload::Map::NAME, offload::Stage::NAME].contains(&op.name(ir));
        let is_external = op.interface::<dyn CallLike>(ir).is_some() && effects.callee(op, ir).is_none();
        let is_lookup =
            op.is::<offload::Lookup>(ir) && final_uses(op.result(ir, 0), ir).iter().all(|used| !passes_on(used.op, ir));
        is_external || op.is::<memref::ExtractAlignedPointerAsIndex>(ir) || passes_on(op, ir) && !is_copy && !is_lookup
    };
    let (buffer, is_alone) =
        (allocation.result(ir, 0), allocation.parent_region(ir).is_some_and(|region| region.blocks(ir).len() == 1));
    let may_free = |op: Op| {
        allocation.is::<memref::Alloc>(ir) && effects.callee(op, ir).is_some_and(|callee| effects.may_free(callee))
    };
    is_alone && can_name(buffer, ir) && !final_uses(buffer, ir).iter().any(|used| keeps(used.op) || may_free(used.op))
}
