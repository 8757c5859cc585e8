//! The memref dialect.

mod access;
pub mod aliasing;
mod buffers;
mod dma;
pub mod eval;
mod queries;
mod reshapes;
pub mod syntax;
mod views;

pub use access::*;
pub use buffers::*;
pub use dma::*;
pub use queries::*;
pub use reshapes::*;
pub use views::*;

use terrace_core::prelude::*;

dialect! {
    name: "memref",
    doc: "Buffers in memory: making them, viewing them, and reading and writing their elements.",
    ops: [
        Alloc, Alloca, AllocaScope, AllocaScopeReturn, Realloc, Dealloc, Global, GetGlobal, Load, Store, Copy,
        Prefetch, AtomicRmw, GenericAtomicRmw, AtomicYield, Dim, Rank, ExtractAlignedPointerAsIndex,
        ExtractStridedMetadata, AssumeAlignment, DistinctObjects, Cast, MemorySpaceCast, SubView, ReinterpretCast,
        View, Transpose, CollapseShape, ExpandShape, Reshape, DmaStart, DmaWait,
    ],
    setup: eval::setup,
}

/// The type of a value that is known to be a ranked memref.
pub fn type_of(memref: Value, ir: &Ir) -> &MemRefType {
    memref.ty(ir).as_memref(ir).expect("the value is a ranked memref")
}

/// The memory space of a ranked or unranked memref type.
pub fn space_of(ty: Type, ir: &Ir) -> Option<Attr> {
    match ty.kind(ir) {
        TypeKind::MemRef(MemRefType { space, .. }) | TypeKind::UnrankedMemRef { space, .. } => *space,
        _ => None,
    }
}

/// Inserts a load of one element.
pub fn load(rw: &mut Rewriter, memref: Value, indices: &[Value]) -> Value {
    Load::build(rw, memref, indices, None, None).result(rw)
}

/// Inserts a store of one element.
pub fn store(rw: &mut Rewriter, value: Value, memref: Value, indices: &[Value]) -> Store {
    Store::build(rw, value, memref, indices, None, None)
}

/// The size of a dimension of a ranked memref: a constant if it is static.
pub fn dim(rw: &mut Rewriter, memref: Value, dimension: usize) -> Value {
    match type_of(memref, rw).shape[dimension] {
        DYNAMIC => {
            let index = crate::arith::index(rw, dimension as i64);
            Dim::build(rw, memref, index).result(rw)
        }
        size => crate::arith::index(rw, size),
    }
}

/// Implements `ViewLike` for ops whose first operand is the source.
macro_rules! views_first_operand {
    ($($op:ident),*) => {$(
        impl ViewLike for $op {
            fn view_source(&self, ir: &Ir) -> Value {
                self.operand(ir, 0)
            }
        }
    )*};
}
views_first_operand!(Cast, MemorySpaceCast, SubView, ReinterpretCast, View, Transpose, CollapseShape, ExpandShape);
views_first_operand!(Reshape, AssumeAlignment, ExtractStridedMetadata);
