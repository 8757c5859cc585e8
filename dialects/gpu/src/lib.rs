//! The gpu dialect: kernels, their launches, device memory, and what the threads of a kernel do together.

mod collective;
mod eval;
mod ids;
mod kernel;
mod launch;
mod memory;
mod syntax;

pub use collective::*;
pub use ids::*;
pub use kernel::*;
pub use launch::*;
pub use memory::*;

use terrace_core::prelude::*;

terrace_core::grammar!(mod grammar = "gpu");

dialect! {
    name: "gpu",
    doc: "Kernels that run on a grid of blocks of threads, their launches, and device memory.",
    ops: [
        Launch, Terminator, Module, Func, Return, LaunchFunc, ThreadId, BlockId, BlockDim, GridDim, GlobalId, ClusterId,
        ClusterDim, ClusterBlockId, ClusterDimBlocks, LaneId, SubgroupId, SubgroupSize, NumSubgroups, Barrier, Shuffle,
        AllReduce, SubgroupReduce, Yield, Printf, DynamicSharedMemory, Alloc, Dealloc, Memcpy, Memset, Wait,
        HostRegister, HostUnregister, SetDefaultDevice,
    ],
    enums: [AddressSpace, Dimension, ShuffleMode, Reduction],
    types: [ASYNC_TOKEN],
    grammar: grammar::parse,
    setup: eval::setup,
}

pub static ASYNC_TOKEN: Parametric =
    Parametric::new("gpu.async.token", "Stands for the end of an asynchronous op, which other ops can wait for.");

/// `!gpu.async.token`.
pub fn token_type(ir: &Ir) -> Type {
    ASYNC_TOKEN.ty(ir, &[])
}

constraint! {
    AsyncToken = "!gpu.async.token", |ty, ir| ty.params(ir, &ASYNC_TOKEN).is_some();
}

enum_attr! {
    /// Who can reach a buffer: the whole device, one block, or one thread.
    pub enum AddressSpace: EnumStyle::Dotted("gpu.address_space") {
        Global = 1 => "global", Workgroup = 2 => "workgroup", Private = 3 => "private",
    }
}

impl AddressSpace {
    /// The address space that a memref type names.
    pub fn of(ty: Type, ir: &Ir) -> Option<AddressSpace> {
        AddressSpace::from_attr(terrace_base::memref::space_of(ty, ir)?, ir)
    }

    /// A row-major memref type in this address space.
    pub fn memref(self, ir: &Ir, shape: &[i64], element: Type) -> Type {
        MemRefType { shape: shape.into(), element, layout: None, space: Some(self.attr(ir)) }.intern(ir)
    }
}
