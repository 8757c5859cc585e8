//! Lets host code work on arguments that may lie in device memory.
//!
//! A value is *foreign* if it may name memory that came from outside the program. Each run of host ops that touches
//! foreign memory gets one `offload.stage` of all that it touches, so that views which overlap still do. A run never
//! holds device work, which must see the original, nor an op whose memref result could outlive the host's copy.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::{arith, builtin, func, memref};
use terrace_core::prelude::*;
use terrace_offload::{Stage, Unstage};

use crate::runtime::element_bytes;

/// Wraps the host's accesses to the arguments of public functions in `offload.stage` and `offload.unstage`.
///
/// A caller may pass device memory. It is then copied to the host only where and when a part that runs there needs it,
/// and copied back only if that part may write it.
#[pass("stage-host-accesses", on = builtin::Module)]
pub struct StageHostAccesses {}

impl Run for StageHostAccesses {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let functions = crate::host_functions(*module, cx);
        let self_staging = self_staging(&functions, cx);
        for function in functions {
            if function.is_public(cx) || self_staging.contains(function.sym_name(cx)) {
                for run in Planner::new(function, &self_staging, cx).runs(function) {
                    run.stage(cx);
                }
            }
        }
        Ok(())
    }
}

fn is_memref(value: Value, ir: &Ir) -> bool {
    AnyMemRef::accepts(value.ty(ir), ir)
}

pub fn can_stage(ty: Type, ir: &Ir) -> bool {
    StridedMemRef::accepts(ty, ir) && ty.element(ir).and_then(|element| element_bytes(element, ir)).is_some()
}

/// The functions whose callers cannot stage for them: they use the device, return a memref, take one that cannot be
/// staged or may be called indirectly, or they call such a function.
fn self_staging(functions: &[func::Func], ir: &Ir) -> FxHashSet<String> {
    let (mut callers, mut pending) = (FxHashMap::<&str, Vec<&str>>::default(), Vec::new());
    for function in functions {
        let (name, signature) = (function.sym_name(ir), function.signature(ir));
        let awkward = signature.results.iter().any(|&ty| AnyMemRef::accepts(ty, ir))
            || signature.inputs.iter().any(|&ty| AnyMemRef::accepts(ty, ir) && !can_stage(ty, ir));
        if awkward || function.walk(ir).any(|op| crate::uses_device(op, ir) || op.is::<func::CallIndirect>(ir)) {
            pending.push(name);
        }
        for op in function.walk(ir) {
            if let Some(call) = op.cast::<func::Call>(ir) {
                callers.entry(call.callee(ir)).or_default().push(name);
            } else if op.is::<func::Constant>(ir) {
                pending.extend(op.symbol_refs(ir).into_iter().filter_map(|to| SymbolRef::get(to, ir)));
            }
        }
    }
    let mut found = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if found.insert(name.to_owned()) {
            pending.extend(callers.get(name).into_iter().flatten());
        }
    }
    found
}

/// The arguments of `function`, and each memref that may be made from one.
fn foreign_values(function: func::Func, ir: &Ir) -> FxHashSet<Value> {
    let (mut foreign, mut seen) = (FxHashSet::default(), FxHashSet::default());
    let mut pending = function.body(ir).args(ir).to_vec();
    while let Some(value) = pending.pop() {
        if !is_memref(value, ir) || !foreign.insert(value) {
            continue;
        }
        for user in value.users(ir).filter(|&user| !crate::uses_device(user, ir)) {
            pending.extend(user.successors(ir).iter().flat_map(|block| block.args(ir)));
            let receiver = user.parent(ir).filter(|_| user.has(ir, Traits::Terminator)).unwrap_or(user);
            if receiver != *function && seen.insert(receiver) {
                pending.extend(receiver.results(ir).iter().chain(receiver.blocks(ir).flat_map(|block| block.args(ir))));
            }
        }
    }
    foreign
}

/// Neighbouring host ops, and the foreign memory that they touch.
struct HostRun {
    first: Op,
    last: Op,
    /// For each memref from outside the run: whether it may be written, and the uses that reach its elements.
    sources: IndexMap<Value, (bool, Vec<Use>)>,
}

impl HostRun {
    fn stage(self, ir: &mut Ir) {
        let rw = &mut Rewriter::before(ir, self.first);
        let sources: Vec<_> = self.sources.keys().copied().collect();
        let stage = Stage::build(rw, &sources, &rw.types_of(&sources));
        rw.set_point(Point::After(self.last));
        for (index, (source, (written, uses))) in self.sources.into_iter().enumerate() {
            let staged = stage.result(rw, index);
            uses.into_iter().for_each(|Use { op, index }| op.set_operand(rw, index, staged));
            let copy = arith::boolean(rw, written);
            Unstage::build(rw, staged, source, copy);
        }
    }
}

struct Planner<'a> {
    ir: &'a Ir,
    foreign: FxHashSet<Value>,
    /// The ops that must see foreign memory where it is, and the ops around those.
    unwrappable: FxHashSet<Op>,
    self_staging: &'a FxHashSet<String>,
}

impl<'a> Planner<'a> {
    fn new(function: func::Func, self_staging: &'a FxHashSet<String>, ir: &'a Ir) -> Self {
        let foreign = foreign_values(function, ir);
        let mut planner = Planner { ir, foreign, unwrappable: FxHashSet::default(), self_staging };
        for op in function.post_order(ir) {
            if planner.unwrappable.contains(&op) || planner.needs_original(op) {
                planner.unwrappable.extend([op].into_iter().chain(op.parent(ir)));
            }
        }
        planner
    }

    fn needs_original(&self, op: Op) -> bool {
        let ir = self.ir;
        let callee = op.cast::<func::Call>(ir).map(|call| call.callee(ir));
        let mut foreign = op.operands(ir).iter().filter(|operand| self.foreign.contains(operand));
        crate::uses_device(op, ir)
            || op.is::<func::CallIndirect>(ir)
            || callee.is_some_and(|name| self.self_staging.contains(name))
            || foreign.any(|operand| op.is::<memref::Dealloc>(ir) || !can_stage(operand.ty(ir), ir))
    }

    fn runs(&self, function: func::Func) -> Vec<HostRun> {
        let ir = self.ir;
        let (mut runs, mut blocks) = (Vec::new(), function.blocks(ir).collect::<Vec<_>>());
        while let Some(block) = blocks.pop() {
            let mut open: Option<HostRun> = None;
            for op in block.body_ops(ir) {
                if self.unwrappable.contains(&op) || op.results(ir).iter().any(|result| self.foreign.contains(result)) {
                    runs.extend(open.take());
                    blocks.extend(op.blocks(ir).filter(|_| !crate::uses_device(op, ir)));
                    continue;
                }
                for (source, used, written) in self.accesses(op) {
                    let run = open.get_or_insert(HostRun { first: op, last: op, sources: IndexMap::new() });
                    let entry = run.sources.entry(source).or_default();
                    run.last = op;
                    entry.0 |= written;
                    entry.1.push(used);
                }
            }
            runs.extend(open);
        }
        runs
    }

    /// Each use in `root` through which the elements of a foreign memref from outside may be reached, and written.
    fn accesses(&self, root: Op) -> Vec<(Value, Use, bool)> {
        let (ir, mut accesses) = (self.ir, Vec::new());
        for op in root.walk(ir) {
            for (index, &source) in op.operands(ir).iter().enumerate() {
                if !self.foreign.contains(&source) || source.is_defined_inside(ir, root) {
                    continue;
                }
                let passes_on = op.has(ir, Traits::Terminator) || op.results(ir).iter().any(|&new| is_memref(new, ir));
                let effects = op.own_effects(ir).filter(|_| !passes_on && op.regions(ir).is_empty());
                let may = |wanted: fn(EffectKind) -> bool| {
                    let fits = |effect: &Effect| effect.on.is_none_or(|on| on == source) && wanted(effect.kind);
                    effects.as_ref().is_none_or(|effects| effects.iter().any(fits))
                };
                if may(|_| true) {
                    accesses.push((source, Use { op, index }, may(|kind| kind != EffectKind::Read)));
                }
            }
        }
        accesses
    }
}
