//! What the IR shows about where a memref's memory comes from, and who else uses it.

use terrace_base::{func, memref};
use terrace_core::prelude::{Attr, Ir, Op, Value, ViewLike};

use crate::model::MemoryOp;

#[derive(PartialEq, Eq)]
enum Source {
    /// Made in this function, and so apart from all that existed before.
    Allocation(Value),
    Global(Option<Attr>),
    Argument(Value),
    Unknown(Value),
}

fn source(value: Value, ir: &Ir) -> Source {
    let root = value.view_root(ir);
    match root.def_op(ir) {
        Some(op) if op.is::<memref::Alloc>(ir) || op.is::<memref::Alloca>(ir) => Source::Allocation(root),
        Some(op) if op.is::<memref::GetGlobal>(ir) => Source::Global(op.prop(ir, memref::GetGlobal::GLOBAL)),
        None if root.block(ir).is_some_and(|block| block.is_entry(ir))
            && root.arg_owner(ir).is_some_and(|op| op.is::<func::Func>(ir)) =>
        {
            Source::Argument(root)
        }
        _ => Source::Unknown(root),
    }
}

/// Whether the two are views of one buffer.
pub fn same_buffer(a: Value, b: Value, ir: &Ir) -> bool {
    source(a, ir) == source(b, ir)
}

pub fn may_overlap(a: Value, b: Value, ir: &Ir) -> bool {
    use Source::*;
    match (source(a, ir), source(b, ir)) {
        (Unknown(_), _) | (_, Unknown(_)) => true,
        (a @ Allocation(_), b) | (b, a @ Allocation(_)) | (a @ Global(_), b @ Global(_)) => a == b,
        _ => true,
    }
}

/// For a buffer that is allocated in the block of `anchor` and whose every use is in plain sight: the ops of that
/// block that touch its elements.
fn local_users(value: Value, anchor: Op, ir: &Ir) -> Option<Vec<Op>> {
    let (Source::Allocation(root), Some(block)) = (source(value, ir), anchor.block(ir)) else { return None };
    let (mut views, mut users) = (root.block(ir).filter(|&own| own == block).map(|_| vec![root])?, Vec::new());
    while let Some(view) = views.pop() {
        for user in view.users(ir) {
            if user.interface::<dyn ViewLike>(ir).is_some() {
                views.push(user.result(ir, 0));
            } else if MemoryOp::of(user, ir).is_some_and(|access| access.stored(ir) != Some(view))
                || user.is::<memref::Copy>(ir)
            {
                users.push(user.ancestor_in(ir, block)?);
            } else if !user.is::<memref::Dim>(ir) && !user.is::<memref::Dealloc>(ir) {
                // It may keep the memref, and use it at any later time.
                users.extend([user.ancestor_in(ir, block)?, block.last(ir)?]);
            }
        }
    }
    Some(users)
}

/// Whether the memref holds nothing yet when `first` starts.
pub fn is_fresh_before(value: Value, first: Op, ir: &Ir) -> bool {
    local_users(value, first, ir).is_some_and(|users| users.iter().all(|user| !user.is_before(ir, first)))
}

/// Whether nothing reads the memref after `last`.
pub fn is_dead_after(value: Value, last: Op, ir: &Ir) -> bool {
    local_users(value, last, ir).is_some_and(|users| users.iter().all(|&user| !last.is_before(ir, user)))
}
