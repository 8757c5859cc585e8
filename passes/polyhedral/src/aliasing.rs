//! What the IR shows about who else uses a memref's memory.

use terrace_base::memref;
use terrace_base::memref::aliasing::Root;
pub use terrace_base::memref::aliasing::{may_overlap, same_buffer};
use terrace_core::prelude::{Ir, Op, Value, ViewLike};

use crate::model::MemoryOp;

/// For a buffer that is allocated in the block of `anchor` and whose every use is in plain sight: the ops of that
/// block that touch its elements.
fn local_users(value: Value, anchor: Op, ir: &Ir) -> Option<Vec<Op>> {
    let (Root::Allocation(root), Some(block)) = (Root::of(value, ir), anchor.block(ir)) else { return None };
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
