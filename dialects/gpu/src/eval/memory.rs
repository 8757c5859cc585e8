//! Device memory.

use crate::{
    AddressSpace, Alloc, Dealloc, DynamicSharedMemory, HostRegister, HostUnregister, Memcpy, Memset, Module,
    SetDefaultDevice, Wait,
};
use terrace_base::memref::eval::{GlobalSpace, allocate, free, nothing};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Copier, IntPredicate, Lifetime, Prim, Space, View};
use terrace_core::prelude::*;

/// NVVM's number for shared memory, which may stand for `#gpu.address_space<workgroup>`.
const NVVM_SHARED: i64 = 3;

pub fn setup(registry: &mut Registry) {
    registry.attach::<Module, _>(GlobalSpace(|ir, ty| {
        let number = ty.as_memref(ir).and_then(|memref| memref.space?.as_int(ir));
        let shared = AddressSpace::of(ty, ir) == Some(AddressSpace::Workgroup) || number == Some(NVVM_SHARED);
        if shared { Space::Shared } else { Space::Device }
    }));
    registry.define::<Alloc>(|op, t| {
        let space = if op.host_shared(t.ir) { Space::Managed } else { Space::Device };
        allocate(t, op.memref(t.ir), op.dynamic_sizes(t.ir), space, Lifetime::DeviceHeap, None)
    });
    registry.define::<Dealloc>(|op, t| free(t, op.memref(t.ir), Lifetime::DeviceHeap));
    registry.define::<Memcpy>(|op, t| {
        let (to, from) = (t.memref(op.dst(t.ir)), t.memref(op.src(t.ir)));
        t.code.effect(move |thread| thread.copy(&thread.view(to), &thread.view(from), Copier::Engine));
        Ok(())
    });
    registry.define::<Memset>(memset).define::<DynamicSharedMemory>(dynamic_shared_memory).define::<Wait>(nothing);
    registry.define::<HostRegister>(|op, t| share(t, op.memref(t.ir), true));
    registry.define::<HostUnregister>(|op, t| share(t, op.memref(t.ir), false));
    registry.define::<SetDefaultDevice>(|op, t| {
        let device = t.slot(op.device(t.ir));
        let first = t.code.constant(device.ty, 0);
        let exists = t.code.compute(Prim::CmpI(IntPredicate::Eq), &[device, first]);
        t.code.require(exists, "there is only device 0".into());
        Ok(())
    });
}

fn memset(op: Memset, t: &mut Translator) -> Result<()> {
    let (target, scalars) = (t.memref(op.dst(t.ir)), t.elements(op.value(t.ir)));
    t.code.effect(move |thread| {
        let bytes = scalars.iter().flat_map(|&slot| thread.bits(slot).to_le_bytes().into_iter().take(slot.ty.bytes()));
        let mut element: Vec<u8> = bytes.collect();
        element.resize(target.element_bytes, 0);
        thread.machine.fill(&thread.view(target), &element)
    });
    Ok(())
}

fn dynamic_shared_memory(op: DynamicSharedMemory, t: &mut Translator) -> Result<()> {
    let result = t.memref(op.result(t.ir));
    t.code.effect(move |thread| {
        let bytes = thread.machine.running_launch()?.dynamic_shared_bytes;
        thread.set_view(result, &View::dense(thread.machine.dynamic_shared_memory()?, &[bytes as i64], 1));
        Ok(())
    });
    Ok(())
}

fn share(t: &mut Translator, memref: Value, shared: bool) -> Result<()> {
    let memref = t.memref(memref);
    t.code.effect(move |thread| thread.machine.share_with_device(thread.view(memref).buffer, shared));
    Ok(())
}
