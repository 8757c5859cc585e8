//! Device memory, and waiting for the device.
//!
//! An op that gives a token only starts its work, once its dependencies have ended. Without one it also waits for it.

use crate::syntax::ASYNC;
use crate::{AddressSpace, AsyncToken, token_type};
use terrace_base::{ensure, memref};
use terrace_core::prelude::*;

/// A new buffer on the device, with unspecified contents.
#[op("gpu.alloc", verify = verify_alloc,
     format = "`` custom<ASYNC>(type($token), $dependencies) (`host_shared` $host_shared^)? ` ` \
               `(` $dynamic_sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($memref)")]
pub struct Alloc {
    #[ty = token_type()]
    dependencies: Operands<AsyncToken>,
    /// A size for each `?` in the shape.
    dynamic_sizes: Operands<Index>,
    /// A value for each symbol of the layout.
    symbols: Operands<Index>,
    /// Makes the buffer reachable from the host too.
    #[name = "hostShared"]
    host_shared: Flag,
    #[allocates]
    memref: Def<MemRef>,
    token: OptDef<AsyncToken>,
}

impl Alloc {
    /// Inserts the synchronous allocation of a buffer of type `ty`, and returns the buffer.
    pub fn emit(rw: &mut Rewriter, ty: Type, dynamic_sizes: &[Value]) -> Value {
        Alloc::build(rw, &[], dynamic_sizes, &[], false, ty, None).memref(rw)
    }
}

fn verify_alloc(op: Alloc, ir: &Ir) -> Result<()> {
    memref::verify_allocation(*op, ir, op.dynamic_sizes(ir), op.symbols(ir))
}

/// Frees a buffer that `gpu.alloc` made.
#[op("gpu.dealloc", format = "`` custom<ASYNC>(type($token), $dependencies) $memref attr-dict `:` type($memref)")]
pub struct Dealloc {
    #[ty = token_type()]
    dependencies: Operands<AsyncToken>,
    #[frees]
    memref: Operand<MemRef>,
    token: OptDef<AsyncToken>,
}

/// Copies all elements between memrefs of the same shape, each on the host or on the device.
#[op("gpu.memcpy", verify = verify_memcpy,
     format = "`` custom<ASYNC>(type($token), $dependencies) $dst `,` $src `:` type($dst) `,` type($src) attr-dict")]
pub struct Memcpy {
    #[ty = token_type()]
    dependencies: Operands<AsyncToken>,
    #[writes]
    dst: Operand<MemRef>,
    #[reads]
    src: Operand<MemRef>,
    token: OptDef<AsyncToken>,
}

fn verify_memcpy(op: Memcpy, ir: &Ir) -> Result<()> {
    memref::verify_copyable(*op, ir, op.src(ir), op.dst(ir))
}

/// Sets all elements of a memref on the device.
#[op(
    "gpu.memset",
    format = "`` custom<ASYNC>(type($token), $dependencies) $dst `,` $value `:` type($dst) `,` type($value) attr-dict"
)]
pub struct Memset {
    #[ty = token_type()]
    dependencies: Operands<AsyncToken>,
    #[writes]
    dst: Operand<MemRef>,
    #[ty = element(dst)]
    value: Operand,
    token: OptDef<AsyncToken>,
}

/// Makes the host wait for the dependencies or, with `async`, gives one token that stands for them all.
#[op("gpu.wait", format = "`` custom<ASYNC>(type($token), $dependencies) attr-dict")]
pub struct Wait {
    #[ty = token_type()]
    dependencies: Operands<AsyncToken>,
    token: OptDef<AsyncToken>,
}

constraint! {
    UnrankedMemRef = "an unranked memref", |ty, ir| matches!(ty.kind(ir), TypeKind::UnrankedMemRef { .. });
}

/// Makes a host buffer reachable from the device.
#[op("gpu.host_register", format = "$memref attr-dict `:` type($memref)")]
pub struct HostRegister {
    memref: Operand<UnrankedMemRef>,
}

/// Undoes `gpu.host_register`.
#[op("gpu.host_unregister", format = "$memref attr-dict `:` type($memref)")]
pub struct HostUnregister {
    memref: Operand<UnrankedMemRef>,
}

/// Picks the device that later ops use.
#[op("gpu.set_default_device", format = "attr-dict $device")]
pub struct SetDefaultDevice {
    device: Operand<I32>,
}

/// The workgroup memory whose size the launch gives.
#[op("gpu.dynamic_shared_memory", traits(Pure), verify = verify_shared_memory, format = "attr-dict `:` type($result)")]
pub struct DynamicSharedMemory {
    result: Def<MemRef>,
}

fn verify_shared_memory(op: DynamicSharedMemory, ir: &Ir) -> Result<()> {
    let expected = AddressSpace::Workgroup.memref(ir, &[DYNAMIC], Type::I8);
    ensure!(op, ir, op.result(ir).ty(ir) == expected, "needs the result type {}", expected.show(ir));
    Ok(())
}
