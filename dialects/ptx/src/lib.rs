//! The ptx dialect: NVIDIA's asynchronous copies and matrix instructions, on memrefs and scalars. It is terrace's own.

mod bulk;
mod cluster;
mod copies;
mod eval;
mod flags;
pub mod layout;
mod warp;
mod warpgroup;

pub use bulk::*;
pub use cluster::{ClusterBarrier, ClusterStore};
pub use copies::*;
pub use flags::{Collect, FlagRaise, FlagWait, POSTED, Post, WarpBarrier};
pub use warp::*;
pub use warpgroup::*;

use terrace_core::prelude::*;
use terrace_gpu::AddressSpace;

dialect! {
    name: "ptx",
    doc: "NVIDIA's asynchronous copies and matrix instructions. An extension of terrace's: upstream MLIR has no such \
          dialect.",
    ops: [
        CopyAsync, CopyCommit, CopyWait, Mma, LoadMatrix, TensorMap, BulkCopy, BarrierInit, BarrierArrive, BarrierWait,
        ProxyFence, Wgmma, WgmmaFence, WgmmaCommit, WgmmaWait, SetRegisters, FlagRaise, FlagWait, Post, Collect,
        WarpBarrier, ClusterBarrier, ClusterStore,
    ],
    types: [TENSOR_MAP],
    setup: eval::setup,
}

constraint! {
    Shared = "a row-major memref of static shape in workgroup memory", |ty, ir| {
        let dense = ty.as_memref(ir).is_some_and(|memref| memref.layout.is_none() && !memref.shape.contains(&DYNAMIC));
        dense && AddressSpace::of(ty, ir) == Some(AddressSpace::Workgroup)
    };
    Global = "a strided memref in global memory", |ty, ir| {
        let space = terrace_base::memref::space_of(ty, ir);
        StridedMemRef::accepts(ty, ir) && space.is_none_or(|space| space == AddressSpace::Global.attr(ir))
    };
}

/// The bytes in an element of a memref of numbers.
pub fn element_bytes(memref: Type, ir: &Ir) -> Option<usize> {
    let bits = memref.element(ir)?.bit_width(ir)?;
    [8, 16, 32, 64].contains(&bits).then_some(bits as usize / 8)
}

fn is_half(ty: Type) -> bool {
    [Type::F16, Type::BF16].contains(&ty)
}

/// The oldest architecture that has the instruction of `op`, if that is an op of this dialect.
pub fn oldest_architecture(op: Op, ir: &Ir) -> Option<&'static str> {
    if op.dialect_name(ir) != "ptx" {
        return None;
    }
    if [FlagRaise::NAME, FlagWait::NAME, Post::NAME, Collect::NAME, WarpBarrier::NAME].contains(&op.name(ir)) {
        return Some("sm_70");
    }
    let on_ampere = match op.cast::<Mma>(ir) {
        Some(mma) => mma.shape(ir) == MmaShape::M8N8K4 || is_half(mma.element(ir)),
        None => op.is::<CopyAsync>(ir) || op.is::<CopyCommit>(ir) || op.is::<CopyWait>(ir) || op.is::<LoadMatrix>(ir),
    };
    let only_on_hopper = op.name(ir).starts_with("ptx.wgmma") || op.is::<SetRegisters>(ir);
    Some(match (on_ampere, only_on_hopper) {
        (true, _) => "sm_80",
        (_, true) => "sm_90a",
        _ => "sm_90",
    })
}
