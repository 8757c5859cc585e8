//! What host ops do to memory, calls included, and which ops give the device work.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::memref::aliasing::Root;
use terrace_base::{cf, func, memref, vector};
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_offload::{self as offload, Access};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Buffer(Value),
    Global(memref::Global),
    Any,
}

impl Place {
    /// `None` is any memory.
    pub fn root(self, ir: &Ir) -> Option<Root> {
        match self {
            Place::Buffer(value) => Some(Root::of(value, ir)),
            Place::Global(global) => Some(Root::Global(Some(Attr::symbol(ir, &[global.sym_name(ir)])))),
            Place::Any => None,
        }
    }

    pub fn may_overlap(self, other: Place, ir: &Ir) -> bool {
        self.root(ir).zip(other.root(ir)).is_none_or(|(a, b)| a.may_overlap(b))
    }

    /// Like [`Place::may_overlap`], but it guesses that a caller passes buffers that are apart.
    pub fn likely_overlaps(self, other: Place, ir: &Ir) -> bool {
        let is_unknown = |root| matches!(root, Root::Unknown(_));
        self.root(ir).zip(other.root(ir)).is_none_or(|(a, b)| a == b || is_unknown(a) || is_unknown(b))
    }
}

pub type Touch = (Place, Access);

/// Whether the run-time library can be told where `value` lies.
pub fn can_name(value: Value, ir: &Ir) -> bool {
    crate::stage::can_stage(value.ty(ir), ir)
}

/// The buffer that `value` is a view of or, if it is on the device, a copy of.
pub fn host_buffer(value: Value, ir: &Ir) -> Value {
    let root = value.view_root(ir);
    match root.def_op(ir).filter(|op| op.is::<offload::Map>(ir) || op.is::<offload::Lookup>(ir)) {
        Some(op) => host_buffer(op.operand(ir, 0), ir),
        None => root,
    }
}

pub fn memrefs(op: Op, ir: &Ir) -> impl Iterator<Item = Value> {
    op.operands(ir).iter().copied().filter(|value| AnyMemRef::accepts(value.ty(ir), ir))
}

/// Whether `op` launches a kernel, or makes or ends a copy on the device.
pub fn moves_or_launches(op: Op, ir: &Ir) -> bool {
    use offload::{Enter, Exit, Lookup, Map, Prefetch, Unmap, Update, WriteBack};
    [
        Map::NAME,
        Unmap::NAME,
        Enter::NAME,
        Exit::NAME,
        Update::NAME,
        Lookup::NAME,
        Prefetch::NAME,
        WriteBack::NAME,
        gpu::LaunchFunc::NAME,
    ]
    .contains(&op.name(ir))
}

pub struct Effects {
    symbols: FxHashMap<Box<str>, Op>,
    /// The functions that move data or launch, directly or not. They wait for themselves.
    device_functions: FxHashSet<Op>,
    /// The functions that may free a buffer that they have not made.
    freeing_functions: FxHashSet<Op>,
    /// What each of the others touches, in terms of its own arguments. A recursive one has no entry.
    summaries: FxHashMap<Op, Vec<Touch>>,
}

impl Effects {
    pub fn new(module: Op, ir: &Ir) -> Effects {
        let symbols = module.region(ir, 0).ops(ir).filter_map(|op| Some((op.symbol_name(ir)?.into(), op))).collect();
        let mut effects = Effects {
            symbols,
            device_functions: FxHashSet::default(),
            freeing_functions: FxHashSet::default(),
            summaries: FxHashMap::default(),
        };
        let (functions, mut callers, mut unknown_callees) =
            (crate::host_functions(module, ir), FxHashMap::<Op, Vec<Op>>::default(), FxHashMap::default());
        for &function in &functions {
            let callees: FxHashSet<_> = function.walk(ir).filter_map(|op| effects.callee(op, ir)).collect();
            callees.iter().for_each(|&callee| callers.entry(callee).or_default().push(*function));
            unknown_callees.insert(*function, callees.len());
        }
        let all = || functions.iter().map(|&function| *function);
        let reaching = |test: &dyn Fn(Op) -> bool| {
            let (mut found, mut pending): (FxHashSet<_>, Vec<_>) =
                (FxHashSet::default(), all().filter(|function| function.walk(ir).any(test)).collect());
            while let Some(function) = pending.pop() {
                if found.insert(function) {
                    pending.extend(callers.get(&function).into_iter().flatten());
                }
            }
            found
        };
        let frees = |op: Op| match op.name(ir) {
            memref::Dealloc::NAME | memref::Realloc::NAME => {
                !matches!(Root::of(op.operand(ir, 0), ir), Root::Allocation(_))
            }
            _ => op.interface::<dyn CallLike>(ir).is_some() && effects.callee(op, ir).is_none(),
        };
        (effects.device_functions, effects.freeing_functions) =
            (reaching(&|op| moves_or_launches(op, ir)), reaching(&frees));
        let mut pending: Vec<_> = all().filter(|function| unknown_callees[function] == 0).collect();
        while let Some(function) = pending.pop().filter(|_| !effects.device_functions.is_empty()) {
            effects.summaries.insert(function, effects.touches(function, ir));
            for caller in callers.get(&function).into_iter().flatten() {
                unknown_callees.entry(*caller).and_modify(|count| *count -= 1);
                pending.extend((unknown_callees[caller] == 0).then_some(caller));
            }
        }
        effects
    }

    /// The function that `op` calls, if it has a body.
    pub fn callee(&self, op: Op, ir: &Ir) -> Option<Op> {
        self.symbols
            .get(op.cast::<func::Call>(ir)?.callee(ir))
            .copied()
            .filter(|callee| callee.blocks(ir).next().is_some())
    }

    pub fn is_device_function(&self, function: Op) -> bool {
        self.device_functions.contains(&function)
    }

    pub fn may_free(&self, function: Op) -> bool {
        self.freeing_functions.contains(&function)
    }

    pub fn is_device_call(&self, op: Op, ir: &Ir) -> bool {
        self.callee(op, ir).is_some_and(|callee| self.is_device_function(callee))
    }

    /// The host memory that the device may come to hold through `root` or the ops in it.
    pub fn held(&self, root: Op, ir: &Ir) -> Vec<Place> {
        let mut places = Vec::new();
        for op in root.walk(ir).filter(|&op| moves_or_launches(op, ir) || self.is_device_call(op, ir)) {
            let buffers = memrefs(op, ir)
                .map(|value| host_buffer(value, ir))
                .filter(|buffer| buffer.defined_by::<gpu::Alloc>(ir).is_none());
            for place in buffers.map(Place::Buffer).chain(op.is::<func::Call>(ir).then_some(Place::Any)) {
                if !places.contains(&place) {
                    places.push(place);
                }
            }
        }
        places
    }

    pub fn has_device_work(&self, root: Op, ir: &Ir) -> bool {
        root.walk(ir).any(|op| moves_or_launches(op, ir) || self.is_device_call(op, ir))
    }

    /// Whether `op` may keep the host busy for long.
    pub fn is_host_work(&self, op: Op, ir: &Ir) -> bool {
        let is_long = |op: Op| {
            op.interface::<dyn LoopLike>(ir).is_some()
                || op.interface::<dyn CallLike>(ir).is_some()
                || op.is::<memref::Copy>(ir)
        };
        op.walk(ir).any(|op| (is_long(op) || op.dialect_name(ir) == "omp") && !self.has_device_work(op, ir))
    }

    /// The host's own accesses in `root`, by places that can be named in front of it.
    pub fn touches(&self, root: Op, ir: &Ir) -> Vec<Touch> {
        let mut touches: Vec<Touch> = Vec::new();
        for op in root.walk(ir).filter(|op| !op.is::<func::Func>(ir)) {
            for (place, access) in self.own_touches(op, ir) {
                // What frees a buffer somewhere inside may not run.
                let access = if op != root && access == Access::Discard { Access::Write } else { access };
                match self.lift(place, root, ir) {
                    Some(place) if !touches.contains(&(place, access)) => touches.push((place, access)),
                    _ => {}
                }
            }
        }
        touches
    }

    fn own_touches(&self, op: Op, ir: &Ir) -> Vec<Touch> {
        let is_blocking = (op.is::<offload::Map>(ir) || op.is::<offload::Unmap>(ir)) && op.attr(ir, "async").is_none();
        let is_silent = op.is::<vector::Print>(ir)
            || op.is::<cf::Assert>(ir)
            || op.is::<offload::Wait>(ir)
            || op.is::<offload::WaitAll>(ir);
        if is_silent || !is_blocking && moves_or_launches(op, ir) || self.is_device_call(op, ir) {
            return Vec::new();
        }
        if let Some(summary) = self.callee(op, ir).and_then(|callee| self.summaries.get(&callee)) {
            let actual = |place| {
                if let Place::Buffer(formal) = place {
                    Place::Buffer(op.operand(ir, formal.position(ir)))
                } else {
                    place
                }
            };
            return summary.iter().map(|&(place, access)| (actual(place), access)).collect();
        }
        let access = |effect: Effect| match effect.kind {
            EffectKind::Read => Some(Access::Read),
            EffectKind::Write if effect.on.is_some_and(|on| on.def_op(ir) == Some(op)) => None,
            EffectKind::Write => Some(Access::Write),
            EffectKind::Free => Some(Access::Discard),
            EffectKind::Allocate => None,
        };
        match op.own_effects(ir) {
            Some(effects) => effects
                .into_iter()
                .filter_map(|effect| Some((effect.on.map_or(Place::Any, Place::Buffer), access(effect)?)))
                .collect(),
            None if crate::uses_device(op, ir) => {
                memrefs(op, ir).map(|value| (Place::Buffer(value), Access::Write)).collect()
            }
            None => vec![(Place::Any, Access::Write)],
        }
    }

    /// `place` as it is known outside `root`. `None` if no transfer can concern it.
    fn lift(&self, place: Place, root: Op, ir: &Ir) -> Option<Place> {
        let Place::Buffer(value) = place else { return Some(place) };
        let buffer = value.view_root(ir);
        let is_outside = |value: Value| {
            !value.is_defined_inside(ir, root) || matches!(Root::of(value, ir), Root::Argument(own) if own == value)
        };
        match Root::of(buffer, ir) {
            _ if buffer.defined_by::<gpu::Alloc>(ir).is_some() => None,
            Root::Allocation(_) if !is_outside(buffer) => None,
            Root::Global(_) => {
                let global =
                    buffer.defined_by::<memref::GetGlobal>(ir).and_then(|op| self.symbols.get(op.global(ir))?.cast(ir));
                Some(global.filter(|_| can_name(buffer, ir)).map_or(Place::Any, Place::Global))
            }
            _ => Some(
                [buffer, value]
                    .into_iter()
                    .find(|&value| is_outside(value) && can_name(value, ir))
                    .map_or(Place::Any, Place::Buffer),
            ),
        }
    }
}
