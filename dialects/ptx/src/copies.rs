//! Copies from global to workgroup memory that a thread starts, and waits for later.

use crate::{Global, Shared, element_bytes};
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

/// Starts a copy of `elements` consecutive elements, which make 4, 8 or 16 bytes: `cp.async`.
///
/// Both addresses must be multiples of that size. With `valid`, from 0 to `elements`, only so many are read, and the
/// rest become zeros; the indices of those that are not read may be out of bounds. Until this thread's
/// `ptx.copy_wait` for the copy, nothing may touch its target. Other threads also need a barrier after that.
#[op("ptx.copy_async", verify = verify_copy,
     format = "$elements `from` $source `[` $source_indices `]` `to` $target `[` $target_indices `]` \
               (`valid` $valid^)? attr-dict `:` type($source) `,` type($target)")]
pub struct CopyAsync {
    #[reads]
    source: Operand<Global>,
    source_indices: Operands<Index>,
    #[writes]
    target: Operand<Shared>,
    target_indices: Operands<Index>,
    elements: Prop<I64Attr>,
    valid: OptOperand<Index>,
}

impl CopyAsync {
    pub fn bytes(self, ir: &Ir) -> i64 {
        self.elements(ir).saturating_mul(element_bytes(self.target(ir).ty(ir), ir).unwrap_or(0) as i64)
    }
}

fn verify_copy(op: CopyAsync, ir: &Ir) -> Result<()> {
    let (source, target) = (op.source(ir), op.target(ir));
    check::indices(*op, ir, source, op.source_indices(ir).len())?;
    check::indices(*op, ir, target, op.target_indices(ir).len())?;
    ensure!(op, ir, source.ty(ir).element(ir) == target.ty(ir).element(ir), "needs memrefs of one element type");
    ensure!(op, ir, [4, 8, 16].contains(&op.bytes(ir)), "can copy only 4, 8 or 16 bytes of numbers");
    Ok(())
}

/// Makes a group of the copies that this thread has started since its last group. The group may be empty.
#[op("ptx.copy_commit", implements(MemoryEffects), format = "attr-dict")]
pub struct CopyCommit {}

/// Waits for all of this thread's groups of copies but the `pending` latest.
#[op("ptx.copy_wait", implements(MemoryEffects), verify = verify_wait, format = "$pending attr-dict")]
pub struct CopyWait {
    pending: Prop<I64Attr>,
}

fn verify_wait(op: CopyWait, ir: &Ir) -> Result<()> {
    ensure!(op, ir, (0..64).contains(&op.pending(ir)), "can leave from 0 to 63 groups pending");
    Ok(())
}

terrace_base::observable!(CopyCommit, CopyWait);
