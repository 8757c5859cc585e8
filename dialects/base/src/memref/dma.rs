//! Copies that run while the program goes on. They declare no effects, since they end at some later time.

use crate::ensure;
use terrace_core::prelude::*;

/// The rank of the memref in operand field `FIELD`, which is how many indices follow it.
fn rank_of<const FIELD: usize>(op: Op, ir: &Ir) -> usize {
    let memref = op.values(ir, Field::Operand(FIELD)).first();
    memref.and_then(|memref| memref.ty(ir).shape(ir)).map_or(0, <[i64]>::len)
}

/// Starts to copy `elements` elements. The element of `tag` at `tag_indices` stands for the copy until it has ended.
#[op("memref.dma_start", verify = verify_dma_start,
     format = "$src `[` $src_indices `]` `,` $dst `[` $dst_indices `]` `,` $elements `,` $tag `[` $tag_indices `]` \
               (`,` $stride^)? attr-dict `:` type($src) `,` type($dst) `,` type($tag)")]
pub struct DmaStart {
    src: Operand<MemRef>,
    #[count = rank_of::<0>]
    src_indices: Operands<Index>,
    dst: Operand<MemRef>,
    #[count = rank_of::<2>]
    dst_indices: Operands<Index>,
    elements: Operand<Index>,
    tag: Operand<MemRef>,
    #[count = rank_of::<5>]
    tag_indices: Operands<Index>,
    /// Nothing, or a stride and the number of elements that are copied at each.
    stride: Operands<Index>,
}

/// Checks the optional operands at the end of a copy.
pub fn verify_dma_stride(op: Op, ir: &Ir, stride: &[Value]) -> Result<()> {
    ensure!(op, ir, matches!(stride.len(), 0 | 2), "needs both a stride and a number of elements for each, or neither");
    Ok(())
}

fn verify_dma_start(op: DmaStart, ir: &Ir) -> Result<()> {
    verify_dma_stride(*op, ir, op.stride(ir))
}

/// Waits for the copy of `elements` elements that the element of `tag` stands for.
#[op("memref.dma_wait", format = "$tag `[` $tag_indices `]` `,` $elements attr-dict `:` type($tag)")]
pub struct DmaWait {
    tag: Operand<MemRef>,
    #[count = rank_of::<0>]
    tag_indices: Operands<Index>,
    elements: Operand<Index>,
}
