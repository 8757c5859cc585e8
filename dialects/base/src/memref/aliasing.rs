//! What the IR shows about where a memref's memory comes from, and what is done with it.

use super::{Alloc, Alloca, GetGlobal};
use crate::func;
use terrace_core::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// Made in this function, and so apart from all that existed before.
    Allocation(Value),
    Global(Option<Attr>),
    Argument(Value),
    Unknown(Value),
}

impl Root {
    pub fn of(value: Value, ir: &Ir) -> Root {
        let root = value.view_root(ir);
        let is_argument = || {
            root.block(ir).is_some_and(|block| block.is_entry(ir))
                && root.arg_owner(ir).is_some_and(|op| op.is::<func::Func>(ir))
        };
        match root.def_op(ir) {
            Some(op) if op.is::<Alloc>(ir) || op.is::<Alloca>(ir) => Root::Allocation(root),
            Some(op) if op.is::<GetGlobal>(ir) => Root::Global(op.prop(ir, GetGlobal::GLOBAL)),
            None if is_argument() => Root::Argument(root),
            _ => Root::Unknown(root),
        }
    }

    pub fn may_overlap(self, other: Root) -> bool {
        use Root::*;
        match (self, other) {
            (Unknown(_), _) | (_, Unknown(_)) => true,
            (Allocation(_), _) | (_, Allocation(_)) | (Global(_), Global(_)) => self == other,
            _ => true,
        }
    }
}

/// Whether the two are views of one buffer.
pub fn same_buffer(a: Value, b: Value, ir: &Ir) -> bool {
    Root::of(a, ir) == Root::of(b, ir)
}

pub fn may_overlap(a: Value, b: Value, ir: &Ir) -> bool {
    Root::of(a, ir).may_overlap(Root::of(b, ir))
}

/// The uses of a memref and of all views of it, but for those that make the views.
pub fn final_uses(memref: Value, ir: &Ir) -> Vec<Use> {
    let (mut views, mut uses) = (vec![memref], Vec::new());
    while let Some(view) = views.pop() {
        for used in view.uses(ir) {
            match used.op.interface::<dyn ViewLike>(ir) {
                Some(op) if op.view_source(ir) == view => views.push(used.op.result(ir, 0)),
                _ => uses.push(used),
            }
        }
    }
    uses
}

/// Whether the memref that `op` is given may turn up again as another value.
pub fn passes_on(op: Op, ir: &Ir) -> bool {
    op.has(ir, Traits::Terminator) || op.results(ir).iter().any(|result| AnyMemRef::accepts(result.ty(ir), ir))
}

/// Whether this use of a memref may lead to a change of its elements.
pub fn may_write(Use { op, index }: Use, ir: &Ir) -> bool {
    let writes =
        |effect: &Effect| effect.kind != EffectKind::Read && effect.on.is_none_or(|on| on == op.operand(ir, index));
    passes_on(op, ir) || op.own_effects(ir).is_none_or(|effects| effects.iter().any(writes))
}

pub fn may_be_written(memref: Value, ir: &Ir) -> bool {
    final_uses(memref, ir).into_iter().any(|used| may_write(used, ir))
}
