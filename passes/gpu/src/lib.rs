//! The host's side of a GPU program: kernel outlining, staging of device data, and calls of the run-time library.

mod managed;
mod outline;
mod overlap;
mod runtime;
mod shared;
mod stage;
mod subgroups;

pub use managed::UseManagedMemory;
pub use outline::OutlineKernels;
pub use overlap::SplitTransfers;
pub use runtime::{KERNEL_RECORD, LowerToRuntime, element_bytes};
pub use shared::DynamicSharedMemory;
pub use stage::StageHostAccesses;
pub use subgroups::ExpandSubgroups;

use terrace_base::func;
use terrace_core::prelude::*;

/// The unit attribute of a launch or a kernel that promises that no memref it writes overlaps another of its memrefs.
pub const NO_ALIAS: &str = "terrace.noalias";
/// The attribute of a launch or a kernel that asks for few enough registers to run this many blocks on a multiprocessor.
pub const MIN_BLOCKS: &str = "terrace.min_blocks";
/// The most threads in a block whose size is only known at run time. Registers are held down so that they fit.
pub const MAX_THREADS: &str = "terrace.max_threads";

/// Adds all passes of this crate.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<OutlineKernels>().add_pass::<StageHostAccesses>().add_pass::<LowerToRuntime>();
    registry
        .add_pass::<ExpandSubgroups>()
        .add_pass::<SplitTransfers>()
        .add_pass::<UseManagedMemory>()
        .add_pass::<DynamicSharedMemory>();
}

/// The functions directly in `module` that have a body.
pub fn host_functions(module: Op, ir: &Ir) -> Vec<func::Func> {
    let functions = module.region(ir, 0).ops(ir).filter_map(|op| op.cast::<func::Func>(ir));
    functions.filter(|function| function.callable_region(ir).is_some()).collect()
}

/// Whether `op`, in a host function, needs a device.
pub fn uses_device(op: Op, ir: &Ir) -> bool {
    matches!(op.dialect_name(ir), "gpu" | "offload" | "ptx")
}
