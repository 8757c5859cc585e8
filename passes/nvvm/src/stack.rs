//! Keeps loops from growing the stack: LLVM frees an `alloca` only when its function returns.

use rustc_hash::FxHashSet;
use terrace_base::memref;
use terrace_core::prelude::*;

/// Gives the stack pointer.
#[op("llvm.intr.stacksave", format = "attr-dict `:` type($pointer)")]
struct StackSave {
    pointer: Def,
}

/// Frees all that was put on the stack since `pointer` was saved.
#[op("llvm.intr.stackrestore", format = "$pointer attr-dict `:` type($pointer)")]
struct StackRestore {
    pointer: Operand,
}

/// Moves each fixed-size `memref.alloca` that can be shared by all trips to the start of its function, where LLVM can
/// also put it in registers. The loops around the others restore the stack after each trip.
pub fn bound(module: Op, ir: &mut Ir) {
    let mut restored = FxHashSet::default();
    for op in module.walk(ir).collect::<Vec<_>>() {
        let is_alloca = op.is::<memref::Alloca>(ir);
        // The descriptor of an unranked memref lies on the stack too.
        let makes_descriptor = op.is::<memref::Cast>(ir) && has_unranked_result(op, ir);
        if !is_alloca && !makes_descriptor {
            continue;
        }
        let Some(function) = op.enclosing_with(ir, Traits::IsolatedFromAbove) else { continue };
        if is_alloca && op.operands(ir).is_empty() && !is_yielded(op.result(ir, 0), ir) {
            ir.move_op(op, Point::Start(function.region(ir, 0).block(ir)));
        } else if let Some(scope) = op.enclosing_with(ir, Traits::AllocationScope)
            && scope.interface::<dyn LoopLike>(ir).is_some()
            && !has_unranked_result(scope, ir)
            && restored.insert(scope)
        {
            restore_after_each_trip(scope.region(ir, 0).block(ir), &mut Rewriter::before(ir, op));
        }
    }
}

fn has_unranked_result(op: Op, ir: &Ir) -> bool {
    op.results(ir).iter().any(|result| matches!(result.ty(ir).kind(ir), TypeKind::UnrankedMemRef { .. }))
}

/// Whether `buffer`, or a memref made from it, may leave its block.
fn is_yielded(buffer: Value, ir: &Ir) -> bool {
    let (mut pending, mut seen) = (vec![buffer], FxHashSet::default());
    while let Some(value) = pending.pop() {
        for user in value.users(ir).filter(|&user| seen.insert(user)) {
            if user.has(ir, Traits::Terminator) {
                return true;
            }
            pending.extend(user.results(ir).iter().filter(|result| AnyMemRef::accepts(result.ty(ir), ir)));
        }
    }
    false
}

fn restore_after_each_trip(body: Block, rw: &mut Rewriter) {
    let pointer = Type::new(rw, TypeKind::Opaque("!llvm.ptr".into()));
    let saved = rw.at(Point::Start(body), |rw| StackSave::build(rw, pointer).pointer(rw));
    let end = body.terminator(rw).map_or(Point::End(body), Point::Before);
    rw.at(end, |rw| StackRestore::build(rw, saved));
}
