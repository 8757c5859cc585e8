//! Memory that both the host and kernels reach. After a launch, the host must `offload.wait` before it touches it.

use terrace_base::memref;
use terrace_core::prelude::*;

constraint! { RowMajor = "a memref with the default layout", |ty, ir| ty.as_memref(ir).is_some_and(|memref| memref.layout.is_none()); }

/// A new buffer in managed memory, with unspecified contents. It may be empty.
#[op("offload.alloc", verify = verify_alloc, format = "`(` $dynamic_sizes `)` attr-dict `:` type($result)")]
pub struct Alloc {
    dynamic_sizes: Operands<Index>,
    #[allocates]
    result: Def<RowMajor>,
}

fn verify_alloc(op: Alloc, ir: &Ir) -> Result<()> {
    memref::verify_allocation(*op, ir, op.dynamic_sizes(ir), &[])
}

/// Frees a buffer that `offload.alloc` or `memref.alloc` made.
#[op("offload.free", format = "$memref attr-dict `:` type($memref)")]
pub struct Free {
    #[frees]
    memref: Operand<AnyMemRef>,
}

/// Gives the managed buffer that stands in for a global. It starts with the global's contents, and is never freed.
#[op("offload.managed", format = "$global attr-dict `:` type($global)")]
pub struct Managed<T: RowMajor> {
    global: Operand<T>,
    result: Def<T>,
}
