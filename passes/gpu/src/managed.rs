//! Puts the program's own buffers in managed memory.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::memref::aliasing::passes_on;
use terrace_base::{builtin, func, memref};
use terrace_core::prelude::*;
use terrace_offload as offload;

use crate::overlap::effects::{Effects, can_name, moves_or_launches};
use crate::overlap::{can_follow_memory, waits};

/// The driver aligns no buffer more strictly.
const ALIGNMENT: i64 = 256;

/// Makes managed each allocation and global that may reach the device, and removes its transfers.
///
/// `split-transfers{always}` must come first, as its waits keep the host away from running kernels.
#[pass("use-managed-memory", on = builtin::Module)]
pub struct UseManagedMemory {
    /// Callers outside the module `free` what public functions return, so that stays in ordinary memory.
    #[option(default = true)]
    pub library: bool,
}

impl Run for UseManagedMemory {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let ops: Vec<_> =
            crate::host_functions(*module, cx).into_iter().flat_map(|function| function.walk(cx)).collect();
        if !ops.iter().any(|op| op.is::<offload::Wait>(cx) || op.is::<offload::WaitAll>(cx)) {
            if !can_follow_memory(*module, cx) && ops.iter().any(|&op| moves_or_launches(op, cx)) {
                cx.remark(
                    module.loc(cx),
                    "managed memory is not used: the program reaches memory in ways that cannot be followed",
                );
            }
            return Ok(());
        }
        let flow = Flow::new(*module, &ops, self.library, cx);
        let (mut buffers, mut globals) = (Vec::new(), FxHashMap::<String, bool>::default());
        for &op in ops
            .iter()
            .filter(|op| [memref::Alloc::NAME, memref::Alloca::NAME, memref::GetGlobal::NAME].contains(&op.name(cx)))
        {
            let (reaches_device, obstacle) = flow.fate(op, cx);
            if let Some(global) = op.cast::<memref::GetGlobal>(cx) {
                *globals.entry(global.global(cx).into()).or_default() |= reaches_device && obstacle.is_none();
            } else if reaches_device {
                match obstacle {
                    Some(why) => cx.remark(op.loc(cx), format_args!("not made managed: {why}")),
                    None => buffers.push(op),
                }
            }
        }
        let is_managed = |op: &Op| op.cast::<memref::GetGlobal>(cx).is_some_and(|global| globals[global.global(cx)]);
        buffers.extend(ops.iter().copied().filter(is_managed));
        let is_any_on_heap = buffers.iter().any(|op| op.is::<memref::Alloc>(cx));
        buffers.into_iter().for_each(|op| make_managed(op, &mut Rewriter::before(cx, op)));
        for op in ops.into_iter().filter(|op| !op.is_erased(cx)).collect::<Vec<_>>() {
            let rw = &mut Rewriter::before(cx, op);
            if op.is::<memref::Dealloc>(rw)
                && is_any_on_heap
                && op.operand(rw, 0).view_root(rw).defined_by::<memref::Alloc>(rw).is_none()
            {
                offload::Free::build(rw, op.operand(rw, 0));
                rw.erase(op);
            } else if op.dialect_name(rw) == "offload"
                && moves_or_launches(op, rw)
                && is_surely_managed(op.operand(rw, 0), rw)
            {
                let same = op.operands(rw)[..op.results(rw).len()].to_vec();
                rw.replace(op, &same);
            }
        }
        terrace_transforms::erase_dead_code(cx, *module);
        Ok(())
    }
}

fn is_surely_managed(value: Value, ir: &Ir) -> bool {
    value.view_root(ir).def_op(ir).is_some_and(|op| op.is::<offload::Alloc>(ir) || op.is::<offload::Managed>(ir))
}

fn make_managed(op: Op, rw: &mut Rewriter) {
    let (old, sizes) = (op.result(rw, 0), op.operands(rw).to_vec());
    if op.is::<memref::GetGlobal>(rw) {
        let managed = rw.at(Point::After(op), |rw| offload::Managed::build(rw, old));
        let new = managed.result(rw);
        return rw.replace_uses_if(old, new, |_, used| used.op != *managed);
    }
    let new = offload::Alloc::build(rw, &sizes, old.ty(rw)).result(rw);
    if let Some(last) = op.block(rw).and_then(|block| block.last(rw)).filter(|_| op.is::<memref::Alloca>(rw)) {
        rw.at(Point::Before(last), |rw| offload::Free::build(rw, new));
    }
    rw.replace(op, &[new]);
}

/// Follows memrefs through the module.
struct Flow {
    effects: Effects,
    calls: FxHashMap<Op, Vec<Op>>,
    library: bool,
}

impl Flow {
    fn new(module: Op, ops: &[Op], library: bool, ir: &Ir) -> Flow {
        let (effects, mut calls) = (Effects::new(module, ir), FxHashMap::<Op, Vec<Op>>::default());
        ops.iter()
            .filter_map(|&op| Some((effects.callee(op, ir)?, op)))
            .for_each(|(callee, call)| calls.entry(callee).or_default().push(call));
        Flow { effects, calls, library }
    }

    /// Whether the buffer that `source` gives may reach the device, and why it cannot be managed, if it cannot.
    fn fate(&self, source: Op, ir: &Ir) -> (bool, Option<&'static str>) {
        let (buffer, is_on_heap) = (source.result(ir, 0), source.is::<memref::Alloc>(ir));
        let is_plain = can_name(buffer, ir)
            && memref::type_of(buffer, ir).layout.is_none()
            && source.attr(ir, "alignment").is_none_or(|bytes| bytes.as_int(ir) <= Some(ALIGNMENT));
        let mut obstacle = (!is_plain).then_some("its layout or alignment is not the driver's");
        if source.is::<memref::Alloca>(ir) && !waits::ends_with_block(source, &self.effects, ir) {
            obstacle = Some("it is on the stack, and may outlive its block");
        }
        let (mut pending, mut seen, mut reaches_device) = (vec![buffer], FxHashSet::default(), false);
        while let Some(value) = pending.pop() {
            if !AnyMemRef::accepts(value.ty(ir), ir) || !seen.insert(value) {
                continue;
            }
            for Use { op, index } in value.uses(ir) {
                let function = op.parent(ir).filter(|_| op.is::<func::Return>(ir));
                reaches_device |= moves_or_launches(op, ir);
                if let Some(callee) = self.effects.callee(op, ir) {
                    pending.push(callee.region(ir, 0).args(ir)[index]);
                } else if let Some(function) = function {
                    pending.extend(self.calls.get(&function).into_iter().flatten().map(|call| call.result(ir, index)));
                    obstacle = obstacle.or((is_on_heap && self.library && function.is_public(ir))
                        .then_some("a public function returns it, and its caller will `free` it"));
                } else if op.interface::<dyn CallLike>(ir).is_some() || op.is::<memref::Realloc>(ir) {
                    obstacle = obstacle.or(is_on_heap.then_some("it is given to code that may `free` it"));
                } else if passes_on(op, ir) {
                    let receiver = op
                        .parent(ir)
                        .filter(|_| {
                            op.has(ir, Traits::ReturnLike)
                                || op.successors(ir).is_empty() && op.has(ir, Traits::Terminator)
                        })
                        .unwrap_or(op);
                    let blocks = receiver.blocks(ir).chain(op.successors(ir).iter().copied());
                    pending.extend(receiver.results(ir).iter().chain(blocks.flat_map(|block| block.args(ir))));
                }
            }
        }
        (reaches_device, obstacle)
    }
}
