//! From the ptx dialect to inline PTX.

mod assembly;
mod cluster;
mod copies;
mod flags;
mod matrices;

pub use assembly::Assembly;
use assembly::llvm_type;
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_ptx::{self as ptx, AnyTensorMap};

/// Replaces each op of the dialect. The tensor maps of kernels become pointers.
pub fn lower(module: Op, ir: &mut Ir) {
    for op in module.walk(ir).filter(|op| op.dialect_name(ir) == "ptx").collect::<Vec<_>>() {
        let rw = &mut Rewriter::before(ir, op);
        if let Some(results) = instruction(op, rw) {
            rw.replace(op, &results);
        }
    }
    for kernel in module.find_all::<gpu::Func>(ir) {
        let (arguments, pointer) = (kernel.arguments(ir).to_vec(), llvm_type("ptr", ir));
        for &argument in &arguments {
            if AnyTensorMap::accepts(argument.ty(ir), ir) {
                argument.set_type(ir, pointer);
            }
        }
        let ty = Type::function(ir, &ir.types_of(&arguments), &kernel.signature(ir).results);
        kernel.set_function_type(ir, ty);
    }
}

fn instruction(op: Op, rw: &mut Rewriter) -> Option<Vec<Value>> {
    macro_rules! first_of {
        ($($ty:ident => $lowering:expr,)*) => {
            None$(.or_else(|| op.cast::<ptx::$ty>(rw).map(|op| {
                let lowering: fn(ptx::$ty, &mut Rewriter) -> Vec<Value> = $lowering;
                lowering(op, rw)
            })))*
        };
    }
    first_of! {
        CopyAsync => copies::copy_async,
        CopyCommit => |_, rw| plain(rw, "cp.async.commit_group;"),
        CopyWait => |op, rw| plain(rw, &format!("cp.async.wait_group {};", op.pending(rw))),
        BulkCopy => copies::bulk_copy,
        BarrierInit => copies::barrier_init,
        BarrierArrive => copies::barrier_arrive,
        BarrierWait => copies::barrier_wait,
        ProxyFence => |_, rw| plain(rw, copies::PROXY_FENCE),
        WarpBarrier => |_, rw| plain(rw, "bar.warp.sync 0xffffffff;"),
        ClusterBarrier => |_, rw| plain(rw, cluster::BARRIER),
        ClusterStore => cluster::store,
        Post => flags::post,
        Collect => flags::collect,
        FlagRaise => flags::raise,
        FlagWait => flags::wait,
        Mma => matrices::mma,
        LoadMatrix => matrices::load_matrix,
        Wgmma => matrices::wgmma,
        WgmmaFence => |op, rw| matrices::holding_accumulators(*op, rw, "wgmma.fence.sync.aligned;"),
        WgmmaCommit => |_, rw| plain(rw, "wgmma.commit_group.sync.aligned;"),
        WgmmaWait => |op, rw| {
            matrices::holding_accumulators(*op, rw, &format!("wgmma.wait_group.sync.aligned {};", op.pending(rw)))
        },
        SetRegisters => |op, rw| {
            let direction = if op.increase(rw) { "inc" } else { "dec" };
            plain(rw, &format!("setmaxnreg.{direction}.sync.aligned.u32 {};", op.count(rw)))
        },
    }
}

fn plain(rw: &mut Rewriter, text: &str) -> Vec<Value> {
    Assembly::default().emit(rw, text)
}
