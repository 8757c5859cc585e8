//! The blocks of a cluster, which run at the same time and can reach each other's shared memory.

use crate::Shared;
use terrace_base::{check, ensure, memref};
use terrace_core::exec::vm::{Access, MemRef};
use terrace_core::prelude::*;

/// Waits for all threads of all blocks of the cluster, and makes what they wrote visible to each other:
/// `barrier.cluster.arrive` and `barrier.cluster.wait`.
#[op("ptx.cluster_barrier", format = "attr-dict")]
pub struct ClusterBarrier {}

/// Stores a number in the copy of a buffer that a block of the cluster has: `mapa` and `st.shared::cluster`.
///
/// That block must be running, so one `ptx.cluster_barrier` must come before and one after. Blocks are counted along x
/// first.
#[op("ptx.cluster_store", verify = verify_store,
     format = "$value `,` $target `[` $indices `]` `in` $block attr-dict `:` type($value) `,` type($target)")]
pub struct ClusterStore {
    value: Operand,
    target: Operand<Shared>,
    block: Operand<Index>,
    indices: Operands<Index>,
}

fn verify_store(op: ClusterStore, ir: &Ir) -> Result<()> {
    let element = memref::type_of(op.target(ir), ir).element;
    let is_plain =
        [Type::INDEX, Type::I1].contains(&element) || crate::element_bytes(op.target(ir).ty(ir), ir).is_some();
    ensure!(op, ir, is_plain, "needs elements of 1, 8, 16, 32 or 64 bits");
    check::types(*op, ir, "a value", &[op.value(ir)], &[element])?;
    check::indices(*op, ir, op.target(ir), op.indices(ir).len())
}

pub(crate) fn setup(registry: &mut Registry) {
    registry.define::<ClusterBarrier>(|_, t| {
        t.code.cluster_barrier();
        Ok(())
    });
    registry.define::<ClusterStore>(|op, t| {
        let (own, block, indices) = (t.memref(op.target(t.ir)), t.slot(op.block(t.ir)), t.registers(op.indices(t.ir)));
        let theirs = MemRef { first: t.code.registers(MemRef::registers(indices.len())), ..own };
        t.code.effect(move |thread| {
            let (mut view, block) = (thread.view(own), thread.word(block.reg));
            view.buffer = thread.machine.peer_buffer(view.buffer, block, thread.site)?;
            thread.set_view(theirs, &view);
            Ok(())
        });
        let value = t.slot(op.value(t.ir));
        t.code.store(Access::of_element(theirs, indices, value));
        Ok(())
    });
}
